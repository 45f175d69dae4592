//! The cells of a sheet into a tape: those within an area, with merged ones filled in.

use std::collections::BTreeMap;
use std::io::Write;

use super::Area;
use super::area::column_name;
use crate::formats::records::{Tape, TapeWriter};
use crate::formats::{Reason, limits};
use crate::values::format::grouped;
use crate::values::guess::Class;

/// Only a header needs to know that a cell is merged with the one on its left.
const HEADER_ROWS: u32 = 200;

type Value = (Class, String);

pub struct Taping<'a> {
    tape: TapeWriter<'a>,
    area: &'a Area,
    fills_down: bool,
    /// Those that start further down, the next one last, and those under way with their values.
    waiting: Vec<Area>,
    merges: Vec<(Area, Value)>,
    row: u32,
    cells: BTreeMap<u32, Value>,
    /// The next row of the tape.
    taped: u32,
    /// The rows that took a value from a merged cell above them.
    pub filled: Vec<u64>,
}

impl<'a> Taping<'a> {
    pub fn new(out: &'a mut dyn Write, area: &'a Area, mut waiting: Vec<Area>, fills_down: bool) -> Self {
        waiting.sort_by_key(|merge| std::cmp::Reverse(*merge.rows.start()));
        let (tape, taped) = (TapeWriter::new(out), *area.rows.start());
        Self {
            tape,
            area,
            fills_down,
            waiting,
            merges: Vec::new(),
            row: 0,
            cells: BTreeMap::new(),
            taped,
            filled: Vec::new(),
        }
    }

    pub fn put(&mut self, (row, column): (u32, u32), value: Value) -> Result<(), Reason> {
        if row < self.row || row >= super::MOST_ROWS as u32 * 16 || column > u16::MAX.into() {
            return Err("it is damaged: its cells are out of order".to_owned());
        }
        if row > self.row {
            self.end_row()?;
        }
        self.row = row;
        self.cells.insert(column, value);
        Ok(())
    }

    fn end_row(&mut self) -> Result<(), Reason> {
        let (row, area, own) = (self.row, self.area, std::mem::take(&mut self.cells));
        self.merges.retain(|(merge, _)| merge.rows.contains(&row));
        while let Some(merge) = self.waiting.pop_if(|merge| *merge.rows.start() <= row) {
            let value =
                own.get(merge.columns.start()).filter(|_| *merge.rows.start() == row && self.merges.len() < 1 << 14);
            self.merges.extend(value.cloned().map(|value| (merge, value)));
        }
        let own = own.into_iter().filter(|(column, _)| area.columns.contains(column));
        let mut cells: BTreeMap<u32, (Value, bool)> = own.map(|(column, value)| (column, (value, false))).collect();
        // A row that has nothing but merged cells from above is the lower half of another, and no row of its own.
        if cells.is_empty() || !area.rows.contains(&row) {
            return Ok(());
        }
        let mut is_filled = false;
        for (merge, value) in self.merges.iter().filter(|(merge, _)| self.fills_down || *merge.rows.start() == row) {
            let first = *merge.columns.start().max(area.columns.start());
            let reach = if row - area.rows.start() < HEADER_ROWS { first + 1000 } else { first };
            for column in first..=reach.min(*merge.columns.end()).min(*area.columns.end()) {
                cells.entry(column).or_insert_with(|| {
                    is_filled |= column == first;
                    (value.clone(), column > first)
                });
            }
        }
        (self.taped..row).try_for_each(|empty| self.tape.end_row(u64::from(empty) + 1))?;
        for (column, ((class, text), is_beside)) in cells {
            self.tape.cell((column - area.columns.start()) as usize, class, &text, is_beside);
        }
        self.taped = row + 1;
        self.filled.extend(is_filled.then_some(u64::from(self.taped)));
        self.tape.end_row(self.taped.into())
    }

    pub fn finish(&mut self) -> Result<Tape, Reason> {
        self.end_row()?;
        let (rows, columns) = (self.taped - self.area.rows.start(), self.tape.columns());
        if u64::from(rows) * columns.len() as u64 > limits::MOST_SPANNED_CELLS {
            let corner = column_name(self.area.columns.start() + columns.end as u32 - 1);
            let most = grouped(limits::MOST_SPANNED_CELLS);
            return Err(format!(
                "a sheet reaches to {corner}{}, past the limit of {most} cells. Set range",
                self.taped
            ));
        }
        Ok(Tape { columns: self.tape.columns(), is_sheet: true, rows_above: (*self.area.rows.start()).into() })
    }
}
