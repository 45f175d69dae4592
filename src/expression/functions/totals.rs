//! Totals: across the values of one row, or down a frame of rows. All pass over NULL.

use std::cmp::Ordering;

use ethnum::I256;
use polars::prelude::{IdxCa, IdxSize};

use super::Want::{Any, Condition, Number, Ordered, Whole};
use super::call::fitted;
use super::choices::extreme;
use super::{Call, Error, Function, Term};
use crate::expression::logic::{self, Tests};
use crate::expression::window::{self, Frame};
use crate::expression::{average_type, compare, sum_type};
use crate::values::decimal::{Rounding, shifted_ratio};
use crate::values::format::Cells;
use crate::values::{Collector, Computed, Fault, Outcome, Scalar, Type, code};

pub const ACROSS: &[Function] = &[
    Function {
        form: "SUM(number, other, ...)",
        takes: &[Number],
        help: "The total of the numbers that are not NULL.",
        examples: &["SUM(1, NULL, 2.5) => 3.5"],
        build: |call| across(call, false),
    },
    Function {
        form: "AVERAGE|AVG(number, other, ...)",
        takes: &[Number],
        help: "The mean of the numbers that are not NULL.",
        examples: &["AVERAGE(1, NULL, 2) => 1.5"],
        build: |call| across(call, true),
    },
    Function {
        form: "MIN(value, other, ...)",
        takes: &[Ordered],
        help: "The smallest of the values that are not NULL.",
        examples: &["MIN(3, NULL, 2) => 2"],
        build: |call| extreme(call, Ordering::Less, true),
    },
    Function {
        form: "MAX(value, other, ...)",
        takes: &[Ordered],
        help: "The largest of the values that are not NULL.",
        examples: &["MAX(-3, 0) => 0"],
        build: |call| extreme(call, Ordering::Greater, true),
    },
];

pub const DOWN: &[Function] = &[
    Function {
        form: "CUME|RUNNING_SUM|RUNNING_TOTAL(number, [condition])",
        takes: &[Number, Condition],
        help: "The running total, up to and with this row. With a condition, only the rows that meet it count.",
        examples: &["CUME(x) => 10, 30, 50, 90", "CUME(x, x > 10) => NULL, 20, 40, 80"],
        build: |call| total(call, Frame { start: None, end: Some(0) }, 0, false),
    },
    Function {
        form: "MOVINGSUM(number, rows, [condition])",
        takes: &[Number, Whole, Condition],
        help: "The total of the last rows, this one included. NULL until there are that many.",
        examples: &["MOVINGSUM(x, 2) => NULL, 30, 40, 60"],
        build: |call| moving(call, false),
    },
    Function {
        form: "MOVINGAVG(number, rows, [condition])",
        takes: &[Number, Whole, Condition],
        help: "As MOVINGSUM, for the mean.",
        examples: &["MOVINGAVG(x, 2) => NULL, 15, 20, 30"],
        build: |call| moving(call, true),
    },
    Function {
        form: "SUM(number, [condition])",
        takes: &[Number, Condition],
        help: "The total of the frame, which is the whole partition unless the node sets one.",
        examples: &["SUM(x) => 90, 90, 90, 90"],
        build: |mut call| call.frame().and_then(|frame| total(call, frame, 0, false)),
    },
    Function {
        form: "AVG|AVERAGE(number, [condition])",
        takes: &[Number, Condition],
        help: "The mean of the frame.",
        examples: &["x - AVG(x) => -12.5, -2.5, -2.5, 17.5"],
        build: |mut call| call.frame().and_then(|frame| total(call, frame, 0, true)),
    },
    Function {
        form: "COUNT([value], [condition])",
        takes: &[Any, Condition],
        help: "The number of rows in the frame, or of its values that are not NULL.",
        examples: &["COUNT(*) => 4, 4, 4, 4", "COUNT(x, x = 20) => 2, 2, 2, 2"],
        build: |mut call| {
            call.arguments.extend(call.arguments.is_empty().then(|| Term::literal(Type::Boolean, true, call.span)));
            let (frame, kind) = (call.frame()?, call.scope.count_type());
            down(call, frame, kind, (0, |a, b| a + b), |_| 1_usize, |_, count| Ok(count.into()))
        },
    },
    Function {
        form: "MIN(value, [condition])",
        takes: &[Ordered, Condition],
        help: "The smallest value in the frame.",
        examples: &["MIN(x) => 10, 10, 10, 10"],
        build: |call| pick(call, |earlier, later, kind| compare::order((later, kind), (earlier, kind)).is_lt()),
    },
    Function {
        form: "MAX(value, [condition])",
        takes: &[Ordered, Condition],
        help: "The largest value in the frame.",
        examples: &["x = MAX(x) => false, false, false, true"],
        build: |call| pick(call, |earlier, later, kind| compare::order((later, kind), (earlier, kind)).is_gt()),
    },
    Function {
        form: "FIRST(value, [condition])",
        takes: &[Any, Condition],
        help: "The first value in the frame that is not NULL.",
        examples: &["FIRST(x, x > 10) => 20, 20, 20, 20"],
        build: |call| pick(call, |_, _, _| false),
    },
    Function {
        form: "LAST(value, [condition])",
        takes: &[Any, Condition],
        help: "The last value in the frame that is not NULL. With `frame_end = 0`, it fills gaps downwards.",
        examples: &["LAST(x) => 40, 40, 40, 40"],
        build: |call| pick(call, |_, _, _| true),
    },
    Function {
        form: "VARIANCE(number, [condition])",
        takes: &[Number, Condition],
        help: "The sample variance of the frame, as a float. NULL for one value.",
        examples: &["ROUND(VARIANCE(x), 1) => 158.3, 158.3, 158.3, 158.3"],
        build: |call| spread(call, |variance| variance),
    },
    Function {
        form: "STDDEV|STDEV(number, [condition])",
        takes: &[Number, Condition],
        help: "The square root of VARIANCE.",
        examples: &["STDDEV(x, x = 20) => 0, 0, 0, 0"],
        build: |call| spread(call, f64::sqrt),
    },
];

