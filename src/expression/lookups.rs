//! Calls of a lookup that is not in the flow: `:LKP.rates(currency, day)`.

use std::ops::Range;
use std::sync::Arc;

use polars::prelude::PolarsResult;

use super::compile::Compiler;
use super::syntax::Syntax;
use super::term::Term;
use super::tokens::{self, Token};
use super::{Dialect, Error, compare, spell_column};
use crate::spelling::suggest;
use crate::values::{Computed, Field, Type, Values};

pub type LookUp = dyn Fn(&[Values]) -> PolarsResult<Computed> + Send + Sync;

/// A lookup with its reference in hand.
pub struct Callable {
    /// The name of each argument, and the type of the reference's column that it is compared with.
    pub arguments: Vec<Field>,
    pub kind: Type,
    /// Makes the kernel for arguments of these types.
    pub prepare: Box<dyn Fn(Vec<Type>) -> Box<LookUp> + Send + Sync>,
}

impl Callable {
    pub fn signature(&self) -> String {
        format!("({})", self.arguments.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", "))
    }
}

impl Compiler<'_> {
    pub(super) fn look_up(&mut self, name: &str, parts: &[Syntax], span: &Range<usize>) -> Result<Term, Error> {
        let lookups = &self.scope.lookups;
        let lookup: Arc<Callable> = lookups.get(name).cloned().ok_or_else(|| {
            let advice = suggest(name, lookups.keys().map(String::as_str));
            Error::new(span, format!("There is no lookup \"{name}\" with unconnected = true.{advice}"))
        })?;
        if parts.len() != lookup.arguments.len() {
            return Err(Error::new(span, format!("Write it as :LKP.{}{}.", spell_column(name), lookup.signature())));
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
        let kernel = (lookup.prepare)(terms.iter().map(|term| term.kind).collect());
        Ok(Term::of_columns(lookup.kind, span, terms, kernel))
    }
}

/// The name of each lookup that the text calls, and where it stands.
pub fn called_lookups(text: &str) -> Vec<(String, Range<usize>)> {
    let tokens = text.contains(':').then(|| tokens::tokens(text, Dialect::Default).ok()).flatten().unwrap_or_default();
    let called = |four: &[(Token, Range<usize>)]| match four {
        [
            (Token::Sign(":"), _),
            (Token::Word(word), _),
            (Token::Sign("."), _),
            (Token::Word(name) | Token::Bracketed(name), span),
        ] if word.eq_ignore_ascii_case("LKP") => Some((name.clone(), span.clone())),
        _ => None,
    };
    tokens.windows(4).filter_map(called).collect()
}
