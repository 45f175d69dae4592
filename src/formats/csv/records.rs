//! Finds the records of delimited text, and the fields of each.

use std::borrow::Cow;

use memchr::{memchr, memrchr};

#[derive(Clone, Debug)]
pub struct Syntax {
    pub delimiter: Vec<u8>,
    pub quote: Option<u8>,
    /// LF, with any CRs before it, or else CR alone.
    pub newline: u8,
}

/// Where a field's text lies, without its quotes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    start: u32,
    end: u32,
    pub quoted: bool,
    /// It holds doubled quotes.
    pub escaped: bool,
}

impl Span {
    fn new(start: usize, end: usize, quoted: bool, escaped: bool) -> Self {
        Self { start: start as u32, end: end as u32, quoted, escaped }
    }

    pub fn has_text(self) -> bool {
        self.start < self.end
    }

    pub fn is_null(self) -> bool {
        !self.has_text() && !self.quoted
    }

    /// Empty, or only spaces without quotes.
    pub fn is_blank(self, bytes: &[u8]) -> bool {
        !self.quoted && bytes[self.start as usize..self.end as usize].iter().all(|byte| matches!(byte, b' ' | b'\t'))
    }

    pub fn raw(self, text: &str) -> Option<&str> {
        (!self.is_null()).then(|| &text[self.start as usize..self.end as usize])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub start: usize,
    /// Before its line end.
    pub end: usize,
    /// After its line end.
    pub next: usize,
    /// A quote opened and did not close at the end of a field. The record then ends with that line.
    pub unclosed: bool,
}

impl Syntax {
    /// The first line end in `opening` that is outside a quoted field says whether lines end in CR alone.
    pub fn new(delimiter: &str, quote: Option<u8>, opening: &[u8]) -> Self {
        let (delimiter, mut at) = (delimiter.as_bytes(), 0);
        while opening.get(at).is_some_and(|byte| !matches!(byte, b'\r' | b'\n')) {
            let opens = Some(opening[at]) == quote && (at == 0 || opening[..at].ends_with(delimiter));
            at = opens.then(|| closing_quote(opening, at)).flatten().map_or(at, |(close, _)| close) + 1;
        }
        let alone = at < opening.len() && opening[at..].iter().find(|byte| **byte != b'\r') != Some(&b'\n');
        Self { delimiter: delimiter.to_vec(), quote, newline: if alone { b'\r' } else { b'\n' } }
    }

    pub fn text<'a>(&self, span: Span, text: &'a str) -> Option<Cow<'a, str>> {
        let raw = span.raw(text)?;
        Some(match self.quote.filter(|_| span.escaped).map(char::from) {
            Some(quote) => raw.replace(&format!("{quote}{quote}"), &quote.to_string()).into(),
            None => raw.into(),
        })
    }

    /// Where the line that holds `at` ends, and the next begins. `None` if that lies beyond these bytes.
    pub fn line(&self, bytes: &[u8], at: usize, last: bool) -> Option<(usize, usize)> {
        let (end, next) = match memchr(self.newline, &bytes[at..]) {
            Some(found) => (at + found, at + found + 1),
            None if last => (bytes.len(), bytes.len()),
            None => return None,
        };
        Some((end - bytes[at..end].iter().rev().take_while(|byte| **byte == b'\r').count(), next))
    }

    /// Reads the record at `start`. `None` if it may go on beyond these bytes, which are not the `last`.
    pub fn record(&self, bytes: &[u8], start: usize, last: bool, fields: &mut Vec<Span>) -> Option<Record> {
        fields.clear();
        let (mut end, mut next) = self.line(bytes, start, last)?;
        let mut at = start;
        loop {
            let after = if at < end && Some(bytes[at]) == self.quote {
                let unclosed = Record { start, end, next, unclosed: true };
                let Some((close, escaped)) = closing_quote(bytes, at) else { return last.then_some(unclosed) };
                if close >= end {
                    (end, next) = self.line(bytes, close, last)?;
                }
                if close + 1 != end && !bytes[close + 1..end].starts_with(&self.delimiter) {
                    return Some(unclosed);
                }
                fields.push(Span::new(at + 1, close, true, escaped));
                close + 1
            } else {
                let after = self.delimiter_from(&bytes[..end], at);
                fields.push(Span::new(at, after, false, false));
                after
            };
            if after == end {
                return Some(Record { start, end, next, unclosed: false });
            }
            at = after + self.delimiter.len();
        }
    }

    fn delimiter_from(&self, line: &[u8], mut at: usize) -> usize {
        let (first, single) = (self.delimiter[0], self.delimiter.len() == 1);
        while at < line.len() && !(line[at] == first && (single || line[at..].starts_with(&self.delimiter))) {
            at += 1;
        }
        at
    }

    /// How many bytes, of some that begin with a record and are not the last, make whole records.
    pub fn whole_records(&self, bytes: &[u8]) -> usize {
        let (mut done, mut fields) = (0, Vec::new());
        loop {
            // A line without a quote is a record. Only the others need reading.
            let quote = self.quote.and_then(|quote| memchr(quote, &bytes[done..])).map(|found| done + found);
            done += memrchr(self.newline, &bytes[done..quote.unwrap_or(bytes.len())]).map_or(0, |found| found + 1);
            match quote.and_then(|_| self.record(bytes, done, false, &mut fields)) {
                Some(record) => done = record.next,
                None => return done,
            }
        }
    }
}

/// The quote that closes the one at `open`, and whether doubled ones lie between.
fn closing_quote(bytes: &[u8], open: usize) -> Option<(usize, bool)> {
    let (quote, mut at, mut escaped) = (bytes[open], open + 1, false);
    loop {
        at += memchr(quote, &bytes[at..])?;
        if bytes.get(at + 1) != Some(&quote) {
            return Some((at, escaped));
        }
        (at, escaped) = (at + 2, true);
    }
}
