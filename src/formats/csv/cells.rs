//! A small table as the texts of its cells, for the clipboard and for editing by hand.

use super::Writer;
use crate::formats::records::{Delimited, LineEnd, Syntax};

/// A cell is `None` where it is NULL.
pub type Row = Vec<Option<String>>;

/// A line with a quote that does not close has no quoted cells: a spreadsheet copies `"Big" Al` as it is.
pub fn rows_in(text: &str, delimiter: &str) -> Vec<Row> {
    let quoted = Delimited { line_end: LineEnd::shown_by(text.as_bytes(), "\""), ..Delimited::new(delimiter) };
    let plain = Syntax::Delimited(Delimited { quote: String::new(), ..quoted.clone() }.into());
    let syntax = Syntax::Delimited(quoted.into());
    let (mut rows, mut at, mut fields) = (Vec::new(), 0, Vec::new());
    while at < text.len() {
        let record = syntax.record(text.as_bytes(), at, true, &mut fields).filter(|record| !record.is_broken);
        let Some(record) = record.or_else(|| plain.record(text.as_bytes(), at, true, &mut fields)) else { break };
        rows.push(fields.iter().map(|span| syntax.text(*span, text).map(String::from)).collect());
        at = record.next;
    }
    rows
}

pub fn text_of(rows: &[Row]) -> String {
    rows.iter().map(|row| Writer::default().line(row.iter().map(Option::as_deref))).collect()
}
