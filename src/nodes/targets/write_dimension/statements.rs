//! Makes the changes that were decided on.

use std::cmp::Ordering;

use super::load::{Change, Decision, Load, Purpose, earlier};
use crate::database::{Driver, Failure, Given, Tried, each_row};
use crate::flow::Done;
use crate::nodes::prelude::*;
use crate::values::format::Cells;

type Named<'a> = (&'a str, Cells);

fn given<'a>(columns: impl IntoIterator<Item = &'a Named<'a>>) -> Vec<Given<'a>> {
    columns.into_iter().map(|(name, cells)| (*name, cells)).collect()
}

impl Load {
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

    pub fn send(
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
            driver
                .insert_rows(
                    &self.target.name,
                    &whole,
                    &those(&|own| matches!(own.change, Change::New | Change::Historical)),
                )
                .map(drop)
        };
        self.link
            .with("table", |driver| Ok(each_row(driver, rows, self.handling.on_error == Disposition::Fail, apply)?.1))
    }

    pub fn finish(&mut self, closes_missing: bool) -> Done<()> {
        if closes_missing {
            self.close_missing()?;
        }
        let surrogate = self.versions.surrogate.as_ref().filter(|_| self.link.can_write());
        surrogate.map_or(Ok(()), |column| {
            self.link.with("surrogate_key", |driver| driver.advance_sequences(&self.target.name, &[&column.name]))
        })
    }

    fn close_missing(&mut self) -> Done<()> {
        let (dimension, refusal) = (&self.dimension, |message: String| Diagnostic::error(message).at("close_missing"));
        let vanished = dimension.members.values().filter(|member| !member.has_arrived).filter_map(|member| member.row);
        let mut rows: Vec<usize> = vanished.filter(|row| !dimension.is_inferred[*row]).collect();
        rows.sort_unstable();
        if !rows.is_empty() && dimension.members.values().all(|member| !member.has_arrived) {
            return Err(refusal(format!(
                "The input has no row with a key, which would close all {}.",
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
        if let Some((starts, end)) = dimension.starts.as_ref().zip(end.as_ref()) {
            rows.retain(|row| earlier((end, *row), (starts, *row)) != Some(Ordering::Less));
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
}
