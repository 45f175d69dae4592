//! How two lists of rows differ: which are missing, which are unexpected, and which have changed.

use std::collections::{HashMap, VecDeque};

use crate::values::format::counted;

/// How many of the unexpected rows a missing one is held against.
const CANDIDATES: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diff {
    pub columns: Vec<String>,
    pub rows: Vec<RowDiff>,
    /// The same rows came. Those in `rows` stand in other places.
    pub is_only_order: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowDiff {
    Missing(Row),
    Unexpected(Row),
    /// `columns` are the positions of the cells that differ.
    Changed {
        expected: Row,
        actual: Row,
        columns: Vec<usize>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Counted from 1, in its own table.
    pub number: usize,
    pub cells: Vec<Option<String>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Cell {
    Null,
    /// As its column writes it.
    Value(String),
    /// Expected text that is no value of its column, and so equals none.
    Misfit(String),
}

impl From<Option<String>> for Cell {
    fn from(text: Option<String>) -> Self {
        text.map_or(Self::Null, Self::Value)
    }
}

impl Diff {
    pub fn summary(&self) -> String {
        if self.is_only_order {
            return "The rows come in another order. If any will do, set any_order = true.".to_owned();
        }
        let mut counts = [(0, "changed"), (0, "missing"), (0, "unexpected")];
        for row in &self.rows {
            counts[match row {
                RowDiff::Changed { .. } => 0,
                RowDiff::Missing(_) => 1,
                RowDiff::Unexpected(_) => 2,
            }]
            .0 += 1;
        }
        let each = counts.iter().filter(|(count, _)| *count > 0);
        format!("{}.", Vec::from_iter(each.map(|(count, how)| format!("{} {how}", counted(*count, "row")))).join(", "))
    }
}

fn row(rows: &[Vec<Cell>], at: usize) -> Row {
    let text = |cell: &Cell| match cell {
        Cell::Null => None,
        Cell::Value(text) | Cell::Misfit(text) => Some(text.clone()),
    };
    Row { number: at + 1, cells: rows[at].iter().map(text).collect() }
}

pub fn between(columns: Vec<String>, expected: &[Vec<Cell>], actual: &[Vec<Cell>], any_order: bool) -> Option<Diff> {
    let differing = |wanted: usize, own: usize| -> Vec<usize> {
        (0..columns.len()).filter(|at| expected[wanted][*at] != actual[own][*at]).collect()
    };
    let changed = |wanted: usize, own: usize| RowDiff::Changed {
        expected: row(expected, wanted),
        actual: row(actual, own),
        columns: differing(wanted, own),
    };
    let (missing, mut unexpected) = unmatched(expected, actual);
    let (is_only_order, mut rows) = (missing.is_empty() && unexpected.is_empty(), Vec::new());
    if is_only_order && !any_order {
        rows.extend((0..expected.len()).filter(|at| expected[*at] != actual[*at]).map(|at| changed(at, at)));
    }
    for wanted in missing {
        let candidates = unexpected.iter().take(CANDIDATES).enumerate();
        let nearest = candidates.map(|(place, own)| (differing(wanted, *own).len(), place, *own)).min();
        // It is the same row if half of it is, or if it stands in the same place and has anything in common.
        let is_same = |(count, _, own): &(usize, usize, usize)| {
            2 * count <= columns.len() || *own == wanted && (*count < columns.len() || columns.len() == 1)
        };
        let own = nearest.filter(is_same).and_then(|(_, place, _)| unexpected.remove(place));
        rows.push(own.map_or_else(|| RowDiff::Missing(row(expected, wanted)), |own| changed(wanted, own)));
    }
    rows.extend(unexpected.into_iter().map(|own| RowDiff::Unexpected(row(actual, own))));
    (!rows.is_empty()).then_some(Diff { columns, rows, is_only_order })
}

/// The positions of the rows that have no equal on the other side. A row in its place is matched there.
fn unmatched(expected: &[Vec<Cell>], actual: &[Vec<Cell>]) -> (Vec<usize>, VecDeque<usize>) {
    let is_out_of_place = |at: &usize| expected.get(*at) != actual.get(*at);
    let mut free = HashMap::<&[Cell], VecDeque<usize>>::new();
    (0..actual.len()).filter(is_out_of_place).for_each(|at| free.entry(&actual[at]).or_default().push_back(at));
    let lacks_equal = |at: &usize| free.get_mut(&expected[*at][..]).and_then(VecDeque::pop_front).is_none();
    let missing = (0..expected.len()).filter(is_out_of_place).filter(lacks_equal).collect();
    let mut unexpected: Vec<usize> = free.into_values().flatten().collect();
    unexpected.sort_unstable();
    (missing, unexpected.into())
}
