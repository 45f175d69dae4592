//! Drafts the state files of a run, and makes sure that no other run has changed what it builds on.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::engine::execute::Execution;
use crate::formats::Stamp;
use crate::formats::state::{Change, PARAMETERS, StateFile};
use crate::paths::{self, cannot_write};

/// The new state, waiting for the commit.
pub struct Drafted {
    /// What to say once it is committed.
    notes: Vec<Diagnostic>,
    _locks: Locks,
}

impl Drafted {
    /// Lets other runs commit, and gives the notes.
    pub fn release(self) -> Vec<Diagnostic> {
        self.notes
    }
}

pub fn draft_state(execution: &mut Execution) -> Result<Drafted, Diagnostic> {
    let (plan, control, mut changes) = (execution.plan, execution.control, std::mem::take(&mut execution.changes));
    let mut notes = Vec::new();
    for (owner, kept) in std::mem::take(&mut execution.kept) {
        let (state, name, Some(new)) = (&plan.states[owner], kept.parameter.clone(), kept.text()) else { continue };
        let node = state.setters.get(&name).ok_or_else(|| {
            Diagnostic::error(format!(
                "@{name} is set by text that a property expression makes. Write that call in the node itself."
            ))
        })?;
        notes.push(Diagnostic::note(format!("The next run starts with @{name} = {new}.")));
        if state.keepers.contains_key(&name) {
            continue;
        }
        let old = state.kept(&name).map(str::to_owned);
        changes.push((
            node.clone(),
            Change { file: state.file.clone(), table: PARAMETERS, name: state.stored_name(&name), old, new },
        ));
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
