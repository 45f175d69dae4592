//! Proposes a model for some lines: the settings, as a package would hold them.

use serde_json::{Map, Value as Json, json};

use super::generalise::{self, starts_with_time};
use super::patterns::WEB_TIME;
use super::splitting::{self, Pairs};
use super::{Model, Parser};
use crate::nodes::prelude::*;
use crate::nodes::support::typing::Typed;
use crate::values::guess::{Class, Evidence, Habits};

pub const SAMPLE_LINES: usize = 200;
/// A longer line says no more about a layout.
const MOST_LINE_BYTES: usize = 64 << 10;
const MOST_COLUMNS: usize = 100;
const TIME_FORMATS: [(&str, &str); 2] = [("datetime", "YYYY-MM-DD HH24:MI:SS,MS"), ("datetime_offset", WEB_TIME)];

/// Whether nearly all records are of some sort. A few lines of any log are odd.
fn mostly(records: &[&str], fits: impl Fn(&str) -> bool) -> bool {
    records.iter().filter(|record| fits(record)).count() * 3 >= records.len() * 2
}

fn parser_of(settings: &Json) -> Option<Parser> {
    serde_json::from_value::<Model>(settings.clone()).ok()?.parser(2000).ok()
}

fn keyed(records: &[&str], mut settings: Json, split: impl Fn(&str) -> Option<Pairs>) -> Option<Json> {
    let keys: indexmap::IndexSet<String> =
        records.iter().filter_map(|own| split(own)).flatten().map(|(key, _)| key).collect();
    settings["columns"] = keys.iter().take(MOST_COLUMNS).map(|key| json!({ "name": key })).collect();
    mostly(records, |record| split(record).is_some()).then_some(settings)
}

fn key_value(records: &[&str]) -> Option<Json> {
    let is_key = |key: &str| key.chars().all(|sign| sign.is_alphanumeric() || "_-.@".contains(sign));
    [Some(";"), Some("|"), Some("&"), Some(","), None].into_iter().find_map(|delimiter| {
        let is_sound = |pairs: &Pairs| pairs.len() > 1 && pairs.iter().all(|(key, _)| is_key(key));
        let settings = delimiter
            .map_or(json!({ "layout": "key_value" }), |own| json!({ "layout": "key_value", "delimiter": own }));
        keyed(records, settings, |record| splitting::pairs(record, delimiter, "=").filter(is_sound))
    })
}

/// The names in the first row, if it has words where the others have numbers or dates.
fn names(rows: &[Vec<Option<String>>]) -> Vec<String> {
    let is_typed =
        |field: &Option<String>| field.as_ref().is_some_and(|own| Evidence::sort_of(own, Class::Bare).is_typed());
    let heading = rows[0].iter().map(|field| Some(field.as_ref().filter(|_| !is_typed(field))?.trim().to_owned()));
    let heading = heading
        .collect::<Option<Vec<_>>>()
        .filter(|_| rows.len() > 1 && rows[1..].iter().all(|row| row.iter().any(is_typed)));
    heading.unwrap_or_else(|| (1..=rows[0].len()).map(|number| format!("column_{number}")).collect())
}

fn delimited(records: &[&str]) -> Option<Json> {
    ["\t", "|", ";", ","].into_iter().find_map(|delimiter| {
        let mut rows: Vec<_> = records.iter().filter_map(|record| splitting::delimited(record, delimiter)).collect();
        let mut counts: Vec<usize> = rows.iter().map(Vec::len).collect();
        counts.sort_unstable();
        let count = counts.get(counts.len() / 2).copied().filter(|count| (2..=MOST_COLUMNS).contains(count))?;
        rows.retain(|row| row.len() == count);
        // A comma may only stand before the milliseconds, or in a sentence.
        let is_prose = delimiter == ","
            && rows.iter().any(|row| {
                row[1].as_ref().is_some_and(|own| {
                    own.starts_with(' ') || own.get(3..4) == Some(" ") && own[..3].parse::<u16>().is_ok()
                })
            });
        (rows.len() * 4 >= records.len() * 3 && !is_prose).then(|| {
            let columns: Json = names(&rows).iter().map(|name| json!({ "name": name })).collect();
            json!({ "layout": "delimited", "delimiter": delimiter.replace('\t', "\\t"), "columns": columns })
        })
    })
}

/// A field starts after places that are blank in every line.
fn fixed_width(records: &[&str]) -> Option<Json> {
    let lines: Vec<Vec<char>> = records.iter().map(|record| record.chars().collect()).collect();
    let is_blank = |at: usize| lines.iter().all(|line| line.get(at).is_none_or(|sign| *sign == ' '));
    let (shortest, first) = (lines.iter().map(Vec::len).min()?, (0..lines[0].len()).find(|at| !is_blank(*at))?);
    let starts: Vec<usize> =
        std::iter::once(0).chain((first + 1..shortest).filter(|at| is_blank(at - 1) && !is_blank(*at))).collect();
    if lines.len() < 2
        || !(2..=MOST_COLUMNS).contains(&starts.len())
        || !mostly(records, |own| own.trim().contains("  "))
    {
        return None;
    }
    let widths: Vec<_> = starts.windows(2).map(|pair| Some((pair[1] - pair[0]) as u32)).chain([None]).collect();
    let rows: Vec<_> = records.iter().filter_map(|record| splitting::fixed(record, &widths)).collect();
    let column = |(name, width): (String, &Option<u32>)| {
        width.map_or(json!({ "name": name }), |own| json!({ "name": name, "width": own }))
    };
    Some(
        json!({ "layout": "fixed_width", "columns": names(&rows).into_iter().zip(&widths).map(column).collect::<Json>() }),
    )
}

