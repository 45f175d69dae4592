//! Finds the reference rows that meet comparisons, without trying each.
//!
//! The rows are sorted by key and first comparison, and a tree over them knows each part's extremes. A part in which
//! all rows match, or none, is not entered. Bands and validity periods so take a number of steps that grows with the
//! logarithm of the reference.

use std::ops::Range;

use polars::prelude::{IdxCa, IdxSize, IntoColumn};

use super::results::{MATCHES, Results};
use super::settings::{Several, Test};
use crate::expression::order;
use crate::nodes::prelude::*;
use crate::nodes::support::matching::{Key, KeyIndex};
use crate::values::format::Cells;
use crate::values::groups::Numbering;
use crate::values::{Scalar, Table};

#[derive(Clone)]
pub struct Question {
    pub keys: Vec<Key>,
    /// With each, whether NULL in the reference is no limit.
    pub ranges: Vec<(Key, Test, bool)>,
    pub nulls_equal: bool,
    pub several: Several,
}

impl Question {
    pub fn pairs(&self) -> impl Iterator<Item = &Key> {
        self.keys.iter().chain(self.ranges.iter().map(|(key, ..)| key))
    }

    /// The input's columns that it reads.
    pub fn arguments(&self) -> Schema {
        self.pairs().map(|key| key.left.clone()).collect()
    }
}

/// One comparison. Values are compared by their places among the reference's, so that any type is a number here.
struct Limit {
    left: Field,
    test: Test,
    cells: Cells,
    /// A row for each different value, in their order.
    steps: Vec<usize>,
}

impl Limit {
    fn new(key: &Key, test: Test, reference: &Table) -> PolarsResult<Self> {
        let cells = Cells::new(&reference.values(&key.right)?)?;
        let mut steps: Vec<usize> = (0..reference.height()).filter(|row| !cells.scalar(*row).is_null()).collect();
        let compare =
            |a: &usize, b: &usize| order((&cells.scalar(*a), cells.kind()), (&cells.scalar(*b), cells.kind()));
        steps.sort_unstable_by(compare);
        steps.dedup_by(|a, b| compare(a, b).is_eq());
        Ok(Self { left: key.left.clone(), test, cells, steps })
    }

    /// Even for one of the reference's values, and odd between two. 0 is below everything.
    fn place(&self, value: &Scalar, kind: Type) -> Option<usize> {
        let search =
            || self.steps.binary_search_by(|row| order((&self.cells.scalar(*row), self.cells.kind()), (value, kind)));
        (!value.is_null()).then(|| search().map_or_else(|gap| 2 * gap + 1, |step| 2 * step + 2))
    }

    fn no_limit(&self) -> usize {
        if matches!(self.test, Test::AtMost | Test::Less) { usize::MAX } else { 0 }
    }

    /// Whether a value passes against all of a span of places, or against none.
    fn passes(&self, own: usize, Span(least, most): Span) -> Option<bool> {
        let (all, none) = match self.test {
            Test::AtLeast => (own >= most, own < least),
            Test::Greater => (own > most, own <= least),
            Test::AtMost => (own <= least, own > most),
            Test::Less => (own < least, own >= most),
            Test::Unequal => (own < least || own > most, own == least && own == most),
        };
        (all || none).then_some(all)
    }
}

/// The least and the most.
#[derive(Clone, Copy)]
struct Span(usize, usize);

impl Span {
    const EMPTY: Self = Self(usize::MAX, 0);

    fn with(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }
}

pub struct Index {
    keys: KeyIndex,
    limits: Vec<Limit>,
    reference: Table,
    results: Results,
    several: Several,
    /// The reference's rows that can match, sorted, and where each key's begin.
    rows: Vec<usize>,
    starts: Vec<usize>,
    /// For each part: the span of its rows, that of their added values' numbers, and then that of each limit.
    /// A part's first half follows it, and its second half follows all of that.
    tree: Vec<Span>,
}

/// A row of the input, and if it has a match, the reference's row and the number of matches.
type Found = (usize, Option<(usize, usize)>);

const ROWS: usize = 0;
const VALUES: usize = 1;
const LIMITS: usize = 2;

fn halves(part: usize, rows: &Range<usize>) -> [(usize, Range<usize>); 2] {
    let middle = rows.start.midpoint(rows.end);
    [(part + 1, rows.start..middle), (part + 2 * (middle - rows.start), middle..rows.end)]
}

