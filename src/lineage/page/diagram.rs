//! The nodes and wires of one level, as SVG.

use indexmap::IndexMap;
use unicode_width::UnicodeWidthChar;

use super::{Page, text};
use crate::engine::Planned;
use crate::nodes::Group;
use crate::package::{Flow, ORDERING, Package, Port};

type Point = [f32; 2];

const SIZE: Point = [168.0, 50.0];
/// From one node to the next, where they are placed automatically.
const STRIDE: Point = [232.0, 104.0];
const MARGIN: f32 = 24.0;
/// A diagram that would have to shrink further scrolls instead.
const LEAST_SCALE: f32 = 0.6;
const NAME_WIDTH: usize = 17;

struct Line {
    /// The positions of the two nodes in the level.
    ends: [usize; 2],
    /// `None` if it only orders them.
    from: Option<Port>,
}

fn shortened(name: &str, most: usize) -> String {
    let widths = name.chars().scan(0.0, |width, sign| {
        *width += sign.width().unwrap_or(0) as f32 * if sign.is_uppercase() { 1.25 } else { 1.0 };
        Some((sign, *width))
    });
    let start: String = widths.take_while(|(_, width)| *width <= most as f32).map(|(sign, _)| sign).collect();
    if start.len() < name.len() { start + "…" } else { start }
}

fn lines(nodes: &IndexMap<&str, (usize, &Planned)>) -> Vec<Line> {
    let mut lines = Vec::new();
    for (to, (_, planned)) in nodes.values().enumerate() {
        let inputs = planned.inputs.iter().map(|input| (input.name, true));
        for (property, is_wire) in inputs.chain(ORDERING.map(|name| (name, false))) {
            for port in planned.node.names_in(property).into_iter().map(Port::parse) {
                let from = nodes.get_index_of(&*port.node);
                lines.extend(from.map(|from| Line { ends: [from, to], from: is_wire.then_some(port) }));
            }
        }
    }
    lines
}

/// For each node, its step along the flow and its lane across it.
fn arranged(count: usize, lines: &[Line]) -> Vec<[usize; 2]> {
    let (mut earlier, mut later) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for &Line { ends: [from, to], .. } in lines {
        earlier[to].push(from);
        later[from].push(to);
    }
    // The nodes of a cycle never come free, and stay at the step that they have reached.
    let (mut waiting, mut steps) = (Vec::from_iter(earlier.iter().map(Vec::len)), vec![0_usize; count]);
    let mut free: Vec<usize> = (0..count).filter(|at| waiting[*at] == 0).collect();
    while let Some(at) = free.pop() {
        for &next in &later[at] {
            (steps[next], waiting[next]) = (steps[next].max(steps[at] + 1), waiting[next] - 1);
            free.extend((waiting[next] == 0).then_some(next));
        }
    }
    for source in (0..count).filter(|at| earlier[*at].is_empty()) {
        steps[source] = later[source].iter().map(|next| steps[*next].saturating_sub(1)).min().unwrap_or(0);
    }
    let (mut order, mut lanes) = (Vec::from_iter(0..count), vec![0; count]);
    order.sort_by_key(|at| steps[*at]);
    // Each goes to the lane of its first input, or to the next one that is free.
    for same_step in order.chunk_by_mut(|a, b| steps[*a] == steps[*b]) {
        same_step.sort_by_key(|at| earlier[*at].first().map_or(usize::MAX, |first| lanes[*first]));
        let mut next = 0;
        for &at in &*same_step {
            lanes[at] = next.max(earlier[at].first().map_or(0, |first| lanes[*first]));
            next = lanes[at] + 1;
        }
    }
    steps.into_iter().zip(lanes).map(Into::into).collect()
}

/// Those that `[layout]` does not place go beside those that it does.
fn corners(package: &Package, names: &[&str], lines: &[Line], along: usize) -> Vec<Point> {
    let stored = |name: &&str| package.layout.get(*name).copied().filter(|at| at.iter().all(|own| own.abs() < 1e7));
    let start = names.iter().filter_map(stored).map(|at| at[1 - along] + STRIDE[1 - along]).reduce(f32::max);
    let automatic = |[step, lane]: [usize; 2]| {
        let across = start.unwrap_or(0.0) + lane as f32 * STRIDE[1 - along];
        turned([step as f32 * STRIDE[along], across], along)
    };
    let each = names.iter().zip(arranged(names.len(), lines));
    each.map(|(name, place)| stored(name).unwrap_or_else(|| automatic(place))).collect()
}

/// From along and across the flow to x and y, or back.
fn turned(point: Point, along: usize) -> Point {
    [point[along], point[1 - along]]
}

/// For each line, how far across the side of each of its nodes it ends, from 0 to 1.
fn sockets(count: usize, lines: &[Line]) -> Vec<[f32; 2]> {
    let (mut outputs, mut inputs) = (vec![indexmap::IndexSet::new(); count], vec![0; count]);
    let mut numbers = Vec::new();
    for Line { ends: [from, to], from: port } in lines {
        numbers.push([outputs[*from].insert_full(port).0, inputs[*to]]);
        inputs[*to] += 1;
    }
    let share = |number: usize, of: usize| (number + 1) as f32 / (of + 1) as f32;
    let each = lines.iter().zip(numbers);
    each.map(|(Line { ends, .. }, own)| [share(own[0], outputs[ends[0]].len()), share(own[1], inputs[ends[1]])])
        .collect()
}

