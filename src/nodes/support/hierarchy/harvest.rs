//! The cells that some documents give, until they are made columns.

use std::ops::Range;

use polars::prelude::PolarsResult;

use super::Levels;
use crate::formats::tree::{Document, Picked};
use crate::nodes::support::faults::RowFault;
use crate::values::Values;
use crate::values::guess::Class;

/// One row of a level.
#[derive(Clone, Copy)]
pub struct Item {
    /// The row that its document came in.
    pub row: usize,
    /// Its parent's place among the items of that level.
    pub parent: usize,
    /// Its place in its list.
    pub index: usize,
}

#[derive(Default)]
struct Texts {
    all: String,
    cells: Vec<Option<(Range<usize>, Class)>>,
}

pub struct Harvest<'a> {
    levels: &'a Levels,
    /// For each level.
    pub items: Vec<Vec<Item>>,
    /// The level and the place of every item, each before those within it.
    pub order: Vec<(usize, usize)>,
    texts: Vec<Vec<Texts>>,
}

impl<'a> Harvest<'a> {
    pub fn new(levels: &'a Levels) -> Self {
        let texts = levels.0.iter().map(|level| level.picks.iter().map(|_| Texts::default()).collect()).collect();
        Self { levels, items: vec![Vec::new(); levels.0.len()], order: Vec::new(), texts }
    }

    /// Returns whether it gave any row.
    pub fn add(&mut self, row: usize, document: &Document) -> bool {
        let (levels, before) = (self.levels, self.order.len());
        levels.visit(document, &mut |at, index, item| {
            self.begin(at, row, index);
            levels.0[at].has_items.set();
            for (pick, texts) in levels.0[at].picks.iter().zip(&mut self.texts[at]) {
                let (picked, kind) = (pick.path.pick(item), pick.guess.kind);
                if !matches!(picked, Picked::Nothing) {
                    pick.was_found.set();
                }
                let cell = if kind.is_nested() { picked.whole() } else { picked.single(kind.is_text()) };
                let start = texts.all.len();
                texts.all.extend(cell.as_ref().map(|(text, _)| &**text));
                texts.cells.push(cell.map(|(_, class)| (start..texts.all.len(), class)));
            }
        });
        self.order.len() > before
    }

    /// An outermost row of NULLs.
    pub fn add_blank(&mut self, row: usize) {
        self.begin(0, row, 0);
        self.texts[0].iter_mut().for_each(|texts| texts.cells.push(None));
    }

    fn begin(&mut self, at: usize, row: usize, index: usize) {
        let parent = self.levels.0[at].parent.map_or(0, |outer| self.items[outer].len() - 1);
        self.order.push((at, self.items[at].len()));
        self.items[at].push(Item { row, parent, index });
    }

    /// Those of all levels, with a value for each item of their own. The blames count from `first_blame`, as
    /// [`Levels::blames`] lists them, and `blamed` makes a row's fault of an item's.
    pub fn columns(
        &self,
        first_blame: usize,
        blamed: impl Fn(usize, RowFault) -> RowFault,
    ) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> {
        let (mut columns, mut faults) = (Vec::new(), Vec::new());
        for (at, (level, texts)) in self.levels.0.iter().zip(&self.texts).enumerate() {
            for (pick, Texts { all, cells }) in level.picks.iter().zip(texts) {
                let read =
                    pick.guess.read(cells.iter().map(|cell| cell.clone().map(|(span, class)| (&all[span], class))))?;
                faults.extend(RowFault::all(read.faults, first_blame + columns.len()).map(|fault| blamed(at, fault)));
                columns.push(read.values);
            }
        }
        Ok((columns, faults))
    }

    /// The places of an item's children in one level.
    fn children(&self, inner: usize, item: usize) -> Range<usize> {
        let items = &self.items[inner];
        items.partition_point(|own| own.parent < item)..items.partition_point(|own| own.parent <= item)
    }

    /// How many rows `combined` gives.
    pub fn combinations(&self, at: usize, item: usize) -> usize {
        let of_level = |inner| {
            let each = self.children(inner, item).map(|child| self.combinations(inner, child));
            each.fold(0, usize::saturating_add).max(1)
        };
        self.levels.within(at).map(of_level).fold(1, usize::saturating_mul)
    }

    /// The rows of an outermost item in one wide table, each with an item or none of every level.
    pub fn combined(&self, item: usize) -> Vec<Vec<Option<usize>>> {
        let mut rows = vec![vec![Some(item)]];
        for (at, level) in self.levels.0.iter().enumerate().skip(1) {
            let longer = rows.into_iter().flat_map(|row| {
                let children = level.parent.and_then(|outer| row[outer]).map_or(0..0, |item| self.children(at, item));
                let none = children.is_empty().then_some(None);
                children.map(Some).chain(none).map(move |child| [&row[..], &[child]].concat())
            });
            rows = longer.collect();
        }
        rows
    }
}
