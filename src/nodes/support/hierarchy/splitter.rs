//! Reads each document once. A batch becomes one frame with the rows of all levels, which the outputs then share out.

use std::sync::Arc;

use polars::prelude::{Column, DataType, Field as Slot, IdxCa, IdxSize};

use super::{Harvest, Levels, Sampler};
use crate::expression::ROW;
use crate::flow::{Done, Space};
use crate::formats::tree::{Document, Path, Step};
use crate::nodes::Counter;
use crate::nodes::prelude::*;
use crate::nodes::support::faults::{Judge, Whereabouts, row_values};
use crate::values::format::grouped;

/// What sibling lists may multiply to in one document, unless it has that many entries anyway.
const MOST_COMBINATIONS: usize = 1_000_000;
pub const LEVEL: &str = "#level";
pub const WORKING_KEYS: [&str; 3] = ["#id", "#parent_id", "#index"];

/// Is shown the document of each row of a batch in turn. `None` is a row without one.
pub type Visit<'a> = &'a mut dyn FnMut(usize, Result<Option<Document>, Fault>) -> Done<()>;

type Read = dyn Fn(&DataFrame, Visit) -> Done<()> + Send + Sync;

/// How a kind gets its documents.
pub struct Reader {
    pub read: Box<Read>,
    pub blame: Blame,
    /// The input's columns that the documents come from.
    pub reads: Vec<String>,
    /// The input's columns that are kept unless the settings choose.
    pub others: Schema,
}

pub fn working_name(pick: usize) -> PlSmallStr {
    format!("#pick_{pick}").into()
}

pub struct Splitter {
    pub levels: Arc<Levels>,
    pub reader: Reader,
    pub judge: Judge,
    pub carried: Schema,
    pub is_wide: bool,
    pub blanks: Counter,
    pub sampler: Option<Sampler>,
    pub space: Space,
}

/// For each row of the frame that is made: where its values come from.
#[derive(Default)]
struct Plan {
    input_rows: Vec<IdxSize>,
    levels: Vec<i64>,
    indexes: Vec<i64>,
    /// For each level.
    items: Vec<Vec<Option<IdxSize>>>,
}

impl Plan {
    fn push(&mut self, row: usize, (level, index): (usize, usize), item: impl Fn(usize) -> Option<usize>) {
        self.input_rows.push(row as IdxSize);
        self.levels.push(level as i64);
        self.indexes.push(index as i64);
        self.items.iter_mut().enumerate().for_each(|(at, items)| items.push(item(at).map(|item| item as IdxSize)));
    }
}

impl Splitter {
    pub fn layout(&self) -> polars::prelude::Schema {
        let picks =
            self.levels.picks().enumerate().map(|(at, pick)| Slot::new(working_name(at), pick.guess.kind.polars()));
        let numbers = [LEVEL, WORKING_KEYS[2]].map(|name| Slot::new(name.into(), DataType::Int64));
        self.carried.fields().map(Field::polars).chain(self.judge.fields()).chain(numbers).chain(picks).collect()
    }

    /// Where a document is several columns, each path starts with the name of one.
    pub fn making(&self, input: &Rows) -> Making {
        let start = |path: &Path| match path.steps.first().filter(|_| path.ups == 0) {
            Some(Step::Name(name)) => self.reader.reads.iter().find(|own| *own == name),
            _ => None,
        };
        let working =
            self.judge.fields().into_iter().map(|field| field.name).chain([LEVEL, WORKING_KEYS[2]].map(Into::into));
        let all = columns_of(input, &self.reader.reads);
        let (mut making, mut picks) = (Making::of(&[input]).computing(working, all.clone()), 0..);
        for level in &self.levels.0 {
            let rows = level.rows.as_ref().filter(|rows| !rows.steps.is_empty());
            for (pick, at) in level.picks.iter().zip(&mut picks) {
                let is_at_top = level.parent.is_none_or(|outer| {
                    outer == 0 && self.levels.0[0].rows.as_ref().is_none_or(|rows| rows.steps.is_empty())
                });
                let column = start(rows.unwrap_or(&pick.path)).filter(|_| is_at_top && pick.path.ups == 0);
                making.set(
                    working_name(at),
                    How::Computed,
                    column.map_or_else(|| all.clone(), |own| columns_of(input, [own])),
                );
            }
        }
        making
    }

