//! What one run of a package leaves for the next. `commit` changes it with the run's targets or not at all.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::frame::Frame;
use super::{Plan, Planned};
use crate::diagnostic::Diagnostic;
use crate::expression::{self, Dialect};
use crate::formats::state::{PARAMETERS, SEQUENCES, StateFile};
use crate::nodes::Shape;
use crate::package::{Package, inner_name};
use crate::paths;

/// What the state file holds for the parameters of one frame.
pub struct State {
    pub file: PathBuf,
    stored: StateFile,
    /// What their names start with there.
    prefix: String,
    /// The parameters that the package sets, each with the node that does.
    pub setters: IndexMap<String, String>,
    /// Those of them that feed a database, each with the connections that keep it.
    pub keepers: HashMap<String, Vec<String>>,
    /// The parameters that this run is given, so that they do not start as the last one left them.
    pub given: HashSet<String>,
}

impl State {
    /// Reads no file unless the package sets a parameter.
    pub fn load(frame: &Frame, given: HashSet<String>, reads: bool, problems: &mut Vec<Diagnostic>) -> Self {
        let (file, mut setters) = (frame.keeping.state_file.clone(), IndexMap::new());
        find_setters(&frame.package, "", frame.scope.dialect, &mut |name, node, problem| {
            let own = frame.package.parameter(&name).is_some();
            if let Some(other) = own.then(|| setters.insert(name.clone(), frame.name_of(&node))).flatten() {
                let message = format!("@{name} can be set in only one place, and \"{other}\" sets it already.");
                problems.push(Diagnostic { node: Some(node), message, ..problem });
            }
        });
        let read = if setters.is_empty() || !reads { Ok(StateFile::default()) } else { StateFile::read(&file) };
        let stored = read.map_err(|message| problems.push(Diagnostic::error(message))).unwrap_or_default();
        let prefix = frame.prefix[frame.keeping.outer.len()..].to_owned();
        let own = stored.names(PARAMETERS).filter_map(|name| name.strip_prefix(&prefix));
        for name in own.filter(|name| !setters.contains_key(*name) && !name.contains('/')) {
            let message = format!(
                "{} has a value for \"{name}\", which nothing sets now. If the parameter was renamed, rename it there too.",
                paths::name(&file)
            );
            problems.push(Diagnostic::warning(message));
        }
        Self { file, stored, prefix, setters, keepers: HashMap::new(), given }
    }

    pub fn stored_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The value that the last run left in a parameter.
    pub fn kept(&self, name: &str) -> Option<&str> {
        self.stored.get(PARAMETERS, &self.stored_name(name)).filter(|_| self.setters.contains_key(name))
    }
}

/// Calls `found` with each parameter that is set for the next run, the node that does so, and an error in that place.
fn find_setters(package: &Package, prefix: &str, dialect: Dialect, found: &mut dyn FnMut(String, String, Diagnostic)) {
    for node in package.nodes.values() {
        let name = format!("{prefix}{}", node.name);
        super::each_stored_text(node, |path, shape, text| {
            let set = matches!(shape, Shape::Expression { .. }).then(|| expression::kept_parameters(text, dialect));
            set.into_iter()
                .flatten()
                .for_each(|own| found(own, name.clone(), node.locate(Diagnostic::error("").at(path))));
        });
        if let Some(body) = &node.body {
            find_setters(body, &inner_name(&name, ""), dialect, &mut |own, node, place| {
                body.parameter(&own).is_none().then(|| found(own, node, place));
            });
        }
    }
}

impl Plan {
    /// Whether a run has left a counter under this node's name, which a new name would lose.
    pub fn has_counter_named_for(&self, node: &str) -> bool {
        let Some(planned) = self.nodes.get(node) else { return false };
        let stored = |state: StateFile| state.names(SEQUENCES).any(|name| self.whole_name(node).ends_with(name));
        planned.step.as_ref().and_then(|step| step.counter()).is_some_and(|counter| counter.name.is_none())
            && StateFile::read(&planned.frame.keeping.state_file).is_ok_and(stored)
    }

    /// Whether a node keeps a mark, or a parameter's value, for the next run.
    pub fn remembers(&self, planned: &Planned) -> bool {
        planned.says(|step| step.reads_only_news())
            || self.states.iter().any(|state| state.setters.values().any(|node| node == planned.name()))
    }

    pub(super) fn check_marks(&mut self) {
        let mut users = HashMap::new();
        for (planned, name) in self.nodes.values().filter_map(|planned| Some((planned, planned.mark()?))) {
            self.has_counters = true;
            if let Some(other) = users.insert((&planned.frame.keeping.state_file, name), planned.name()) {
                let problem = Diagnostic::error(format!("\"{other}\" uses this mark too. Give each its own."));
                self.problems.push(planned.node.locate(problem.at("mark_name")));
            }
        }
    }

    /// Refuses what would give a number twice: two nodes on one counter, or a node whose new name has lost its own.
    pub(super) fn check_counters(&mut self) {
        let counters = self.nodes.values().filter_map(|planned| Some((planned, planned.step.as_ref()?.counter()?)));
        let (mut users, mut unnamed) = (HashMap::new(), Vec::new());
        for (planned, counter) in counters {
            let keeping = &planned.frame.keeping;
            let (file, name) = match counter.file {
                Some(file) => (file.into(), counter.name.unwrap_or(planned.name()).to_owned()),
                None => (keeping.state_file.clone(), keeping.name(planned.name(), counter.name)),
            };
            self.has_counters |= counter.file.is_none();
            unnamed.extend(
                (counter.file.is_none() && counter.name.is_none() && self.is_whole).then(|| (planned, name.clone())),
            );
            if let Some(other) = users.insert((file, name), planned.name()) {
                let message = format!(
                    "\"{other}\" uses this counter too. Give each its own, or number the rows after a Union All."
                );
                self.problems.push(planned.node.locate(Diagnostic::error(message).at("counter")));
            }
        }
        for (planned, name) in unnamed {
            let file = &planned.frame.keeping.state_file;
            let stored = StateFile::read(file).unwrap_or_default();
            let orphan = stored.names(SEQUENCES).find(|own| !users.contains_key(&(file.clone(), (*own).to_owned())));
            if let Some(orphan) = orphan.filter(|_| stored.get(SEQUENCES, &name).is_none()) {
                let advice = match orphan.strip_prefix(&planned.frame.keeping.usage) {
                    Some(old) => format!("set counter = \"{old}\" to go on from it"),
                    None => format!("call it \"{name}\" in that file"),
                };
                let message = format!(
                    "{} has a counter \"{orphan}\" that no node uses now. If this node was renamed, {advice}. To start afresh, set counter = \"{}\".",
                    paths::name(file),
                    &name[planned.frame.keeping.usage.len()..]
                );
                self.problems.push(planned.node.locate(Diagnostic::error(message).at("counter")));
            }
        }
    }
}
