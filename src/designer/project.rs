//! The import of an SSIS project: where its packages go, where their data is, and which of them to open.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Align2, FontId, ScrollArea, Sense, Ui, WidgetType, vec2};

use super::dialogs::{Answer, buttons};
use super::job::Job;
use super::path_question::{PathQuestion, Purpose};
use super::picker::Picker;
use super::repointing::{RepointForm, Repointing};
use super::theme::{self, Colors};
use super::to_do::{self, Tally};
use super::widgets::{self, named, paint_line};
use crate::diagnostic::Diagnostic;
use crate::dtsx::Imported;
use crate::paths;
use crate::values::format::{counted, some_quoted};

pub struct ProjectImport {
    packages: Arc<Vec<Imported>>,
    folder: PathBuf,
    may_replace: bool,
    stage: Stage,
}

enum Stage {
    Folder(PathQuestion),
    /// The files that are in the way.
    Replace(Vec<String>),
    Gathering(Job<Repointing>),
    Repointing(Box<RepointForm>),
    Writing(Job<Vec<Written>>),
    Choosing(Vec<Written>),
}

struct Written {
    /// From the chosen folder on.
    file: PathBuf,
    /// `None` if a file of this name was there, and was kept.
    outcome: Result<Option<Tally>, String>,
}

impl ProjectImport {
    /// `beside` is the project's own folder.
    pub fn new(packages: Vec<Imported>, beside: PathBuf, picker: &Arc<dyn Picker>, context: &egui::Context) -> Self {
        let question = PathQuestion::new(Purpose::Imported, &beside.join("flumen"), beside.clone(), picker, context);
        Self { packages: packages.into(), folder: beside, may_replace: false, stage: Stage::Folder(question) }
    }

    pub fn is_busy(&self) -> bool {
        match &self.stage {
            Stage::Repointing(form) => form.is_busy(),
            other => matches!(other, Stage::Gathering(_) | Stage::Writing(_)),
        }
    }

    /// What Escape does. Returns whether that ends the import.
    pub fn dismiss(&mut self, context: &egui::Context) -> bool {
        match self.stage {
            Stage::Repointing(_) => self.write(Repointing::default(), context),
            Stage::Writing(_) => {}
            _ => return true,
        }
        false
    }

    /// It answers with the package to open.
    pub fn show(&mut self, ui: &mut Ui, picker: &Arc<dyn Picker>) -> Option<Answer> {
        let context = &ui.ctx().clone();
        match &mut self.stage {
            Stage::Folder(question) => match question.show(ui, picker)? {
                Answer::Picked(folder) => self.go_to(folder, context),
                Answer::Yes => {
                    let folder = question.typed_path();
                    self.go_to(folder, context)
                }
                other => return Some(other),
            },
            Stage::Replace(names) => {
                ui.heading("Replace the packages?");
                ui.label(format!(
                    "{} has {} already.",
                    self.folder.display(),
                    some_quoted(names.iter().map(String::as_str))
                ));
                // Enter keeps them.
                match buttons(ui, "Keep them", Some("Replace them"), true)? {
                    Answer::Cancel => return Some(Answer::Cancel),
                    answer => self.may_replace = matches!(answer, Answer::No),
                }
                self.gather(context);
            }
            Stage::Gathering(job) => {
                ui.heading("Importing the project…");
                match RepointForm::new(job.answers().pop()?, self.folder.clone(), true) {
                    Some(form) => self.stage = Stage::Repointing(form.into()),
                    None => self.write(Repointing::default(), context),
                }
            }
            Stage::Repointing(form) => {
                let answer =
                    form.show(ui, picker, "It counts for all the packages. Later, each has it in its Edit menu.")?;
                let repointing =
                    if matches!(answer, Answer::Yes) { form.repointing.clone() } else { Default::default() };
                self.write(repointing, context);
            }
            Stage::Writing(job) => {
                ui.heading("Writing the packages…");
                self.stage = Stage::Choosing(job.answers().pop()?);
            }
            Stage::Choosing(all) => return choose(ui, all, &self.folder),
        }
        context.request_repaint();
        None
    }

