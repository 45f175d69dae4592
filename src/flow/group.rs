//! One row for each group. Each batch is folded by itself, and the results are folded again as they add up.

use std::sync::{Arc, Mutex};

use polars::prelude::*;

use super::by_key::by_key;
use super::operator::{Operator, batches_of};
use super::rows::{Manner, Needs};
use super::{Batches, Done, Name, Purpose, Rows, Store, Turn, frames, locked};
use crate::values::Calc;
use crate::values::folds::{Fold, Partial};
use crate::values::groups::{Numbering, first_rows};

const LEAST_TO_MERGE: usize = 2 << 20;

struct Recipe {
    keys: Vec<Calc>,
    names: Vec<Name>,
    partials: Vec<Partial>,
    no_rows: DataFrame,
}

impl Recipe {
    /// `results` is given the group of each row, and how many groups there are.
    fn folded(
        keys: Vec<Column>,
        rows: usize,
        results: impl FnOnce(&[IdxSize], usize) -> PolarsResult<Vec<Column>>,
    ) -> PolarsResult<DataFrame> {
        let groups = Numbering::default().add(&keys, rows)?;
        let firsts = frames::positions(first_rows(&groups));
        let count = if keys.is_empty() { 1 } else { firsts.len() };
        let keys = keys.iter().map(|key| key.take(&firsts)).collect::<PolarsResult<Vec<_>>>()?;
        DataFrame::new(count, [keys, results(&groups, count)?].concat())
    }

    fn of_batch(&self, batch: &DataFrame) -> PolarsResult<DataFrame> {
        Self::folded(Calc::evaluate_all(&self.keys, batch)?, batch.height(), |groups, count| {
            self.partials.iter().map(|own| own.fold.apply(&own.value.evaluate(batch)?, groups, count)).collect()
        })
    }

    /// Of a column after the results, such as a position, each group keeps its first value.
    fn merged_at_once(&self, all: &DataFrame) -> PolarsResult<DataFrame> {
        let (keys, columns) = all.columns().split_at(self.keys.len());
        let folds = self.partials.iter().map(|partial| partial.fold).chain([Fold::FirstRow]);
        Self::folded(keys.to_vec(), all.height(), |groups, count| {
            columns.iter().zip(folds).map(|(column, fold)| fold.merge(column, groups, count)).collect()
        })
    }

    /// One group's sets of values can be far larger than their union, so those are merged a few at a time.
    fn merged(&self, results: Store) -> Done<DataFrame> {
        if results.rows() == 0 || self.partials.iter().all(|partial| partial.fold != Fold::Different) {
            let (all, _claim) = results.whole(&self.no_rows)?;
            return Ok(self.merged_at_once(&all)?);
        }
        let (mut open, mut bytes, mut most) = (Vec::new(), 0, LEAST_TO_MERGE);
        for stretch in results.into_stretches() {
            if bytes > most {
                open = vec![frames::compacted(&self.merged_at_once(&frames::stacked(open)?)?)?];
                bytes = frames::bytes_of(&open[0]);
                most = most.max(2 * bytes);
            }
            open.push(stretch.load()?);
            bytes += open.last().map_or(0, frames::bytes_of);
        }
        Ok(self.merged_at_once(&frames::stacked(open)?)?)
    }
}

struct Grouping {
    recipe: Arc<Recipe>,
    /// The results so far, and the size at which they are merged next.
    results: Mutex<(Store, usize)>,
}

impl Operator for Grouping {
    fn take(&self, _: usize, batch: DataFrame, turn: &Turn) -> Done<Option<DataFrame>> {
        let own = self.recipe.of_batch(&batch)?;
        turn.wait()?;
        let (results, next_merge) = &mut *locked(&self.results);
        results.push(&own)?;
        if results.bytes() > *next_merge && results.fits() {
            let (before, merged) = (results.bytes(), self.recipe.merged(results.take())?);
            frames::batches_of(merged).try_for_each(|batch| results.push(&batch))?;
            // Where the groups hardly repeat, a merge gains little.
            *next_merge = LEAST_TO_MERGE.max(results.bytes() * if 2 * results.bytes() > before { 16 } else { 4 });
        }
        Ok(None)
    }

    fn finish(self: Box<Self>) -> Done<Option<Batches>> {
        let (recipe, results) = (&self.recipe, locked(&self.results).0.take());
        if results.fits() || recipe.keys.is_empty() {
            return Ok(Some(batches_of(recipe.merged(results)?)));
        }
        by_key([(results, &recipe.names)], |[part], give| give(recipe.merged(part)?)).map(Some)
    }
}

impl Rows {
    /// The keys and the results of each group, in the order in which the groups first appear.
    /// With no keys, there is one row in all.
    pub fn grouped(&self, keys: Vec<Calc>, partials: Vec<Partial>) -> Self {
        let result = |partial: &Partial| {
            let Field { name, dtype } = partial.value.field(self.layout());
            Field::new(name, partial.fold.result(dtype))
        };
        let layout: Schema =
            keys.iter().map(|key| key.field(self.layout())).chain(partials.iter().map(result)).collect();
        let made = keys.iter().chain(partials.iter().map(|partial| &partial.value));
        let picks = partials.iter().filter(|partial| matches!(partial.fold, Fold::FirstRow | Fold::LastRow));
        let copies = keys.iter().chain(picks.map(|partial| &partial.value)).filter(|calc| calc.is_column());
        let needs = Needs {
            always: made.clone().flat_map(Calc::reads).collect(),
            for_each: made.map(|calc| (calc.name.clone(), calc.reads())).collect(),
            copies: copies.map(|calc| calc.name.clone()).collect(),
            ..Needs::deciding(Purpose::Group, keys.iter().flat_map(Calc::reads).collect())
        };
        let (names, no_rows) =
            (keys.iter().map(|key| key.name.clone()).collect(), DataFrame::empty_with_schema(&layout));
        let recipe = Arc::new(Recipe { keys, names, partials, no_rows });
        Self::new(vec![self.clone()], layout, (Manner::Holds, needs), move |setup| Grouping {
            recipe: recipe.clone(),
            results: Mutex::new((Store::for_work(setup.space), LEAST_TO_MERGE)),
        })
    }
}
