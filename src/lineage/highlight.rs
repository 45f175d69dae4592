//! The path of one column, for a drawing of the package.

use std::collections::HashMap;

use super::graph::{Id, Lineage, What};
use super::report::words_for;
use crate::engine::{Plan, Wire};
use crate::nodes::{How, MAIN};
use crate::package::{Port, inner_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Upstream,
    Chosen,
    Downstream,
}

/// By the names of one level. A node that holds others is on the path if one of those is.
#[derive(Clone, Default)]
pub struct Highlight {
    pub nodes: HashMap<String, Side>,
    /// Each with the node that it leads to.
    pub wires: HashMap<(String, Wire), Side>,
    pub columns: HashMap<Port, HashMap<String, Side>>,
}

/// A value on the path, by the names of the whole plan.
#[derive(Clone, Debug)]
pub struct Stop {
    pub side: Side,
    /// It is empty for a parameter of the package.
    pub node: String,
    pub column: String,
    /// What happens to it there. It is empty if the column only passes.
    pub how: String,
}

/// What carries a value, and the rows that it decides about.
pub(super) struct Path {
    /// The chosen one comes first.
    pub spots: Vec<(Id, Side)>,
    /// From a port to a node.
    pub crossings: Vec<(usize, Id, Side)>,
}

/// A node, and then each that holds it.
pub(super) fn holders(node: &str) -> impl Iterator<Item = &str> {
    std::iter::once(node).chain(node.rmatch_indices('/').map(|(at, _)| &node[..at]))
}

impl Lineage {
    /// The rows of a mapplet, a group or a loop come from a node in it.
    fn place_for(&self, port: &Port) -> Option<usize> {
        let inner = self.places.get_index_of(&Port::new(&inner_name(&port.node, &port.output), MAIN));
        inner.or_else(|| self.places.get_index_of(port))
    }

    fn chosen(&self, port: &Port, column: &str) -> Option<Id> {
        let place = self.place_for(port)?;
        self.find(place, What::column(column)).or_else(|| self.find(place, What::Others))
    }

    pub(super) fn path_of(&self, upstream: &[Id], downstream: &[Id]) -> Path {
        let decided = self.decided(downstream);
        let later = downstream[1..].iter().copied().chain(decided.iter().map(|(rows, _)| *rows));
        let spots = std::iter::once((upstream[0], Side::Chosen))
            .chain(upstream[1..].iter().map(|id| (*id, Side::Upstream)))
            .chain(later.map(|id| (id, Side::Downstream)));
        let place = |id: Id| self.spots[id].place;
        let into = upstream
            .iter()
            .flat_map(|&id| self.parts(id).iter().map(move |link| (place(link.spot), id, Side::Upstream)));
        let onward = downstream
            .iter()
            .flat_map(|&id| self.users[id].iter().map(move |link| (place(id), link.spot, Side::Downstream)));
        let onward = onward.filter(|(_, user, _)| !self.place_of(*user).is_idle);
        Path { spots: spots.collect(), crossings: into.chain(onward).collect() }
    }

    fn whole_path(&self, id: Id) -> Path {
        self.path_of(&self.upstream(id, |_| true), &self.downstream(id, |_| true))
    }

    /// `port` is of the whole plan, and names its output if it is of a node that holds others.
    pub fn highlight(&self, level: &Plan, port: &Port, column: &str) -> Highlight {
        let mut lit = Highlight::default();
        let Some(path) = self.chosen(port, column).map(|id| self.whole_path(id)) else { return lit };
        let own_node = |id: Id| holders(&self.port_of(id).node).find_map(|name| level.own_name(name));
        let own_place = |port: &Port| {
            let Port { node, output } = level.completed(port);
            self.place_for(&Port::new(&level.whole_name(&node), &output))
        };
        let mut columns = HashMap::<usize, HashMap<String, Side>>::new();
        for (id, side) in path.spots {
            own_node(id).into_iter().for_each(|node| _ = lit.nodes.entry(node.to_owned()).or_insert(side));
            if let What::Column(name) = &self.spots[id].what {
                columns.entry(self.spots[id].place).or_default().entry(name.to_string()).or_insert(side);
            }
        }
        let crossings: HashMap<_, _> = path
            .crossings
            .into_iter()
            .rev()
            .filter_map(|(from, to, side)| Some(((from, own_node(to)?), side)))
            .collect();
        for (name, planned) in &level.nodes {
            for wire in &planned.wires {
                let side = own_place(&wire.from).and_then(|from| crossings.get(&(from, &**name)));
                lit.wires.extend(side.map(|side| ((name.clone(), wire.clone()), *side)));
            }
            for port in planned.outputs.iter().map(|output| &*output.name).chain([MAIN]).map(|own| Port::new(name, own))
            {
                lit.columns
                    .extend(own_place(&port).and_then(|place| columns.get(&place).cloned()).map(|own| (port, own)));
            }
        }
        lit
    }

    /// In the order of the run. `port` is as for [`Lineage::highlight`].
    pub fn path(&self, port: &Port, column: &str) -> Vec<Stop> {
        let Some(chosen) = self.chosen(port, column) else { return Vec::new() };
        let (upstream, downstream) = (self.upstream(chosen, |_| true), self.downstream(chosen, |_| true));
        let stop =
            |at: Id, id: Id, side, how| Stop { side, node: self.port_of(at).node.clone(), column: self.name(id), how };
        let values = upstream[1..].iter().rev().map(|id| (*id, Side::Upstream));
        let values =
            values.chain([(chosen, Side::Chosen)]).chain(downstream[1..].iter().map(|id| (*id, Side::Downstream)));
        let decisions = self
            .decided(&downstream)
            .into_iter()
            .map(|(rows, by)| (rows, stop(rows, by.spot, Side::Downstream, format!("rows {} it", words_for(by.how)))));
        let mut all: Vec<(Id, Stop)> =
            values.map(|(id, side)| (id, stop(id, id, side, self.in_words(id)))).chain(decisions).collect();
        all[upstream.len()..].sort_by_key(|(id, _)| self.spots[*id].place);
        all.into_iter().map(|(_, stop)| stop).collect()
    }

    /// The column of the same name that it is nothing but a copy of.
    pub(super) fn passed_from(&self, id: Id) -> Option<Id> {
        match self.parts(id) {
            _ if self.starts(id) => None,
            [only] if only.how == How::Copied && self.spots[only.spot].what == self.spots[id].what => Some(only.spot),
            _ => None,
        }
    }

    fn in_words(&self, id: Id) -> String {
        if self.passed_from(id).is_some() || self.spots[id].what == What::Every {
            return if self.is_stored(id) { format!("written by {}", self.place_of(id).title) } else { String::new() };
        }
        let ways = [How::Copied, How::Computed, How::May].into_iter().filter_map(|how| {
            let parts = self.parts(id).iter().filter(|link| link.how == how);
            let labels: Vec<String> = parts.map(|link| self.label(link.spot)).collect();
            (!labels.is_empty()).then(|| format!("{} {}", words_for(how), labels.join(", ")))
        });
        self.start(id).into_iter().chain(ways).collect::<Vec<_>>().join("; ")
    }
}
