//! Rows that have the same keys.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use polars::chunked_array::ops::row_encode::encode_rows_unordered;
use polars::prelude::*;
use polars_arrow::array::{BinaryArray, Int64Array};

use super::{Type, Values};

/// The keys of some rows, in a form that is quick to compare.
pub enum Encoded {
    /// There are no keys, so that all of these rows are the same.
    Same(usize),
    Numbers(Int64Array),
    Bytes(BinaryArray<i64>),
}

impl Encoded {
    pub fn new(keys: &[Column], rows: usize) -> PolarsResult<Self> {
        Ok(match keys {
            [] => Self::Same(rows),
            [only] if matches!(only.dtype().to_physical(), DataType::Int32 | DataType::Int64 | DataType::UInt32) => {
                let numbers = only.as_materialized_series().to_physical_repr().cast(&DataType::Int64)?;
                Self::Numbers(numbers.i64()?.rechunk().downcast_as_array().clone())
            }
            keys => Self::Bytes(encode_rows_unordered(keys)?.downcast_as_array().clone()),
        })
    }

    /// They are the same in every run.
    pub fn hashes(&self) -> Vec<u64> {
        let hasher = PlFixedStateQuality::with_seed(0);
        match self {
            Self::Same(rows) => vec![0; *rows],
            Self::Numbers(numbers) => numbers.iter().map(|number| hasher.hash_one(number)).collect(),
            Self::Bytes(keys) => keys.values_iter().map(|key| hasher.hash_one(key)).collect(),
        }
    }
}

struct Known {
    hash: u64,
    start: usize,
    length: u32,
    number: IdxSize,
}

/// Gives each different row of keys a number, from 0 and in the order in which they are first seen.
#[derive(Default)]
pub struct Numbering {
    count: IdxSize,
    numbers: Numbers,
    of_null: Option<IdxSize>,
    known: HashTable<Known>,
    /// The keys that `known` points into.
    bytes: Vec<u8>,
    hasher: PlRandomState,
}

/// The numbers of keys that are one integer. Those in a range without many gaps need no search.
#[derive(Default)]
struct Numbers {
    least: i64,
    in_range: Vec<IdxSize>,
    others: PlHashMap<i64, IdxSize>,
}

impl Numbers {
    const GAP: IdxSize = IdxSize::MAX;

    fn reserve(&mut self, keys: &Int64Array) {
        let (least, most) =
            keys.non_null_values_iter().fold((i64::MAX, i64::MIN), |(a, b), key| (a.min(key), b.max(key)));
        match most.checked_sub(least).and_then(|span| usize::try_from(span).ok()).filter(|span| span / 8 < keys.len()) {
            Some(span) => (self.least, self.in_range) = (least, vec![Self::GAP; span + 1]),
            None => self.others.reserve(keys.len()),
        }
    }

    #[inline(always)]
    fn get(&self, key: i64) -> Option<IdxSize> {
        let number = self.in_range.get(key.wrapping_sub(self.least) as usize).or_else(|| self.others.get(&key));
        number.copied().filter(|number| *number != Self::GAP)
    }

    #[inline(always)]
    fn get_or_add(&mut self, key: i64, next: impl FnOnce() -> IdxSize) -> IdxSize {
        let number = match self.in_range.get_mut(key.wrapping_sub(self.least) as usize) {
            Some(number) => number,
            None => self.others.entry(key).or_insert(Self::GAP),
        };
        if *number == Self::GAP {
            *number = next();
        }
        *number
    }
}

#[inline(always)]
fn each_number<T>(keys: &Int64Array, mut each: impl FnMut(Option<i64>) -> T) -> Vec<T> {
    match keys.validity().filter(|known| known.unset_bits() > 0) {
        Some(_) => keys.iter().map(|key| each(key.copied())).collect(),
        None => keys.values().iter().map(|key| each(Some(*key))).collect(),
    }
}

impl Numbering {
    pub fn count(&self) -> usize {
        self.count as usize
    }

    pub fn bytes_held(&self) -> usize {
        self.numbers.others.allocation_size() + self.known.allocation_size() + self.bytes.capacity()
    }

    /// Makes room for the first rows, for when they are likely to differ.
    pub fn reserve(&mut self, keys: &Encoded) {
        match keys {
            Encoded::Same(_) => {}
            Encoded::Numbers(numbers) => self.numbers.reserve(numbers),
            Encoded::Bytes(keys) => self.known.reserve(keys.len(), |known| known.hash),
        }
    }

