//! A cell's value as text, the way a spreadsheet shows it.

use calamine::{DataRef, ExcelDateTime};

use crate::values::calendar::{self, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_SECOND, OLE_EPOCH};
use crate::values::format;
use crate::values::guess::Class;

/// From day zero of the usual date system to that of 1904.
pub const DAYS_TO_1904: i64 = 1462;

/// What a cell's format adds to its value. It never takes digits away.
#[derive(Clone, Copy, Default)]
pub struct Display {
    /// The zeros of `00000` or `000-000`, which make a code of a number.
    digits: usize,
    places: usize,
    has_date: bool,
    has_clock: bool,
}

impl Display {
    pub fn of(code: &str) -> Self {
        let first = code.split(';').next().unwrap_or_default();
        let plain: String = first.split('"').step_by(2).flat_map(|part| part.split(['[', ']']).step_by(2)).collect();
        let places =
            plain.split_once('.').map_or(0, |(_, after)| after.bytes().take_while(|byte| *byte == b'0').count());
        Self {
            digits: if first.bytes().all(|byte| b"0-\\ ()".contains(&byte)) { first.matches('0').count() } else { 0 },
            places: if plain.contains(['%', 'E', 'e']) || plain.trim_end().ends_with(',') { 0 } else { places.min(15) },
            has_date: plain.contains(['y', 'd', 'Y', 'D']),
            has_clock: plain.contains(['h', 'H']),
        }
    }
}

/// `None` for an empty cell.
pub fn shown(value: DataRef, display: Display, is_1904: bool) -> Option<(Class, String)> {
    Some(match value {
        DataRef::Empty => return None,
        DataRef::String(text) => (Class::Text, text),
        DataRef::SharedString(text) => (Class::Text, text.to_owned()),
        DataRef::Bool(flag) => (Class::Flag, flag.to_string()),
        DataRef::Int(whole) => number(whole as f64, display),
        DataRef::Float(float) => number(float, display),
        DataRef::DateTime(moment) => serial(moment, display, is_1904),
        DataRef::DateTimeIso(text) => (Class::Moment, text.replacen('T', " ", 1)),
        DataRef::DurationIso(text) => iso_duration(&text).map_or((Class::Text, text), duration),
        DataRef::Error(error) => (Class::Error, format!("the cell shows {error}")),
    })
}

/// At 15 digits, so that 0.1 + 0.2 is 0.3.
fn number(float: f64, display: Display) -> (Class, String) {
    let is_short_whole = float.fract() == 0.0 && float.abs() < 1e15;
    let short = if is_short_whole {
        float + 0.0
    } else {
        format!("{float:.14e}").parse().ok().filter(|short: &f64| short.is_finite()).unwrap_or(float)
    };
    let text = match short.abs() {
        size if !size.is_finite() => return (Class::Error, "the cell shows #NUM!".to_owned()),
        1e16..9e18 => short.to_string(),
        _ => format::float_text(short),
    };
    let places = text.split_once('.').map_or(0, |(_, places)| places.len());
    match () {
        _ if is_short_whole && float >= 0.0 && text.len() < display.digits => {
            (Class::Text, format!("{text:0>0$}", display.digits))
        }
        _ if places < display.places && !text.contains('e') => (
            Class::Number,
            format!("{text}{}{}", if places == 0 { "." } else { "" }, "0".repeat(display.places - places)),
        ),
        _ => (Class::Number, text),
    }
}

/// A day's fraction is good for about a microsecond, and a spreadsheet shows milliseconds.
fn serial(moment: ExcelDateTime, display: Display, is_1904: bool) -> (Class, String) {
    let micros = ((moment.as_f64() * 86_400_000.0).round() as i64).saturating_mul(1000);
    let no_date = || (Class::Error, format!("the cell is formatted as a date, but holds {}", moment.as_f64()));
    if micros < 0 && display.has_date && !is_1904 {
        return no_date();
    }
    if moment.is_duration() || (micros < MICROS_PER_DAY && !(is_1904 && display.has_date)) {
        return duration(micros);
    }
    // The usual system counts a 29 February 1900, which never was.
    let days = match micros / MICROS_PER_DAY {
        _ if is_1904 => DAYS_TO_1904,
        60 => return (Class::Error, "the cell shows 29 February 1900, which is no date".to_owned()),
        days => i64::from(days < 60),
    };
    let (at, mut text) = (micros.saturating_add(OLE_EPOCH + days * MICROS_PER_DAY), String::new());
    match at % MICROS_PER_DAY != 0 || display.has_clock {
        _ if !calendar::in_years(at, 1) => return no_date(),
        true => format::datetime(at, None, &mut text),
        false => format::date(at, &mut text),
    }
    (Class::Moment, text)
}

/// A time of day, or else text such as `25:30:00`.
fn duration(micros: i64) -> (Class, String) {
    let (length, mut text) = (micros.saturating_abs(), String::new());
    format::time(length, None, &mut text);
    match (0..MICROS_PER_DAY).contains(&micros) {
        true => (Class::Moment, text),
        false => {
            (Class::Text, format!("{}{:02}{}", if micros < 0 { "-" } else { "" }, length / MICROS_PER_HOUR, &text[2..]))
        }
    }
}

/// `PT13H05M09.25S`, in microseconds.
fn iso_duration(text: &str) -> Option<i64> {
    let parts = text.trim_start_matches('-').strip_prefix("PT")?.strip_suffix('S')?.split(['H', 'M']);
    let seconds = parts.map(str::parse::<f64>).try_fold(0.0, |seconds, part| Some(seconds * 60.0 + part.ok()?))?;
    Some(
        ((seconds * 1000.0).round() as i64)
            .saturating_mul(if text.starts_with('-') { -1 } else { 1 } * MICROS_PER_SECOND / 1000),
    )
}
