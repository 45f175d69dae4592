//! Conversions that end in a number.

use polars::prelude::PolarsResult;

use super::{Surplus, describe, not_a, out_of_range, with_rows};
use crate::values::decimal::{Rounding, to_float};
use crate::values::format::{exact_text, quoted, widen_single};
use crate::values::parse::{self, Number};
use crate::values::{Computed, Miss, Outcome, Places, Type, Values, compute};

pub fn from_text<'a>(
    cells: impl Iterator<Item = Option<&'a str>>,
    to: Type,
    surplus: Surplus,
) -> PolarsResult<Computed> {
    let exact = |text: &str| {
        let number = parse::number(text).ok_or_else(|| not_a(&quoted(text), to))?;
        fit_exact(number, to, surplus, || quoted(text))
    };
    match to {
        Type::INTEGER => compute(to, cells, |text| match text.parse::<i64>() {
            Ok(integer) => Ok(integer),
            Err(_) => exact(text).map(|digits| digits as i64).map_err(|miss| miss.fault.into()),
        }),
        Type::Float | Type::Single => compute(to, cells, |text| {
            let unread = || if parse::number(text).is_some() { out_of_range } else { not_a }(&quoted(text), to);
            let float = fit_float(parse::float(text).ok_or_else(unread)?, to, || quoted(text))?;
            // A float is expected to round a fraction, but not the digits before the point.
            let largest_exact = if to == Type::Single { 2_f64.powi(24) } else { 2_f64.powi(53) };
            let changed = || {
                let shown = if to == Type::Single { widen_single(float) } else { float };
                !text.contains(['e', 'E']) && parse::number(text).is_some_and(|number| !number.survives_as(shown))
            };
            match surplus == Surplus::Refuse && float.abs() >= largest_exact && changed() {
                true => Err(Miss::cut(float, format!("{} has more digits than {to} holds", quoted(text)))),
                false => Ok(float),
            }
        }),
        _ => compute(to, cells, exact),
    }
}

pub fn convert(values: &Values, to: Type, surplus: Surplus) -> PolarsResult<Computed> {
    let from = values.kind;
    let shown = |row| describe(values, row);
    match (from.is_float(), to.is_float()) {
        (true, true) => {
            compute(to, with_rows(values.floats()?.iter()), |(row, float)| fit_float(float, to, || shown(row)))
        }
        (true, false) => compute(to, with_rows(values.floats()?.iter()), |(row, float)| {
            let float = if from == Type::Single { widen_single(float) } else { float };
            let number = Number::from_float(float).ok_or_else(|| not_a(&shown(row), to))?;
            fit_exact(number, to, surplus, || shown(row))
        }),
        (false, true) => compute(to, values.digits()?.iter(), |digits| {
            let float = to_float(digits, from.scale());
            // Fifteen digits always come back from a float.
            if surplus == Surplus::Refuse
                && digits.unsigned_abs() >= 10_u128.pow(15)
                && !number(digits, from).survives_as(float)
            {
                let message = format!("{} has more digits than a float holds", exact_text(digits, from));
                return Err(Miss::cut(float, message));
            }
            fit_float(float, to, || exact_text(digits, from))
        }),
        (false, false) => compute(to, values.digits()?.iter(), |digits| {
            fit_exact(number(digits, from), to, surplus, || exact_text(digits, from))
        }),
    }
}

fn number(digits: i128, kind: Type) -> Number {
    Number { digits, scale: kind.scale().into(), exact: true }
}

pub fn fit_exact(number: Number, to: Type, surplus: Surplus, shown: impl Fn() -> String) -> Outcome<i128> {
    let rounding = match (surplus, to) {
        (Surplus::Ssis, Type::Decimal(decimal)) if decimal.places != Places::Currency => Rounding::TowardZero,
        (Surplus::Ssis, _) => Rounding::HalfEven,
        _ => Rounding::HalfAway,
    };
    let scaled = number.at_scale(to.scale().into(), rounding).filter(|scaled| to.holds(scaled.digits));
    let scaled = scaled.ok_or_else(|| out_of_range(&shown(), to))?;
    match to {
        _ if scaled.exact || surplus != Surplus::Refuse => Ok(scaled.digits),
        Type::Integer(_) => Err(not_a(&shown(), to).into()),
        _ => Err(Miss::cut(scaled.digits, format!("{} has more decimal places than {to} holds", shown()))),
    }
}

fn fit_float(float: f64, to: Type, shown: impl Fn() -> String) -> Outcome<f64> {
    let fitted = if to == Type::Single { f64::from(float as f32) } else { float };
    if fitted.is_finite() && (fitted != 0.0 || float == 0.0) {
        return Ok(fitted);
    }
    Err(out_of_range(&shown(), to).into())
}
