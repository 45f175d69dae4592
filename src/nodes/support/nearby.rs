//! Finds the closest row of a second input, by one or more numbers or moments.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use polars::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matching::{Key, KeyIndex};
use super::settings::Literal;
use super::tolerance::Axis;
use crate::nodes::Context;
use crate::package::Diagnostic;
use crate::values::{Field, Table, Values};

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

/// The number of a row's key, and then its place in each dimension.
type Point = Vec<i128>;

/// The distance in each dimension, the first of the rows that are that close, and where those are.
type Closest = (Vec<u128>, IdxSize, Point);

pub struct Nearby {
    keys: KeyIndex,
    dimensions: Vec<Dimension>,
    rows: BTreeMap<Point, VecDeque<IdxSize>>,
}

impl Nearby {
    pub fn new(keys: Vec<Key>, dimensions: Vec<Dimension>, right: &Table, nulls_equal: bool) -> PolarsResult<Self> {
        let (keys, groups) = KeyIndex::new(keys, right, nulls_equal)?;
        let mut nearby = Self { keys, dimensions, rows: BTreeMap::new() };
        nearby.rows = by_point(nearby.points(&right.frame, groups.into_iter().map(Some).collect(), |key| &key.right)?);
        Ok(nearby)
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
        Ok(self.left_points(left)?.iter().map(|point| self.rows.get(&self.closest(point.as_ref()?)?.2)).collect())
    }

    /// Pairs off the closest two rows, then the closest two that are left, and so on. Ties go by the rows' order.
    pub fn pair_off(mut self, left: &DataFrame, is_stopped: &dyn Fn() -> bool) -> PolarsResult<Vec<Option<IdxSize>>> {
        // Rows at one point wait in one queue, so that a thousand equal payments cost no million comparisons.
        let mut waiting: Vec<_> = by_point(self.left_points(left)?).into_iter().collect();
        let offer = |this: &Self, at: usize, (point, rows): &(Point, VecDeque<IdxSize>)| {
            let (row, (distances, partner, place)) = (*rows.front()?, this.closest(point)?);
            Some(Reverse((distances, row, partner, place, at)))
        };
        let mut offers: BinaryHeap<_> =
            waiting.iter().enumerate().filter_map(|(at, each)| offer(&self, at, each)).collect();
        let mut partners = vec![None; left.height()];
        while let Some(Reverse((_, row, partner, place, at))) = offers.pop().filter(|_| !is_stopped()) {
            // If another row has taken the partner since, the offer is made again.
            if let Some(queue) = self.rows.get_mut(&place).filter(|queue| queue.front() == Some(&partner)) {
                partners[row as usize] = queue.pop_front();
                waiting[at].1.pop_front();
                queue.is_empty().then(|| self.rows.remove(&place));
            }
            offers.extend(offer(&self, at, &waiting[at]));
        }
        Ok(partners)
    }

    fn closest(&self, target: &Point) -> Option<Closest> {
        self.closest_within(&mut vec![target[0]], target)
    }

    /// Among the points that start with `prefix`, goes outwards in the next dimension.
    fn closest_within(&self, prefix: &mut Point, target: &Point) -> Option<Closest> {
        let depth = prefix.len();
        let Some(Dimension { axis, direction, .. }) = self.dimensions.get(depth - 1) else {
            return Some((Vec::new(), *self.rows.get(prefix)?.front()?, prefix.clone()));
        };
        let own = target[depth];
        // The first place from `border` upwards, or the last one below it.
        let next = |prefix: &Point, border: i128, is_upward: bool| {
            let border = [&prefix[..], &[border]].concat();
            let (point, _) =
                if is_upward { self.rows.range(border..).next() } else { self.rows.range(..border).next_back() }?;
            let place = Some(point[depth]).filter(|_| point.starts_with(prefix))?;
            Some((axis.distance(own, place)?, place, is_upward))
        };
        let (below, above) = match direction {
            Direction::Backward => (Some(own + 1), None),
            Direction::Forward => (None, Some(own)),
            Direction::Nearest => (Some(own), Some(own)),
            Direction::Before => (Some(own), None),
            Direction::After => (None, Some(own + 1)),
        };
        let mut sides =
            [below.and_then(|border| next(prefix, border, false)), above.and_then(|border| next(prefix, border, true))];
        let mut best: Option<Closest> = None;
        while let Some((distance, place, is_upward)) = sides.iter().flatten().copied().min() {
            if best.as_ref().is_some_and(|(distances, ..)| distances[0] < distance) {
                break;
            }
            prefix.push(place);
            let found = self
                .closest_within(prefix, target)
                .map(|(further, row, point)| ([vec![distance], further].concat(), row, point));
            prefix.pop();
            best = best.into_iter().chain(found).min();
            sides[usize::from(is_upward)] = next(prefix, place + i128::from(is_upward), is_upward);
        }
        best
    }
}

fn by_point(points: Vec<Option<Point>>) -> BTreeMap<Point, VecDeque<IdxSize>> {
    let mut rows = BTreeMap::<_, VecDeque<_>>::new();
    for (point, row) in points.into_iter().zip(0..).filter_map(|(point, row)| Some((point?, row))) {
        rows.entry(point).or_default().push_back(row);
    }
    rows
}
