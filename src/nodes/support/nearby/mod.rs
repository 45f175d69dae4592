//! Finds the closest row of a second input, by one or more numbers or moments.

mod points;

use std::collections::VecDeque;

use polars::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matching::{Key, KeyIndex};
use super::settings::Literal;
use super::tolerance::Axis;
use crate::diagnostic::Diagnostic;
use crate::nodes::Context;
use crate::values::{Field, Table, Values};
use points::{Point, Points, Side};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// The right value is the same or smaller.
    #[schemars(title = "Same or earlier")]
    Backward,
    /// The right value is the same or larger.
    #[schemars(title = "Same or later")]
    Forward,
    /// The right value can be on either side.
    #[schemars(title = "Either way")]
    Nearest,
    /// The right value is smaller.
    #[schemars(title = "Earlier")]
    Before,
    /// The right value is larger.
    #[schemars(title = "Later")]
    After,
}

pub struct Dimension {
    key: Key,
    axis: Axis,
    direction: Direction,
}

impl Dimension {
    /// `property` is the path of the record that holds the columns and the tolerance.
    pub fn new(
        context: &mut Context,
        key: Key,
        tolerance: Option<&Literal>,
        direction: Direction,
        property: &str,
    ) -> Result<Self, Diagnostic> {
        if !Axis::suits(key.common) {
            let message =
                format!("Only numbers, dates and times can be close, but \"{}\" is {}.", key.left.name, key.common);
            context.report_types(&format!("{property}.left"), message);
        }
        let tolerance = tolerance.filter(|_| Axis::suits(key.common)).map(|text| &**text);
        Ok(Self { axis: Axis::new(key.common, tolerance, &format!("{property}.tolerance"))?, key, direction })
    }
}

pub struct Nearby {
    keys: KeyIndex,
    dimensions: Vec<Dimension>,
    right: Points,
}

impl Nearby {
    pub fn new(keys: Vec<Key>, dimensions: Vec<Dimension>, right: &Table, nulls_equal: bool) -> PolarsResult<Self> {
        let (keys, groups) = KeyIndex::new(keys, right, nulls_equal)?;
        let mut nearby = Self { keys, dimensions, right: Points::new(Side::Right, &[], Vec::new()) };
        let points = nearby.points(&right.frame, groups.into_iter().map(Some).collect(), |key| &key.right)?;
        nearby.right = Points::new(Side::Right, &nearby.dimensions, points);
        Ok(nearby)
    }

    /// For an answer that does not depend on the order of the right rows.
    pub fn preferring_smaller(mut self) -> Self {
        self.right.prefers_smaller = true;
        self
    }

    /// A row with a NULL in any dimension is nowhere.
    fn points(
        &self,
        rows: &DataFrame,
        groups: Vec<Option<IdxSize>>,
        side: fn(&Key) -> &Field,
    ) -> PolarsResult<Vec<Option<Point>>> {
        let places = self.dimensions.iter().map(|each| each.axis.places(Values::of(rows, side(&each.key))?));
        let places = places.collect::<PolarsResult<Vec<_>>>()?;
        let point = |(row, group): (usize, Option<IdxSize>)| {
            std::iter::once(group.map(i128::from)).chain(places.iter().map(|places| places[row])).collect()
        };
        Ok(groups.into_iter().enumerate().map(point).collect())
    }

    fn left_points(&self, left: &DataFrame) -> PolarsResult<Vec<Option<Point>>> {
        self.points(left, self.keys.find(left)?, |key| &key.left)
    }

    /// For each left row, the right rows at the closest point, in their order.
    pub fn closest_rows(&self, left: &DataFrame) -> PolarsResult<Vec<Option<&VecDeque<IdxSize>>>> {
        let rows = |point: Option<Point>| self.right.rows_at(&self.right.closest(&self.dimensions, &point?)?);
        Ok(self.left_points(left)?.into_iter().map(rows).collect())
    }

    /// Pairs off the closest two rows, then the closest two that are left, and so on. Ties go by the rows' order.
    pub fn pair_off(self, left: &DataFrame, is_stopped: &dyn Fn() -> bool) -> PolarsResult<Vec<Option<IdxSize>>> {
        let mut sides = [Points::new(Side::Left, &self.dimensions, self.left_points(left)?), self.right];
        let mut partners = vec![None; left.height()];
        // Two rows that are each other's closest end up as a pair, whatever the others do. Going from a row to
        // its closest, and from there to that one's, reaches two such rows, and takes three searches for a row.
        let mut chain: Vec<Point> = Vec::new();
        while !is_stopped() {
            chain.extend(chain.is_empty().then(|| sides[0].first().cloned()).flatten());
            let Some(last) = chain.last() else { break };
            let other = chain.len() % 2;
            match sides[other].closest(&self.dimensions, last) {
                Some(found) if chain.iter().rev().nth(1) == Some(&found) => {
                    let mut rows = [None; 2];
                    (rows[1 - other], rows[other]) = (sides[1 - other].take(last), sides[other].take(&found));
                    rows[0].into_iter().for_each(|row| partners[row as usize] = rows[1]);
                    chain.truncate(chain.len() - 2);
                }
                Some(found) => chain.push(found),
                None => {
                    while sides[1 - other].take(last).is_some() {}
                    chain.pop();
                }
            }
        }
        Ok(partners)
    }
}
