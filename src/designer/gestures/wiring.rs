//! Adding, wiring, splicing and removing nodes.

use egui::Pos2;
use indexmap::IndexSet;
use serde_json::{Map, Value as Json};

use super::{Draft, Outcome};
use crate::designer::board::free_from;
use crate::designer::palette::Entry;
use crate::designer::selection::Selection;
use crate::engine::{Plan, Planned, Wire};
use crate::nodes::{self, Input};
use crate::package::{Edit, ORDERING, Port, TestEdit};

#[derive(Clone, PartialEq)]
pub enum Socket {
    Output(Port),
    Input(String, &'static str),
}

/// Where a new node goes.
#[derive(Clone, Default, PartialEq)]
pub struct Spot {
    /// The rows that it takes.
    pub from: Option<Port>,
    /// Those for its further inputs, as far as it has any.
    pub more: Vec<Port>,
    /// The nodes that it gives its rows to, each at an input. There it takes the place of `from`.
    pub takers: Vec<(String, &'static str)>,
    /// Its top left corner. With none, it finds a place by itself.
    pub at: Option<Pos2>,
}

impl Spot {
    pub fn at(position: Pos2) -> Self {
        Self { at: Some(position), ..Self::default() }
    }

    pub fn on((wire, to): &(Wire, String)) -> Self {
        Self { from: Some(wire.from.clone()), takers: vec![(to.clone(), wire.input)], ..Self::default() }
    }

    /// Between a port and all that reads it.
    pub fn after(plan: &Plan, port: &Port) -> Self {
        let wires = plan.nodes.values().flat_map(|planned| planned.wires.iter().map(move |wire| (planned, wire)));
        let takers = wires.filter(|(_, wire)| wire.from == *port).map(|(to, wire)| (to.name().to_owned(), wire.input));
        Self { from: Some(port.clone()), takers: takers.collect(), ..Self::default() }
    }

    /// In the selected wire, after the selected node, or before it if it is a target.
    pub fn of(plan: &Plan, selection: &Selection) -> Self {
        let node = selection.node().map(|name| &plan.nodes[name]);
        match (node.filter(|node| node.outputs.is_empty()), selection.port(plan), &selection.wire) {
            (_, _, Some(wire)) => Self::on(wire),
            (Some(target), ..) => Self::before(target),
            (_, Some(port), _) => Self::after(plan, &port),
            _ => Self::default(),
        }
    }

    pub fn before(planned: &Planned) -> Self {
        planned.wires.first().map_or_else(Self::default, |wire| Self::on(&(wire.clone(), planned.name().to_owned())))
    }

    /// Whether a node of this kind can be wired here.
    pub fn fits(&self, kind: &nodes::Kind) -> bool {
        (self.from.is_none() || !kind.inputs.is_empty())
            && (self.takers.is_empty() || kind.group != nodes::Group::Targets)
    }
}

pub fn connect(plan: &Plan, from: &Port, to: &Planned, input: Input) -> Outcome<Edit> {
    if from.node == to.name() || plan.before(&from.node).contains(to.name()) {
        return Err(format!("That wire would make a circle: \"{}\" already depends on \"{}\".", from.node, to.name()));
    }
    let mut wires: Vec<String> = to.node.names_in(input.name).into_iter().map(str::to_owned).collect();
    if !wires.contains(&from.to_string()) {
        wires.push(from.to_string());
    }
    Ok(Edit::set(to.name(), input.name, Some(if input.many { wires.into() } else { from.to_string().into() })))
}

/// Changes every wire in the package, and with `order` every `after` entry.
pub(super) fn rewire_all(
    plan: &Plan,
    wire: impl Fn(Port) -> Option<Port>,
    order: impl Fn(Port) -> Option<Port>,
) -> Vec<Edit> {
    let each = plan.nodes.values().flat_map(|planned| {
        let wires = planned.inputs.iter().map(|input| Edit::rewire(&planned.node, input.name, &wire));
        wires.chain(ORDERING.map(|list| Edit::rewire(&planned.node, list, &order)))
    });
    each.flatten().collect()
}

/// Moves the wires and tests of an output that was renamed, or with `None` cuts them.
pub fn follow_output(plan: &Plan, old: &Port, new: Option<&str>) -> Vec<Edit> {
    let to = new.map(|new| Port::new(&old.node, new));
    let mut edits = rewire_all(plan, |port| if port == *old { to.clone() } else { Some(port) }, Some);
    edits.push(Edit::Test(TestEdit::Follow { from: old.clone(), to }));
    edits
}

/// The properties that wire these ports to a kind's inputs, as far as it has any.
pub(super) fn wires_for<'a>(
    kind: &nodes::Kind,
    settings: &Json,
    ports: impl Iterator<Item = &'a Port>,
) -> Map<String, Json> {
    let step = kind.step(kind.shape.accept(settings, "", &mut Vec::new())).ok();
    let needed = kind.inputs.iter().find(|input| step.as_ref().is_none_or(|step| !step.can_do_without(input.name)));
    let mut ports = ports.map(Port::to_string);
    let inputs = kind.inputs.iter().skip_while(|input| Some(input.name) != needed.map(|needed| needed.name));
    inputs
        .map_while(|input| {
            let first = ports.next()?;
            Some((
                input.name.to_owned(),
                if input.many { [first].into_iter().chain(&mut ports).collect() } else { first.into() },
            ))
        })
        .collect()
}

impl Draft<'_> {
    pub fn add_entry(&mut self, entry: Entry, spot: &Spot) -> Outcome {
        let name = entry.preset.map_or(entry.kind.name.to_owned(), |own| own.title.to_lowercase().replace(' ', "_"));
        self.add(&name, entry.kind.name, &entry.settings(), spot).map(drop)
    }