/// A type that holds all of these, and keeps their leading zeros. A decimal gets room for larger numbers.
fn type_of(texts: &[&str]) -> Option<(String, Option<&'static str>)> {
    let mut evidence = Evidence::default();
    texts.iter().filter(|text| text.trim() != "-").for_each(|text| evidence.observe(text, Class::Bare));
    let guessed = match evidence.verdict(Habits::default()).kind {
        Type::Empty => return None,
        Type::Decimal(own) => format!("decimal({},{})", own.precision.max(18), own.scale),
        other => other.to_string(),
    };
    let values = Values::from_cells(Type::TEXT, texts.iter().copied().map(Some)).ok()?;
    let holds = |(kind, format): &(String, Option<&str>)| {
        let typing = Typed { kind: Some(kind.clone().into()), format: format.map(str::to_owned) }.typing(2000);
        kind != "text" && typing.is_ok_and(|own| own.read(&values).is_ok_and(|read| read.faults.is_empty()))
    };
    std::iter::once((guessed, None))
        .chain(TIME_FORMATS.map(|(kind, format)| (kind.to_owned(), Some(format))))
        .find(holds)
}

fn add_types(settings: &mut Json, records: &[&str]) -> Option<()> {
    let parser = parser_of(settings)?;
    let rows: Vec<_> = records.iter().filter_map(|record| parser.fields(record).ok()).collect();
    let (mut columns, is_pattern) =
        (settings["columns"].as_array().cloned().unwrap_or_default(), settings["layout"] == "pattern");
    for (at, (name, _)) in parser.columns.iter().enumerate().take(if is_pattern { usize::MAX } else { columns.len() }) {
        // JSON says for itself that a number in quotes is text.
        let is_quoted = |record: &&str| {
            splitting::members(record, &|_| false)
                .into_iter()
                .flatten()
                .any(|(key, value)| key == *name && value.is_some_and(|own| own.starts_with('"')))
        };
        let kind = type_of(&rows.iter().filter_map(|row| row[at].as_deref()).collect::<Vec<_>>());
        let kind =
            kind.filter(|(own, _)| own.starts_with("date") || own == "time" || !records.iter().take(5).any(is_quoted));
        let Some((kind, format)) = kind else { continue };
        columns.extend(is_pattern.then(|| json!({ "name": name })));
        let column = if is_pattern { columns.last_mut()? } else { &mut columns[at] };
        column["type"] = kind.into();
        format.into_iter().for_each(|format| column["format"] = format.into());
    }
    (!columns.is_empty()).then(|| settings["columns"] = columns.into())
}

/// `None` if there is no line to go by.
pub fn propose<'a>(lines: impl IntoIterator<Item = &'a str>) -> Option<Map<String, Json>> {
    let lines =
        lines.into_iter().flat_map(str::lines).filter(|line| !line.trim().is_empty() && line.len() <= MOST_LINE_BYTES);
    let lines: Vec<&str> = lines.take(SAMPLE_LINES).collect();
    let time = starts_with_time(lines.first()?);
    let is_first = |line: &&str| starts_with_time(line) == time;
    let start = time.clone().filter(|_| !lines.iter().all(is_first));
    let records: Vec<&str> = lines.iter().copied().filter(|line| start.is_none() || is_first(line)).collect();
    let preset = |layout| {
        let settings = json!({ "layout": layout });
        parser_of(&settings).filter(|parser| mostly(&records, |record| parser.fields(record).is_ok())).map(|_| settings)
    };
    // "INFO main:" after a time is not a host and a program.
    let known = preset("web_server").or_else(|| preset("syslog").filter(|_| !generalise::has_level_second(records[0])));
    let mut settings = known
        .clone()
        .or_else(|| keyed(&records, json!({ "layout": "json_lines" }), |own| splitting::members(own, &|_| false)))
        .or_else(|| key_value(&records))
        .or_else(|| delimited(&records))
        .or_else(|| fixed_width(&records).filter(|_| time.is_none()))
        .unwrap_or_else(|| json!({ "layout": "pattern", "patterns": generalise::patterns(&records, start.is_some()) }));
    if known.is_none() {
        add_types(&mut settings, &records);
    }
    start.filter(|_| settings["layout"] == "pattern").into_iter().for_each(|own| settings["record_start"] = own.into());
    settings.as_object().cloned()
}
