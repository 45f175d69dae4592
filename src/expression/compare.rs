//! Comparisons, `IN` and `BETWEEN`.

use std::cmp::Ordering;
use std::ops::Range;

use polars::prelude::*;

use super::syntax::Comparison;
use super::term::Term;
use super::{Error, Scope};
use crate::values::convert::{self, Rules};
use crate::values::format::Cells;
use crate::values::{Scalar, Type, Values, decimal, keys, zip};

impl Comparison {
    fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }

    pub fn needs_order(self) -> bool {
        !matches!(self, Self::Equal | Self::Unequal)
    }
}

/// Beside a date, text in quotes that is an ISO date is one. The SSIS dialect needs a cast.
pub fn dated_like(date: Option<Type>, term: Term, scope: &Scope) -> Term {
    let text = term.constant_text().filter(|_| date.is_some() && !scope.is_ssis());
    let kinds = [Type::Date, Type::DATETIME, Type::DatetimeOffset(None)];
    let read = text.filter(|text| crate::values::parse::starts_with_year(text));
    let read = read.and_then(|text| kinds.iter().find_map(|kind| convert::single(text, *kind).ok()));
    read.map(|value| Term::constant(value, &term.span)).unwrap_or(term)
}

/// Makes `other` fit for comparing with `first`.
pub fn comparable(comparison: Comparison, first: &Term, other: Term, scope: &Scope) -> Result<Term, Error> {
    let kind = first.kind;
    if kind.is_temporal() && other.kind.is_text() && !scope.is_ssis() {
        let moment = if kind.has_date() { Type::DatetimeOffset(None) } else { Type::Time(None) };
        if let Some(Err(problem)) = other.constant_text().map(|text| convert::single(text, moment)) {
            return Err(Error::of_types(
                &other.span,
                format!("{problem}. Write it like \"2024-01-31\" or \"13:05:00\"."),
            ));
        }
        return Ok(other.converted(moment, Rules::LOSSLESS));
    }
    let error = |advice: &str| {
        Error::of_types(&other.span, format!("A value of type {kind} cannot be compared with {}.{advice}", other.kind))
    };
    let integers = matches!((kind, other.kind), (Type::Integer(_), Type::Integer(_)));
    match kind.common(other.kind) {
        None if other.constant_text() == Some("") => Err(error(" To find empty cells, use ISNULL(…).")),
        None if kind.is_temporal() && other.kind.is_number() => {
            Err(error(" Put a date in quotes, as in \"2024-01-31\"."))
        }
        None if kind.is_text() && other.constant.is_none() => Err(error("").casting(first, other.kind, scope)),
        None => Err(error("").casting(&other, kind, scope)),
        Some(Type::Boolean | Type::Binary { .. } | Type::Guid | Type::Nested(_)) if comparison.needs_order() => {
            Err(error(" These have no order."))
        }
        Some(Type::Decimal(_)) if scope.is_ssis() && integers => Err(error("").casting(&other, kind, scope)),
        Some(_) => Ok(other),
    }
}

/// The order of two values of one family. Neither is NULL.
pub fn order((a, a_kind): (&Scalar, Type), (b, b_kind): (&Scalar, Type)) -> Ordering {
    // By value, even where the integer has more digits than a float.
    let against_float =
        |integer: i128, float: f64| (integer as f64).total_cmp(&(float + 0.0)).then(integer.cmp(&(float as i128)));
    match (a, b) {
        (Scalar::Text(a), Scalar::Text(b)) => keys::compare_text(a, b),
        (Scalar::Flag(a), Scalar::Flag(b)) => a.cmp(b),
        (Scalar::Bytes(a), Scalar::Bytes(b)) => a.cmp(b),
        _ if a_kind.is_temporal() => a.instant(a_kind).cmp(&b.instant(b_kind)),
        (Scalar::Digits(a), Scalar::Digits(b)) => decimal::compare((*a, a_kind.scale()), (*b, b_kind.scale())),
        (Scalar::Digits(a), Scalar::Float(b)) if matches!(a_kind, Type::Integer(_)) => against_float(*a, *b),
        (Scalar::Float(a), Scalar::Digits(b)) if matches!(b_kind, Type::Integer(_)) => against_float(*b, *a).reverse(),
        _ => (a.float(a_kind) + 0.0).total_cmp(&(b.float(b_kind) + 0.0)),
    }
}

/// NULL is the same as nothing.
pub fn is_same(a: (&Scalar, Type), b: (&Scalar, Type)) -> bool {
    match (a.0, b.0) {
        (Scalar::Null, _) | (_, Scalar::Null) => false,
        (Scalar::Text(a), Scalar::Text(b)) => a == b,
        _ => order(a, b).is_eq(),
    }
}

