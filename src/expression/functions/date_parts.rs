//! Functions that take a date apart, or make one of its parts.

use chrono::{Datelike, NaiveDateTime, NaiveTime, Timelike};
use polars::prelude::{Int64Type, IntoSeries};

use super::Want::{Dated, Moment, Part as PartName, Text, Whole};
use super::call::failed;
use super::units::Part;
use super::{Call, Error, Function, Term};
use crate::expression::date_arithmetic::{moment, moved_type};
use crate::expression::term::Given;
use crate::values::calendar::{self, MICROS_PER_SECOND};
use crate::values::{Miss, Outcome, Scalar, Type, Values, mapped_values};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "YEAR(date)",
        takes: &[Moment],
        help: "The year.",
        examples: &["YEAR('2024-03-05') => 2024"],
        build: |call| part_of(call, Part::Year),
    },
    Function {
        form: "QUARTER(date)",
        takes: &[Moment],
        help: "The quarter, from 1 to 4.",
        examples: &["QUARTER('2024-08-15') => 3"],
        build: |call| part_of(call, Part::Quarter),
    },
    Function {
        form: "MONTH(date)",
        takes: &[Moment],
        help: "The month, from 1 to 12.",
        examples: &["MONTH('2024-03-05') => 3"],
        build: |call| part_of(call, Part::Month),
    },
    Function {
        form: "DAY(date)",
        takes: &[Moment],
        help: "The day of the month.",
        examples: &["DAY('2024-03-05') => 5"],
        build: |call| part_of(call, Part::Day),
    },
    Function {
        form: "HOUR(time)",
        takes: &[Moment],
        help: "The hour, from 0 to 23.",
        examples: &["HOUR('2024-03-05 14:07:09') => 14"],
        build: |call| part_of(call, Part::Hour),
    },
    Function {
        form: "MINUTE(time)",
        takes: &[Moment],
        help: "The minute.",
        examples: &["MINUTE('2024-03-05 14:07:09') => 7"],
        build: |call| part_of(call, Part::Minute),
    },
    Function {
        form: "SECOND(time)",
        takes: &[Moment],
        help: "The second.",
        examples: &["SECOND('2024-03-05 14:07:09') => 9"],
        build: |call| part_of(call, Part::Second),
    },
    Function {
        form: "WEEKDAY(date, [numbering])",
        takes: &[Dated, Whole],
        help: "The day of the week. Sunday is 1; with numbering 2, Monday is 1; with 3, Monday is 0.",
        examples: &["WEEKDAY('2024-03-05') => 3", "WEEKDAY('2024-03-05', 2) => 2"],
        build: |call| {
            let numbering = if call.arguments.len() == 1 { 1 } else { call.fixed_whole(1, "The numbering", 1..=3)? };
            call.counts(move |given| {
                let day = on_the_clock(given).weekday();
                Ok([day.number_from_sunday(), day.number_from_monday(), day.num_days_from_monday()]
                    [numbering as usize - 1]
                    .into())
            })
        },
    },
    Function {
        form: "WEEKNUM(date)",
        takes: &[Dated],
        help: "The week of the year. Weeks start on Sunday, and week 1 holds 1 January.",
        examples: &["WEEKNUM('2021-01-03') => 2"],
        build: |call| part_of(call, Part::Week),
    },
    Function {
        form: "ISOWEEK|ISO_WEEK|ISOWEEKNUM(date)",
        takes: &[Dated],
        help: "The ISO week. Weeks start on Monday, and week 1 holds 4 January.",
        examples: &["ISOWEEK('2021-01-03') => 53"],
        build: |call| part_of(call, Part::IsoWeek),
    },
    Function {
        form: "ISOYEAR|ISO_YEAR(date)",
        takes: &[Dated],
        help: "The year that the ISO week belongs to.",
        examples: &["ISOYEAR('2021-01-03') => 2020"],
        build: |call| call.counts(|given| Ok(i64::from(on_the_clock(given).iso_week().year()).into())),
    },
    Function {
        form: "DATEPART|DATE_PART(part, date)",
        takes: &[PartName, Moment],
        help: "One part as a number: year, quarter, month, week, iso_week, dayofyear, weekday (Sunday is 1), day, hour, minute, second, millisecond or microsecond.",
        examples: &["DATEPART('dayofyear', '2024-02-01') => 32"],
        build: |mut call| call.take_part().and_then(|part| part_of(call, part)),
    },
    Function {
        form: "GET_DATE_PART(date, unit)",
        takes: &[Moment, Text],
        help: "One part as a number. Every unit of days means the day of the month.",
        examples: &["GET_DATE_PART('2024-03-05 14:07', 'HH12') => 14"],
        build: |mut call| call.take_unit(1).and_then(|part| part_of(call, part)),
    },
    Function {
        form: "SET_DATE_PART(date, unit, number)",
        takes: &[Dated, Text, Whole],
        help: "With one part changed. A date that does not exist is a row error.",
        examples: &["SET_DATE_PART('2024-03-05', 'DD', 31) => 2024-03-31"],
        build: set_part,
    },
    Function {
        form: "DATE|DATEFROMPARTS|MAKE_DATE(year, month, day)",
        takes: &[Whole],
        help: "That date. One that does not exist is a row error, and does not roll over into the next month.",
        examples: &["DATE(2024, 2, 29) => 2024-02-29"],
        build: |call| call.gives(Type::Date, |given| assembled(given, 0)),
    },
    Function {
        form: "TIME(hour, minute, second)",
        takes: &[Whole],
        help: "That time of day.",
        examples: &["TIME(14, 7, 0) => 14:07:00"],
        build: |call| call.gives(Type::Time(None), |given| assembled(given, 3)),
    },
    Function {
        form: "MAKE_DATE_TIME(year, month, day, [hour], [minute], [second], [nanosecond])",
        takes: &[Whole],
        help: "That date and time.",
        examples: &["MAKE_DATE_TIME(2024, 3, 5, 14, 7) => 2024-03-05 14:07:00"],
        build: |call| call.gives(Type::DATETIME, |given| assembled(given, 0)),
    },
];

