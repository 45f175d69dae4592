//! Sorting, in memory or through sorted runs on disk. Rows with equal keys keep their order.

use std::sync::Arc;

use polars::chunked_array::ops::row_encode::_get_rows_encoded;
use polars::prelude::*;
use polars_arrow::array::BinaryArray;
use rayon::prelude::*;

use super::rows::Needs;
use super::runs::Runs;
use super::{Batches, Done, Job, Name, Purpose, Rows, Store, frames, rows_per_batch};

/// How many bytes of a key fit in one number beside that of its row.
const PACKED: usize = 12;

#[derive(Clone, Default)]
pub struct SortBy {
    pub names: Vec<Name>,
    descending: Vec<bool>,
    nulls_last: Vec<bool>,
}

impl SortBy {
    pub fn then(mut self, name: impl Into<Name>, descending: bool, nulls_last: bool) -> Self {
        self.names.push(name.into());
        self.descending.push(descending);
        self.nulls_last.push(nulls_last);
        self
    }

    /// For each row, bytes that sort as it should.
    pub(super) fn keys(&self, frame: &DataFrame) -> PolarsResult<BinaryArray<i64>> {
        Ok(_get_rows_encoded(&frames::columns(frame, &self.names)?, &self.descending, &self.nulls_last)?.into_array())
    }

    /// The positions of the rows, in the order in which they sort.
    pub fn order(&self, frame: &DataFrame) -> PolarsResult<Vec<IdxSize>> {
        let keys = self.keys(frame)?;
        let mut telling = telling_places(&keys);
        let is_decisive = telling.len() <= PACKED;
        telling.truncate(PACKED);
        let pack = |row: usize| {
            let (key, mut packed) = (keys.value(row), (row as u128).to_be_bytes());
            packed.iter_mut().zip(&telling).for_each(|(byte, place)| *byte = key.get(*place).copied().unwrap_or(0));
            u128::from_be_bytes(packed)
        };
        let mut packed: Vec<u128> = (0..keys.len()).into_par_iter().with_min_len(1 << 16).map(pack).collect();
        packed.par_sort_unstable();
        if !is_decisive {
            let key = |packed: &u128| (keys.value(*packed as IdxSize as usize), *packed);
            let ties = packed.par_chunk_by_mut(|a, b| a >> IdxSize::BITS == b >> IdxSize::BITS);
            ties.for_each(|tied| tied.par_sort_unstable_by(|a, b| key(a).cmp(&key(b))));
        }
        Ok(packed.into_iter().map(|packed| packed as IdxSize).collect())
    }

    pub fn sorted(&self, frame: &DataFrame) -> PolarsResult<DataFrame> {
        frames::gathered(frame, &frames::positions(self.order(frame)?))
    }
}

/// The first few places at which some keys differ. Most bytes of a number are the same in all rows.
fn telling_places(keys: &BinaryArray<i64>) -> Vec<usize> {
    const LOOKED_AT: usize = 256;
    let Some(first) = keys.values_iter().next() else { return Vec::new() };
    let (mut differences, mut shortest, mut longest) = (vec![0_u8; first.len().min(LOOKED_AT)], usize::MAX, 0);
    for key in keys.values_iter() {
        differences.iter_mut().zip(key).zip(first).for_each(|((bits, own), first)| *bits |= own ^ first);
        (shortest, longest) = (shortest.min(key.len()), longest.max(key.len()));
    }
    let is_telling = |place: &usize| *place >= shortest || differences.get(*place) != Some(&0);
    (0..longest).filter(is_telling).take(PACKED + 1).collect()
}

impl Rows {
    pub fn sorted(&self, by: &SortBy) -> Self {
        let by = by.clone();
        self.holding(
            Store::for_work,
            Needs::deciding(Purpose::Order, by.names.clone()),
            self.layout().clone(),
            move |setup| {
                let (by, no_rows, wanted) = (by.clone(), (setup.no_rows)(0), setup.wanted.to_vec());
                move |rows| if rows.fits() { in_memory(rows, &by, &no_rows, &wanted) } else { on_disk(rows, by) }
            },
        )
    }
}

fn in_memory(rows: Store, by: &SortBy, no_rows: &DataFrame, wanted: &[Name]) -> Done<Batches> {
    let (all, claim) = rows.whole(no_rows)?;
    let (order, height) = (by.order(&all)?, all.height());
    let held = Arc::new((frames::picked(&all, wanted)?, order, claim));
    Ok(Box::new((0..height).step_by(rows_per_batch()).map(move |start| {
        let (held, end) = (held.clone(), height.min(start + rows_per_batch()));
        Box::new(move || Ok(frames::fetched(&held.0, &held.1[start..end])?)) as Job
    })))
}

fn on_disk(rows: Store, by: SortBy) -> Done<Batches> {
    let (portion, total) = (rows.portion(), rows.bytes());
    Runs::new(&rows, by.clone(), total.div_ceil(portion)).merged(rows.drain(usize::MAX, portion), |stretch, run| {
        let all = stretch.load()?;
        by.order(&all)?.chunks(rows_per_batch()).try_for_each(|own| run.push(&frames::fetched(&all, own)?))
    })
}