impl Index {
    pub fn new(question: Question, reference: Table, results: Results) -> PolarsResult<Self> {
        let (keys, groups) = KeyIndex::new(question.keys, &reference, question.nulls_equal)?;
        let added =
            results.columns.iter().map(|added| Ok(reference.values(&added.field)?.into_column(PlSmallStr::EMPTY)));
        let values = Numbering::default().add(&added.collect::<PolarsResult<Vec<_>>>()?, reference.height())?;
        let (mut limits, mut places) = (Vec::new(), Vec::<Vec<Option<usize>>>::new());
        for (key, test, is_open) in &question.ranges {
            let limit = Limit::new(key, *test, &reference)?;
            let place =
                |row| limit.place(&limit.cells.scalar(row), key.right.kind).or(is_open.then(|| limit.no_limit()));
            places.push((0..reference.height()).map(place).collect());
            limits.push(limit);
        }
        let mut rows: Vec<usize> =
            (0..reference.height()).filter(|row| places.iter().all(|places| places[*row].is_some())).collect();
        rows.sort_by_key(|row| (groups[*row], places.first().map(|places| places[*row])));
        let starts =
            (0..=keys.count()).map(|group| rows.partition_point(|row| (groups[*row] as usize) < group)).collect();
        let tree = vec![Span::EMPTY; 2 * rows.len() * (LIMITS + limits.len())];
        let mut index = Self { keys, limits, reference, results, several: question.several, rows, starts, tree };
        let leaf = |row: usize, at: usize| match at {
            ROWS => row,
            VALUES => values[row] as usize,
            _ => places[at - LIMITS][row].unwrap_or_default(),
        };
        index.starts.clone().windows(2).for_each(|key| index.grow(2 * key[0], key[0]..key[1], &leaf));
        Ok(index)
    }

    fn spans(&self, part: usize) -> Range<usize> {
        let width = LIMITS + self.limits.len();
        part * width..(part + 1) * width
    }

    fn grow(&mut self, part: usize, rows: Range<usize>, leaf: &dyn Fn(usize, usize) -> usize) {
        let [first, second] = halves(part, &rows);
        if rows.len() > 1 {
            self.grow(first.0, first.1, leaf);
            self.grow(second.0, second.1, leaf);
        }
        for (at, place) in self.spans(part).enumerate().filter(|_| !rows.is_empty()) {
            self.tree[place] = match rows.len() {
                1 => Span(leaf(self.rows[rows.start], at), leaf(self.rows[rows.start], at)),
                _ => self.tree[self.spans(first.0).start + at].with(self.tree[self.spans(second.0).start + at]),
            };
        }
    }

    /// Hands `take` the parts in which all rows match.
    fn search(&self, part: usize, rows: Range<usize>, own: &[usize], take: &mut dyn FnMut(&[Span], Range<usize>)) {
        if rows.is_empty() {
            return;
        }
        let (spans, mut is_certain) = (&self.tree[self.spans(part)], true);
        for ((limit, own), span) in self.limits.iter().zip(own).zip(&spans[LIMITS..]) {
            match limit.passes(*own, *span) {
                Some(false) => return,
                passes => is_certain &= passes.is_some(),
            }
        }
        match is_certain {
            true => take(spans, rows),
            false => halves(part, &rows).into_iter().for_each(|(part, rows)| self.search(part, rows, own, take)),
        }
    }

    /// The batch with the working columns of its results. A row is repeated if it takes all its matches.
    pub fn look_up(&self, mut batch: DataFrame) -> PolarsResult<DataFrame> {
        let cells = self
            .limits
            .iter()
            .map(|limit| Cells::new(&Values::of(&batch, &limit.left)?))
            .collect::<PolarsResult<Vec<_>>>()?;
        let (mut found, mut own, mut all) = (Vec::with_capacity(batch.height()), Vec::new(), Vec::new());
        for (row, group) in self.keys.find(&batch)?.into_iter().enumerate() {
            own.clear();
            own.extend(
                self.limits
                    .iter()
                    .zip(&cells)
                    .filter_map(|(limit, cells)| limit.place(&cells.scalar(row), cells.kind())),
            );
            let (mut count, mut rows, mut values) = (0, Span::EMPTY, Span::EMPTY);
            if let Some(key) =
                group.filter(|_| own.len() == self.limits.len()).map(|group| &self.starts[group as usize..])
            {
                self.search(2 * key[0], key[0]..key[1], &own, &mut |spans, matched| {
                    (count, rows, values) = (count + matched.len(), rows.with(spans[ROWS]), values.with(spans[VALUES]));
                    if self.several == Several::All {
                        all.extend(&self.rows[matched]);
                    }
                });
            }
            all.sort_unstable();
            match self.several {
                _ if count == 0 => found.push((row, None)),
                Several::All => found.extend(all.drain(..).map(|partner: usize| (row, Some((partner, 1))))),
                Several::Last => found.push((row, Some((rows.1, count)))),
                Several::Error if values.0 == values.1 => found.push((row, Some((rows.0, 1)))),
                _ => found.push((row, Some((rows.0, count)))),
            }
        }
        let numbers = |pick: fn(&Found) -> Option<usize>| -> IdxCa {
            found.iter().map(|each| Some(pick(each)? as IdxSize)).collect()
        };
        if found.len() > batch.height() {
            batch = batch.take(&numbers(|each| Some(each.0)))?;
        }
        let partners = numbers(|each| Some(each.1?.0));
        for added in &self.results.columns {
            batch.with_column(
                self.reference.values(&added.field)?.gather(&partners)?.into_column(added.working.clone()),
            )?;
        }
        batch.with_column(numbers(|each| Some(each.1?.1)).with_name(MATCHES.into()).into_column())?;
        Ok(batch)
    }
}