/// A sum that cannot overflow on the way. For floats it carries what each addition rounds away.
#[derive(Clone, Copy, Default)]
struct Total {
    count: i64,
    digits: I256,
    float: f64,
    lost: f64,
}

impl Total {
    fn of(value: &Scalar) -> Self {
        let float = if let Scalar::Float(float) = value { *float } else { 0.0 };
        Self { count: 1, digits: value.digits().into(), float, lost: 0.0 }
    }

    fn plus(self, other: Self) -> Self {
        let float = self.float + other.float;
        let taken = float - self.float;
        let lost = self.lost + other.lost + (self.float - (float - taken)) + (other.float - taken);
        Self { count: self.count + other.count, digits: self.digits + other.digits, float, lost }
    }

    fn finish(self, from: Type, kind: Type, is_mean: bool) -> Outcome<Scalar<'static>> {
        let divisor = if is_mean { self.count } else { 1 };
        match self.count {
            0 => Ok(Scalar::Null),
            _ if kind.is_float() => finite((self.float + self.lost) / divisor as f64),
            _ => {
                let shift = i32::from(kind.scale()) - i32::from(from.scale());
                let digits = match (shift, divisor) {
                    (0, 1) => i128::try_from(self.digits).ok(),
                    _ => shifted_ratio(self.digits, divisor.into(), shift, Rounding::HalfAway)
                        .map(|result| result.digits),
                };
                fitted(digits, kind, || "the total".to_owned())
            }
        }
    }
}

fn finite(result: f64) -> Outcome<Scalar<'static>> {
    let result = Some(result).filter(|result| result.is_finite());
    Ok(result.ok_or_else(|| Fault::new(code::FUNCTION_OVERFLOW, "the total does not fit in float"))?.into())
}

fn total_type(from: Type, is_mean: bool) -> Type {
    if is_mean { average_type(from) } else { sum_type(from) }.unwrap_or(from)
}

fn across(call: Call, is_mean: bool) -> Result<Term, Error> {
    let (from, terms) = logic::unify(call.arguments, call.scope)?;
    let kind = total_type(from, is_mean);
    Ok(Term::strict(kind, call.span, terms, move |given| {
        let known = given.values.iter().filter(|value| !value.is_null());
        known.map(Total::of).fold(Total::default(), Total::plus).finish(from, kind, is_mean)
    }))
}

/// Makes the value NULL in the rows that do not meet the condition after it.
fn apply_condition(call: &mut Call) -> Result<(), Error> {
    if let [value, condition] = &call.arguments[..] {
        let terms = vec![condition.clone(), value.clone(), Term::null(Type::Empty, call.span)];
        call.arguments = vec![logic::choose(Tests::Conditions, terms, call.scope, call.span)?];
    }
    Ok(())
}

