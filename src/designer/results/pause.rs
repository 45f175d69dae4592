//! The condition to pause on, and the row that has met it.

use egui::{Id, RichText, Ui};

use super::listing::{self, Line};
use super::{messages, padded};
use crate::designer::builder::Builder;
use crate::designer::commands::Command;
use crate::designer::pause::{Outcome, Pause};
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, cell, named};
use crate::designer::workspace::Workspace;
use crate::diagnostic::Severity;
use crate::expression::Formula;
use crate::expression::assist::Names;
use crate::expression::functions::Sight;
use crate::values::Schema;
use crate::values::format::{counted, grouped};

pub fn show(ui: &mut Ui, workspace: &mut Workspace, commands: &mut Vec<Command>) {
    let Some(port) = workspace.pause.as_ref().map(|pause| pause.port.clone()) else { return };
    padded(ui, |ui| {
        widgets::heading(ui, &format!("Pause at {port} on a row where"));
        ui.horizontal_top(|ui| {
            cell(ui, (ui.available_width() - 190.0).min(560.0), |ui| condition(ui, workspace));
            buttons(ui, workspace, commands);
        });
        workspace.pause.iter().for_each(|pause| outcome(ui, pause, commands));
    });
}

fn condition(ui: &mut Ui, Workspace { pause, worker, plan, trials, .. }: &mut Workspace) {
    let (Some(pause), id, nothing) = (pause, Id::new("pause condition"), Schema::default()) else { return };
    let (findings, text) = (pause.trials.findings(), &pause.condition);
    let schema = worker.columns(&pause.port).or(findings.map(|findings| &findings.schema));
    let compiled = schema.filter(|_| !text.trim().is_empty()).map(|schema| Formula::compile(text, schema, &plan.scope));
    let error = compiled.and_then(|formula| formula.and_then(Formula::condition).err());
    let problem = error.map(|error| error.diagnostic(Severity::Error, text));
    let builder = Builder {
        id,
        name: "Condition to pause on",
        title: "Pause on a row",
        hint: "A condition, such as amount < 0",
        names: Names {
            scope: &plan.scope,
            schema: schema.unwrap_or(&nothing),
            macros: &[],
            sight: Sight::OneRow,
            lookups: &worker.checked.lookups,
        },
        problems: problem.iter().collect(),
        is_subject: trials.subject.is_none(),
        findings,
        is_stale: pause.trials.is_busy(),
    };
    if widgets::can_focus(ui) && std::mem::take(&mut pause.wants_focus) {
        widgets::focus_text(ui.ctx(), id, 0..0);
    }
    if builder.show(ui, &mut pause.condition).is_worked_in {
        trials.subject = None;
    }
    // A search says it itself.
    problem.iter().filter(|_| pause.outcome.is_none()).for_each(|problem| widgets::message(ui, problem));
}

fn buttons(ui: &mut Ui, workspace: &Workspace, commands: &mut Vec<Command>) {
    let title = if workspace.pause.as_ref().and_then(Pause::row).is_some() { "Continue" } else { "Start" };
    let go_on =
        |ui: &mut Ui| widgets::primary_button(ui, icon::PLAY, title).on_hover_text(Command::GoOn.keys(ui.ctx()));
    let go_on = ui.add_enabled_ui(Command::GoOn.is_possible(Some(workspace)), go_on).inner;
    commands.extend(go_on.clicked().then_some(Command::GoOn));
    let stop = named(ui.button(format!("{} Stop", icon::STOP)), egui::WidgetType::Button, Command::EndPause.label());
    commands.extend(stop.clicked().then_some(Command::EndPause));
}

fn outcome(ui: &mut Ui, pause: &Pause, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    let headline =
        |ui: &mut Ui, text: &str, color| _ = ui.label(RichText::new(text).font(theme::bold(13.0)).color(color));
    match &pause.outcome {
        _ if pause.is_searching() => headline(ui, "Looking through the rows…", colors.muted),
        None => {
            let keys = Command::GoOn.keys(ui.ctx());
            widgets::hint(
                ui,
                &format!("Start ({keys}) sends all rows up to here, not only a sample. Nothing is written."),
            )
        }
        Some(Outcome::At { row, .. }) => headline(ui, &format!("Paused on row {}", grouped(*row)), colors.warning),
        Some(Outcome::Ended { rows, after }) => {
            let which = if *after == 0 { "No row".to_owned() } else { format!("No row after row {}", grouped(*after)) };
            headline(ui, &format!("{which} meets the condition. {} passed.", counted(*rows, "row")), colors.text);
        }
        Some(Outcome::Failed(errors)) => messages(ui, errors, commands),
    }
    if let Some(Outcome::At { row, columns, rows, read }) = &pause.outcome {
        // The row itself comes first, where a low panel still shows it.
        let lines = rows.iter().rev().zip((1..=*row).rev()).map(|(cells, number)| Line {
            label: format!("Row {}", grouped(number)),
            cells,
            tint: (number == *row).then_some(colors.warning),
            marked: if number == *row { read } else { &[] },
        });
        ui.multiply_opacity(if pause.is_searching() { 0.55 } else { 1.0 });
        listing::show(ui, columns, &lines.collect::<Vec<_>>());
    }
}
