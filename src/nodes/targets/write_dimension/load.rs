//! Decides what each row means for the dimension, and makes it so.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use super::stored::{Dimension, Member, Versions};
use crate::database::{Column, Dialect, Driver, Failure, Given, Holds, Link, Tried, each_row};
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
enum Change {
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
struct Decision {
    change: Change,
    /// The surrogate keys of the version that was current, and of the one that now is.
    old: Option<i64>,
    new: Option<i64>,
    overwrites: bool,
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

type Named<'a> = (&'a str, Cells);

fn given<'a>(columns: impl IntoIterator<Item = &'a Named<'a>>) -> Vec<Given<'a>> {
    columns.into_iter().map(|(name, cells)| (*name, cells)).collect()
}

impl Load {
    /// The moments as a validity column holds them.
    fn dated(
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
        let Dimension { members, columns, starts, is_inferred, highest, .. } = &mut self.dimension;
        let mut next = || {
            *highest = highest
                .checked_add(1)
                .ok_or_else(|| Fault::new(code::SEQUENCE_ENDED, "there is no surrogate key left"))?;
            Ok::<_, Fault>(Some(*highest))
        };
        let Some(member) = members.get_mut(key).filter(|member| member.versions > 0) else {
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
        let age = start.zip(starts.as_ref()).filter(|(_, old)| !old.scalar(stored).is_null());
        let age = age
            .filter(|(new, old)| new.kind().common(old.kind()).is_some())
            .map(|(new, old)| order((&new.scalar(row), new.kind()), (&old.scalar(stored), old.kind())));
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
            let lacking = key_cells.iter().position(|cells| cells.scalar(row).is_null());
            faults.extend(lacking.map(|blame| RowFault {
                row,
                blame,
                fault: Fault::new(code::NULL_KEY, "the business key is NULL"),
            }));
            // A member whose row is faulty has not vanished.
            let member = self.dimension.members.entry(key.clone()).or_insert(Member {
                row: None,
                surrogate: None,
                versions: 0,
                has_arrived: false,
            });
            if std::mem::replace(&mut member.has_arrived, true) && !self.infer && lacking.is_none() {
                faults.push(RowFault {
                    row,
                    blame: whole_row,
                    fault: Fault::new(code::REPEATED_KEY, "an earlier row has the same business key"),
                });
            }
        }
        let mut decisions = vec![None; height];
        for row in sound_rows(height, &faults, self.handling) {
            let decision = self.decide(&cells, start.as_ref(), row, &keys[row]);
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

    /// Ends the current versions that `finder` finds.
    fn close(
        &self,
        driver: &mut dyn Driver,
        finder: &[Given],
        end: Option<&Cells>,
        height: usize,
        rows: &[usize],
    ) -> Tried<()> {
        let flag = self.versions.expired.as_ref().map(|own| own.repeated(height)).transpose()?;
        let end = self.versions.valid_to.as_ref().map(|column| &*column.name).zip(end);
        self.update(driver, &given(&flag).into_iter().chain(end).collect::<Vec<_>>(), finder, height, rows)
    }

    fn update(
        &self,
        driver: &mut dyn Driver,
        set: &[Given],
        finder: &[Given],
        height: usize,
        rows: &[usize],
    ) -> Tried<()> {
        let current = self.versions.current.first().map(|own| own.repeated(height)).transpose()?;
        let finder: Vec<Given> = finder.iter().copied().chain(given(&current)).collect();
        match driver
            .update_rows(&self.target.name, set, &finder, self.versions.unset(), rows)?
            .iter()
            .all(|count| *count == 1)
        {
            true => Ok(()),
            false => Err(Failure::of_row("the database does not find exactly one current row for this key")),
        }
    }

    fn send(
        &self,
        cells: Vec<Cells>,
        [start, end]: [Option<Cells>; 2],
        decisions: &[Option<Decision>],
        rows: &[usize],
    ) -> Done<Vec<(usize, String)>> {
        let (versions, height) = (&self.versions, decisions.len());
        let of = |wanted: &[Purpose]| -> Vec<Given> {
            self.slots
                .iter()
                .zip(&cells)
                .filter(|((_, purpose), _)| wanted.contains(purpose))
                .map(|((slot, _), cells)| (&*slot.column.name, cells))
                .collect()
        };
        let surrogates = |pick: fn(Decision) -> Option<i64>| {
            let cells =
                Cells::new(&Values::from_cells(Type::INTEGER, decisions.iter().map(|own| own.and_then(pick)))?)?;
            PolarsResult::Ok(versions.surrogate.as_ref().map(|column| (&*column.name, cells)))
        };
        let (old, new, key) = (surrogates(|own| own.old)?, surrogates(|own| own.new)?, of(&[Purpose::Key]));
        let inferred =
            versions.inferred.as_ref().map(|own| own[usize::from(self.infer)].repeated(height)).transpose()?;
        let current = versions.current.iter().map(|own| own.repeated(height)).collect::<PolarsResult<Vec<_>>>()?;
        let attributes =
            [of(&[Purpose::Changing, Purpose::Historical, Purpose::Fixed, Purpose::Other]), given(&inferred)].concat();
        let start = Vec::from_iter(versions.valid_from.as_ref().map(|column| &*column.name).zip(start.as_ref()));
        let whole = [given(&new), key.clone(), attributes.clone(), start, given(&current)].concat();
        let (finder, changing) = (if old.is_some() { given(&old) } else { key.clone() }, of(&[Purpose::Changing]));
        let apply = |driver: &mut dyn Driver, rows: &[usize]| {
            let those = |test: &dyn Fn(Decision) -> bool| {
                rows.iter().copied().filter(|row| decisions[*row].is_some_and(test)).collect::<Vec<_>>()
            };
            self.close(driver, &finder, end.as_ref(), height, &those(&|own| own.change == Change::Historical))?;
            self.update(driver, &changing, &finder, height, &those(&|own| own.change == Change::Changing))?;
            self.update(
                driver,
                &attributes,
                &finder,
                height,
                &those(&|own| matches!(own.change, Change::Corrected | Change::Inferred)),
            )?;
            driver.update_rows(
                &self.target.name,
                &changing,
                &key,
                None,
                &those(&|own| own.overwrites && self.update_history),
            )?;
            driver.insert_rows(
                &self.target.name,
                &whole,
                &those(&|own| matches!(own.change, Change::New | Change::Historical)),
            )
        };
        self.link
            .with("table", |driver| Ok(each_row(driver, rows, self.handling.on_error == Disposition::Fail, apply)?.1))
    }

    pub fn finish(&mut self, closes_missing: bool) -> Done<()> {
        if closes_missing {
            self.close_missing()?;
        }
        let surrogate = self
            .versions
            .surrogate
            .as_ref()
            .filter(|_| self.link.can_write() && self.target.dialect == Dialect::Postgres);
        let Some(column) =
            surrogate.filter(|_| self.counts[Change::New as usize] + self.counts[Change::Historical as usize] > 0)
        else {
            return Ok(());
        };
        // If the column has a sequence, other programs must not get the same numbers from it.
        let sql = format!(
            "select setval(own, greatest(pg_sequence_last_value(own), {})) from (select pg_get_serial_sequence(?, ?)::regclass own) found \
             where own is not null and has_sequence_privilege(own, 'update')",
            self.dimension.highest
        );
        self.link.with("surrogate_key", |driver| {
            driver.texts(&sql, &[&self.target.name.sql(Dialect::Postgres), &column.name]).map(drop)
        })
    }

    fn close_missing(&mut self) -> Done<()> {
        let (dimension, refusal) = (&self.dimension, |message: String| Diagnostic::error(message).at("close_missing"));
        let vanished = dimension.members.values().filter(|member| !member.has_arrived).filter_map(|member| member.row);
        let mut rows: Vec<usize> = vanished.filter(|row| !dimension.is_inferred[*row]).collect();
        rows.sort_unstable();
        if !rows.is_empty() && dimension.members.values().all(|member| !member.has_arrived) {
            return Err(refusal(format!(
                "The input has no rows, which would close all {}.",
                counted(rows.len() as u64, "member")
            )));
        }
        let (height, mut faults) = (dimension.is_inferred.len(), Vec::new());
        let moments = self.as_of.value()?.values.repeated(height);
        let end = self.dated(self.versions.valid_to.as_ref(), &moments, &mut faults)?;
        faults
            .first()
            .map_or(Ok(()), |(_, fault)| Err(refusal(format!("No member can be closed: {}.", fault.message))))?;
        // An earlier night, run again, knows nothing of the members that came after it.
        if let Some((starts, end)) =
            dimension.starts.as_ref().zip(end.as_ref()).filter(|(a, b)| a.kind().common(b.kind()).is_some())
        {
            rows.retain(|row| {
                starts.scalar(*row).is_null()
                    || order((&starts.scalar(*row), starts.kind()), (&end.scalar(*row), end.kind())).is_le()
            });
        }
        let key = self
            .slots
            .iter()
            .zip(&dimension.columns)
            .filter(|((_, purpose), _)| *purpose == Purpose::Key)
            .map(|((slot, _), cells)| (&*slot.column.name, cells));
        let surrogate = self.versions.surrogate.as_ref().map(|column| &*column.name).zip(dimension.surrogates.as_ref());
        let finder: Vec<Given> = surrogate.map_or_else(|| key.collect(), |own| vec![own]);
        if self.link.can_write() {
            self.link.with("close_missing", |driver| self.close(driver, &finder, end.as_ref(), height, &rows))?;
        }
        self.counts[6] = rows.len() as u64;
        Ok(())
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
