//! The parts of a script as one text with one numbering of lines, and the way back to the line that the user sees.

use crate::diagnostic::Diagnostic;
use crate::nodes::support::code_text::line_span;

#[derive(Clone)]
pub struct Part {
    pub property: &'static str,
    pub code: String,
    /// How many lines come before it.
    pub offset: usize,
}

#[derive(Clone, Default)]
pub struct Listing {
    pub parts: Vec<Part>,
    pub text: String,
}

impl Listing {
    /// Adds lines that are not the user's.
    pub fn add_lines(&mut self, lines: &str) {
        self.text += lines;
    }

    pub fn add(&mut self, property: &'static str, code: &str) {
        let code = code.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let offset = self.text.matches('\n').count();
        self.text.extend([&code, "\n"]);
        self.parts.push(Part { property, code, offset });
    }

    /// The part that has this line, and the line's number there.
    pub fn find(&self, line: usize) -> Option<(&Part, usize)> {
        let part = self.parts.iter().rev().find(|part| part.offset < line && !part.code.trim().is_empty())?;
        let (own, count) = (line - part.offset, part.code.trim_end().lines().count());
        // What is left open is noticed only after its end.
        Some((part, own.min(count)))
    }

    /// The reason, with its line if that is known.
    pub fn placed(&self, line: usize, reason: &str) -> String {
        let reason = reason.trim_end_matches('.');
        self.find(line)
            .map_or(reason.to_owned(), |(part, line)| format!("{reason} (line {line} of \"{}\")", part.property))
    }

    pub fn pointing(&self, line: usize, problem: Diagnostic) -> Diagnostic {
        match self.find(line) {
            Some((part, line)) => problem.at(part.property).pointing(&part.code, line_span(&part.code, line), None),
            None => problem,
        }
    }

    pub fn error(&self, line: usize, reason: &str) -> Diagnostic {
        self.pointing(line, Diagnostic::error(format!("{}.", self.placed(line, reason))))
    }
}
