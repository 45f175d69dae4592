//! Checks a call against a function's declaration.

use std::ops::Range;

use super::{Function, all, named};
use crate::expression::compile::Compiler;
use crate::expression::syntax::{Form, Syntax};
use crate::expression::term::{Given, Term};
use crate::expression::{Error, Scope, compare};
use crate::spelling::closest;
use crate::values::convert::Rules;
use crate::values::format::counted;
use crate::values::{Fault, Outcome, Places, Scalar, Type, code};

/// What an argument must be. The last in a list serves for all that follow it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Want {
    Any,
    /// Anything, made text the way a preview shows it.
    Shown,
    Text,
    TextOrBytes,
    Number,
    Whole,
    /// A date, a time, or both.
    Moment,
    /// A date, with or without a time.
    Dated,
    /// A number, text, date or time.
    Ordered,
    Condition,
    /// A condition, or a number that is true unless it is 0.
    Flag,
    /// The name of a date's part. SQL writes it without quotes.
    Part,
}

impl Want {
    pub(super) fn fit(self, term: Term, signature: &str, scope: &Scope) -> Result<Term, Error> {
        let (typical, wanted, fits): (_, _, fn(Type) -> bool) = match self {
            Self::Any => return Ok(term),
            Self::Shown => return Ok(term.shown()),
            Self::Text | Self::Part => (Type::TEXT, "text", Type::is_text),
            Self::TextOrBytes => (Type::TEXT, "text", |kind| kind.is_text() || matches!(kind, Type::Binary { .. })),
            Self::Number => (Type::decimal(18, 2, Places::Fixed), "a number", Type::is_number),
            Self::Whole => (Type::INTEGER, "a whole number", |kind| kind.exact().is_some_and(|exact| exact.scale == 0)),
            Self::Moment => (Type::Date, "a date or time", Type::is_temporal),
            Self::Dated => (Type::Date, "a date", Type::has_date),
            Self::Ordered => (Type::Empty, "a number, text or date", |kind| {
                kind.is_number() || kind.is_text() || kind.is_temporal() || kind == Type::Empty
            }),
            Self::Condition | Self::Flag => (Type::Boolean, "a condition", |kind| kind == Type::Boolean),
        };
        let term = term.or_typed(if self == Self::Number { Type::INTEGER } else { typical });
        let term = match self {
            _ if fits(term.kind) => term,
            Self::Moment | Self::Dated => compare::dated_like(Some(typical), term, scope),
            Self::Flag if term.kind.is_number() => term.converted(typical, Rules::LOSSLESS),
            // Whether a float or a decimal is whole, only its row can say.
            Self::Whole if term.kind.is_number() && !scope.is_ssis() => {
                Some(term.clone().converted(typical, Rules::LOSSLESS))
                    .filter(|whole| whole.doom.is_none())
                    .unwrap_or(term)
            }
            _ => term,
        };
        if fits(term.kind) {
            return Ok(term);
        }
        let error = Error::of_types(&term.span, format!("{signature} needs {wanted} here, not {}.", term.kind));
        let is_number_for_date = typical == Type::Date && term.kind.is_number();
        Err(if typical == Type::Boolean || is_number_for_date { error } else { error.casting(&term, typical, scope) })
    }
}

/// A call whose arguments are what the function takes.
pub struct Call<'c, 'a> {
    pub arguments: Vec<Term>,
    pub scope: &'a Scope,
    pub span: &'c Range<usize>,
    /// The name that it was called by, and its arguments as they were written.
    pub name: &'c str,
    pub parts: &'c [Syntax],
    pub compiler: &'c mut Compiler<'a>,
}

impl Call<'_, '_> {
    /// NULL where any argument is, and otherwise what the kernel gives.
    pub fn gives(
        self,
        kind: Type,
        kernel: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static,
    ) -> Result<Term, Error> {
        Ok(Term::each(kind, self.span, self.arguments, kernel))
    }

    /// As `gives`, for a kernel that looks at NULL itself.
    pub fn always_gives(
        self,
        kind: Type,
        kernel: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static,
    ) -> Result<Term, Error> {
        Ok(Term::strict(kind, self.span, self.arguments, kernel))
    }

    /// As `gives`, for a count or a position.
    pub fn counts(
        self,
        kernel: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static,
    ) -> Result<Term, Error> {
        let kind = self.scope.count_type();
        self.gives(kind, kernel)
    }

    /// An argument that must be the same text in every row.
    pub fn fixed_text(&self, at: usize, what: &str) -> Result<&str, Error> {
        let term = &self.arguments[at];
        term.constant_text()
            .ok_or_else(|| Error::new(&term.span, format!("Write {what} in quotes. It cannot come from a column.")))
    }

    /// An argument that must be the same whole number in every row.
    pub fn fixed_whole(&self, at: usize, what: &str, allowed: std::ops::RangeInclusive<i64>) -> Result<i64, Error> {
        let term = &self.arguments[at];
        let value = term.constant_whole().and_then(|value| i64::try_from(value).ok());
        value.filter(|value| allowed.contains(value)).ok_or_else(|| {
            let most = if *allowed.end() == i64::MAX { "up".to_owned() } else { format!("to {}", allowed.end()) };
            Error::new(&term.span, format!("{what} must be a fixed number from {} {most}.", allowed.start()))
        })
    }
}

