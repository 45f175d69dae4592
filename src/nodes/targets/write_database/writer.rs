//! Applies one batch after the other to a table.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::settings::UpdateAs;
use crate::database::{Driver, Given, Link, TableName, Tried, each_row};
use crate::flow::{Done, locked};
use crate::nodes::prelude::*;
use crate::nodes::support::database::filling::{Slot, joined, rejections, sound_rows};
use crate::values::format::{Cells, grouped};

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Insert,
    Update,
    Upsert,
    Delete,
    /// It is the row as it was before an update.
    Skip,
}

#[derive(Default)]
pub struct Counts {
    inserted: usize,
    updated: usize,
    pub deleted: usize,
    /// By a rule or trigger of the table.
    dropped: usize,
    unmatched: usize,
    rejected: usize,
}

impl Counts {
    fn insert(&mut self, driver: &mut dyn Driver, table: &TableName, given: &[Given], rows: &[usize]) -> Tried<()> {
        let stored = rows.len().min(driver.insert_rows(table, given, rows)? as usize);
        (self.inserted, self.dropped) = (self.inserted + stored, self.dropped + rows.len() - stored);
        Ok(())
    }
}

/// What came of some rows.
#[derive(Default)]
struct Applied {
    counts: Counts,
    unmatched: Vec<usize>,
}

pub struct Writer {
    pub link: Arc<Link>,
    pub table: TableName,
    pub slots: Vec<Slot>,
    pub is_key: Vec<bool>,
    /// For every row, unless there is an `operation`.
    pub action: Action,
    pub operation: Option<Field>,
    pub update_as: UpdateAs,
    pub fail_unmatched: bool,
    pub commit_by: Option<Field>,
    pub handling: Handling,
    pub counts: Mutex<Counts>,
    /// The value of `commit_by` in the open transaction.
    pub open: Mutex<Option<String>>,
}

impl Writer {
    fn action_in(&self, cells: &Cells, row: usize, is_of_cdc: bool) -> Result<Action, Fault> {
        let action = match (cells.text(row).unwrap_or_default().trim().to_lowercase().as_str(), is_of_cdc) {
            ("insert" | "i", _) | ("0", false) | ("2", true) => Action::Insert,
            ("update" | "u", _) | ("1", false) | ("4", true) => Action::Update,
            ("delete" | "d", _) | ("2", false) | ("1", true) => Action::Delete,
            ("upsert", _) | ("5", true) => Action::Upsert,
            ("3", true) => Action::Skip,
            ("reject" | "3", _) => return Err(Fault::new(code::REJECTED, "the row is marked as rejected")),
            _ => {
                return Err(Fault::new(
                    code::UNKNOWN_CHANGE,
                    format!("{} is not insert, update, upsert, delete or reject", cells.describe(row)),
                ));
            }
        };
        Ok(match (action, self.update_as) {
            (Action::Update, UpdateAs::Insert) => Action::Insert,
            (Action::Update | Action::Insert, UpdateAs::Upsert) => Action::Upsert,
            _ => action,
        })
    }

    fn actions(&self, batch: &DataFrame, faults: &mut Vec<RowFault>) -> PolarsResult<Vec<Action>> {
        let Some(field) = &self.operation else { return Ok(vec![self.action; batch.height()]) };
        let cells = Cells::new(&Values::of(batch, field)?)?;
        let action = |row| {
            let action = self.action_in(&cells, row, field.name == "__$operation");
            action
                .map_err(|fault| faults.push(RowFault { row, blame: self.slots.len(), fault }))
                .unwrap_or(Action::Skip)
        };
        Ok((0..batch.height()).map(action).collect())
    }

    pub fn write(&self, batch: &DataFrame) -> Done<Vec<RowFault>> {
        let (mut faults, whole_row) = (Vec::new(), self.slots.len());
        let cells = self
            .slots
            .iter()
            .enumerate()
            .map(|(at, slot)| slot.fit(batch, at, &mut faults))
            .collect::<PolarsResult<Vec<_>>>()?;
        let actions = self.actions(batch, &mut faults)?;
        let is_used = |fault: &RowFault| match actions[fault.row] {
            _ if fault.blame == whole_row => true,
            Action::Delete => self.is_key[fault.blame],
            action => action != Action::Skip,
        };
        faults.retain(is_used);
        for (blame, slot) in self.slots.iter().enumerate().filter(|(at, _)| self.is_key[*at]) {
            let nulls = Values::of(batch, &slot.field)?.series.is_null();
            let lacking = nulls
                .iter()
                .enumerate()
                .filter(|(row, is)| *is == Some(true) && !matches!(actions[*row], Action::Insert | Action::Skip));
            faults.extend(lacking.map(|(row, _)| RowFault {
                row,
                blame,
                fault: Fault::new(code::NULL_KEY, "the key is NULL"),
            }));
        }
        if self.link.can_write() {
            let (rows, given): (_, Vec<Given>) = (
                sound_rows(batch.height(), &faults, self.handling),
                self.slots.iter().map(|slot| &*slot.column.name).zip(&cells).collect(),
            );
            let groups = self.commit_by.as_ref().map(|field| Cells::new(&Values::of(batch, field)?)).transpose()?;
            self.link
                .with("table", |driver| self.send(driver, (&given, &actions), groups.as_ref(), &rows, &mut faults))?;
        }
        let is_left_out =
            |own: &&RowFault| !own.fault.is_truncation() || self.handling.on_truncation != Disposition::Ignore;
        locked(&self.counts).rejected +=
            HashSet::<usize>::from_iter(faults.iter().filter(is_left_out).map(|own| own.row)).len();
        Ok(faults)
    }

