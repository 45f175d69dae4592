//! Conversions from and to dates and times.

use polars::prelude::PolarsResult;

use super::{Rules, Surplus, describe, not_a, numbers, out_of_range, with_rows};
use crate::values::calendar::{self, MICROS_PER_DAY, MICROS_PER_MINUTE, OLE_EPOCH};
use crate::values::format::quoted;
use crate::values::parse::{self, DateOrder, Moment};
use crate::values::{Computed, Fault, Miss, Outcome, Type, Values, code, compute};

pub fn from_text<'a>(cells: impl Iterator<Item = Option<&'a str>>, to: Type, rules: Rules) -> PolarsResult<Computed> {
    let read = |text: &'a str| match parse::moment(text, rules.date_order) {
        Some(moment) => Ok((moment, move || quoted(text))),
        None if rules.date_order.is_none() && parse::moment(text, Some(DateOrder::Dmy)).is_some() => {
            let message = "is not read without knowing whether the day or the month comes first (a file reader and Data Conversion have date_order for that, and TO_DATE takes a format)";
            Err(Fault::new(code::CANNOT_CONVERT, format!("{} {message}", quoted(text))))
        }
        None => Err(not_a(&quoted(text), to)),
    };
    build(cells.map(|text| text.map(read)), to, rules)
}

pub fn convert(values: &Values, to: Type, rules: Rules) -> PolarsResult<Computed> {
    let from = values.kind;
    let shown = |row| move || describe(values, row);
    if to.is_number() {
        let days = Values::from_cells(Type::Float, values.micros()?.iter().map(|micros| micros.map(day_number)))?;
        return numbers::convert(&days, to, rules.surplus);
    }
    if from.is_number() {
        let days = values.floats()?;
        let moments = with_rows(days.iter()).map(|cell| {
            cell.map(|(row, days)| match from_day_number(days) {
                Some(micros) => Ok((split(micros, None), shown(row))),
                None => Err(out_of_range(&describe(values, row), to)),
            })
        });
        return build(moments, to, rules);
    }
    if let Type::DatetimeOffset(_) = from {
        let packed = values.digits()?;
        let moment = |packed| split(calendar::local_micros(packed), Some(calendar::unpack_offset(packed).1));
        return build(
            with_rows(packed.iter()).map(|cell| cell.map(|(row, at)| Ok((moment(at), shown(row))))),
            to,
            rules,
        );
    }
    let moment = |micros| match from {
        Type::Time(_) => Moment { time: Some(micros), ..Moment::default() },
        _ => split(micros, None),
    };
    build(with_rows(values.micros()?.iter()).map(|cell| cell.map(|(row, at)| Ok((moment(at), shown(row))))), to, rules)
}

fn split(micros: i64, offset: Option<i32>) -> Moment {
    let time = micros.rem_euclid(MICROS_PER_DAY);
    Moment { date: Some(micros - time), time: Some(time), offset, finer: false }
}

// In a day number the fraction is the time of day, even before day zero.
fn day_number(micros: i64) -> f64 {
    let days = (micros - OLE_EPOCH).div_euclid(MICROS_PER_DAY) as f64;
    days + (micros.rem_euclid(MICROS_PER_DAY) as f64 / MICROS_PER_DAY as f64).copysign(days)
}

fn from_day_number(days: f64) -> Option<i64> {
    let milliseconds = (days.fract().abs() * (MICROS_PER_DAY / 1000) as f64).round() as i64;
    (days.abs() < 1e7).then(|| OLE_EPOCH + days as i64 * MICROS_PER_DAY + milliseconds * 1000)
}

fn build<S: Fn() -> String>(
    moments: impl Iterator<Item = Option<Result<(Moment, S), Fault>>>,
    to: Type,
    rules: Rules,
) -> PolarsResult<Computed> {
    if let Type::DatetimeOffset(_) = to {
        return compute(to, moments, |read| {
            let (moment, shown) = read?;
            stored(moment, to, rules, shown)
        });
    }
    compute(to, moments, |read| {
        let (moment, shown) = read?;
        fit(moment, to, rules, shown)
    })
}

/// The digits that a column of the type holds for the moment.
pub fn stored(moment: Moment, to: Type, rules: Rules, shown: impl Fn() -> String) -> Outcome<i128> {
    let pack = |utc: i64| match to {
        Type::DatetimeOffset(_) => calendar::pack_offset(utc, moment.offset.unwrap_or(0)),
        _ => utc.into(),
    };
    fit(moment, to, rules, shown).map(pack).map_err(|miss| miss.map(pack))
}

/// The moment in UTC, cut to what the type holds.
fn fit(moment: Moment, to: Type, rules: Rules, shown: impl Fn() -> String) -> Outcome<i64> {
    let lossless = rules.surplus == Surplus::Refuse;
    if lossless && moment.date.is_some() != to.has_date() {
        return Err(not_a(&shown(), to).into());
    }
    let date = moment.date.unwrap_or(rules.now - rules.now.rem_euclid(MICROS_PER_DAY));
    let offset = i64::from(moment.offset.unwrap_or(0)) * MICROS_PER_MINUTE;
    let local = date + moment.time.unwrap_or(0);
    let utc = local - offset;
    let (micros, digits, first_year) = match to {
        Type::Date => (utc - utc.rem_euclid(MICROS_PER_DAY), None, 1),
        Type::Time(digits) => (utc.rem_euclid(MICROS_PER_DAY), digits, 1),
        Type::Datetime(stamp) => (utc, stamp.digits(), stamp.first_year()),
        Type::DatetimeOffset(digits) => (utc, digits, 1),
        _ => return Err(not_a(&shown(), to).into()),
    };
    if !calendar::in_years(micros, first_year) {
        return Err(out_of_range(&shown(), to).into());
    }
    let kept = micros - micros.rem_euclid(10_i64.pow(6 - u32::from(digits.unwrap_or(6).min(6))));
    let lost = match to {
        Type::Date if lossless && micros != local => "a time of day",
        Type::Date => return Ok(kept),
        Type::Datetime(_) if lossless && offset != 0 => "an offset from UTC",
        _ if kept != micros || moment.finer => "digits of a second",
        _ => return Ok(kept),
    };
    Err(Miss::cut(kept, format!("{} has {lost} that {to} cannot hold", shown())))
}
