//! Functions that read the clock, move a date, or measure between two.

use chrono::Datelike;

use super::Want::{Dated, Moment, Part as PartName, Text, Whole};
use super::call::{failed, fitted};
use super::date_parts::without_nanos;
use super::units::{Length, Part, whole_months};
use super::{Call, Error, Function, Term};
use crate::expression::date_arithmetic::{FRACTION, moment, moved_type, ratio};
use crate::expression::term::Given;
use crate::values::calendar::{self, MICROS_PER_DAY};
use crate::values::{Stamp, Type};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "TODAY|CURRENT_DATE()",
        takes: &[],
        help: "The local date at the start of the run.",
        examples: &["TODAY() = CAST(NOW() AS date) => true"],
        build: |call| Ok(Term::literal(Type::Date, call.scope.clock(false).1, call.span)),
    },
    Function {
        form: "GETDATE|NOW|SYSDATE|SYSTIMESTAMP|SESSSTARTTIME|CURRENT_TIMESTAMP()",
        takes: &[],
        help: "The local date and time at the start of the run. The last four names also work without brackets.",
        examples: &["YEAR(GETDATE()) > 2000 => true", "SYSDATE = NOW() => true"],
        build: |call| clock(&call, false),
    },
    Function {
        form: "GETUTCDATE()",
        takes: &[],
        help: "The date and time in UTC at the start of the run.",
        examples: &["ABS(DATEDIFF('hour', GETDATE(), GETUTCDATE())) <= 14 => true"],
        build: |call| clock(&call, true),
    },
    Function {
        form: "DATEADD(part, count, date)",
        takes: &[PartName, Whole, Dated],
        help: "The date and time that many parts later. A month that is too short gives its last day.",
        examples: &["DATEADD('month', 1, '2024-01-31') => 2024-02-29 00:00:00"],
        build: |mut call| {
            let (part, date) = (call.take_part()?, call.arguments.remove(1));
            let kind =
                if call.scope.is_ssis() { Type::Datetime(Stamp::Milliseconds) } else { moved_type(date.kind, false) };
            call.arguments.insert(0, date.converted(kind, call.scope.cast_rules()));
            let is_too_fine = call.scope.is_ssis() && part == Part::Microsecond;
            add(call, part, if is_too_fine { Type::DATETIME } else { kind })
        },
    },
    Function {
        form: "ADD_TO_DATE(date, unit, count)",
        takes: &[Dated, Text, Whole],
        help: "As DATEADD, but a date that moves by whole days stays a date.",
        examples: &[
            "ADD_TO_DATE('2023-03-31', 'MM', 1) => 2023-04-30",
            "ADD_TO_DATE('2023-03-31', 'HH', -1) => 2023-03-30 23:00:00",
        ],
        build: |mut call| {
            let part = call.take_unit(1)?;
            let kind = moved_type(call.arguments[0].kind, part <= Part::Day);
            add(call, part, kind)
        },
    },
    Function {
        form: "EDATE|ADD_MONTHS(date, months)",
        takes: &[Dated, Whole],
        help: "The same day that many months later, or that month's last.",
        examples: &["EDATE('2024-03-31', -1) => 2024-02-29"],
        build: |call| {
            let kind = moved_type(call.arguments[0].kind, true);
            add(call, Part::Month, kind)
        },
    },
    Function {
        form: "EOMONTH(date, [months])",
        takes: &[Dated, Whole],
        help: "The last day of the month, or of the one that many months later.",
        examples: &["EOMONTH('2024-01-15', 1) => 2024-02-29"],
        build: |call| {
            moved(call, Type::Date, |given, micros| Part::Month.added(given.digits_or(1, 0), micros).map(month_end))
        },
    },
    Function {
        form: "LAST_DAY(date)",
        takes: &[Dated],
        help: "The last day of the month, at the same time of day.",
        examples: &["LAST_DAY('2023-02-05 14:07') => 2023-02-28 14:07:00"],
        build: |call| {
            let kind = call.arguments[0].kind;
            moved(call, kind, |_, micros| Some(month_end(micros)))
        },
    },
    Function {
        form: "DATE_TRUNC|DATETRUNC(part, date)",
        takes: &[PartName, Dated],
        help: "The start of that year, quarter, month, day and so on. A week starts on Sunday, and an iso_week on Monday.",
        examples: &[
            "DATE_TRUNC('month', '2024-03-05') => 2024-03-01",
            "DATE_TRUNC('iso_week', '2024-03-05') => 2024-03-04",
        ],
        build: |mut call| call.take_part().and_then(|part| to_boundary(call, part, false)),
    },
    Function {
        form: "TRUNC(date, [unit])",
        takes: &[Dated, Text],
        help: "The start of the day, or of the unit.",
        examples: &["TRUNC('2024-03-05 14:07') => 2024-03-05 00:00:00", "TRUNC('2024-08-15', 'Q') => 2024-07-01"],
        build: |mut call| call.take_unit(1).and_then(|part| to_boundary(call, part, false)),
    },
    Function {
        form: "ROUND(date, [unit])",
        takes: &[Dated, Text],
        help: "The nearest start of a day, or of the unit. It goes up from noon, from the 16th, and from 1 July.",
        examples: &["ROUND('2024-03-16', 'MM') => 2024-04-01"],
        build: |mut call| call.take_unit(1).and_then(|part| to_boundary(call, part, true)),
    },
    Function {
        form: "DATEDIFF(part, start, end)",
        takes: &[PartName, Moment],
        help: "How many boundaries of that part lie between the two: from 31 December to 1 January is one year.",
        examples: &["DATEDIFF('day', '2024-02-28', '2024-03-01') => 2"],
        build: |mut call| {
            let (part, kind) = (call.take_part()?, call.scope.count_type());
            call.check_part(part)?;
            call.gives(kind, move |given| {
                let [start, end] = instants(given).map(|micros| part.boundaries(micros));
                fitted(Some((end - start).into()), kind, || format!("the difference {}", end - start))
            })
        },
    },
    Function {
        form: "DATE_DIFF(end, start, unit)",
        takes: &[Moment, Moment, Text],
        help: "The first minus the second, with its fraction. The days past whole months count as 31sts.",
        examples: &[
            "DATE_DIFF('2024-03-02 12:00', '2024-03-01', 'DD') => 1.5",
            "DATE_DIFF('2023-01-15', '2024-07-15', 'YYYY') => -1.5",
        ],
        build: difference,
    },
    Function {
        form: "DATEDIF(start, end, unit)",
        takes: &[Dated, Dated, Text],
        help: "The completed years ('Y'), months ('M') or days ('D'), as for an age. 'YM' gives the months past whole years, and 'MD' the days past whole months.",
        examples: &["DATEDIF('2000-06-15', '2024-06-14', 'Y') => 23"],
        build: completed,
    },
    Function {
        form: "DAYS(end, start)",
        takes: &[Dated],
        help: "The calendar days from the start to the end.",
        examples: &["DAYS('2024-03-01', '2024-02-01') => 29"],
        build: |call| call.counts(|given| Ok((day_number(given, 0) - day_number(given, 1)).into())),
    },
    Function {
        form: "DATE_COMPARE(date, other)",
        takes: &[Dated],
        help: "-1 if the first is earlier, 1 if it is later, and otherwise 0.",
        examples: &["DATE_COMPARE('2024-01-01', '2024-01-02') => -1"],
        build: |call| call.counts(|given| Ok((instants(given)[0] - instants(given)[1]).signum().into())),
    },
];