    fn send(
        &self,
        driver: &mut dyn Driver,
        (given, actions): (&[Given], &[Action]),
        groups: Option<&Cells>,
        rows: &[usize],
        faults: &mut Vec<RowFault>,
    ) -> Tried<()> {
        let (stops, group, blame) = (
            self.handling.on_error == Disposition::Fail,
            |row: usize| groups.map(|cells| joined([cells], row)),
            self.slots.len(),
        );
        let end = faults.iter().filter(|own| if own.fault.is_truncation() { self.handling.on_truncation } else { self.handling.on_error } == Disposition::Fail).map(|own| own.row).min();
        // The transaction before a row that fails is complete all the same.
        let begin = |driver: &mut dyn Driver, row: usize| {
            let before = std::mem::replace(&mut *locked(&self.open), group(row));
            if before.is_some() && before != group(row) { self.link.commit_early(driver) } else { Ok(()) }
        };
        for rows in rows.chunk_by(|a, b| groups.is_none() || group(*a) == group(*b)) {
            begin(driver, rows[0])?;
            let (done, rejected) =
                each_row(driver, rows, stops, |driver, rows| self.apply(driver, given, actions, rows))?;
            let (counts, before) = (&mut *locked(&self.counts), faults.len());
            faults.extend(rejections(rejected, blame));
            for Applied { counts: own, unmatched } in done {
                counts.inserted += own.inserted;
                counts.updated += own.updated;
                counts.deleted += own.deleted;
                counts.dropped += own.dropped;
                match self.fail_unmatched {
                    true => faults.extend(unmatched.into_iter().map(|row| RowFault {
                        row,
                        blame,
                        fault: Fault::new(code::NO_MATCH, "the table has no row with this key"),
                    })),
                    false => counts.unmatched += unmatched.len(),
                }
            }
            if stops && faults.len() > before {
                return Ok(());
            }
        }
        end.map_or(Ok(()), |row| begin(driver, row))
    }

    fn apply(&self, driver: &mut dyn Driver, given: &[Given], actions: &[Action], rows: &[usize]) -> Tried<Applied> {
        let part = |is_key: bool| {
            given
                .iter()
                .zip(&self.is_key)
                .filter(|(_, own)| **own == is_key)
                .map(|(given, _)| *given)
                .collect::<Vec<_>>()
        };
        let (key, others, mut done) = (part(true), part(false), Applied::default());
        let misses = |rows: &[usize], counts: Vec<u64>| {
            rows.iter().zip(counts).filter(|(_, count)| *count == 0).map(|(row, _)| *row).collect::<Vec<_>>()
        };
        for mut rows in rows.chunk_by(|a, b| actions[*a] == actions[*b]) {
            match actions[rows[0]] {
                Action::Skip => {}
                Action::Insert => done.counts.insert(driver, &self.table, given, rows)?,
                Action::Update => {
                    let missed = misses(rows, driver.update_rows(&self.table, &others, &key, None, rows)?);
                    done.counts.updated += rows.len() - missed.len();
                    done.unmatched.extend(missed);
                }
                Action::Delete => {
                    let missed = misses(rows, driver.delete_rows(&self.table, &key, rows)?);
                    done.counts.deleted += rows.len() - missed.len();
                    done.unmatched.extend(missed);
                }
                Action::Upsert => {
                    while !rows.is_empty() {
                        // Rows with different keys can all try their updates first.
                        let mut seen = HashSet::new();
                        let is_fresh = |row: &&usize| seen.insert(joined(key.iter().map(|(_, cells)| *cells), **row));
                        let (own, rest) = rows.split_at(if driver.works_in_bulk() {
                            rows.iter().take_while(is_fresh).count()
                        } else {
                            1
                        });
                        let missed = misses(own, driver.update_rows(&self.table, &others, &key, None, own)?);
                        done.counts.insert(driver, &self.table, given, &missed)?;
                        (done.counts.updated, rows) = (done.counts.updated + own.len() - missed.len(), rest);
                    }
                }
            }
        }
        Ok(done)
    }

    pub fn finish(&self) -> Done<()> {
        let columns: Vec<&str> = self.slots.iter().map(|slot| &*slot.column.name).collect();
        let has_inserted = locked(&self.counts).inserted > 0;
        self.link
            .with("table", |driver| if has_inserted { driver.advance_sequences(&self.table, &columns) } else { Ok(()) })
    }

    /// A note of what it did, and then any warning.
    pub fn account(&self) -> Vec<Diagnostic> {
        let Counts { inserted, updated, deleted, dropped, unmatched, rejected } = *locked(&self.counts);
        let all = [
            (inserted, "inserted"),
            (updated, "updated"),
            (deleted, "deleted"),
            (unmatched, "unmatched"),
            (rejected, "rejected"),
        ];
        let all = all.map(|(count, what)| format!("{} {what}", grouped(count as u64)));
        let missed = format!("{} found no row with its key, and changed nothing.", counted(unmatched as u64, "row"));
        let note = Diagnostic::note(format!("{}: {}.", self.table.name, all.join(", ")));
        std::iter::once(note)
            .chain((unmatched > 0).then(|| Diagnostic::warning(missed).at("key")))
            .chain((dropped > 0).then(|| {
                Diagnostic::warning(format!(
                    "A rule or trigger of the table has dropped {}, or stored them elsewhere.",
                    counted(dropped as u64, "row")
                ))
                .at("table")
            }))
            .collect()
    }
}
