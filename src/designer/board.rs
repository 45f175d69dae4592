//! Where everything on the canvas stands, including the nodes that the package gives no position.

use std::collections::HashMap;

use egui::{Pos2, Rect, Vec2, pos2, vec2};
use indexmap::IndexMap;

use super::rules::Rules;
use crate::engine::{Condition, Plan, Planned, Wire};
use crate::nodes::MAIN;
use crate::package::{Mark, Port};

pub const WIDTH: f32 = 172.0;
pub const HEADER: f32 = 50.0;
pub const ROW: f32 = 20.0;
/// From one node's left edge to that of the next in the flow.
pub const COLUMN: f32 = WIDTH + 68.0;
const GAP: f32 = 24.0;

/// The first input and the main output are level with the name. Every other socket has a labelled row below.
pub struct Card {
    pub rect: Rect,
    /// The outputs that are in use or wired.
    pub outputs: Vec<Port>,
    pub summary: String,
    /// Its first input has a name of the user's, and so a row too.
    names_inputs: bool,
}

/// A wire, or with none an `after`. Each end is a card's position in the plan, and how far below its top it lies.
pub struct Link {
    pub from: (usize, f32),
    pub to: (usize, f32),
    pub wire: Option<Wire>,
    /// That of an `after`, unless it only waits.
    pub condition: Option<Condition>,
}

#[derive(Default)]
pub struct Board {
    /// In the order of the plan's nodes.
    pub cards: IndexMap<String, Card>,
    pub links: Vec<Link>,
}

impl Card {
    fn new(plan: &Plan, planned: &Planned) -> Self {
        let outputs = planned.outputs.iter().map(|output| (output, Port::new(planned.name(), &output.name)));
        let outputs = outputs.filter(|(output, port)| output.needs.is_none() || plan.is_wired(port));
        let summary = planned.step.as_ref().map(|step| step.summary()).filter(|summary| !summary.is_empty());
        // A summary that is just a condition reads better as the rules that it was chosen as.
        let is_condition = |summary: &&String| planned.settings["condition"] == **summary;
        let rules = summary.as_ref().filter(is_condition).and_then(|text| Rules::read(text, plan.scope.dialect));
        let summary = rules.map(|rules| rules.in_words()).or(summary);
        let mut card = Self {
            rect: Rect::NOTHING,
            names_inputs: planned.inputs.first().is_some_and(|input| input.label() != input.name),
            outputs: outputs.map(|(_, port)| port).collect(),
            summary: summary.unwrap_or_else(|| planned.kind.map_or(&*planned.node.kind, |kind| kind.title).to_owned()),
        };
        let rows = card.input_row(planned.inputs.len()).max(card.output_row(card.outputs.len())).saturating_sub(1);
        let height = HEADER + if rows == 0 { 0.0 } else { rows as f32 * ROW + 6.0 };
        card.rect = Rect::from_min_size(Pos2::ZERO, vec2(WIDTH, height));
        card
    }

    fn output_row(&self, at: usize) -> usize {
        at + usize::from(self.outputs.first().is_some_and(|first| first.output != MAIN))
    }

    pub fn input_row(&self, at: usize) -> usize {
        at + usize::from(self.names_inputs)
    }

    pub fn input_offset(&self, at: usize) -> f32 {
        Self::row_offset(self.input_row(at))
    }

    /// How far below the card's top a socket is.
    pub fn row_offset(at: usize) -> f32 {
        if at == 0 { HEADER / 2.0 } else { HEADER + 3.0 + (at as f32 - 0.5) * ROW }
    }

    pub fn output_offset(&self, at: usize) -> f32 {
        Self::row_offset(self.output_row(at))
    }
}

