//! `AND`, `OR`, `NOT` and the choices. A fault counts only on the rows that reach it.

use std::ops::Range;

use polars::prelude::*;

use super::compare::{comparable, flags};
use super::syntax::Comparison;
use super::term::Term;
use super::{Error, Scope};
use crate::values::convert::Rules;
use crate::values::{Computed, Fault, Type, Values};

pub fn condition(term: Term) -> Result<Term, Error> {
    match term.or_typed(Type::Boolean) {
        term if term.kind == Type::Boolean => Ok(term),
        term => {
            let advice = if term.kind.is_text() { "To join text, use +." } else { "Compare it with something." };
            Err(Error::of_types(
                &term.span,
                format!("A condition is true or false, but this is {}. {advice}", term.kind),
            ))
        }
    }
}

/// True where the flag is true; NULL counts as false.
pub fn is_true(flags: &BooleanChunked) -> PolarsResult<BooleanChunked> {
    flags.fill_null_with_values(false)
}

/// The faults of the rows that are `reached`.
pub fn on_rows(mut faults: Vec<(usize, Fault)>, reached: &BooleanChunked) -> Vec<(usize, Fault)> {
    faults.retain(|(row, _)| reached.get(*row) == Some(true));
    faults
}

pub fn not([value]: [Term; 1], span: &Range<usize>) -> Result<Term, Error> {
    Ok(Term::strict(Type::Boolean, span, vec![condition(value)?], |values| {
        Ok(Values::from_booleans(values[0].booleans().map(|flags| !flags)?).into())
    }))
}

pub fn connect(either: bool, [left, right]: [Term; 2], span: &Range<usize>) -> Result<Term, Error> {
    let (left, right) = (condition(left)?, condition(right)?);
    Ok(Term::new(Type::Boolean, span.clone(), move |batch| {
        left.run(batch)?.then(|left| {
            let right = right.run(batch)?;
            let (a, b) = (left.booleans()?, right.values.booleans()?);
            let (result, decided) = if either { (a | b, is_true(a)?) } else { (a & b, is_true(&!a)?) };
            Ok(Computed { values: Values::from_booleans(result), faults: on_rows(right.faults, &!decided) })
        })
    }))
}

/// The terms, each converted to the type in which they all meet.
pub fn unify(terms: Vec<Term>, scope: &Scope) -> Result<(Type, Vec<Term>), Error> {
    let kind = terms.iter().try_fold(Type::Empty, |kind, term| {
        let message = || format!("The results must be of one type, but this is {} and another is {kind}.", term.kind);
        kind.common(term.kind).ok_or_else(|| Error::of_types(&term.span, message()))
    })?;
    // Nobody asked for a large integer to be rounded to a float.
    let rules = |term: &Term| {
        if matches!(term.kind, Type::Integer(_)) && !scope.is_ssis() { Rules::LOSSLESS } else { scope.cast_rules() }
    };
    Ok((kind, terms.iter().map(|term| term.clone().converted(kind, rules(term))).collect()))
}

/// `?:` and `CASE`. With a subject, the first term is compared with each test.
pub fn choose(has_subject: bool, mut terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let subject = has_subject.then(|| terms.remove(0));
    let (mut tests, mut results) = (Vec::new(), Vec::new());
    let last = terms.len() - 1;
    for (at, term) in terms.into_iter().enumerate() {
        match &subject {
            _ if at % 2 == 1 || at == last => results.push(term),
            Some(subject) => tests.push(comparable(Comparison::Equal, subject.kind, term, scope)?),
            None => tests.push(condition(term)?),
        }
    }
    let (kind, results) = unify(results, scope)?;
    let null_gives_null = scope.is_ssis();
    Ok(Term::new(kind, span.clone(), move |batch| {
        let subject = subject.as_ref().map(|subject| subject.run(batch)).transpose()?;
        let mut faults = subject.as_ref().map(|subject| subject.faults.clone()).unwrap_or_default();
        let mut values = Values::nulls(kind, batch.height());
        let mut open = BooleanChunked::full(PlSmallStr::EMPTY, true, batch.height());
        for (at, result) in results.iter().enumerate() {
            let mut taken = open.clone();
            if let Some(test) = tests.get(at) {
                let test = test.run(batch)?;
                let passed = match &subject {
                    Some(subject) => flags(Comparison::Equal, &subject.values, &test.values)?,
                    None => test.values.booleans()?.clone(),
                };
                faults.extend(on_rows(test.faults, &open));
                taken = &open & &is_true(&passed)?;
                open = &open & &if null_gives_null { is_true(&!passed)? } else { !&taken };
            }
            if taken.any() {
                let result = result.run(batch)?;
                faults.extend(on_rows(result.faults, &taken));
                values = result.values.or_else(&taken, &values)?;
            }
        }
        Ok(Computed { values, faults })
    }))
}
