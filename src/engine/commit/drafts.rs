//! The files that a run has written and not yet put in place.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::{NamedTempFile, TempPath};

use super::folders::Folders;
use super::journal::{Journal, Turn};
use super::swaps::{Swap, Swaps};
use crate::database::Link;
use crate::diagnostic::Diagnostic;
use crate::engine::earlier::Earlier;
use crate::formats::Stamp;
use crate::package::inner_name;
use crate::paths::cannot_write;
use crate::replacing;

const NO_JOURNAL: &str = "No journal can be written beside the package or in FLUMEN_HOME. If such a run is killed, the \
                          next cannot finish it. Let this account write in one of them.";

struct Draft {
    written: Written,
    target: PathBuf,
    file: TempPath,
    /// The place of the one before it for the same target.
    previous: Option<usize>,
    /// The node that another must come after to see it: its own, or once its pass is over, the loop.
    shown_by: String,
    /// There is no such file, and the target is to go.
    removes: bool,
}

#[derive(Default)]
pub struct Drafts {
    drafts: Vec<Draft>,
    /// The place among those of the last for each target, and for each node and path.
    latest: HashMap<PathBuf, usize>,
    by_path: HashMap<(String, String), usize>,
    /// The nodes that write each file, with their sheets if they write no more than those.
    writers: HashMap<PathBuf, Vec<(String, Vec<String>)>>,
    /// The files that finished passes have written and nothing has read since, each with its loop and sheets.
    of_passes: HashMap<PathBuf, Vec<(String, Vec<String>)>>,
    /// The files that were moved to their place and that nothing has read since, each with the path that it had.
    moved: HashMap<PathBuf, String>,
    /// The places of the drafts that a later node has asked for.
    read: HashSet<usize>,
    /// Each with whether it is to be there.
    folders: BTreeMap<PathBuf, bool>,
    /// The files whose content goes on in a draft, each as it was found.
    pub builds_on: Vec<(PathBuf, Option<Stamp>)>,
    /// The state files. They go first, so that after a kill no target has a number that could be given again.
    pub counters: HashSet<PathBuf>,
    /// The package's folder, if the drafts are meant to be committed.
    folder: Option<PathBuf>,
    journal: Option<Journal>,
    turn: Option<Turn>,
    abandoned: bool,
    committed: bool,
}

#[derive(Clone)]
pub struct Written {
    pub node: String,
    /// As the package spells it.
    pub path: String,
    /// Those in this file, if its node has counted them.
    pub rows: Option<u64>,
}

/// Whether two nodes write different sheets of one workbook.
pub fn are_apart(own: &[String], others: &[String]) -> bool {
    let is_shared =
        |sheet: &String| !sheet.is_empty() && others.iter().any(|other| other.to_lowercase() == sheet.to_lowercase());
    !own.is_empty() && !others.is_empty() && !own.iter().any(is_shared)
}

/// Why a database or a file could not be committed.
pub struct Refusal {
    /// That of the file.
    pub node: Option<String>,
    pub message: String,
    /// Not all of the other files could be put back.
    pub is_partial: bool,
}

impl Drafts {
    /// From here on they lie beside their targets, and not in the system's folder for temporary files.
    pub fn mean_to_commit(&mut self, package_folder: &Path) {
        (self.folder, self.committed) = (Some(package_folder.to_owned()), false);
    }

    /// `path` is how messages name it. Returns the file, and where it lies.
    pub fn start(&mut self, node: &str, path: &str, target: PathBuf) -> io::Result<(File, PathBuf)> {
        if self.abandoned {
            return Err(io::Error::other("the run was stopped"));
        }
        let (handle, file) = match &self.folder {
            Some(folder) => {
                let journal = self.journal.get_or_insert_with(|| Journal::begin(folder));
                replacing::check_replaceable(&target).and_then(|_| replacing::check_unlocked(&target))?;
                journal.note_folder(replacing::nearest_folder(&target)?)?;
                let mut draft = replacing::draft_for(&target, &journal.prefix, ".tmp")?;
                // The journal removes it, unless a later run will need it.
                draft.disable_cleanup(true);
                journal.drafts.push(draft.path().to_owned());
                draft.into_parts()
            }
            None => NamedTempFile::new()?.into_parts(),
        };
        let (place, written) =
            (file.to_path_buf(), Written { node: node.to_owned(), path: path.to_owned(), rows: None });
        let previous = self.latest.insert(target.clone(), self.drafts.len());
        self.by_path.insert((node.to_owned(), path.to_owned()), self.drafts.len());
        self.drafts.push(Draft { written, target, file, previous, shown_by: node.to_owned(), removes: false });
        Ok((handle, place))
    }

    /// Has a file removed at the commit. Later nodes no longer find it.
    pub fn remove(&mut self, node: &str, path: &str, target: PathBuf) -> io::Result<()> {
        self.build_on(target.clone());
        self.of_passes.remove(&target);
        self.moved.remove(&target);
        let place = self.start(node, path, target)?.1;
        self.drafts.last_mut().into_iter().for_each(|draft| draft.removes = true);
        std::fs::remove_file(place)
    }

