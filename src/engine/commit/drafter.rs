//! Starts the files of one node. Some are named by the data, so only now is it known that no two nodes write the same.

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};

use super::drafts::are_apart;
use crate::diagnostic::Diagnostic;
use crate::engine::Control;
use crate::engine::earlier::Earlier;
use crate::formats::{Flusher, Outlet};
use crate::nodes::Drafting;
use crate::paths::{self, cannot_write};

pub struct Drafter {
    pub control: Control,
    pub folder: PathBuf,
    pub flusher: Flusher,
    pub node: String,
    /// The nodes whose files it may write again.
    pub earlier: Earlier,
}

impl Drafter {
    fn target(&self, path: &str) -> PathBuf {
        paths::real(&self.folder.join(path))
    }

    fn refuse_to_repeat(&self, path: &str, sheets: &[String]) -> Result<(), Diagnostic> {
        if !self.control.drafts().is_of_earlier_pass(&self.target(path), &self.node, sheets) {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "This would replace what an earlier pass wrote to {path}. Put a parameter of the loop into the name, append, or send the rows to an output node and write them after the loop."
        )))
    }

    /// Makes sure that no node is at the file which neither comes before this one nor keeps to other sheets.
    fn claim(&self, target: &Path, path: &str, sheets: &[String]) -> Result<(), Diagnostic> {
        let mut drafts = self.control.drafts();
        let is_rival = |(other, theirs): &&(String, Vec<String>)| {
            *other != self.node && !self.earlier.contains(other) && !are_apart(sheets, theirs)
        };
        if let Some((other, _)) = drafts.writers(target).iter().find(is_rival) {
            return Err(Diagnostic::error(writes_too(other, path, !sheets.is_empty())));
        }
        drafts.claim(target.to_owned(), &self.node, sheets);
        Ok(())
    }

    fn draft(&self, path: &str, sheets: &[String]) -> Result<(File, PathBuf), Diagnostic> {
        let target = self.target(path);
        self.claim(&target, path, sheets)?;
        self.control
            .drafts()
            .start(&self.node, path, target)
            .map_err(|error| Diagnostic::error(cannot_write(path, &error)))
    }
}

pub fn writes_too(other: &str, path: &str, has_sheets: bool) -> String {
    let what = if has_sheets { "sheet" } else { "file" };
    format!("\"{other}\" writes {path} too. Choose another {what}, or put one after the other.")
}

impl Drafting for Drafter {
    fn start(&self, path: &str) -> Result<(File, PathBuf), Diagnostic> {
        self.refuse_to_repeat(path, &[]).and_then(|()| self.draft(path, &[]))
    }

    fn resume(&self, path: &str) -> Option<PathBuf> {
        self.control.drafts().resume(&self.target(path), &self.node)
    }

    fn remove(&self, path: &str) -> Result<(), Diagnostic> {
        // Of a link, it is the link that goes.
        let file = self.folder.join(path);
        let target = paths::real(&file.with_file_name("")).join(file.file_name().unwrap_or_default());
        self.claim(&target, path, &[])?;
        let removed = self.control.drafts().remove(&self.node, path, target);
        removed.map_err(|error| Diagnostic::error(format!("Cannot remove {path}: {}.", paths::explain(&error))))
    }

    fn extend(&self, path: &str, sheets: &[String]) -> Result<(PathBuf, Option<PathBuf>), Diagnostic> {
        if !sheets.is_empty() {
            self.refuse_to_repeat(path, sheets)?;
        }
        let earlier = self.control.drafts().build_on(self.target(path));
        Ok((self.draft(path, sheets)?.1, earlier))
    }

    fn set_folder(&self, path: &str, is_there: bool) {
        self.control.drafts().set_folder(self.target(path), is_there);
    }

    fn take_over(&self, path: &str) -> bool {
        self.control.drafts().take_over(&self.target(path), &self.node)
    }

    fn note_move(&self, from: &str, path: &str) {
        self.control.drafts().note_move(from, self.target(path));
    }

    fn moved_by_earlier_pass(&self, path: &str) -> Option<String> {
        self.control.drafts().moved_by_earlier_pass(&self.target(path)).cloned()
    }

    fn outlet(&self, place: PathBuf) -> Outlet {
        Outlet::new(place, self.flusher.clone())
    }

    fn seal(&self, path: &str, rows: u64) -> Result<(), Diagnostic> {
        let place = self.control.drafts().count(&self.node, path, rows);
        let synced = place.map(|place| OpenOptions::new().write(true).open(place)?.sync_all());
        synced
            .transpose()
            .and_then(|_| self.flusher.wait())
            .map_err(|error| Diagnostic::error(cannot_write(path, &error)))
    }
}
