//! Pairs the rows of two plans by their keys. The right one is indexed, and the left one streams past that index.
//! If the right one does not fit in memory, the left one waits too, and they are joined part by part.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use polars::prelude::*;

use super::by_key::{Give, by_key, position};
use super::operator::{Operator, batches_of};
use super::rows::{Manner, Needs};
use super::space::Claim;
use super::{Batches, Done, Name, Purpose, Rows, Store, Turn, frames, locked, rows_per_batch};
use crate::values::Calc;
use crate::values::groups::{Encoded, Members, Numbering, first_rows};

const RIGHT: usize = 0;

/// Which of several right rows with its key a left row is paired with.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Several {
    #[default]
    All,
    First,
    Last,
    /// The first, where rows that are the same in every column count as one match.
    FirstOfDifferent,
}

#[derive(Clone, Default)]
pub struct Pairing {
    /// The keys of each side, of the same types. With none, every row matches every row.
    pub left: Vec<Calc>,
    pub right: Vec<Calc>,
    pub nulls_equal: bool,
    /// Whether the rows of each side that match none stay, with NULLs beside them.
    pub keeps_left: bool,
    pub keeps_right: bool,
    pub several: Several,
    /// A column for how many right rows its one partner stands for. It is NULL without a partner.
    pub matches: Option<Name>,
    /// A column for whether the row before has the same left row.
    pub repeats: Option<Name>,
}

struct Recipe {
    pairing: Pairing,
    /// These have the left side first.
    keys: [Vec<Name>; 2],
    no_rows: [DataFrame; 2],
    wanted: [Vec<Name>; 2],
}

struct Index {
    numbering: Numbering,
    /// With only the columns that go on.
    rows: DataFrame,
    /// `None` if no key repeats, so that the number of a key is that of its row.
    members: Option<Members>,
    matches: Vec<IdxSize>,
    is_met: Vec<AtomicBool>,
    _claim: Claim,
}

impl Recipe {
    /// Those of one side that go on, with its positions if it has any.
    fn passed(&self, side: usize, rows: &DataFrame) -> PolarsResult<DataFrame> {
        let position = rows.column(&position(side)).ok().cloned();
        frames::extended(frames::picked(rows, &self.wanted[side])?, position.into_iter().collect())
    }

    fn index(&self, right: Store, no_rows: &DataFrame) -> Done<Index> {
        let ((rows, _claim), mut numbering) = (right.whole(no_rows)?, Numbering::default());
        let keys = Encoded::new(&frames::columns(&rows, &self.keys[1])?, rows.height())?;
        numbering.reserve(&keys);
        let (groups, count) = (numbering.number(&keys), numbering.count());
        let members = (count < rows.height()).then(|| Members::new(&groups, count));
        let mut matches = vec![0; if members.is_some() { count } else { 0 }];
        let counted = match self.pairing.several {
            _ if members.is_none() => Vec::new(),
            Several::All => first_rows(&groups),
            Several::First | Several::Last => (0..rows.height() as IdxSize).collect(),
            Several::FirstOfDifferent => {
                let columns = frames::columns(&rows, &self.no_rows[1].get_column_names_owned())?;
                first_rows(&Numbering::default().add(&columns, rows.height())?)
            }
        };
        counted.into_iter().for_each(|row| matches[groups[row as usize] as usize] += 1);
        let is_met = (0..count).take_while(|_| self.pairing.keeps_right).map(|_| AtomicBool::new(false)).collect();
        Ok(Index { numbering, rows: self.passed(1, &rows)?, members, matches, is_met, _claim })
    }