    fn go_to(&mut self, folder: PathBuf, context: &egui::Context) {
        let taken = self.packages.iter().filter(|own| own.outcome.is_ok() && is_taken(&folder.join(&own.file)));
        let taken: Vec<String> = taken.map(|own| own.file.display().to_string()).collect();
        self.folder = folder;
        if taken.is_empty() { self.gather(context) } else { self.stage = Stage::Replace(taken) }
    }

    fn gather(&mut self, context: &egui::Context) {
        let (packages, folder, may_replace) = (self.packages.clone(), self.folder.clone(), self.may_replace);
        self.stage = Stage::Gathering(Job::start(context, move |answer, _| {
            let mut all = Repointing::default();
            for own in packages.iter().filter(|own| may_replace || !is_taken(&folder.join(&own.file))) {
                own.outcome.iter().for_each(|converted| all.add(&converted.document, &folder.join(&own.file)));
            }
            answer(all)
        }));
    }

    fn write(&mut self, repointing: Repointing, context: &egui::Context) {
        let (packages, folder, may_replace) = (self.packages.clone(), self.folder.clone(), self.may_replace);
        let write = move |Imported { file, outcome, .. }: &Imported| {
            let (document, path) = (&outcome.as_ref().map_err(String::clone)?.document, folder.join(file));
            if !may_replace && is_taken(&path) {
                return Ok(None);
            }
            let document =
                document.edited(&repointing.edits(document.whole(), file.iter().count().saturating_sub(1)))?;
            std::fs::create_dir_all(paths::folder_of(&path))
                .and_then(|()| document.save(&path))
                .map_err(|error| paths::cannot_write(&path.display().to_string(), &error))?;
            Ok(Some(Tally::of(&to_do::in_package(document.whole()))))
        };
        self.stage = Stage::Writing(Job::start(context, move |answer, _| {
            answer(packages.iter().map(|own| Written { file: own.file.clone(), outcome: write(own) }).collect())
        }));
    }
}

fn is_taken(file: &Path) -> bool {
    file.symlink_metadata().is_ok()
}

fn choose(ui: &mut Ui, all: &[Written], folder: &Path) -> Option<Answer> {
    let (colors, mut chosen) = (Colors::of(ui), None);
    let count = all.iter().filter(|own| matches!(own.outcome, Ok(Some(_)))).count();
    ui.set_width(620.0);
    ui.heading("Open one of the packages");
    widgets::hint(ui, &format!("Flumen wrote {} to {}.", counted(count as u64, "package"), folder.display()));
    let height = (ui.ctx().content_rect().height() - 260.0).max(120.0);
    ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        for Written { file, outcome } in all {
            let name = file.display().to_string();
            let (words, color) = match outcome {
                Ok(Some(tally)) if tally.all == 0 => (tally.in_words(), colors.success),
                Ok(Some(tally)) => (tally.in_words(), colors.to_do(tally.manual > 0).1),
                Ok(None) => ("Kept as it was".to_owned(), colors.muted),
                Err(why) => {
                    widgets::message(ui, &Diagnostic::error(format!("{name} was not written. {why}")));
                    continue;
                }
            };
            let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 28.0), Sense::click());
            widgets::highlight(ui, &response, false);
            let room = rect.shrink2(vec2(10.0, 0.0));
            let used = paint_line(ui, room, Align2::RIGHT_CENTER, &words, FontId::proportional(12.5), color);
            paint_line(
                ui,
                room.with_max_x(used.left() - 10.0),
                Align2::LEFT_CENTER,
                &name,
                theme::bold(13.0),
                colors.text,
            );
            if named(response, WidgetType::Button, &format!("{name}: {words}")).clicked() {
                chosen = Some(Answer::Picked(folder.join(file)));
            }
        }
    });
    buttons(ui, "Close", None, false).or(chosen)
}
