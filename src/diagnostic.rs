//! A message about a package, and the place that it is about.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub node: Option<String>,
    /// A path such as `columns[1].expression`, counted from 0.
    pub property: Option<String>,
    /// The line of the package file.
    pub line: Option<usize>,
    /// The mapplet or other package that the line is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Box<str>>,
    pub message: String,
    /// The row of the node's first input that failed, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Box<Excerpt>>,
}

/// An expression, and the bytes of it that a message points at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub text: String,
    pub span: Range<usize>,
    #[serde(skip)]
    pub fix: Option<Fix>,
}

/// A change to an expression that would likely put it right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub span: Range<usize>,
    pub before: String,
    /// Whether the text in the span stays, between `before` and `after`.
    pub keeps: bool,
    pub after: String,
}

impl Fix {
    /// What takes the place of the span.
    pub fn replacement(&self, text: &str) -> String {
        format!("{}{}{}", self.before, if self.keeps { &text[self.span.clone()] } else { "" }, self.after)
    }

    pub fn applied(&self, text: &str) -> String {
        [&text[..self.span.start], &self.replacement(text), &text[self.span.end..]].concat()
    }
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        let (node, property, line, file, row, excerpt) = Default::default();
        Self { severity, node, property, line, file, message: message.into(), row, excerpt }
    }

    /// That a column goes on in another spelling.
    pub fn taken_for(old: &str, new: &str) -> Self {
        Self::note(format!("The column \"{old}\" is taken for \"{new}\"."))
    }

    /// The name of the column that it says there is not.
    pub fn missing_column(&self) -> Option<&str> {
        Some(self.message.strip_prefix("There is no column \"")?.split_once("\".")?.0)
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    /// For what should never happen.
    pub fn internal(details: impl std::fmt::Display) -> Self {
        Self::error(format!("This is a fault in Flumen, not in your package. Please report it: {details}"))
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn note(message: impl Into<String>) -> Self {
        Self::new(Severity::Note, message)
    }

    pub fn at(self, property: impl Into<String>) -> Self {
        Self { property: Some(property.into()), ..self }
    }

    pub fn on_line(self, line: Option<usize>) -> Self {
        Self { line, ..self }
    }

    pub fn pointing(self, text: &str, span: Range<usize>, fix: Option<Fix>) -> Self {
        Self { excerpt: Some(Box::new(Excerpt { text: text.to_owned(), span, fix })), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The message as a terminal shows it, for the package file of this name.
    pub fn in_file(&self, file: &str) -> String {
        let mut place = Vec::new();
        let other = self.file.as_ref().map(|other| std::path::Path::new(file).with_file_name(&**other));
        let file = other.as_ref().map_or(file.into(), |other| other.to_string_lossy());
        place.extend(self.line.map(|line| format!("{file}:{line}")));
        place.extend(self.node.as_ref().map(|node| format!("node \"{node}\"")));
        place.extend(self.property.as_ref().map(|property| format!("property {property}")));
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        let excerpt = self.excerpt.as_ref().map(|excerpt| format!("\n{excerpt}")).unwrap_or_default();
        match place.is_empty() {
            true => format!("{severity}: {}{excerpt}", self.message),
            false => format!("{severity}: {}\n    {}{excerpt}", place.join(", "), self.message),
        }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const AROUND: usize = 50;
        let (before, after) = self.text.split_at_checked(self.span.start).unwrap_or((&self.text, ""));
        let before: Vec<char> = before.rsplit('\n').next().unwrap_or_default().chars().collect();
        let before: String = before[before.len().saturating_sub(AROUND)..].iter().collect();
        let after: String = after.lines().next().unwrap_or_default().chars().take(2 * AROUND).collect();
        let marked = after.char_indices().take_while(|(at, _)| *at < self.span.len()).count().max(1);
        let indent = unicode_width::UnicodeWidthStr::width(before.as_str());
        write!(f, "      {}\n      {:indent$}{}", format!("{before}{after}").replace('\t', " "), "", "^".repeat(marked))
    }
}
