//! The rows of data in one chunk, cut into fields that can be read column by column.

use super::Survey;
use super::scan::{Cuts, Scanner};
use super::syntax::{Records, Span};
use crate::values::guess::Class;
use crate::values::quick::{Fields, Short};

/// Marks a row whose fields are among the spans, since the scanner could not tell them.
const SPELT_OUT: u32 = 1 << 31;

pub struct Grid<'a> {
    pub records: Records<'a>,
    width: usize,
    quote: Option<u8>,
    cuts: Cuts,
    spans: Vec<Span>,
    /// For each row, the place of its first field.
    rows: Vec<u32>,
    /// Where each starts in the chunk, and in its file.
    pub starts: Vec<u32>,
    pub lines: Vec<u64>,
    /// What is wrong with whole rows.
    pub flaws: Vec<(usize, String)>,
    pub empty_rows: usize,
    pub repeated_headers: usize,
    pub has_more: bool,
    /// Every line is a whole record for certain, whatever follows the chunk.
    pub is_plain: bool,
}

/// Which rows are wanted.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub most: usize,
    pub flawed: bool,
}

impl<'a> Grid<'a> {
    pub fn new(survey: &Survey, records: Records<'a>, wanted: Wanted) -> Self {
        let (width, scanner) = (survey.findings.columns.len(), survey.syntax.scanner());
        let (cuts, spans, rows, starts, lines, flaws, empty_rows, repeated_headers, has_more) = Default::default();
        let quote = scanner.and_then(|scanner| scanner.quote);
        let mut grid = Self {
            records,
            width,
            quote,
            cuts,
            spans,
            rows,
            starts,
            lines,
            flaws,
            empty_rows,
            repeated_headers,
            has_more,
            is_plain: true,
        };
        while grid.records.at < grid.records.text.len() && !grid.has_more {
            scanner.into_iter().for_each(|scanner| grid.add_plain_lines(survey, scanner, wanted));
            grid.is_plain &= grid.records.at == grid.records.text.len();
            grid.add_record(survey, wanted);
        }
        grid
    }

    fn add_plain_lines(&mut self, survey: &Survey, scanner: Scanner, wanted: Wanted) {
        let (bytes, mut first) = (self.records.text.as_bytes(), self.cuts.count);
        scanner.cut(bytes, self.records.at, &mut self.cuts);
        let line_ends = std::mem::take(&mut self.cuts.line_ends);
        self.rows.reserve(line_ends.len());
        for end in line_ends.into_iter().map(|end| end as usize) {
            if self.has_more {
                break;
            }
            let start = self.records.at;
            let is_filled =
                || (0..self.width).any(|column| !self.scanned(first + column, column).is_blank(self.records.text));
            let is_data = end - first == self.width
                && (bytes[start].is_ascii_alphanumeric() && bytes[start] != scanner.delimiter || is_filled())
                && survey.header.as_ref().is_none_or(|header| !starts_with(&bytes[start..], header.as_bytes()));
            if is_data && self.rows.len() < wanted.most {
                self.push(first as u32, start, self.records.line);
                (self.records.at, self.records.line) = (self.cuts.starts[end] as usize, self.records.line + 1);
            } else {
                self.add_record(survey, wanted);
            }
            first = end;
        }
    }

    fn add_record(&mut self, survey: &Survey, wanted: Wanted) {
        let (start, records) = (self.records.at, &mut self.records);
        let Some(record) = (!self.has_more).then(|| records.advance()).flatten() else { return };
        if survey.is_empty_row(record, records) {
            self.empty_rows += usize::from(survey.ends_line(record, records) || record.start < record.end);
        } else if survey.repeats_header(record, records.text) {
            self.repeated_headers += 1;
        } else if self.rows.len() == wanted.most {
            self.has_more = true;
        } else if let flaw = survey.flaw(record, records)
            && (wanted.flawed || flaw.is_none())
        {
            let first = self.spans.len();
            self.flaws.extend(flaw.map(|flaw| (self.rows.len(), flaw)));
            self.spans.extend(records.fields.iter().take(self.width));
            self.spans.resize(first + self.width, Span::default());
            self.push(first as u32 | SPELT_OUT, start, record.line);
        }
    }

    #[inline(always)]
    fn push(&mut self, first_field: u32, start: usize, line: u64) {
        self.rows.push(first_field);
        self.starts.push(start as u32);
        self.lines.push(line);
    }

    #[inline(always)]
    fn scanned(&self, field: usize, column: usize) -> Span {
        let bytes = self.records.text.as_bytes();
        let (start, mut end) = (self.cuts.starts[field] as usize, self.cuts.starts[field + 1] as usize - 1);
        while column + 1 == self.width && end > start && bytes[end - 1] == b'\r' {
            end -= 1;
        }
        if Some(bytes[start]) != self.quote {
            return Span::new(start, end, Class::Bare);
        }
        let mut span = Span::new(start + 1, end - 1, Class::Quoted);
        span.escaped = self.cuts.has_doubled_quotes && bytes[start + 1..end - 1].contains(&bytes[start]);
        span
    }

    #[inline(always)]
    fn field(&self, first_field: u32, column: usize) -> Span {
        match first_field & SPELT_OUT {
            0 => self.scanned(first_field as usize + column, column),
            _ => self.spans[(first_field ^ SPELT_OUT) as usize + column],
        }
    }

    pub fn span(&self, row: usize, column: usize) -> Span {
        self.field(self.rows[row], column)
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = Span> + Clone {
        self.rows.iter().map(
            #[inline(always)]
            move |first_field| self.field(*first_field, column),
        )
    }
}

/// One column of a grid.
pub struct Strip<'a> {
    pub grid: &'a Grid<'a>,
    pub column: usize,
    /// Whether its fields may be read as they stand.
    pub is_literal: bool,
}

impl Fields for Strip<'_> {
    #[inline(always)]
    fn glimpses(&self, first_row: usize) -> impl ExactSizeIterator<Item = Option<Short<'_>>> {
        let (bytes, Cuts { starts, count, .. }) = (self.grid.records.text.as_bytes(), &self.grid.cuts);
        let starts = starts[..*count].get(self.column..).filter(|_| self.is_literal).unwrap_or_default();
        self.grid.rows[first_row..].iter().map(
            #[inline(always)]
            move |first| {
                // A row that is spelt out lies past the end.
                let [start, next] = *starts.get(*first as usize..*first as usize + 2)?.first_chunk()?;
                Short::within(bytes, start as usize, (next - start - 1) as usize)
            },
        )
    }

    fn text(&self, row: usize) -> Option<&str> {
        let span = self.grid.span(row, self.column);
        (!span.escaped && span.class != Class::Error).then(|| span.raw(self.grid.records.text).unwrap_or_default())
    }
}

/// Most rows differ in their first byte.
#[inline(always)]
fn starts_with(bytes: &[u8], mark: &[u8]) -> bool {
    bytes.first() == mark.first() && bytes.starts_with(mark)
}
