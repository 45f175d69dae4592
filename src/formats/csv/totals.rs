//! A last row that is labelled as a total, which any sum would count twice.

use super::{Remark, Survey, as_text, io_problem};
use crate::values::format::quoted;

const LABELS: [&str; 8] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"];

impl Survey {
    pub(super) fn possible_total(&self) -> Result<Option<Remark>, String> {
        let Some(chunk) = self.chunks.last().filter(|_| self.complete && self.schema.fields().len() > 1) else {
            return Ok(None);
        };
        let bytes = self.source.read(chunk.start, chunk.length).map_err(io_problem)?;
        let text = as_text(&bytes, chunk.line, self.syntax.newline)?;
        let (mut at, mut fields, mut last) = (0, Vec::new(), None);
        while at < bytes.len() {
            let Some(record) = self.syntax.record(&bytes, at, true, &mut fields) else { break };
            let label = fields.iter().filter_map(|span| span.raw(text)).map(str::trim).find(|label| !label.is_empty());
            (at, last) = (record.next, label.map(|label| (record, label.trim_end_matches(':'))).or(last));
        }
        let total = last.filter(|(_, label)| LABELS.iter().any(|known| known.eq_ignore_ascii_case(label)));
        Ok(total.map(|(record, _)| {
            let line = chunk.line + memchr::memchr_iter(self.syntax.newline, &bytes[..record.start]).count() as u64;
            let row = quoted(&text[record.start..record.end]);
            let message =
                format!("Line {line} may be a row of totals, and is read as data: {row}. If it is one, filter it out.");
            Remark { setting: "path", message }
        }))
    }
}
