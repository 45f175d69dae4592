//! Why an expression cannot be compiled, where, and what would put it right.

use std::ops::Range;

use super::assist::{Piece, pieces};
use super::term::Term;
use super::{Scope, Setting, spell_column};
use crate::diagnostic::{Diagnostic, Fix, Severity};
use crate::values::convert::{self, Rules};
use crate::values::{Places, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    /// The bytes of the expression that are at fault.
    pub span: Range<usize>,
    /// Other column types could make it right.
    pub about_types: bool,
    pub fix: Option<Box<Fix>>,
}

impl Error {
    pub(super) fn new(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: span.clone(), about_types: false, fix: None }
    }

    pub(super) fn of_types(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { about_types: true, ..Self::new(span, message) }
    }

    /// From a reason, which is worded to follow a colon.
    pub(super) fn because(span: &Range<usize>, reason: &str) -> Self {
        let mut characters = reason.chars();
        Self::new(span, format!("{}{}.", characters.next().unwrap_or_default().to_uppercase(), characters.as_str()))
    }

    fn with_fix(self, advice: &str, fix: Fix) -> Self {
        Self { message: format!("{} {advice}", self.message).trim().to_owned(), fix: Some(Box::new(fix)), ..self }
    }

    /// Suggests other text for the part that is at fault.
    pub(super) fn replacing(self, advice: &str, text: impl Into<String>) -> Self {
        let fix = Fix { span: self.span.clone(), before: text.into(), keeps: false, after: String::new() };
        self.with_fix(advice, fix)
    }

    /// Suggests putting text around a part.
    pub(super) fn wrapping(self, advice: &str, span: &Range<usize>, before: &str, after: &str) -> Self {
        self.with_fix(
            advice,
            Fix { span: span.clone(), before: before.to_owned(), keeps: true, after: after.to_owned() },
        )
    }

    /// Suggests the cast that gives a term the family of `wanted`.
    pub(super) fn casting(self, term: &Term, wanted: Type, scope: &Scope) -> Self {
        let to = match wanted {
            Type::Text { .. } if scope.is_ssis() => Type::Text { length: Some(50), code_page: None },
            Type::Text { .. } => Type::TEXT,
            Type::Decimal(exact) => Type::decimal(18, exact.scale.clamp(2, 10), Places::Fixed),
            other => other,
        };
        let would_fail = || term.constant.is_some() && term.clone().converted(to, Rules::LOSSLESS).constant.is_none();
        let (before, after) = match to {
            _ if !convert::allowed(term.kind, to) || would_fail() => return self,
            _ if scope.is_ssis() => (format!("({})(", to.ssis_name()), ")".to_owned()),
            // Unlike a cast, this rounds nothing.
            Type::Integer(_) | Type::Decimal(_) if term.kind.is_text() => ("TO_DECIMAL(".to_owned(), ")".to_owned()),
            _ => ("CAST(".to_owned(), format!(" AS {to})")),
        };
        self.wrapping(&format!("Convert it: {before}…{after}."), &term.span, &before, &after)
    }

    /// The likelier cause, if a column's name stands at the error without its brackets, or in quotes.
    pub(super) fn or_unbracketed(self, text: &str, setting: &Setting) -> Self {
        if text.len() > super::parser::MAX_LENGTH {
            return self;
        }
        let pieces = pieces(text, setting.scope.dialect);
        let is_near = |span: &Range<usize>| span.start <= self.span.end && self.span.start <= span.end + 1;
        let is_bare = |piece: &Piece, span: &Range<usize>| {
            !matches!(piece, Piece::Text | Piece::Comment) && !text[span.clone()].starts_with('[')
        };
        let starts: Vec<usize> =
            pieces.iter().filter(|(piece, span)| is_bare(piece, span)).map(|(_, span)| span.start).collect();
        let mut found = Vec::new();
        for name in
            setting.schema.names().filter(|name| spell_column(name) != *name && name.contains(char::is_alphabetic))
        {
            let nearby = starts.iter().skip_while(|start| **start + name.len() + 1 < self.span.start);
            let spans = nearby.map(|start| *start..start + name.len()).take_while(|span| span.start <= self.span.end);
            found.extend(spans.filter(is_near).filter_map(|span| {
                let ends = !text.get(span.end..)?.starts_with(char::is_alphanumeric);
                (ends && text[span.clone()].to_lowercase() == name.to_lowercase()).then_some((span, name))
            }));
        }
        let quoted = || {
            let near = pieces.iter().filter(|(piece, span)| *piece == Piece::Text && is_near(span) && self.about_types);
            near.into_iter().find_map(|(_, span)| {
                Some((span.clone(), &*setting.schema.get(text.get(span.start + 1..span.end - 1)?)?.name))
            })
        };
        let (span, name, problem) = match found.into_iter().max_by_key(|(span, _)| span.len()) {
            Some((span, name)) => (span, name, "This column's name needs brackets."),
            None => match quoted() {
                Some((span, name)) => (span, name, "In quotes this is text, not the column."),
                None => return self,
            },
        };
        let error = Self { about_types: self.about_types && problem.starts_with("In"), ..Self::new(&span, problem) };
        error.replacing(&format!("Write {}.", spell_column(name)), spell_column(name))
    }

    pub fn diagnostic(self, severity: Severity, text: &str) -> Diagnostic {
        Diagnostic::new(severity, self.message).pointing(text, self.span, self.fix.map(|fix| *fix))
    }
}
