//! The panel below the canvas: the rows, the problems, and the runs.

mod actions;
mod charts;
mod choices;
mod export;
mod grid;
mod offers;
mod preview;
mod profile;
mod runs;
mod to_do;

use egui::{Frame, Label, Margin, RichText, ScrollArea, Ui};

use super::bidi::visual;
use super::commands::Command;
use super::job::Job;
use super::theme::{self, Colors, icon};
use super::widgets;
use super::workspace::Workspace;
use crate::diagnostic::Diagnostic;
pub use actions::{Action, Question};
pub use grid::Place;
pub use offers::actions;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Preview,
    Problems,
    ToDo,
    Runs,
}

#[derive(Default)]
pub struct Results {
    pub tab: Tab,
    grid: grid::Grid,
    pub choices: choices::Choices,
    /// When the run that is shown was started, if it is not the latest.
    run: Option<i64>,
    /// A copy or an export, and what to say when it ends.
    transfer: Job<Diagnostic>,
}

impl Results {
    pub fn is_busy(&self) -> bool {
        self.transfer.is_busy() || self.choices.is_busy()
    }

    pub fn show_tab(&mut self, tab: Tab) {
        (self.tab, self.run) = (tab, None);
    }

    /// With `has_keys`, the arrow keys are meant for the grid.
    pub fn show(&mut self, ui: &mut Ui, workspace: &mut Workspace, has_keys: bool, commands: &mut Vec<Command>) {
        ui.take_available_space();
        workspace.notice = self.transfer.answers().pop().or(workspace.notice.take());
        self.choices.keep_up(workspace, ui.ctx());
        let problems = workspace.problems.clone();
        if self.tab == Tab::ToDo && workspace.to_dos.is_empty() {
            self.tab = Tab::Preview;
        }
        Frame::new().inner_margin(Margin { left: 8, right: 10, top: 4, bottom: 0 }).show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                let count = if problems.is_empty() { String::new() } else { format!(" ({})", problems.len()) };
                for (tab, title) in
                    [(Tab::Preview, "Preview"), (Tab::Problems, &format!("Problems{count}")), (Tab::Runs, "Runs")]
                {
                    if widgets::tab(ui, title, self.tab == tab).clicked() {
                        self.show_tab(tab);
                    }
                }
                if !workspace.to_dos.is_empty()
                    && widgets::tab(ui, &format!("To do ({})", workspace.to_dos.len()), self.tab == Tab::ToDo).clicked()
                {
                    self.show_tab(Tab::ToDo);
                }
                if self.tab == Tab::ToDo {
                    to_do::tools(ui, workspace, commands);
                }
                if self.tab == Tab::Preview {
                    preview::output_choice(ui, workspace);
                    preview::tools(ui, workspace, commands);
                }
            });
        });
        widgets::line_under_tabs(ui);
        match self.tab {
            Tab::Preview => self.preview(ui, workspace, has_keys, commands),
            Tab::Problems if problems.is_empty() => widgets::empty_state(ui, icon::CHECK_CIRCLE, "No problems."),
            Tab::Problems => padded(ui, |ui| messages(ui, &problems, commands)),
            Tab::ToDo => padded(ui, |ui| to_do::show(ui, workspace, commands)),
            Tab::Runs => runs::show(ui, workspace, &mut self.run, commands),
        }
    }
}

fn padded(ui: &mut Ui, add: impl FnOnce(&mut Ui)) {
    ScrollArea::vertical()
        .auto_shrink(false)
        .show(ui, |ui| Frame::new().inner_margin(Margin::symmetric(12, 4)).show(ui, add));
}

/// A list of messages. A click on one goes to its node.
fn messages(ui: &mut Ui, messages: &[Diagnostic], commands: &mut Vec<Command>) {
    const MOST: usize = 100;
    let colors = Colors::of(ui);
    for (at, message) in messages.iter().enumerate().take(MOST) {
        let name = format!("Go to {}", message.node.as_deref().unwrap_or("the package"));
        let row = widgets::list_row(ui, at, &name, false, |ui| {
            let (glyph, color) = colors.severity(message.severity);
            ui.label(RichText::new(glyph).color(color));
            message.node.as_ref().map(|node| ui.label(RichText::new(visual(node)).font(theme::bold(13.0))));
            ui.add(Label::new(visual(&message.message)).wrap());
        });
        if row.response.clicked() {
            commands.push(message.node.clone().map_or(Command::EditPackage, Command::GoTo));
        }
    }
    if messages.len() > MOST {
        ui.weak(format!("And {} more.", messages.len() - MOST));
    }
}
