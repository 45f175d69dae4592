//! Starts the files of one node. Some are named by the data, so only now is it known that no two nodes write the same.

use std::fs::{File, OpenOptions};
use std::path::PathBuf;

use super::drafts::are_apart;
use crate::engine::Control;
use crate::engine::earlier::Earlier;
use crate::formats::{Flusher, Outlet};
use crate::nodes::Drafting;
use crate::package::Diagnostic;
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
    fn draft(&self, path: &str, sheets: &[String]) -> Result<(File, PathBuf), Diagnostic> {
        let (target, mut drafts) = (paths::real(&self.folder.join(path)), self.control.drafts());
        let is_rival = |(other, theirs): &&(String, Vec<String>)| {
            *other != self.node && !self.earlier.contains(other) && !are_apart(sheets, theirs)
        };
        if let Some((other, _)) = drafts.writers(&target).iter().find(is_rival) {
            return Err(Diagnostic::error(writes_too(other, path, !sheets.is_empty())));
        }
        let started = drafts.start(&self.node, path, target.clone());
        drafts.claim(target, &self.node, sheets);
        started.map_err(|error| Diagnostic::error(cannot_write(path, &error)))
    }
}

pub fn writes_too(other: &str, path: &str, has_sheets: bool) -> String {
    let what = if has_sheets { "sheet" } else { "file" };
    format!("\"{other}\" writes {path} too. Choose another {what}, or put one after the other.")
}

impl Drafting for Drafter {
    fn start(&self, path: &str) -> Result<(File, PathBuf), Diagnostic> {
        self.draft(path, &[])
    }

    fn extend(&self, path: &str, sheets: &[String]) -> Result<(PathBuf, Option<PathBuf>), Diagnostic> {
        let earlier = self.control.drafts().build_on(paths::real(&self.folder.join(path)));
        Ok((self.draft(path, sheets)?.1, earlier))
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
