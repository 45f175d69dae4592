//! The dialog "Schedule the package".

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{NaiveTime, Weekday};
use egui::{Align, FontId, Label, Layout, RichText, ScrollArea, Ui, WidgetType, vec2};

use super::task::{WEEK, day_name};
use super::{Repeat, Schedule};
use crate::designer::app::Host;
use crate::designer::dialogs::Answer;
use crate::designer::parameter_fields::ParameterFields;
use crate::designer::path_question::unquoted;
use crate::designer::picker::Picker;
use crate::designer::repointing::is_windows_path;
use crate::designer::runner::budget;
use crate::designer::theme::icon;
use crate::designer::widgets::{self, Offer, cell, choose, drop_down, labelled, named, text_field};
use crate::designer::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::flow::DEFAULT_BUDGET;
use crate::paths;

const LABEL_WIDTH: f32 = 70.0;
const REPEATS: [(&str, Repeat); 8] = [
    ("Every 5 minutes", Repeat::Minutes(5)),
    ("Every 15 minutes", Repeat::Minutes(15)),
    ("Every 30 minutes", Repeat::Minutes(30)),
    ("Every hour", Repeat::Hourly),
    ("Every day", Repeat::Daily),
    ("Monday to Friday", Repeat::Weekdays),
    ("Every week", Repeat::Weekly(Weekday::Mon)),
    ("Every month", Repeat::Monthly(1)),
];

pub struct ScheduleForm {
    /// Its time and its values are those of the fields below.
    schedule: Schedule,
    time: String,
    minute: String,
    parameters: ParameterFields,
    /// The files that the package reads or writes, which a log would spoil.
    used: Vec<PathBuf>,
    is_for_windows: bool,
    has_errors: bool,
    /// The entry as it was last copied.
    copied: Option<String>,
}

impl ScheduleForm {
    pub fn new(workspace: &Workspace, host: &Host, context: &egui::Context) -> Self {
        let whole = |path: &Path| std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned();
        let (file, mut names) = (&workspace.plan.file, [paths::HOME_VARIABLE, "XDG_DATA_HOME"].into_iter());
        let is_home_named = names.any(|name| std::env::var_os(name).is_some());
        let schedule = Schedule {
            repeat: Repeat::Daily,
            start: chrono::Local::now().naive_local(),
            program: whole(&host.program),
            package: whole(file),
            values: Vec::new(),
            memory: Some(budget(context)).filter(|bytes| *bytes != DEFAULT_BUDGET),
            report: whole(&file.with_extension("report.json")),
            log: whole(&file.with_extension("log")),
            home: if is_home_named && !cfg!(windows) { whole(&host.home) } else { String::new() },
            variables: workspace.secret_variables(),
        };
        let plan = workspace.unfolded();
        Self {
            schedule,
            used: plan.paths().map(|path| plan.folder.join(path)).chain(plan.database_files().cloned()).collect(),
            time: "06:00".to_owned(),
            minute: "0".to_owned(),
            parameters: ParameterFields::new(workspace),
            is_for_windows: cfg!(windows),
            has_errors: workspace.worker.checked.problems.iter().any(Diagnostic::is_error),
            copied: None,
        }
    }

