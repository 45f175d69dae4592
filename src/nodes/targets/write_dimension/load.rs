//! Decides what each row means for the dimension.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use super::stored::{Dimension, Member, Versions};
use crate::database::{Column, Holds, Link, Value};
use crate::expression::{Formula, order};
use crate::flow::Done;
use crate::nodes::prelude::*;
use crate::nodes::support::database::filling::{Slot, Target, joined, rejections, sound_rows};
use crate::values::convert::{Rules, Surplus, convert};
use crate::values::format::{Cells, grouped};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Key,
    Changing,
    Historical,
    Fixed,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    New,
    Changing,
    Historical,
    /// A historical change to a version that has only just begun.
    Corrected,
    Inferred,
    Unchanged,
}

/// In the order of the changes, and then the members that were closed.
const NAMES: [&str; 7] = ["new", "changing", "historical", "historical", "inferred", "unchanged", "closed"];

#[derive(Clone, Copy)]
pub struct Decision {
    pub change: Change,
    /// The surrogate keys of the version that was current, and of the one that now is.
    pub old: Option<i64>,
    pub new: Option<i64>,
    pub overwrites: bool,
}

pub struct Load {
    pub link: Arc<Link>,
    pub target: Target,
    /// The key's come first, and those that are not compared last.
    pub slots: Vec<(Slot, Purpose)>,
    pub versions: Versions,
    pub dimension: Dimension,
    pub as_of: Formula,
    pub is_dated_by_run: bool,
    pub infer: bool,
    pub update_history: bool,
    pub handling: Handling,
    pub counts: [u64; 7],
}

/// `None` if one is NULL, or they are not both dates.
pub fn earlier((a, a_row): Value, (b, b_row): Value) -> Option<Ordering> {
    let (first, second) = (a.scalar(a_row), b.scalar(b_row));
    a.kind()
        .common(b.kind())
        .filter(|_| !first.is_null() && !second.is_null())
        .map(|_| order((&first, a.kind()), (&second, b.kind())))
}

impl Load {
    /// The moments as a validity column holds them.
    pub fn dated(
        &self,
        column: Option<&Column>,
        moments: &Values,
        faults: &mut Vec<(usize, Fault)>,
    ) -> PolarsResult<Option<Cells>> {
        let Some(column) = column else { return Ok(None) };
        // Nobody has asked for the run's time of day, or for its milliseconds.
        let moments = match column.holds {
            Holds::Only(kind) if self.is_dated_by_run && kind.has_date() => {
                let now = if matches!(kind, Type::DatetimeOffset(_)) { in_utc(moments)? } else { moments.clone() };
                convert(&now, kind, Rules { surplus: Surplus::Round, ..Rules::LOSSLESS })?.values
            }
            _ => moments.clone(),
        };
        let fitted = column.fit(&moments, self.target.dialect)?;
        faults.extend(
            fitted.faults.into_iter().map(|(row, fault)| (row, Fault::new(code::CANNOT_CONVERT, fault.message))),
        );
        faults.extend(
            moments
                .series
                .is_null()
                .iter()
                .enumerate()
                .filter(|(_, is)| *is == Some(true))
                .map(|(row, _)| (row, Fault::new(code::NULL_KEY, "as_of is NULL"))),
        );
        Ok(Some(fitted.cells))
    }

    fn decide(&mut self, cells: &[Cells], start: Option<&Cells>, row: usize, key: &str) -> Result<Decision, Fault> {
        let Dimension { members, columns, starts, is_inferred, highest, gone, ends, .. } = &mut self.dimension;
        let mut next = || {
            *highest = highest
                .checked_add(1)
                .ok_or_else(|| Fault::new(code::SEQUENCE_ENDED, "there is no surrogate key left"))?;
            Ok::<_, Fault>(Some(*highest))
        };
        let Some(member) = members.get_mut(key).filter(|member| member.versions > 0) else {
            match (gone.get(key), start.zip(ends.as_ref())) {
                (Some((last, _)), _) if self.infer => {
                    return Ok(Decision { change: Change::Unchanged, old: *last, new: *last, overwrites: false });
                }
                (Some((_, stored)), Some((start, ends)))
                    if earlier((start, row), (ends, *stored)) == Some(Ordering::Less) =>
                {
                    let message = format!(
                        "the member's last version lasts until {}. If that stands for no end, set open_end",
                        ends.describe(*stored)
                    );
                    return Err(Fault::new(code::OUT_OF_ORDER, message));
                }
                _ => {}
            }
            let new = next()?;
            members.insert(key.to_owned(), Member { row: None, surrogate: new, versions: 1, has_arrived: true });
            return Ok(Decision { change: Change::New, old: None, new, overwrites: false });
        };
        if member.versions > 1 {
            return Err(Fault::new(
                code::MATCHES_DISAGREE,
                format!("the dimension has {} current rows for this key", member.versions),
            ));
        }
        let old = member.surrogate;
        let Some(stored) = member.row.filter(|_| !self.infer) else {
            return Ok(Decision { change: Change::Unchanged, old, new: old, overwrites: false });
        };
        let differing = |wanted: Purpose| {
            let own = self.slots.iter().zip(cells).zip(&*columns).filter(|(((_, purpose), _), _)| *purpose == wanted);
            own.filter(|((_, new), old)| joined([*new], row) != joined([*old], stored))
                .map(|(((slot, _), _), _)| &slot.field.name)
                .next()
        };
        let age = start.zip(starts.as_ref()).and_then(|(new, old)| earlier((new, row), (old, stored)));
        let overwrites = differing(Purpose::Changing).is_some();
        let change = match (differing(Purpose::Fixed), differing(Purpose::Historical), age) {
            _ if is_inferred[stored] => Change::Inferred,
            (Some(name), ..) => {
                return Err(Fault::new(
                    code::FIXED_ATTRIBUTE_CHANGED,
                    format!("the fixed attribute \"{name}\" has changed"),
                ));
            }
            (_, None, _) if !overwrites => Change::Unchanged,
            (.., Some(Ordering::Less)) => {
                let since = starts.as_ref().map(|old| old.describe(stored)).unwrap_or_default();
                return Err(Fault::new(
                    code::OUT_OF_ORDER,
                    format!("the change is older than the current version, which began {since}"),
                ));
            }
            (_, None, _) => Change::Changing,
            (.., Some(Ordering::Equal)) => Change::Corrected,
            _ => Change::Historical,
        };
        Ok(Decision { change, old, new: if change == Change::Historical { next()? } else { old }, overwrites })
    }

