//! A package with its kinds, settings, wires and order worked out. Making one reads no data.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value as Json;

use super::parameters;
use super::state::{self, State};
use crate::expression::Scope;
use crate::nodes::{self, Common, Input, Kind, MAIN, Output, Shape, Step};
use crate::package::{Diagnostic, Node, Package, Port, name_problem};
use crate::spelling::suggest;

pub struct Plan {
    pub package: Arc<Package>,
    /// Where the package is saved, or would be.
    pub file: PathBuf,
    /// Where the package's paths start.
    pub folder: PathBuf,
    pub scope: Scope,
    pub(super) state: State,
    /// In the file's order.
    pub nodes: IndexMap<String, Planned>,
    /// Each node after all that it depends on. Nodes in or after a cycle are left out.
    order: Vec<usize>,
    wired: HashSet<Port>,
    pub problems: Vec<Diagnostic>,
}

pub struct Planned {
    pub node: Node,
    pub kind: Option<&'static Kind>,
    /// `None` if the node cannot be made at all.
    pub step: Option<Box<dyn Step>>,
    /// With property expressions applied, and gaps filled with blanks.
    pub settings: Json,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// Only those that come from an output that exists.
    pub wires: Vec<Wire>,
    pub after: Vec<String>,
    /// Every input has all its wires, and every computed property its value.
    pub is_ready: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wire {
    pub from: Port,
    pub input: &'static str,
}

impl Plan {
    pub fn new(package: Arc<Package>, file: PathBuf, overrides: &[(String, String)]) -> Self {
        let mut problems = package.problems.clone();
        let (scope, state) = parameters::scope(&package, &file, overrides, &mut problems);
        let folder = crate::paths::folder_of(&file);
        let nodes =
            package.nodes.values().map(|node| (node.name.clone(), Planned::new(node, &scope, &mut problems))).collect();
        let mut plan =
            Self { package, file, folder, scope, state, nodes, order: Vec::new(), wired: HashSet::new(), problems };
        (0..plan.nodes.len()).for_each(|at| plan.connect(at));
        plan.sort();
        plan
    }

    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = &Planned> {
        self.order.iter().map(|at| &self.nodes[*at])
    }

    /// Every node that must finish before this one.
    pub fn before(&self, name: &str) -> HashSet<&str> {
        let mut found = HashSet::new();
        let mut open: Vec<&str> = self.nodes.get(name).into_iter().flat_map(Planned::depends_on).collect();
        while let Some(name) = open.pop() {
            if found.insert(name) {
                open.extend(self.nodes[name].depends_on());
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
            self.nodes[at].is_ready &= !names.is_empty();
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
        let mut free: BTreeSet<usize> = (0..needs.len()).filter(|at| waiting[*at] == 0).collect();
        while let Some(at) = free.pop_first() {
            self.order.push(at);
            for next in &feeds[at] {
                waiting[*next] -= 1;
                free.extend((waiting[*next] == 0).then_some(*next));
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

impl Planned {
    fn new(node: &Node, scope: &Scope, problems: &mut Vec<Diagnostic>) -> Self {
        let mut planned = Self {
            node: node.clone(),
            kind: nodes::kind(&node.kind),
            step: None,
            settings: node.properties.clone().into(),
            inputs: Vec::new(),
            outputs: vec![Output::new(MAIN)],
            wires: Vec::new(),
            after: Vec::new(),
            is_ready: true,
        };
        let mut own = Vec::new();
        match planned.kind {
            Some(kind) => planned.configure(kind, scope, &mut own),
            None => {
                own.push(unknown_kind(&node.kind));
                for input in nodes::catalogue().iter().flat_map(|kind| kind.inputs) {
                    if node.properties.contains_key(input.name)
                        && planned.inputs.iter().all(|known| known.name != input.name)
                    {
                        planned.inputs.push(*input);
                    }
                }
            }
        }
        problems.extend(own.into_iter().map(|problem| node.locate(problem)));
        planned
    }

    fn configure(&mut self, kind: &'static Kind, scope: &Scope, problems: &mut Vec<Diagnostic>) {
        let common =
            Common::deserialize(kind.whole_shape.accept(&self.settings, "", &mut Vec::new())).unwrap_or_default();
        for (path, text) in &common.expressions {
            if let Err(problem) = parameters::set_property(&kind.shape, &mut self.settings, path, text, scope) {
                problems.push(problem.at(format!("expressions.{path}")));
                self.is_ready = false;
            }
        }
        self.settings = kind.whole_shape.accept(&self.settings, "", problems);
        self.inputs = kind.inputs.to_vec();
        self.step = kind.step(self.settings.clone()).map_err(|problem| problems.push(problem)).ok();
        self.outputs = self.step.as_ref().map(|step| step.outputs()).unwrap_or_default();
        let mut seen = HashSet::new();
        kind.shape.each_text(&self.settings, "", &mut |path, shape, name| {
            if matches!(shape, Shape::OutputName) && !name.is_empty() {
                let taken = self.outputs.iter().filter(|output| output.name == name).count() > 1;
                let problem = name_problem(name).or(taken.then_some("Another output of this node has this name."));
                problems.extend(problem.map(|problem| Diagnostic::error(problem).at(path)));
            }
        });
        self.outputs.retain(|output| seen.insert(output.name.clone()));
    }

    pub fn name(&self) -> &str {
        &self.node.name
    }

    pub fn output(&self, name: &str) -> Option<&Output> {
        self.outputs.iter().find(|output| output.name == name)
    }

    pub fn depends_on(&self) -> impl Iterator<Item = &str> {
        self.wires.iter().map(|wire| wire.from.node.as_str()).chain(self.after.iter().map(String::as_str))
    }

    /// The property path and text of every setting of a shape that is `wanted`.
    pub fn texts(&self, wanted: impl Fn(&Shape) -> bool) -> Vec<(String, &str)> {
        let mut found = Vec::new();
        if let Some(kind) = self.kind {
            kind.shape.each_text(&self.settings, "", &mut |path, shape, text| {
                found.extend((wanted(shape) && !text.is_empty()).then(|| (path.to_owned(), text)));
            });
        }
        found
    }

    /// The files that it writes, or else reads.
    pub fn files(&self, written: bool) -> Vec<(String, &str)> {
        self.texts(|shape| matches!(shape, Shape::Path { written: this } if *this == written))
    }
}

fn unknown_kind(name: &str) -> Diagnostic {
    let kinds = nodes::catalogue();
    let by_alias = kinds.iter().find(|kind| {
        kind.aliases.iter().any(|alias| alias.replace(' ', "_").eq_ignore_ascii_case(&name.replace(' ', "_")))
    });
    let advice = suggest(by_alias.map_or(name, |kind| kind.name), kinds.iter().map(|kind| kind.name));
    let message =
        if name.is_empty() { "The node needs a kind.".to_owned() } else { format!("There is no kind \"{name}\".") };
    Diagnostic::error(message + &advice).at("kind")
}