    pub fn add_reader(&mut self, file: &std::path::Path, spot: &Spot) -> Outcome {
        let (kind, settings, name) = nodes::reader_of(file, &self.spell(file));
        self.add(&name, kind, &settings, spot).map(drop)
    }

    /// Adds a node and selects it. Returns the name that it got.
    pub fn add(&mut self, name: &str, kind: &str, settings: &Json, spot: &Spot) -> Outcome<String> {
        let mut named = spot.from.iter().map(|port| &port.node).chain(spot.takers.iter().map(|(taker, _)| taker));
        if let Some(gone) = named.find(|name| !self.plan.nodes.contains_key(*name)) {
            return Err(format!("There is no node \"{gone}\" any more."));
        }
        let name = self.plan.package.free_name(name);
        let kind = nodes::kind(kind).ok_or_else(|| format!("There is no kind \"{kind}\"."))?;
        // The wire comes first in the file, as people write it.
        let wires = wires_for(kind, settings, spot.from.iter().chain(&spot.more)).into_iter();
        let needs_connection =
            kind.properties().iter().any(|own| own.required && matches!(own.shape, nodes::Shape::Connection));
        let only = self.plan.connections.keys().filter(|_| needs_connection && self.plan.connections.len() == 1);
        let connection = only.map(|name| ("connection".to_owned(), name.as_str().into()));
        let properties = wires.chain(connection).chain(settings.as_object().cloned().unwrap_or_default()).collect();
        self.apply(&Edit::add(&name, kind.name, &properties))?;
        self.feed_takers(&name, spot)?;
        self.selection = Selection::of(&name);
        Ok(name)
    }

    /// Puts a node that exists into a wire.
    pub fn splice(&mut self, name: &str, spot: &Spot) -> Outcome {
        let planned = &self.plan.nodes[name];
        if let Some((input, from)) = planned.inputs.first().zip(spot.from.as_ref()) {
            self.apply(&[connect(&self.plan, from, planned, *input)?])?;
        }
        self.feed_takers(name, spot)
    }

    fn feed_takers(&mut self, name: &str, spot: &Spot) -> Outcome {
        let (plan, mut edits) = (self.plan.clone(), Vec::new());
        let planned = &plan.nodes[name];
        let is_wired = spot.from.is_none() || !planned.wires.is_empty();
        let output = planned.outputs.first().filter(|_| is_wired).map(|output| Port::new(name, &output.name));
        let takers = if output.is_some() { &spot.takers[..] } else { &[] };
        for ((taker, input), output) in takers.iter().zip(output.iter().cycle()) {
            let taker = &plan.nodes[taker];
            let input = *taker.inputs.iter().find(|known| known.name == *input).ok_or("That input is gone.")?;
            let new_wire = connect(&plan, output, taker, input)?;
            let in_place = |old: &Port| {
                Edit::rewire(&taker.node, input.name, |port| {
                    Some(if plan.completed(&port) == *old { output.clone() } else { port })
                })
            };
            edits.push(spot.from.as_ref().and_then(in_place).unwrap_or(new_wire));
        }
        self.apply(&edits)?;
        self.make_room(name, spot, takers)
    }

