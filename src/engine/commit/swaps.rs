//! Renames drafts to their targets, or back. Either can be cut off anywhere, and then be done again from the start.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::formats::Stamp;
use crate::paths;
use crate::replacing::{self, sync_folder};
use crate::values::format::some_quoted;

/// What tells one content of a file from another, and survives a rename. `None` where there is no file.
type Version = Option<(u64, Option<SystemTime>)>;

fn version(path: &Path) -> Version {
    Stamp::of(path).ok().map(|stamp| (stamp.length, stamp.modified))
}

pub fn backup_of(draft: &Path) -> PathBuf {
    draft.with_extension("old")
}

#[derive(Serialize, Deserialize)]
pub struct Swap {
    /// Any name can be stored as these.
    draft: OsString,
    target: OsString,
    old: Version,
    new: Version,
    /// The old file has other names, which are to get the new content too.
    has_links: bool,
}

impl Swap {
    /// Makes sure that the target can be replaced. If it `may_be_undone`, keeps the old file under a hidden name.
    pub fn prepare(draft: &Path, target: &Path, may_be_undone: bool) -> io::Result<Self> {
        let existing = replacing::check_replaceable(target)?;
        replacing::check_unlocked(target)?;
        let has_links = existing.as_ref().is_some_and(replacing::has_links);
        let swap =
            Self { draft: draft.into(), target: target.into(), old: version(target), new: version(draft), has_links };
        if swap.new.is_none() {
            return Err(io::Error::other("its temporary file was removed during the run"));
        }
        match existing.filter(|_| may_be_undone || has_links) {
            Some(_) if has_links => fs::hard_link(target, swap.backup())?,
            // Some file systems have no hard links.
            Some(old) if fs::hard_link(target, swap.backup()).is_err() => {
                fs::copy(target, swap.backup())?;
                let copy = OpenOptions::new().write(true).open(swap.backup())?;
                copy.set_modified(old.modified()?).and_then(|()| copy.sync_all())?;
            }
            _ => {}
        }
        Ok(swap)
    }

    /// One that only takes the target away, to where the old file of any other would be kept.
    pub fn removal(draft: &Path, target: &Path) -> io::Result<Self> {
        replacing::check_unlocked(target)?;
        Ok(Self { draft: draft.into(), target: target.into(), old: version(target), new: None, has_links: false })
    }

    fn has_begun(&self) -> bool {
        if self.new.is_some() { !self.draft().exists() } else { self.backup().exists() }
    }

    fn carry_out(&self) -> io::Result<()> {
        if self.new.is_none() {
            return fs::rename(self.target(), self.backup());
        }
        self.target().parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(self.draft(), self.target())
    }

    pub fn with_paths(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        Self { draft: change(self.draft()).into(), target: change(self.target()).into(), ..*self }
    }

    /// Whether its draft has the name of one of a run's.
    pub fn is_own(&self, prefix: &str) -> bool {
        paths::name(self.draft()).starts_with(prefix)
    }

    fn draft(&self) -> &Path {
        Path::new(&self.draft)
    }

    pub fn target(&self) -> &Path {
        Path::new(&self.target)
    }

    fn backup(&self) -> PathBuf {
        backup_of(self.draft())
    }

    /// The folders that had to be made for the target, the innermost first.
    fn new_folders(&self) -> impl Iterator<Item = &Path> {
        self.target().ancestors().skip(1).take_while(|folder| !self.draft().starts_with(folder))
    }

    fn is_done(&self) -> bool {
        !self.draft().exists() && version(self.target()) == self.new
    }

    /// Gives the new content to the old file, and that its name back. Under the target's name it is whole all along.
    fn relink(&self) -> io::Result<()> {
        let (mut new, mut old) = (File::open(self.target())?, OpenOptions::new().write(true).open(self.backup())?);
        let (length, modified) = self.new.unwrap_or_default();
        let shared = length.min(self.old.unwrap_or_default().0);
        let mut copy = |start: u64, end: u64, old: &mut File| {
            new.seek(SeekFrom::Start(start)).and_then(|_| old.seek(SeekFrom::Start(start)))?;
            io::copy(&mut (&mut new).take(end - start), old)
        };
        // What needs more room comes first, so that a full disk leaves the old content as it is.
        copy(shared, length, &mut old).inspect_err(|_| drop(old.set_len(shared)))?;
        copy(0, shared, &mut old)?;
        old.set_len(length)?;
        modified.into_iter().for_each(|modified| drop(old.set_modified(modified)));
        old.sync_all()?;
        fs::rename(self.backup(), self.target())
    }
}

#[derive(Default)]
pub struct Swaps(pub Vec<Swap>);

impl Swaps {
    pub fn names(&self, base: &Path) -> String {
        some_quoted(
            self.0.iter().map(|swap| swap.target().strip_prefix(base).unwrap_or(swap.target()).to_string_lossy()),
        )
    }

    /// None has begun, and others have been at the targets. What the drafts were made of may then no longer hold.
    pub fn is_overtaken(&self) -> bool {
        !self.0.iter().any(Swap::has_begun) && self.0.iter().any(|swap| version(swap.target()) != swap.old)
    }

    fn sync(&self) {
        let folders = self.0.iter().flat_map(|swap| swap.new_folders().chain(swap.draft().parent()));
        folders.collect::<BTreeSet<_>>().into_iter().for_each(sync_folder);
    }

    /// Returns what a user should know, or the swap that failed. If it `is_late`, others may have been at the targets.
    pub fn finish(&self, is_late: bool) -> Result<Vec<String>, (usize, io::Error)> {
        let mut remarks = Vec::new();
        for (at, swap) in self.0.iter().enumerate().filter(|(_, swap)| !swap.is_done()) {
            if is_late && version(swap.target()) != swap.old {
                remarks.push(format!("{} has been changed since, and is left as it is.", swap.target().display()));
                continue;
            }
            swap.carry_out().map_err(|error| (at, error))?;
        }
        self.sync();
        for swap in self.0.iter().filter(|swap| swap.has_links && swap.is_done() && swap.backup().exists()) {
            remarks.extend(swap.relink().err().map(|error| {
                let (name, why) = (swap.target().display(), paths::explain(&error));
                format!("{name} is written, but the other names that it had are not: {why}. Link them to it again.")
            }));
        }
        Ok(remarks)
    }

    /// Puts everything back, and says what could not be.
    pub fn undo(&self) -> Option<String> {
        let mut trouble = String::new();
        for swap in self.0.iter().rev() {
            let undone = match swap.old {
                _ if !swap.is_done() => Ok(()),
                Some(_) => fs::rename(swap.backup(), swap.target()),
                None => fs::remove_file(swap.target()),
            };
            // A file that was put back before can look just like the new one.
            if let Some(error) = undone.err().filter(|_| swap.old != swap.new || swap.backup().exists()) {
                let (name, why) = (swap.target().display(), paths::explain(&error));
                trouble += &format!(" {name} has its new content, and cannot be put back: {why}.");
            }
            swap.new_folders().for_each(|folder| drop(fs::remove_dir(folder)));
        }
        self.sync();
        Some(trouble).filter(|trouble| !trouble.is_empty())
    }
}
