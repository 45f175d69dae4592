//! What a run has done to the disk so far, in a hidden file of JSON lines that it keeps locked while it lives.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::folders::Folders;
use super::swaps::{Swap, Swaps, backup_of};
use crate::diagnostic::Diagnostic;
use crate::paths::{self, HIDDEN};
use crate::replacing::{abandoned, in_use, sync_folder};
use crate::values::format::some_quoted;

const FORMAT: u32 = 1;
const JOURNAL: &str = ".journal";
const LOCK: &str = ".flumen-commit.lock";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Format(u32),
    /// Drafts may lie there.
    Folder(OsString),
    Swaps(Vec<Swap>),
    /// They are made and removed after the swaps.
    Folders(Folders),
    /// All swaps are made, so their hidden files can go.
    Finished,
    /// These connections are about to commit.
    Databases(Vec<String>),
    /// The run has succeeded, so the swaps are to be finished. Without this, they are to be undone.
    Forward,
}

/// Journals lie beside the package, or with the user if they cannot be written there.
fn places(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::iter::once(paths::real(folder)).chain(paths::home().map(|home| home.join("journals")))
}

/// What `make` gives for the first place where it can.
fn in_a_place<T>(folder: &Path, make: impl Fn(&Path) -> io::Result<T>) -> Option<T> {
    let attempt = |(nth, place): (usize, PathBuf)| {
        (nth == 0 || paths::make_private_folder(&place).is_ok()).then(|| make(&place).ok())?
    };
    places(folder).enumerate().find_map(attempt)
}

pub struct Journal {
    /// `None` if there is no place for it. The run is then as safe as ever, unless it is killed.
    file: Option<(PathBuf, File)>,
    /// What the names of the run's hidden files start with.
    pub prefix: String,
    folders: BTreeSet<PathBuf>,
    /// Those that this process has made, for a folder that it may write in but not list.
    pub drafts: Vec<PathBuf>,
    /// Its length before the entry `Forward`.
    undecided: u64,
    /// A later run must go on from it.
    is_needed: bool,
}

fn prefix_for(journal: &Path) -> String {
    paths::name(&journal.with_extension("")) + "-"
}

impl Journal {
    pub fn begin(folder: &Path) -> Self {
        let name = format!("{HIDDEN}{:016x}", uuid::Uuid::new_v4().as_u64_pair().1);
        let file = in_a_place(folder, |place| {
            let mut builder = tempfile::Builder::new();
            builder.prefix(&name).rand_bytes(0).suffix(JOURNAL);
            let mut file = in_use(|| builder.make_in(place, |path| File::create_new(path)))?;
            write(file.as_file_mut(), &Entry::Format(FORMAT))?;
            Ok(file.keep().map(|(file, path)| (path, file))?)
        });
        Self::of(file, name + "-")
    }

    fn of(file: Option<(PathBuf, File)>, prefix: String) -> Self {
        Self { file, prefix, folders: BTreeSet::new(), drafts: Vec::new(), undecided: 0, is_needed: false }
    }

    pub fn is_kept(&self) -> bool {
        self.file.is_some()
    }

    /// Paths start from here where they can, so that they hold in a folder that has been moved.
    fn base(&self) -> &Path {
        self.file.as_ref().and_then(|(path, _)| path.parent()).unwrap_or(Path::new(""))
    }

    fn add(&mut self, entry: &Entry) -> io::Result<()> {
        self.file.iter_mut().try_for_each(|(_, file)| write(file, entry))
    }

    /// Comes before any hidden file is made in the folder.
    pub fn note_folder(&mut self, folder: &Path) -> io::Result<()> {
        if !self.folders.contains(folder) {
            self.add(&Entry::Folder(folder.strip_prefix(self.base()).unwrap_or(folder).into()))?;
            self.folders.insert(folder.to_owned());
        }
        Ok(())
    }

