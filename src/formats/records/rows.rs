//! The rows at the top and the bottom of a file, held so that they can be compared.

use super::Syntax;
use super::chunks::Chunker;
use super::syntax::{Record, Records};
use crate::formats::{Reason, limits};
use crate::values::guess::{Class, Evidence, Sort};

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    pub class: Class,
    pub sort: Sort,
    /// It is part of a merged cell that starts further left, and has that cell's text.
    pub is_beside: bool,
}

impl Cell {
    pub fn is_filled(&self) -> bool {
        self.sort != Sort::Blank
    }
}

/// One that is not empty.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub cells: Vec<Cell>,
    pub text: String,
    /// How many fields it has, the empty ones too.
    pub width: usize,
    pub is_broken: bool,
    pub has_gap_above: bool,
    pub line: u64,
    /// Where it lies in the file, and where the next record does.
    pub start: u64,
    pub next: (u64, u64),
    /// As the file has it, to know it when it comes again.
    pub raw: String,
}

impl Row {
    /// The record that was just read from the chunk at `offset`, and which began at `start` in it.
    pub fn new(records: &Records, record: Record, start: usize, offset: u64, has_gap_above: bool) -> Self {
        let Records { syntax, text, fields, .. } = records;
        let cells = fields.iter().map(|span| {
            let own = syntax.text(*span, text).unwrap_or_default();
            let sort = Evidence::sort_of(&own, span.class);
            let text = if span.is_beside { span.shown(text).to_owned() } else { own.into_owned() };
            Cell { text, class: span.class, sort, is_beside: span.is_beside }
        });
        Self {
            cells: cells.collect(),
            text: syntax.shown(record, fields, text),
            width: record.width,
            is_broken: record.is_broken,
            has_gap_above,
            line: record.line,
            start: offset + start as u64,
            next: (offset + records.at as u64, records.line),
            raw: text[record.start..record.end].to_owned(),
        }
    }

    /// The first rows in some bytes that start at `offset`. `is_gap` says whether the last record was empty.
    pub fn all_in(mut records: Records, offset: u64, most: usize, is_gap: &mut bool) -> Vec<Self> {
        let mut rows = Vec::new();
        while rows.len() < most
            && let (start, Some(record)) = (records.at, records.advance())
        {
            let has_gap_above = std::mem::replace(is_gap, records.is_empty(record));
            rows.extend((!*is_gap).then(|| Self::new(&records, record, start, offset, has_gap_above)));
        }
        rows
    }

    /// Enough rows to see how a file is laid out, and at least `least` if it has them.
    pub fn first(mut chunker: Chunker, least: usize) -> Result<Vec<Self>, Reason> {
        const ROWS: usize = 100;
        const BYTES: u64 = 256 << 10;
        let (start, most, mut rows, mut is_gap) = (chunker.at, least + ROWS, Vec::<Self>::new(), false);
        while chunker.left() > 0 && rows.len() < most && (rows.len() < least + 2 || chunker.at - start < BYTES) {
            let (chunk, bytes) = chunker.take(32 << 10)?;
            let records = chunker.syntax.records(&bytes, chunk.line)?;
            rows.extend(Self::all_in(records, chunk.start, most - rows.len(), &mut is_gap));
            rows.first().map_or(Ok(()), |first| limits::check_columns(first.width))?;
        }
        Ok(rows)
    }

    /// Those of a file's first bytes, of which the last record may be cut.
    pub fn of_opening(syntax: &Syntax, opening: &str) -> Vec<Self> {
        syntax.records(opening.as_bytes(), 1).map_or(Vec::new(), |records| Self::all_in(records, 0, 100, &mut false))
    }

    /// With their columns.
    pub fn filled(&self) -> impl DoubleEndedIterator<Item = (usize, &Cell)> + Clone {
        self.cells.iter().enumerate().filter(|(_, cell)| cell.is_filled())
    }

    pub fn count(&self) -> usize {
        self.filled().count()
    }

    pub fn reach(&self) -> usize {
        self.filled().next_back().map_or(0, |(at, _)| at + 1)
    }

    pub fn has(&self, column: usize) -> bool {
        self.cells.get(column).is_some_and(Cell::is_filled)
    }

    /// One sentence, perhaps cut into cells at its commas.
    pub fn is_prose(&self) -> bool {
        self.is_broken || self.filled().skip(1).all(|(_, cell)| cell.class == Class::Bare && cell.text.starts_with(' '))
    }

    /// A line that is drawn with dashes.
    pub fn is_rule(&self) -> bool {
        self.text.len() > 5
            && self.count() > 0
            && !self.is_broken
            && self
                .filled()
                .all(|(_, cell)| cell.text.trim().len() > 1 && cell.text.chars().all(|sign| "-=+ ".contains(sign)))
    }

    /// What its cells say, as one line.
    pub fn wording(&self) -> String {
        let glue = if self.is_prose() { "," } else { " " };
        let cells = self.filled().map(|(_, cell)| &*cell.text).collect::<Vec<_>>().join(glue);
        if self.is_broken { self.text.trim().to_owned() } else { cells.trim().to_owned() }
    }
}

/// What most of a column's values are, with all numbers as one sort.
pub fn usual_sort(rows: &[Row], column: usize) -> Sort {
    let sorts = rows.iter().take(30).filter_map(|row| row.cells.get(column)).map(|cell| cell.sort.family());
    let sorts: Vec<Sort> = sorts.filter(|sort| !matches!(sort, Sort::Blank | Sort::Missing)).collect();
    let is_usual = |sort: &&Sort| 2 * sorts.iter().filter(|other| other == sort).count() > sorts.len();
    sorts.iter().find(is_usual).copied().unwrap_or(Sort::Text)
}
