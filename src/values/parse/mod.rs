//! One value from its text.

mod moments;

pub use moments::{DateOrder, Moment, leading_offset, moment, starts_with_year};

use super::decimal::{MAX_DIGITS, Rounding, Scaled, power_of_ten, rescale};
use super::format::widen_single;
use super::{Scalar, Type};

/// `digits / 10^scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub digits: i128,
    pub scale: i32,
    /// False if the text had more significant digits than a decimal holds.
    pub exact: bool,
}

impl Number {
    /// The decimal that a float is shown as: 0.1 is one tenth.
    pub fn from_float(value: f64) -> Option<Self> {
        number(&format!("{value:e}"))
    }

    /// Any number, as it is shown.
    pub fn of(value: &Scalar, kind: Type) -> Option<Self> {
        match value {
            Scalar::Float(float) => Self::from_float(if kind == Type::Single { widen_single(*float) } else { *float }),
            exact => Some(Self { digits: exact.digits(), scale: kind.scale().into(), exact: true }),
        }
    }

    pub fn at_scale(self, scale: i32, rounding: Rounding) -> Option<Scaled> {
        let scaled = rescale(self.digits, self.scale, scale, rounding)?;
        Some(Scaled { exact: scaled.exact && self.exact, ..scaled })
    }

    /// Whether the nearest float is shown as this very number.
    pub fn survives_as(self, float: f64) -> bool {
        let back = Self::from_float(float).and_then(|back| back.at_scale(self.scale, Rounding::TowardZero));
        self.exact && back == Some(Scaled { digits: self.digits, exact: true })
    }
}

pub fn trim(text: &str) -> &str {
    match (text.as_bytes().first(), text.as_bytes().last()) {
        (Some(b' ' | b'\t'), _) | (_, Some(b' ' | b'\t')) => text.trim_matches([' ', '\t']),
        _ => text,
    }
}

/// A sign, digits with a point, and an exponent.
pub fn number(text: &str) -> Option<Number> {
    let text = trim(text);
    let negative = text.starts_with('-');
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    let mut number = Number { digits: 0, scale: 0, exact: true };
    let (mut any, mut fraction) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if number.digits < power_of_ten(MAX_DIGITS - 1) => {
                number.digits = number.digits * 10 + i128::from(byte - b'0');
                number.scale += i32::from(fraction);
                any = true;
            }
            b'0'..=b'9' => {
                number.scale -= i32::from(!fraction);
                number.exact &= byte == b'0';
            }
            b'.' if !fraction => fraction = true,
            b'e' | b'E' => {
                number.scale -= i32::from(text[at + 1..].parse::<i16>().ok()?);
                break;
            }
            _ => return None,
        }
    }
    any.then_some(Number { digits: if negative { -number.digits } else { number.digits }, ..number })
}

pub fn float(text: &str) -> Option<f64> {
    let written = number(text)?;
    // A number too small for a float would turn into zero.
    trim(text).parse().ok().filter(|value: &f64| value.is_finite() && (*value != 0.0 || written.digits == 0))
}

pub fn boolean(text: &str) -> Option<bool> {
    let text = trim(text);
    if text.eq_ignore_ascii_case("true") { Some(true) } else { text.eq_ignore_ascii_case("false").then_some(false) }
}

pub fn hexadecimal(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    text.as_bytes().chunks(2).map(|pair| Some(digit(pair[0])? << 4 | digit(*pair.get(1)?)?)).collect()
}
