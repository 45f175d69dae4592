//! Rows that have the same keys, for the kernels that a Polars group or join cannot serve.

use std::ops::Range;

use polars::chunked_array::ops::row_encode::encode_rows_unordered;
use polars::prelude::*;

use super::{Type, Values};

/// Gives each different row of keys a number, from 0 and in the order in which they are first seen.
#[derive(Default)]
pub struct Numbering(PlHashMap<Box<[u8]>, IdxSize>);

/// Each row's keys as bytes. With no keys, all rows are the same.
fn encoded(keys: &[Column], rows: usize) -> PolarsResult<BinaryOffsetChunked> {
    match keys {
        [] => encode_rows_unordered(&[Column::new_scalar(PlSmallStr::EMPTY, true.into(), rows)]),
        keys => encode_rows_unordered(keys),
    }
}

impl Numbering {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The number of each row. NULL is a value like any other.
    pub fn add(&mut self, keys: &[Column], rows: usize) -> PolarsResult<Vec<IdxSize>> {
        let number = |key: &[u8]| {
            let next = self.0.len() as IdxSize;
            self.0.get(key).copied().unwrap_or_else(|| *self.0.entry(key.into()).or_insert(next))
        };
        Ok(encoded(keys, rows)?.iter().flatten().map(number).collect())
    }

    /// The numbers of the rows whose keys have one. A row with a NULL key has none, unless `nulls_equal`.
    pub fn find(&self, keys: &[Column], rows: usize, nulls_equal: bool) -> PolarsResult<Vec<Option<IdxSize>>> {
        let mut found: Vec<_> = encoded(keys, rows)?.iter().map(|key| self.0.get(key?).copied()).collect();
        for key in keys.iter().filter(|key| !nulls_equal && key.has_nulls()) {
            let nulls = key.is_null();
            found
                .iter_mut()
                .zip(nulls.iter())
                .filter(|(_, null)| *null == Some(true))
                .for_each(|(found, _)| *found = None);
        }
        Ok(found)
    }
}

/// For each row, the number of its group among all rows.
pub fn group_number(keys: Vec<Expr>) -> Expr {
    numbers_from(keys, |groups, _| groups)
}

/// For each row, how many rows before it have the same keys.
pub fn occurrence(keys: Vec<Expr>) -> Expr {
    numbers_from(keys, |groups, count| {
        let mut seen = vec![0; count];
        let next = |group: IdxSize| {
            seen[group as usize] += 1;
            seen[group as usize] - 1
        };
        groups.into_iter().map(next).collect()
    })
}

fn numbers_from(keys: Vec<Expr>, numbers: fn(Vec<IdxSize>, usize) -> Vec<IdxSize>) -> Expr {
    let number = move |keys: &mut [Column]| {
        let mut numbering = Numbering::default();
        let groups = numbering.add(keys, keys[0].len())?;
        Ok(Column::new(keys[0].name().clone(), numbers(groups, numbering.count())))
    };
    apply_multiple(number, keys, |_, fields| Ok(Field::new(fields[0].name().clone(), IDX_DTYPE)), false)
}

/// A column of lists as all their values, and where each list lies among those.
pub fn gathered(lists: &Column, kind: Type) -> PolarsResult<(Values, Vec<Range<usize>>)> {
    let lists = lists.list()?.rechunk();
    let bounds = lists.downcast_as_array().offsets().windows(2).map(|pair| pair[0] as usize..pair[1] as usize);
    Ok((Values { series: lists.get_inner(), kind }, bounds.collect()))
}
