//! `+ - * / %` and the bit operators. None of them wraps, and only a division rounds.

use std::ops::Range;

use polars::prelude::{ChunkedArray, Int64Type, Int128Type, IntoSeries, PlSmallStr, PolarsNumericType, PolarsResult};
use polars_arrow::array::PrimitiveArray;
use polars_arrow::compute::utils::combine_validities_and;

use super::syntax::{Arithmetic, Bitwise};
use super::term::{Given, Term, within_limit};
use super::{Error, Scope, date_arithmetic};
use crate::values::decimal::{self, MAX_DIGITS, QUOTIENT_SCALE, Rounding};
use crate::values::format::{self, exact_text};
use crate::values::{
    Computed, Decimal, Fault, Outcome, Places, Scalar, Type, Values, Width, code, compute, in_one_piece, zip,
};

/// The whole digits that are left beside a quotient's places.
const QUOTIENT_WHOLE: u8 = MAX_DIGITS - QUOTIENT_SCALE;

impl Arithmetic {
    pub fn sign(self) -> char {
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
        let advice =
            if kind.scale() > 24 { ". An operand has very many places: use ROUND or TO_FLOAT on it" } else { "" };
        match by_zero && self.divides() {
            true => Fault::new(code::DIVISION_BY_ZERO, format!("division by zero in {sum}")),
            false => Fault::new(code::OPERATOR_OVERFLOW, format!("the result of {sum} does not fit in {kind}{advice}")),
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
        return Ok(Term::strict(Type::Empty, span, vec![left, right], |_| Ok(Scalar::Null)));
    }
    if left.kind.is_temporal() || right.kind.is_temporal() {
        return date_arithmetic::binary(operation, [left, right], scope, span);
    }
    let left = left.or_typed(right.kind);
    let right = right.or_typed(left.kind);
    let (a, b) = (left.kind, right.kind);
    if let Some(kind) = joined_type(a, b, scope).filter(|_| operation == Arithmetic::Add) {
        return Ok(Term::each(kind, span, vec![left, right], move |given| {
            let [a, b] = [0, 1].map(|at| &given.values[at]);
            within_limit(a.bytes().len() + b.bytes().len())?;
            Ok(if kind.is_text() {
                [a.text(), b.text()].concat().into()
            } else {
                [a.bytes(), b.bytes()].concat().into()
            })
        }));
    }
    let kind = result_type(operation, a, b, scope.is_ssis()).map_err(|advice| {
        let error = Error::of_types(span, format!("{} does not work on {a} and {b}.{advice}", operation.sign()));
        let (text, other) = if a.is_text() { (&left, &right) } else { (&right, &left) };
        match text.kind.is_text() {
            true if operation == Arithmetic::Add && (text.constant.is_some() || other.constant.is_none()) => {
                error.casting(other, Type::TEXT, scope)
            }
            true => error.casting(text, Type::decimal(18, 2, Places::Fixed), scope),
            false if a == Type::Boolean || b == Type::Boolean => error.wrapping(
                "For 1 or 0, write (… ? 1 : 0).",
                if a == Type::Boolean { &left.span } else { &right.span },
                "(",
                " ? 1 : 0)",
            ),
            false => error,
        }
    })?;
    let kind = constant_quotient(&left, &right, kind).filter(|_| operation == Arithmetic::Divide).unwrap_or(kind);
    let rounding = match kind {
        _ if scope.is_ssis() && operation == Arithmetic::Divide => Some(Rounding::TowardZero),
        Type::Decimal(Decimal { places: Places::Quotient, .. }) => Some(Rounding::HalfAway),
        _ => scope.is_ssis().then_some(Rounding::HalfAway),
    };
    let by_zero =
        operation.divides() && right.constant.as_ref().and_then(|value| value.floats().ok()?.get(0)) == Some(0.0);
    let sum = Sum { operation, operands: [a, b], kind, rounding };
    let term = Term::each_or_columns(
        kind,
        span,
        vec![left, right],
        move |given| sum.row(given),
        move |values| sum.columns(values),
    );
    Ok(if by_zero { term.doomed("division by zero") } else { term })
}

fn joined_type(a: Type, b: Type, scope: &Scope) -> Option<Type> {
    match (a, b) {
        _ if scope.is_ssis() && a.is_text_blob() && b.is_text_blob() => (a == b).then_some(a),
        (Type::Text { length: a, .. }, Type::Text { length: b, .. }) => {
            Some(scope.text_type(a.zip(b).map(|(a, b)| a.saturating_add(b))))
        }
        (Type::Binary { .. }, Type::Binary { .. }) => Some(Type::Binary { length: None }),
        _ => None,
    }
}

fn result_type(operation: Arithmetic, a: Type, b: Type, ssis: bool) -> Result<Type, &'static str> {
    let common = a.common(b).filter(|common| common.is_number()).ok_or("")?;
    let integers = matches!((a, b), (Type::Integer(_), Type::Integer(_)));
    let currency = |kind| matches!(kind, Type::Decimal(Decimal { places: Places::Currency, .. }));
    match (a.exact().zip(b.exact()), common) {
        _ if ssis && operation == Arithmetic::Remainder && !integers => Err(" In the SSIS dialect it needs integers."),
        (None, _) => Ok(common),
        (_, Type::Integer(_)) if ssis || operation != Arithmetic::Divide => Ok(common),
        _ if ssis && integers => Err(" DT_UI8 does not mix with signed integers. Cast one side."),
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
fn quotient_type(dividend: Decimal, divisor_scale: u8) -> Type {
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

/// The type of a total, or `None` if the values are not numbers.
pub fn sum_type(kind: Type) -> Option<Type> {
    match kind.exact() {
        Some(exact) if exact.places == Places::Quotient => Some(Type::decimal(MAX_DIGITS, exact.scale, exact.places)),
        Some(exact) => Some(Type::decimal(MAX_DIGITS, exact.scale, Places::Fixed)),
        None if kind == Type::Empty => Some(kind),
        None => kind.is_float().then_some(Type::Float),
    }
}

pub fn average_type(kind: Type) -> Option<Type> {
    let Some(exact) = kind.exact() else { return sum_type(kind) };
    Some(match quotient_type(exact, 0) {
        quotient if quotient.scale() >= exact.scale => quotient,
        _ => Type::decimal(exact.whole_digits(), exact.scale, Places::Quotient),
    })
}

/// One operator on two numbers.
#[derive(Clone, Copy)]
struct Sum {
    operation: Arithmetic,
    operands: [Type; 2],
    kind: Type,
    /// With none, a result that is not exact is a fault.
    rounding: Option<Rounding>,
}

impl Sum {
    fn is_narrow(self) -> bool {
        matches!(self.kind, Type::Integer(width) if width != Width::UI8)
    }

    fn row(self, given: Given) -> Outcome<Scalar<'static>> {
        Ok(match (given.digits(0), given.digits(1)) {
            _ if self.kind.is_float() => self.floats(given.float(0), given.float(1))?.into(),
            (a, b) if self.is_narrow() => self.integers(a as i64, b as i64)?.into(),
            (a, b) => self.decimals(a, b)?.into(),
        })
    }

    fn columns(self, values: &[Values]) -> PolarsResult<Computed> {
        let (left, right) = (&values[0], &values[1]);
        if self.kind.is_float() {
            let (left, right) = (in_one_piece(&left.floats()?), in_one_piece(&right.floats()?));
            compute(self.kind, zip(left.iter(), right.iter()), |(a, b)| Ok(self.floats(*a, *b)?))
        } else if self.is_narrow() {
            let (left, right) = (in_one_piece(left.series.i64()?), in_one_piece(right.series.i64()?));
            let checked = || compute(self.kind, zip(left.iter(), right.iter()), |(a, b)| Ok(self.integers(*a, *b)?));
            self.if_all_sound::<Int64Type>([&left, &right], |a, b| self.whole_result(a, b)).unwrap_or_else(checked)
        } else {
            let (left, right) = (in_one_piece(&left.digits()?), in_one_piece(&right.digits()?));
            let checked = || compute(self.kind, zip(left.iter(), right.iter()), |(a, b)| Ok(self.decimals(*a, *b)?));
            self.of_small_decimals([&left, &right]).unwrap_or_else(checked)
        }
    }

    /// The usual batch has no fault, and then needs no account of each row.
    fn if_all_sound<T: PolarsNumericType>(
        self,
        [left, right]: [&PrimitiveArray<T::Native>; 2],
        each: impl Fn(T::Native, T::Native) -> Option<T::Native>,
    ) -> Option<PolarsResult<Computed>>
    where
        ChunkedArray<T>: IntoSeries,
    {
        let mut results = vec![T::Native::default(); left.len()];
        for (result, (a, b)) in results.iter_mut().zip(left.values().iter().zip(right.values().iter())) {
            *result = each(*a, *b)?;
        }
        let known = combine_validities_and(left.validity(), right.validity());
        let plain = ChunkedArray::<T>::from_vec_validity(PlSmallStr::EMPTY, results, known).into_series();
        Some(Values::from_plain(plain, self.kind).map(Computed::from))
    }

    /// Where the digits of both sides have 64 bits and no place is lost, nothing on the way can overflow.
    fn of_small_decimals(self, sides: [&PrimitiveArray<i128>; 2]) -> Option<PolarsResult<Computed>> {
        let ([left, right], scale, bound) =
            (self.operands.map(Type::scale), self.kind.scale(), self.kind.exact()?.bound());
        let factor = |own: u8| {
            scale.checked_sub(own).filter(|shift| *shift <= 18).map(|shift| decimal::power_of_ten(shift) as i64)
        };
        let times = |digits: i128, factor: i64| Some(i128::from(i64::try_from(digits).ok()?) * i128::from(factor));
        let fitted = move |digits: i128| Some(digits).filter(|digits| digits.abs() < bound);
        match (self.operation, self.kind) {
            (Arithmetic::Multiply, Type::Decimal(_)) if scale == left + right => {
                self.if_all_sound::<Int128Type>(sides, |a, b| fitted(times(a, b.try_into().ok()?)?))
            }
            (Arithmetic::Add | Arithmetic::Subtract, Type::Decimal(_)) => {
                let (left, right) =
                    (factor(left)?, factor(right)? * if self.operation == Arithmetic::Add { 1 } else { -1 });
                self.if_all_sound::<Int128Type>(sides, |a, b| fitted(times(a, left)? + times(b, right)?))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn whole_result(self, a: i64, b: i64) -> Option<i64> {
        let result = match self.operation {
            Arithmetic::Add => a.checked_add(b),
            Arithmetic::Subtract => a.checked_sub(b),
            Arithmetic::Multiply => a.checked_mul(b),
            Arithmetic::Divide => a.checked_div(b),
            Arithmetic::Remainder => (b != 0).then(|| a.wrapping_rem(b)),
        };
        result.filter(|result| self.kind == Type::INTEGER || self.kind.holds((*result).into()))
    }

    #[inline(always)]
    fn integers(self, a: i64, b: i64) -> Result<i64, Fault> {
        self.whole_result(a, b).ok_or_else(|| self.operation.fault(b == 0, &a.to_string(), &b.to_string(), self.kind))
    }

    fn decimals(self, a: i128, b: i128) -> Result<i128, Fault> {
        let Self { operation, operands: [left, right], kind, rounding } = self;
        let (scale, mode) = (kind.scale(), rounding.unwrap_or(Rounding::TowardZero));
        let (x, y) = ((a, left.scale()), (b, right.scale()));
        let result = match operation {
            Arithmetic::Add => decimal::add(x, y, scale, mode),
            Arithmetic::Subtract => decimal::add(x, (-b, y.1), scale, mode),
            Arithmetic::Multiply => decimal::multiply(x, y, scale, mode),
            _ if b == 0 => None,
            Arithmetic::Divide => decimal::divide(x, y, scale, mode),
            Arithmetic::Remainder => decimal::remainder(x, y)
                .and_then(|rest| decimal::rescale(rest.digits, x.1.max(y.1).into(), scale.into(), mode)),
        };
        let result = result.filter(|result| (result.exact || rounding.is_some()) && kind.holds(result.digits));
        result
            .map(|result| result.digits)
            .ok_or_else(|| operation.fault(b == 0, &exact_text(a, left), &exact_text(b, right), kind))
    }

    fn floats(self, a: f64, b: f64) -> Result<f64, Fault> {
        let result = match self.operation {
            Arithmetic::Add => a + b,
            Arithmetic::Subtract => a - b,
            Arithmetic::Multiply => a * b,
            Arithmetic::Divide => a / b,
            Arithmetic::Remainder => a % b,
        };
        let result = if self.kind == Type::Single { f64::from(result as f32) } else { result };
        match result.is_finite() {
            true => Ok(result),
            false => Err(self.operation.fault(b == 0.0, &format::float_text(a), &format::float_text(b), self.kind)),
        }
    }
}

pub fn negate([value]: [Term; 1], span: &Range<usize>) -> Result<Term, Error> {
    let value = value.or_typed(Type::INTEGER);
    let kind = value.kind;
    if !kind.is_number() || matches!(kind, Type::Integer(Width { signed: false, .. })) {
        return Err(Error::of_types(span, format!("A minus sign needs a signed number, not {kind}.")));
    }
    Ok(Term::each(kind, span, vec![value], move |given| match given.digits(0) {
        _ if kind.is_float() => Ok((0.0 - given.float(0)).into()),
        digits if kind.holds(-digits) => Ok((-digits).into()),
        digits => Err(Arithmetic::Subtract.fault(false, "0", &exact_text(digits, kind), kind).into()),
    }))
}

pub fn complement([value]: [Term; 1], span: &Range<usize>) -> Result<Term, Error> {
    let value = value.or_typed(Type::INTEGER);
    let kind @ Type::Integer(width) = value.kind else {
        return Err(Error::of_types(span, format!("~ needs an integer, not {}.", value.kind)));
    };
    let mask = if width.signed { -1 } else { (1_i128 << (width.bytes * 8)) - 1 };
    Ok(Term::each(kind, span, vec![value], move |given| Ok((!given.digits(0) & mask).into())))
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
                Bitwise::And => "To compare joined text, put it in brackets. For conditions, use &&.",
                Bitwise::Or => "For conditions, use ||.",
            };
            let message =
                format!("A bit operator needs two signed or two unsigned integers, not {a} and {b}. {advice}");
            return Err(Error::of_types(span, message));
        }
    };
    Ok(Term::each(kind, span, terms.into(), move |given| {
        let (a, b) = (given.digits(0), given.digits(1));
        Ok(Scalar::Digits(match operation {
            Bitwise::And => a & b,
            Bitwise::Xor => a ^ b,
            Bitwise::Or => a | b,
        }))
    }))
}