    fn harvest(&self, batch: &DataFrame) -> Done<(Harvest<'_>, Vec<RowFault>)> {
        let (mut harvest, mut faults) = (Harvest::new(&self.levels), Vec::new());
        (self.reader.read)(batch, &mut |row, document| {
            let (first, before) = (harvest.items[0].len(), harvest.order.len());
            document.iter().flatten().for_each(|own| self.sampler.iter().for_each(|sampler| sampler.add(own)));
            if !document.iter().flatten().any(|own| harvest.add(row, own)) {
                self.blanks.add(usize::from(document.is_ok()));
                harvest.add_blank(row);
            }
            let own = (first..harvest.items[0].len()).filter(|_| self.is_wide);
            let count = own.map(|item| harvest.combinations(0, item)).fold(0, usize::saturating_add);
            let is_too_wide = count > MOST_COMBINATIONS.max(harvest.order.len() - before);
            let too_wide = is_too_wide.then(|| {
                let most = grouped(MOST_COMBINATIONS as u64);
                let message = format!("its lists multiply to more than {most} rows. Give them outputs of their own");
                Fault::new(code::ABORTED, message)
            });
            faults.extend(document.err().or(too_wide).map(|fault| RowFault { row, blame: 0, fault }));
            self.space.check_stop()
        })?;
        Ok((harvest, faults))
    }

    pub fn split(&self, batch: &DataFrame) -> Done<DataFrame> {
        let (harvest, mut faults) = self.harvest(batch)?;
        let (picked, misfits) = harvest.columns(1, |at, mut misfit| {
            let (item, rows) = (harvest.items[at][misfit.row], self.levels.0[at].rows.as_ref());
            let list = rows.filter(|rows| !rows.steps.is_empty() || item.index > 0);
            misfit.fault.message.extend(list.map(|rows| format!(", at {rows}[{}]", item.index)));
            RowFault { row: item.row, ..misfit }
        })?;
        faults.extend(misfits);
        let verdict = self.judge.verdict(batch.height(), faults, |fault| {
            let number = batch.column(ROW).ok().and_then(|rows| rows.idx().ok()?.get(fault.row)).unwrap_or(0) + 1;
            let values = row_values(batch, self.reader.others.fields(), fault.row);
            Whereabouts {
                place: format!("Row {}", grouped(number.into())),
                contents: if values.is_empty() { values } else { format!(" The row has {values}.") },
                row: number.try_into().ok(),
            }
        })?;
        let bad = verdict.first().map(Column::bool).transpose()?;
        let mut plan = Plan { items: vec![Vec::new(); self.levels.0.len()], ..Plan::default() };
        for &(at, place) in &harvest.order {
            let item = harvest.items[at][place];
            if bad.is_some_and(|bad| bad.get(item.row) == Some(true)) {
                if plan.input_rows.last() != Some(&(item.row as IdxSize)) {
                    plan.push(item.row, (0, 0), |_| None);
                }
            } else if !self.is_wide {
                plan.push(item.row, (at, item.index), |level| (level == at).then_some(place));
            } else if at == 0 {
                harvest.combined(place).iter().for_each(|items| plan.push(item.row, (0, 0), |level| items[level]));
            }
        }
        let rows = IdxCa::from_vec(PlSmallStr::EMPTY, plan.input_rows);
        let carried = self.carried.names().map(|name| batch.column(&physical_name(name))?.take(&rows));
        let mut columns = carried.chain(verdict.iter().map(|own| own.take(&rows))).collect::<PolarsResult<Vec<_>>>()?;
        columns.extend([Column::new(LEVEL.into(), plan.levels), Column::new(WORKING_KEYS[2].into(), plan.indexes)]);
        let mut picked = picked.into_iter().enumerate();
        for (level, items) in self.levels.0.iter().zip(plan.items) {
            let items: IdxCa = items.into_iter().collect();
            for (at, values) in picked.by_ref().take(level.picks.len()) {
                columns.push(values.gather(&items)?.into_column(working_name(at)));
            }
        }
        Ok(DataFrame::new(rows.len(), columns)?)
    }
}
