//! Dates that are written and read by a format.

use super::calls::Call;
use super::casts::Spelling;
use super::{Translator, Value};
use crate::spark::faults::has_error;
use crate::spark::select::{bare, unless};
use crate::spark::spelling::text;
use crate::spark::{Translated, cannot};
use crate::values::Type;
use crate::values::format::quoted;
use crate::values::written::DateFormat;

/// 2013-11-27 19:48:56, whose parts all differ, and 2004-03-05 04:07:09.123456, whose parts all need padding.
const SAMPLES: [i64; 2] = [1_385_581_736_000_000, 1_078_459_629_123_456];
/// How each part looks in the first sample, and what `strftime` and Spark call it.
const PARTS: [[&str; 3]; 9] = [
    ["2013", "%Y", "yyyy"],
    ["November", "%B", "MMMM"],
    ["Nov", "%b", "MMM"],
    ["13", "%y", "yy"],
    ["11", "%m", "MM"],
    ["27", "%d", "dd"],
    ["19", "%H", "HH"],
    ["48", "%M", "mm"],
    ["56", "%S", "ss"],
];

/// A format in the notation of `strftime`. Flumen's own writes a sample, so its notations need not be known here.
pub fn date_pattern(written: &str, as_spreadsheet: bool) -> Translated<String> {
    let format = if as_spreadsheet { DateFormat::of_spreadsheet(written) } else { DateFormat::new(written) };
    let translate = |format: DateFormat| {
        let (sample, mut pattern) = (format.write(SAMPLES[0], 0), String::new());
        let mut rest = &*sample;
        while let Some(first) = rest.chars().next() {
            let part = PARTS.iter().find(|[shown, ..]| rest.starts_with(shown));
            (part.is_some() || " -/.,:_T".contains(first)).then_some(())?;
            let (length, piece) = part.map_or((1, &rest[..1]), |[shown, piece, _]| (shown.len(), piece));
            (pattern, rest) = (pattern + piece, &rest[length..]);
        }
        (DateFormat::new(&pattern).ok()?.write(SAMPLES[1], 0) == format.write(SAMPLES[1], 0) && format.has_date())
            .then_some(pattern)
    };
    format.ok().and_then(translate).ok_or_else(|| cannot(format!("the format {}", quoted(written))))
}

impl Translator<'_> {
    pub(super) fn written_date(&self, value: Value, pattern: &str) -> Value {
        let pattern =
            PARTS.iter().fold(pattern.replace('T', "'T'"), |pattern, [_, piece, own]| pattern.replace(piece, own));
        let sql = format!("date_format({}, {})", bare(&value.sql), text(&pattern));
        value.becomes(sql, Type::TEXT)
    }

    pub(super) fn formatted(&mut self, call: &Call) -> Translated<Option<Value>> {
        let Some(first) = call.values.first().cloned() else { return Ok(None) };
        let format = |as_spreadsheet: bool| -> Translated<_> {
            let written = (call.values.len() > 1).then(|| call.fixed_text(1, "a format")).transpose()?;
            written.map(|written| Ok([date_pattern(&written, as_spreadsheet)?, written])).transpose()
        };
        Ok(Some(match (call.name, first.kind) {
            ("TO_CHAR" | "TEXT", kind) if call.values.len() > 1 => {
                if kind.is_number() {
                    return Err(call.refusal(" with a format for a number"));
                }
                let (date, format) = (self.moment(first)?, format(call.written != "TO_CHAR")?.unwrap_or_default());
                self.written_date(date, &format[0])
            }
            ("TO_CHAR", Type::Float) => {
                call.gives(self.select.name(&format!("short_float_text({})", bare(&first.sql))))
            }
            ("TO_CHAR", Type::Time(_)) => return Err(call.refusal(" for a time of day")),
            ("TO_CHAR", kind) if kind.has_date() => {
                call.gives(format!("date_format({}, 'MM/dd/yyyy HH:mm:ss.SSSSSS')", first.sql))
            }
            ("TO_CHAR", _) => self.as_shown(first),
            ("TO_DATE" | "DATEVALUE", kind) if kind.has_date() => self.cast(first, call.kind)?,
            ("TO_DATE" | "DATEVALUE" | "IS_DATE", _) => {
                let is_date_alone = call.name == "DATEVALUE";
                let date_order = (!is_date_alone).then(|| "mdy".to_owned());
                let spelling = Spelling {
                    date_order,
                    format: format(is_date_alone)?.filter(|_| !first.kind.has_date()),
                    ..Spelling::default()
                };
                let (written, kind) = (self.as_shown(first), if is_date_alone { Type::Date } else { Type::DATETIME });
                let written = self.named(written);
                let read =
                    self.read_as("read_date", written.clone(), kind, &spelling, self.level.scope.cast_rules().surplus)?;
                let is_read = unless(&has_error(&read.faults[written.faults.len()..]));
                if call.name == "IS_DATE" {
                    call.gives(format!("IF({} IS NULL, NULL, {is_read})", written.sql))
                } else {
                    read
                }
            }
            _ => return Ok(None),
        }))
    }
}
