//! Rows into delimited text that reads back as the same rows.

use polars::prelude::PolarsResult;

use crate::values::{Schema, Table};

#[derive(Clone, Debug)]
pub struct Writer {
    pub delimiter: String,
    pub line_end: &'static str,
    /// Quotes all text, not just the text that needs it.
    pub quote_text: bool,
}

impl Default for Writer {
    fn default() -> Self {
        Self { delimiter: ",".to_owned(), line_end: "\n", quote_text: false }
    }
}

impl Writer {
    pub fn header(&self, schema: &Schema) -> String {
        let (mut out, special) = (String::new(), self.special_bytes());
        for (at, name) in schema.names().enumerate() {
            out.push_str(if at > 0 { &self.delimiter } else { "" });
            let start = out.len();
            out.push_str(name);
            quote_from(start, self.quote_text, &special, &mut out);
        }
        out + self.line_end
    }

    pub fn rows(&self, table: &Table) -> PolarsResult<String> {
        let (columns, mut out, special) = (table.cells()?, String::new(), self.special_bytes());
        for row in 0..table.height() {
            for (at, cells) in columns.iter().enumerate() {
                out.push_str(if at > 0 { &self.delimiter } else { "" });
                let start = out.len();
                if cells.write(row, &mut out).is_some() {
                    quote_from(start, self.quote_text && cells.kind().is_text(), &special, &mut out);
                }
            }
            out.push_str(self.line_end);
        }
        Ok(out)
    }

    fn special_bytes(&self) -> [bool; 256] {
        let mut special = [false; 256];
        b"\"\r\n".iter().chain(self.delimiter.as_bytes()).for_each(|byte| special[usize::from(*byte)] = true);
        special
    }
}

/// Quotes the field that ends `out`, if it needs it. Empty text does, to tell it from NULL.
fn quote_from(start: usize, always: bool, special: &[bool; 256], out: &mut String) {
    if always || out.len() == start || out.as_bytes()[start..].iter().any(|byte| special[usize::from(*byte)]) {
        let field = out.split_off(start);
        out.extend(["\"", &field.replace('"', "\"\""), "\""]);
    }
}
