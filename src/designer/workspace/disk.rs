//! The open package and its file, which other programs may change too.

use std::collections::HashSet;
use std::path::Path;

use super::{Snapshot, Workspace};
use crate::designer::gestures::{edit_each, move_to_folder};
use crate::designer::watcher::{News, watch};
use crate::diagnostic::Diagnostic;
use crate::engine::Plan;
use crate::formats::state;
use crate::package::{Document, Edit};
use crate::paths;

impl Workspace {
    pub fn saved(&self) -> &Document {
        &self.saved
    }

    /// A package whose file is gone or spoilt now exists only here.
    pub fn is_unsaved(&self) -> bool {
        self.document != self.saved || matches!(self.on_disk, Some(Err(_)))
    }

    /// Whether something else has changed the file since it was read or written here.
    pub fn changed_on_disk(&self) -> bool {
        self.path().and_then(|path| std::fs::read(path).ok()).is_some_and(|bytes| bytes != self.saved.text().as_bytes())
    }

    pub fn save_as(&mut self, path: &Path) -> Result<(), String> {
        let (from, to, is_first) = (self.plan.folder.clone(), paths::folder_of(path), self.path.is_none());
        let moved = |document: &Document| match is_first || from != to {
            true => move_to_folder(document, &from, &to, is_first),
            false => Ok(document.clone()),
        };
        let mut document = moved(&self.document)?;
        // Databases know it by its name, which without this would be the new file's.
        if !is_first
            && self.plan.package.name.is_none()
            && path.file_stem() != self.plan.file.file_stem()
            && self.unfolded().is_known_to_databases()
        {
            document = document
                .edited(&[Edit::SetHeader { key: "name", value: Some(self.plan.scope.package_name.clone()) }])?;
        }
        // Without its state, the copy would give the same keys and load the same rows again.
        if let Some(state) =
            self.unfolded().state_file().filter(|state| state.exists() && !state::file_of(path).exists())
        {
            let copied =
                std::fs::read(state).and_then(|content| crate::replacing::replace(&state::file_of(path), &content));
            copied.map_err(|error| paths::cannot_write(&paths::name(&state::file_of(path)), &error))?;
        }
        document.save(path).map_err(|error| format!("Cannot save {}: {}.", path.display(), paths::explain(&error)))?;
        // Earlier states must name the same files from the new folder, too.
        for Snapshot { document, .. } in self.undo.iter_mut().chain(&mut self.redo) {
            *document = moved(document)?;
        }
        // The runs so far were those of another file, and wrote beside that.
        if self.path().is_some_and(|own| own != path) || from != to {
            self.past_runs.clear();
            self.run.take_if(|run| !run.is_running());
        }
        (self.path, self.saved, self.typing_in) = (Some(path.to_owned()), document.clone(), None);
        (self.on_disk, self.watcher) = (None, None);
        self.load(document, path, &self.board.clone());
        Ok(())
    }

    /// Takes another text for the package, as one undo step.
    pub fn replace(&mut self, document: Document) {
        // Trust was given for the paths, databases, services and programs that the package had.
        if self.worker.session.trusted
            && !far_places(&document, &self.plan.file).is_subset(&far_places(&self.document, &self.plan.file))
        {
            self.trust(false);
        }
        self.undo.push(self.snapshot());
        (self.typing_in, self.redo) = (None, Vec::new());
        self.load(document.entered(self.document.inside()), &self.plan.file.clone(), &self.board.clone());
    }

    /// Answers a change on disk: takes the file's text, or else keeps this one to save over it.
    pub fn settle(&mut self, reload: bool) {
        if let Some(Ok(document)) = self.on_disk.take_if(|found| found.is_ok()) {
            self.saved = document.clone();
            if reload {
                self.replace(document);
                self.notice = Some(Diagnostic::note(
                    "The file was changed by another program, and is loaded again. Undo takes that back.",
                ));
            }
        }
    }

    pub(super) fn watch(&mut self, home: &Path, context: &egui::Context) {
        let Some(path) = &self.path else { return };
        for news in self.watcher.get_or_insert_with(|| watch(path.clone(), home.to_owned(), context)).answers() {
            match news {
                News::Runs(runs) => self.past_runs = runs,
                News::File(found) => {
                    self.on_disk = Some(found).filter(|found| found.as_ref() != Ok(&self.saved));
                    if self.document == self.saved && !context.text_edit_focused() {
                        self.settle(true);
                    }
                }
            }
            context.request_repaint();
        }
    }
}

/// What its settings would reach or start with every node switched on.
fn far_places(document: &Document, file: &Path) -> HashSet<String> {
    let document = document.entered(&[]);
    let on = edit_each(document.package(), &|_| true, &|node| vec![Edit::set(&node.name, "disabled", None)]);
    let plan = Plan::new(document.edited(&on).unwrap_or(document).package().clone(), file.to_owned(), &[]);
    let databases = plan.connections.values().map(|own| format!("{:?}", own.address));
    let reaching =
        plan.nodes.values().filter(|planned| planned.reach().is_some()).map(|planned| planned.settings.to_string());
    plan.paths().filter(|path| paths::is_network(path)).map(str::to_owned).chain(databases).chain(reaching).collect()
}
