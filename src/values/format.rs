//! Values as text. Files, previews and messages all write them this one way.

use std::fmt::Write;

use polars::prelude::*;
use polars_arrow::array::{BinaryViewArray, BooleanArray, PrimitiveArray, StaticArray, Utf8ViewArray};

use super::calendar::{self, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
pub use super::wording::{counted, grouped, one_line, quoted, some_quoted, squeezed};
use super::{Places, Scalar, Type, Values, in_one_piece};

/// A column made ready for reading cell by cell.
#[derive(Clone)]
pub struct Cells {
    plain: Plain,
    kind: Type,
}

#[derive(Clone)]
enum Plain {
    Booleans(BooleanArray),
    Narrow(PrimitiveArray<i64>),
    Wide(PrimitiveArray<i128>),
    Floats(PrimitiveArray<f64>),
    Texts(Utf8ViewArray),
    Bytes(BinaryViewArray),
}

impl Cells {
    pub fn new(values: &Values) -> PolarsResult<Self> {
        let plain = match values.kind.polars() {
            DataType::Boolean => Plain::Booleans(in_one_piece(values.booleans()?)),
            DataType::Int64 => Plain::Narrow(in_one_piece(values.series.i64()?)),
            DataType::Int128 | DataType::Decimal(..) => Plain::Wide(in_one_piece(&values.digits()?)),
            DataType::Float64 => Plain::Floats(in_one_piece(&values.floats()?)),
            DataType::String => Plain::Texts(in_one_piece(values.texts()?)),
            DataType::Binary => Plain::Bytes(in_one_piece(values.series.binary()?)),
            _ => Plain::Narrow(in_one_piece(&values.micros()?)),
        };
        Ok(Self { plain, kind: values.kind })
    }

    pub fn kind(&self) -> Type {
        self.kind
    }

    #[inline(always)]
    pub fn scalar(&self, row: usize) -> Scalar<'_> {
        match &self.plain {
            Plain::Booleans(flags) => flags.get(row).into(),
            Plain::Narrow(integers) => integers.get(row).into(),
            Plain::Wide(digits) => digits.get(row).into(),
            Plain::Floats(floats) => floats.get(row).into(),
            Plain::Texts(texts) => texts.get(row).into(),
            Plain::Bytes(bytes) => bytes.get(row).into(),
        }
    }

    /// Appends the cell's text; `None` for NULL.
    #[inline]
    pub fn write(&self, row: usize, out: &mut String) -> Option<()> {
        match (&self.plain, self.kind) {
            (Plain::Booleans(flags), _) => out.push_str(if flags.get(row)? { "true" } else { "false" }),
            (Plain::Narrow(micros), Type::Date) => date(micros.get(row)?, out),
            (Plain::Narrow(micros), Type::Time(_)) => time(micros.get(row)?, None, out),
            (Plain::Narrow(micros), Type::Datetime(_)) => datetime(micros.get(row)?, None, out),
            (Plain::Narrow(integers), _) => out.push_str(itoa::Buffer::new().format(integers.get(row)?)),
            (Plain::Wide(packed), Type::DatetimeOffset(_)) => {
                datetime(calendar::local_micros(packed.get(row)?), None, out);
                offset(packed.get(row)?, out);
            }
            (Plain::Wide(digits), kind) => exact(digits.get(row)?, kind, out),
            (Plain::Floats(floats), Type::Single) => float(widen_single(floats.get(row)?), out),
            (Plain::Floats(floats), _) => float(floats.get(row)?, out),
            (Plain::Texts(texts), _) => out.push_str(texts.get(row)?),
            (Plain::Bytes(bytes), _) => hexadecimal(bytes.get(row)?, out),
        }
        Some(())
    }

    pub fn text(&self, row: usize) -> Option<String> {
        let mut text = String::new();
        self.write(row, &mut text).map(|()| text)
    }

    /// The cell as a message shows it: text in quotes, and NULL by name.
    pub fn describe(&self, row: usize) -> String {
        match self.text(row) {
            Some(text) if self.kind.is_text() => quoted(&text),
            text => text.unwrap_or_else(|| "NULL".to_owned()),
        }
    }
}

