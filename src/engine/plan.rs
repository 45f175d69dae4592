//! A package with its kinds, settings, wires and order worked out. Making one reads no data.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::earlier::Earlier;
use super::state::State;
use super::{Connection, Planned, Wire, links, parameters};
use crate::expression::Scope;
use crate::formats::state;
use crate::nodes::{self, MAIN, Output, Shape};
use crate::package::{Diagnostic, Node, Package, Port};
use crate::spelling::suggest;

pub struct Plan {
    pub package: Arc<Package>,
    /// Where the package is saved, or would be.
    pub file: PathBuf,
    /// Where the package's paths start.
    pub folder: PathBuf,
    pub scope: Scope,
    pub(super) state: State,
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
    pub(super) overrides: Vec<(String, String)>,
    informed: OnceLock<Box<Plan>>,
}

impl Plan {
    pub fn new(package: Arc<Package>, file: PathBuf, overrides: &[(String, String)]) -> Self {
        let mut plan = Self::build(package, file, overrides, true);
        plan.find_caches(false);
        plan
    }

    /// One to draw and edit by. It reads no state and no cache, and so never waits for a disk.
    pub fn sketch(package: Arc<Package>, file: PathBuf, overrides: &[(String, String)]) -> Self {
        Self::build(package, file, overrides, false)
    }

    /// The plan of a sketch that checks and previews need. It is made once.
    pub fn informed(&self, trusted: bool) -> &Self {
        self.informed.get_or_init(|| {
            let mut plan = Self::build(self.package.clone(), self.file.clone(), &self.overrides, true);
            plan.find_caches(trusted);
            Box::new(plan)
        })
    }

    fn build(package: Arc<Package>, file: PathBuf, overrides: &[(String, String)], reads_state: bool) -> Self {
        let mut problems = package.problems.clone();
        let (scope, state) = parameters::scope(&package, &file, overrides, reads_state, &mut problems);
        let folder = crate::paths::folder_of(&file);
        let givers = links::givers(&package, &mut problems);
        let nodes = package
            .nodes
            .values()
            .map(|node| (node.name.clone(), Planned::new(node, &scope, &givers, &mut problems)))
            .collect();
        let connection = |own: &Node| (own.name.clone(), Connection::new(own, &folder, &scope, &givers));
        let mut plan = Self {
            connections: package.connections.values().map(connection).collect(),
            package,
            file,
            folder,
            scope,
            state,
            nodes,
            order: Vec::new(),
            earlier: OnceLock::new(),
            readers: OnceLock::new(),
            wired: HashSet::new(),
            problems,
            overrides: overrides.to_vec(),
            informed: OnceLock::new(),
        };
        (0..plan.nodes.len()).for_each(|at| plan.connect(at));
        plan.link(&givers);
        plan.sort();
        plan.find_skipped();
        plan.find_unheard();
        plan.check_counters(reads_state);
        plan.check_marks();
        plan.use_connections();
        plan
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

    /// The nodes that a run does not skip, in order.
    pub fn working(&self) -> impl Iterator<Item = &Planned> {
        self.in_order().filter(|planned| planned.skipped_for.is_none())
    }

    /// Those before it that have to run for it.
    pub fn needed_for(&self, name: &str) -> HashSet<&str> {
        self.reached(name, |planned| planned.needs().collect())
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
        self.state.is_used().then(|| state::file_of(&self.file))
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

    fn connect(&mut self, at: usize) {
        let node = self.nodes[at].node.clone();
        for input in self.nodes[at].inputs.clone() {
            let names = node.names_in(input.name);
            self.nodes[at].is_ready &= !names.is_empty() || self.nodes[at].can_do_without(input.name);
            for from in names.into_iter().filter(|name| !name.is_empty()).map(Port::parse) {
                // A node of an unknown kind has whichever outputs are asked of it.
                let unknown = self.nodes.get_mut(&from.node).filter(|source| source.kind.is_none());
                if let Some(source) = unknown.filter(|source| source.output(&from.output).is_none()) {
                    source.outputs.push(Output::new(&from.output));
                }
                if let Some(problem) = self.port_problem(&from) {
                    self.problems.push(node.locate(Diagnostic::error(problem).at(input.name)));
                    self.nodes[at].is_ready = false;
                    continue;
                }
                if let Some(setting) = self.nodes[&from.node].output(&from.output).and_then(|output| output.needs) {
                    let message = format!("No rows come from {from} unless \"{}\" has {setting}.", from.node);
                    self.problems.push(node.locate(Diagnostic::warning(message).at(input.name)));
                }
                self.wired.insert(from.clone());
                self.nodes[at].wires.push(Wire { from, input: input.name });
            }
        }
        for earlier in node.names_in("after") {
            if self.nodes.contains_key(earlier) {
                self.nodes[at].after.push(earlier.to_owned());
            } else {
                let message = format!(
                    "There is no node \"{earlier}\".{}",
                    suggest(earlier, self.nodes.keys().map(String::as_str))
                );
                self.problems.push(node.locate(Diagnostic::error(message).at("after")));
            }
        }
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
        let ranked = |at: usize| (self.nodes[at].writes_database(), at);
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

/// Calls `visit` with every piece of text in the settings as they are stored, and its property path.
pub fn each_stored_text(package: &Package, mut visit: impl FnMut(&Node, &str, &Shape, &str)) {
    for (node, kind) in package.nodes.values().filter_map(|node| Some((node, nodes::kind(&node.kind)?))) {
        for (property, value) in
            kind.properties().iter().filter_map(|each| Some((each, node.properties.get(&each.name)?)))
        {
            property.shape.each_text(value, &property.name, &mut |path, shape, text| visit(node, path, shape, text));
        }
    }
}
