//! Puts the nodes of mapplets, groups and loops into the plan, each named after the node that holds it: `sale/cut`.
//!
//! That node stays as a gate: its nodes come after it, and a loop's passes start from it. Its wires go on to the
//! input nodes, and a wire from one of its outputs comes from the output node.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::json;

use super::frame::Frame;
use super::library::Library;
use super::state::State;
use super::{Connection, Plan, Planned, Wire, links, parameters};
use crate::diagnostic::Diagnostic;
use crate::expression::{Dialect, Scope, read_parameters};
use crate::flow::locked;
use crate::formats::state;
use crate::nodes::{INPUT, Input, Keeping, MAIN, Nest, OUTPUT, Output, PASS, UNCONVERTED};
use crate::package::{MOST_NODES, Package, Port, inner_name};
use crate::paths;
use crate::spelling::suggest;
use crate::values::{Type, Values};

const DEEPEST: usize = 32;

/// The input for an input node. Its name is kept for good, as those of all other inputs are.
fn socket(name: &str) -> Input {
    static NAMES: LazyLock<Mutex<HashMap<String, &'static str>>> = LazyLock::new(Mutex::default);
    let name = *locked(&NAMES).entry(format!("inputs.{name}")).or_insert_with_key(|name| name.clone().leak());
    Input::new(name, "The rows for the input node of this name.")
}

impl Planned {
    pub fn nest(&self) -> Option<Nest<'_>> {
        self.step.as_ref()?.nest()
    }

    pub(super) fn is_loop(&self) -> bool {
        self.nest().is_some_and(|nest| nest.repeats)
    }

    /// Gives a node that holds others an input for each input node, and an output for each output node.
    pub(super) fn find_interface(&mut self, problems: &mut Vec<Diagnostic>) {
        let Some(nest) = self.nest() else { return };
        let loaded = match nest.file {
            Some(path) => self.frame.library.load(&self.frame.root, path).filter(|_| !path.is_empty()),
            None => self.node.body.clone().map(Ok),
        };
        self.body = loaded.and_then(|loaded| loaded.map_err(|problem| problems.push(problem.at("package"))).ok());
        let wired: Vec<&String> = self.settings["inputs"].as_object().into_iter().flat_map(|all| all.keys()).collect();
        let Some(body) = &self.body else {
            self.inputs.extend(wired.into_iter().map(|name| socket(name)));
            return (self.outputs, self.is_ready) = (Vec::new(), false);
        };
        let named =
            |kind: &'static str| body.nodes.values().filter(move |node| node.kind == kind).map(|node| &*node.name);
        for gone in wired.iter().filter(|name| named(INPUT).all(|input| input != **name)) {
            let message = format!("There is no input node \"{gone}\" in it.{}", suggest(gone, named(INPUT)));
            problems.push(Diagnostic::error(message).at(format!("inputs.{gone}")));
        }
        for open in named(INPUT).filter(|input| self.node.names_in(socket(input).name).is_empty()) {
            let message = format!("Wire a node to \"{open}\": inputs = {{ {open} = \"…\" }}.");
            problems.push(Diagnostic::error(message).at(socket(open).name));
        }
        self.inputs.extend(
            named(INPUT)
                .chain(wired.into_iter().map(String::as_str))
                .collect::<indexmap::IndexSet<_>>()
                .into_iter()
                .map(socket),
        );
        self.outputs = named(OUTPUT).map(Output::new).collect();
    }
}

impl Frame {
    pub(super) fn outermost(package: Arc<Package>, file: &Path, library: Library) -> Self {
        let (folder, mut scope) = (paths::folder_of(file), Scope::new(Dialect::Default));
        parameters::name_after(&mut scope, &package, file);
        let (prefix, owners, late, connections, loops, rename, callers) = Default::default();
        let keeping = Keeping { state_file: state::file_of(file), ..Keeping::default() };
        let (index, root, sees, library) = (0, folder.clone(), vec![String::new()], library.into());
        Self {
            index,
            prefix,
            package,
            file: None,
            callers,
            root,
            folder,
            scope,
            owners,
            late,
            sees,
            connections,
            keeping,
            loops,
            rename,
            library,
        }
    }

