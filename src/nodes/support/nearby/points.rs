//! The rows of one input by their places, and the search for the closest of them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use polars::prelude::IdxSize;

use super::{Dimension, Direction};

/// The number of a row's key, and then its place in each dimension.
pub type Point = Vec<i128>;

/// The distance in each dimension, the first of the rows that are that close, and where those are.
type Closest = (Vec<u128>, IdxSize, Point);

/// How many more places a search may look at.
struct Budget(usize);
struct Spent;

impl Budget {
    fn spend(&mut self) -> Result<(), Spent> {
        self.0.checked_sub(1).map(|left| self.0 = left).ok_or(Spent)
    }
}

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
    window: Option<(usize, BTreeSet<Point>)>,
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
        let window = depth.map(|depth| (depth, rows.keys().map(|point| in_window(point, depth)).collect()));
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
        let outwards = |most| self.outwards(dimensions, &mut vec![target[0]], target, &mut Budget(most)).ok();
        let found = match &self.window {
            None => outwards(usize::MAX),
            Some(window) => (3..usize::BITS).map(|power| 1 << power).find_map(|most| {
                outwards(most).or_else(|| self.through(window, dimensions, target, &mut Budget(most)).ok())
            }),
        };
        found?.map(|(.., point)| point)
    }

    fn rank(&self, rows: &VecDeque<IdxSize>) -> IdxSize {
        if self.prefers_smaller { 0 } else { rows[0] }
    }

    /// From the target's place to one of this side's, if that is within the tolerance.
    fn distance(&self, dimension: &Dimension, target: i128, place: i128) -> Option<u128> {
        let (left, right) = if self.side == Side::Right { (target, place) } else { (place, target) };
        dimension.axis.distance(left, right)
    }

    /// The places to look at are those below the first border, and those from the second upwards.
    fn borders(&self, dimension: &Dimension, own: i128) -> (Option<i128>, Option<i128>) {
        match (dimension.direction, self.side) {
            (Direction::Nearest, _) => (Some(own), Some(own)),
            (Direction::Backward, Side::Right) | (Direction::Forward, Side::Left) => (Some(own + 1), None),
            (Direction::Forward | Direction::Backward, _) => (None, Some(own)),
            (Direction::Before, Side::Right) | (Direction::After, Side::Left) => (Some(own), None),
            (Direction::After | Direction::Before, _) => (None, Some(own + 1)),
        }
    }

    /// Among the points that start with `prefix`, goes outwards in the next dimension.
    fn outwards(
        &self,
        dimensions: &[Dimension],
        prefix: &mut Point,
        target: &Point,
        budget: &mut Budget,
    ) -> Result<Option<Closest>, Spent> {
        let depth = prefix.len();
        let Some(dimension) = dimensions.get(depth - 1) else {
            return Ok(self.rows.get(prefix).map(|rows| (Vec::new(), self.rank(rows), prefix.clone())));
        };
        let own = target[depth];
        let stops_at_a_miss = self.side == Side::Right || dimension.axis.is_one_range();
        let next = |prefix: &Point, mut border: i128, is_upward: bool| loop {
            let from = [&prefix[..], &[border]].concat();
            let (point, _) =
                if is_upward { self.rows.range(from..).next() } else { self.rows.range(..from).next_back() }?;
            let place = Some(point[depth]).filter(|_| point.starts_with(prefix))?;
            match self.distance(dimension, own, place) {
                None if !stops_at_a_miss => border = place + i128::from(is_upward),
                distance => return Some((distance?, place, is_upward)),
            }
        };
        let (below, above) = self.borders(dimension, own);
        let mut sides =
            [below.and_then(|border| next(prefix, border, false)), above.and_then(|border| next(prefix, border, true))];
        let mut best: Option<Closest> = None;
        while let Some((distance, place, is_upward)) = sides.iter().flatten().copied().min() {
            if best.as_ref().is_some_and(|(distances, ..)| distances[0] < distance) {
                break;
            }
            budget.spend()?;
            prefix.push(place);
            let found = self.outwards(dimensions, prefix, target, budget)?;
            prefix.pop();
            let found = found.map(|(further, row, point)| ([vec![distance], further].concat(), row, point));
            best = best.into_iter().chain(found).min();
            sides[usize::from(is_upward)] = next(prefix, place + i128::from(is_upward), is_upward);
        }
        Ok(best)
    }

    /// Tries every point that is within the tolerance of the window's dimension.
    fn through(
        &self,
        (depth, points): &(usize, BTreeSet<Point>),
        dimensions: &[Dimension],
        target: &Point,
        budget: &mut Budget,
    ) -> Result<Option<Closest>, Spent> {
        let (own, mut best) = (target[*depth], None::<(Vec<u128>, IdxSize, &[i128])>);
        let is_near =
            |entry: &&Point| entry[0] == target[0] && self.distance(&dimensions[depth - 1], own, entry[1]).is_some();
        let below = points.range(..vec![target[0], own]).rev().take_while(is_near);
        for point in below.chain(points.range(vec![target[0], own]..).take_while(is_near)).map(|entry| &entry[2..]) {
            budget.spend()?;
            let distance = |(dimension, (own, place)): (&Dimension, (&i128, &i128))| {
                let (below, above) = self.borders(dimension, *own);
                let is_ahead =
                    below.is_some_and(|border| *place < border) || above.is_some_and(|border| *place >= border);
                self.distance(dimension, *own, *place).filter(|_| is_ahead)
            };
            let distances: Option<Vec<u128>> =
                dimensions.iter().zip(target[1..].iter().zip(&point[1..])).map(distance).collect();
            let distances = distances.filter(|distances| best.as_ref().is_none_or(|(known, ..)| distances <= known));
            best = best
                .into_iter()
                .chain(distances.map(|distances| (distances, self.rank(&self.rows[point]), point)))
                .min();
        }
        Ok(best.map(|(distances, row, point)| (distances, row, point.to_vec())))
    }
}