fn test(comparison: Comparison, a: (&Scalar, Type), b: (&Scalar, Type)) -> Option<bool> {
    (!a.0.is_null() && !b.0.is_null()).then(|| match comparison.needs_order() {
        true => comparison.holds(order(a, b)),
        false => is_same(a, b) == (comparison == Comparison::Equal),
    })
}

pub fn flags(comparison: Comparison, left: &Values, right: &Values) -> PolarsResult<BooleanChunked> {
    let (a, b) = (left.kind, right.kind);
    let by_dictionary = a.is_text() && comparison.needs_order();
    Ok(if a == Type::Empty || b == Type::Empty {
        BooleanChunked::full_null(PlSmallStr::EMPTY, left.len())
    } else if a.polars() == b.polars() && !matches!(a, Type::DatetimeOffset(_)) && !by_dictionary {
        let (a, b) = (left.series.to_physical_repr(), right.series.to_physical_repr());
        let (a, b) = (a.as_ref(), b.as_ref());
        match comparison {
            Comparison::Equal => a.equal(b)?,
            Comparison::Unequal => a.not_equal(b)?,
            Comparison::Less => a.lt(b)?,
            Comparison::AtMost => a.lt_eq(b)?,
            Comparison::Greater => a.gt(b)?,
            Comparison::AtLeast => a.gt_eq(b)?,
        }
    } else if a.is_temporal() {
        let (left, right) = (left.micros()?, right.micros()?);
        zip(left.iter(), right.iter()).map(|pair| pair.map(|(a, b)| comparison.holds(a.cmp(&b)))).collect()
    } else if let Some((a, b)) = a.exact().zip(b.exact()) {
        let (left, right) = (left.digits()?, right.digits()?);
        let holds = |(x, y)| comparison.holds(decimal::compare((x, a.scale), (y, b.scale)));
        zip(left.iter(), right.iter()).map(|pair| pair.map(holds)).collect()
    } else {
        let (x, y) = (Cells::new(left)?, Cells::new(right)?);
        (0..left.len()).map(|row| test(comparison, (&x.scalar(row), a), (&y.scalar(row), b))).collect()
    })
}

pub fn binary(comparison: Comparison, terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let terms = against_first(comparison, terms, scope)?;
    Ok(Term::each_or_columns(
        Type::Boolean,
        span,
        terms,
        move |given| Ok(test(comparison, given.typed(0), given.typed(1)).into()),
        move |values| Ok(Values::from_booleans(flags(comparison, &values[0], &values[1])?).into()),
    ))
}

/// The first term, and the others made comparable with it.
pub fn against_first(comparison: Comparison, mut terms: Vec<Term>, scope: &Scope) -> Result<Vec<Term>, Error> {
    if let Some(moment) = terms.iter().find(|term| term.kind.is_temporal() && terms[0].kind.is_text()) {
        terms[0] = comparable(comparison, moment, terms[0].clone(), scope)?;
    }
    let first = terms[0].clone();
    terms.into_iter().map(|term| comparable(comparison, &first, term, scope)).collect()
}

pub fn within(terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let mut terms = against_first(Comparison::Equal, terms, scope)?;
    // The constants are sorted once, so that a long list costs a row little.
    let all_floats = terms[1..].iter().all(|term| term.kind.is_float());
    let is_plain = |term: &Term| term.kind.is_float() == all_floats;
    let known = |term: &Term| Some((term.constant.as_ref()?.first().ok().filter(|value| !value.is_null())?, term.kind));
    let listed = terms.extract_if(1.., |term| is_plain(term) && known(term).is_some());
    let mut listed: Vec<(Scalar, Type)> = listed.filter_map(|term| known(&term)).collect();
    let rank = |a: (&Scalar, Type), b: (&Scalar, Type)| match (a.0, b.0) {
        (Scalar::Text(a), Scalar::Text(b)) => a.cmp(b),
        _ => order(a, b),
    };
    listed.sort_by(|a, b| rank((&a.0, a.1), (&b.0, b.1)));
    Ok(Term::strict(Type::Boolean, span, terms, move |given| {
        let value = given.typed(0);
        let found = !value.0.is_null() && listed.binary_search_by(|entry| rank((&entry.0, entry.1), value)).is_ok();
        let found = found || (1..given.values.len()).any(|at| is_same(value, given.typed(at)));
        Ok((found || !given.values.iter().any(Scalar::is_null)).then_some(found).into())
    }))
}

pub fn between(terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    Ok(Term::strict(Type::Boolean, span, against_first(Comparison::AtLeast, terms, scope)?, |given| {
        let sides = [(Comparison::AtLeast, 1), (Comparison::AtMost, 2)];
        let [low, high] = sides.map(|(comparison, at)| test(comparison, given.typed(0), given.typed(at)));
        Ok(if low == Some(false) || high == Some(false) { Some(false) } else { low.and(high) }.into())
    }))
}
