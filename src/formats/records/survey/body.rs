//! The rows of a table: its chunks, what they show of each column, and where they end.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::Survey;
use crate::flow::rows_per_batch;
use crate::formats::records::bottom::{self, Bottom, Tally};
use crate::formats::records::chunks::{Chunk, Chunker};
use crate::formats::records::grid::{Grid, Strip, Wanted};
use crate::formats::records::{Row, Stopped, check_stop};
use crate::formats::{Column, Content, Part, Reason};
use crate::values::guess::Evidence;
use crate::values::written::amount::DecimalMark;

const BYTES_PER_ROW_OF_A_BATCH: usize = 64;
/// Even a sample looks at this much, so that the types of a small file are always known.
const LEAST_SAMPLE_BYTES: u64 = 1 << 20;

impl Survey {
    pub(super) fn read_body(
        &mut self,
        mut chunker: Chunker,
        first_rows: &[Row],
        rows: Option<usize>,
        stopped: Stopped,
    ) -> Result<(), Reason> {
        let size = rows_per_batch() * BYTES_PER_ROW_OF_A_BATCH / if rows.is_some() { 8 } else { 1 };
        // The last rows are held back until it is known which of them are data.
        let tail = (64 << 10) + 4096 * self.options.skip_footer.unwrap_or(0) as u64;
        let (start, mut has_bottom, lines) = (chunker, false, std::cell::Cell::new(rows));
        let enough = |chunker: &Chunker| {
            let sampled = |lines| chunker.line - start.line > lines as u64 && chunker.at >= LEAST_SAMPLE_BYTES;
            lines.get().is_some_and(sampled) && chunker.left() > tail + size as u64
        };
        let bytes = |chunk: &Chunk| {
            Ok((*chunk, start.source.read(chunk.start, chunk.length).map_err(crate::formats::io_problem)?))
        };
        let mut round: Vec<_> = std::mem::take(&mut self.chunks).iter().map(bytes).collect::<Result<_, Reason>>()?;
        let mut guesses_cuts = rows.is_none() && self.syntax.line_end().is_some();
        loop {
            check_stop(stopped)?;
            if guesses_cuts && round.is_empty() {
                guesses_cuts = self.guess_round(&mut chunker, size, tail)?;
                continue;
            }
            while round.len() < 2 * rayon::current_num_threads() && !enough(&chunker) {
                if !has_bottom && chunker.left() <= tail + size as u64 {
                    if chunker.source.is_cut() {
                        return Err("more of it is needed".to_owned());
                    }
                    chunker.end = self.read_bottom(start, chunker, first_rows, stopped)?;
                    has_bottom = true;
                }
                if chunker.left() == 0 {
                    break;
                }
                round.push(chunker.take(size)?);
            }
            if round.is_empty() {
                // A row can have several lines.
                if chunker.left() == 0 || rows.is_none_or(|rows| rows == 0 || self.rows_so_far() >= rows) {
                    break;
                }
                lines.set(Some(2 * (chunker.line - start.line) as usize));
            }
            let found: Vec<_> = round.par_iter().map(|(chunk, bytes)| self.observe(*chunk, bytes)).collect();
            for ((chunk, _), found) in round.drain(..).zip(found) {
                self.add(chunk, found?.0);
            }
        }
        self.findings.is_partial = chunker.left() > 0;
        let (habits, columns) = (self.findings.habits, &self.findings.columns);
        let has_comma = |column: &Column| matches!(&column.content, Content::Guessed(evidence) if evidence.verdict(habits).mark == Some(DecimalMark::Comma));
        self.findings.habits.comma_likely |= columns.iter().any(has_comma);
        Ok(())
    }

    fn add(&mut self, chunk: Chunk, found: Vec<(usize, Evidence)>) {
        self.chunks.push(chunk);
        for (at, found) in found {
            if let Content::Guessed(known) = &mut self.findings.columns[at].content {
                known.merge(found);
            }
        }
    }

    /// Takes some chunks side by side, on the guess that the line ends between them lie outside quotes.
    /// Returns whether that held for all, and the last rows are still far off.
    fn guess_round(&mut self, chunker: &mut Chunker, size: usize, tail: u64) -> Result<bool, Reason> {
        let (count, mut cuts) = (8 * rayon::current_num_threads(), vec![chunker.at]);
        while let Some(near) = cuts.last().map(|cut| cut + size as u64).filter(|_| cuts.len() <= count)
            && let Some(cut) = chunker.line_start_after(near)?.filter(|cut| cut + tail < chunker.end)
        {
            cuts.push(cut);
        }
        let look = |cuts: &[u64]| {
            let chunk = Chunk { start: cuts[0], length: (cuts[1] - cuts[0]) as usize, line: 0 };
            let bytes = chunker.source.read(chunk.start, chunk.length).ok()?;
            let lines = Some(self.syntax.lines_in(&bytes)).filter(|lines| chunker.has_room_for(*lines))?;
            let (found, is_plain) = self.observe(chunk, &bytes).ok()?;
            (is_plain || self.syntax.whole_records(&bytes) == bytes.len()).then_some((chunk, lines, found))
        };
        let (found, before) = (cuts.par_windows(2).map(look).collect::<Vec<_>>(), self.chunks.len());
        for (chunk, lines, found) in found.into_iter().map_while(|found| found) {
            self.add(Chunk { line: chunker.line, ..chunk }, found);
            (chunker.at, chunker.line) = (chunker.at + chunk.length as u64, chunker.line + lines);
        }
        Ok(self.chunks.len() - before == count)
    }

