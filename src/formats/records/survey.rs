//! The first pass over a file: its table, what each column holds, and its chunks.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::bottom::{self, Bottom, Tally};
use super::chunks::{Chunk, Chunker};
use super::names::{distinct_names, header_texts};
use super::{Options, Row, Stopped, Syntax, Top, check_stop};
use crate::formats::text::Text;
use crate::formats::{Column, Content, Findings, Reason, Remark, limits, rows_per_batch};
use crate::spelling::same_names;
use crate::values::Type;
use crate::values::format::{counted, quoted};
use crate::values::guess::{Evidence, Guess};
use crate::values::written::amount::DecimalMark;

const BYTES_PER_ROW_OF_A_BATCH: usize = 20;
/// Even a sample looks at this much, so that the types of a small file are always known.
const LEAST_SAMPLE_BYTES: u64 = 1 << 20;
const KEEP: &str = "To keep every row, set keep_all_rows.";

#[derive(Clone, Debug)]
pub struct Survey {
    pub findings: Findings,
    pub(super) text: Text,
    pub(super) syntax: Syntax,
    pub(super) options: Options,
    /// The header as the file has it, if it is to be set aside where it comes again.
    pub(super) header: Option<String>,
    pub(super) chunks: Vec<Chunk>,
}

impl Survey {
    /// Looks at the whole text from its line `first_line` on, or only at enough of it for `rows` rows.
    /// `header_syntax` is for a header that ends otherwise than the rows do.
    pub fn new(
        text: Text,
        (syntax, header_syntax): (Syntax, Option<Syntax>),
        first_line: u64,
        options: &Options,
        rows: Option<usize>,
        stopped: Stopped,
    ) -> Result<Self, Reason> {
        let findings = Findings { habits: options.habits, ..Findings::default() };
        let (source, options) = (text.source.clone(), options.clone());
        let mut survey = Self { findings, text, syntax: syntax.clone(), options, header: None, chunks: Vec::new() };
        let (at, end) = (survey.text.start, source.length());
        let mut chunker = Chunker { source: &source, syntax: &syntax, at, line: first_line, end, width: 1 };
        survey.read_top(&mut chunker, header_syntax.as_ref())?;
        let width = survey.findings.columns.len();
        if let Syntax::Delimited(delimited) = &mut survey.syntax {
            delimited.width = width;
        }
        let syntax = survey.syntax.clone();
        let chunker = Chunker { syntax: &syntax, width, ..chunker };
        survey.pin(chunker)?;
        survey.read_body(chunker, &Row::first(chunker, 0)?, rows, stopped)?;
        Ok(survey)
    }

    pub(super) fn is_sheet(&self) -> bool {
        matches!(&self.syntax, Syntax::Tape(tape) if tape.is_sheet)
    }

