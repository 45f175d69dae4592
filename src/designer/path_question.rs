//! Asks for a file: by the system's dialog, or by its path.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Id, Ui, WidgetType};

use super::commands::Command;
use super::dialogs::{Answer, buttons};
use super::exports::Format;
use super::picker::{self, Picker, Picking, Wanted};
use super::widgets::{self, named, text_field};
use crate::diagnostic::Diagnostic;

/// On Linux a system dialog may be missing without any sign, so there a path can always be typed first.
const SYSTEM_DIALOG_IS_SURE: bool = cfg!(any(windows, target_os = "macos"));

pub enum Purpose {
    Open,
    AddFile,
    /// With what to do once it is saved.
    Save(Option<Box<Command>>),
    /// Those of the grid.
    Rows,
    /// With its text.
    Export(Format, String),
    /// The file that the selection goes to.
    Mapplet,
    /// An SSIS project to import.
    Project,
    /// The folder that its packages go to.
    Imported,
}

impl Purpose {
    fn is_folder(&self) -> bool {
        matches!(self, Self::Project | Self::Imported)
    }
}

pub struct PathQuestion {
    pub purpose: Purpose,
    text: String,
    folder: PathBuf,
    picking: Picking,
    wants_focus: bool,
    pub warning: Option<&'static str>,
}

impl PathQuestion {
    pub fn new(
        purpose: Purpose,
        suggestion: &Path,
        folder: PathBuf,
        picker: &Arc<dyn Picker>,
        context: &egui::Context,
    ) -> Self {
        let text = suggestion.to_string_lossy().into_owned();
        let mut question =
            Self { purpose, text, folder, picking: Picking::default(), wants_focus: true, warning: None };
        if SYSTEM_DIALOG_IS_SURE {
            question.browse(picker, context);
        }
        question
    }

    pub fn typed_path(&self) -> PathBuf {
        // Only the name is selected at first, so a whole path that is typed over it lands behind the folder.
        let behind = self.text.strip_prefix(&*self.folder.join("").to_string_lossy()).map(unquoted);
        self.folder.join(behind.filter(|rest| Path::new(rest).is_absolute()).unwrap_or(unquoted(&self.text)))
    }

    fn browse(&mut self, picker: &Arc<dyn Picker>, context: &egui::Context) {
        let to_write =
            matches!(self.purpose, Purpose::Save(_) | Purpose::Rows | Purpose::Export(..) | Purpose::Mapplet);
        let package = matches!(self.purpose, Purpose::Save(_) | Purpose::Open | Purpose::Mapplet);
        self.picking = picker::ask(
            picker,
            Wanted { to_write, package, is_folder: self.purpose.is_folder() },
            &self.folder,
            context,
        );
    }

    pub fn show(&mut self, ui: &mut Ui, picker: &Arc<dyn Picker>) -> Option<Answer> {
        let (heading, what, hint, yes) = match self.purpose {
            Purpose::Open => (
                "Open a package",
                "package",
                "Name a package of Flumen or SSIS, or a data file to start one from.",
                "Open",
            ),
            Purpose::AddFile => ("Add a file", "file", "You can also drop a file on the canvas.", "Add"),
            Purpose::Save(_) => {
                ("Save the package", "package", "Paths inside the package start from its folder.", "Save")
            }
            Purpose::Mapplet => (
                "Make a mapplet",
                "mapplet",
                "The selected nodes go to this file, which other packages can use too.",
                "Make it",
            ),
            Purpose::Project => {
                ("Import an SSIS project", "project", "Name its folder, or a `.dtproj` or `.ispac` file.", "Import")
            }
            Purpose::Imported => (
                "Where do the packages go?",
                "folder",
                "Each is written to this folder, which is made if it is missing.",
                "Write them",
            ),
            Purpose::Export(Format::Page, _) => (
                "Export as HTML page",
                "file",
                "One file with the diagram, the settings and the lineage, for any browser.",
                "Export",
            ),
            Purpose::Export(Format::Spark, _) => {
                ("Export as Spark job", "file", "A PySpark job, to be started with `spark-submit`.", "Export")
            }
            Purpose::Rows => ("Export the rows", "file", "The rows that the grid holds are written as CSV.", "Export"),
        };
        ui.heading(heading);
        ui.horizontal(|ui| {
            let id = Id::new("path question");
            if widgets::can_focus(ui) && std::mem::take(&mut self.wants_focus) {
                // The file's name is selected, ready to be typed over.
                let start = self.text.rfind(std::path::is_separator).map_or(0, |at| self.text[..=at].chars().count());
                widgets::focus_text(ui.ctx(), id, start..self.text.chars().count());
            }
            let field = widgets::cell(ui, ui.available_width() - 84.0, |ui| ui.add(text_field(&mut self.text).id(id)));
            named(field, WidgetType::TextEdit, &format!("Path of the {what}"));
            if ui.button("Browse…").clicked() {
                self.browse(picker, ui.ctx());
            }
        });
        widgets::hint(ui, hint);
        self.warning.into_iter().for_each(|text| widgets::message(ui, &Diagnostic::warning(text)));
        let names_file = !self.text.trim().is_empty()
            && (self.purpose.is_folder() || !self.text.trim().ends_with(std::path::is_separator));
        let answer = buttons(ui, yes, None, true);
        self.wants_focus |= !names_file && matches!(answer, Some(Answer::Yes));
        match self.picking.answers().pop() {
            Some(Some(path)) => Some(Answer::Picked(path)),
            Some(None) if SYSTEM_DIALOG_IS_SURE => Some(Answer::Cancel),
            _ => answer.filter(|answer| names_file || !matches!(answer, Answer::Yes)),
        }
    }
}

/// Windows' "Copy as path" puts quotes around a path.
pub fn unquoted(path: &str) -> &str {
    path.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(path.trim())
}
