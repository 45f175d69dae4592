//! A package's connections, and which nodes use them for what.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use serde_json::Value as Json;

use super::frame::Frame;
use super::{Plan, Planned, Session, parameters};
use crate::database::Address;
use crate::diagnostic::{Diagnostic, Severity};
use crate::expression::{Scope, read_parameters};
use crate::formats::Stamp;
use crate::nodes::{ConnectionSettings, Record, Role, fingerprint};
use crate::package::Node;
use crate::spelling::suggest;

pub struct Connection {
    pub(super) stored: Node,
    /// With property expressions applied.
    pub settings: Json,
    pub address: Address,
    pub problems: Vec<Diagnostic>,
    /// The position of its frame.
    pub(super) frame: usize,
    /// The parameters that it reads and the run sets. With any, its address is only that of their starting values.
    pub(super) late: Vec<String>,
}

/// Its property expressions, each after its path.
fn expressions(stored: &Node) -> impl Iterator<Item = (&String, &str)> {
    let all = stored.properties.get("expressions").and_then(Json::as_object).into_iter().flatten();
    all.filter_map(|(path, text)| Some((path, text.as_str()?)))
}

impl Connection {
    pub(super) fn new(stored: Node, frame: &Frame) -> Self {
        let mut own = Self::in_scope(stored, frame, &frame.scope);
        let late: Vec<String> = own.parameters().filter(|name| frame.late.contains(name)).collect();
        // With the values that the run gives, the rest may well be sound.
        own.problems.retain(|problem| late.is_empty() || problem.property.as_deref() == Some("password"));
        Self { late, ..own }
    }

    pub(super) fn in_scope(stored: Node, frame: &Frame, scope: &Scope) -> Self {
        let (shape, mut settings, mut problems) =
            (ConnectionSettings::shape(), Json::from(stored.properties.clone()), Vec::new());
        if settings.as_object_mut().and_then(|own| own.shift_remove("password")).is_some() {
            problems.push(ConnectionSettings::stored_password().at("password"));
        }
        for (path, text) in expressions(&stored) {
            let problem = parameters::set_property(shape, &mut settings, path, text, scope).err();
            problems.extend(problem.map(|problem| problem.at(format!("expressions.{path}"))));
        }
        let settings = shape.accept(&settings, "", &mut problems);
        shape.find_idle(&settings, "", Record(shape.properties(), &settings), &mut problems);
        let own: ConnectionSettings = serde_json::from_value(settings.clone()).unwrap_or_default();
        problems.extend(own.gap());
        let problems =
            problems.into_iter().map(|problem| Diagnostic { node: None, ..stored.locate(problem) }).collect();
        Self { address: own.address(&frame.folder), stored, settings, problems, frame: frame.index, late: Vec::new() }
    }

    /// Those that its property expressions read.
    pub(super) fn parameters(&self) -> impl Iterator<Item = String> {
        expressions(&self.stored).flat_map(|(_, text)| read_parameters(text)).map(|(name, _)| name)
    }

    /// One of its problems, as that of a node which uses it.
    pub(super) fn blame(&self, problem: &Diagnostic) -> Diagnostic {
        let property = problem.property.as_deref().unwrap_or("kind");
        let message = format!("In the connection \"{}\", {property}: {}", self.stored.name, problem.message);
        Diagnostic { message, property: None, ..problem.clone() }
    }
}

impl Plan {
    fn users(&self) -> impl Iterator<Item = (&Planned, &str, Role)> {
        self.nodes.values().filter_map(|planned| planned.database().map(|own| (planned, own.connection, own.role)))
    }

    pub fn uses_databases(&self) -> bool {
        self.users().any(|(_, name, _)| self.connections.contains_key(name))
    }

    /// Whether a database stores something under the package's name.
    pub fn is_known_to_databases(&self) -> bool {
        let is_kept = |planned: &Planned| {
            !planned.keepers.is_empty() && planned.says(|step| step.mark().is_some() || step.counter().is_some())
        };
        self.states.iter().any(|state| !state.keepers.is_empty())
            || self.nodes.values().any(is_kept)
            || self.users().any(|(.., role)| role == Role::Capture)
    }