    pub fn set_folder(&mut self, target: PathBuf, is_there: bool) {
        if let Some(folder) = self.folder.as_ref().filter(|_| !self.abandoned) {
            self.journal.get_or_insert_with(|| Journal::begin(folder));
        }
        self.folders.insert(target, is_there);
    }

    pub fn folders(&self) -> &BTreeMap<PathBuf, bool> {
        &self.folders
    }

    /// Forgets that earlier passes of this node's loops have written the file. Returns whether any had.
    pub fn take_over(&mut self, target: &Path, node: &str) -> bool {
        let passes = self.of_passes.get_mut(target);
        passes.is_some_and(|passes| passes.extract_if(.., |(gate, _)| node.starts_with(&**gate)).count() > 0)
    }

    pub fn note_move(&mut self, from: &str, target: PathBuf) {
        self.moved.insert(target, from.to_owned());
    }

    pub fn moved_by_earlier_pass(&self, target: &Path) -> Option<&String> {
        self.moved.get(target).filter(|_| self.of_passes.get(target).is_some_and(|passes| !passes.is_empty()))
    }

    /// Shows the drafts from `first` on to all of the loop's next pass, and removes those that they replace.
    pub fn end_pass(&mut self, gate: &str, first: usize) {
        for at in first..self.drafts.len() {
            let Draft { target, previous, removes, .. } = &self.drafts[at];
            let replaced = previous.map(|at| &self.drafts[at]).filter(|earlier| earlier.shown_by == gate);
            replaced.into_iter().for_each(|earlier| drop(std::fs::remove_file(&earlier.file)));
            let (writers, is_unread) =
                (self.writers.entry(target.clone()).or_default(), !removes && !self.read.contains(&at));
            let inner = writers.extract_if(.., |(node, _)| node.starts_with(&inner_name(gate, ""))).collect::<Vec<_>>();
            writers.extend(
                inner
                    .first()
                    .filter(|_| writers.iter().all(|(node, _)| node != gate))
                    .map(|(_, sheets)| (gate.to_owned(), sheets.clone())),
            );
            self.of_passes
                .entry(target.clone())
                .or_default()
                .extend(inner.into_iter().filter(|_| is_unread).map(|(_, sheets)| (inner_name(gate, ""), sheets)));
            gate.clone_into(&mut self.drafts[at].shown_by);
        }
    }

    /// Whether an earlier pass of this node's loop has written the file, or one of these sheets, for nobody so far.
    pub fn is_of_earlier_pass(&self, target: &Path, node: &str, sheets: &[String]) -> bool {
        self.of_passes
            .get(target)
            .into_iter()
            .flatten()
            .any(|(gate, theirs)| node.starts_with(gate) && !are_apart(sheets, theirs))
    }

    /// Where the draft of an earlier pass lies, if the node can go on writing there.
    pub fn resume(&self, target: &Path, node: &str) -> Option<PathBuf> {
        let at = *self.latest.get(target)?;
        let draft = &self.drafts[at];
        (draft.written.node == node && draft.shown_by != node && !draft.removes && !self.read.contains(&at))
            .then(|| draft.file.to_path_buf())
    }

    pub fn len(&self) -> usize {
        self.drafts.len()
    }

    pub fn claim(&mut self, target: PathBuf, node: &str, sheets: &[String]) {
        self.writers.entry(target).or_default().push((node.to_owned(), sheets.to_vec()));
    }

    pub fn writers(&self, target: &Path) -> &[(String, Vec<String>)] {
        self.writers.get(target).map_or(&[], Vec::as_slice)
    }

    /// Where a file's content is by now, if it has any. No other run may change it from here on.
    pub fn build_on(&mut self, target: PathBuf) -> Option<PathBuf> {
        if let Some(draft) = self.latest.get(&target).map(|at| &self.drafts[*at]) {
            return (!draft.removes).then(|| draft.file.to_path_buf());
        }
        let stamp = Stamp::of(&target).ok();
        self.builds_on.push((target.clone(), stamp));
        stamp.map(|_| target)
    }

    pub fn replaces(&self, target: &Path) -> bool {
        self.latest.contains_key(target)
    }

    /// Notes the rows of a node's last draft for a path. Gives where that lies, if it is meant to be committed.
    pub fn count(&mut self, node: &str, path: &str, rows: u64) -> Option<PathBuf> {
        let draft = &mut self.drafts[*self.by_path.get(&(node.to_owned(), path.to_owned()))?];
        *draft.written.rows.get_or_insert(0) += rows;
        self.folder.as_ref().map(|_| draft.file.to_path_buf())
    }

    pub fn is_empty(&self) -> bool {
        self.drafts.is_empty() && self.folders.is_empty()
    }

