//! Choosing one of a group's values, by its length or by how often it is there.

use std::ops::Range;

use hashbrown::HashMap;
use polars::prelude::{Column, IdxCa, IdxSize, PolarsResult};

use super::Operation;
use super::gathered::Gathered;
use crate::values::groups::flattened;
use crate::values::{Values, places_of};

/// A column's values as text, and which of them are blank.
pub struct Texts {
    texts: Vec<Option<String>>,
    blanks: Vec<bool>,
}

impl Texts {
    pub fn of(values: &Values) -> PolarsResult<Self> {
        Ok(Self {
            texts: values.shown()?.texts()?.iter().map(|text| text.map(str::to_owned)).collect(),
            blanks: values.blanks()?,
        })
    }

    pub fn is_filled(&self, row: usize) -> bool {
        !self.blanks[row]
    }

    /// In characters. A blank has none.
    pub fn length(&self, row: usize) -> usize {
        self.texts[row].as_ref().filter(|_| self.is_filled(row)).map_or(0, |text| text.chars().count())
    }

    /// For each of some rows, how many of them have its value.
    pub fn frequencies(&self, rows: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
        let mut counts = HashMap::<_, usize>::new();
        rows.clone().for_each(|row| *counts.entry(&self.texts[row]).or_default() += 1);
        rows.map(|row| counts[&self.texts[row]]).collect()
    }
}

impl Gathered {
    /// With the NULLs back in their places. `known` lists for each group which of its rows have a value.
    pub fn with_nulls(self, known: &Column) -> PolarsResult<Self> {
        let (known, groups) = flattened(known)?;
        let rows = known.bool()?.iter().enumerate().filter(|(_, is_known)| *is_known == Some(true));
        Ok(Self { values: self.values.gather(&places_of(rows.map(|(row, _)| row), known.len()))?, groups })
    }

    /// Of equals, the first wins.
    pub fn chosen(&self, operation: Operation) -> PolarsResult<Values> {
        let texts = Texts::of(&self.values)?;
        let choose = |rows: &Range<usize>| {
            let rows = rows.clone().filter(|row| operation == Operation::MostFrequent || texts.is_filled(*row));
            let best = match operation {
                Operation::Shortest => rows.min_by_key(|row| texts.length(*row)),
                Operation::Longest => rows.rev().max_by_key(|row| texts.length(*row)),
                _ => texts
                    .frequencies(rows.clone())
                    .into_iter()
                    .rev()
                    .zip(rows.rev())
                    .max_by_key(|(count, _)| *count)
                    .map(|(_, row)| row),
            };
            best.map(|row| row as IdxSize)
        };
        self.values.gather(&self.groups.iter().map(choose).collect::<IdxCa>())
    }
}