    /// Comes before anything is committed.
    pub fn propose(&mut self, swaps: &Swaps, folders: &Folders, databases: Vec<String>) -> io::Result<()> {
        let base = self.base().to_owned();
        self.folders.iter().chain([&base]).for_each(|folder| sync_folder(folder));
        let relative =
            swaps.0.iter().map(|swap| swap.with_paths(|path| path.strip_prefix(&base).unwrap_or(path).into()));
        self.add(&Entry::Swaps(relative.collect()))?;
        if !folders.is_empty() {
            self.add(&Entry::Folders(folders.with_paths(|path| path.strip_prefix(&base).unwrap_or(path).into())))?;
        }
        if !databases.is_empty() {
            self.add(&Entry::Databases(databases))?;
            self.file.iter().try_for_each(|(_, file)| file.sync_all())?;
        }
        self.undecided = self.file.as_mut().map_or(Ok(0), |(_, file)| file.stream_position())?;
        Ok(())
    }

    /// From here on the swaps will be finished, by this process or another.
    pub fn decide(&mut self) -> io::Result<()> {
        self.add(&Entry::Forward)?;
        self.file.iter().try_for_each(|(_, file)| file.sync_all())
    }

    /// Takes the decision back, which needs no room on the disk, and undoes the swaps. Says what could not be undone.
    pub fn undo(&mut self, swaps: &Swaps) -> Option<String> {
        self.file.iter().for_each(|(_, file)| drop(file.set_len(self.undecided).and_then(|()| file.sync_all())));
        let trouble = swaps.undo();
        self.is_needed = trouble.is_some();
        let retry = self
            .file
            .as_ref()
            .map(|(path, _)| format!(" The next run tries again, unless you delete {}.", path.display()));
        trouble.map(|trouble| trouble + &*retry.unwrap_or_default())
    }

    /// Comes last, since the run's hidden files may lie in them. Says which stay.
    pub fn remove_folders(&mut self, swaps: &Swaps, folders: &Folders) -> Vec<String> {
        if folders.is_empty() {
            return Vec::new();
        }
        let _ = self.add(&Entry::Finished);
        self.remove_hidden_files();
        folders.remove(&swaps.0.iter().map(Swap::target).collect::<Vec<_>>())
    }

    /// Returns whether all are gone.
    fn remove_hidden_files(&self) -> bool {
        let is_own = |file: &PathBuf| paths::name(file).starts_with(&self.prefix);
        let left_in = |folder: &PathBuf| -> Vec<PathBuf> {
            let known = self.drafts.iter().filter(|draft| draft.parent() == Some(folder));
            match fs::read_dir(folder) {
                Ok(files) => files.flatten().map(|file| file.path()).filter(is_own).collect(),
                Err(_) => {
                    known.flat_map(|draft| [draft.clone(), backup_of(draft)]).filter(|own| own.exists()).collect()
                }
            }
        };
        let left: Vec<PathBuf> = self.folders.iter().flat_map(left_in).collect();
        left.par_iter().filter(|file| fs::remove_file(file).is_err()).count() == 0
    }

