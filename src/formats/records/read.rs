//! The second pass: one chunk of records into typed columns.

use std::borrow::Cow;

use polars::prelude::PolarsResult;

use super::syntax::{Record, Records, Span};
use super::{Survey, Syntax};
use crate::formats::text::encoded;
use crate::formats::{Batch, Findings, Part, Reason, io_problem};
use crate::values::format::counted;
use crate::values::guess::{Class, Guess};
use crate::values::{Computed, Fault, Scalar, Type, Values, code};

impl Survey {
    pub(super) fn is_empty_row(&self, record: Record, records: &Records) -> bool {
        // What follows the last row delimiter is no row.
        let is_rest =
            record.start == record.end && record.next == records.text.len() && !self.ends_line(record, records);
        (!self.options.keep_empty_rows || is_rest) && records.is_empty(record)
    }

    fn ends_line(&self, record: Record, records: &Records) -> bool {
        let ending = &records.text.as_bytes()[record.end..record.next];
        self.syntax.line_end().map_or(matches!(self.syntax, Syntax::Tape(_)), |line_end| line_end.count(ending) > 0)
    }

    pub(super) fn repeats_header(&self, record: Record, text: &str) -> bool {
        self.header.as_deref() == Some(&text[record.start..record.end])
    }

    /// What is wrong with a record as a whole.
    pub(super) fn flaw(&self, record: Record, records: &Records) -> Option<String> {
        let (found, wanted) = (record.width, self.findings.columns.len());
        let sizes = || format!("has {} where the first has {wanted}", counted(found as u64, "field"));
        let is_long = || found > records.fields.len() || records.fields.iter().skip(wanted).any(|span| span.has_text());
        // A column without a name is only what a delimiter at the end of the header leaves.
        let is_short = || self.findings.columns[found..].iter().any(|column| !column.is_spare);
        let (is_ragged, is_fixed) = match &self.syntax {
            Syntax::Fixed(fixed) => (fixed.is_ragged && found + 1 == wanted, true),
            _ => (false, false),
        };
        match () {
            _ if record.is_broken => Some(self.syntax.breakage(record, records.text)),
            _ if found == wanted => None,
            _ if is_fixed && is_long() => {
                Some("the row is longer than its widths (check widths and format)".to_owned())
            }
            _ if is_long() && wanted == 1 => Some(format!(
                "the row {} (check delimiter and skip_lines, or for whole lines set last_column_takes_rest)",
                sizes()
            )),
            _ if is_long() => {
                Some(format!("the row {} (check delimiter, and skip_lines if a title comes first)", sizes()))
            }
            _ if found < wanted
                && !self.ends_line(record, records)
                && !is_ragged
                && is_short()
                && !records.is_empty(record) =>
            {
                Some(format!("the last row {} and no line end, so the file looks cut off", sizes()))
            }
            _ => None,
        }
    }

    /// `None` for NULL.
    pub(super) fn cell<'a>(&self, span: Span, text: &'a str) -> Option<(Cow<'a, str>, Class)> {
        let is_value = |text: &Cow<str>| self.options.null_values.iter().all(|null| null != text.trim());
        Some((self.syntax.text(span, text).filter(is_value)?, span.class))
    }

    fn column(&self, at: usize, spans: &[Span], text: &str, guess: &Guess) -> PolarsResult<Computed> {
        if self.options.raw.contains(&at) {
            let bytes = spans.iter().map(|span| encoded(&self.cell(*span, text)?.0, self.text.encoding));
            return Ok(Values::from_cells(Type::Binary { length: None }, bytes)?.into());
        }
        let mut read = match self.options.null_values.is_empty() && spans.iter().all(|span| !span.escaped) {
            true => guess.read(spans.iter().map(|span| Some((span.raw(text)?, span.class))))?,
            false => {
                let cells: Vec<_> = spans.iter().map(|span| self.cell(*span, text)).collect();
                guess.read(cells.iter().map(|cell| cell.as_ref().map(|(text, class)| (&**text, *class))))?
            }
        };
        if self.options.zero_for_null {
            let is_given: Vec<bool> = spans.iter().map(|span| self.cell(*span, text).is_some()).collect();
            let zeros = Scalar::zero(guess.kind).column(guess.kind)?.repeated(spans.len());
            read.values = read.values.or_else(&is_given.into_iter().collect(), &zeros)?;
        }
        Ok(read)
    }
}

impl Part for Survey {
    fn findings(&self) -> &Findings {
        &self.findings
    }

    fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    fn line_word(&self) -> &'static str {
        if self.is_sheet() { "row" } else { "line" }
    }

    fn read(&self, chunk: usize, wanted: &[Option<Guess>], most: usize) -> Result<Batch, Reason> {
        let chunk = self.chunks[chunk];
        let bytes = self.text.source.read(chunk.start, chunk.length).map_err(io_problem)?;
        let (mut records, mut batch) = (self.syntax.records(&bytes, chunk.line)?, Batch::default());
        let mut spans: Vec<(usize, Vec<Span>)> =
            wanted.iter().enumerate().filter(|(_, guess)| guess.is_some()).map(|(at, _)| (at, Vec::new())).collect();
        let mut starts = Vec::new();
        while let (start, Some(record)) = (records.at, records.advance()) {
            if self.is_empty_row(record, &records) {
                batch.empty_rows += usize::from(self.ends_line(record, &records) || record.start < record.end);
            } else if self.repeats_header(record, records.text) {
                batch.repeated_headers += 1;
            } else if starts.len() == most {
                batch.has_more = true;
                break;
            } else {
                let flaw = self.flaw(record, &records);
                batch.faults.extend(flaw.map(|flaw| (starts.len(), None, Fault::new(code::MALFORMED_ROW, flaw))));
                spans
                    .iter_mut()
                    .for_each(|(at, column)| column.push(records.fields.get(*at).copied().unwrap_or_default()));
                batch.lines.push(record.line);
                starts.push(start);
            }
        }
        batch.columns = vec![None; wanted.len()];
        for ((at, spans), guess) in spans.iter().zip(wanted.iter().flatten()) {
            let computed = self.column(*at, spans, records.text, guess).map_err(|error| error.to_string())?;
            batch.faults.extend(computed.faults.into_iter().map(|(row, fault)| (row, Some(*at), fault)));
            batch.columns[*at] = Some(computed.values);
        }
        batch.faults.sort_by_key(|(row, ..)| *row);
        let bad_rows = batch.faults.chunk_by(|a, b| a.0 == b.0).filter_map(|faults| {
            records.at = starts[faults[0].0];
            Some((faults[0].0, self.syntax.shown(records.advance()?, &records.fields, records.text)))
        });
        batch.bad_rows = bad_rows.collect();
        Ok(batch)
    }
}
