//! A package with its kinds, settings, wires and order worked out. Making one reads no data.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::earlier::Earlier;
use super::frame::Frame;
use super::level::{Caller, Origin};
use super::state::State;
use super::{Connection, Planned, Wire};
use crate::diagnostic::Diagnostic;
use crate::expression::Scope;
use crate::nodes::{self, MAIN, Output, Shape};
use crate::package::{Node, Package, Port};
use crate::spelling::suggest;

pub struct Plan {
    pub package: Arc<Package>,
    /// Where the package is saved, or would be.
    pub file: PathBuf,
    /// Where the package's paths start.
    pub folder: PathBuf,
    pub scope: Scope,
    /// The package's own first, and then one for each mapplet, group and loop.
    pub(super) frames: Vec<Arc<Frame>>,
    /// One for each frame.
    pub(super) states: Vec<State>,
    pub(super) has_counters: bool,
    /// It is no sketch: it has read the state, and has the nodes of its mapplets, groups and loops.
    pub(super) is_whole: bool,
    pub caller: Option<Caller>,
    pub connections: IndexMap<String, Connection>,
    /// In the file's order.
    pub nodes: IndexMap<String, Planned>,
    /// Each node after all that it depends on. Nodes in or after a cycle are left out.
    pub(super) order: Vec<usize>,
    pub(super) earlier: OnceLock<Vec<Earlier>>,
    /// The nodes that read files.
    pub(super) readers: OnceLock<Vec<usize>>,
    wired: HashSet<Port>,
    pub problems: Vec<Diagnostic>,
    pub(super) origin: Origin,
    informed: OnceLock<Box<Plan>>,
}

impl Plan {
    pub fn new(package: Arc<Package>, file: PathBuf, overrides: &[(String, String)]) -> Self {
        Self::whole(Origin::of(package, file, overrides), false)
    }

    /// The same plan, for a user who has agreed that it may reach the network.
    pub fn trusted(self) -> Self {
        if self.names_network_path() { Self::whole(self.origin, true) } else { self }
    }

    /// One to draw and edit by. It reads no state and no cache, and of a mapplet only its own file.
    pub fn sketch(package: Arc<Package>, file: PathBuf, overrides: &[(String, String)]) -> Self {
        let origin = Origin::of(package.clone(), file.clone(), overrides);
        let frame = Frame::outermost(package, &file, origin.library(false));
        Self::of_frame(origin, file, frame, None, false)
    }

    /// The plan of a sketch that checks and previews need. It is made once.
    pub fn informed(&self, trusted: bool) -> &Self {
        self.informed
            .get_or_init(|| Self::whole(Origin { prefix: String::new(), ..self.origin.clone() }, trusted).into())
    }

    /// Itself, unless it is a sketch.
    pub(super) fn as_whole(&self, trusted: bool) -> &Self {
        if self.is_whole { self } else { self.informed(trusted) }
    }

    /// As `informed`, but where there are no other levels, the sketch itself.
    pub fn unfolded(&self, trusted: bool) -> &Self {
        let is_all = self.origin.prefix.is_empty() && self.nodes.values().all(|planned| planned.body.is_none());
        if is_all { self } else { self.informed(trusted) }
    }

    pub(super) fn whole(origin: Origin, trusted: bool) -> Self {
        let frame = Frame::outermost(origin.package.clone(), &origin.file, origin.library(trusted));
        let mut plan = Self::of_frame(origin.clone(), origin.file, frame, None, true);
        plan.find_caches(trusted);
        plan
    }

    /// `container` holds the frame, if the plan is the sketch of an inner level.
    pub(super) fn of_frame(
        origin: Origin,
        file: PathBuf,
        frame: Frame,
        container: Option<&Planned>,
        is_whole: bool,
    ) -> Self {
        let overrides = if container.is_none() { origin.overrides.clone() } else { Vec::new() };
        let mut plan = Self {
            package: frame.package.clone(),
            folder: frame.root.clone(),
            scope: frame.scope.clone(),
            file,
            origin,
            is_whole,
            frames: Vec::new(),
            states: Vec::new(),
            has_counters: false,
            caller: None,
            connections: IndexMap::new(),
            nodes: IndexMap::new(),
            order: Vec::new(),
            earlier: OnceLock::new(),
            readers: OnceLock::new(),
            wired: HashSet::new(),
            problems: Vec::new(),
            informed: OnceLock::new(),
        };
        let frame = plan.add_frame(frame, container, &overrides);
        plan.scope = frame.scope.clone();
        if let Err(refusal) = plan.add_nodes(&frame) {
            (plan.nodes, plan.problems) = (IndexMap::new(), vec![Diagnostic { node: None, ..refusal }]);
        }
        (0..plan.nodes.len()).for_each(|at| plan.connect(at));
        plan.open_gates();
        plan.order_loops();
        plan.link();
        plan.order_loops();
        plan.sort();
        plan.find_skipped();
        plan.find_branches();
        plan.find_unheard();
        plan.check_givers();
        plan.check_counters();
        plan.check_marks();
        plan.check_loops();
        plan.defer_programs();
        plan.use_connections();
        plan
    }

