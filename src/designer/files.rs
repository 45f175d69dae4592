//! Opening and saving packages.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::app::Designer;
use super::commands::Command;
use super::dialogs::Dialog;
use super::editor::Editor;
use super::exports;
use super::job::Job;
use super::path_question::{PathQuestion, Purpose};
use super::project::ProjectImport;
use super::recovery::Unsaved;
use super::repointing::{RepointForm, Repointing};
use super::selection::Selection;
use super::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::dtsx::{self, Imported};
use crate::examples;
use crate::nodes;
use crate::package::Document;
use crate::paths::{self, EXTENSION, is_package};

const MOST_RECENT: usize = 8;

/// A package that is being read, perhaps from a slow drive.
pub struct Opening {
    pub path: PathBuf,
    pub started: Instant,
    /// It fails with a message, and whether the file is there at all.
    job: Job<Result<Opened, (String, bool)>>,
}

enum Opened {
    Package(Document),
    Imported(Document),
    /// With its folder.
    Project(Vec<Imported>, PathBuf),
}

/// Whether it is opened, where a data file would be added.
pub fn is_openable(path: &Path) -> bool {
    is_package(path) || dtsx::is_source(path)
}

fn load(file: &Path) -> Result<Opened, String> {
    let explain = |problem: Diagnostic| problem.in_file(&paths::name(file)).replacen("error: ", "", 1);
    Document::load(file).map(Opened::Package).map_err(explain)
}

fn import(path: &Path) -> Result<Opened, String> {
    let mut all = dtsx::import(path)?;
    if dtsx::is_project(path) && !all.is_empty() {
        return Ok(Opened::Project(all, if path.is_dir() { path.to_owned() } else { paths::folder_of(path) }));
    }
    let only = all.pop().ok_or_else(|| format!("There is no SSIS package in {}.", path.display()))?;
    Ok(Opened::Imported(only.outcome?.document))
}

impl Designer {
    fn start_opening(&mut self, path: PathBuf, read: fn(&Path) -> Result<Opened, String>, context: &egui::Context) {
        let file = path.clone();
        let job = Job::start(context, move |answer, _| answer(read(&file).map_err(|why| (why, file.exists()))));
        self.dialog = Some(Dialog::Opening(Opening { path, job, started: Instant::now() }));
    }

    pub(super) fn import_project(&mut self, path: &Path, context: &egui::Context) {
        self.start_opening(path.to_owned(), import, context);
    }

    /// Opens or imports a package, or starts one that reads a data file.
    pub(super) fn open_file(&mut self, path: &Path, context: &egui::Context) {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        if is_openable(&path) {
            let read = if is_package(&path) { load } else { import };
            return self.start_opening(path, read, context);
        }
        match nodes::package_for_data(&path) {
            Ok((document, node)) => {
                let mut workspace = Workspace::new(document, None, &paths::folder_of(&path));
                workspace.selection = Selection::of(&node);
                self.editor = Some(Editor::new(workspace));
            }
            Err(message) => self.dialog = Some(Dialog::Trouble("The file cannot be opened", message)),
        }
    }

    /// Takes in the package once it is read.
    pub(super) fn go_on_opening(&mut self, context: &egui::Context) {
        let Some(Dialog::Opening(Opening { path, job, .. })) = &mut self.dialog else { return };
        let (path, Some(read)) = (path.clone(), job.answers().pop()) else { return };
        self.dialog = match read {
            Ok(Opened::Imported(document)) => {
                self.editor = Some(Editor::new(Workspace::imported(document, &path)));
                self.repoint_dialog()
            }
            Ok(Opened::Project(all, folder)) => {
                Some(Dialog::Project(ProjectImport::new(all, folder, &self.host.picker, context).into()))
            }
            Ok(Opened::Package(document)) => {
                self.remember(&path);
                self.editor = Some(Editor::new(Workspace::new(document, Some(path.clone()), &paths::folder_of(&path))));
                None
            }
            Err((message, exists)) => {
                self.recent.retain(|recent| *recent != path || exists);
                Some(Dialog::Trouble("The package cannot be opened", message))
            }
        };
    }

    /// `None` if the open package has nothing to repoint.
    pub(super) fn repoint_dialog(&self) -> Option<Dialog> {
        let (workspace, mut all) = (self.workspace()?, Repointing::default());
        all.add(workspace.document(), &workspace.plan.file);
        RepointForm::new(all, workspace.plan.folder.clone(), workspace.path().is_some())
            .map(|form| Dialog::Repoint(form.into()))
    }

    pub(super) fn open_example(&mut self, name: &str, context: &egui::Context) {
        match examples::install(&self.host.home, name) {
            Ok(path) => self.open_file(&path, context),
            Err(error) => {
                let message =
                    format!("Cannot copy the examples to {}: {}.", self.host.home.display(), paths::explain(&error));
                self.dialog = Some(Dialog::Trouble("The example cannot be opened", message));
            }
        }
    }

