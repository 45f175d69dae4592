//! Counting in days from Monday to Friday.

use super::Function;
use super::Want::{Dated, Whole};
use super::dates::day_number;
use crate::expression::date_arithmetic::moment;
use crate::expression::term::Given;
use crate::values::calendar::MICROS_PER_DAY;
use crate::values::{Scalar, Type};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "NETWORKDAYS|WORKING_DAYS(start, end, [holiday], ...)",
        takes: &[Dated],
        help: "The days from Monday to Friday that are not holidays, with both ends counted. Negative if the end is earlier.",
        examples: &["NETWORKDAYS('2024-12-23', '2024-12-31', '2024-12-25') => 6"],
        build: |call| {
            let kind = call.scope.count_type();
            call.always_gives(kind, |given| {
                let Some(holidays) = holidays(given) else { return Ok(Scalar::Null) };
                let [start, end] = [0, 1].map(|at| day_number(given, at));
                let days = weekdays_before(start.min(end))..weekdays_before(start.max(end) + 1);
                let count = days.end - days.start - holidays.iter().filter(|day| days.contains(day)).count() as i64;
                Ok(if end < start { -count } else { count }.into())
            })
        },
    },
    Function {
        form: "WORKDAY|ADD_WORKING_DAYS(start, days, [holiday], ...)",
        takes: &[Dated, Whole, Dated],
        help: "The date that many working days later, or earlier.",
        examples: &["WORKDAY('2024-12-20', 3, '2024-12-25') => 2024-12-26"],
        build: |call| {
            call.always_gives(Type::Date, |given| {
                let Some(mut holidays) = holidays(given) else { return Ok(Scalar::Null) };
                let (start, days) = (day_number(given, 0), given.digits(1).clamp(-10_000_000, 10_000_000) as i64);
                let from = if days > 0 { weekdays_before(start + 1) - 1 } else { weekdays_before(start) };
                if days < 0 {
                    holidays.reverse();
                }
                let step = days.signum();
                let is_passed = |holiday: i64, end: i64| (holiday - from) * step > 0 && (end - holiday) * step >= 0;
                let end = holidays
                    .into_iter()
                    .fold(from + days, |end, holiday| end + step * i64::from(is_passed(holiday, end)));
                let day =
                    if days == 0 { start } else { end.div_euclid(5) * 7 + end.rem_euclid(5) - MONDAY_BEFORE_1970 };
                moment(Some(day * MICROS_PER_DAY), 0, Type::Date)
            })
        },
    },
];

const MONDAY_BEFORE_1970: i64 = 3;

/// This numbers the weekdays, from the last Monday of 1969.
fn weekdays_before(day: i64) -> i64 {
    let day = day + MONDAY_BEFORE_1970;
    day.div_euclid(7) * 5 + day.rem_euclid(7).min(5)
}

/// The numbers of the holidays that fall on weekdays, in order. `None` if one of the first two arguments is NULL.
fn holidays(given: Given) -> Option<Vec<i64>> {
    let days = (2..given.values.len()).filter(|at| !given.values[*at].is_null()).map(|at| day_number(given, at));
    let mut numbers: Vec<i64> =
        days.filter(|day| (day + MONDAY_BEFORE_1970).rem_euclid(7) < 5).map(weekdays_before).collect();
    numbers.sort_unstable();
    numbers.dedup();
    (!given.values[..2].iter().any(Scalar::is_null)).then_some(numbers)
}
