//! What one run of a package leaves for the next. It changes with the run's targets or not at all.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::Plan;
use super::execute::Execution;
use crate::expression::{self, Dialect};
use crate::formats::Stamp;
use crate::formats::state::{Change, PARAMETERS, SEQUENCES, StateFile, file_of};
use crate::nodes::Shape;
use crate::package::{Diagnostic, Package};
use crate::paths::{self, cannot_write};

/// The state file beside the package.
#[derive(Default)]
pub struct State {
    stored: StateFile,
    /// The parameters that the package sets, each with the node that does.
    pub setters: IndexMap<String, String>,
    /// Those of them that feed a database, each with the connections that keep it.
    pub keepers: HashMap<String, Vec<String>>,
    has_counters: bool,
}

pub fn name_of(package: &Path) -> String {
    paths::name(&file_of(package))
}

impl State {
    /// Reads no file unless the package sets a parameter.
    pub fn load(package: &Package, file: &Path, dialect: Dialect, reads: bool, problems: &mut Vec<Diagnostic>) -> Self {
        let setters = setters(package, dialect, problems);
        let read =
            if setters.is_empty() || !reads { Ok(StateFile::default()) } else { StateFile::read(&file_of(file)) };
        let stored = read.map_err(|message| problems.push(Diagnostic::error(message))).unwrap_or_default();
        for name in stored.names(PARAMETERS).filter(|name| !setters.contains_key(*name)) {
            let message = format!(
                "{} has a value for \"{name}\", which nothing sets now. If the parameter was renamed, rename it there too.",
                name_of(file)
            );
            problems.push(Diagnostic::warning(message));
        }
        Self { stored, setters, keepers: HashMap::new(), has_counters: false }
    }

    /// The value that the last run left in a parameter.
    pub fn kept(&self, name: &str) -> Option<&str> {
        self.stored.get(PARAMETERS, name).filter(|_| self.setters.contains_key(name))
    }

    pub fn is_used(&self) -> bool {
        !self.setters.is_empty() || self.has_counters
    }
}

fn setters(package: &Package, dialect: Dialect, problems: &mut Vec<Diagnostic>) -> IndexMap<String, String> {
    let mut setters = IndexMap::new();
    super::each_stored_text(package, |node, path, shape, text| {
        let set = matches!(shape, Shape::Expression { .. }).then(|| expression::kept_parameters(text, dialect));
        for name in set.into_iter().flatten() {
            if let Some(other) = setters.insert(name.clone(), node.name.clone()) {
                let message = format!("@{name} can be set in only one place, and \"{other}\" sets it already.");
                problems.push(node.locate(Diagnostic::error(message).at(path)));
            }
        }
    });
    setters
}

impl Plan {
    /// Whether a run has left a counter under this node's name, which a new name would lose.
    pub fn has_counter_named_for(&self, node: &str) -> bool {
        let counter = self.nodes.get(node).and_then(|planned| planned.step.as_ref()?.counter());
        counter.is_some_and(|counter| {
            let stored =
                || StateFile::read(&file_of(&self.file)).is_ok_and(|state| state.get(SEQUENCES, node).is_some());
            counter.name.is_none() && stored()
        })
    }

    pub(super) fn check_marks(&mut self) {
        let mut users = HashMap::new();
        for (planned, name) in self.nodes.values().filter_map(|planned| Some((planned, planned.mark()?))) {
            self.state.has_counters = true;
            if let Some(other) = users.insert(name, planned.name()) {
                let problem = Diagnostic::error(format!("\"{other}\" uses this mark too. Give each its own."));
                self.problems.push(planned.node.locate(problem.at("mark_name")));
            }
        }
    }

    /// Refuses what would give a number twice: two nodes on one counter, or a node whose new name has lost its own.
    pub(super) fn check_counters(&mut self, reads_state: bool) {
        let counters = self.nodes.values().filter_map(|planned| Some((planned, planned.step.as_ref()?.counter()?)));
        let (counters, mut users): (Vec<_>, _) = (counters.collect(), HashMap::new());
        for (planned, counter) in &counters {
            if let Some(other) = users.insert((counter.file, counter.name.unwrap_or(planned.name())), planned.name()) {
                let message = format!(
                    "\"{other}\" uses this counter too. Give each its own, or number the rows after a Union All."
                );
                self.problems.push(planned.node.locate(Diagnostic::error(message).at("counter")));
            }
        }
        self.state.has_counters = counters.iter().any(|(_, counter)| counter.file.is_none());
        let stored = (self.state.has_counters && reads_state)
            .then(|| StateFile::read(&file_of(&self.file)).ok())
            .flatten()
            .unwrap_or_default();
        let Some(orphan) = stored.names(SEQUENCES).find(|name| !users.contains_key(&(None, name))) else { return };
        for (planned, counter) in counters {
            if counter.file.is_none() && counter.name.is_none() && stored.get(SEQUENCES, planned.name()).is_none() {
                let message = format!(
                    "{} has a counter \"{orphan}\" that no node uses now. If this node was renamed, set counter = \"{orphan}\" to go on from it. To start afresh, set counter = \"{}\".",
                    name_of(&self.file),
                    planned.name()
                );
                self.problems.push(planned.node.locate(Diagnostic::error(message).at("counter")));
            }
        }
    }
}