/// The control points of a wire between the nodes at two corners. It follows the flow, unless its end lies beside its start.
fn curve([from, to]: [Point; 2], shares: [f32; 2], along: usize) -> [Point; 4] {
    let is_clear = |(axis, way): &(usize, f32)| (to[*axis] - from[*axis]) * way > SIZE[*axis];
    let (axis, way) =
        [(along, 1.0), (1 - along, 1.0), (1 - along, -1.0)].into_iter().find(is_clear).unwrap_or((along, 1.0));
    let [size, from, to] = [SIZE, from, to].map(|own| turned(own, axis));
    let start = [from[0] + size[0] * way.max(0.0), from[1] + size[1] * shares[0]];
    let end = [to[0] - size[0] * way.min(0.0), to[1] + size[1] * shares[1]];
    let pull = ((end[0] - start[0]).abs() / 2.0).clamp(24.0, 90.0) * way;
    [start, [start[0] + pull, start[1]], [end[0] - pull, end[1]], end].map(|own| turned(own, axis))
}

fn node(at: usize, name: &str, planned: &Planned, [x, y]: Point) -> String {
    let sort = match planned.kind.map(|kind| kind.group) {
        _ if planned.common.disabled => "off",
        Some(Group::Sources) => "source",
        Some(Group::Targets) => "target",
        _ => "plain",
    };
    format!(
        "<a href=\"#s{at}\" id=\"n{at}\" class=\"node {sort}\"><title>{}</title><g transform=\"translate({x:.0} {y:.0})\">\
         <rect width=\"{}\" height=\"{}\" rx=\"7\"/><path d=\"M11 12v26\"/><text x=\"21\" y=\"22\">{}</text>\
         <text x=\"21\" y=\"38\" class=\"kind\">{}</text></g></a>\n",
        text(name),
        SIZE[0],
        SIZE[1],
        text(&shortened(name, NAME_WIDTH)),
        text(&shortened(planned.kind.map_or(&planned.node.kind, |kind| kind.title), 25)),
    )
}

impl Page<'_> {
    pub(super) fn diagram(&mut self, prefix: &str, package: &Package) -> String {
        let plan = self.plan;
        let known = package.nodes.keys().filter_map(|name| {
            plan.nodes.get_full(&format!("{prefix}{name}")).map(|(at, _, planned)| (&**name, (at, planned)))
        });
        let nodes: IndexMap<&str, (usize, &Planned)> = known.collect();
        let (lines, along) = (lines(&nodes), usize::from(package.flow == Flow::Down));
        let corners = corners(package, &Vec::from_iter(nodes.keys().copied()), &lines, along);
        let bound =
            |axis: usize, pick: fn(f32, f32) -> f32| corners.iter().map(|at| at[axis]).reduce(pick).unwrap_or(0.0);
        let [left, top] = [0, 1].map(|axis| bound(axis, f32::min) - MARGIN);
        let [width, height] =
            [0, 1].map(|axis| bound(axis, f32::max) - bound(axis, f32::min) + SIZE[axis] + 2.0 * MARGIN);
        let mut svg = format!(
            "<div class=\"canvas\"><svg viewBox=\"{left:.0} {top:.0} {width:.0} {height:.0}\" \
             style=\"max-width:{width:.0}px;min-width:{:.0}px\">\n",
            width * LEAST_SCALE
        );
        for (line, shares) in lines.iter().zip(sockets(nodes.len(), &lines)) {
            let curve = curve(line.ends.map(|end| corners[end]), shares, along);
            let [a, b, c, d] = curve.map(|[x, y]| format!("{x:.0} {y:.0}"));
            let class = line.from.as_ref().map_or("after".to_owned(), |port| {
                let whole = plan.resolved(&Port::new(&format!("{prefix}{}", port.node), &port.output));
                let (place, next) = (self.lineage.places.get_index_of(&whole), self.wires.len());
                let key = (place.unwrap_or(usize::MAX), nodes[line.ends[1]].1.name());
                format!("w{}", self.wires.entry(key).or_insert(next))
            });
            let [x, y] = curve[3];
            svg += &format!(
                "<g class=\"wire {class}\"><path d=\"M{a}C{b} {c} {d}\"/><circle cx=\"{x:.0}\" cy=\"{y:.0}\" r=\"4\"/>"
            );
            if let Some(Port { output, .. }) = line.from.as_ref().filter(|port| !port.output.is_empty()) {
                let [x, y] = [0, 1].map(|axis| curve[0][axis].midpoint(curve[3][axis]));
                svg += &format!("<text x=\"{x:.0}\" y=\"{y:.0}\">{}</text>", text(&shortened(output, NAME_WIDTH)));
            }
            svg += "</g>\n";
        }
        svg.extend(nodes.iter().zip(&corners).map(|((name, (at, planned)), corner)| node(*at, name, planned, *corner)));
        svg + "</svg></div>\n"
    }
}
