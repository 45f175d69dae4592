//! The first pass over a file: its columns, their types, and its chunks.

use std::collections::HashMap;

use rayon::prelude::*;

use super::chunks::{Chunk, Chunker, START_BYTES, decoded};
use super::header::read_names;
use super::records::Syntax;
use super::{Options, as_text, io_problem};
use crate::formats::{Source, rows_per_batch};
use crate::values::guess::{Evidence, Guess};
use crate::values::parse::{DateOrder, moment};
use crate::values::{Field, Schema, Type};

const BYTES_PER_ROW_OF_A_BATCH: usize = 20;
/// Even a sample looks at this much, so that the types of a small file are always known.
const LEAST_SAMPLE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Survey {
    pub schema: Schema,
    /// Whether the types hold for the whole file, not just for its start.
    pub types_settled: bool,
    /// Whether the chunks reach the end of the file.
    pub complete: bool,
    pub remarks: Vec<Remark>,
    pub(super) source: Source,
    pub(super) syntax: Syntax,
    pub(super) date_orders: Vec<Option<DateOrder>>,
    pub(super) keep_empty_rows: bool,
    pub(super) chunks: Vec<Chunk>,
}

/// Something doubtful about the file, and the setting that would settle it.
#[derive(Clone, Debug)]
pub struct Remark {
    pub setting: &'static str,
    pub message: String,
}

impl Survey {
    /// Looks at the whole source, or only at enough of it for `rows` rows. An error completes "Cannot read X: ".
    pub fn new(
        source: Source,
        options: &Options,
        rows: Option<usize>,
        stopped: &dyn Fn() -> bool,
    ) -> Result<Self, String> {
        let (source, start) = decoded(source, options.encoding)?;
        let opening = source.read(start, START_BYTES).map_err(io_problem)?;
        if opening.iter().take(4).any(|byte| *byte == 0) || opening.starts_with(b"PK\x03\x04") {
            return Err(
                "it is not text. If it is UTF-16 without a byte-order mark, set encoding to \"utf-16le\"".to_owned()
            );
        }
        let syntax = Syntax::new(&options.delimiter, options.quote, &opening);
        let mut chunker = Chunker { source: &source, syntax: &syntax, at: start, line: 1 };
        let (names, remarks) = read_names(&mut chunker, options)?;
        let pinned: HashMap<&str, Type> = options.types.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
        let pins: Vec<Option<Type>> = names.names().map(|name| pinned.get(name).copied()).collect();
        let mut survey = Self {
            keep_empty_rows: options.keep_empty_rows || pins.len() == 1,
            schema: names,
            types_settled: false,
            complete: false,
            remarks,
            source: source.clone(),
            syntax: syntax.clone(),
            date_orders: Vec::new(),
            chunks: Vec::new(),
        };
        let mut evidence: Vec<Option<Evidence>> =
            pins.iter().map(|pin| pin.is_none().then(Evidence::default)).collect();
        let size = rows_per_batch() * BYTES_PER_ROW_OF_A_BATCH / if rows.is_some() { 8 } else { 1 };
        let (first_line, first_rows) = (chunker.line, chunker.peek(START_BYTES)?);
        let enough = |chunker: &Chunker| {
            let sampled = |rows| chunker.line - first_line > rows as u64 && chunker.at >= LEAST_SAMPLE_BYTES;
            chunker.is_done() || rows.is_some_and(sampled)
        };
        while !enough(&chunker) {
            if stopped() {
                return Err("it was stopped".to_owned());
            }
            let mut round = Vec::new();
            while round.len() < 2 * rayon::current_num_threads() && !enough(&chunker) {
                round.push(chunker.take(size)?);
            }
            let found: Vec<_> =
                round.par_iter().map(|(chunk, bytes)| survey.observe(*chunk, bytes, &evidence, options)).collect();
            for found in found {
                evidence.iter_mut().flatten().zip(found?).for_each(|(known, found)| known.merge(found));
            }
            survey.chunks.extend(round.iter().map(|(chunk, _)| *chunk));
        }
        survey.complete = chunker.is_done();
        survey.remarks.extend(survey.possible_total()?);
        survey.types_settled = survey.complete || evidence.iter().flatten().all(Evidence::is_text);
        survey.settle(&pins, &evidence, options, &String::from_utf8_lossy(&first_rows));
        Ok(survey)
    }