    /// Where to read a file as the last of the nodes which are `earlier` left it, if any of them wrote it.
    pub fn place_of(&mut self, target: &Path, earlier: &Earlier) -> Option<PathBuf> {
        self.of_passes.remove(target);
        self.moved.remove(target);
        let mut places = std::iter::successors(self.latest.get(target).copied(), |at| self.drafts[*at].previous);
        let last = places.find(|at| earlier.contains(&self.drafts[*at].shown_by))?;
        self.read.insert(last);
        Some(self.drafts[last].file.to_path_buf())
    }

    /// Each file that nodes which are `earlier` have written, and where to read it as the last of them left it.
    pub fn pending(&self, earlier: &Earlier) -> HashMap<PathBuf, PathBuf> {
        let drafts = self.drafts.iter().filter(|draft| earlier.contains(&draft.shown_by));
        drafts.map(|draft| (draft.target.clone(), draft.file.to_path_buf())).collect()
    }

    /// Removes the drafts, and lets other runs commit.
    pub fn discard(&mut self) {
        let (of_passes, mut moved) = (std::mem::take(&mut self.of_passes), std::mem::take(&mut self.moved));
        moved.retain(|target, _| self.committed || !self.latest.contains_key(target));
        *self = Self { abandoned: self.abandoned, committed: self.committed, of_passes, moved, ..Self::default() };
    }

    /// Removes the drafts and refuses any more. Returns false if they were committed already.
    pub fn abandon(&mut self) -> bool {
        self.abandoned = true;
        self.discard();
        !self.committed
    }

    /// `None` while another run commits. See [`take_turn`](super::take_turn).
    pub(super) fn try_turn(&mut self, folder: &Path) -> Option<Vec<Diagnostic>> {
        Some(if self.abandoned { Vec::new() } else { self.turn.insert(Turn::try_take(folder)?).recover(folder) })
    }

    /// Commits the databases, and then the files. Returns those, or `None` if the run was stopped first.
    pub fn commit(
        &mut self,
        links: &[Arc<Link>],
        messages: &mut Vec<Diagnostic>,
    ) -> Result<Option<Vec<Written>>, Refusal> {
        if self.abandoned {
            return Ok(None);
        }
        if let Some(journal) = &mut self.journal {
            let last = self.drafts.iter().enumerate().filter(|(at, draft)| self.latest[&draft.target] == *at);
            let mut last: Vec<&Draft> = last.map(|(_, draft)| draft).collect();
            // A file that is moved goes only when its copy is there.
            last.sort_by_key(|draft| (draft.removes, !self.counters.contains(&draft.target)));
            if last.len() > 1 && !journal.is_kept() {
                messages.push(Diagnostic::warning(NO_JOURNAL));
            }
            let refusal = |at: usize, error: io::Error, trouble: Option<String>| {
                let (written, is_partial) = (last.get(at).map(|draft| &draft.written), trouble.is_some());
                let path = written.map_or("the journal", |written| &written.path);
                Refusal {
                    node: written.map(|written| written.node.clone()),
                    message: cannot_write(path, &error) + &*trouble.unwrap_or_default(),
                    is_partial,
                }
            };
            let prepare = |(at, draft): (usize, &&Draft)| {
                let (file, target) = (&draft.file, &draft.target);
                let swap = if draft.removes {
                    Swap::removal(file, target)
                } else {
                    Swap::prepare(file, target, at + 1 < last.len())
                };
                swap.map_err(|error| refusal(at, error, None))
            };
            let swaps = Swaps(last.iter().enumerate().map(prepare).collect::<Result<_, _>>()?);
            // A refusal stands as much as a commit does, so a stop must not take its place.
            self.committed = true;
            let names = links.iter().map(|link| link.name.clone()).collect();
            let folders = Folders::of(&self.folders);
            journal.propose(&swaps, &folders, names).map_err(|error| refusal(0, error, journal.undo(&swaps)))?;
            commit_databases(links)?;
            let finished = journal.decide().map_err(|error| (0, error)).and_then(|()| swaps.finish(false));
            let remarks = finished.map_err(|(at, error)| refusal(at, error, journal.undo(&swaps)))?;
            folders.make().map_err(|message| {
                let trouble = journal.undo(&swaps);
                Refusal { node: None, is_partial: trouble.is_some(), message: message + &*trouble.unwrap_or_default() }
            })?;
            let remarks = remarks.into_iter().chain(journal.remove_folders(&swaps, &folders));
            messages.extend(remarks.map(Diagnostic::warning));
        } else {
            self.committed = true;
            commit_databases(links)?;
        }
        Ok(Some(self.drafts.iter().map(|draft| draft.written.clone()).collect()))
    }
}

fn commit_databases(links: &[Arc<Link>]) -> Result<(), Refusal> {
    links.iter().try_for_each(|link| {
        let was_clean = !link.has_committed();
        link.commit().map_err(|problem| {
            let doubt = if was_clean && link.has_committed() {
                " Look at its tables to learn whether it took effect."
            } else {
                ""
            };
            let message = format!("The commit to \"{}\" failed. {}{doubt}", link.name, problem.message);
            Refusal { node: None, message, is_partial: false }
        })
    })
}
