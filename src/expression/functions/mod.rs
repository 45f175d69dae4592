//! The functions. Each is declared once; checking, help and the reference page follow from that.

mod dates;
mod nulls;
mod numbers;
mod texts;

use std::ops::Range;

use polars::prelude::PolarsResult;

use super::term::Term;
use super::{Error, Scope};
use crate::spelling::closest;
use crate::values::{Computed, Fault, Type, Values, Width, code};

pub struct Function {
    /// The name and its arguments, as help shows them.
    pub signature: &'static str,
    pub help: &'static str,
    /// An expression, and what `flumen eval` prints for it.
    pub example: (&'static str, &'static str),
    takes: &'static [Want],
    build: fn(Call) -> Result<Term, Error>,
}

/// The functions under the headings that help uses.
pub const GROUPS: [(&str, &[Function]); 4] = [
    ("Text", texts::FUNCTIONS),
    ("Numbers", numbers::FUNCTIONS),
    ("Dates", dates::FUNCTIONS),
    ("NULL", nulls::FUNCTIONS),
];

pub fn all() -> impl Iterator<Item = &'static Function> {
    GROUPS.iter().flat_map(|(_, functions)| *functions)
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Want {
    Any,
    Text,
    Number,
    Whole,
    Moment,
    /// Last in a list: the argument before it may be repeated.
    More,
}

impl Want {
    fn fit(self, term: Term, function: &Function) -> Result<Term, Error> {
        let (typical, wanted, fits): (_, _, fn(Type) -> bool) = match self {
            Self::Any | Self::More => return Ok(term),
            Self::Text => (Type::TEXT, "text", Type::is_text),
            Self::Number => (Type::INTEGER, "a number", Type::is_number),
            Self::Whole => (Type::INTEGER, "a whole number", |kind| kind.exact().is_some_and(|exact| exact.scale == 0)),
            Self::Moment => (Type::DATETIME, "a date or time", Type::is_temporal),
        };
        let term = term.or_typed(typical);
        if fits(term.kind) {
            return Ok(term);
        }
        let cast = match self {
            Self::Text => "(DT_WSTR,50)",
            Self::Number => "(DT_NUMERIC,18,2)",
            Self::Moment => "(DT_DBDATE)",
            _ => "(DT_I8)",
        };
        let message = format!(
            "{} needs {wanted} here, not {}. Put a cast such as {cast} before it.",
            function.signature, term.kind
        );
        Err(Error::of_types(&term.span, message))
    }
}

/// A call whose arguments are what the function takes.
struct Call<'a> {
    arguments: Vec<Term>,
    scope: &'a Scope,
    span: &'a Range<usize>,
}

impl Call<'_> {
    fn gives(
        self,
        kind: Type,
        kernel: impl Fn(&[Values], Type) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> Result<Term, Error> {
        Ok(Term::strict(kind, self.span, self.arguments, move |values| kernel(values, kind)))
    }

    /// As `gives`, for a count or a position: `DT_I4` in SSIS, otherwise an integer.
    fn counts(
        self,
        kernel: impl Fn(&[Values], Type) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> Result<Term, Error> {
        let kind = if self.scope.is_ssis() { Type::Integer(Width::I4) } else { Type::INTEGER };
        self.gives(kind, kernel)
    }
}

pub(super) fn call(name: &str, arguments: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let Some(function) = all().find(|function| function.name().eq_ignore_ascii_case(name)) else {
        let advice = closest(name, all().map(Function::name)).map(|name| format!(" Did you mean {name}?"));
        let span = span.start..span.start + name.len();
        return Err(Error::new(&span, format!("There is no function {name}.{}", advice.unwrap_or_default())));
    };
    let (takes, open_ended) = match function.takes {
        [takes @ .., Want::More] => (takes, true),
        takes => (takes, false),
    };
    if arguments.len() < takes.len() || (arguments.len() > takes.len() && !open_ended) {
        let given = crate::values::format::counted(arguments.len() as u64, "argument");
        return Err(Error::new(span, format!("This call has {given}. Write it as {}.", function.signature)));
    }
    let wants = takes.iter().chain(takes.last().into_iter().cycle());
    let arguments = arguments.into_iter().zip(wants).map(|(term, want)| want.fit(term, function));
    (function.build)(Call { arguments: arguments.collect::<Result<_, _>>()?, scope, span })
}

/// A count or position of at least `least`.
fn at_least(least: i128, value: i128, what: &str) -> Result<usize, Fault> {
    match value >= least {
        true => Ok(usize::try_from(value).unwrap_or(usize::MAX)),
        false => Err(Fault::new(code::FUNCTION_FAILED, format!("{what} is {value}, but must be at least {least}"))),
    }
}
