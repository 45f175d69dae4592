//! Rows in the order of a node's window: where partitions and ties begin, and the frames within them.

use std::ops::Range;

use polars::prelude::{Column, DataFrame, PolarsResult};

/// The working column that holds each row's [`Start`].
const STARTS: &str = "#starts";

/// What begins with a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Nothing: it ties with the row before.
    Tie,
    /// A new value of the order keys.
    Rank,
    Partition,
}

/// Rows from `start` to `end`, counted from the current one. `None` is the partition's own end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub start: Option<i64>,
    pub end: Option<i64>,
}

/// The column that a batch needs before window functions and variables can run on it.
pub fn starts_column(starts: impl Iterator<Item = Start>) -> Column {
    Column::new(STARTS.into(), starts.map(|start| start as u32).collect::<Vec<_>>())
}

pub(super) fn starts(batch: &DataFrame) -> PolarsResult<impl Iterator<Item = Start>> {
    let known = [Start::Tie, Start::Rank, Start::Partition];
    Ok(batch.column(STARTS)?.u32()?.iter().map(move |start| known[start.unwrap_or_default() as usize]))
}

pub(super) fn partitions(batch: &DataFrame) -> PolarsResult<Vec<Range<usize>>> {
    let firsts = starts(batch)?.enumerate().filter(|(_, start)| *start == Start::Partition).map(|(row, _)| row);
    let bounds: Vec<usize> = firsts.chain([batch.height()]).collect();
    Ok(bounds.windows(2).map(|pair| pair[0]..pair[1]).collect())
}

impl Frame {
    fn rows(self, row: usize, partition: &Range<usize>) -> Range<usize> {
        let at = |offset: i64| {
            (row as i64).saturating_add(offset).clamp(partition.start as i64, partition.end as i64) as usize
        };
        let start = self.start.map_or(partition.start, at);
        start..self.end.map_or(partition.end, |end| at(end.saturating_add(1))).max(start)
    }

    /// Hands `take` each row, the number of rows in its frame, and what they `combine` to.
    /// It costs the same for any size of frame, and never subtracts, which floats would not survive.
    pub(super) fn slide<A: Copy>(
        self,
        partitions: &[Range<usize>],
        (nothing, combine): (A, impl Fn(A, A) -> A),
        item: impl Fn(usize) -> A,
        mut take: impl FnMut(usize, usize, A),
    ) {
        // The frame is `front`, whose last entry covers all its rows, and then `back`, which covers the rows from
        // `middle`.
        let mut front: Vec<A> = Vec::new();
        for partition in partitions {
            let (mut middle, mut end, mut back) = (partition.start, partition.start, nothing);
            front.clear();
            for row in partition.clone() {
                let rows = self.rows(row, partition);
                back = (end..rows.end).map(&item).fold(back, &combine);
                end = rows.end;
                if rows.start > middle {
                    front.clear();
                    for earlier in (rows.start..end).rev() {
                        front.push(combine(item(earlier), front.last().copied().unwrap_or(nothing)));
                    }
                    (middle, back) = (end, nothing);
                }
                front.truncate(middle - rows.start);
                take(row, rows.len(), combine(front.last().copied().unwrap_or(nothing), back));
            }
        }
    }
}