fn clock(call: &Call, utc: bool) -> Result<Term, Error> {
    let (kind, now) = call.scope.clock(utc);
    Ok(Term::literal(kind, now, call.span))
}

fn instants(given: Given) -> [i64; 2] {
    [0, 1].map(|at| given.values[at].instant(given.kinds[at]))
}

/// Days since 1970 on an argument's own calendar.
pub fn day_number(given: Given, at: usize) -> i64 {
    given.values[at].on_the_clock(given.kinds[at]).0.div_euclid(MICROS_PER_DAY)
}

fn month_end(micros: i64) -> i64 {
    let moment = calendar::from_micros(micros);
    micros + (i64::from(moment.num_days_in_month()) - i64::from(moment.day())) * MICROS_PER_DAY
}

/// The first argument, changed on its own clock.
fn moved(
    call: Call,
    kind: Type,
    change: impl Fn(Given, i64) -> Option<i64> + Send + Sync + 'static,
) -> Result<Term, Error> {
    call.gives(kind, move |given| {
        let (local, offset) = given.values[0].on_the_clock(given.kinds[0]);
        moment(change(given, local), offset, kind)
    })
}

fn add(call: Call, part: Part, kind: Type) -> Result<Term, Error> {
    call.gives(kind, move |given| {
        let (local, offset) = given.values[0].on_the_clock(given.kinds[0]);
        without_nanos(moment(part.added(given.digits(1), local), offset, kind)?, given.digits(1) % part.per_length())
    })
}