    pub fn write(&mut self, batch: &DataFrame) -> Done<(Vec<Values>, Vec<RowFault>)> {
        let (height, whole_row, mut faults) = (batch.height(), self.slots.len(), Vec::new());
        let cells = self
            .slots
            .iter()
            .enumerate()
            .map(|(at, (slot, _))| slot.fit(batch, at, &mut faults))
            .collect::<PolarsResult<Vec<_>>>()?;
        let crate::values::Computed { values: moments, faults: mut undated } = self.as_of.evaluate(batch)?;
        let start = self.dated(self.versions.valid_from.as_ref(), &moments, &mut undated)?;
        let end = self.dated(self.versions.valid_to.as_ref(), &moments, &mut undated)?;
        undated.sort_by_key(|(row, _)| *row);
        undated.dedup_by_key(|(row, _)| *row);
        faults.extend(RowFault::all(undated, whole_row));
        let key_cells = &cells[..self.slots.iter().filter(|(_, purpose)| *purpose == Purpose::Key).count()];
        let keys: Vec<String> = (0..height).map(|row| joined(key_cells, row)).collect();
        for (row, key) in keys.iter().enumerate() {
            if let Some(blame) = key_cells.iter().position(|cells| cells.scalar(row).is_null()) {
                faults.push(RowFault { row, blame, fault: Fault::new(code::NULL_KEY, "the business key is NULL") });
                continue;
            }
            // A member whose row is faulty has not vanished.
            let member = self.dimension.members.entry(key.clone()).or_insert(Member {
                row: None,
                surrogate: None,
                versions: 0,
                has_arrived: false,
            });
            if std::mem::replace(&mut member.has_arrived, true) && !self.infer {
                faults.push(RowFault {
                    row,
                    blame: whole_row,
                    fault: Fault::new(code::REPEATED_KEY, "an earlier row has the same business key"),
                });
            }
        }
        let mut decisions = vec![None; height];
        for row in sound_rows(height, &faults, self.handling) {
            let decision = self.decide(&cells, start.as_ref().or(end.as_ref()), row, &keys[row]);
            decisions[row] = decision.map_err(|fault| faults.push(RowFault { row, blame: whole_row, fault })).ok();
        }
        let rows: Vec<usize> = (0..height)
            .filter(|row| decisions[*row].is_some_and(|own: Decision| own.change != Change::Unchanged))
            .collect();
        let rejected =
            if self.link.can_write() { self.send(cells, [start, end], &decisions, &rows)? } else { Vec::new() };
        let lost: HashSet<&str> = rejected.iter().map(|(row, _)| keys[*row].as_str()).collect();
        let own: HashSet<usize> = rejected.iter().map(|(row, _)| *row).collect();
        let followers =
            (0..height).filter(|row| lost.contains(&*keys[*row]) && decisions[*row].is_some() && !own.contains(row));
        let followers: Vec<_> = followers.map(|row| (row, "its member could not be inserted".to_owned())).collect();
        for fault in rejections(rejected.into_iter().chain(followers).collect(), whole_row) {
            decisions[fault.row] = None;
            self.dimension
                .members
                .get_mut(&keys[fault.row])
                .filter(|member| member.row.is_none())
                .into_iter()
                .for_each(|member| member.versions = 0);
            faults.push(fault);
        }
        decisions.iter().flatten().for_each(|own| self.counts[own.change as usize] += 1);
        let surrogates = Values::from_cells(Type::INTEGER, decisions.iter().map(|own| own.and_then(|own| own.new)))?;
        Ok((
            vec![
                surrogates,
                Values::from_cells(Type::TEXT, decisions.iter().map(|own| own.map(|own| NAMES[own.change as usize])))?,
            ],
            faults,
        ))
    }

    pub fn account(&self) -> Diagnostic {
        let [new, changing, historical, corrected, inferred, unchanged, closed] = self.counts;
        let all = [(new, 0), (changing, 1), (historical + corrected, 2), (inferred, 4), (unchanged, 5), (closed, 6)];
        let said = all.map(|(count, at)| format!("{} {}", grouped(count), NAMES[at])).join(", ");
        let said = if self.infer { format!("{} inferred", counted(new, "member")) } else { said };
        Diagnostic::note(format!("{}: {said}.", self.target.name.name))
    }
}

/// The run's start, which is a time on this computer's clock.
fn in_utc(local: &Values) -> PolarsResult<Values> {
    let ahead = i64::from(chrono::Local::now().offset().local_minus_utc()) * crate::values::calendar::MICROS_PER_SECOND;
    Values::from_cells(local.kind, local.micros()?.iter().map(|micros| Some(micros? - ahead)))
}