fn on_the_clock(given: Given) -> NaiveDateTime {
    calendar::from_micros(given.values[0].on_the_clock(given.kinds[0]).0)
}

fn part_of(call: Call, part: Part) -> Result<Term, Error> {
    call.check_part(part)?;
    let kind = call.scope.count_type();
    let (Part::Year | Part::Month | Part::Day, Type::Date | Type::Datetime(_)) = (part, call.arguments[0].kind) else {
        return call.counts(move |given| Ok(part.of(on_the_clock(given)).into()));
    };
    let of = move |micros: i64| {
        let (year, month, day) = calendar::civil(micros);
        i64::from(if part == Part::Year {
            year
        } else if part == Part::Month {
            month
        } else {
            day
        })
    };
    let columns = move |values: &[Values]| {
        Ok(Values { series: mapped_values::<_, Int64Type>(&values[0].micros()?, of).into_series(), kind }.into())
    };
    Ok(Term::each_or_columns(
        kind,
        call.span,
        call.arguments,
        move |given| Ok(of(given.digits(0) as i64).into()),
        columns,
    ))
}

/// Nanoseconds past the last whole microsecond are a truncation.
pub fn without_nanos(result: Scalar<'static>, nanos: i128) -> Outcome<Scalar<'static>> {
    match nanos % 1000 {
        0 => Ok(result),
        _ => Err(Miss::cut(result, format!("{nanos} nanoseconds are finer than the microseconds that a time holds"))),
    }
}

/// The arguments are the parts from year to nanosecond, without the first few.
fn assembled(given: Given, skipped: usize) -> Outcome<Scalar<'static>> {
    let part = |at: usize| {
        u32::try_from(at.checked_sub(skipped).map_or([1970, 1, 1][at.min(2)], |at| given.digits_or(at, 0))).ok()
    };
    let micros = || {
        let time = NaiveTime::from_hms_opt(part(3)?, part(4)?, part(5)?)?;
        let fraction = part(6).filter(|nanos| *nanos < 1_000_000_000)? / 1000;
        let day = calendar::midnight(part(0)?.try_into().ok()?, part(1)?, part(2)?)?;
        Some(day + i64::from(time.num_seconds_from_midnight()) * MICROS_PER_SECOND + i64::from(fraction))
    };
    let parts = || (0..given.values.len()).map(|at| given.describe(at)).collect::<Vec<_>>().join(", ");
    let micros = micros().ok_or_else(|| failed(format!("the parts {} make no valid date or time", parts())))?;
    without_nanos(micros.into(), given.digits_or(6, 0))
}

fn set_part(mut call: Call) -> Result<Term, Error> {
    let (span, part) = (call.arguments[1].span.clone(), call.take_unit(1)?);
    if matches!(part, Part::Quarter | Part::Week | Part::IsoWeek | Part::Weekday) {
        return Err(Error::new(&span, "A quarter, week or weekday cannot be set. Use ADD_TO_DATE."));
    }
    let kind = moved_type(call.arguments[0].kind, part <= Part::Day);
    call.gives(kind, move |given| {
        let (old, number) = (on_the_clock(given), given.digits(1));
        let fraction = |number: u32, nanos: u32| {
            old.with_nanosecond(number.checked_mul(nanos).filter(|nanos| *nanos < 1_000_000_000)?)
        };
        let new = u32::try_from(number).ok().and_then(|number| match part {
            Part::Year => old.with_year(number.try_into().ok()?),
            Part::Month => old.with_month(number),
            Part::DayOfYear => old.with_ordinal(number),
            Part::Hour => old.with_hour(number),
            Part::Minute => old.with_minute(number),
            Part::Second => old.with_second(number),
            Part::Millisecond => fraction(number, 1_000_000),
            Part::Microsecond => fraction(number, 1000),
            Part::Nanosecond => fraction(number, 1),
            _ => old.with_day(number),
        });
        let new = new.ok_or_else(|| {
            failed(format!("{} with that part set to {number} is not a valid date", given.describe(0)))
        })?;
        let result = moment(Some(calendar::to_micros(new)), given.values[0].on_the_clock(given.kinds[0]).1, kind)?;
        without_nanos(result, new.nanosecond().into())
    })
}