    fn word(&self) -> &'static str {
        if self.is_sheet() { "Row" } else { "Line" }
    }

    fn set_aside(&mut self, count: usize, place: &str, first: &str, setting: &str, is_detected: bool) {
        let what = counted(count as u64, &self.word().to_lowercase());
        let (example, advice) =
            (quoted(first) + if count > 1 { " and more" } else { "" }, if is_detected { KEEP } else { "" });
        let message = format!("Set aside {what} {place}: {example}. {advice}");
        self.findings.remarks.push(Remark::note(message.trim_end()).at(setting));
    }

    /// Names the columns, and leaves the chunker at the first row of data.
    fn read_top(&mut self, chunker: &mut Chunker, header_syntax: Option<&Syntax>) -> Result<(), Reason> {
        let (mut options, start) = (self.options.clone(), *chunker);
        let mut upper = Chunker { syntax: header_syntax.unwrap_or(chunker.syntax), ..*chunker };
        if header_syntax.is_some() {
            options = Options { skip_lines: options.skip_lines.or(Some(0)), ..options };
            options = Options { header_rows: options.header_rows.or(Some(1)), ..options };
        }
        let mut titles =
            upper.skip_lines((options.skip_lines.unwrap_or(0) as u64 + 1).saturating_sub(self.skipped(start.line)))?;
        (chunker.at, chunker.line) = (upper.at, upper.line);
        let has_header = options.header != Some(false);
        let rows = Row::first(if has_header { upper } else { *chunker }, options.header_rows.unwrap_or(0))?;
        let top = Top::find(&rows, &options, self.word());
        let (above, table) = rows.split_at(top.titles);
        let header = &table[..top.header_rows];
        titles.extend(above.iter().map(Row::wording));
        match (header.last(), table.first()) {
            (Some(last), _) => (chunker.at, chunker.line) = last.next,
            (None, Some(first)) if !above.is_empty() => (chunker.at, chunker.line) = (first.start, first.line),
            _ => {}
        }
        if let (true, Some(first), Some(last)) = (options.keep_all_rows, above.first(), above.last()) {
            self.chunks.push(Chunk {
                start: first.start,
                length: (last.next.0 - first.start) as usize,
                line: first.line,
            });
        } else if let Some(first) = titles.first() {
            self.set_aside(titles.len(), "above the table", first, "skip_lines", options.skip_lines.is_none());
        }
        self.findings.title = (!titles.is_empty()).then(|| titles.join("\n"));
        self.findings.remarks.extend(top.remarks);
        let skipped = table.first().filter(|_| !above.is_empty()).map_or(0, |first| self.skipped(first.line) - 1);
        self.findings.detected.extend(
            [
                ("skip_lines", skipped.into()),
                ("header", (top.header_rows > 0).into()),
                ("header_rows", top.header_rows.into()),
            ]
            .into_iter()
            .take(if top.header_rows > 0 { 3 } else { 2 }),
        );
        self.name_columns(header, table.first())?;
        let is_rule = |row: &&Row| !row.has_gap_above && row.is_rule() && !header.is_empty() && !options.keep_all_rows;
        let has_rule = options.skip_data_rows == 0 && table.get(header.len()).filter(is_rule).is_some();
        let skipped = chunker.skip_lines(options.skip_data_rows.max(has_rule.into()) as u64)?;
        if let Some(first) = skipped.first() {
            self.set_aside(skipped.len(), "below the header", first, "skip_data_rows", has_rule);
        }
        Ok(())
    }

    /// The number that a line has for `skip_lines`, which in a sheet counts from the top of the range.
    fn skipped(&self, line: u64) -> u64 {
        if let Syntax::Tape(tape) = &self.syntax { line - tape.rows_above } else { line }
    }

    fn name_columns(&mut self, header: &[Row], first: Option<&Row>) -> Result<(), Reason> {
        let given = self.options.names.len();
        let width = match (&self.syntax, first) {
            (Syntax::Tape(tape), _) => tape.columns.len().max(given),
            (Syntax::Fixed(fixed), _) => fixed.widths.len(),
            (_, Some(first)) if first.is_broken => {
                return Err(format!(
                    "line {} has a quote that does not close at the end of its field. Check delimiter and quote",
                    first.line
                ));
            }
            // Declared columns hold for a first row that is short.
            (_, Some(first)) => header.iter().map(|row| row.width).fold(first.width.max(given), usize::max),
            (_, None) => given,
        };
        limits::check_columns(width)?;
        if given > width {
            return Err(format!("it has {}, and columns names {given}", counted(width as u64, "column")));
        }
        let mut texts = header_texts(header, width);
        for (text, name) in texts.iter_mut().zip(&self.options.names).filter(|(_, name)| !name.is_empty()) {
            text.clone_from(name);
        }
        let has_names = texts.iter().any(|text| !text.is_empty()) && (!header.is_empty() || self.is_sheet());
        let columns = distinct_names(&texts).into_iter().zip(&texts).enumerate().map(|(at, (name, text))| {
            let raw = self.options.raw.contains(&at).then_some(Type::Binary { length: None });
            let stated = raw.or(self.options.stated.get(at).copied().flatten());
            let content = stated.map_or_else(|| Content::Guessed(Box::default()), Content::Stated);
            let is_beside = header.last().and_then(|row| row.cells.get(at)).is_some_and(|cell| cell.is_beside);
            Column { name, content, is_spare: has_names && (text.trim().is_empty() || is_beside) }
        });
        self.findings.columns = columns.collect();
        let named = self.findings.columns.iter().filter(|column| !column.is_spare).count();
        self.options.keep_empty_rows |= self.options.keep_all_rows || named == 1;
        self.header = header
            .first()
            .filter(|_| header.len() == 1 && named > 1 && !self.options.keep_all_rows)
            .map(|row| row.raw.clone());
        Ok(())
    }

    /// A pinned column is not looked over, so its first rows must show its spelling.
    fn pin(&mut self, mut chunker: Chunker) -> Result<(), Reason> {
        let (chunk, bytes) = chunker.take(if self.options.types.is_empty() { 1 } else { 64 << 10 })?;
        let first_rows = Row::all_in(chunker.syntax.records(&bytes, chunk.line)?, chunk.start, usize::MAX, &mut false);
        let names: Vec<&str> = self.findings.columns.iter().map(|column| &*column.name).collect();
        let places = same_names(self.options.types.iter().map(|(name, _)| &**name), &names);
        for (at, (_, kind)) in places.into_iter().zip(&self.options.types).filter_map(|(at, pin)| Some((at?, pin))) {
            let shown = first_rows.iter().filter_map(|row| row.cells.get(at)).map(|cell| {
                let mut evidence = Evidence::default();
                evidence.observe(&cell.text, cell.class);
                evidence.verdict(Default::default())
            });
            let guess = Guess::pinned(*kind, self.options.habits, shown);
            let column = &mut self.findings.columns[at];
            if !self.options.raw.contains(&at) {
                (column.content, column.is_spare) = (Content::Pinned(guess), false);
            }
        }
        Ok(())
    }

    fn read_body(
        &mut self,
        mut chunker: Chunker,
        first_rows: &[Row],
        rows: Option<usize>,
        stopped: Stopped,
    ) -> Result<(), Reason> {
        let size = rows_per_batch() * BYTES_PER_ROW_OF_A_BATCH / if rows.is_some() { 8 } else { 1 };
        // The last rows are held back until it is known which of them are data.
        let tail = (64 << 10) + 4096 * self.options.skip_footer.unwrap_or(0) as u64;
        let (start, mut has_bottom) = (chunker, false);
        let enough = |chunker: &Chunker| {
            let sampled = |rows| chunker.line - start.line > rows as u64 && chunker.at >= LEAST_SAMPLE_BYTES;
            rows.is_some_and(sampled) && chunker.left() > tail + size as u64
        };
        let bytes = |chunk: &Chunk| {
            Ok((*chunk, start.source.read(chunk.start, chunk.length).map_err(crate::formats::io_problem)?))
        };
        let mut round: Vec<_> = std::mem::take(&mut self.chunks).iter().map(bytes).collect::<Result<_, Reason>>()?;
        loop {
            check_stop(stopped)?;
            while round.len() < 2 * rayon::current_num_threads() && !enough(&chunker) {
                if !has_bottom && chunker.left() <= tail + size as u64 {
                    chunker.end = self.read_bottom(start, chunker, first_rows, stopped)?;
                    has_bottom = true;
                }
                if chunker.left() == 0 {
                    break;
                }
                round.push(chunker.take(size)?);
            }
            if round.is_empty() {
                break;
            }
            let found: Vec<_> = round.par_iter().map(|(chunk, bytes)| self.observe(*chunk, bytes)).collect();
            for (at, found) in found.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
                if let Content::Guessed(known) = &mut self.findings.columns[at].content {
                    known.merge(found);
                }
            }
            self.chunks.extend(round.drain(..).map(|(chunk, _)| chunk));
        }
        self.findings.is_partial = chunker.left() > 0;
        let (habits, columns) = (self.findings.habits, &self.findings.columns);
        let has_comma = |column: &Column| matches!(&column.content, Content::Guessed(evidence) if evidence.verdict(habits).mark == Some(DecimalMark::Comma));
        self.findings.habits.comma_likely |= columns.iter().any(has_comma);
        Ok(())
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

    /// What one chunk shows of each column that is guessed.
    fn observe(&self, chunk: Chunk, bytes: &[u8]) -> Result<Vec<(usize, Evidence)>, Reason> {
        let mut records = self.syntax.records(bytes, chunk.line)?;
        let open = self.findings.columns.iter().enumerate().filter_map(|(at, column)| match &column.content {
            Content::Guessed(known) if !known.is_text() => Some((at, known.fork())),
            _ => None,
        });
        let mut open: Vec<(usize, Evidence)> = open.collect();
        while !open.is_empty()
            && let Some(record) = records.advance()
        {
            let is_flawed = !self.options.keep_flawed_rows && self.flaw(record, &records).is_some();
            if is_flawed || self.is_empty_row(record, &records) || self.repeats_header(record, records.text) {
                continue;
            }
            for (column, evidence) in open.iter_mut().take_while(|(column, _)| *column < records.fields.len()) {
                if let Some((text, class)) =
                    (!evidence.is_text()).then(|| self.cell(records.fields[*column], records.text)).flatten()
                {
                    evidence.observe(&text, class);
                }
            }
        }
        Ok(open)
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
