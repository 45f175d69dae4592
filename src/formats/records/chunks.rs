//! Cuts a file into runs of whole records.

use super::Syntax;
use crate::formats::limits::{MOST_ROW_BYTES, too_long};
use crate::formats::{Reason, Source, io_problem};

/// A few bytes can stand for a great many NULLs, which take room once they are columns.
const MOST_CELLS: u64 = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub start: u64,
    pub length: usize,
    pub line: u64,
}

#[derive(Clone, Copy)]
pub struct Chunker<'a> {
    pub source: &'a Source,
    pub syntax: &'a Syntax,
    pub at: u64,
    pub line: u64,
    /// Where a record ends, or the file.
    pub end: u64,
    pub width: usize,
}

impl Chunker<'_> {
    pub fn left(&self) -> u64 {
        self.end - self.at
    }

    pub fn has_room_for(&self, lines: u64) -> bool {
        lines * self.width as u64 <= MOST_CELLS
    }

    /// Where the next line starts, if that is near. It may lie inside a record.
    pub fn line_start_after(&self, at: u64) -> Result<Option<u64>, Reason> {
        let bytes = self.source.read(at, 16 << 10).map_err(io_problem)?;
        Ok(self
            .syntax
            .line_end()
            .and_then(|line_end| line_end.line(&bytes, 0, false))
            .map(|(_, next)| at + next as u64))
    }

    /// At most `size` bytes of whole records, or else one record that is longer.
    fn peek(&self, wanted: usize) -> Result<Vec<u8>, Reason> {
        let mut size = wanted;
        loop {
            let mut bytes = self.source.read(self.at, size.min(self.left() as usize)).map_err(io_problem)?;
            let last = bytes.len() as u64 == self.left();
            let first = |last| self.syntax.record(&bytes, 0, last, &mut Vec::new());
            let mut whole = match size == wanted {
                true if last => bytes.len(),
                true => self.syntax.whole_records(&bytes),
                false => first(last).map_or(0, |record| record.next),
            };
            if whole == 0 && !last && size >= MOST_ROW_BYTES {
                let unclosed = first(true).filter(|record| record.is_broken && record.next < bytes.len());
                whole = unclosed.ok_or_else(|| too_long(self.line))?.next;
            }
            if whole > 0 || last {
                bytes.truncate(whole);
                return Ok(bytes);
            }
            size = (size * 4).min(MOST_ROW_BYTES);
        }
    }

    pub fn take(&mut self, mut size: usize) -> Result<(Chunk, Vec<u8>), Reason> {
        loop {
            let bytes = self.peek(size)?;
            let lines = self.syntax.lines_in(&bytes);
            if self.has_room_for(lines) || bytes.len() > size {
                let chunk = Chunk { start: self.at, length: bytes.len(), line: self.line };
                (self.at, self.line) = (self.at + bytes.len() as u64, self.line + lines);
                return Ok((chunk, bytes));
            }
            size = (bytes.len() as u64 * MOST_CELLS / (2 * lines * self.width as u64)).max(1) as usize;
        }
    }

    /// Passes over lines as they stand, whatever quotes they hold. Returns the first of those with any text.
    pub fn skip_lines(&mut self, count: u64) -> Result<Vec<String>, Reason> {
        const MOST_KEPT: usize = 100;
        let (end, mut texts) = (self.line + count, Vec::new());
        while self.line < end && self.left() > 0 {
            let (start, first_line, (_, bytes)) = (self.at, self.line, self.take(64 << 10)?);
            let (mut at, mut line, mut fields) = (0, first_line, Vec::new());
            while line < end && at < bytes.len() {
                let record = self.syntax.record(&bytes, at, true, &mut fields).unwrap_or_default();
                let own = self.syntax.line_end().and_then(|line_end| line_end.line(&bytes, at, true));
                let text = match own {
                    Some((end, _)) => String::from_utf8_lossy(&bytes[at..end]).into_owned(),
                    None => std::str::from_utf8(&bytes)
                        .map_or(String::new(), |text| self.syntax.shown(record, &fields, text)),
                };
                let text = text.trim_matches([',', ';', '\t', '|', ' ']);
                texts.extend((!text.is_empty() && texts.len() < MOST_KEPT).then(|| text.to_owned()));
                (at, line) = (own.map_or(record.next, |(_, next)| next), line + 1);
            }
            (self.at, self.line) = (start + at as u64, line);
        }
        Ok(texts)
    }
}