fn to_boundary(call: Call, part: Part, nearest: bool) -> Result<Term, Error> {
    let kind = call.arguments[0].kind;
    moved(call, kind, move |_, micros| {
        let start = part.start(micros)?;
        let halfway = match part.length() {
            Length::Micros(length) => start + (length + 1) / 2,
            Length::Months(months) => Part::Month.added((months / 2).into(), start)? + months % 2 * 15 * MICROS_PER_DAY,
        };
        if nearest && micros >= halfway { part.added(part.per_length(), start) } else { Some(start) }
    })
}

fn difference(mut call: Call) -> Result<Term, Error> {
    let part = call.take_unit(2)?;
    call.check_part(part)?;
    call.gives(FRACTION, move |given| {
        const MONTH: i128 = 31 * MICROS_PER_DAY as i128;
        let [end, start] = instants(given);
        let (top, bottom) = match part.length() {
            Length::Micros(length) => (i128::from(end - start) * part.per_length(), length.into()),
            Length::Months(length) => {
                let (months, rest) = whole_months(start.min(end), start.max(end));
                (
                    (i128::from(months) * MONTH + i128::from(rest)) * i128::from((end - start).signum()),
                    i128::from(length) * MONTH,
                )
            }
        };
        let result = Some(ratio(top, bottom, FRACTION)).filter(|result| !result.is_null());
        fitted(result.map(|result| result.digits()), FRACTION, || "the difference".to_owned())
    })
}

fn completed(call: Call) -> Result<Term, Error> {
    let unit = call.fixed_text(2, "the unit")?;
    let unit = ["Y", "M", "D", "YM", "MD"].iter().position(|known| known.eq_ignore_ascii_case(unit));
    let unit = unit.ok_or_else(|| Error::new(&call.arguments[2].span, "The unit is 'Y', 'M', 'D', 'YM' or 'MD'."))?;
    call.counts(move |given| {
        let [start, end] = [0, 1].map(|at| day_number(given, at));
        if end < start {
            return Err(
                failed(format!("the start {} is after the end {}", given.describe(0), given.describe(1))).into()
            );
        }
        // A month is complete only on the start's own day, so 31 January to 29 February is none.
        let [from, to] = [start, end].map(|day| day * MICROS_PER_DAY);
        let day = |micros| calendar::from_micros(micros).day();
        let months = Part::Month.boundaries(to) - Part::Month.boundaries(from) - i64::from(day(to) < day(from));
        let rest = (to - Part::Month.added(months.into(), from).unwrap_or(to)) / MICROS_PER_DAY;
        Ok([months / 12, months, end - start, months % 12, rest][unit].into())
    })
}