/// The new state, waiting for the commit.
pub struct Drafted {
    /// What to say once it is committed.
    pub notes: Vec<Diagnostic>,
    _locks: Locks,
}

pub fn draft(execution: &mut Execution) -> Result<Drafted, Diagnostic> {
    let (plan, control, mut changes) = (execution.plan, execution.control, std::mem::take(&mut execution.changes));
    let mut notes = Vec::new();
    for (name, new) in execution.kept.iter().filter_map(|kept| Some((kept.parameter.clone(), kept.text()?))) {
        let node = plan.state.setters.get(&name).ok_or_else(|| {
            Diagnostic::error(format!(
                "@{name} is set by text that a property expression makes. Write that call in the node itself."
            ))
        })?;
        notes.push(Diagnostic::note(format!("The next run starts with @{name} = {new}.")));
        if plan.state.keepers.contains_key(&name) {
            continue;
        }
        let old = plan.state.kept(&name).map(str::to_owned);
        changes.push((node.clone(), Change { file: file_of(&plan.file), table: PARAMETERS, name, old, new }));
    }
    let mut files = BTreeMap::<PathBuf, Vec<_>>::new();
    changes.into_iter().for_each(|change| files.entry(paths::real(&change.1.file)).or_default().push(change));
    execution.builds_on.append(&mut control.drafts().builds_on);
    let mut guarded: Vec<PathBuf> = execution.builds_on.iter().map(|(file, _)| paths::real(file)).collect();
    guarded.extend(files.keys().cloned());
    let _locks = Locks::on_folders_of(&guarded);
    // To replace a file by what was made of an earlier content would lose the change in between.
    let replaced = execution.read.iter().filter(|(file, _)| control.drafts().replaces(file));
    execution.builds_on.extend(replaced.map(|(file, stamp)| (file.clone(), Some(*stamp))));
    if let Some((file, _)) = execution.builds_on.iter().find(|(file, found)| Stamp::of(file).ok() != *found) {
        return Err(overtaken(file));
    }
    for (file, changes) in files {
        let (mut stored, name) = (StateFile::read(&file).map_err(Diagnostic::error)?, paths::name(&file));
        for (_, change) in &changes {
            if stored.get(change.table, &change.name) != change.old.as_deref() {
                return Err(overtaken(&file));
            }
            stored.set(change.table, &change.name, &change.new);
        }
        control.drafts().counters.insert(file.clone());
        let draft = control.drafts().start(&changes[0].0, &name, file);
        draft
            .and_then(|(mut draft, _)| draft.write_all(stored.text().as_bytes()).and_then(|()| draft.sync_all()))
            .map_err(|error| Diagnostic::error(cannot_write(&name, &error)))?;
    }
    Ok(Drafted { notes, _locks })
}

fn overtaken(file: &Path) -> Diagnostic {
    Diagnostic::error(format!("{} changed during this run, most likely by another run. Run again.", paths::name(file)))
}

/// Keeps runs from other folders from committing between the comparison and the rename, where the system can lock a folder.
/// The file itself will not do, because the rename replaces it.
struct Locks {
    _handles: Vec<File>,
    /// The folders that had to be made for that. They are removed unless the commit has filled them.
    made: BTreeSet<PathBuf>,
}

impl Locks {
    fn on_folders_of(files: &[PathBuf]) -> Self {
        // A process may hold only so many files open.
        const MOST: usize = 64;
        let (folders, mut made) = (BTreeSet::from_iter(files.iter().filter_map(|file| file.parent())), BTreeSet::new());
        let lock = |folder: &Path| {
            made.extend(folder.ancestors().take_while(|own| !own.exists()).map(Path::to_owned));
            fs::create_dir_all(folder).and_then(|()| File::open(folder)).ok().filter(|handle| handle.lock().is_ok())
        };
        Self { _handles: folders.into_iter().take(MOST).filter_map(lock).collect(), made }
    }
}

impl Drop for Locks {
    fn drop(&mut self) {
        self.made.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
