//! Comparisons, `IN`, `BETWEEN` and `LIKE`.

use std::cmp::Ordering;
use std::ops::Range;

use polars::prelude::*;
use regex::Regex;

use super::syntax::Comparison;
use super::term::Term;
use super::{Error, Scope};
use crate::values::convert::{self, Rules};
use crate::values::{Fault, Type, Values, code, compute, decimal, keys, zip};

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

    fn needs_order(self) -> bool {
        !matches!(self, Self::Equal | Self::Unequal)
    }
}

/// Makes `other` fit for comparing with a value of type `kind`.
pub fn comparable(comparison: Comparison, kind: Type, other: Term, scope: &Scope) -> Result<Term, Error> {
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
    let problem = match kind.common(other.kind) {
        None if kind.is_text() || other.kind.is_text() => "Cast one side, or check the quotes.",
        None => "Cast one side.",
        Some(Type::Boolean | Type::Binary { .. } | Type::Guid) if comparison.needs_order() => "These have no order.",
        Some(Type::Decimal(_))
            if scope.is_ssis() && matches!((kind, other.kind), (Type::Integer(_), Type::Integer(_))) =>
        {
            "Cast one side."
        }
        Some(_) => return Ok(other),
    };
    Err(Error::of_types(
        &other.span,
        format!("A value of type {kind} cannot be compared with {}. {problem}", other.kind),
    ))
}

pub fn flags(comparison: Comparison, left: &Values, right: &Values) -> PolarsResult<BooleanChunked> {
    fn by<A, B>(
        comparison: Comparison,
        pairs: impl Iterator<Item = Option<(A, B)>>,
        order: impl Fn(A, B) -> Ordering,
    ) -> BooleanChunked {
        let flags = pairs.map(|pair| pair.map(|(a, b)| comparison.holds(order(a, b))));
        BooleanChunked::from_iter_options(PlSmallStr::EMPTY, flags)
    }
    let (a, b) = (left.kind, right.kind);
    Ok(if a == Type::Empty || b == Type::Empty {
        BooleanChunked::full_null(PlSmallStr::EMPTY, left.len())
    } else if a.is_text() && comparison.needs_order() {
        by(comparison, zip(left.texts()?.iter(), right.texts()?.iter()), keys::compare_text)
    } else if a.polars() == b.polars() && !matches!(a, Type::DatetimeOffset(_)) {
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
        by(comparison, zip(left.micros()?.iter(), right.micros()?.iter()), |a, b| a.cmp(&b))
    } else if a.is_float() && matches!(b, Type::Integer(_)) {
        by(comparison, zip(left.floats()?.iter(), right.digits()?.iter()), |a, b| against_float(b, a).reverse())
    } else if b.is_float() && matches!(a, Type::Integer(_)) {
        by(comparison, zip(left.digits()?.iter(), right.floats()?.iter()), against_float)
    } else if a.is_float() || b.is_float() {
        by(comparison, zip(left.floats()?.iter(), right.floats()?.iter()), |a, b| (a + 0.0).total_cmp(&(b + 0.0)))
    } else {
        let scales = (a.scale(), b.scale());
        by(comparison, zip(left.digits()?.iter(), right.digits()?.iter()), |a, b| {
            decimal::compare((a, scales.0), (b, scales.1))
        })
    })
}

/// By value, even where the integer has more digits than a float.
fn against_float(integer: i128, float: f64) -> Ordering {
    (integer as f64).total_cmp(&(float + 0.0)).then(integer.cmp(&(float as i128)))
}

pub fn binary(
    comparison: Comparison,
    [left, right]: [Term; 2],
    scope: &Scope,
    span: &Range<usize>,
) -> Result<Term, Error> {
    let terms = match left.kind.is_text() && right.kind.is_temporal() {
        true => vec![comparable(comparison, right.kind, left, scope)?, right],
        false => vec![left.clone(), comparable(comparison, left.kind, right, scope)?],
    };
    Ok(Term::strict(Type::Boolean, span, terms, move |values| {
        Ok(Values::from_booleans(flags(comparison, &values[0], &values[1])?).into())
    }))
}

/// The first term, and the others made comparable with it.
fn against_first(comparison: Comparison, terms: Vec<Term>, scope: &Scope) -> Result<Vec<Term>, Error> {
    let kind = terms[0].kind;
    terms.into_iter().map(|term| comparable(comparison, kind, term, scope)).collect()
}

pub fn within(terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let mut terms = against_first(Comparison::Equal, terms, scope)?;
    let (value, list) = (terms.remove(0), terms);
    // One entry at a time, so that a long list never holds a column for each.
    Ok(Term::new(Type::Boolean, span.clone(), move |batch| {
        let mut value = value.run(batch)?;
        let mut found = BooleanChunked::full(PlSmallStr::EMPTY, false, batch.height());
        for entry in &list {
            let entry = entry.run(batch)?;
            found = found | flags(Comparison::Equal, &value.values, &entry.values)?;
            value.faults.extend(entry.faults);
        }
        value.then(|_| Ok(Values::from_booleans(found).into()))
    }))
}

pub fn between(terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    Ok(Term::strict(Type::Boolean, span, against_first(Comparison::AtLeast, terms, scope)?, |values| {
        let inside =
            flags(Comparison::AtLeast, &values[0], &values[1])? & flags(Comparison::AtMost, &values[0], &values[2])?;
        Ok(Values::from_booleans(inside).into())
    }))
}

pub fn like(terms: [Term; 2], span: &Range<usize>) -> Result<Term, Error> {
    let terms = terms.map(|term| term.or_typed(Type::TEXT));
    if let Some(term) = terms.iter().find(|term| !term.kind.is_text()) {
        return Err(Error::of_types(&term.span, format!("LIKE needs text, not {}. Cast it: (DT_WSTR,50).", term.kind)));
    }
    Ok(Term::strict(Type::Boolean, span, terms.into(), |values| {
        let mut last: Option<(&str, Regex)> = None;
        compute(Type::Boolean, zip(values[0].texts()?.iter(), values[1].texts()?.iter()), |(text, pattern)| {
            let known = match last.take().filter(|(known, _)| *known == pattern) {
                Some(known) => known,
                None => (pattern, like_regex(pattern)?),
            };
            Ok(last.insert(known).1.is_match(text))
        })
    }))
}

fn like_regex(pattern: &str) -> Result<Regex, Fault> {
    let body = regex::escape(pattern).replace('_', ".").replace('%', ".*");
    Regex::new(&format!("(?s)^{body}$")).map_err(|_| Fault::new(code::FUNCTION_FAILED, "the LIKE pattern is too long"))
}
