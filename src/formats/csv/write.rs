//! Rows into delimited text that reads back as the same rows.

use polars::prelude::PolarsResult;

use crate::values::{Schema, Table};

#[derive(Clone, Debug)]
pub struct Writer {
    pub delimiter: String,
    pub line_end: &'static str,
    /// Quotes all text, not just the text that needs it.
    pub quote_text: bool,
    /// Puts an apostrophe before text that a spreadsheet would take as a formula.
    pub escape_formulas: bool,
}

impl Default for Writer {
    fn default() -> Self {
        Self { delimiter: ",".to_owned(), line_end: "\n", quote_text: false, escape_formulas: false }
    }
}

impl Writer {
    pub fn header(&self, schema: &Schema) -> String {
        self.line(schema.names().map(Some))
    }

    /// One row of texts, or NULLs.
    pub fn line<'a>(&self, texts: impl Iterator<Item = Option<&'a str>>) -> String {
        let (mut out, special) = (String::new(), self.special_bytes());
        for (at, text) in texts.enumerate() {
            out.push_str(if at > 0 { &self.delimiter } else { "" });
            if let Some(text) = text {
                let start = out.len();
                out.push_str(text);
                self.finish_field(start, true, &special, &mut out);
            }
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
                    self.finish_field(start, cells.kind().is_text(), &special, &mut out);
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

    /// Escapes and quotes the field that ends `out`, as it needs. Empty text needs quotes, to tell it from NULL.
    fn finish_field(&self, start: usize, is_text: bool, special: &[bool; 256], out: &mut String) {
        if is_text && self.escape_formulas && is_like_formula(&out[start..]) {
            out.insert(start, '\'');
        }
        let needs_quotes = out.len() == start || out.as_bytes()[start..].iter().any(|byte| special[usize::from(*byte)]);
        if needs_quotes || (is_text && self.quote_text) {
            let field = out.split_off(start);
            out.extend(["\"", &field.replace('"', "\"\""), "\""]);
        }
    }
}

/// A signed number or a phone number can do no harm, so only other text after a sign counts.
pub fn is_like_formula(text: &str) -> bool {
    match text.trim_ascii_start().as_bytes() {
        [b'=' | b'@', _, ..] => true,
        [b'+' | b'-', rest @ ..] => rest.iter().any(u8::is_ascii_alphabetic),
        _ => false,
    }
}