    /// Gives the pairs of some left rows. The last of them are returned instead.
    fn pair(&self, index: &Index, left: &DataFrame, give: Give) -> Done<DataFrame> {
        let Pairing { nulls_equal, keeps_left, several, .. } = self.pairing;
        let found = index.numbering.find(&frames::columns(left, &self.keys[0])?, left.height(), nulls_equal)?;
        let met = found.iter().flatten().filter_map(|key| index.is_met.get(*key as usize));
        met.filter(|is_met| !is_met.load(Ordering::Relaxed)).for_each(|is_met| is_met.store(true, Ordering::Relaxed));
        let left = self.passed(0, left)?;
        let matches = || {
            frames::positions_or_null(
                found.iter().map(|key| Some(index.matches.get((*key)? as usize).copied().unwrap_or(1))),
            )
        };
        let Some(members) = index.members.as_ref().filter(|_| several == Several::All) else {
            let end = if several == Several::Last { <[IdxSize]>::last } else { <[IdxSize]>::first };
            let partner =
                |key: IdxSize| index.members.as_ref().map_or(Some(key), |all| end(all.of(key as usize)).copied());
            let partners = frames::positions_or_null(found.iter().map(|key| partner((*key)?)));
            let pairs = self.beside(left, index, &partners, matches, None)?;
            return Ok(if keeps_left { pairs } else { frames::filtered(&pairs, &partners.is_not_null())? });
        };
        let (most, mut pairs) =
            (left.height().max(2 * rows_per_batch()), Vec::<(IdxSize, Option<IdxSize>, bool)>::new());
        let made = |pairs: &[(IdxSize, Option<IdxSize>, bool)]| {
            let own = frames::gathered(&left, &frames::positions(Vec::from_iter(pairs.iter().map(|pair| pair.0))))?;
            let matches = || pairs.iter().map(|pair| pair.1.map(|_| 1)).collect();
            let repeats = pairs.iter().map(|pair| pair.2).collect();
            self.beside(own, index, &pairs.iter().map(|pair| pair.1).collect(), matches, Some(repeats))
        };
        for (key, row) in found.iter().zip(0..) {
            pairs.extend((key.is_none() && keeps_left).then_some((row, None, false)));
            for (nth, partner) in key.iter().flat_map(|key| members.of(*key as usize)).enumerate() {
                if pairs.len() >= most {
                    give(made(&std::mem::take(&mut pairs))?)?;
                }
                pairs.push((row, Some(*partner), nth > 0));
            }
        }
        Ok(made(&pairs)?)
    }

    fn beside(
        &self,
        left: DataFrame,
        index: &Index,
        partners: &IdxCa,
        matches: impl FnOnce() -> IdxCa,
        repeats: Option<BooleanChunked>,
    ) -> PolarsResult<DataFrame> {
        let mut columns = frames::gathered(&index.rows, partners)?.into_columns();
        columns.extend(self.pairing.matches.clone().map(|name| matches().with_name(name).into_column()));
        let repeats = || repeats.unwrap_or_else(|| BooleanChunked::full(Name::EMPTY, false, partners.len()));
        columns.extend(self.pairing.repeats.clone().map(|name| repeats().with_name(name).into_column()));
        frames::extended(left, columns)
    }

    /// The right rows that stay though no left row has met them, in their order.
    fn unmet(&self, index: &Index, no_left_rows: &DataFrame) -> PolarsResult<DataFrame> {
        let keys = index.is_met.iter().zip(0..).filter(|(is_met, _)| !is_met.load(Ordering::Relaxed)).map(|own| own.1);
        let mut rows: Vec<IdxSize> = match &index.members {
            Some(members) => keys.flat_map(|key| members.of(key as usize)).copied().collect(),
            None => keys.collect(),
        };
        rows.sort_unstable();
        let nobody = IdxCa::full_null(Name::EMPTY, rows.len());
        let left = frames::gathered(&self.passed(0, no_left_rows)?, &nobody)?;
        self.beside(left, index, &frames::positions(rows), || nobody.clone(), None)
    }

