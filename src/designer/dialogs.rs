//! The questions that hold up everything else.

use std::path::PathBuf;
use std::sync::Arc;

use egui::text::{CCursor, CCursorRange};
use egui::{Align, Id, Key, Layout, Modal, Ui, WidgetType};

use super::app::Designer;
use super::commands::Command;
use super::picker::{Picker, Picking, Wanted};
use super::widgets::{self, named, primary_button, text_field};

pub enum Dialog {
    Unsaved(Command),
    Running(Command),
    Replace { path: PathBuf, why: &'static str, then: Option<Command> },
    Path(PathQuestion),
    Trouble(&'static str, String),
}

pub struct PathQuestion {
    pub to_save: bool,
    pub then: Option<Command>,
    text: String,
    folder: PathBuf,
    picking: Option<Picking>,
    wants_focus: bool,
}

/// On Linux a system dialog may be missing without any sign, so there a path can always be typed first.
const SYSTEM_DIALOG_IS_SURE: bool = cfg!(any(windows, target_os = "macos"));

enum Answer {
    Yes,
    No,
    Cancel,
    Picked(PathBuf),
}

impl PathQuestion {
    pub fn new(
        to_save: bool,
        suggestion: PathBuf,
        folder: PathBuf,
        then: Option<Command>,
        picker: &Arc<dyn Picker>,
        context: &egui::Context,
    ) -> Self {
        let mut question = Self {
            to_save,
            then,
            text: suggestion.to_string_lossy().into_owned(),
            folder,
            picking: None,
            wants_focus: true,
        };
        if SYSTEM_DIALOG_IS_SURE {
            question.browse(picker, context);
        }
        question
    }

    fn browse(&mut self, picker: &Arc<dyn Picker>, context: &egui::Context) {
        self.picking = Some(Picking::start(
            picker,
            Wanted { to_write: self.to_save, package: true, is_folder: false },
            &self.folder,
            context,
        ));
    }

    fn show(&mut self, ui: &mut Ui, picker: &Arc<dyn Picker>) -> Option<Answer> {
        ui.heading(if self.to_save { "Save the package" } else { "Open a package" });
        ui.horizontal(|ui| {
            widgets::cell(ui, ui.available_width() - 84.0, |ui| {
                let mut field = text_field(&mut self.text).show(ui);
                let response = named(field.response.response, WidgetType::TextEdit, "Path of the package");
                if !ui.is_sizing_pass() && std::mem::take(&mut self.wants_focus) {
                    // The file's name is selected, ready to be typed over.
                    let start =
                        self.text.rfind(std::path::is_separator).map_or(0, |at| self.text[..=at].chars().count());
                    field.state.cursor.set_char_range(Some(CCursorRange::two(
                        CCursor::new(start),
                        CCursor::new(self.text.chars().count()),
                    )));
                    field.state.store(ui.ctx(), response.id);
                    response.request_focus();
                }
            });
            if ui.button("Browse…").clicked() {
                self.browse(picker, ui.ctx());
            }
        });
        let names_file = !self.text.trim().is_empty() && !self.text.trim().ends_with(std::path::is_separator);
        widgets::hint(
            ui,
            match (self.to_save, names_file) {
                (true, true) => "Paths inside the package start from its folder.",
                (true, false) => "Add a name for the file.",
                (false, _) => "Name a package, or a CSV file to start one from.",
            },
        );
        let answer = buttons(ui, if self.to_save { "Save" } else { "Open" }, None, true);
        self.wants_focus |= !names_file && matches!(answer, Some(Answer::Yes));
        match self.picking.as_ref().and_then(Picking::answer) {
            Some(Some(path)) => Some(Answer::Picked(path)),
            Some(None) if SYSTEM_DIALOG_IS_SURE => Some(Answer::Cancel),
            _ => answer.filter(|answer| names_file || !matches!(answer, Answer::Yes)),
        }
    }
}

/// Enter answers `yes`, unless another button has the focus.
fn buttons(ui: &mut Ui, yes: &str, no: Option<&str>, can_cancel: bool) -> Option<Answer> {
    ui.add_space(10.0);
    let row = |ui: &mut Ui| {
        let agreed = primary_button(ui, "", yes).clicked();
        let declined = no.is_some_and(|no| ui.button(no).clicked());
        let cancelled = can_cancel && ui.button("Cancel").clicked();
        let entered = ui.input(|input| input.key_pressed(Key::Enter)) && ui.memory(|memory| memory.focused().is_none());
        [(declined, Answer::No), (cancelled, Answer::Cancel), (agreed || entered, Answer::Yes)]
            .into_iter()
            .find(|(given, _)| *given)
    };
    ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), row).inner).inner.map(|(_, answer)| answer)
}

impl Designer {
    pub(super) fn show_dialog(&mut self, context: &egui::Context) {
        let Some(mut dialog) = self.dialog.take() else { return };
        let title = self.workspace().map(|workspace| workspace.title()).unwrap_or_default();
        let frame = egui::Frame::popup(&context.global_style()).inner_margin(20).corner_radius(10);
        let shown = Modal::new(Id::new(("dialog", std::mem::discriminant(&dialog)))).frame(frame).show(context, |ui| {
            ui.set_width(480.0);
            let (heading, text, yes, no) = match &mut dialog {
                Dialog::Path(question) => return question.show(ui, &self.host.picker),
                Dialog::Unsaved(_) => (
                    "Save your changes?",
                    format!("{title} has changes that are not saved."),
                    "Save",
                    Some("Don't save"),
                ),
                Dialog::Running(_) => {
                    ("Stop the run?", format!("{title} is still running. A stopped run changes no file."), "Stop", None)
                }
                Dialog::Replace { path, why, .. } => {
                    ("Replace the file?", format!("{} {why}.", path.display()), "Replace", None)
                }
                Dialog::Trouble(heading, text) => (*heading, text.clone(), "OK", None),
            };
            ui.heading(heading);
            ui.label(text);
            buttons(ui, yes, no, !matches!(dialog, Dialog::Trouble(..)))
        });
        let Some(answer) = shown.should_close().then_some(Answer::Cancel).or(shown.inner) else {
            self.dialog = Some(dialog);
            return;
        };
        context.request_repaint();
        match (dialog, answer) {
            (Dialog::Unsaved(command), Answer::Yes) => self.save(Some(command), context),
            (Dialog::Unsaved(command), Answer::No) | (Dialog::Running(command), Answer::Yes) => {
                self.perform(command, context)
            }
            (Dialog::Replace { path, then, .. }, Answer::Yes) => self.save_to(&path, then, context),
            (Dialog::Path(question), Answer::Picked(path)) => self.use_path(question, path, true, context),
            (Dialog::Path(question), Answer::Yes) => {
                let path = question.folder.join(question.text.trim());
                self.use_path(question, path, false, context);
            }
            _ => {}
        }
    }
}
