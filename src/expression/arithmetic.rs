//! `+ - * / %` and the bit operators. None of them wraps, and only a division rounds.

use std::ops::Range;

use polars::prelude::PolarsResult;

use super::syntax::{Arithmetic, Bitwise};
use super::term::Term;
use super::{Error, Scope};
use crate::values::decimal::{self, MAX_DIGITS, QUOTIENT_SCALE, Rounding};
use crate::values::format::{self, exact_text};
use crate::values::{Computed, Decimal, Fault, Places, Type, Values, Width, code, compute, zip};

/// The whole digits that are left beside a quotient's places.
const QUOTIENT_WHOLE: u8 = MAX_DIGITS - QUOTIENT_SCALE;

impl Arithmetic {
    fn sign(self) -> char {
        match self {
            Self::Add => '+',
            Self::Subtract => '-',
            Self::Multiply => '*',
            Self::Divide => '/',
            Self::Remainder => '%',
        }
    }

    fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::Remainder)
    }

    fn fault(self, by_zero: bool, left: &str, right: &str, kind: Type) -> Fault {
        let sum = format!("{left} {} {right}", self.sign());
        match by_zero && self.divides() {
            true => Fault::new(code::DIVISION_BY_ZERO, format!("division by zero in {sum}")),
            false => Fault::new(code::OPERATOR_OVERFLOW, format!("the result of {sum} does not fit in {kind}")),
        }
    }
}

pub fn binary(
    operation: Arithmetic,
    [left, right]: [Term; 2],
    scope: &Scope,
    span: &Range<usize>,
) -> Result<Term, Error> {
    if (left.kind, right.kind) == (Type::Empty, Type::Empty) {
        return Ok(Term::strict(Type::Empty, span, vec![left, right], |values| Ok(values[0].clone().into())));
    }
    let left = left.or_typed(right.kind);
    let right = right.or_typed(left.kind);
    let (a, b) = (left.kind, right.kind);
    if operation == Arithmetic::Add && a.is_text() && b.is_text() {
        return Ok(Term::strict(Type::TEXT, span, vec![left, right], |values| {
            compute(Type::TEXT, zip(values[0].texts()?.iter(), values[1].texts()?.iter()), |(a, b)| Ok([a, b].concat()))
        }));
    }
    let kind = result_type(operation, a, b, scope.is_ssis()).map_err(|advice| {
        Error::of_types(span, format!("{} does not work on {a} and {b}. {advice}", operation.sign()))
    })?;
    let kind = constant_quotient(&left, &right, kind).filter(|_| operation == Arithmetic::Divide).unwrap_or(kind);
    let rounding = match kind {
        _ if scope.is_ssis() && operation == Arithmetic::Divide => Some(Rounding::TowardZero),
        Type::Decimal(Decimal { places: Places::Quotient, .. }) => Some(Rounding::HalfAway),
        _ => scope.is_ssis().then_some(Rounding::HalfAway),
    };
    Ok(Term::strict(kind, span, vec![left, right], move |values| match (&values[0], &values[1]) {
        (left, right) if kind.is_float() => floats(operation, left, right, kind),
        (left, right) if matches!(kind, Type::Integer(width) if width != Width::UI8) => {
            integers(operation, left, right, kind)
        }
        (left, right) => decimals(operation, left, right, kind, rounding),
    }))
}

fn result_type(operation: Arithmetic, a: Type, b: Type, ssis: bool) -> Result<Type, &'static str> {
    if a.is_temporal() || b.is_temporal() {
        return Err("For dates, use DATEADD or DATEDIFF.");
    }
    let common = a.common(b).filter(|common| common.is_number());
    let common = common.ok_or("Cast one side first, as in (DT_WSTR,20)number or (DT_I8)text.")?;
    let integers = matches!((a, b), (Type::Integer(_), Type::Integer(_)));
    let currency = |kind| matches!(kind, Type::Decimal(Decimal { places: Places::Currency, .. }));
    match (a.exact().zip(b.exact()), common) {
        _ if ssis && operation == Arithmetic::Remainder && !integers => Err("In the SSIS dialect it needs integers."),
        (None, _) => Ok(common),
        (_, Type::Integer(_)) if ssis || operation != Arithmetic::Divide => Ok(common),
        _ if ssis && integers => Err("DT_UI8 does not mix with signed integers. Cast one side."),
        _ if ssis && [a, b].iter().all(|kind| currency(*kind) || matches!(kind, Type::Integer(_))) => {
            Ok(if currency(a) { a } else { b })
        }
        (Some((a, b)), _) if ssis => Ok(ssis_decimal(operation, a, b)),
        (Some((a, b)), _) => Ok(exact_decimal(operation, a, b)),
    }
}