    /// The frame of a node's own nodes, before their parameters are declared.
    pub(super) fn inside(&self, container: &Planned, nest: &Nest, package: Arc<Package>) -> Self {
        let prefix = inner_name(container.name(), "");
        let mut inner = Self { prefix: prefix.clone(), package, rename: json!(nest.rename), ..self.clone() };
        inner.loops.extend(nest.repeats.then(|| container.name().to_owned()));
        if let Some(path) = nest.file {
            let file = self.root.join(path);
            (inner.owners, inner.late, inner.sees, inner.scope.parameters) = Default::default();
            (inner.file, inner.folder) = (Some(path.into()), paths::folder_of(&file));
            inner.callers.push(paths::real(&file));
            inner.keeping.usage = prefix[self.keeping.outer.len()..].to_owned();
            if nest.keeps_own_state {
                inner.keeping =
                    Keeping { state_file: state::file_of(&file), outer: prefix.clone(), usage: String::new() };
                parameters::name_after(&mut inner.scope, &inner.package, &file);
            }
        }
        inner.sees.insert(0, prefix);
        inner
    }

    /// A parameter of its own, which hides any other of that name.
    pub(super) fn declare(&mut self, name: &str, value: Values) {
        self.scope.parameters.retain(|(known, _)| known != name);
        self.scope.parameters.push((name.to_owned(), value));
        self.owners.insert(name.to_owned(), self.index);
        self.late.remove(name);
    }
}

impl Plan {
    /// Takes in a frame and its connections. `overrides` are for the outermost, and `container` holds any other.
    pub(super) fn add_frame(
        &mut self,
        mut frame: Frame,
        container: Option<&Planned>,
        overrides: &[(String, String)],
    ) -> Arc<Frame> {
        let (package, mut problems) = (frame.package.clone(), Vec::new());
        frame.index = self.frames.len();
        self.origin.seal.iter().for_each(|seal| seal.close_frame(&mut frame));
        frame.scope.dialect = if package.ssis_dialect { Dialect::Ssis } else { Dialect::Default };
        let nest = container.and_then(Planned::nest).unwrap_or_default();
        let arguments = nest.arguments.into_iter().flatten().filter(|(_, text)| !text.is_empty());
        let given = overrides.iter().map(|(name, _)| name).chain(arguments.clone().map(|(name, _)| name));
        let state = State::load(&frame, given.cloned().collect(), self.is_whole, &mut problems);
        parameters::declare_all(&mut frame, overrides, &state, &mut problems);
        self.problems.extend(package.problems.iter().cloned().chain(problems).map(|problem| frame.adopt(problem)));
        frame.late.extend(links::set_in(&package));
        if let Some(container) = container {
            let outer = &container.frame;
            for (name, text) in arguments {
                let is_kept = |name: &String| self.states.iter().any(|state| state.setters.contains_key(name));
                let is_late = outer.is_late(text) || read_parameters(text).iter().any(|(name, _)| is_kept(name));
                match parameters::argument(&package, name, text, &outer.scope) {
                    Ok(value) if !is_late => frame.scope.take(crate::expression::Gift::Parameter(name.clone(), value)),
                    Err(problem) if !is_late || parameters::is_beyond_repair(&package, name, text, &outer.scope) => {
                        self.problems.push(container.node.locate(problem.at(format!("parameters.{name}"))))
                    }
                    _ => drop(frame.late.insert(name.clone())),
                }
            }
            for (name, kind) in nest.gives.iter().chain(nest.repeats.then_some(&(PASS, Type::INTEGER))) {
                frame.declare(name, Values::nulls(*kind, 1));
                frame.late.insert((*name).to_owned());
            }
            frame.late.extend(links::set_by(&container.node));
        }
        let own: HashSet<&String> = package.connections.keys().collect();
        frame
            .connections
            .extend(own.into_iter().map(|name| (name.clone(), format!("{}{name}", frame.prefix))).collect::<Vec<_>>());
        for stored in package.connections.values().map(|stored| frame.place(stored)) {
            self.connections.insert(stored.name.clone(), Connection::new(stored, &frame));
        }
        self.states.push(state);
        self.frames.push(frame.into());
        self.frames[self.frames.len() - 1].clone()
    }

