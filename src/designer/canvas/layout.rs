//! Where nodes stand, including those that the package gives no position.

use std::collections::HashMap;

use egui::{Pos2, Rect, pos2, vec2};

use super::card::{Card, HEADER, WIDTH};
use crate::engine::Plan;

const COLUMN: f32 = WIDTH + 70.0;
const GAP: f32 = 24.0;

/// The rectangle of every node. One that the package does not place stays where it was in `before`.
pub fn place_all(plan: &Plan, before: &HashMap<String, Rect>) -> HashMap<String, Rect> {
    let size = |name: &str| Card::new(plan, &plan.nodes[name]).size();
    let known = |name: &String| plan.package.layout.get(name).map(Pos2::from).or(before.get(name).map(|rect| rect.min));
    let mut rects: HashMap<String, Rect> = plan
        .nodes
        .keys()
        .filter_map(|name| Some((name.clone(), Rect::from_min_size(known(name)?, size(name)))))
        .collect();
    for planned in plan.in_order().chain(plan.nodes.values()) {
        if !rects.contains_key(planned.name()) {
            let position = next_to(&rects, planned.depends_on(), size(planned.name()).y);
            rects.insert(planned.name().to_owned(), Rect::from_min_size(position, size(planned.name())));
        }
    }
    rects
}

/// A free place to the right of the `earlier` nodes, or with none, in the leftmost column.
pub fn next_to<'a>(rects: &HashMap<String, Rect>, earlier: impl Iterator<Item = &'a str>, height: f32) -> Pos2 {
    let earlier: Vec<Pos2> = earlier.filter_map(|name| rects.get(name)).map(|rect| rect.min).collect();
    let corner = rects.values().map(|rect| rect.min).reduce(Pos2::min).unwrap_or_default();
    let position = earlier
        .first()
        .map_or(corner, |first| pos2(earlier.iter().map(|at| at.x).fold(first.x, f32::max) + COLUMN, first.y));
    free_from(rects, position, height)
}

/// The position, or the first free one below it.
pub fn free_from(rects: &HashMap<String, Rect>, mut position: Pos2, height: f32) -> Pos2 {
    let room = |position| Rect::from_min_size(position, vec2(WIDTH, height.max(HEADER))).expand(GAP - 1.0);
    while let Some(bottom) =
        rects.values().filter(|rect| rect.intersects(room(position))).map(Rect::bottom).reduce(f32::max)
    {
        position.y = bottom + GAP + 16.0;
    }
    position
}
