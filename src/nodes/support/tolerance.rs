//! How far apart two numbers or moments are, and how far they may be.

use ethnum::I256;
use polars::prelude::PolarsResult;

use crate::diagnostic::Diagnostic;
use crate::values::calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::values::decimal::{Rounding, power_of_ten};
use crate::values::keys::widen;
use crate::values::parse::{self, Number};
use crate::values::{Type, Values};

const UNITS: [(&str, i64); 5] = [
    ("second", MICROS_PER_SECOND),
    ("minute", MICROS_PER_MINUTE),
    ("hour", MICROS_PER_HOUR),
    ("day", MICROS_PER_DAY),
    ("week", 7 * MICROS_PER_DAY),
];
const SHARE_PLACES: u8 = 12;

/// The values of one type as whole numbers in the same order: digits, microseconds, or the bits of a float.
#[derive(Clone, Copy)]
pub struct Axis {
    kind: Type,
    limit: Limit,
}

#[derive(Clone, Copy)]
enum Limit {
    None,
    Steps(i128),
    Float(f64),
    /// A percentage of the first value, with `SHARE_PLACES` places.
    Share(i128),
}

fn place_of(float: f64) -> i128 {
    i128::from(float.abs().to_bits()) * if float < 0.0 { -1 } else { 1 }
}

fn float_at(place: i128) -> f64 {
    f64::from_bits(place.unsigned_abs() as u64).copysign(place as f64)
}

impl Axis {
    pub fn suits(kind: Type) -> bool {
        kind.is_number() || kind.is_temporal() || kind == Type::Empty
    }

    /// `tolerance` is written like `0.05`, `2%` or `15 minutes`. With none, any distance will do.
    pub fn new(kind: Type, tolerance: Option<&str>, property: &str) -> Result<Self, Diagnostic> {
        let Some(text) = tolerance.map(str::trim).filter(|_| kind != Type::Empty) else {
            return Ok(Self { kind, limit: Limit::None });
        };
        let amount = text.trim_end_matches(|last: char| last.is_alphabetic() || last == '%');
        let unit = text[amount.len()..].to_lowercase();
        let steps = |number: Number, scale: u8| {
            number.at_scale(scale.into(), Rounding::TowardZero).map_or(i128::MAX, |steps| steps.digits)
        };
        let limit = parse::number(amount).filter(|number| number.digits >= 0).and_then(|number| match unit.as_str() {
            "%" if kind.is_number() => Some(Limit::Share(steps(number, SHARE_PLACES))),
            "" if kind.is_float() => parse::float(amount).map(Limit::Float),
            "" if kind.is_number() => Some(Limit::Steps(steps(number, kind.scale()))),
            _ if kind.is_temporal() => {
                let unit = if unit.is_empty() && (kind.has_date() || number.digits == 0) {
                    "day"
                } else {
                    unit.trim_end_matches('s')
                };
                let (_, micros) = UNITS.iter().find(|(name, _)| *name == unit)?;
                Some(Limit::Steps(steps(number, 6).saturating_mul((micros / MICROS_PER_SECOND).into())))
            }
            _ => None,
        });
        let examples = if kind.is_number() { "0.05 or \"2%\"" } else { "\"3 days\", \"2 hours\" or \"30 seconds\"" };
        let misfit = || {
            Diagnostic::error(format!("\"{text}\" is no tolerance for {kind}. Write it like {examples}.")).at(property)
        };
        Ok(Self { kind, limit: limit.ok_or_else(misfit)? })
    }

    /// Whether it has a tolerance, and the first values that are near a second one have no gap between them.
    /// At 200%, 10 is near every first value from 4 upwards, and from -10 downwards.
    pub fn is_one_range(self) -> bool {
        match self.limit {
            Limit::None => false,
            Limit::Share(share) => share <= power_of_ten(SHARE_PLACES + 2),
            Limit::Steps(_) | Limit::Float(_) => true,
        }
    }

    pub fn places(self, values: Values) -> PolarsResult<Vec<Option<i128>>> {
        Ok(match widen(values, self.kind)? {
            values if self.kind.is_float() => values.floats()?.iter().map(|float| float.map(place_of)).collect(),
            values if self.kind.is_number() => values.digits()?.iter().collect(),
            values if self.kind.is_temporal() => values.micros()?.iter().map(|micros| micros.map(i128::from)).collect(),
            values => vec![None; values.len()],
        })
    }

    /// The distance between two places, if it is within the tolerance.
    pub fn distance(self, first: i128, second: i128) -> Option<u128> {
        if !self.kind.is_float() {
            let distance = first.abs_diff(second);
            let is_near = match self.limit {
                Limit::Steps(most) => distance <= most.unsigned_abs(),
                Limit::Share(share) => {
                    I256::from(distance) * power_of_ten(SHARE_PLACES + 2) <= I256::from(first).abs() * share
                }
                _ => true,
            };
            return is_near.then_some(distance);
        }
        let (first, second) = (float_at(first), float_at(second));
        let most = match self.limit {
            Limit::Float(most) => most,
            Limit::Share(share) => first.abs() * (share as f64 / power_of_ten(SHARE_PLACES + 2) as f64),
            _ => f64::INFINITY,
        };
        // As floats, 1.1 and 1.0 are a little more than 0.1 apart.
        let slack = if most > 0.0 { 2.0 * f64::EPSILON * first.abs().max(second.abs()) } else { 0.0 };
        let distance = (first - second).abs();
        (distance <= most + slack).then(|| distance.to_bits().into())
    }
}
