//! The first pass over a file: its table, what each column holds, and its chunks.

mod body;
mod head;

use super::chunks::{Chunk, Chunker};
use super::{Options, Row, Stopped, Syntax};
use crate::formats::text::Text;
use crate::formats::{Findings, Reason, Remark};
use crate::values::format::{counted, quoted};

const KEEP: &str = "To keep every row, set keep_all_rows.";

#[derive(Clone, Debug)]
pub struct Survey {
    pub findings: Findings,
    pub(super) text: Text,
    pub(super) syntax: Syntax,
    pub(super) options: Options,
    /// The header as the file has it, if it is to be set aside where it comes again.
    pub(super) header: Option<String>,
    pub(super) chunks: Vec<Chunk>,
}

impl Survey {
    /// Looks at the whole text from its line `first_line` on, or only at enough of it for `rows` rows.
    /// `header_syntax` is for a header that ends otherwise than the rows do.
    pub fn new(
        text: Text,
        (syntax, header_syntax): (Syntax, Option<Syntax>),
        first_line: u64,
        options: &Options,
        rows: Option<usize>,
        stopped: Stopped,
    ) -> Result<Self, Reason> {
        let findings = Findings { habits: options.habits, ..Findings::default() };
        let (source, options) = (text.source.clone(), options.clone());
        let mut survey = Self { findings, text, syntax: syntax.clone(), options, header: None, chunks: Vec::new() };
        let (at, end) = (survey.text.start, source.length());
        let mut chunker = Chunker { source: &source, syntax: &syntax, at, line: first_line, end, width: 1 };
        survey.read_top(&mut chunker, header_syntax.as_ref())?;
        let width = survey.findings.columns.len();
        if let Syntax::Delimited(delimited) = &mut survey.syntax {
            delimited.width = width;
        }
        let syntax = survey.syntax.clone();
        let chunker = Chunker { syntax: &syntax, width, ..chunker };
        survey.pin(chunker)?;
        survey.read_body(chunker, &Row::first(chunker, 0)?, rows, stopped)?;
        Ok(survey)
    }

    pub(super) fn is_sheet(&self) -> bool {
        matches!(&self.syntax, Syntax::Tape(tape) if tape.is_sheet)
    }

    fn word(&self) -> &'static str {
        if self.is_sheet() { "Row" } else { "Line" }
    }

    fn set_aside(&mut self, count: usize, place: &str, first: &str, setting: &str, is_detected: bool) {
        let what = counted(count as u64, &self.word().to_lowercase());
        let (example, advice) =
            (quoted(first) + if count > 1 { " and more" } else { "" }, if is_detected { KEEP } else { "" });
        let message = format!("Set aside {what} {place}: {example}. {advice}");
        self.findings.remarks.push(Remark::note(message.trim_end()).at(setting));
    }
}