    /// It is a test's, and so writes no file and reaches no database.
    pub(super) fn is_sealed(&self) -> bool {
        self.origin.seal.is_some()
    }

    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = &Planned> {
        self.order.iter().map(|at| &self.nodes[*at])
    }

    /// Every node that comes before this one.
    pub fn before(&self, name: &str) -> HashSet<&str> {
        self.reached(name, |planned| planned.depends_on().collect())
    }

    /// Every node that comes after this one.
    pub fn after(&self, name: &str) -> HashSet<&str> {
        let mut found = HashSet::new();
        for planned in self.in_order() {
            if planned.depends_on().any(|earlier| earlier == name || found.contains(earlier)) {
                found.insert(planned.name());
            }
        }
        found
    }

    /// The node and all that its rows go to in a run.
    pub(super) fn fed_by<'a>(&'a self, name: &'a str) -> HashSet<&'a str> {
        let mut fed = HashSet::from([name]);
        for planned in self.working() {
            fed.extend(planned.wires.iter().any(|wire| fed.contains(&*wire.from.node)).then(|| planned.name()));
        }
        fed
    }

    /// For each node, what `own` gives for it and for the nodes that its rows go to.
    pub(super) fn downstream<T: Clone + Ord>(&self, own: impl Fn(&Planned) -> Option<T>) -> Vec<BTreeSet<T>> {
        let mut found = vec![BTreeSet::new(); self.nodes.len()];
        for at in self.order.iter().rev().copied() {
            found[at].extend(own(&self.nodes[at]));
            for source in self.nodes[at].wires.iter().filter_map(|wire| self.nodes.get_index_of(&wire.from.node)) {
                let later = found[at].clone();
                found[source].extend(later);
            }
        }
        found
    }

    /// The nodes that a run does not skip, in order.
    pub fn working(&self) -> impl Iterator<Item = &Planned> {
        self.in_order().filter(|planned| planned.skipped_for.is_none())
    }

    /// Those before it that have to run for it.
    pub fn needed_for(&self, name: &str) -> HashSet<&str> {
        self.reached(name, |planned| planned.needs().collect())
    }

    /// The node and those that have to run for it.
    pub(super) fn with_needs<'a>(&'a self, name: &'a str) -> HashSet<&'a str> {
        self.needed_for(name).into_iter().chain([name]).collect()
    }

    fn reached(&self, name: &str, next: fn(&Planned) -> Vec<&str>) -> HashSet<&str> {
        let (mut found, mut open) = (HashSet::new(), self.nodes.get(name).map(next).unwrap_or_default());
        while let Some(name) = open.pop() {
            if found.insert(name) {
                open.extend(next(&self.nodes[name]));
            }
        }
        found
    }

    pub fn is_wired(&self, port: &Port) -> bool {
        self.wired.contains(port)
    }

