//! Functions of dates and times.

use chrono::{Datelike, Months, NaiveDateTime, Timelike};
use polars::prelude::PolarsResult;

use super::Want::{Moment, Text, Whole};
use super::{Call, Error, Function, Term};
use crate::expression::compile::literal;
use crate::spelling::suggest;
use crate::values::calendar::{self, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::values::{Fault, Stamp, Type, Values, code, compute, zip};

pub const FUNCTIONS: &[Function] = &[
    Function {
        signature: "YEAR(date)",
        help: "The year.",
        example: ("YEAR((DT_DBDATE)\"2024-03-05\")", "2024"),
        takes: &[Moment],
        build: |call| part_of(call, Part::Year),
    },
    Function {
        signature: "MONTH(date)",
        help: "The month, from 1 to 12.",
        example: ("MONTH((DT_DBDATE)\"2024-03-05\")", "3"),
        takes: &[Moment],
        build: |call| part_of(call, Part::Month),
    },
    Function {
        signature: "DAY(date)",
        help: "The day of the month.",
        example: ("DAY((DT_DBDATE)\"2024-03-05\")", "5"),
        takes: &[Moment],
        build: |call| part_of(call, Part::Day),
    },
    Function {
        signature: "DATEPART(\"part\", date)",
        help: "One part as a number: year, quarter, month, dayofyear, day, week, weekday (Sunday is 1), hour, minute, second or millisecond.",
        example: ("DATEPART(\"quarter\", (DT_DBDATE)\"2024-08-15\")", "3"),
        takes: &[Text, Moment],
        build: |mut call| {
            let part = Part::named(&call.arguments.remove(0))?;
            part_of(call, part)
        },
    },
    Function {
        signature: "DATEADD(\"part\", count, date)",
        help: "The date and time that many parts later. A month that is too short gives its last day.",
        example: ("DATEADD(\"month\", 1, (DT_DBDATE)\"2024-01-31\")", "2024-02-29 00:00:00"),
        takes: &[Text, Whole, Moment],
        build: add,
    },
    Function {
        signature: "DATEDIFF(\"part\", start, end)",
        help: "How many boundaries of that part lie between the two: from 31 December to 1 January is one year.",
        example: ("DATEDIFF(\"day\", (DT_DBDATE)\"2024-02-28\", (DT_DBDATE)\"2024-03-01\")", "2"),
        takes: &[Text, Moment, Moment],
        build: difference,
    },
    Function {
        signature: "GETDATE()",
        help: "The local date and time at the start of the run.",
        example: ("YEAR(GETDATE()) > 2000", "true"),
        takes: &[],
        build: |call| clock(call.scope.now.naive_local(), &call),
    },
    Function {
        signature: "GETUTCDATE()",
        help: "The date and time in UTC at the start of the run.",
        example: ("ABS(DATEDIFF(\"hour\", GETDATE(), GETUTCDATE())) <= 14", "true"),
        takes: &[],
        build: |call| clock(call.scope.now.naive_utc(), &call),
    },
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Year,
    Quarter,
    Month,
    DayOfYear,
    Day,
    Week,
    Weekday,
    Hour,
    Minute,
    Second,
    Millisecond,
}

enum Unit {
    Months(i64),
    Micros(i64),
}

impl Part {
    const NAMES: [(Self, &[&str]); 11] = [
        (Self::Year, &["year", "yy", "yyyy"]),
        (Self::Quarter, &["quarter", "qq", "q"]),
        (Self::Month, &["month", "mm", "m"]),
        (Self::DayOfYear, &["dayofyear", "dy", "y"]),
        (Self::Day, &["day", "dd", "d"]),
        (Self::Week, &["week", "wk", "ww"]),
        (Self::Weekday, &["weekday", "dw", "w"]),
        (Self::Hour, &["hour", "hh"]),
        (Self::Minute, &["minute", "mi", "n"]),
        (Self::Second, &["second", "ss", "s"]),
        (Self::Millisecond, &["millisecond", "ms"]),
    ];

    fn named(term: &Term) -> Result<Self, Error> {
        let name =
            term.constant_text().ok_or_else(|| Error::new(&term.span, "Name the part in quotes, as in \"day\"."))?;
        let found = Self::NAMES.iter().find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
        found.map(|(part, _)| *part).ok_or_else(|| {
            let advice = suggest(name, Self::NAMES.iter().map(|(_, names)| names[0]));
            Error::new(&term.span, format!("A date has no part \"{name}\".{advice}"))
        })
    }

    /// A time of day has hours and smaller parts only.
    fn check(self, term: &Term) -> Result<(), Error> {
        match term.kind.has_date() || self >= Self::Hour {
            true => Ok(()),
            false => Err(Error::of_types(&term.span, "This is a time of day, which has no date.")),
        }
    }

    fn unit(self) -> Unit {
        match self {
            Self::Year => Unit::Months(12),
            Self::Quarter => Unit::Months(3),
            Self::Month => Unit::Months(1),
            Self::Week => Unit::Micros(7 * MICROS_PER_DAY),
            Self::DayOfYear | Self::Day | Self::Weekday => Unit::Micros(MICROS_PER_DAY),
            Self::Hour => Unit::Micros(MICROS_PER_HOUR),
            Self::Minute => Unit::Micros(MICROS_PER_MINUTE),
            Self::Second => Unit::Micros(MICROS_PER_SECOND),
            Self::Millisecond => Unit::Micros(1000),
        }
    }

    fn of(self, moment: NaiveDateTime) -> u32 {
        let since_sunday = || moment.weekday().num_days_from_sunday();
        match self {
            Self::Year => moment.year().unsigned_abs(),
            Self::Quarter => moment.quarter(),
            Self::Month => moment.month(),
            Self::DayOfYear => moment.ordinal(),
            Self::Day => moment.day(),
            Self::Week => (moment.ordinal0() + 6 - since_sunday()) / 7 + 1,
            Self::Weekday => since_sunday() + 1,
            Self::Hour => moment.hour(),
            Self::Minute => moment.minute(),
            Self::Second => moment.second(),
            Self::Millisecond => moment.nanosecond() / 1_000_000,
        }
    }

    /// How many of this part's boundaries lie before a moment.
    fn boundaries(self, micros: i64) -> i64 {
        match self.unit() {
            Unit::Months(months) => {
                let moment = calendar::from_micros(micros);
                (i64::from(moment.year()) * 12 + i64::from(moment.month0())) / months
            }
            // 1970 began four days after a Sunday.
            Unit::Micros(length) => (micros + 4 * MICROS_PER_DAY).div_euclid(length),
        }
    }

    fn added(self, count: i128, micros: i64) -> Option<i64> {
        let count = i64::try_from(count).ok()?;
        match self.unit() {
            Unit::Micros(length) => micros.checked_add(count.checked_mul(length)?),
            Unit::Months(length) => {
                let months = Months::new(count.checked_mul(length)?.unsigned_abs().try_into().ok()?);
                let moment = calendar::from_micros(micros);
                if count < 0 { moment.checked_sub_months(months) } else { moment.checked_add_months(months) }
                    .map(calendar::to_micros)
            }
        }
    }
}

/// What the clock showed, and its offset from UTC in minutes.
fn on_the_clock(values: &Values) -> PolarsResult<Vec<Option<(i64, i32)>>> {
    let unpack = |packed| (calendar::local_micros(packed), calendar::unpack_offset(packed).1);
    Ok(match values.kind {
        Type::DatetimeOffset(_) => values.digits()?.iter().map(|packed| packed.map(unpack)).collect(),
        _ => values.micros()?.iter().map(|micros| Some((micros?, 0))).collect(),
    })
}

fn clock(now: NaiveDateTime, call: &Call) -> Result<Term, Error> {
    let kind = if call.scope.is_ssis() { Type::Datetime(Stamp::Milliseconds) } else { Type::DATETIME };
    literal(kind, calendar::to_micros(now) / 1000 * 1000, call.span)
}

fn part_of(call: Call, part: Part) -> Result<Term, Error> {
    part.check(&call.arguments[0])?;
    call.counts(move |values, kind| {
        compute(kind, on_the_clock(&values[0])?.into_iter(), |(micros, _)| {
            Ok(i64::from(part.of(calendar::from_micros(micros))))
        })
    })
}

fn add(mut call: Call) -> Result<Term, Error> {
    let part = Part::named(&call.arguments.remove(0))?;
    Part::Day.check(&call.arguments[1])?;
    let ssis = call.scope.is_ssis();
    let stamp = if ssis { Stamp::Milliseconds } else { Stamp::Plain };
    let kind = match call.arguments[1].kind {
        Type::DatetimeOffset(_) if !ssis => Type::DatetimeOffset(None),
        _ => Type::Datetime(stamp),
    };
    call.arguments[1] = call.arguments[1].clone().converted(kind, call.scope.cast_rules());
    call.gives(kind, move |values, kind| {
        let counts = values[0].digits()?;
        let rows = zip(counts.iter(), on_the_clock(&values[1])?.into_iter());
        let add = |count, micros| {
            let message = || format!("adding {count} leaves the years {} to 9999", stamp.first_year());
            let result = part.added(count, micros).filter(|result| calendar::in_years(*result, stamp.first_year()));
            result.ok_or_else(|| Fault::new(code::FUNCTION_OVERFLOW, message()))
        };
        match kind {
            Type::DatetimeOffset(_) => compute(kind, rows, |(count, (micros, offset))| {
                Ok(calendar::pack_offset(add(count, micros)? - i64::from(offset) * MICROS_PER_MINUTE, offset))
            }),
            _ => compute(kind, rows, |(count, (micros, _))| Ok(add(count, micros)?)),
        }
    })
}

fn difference(mut call: Call) -> Result<Term, Error> {
    let part = Part::named(&call.arguments.remove(0))?;
    let mixed = call.arguments[0].kind.has_date() != call.arguments[1].kind.has_date();
    call.arguments.iter().try_for_each(|term| if mixed { Part::Day } else { part }.check(term))?;
    call.counts(move |values, kind| {
        compute(kind, zip(values[0].micros()?.iter(), values[1].micros()?.iter()), |(start, end)| {
            match part.boundaries(end) - part.boundaries(start) {
                count if kind.holds(count.into()) => Ok(count),
                count => {
                    Err(Fault::new(code::FUNCTION_OVERFLOW, format!("the difference {count} does not fit in {kind}"))
                        .into())
                }
            }
        })
    })
}
