//! Where what SSIS drew goes on Flumen's larger cards.

use super::draft::{Level, Unit};
use super::layout::{Annotation, Spot};
use crate::package::Mark;

/// The room for one card, across and down.
const CELL: [f32; 2] = [260.0, 130.0];
const SCALE: [f32; 2] = [1.4, 1.5];
/// An open container leaves a gap that its closed card does not need.
const WIDEST_GAP: [f32; 2] = [340.0, 190.0];
/// Things that SSIS has so near to one height stand in a row.
const ROW_TOLERANCE: f32 = 36.0;
const NOTE_LINE: f32 = 17.0;
const NOTE_LETTER: f32 = 7.0;

struct Shape {
    spot: Spot,
    at: [f32; 2],
    size: [f32; 2],
}

/// The column and row of each node of a unit. A node stands below those that feed it.
fn cells(unit: &Unit) -> Vec<[usize; 2]> {
    let mut cells: Vec<[usize; 2]> = Vec::new();
    for node in &unit.nodes {
        let feeders = node.feeders();
        let above = unit.nodes.iter().zip(&cells).filter(|(other, _)| feeders.contains(&other.name));
        let row = above.map(|(_, [_, row])| row + 1).max().unwrap_or(0);
        cells.push([cells.iter().filter(|[_, own]| *own == row).count(), row]);
    }
    cells
}

/// Moves shapes apart until none covers another. What was left of or above something stays so.
fn spread(shapes: &mut [Shape]) {
    let orders = [0, 1].map(|axis| {
        let mut order: Vec<usize> = (0..shapes.len()).collect();
        order.sort_by(|a, b| shapes[*a].spot[axis].total_cmp(&shapes[*b].spot[axis]));
        for pair in order.windows(2) {
            let gap = (shapes[pair[1]].spot[axis] - shapes[pair[0]].spot[axis]) * SCALE[axis];
            shapes[pair[1]].at[axis] = shapes[pair[0]].at[axis] + gap.min(WIDEST_GAP[axis]);
        }
        order
    });
    // How far the second would have to move. Across, a shape is known by its middle.
    let overlap = |a: &Shape, b: &Shape| {
        let across = (a.size[0] + b.size[0]) / 2.0 - (b.at[0] - a.at[0]).abs();
        [across, if a.at[1] <= b.at[1] { a.at[1] + a.size[1] - b.at[1] } else { b.at[1] + b.size[1] - a.at[1] }]
    };
    for (axis, order) in orders.iter().enumerate() {
        for (nth, &at) in order.iter().enumerate() {
            let is_in_row = |other: &Shape| (other.spot[1] - shapes[at].spot[1]).abs() < ROW_TOLERANCE;
            let earlier =
                order[..nth].iter().map(|other| &shapes[*other]).filter(|other| axis == 1 || is_in_row(other));
            let overlaps =
                earlier.map(|other| overlap(other, &shapes[at])).filter(|both| both[0] > 1.0 && both[1] > 1.0);
            let push = overlaps.map(|both| both[axis]).fold(0.0, f32::max);
            // A row moves down as one.
            let is_level = |other: &usize| axis == 1 && shapes[at].spot[1] - shapes[*other].spot[1] < 4.0;
            let is_clear = |other: &usize| overlap(&shapes[*other], &shapes[at])[0] <= 1.0;
            let level = order[..nth].iter().rev().take_while(|other| is_level(other) && is_clear(other)).count();
            order[nth - level..].iter().for_each(|later| shapes[*later].at[axis] += push);
        }
    }
}

/// The corner of each node that SSIS had placed, and the annotations.
pub fn arrange(level: &Level) -> (Vec<(&str, [i32; 2])>, Vec<Mark>) {
    let units: Vec<_> = level.units.iter().filter_map(|unit| Some((unit, unit.spot?, cells(unit)))).collect();
    let shape = |spot, size| Shape { spot, at: [0.0; 2], size };
    let of_units = units.iter().map(|(_, spot, cells)| {
        shape(*spot, [0, 1].map(|axis| cells.iter().map(|cell| cell[axis] + 1).max().unwrap_or(1) as f32 * CELL[axis]))
    });
    let of_notes = level.annotations.iter().map(|Annotation { text, spot, width }| {
        let width = (width * SCALE[0]).clamp(160.0, 640.0);
        let lines = text.lines().map(|line| (line.chars().count() as f32 * NOTE_LETTER / width).floor() + 1.0);
        shape(*spot, [width + 30.0, lines.sum::<f32>() * NOTE_LINE + 50.0])
    });
    let mut shapes: Vec<Shape> = of_units.chain(of_notes).collect();
    spread(&mut shapes);
    let corner = |shape: &Shape, cell: [usize; 2]| {
        let [x, y] = [0, 1].map(|axis| shape.at[axis] + cell[axis] as f32 * CELL[axis]);
        [(x - (shape.size[0] - CELL[0]) / 2.0).round() as i32, y.round() as i32]
    };
    let positions = units.iter().zip(&shapes).flat_map(|((unit, _, cells), shape)| {
        unit.nodes.iter().zip(cells).map(move |(node, cell)| (&*node.name, corner(shape, *cell)))
    });
    let notes = level.annotations.iter().zip(&shapes[units.len()..]).map(|(note, shape)| Mark::Note {
        text: note.text.clone(),
        at: corner(shape, [0, 0]),
        width: (shape.size[0] - 30.0) as u16,
    });
    (positions.collect(), notes.collect())
}