    fn part_by_part(&self, left: Store, right: Store) -> Done<Batches> {
        let with_position = |side: usize| {
            frames::extended(self.no_rows[side].clone(), vec![Column::new_empty(position(side), &DataType::Int64)])
        };
        let no_rows = [with_position(0)?, with_position(1)?];
        by_key([(left, &self.keys[0]), (right, &self.keys[1])], |[left, right], give| {
            let index = self.index(right, &no_rows[1])?;
            for stretch in left.into_stretches() {
                let last = self.pair(&index, &stretch.load()?, give)?;
                give(last)?;
            }
            give(self.unmet(&index, &no_rows[0])?)
        })
    }
}

struct Joining {
    recipe: Recipe,
    /// The rows of each input that wait.
    waiting: [Mutex<Store>; 2],
    index: Option<Index>,
}

impl Operator for Joining {
    fn take(&self, input: usize, batch: DataFrame, turn: &Turn) -> Done<Option<DataFrame>> {
        match &self.index {
            Some(index) => self.recipe.pair(index, &batch, &mut |pairs| turn.give(pairs)).map(Some),
            None => turn.wait().and_then(|()| locked(&self.waiting[input]).push(&batch)).map(|()| None),
        }
    }

    fn end_input(&mut self, input: usize) -> Done<()> {
        let mut right = locked(&self.waiting[RIGHT]);
        if input == RIGHT && (right.fits() || self.recipe.keys[1].is_empty()) {
            self.index = Some(self.recipe.index(right.take(), &self.recipe.no_rows[1])?);
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Done<Option<Batches>> {
        let [right, left] = self.waiting.each_ref().map(|rows| locked(rows).take());
        match &self.index {
            Some(index) => Ok(Some(batches_of(self.recipe.unmet(index, &self.recipe.no_rows[0])?))),
            None => self.recipe.part_by_part(left, right).map(Some),
        }
    }
}

impl Rows {
    /// The columns of both, whose names must differ. The pairs come in the order of the left rows, and then of the
    /// right ones. Right rows without a partner come last.
    pub fn joined(&self, right: &Self, pairing: Pairing) -> Self {
        let keyed = |rows: &Self, keys: &[Calc], side: &str| {
            let name = |at: usize| Name::from(format!("#{side}_key_{at}"));
            let named = keys.iter().enumerate().map(|(at, key)| key.clone().alias(name(at)));
            (rows.with(named), (0..keys.len()).map(name).collect::<Vec<_>>())
        };
        let ((left_rows, left_keys), (right_rows, right_keys)) =
            (keyed(self, &pairing.left, "left"), keyed(right, &pairing.right, "right"));
        let made = [(&pairing.matches, IDX_DTYPE), (&pairing.repeats, DataType::Boolean)];
        let made: Vec<Field> =
            made.into_iter().filter_map(|(name, kind)| Some(Field::new(name.clone()?, kind))).collect();
        let compared = if pairing.several == Several::FirstOfDifferent { right.names() } else { Vec::new() };
        let keys = [&left_keys[..], &right_keys].concat();
        let needs = Needs::reading([&keys[..], &compared].concat(), made.iter().map(|own| own.name.clone()));
        let needs = Needs { deciding: Some((Purpose::Match, keys)), ..needs };
        let layout = self.layout_with(right.layout().iter_fields().chain(made));
        let sides = Arc::new([self.layout().clone(), right.layout().clone()]);
        Self::new(vec![right_rows, left_rows], layout, (Manner::Both, needs), move |setup| {
            let wanted = |side: &SchemaRef| setup.wanted.iter().filter(|name| side.contains(name)).cloned().collect();
            let recipe = Recipe {
                pairing: pairing.clone(),
                keys: [left_keys.clone(), right_keys.clone()],
                no_rows: [1, RIGHT].map(setup.no_rows),
                wanted: sides.each_ref().map(wanted),
            };
            let waiting = [Store::for_work, Store::for_waiting].map(|store| Mutex::new(store(setup.space)));
            Joining { recipe, waiting, index: None }
        })
    }
}
