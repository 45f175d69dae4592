//! Does what a script calls for, and rules on each of its rows.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use polars::prelude::{IntoColumn, Series};

use super::evaluating::Evaluator;
use super::{Contract, LANE, LINES, Value, lane_column};
use crate::flow::{Done, Store, locked, rows_per_batch};
use crate::nodes::ERRORS;
use crate::nodes::prelude::*;
use crate::nodes::support::faults::{Whereabouts, row_values};
use crate::spelling::suggest;
use crate::values::format::{Cells, grouped};
use crate::values::{Collector, Scalar};

/// They wait in memory until their input row has succeeded.
const MOST_FOR_ONE_ROW: usize = 1_000_000;

/// Lines are those of the [`Listing`](super::Listing), and 0 where none is known.
pub struct Failure {
    pub fault: Fault,
    pub line: usize,
}

/// A value for a column, and the line that gave it.
pub struct Cell<'a> {
    pub column: &'a str,
    pub value: Value,
    pub line: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The script has put it together, so each of its names must be a column of the output.
    Made,
    /// An earlier input row.
    Kept,
    /// The current input row. Only the cells that have changed are given.
    Current,
}

/// A lane, and for each of its columns a value or else the input's column to take it from.
type Emitted = (usize, Vec<Result<Scalar<'static>, usize>>);

pub struct Host {
    contract: Arc<Contract>,
    store: Arc<Mutex<Store>>,
    batch: (DataFrame, Arc<[Cells]>),
    /// The current row in the batch. Outside the part `row`, it is the batch's height.
    at: usize,
    rows_done: u64,
    /// For each column of each lane, the input's column of that name.
    sources: Vec<Vec<Option<usize>>>,
    /// What the current row has led to.
    pending: Vec<Emitted>,
    faults: Vec<(RowFault, usize)>,
    /// For each lane, how many rows have yet to go to the store, and their columns.
    ready: Vec<(usize, Vec<Collector>)>,
    pub evaluator: Evaluator,
}

fn collectors(schema: &Schema) -> (usize, Vec<Collector>) {
    (0, schema.fields().map(|field| Collector::new(field.kind, 0)).collect())
}

impl Host {
    pub(super) fn new(contract: Arc<Contract>, store: Arc<Mutex<Store>>) -> Self {
        let schemas = || contract.lanes.iter().map(|lane| &lane.schema);
        Self {
            store,
            batch: (DataFrame::empty(), Arc::new([])),
            at: 0,
            rows_done: 0,
            sources: schemas()
                .map(|schema| schema.names().map(|name| contract.input.position(name)).collect())
                .collect(),
            pending: Vec::new(),
            faults: Vec::new(),
            ready: schemas().map(collectors).collect(),
            evaluator: Evaluator::new(contract.scope.clone()),
            contract,
        }
    }

    pub(super) fn begin_batch(&mut self, frame: DataFrame, cells: Arc<[Cells]>) {
        (self.batch, self.at) = ((frame, cells), 0);
    }

    fn current(&self) -> Option<usize> {
        Some(self.at).filter(|at| *at < self.batch.0.height())
    }

    /// Whether this is the input row that the script is at.
    pub fn is_at(&self, cells: &Arc<[Cells]>, row: usize) -> bool {
        self.current() == Some(row) && Arc::ptr_eq(cells, &self.batch.1)
    }

    fn lane(&self, name: &str) -> Option<usize> {
        self.contract.lanes.iter().position(|lane| lane.name == name)
    }

    pub fn emit(&mut self, output: &str, origin: Origin, cells: Vec<Cell>, line: usize) -> Done<()> {
        let is_output = |name: &&str| ![ERRORS, LINES].contains(name);
        let Some(lane) = self.lane(output).filter(|_| is_output(&output)) else {
            let names = self.contract.lanes.iter().skip(1).map(|lane| &*lane.name).filter(is_output);
            let reason = format!("There is no output \"{output}\". Declare it in outputs.{}", suggest(output, names));
            return Err(self.contract.listing.error(line, &reason));
        };
        self.put(lane, origin, cells, line)
    }

    pub fn write_line(&mut self, text: &str, line: usize) -> Done<()> {
        let lane = self
            .lane(LINES)
            .ok_or_else(|| self.contract.listing.error(line, "There is no file for lines. Set path"))?;
        self.put(lane, Origin::Made, vec![Cell { column: "line", value: Value::text(text), line }], line)
    }

    fn put(&mut self, lane: usize, origin: Origin, cells: Vec<Cell>, line: usize) -> Done<()> {
        let contract = self.contract.clone();
        let (schema, first_blame) = (&contract.lanes[lane].schema, contract.lanes[lane].first_blame);
        let mut given = vec![None; schema.fields().len()];
        for Cell { column, value, line } in cells {
            match schema.position(column) {
                Some(at) => given[at] = Some((value, line)),
                None if origin != Origin::Made && contract.row.get(column).is_some() => {}
                None => {
                    let reason = format!(
                        "The output has no column \"{column}\". Declare it in columns.{}",
                        suggest(column, schema.names())
                    );
                    return Err(contract.listing.error(line, &reason));
                }
            }
        }
        let row = self.current().filter(|_| origin == Origin::Current);
        let values =
            schema.fields().zip(given).zip(&self.sources[lane]).enumerate().map(|(at, ((field, given), source))| {
                let (value, line) = match (given, source.zip(row)) {
                    (Some(given), _) => given,
                    (None, None) => return Ok(Scalar::Null),
                    (None, Some((source, _))) if self.batch.1[source].kind() == field.kind => return Err(source),
                    (None, Some((source, row))) => {
                        let cells = &self.batch.1[source];
                        (Value::new(cells.scalar(row).into_owned(), cells.kind()), line)
                    }
                };
                Ok(value.fitted(field.kind).unwrap_or_else(|miss| {
                    self.faults.push((RowFault { row: 0, blame: first_blame + at, fault: miss.fault }, line));
                    miss.kept.unwrap_or_default()
                }))
            });
        let values = values.collect();
        self.pending.push((lane, values));
        if self.pending.len() > MOST_FOR_ONE_ROW {
            let reason = format!("One row can emit at most {} others", grouped(MOST_FOR_ONE_ROW as u64));
            return Err(contract.listing.error(line, &reason));
        }
        // Without an input row, each emitted one stands or falls by itself.
        if self.current().is_none() { self.settle() } else { Ok(()) }
    }

    pub fn set_parameter(&mut self, name: &str, value: &Value, line: usize) -> Done<()> {
        let mut results = locked(&self.contract.results);
        let old = results.get_mut(name).ok_or_else(|| format!("To set @{name}, add it to results"));
        let set = old.and_then(|old| value.for_parameter(name, old.kind).map(|new| *old = new));
        set.map_err(|reason| self.contract.listing.error(line, &reason))
    }

    /// What a row that fails has emitted is dropped. If that is ignored, a passive script passes it on as it came.
    pub(super) fn end_row(&mut self, failure: Option<Failure>) -> Done<()> {
        if let Some(Failure { fault, line }) = failure {
            self.pending.clear();
            self.faults = vec![(RowFault { row: 0, blame: 0, fault }, line)];
            if self.contract.is_passive {
                self.put(0, Origin::Current, Vec::new(), 0)?;
            }
        }
        self.settle()?;
        (self.at, self.rows_done) = (self.at + 1, self.rows_done + 1);
        Ok(())
    }

    fn whereabouts(&self) -> Whereabouts {
        let Some(row) = self.current() else {
            return Whereabouts { place: "An emitted row".to_owned(), contents: String::new(), row: None };
        };
        Whereabouts {
            place: format!("Row {}", grouped(self.rows_done + 1)),
            contents: format!(" The row has {}.", row_values(&self.batch.0, self.contract.input.fields(), row)),
            row: u32::try_from(self.rows_done + 1).ok().and_then(NonZeroU32::new),
        }
    }

    /// The row for `errors`, if that is where the current one goes.
    fn verdict(&mut self) -> Done<Option<Emitted>> {
        let (mut faults, mut lines) = (Vec::new(), Vec::new());
        for (mut fault, line) in std::mem::take(&mut self.faults) {
            fault.fault.message = self.contract.listing.placed(line, &fault.fault.message);
            lines.push((fault.blame, line));
            faults.push(fault);
        }
        let line = std::cell::Cell::new(0);
        let reason = self.contract.judge.verdict(1, faults, |fault| {
            line.set(lines.iter().find(|(blame, _)| *blame == fault.blame).map_or(0, |own| own.1));
            self.whereabouts()
        });
        let reason = reason.map_err(|problem| self.contract.listing.pointing(line.get(), problem))?;
        let kinds = [Type::Boolean, Type::INTEGER, Type::TEXT, Type::TEXT];
        let mut reason =
            reason.iter().zip(kinds).map(|(column, kind)| Value::first_of(&Values::new(column, kind)).scalar);
        let lane = self.lane(ERRORS).filter(|_| reason.next().is_some_and(|is_bad| is_bad.is_true()));
        let input =
            (0..self.contract.input.fields().len()).map(|at| self.current().map_or(Ok(Scalar::Null), |_| Err(at)));
        Ok(lane.map(|lane| (lane, input.chain(reason.map(Ok)).collect())))
    }

    fn settle(&mut self) -> Done<()> {
        if !self.faults.is_empty()
            && let Some(error) = self.verdict()?
        {
            self.pending = vec![error];
        }
        for (lane, values) in std::mem::take(&mut self.pending) {
            let (count, columns) = &mut self.ready[lane];
            for (column, value) in columns.iter_mut().zip(values) {
                column.push(&value.unwrap_or_else(|source| self.batch.1[source].scalar(self.at)));
            }
            *count += 1;
            if *count >= rows_per_batch() {
                self.flush_lane(lane)?;
            }
        }
        Ok(())
    }

    fn flush_lane(&mut self, lane: usize) -> Done<()> {
        let (height, own) = std::mem::replace(&mut self.ready[lane], collectors(&self.contract.lanes[lane].schema));
        let mut columns = vec![Scalar::from(lane).column(Type::INTEGER)?.repeated(height).into_column(LANE.into())];
        let mut own = own.into_iter().enumerate().map(|(at, column)| (lane_column(lane, at), column)).peekable();
        for (name, kind) in self.contract.layout().iter().skip(1) {
            columns.push(match own.next_if(|(own, _)| own == name) {
                Some((name, column)) => column.finish()?.into_column(name),
                None => Series::full_null(name.clone(), height, kind).into_column(),
            });
        }
        locked(&self.store).push(&DataFrame::new(height, columns)?)
    }

    pub(super) fn flush(&mut self) -> Done<()> {
        (0..self.ready.len()).try_for_each(|lane| if self.ready[lane].0 > 0 { self.flush_lane(lane) } else { Ok(()) })
    }
}