    /// Fails with what goes past a limit.
    pub(super) fn add_nodes(&mut self, frame: &Arc<Frame>) -> Result<(), Diagnostic> {
        for node in frame.package.nodes.values().map(|node| frame.place(node)) {
            let at = self.nodes.len();
            let mut planned = match &self.origin.seal {
                Some(seal) => seal.planned(&node, frame, &mut self.problems),
                None => Planned::new(&node, frame, &mut self.problems),
            };
            let refusal = |message: String| Err(node.locate(Diagnostic::error(message)));
            if at == MOST_NODES {
                return refusal(format!(
                    "With those of its mapplets, groups and loops, the package has more than {MOST_NODES} nodes."
                ));
            }
            if self.nodes.contains_key(&node.name) {
                return refusal(format!(
                    "\"{}\" also stands for a node inside another. Rename one of them.",
                    node.name
                ));
            }
            let inner = self.frame_inside(&planned).unwrap_or_else(|problem| {
                self.problems.push(node.locate(problem.at("package")));
                planned.is_ready = false;
                None
            });
            planned.inner = inner.map(|inner| self.add_frame(inner, Some(&planned), &[]));
            let inner = planned.inner.clone();
            self.nodes.insert(node.name.clone(), planned);
            let added = inner.map_or(Ok(()), |inner| self.add_nodes(&inner));
            self.nodes[at].members = at + 1..self.nodes.len();
            added?;
        }
        Ok(())
    }

    fn frame_inside(&self, container: &Planned) -> Result<Option<Frame>, Diagnostic> {
        let Some((nest, body)) = container.nest().zip(container.body.clone()).filter(|_| self.is_whole) else {
            return Ok(None);
        };
        let inner = container.frame.inside(container, &nest, body);
        let files: Vec<_> = std::iter::once(paths::real(&self.file)).chain(inner.callers.iter().cloned()).collect();
        match files.iter().position(|file| Some(file) == files.last()).filter(|first| first + 1 < files.len()) {
            Some(first) => {
                let names: Vec<String> = files[first..].iter().map(|file| paths::name(file)).collect();
                Err(Diagnostic::error(format!(
                    "These packages use each other in a cycle: {}. Remove one of the uses.",
                    names.join(" → ")
                )))
            }
            None if inner.prefix.matches('/').count() > DEEPEST => {
                Err(Diagnostic::error(format!("Mapplets, groups and loops can be at most {DEEPEST} deep.")))
            }
            None => Ok(Some(inner)),
        }
    }

    /// A node with one output node gives its rows under its own name too.
    pub fn completed(&self, port: &Port) -> Port {
        let has_main =
            |source: &&Planned| source.body.is_some() && source.outputs.len() == 1 || source.node.kind == UNCONVERTED;
        match self.nodes.get(&port.node).filter(has_main).and_then(|source| source.outputs.first()) {
            Some(first) if port.output == MAIN => Port::new(&port.node, &first.name),
            _ => port.clone(),
        }
    }

    /// The port that really gives these rows.
    pub fn resolved(&self, port: &Port) -> Port {
        let port = self.completed(port);
        match self
            .nodes
            .get(&port.node)
            .filter(|source| source.inner.is_some() && source.output(&port.output).is_some())
        {
            Some(_) => Port::new(&inner_name(&port.node, &port.output), MAIN),
            None => port,
        }
    }

    pub(super) fn members(&self, container: &Planned) -> impl Iterator<Item = &Planned> {
        container.members.clone().map(|at| &self.nodes[at])
    }

    /// Leads the wires of the gates on, and puts each node after its gate.
    pub(super) fn open_gates(&mut self) {
        for at in 0..self.nodes.len() {
            let resolved = |wire: &Wire| Wire { from: self.resolved(&wire.from), input: wire.input };
            self.nodes[at].wires = self.nodes[at].wires.iter().map(resolved).collect();
            let planned = &mut self.nodes[at];
            if let Some(gate) = planned.frame.container().map(str::to_owned) {
                planned.after.insert(gate.clone());
                planned.relies_on.push(gate);
            }
            let Some(inner) = planned.inner.clone() else { continue };
            for socket in planned.inputs.clone().into_iter().filter(|input| input.label() != input.name) {
                let wire = self.nodes[at].wires.extract_if(.., |wire| wire.input == socket.name).last();
                let input = self.nodes.get_mut(&inner.name_of(socket.label()));
                let takes_rows = |input: &&mut Planned| !input.common.disabled && input.absence.is_none();
                let Some(input) = input.filter(|input| input.node.kind == INPUT).filter(takes_rows) else {
                    continue;
                };
                input.is_ready &= wire.is_some();
                input.inputs = Input::ONE.to_vec();
                input.wires.extend(wire.map(|wire| Wire { input: Input::ONE[0].name, ..wire }));
            }
        }
    }
}
