//! Makes batches of the rows that a driver fetches.

use polars::prelude::{DataFrame, PolarsResult};

use super::{Shape, Tried};
use crate::flow::rows_per_batch;
use crate::values::convert::{Rules, from_text};
use crate::values::format::{self, Cells};
use crate::values::{Collector, Fault, Scalar, Type, Values, code, physical_name, places_of};

/// The working column that says which values of a row could not be read, and why: its [`Misfit`]s as JSON.
pub const FAULT: &str = "#unread";
const BATCH_BYTES: usize = 16 << 20;

pub enum Fetched<'a> {
    Value(Scalar<'a>, Type),
    /// An exact number.
    Digits(&'a str),
    /// What it is, since Flumen has no such value.
    Unreadable(&'a str),
}

impl<'a> Fetched<'a> {
    pub(super) const NULL: Self = Self::Value(Scalar::Null, Type::Empty);

    pub(super) fn text(bytes: &'a [u8]) -> Self {
        str::from_utf8(bytes)
            .map_or(Self::Unreadable("text that is not UTF-8"), |text| Self::Value(text.into(), Type::TEXT))
    }
}

/// The position of a column, whether its value was only cut, and the message.
type Misfit = (usize, bool, String);

/// The faults of a batch, each with its row and the position of its column.
pub fn every_fault_in(batch: &DataFrame) -> PolarsResult<Vec<(usize, usize, Fault)>> {
    let lists = batch.column(FAULT)?.str()?;
    let rows = if lists.null_count() == batch.height() { 0 } else { batch.height() };
    let faults = lists.iter().take(rows).enumerate().flat_map(|(row, list)| {
        let misfits: Vec<Misfit> = list.and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default();
        misfits.into_iter().map(move |(at, is_cut, message)| {
            (row, at, Fault::new(if is_cut { code::TRUNCATED } else { code::CANNOT_CONVERT }, message))
        })
    });
    Ok(faults.collect())
}

/// The first fault of each row, for a node to which a cut is an error like any other.
pub fn faults_in(batch: &DataFrame) -> PolarsResult<Vec<(usize, usize, Fault)>> {
    let mut faults = every_fault_in(batch)?;
    faults.dedup_by_key(|(row, ..)| *row);
    faults.iter_mut().for_each(|(_, _, fault)| fault.code = code::CANNOT_CONVERT);
    Ok(faults)
}

struct Builder {
    kind: Type,
    direct: Collector,
    /// The values of another type, as text, and for each its row and its end.
    spelt: String,
    ends: Vec<(usize, usize)>,
}

impl Builder {
    fn new(kind: Type) -> Self {
        Self { kind, direct: Collector::new(kind, 0), spelt: String::new(), ends: Vec::new() }
    }

    fn finish(self, height: usize, mut blame: impl FnMut(usize, Fault)) -> PolarsResult<Values> {
        let (direct, mut start) = (self.direct.finish()?, 0);
        if self.ends.is_empty() {
            return Ok(direct);
        }
        let texts = self.ends.iter().map(|(_, end)| Some(&self.spelt[std::mem::replace(&mut start, *end)..*end]));
        let read = from_text(texts, self.kind, Rules::LOSSLESS)?;
        read.faults.into_iter().for_each(|(at, fault)| blame(self.ends[at].0, fault));
        let places = places_of(self.ends.iter().map(|(row, _)| *row), height);
        read.values.gather(&places)?.or_else(&places.is_not_null(), &direct)
    }
}

type Take<'a> = dyn FnMut(DataFrame) -> Tried<()> + 'a;

pub struct Gatherer<'a> {
    shape: &'a mut Shape,
    take: &'a mut Take<'a>,
    builders: Vec<Builder>,
    faults: Vec<(usize, Misfit)>,
    /// Those of the batch under way.
    height: usize,
    bytes: usize,
    /// All so far, and the most that are wanted.
    pub rows: usize,
    pub most: usize,
}

impl<'a> Gatherer<'a> {
    pub fn new(shape: &'a mut Shape, take: &'a mut Take<'a>) -> Self {
        let builders = shape.schema.fields().map(|field| Builder::new(field.kind)).collect();
        Self { shape, take, builders, faults: Vec::new(), height: 0, bytes: 0, rows: 0, most: usize::MAX }
    }

    /// That of the result, with the columns that are not wanted.
    pub fn width(&self) -> usize {
        self.shape.places.len()
    }

    pub fn is_open(&self, at: usize) -> bool {
        self.shape.places[at].is_some_and(|at| self.shape.is_open_at(at))
    }

    pub fn push(&mut self, at: usize, fetched: Fetched) {
        let Some(at) = self.shape.places[at] else { return };
        self.shape.observe(at, &fetched);
        let builder = &mut self.builders[at];
        let is_binary = matches!(builder.kind, Type::Binary { length: None });
        self.bytes += if let Fetched::Value(value, _) = &fetched { value.bytes().len() + 16 } else { 16 };
        match fetched {
            Fetched::Value(value, kind) if kind == builder.kind || value.is_null() || is_binary && kind.is_text() => {
                return builder.direct.push(&value);
            }
            Fetched::Value(Scalar::Bytes(_), _) if !self.shape.is_open_at(at) && builder.kind.is_text() => {
                self.faults.push((self.height, (at, false, "the value is binary, not text".to_owned())));
                return builder.direct.push(&Scalar::Null);
            }
            Fetched::Unreadable(what) => {
                self.faults.push((self.height, (at, false, format!("Flumen has no value for {what}"))));
                return builder.direct.push(&Scalar::Null);
            }
            Fetched::Digits(text) => builder.spelt.push_str(text),
            Fetched::Value(Scalar::Text(text), _) => builder.spelt.push_str(&text),
            // SQLite computes with floats even in a decimal column, and shows 15 digits of them.
            Fetched::Value(Scalar::Float(float), Type::Float)
                if (1..15).contains(&builder.kind.scale())
                    && float.abs() < 10_f64.powi(15 - i32::from(builder.kind.scale())) =>
            {
                builder.spelt += &format::short_float(float, Type::Float)
            }
            Fetched::Value(Scalar::Float(float), Type::Float) => format::float(float, &mut builder.spelt),
            Fetched::Value(Scalar::Digits(digits), Type::INTEGER) => {
                format::exact(digits, Type::INTEGER, &mut builder.spelt)
            }
            Fetched::Value(value, kind) => {
                let cells = value.column(kind).and_then(|values| Cells::new(&values));
                cells.ok().and_then(|cells| cells.write(0, &mut builder.spelt));
            }
        }
        builder.direct.push(&Scalar::Null);
        builder.ends.push((self.height, builder.spelt.len()));
    }

    /// Returns whether more rows are wanted.
    pub fn end_row(&mut self) -> Tried<bool> {
        (self.height, self.rows) = (self.height + 1, self.rows + 1);
        if self.height >= rows_per_batch() || self.bytes >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(self.rows < self.most)
    }

    /// Hands on the rows so far.
    pub fn flush(&mut self) -> Tried<()> {
        let (height, mut faults, mut columns) =
            (std::mem::take(&mut self.height), std::mem::take(&mut self.faults), Vec::new());
        self.bytes = 0;
        for (at, (builder, field)) in self.builders.iter_mut().zip(self.shape.schema.fields()).enumerate() {
            let builder = std::mem::replace(builder, Builder::new(field.kind));
            let values =
                builder.finish(height, |row, fault| faults.push((row, (at, fault.is_truncation(), fault.message))))?;
            columns.push(values.into_column(physical_name(&field.name)));
        }
        faults.sort();
        let list = |own: &[(usize, Misfit)]| {
            (own[0].0, serde_json::json!(Vec::from_iter(own.iter().map(|(_, misfit)| misfit))).to_string())
        };
        let lists: Vec<(usize, String)> = faults.chunk_by(|a, b| a.0 == b.0).map(list).collect();
        let lists = Values::sparse_texts(lists.iter().map(|(row, list)| (*row, list.as_str())), height);
        columns.push(lists.into_column(FAULT.into()));
        (self.take)(DataFrame::new(height, columns)?)
    }
}
