//! Calls of a node that is not in the flow: `:LKP.rates(currency, day)` and `:SP.next_number(series)`.

use std::ops::Range;
use std::sync::Arc;

use polars::prelude::PolarsResult;

use super::compile::Compiler;
use super::syntax::Syntax;
use super::term::Term;
use super::tokens::{self, Token};
use super::{Dialect, Error, compare, spell_column};
use crate::spelling::suggest;
use crate::values::{Computed, Field, Outcome, Scalar, Type, Values};

pub type LookUp = dyn Fn(&[Values]) -> PolarsResult<Computed> + Send + Sync;

/// A lookup with its reference in hand, or a procedure.
pub struct Callable {
    /// The name of each argument, and the type of the reference's column that it is compared with.
    pub arguments: Vec<Field>,
    pub kind: Type,
    pub work: Work,
}

pub enum Work {
    /// Makes the kernel for arguments of these types.
    Lookup(Box<dyn Fn(Vec<Type>) -> Box<LookUp> + Send + Sync>),
    /// It may change something, so it is called once for each row that reaches it, in order.
    Procedure(Arc<Procedure>),
}

pub type Procedure = dyn Fn(&[Scalar], &[Type]) -> Outcome<Scalar<'static>> + Send + Sync;

impl Callable {
    /// What comes before its arguments.
    pub fn spelt(&self, name: &str) -> String {
        format!(":{}.{}", if matches!(self.work, Work::Lookup(_)) { "LKP" } else { "SP" }, spell_column(name))
    }

    pub fn signature(&self) -> String {
        format!("({})", self.arguments.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", "))
    }
}

impl Compiler<'_> {
    pub(super) fn call_node(
        &mut self,
        sort: &str,
        name: &str,
        parts: &[Syntax],
        span: &Range<usize>,
    ) -> Result<Term, Error> {
        let lookups = &self.scope.lookups;
        let lookup: Arc<Callable> = lookups.get(name).cloned().ok_or_else(|| {
            let advice = suggest(name, lookups.keys().map(String::as_str));
            Error::new(
                span,
                match sort {
                    "SP" => format!("There is no Stored Procedure node \"{name}\".{advice}"),
                    _ => format!("There is no lookup \"{name}\" with unconnected = true.{advice}"),
                },
            )
        })?;
        if parts.len() != lookup.arguments.len() || !lookup.spelt(name)[1..].starts_with(sort) {
            return Err(Error::new(span, format!("Write it as {}{}.", lookup.spelt(name), lookup.signature())));
        }
        let mut terms = Vec::new();
        for (part, wanted) in parts.iter().zip(&lookup.arguments) {
            let term =
                compare::dated_like(Some(wanted.kind).filter(|kind| kind.has_date()), self.term(part)?, self.scope);
            if term.kind.common(wanted.kind).is_none() {
                let message = format!("The lookup compares this with {}, so it cannot be {}.", wanted.kind, term.kind);
                return Err(Error::of_types(&term.span, message).casting(&term, wanted.kind, self.scope));
            }
            terms.push(term);
        }
        Ok(match &lookup.work {
            Work::Lookup(prepare) => {
                let kernel = prepare(terms.iter().map(|term| term.kind).collect());
                Term::of_columns(lookup.kind, span, terms, kernel)
            }
            Work::Procedure(call) => {
                let call = call.clone();
                Term::serial(lookup.kind, span, terms, move |given| call(given.values, given.kinds))
            }
        })
    }
}

/// The name of each lookup or procedure that the text calls, and where it stands.
pub fn called_lookups(text: &str) -> Vec<(String, Range<usize>)> {
    let tokens = text.contains(':').then(|| tokens::tokens(text, Dialect::Default).ok()).flatten().unwrap_or_default();
    let called = |four: &[(Token, Range<usize>)]| match four {
        [
            (Token::Sign(":"), _),
            (Token::Word(word), _),
            (Token::Sign("."), _),
            (Token::Word(name) | Token::Bracketed(name), span),
        ] if sort_of_call(word).is_some() => Some((name.clone(), span.clone())),
        _ => None,
    };
    tokens.windows(4).filter_map(called).collect()
}

/// The word between the colon and the dot, as it is printed.
pub(super) fn sort_of_call(word: &str) -> Option<&'static str> {
    ["LKP", "SP"].into_iter().find(|sort| word.eq_ignore_ascii_case(sort))
}
