//! The second pass: one chunk of records into typed columns.

use std::borrow::Cow;

use polars::prelude::PolarsResult;

use super::records::{Record, Span};
use super::{Survey, as_text, io_problem};
use crate::values::convert::{Rules, from_text};
use crate::values::format::counted;
use crate::values::guess::is_null_word;
use crate::values::{Computed, Fault, Type, Values, code};

pub struct Batch {
    pub columns: Vec<Values>,
    pub height: usize,
    /// The row, the column unless the whole row is at fault, and the fault. In that order.
    pub faults: Vec<(usize, Option<usize>, Fault)>,
    /// The line and text of each row that has a fault.
    pub bad_rows: Vec<(usize, u64, String)>,
    pub empty_rows: usize,
}

impl Batch {
    pub fn line_and_text(&self, row: usize) -> Option<(u64, &str)> {
        let at = self.bad_rows.binary_search_by_key(&row, |(row, ..)| *row).ok()?;
        Some((self.bad_rows[at].1, &self.bad_rows[at].2))
    }
}

impl Survey {
    pub(super) fn is_set_aside(&self, record: Record, fields: &[Span], bytes: &[u8]) -> bool {
        !self.keep_empty_rows && !record.unclosed && fields.iter().all(|span| span.is_blank(bytes))
    }

    /// What is wrong with a record as a whole.
    pub(super) fn flaw(&self, record: Record, fields: &[Span]) -> Option<String> {
        let (found, wanted) = (fields.len(), self.schema.fields().len());
        let sizes = || format!("has {} where the first has {wanted}", counted(found as u64, "field"));
        if record.unclosed {
            Some(format!("the quote that opens field {} does not close at the end of it", found + 1))
        } else if fields.iter().skip(wanted).any(|span| span.has_text()) {
            Some(format!("the row {} (check delimiter, and skip_lines if a title comes first)", sizes()))
        } else if found < wanted && record.end == record.next {
            Some(format!("the last row {} and no line end, so the file looks cut off", sizes()))
        } else {
            None
        }
    }

    pub fn read(&self, chunk: usize) -> Result<Batch, String> {
        let chunk = self.chunks[chunk];
        let bytes = self.source.read(chunk.start, chunk.length).map_err(io_problem)?;
        let text = as_text(&bytes, chunk.line, self.syntax.newline)?;
        let mut spans = vec![Vec::new(); self.schema.fields().len()];
        let (mut records, mut faults, mut empty_rows) = (Vec::new(), Vec::new(), 0);
        let (mut at, mut fields) = (0, Vec::new());
        while at < bytes.len() {
            let Some(record) = self.syntax.record(&bytes, at, true, &mut fields) else { break };
            at = record.next;
            if self.is_set_aside(record, &fields, &bytes) {
                empty_rows += 1;
                continue;
            }
            faults.extend(
                self.flaw(record, &fields).map(|flaw| (records.len(), None, Fault::new(code::MALFORMED_ROW, flaw))),
            );
            fields.resize(spans.len(), Span::default());
            spans.iter_mut().zip(&fields).for_each(|(column, span)| column.push(*span));
            records.push(record);
        }
        let mut columns = Vec::new();
        for (at, (field, spans)) in self.schema.fields().zip(&spans).enumerate() {
            let rules = Rules { date_order: self.date_orders[at], ..Rules::LOSSLESS };
            let computed = self.convert(text, spans, field.kind, rules).map_err(|error| error.to_string())?;
            faults.extend(computed.faults.into_iter().map(|(row, fault)| (row, Some(at), fault)));
            columns.push(computed.values);
        }
        faults.sort_by_key(|(row, ..)| *row);
        let (mut line, mut counted_to) = (chunk.line, 0);
        let bad_rows = faults.chunk_by(|a, b| a.0 == b.0).map(|faults| {
            let (row, record) = (faults[0].0, records[faults[0].0]);
            line += memchr::memchr_iter(self.syntax.newline, &bytes[counted_to..record.start]).count() as u64;
            counted_to = record.start;
            (row, line, text[record.start..record.end].to_owned())
        });
        Ok(Batch { columns, height: records.len(), bad_rows: bad_rows.collect(), faults, empty_rows })
    }

    fn convert(&self, text: &str, spans: &[Span], kind: Type, rules: Rules) -> PolarsResult<Computed> {
        let is_missing = |cell: &str| match kind {
            _ if kind.is_number() || kind.is_temporal() => is_null_word(cell),
            Type::Boolean | Type::Guid => cell.is_empty(),
            _ => false,
        };
        if spans.iter().any(|span| span.escaped) {
            let cells: Vec<Option<Cow<str>>> = spans.iter().map(|span| self.syntax.text(*span, text)).collect();
            return from_text(cells.iter().map(|cell| cell.as_deref().filter(|cell| !is_missing(cell))), kind, rules);
        }
        from_text(spans.iter().map(|span| span.raw(text).filter(|cell| !is_missing(cell))), kind, rules)
    }
}
