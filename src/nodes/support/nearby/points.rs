//! The rows of one input by their places, and the search for the closest of them.

use std::collections::{BTreeMap, VecDeque};

use polars::prelude::IdxSize;

use super::{Dimension, Direction};

/// The number of a row's key, and then its place in each dimension.
pub type Point = Vec<i128>;

/// The distance in each dimension, the first of the rows that are that close, and where those are.
type Closest = (Vec<u128>, IdxSize, Point);

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

pub struct Points {
    side: Side,
    /// Of two points that are as close, the smaller counts, and not the one with the earlier row.
    pub prefers_smaller: bool,
    /// Rows at one point wait in one queue, so that a thousand equal payments cost no million comparisons.
    rows: BTreeMap<Point, VecDeque<IdxSize>>,
    /// The depth of a later dimension that has a tolerance, and the points after their key and place in it.
    window: Option<(usize, BTreeMap<Point, ()>)>,
}

fn in_window(point: &Point, depth: usize) -> Point {
    [&[point[0], point[depth]], &point[..]].concat()
}

impl Points {
    pub fn new(side: Side, dimensions: &[Dimension], points: Vec<Option<Point>>) -> Self {
        let mut rows = BTreeMap::<_, VecDeque<_>>::new();
        for (point, row) in points.into_iter().zip(0..).filter_map(|(point, row)| Some((point?, row))) {
            rows.entry(point).or_default().push_back(row);
        }
        let depth = (2..=dimensions.len()).find(|depth| dimensions[depth - 1].axis.is_one_range());
        let window = depth.map(|depth| (depth, rows.keys().map(|point| (in_window(point, depth), ())).collect()));
        Self { side, prefers_smaller: false, rows, window }
    }

    pub fn first(&self) -> Option<&Point> {
        self.rows.keys().next()
    }

    pub fn rows_at(&self, point: &Point) -> Option<&VecDeque<IdxSize>> {
        self.rows.get(point)
    }

    /// Removes the first row at a point.
    pub fn take(&mut self, point: &Point) -> Option<IdxSize> {
        let queue = self.rows.get_mut(point)?;
        let row = queue.pop_front();
        if queue.is_empty() {
            self.rows.remove(point);
            if let Some((depth, points)) = &mut self.window {
                points.remove(&in_window(point, *depth));
            }
        }
        row
    }

    /// Either search can be long where the other is short, so they take turns, each with more time than before.
    pub fn closest(&self, dimensions: &[Dimension], target: &Point) -> Option<Point> {
        let search = |budget| Search { points: self, dimensions, target, budget };
        let outwards = |budget| search(budget).outwards(&self.rows, &mut vec![target[0]], 0).ok();
        let found = match &self.window {
            None => outwards(usize::MAX),
            Some((depth, window)) => (4..usize::BITS)
                .map(|power| 1 << power)
                .find_map(|budget| outwards(budget).or_else(|| search(2 * budget).through(window, *depth).ok())),
        };
        found?.map(|(.., point)| point)
    }
}

struct Search<'a> {
    points: &'a Points,
    dimensions: &'a [Dimension],
    target: &'a Point,
    /// How many more places it may look at.
    budget: usize,
}

struct Spent;

/// The distance to a place, the place, and whether it lies above.
type Step = (u128, i128, bool);

impl Search<'_> {
    /// Among the entries that start with `prefix`, the next place within the tolerance: from `border` up, or below it.
    fn next<T>(
        &self,
        entries: &BTreeMap<Point, T>,
        prefix: &[i128],
        depth: usize,
        mut border: i128,
        is_upward: bool,
    ) -> Option<Step> {
        let (axis, own, is_right) =
            (self.dimensions[depth - 1].axis, self.target[depth], self.points.side == Side::Right);
        loop {
            let from = [prefix, &[border]].concat();
            let (entry, _) = if is_upward { entries.range(from..).next() } else { entries.range(..from).next_back() }?;
            let place = *entry.strip_prefix(prefix)?.first()?;
            match if is_right { axis.distance(own, place) } else { axis.distance(place, own) } {
                None if !is_right && !axis.is_one_range() => border = place + i128::from(is_upward),
                distance => return Some((distance?, place, is_upward)),
            }
        }
    }

    /// The first place below the target's and the first above, as far as the direction allows.
    fn first_steps<T>(&self, entries: &BTreeMap<Point, T>, prefix: &[i128], depth: usize) -> [Option<Step>; 2] {
        let own = self.target[depth];
        let (below, above) = match (self.dimensions[depth - 1].direction, self.points.side) {
            (Direction::Nearest, _) => (Some(own), Some(own)),
            (Direction::Backward, Side::Right) | (Direction::Forward, Side::Left) => (Some(own + 1), None),
            (Direction::Forward | Direction::Backward, _) => (None, Some(own)),
            (Direction::Before, Side::Right) | (Direction::After, Side::Left) => (Some(own), None),
            (Direction::After | Direction::Before, _) => (None, Some(own + 1)),
        };
        [(below, false), (above, true)].map(|(border, is_upward)| self.next(entries, prefix, depth, border?, is_upward))
    }

    /// Among the entries that start with `prefix`, goes outwards in the next dimension. Their points begin at `start`.
    fn outwards<T>(
        &mut self,
        entries: &BTreeMap<Point, T>,
        prefix: &mut Point,
        start: usize,
    ) -> Result<Option<Closest>, Spent> {
        let depth = prefix.len() - start;
        if depth > self.dimensions.len() {
            let rank = |rows: &VecDeque<IdxSize>| if self.points.prefers_smaller { 0 } else { rows[0] };
            return Ok(self
                .points
                .rows
                .get(&prefix[start..])
                .map(|rows| (Vec::new(), rank(rows), prefix[start..].to_vec())));
        }
        let (mut sides, mut best) = (self.first_steps(entries, prefix, depth), None::<Closest>);
        while let Some((distance, place, is_upward)) = sides.iter().flatten().copied().min() {
            if best.as_ref().is_some_and(|(distances, ..)| distances[0] < distance) {
                break;
            }
            self.budget = self.budget.checked_sub(1).ok_or(Spent)?;
            prefix.push(place);
            let found = self.outwards(entries, prefix, start)?;
            prefix.pop();
            let found = found.map(|(further, row, point)| ([vec![distance], further].concat(), row, point));
            best = best.into_iter().chain(found).min();
            sides[usize::from(is_upward)] = self.next(entries, prefix, depth, place + i128::from(is_upward), is_upward);
        }
        Ok(best)
    }

    /// Goes outwards at each place that is within the tolerance of the window's dimension.
    fn through(&mut self, window: &BTreeMap<Point, ()>, depth: usize) -> Result<Option<Closest>, Spent> {
        let (key, mut best) = (self.target[0], None);
        for mut step in self.first_steps(window, &[key], depth) {
            while let Some((_, place, is_upward)) = step {
                self.budget = self.budget.checked_sub(1).ok_or(Spent)?;
                best = best.into_iter().chain(self.outwards(window, &mut vec![key, place, key], 2)?).min();
                step = self.next(window, &[key], depth, place + i128::from(is_upward), is_upward);
            }
        }
        Ok(best)
    }
}