/// Functions that people look for, where the nearest spelling would mislead.
const OTHERS: [(&str, &str); 6] = [
    ("ISNUMBER", "To test text, use IS_NUMBER. For ISNUMBER(SEARCH(…)), write SEARCH(…) > 0."),
    ("CONVERT TRY_CONVERT", "Write CAST(value AS type), or use TO_DATE or TO_CHAR with a format."),
    ("VLOOKUP XLOOKUP HLOOKUP LOOKUP INDEX MATCH", "Use a Lookup node."),
    (
        "SUMIF SUMIFS COUNTIF COUNTIFS AVERAGEIF",
        "SUM, COUNT and AVG take a condition, in an Aggregate or a Derived Column.",
    ),
    ("COLLECT_LIST COLLECT_MAP", "There are no list columns. In an Aggregate, JOIN_TEXT gives the values as text."),
    ("YEARFRAC MONTHS_BETWEEN", "Use DATE_DIFF(end, start, unit)."),
];

/// What to use in place of a function that other tools have.
pub fn elsewhere(name: &str) -> Option<&'static str> {
    OTHERS
        .iter()
        .find(|(names, _)| names.split(' ').any(|known| known.eq_ignore_ascii_case(name)))
        .map(|(_, advice)| *advice)
}

pub fn call(compiler: &mut Compiler, name: &str, parts: &[Syntax], span: &Range<usize>) -> Result<Term, Error> {
    if let Some(total) = super::groups::call(compiler, name, parts, span)? {
        return Ok(total);
    }
    let (scope, namesakes) = (compiler.scope, named(name).collect::<Vec<_>>());
    if namesakes.is_empty() {
        let error = Error::new(&name_in(span, name), format!("There is no function {name}."));
        if let Some(advice) = elsewhere(name) {
            return Err(Error { message: format!("{} {advice}", error.message), ..error });
        }
        return Err(match closest(name, all().flat_map(Function::names)) {
            Some(near) => error.replacing(&format!("Did you mean {near}?"), near),
            None => error,
        });
    }
    let mut terms = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        terms.push(match &part.form {
            Form::Column { source: None, name }
                if namesakes[0].takes.get(at) == Some(&Want::Part) && !scope.is_ssis() =>
            {
                Term::literal(Type::TEXT, &**name, &part.span)
            }
            _ => compiler.term(part)?,
        });
    }
    let mut misfit: Option<Error> = None;
    for function in namesakes.iter().filter(|function| (function.arity().0..=function.arity().1).contains(&parts.len()))
    {
        let (signature, wants) =
            (function.signature(name), function.takes.iter().chain(function.takes.last().into_iter().cycle()));
        let arguments = terms.iter().zip(wants).map(|(term, want)| want.fit(term.clone(), &signature, scope));
        let error = match arguments.collect() {
            Ok(arguments) => match (function.build)(Call { arguments, scope, span, name, parts, compiler }) {
                // A column with no values fits every namesake, so the other arguments have to decide.
                Err(error) if terms.first().is_some_and(|first| first.kind == Type::Empty) => error,
                decided => return decided,
            },
            Err(error) => error,
        };
        // The one that fitted furthest is likely the one that was meant.
        misfit = misfit.filter(|known| known.span.start >= error.span.start).or(Some(error));
    }
    Err(misfit.unwrap_or_else(|| {
        let signatures: indexmap::IndexSet<_> = namesakes.iter().map(|function| function.signature(name)).collect();
        let hint = match (name, parts.len()) {
            ("ISNULL", 2) => " To replace NULL, use COALESCE.",
            ("SUBSTRING", 2) => " For the rest of the text, use SUBSTR.",
            _ => "",
        };
        Error::new(
            span,
            format!(
                "This call has {}. Write it as {}.{hint}",
                counted(parts.len() as u64, "argument"),
                Vec::from_iter(signatures).join(" or ")
            ),
        )
    }))
}

fn name_in(call: &Range<usize>, name: &str) -> Range<usize> {
    call.start..call.start + name.len()
}

/// A count or position of at least `least`.
pub fn at_least(least: i128, value: i128, what: &str) -> Result<usize, Fault> {
    match value >= least {
        true => Ok(usize::try_from(value).unwrap_or(usize::MAX)),
        false => Err(failed(format!("{what} is {value}, but must be at least {least}"))),
    }
}

pub fn failed(reason: String) -> Fault {
    Fault::new(code::FUNCTION_FAILED, reason)
}

/// Digits that the type has room for.
pub fn fitted(digits: Option<i128>, kind: Type, what: impl FnOnce() -> String) -> Outcome<Scalar<'static>> {
    let too_large = || Fault::new(code::FUNCTION_OVERFLOW, format!("{} does not fit in {kind}", what()));
    Ok(digits.filter(|digits| kind.holds(*digits)).ok_or_else(too_large)?.into())
}
