//! How the last run went.

use egui::{Label, RichText, Ui};

use super::{messages, padded};
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets;
use crate::designer::workspace::Workspace;
use crate::engine::Status;
use crate::values::format::counted;

pub fn show(ui: &mut Ui, workspace: &Workspace) -> Option<String> {
    let Some(report) = workspace.run.as_ref().map(|run| &run.report) else {
        widgets::empty_state(ui, icon::PLAY, "Run the package to write its files and count the rows on every wire.");
        return None;
    };
    let colors = Colors::of(ui);
    padded(ui, |ui| {
        let (headline, color) = match report.status {
            Status::Running => ("The package is running.".to_owned(), colors.text),
            Status::Succeeded => {
                (format!("The run succeeded and wrote {}.", counted(report.files.len() as u64, "file")), colors.success)
            }
            Status::Failed => ("The run failed. No file was changed.".to_owned(), colors.error),
            Status::Stopped => ("The run was stopped. No file was changed.".to_owned(), colors.text),
        };
        ui.label(RichText::new(headline).font(theme::bold(13.5)).color(color));
        if workspace.current_report().is_none() {
            widgets::hint(ui, "The package has changed since.");
        }
        for file in &report.files {
            ui.horizontal_wrapped(|ui| {
                ui.label(format!("{}  {} in", icon::FILE, counted(file.rows, "row")));
                ui.add(
                    Label::new(RichText::new(workspace.plan.folder.join(&file.path).to_string_lossy()).weak())
                        .selectable(true),
                );
            });
        }
        messages(ui, &report.messages)
    })
}