    /// Takes over that of a process which has ended. Returns what to say of it.
    fn resume(path: PathBuf, file: File) -> Vec<Diagnostic> {
        let (text, prefix) = (io::read_to_string(&file).unwrap_or_default(), prefix_for(&path));
        let base = path.with_file_name("");
        let mut journal = Self::of(Some((path, file)), prefix);
        let (mut swaps, mut is_decided, mut databases) = (Swaps::default(), false, Vec::new());
        let (mut folders, mut is_finished) = (Folders::default(), false);
        for line in text.split_inclusive('\n') {
            match serde_json::from_str(line) {
                Ok(Entry::Format(FORMAT)) => {}
                Ok(Entry::Format(_)) => {
                    journal.is_needed = true;
                    return vec![Diagnostic::error(
                        "A run of a newer Flumen was cut off here. Run it again with that one.",
                    )];
                }
                Ok(Entry::Folder(folder)) => drop(journal.folders.insert(base.join(folder))),
                Ok(Entry::Swaps(own)) => {
                    swaps.0 = own.iter().map(|swap| swap.with_paths(|path| base.join(path))).collect()
                }
                Ok(Entry::Folders(own)) => folders = own.with_paths(|path| base.join(path)),
                Ok(Entry::Finished) => is_finished = true,
                Ok(Entry::Databases(names)) => databases = names,
                Ok(Entry::Forward) => is_decided = true,
                Err(_) => break,
            }
            journal.undecided += if is_decided { 0 } else { line.len() as u64 };
        }
        swaps.0.retain(|swap| swap.is_own(&journal.prefix));
        let (cut_off, names) = ("An earlier run was cut off", swaps.names(&base));
        let finish = || if is_finished { Ok(Vec::new()) } else { swaps.finish(true) };
        let failure = match (is_finished || is_decided && !swaps.is_overtaken()).then(finish) {
            Some(Ok(mut remarks)) => {
                remarks.extend(folders.make().err());
                remarks.extend(journal.remove_folders(&swaps, &folders));
                let message = format!("{cut_off} while it put its files in place. That is finished now: {names}.");
                return std::iter::once(message).chain(remarks).map(Diagnostic::warning).collect();
            }
            Some(Err((at, error))) => {
                format!(" {}", paths::cannot_write(&swaps.0[at].target().to_string_lossy(), &error))
            }
            None if swaps.0.is_empty() => {
                return vec![Diagnostic::note(format!(
                    "{cut_off} before it changed any file. What it had written is removed."
                ))];
            }
            None => String::new(),
        };
        let failure = match &databases[..] {
            [] => failure,
            _ => format!("{failure} Its commit to {} may have taken effect.", some_quoted(&databases)),
        };
        vec![match journal.undo(&swaps) {
            Some(trouble) => Diagnostic::error(format!("{cut_off} while it put its files in place.{failure}{trouble}")),
            None => Diagnostic::warning(format!("{cut_off}.{failure} It has not changed its files: {names}.")),
        }]
    }
}

fn write(file: &mut File, entry: &Entry) -> io::Result<()> {
    file.write_all((serde_json::to_string(entry)? + "\n").as_bytes())
}

impl Drop for Journal {
    /// Removes the run's hidden files, and only then itself.
    fn drop(&mut self) {
        if !self.is_needed && self.remove_hidden_files() {
            self.file.iter().for_each(|(path, _)| drop(fs::remove_file(path)));
        }
    }
}

pub fn any_abandoned(folder: &Path) -> bool {
    places(folder).any(|place| place.join(LOCK).exists() || !abandoned(&place, JOURNAL).is_empty())
}

/// The right to commit. Without a place for its file, or where files have no locks, every run has it.
pub struct Turn(Option<(PathBuf, same_file::Handle)>);

impl Turn {
    /// `None` while another run has it.
    pub fn try_take(folder: &Path) -> Option<Self> {
        let open = |place: &Path| {
            let file = OpenOptions::new().write(true).create(true).truncate(false).open(place.join(LOCK));
            // It may be another user's.
            let file = file.or_else(|_| File::open(place.join(LOCK)))?;
            Ok((place.join(LOCK), same_file::Handle::from_file(file)?))
        };
        let Some((path, file)) = in_a_place(folder, open) else { return Some(Self(None)) };
        let is_free = !matches!(file.as_file().try_lock(), Err(TryLockError::WouldBlock));
        // The run before has removed the file, and a third may have made another.
        (is_free && same_file::Handle::from_path(&path).is_ok_and(|now| now == file)).then(|| Self(Some((path, file))))
    }

    pub fn recover(&self, folder: &Path) -> Vec<Diagnostic> {
        let left = places(folder).flat_map(|place| abandoned(&place, JOURNAL));
        left.flat_map(|(path, file)| Journal::resume(path, file)).collect()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.iter().for_each(|(path, _)| drop(fs::remove_file(path)));
    }
}
