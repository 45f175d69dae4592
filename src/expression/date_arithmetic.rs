//! A date minus a date, and days added to one. The SSIS dialect has neither.

use std::ops::Range;

use super::syntax::Arithmetic;
use super::term::Term;
use super::{Error, Scope, compare};
use crate::values::calendar::{self, MICROS_PER_DAY, MICROS_PER_MINUTE};
use crate::values::decimal::{self, QUOTIENT_SCALE, Rounding};
use crate::values::parse::Number;
use crate::values::{Fault, Outcome, Places, Scalar, Type, code};

pub fn binary(
    operation: Arithmetic,
    [left, right]: [Term; 2],
    scope: &Scope,
    span: &Range<usize>,
) -> Result<Term, Error> {
    let date = [left.kind, right.kind].into_iter().find(|kind| kind.has_date());
    // Beside a date, a column with no values is another date in a difference, and days in a sum.
    let other = date.filter(|_| operation == Arithmetic::Subtract).unwrap_or(Type::INTEGER);
    let [left, right] = [left, right].map(|term| compare::dated_like(date, term, scope).or_typed(other));
    let (a, b) = (left.kind, right.kind);
    match operation {
        Arithmetic::Subtract if a.has_date() && b.has_date() && !scope.is_ssis() => Ok(days_between(left, right, span)),
        Arithmetic::Add if a == Type::Date && matches!(b, Type::Time(_)) && !scope.is_ssis() => {
            Ok(Term::each(Type::DATETIME, span, vec![left, right], |given| {
                Ok((given.digits(0) + given.digits(1)).into())
            }))
        }
        Arithmetic::Add if a.is_number() && b.has_date() && !scope.is_ssis() => Ok(add_days(right, left, 1, span)),
        Arithmetic::Add | Arithmetic::Subtract if a.has_date() && b.is_number() && !scope.is_ssis() => {
            Ok(add_days(left, right, if operation == Arithmetic::Add { 1 } else { -1 }, span))
        }
        _ => {
            let error =
                |advice| Error::of_types(span, format!("{} does not work on {a} and {b}.{advice}", operation.sign()));
            let (moment, other) = if a.is_temporal() { (&left, &right) } else { (&right, &left) };
            Err(match operation {
                Arithmetic::Add if other.kind.is_text() => error("").casting(moment, Type::TEXT, scope),
                Arithmetic::Subtract if other.kind.is_text() && !scope.is_ssis() => {
                    error("").casting(other, moment.kind, scope)
                }
                _ => error(" For dates and times, use DATEADD or DATEDIFF."),
            })
        }
    }
}

/// Whole days between two dates. With a time of day, their fraction too.
fn days_between(end: Term, start: Term, span: &Range<usize>) -> Term {
    let kind = if (end.kind, start.kind) == (Type::Date, Type::Date) { Type::INTEGER } else { FRACTION };
    Term::each(kind, span, vec![end, start], move |given| {
        let [end, start] = [0, 1].map(|at| given.values[at].instant(given.kinds[at]));
        Ok(ratio((end - start).into(), MICROS_PER_DAY.into(), kind))
    })
}

/// The type of a difference that is not whole.
pub const FRACTION: Type = Type::Decimal(crate::values::Decimal {
    precision: decimal::MAX_DIGITS,
    scale: QUOTIENT_SCALE,
    places: Places::Quotient,
});

pub fn ratio(top: i128, bottom: i128, kind: Type) -> Scalar<'static> {
    decimal::divide((top, 0), (bottom, 0), kind.scale(), Rounding::HalfAway).map(|ratio| ratio.digits).into()
}

fn add_days(date: Term, days: Term, sign: i128, span: &Range<usize>) -> Term {
    let kind = moved_type(date.kind, days.kind.exact().is_some_and(|exact| exact.scale == 0));
    Term::each(kind, span, vec![date, days], move |given| {
        let (local, offset) = given.values[0].on_the_clock(given.kinds[0]);
        // A day's fraction is rounded to the microsecond, since a 24th has no last digit.
        let micros = Number::of(&given.values[1], given.kinds[1]).and_then(|days| {
            decimal::shifted_ratio(
                ethnum::I256::from(days.digits) * i128::from(MICROS_PER_DAY),
                1.into(),
                -days.scale,
                Rounding::HalfAway,
            )
        });
        let moved = micros.and_then(|micros| local.checked_add(micros.digits.checked_mul(sign)?.try_into().ok()?));
        moment(moved, offset, kind)
    })
}

/// The type of a date after it is moved. A date stays one if it moves by whole days.
pub fn moved_type(kind: Type, by_whole_days: bool) -> Type {
    match kind {
        Type::Date if by_whole_days => kind,
        Type::DatetimeOffset(_) => Type::DatetimeOffset(None),
        _ => Type::DATETIME,
    }
}

/// What a clock shows at an offset, as a value of the type. `None` is a moment too far off to count.
pub fn moment(local: Option<i64>, offset: i32, kind: Type) -> Outcome<Scalar<'static>> {
    let first_year = if let Type::Datetime(stamp) = kind { stamp.first_year() } else { 1 };
    let outside = || Fault::new(code::FUNCTION_OVERFLOW, format!("the result leaves the years {first_year} to 9999"));
    let local = local.filter(|local| calendar::in_years(*local, first_year)).ok_or_else(outside)?;
    Ok(match kind {
        Type::DatetimeOffset(_) => calendar::pack_offset(local - i64::from(offset) * MICROS_PER_MINUTE, offset).into(),
        Type::Date => (local - local.rem_euclid(MICROS_PER_DAY)).into(),
        _ => local.into(),
    })
}
