//! Finds the records in some bytes, and the fields of each.

use std::borrow::Cow;

use super::scan::Scanner;
use super::{Delimited, Fixed, LineEnd, Tape};
use crate::formats::Reason;
use crate::formats::text::checked;
use crate::values::guess::Class;

#[derive(Clone, Debug)]
pub enum Syntax {
    Delimited(Box<Delimited>),
    Fixed(Fixed),
    Tape(Tape),
}

/// Where a field's text lies, without its quotes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    start: u32,
    end: u32,
    pub class: Class,
    /// It holds doubled quotes or escapes.
    pub escaped: bool,
    /// It is part of a merged cell that starts further left. That names a column too, but is only one value.
    pub is_beside: bool,
}

impl Span {
    pub fn new(start: usize, end: usize, class: Class) -> Self {
        Self { start: start as u32, end: end as u32, class, escaped: false, is_beside: false }
    }

    pub fn has_text(self) -> bool {
        self.start < self.end && !self.is_beside
    }

    /// Empty, or only spaces without quotes.
    pub fn is_blank(self, text: &str) -> bool {
        self.raw(text)
            .is_none_or(|raw| self.class != Class::Quoted && raw.bytes().all(|byte| matches!(byte, b' ' | b'\t')))
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.is_beside || self.start == self.end && self.class == Class::Bare
    }

    /// `None` for NULL.
    #[inline(always)]
    pub fn raw(self, text: &str) -> Option<&str> {
        (!self.is_null()).then(|| self.shown(text))
    }

    pub fn shown(self, text: &str) -> &str {
        &text[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub start: usize,
    /// Before its line end.
    pub end: usize,
    /// After its line end.
    pub next: usize,
    /// How many fields it has. Past the limit for columns, they are only counted.
    pub width: usize,
    /// Its fields cannot be told apart to the end.
    pub is_broken: bool,
    /// It holds line ends before its own.
    pub is_tall: bool,
    pub line: u64,
}

impl Syntax {
    /// Reads the record at `start`. `None` if it may go on beyond these bytes, which are not the `last`.
    pub fn record(&self, bytes: &[u8], start: usize, last: bool, fields: &mut Vec<Span>) -> Option<Record> {
        fields.clear();
        match self {
            Self::Delimited(delimited) => delimited.record(bytes, start, last, fields),
            Self::Fixed(fixed) => fixed.record(bytes, start, last, fields),
            Self::Tape(tape) => tape.record(bytes, start, fields),
        }
    }

    pub(super) fn scanner(&self) -> Option<Scanner> {
        if let Self::Delimited(delimited) = self { delimited.scanner() } else { None }
    }

    pub fn line_end(&self) -> Option<&LineEnd> {
        match self {
            Self::Delimited(delimited) => Some(&delimited.line_end),
            Self::Fixed(fixed) => fixed.line_end.as_ref(),
            Self::Tape(_) => None,
        }
    }

    /// How many bytes, of some that begin with a record and are not the last, make whole records.
    pub fn whole_records(&self, bytes: &[u8]) -> usize {
        let (scanner, mut done, mut fields) = (self.scanner(), 0, Vec::new());
        loop {
            done = scanner.map_or(done, |scanner| scanner.plain_lines(bytes, done));
            match self.record(bytes, done, false, &mut fields) {
                Some(record) => done = record.next,
                None => return done,
            }
        }
    }

    /// Without line ends, a record counts as a line.
    pub fn lines_in(&self, bytes: &[u8]) -> u64 {
        self.line_end().map(|line_end| line_end.count(bytes)).unwrap_or_else(|| {
            let mut fields = Vec::new();
            let next = |at: &usize| self.record(bytes, *at, false, &mut fields).map(|record| record.next);
            std::iter::successors(Some(0), next).count() as u64 - 1
        })
    }

    pub fn records<'a>(&'a self, bytes: &'a [u8], line: u64) -> Result<Records<'a>, Reason> {
        let text = checked(bytes, line, |sound| self.lines_in(sound))?;
        Ok(Records { syntax: self, text, at: 0, line, fields: Vec::new() })
    }

    pub fn text<'a>(&self, span: Span, text: &'a str) -> Option<Cow<'a, str>> {
        let raw = span.raw(text)?;
        Some(match self {
            Self::Delimited(delimited) if span.escaped => delimited.unescaped(raw, span.class == Class::Quoted).into(),
            _ => raw.into(),
        })
    }

    /// Why a record is broken.
    pub fn breakage(&self, record: Record, text: &str) -> String {
        match self {
            Self::Delimited(_) => format!(
                "the quote that opens field {} does not close at the end of it (check quote and escape)",
                record.width + 1
            ),
            Self::Fixed(fixed) => {
                let what = if fixed.is_guessed { "a word" } else { "a character" };
                format!("field {} ends inside {what} (check widths)", record.width + 1)
            }
            Self::Tape(_) => Tape::broken(&text[record.start..record.end]).0.to_owned(),
        }
    }

    /// A record as a message shows it.
    pub fn shown(&self, record: Record, fields: &[Span], text: &str) -> String {
        match self {
            Self::Tape(_) if record.is_broken => Tape::broken(&text[record.start..record.end]).1.to_owned(),
            Self::Tape(_) => fields.iter().map(|span| Tape::shown(*span, text)).collect::<Vec<_>>().join(","),
            _ => text[record.start..record.end].to_owned(),
        }
    }
}

/// Walks over whole records.
pub struct Records<'a> {
    pub syntax: &'a Syntax,
    pub text: &'a str,
    pub at: usize,
    /// That of the next record.
    pub line: u64,
    /// Those of the last record.
    pub fields: Vec<Span>,
}

impl Records<'_> {
    pub fn advance(&mut self) -> Option<Record> {
        let bytes = self.text.as_bytes();
        let mut record =
            (self.at < bytes.len()).then(|| self.syntax.record(bytes, self.at, true, &mut self.fields))??;
        record.line = if let Syntax::Tape(_) = self.syntax { record.line } else { self.line };
        self.line =
            record.line + if record.is_tall { self.syntax.lines_in(&bytes[self.at..record.end]) + 1 } else { 1 };
        self.at = record.next;
        Some(record)
    }

    pub fn is_empty(&self, record: Record) -> bool {
        !record.is_broken && self.fields.iter().all(|span| span.is_blank(self.text))
    }
}
