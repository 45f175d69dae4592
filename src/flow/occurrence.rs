//! For each row, how many others with the same key come before it, or after it.

use std::sync::{Arc, Mutex};

use polars::prelude::*;

use super::by_key::{Give, by_key};
use super::operator::Operator;
use super::rows::{Manner, Needs};
use super::space::Claim;
use super::{Batches, Done, Name, Rows, Store, Turn, frames, locked};
use crate::values::Calc;
use crate::values::groups::{Encoded, Numbering};

#[derive(Default)]
struct Counts {
    numbering: Numbering,
    seen: Vec<IdxSize>,
}

impl Counts {
    fn next(&mut self, number: IdxSize) -> IdxSize {
        let seen = &mut self.seen[number as usize];
        std::mem::replace(seen, seen.saturating_add(1))
    }

    fn number(&mut self, keys: &Encoded) -> Vec<IdxSize> {
        let numbers = self.numbering.number(keys);
        self.seen.resize(self.numbering.count(), 0);
        numbers
    }

    fn count(&mut self, keys: &Encoded) -> Vec<IdxSize> {
        self.number(keys).into_iter().map(|number| self.next(number)).collect()
    }

    /// A table that grows has its old and its new place at once.
    fn bytes_needed(&self) -> usize {
        2 * (self.numbering.bytes_held() + size_of::<IdxSize>() * self.seen.capacity())
    }
}

struct Recipe {
    keys: Vec<Name>,
    name: Name,
    from_end: bool,
}

impl Recipe {
    fn encoded(&self, batch: &DataFrame) -> PolarsResult<Encoded> {
        Encoded::new(&frames::columns(batch, &self.keys)?, batch.height())
    }

    fn with(&self, batch: DataFrame, counts: IdxCa) -> Done<DataFrame> {
        Ok(frames::extended(batch, vec![counts.with_name(self.name.clone()).into_column()])?)
    }

    /// Counts for the rows that have no count yet. All rows of their keys are among these.
    fn complete(&self, rows: Store, give: Give) -> Done<()> {
        let mut counts = Counts::default();
        for stretch in rows.stretches().take_while(|_| self.from_end) {
            counts.count(&self.encoded(&stretch.load()?)?);
        }
        for stretch in rows.into_stretches() {
            let batch = stretch.load()?;
            let numbers = counts.number(&self.encoded(&batch)?).into_iter();
            let each =
                numbers.zip(batch.column(&self.name)?.idx()?.iter()).map(|(number, known)| match self.from_end {
                    true => {
                        counts.seen[number as usize] -= 1;
                        Some(counts.seen[number as usize])
                    }
                    false => known.or_else(|| Some(counts.next(number))),
                });
            let each = each.collect();
            give(self.with(batch, each)?)?;
        }
        Ok(())
    }
}

/// Rows go on at once while the keys so far fit in memory. From then on they wait for the end.
struct Counting {
    recipe: Arc<Recipe>,
    state: Mutex<State>,
}

struct State {
    counts: Counts,
    claim: Claim,
    has_room: bool,
    late: Store,
}

impl Operator for Counting {
    fn take(&self, _: usize, batch: DataFrame, turn: &Turn) -> Done<Option<DataFrame>> {
        let (recipe, keys) = (&self.recipe, self.recipe.encoded(&batch)?);
        turn.wait()?;
        let State { counts, claim, has_room, late } = &mut *locked(&self.state);
        if *has_room {
            let own = frames::positions(counts.count(&keys));
            *has_room = claim.grow(counts.bytes_needed().saturating_sub(claim.bytes()));
            return recipe.with(batch, own).map(Some);
        }
        let known = counts.numbering.look_up(&keys).into_iter().map(|number| Some(counts.next(number?))).collect();
        late.push(&recipe.with(batch, known)?).map(|()| None)
    }

    fn finish(self: Box<Self>) -> Done<Option<Batches>> {
        let (recipe, late) = (self.recipe.clone(), locked(&self.state).late.take());
        drop(self);
        if !late.fits() {
            return by_key([(late, &recipe.keys)], |[part], give| recipe.complete(part, give)).map(Some);
        }
        let mut done = Store::for_work(late.space());
        recipe.complete(late, &mut |batch| done.push(&batch))?;
        Ok(Some(done.into_batches()))
    }
}

impl Rows {
    /// With a column that says how many rows before each have the same keys, or after it. NULL equals NULL.
    pub fn with_occurrence(&self, keys: Vec<Calc>, name: impl Into<Name>, from_end: bool) -> Self {
        let named = |(at, key): (usize, Calc)| if key.is_itself() { key } else { key.alias(format!("#counted_{at}")) };
        let (keys, name): (Vec<Calc>, _) = (keys.into_iter().enumerate().map(named).collect(), name.into());
        let recipe = Arc::new(Recipe { keys: keys.iter().map(|key| key.name.clone()).collect(), name, from_end });
        let (input, needs) = (self.with(keys), Needs::reading(recipe.keys.clone(), [recipe.name.clone()]));
        let layout = input.layout_with([Field::new(recipe.name.clone(), IDX_DTYPE)]);
        Self::new(vec![input], layout, (if from_end { Manner::Holds } else { Manner::Both }, needs), move |setup| {
            let (counts, claim, late) = (Counts::default(), setup.space.claim(), Store::for_work(setup.space));
            Counting { recipe: recipe.clone(), state: Mutex::new(State { counts, claim, has_room: !from_end, late }) }
        })
    }
}
