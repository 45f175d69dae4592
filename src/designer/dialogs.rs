//! The questions that hold up everything else.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use egui::{Align, Id, Key, Layout, Modal, Ui, WidgetType};

use super::app::Designer;
use super::bidi::visual;
use super::commands::Command;
use super::files::Opening;
use super::password::{Credential, PasswordQuestion};
use super::path_question::{PathQuestion, Purpose};
use super::project::ProjectImport;
use super::repointing::RepointForm;
use super::results::Question;
use super::run_form::RunForm;
use super::schedule::ScheduleForm;
use super::waiting::Waiting;
use super::widgets::{self, named, primary_button, text_field};
use crate::engine::browse::Subject;
use crate::engine::testing::Kept;

pub enum Dialog {
    Unsaved(Command),
    Running(Command),
    /// The file, and why it is in the way.
    Replace(PathBuf, &'static str, Purpose),
    Opening(Opening),
    Path(PathQuestion),
    Parameters(RunForm),
    Password(PasswordQuestion),
    /// What is typed so far, and whether the field has yet to get the focus.
    Text(String, Question, bool),
    Trouble(&'static str, String),
    Repoint(Box<RepointForm>),
    Project(Box<ProjectImport>),
    Waiting(Waiting),
    /// A test whose rows may be private.
    Caution(Box<Kept>),
    /// Whoever knows breakpoints expects a run to stop at one.
    PastPause,
    SaveToSchedule,
    Schedule(Box<ScheduleForm>),
}

impl Dialog {
    /// When the work began, if it only waits for that.
    fn started(&self) -> Option<Instant> {
        match self {
            Self::Opening(Opening { started, .. }) | Self::Waiting(Waiting { started, .. }) => Some(*started),
            _ => None,
        }
    }

    pub fn is_busy(&self) -> bool {
        match self {
            Self::Repoint(form) => form.is_busy(),
            Self::Project(import) => import.is_busy(),
            other => other.started().is_some(),
        }
    }
}

pub enum Answer {
    Yes,
    No,
    Cancel,
    Picked(PathBuf),
}

fn ask_for_text(ui: &mut Ui, text: &mut String, question: &Question, is_new: &mut bool) -> Option<Answer> {
    let id = Id::new("text question");
    ui.heading(visual(&question.heading));
    if widgets::can_focus(ui) && std::mem::take(is_new) {
        widgets::focus_text(ui.ctx(), id, 0..text.chars().count());
    }
    named(ui.add(text_field(text).id(id)), WidgetType::TextEdit, &question.heading);
    widgets::hint(ui, question.hint);
    buttons(ui, "OK", None, true)
}

/// Enter answers `yes`, unless another button has the focus.
pub fn buttons(ui: &mut Ui, yes: &str, no: Option<&str>, can_cancel: bool) -> Option<Answer> {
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
        if let Some(workspace) =
            self.editor.as_mut().map(|editor| &mut editor.workspace).filter(|_| self.dialog.is_none())
        {
            self.dialog = workspace
                .asks_for
                .take()
                .and_then(|asked| PasswordQuestion::new(workspace, asked, false))
                .map(Dialog::Password);
        }
        // Most work is done before a dialog could be read.
        if let Some(started) = self.dialog.as_ref().and_then(Dialog::started)
            && let Some(left) = Duration::from_millis(300).checked_sub(started.elapsed())
        {
            return context.request_repaint_after(left);
        }
        let Some(mut dialog) = self.dialog.take() else { return };
        let title = self.workspace().map(|workspace| workspace.title()).unwrap_or_default();
        let frame = egui::Frame::popup(&context.global_style()).inner_margin(20).corner_radius(10);
        let shown = Modal::new(Id::new(("dialog", std::mem::discriminant(&dialog)))).frame(frame).show(context, |ui| {
            ui.set_width(480.0);
            let (heading, text, yes, no) = match &mut dialog {
                Dialog::Path(question) => return question.show(ui, &self.host.picker),
                Dialog::Parameters(form) => return form.show(ui, &self.host.picker),
                Dialog::Repoint(form) => {
                    return form.show(ui, &self.host.picker, "The Edit menu has this too, for later.");
                }
                Dialog::Project(import) => return import.show(ui, &self.host.picker),
                Dialog::Password(question) => return question.show(ui),
                Dialog::Text(text, question, is_new) => return ask_for_text(ui, text, question, is_new),
                Dialog::Unsaved(_) => (
                    "Save your changes?",
                    format!("{title} has changes that are not saved."),
                    "Save",
                    Some("Don't save"),
                ),
                Dialog::Schedule(form) => return form.show(ui, &self.host.picker),
                Dialog::SaveToSchedule => (
                    "Save the package first?",
                    format!("A scheduler runs the file, and {title} is not saved as it stands."),
                    "Save",
                    None,
                ),
                Dialog::PastPause => (
                    "Remove the pause and run?",
                    "A run does not pause, and it writes its targets. The tab Pause finds the row and writes nothing."
                        .to_owned(),
                    "Remove it and run",
                    None,
                ),
                Dialog::Running(_) => (
                    "Stop the run?",
                    format!(
                        "{title} is still running. A stopped run changes nothing, unless it commits along the way."
                    ),
                    "Stop",
                    None,
                ),
                Dialog::Replace(path, why, _) => {
                    ("Replace the file?", format!("{} {why}.", path.display()), "Replace", None)
                }
                Dialog::Opening(opening) => {
                    ("Opening the package…", opening.path.display().to_string(), "Cancel", None)
                }
                Dialog::Waiting(waiting) => (waiting.heading, title.clone(), "Cancel", None),
                Dialog::Caution(kept) => {
                    ("Keep these rows in the package?", kept.caution.clone().unwrap_or_default(), "Keep them", None)
                }
                Dialog::Trouble(heading, text) => (*heading, text.clone(), "OK", None),
            };
            ui.heading(heading);
            ui.label(text);
            buttons(ui, yes, no, !matches!(dialog, Dialog::Trouble(..)) && dialog.started().is_none())
        });
        let is_dismissed = match &mut dialog {
            // A stray click beside a long form, or during a wait, must not lose the work.
            Dialog::Repoint(_) | Dialog::Project(_) | Dialog::Schedule(_) | Dialog::Waiting(_)
                if shown.backdrop_response.clicked() =>
            {
                false
            }
            Dialog::Project(import) => shown.should_close() && import.dismiss(context),
            _ => shown.should_close(),
        };
        let Some(answer) = is_dismissed.then_some(Answer::Cancel).or(shown.inner) else {
            self.dialog = Some(dialog);
            return;
        };
        context.request_repaint();
        match (dialog, answer) {
            (Dialog::Unsaved(command), Answer::Yes) => self.save(Some(command), context),
            (Dialog::Unsaved(command), Answer::No) | (Dialog::Running(command), Answer::Yes) => {
                self.perform(command, context)
            }
            (Dialog::Caution(kept), Answer::Yes) => self.add_test(*kept),
            (Dialog::PastPause, Answer::Yes) => {
                self.perform(Command::EndPause, context);
                self.request(Command::Run, context);
            }
            (Dialog::SaveToSchedule, Answer::Yes) => self.save(Some(Command::Schedule), context),
            (Dialog::Replace(path, _, purpose), Answer::Yes) => self.use_path(purpose, path, true, context),
            (Dialog::Path(question), Answer::Picked(path)) => self.use_path(question.purpose, path, true, context),
            (Dialog::Path(question), Answer::Yes) => {
                let path = question.typed_path();
                self.use_path(question.purpose, path, false, context);
            }
            (Dialog::Text(text, question, _), Answer::Yes) => {
                self.request(Command::OnRows(question.answered(text)), context)
            }
            (Dialog::Project(_), Answer::Picked(path)) => self.open_file(&path, context),
            (Dialog::Repoint(form), Answer::Yes) => {
                if let Some(editor) = &mut self.editor {
                    let edits = form.repointing.edits(editor.workspace.document().whole(), 0);
                    editor.workspace.change(|draft| draft.apply_to_whole(&edits));
                }
            }
            (Dialog::Parameters(form), Answer::Yes) => {
                self.editor.iter_mut().for_each(|editor| editor.workspace.set_values(form.fields.values()));
                self.start_run(context);
            }
            (Dialog::Password(PasswordQuestion { credential, text, then_runs, .. }), Answer::Yes) => {
                if let Some(editor) = &mut self.editor {
                    editor.workspace.set_password(&credential, text);
                    if let Credential::Password(connection) = credential {
                        editor.workspace.browse(&connection, Subject::Tables, context);
                    }
                }
                then_runs.then(|| self.start_run(context));
            }
            _ => {}
        }
    }
}