    pub fn show(&mut self, ui: &mut Ui, picker: &Arc<dyn Picker>) -> Option<Answer> {
        let room = ui.ctx().content_rect().size() - vec2(90.0, 190.0);
        let (width, height) = (room.x.min(1000.0), room.y.min(430.0));
        ui.set_width(width);
        ui.heading("Schedule the package");
        let columns = |ui: &mut Ui| {
            widgets::area(ui, vec2(width * 0.42, height), |ui| {
                ScrollArea::vertical().id_salt("fields").auto_shrink(false).show(ui, |ui| self.fields(ui, picker))
            });
            ui.add_space(12.0);
            widgets::area(ui, vec2(ui.available_width(), height), |ui| self.result(ui))
        };
        let entry = ui.horizontal_top(columns).inner;
        ui.add_space(6.0);
        let buttons = |ui: &mut Ui| {
            let copy = ui.add_enabled_ui(entry.is_some(), |ui| widgets::primary_button(ui, icon::COPY, "Copy"));
            if copy.inner.clicked() {
                ui.ctx().copy_text(entry.clone().unwrap_or_default());
                self.copied.clone_from(&entry);
            }
            let closes = ui.button("Close").clicked();
            if entry.is_some() && entry == self.copied {
                ui.weak(format!("{} Copied", icon::CHECK));
            }
            closes.then_some(Answer::Cancel)
        };
        ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), buttons).inner).inner
    }

    fn fields(&mut self, ui: &mut Ui, picker: &Arc<dyn Picker>) {
        ui.set_width(ui.available_width() - 10.0);
        widgets::section(ui, "When");
        self.timing(ui);
        widgets::section(ui, "Files");
        let Schedule { program, package, report, log, .. } = &mut self.schedule;
        let files = [("Program", program, ""), ("Package", package, ""), ("Report", report, "None")];
        for (title, text, hint) in files.into_iter().chain((!self.is_for_windows).then_some(("Log", log, "None"))) {
            let field = labelled(ui, LABEL_WIDTH, title, |ui| ui.add(text_field(text).hint_text(hint)));
            named(field, WidgetType::TextEdit, &format!("{title} to schedule"));
        }
        if !self.parameters.is_empty() {
            widgets::section(ui, "Parameters");
            widgets::hint(ui, "Those that you leave as they are follow the package.");
            self.parameters.show(ui, picker);
            self.parameters.offer_all(ui);
        }
    }

    fn timing(&mut self, ui: &mut Ui) {
        fn select(ui: &mut Ui, title: &str, current: &str, all: Vec<(String, Repeat)>) -> Option<Repeat> {
            let field = labelled(ui, LABEL_WIDTH, title, |ui| drop_down(ui, title, Some(current), ""));
            let chosen = choose(&field, false, || all.iter().map(|(name, _)| Offer::new(name, "")).collect())?;
            all.into_iter().find(|(name, _)| *name == chosen).map(|(_, repeat)| repeat)
        }
        let repeat = self.schedule.repeat;
        let is_current = |(_, own): &&(&str, Repeat)| {
            *own == repeat
                || matches!(
                    (own, repeat),
                    (Repeat::Weekly(_), Repeat::Weekly(_)) | (Repeat::Monthly(_), Repeat::Monthly(_))
                )
        };
        let current = REPEATS.iter().find(is_current).map_or("", |(name, _)| name);
        let often = select(ui, "How often", current, REPEATS.map(|(name, own)| (name.to_owned(), own)).into());
        // In a scope, so that the fields below keep their ids whether these are there or not.
        let details = ui.scope(|ui| {
            let day = match repeat {
                Repeat::Weekly(day) => select(
                    ui,
                    "Day",
                    day_name(day),
                    WEEK.map(|day| (day_name(day).to_owned(), Repeat::Weekly(day))).into(),
                ),
                Repeat::Monthly(day) => select(
                    ui,
                    "Day",
                    &day.to_string(),
                    (1..=28).map(|day| (day.to_string(), Repeat::Monthly(day))).collect(),
                ),
                _ => None,
            };
            let (title, text) = match repeat {
                Repeat::Minutes(_) => return day,
                Repeat::Hourly => ("Minute", &mut self.minute),
                _ => ("Time", &mut self.time),
            };
            let field = labelled(ui, LABEL_WIDTH, title, |ui| cell(ui, 80.0, |ui| ui.add(text_field(text))));
            named(field, WidgetType::TextEdit, title);
            day
        });
        self.schedule.repeat = often.or(details.inner).unwrap_or(repeat);
    }

    /// The schedule as the fields have it, or what is wrong with them.
    fn filled_in(&self) -> Result<Schedule, String> {
        let mut schedule = Schedule { values: self.parameters.values(), ..self.schedule.clone() };
        let time = match schedule.repeat {
            Repeat::Minutes(_) => Ok(NaiveTime::MIN),
            Repeat::Hourly => (self.minute.trim().parse().ok())
                .and_then(|minute| NaiveTime::from_hms_opt(0, minute, 0))
                .ok_or("The minute is a number from 0 to 59."),
            _ => NaiveTime::parse_from_str(self.time.trim(), "%H:%M").map_err(|_| "Write the time as 06:00 or 18:30."),
        };
        schedule.start = schedule.start.date().and_time(time?);
        for path in [&mut schedule.program, &mut schedule.package, &mut schedule.report, &mut schedule.log] {
            *path = unquoted(path).to_owned();
        }
        if self.is_for_windows {
            schedule.log.clear();
        }
        let Schedule { program, package, report, log, .. } = &schedule;
        let is_taken = |file: &String| {
            [program, package].contains(&file)
                || paths::is_flumens_own(Path::new(file))
                || self.used.contains(&PathBuf::from(file))
        };
        match () {
            _ if program.is_empty() || package.is_empty() => Err("Name the program and the package.".to_owned()),
            _ if is_taken(report) || is_taken(log) || (report == log && !log.is_empty()) => {
                Err("The report and the log each need a file of their own.".to_owned())
            }
            _ if !self.parameters.all_fit() => Err("A parameter has a value that does not fit its type.".to_owned()),
            _ => Ok(schedule),
        }
    }

    /// Returns the entry, if there is one.
    fn result(&mut self, ui: &mut Ui) -> Option<String> {
        ui.horizontal(|ui| {
            for (is_for_windows, title) in [(false, "cron"), (true, "Task Scheduler")] {
                if widgets::tab(ui, title, self.is_for_windows == is_for_windows).clicked() {
                    self.is_for_windows = is_for_windows;
                }
            }
        });
        widgets::line_under_tabs(ui);
        let made = self.filled_in().and_then(|schedule| {
            Ok((if self.is_for_windows { schedule.task_entry() } else { schedule.cron_entry() }?, schedule))
        });
        let (entry, schedule) = made.map_err(|why| widgets::message(ui, &Diagnostic::error(why))).ok()?;
        widgets::hint(
            ui,
            match self.is_for_windows {
                true => "On Windows, paste this into PowerShell. The task runs while you are signed in.",
                false => "On Linux or macOS, run `crontab -e` and paste this at the end.",
            },
        );
        self.remarks(&schedule).iter().for_each(|remark| widgets::message(ui, remark));
        widgets::box_frame(ui).show(ui, |ui| {
            let text = RichText::new(entry.trim_end()).font(FontId::monospace(12.0));
            let area = ScrollArea::vertical().id_salt("entry").auto_shrink([false, true]);
            area.show(ui, |ui| ui.add(Label::new(text).wrap().selectable(true)));
        });
        Some(entry)
    }

    fn remarks(&self, Schedule { program, package, report, log, variables, .. }: &Schedule) -> Vec<Diagnostic> {
        let (example, place) = match self.is_for_windows {
            true => (r"C:\Flumen\flumen.exe", "among the environment variables of your Windows account"),
            false => ("/opt/flumen/flumen", "on a line above it, as NAME=value"),
        };
        let is_whole = |path: &str| if self.is_for_windows { is_windows_path(path) } else { path.starts_with('/') };
        let has_stray_path = [program, package, report, log].iter().any(|path| !path.is_empty() && !is_whole(path));
        let remarks = [
            self.has_errors.then(|| Diagnostic::warning("The package has errors, which the tab Problems lists.")),
            has_stray_path.then(|| {
                Diagnostic::warning(format!("Give whole paths as they are on that computer, such as {example}."))
            }),
            (!variables.is_empty()).then(|| {
                Diagnostic::note(format!(
                    "Passwords and secrets are not in the entry. Set {} {place}.",
                    variables.join(", ")
                ))
            }),
        ];
        remarks.into_iter().flatten().collect()
    }
}
