//! Rows of typed cells in a form of our own, which workbooks, JSON and XML are turned into. Those can be parsed only
//! from their start, and only slowly. A tape is read in chunks, as delimited text is.
//!
//! A record is its length and its line in hexadecimal digits, then its cells. A cell is `.` for NULL, or else a letter
//! for its class, its length, `:` and its text. A tape is never stored.

use std::io::Write;

use super::syntax::{Record, Span};
use crate::formats::{Reason, io_problem, limits};
use crate::values::guess::Class;

const LENGTH_DIGITS: usize = 8;
const PREFIX: usize = LENGTH_DIGITS + 10;
const BESIDE: u8 = b'<';
const BROKEN: u8 = b'!';
const CLASSES: [Class; 9] = [
    Class::Bare,
    Class::Quoted,
    Class::Text,
    Class::JsonText,
    Class::Number,
    Class::Flag,
    Class::Moment,
    Class::Nested,
    Class::Error,
];

#[derive(Clone, Debug, Default)]
pub struct Tape {
    /// The columns that any row has a cell in.
    pub columns: std::ops::Range<usize>,
    /// It counts the rows of a sheet, not the lines of a text.
    pub is_sheet: bool,
    /// The rows of the sheet that lie above the range.
    pub rows_above: u64,
}

fn hexadecimal(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0, |value, digit| Some(value << 4 | u64::from(char::from(*digit).to_digit(16)?)))
}

fn digits_of(value: u64, count: usize) -> impl Iterator<Item = u8> {
    (0..count).rev().map(move |place| b"0123456789abcdef"[(value >> (4 * place)) as usize & 15])
}

impl Tape {
    pub fn record(&self, bytes: &[u8], at: usize, fields: &mut Vec<Span>) -> Option<Record> {
        let (length, line) = bytes.get(at..at + PREFIX)?.split_at(LENGTH_DIGITS);
        let (start, line) = (at + PREFIX, hexadecimal(line)?);
        let end = Some(start + hexadecimal(length)? as usize).filter(|end| *end <= bytes.len())?;
        let is_broken = bytes[start..end].first() == Some(&BROKEN);
        let mut at = if is_broken { end } else { (start + self.columns.start).min(end) };
        while at < end {
            if bytes[at] == b'.' {
                fields.push(Span::default());
                at += 1;
                continue;
            }
            let is_beside = bytes[at] == BESIDE;
            at += usize::from(is_beside);
            let (class, colon) =
                (CLASSES[usize::from(bytes[at] - b'a')], at + bytes[at..].iter().position(|byte| *byte == b':')?);
            at = colon + 1 + hexadecimal(&bytes[at + 1..colon])? as usize;
            let mut span = Span::new(colon + 1, at, class);
            span.is_beside = is_beside;
            fields.push(span);
        }
        Some(Record { start, end, next: end, width: fields.len(), is_broken, is_tall: false, line })
    }

    /// The reason and the text of a broken record.
    pub fn broken(record: &str) -> (&str, &str) {
        record[1..].split_once('\n').unwrap_or_default()
    }

    pub fn shown(span: Span, text: &str) -> &str {
        match span.raw(text).unwrap_or_default() {
            // Its reason ends with what the cell shows.
            reason if span.class == Class::Error => {
                reason.rsplit(' ').next().filter(|last| last.starts_with('#')).unwrap_or("")
            }
            text => text,
        }
    }
}

pub struct TapeWriter<'a> {
    out: &'a mut dyn Write,
    row: String,
    /// That of the next cell.
    column: usize,
    columns: Option<std::ops::Range<usize>>,
}

impl<'a> TapeWriter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, row: String::new(), column: 0, columns: None }
    }

    /// A row's cells come from left to right.
    pub fn cell(&mut self, column: usize, class: Class, text: &str, is_beside: bool) {
        self.row.extend(std::iter::repeat_n('.', column - self.column));
        self.row.extend(is_beside.then_some(char::from(BESIDE)));
        let letter = CLASSES.iter().zip('a'..).find(|(known, _)| **known == class).map_or('a', |(_, letter)| letter);
        self.row.push(letter);
        self.row.extend(digits_of(text.len() as u64, text.len().max(1).ilog(16) as usize + 1).map(char::from));
        self.row.push(':');
        self.row.push_str(text);
        self.column = column + 1;
        if !is_beside {
            let known = self.columns.get_or_insert(column..column);
            *known = known.start.min(column)..known.end.max(column + 1);
        }
    }

    pub fn end_row(&mut self, line: u64) -> Result<(), Reason> {
        if self.row.len() + PREFIX > limits::MOST_ROW_BYTES {
            return Err(limits::too_long(line));
        }
        let mut digits = digits_of(self.row.len() as u64, LENGTH_DIGITS).chain(digits_of(line, PREFIX - LENGTH_DIGITS));
        let prefix = [0; PREFIX].map(|_| digits.next().unwrap_or_default());
        self.out.write_all(&prefix).and_then(|()| self.out.write_all(self.row.as_bytes())).map_err(io_problem)?;
        self.row.clear();
        self.column = 0;
        Ok(())
    }

    /// A row that has no cells, but a reason why.
    pub fn broken_row(&mut self, line: u64, reason: &str, text: &str) -> Result<(), Reason> {
        self.row = format!("{}{}\n{text}", char::from(BROKEN), reason.replace('\n', " "));
        self.end_row(line)
    }

    pub fn columns(&self) -> std::ops::Range<usize> {
        self.columns.clone().unwrap_or_default()
    }
}
