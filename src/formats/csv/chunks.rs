//! Cuts a file into runs of whole records.

use super::records::Syntax;
use super::{io_problem, not_text};
use crate::formats::Source;

/// Enough of a file to see how it is laid out.
pub const START_BYTES: usize = 64 << 10;
const MAX_RECORD_MEGABYTES: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub start: u64,
    pub length: usize,
    pub line: u64,
}

pub struct Chunker<'a> {
    pub source: &'a Source,
    pub syntax: &'a Syntax,
    pub at: u64,
    pub line: u64,
}

impl Chunker<'_> {
    pub fn is_done(&self) -> bool {
        self.at == self.source.length()
    }

    pub fn advance(&mut self, bytes: &[u8]) {
        self.at += bytes.len() as u64;
        self.line += memchr::memchr_iter(self.syntax.newline, bytes).count() as u64;
    }

    /// About `size` bytes of whole records, or more if one record is longer. It does not advance.
    pub fn peek(&self, mut size: usize) -> Result<Vec<u8>, String> {
        loop {
            let mut bytes = self.source.read(self.at, size).map_err(io_problem)?;
            let last = self.at + bytes.len() as u64 == self.source.length();
            let mut whole = if last { bytes.len() } else { self.syntax.whole_records(&bytes) };
            if whole == 0 && !last && size >= MAX_RECORD_MEGABYTES << 20 {
                let record = self.syntax.record(&bytes, 0, true, &mut Vec::new());
                let too_long = || {
                    format!(
                        "the row at line {} is longer than {MAX_RECORD_MEGABYTES} MB, which is the limit",
                        self.line
                    )
                };
                whole = record.filter(|record| record.unclosed && record.next < bytes.len()).ok_or_else(too_long)?.next;
            }
            if whole > 0 || last {
                bytes.truncate(whole);
                return Ok(bytes);
            }
            size = (size * 4).min(MAX_RECORD_MEGABYTES << 20);
        }
    }

    pub fn take(&mut self, size: usize) -> Result<(Chunk, Vec<u8>), String> {
        let bytes = self.peek(size)?;
        let chunk = Chunk { start: self.at, length: bytes.len(), line: self.line };
        self.advance(&bytes);
        Ok((chunk, bytes))
    }
}

/// The source as UTF-8, and where its text starts. A byte-order mark outranks `encoding`.
pub fn decoded(source: Source, encoding: &'static encoding_rs::Encoding) -> Result<(Source, u64), String> {
    let start = source.read(0, 3).map_err(io_problem)?;
    let (encoding, mark) = encoding_rs::Encoding::for_bom(&start).unwrap_or((encoding, 0));
    if encoding == encoding_rs::UTF_8 {
        return Ok((source, mark as u64));
    }
    let bytes = source.read(0, usize::MAX).map_err(io_problem)?;
    match encoding.decode(&bytes) {
        (text, _, false) => Ok((Source::Memory(text.as_bytes().into()), 0)),
        (text, ..) => {
            let sound = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            Err(not_text(sound.matches('\n').count() as u64 + 1, encoding.name()))
        }
    }
}