    /// Places a node, and moves what follows it along the flow as far as it needs.
    pub(super) fn make_room(&mut self, name: &str, spot: &Spot, takers: &[(String, &str)]) -> Outcome {
        let (plan, board) = (self.plan.clone(), self.board.clone());
        let (corner, own) = (|name: &str| board.cards[name].rect.min, board.cards[name].rect);
        let (flow, [along, _]) = (board.flow, board.flow.axes());
        let stride = flow.grid()[along];
        let in_line = takers.first().zip(spot.from.as_ref()).map(|((taker, _), from)| {
            let mut at = corner(if takers.len() == 1 { taker } else { &from.node });
            at[along] = corner(&from.node)[along] + stride;
            at
        });
        let wanted = spot.at.or(in_line).unwrap_or(own.min);
        let nearest =
            takers.iter().map(|(taker, _)| corner(taker)[along]).reduce(f32::min).filter(|_| in_line.is_some());
        let shift = flow.along() * nearest.map_or(0.0, |nearest| (wanted[along] + stride - nearest).clamp(0.0, stride));
        let later = plan.after(name);
        let others = board.cards.iter().filter(|(other, _)| *other != name);
        let others =
            others.map(|(other, card)| (other, card.rect.translate(shift * f32::from(later.contains(other.as_str())))));
        let free = free_from(flow, others.clone().map(|(_, rect)| rect), own.translate(wanted - own.min));
        self.place(others.map(|(other, rect)| (other.clone(), rect.min)).chain([(name.to_owned(), free.min)]).collect())
    }

    pub fn connect(&mut self, from: &Port, to: &str, input: &str) -> Outcome {
        let planned = &self.plan.nodes[to];
        let input = planned.inputs.iter().find(|known| known.name == input).ok_or("That input is gone.")?;
        self.selection = Selection::of(to);
        self.apply(&[connect(&self.plan, from, planned, *input)?])
    }

    /// Removes what is selected. The rows that went through a node then go past it.
    pub fn delete(&mut self) -> Outcome {
        let (plan, Selection { nodes, marks, wire, .. }) = (self.plan.clone(), std::mem::take(&mut self.selection));
        let healed = |mut port: Port| {
            // As many steps as there are nodes, since they may form a circle.
            for _ in 0..=nodes.len() {
                let Some(planned) = nodes.get(&port.node).map(|name| &plan.nodes[name]) else { return Some(port) };
                let passes = planned.outputs.first()?.name == plan.completed(&port).output;
                port =
                    planned.wires.first().filter(|wire| passes && wire.input == planned.inputs[0].name)?.from.clone();
            }
            None
        };
        let mut edits = rewire_all(&plan, healed, |port| (!nodes.contains(&port.node)).then_some(port));
        edits.extend(wire.and_then(|(wire, to)| {
            Edit::rewire(&plan.nodes[&to].node, wire.input, |port| (plan.completed(&port) != wire.from).then_some(port))
        }));
        edits.extend(nodes.iter().map(|name| Edit::RemoveNode { name: name.clone() }));
        edits.extend(self.regroup(|name| (!nodes.contains(name)).then(|| name.to_owned())));
        edits.extend(marks.into_iter().map(|key| Edit::SetMark { key, mark: None }));
        self.apply(&edits)
    }

    /// Switches the nodes off, or on if all of them are off.
    pub fn switch(&mut self, nodes: &IndexSet<String>) -> Outcome {
        let goes_off = nodes.iter().any(|name| !self.plan.nodes[name].common.disabled);
        self.apply(
            &nodes.iter().map(|name| Edit::set(name, "disabled", goes_off.then_some(true.into()))).collect::<Vec<_>>(),
        )
    }
}