    /// Where the data ends. `rest` is at the last rows, and `start` at the first.
    fn read_bottom(&mut self, start: Chunker, rest: Chunker, first: &[Row], stopped: Stopped) -> Result<u64, Reason> {
        let width = self.findings.columns.iter().filter(|column| !column.is_spare).count();
        let wanted = match self.options.skip_footer {
            Some(count) => count,
            None if self.options.keep_all_rows || width < 2 => 0,
            None => bottom::ROWS,
        };
        let last = if wanted == 0 { Vec::new() } else { last_rows(rest, wanted)? };
        let tally = |columns: &[usize]| {
            let (mut above, mut tally) =
                (Chunker { end: last.first().map_or(start.at, |row| row.start), ..start }, Tally::default());
            while above.left() > 0 {
                check_stop(stopped)?;
                let (chunk, bytes) = above.take(1 << 20)?;
                let mut records = self.syntax.records(&bytes, chunk.line)?;
                while let Some(record) = records.advance() {
                    if !records.is_empty(record) && !self.repeats_header(record, records.text) {
                        tally.rows += 1;
                        let cells = columns.iter().filter_map(|at| Some((*at, *records.fields.get(*at)?)));
                        cells.for_each(|(at, span)| {
                            tally.add(at, span.raw(records.text).unwrap_or_default(), span.class)
                        });
                    }
                }
            }
            Ok(tally)
        };
        let (aside, remarks) = match self.options.skip_footer {
            Some(count) if last.len() < count && rest.at > start.at => {
                return Err("the rows that skip_footer counts are too long to be a footer".to_owned());
            }
            Some(_) => (last.len(), Vec::new()),
            None => Bottom { first, last: &last, width, tally: &tally, word: self.word() }.find()?,
        };
        self.findings.remarks.extend(remarks);
        self.findings.detected.push(("skip_footer", aside.into()));
        let (kept, footer) = last.split_at(last.len() - aside);
        let Some(top) = footer.first() else { return Ok(rest.end) };
        self.set_aside(aside, "below the table", &top.wording(), "skip_footer", self.options.skip_footer.is_none());
        Ok(kept.last().map_or(top.start, |last| last.next.0))
    }

    /// What one chunk shows of each column that is guessed, and whether it was seen to be [plain](Grid::is_plain).
    fn observe(&self, chunk: Chunk, bytes: &[u8]) -> Result<(Vec<(usize, Evidence)>, bool), Reason> {
        let records = self.syntax.records(bytes, chunk.line)?;
        let open = self.findings.columns.iter().enumerate().filter_map(|(at, column)| match &column.content {
            Content::Guessed(known) if !known.is_text() => Some((at, known.fork())),
            _ => None,
        });
        let mut open: Vec<(usize, Evidence)> = open.collect();
        if open.is_empty() {
            return Ok((open, false));
        }
        let (text, wanted) = (records.text, Wanted { most: usize::MAX, flawed: self.options.keep_flawed_rows });
        let grid = Grid::new(self, records, wanted);
        for (column, evidence) in &mut open {
            // What stands for NULL can have the shape of a value.
            let is_literal = !self.options.null_values.concat().contains(|sign: char| sign.is_ascii_digit());
            let strip = Strip { grid: &grid, column: *column, is_literal };
            evidence.observe_all(&strip, &|row| self.cell(grid.span(row, *column), text));
        }
        Ok((open, grid.is_plain))
    }
}

/// The last `count` rows that are not empty.
fn last_rows(mut chunker: Chunker, count: usize) -> Result<Vec<Row>, Reason> {
    let (from, mut starts, mut is_gap) = (chunker, VecDeque::new(), false);
    while chunker.left() > 0 {
        let (chunk, bytes) = chunker.take(1 << 20)?;
        let mut records = chunker.syntax.records(&bytes, chunk.line)?;
        while let (start, Some(record)) = (records.at, records.advance()) {
            let has_gap_above = std::mem::replace(&mut is_gap, records.is_empty(record));
            starts.extend((!is_gap).then_some((chunk.start + start as u64, record.line, has_gap_above)));
            starts.drain(..starts.len().saturating_sub(count));
        }
    }
    let Some((at, line, mut is_gap)) = starts.pop_front() else { return Ok(Vec::new()) };
    let bytes = from.source.read(at, (from.end - at) as usize).map_err(crate::formats::io_problem)?;
    Ok(Row::all_in(from.syntax.records(&bytes, line)?, at, count, &mut is_gap))
}