/// The whole digits and the places that the exact result can need.
fn natural_size(operation: Arithmetic, a: Decimal, b: Decimal) -> (u8, u8) {
    match operation {
        Arithmetic::Multiply => (a.whole_digits() + b.whole_digits(), a.scale + b.scale),
        Arithmetic::Divide => (a.whole_digits() + b.scale, (a.scale + b.precision + 1).max(6)),
        _ => (a.whole_digits().max(b.whole_digits()) + 1, a.scale.max(b.scale)),
    }
}

/// The rules of Transact-SQL: past 38 digits, places give way, down to six.
fn ssis_decimal(operation: Arithmetic, a: Decimal, b: Decimal) -> Type {
    let (whole, scale) = natural_size(operation, a, b);
    let whole = whole + u8::from(operation == Arithmetic::Multiply);
    Type::decimal(whole, scale.min(MAX_DIGITS.saturating_sub(whole).max(6)), Places::Fixed)
}

fn exact_decimal(operation: Arithmetic, a: Decimal, b: Decimal) -> Type {
    if operation == Arithmetic::Divide {
        return quotient_type(a, b.scale);
    }
    let (whole, scale) = natural_size(operation, a, b);
    let whole = if whole > QUOTIENT_WHOLE { MAX_DIGITS } else { whole };
    match (a.places, b.places) {
        // A quotient is rounded already. Keeping every place of its products would leave no room for whole digits.
        (Places::Quotient, _) | (_, Places::Quotient) => {
            Type::decimal(whole, if scale > 24 { QUOTIENT_SCALE } else { scale }, Places::Quotient)
        }
        _ => Type::decimal(whole, scale, Places::Fixed),
    }
}

/// 18 places, or as many as fit beside a dividend that is known to be large. A precision of 38 says nothing of size.
pub fn quotient_type(dividend: Decimal, divisor_scale: u8) -> Type {
    let whole = match dividend.whole_digits() {
        large if large > QUOTIENT_WHOLE && dividend.precision < MAX_DIGITS => (large + divisor_scale).min(MAX_DIGITS),
        _ => QUOTIENT_WHOLE,
    };
    Type::decimal(whole, MAX_DIGITS - whole, Places::Quotient)
}

/// The size of a quotient of two constants is known, so it gets just as many places as fit.
fn constant_quotient(left: &Term, right: &Term, kind: Type) -> Option<Type> {
    let size = |term: &Term| term.constant.as_ref()?.floats().ok()?.get(0);
    kind.exact().filter(|exact| exact.places == Places::Quotient)?;
    let whole =
        ((size(left)? / size(right)?).abs().log10() + 1.0).clamp(QUOTIENT_WHOLE.into(), MAX_DIGITS.into()) as u8;
    Some(Type::decimal(whole, MAX_DIGITS - whole, Places::Quotient))
}

fn integers(operation: Arithmetic, left: &Values, right: &Values, kind: Type) -> PolarsResult<Computed> {
    compute(kind, zip(left.series.i64()?.iter(), right.series.i64()?.iter()), |(a, b)| {
        let result = match operation {
            Arithmetic::Add => a.checked_add(b),
            Arithmetic::Subtract => a.checked_sub(b),
            Arithmetic::Multiply => a.checked_mul(b),
            Arithmetic::Divide => a.checked_div(b),
            Arithmetic::Remainder => (b != 0).then(|| a.wrapping_rem(b)),
        };
        let result = result.filter(|result| kind.holds((*result).into()));
        Ok(result.ok_or_else(|| operation.fault(b == 0, &a.to_string(), &b.to_string(), kind))?)
    })
}