    pub fn database_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.connections.values().filter_map(|own| own.address.file())
    }

    /// Each connection in use that has no password, with the variable that should hold it.
    pub fn missing_passwords(&self, session: &Session) -> impl Iterator<Item = (&str, &str)> {
        let lacking = self.connections.iter().filter(|(_, own)| own.address.lacks_password(&session.passwords));
        // A password that stands in place of a variable's name must not be repeated.
        let lacking = lacking.filter(|(_, own)| !own.problems.iter().any(Diagnostic::is_error));
        let used = lacking.filter(|(name, _)| self.users().any(|(_, used, _)| used == *name));
        used.filter_map(|(name, own)| Some((name.as_str(), own.address.password_env.as_deref()?)))
    }

    /// A number that changes when what the databases hold should be read again.
    pub(super) fn databases_print(&self, session: &Session) -> u64 {
        let stamps = self.database_files().filter(|_| session.trusted).flat_map(|file| {
            let mut log = file.clone().into_os_string();
            log.push("-wal");
            [Stamp::of(file).ok(), Stamp::of(log.as_ref()).ok()]
        });
        let addresses: Vec<_> = self.connections.values().map(|own| &own.address).collect();
        let epoch = (!addresses.is_empty()).then(|| session.epoch.load(Ordering::Relaxed));
        fingerprint((addresses, stamps.collect::<Vec<_>>(), epoch))
    }

    pub(super) fn use_connections(&mut self) {
        self.check_connections();
        if self.connections.is_empty() {
            return;
        }
        for at in 0..self.nodes.len() {
            let planned = &self.nodes[at];
            let uses =
                planned.relies_on.iter().filter_map(|name| self.nodes[name].database()).chain(planned.database());
            let turns = |own: crate::nodes::DatabaseUse| {
                let Some(connection) = self.connections.get(own.connection) else { return Vec::new() };
                match connection.late.is_empty() {
                    true => vec![(connection.address.identity(), matches!(own.role, Role::Source | Role::Capture))],
                    // It may turn out to be any of them.
                    false => self.connections.values().map(|other| (other.address.identity(), false)).collect(),
                }
            };
            self.nodes[at].turns = uses.flat_map(turns).collect();
        }
        // A loop takes the turns of its nodes, since they all run right after it.
        for at in (0..self.nodes.len()).filter(|at| self.nodes[*at].is_loop()).collect::<Vec<_>>() {
            let turns = self
                .members(&self.nodes[at])
                .flat_map(|member| &member.turns)
                .map(|(database, _)| (database.clone(), false));
            self.nodes[at].turns = turns.collect::<BTreeSet<_>>().into_iter().collect();
        }
        self.find_keepers();
        let late = self.connections.values().find_map(|own| Some((own, own.late.first()?)));
        let has_mark = self.nodes.values().any(|planned| planned.mark().is_some());
        if let Some((own, name)) = late.filter(|_| has_mark || self.is_known_to_databases()) {
            let message = format!(
                "@{name} is set during the run, which is too late for a package that keeps marks or counters for its databases."
            );
            self.problems
                .push(Diagnostic { node: None, ..own.stored.locate(Diagnostic::error(message).at("expressions")) });
        }
    }

    /// What is wrong with a connection is wrong with each node that uses it, and holds up no other.
    fn check_connections(&mut self) {
        let mut problems = Vec::new();
        for (planned, name, _) in
            self.users().filter(|(_, name, _)| !name.is_empty() && !self.connections.contains_key(*name))
        {
            let advice = suggest(name, self.connections.keys().map(String::as_str));
            let problem = Diagnostic::error(format!(
                "There is no connection \"{name}\". Add it as [connections.{name}].{advice}"
            ));
            problems.push(planned.node.locate(problem.at("connection")));
        }
        for (name, problem) in
            self.connections.iter().flat_map(|(name, own)| own.problems.iter().map(move |problem| (name, problem)))
        {
            let users = self.users().filter(|(_, used, _)| used == name && problem.is_error());
            let (said, before) = (self.connections[name].blame(problem), problems.len());
            problems.extend(users.map(|(planned, ..)| Diagnostic {
                node: Some(planned.name().to_owned()),
                ..said.clone().at("connection")
            }));
            if problems.len() == before {
                problems.push(Diagnostic { severity: Severity::Warning, ..said });
            }
        }
        self.problems.extend(problems);
    }

    fn find_keepers(&mut self) {
        // Connections to one database commit as the first of them.
        let fed = self.downstream(|planned| {
            let own = planned.database().filter(|own| own.role == Role::Writes && planned.skipped_for.is_none())?;
            let identity = self.connections.get(own.connection)?.address.identity();
            self.connections.values().position(|other| other.address.identity() == identity)
        });
        let all: Vec<String> = self.connections.keys().cloned().collect();
        let names = |places: &BTreeSet<usize>| places.iter().map(|at| all[*at].clone()).collect();
        self.nodes.values_mut().zip(&fed).for_each(|(planned, places)| planned.keepers = names(places));
        let setters = self
            .states
            .iter()
            .enumerate()
            .flat_map(|(owner, state)| state.setters.clone().into_iter().map(move |own| (owner, own)));
        for (owner, (parameter, setter)) in setters.collect::<Vec<_>>() {
            let (parameter, setter) = (&parameter, &setter);
            let reads = |text: &str| read_parameters(text).iter().any(|(name, _)| name == parameter);
            let uses = |own: &Planned| {
                own.name() == setter || own.may_read(parameter) || own.expressions().iter().any(|(_, text)| reads(text))
            };
            let places: BTreeSet<usize> = self
                .nodes
                .values()
                .zip(&fed)
                .filter(|(own, _)| uses(own))
                .flat_map(|(_, places)| places)
                .copied()
                .collect();
            if !places.is_empty() {
                self.states[owner].keepers.insert(parameter.clone(), names(&places));
                self.nodes
                    .values_mut()
                    .for_each(|own| own.is_late |= own.common.expressions.values().any(|text| reads(text)));
            }
        }
    }
}
