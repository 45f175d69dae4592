//! Delimited text. Polars' own reader has no row errors and guesses types from a sample, so this one is ours.
//!
//! A [`Survey`] passes over the file once, to cut it into chunks of whole records and to settle the types.
//! After that, any chunk can be read on any thread.

pub mod cells;
mod chunks;
mod header;
mod read;
mod records;
mod survey;
mod totals;
mod write;

use encoding_rs::Encoding;

use crate::values::Type;
use crate::values::parse::DateOrder;
pub use read::Batch;
pub use survey::{Remark, Survey};
pub use write::{Writer, is_like_formula};

#[derive(Clone, Debug)]
pub struct Options {
    pub delimiter: String,
    pub quote: Option<u8>,
    pub header: bool,
    pub skip_lines: usize,
    pub encoding: &'static Encoding,
    pub date_order: Option<DateOrder>,
    pub keep_empty_rows: bool,
    /// Rows with too many fields or a broken quote will be kept, so their values count for the types.
    pub keep_flawed_rows: bool,
    pub types: Vec<(String, Type)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            delimiter: ",".to_owned(),
            quote: Some(b'"'),
            header: true,
            skip_lines: 0,
            encoding: encoding_rs::UTF_8,
            date_order: None,
            keep_empty_rows: false,
            keep_flawed_rows: false,
            types: Vec::new(),
        }
    }
}

/// The delimiter that a setting stands for, or why it cannot be one.
pub fn delimiter(setting: &str, quote: Option<u8>) -> Result<String, &'static str> {
    match setting {
        "\\t" | "tab" => Ok("\t".to_owned()),
        "" => Err("The delimiter cannot be empty. For a tab, write \\t."),
        _ if setting.bytes().any(|byte| byte == b'\n' || byte == b'\r' || Some(byte) == quote) => {
            Err("The delimiter cannot hold a line break or the quote.")
        }
        _ => Ok(setting.to_owned()),
    }
}

fn io_problem(error: std::io::Error) -> String {
    crate::paths::explain(&error)
}

/// The bytes as text, or the line on which they stop being text.
fn as_text(bytes: &[u8], first_line: u64, newline: u8) -> Result<&str, String> {
    std::str::from_utf8(bytes).map_err(|error| {
        not_text(first_line + memchr::memchr_iter(newline, &bytes[..error.valid_up_to()]).count() as u64, "UTF-8")
    })
}

fn not_text(line: u64, encoding: &str) -> String {
    format!(
        "line {line} is not {encoding} text. Set encoding to the one that the file was saved in, such as \"windows-1252\""
    )
}