/// With no `rounding`, a result that is not exact is a fault.
fn decimals(
    operation: Arithmetic,
    left: &Values,
    right: &Values,
    kind: Type,
    rounding: Option<Rounding>,
) -> PolarsResult<Computed> {
    let (scale, mode) = (kind.scale(), rounding.unwrap_or(Rounding::TowardZero));
    let (left_scale, right_scale) = (left.kind.scale(), right.kind.scale());
    compute(kind, zip(left.digits()?.iter(), right.digits()?.iter()), |(a, b)| {
        let (x, y) = ((a, left_scale), (b, right_scale));
        let result = match operation {
            Arithmetic::Add => decimal::add(x, y, scale, mode),
            Arithmetic::Subtract => decimal::add(x, (-b, right_scale), scale, mode),
            Arithmetic::Multiply => decimal::multiply(x, y, scale, mode),
            _ if b == 0 => None,
            Arithmetic::Divide => decimal::divide(x, y, scale, mode),
            Arithmetic::Remainder => decimal::remainder(x, y)
                .and_then(|rest| decimal::rescale(rest.digits, left_scale.max(right_scale).into(), scale.into(), mode)),
        };
        match result.filter(|result| (result.exact || rounding.is_some()) && kind.holds(result.digits)) {
            Some(result) => Ok(result.digits),
            None => Err(operation.fault(b == 0, &exact_text(a, left.kind), &exact_text(b, right.kind), kind).into()),
        }
    })
}

fn floats(operation: Arithmetic, left: &Values, right: &Values, kind: Type) -> PolarsResult<Computed> {
    compute(kind, zip(left.floats()?.iter(), right.floats()?.iter()), |(a, b)| {
        let result = match operation {
            Arithmetic::Add => a + b,
            Arithmetic::Subtract => a - b,
            Arithmetic::Multiply => a * b,
            Arithmetic::Divide => a / b,
            Arithmetic::Remainder => a % b,
        };
        let result = if kind == Type::Single { f64::from(result as f32) } else { result };
        match result.is_finite() {
            true => Ok(result),
            false => Err(operation.fault(b == 0.0, &format::float_text(a), &format::float_text(b), kind).into()),
        }
    })
}

pub fn negate([value]: [Term; 1], span: &Range<usize>) -> Result<Term, Error> {
    let value = value.or_typed(Type::INTEGER);
    let kind = value.kind;
    if !kind.is_number() || matches!(kind, Type::Integer(Width { signed: false, .. })) {
        return Err(Error::of_types(span, format!("A minus sign needs a signed number, not {kind}.")));
    }
    Ok(Term::strict(kind, span, vec![value], move |values| match kind.is_float() {
        true => compute(kind, values[0].floats()?.iter(), |float| Ok(0.0 - float)),
        false => compute(kind, values[0].digits()?.iter(), |digits| match kind.holds(-digits) {
            true => Ok(-digits),
            false => Err(Arithmetic::Subtract.fault(false, "0", &exact_text(digits, kind), kind).into()),
        }),
    }))
}

pub fn complement([value]: [Term; 1], span: &Range<usize>) -> Result<Term, Error> {
    let value = value.or_typed(Type::INTEGER);
    let kind @ Type::Integer(width) = value.kind else {
        return Err(Error::of_types(span, format!("~ needs an integer, not {}.", value.kind)));
    };
    let mask = if width.signed { -1 } else { (1_i128 << (width.bytes * 8)) - 1 };
    Ok(Term::strict(kind, span, vec![value], move |values| {
        compute(kind, values[0].digits()?.iter(), |bits| Ok(!bits & mask))
    }))
}

pub fn bitwise(operation: Bitwise, terms: [Term; 2], span: &Range<usize>) -> Result<Term, Error> {
    let terms = terms.map(|term| term.or_typed(Type::INTEGER));
    let kind = match (terms[0].kind, terms[1].kind) {
        (Type::Integer(a), Type::Integer(b)) if a.signed == b.signed => {
            Type::Integer(if a.bytes > b.bytes { a } else { b })
        }
        (a, b) => {
            let advice = match operation {
                Bitwise::Xor => "For a power, use POWER.",
                Bitwise::And => "To join text use +, and for conditions &&.",
                Bitwise::Or => "For conditions, use ||.",
            };
            let message =
                format!("A bit operator needs two signed or two unsigned integers, not {a} and {b}. {advice}");
            return Err(Error::of_types(span, message));
        }
    };
    Ok(Term::strict(kind, span, terms.into(), move |values| {
        compute(kind, zip(values[0].digits()?.iter(), values[1].digits()?.iter()), |(a, b)| {
            Ok(match operation {
                Bitwise::And => a & b,
                Bitwise::Xor => a ^ b,
                Bitwise::Or => a | b,
            })
        })
    }))
}