impl Board {
    /// A node that the package does not place stays where it was `before`.
    pub fn new(plan: &Plan, before: &Self) -> Self {
        let mut cards: IndexMap<_, _> =
            plan.nodes.iter().map(|(name, planned)| (name.clone(), Card::new(plan, planned))).collect();
        let known = |name: &String| {
            plan.package.layout.get(name).map(Pos2::from).or(before.cards.get(name).map(|card| card.rect.min))
        };
        let mut placed: HashMap<&str, Rect> = (plan.nodes.keys())
            .filter_map(|name| Some((name.as_str(), cards[name].rect.translate(known(name)?.to_vec2()))))
            .collect();
        for planned in plan.in_order().chain(plan.nodes.values()) {
            if !placed.contains_key(planned.name()) {
                let earlier: Vec<Pos2> = planned.depends_on().filter_map(|name| Some(placed.get(name)?.min)).collect();
                let corner = || placed.values().map(|rect| rect.min).reduce(Pos2::min).unwrap_or_default();
                let beside =
                    |first: &Pos2| pos2(earlier.iter().map(|at| at.x).fold(first.x, f32::max) + COLUMN, first.y);
                let rect = cards[planned.name()].rect.translate(earlier.first().map_or_else(corner, beside).to_vec2());
                placed.insert(planned.name(), free_from(placed.values().copied(), rect));
            }
        }
        cards.iter_mut().for_each(|(name, card)| card.rect = placed[name.as_str()]);
        Self { links: links(plan, &cards), cards }
    }

    pub fn rects(&self) -> impl Iterator<Item = Rect> + Clone {
        self.cards.values().map(|card| card.rect)
    }

    /// A note's height is a guess, since its text is wrapped only when it is drawn.
    pub fn rect_of(&self, mark: &Mark) -> Rect {
        match mark {
            Mark::Group { nodes, .. } => frame_around(nodes.iter().filter_map(|name| Some(self.cards.get(name)?.rect))),
            Mark::Note { text, at, width } => {
                let letters = (usize::from(*width) / 7).max(1);
                let lines: usize = text.split('\n').map(|line| line.chars().count().div_ceil(letters).max(1)).sum();
                Rect::from_min_size(
                    pos2(at[0] as f32, at[1] as f32),
                    vec2(f32::from(*width).max(60.0), lines as f32 * 18.0 + 20.0),
                )
            }
        }
    }
}

/// A group's frame, with room for its title. It is not positive if there are no members.
pub fn frame_around(members: impl Iterator<Item = Rect>) -> Rect {
    let inner = members.fold(Rect::NOTHING, Rect::union);
    Rect::from_min_max(inner.min - vec2(16.0, 40.0), inner.max + vec2(16.0, 24.0))
}

fn links(plan: &Plan, cards: &IndexMap<String, Card>) -> Vec<Link> {
    let mut links = Vec::new();
    for (to, planned) in plan.nodes.values().enumerate() {
        // One output can be named twice in a list of inputs, and is drawn once.
        for (_, wire) in planned.wires.iter().enumerate().filter(|(at, wire)| !planned.wires[..*at].contains(wire)) {
            let Some((from, _, card)) = cards.get_full(&wire.from.node) else { continue };
            let output = card.outputs.iter().position(|port| *port == wire.from).unwrap_or(0);
            let input = planned.inputs.iter().position(|input| input.name == wire.input).unwrap_or(0);
            links.push(Link {
                from: (from, card.output_offset(output)),
                to: (to, cards[to].input_offset(input)),
                wire: Some(wire.clone()),
                condition: None,
            });
        }
        // What it waits for unasked is not drawn where other links lead from there anyway.
        let is_implied = |name: &&String| {
            planned.conditions.iter().all(|own| own.node != **name)
                && planned.depends_on().any(|other| plan.comes_before(name, other))
        };
        for (from, name) in planned
            .after
            .iter()
            .filter(|name| !is_implied(name))
            .filter_map(|name| Some((cards.get_index_of(name)?, name)))
        {
            let condition = planned.conditions.iter().find(|own| own.node == *name && !own.is_plain()).cloned();
            links.push(Link { from: (from, HEADER - 10.0), to: (to, 10.0), wire: None, condition });
        }
    }
    links
}

/// The rectangle, or the first one below it that keeps clear of the others.
pub fn free_from(others: impl Iterator<Item = Rect> + Clone, mut rect: Rect) -> Rect {
    while let Some(bottom) = others
        .clone()
        .filter(|other| other.intersects(rect.expand(GAP - 1.0)))
        .map(|other| other.bottom())
        .reduce(f32::max)
    {
        rect = rect.translate(Vec2::DOWN * (bottom + GAP + 16.0 - rect.top()));
    }
    rect
}
