//! `AND`, `OR`, `NOT` and the choices. A fault counts only on the rows that reach it.

use std::ops::Range;

use polars::prelude::*;

use super::compare::{self, comparable};
use super::syntax::Comparison;
use super::term::{Reach, Term};
use super::{Error, Scope};
use crate::values::convert::Rules;
use crate::values::{Computed, Scalar, Type, Values};

pub fn condition(term: Term) -> Result<Term, Error> {
    match term.or_typed(Type::Boolean) {
        term if term.kind == Type::Boolean => Ok(term),
        term => {
            let advice =
                if term.kind.is_text() { "To join text, use + or CONCAT." } else { "Compare it with something." };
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

pub fn not([value]: [Term; 1], span: &Range<usize>) -> Result<Term, Error> {
    Ok(Term::each_or_columns(
        Type::Boolean,
        span,
        vec![condition(value)?],
        |given| Ok((!given.values[0].is_true()).into()),
        |values| Ok(Values::from_booleans(values[0].booleans().map(|flags| !flags)?).into()),
    ))
}

/// `OR` if `either`, otherwise `AND`, from left to right until one decides.
pub fn connect(either: bool, terms: Vec<Term>, span: &Range<usize>) -> Result<Term, Error> {
    Ok(Term::lazy(
        Type::Boolean,
        span,
        terms.into_iter().map(condition).collect::<Result<_, _>>()?,
        move |asker| {
            let mut result = Scalar::Flag(!either);
            for at in 0..asker.count() {
                match asker.get(at) {
                    Scalar::Null => result = Scalar::Null,
                    flag if flag.is_true() == either => return flag,
                    _ => {}
                }
            }
            result
        },
        move |terms, reach| {
            terms[1..].iter().try_fold(terms[0].run_in(reach)?, |so_far, next| {
                so_far.then(|left| {
                    let a = left.booleans()?;
                    let right = next.run_in(&reach.only(&!if either { is_true(a)? } else { is_true(&!a)? }))?;
                    let b = right.values.booleans()?;
                    Ok(Computed {
                        values: Values::from_booleans(if either { a | b } else { a & b }),
                        faults: right.faults,
                    })
                })
            })
        },
    ))
}

/// The terms, each converted to the type in which they all meet.
pub fn unify(terms: Vec<Term>, scope: &Scope) -> Result<(Type, Vec<Term>), Error> {
    let has_date = terms.iter().find(|term| term.kind.has_date()).map(|term| term.kind);
    let terms: Vec<Term> = terms.into_iter().map(|term| compare::dated_like(has_date, term, scope)).collect();
    let kind = terms.iter().try_fold(Type::Empty, |kind, term| {
        kind.common(term.kind).ok_or_else(|| {
            let error = Error::of_types(
                &term.span,
                format!("The results must be of one type, but this is {} and another is {kind}.", term.kind),
            );
            match term.constant_text() {
                Some("") if !scope.is_ssis() => error.replacing("For no value, write NULL.", "NULL"),
                _ => error.casting(term, kind, scope),
            }
        })
    })?;
    if scope.is_ssis()
        && matches!(kind, Type::Decimal(_))
        && terms.iter().all(|term| matches!(term.kind, Type::Integer(_)))
    {
        return Err(Error::of_types(&terms[0].span, "DT_UI8 does not mix with signed integers. Cast one side."));
    }
    let kind = if kind.is_text() { Type::Text { length: kind.length(), code_page: None } } else { kind };
    // Nobody asked for a large integer to be rounded to a float.
    let rules = |term: &Term| {
        if matches!(term.kind, Type::Integer(_)) && !scope.is_ssis() { Rules::LOSSLESS } else { scope.cast_rules() }
    };
    Ok((kind, terms.iter().map(|term| term.clone().converted(kind, rules(term))).collect()))
}

/// What decides between the results of a choice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tests {
    Conditions,
    /// SSIS's `?:`, where a NULL condition gives NULL.
    KnownConditions,
    /// Values that the first term is compared with.
    Values,
    /// As `Values`, and NULL matches NULL.
    ValuesOrNull,
}

/// The terms are the subject if there is one, tests and results in turn, and the result for all other rows.
pub fn choose(how: Tests, mut terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let subject = matches!(how, Tests::Values | Tests::ValuesOrNull).then(|| terms.remove(0));
    let (mut tests, mut results) = (Vec::new(), Vec::new());
    let last = terms.len() - 1;
    for (at, term) in terms.into_iter().enumerate() {
        match &subject {
            _ if at % 2 == 1 || at == last => results.push(term),
            Some(subject) => tests.push(comparable(Comparison::Equal, subject, term, scope)?),
            None => tests.push(condition(term)?),
        }
    }
    let (kind, results) = unify(results, scope)?;
    let (first_test, first_result) = (usize::from(subject.is_some()), usize::from(subject.is_some()) + tests.len());
    let terms: Vec<Term> = subject.into_iter().chain(tests).chain(results).collect();
    let kinds: Vec<Type> = terms.iter().map(|term| term.kind).collect();
    Ok(Term::lazy(
        kind,
        span,
        terms,
        move |asker| {
            let subject = (first_test == 1).then(|| asker.get(0));
            for at in first_test..first_result {
                let passed = match (asker.get(at), &subject) {
                    (Scalar::Null, None) if how == Tests::KnownConditions => return Scalar::Null,
                    (test, None) => test.is_true(),
                    (Scalar::Null, Some(Scalar::Null)) => how == Tests::ValuesOrNull,
                    (test, Some(subject)) => compare::is_same((subject, kinds[0]), (&test, kinds[at])),
                };
                if passed {
                    return asker.get(first_result + at - first_test);
                }
            }
            asker.get(asker.count() - 1)
        },
        move |terms, reach| {
            let subject = terms[..first_test].first().map(|subject| subject.run_in(reach)).transpose()?;
            choose_columns(how, subject, &terms[first_test..first_result], &terms[first_result..], reach)
        },
    ))
}

fn choose_columns(
    how: Tests,
    subject: Option<Computed>,
    tests: &[Term],
    results: &[Term],
    reach: &Reach,
) -> PolarsResult<Computed> {
    let (subject, mut faults) = subject.map_or((None, Vec::new()), |subject| (Some(subject.values), subject.faults));
    let mut values = Values::nulls(results[0].kind, reach.rows.len());
    let mut open = reach.rows.clone();
    for (at, result) in results.iter().enumerate() {
        let mut taken = open.clone();
        if let Some(test) = tests.get(at) {
            let test = test.run_in(&reach.only(&open))?;
            let mut passed = match &subject {
                Some(subject) => compare::flags(Comparison::Equal, subject, &test.values)?,
                None => test.values.booleans()?.clone(),
            };
            if let Some(subject) = subject.as_ref().filter(|_| how == Tests::ValuesOrNull) {
                passed = passed | (subject.series.is_null() & test.values.series.is_null());
            }
            faults.extend(test.faults);
            taken = &open & &is_true(&passed)?;
            open = &open & &if how == Tests::KnownConditions { is_true(&!passed)? } else { !&taken };
        }
        if taken.any() {
            let result = result.run_in(&reach.only(&taken))?;
            faults.extend(result.faults);
            values = result.values.or_else(&taken, &values)?;
        }
    }
    Ok(Computed { values, faults })
}

/// The first value that is not NULL.
pub fn coalesce(terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let (kind, terms) = unify(terms, scope)?;
    Ok(Term::lazy(
        kind,
        span,
        terms,
        |asker| (0..asker.count()).map(|at| asker.get(at)).find(|value| !value.is_null()).unwrap_or_default(),
        |terms, reach| {
            let mut result = terms[0].run_in(reach)?;
            for term in &terms[1..] {
                let missing = result.values.series.is_null();
                let other = term.run_in(&reach.only(&missing))?;
                result.faults.extend(other.faults);
                result.values = other.values.or_else(&missing, &result.values)?;
            }
            Ok(result)
        },
    ))
}

/// The first value, or the second where the first has an error. An abort is not caught.
pub fn rescue(terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let (kind, terms) = unify(terms, scope)?;
    let term = Term::lazy(
        kind,
        span,
        terms,
        |asker| asker.attempt(0).unwrap_or_else(|| asker.get(1)),
        |terms, reach| {
            let mut tried = terms[0].run_in(reach)?;
            let (mut failed, mut aborted) = (vec![false; reach.rows.len()], vec![false; reach.rows.len()]);
            for (row, fault) in tried.faults.iter().filter(|(_, fault)| !fault.is_truncation()) {
                aborted[*row] |= fault.is_abort() && !failed[*row];
                failed[*row] = !aborted[*row];
            }
            tried.faults.retain(|(row, _)| !failed[*row]);
            let failed = BooleanChunked::from_slice(PlSmallStr::EMPTY, &failed);
            let other = terms[1].run_in(&reach.only(&failed))?;
            tried.faults.extend(other.faults);
            Ok(Computed { values: other.values.or_else(&failed, &tried.values)?, faults: tried.faults })
        },
    );
    Ok(Term { doom: None, ..term })
}
