//! `%name%`: one formula for many columns. Macros are written out before types are checked.

use std::collections::HashSet;
use std::ops::Range;

use super::compile::Compiler;
use super::logic::{self, Tests};
use super::syntax::{Arithmetic, Fold, Form, Operator, Syntax};
use super::term::Term;
use super::{Error, Formula, functions};
use crate::spelling::suggest;
use crate::values::format::Cells;
use crate::values::{Type, Values};

#[derive(Clone)]
pub struct Macro {
    pub name: String,
    pub members: Vec<Member>,
}

#[derive(Clone)]
pub struct Member {
    /// What stands for the macro in a column's name.
    pub label: String,
    /// `None` for the column that the label names.
    value: Option<Values>,
}

impl Member {
    pub fn column(name: &str) -> Self {
        Self { label: name.to_owned(), value: None }
    }

    /// The value of a formula that reads no column.
    pub fn constant(formula: &Formula) -> Self {
        let value = formula.term.constant.clone().unwrap_or_else(|| Values::nulls(Type::Empty, 1));
        let label = Cells::new(&value).ok().and_then(|cells| cells.text(0));
        Self { label: label.unwrap_or_else(|| "NULL".to_owned()), value: Some(value) }
    }
}

/// A column that a name such as `%m%_out` stands for.
pub struct Instance<'a> {
    pub name: String,
    /// The member of each macro in the name.
    pub members: Vec<(&'a str, usize)>,
}

/// One column for each member of the macros in `name`, or the one column of that very name.
pub fn instances<'a>(name: &str, macros: &'a [Macro]) -> Result<Vec<Instance<'a>>, String> {
    let spelt = |known: &Macro| format!("%{}%", known.name);
    let used: Vec<&Macro> = macros.iter().filter(|known| name.contains(&spelt(known))).collect();
    let instance = |at: usize| Instance {
        name: used.iter().fold(name.to_owned(), |name, known| name.replace(&spelt(known), &known.members[at].label)),
        members: used.iter().map(|known| (known.name.as_str(), at)).collect(),
    };
    let (instances, mut names) = ((0..in_step(&used)?.unwrap_or(1)).map(instance).collect::<Vec<_>>(), HashSet::new());
    match instances.iter().find(|instance| !names.insert(instance.name.clone())) {
        Some(twice) => Err(format!("Two members would make a column called \"{}\".", twice.name)),
        None => Ok(instances),
    }
}

/// Macros that are used together advance together, so they need as many members each.
fn in_step(macros: &[&Macro]) -> Result<Option<usize>, String> {
    let Some(first) = macros.first() else { return Ok(None) };
    match macros.iter().find(|other| other.members.len() != first.members.len()) {
        Some(other) => Err(format!(
            "%{}% and %{}% are used together, so they need as many members each, but have {} and {}.",
            first.name,
            other.name,
            first.members.len(),
            other.members.len()
        )),
        None => Ok(Some(first.members.len())),
    }
}

/// Whether an expression could spell a macro of this name.
pub fn is_name(name: &str) -> bool {
    matches!(super::parse(&format!("%{name}%"), super::Dialect::Default), Ok(Syntax { form: Form::Macro(read), .. }) if read == name)
}

/// The macros in a tree, without those of a fold inside it.
fn uses<'s>(syntax: &'s Syntax, found: &mut Vec<(&'s str, &'s Range<usize>)>) {
    match &syntax.form {
        Form::Macro(name) => found.push((name, &syntax.span)),
        Form::Apply(_, parts) | Form::Call(_, parts) => parts.iter().for_each(|part| uses(part, found)),
        _ => {}
    }
}

impl<'a> Compiler<'a> {
    fn find_macro(&self, name: &str, span: &Range<usize>) -> Result<&'a Macro, Error> {
        let macros = self.setting.macros;
        macros.iter().find(|known| known.name == name).ok_or_else(|| {
            let advice = match macros {
                [] => " A Derived Column declares them in macros.".to_owned(),
                _ => suggest(name, macros.iter().map(|known| known.name.as_str())),
            };
            Error::new(span, format!("There is no macro \"{name}\".{advice}"))
        })
    }

    pub fn member(&mut self, name: &str, span: &Range<usize>) -> Result<Term, Error> {
        let known = self.find_macro(name, span)?;
        let Some((_, at)) = self.members.iter().rfind(|(bound, _)| *bound == name) else {
            let message = format!(
                "%{name}% stands for several values. For a column from each, put %{name}% in the column's name too. For one from all, put a fold such as %OPR_SUM[…]% around it."
            );
            return Err(Error::new(span, message));
        };
        match &known.members[*at] {
            Member { value: Some(value), .. } => Ok(Term::constant(value.clone(), span)),
            Member { label, .. } => self.column(None, label, span),
        }
    }

    /// Runs over the macros that the column's name leaves open, or else over those that it has.
    pub fn fold(&mut self, fold: Fold, parts: &[Syntax], span: &Range<usize>) -> Result<Term, Error> {
        let (repeated, last) = parts.split_at(if fold == Fold::Choose { 2 } else { 1 });
        let mut found = Vec::new();
        repeated.iter().for_each(|part| uses(part, &mut found));
        let mut macros =
            found.into_iter().map(|(name, span)| self.find_macro(name, span)).collect::<Result<Vec<_>, _>>()?;
        let is_open = |known: &&Macro| self.members.iter().all(|(bound, _)| *bound != known.name);
        if macros.iter().any(is_open) {
            macros.retain(is_open);
        }
        let count = in_step(&macros).map_err(|message| Error::new(span, message))?;
        let count = count.ok_or_else(|| Error::new(span, "This needs a macro inside it, such as %name%."))?;
        let (mut terms, outer) = (Vec::new(), self.members.len());
        for at in 0..count {
            self.members.extend(macros.iter().map(|known| (known.name.as_str(), at)));
            for part in repeated {
                terms.push(self.term(part)?);
            }
            self.members.truncate(outer);
        }
        match fold {
            Fold::Choose => {
                terms.push(self.term(&last[0])?);
                logic::choose(Tests::Conditions, terms, self.scope, span)
            }
            Fold::Sum if terms.is_empty() => Ok(Term::literal(self.scope.count_type(), 0_i64, span)),
            Fold::Sum => self.sum(&terms, span),
            Fold::Concat => Ok(functions::concat(terms, span)),
            Fold::ConcatDelimited => {
                let separated = terms.into_iter().flat_map(|term| [Term::literal(Type::TEXT, ",", span), term]);
                Ok(functions::concat(separated.skip(1).collect(), span))
            }
        }
    }

    /// Adds in halves, so that a thousand columns make a shallow tree.
    fn sum(&self, terms: &[Term], span: &Range<usize>) -> Result<Term, Error> {
        let (left, right) = match terms {
            [one] => return Ok(one.clone()),
            _ => terms.split_at(terms.len().div_ceil(2)),
        };
        self.apply(Operator::Arithmetic(Arithmetic::Add), vec![self.sum(left, span)?, self.sum(right, span)?], span)
    }
}
