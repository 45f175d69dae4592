//! Opening and saving packages.

use std::path::{Path, PathBuf};

use super::app::Designer;
use super::commands::Command;
use super::dialogs::{Dialog, PathQuestion};
use super::editor::Editor;
use super::examples;
use super::workspace::{Selection, Workspace};
use crate::nodes;
use crate::package::Document;
use crate::paths::{self, EXTENSION, is_package};

const MOST_RECENT: usize = 8;

impl Designer {
    /// Opens a package, or starts one that reads a data file.
    pub(super) fn open_file(&mut self, path: &Path) {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let opened = if is_package(&path) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let document = Document::load(&path).map_err(|problem| problem.in_file(&name).replacen("error: ", "", 1));
            document.map(|document| Workspace::new(document, Some(path.clone())))
        } else {
            nodes::package_for_data(&path.to_string_lossy()).map(|(document, node)| {
                let mut workspace = Workspace::new(document, None);
                workspace.selection = Selection::of(&node);
                workspace
            })
        };
        match opened {
            Ok(workspace) => {
                workspace.path().into_iter().for_each(|path| self.remember(path));
                self.editor = Some(Editor::new(workspace));
            }
            Err(message) => {
                self.recent.retain(|recent| *recent != path || path.exists());
                self.dialog = Some(Dialog::Trouble("The package cannot be opened", message));
            }
        }
    }

    pub(super) fn open_example(&mut self, name: &str) {
        match examples::install(&self.host.home, name) {
            Ok(path) => self.open_file(&path),
            Err(error) => {
                let message =
                    format!("Cannot copy the examples to {}: {}.", self.host.home.display(), paths::explain(&error));
                self.dialog = Some(Dialog::Trouble("The example cannot be opened", message));
            }
        }
    }

    fn remember(&mut self, path: &Path) {
        self.recent.retain(|recent| recent != path);
        self.recent.insert(0, path.to_owned());
        self.recent.truncate(MOST_RECENT);
    }

    /// Saves, and if that works does `then`.
    pub(super) fn save(&mut self, then: Option<Command>, context: &egui::Context) {
        let Some(workspace) = self.workspace() else { return };
        match workspace.path().map(Path::to_owned) {
            Some(path) if workspace.changed_on_disk() => {
                self.dialog =
                    Some(Dialog::Replace { path, why: "was changed by another program since you opened it", then });
            }
            Some(path) => self.save_to(&path, then, context),
            None => self.ask_for_path(true, then, context),
        }
    }

    pub(super) fn save_to(&mut self, path: &Path, then: Option<Command>, context: &egui::Context) {
        match self.editor.as_mut().map(|editor| editor.workspace.save_as(path)) {
            Some(Ok(())) => {
                self.remember(path);
                then.into_iter().for_each(|command| self.request(command, context));
            }
            Some(Err(message)) => self.dialog = Some(Dialog::Trouble("The package was not saved", message)),
            None => {}
        }
    }

    pub(super) fn ask_for_path(&mut self, to_save: bool, then: Option<Command>, context: &egui::Context) {
        let own = self.workspace().and_then(Workspace::path).map(Path::to_owned);
        // A new package most likely belongs beside its data.
        let source = self.workspace().and_then(|workspace| {
            workspace
                .plan
                .nodes
                .values()
                .find_map(|planned| Some(workspace.plan.folder.join(planned.files(false).first()?.1)))
        });
        let near = own.clone().or(source.filter(|_| to_save)).or(self.recent.first().filter(|_| !to_save).cloned());
        let folder = near.map_or_else(|| std::env::current_dir().unwrap_or_default(), |file| paths::folder_of(&file));
        let suggestion =
            if to_save { own.unwrap_or_else(|| folder.join(format!("package.{EXTENSION}"))) } else { folder.join("") };
        self.dialog =
            Some(Dialog::Path(PathQuestion::new(to_save, suggestion, folder, then, &self.host.picker, context)));
    }

    /// Acts on a path that was typed, or `picked` in a system dialog, which has asked about replacing it already.
    pub(super) fn use_path(
        &mut self,
        question: PathQuestion,
        mut path: PathBuf,
        picked: bool,
        context: &egui::Context,
    ) {
        if !question.to_save {
            return self.request(Command::OpenFile(path), context);
        }
        let confirmed = picked && is_package(&path);
        if !is_package(&path) {
            path.as_mut_os_string().push(format!(".{EXTENSION}"));
        }
        if self.workspace().and_then(Workspace::path) == Some(&path) {
            self.save(question.then, context);
        } else if path.exists() && !confirmed {
            self.dialog = Some(Dialog::Replace { path, why: "exists already", then: question.then });
        } else {
            self.save_to(&path, question.then, context);
        }
    }
}