    /// Every file that is read or written, as the package spells it.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.nodes
            .values()
            .flat_map(|planned| planned.texts(|shape| matches!(shape, Shape::Path { .. })))
            .map(|(_, path)| path)
    }

    /// Where it keeps values between runs, if it does.
    pub fn state_file(&self) -> Option<PathBuf> {
        let is_used = self.has_counters || self.states.iter().any(|state| !state.setters.is_empty());
        is_used.then(|| crate::formats::state::file_of(&self.file))
    }

    pub fn names_network_path(&self) -> bool {
        self.paths().any(crate::paths::is_network)
    }

    /// Why no wire can come from this port.
    pub fn port_problem(&self, port: &Port) -> Option<String> {
        let Some(source) = self.nodes.get(&port.node) else {
            return Some(format!(
                "There is no node \"{}\".{}",
                port.node,
                suggest(&port.node, self.nodes.keys().map(String::as_str))
            ));
        };
        let names: Vec<String> =
            source.outputs.iter().map(|output| Port::new(&port.node, &output.name).to_string()).collect();
        let wanted = port.to_string();
        match () {
            _ if names.contains(&wanted) => None,
            _ if names.is_empty() && source.body.is_some() => Some(format!(
                "No rows leave \"{}\", because it has no output node. To run after it, use after.",
                port.node
            )),
            _ if names.is_empty() => {
                Some(format!("\"{}\" is a target, so no rows leave it. To run after it, use after.", port.node))
            }
            _ if port.output == MAIN => {
                Some(format!("\"{wanted}\" has no main output. Choose from {}.", names.join(", ")))
            }
            _ => {
                let outputs = source.outputs.iter().map(|output| output.name.as_str()).filter(|name| *name != MAIN);
                Some(format!("\"{}\" has no output \"{}\".{}", port.node, port.output, suggest(&port.output, outputs)))
            }
        }
    }

    /// Why a node of this frame cannot have a wire from the node of this name, if it has no such neighbour.
    fn stranger(&self, frame: &Frame, name: &str) -> Option<String> {
        let outer = frame.sees.iter().skip(1).any(|prefix| self.nodes.contains_key(&format!("{prefix}{name}")));
        (!frame.package.nodes.contains_key(name)).then(|| match outer {
            true => format!("\"{name}\" is outside. Add an input node here, and wire \"{name}\" to it out there."),
            false => {
                format!("There is no node \"{name}\".{}", suggest(name, frame.package.nodes.keys().map(String::as_str)))
            }
        })
    }

    fn connect(&mut self, at: usize) {
        let (node, frame) = (self.nodes[at].node.clone(), self.nodes[at].frame.clone());
        for input in self.nodes[at].inputs.clone() {
            let names = node.names_in(input.name);
            self.nodes[at].is_ready &= !names.is_empty() || self.nodes[at].can_do_without(input.name);
            for name in names.into_iter().filter(|name| !name.is_empty()) {
                let from = self.completed(&frame.port_of(name));
                // A node of an unknown kind has whichever outputs are asked of it, as has a mapplet that cannot be read.
                let is_unknown =
                    |source: &&mut Planned| source.kind.is_none() || source.nest().is_some() && source.body.is_none();
                let unknown = self.nodes.get_mut(&from.node).filter(is_unknown);
                if let Some(source) = unknown.filter(|source| source.output(&from.output).is_none()) {
                    source.outputs.push(Output::new(&from.output));
                }
                if let Some(problem) =
                    self.stranger(&frame, &Port::parse(name).node).or_else(|| self.port_problem(&from))
                {
                    self.problems.push(node.locate(Diagnostic::error(problem).at(input.name)));
                    self.nodes[at].is_ready = false;
                    continue;
                }
                if let Some(setting) = self.nodes[&from.node].output(&from.output).and_then(|output| output.needs) {
                    let message = format!("No rows come from {from} unless \"{}\" has {setting}.", from.node);
                    self.problems.push(node.locate(frame.caution(message).at(input.name)));
                }
                self.wired.insert(from.clone());
                self.nodes[at].wires.push(Wire { from, input: input.name });
            }
        }
        self.read_conditions(at);
    }

    fn sort(&mut self) {
        let needs: Vec<Vec<usize>> = self
            .nodes
            .values()
            .map(|planned| planned.depends_on().filter_map(|name| self.nodes.get_index_of(name)).collect())
            .collect();
        let mut feeds = vec![Vec::new(); needs.len()];
        needs.iter().enumerate().for_each(|(at, needs)| needs.iter().for_each(|need| feeds[*need].push(at)));
        let mut waiting: Vec<usize> = needs.iter().map(Vec::len).collect();
        // As with files, what does not come after a target reads the database as it was, wherever that can be done.
        let ranked = |at: usize| (self.nodes[at].writes_database() || self.nodes[at].is_loop(), at);
        let mut free: BTreeSet<_> = (0..needs.len()).filter(|at| waiting[*at] == 0).map(ranked).collect();
        while let Some((_, at)) = free.pop_first() {
            self.order.push(at);
            for next in &feeds[at] {
                waiting[*next] -= 1;
                free.extend((waiting[*next] == 0).then(|| ranked(*next)));
            }
        }
        // Walking back from a node that still waits must lead into a cycle.
        let mut walked = HashSet::new();
        for start in (0..needs.len()).filter(|at| waiting[*at] > 0) {
            let (mut path, mut at) = (Vec::new(), start);
            while walked.insert(at) {
                path.push(at);
                at = needs[at].iter().copied().find(|need| waiting[*need] > 0).unwrap_or(at);
            }
            if let Some(entry) = path.iter().position(|step| *step == at) {
                let names: Vec<&str> =
                    [at].iter().chain(path[entry..].iter().rev()).map(|at| self.nodes[*at].name()).collect();
                let message = format!(
                    "These nodes wait for each other in a circle: {}. Remove one of the links.",
                    names.join(" → ")
                );
                self.problems.push(self.nodes[at].node.locate(Diagnostic::error(message)));
            }
        }
    }
}

/// Calls `visit` with every piece of text in a node's settings as they are stored, and its property path.
pub fn each_stored_text(node: &Node, mut visit: impl FnMut(&str, &Shape, &str)) {
    if let Some(kind) = nodes::kind(&node.kind) {
        for (property, value) in
            kind.properties().iter().filter_map(|each| Some((each, node.properties.get(&each.name)?)))
        {
            property.shape.each_text(value, &property.name, &mut |path, shape, text| visit(path, shape, text));
        }
    }
}