    /// What one chunk shows of each column that is not pinned.
    fn observe(
        &self,
        chunk: Chunk,
        bytes: &[u8],
        known: &[Option<Evidence>],
        options: &Options,
    ) -> Result<Vec<Evidence>, String> {
        let text = as_text(bytes, chunk.line, self.syntax.newline)?;
        let mut open: Vec<(usize, Evidence)> =
            known.iter().enumerate().filter_map(|(at, known)| Some((at, known.clone()?))).collect();
        let (mut at, mut fields) = (0, Vec::new());
        while at < bytes.len() && !open.is_empty() {
            let Some(record) = self.syntax.record(bytes, at, true, &mut fields) else { break };
            at = record.next;
            if (!options.keep_flawed_rows && self.flaw(record, &fields).is_some())
                || self.is_set_aside(record, &fields, bytes)
            {
                continue;
            }
            for (column, evidence) in open.iter_mut().filter(|(_, evidence)| !evidence.is_text()) {
                if let Some((span, raw)) = fields.get(*column).and_then(|span| Some((span, span.raw(text)?))) {
                    evidence.observe(raw, span.quoted);
                }
            }
        }
        Ok(open.into_iter().map(|(_, evidence)| evidence).collect())
    }

    /// The order of the first of a column's dates that can be read in only one way.
    fn date_order_in(&self, rows: &str, column: usize) -> Option<DateOrder> {
        let (mut at, mut fields) = (0, Vec::new());
        while at < rows.len() {
            at = self.syntax.record(rows.as_bytes(), at, true, &mut fields)?.next;
            let text = fields.get(column).and_then(|span| span.raw(rows)).unwrap_or_default();
            let mut orders =
                [DateOrder::Dmy, DateOrder::Mdy].into_iter().filter(|order| moment(text, Some(*order)).is_some());
            if let (Some(only), None) = (orders.next(), orders.next()) {
                return Some(only);
            }
        }
        None
    }

    fn settle(&mut self, pins: &[Option<Type>], evidence: &[Option<Evidence>], options: &Options, first_rows: &str) {
        for (at, name) in std::mem::take(&mut self.schema).names().enumerate() {
            let guess = match (&evidence[at], pins[at].unwrap_or(Type::TEXT)) {
                (Some(evidence), _) => evidence.verdict(options.date_order, options.delimiter == ";"),
                (None, kind) => {
                    let shown = || kind.has_date().then(|| self.date_order_in(first_rows, at)).flatten();
                    Guess { kind, date_order: options.date_order.or_else(shown), doubt: None }
                }
            };
            let remark =
                |doubt| Remark { setting: "types", message: format!("The column \"{name}\" stays text: {doubt}.") };
            self.remarks.extend(guess.doubt.map(remark));
            let is_doubtful =
                guess.kind.has_date() && evidence[at].as_ref().is_some_and(Evidence::has_dates_with_two_readings);
            self.schema.add_like(
                name,
                &Field {
                    read_in: guess.date_order.filter(|_| is_doubtful).into_iter().collect(),
                    ..Field::new(name, guess.kind)
                },
            );
            self.date_orders.push(guess.date_order);
        }
    }

    /// A file in another encoding is held in memory, as UTF-8.
    pub fn bytes_held(&self) -> usize {
        if let Source::Memory(bytes) = &self.source { bytes.len() } else { 0 }
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// The same survey, ending after at most this many rows.
    pub fn head(&self, mut rows: usize) -> Result<Self, String> {
        let (mut head, mut fields) = (Self { chunks: Vec::new(), ..self.clone() }, Vec::new());
        for chunk in &self.chunks {
            let bytes = self.source.read(chunk.start, chunk.length).map_err(io_problem)?;
            let mut length = 0;
            while rows > 0 && length < bytes.len() {
                length =
                    self.syntax.record(&bytes, length, true, &mut fields).map_or(bytes.len(), |record| record.next);
                rows -= 1;
            }
            head.chunks.push(Chunk { length, ..*chunk });
            if length < chunk.length {
                head.complete = false;
                break;
            }
        }
        Ok(head)
    }
}