/// The float that a 32-bit one is shown as: 0.13, not 0.12999999523162842.
pub fn widen_single(value: f64) -> f64 {
    (value as f32).to_string().parse().unwrap_or(value)
}

pub fn exact(digits: i128, kind: Type, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let text = match u64::try_from(digits.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(digits.unsigned_abs()),
    };
    let scale = usize::from(kind.scale());
    let (whole, fraction) = text.split_at(text.len().saturating_sub(scale));
    if digits < 0 {
        out.push('-');
    }
    out.push_str(if whole.is_empty() { "0" } else { whole });
    if scale > 0 {
        out.push('.');
        (fraction.len()..scale).for_each(|_| out.push('0'));
        out.push_str(fraction);
        if kind.exact().is_some_and(|decimal| matches!(decimal.places, Places::Trimmed | Places::Quotient)) {
            let end = out.trim_end_matches('0').len();
            out.truncate(if out[..end].ends_with('.') { end - 1 } else { end });
        }
    }
}

pub fn exact_text(digits: i128, kind: Type) -> String {
    let mut text = String::new();
    exact(digits, kind, &mut text);
    text
}

/// The shortest text that reads back as the same float.
pub fn float(value: f64, out: &mut String) {
    let _ = match value.abs() {
        // The sign keeps 1e+21 from looking like a code when it is read again.
        1e16.. => write!(out, "{}", format!("{value:e}").replace('e', "e+")),
        size if size < 1e-7 && size > 0.0 => write!(out, "{value:e}"),
        _ => write!(out, "{value}"),
    };
}

pub fn float_text(value: f64) -> String {
    let mut text = String::new();
    float(value, &mut text);
    text
}

/// A float to 15 significant digits, or 7 for `DT_R4`, which is how SSIS and Informatica make text of one.
pub fn short_float(value: f64, kind: Type) -> String {
    let places = if kind == Type::Single { 6 } else { 14 };
    float_text(format!("{value:.places$e}").parse().ok().filter(|short: &f64| short.is_finite()).unwrap_or(value))
}

fn padded(value: i64, width: usize, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(value);
    (text.len()..width).for_each(|_| out.push('0'));
    out.push_str(text);
}

pub fn date(micros: i64, out: &mut String) {
    let (year, month, day) = calendar::civil(micros);
    let push_two = |value: u32, out: &mut String| {
        [value / 10 % 10, value % 10].map(|digit| out.push(char::from(b'0' + digit as u8)))
    };
    out.reserve(10);
    push_two(year / 100, out);
    for (part, mark) in [(year, Some('-')), (month, Some('-')), (day, None)] {
        push_two(part, out);
        mark.into_iter().for_each(|mark| out.push(mark));
    }
}

/// With no count of digits, the fraction takes none, three or six, as it needs.
pub fn time(micros: i64, digits: Option<u8>, out: &mut String) {
    let micros = micros.rem_euclid(MICROS_PER_DAY);
    padded(micros / MICROS_PER_HOUR, 2, out);
    out.push(':');
    padded(micros / MICROS_PER_MINUTE % 60, 2, out);
    out.push(':');
    padded(micros / MICROS_PER_SECOND % 60, 2, out);
    let fraction = micros % MICROS_PER_SECOND;
    let needed = [0, 3].into_iter().find(|digits| fraction % 10_i64.pow(6 - u32::from(*digits)) == 0).unwrap_or(6);
    let digits = digits.unwrap_or(needed);
    if digits > 0 {
        out.push('.');
        padded(fraction * 1000 / 10_i64.pow(9 - u32::from(digits)), digits.into(), out);
    }
}

pub fn datetime(micros: i64, digits: Option<u8>, out: &mut String) {
    date(micros, out);
    out.push(' ');
    time(micros, digits, out);
}

pub fn offset(packed: i128, out: &mut String) {
    let minutes = calendar::unpack_offset(packed).1;
    let _ = write!(out, "{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60);
}

pub fn hexadecimal(bytes: &[u8], out: &mut String) {
    for byte in bytes {
        let _ = write!(out, "{byte:02X}");
    }
}