    /// The number of each row. NULL is a value like any other.
    pub fn add(&mut self, keys: &[Column], rows: usize) -> PolarsResult<Vec<IdxSize>> {
        Ok(self.number(&Encoded::new(keys, rows)?))
    }

    pub fn number(&mut self, keys: &Encoded) -> Vec<IdxSize> {
        let Self { count, numbers, of_null, known, bytes, hasher } = self;
        let mut next = || std::mem::replace(count, *count + 1);
        match keys {
            Encoded::Same(rows) => (0..*rows).map(|_| *of_null.get_or_insert_with(&mut next)).collect(),
            Encoded::Numbers(keys) => {
                let number = |key: Option<i64>| match key {
                    Some(key) => numbers.get_or_add(key, &mut next),
                    None => *of_null.get_or_insert_with(&mut next),
                };
                each_number(keys, number)
            }
            Encoded::Bytes(keys) => {
                let number = |key: &[u8]| {
                    let hash = hasher.hash_one(key);
                    match known.entry(hash, |known| known.is(key, bytes), |known| known.hash) {
                        Entry::Occupied(entry) => entry.get().number,
                        Entry::Vacant(entry) => {
                            let new = Known { hash, start: bytes.len(), length: key.len() as u32, number: next() };
                            bytes.extend_from_slice(key);
                            entry.insert(new).get().number
                        }
                    }
                };
                keys.values_iter().map(number).collect()
            }
        }
    }

    /// The numbers of the rows whose keys have one.
    pub fn look_up(&self, keys: &Encoded) -> Vec<Option<IdxSize>> {
        match keys {
            Encoded::Same(rows) => vec![self.of_null; *rows],
            Encoded::Numbers(keys) => {
                let number = |key: Option<i64>| key.map_or(self.of_null, |key| self.numbers.get(key));
                each_number(keys, number)
            }
            Encoded::Bytes(keys) => {
                let known = |key: &[u8]| self.known.find(self.hasher.hash_one(key), |known| known.is(key, &self.bytes));
                keys.values_iter().map(|key| Some(known(key)?.number)).collect()
            }
        }
    }

    /// As `look_up`, but a row with a NULL key has no number unless `nulls_equal`.
    pub fn find(&self, keys: &[Column], rows: usize, nulls_equal: bool) -> PolarsResult<Vec<Option<IdxSize>>> {
        let mut found = self.look_up(&Encoded::new(keys, rows)?);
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

impl Known {
    fn is(&self, key: &[u8], bytes: &[u8]) -> bool {
        bytes[self.start..][..self.length as usize] == *key
    }
}

/// The first row of each number that a [`Numbering`] gave.
pub fn first_rows(numbers: &[IdxSize]) -> Vec<IdxSize> {
    let mut firsts = Vec::new();
    for (number, row) in numbers.iter().zip(0..) {
        firsts.extend((*number as usize == firsts.len()).then_some(row));
    }
    firsts
}

/// The rows of each group, in their order.
pub struct Members {
    pub rows: Vec<IdxSize>,
    starts: Vec<IdxSize>,
}

impl Members {
    pub fn new(groups: &[IdxSize], count: usize) -> Self {
        let (mut rows, mut starts) = (vec![0; groups.len()], vec![0; count + 1]);
        groups.iter().for_each(|group| starts[*group as usize] += 1);
        (1..=count).for_each(|group| starts[group] += starts[group - 1]);
        for (row, group) in groups.iter().enumerate().rev() {
            starts[*group as usize] -= 1;
            rows[starts[*group as usize] as usize] = row as IdxSize;
        }
        Self { rows, starts }
    }

    pub fn of(&self, group: usize) -> &[IdxSize] {
        &self.rows[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    pub fn each(&self) -> impl Iterator<Item = &[IdxSize]> {
        (0..self.starts.len() - 1).map(|group| self.of(group))
    }
}

/// A column of lists as all their values, and where each list lies among those.
pub fn flattened(lists: &Column) -> PolarsResult<(Series, Vec<Range<usize>>)> {
    let lists = lists.list()?.rechunk();
    let offsets = lists.downcast_as_array().offsets();
    let (first, last) = (*offsets.first(), *offsets.last());
    let bounds = offsets.windows(2).map(|pair| (pair[0] - first) as usize..(pair[1] - first) as usize);
    Ok((lists.get_inner().slice(first, (last - first) as usize), bounds.collect()))
}

/// As [`flattened`], for values of a known type.
pub fn gathered(lists: &Column, kind: Type) -> PolarsResult<(Values, Vec<Range<usize>>)> {
    flattened(lists).map(|(series, bounds)| (Values { series, kind }, bounds))
}
