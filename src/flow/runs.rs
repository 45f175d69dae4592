//! Runs of rows on disk, each in order by itself, and their merging into one order. On a tie, the earlier run goes first.

use polars::prelude::DataFrame;
use polars_arrow::array::BinaryArray;

use super::store::Stretch;
use super::{Batches, Done, Job, SortBy, Store, frames};

/// A merge holds a block of every run at once. This is the most for them all, and the least for one.
const MERGED_BYTES: usize = 16 << 20;
const LEAST_BLOCK_BYTES: usize = 16 << 10;

pub struct Runs {
    by: SortBy,
    block_bytes: usize,
    new_store: Box<dyn Fn() -> Store + Sync>,
}

pub struct Run {
    block_bytes: usize,
    store: Store,
}

impl Run {
    pub fn push(&mut self, rows: &DataFrame) -> Done<()> {
        let step = (rows.height() * self.block_bytes / frames::bytes_of(rows).max(1)).max(1);
        (0..rows.height()).step_by(step).try_for_each(|start| self.store.push(&rows.slice(start as i64, step)))
    }
}

impl Runs {
    /// For about `count` of them, which are made of `rows`.
    pub fn new(rows: &Store, by: SortBy, count: usize) -> Self {
        let share = MERGED_BYTES.min(rows.space().portion()) / count.max(1);
        let block_bytes = share.max(LEAST_BLOCK_BYTES).max(rows.least_block());
        Self { by, block_bytes, new_store: Box::new(Store::on_disk(rows.space())) }
    }

    /// `fill` makes a run of each portion, and is called for two of them at once.
    pub fn merged<T: Send>(
        self,
        mut portions: impl Iterator<Item = T>,
        fill: impl Fn(T, &mut Run) -> Done<()> + Sync,
    ) -> Done<Batches> {
        let (Self { by, block_bytes, new_store }, mut stores) = (self, Vec::new());
        let run = |portion: T| {
            let mut run = Run { block_bytes, store: new_store() };
            fill(portion, &mut run).map(|()| run.store)
        };
        while let Some((first, second)) = portions.next().map(|first| (first, portions.next())) {
            let (first, second) = rayon::join(|| run(first), || second.map(run));
            stores.extend(std::iter::once(first).chain(second).collect::<Done<Vec<_>>>()?);
        }
        let cursor = |store: Store| Cursor {
            rest: Vec::from_iter(store.drain(usize::MAX, block_bytes)).into_iter(),
            rows: DataFrame::empty(),
            keys: BinaryArray::from_slice([[0_u8; 0]; 0]),
            low_mark: 0,
        };
        let mut cursors: Vec<Cursor> = stores.into_iter().map(cursor).collect();
        Ok(Box::new(std::iter::from_fn(move || {
            let (next, by) = (next_pieces(&mut cursors, &by).transpose()?, by.clone());
            Some(Box::new(move || Ok(by.sorted(&frames::stacked(next?)?)?)) as Job)
        })))
    }
}

struct Cursor {
    rest: std::vec::IntoIter<Stretch>,
    rows: DataFrame,
    keys: BinaryArray<i64>,
    /// With no more rows than this it loads the next block, or every step would be a short one.
    low_mark: usize,
}

impl Cursor {
    fn fill(&mut self, by: &SortBy) -> Done<()> {
        if let Some(next) = (self.rows.height() <= self.low_mark).then(|| self.rest.next()).flatten() {
            self.low_mark = next.rows() / 2;
            let left = (self.rows.height() > 0).then(|| frames::compacted(&self.rows)).transpose()?;
            self.rows = frames::stacked(left.into_iter().chain([next.load()?]).collect())?;
            self.keys = by.keys(&self.rows)?;
        }
        Ok(())
    }

    /// Takes off the rows at the start whose keys are due.
    fn take(&mut self, is_due: impl Fn(&[u8]) -> bool) -> Option<DataFrame> {
        let (mut count, mut end) = (0, self.rows.height());
        while count < end {
            let middle = count.midpoint(end);
            (count, end) = if is_due(self.keys.value(middle)) { (middle + 1, end) } else { (count, middle) };
        }
        (count > 0).then(|| {
            let (taken, left) = self.rows.split_at(count as i64);
            self.keys.slice(count, left.height());
            self.rows = left;
            taken
        })
    }
}

/// The rows of each run that no row on disk comes before.
fn next_pieces(cursors: &mut [Cursor], by: &SortBy) -> Done<Option<Vec<DataFrame>>> {
    cursors.iter_mut().try_for_each(|cursor| cursor.fill(by))?;
    let unfinished = cursors.iter().enumerate().filter(|(_, cursor)| cursor.rest.len() > 0);
    let bound = unfinished.map(|(run, cursor)| (cursor.keys.value(cursor.keys.len() - 1), run)).min();
    let bound = bound.map(|(key, run)| (key.to_vec(), run));
    let due = cursors.iter_mut().enumerate().filter_map(|(run, cursor)| {
        cursor.take(|key| bound.as_ref().is_none_or(|(last, of_run)| (key, run) <= (last, *of_run)))
    });
    Ok(Some(due.collect::<Vec<_>>()).filter(|pieces| !pieces.is_empty()))
}