/// `finish` is given the number of rows in a frame, and what its values combine to.
fn down<A: Copy + Send + Sync + 'static>(
    mut call: Call,
    frame: Frame,
    kind: Type,
    (nothing, combine): (A, fn(A, A) -> A),
    item: impl Fn(&Scalar) -> A + Send + Sync + 'static,
    finish: impl Fn(usize, A) -> Outcome<Scalar<'static>> + Send + Sync + 'static,
) -> Result<Term, Error> {
    apply_condition(&mut call)?;
    call.over_rows(kind, move |values, batch| {
        let (cells, mut results, mut faults) =
            (Cells::new(&values[0])?, Collector::new(kind, batch.height()), Vec::new());
        let item = |row| Some(cells.scalar(row)).filter(|value| !value.is_null()).map_or(nothing, |value| item(&value));
        frame.slide(&window::partitions(batch)?, (nothing, combine), item, |row, size, combined| {
            results.push(&finish(size, combined).map_err(|miss| faults.push((row, miss.fault))).unwrap_or_default());
        });
        Ok(Computed { values: results.finish()?, faults })
    })
}

fn total(call: Call, frame: Frame, least_rows: usize, is_mean: bool) -> Result<Term, Error> {
    let from = call.arguments[0].kind;
    let kind = total_type(from, is_mean);
    down(call, frame, kind, (Total::default(), Total::plus), Total::of, move |rows, total| {
        if rows < least_rows { Ok(Scalar::Null) } else { total.finish(from, kind, is_mean) }
    })
}

fn moving(mut call: Call, is_mean: bool) -> Result<Term, Error> {
    let rows = call.fixed_whole(1, "The number of rows", 1..=i64::MAX)?;
    call.arguments.remove(1);
    total(call, Frame { start: Some(1 - rows), end: Some(0) }, rows as usize, is_mean)
}

/// Combines counts, means and sums of squared distances, as Chan, Golub and LeVeque do.
/// The mean of exact values is measured from one of them, where a float holds their differences.
fn spread(mut call: Call, finish: fn(f64) -> f64) -> Result<Term, Error> {
    type Spread = (i128, [f64; 3]);
    let (frame, from) = (call.frame()?, call.arguments[0].kind);
    let combine = |a @ (origin, [a_count, a_mean, a_squares]): Spread,
                   b @ (b_origin, [b_count, b_mean, b_squares]): Spread| {
        let (count, gap) = (a_count + b_count, (I256::from(b_origin) - origin).as_f64() + b_mean - a_mean);
        let both =
            [count, a_mean + gap * (b_count / count), a_squares + b_squares + gap * gap * (a_count * b_count / count)];
        if a_count == 0.0 {
            b
        } else if b_count == 0.0 {
            a
        } else {
            (origin, both)
        }
    };
    let unit = 10_f64.powi(2 * i32::from(from.scale()));
    down(
        call,
        frame,
        Type::Float,
        (Spread::default(), combine),
        move |value| {
            if from.is_float() { (0, [1.0, value.float(from), 0.0]) } else { (value.digits(), [1.0, 0.0, 0.0]) }
        },
        move |_, (_, [count, _, squares])| {
            if count < 2.0 { Ok(Scalar::Null) } else { finite(finish(squares / (count - 1.0) / unit)) }
        },
    )
}

/// One of the frame's own values.
fn pick(mut call: Call, prefers_later: fn(&Scalar, &Scalar, Type) -> bool) -> Result<Term, Error> {
    apply_condition(&mut call)?;
    let (frame, kind) = (call.frame()?, call.arguments[0].kind);
    call.over_rows(kind, move |values, batch| {
        let (cells, mut rows) = (Cells::new(&values[0])?, Vec::with_capacity(batch.height()));
        let better = |earlier: Option<usize>, later: Option<usize>| match earlier.zip(later) {
            Some((a, b)) if prefers_later(&cells.scalar(a), &cells.scalar(b), kind) => later,
            _ => earlier.or(later),
        };
        let item = |row| Some(row).filter(|row| !cells.scalar(*row).is_null());
        frame.slide(&window::partitions(batch)?, (None, better), item, |_, _, best| {
            rows.push(best.map(|row| row as IdxSize))
        });
        Ok(values[0].gather(&rows.into_iter().collect::<IdxCa>())?.into())
    })
}
