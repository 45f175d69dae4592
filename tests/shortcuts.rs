//! Each quick way to read or compare values gives what the plain way gives.

use std::borrow::Cow;

use chrono::{Datelike, NaiveDate};
use flumen::values::calendar::{MICROS_PER_DAY, civil, day_number};
use flumen::values::decimal::Rounding;
use flumen::values::guess::{Class, Evidence, Habits};
use flumen::values::keys::compare_text;
use flumen::values::parse::{self, DateOrder};
use flumen::values::quick::{Fields, Short};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

const NUMBER: &str = "-?[0-9]{0,3}[09]{0,17}(\\.[0-9]{0,3}[09]{0,17})?|[-+0-9.,e :/]{0,9}";
const MOMENT: &str = "([012][09][0-9]{2}[-/.][01][0-9][-/.][0-3][0-9]|[0-3][0-9][-/.][0-3][0-9][-/.][12][09][0-9]{2})\
                      ([ T][0-2][0-9]:[0-6][0-9]:[0-6][0-9](\\.[0-9]{0,7})?)?";

/// Values that lie side by side, as in a file.
struct Packed(Vec<String>, Vec<Vec<u8>>);

impl Fields for Packed {
    fn glimpses(&self, first_row: usize) -> impl ExactSizeIterator<Item = Option<Short<'_>>> {
        self.0.iter().zip(&self.1).skip(first_row).map(|(text, bytes)| Short::within(bytes, 0, text.len()))
    }

    fn text(&self, row: usize) -> Option<&str> {
        Some(&self.0[row])
    }
}

fn packed(texts: Vec<String>) -> Packed {
    let bytes = texts.iter().map(|text| (text.clone() + &*"9.0,-1/".repeat(6)).into_bytes()).collect();
    Packed(texts, bytes)
}

/// Columns in which many values have one shape.
fn columns() -> impl Strategy<Value = Vec<String>> {
    let patterns = vec![
        "[019]{1,4}",
        "-?[019]{1,3}[.,][019]{2,3}",
        "[19]([.,][09]{3}){1,2}",
        "[019]e[0-9]{1,3}|[19]{14,20}",
        "[0-3][0-3][/.][01][0-3][/.]20[0-2]{2}",
        "[012]0[0-2]{2}-[01][0-3]-[0-3][019]( [0-2][04]:[056]0(:00)?)?",
        "[0-2][0-4]:[056]0|NA||true",
    ];
    let column =
        |patterns: [&'static str; 2]| prop::collection::vec(prop_oneof![30 => patterns[0], 1 => patterns[1]], 1..25);
    prop::array::uniform2(select(patterns)).prop_flat_map(column)
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn for_numbers(text in NUMBER, scale in 0..20_u8) {
        let fields = packed(vec![text.clone()]);
        let Some(short) = fields.glimpses(0).next().flatten() else { return Ok(()) };
        let exactly = |scale: u8| {
            let scaled = parse::number(&text).and_then(|number| number.at_scale(scale.into(), Rounding::TowardZero));
            scaled.filter(|scaled| scaled.exact).map(|scaled| scaled.digits)
        };
        prop_assert!(short.integer().is_none_or(|quick| Some(quick.into()) == exactly(0)));
        prop_assert!(short.decimal(b'.', scale).is_none_or(|quick| Some(quick) == exactly(scale)));
        prop_assert!(short.float(b'.').is_none_or(|quick| Some(quick.to_bits()) == parse::float(&text).map(f64::to_bits)));
    }

    #[test]
    fn for_dates(text in MOMENT, order in select(vec![None, Some(DateOrder::Dmy), Some(DateOrder::Mdy)])) {
        let fields = packed(vec![text.clone()]);
        let (short, plain) = (fields.glimpses(0).next().flatten().unwrap(), parse::moment(&text, order));
        let micros = plain.filter(|plain| !plain.finer).and_then(|plain| Some(plain.date? + plain.time.unwrap_or(0)));
        prop_assert!(short.datetime(order).is_none_or(|quick| Some(quick) == micros));
        prop_assert!(short.date(order).is_none_or(|quick| Some(i64::from(quick) * MICROS_PER_DAY) == micros));
    }

    #[test]
    fn for_guessing_a_type(texts in columns()) {
        let (mut plain, mut quick, fields) = (Evidence::default(), Evidence::default(), packed(texts.clone()));
        texts.iter().filter(|text| !text.is_empty()).for_each(|text| plain.observe(text, Class::Bare));
        quick.observe_all(&fields, &|row| (!texts[row].is_empty()).then(|| (Cow::from(&texts[row]), Class::Bare)));
        prop_assert_eq!(quick.verdict(Habits::default()), plain.verdict(Habits::default()));
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn for_sorting_text(mut texts in prop::collection::vec("x[ !#-+--~]{0,3}|x[aAbBéÉ_ -]{0,5}", 2..200)) {
        let rows: String = texts.iter().map(|text| format!("\"{text}\"\n")).collect();
        let folder = source_of("in.csv", "delimiter = ','", format!("word\n{rows}"));
        folder.write(PACKAGE, folder.read(PACKAGE) + &*node("sorted", "sort", "input = 'in'; by = ['word']"));
        texts.sort_by(|a, b| compare_text(a, b));
        prop_assert_eq!(folder.rows("sorted").replace('"', ""), format!("word\n{}", texts.join("\n")));
    }

    /// A delimiter of two characters keeps a file from the scanner.
    #[test]
    fn for_cutting_fields(
        lines in prop::collection::vec("(x{0,20}|\"(x|¦|\"\"|\r?\n){0,9}\")(¦(é{0,3}|\"x¦\"| \"x\"|x\"|\"x\"y)){1,3}\r?|", 1..40)
    ) {
        let read = |delimiter: &str| {
            let settings = format!("delimiter = '{delimiter}'; skip_rows = 0; header = true; on_error = 'redirect'");
            let folder = source_of("in.csv", &settings, format!("a¦b¦c\n{}\n", lines.join("\n")).replace('¦', delimiter));
            ["in", "in.errors"].map(|port| folder.preview(port).map(|rows| csv(&rows.table).replace(delimiter, "¦")).ok())
        };
        prop_assert_eq!(read("|"), read("~^"));
    }
}

#[test]
fn for_every_day_of_the_calendar() {
    for day in NaiveDate::from_ymd_opt(1, 1, 1).unwrap().iter_days().take_while(|day| day.year() < 10_000) {
        let (parts, number) = ((day.year() as u32, day.month(), day.day()), day.to_epoch_days());
        assert_eq!(day_number(parts.0, parts.1, parts.2), Some(number));
        assert_eq!(civil(i64::from(number) * MICROS_PER_DAY + 1), parts);
    }
    assert_eq!([day_number(1900, 2, 29), day_number(2024, 4, 31), day_number(2024, 0, 1)], [None; 3]);
}