    /// Opens the package as it was saved, and makes the lost changes one undo step.
    pub(super) fn recover(&mut self, unsaved: &Unsaved) {
        match Document::parse(&unsaved.text) {
            Ok(document) => {
                let saved = Document::parse(&unsaved.saved).unwrap_or_default();
                let mut workspace = Workspace::new(saved, unsaved.package.clone(), &unsaved.folder);
                workspace.replace(document);
                self.recovery.keep(Some(&workspace));
                self.recovery.forget(unsaved);
                self.editor = Some(Editor::new(workspace));
            }
            Err(problem) => self.dialog = Some(Dialog::Trouble("The changes cannot be recovered", problem.message)),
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
                self.dialog = Some(Dialog::Replace(
                    path,
                    "was changed by another program since you opened it",
                    Purpose::Save(then.map(Box::new)),
                ));
            }
            Some(path) => self.save_to(&path, then, context),
            None => self.ask_for_path(Purpose::Save(then.map(Box::new)), context),
        }
    }

    fn save_to(&mut self, path: &Path, then: Option<Command>, context: &egui::Context) {
        match self.editor.as_mut().map(|editor| editor.workspace.save_as(path)) {
            Some(Ok(())) => {
                self.remember(path);
                then.into_iter().for_each(|command| self.request(command, context));
            }
            Some(Err(message)) => self.dialog = Some(Dialog::Trouble("The package was not saved", message)),
            None => {}
        }
    }

    pub(super) fn ask_for_path(&mut self, purpose: Purpose, context: &egui::Context) {
        let own = self.workspace().and_then(|own| own.path().map(Path::to_owned).or(own.proposed_path()));
        // A new package most likely belongs beside its data.
        let source = self.workspace().and_then(|Workspace { plan, .. }| {
            plan.nodes
                .values()
                .flat_map(|planned| planned.files(false))
                .find(|(_, path)| !paths::is_network(path))
                .map(|(_, path)| plan.folder.join(path))
        });
        let near = own.clone().or(source).or(self.recent.first().filter(|_| matches!(purpose, Purpose::Open)).cloned());
        let folder = near.map_or_else(|| std::env::current_dir().unwrap_or_default(), |file| paths::folder_of(&file));
        let suggestion = match purpose {
            Purpose::Save(_) => own.unwrap_or_else(|| folder.join(format!("package.{EXTENSION}"))),
            Purpose::Rows => folder.join("rows.csv"),
            Purpose::Export(format, _) => {
                own.unwrap_or_else(|| folder.join("package")).with_extension(format.extension())
            }
            Purpose::Mapplet => folder.join(format!("mapplet.{EXTENSION}")),
            Purpose::Open | Purpose::AddFile | Purpose::Project | Purpose::Imported => folder.join(""),
        };
        let is_sample = matches!(purpose, Purpose::Rows)
            && self.workspace().and_then(Workspace::rows).is_some_and(|rows| rows.shown().sampled);
        let mut question = PathQuestion::new(purpose, &suggestion, folder, &self.host.picker, context);
        question.warning =
            is_sample.then_some("They come from a sample. For all of them, first choose Compute on all rows.");
        self.dialog = Some(Dialog::Path(question));
    }

    /// Acts on a path. With `may_replace`, the user has agreed that a file there is replaced.
    pub(super) fn use_path(
        &mut self,
        purpose: Purpose,
        mut path: PathBuf,
        mut may_replace: bool,
        context: &egui::Context,
    ) {
        if matches!(purpose, Purpose::Save(_) | Purpose::Mapplet) && !is_package(&path) {
            path.as_mut_os_string().push(format!(".{EXTENSION}"));
            may_replace = false;
        }
        let is_own = self.workspace().and_then(Workspace::path) == Some(&path);
        match (purpose, &mut self.editor) {
            (Purpose::AddFile, Some(editor)) if !is_openable(&path) => editor.add_files(&[path], context),
            (Purpose::Open | Purpose::AddFile, _) => self.request(Command::OpenFile(path), context),
            (Purpose::Project | Purpose::Imported, _) => self.request(Command::ImportProject(path), context),
            (Purpose::Rows | Purpose::Export(..), Some(editor)) if is_openable(&path) => {
                editor.workspace.refuse("That is a package's name. Choose another for the export.")
            }
            (Purpose::Mapplet, Some(editor)) if is_own => {
                editor.workspace.refuse("That is this package's own file. Choose another for the mapplet.")
            }
            (Purpose::Save(then), _) if is_own && !may_replace => self.save(then.map(|then| *then), context),
            (purpose, _) if path.exists() && !may_replace => {
                self.dialog = Some(Dialog::Replace(path, "exists already", purpose))
            }
            (Purpose::Save(then), _) => self.save_to(&path, then.map(|then| *then), context),
            (Purpose::Mapplet, editor) => {
                let save = |mapplet: &Document| {
                    mapplet.save(&path).map_err(|error| paths::cannot_write(&paths::name(&path), &error))
                };
                editor
                    .iter_mut()
                    .for_each(|editor| _ = editor.workspace.change(|draft| draft.make_mapplet(&path, save)))
            }
            (Purpose::Export(_, text), editor) => {
                editor.iter_mut().for_each(|editor| editor.workspace.notice = Some(exports::write(&text, &path)))
            }
            (Purpose::Rows, editor) => {
                editor.iter_mut().for_each(|editor| editor.results.export(&mut editor.workspace, path.clone(), context))
            }
        }
    }
}
