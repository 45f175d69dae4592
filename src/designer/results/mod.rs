//! The panel below the canvas: a tab for the rows, and one for each list.

mod actions;
mod charts;
mod choices;
mod export;
mod grid;
mod lineage;
mod listing;
mod offers;
mod pause;
mod preview;
mod profile;
mod refusals;
mod runs;
mod tests;
mod to_do;

use egui::{Frame, Label, Margin, RichText, ScrollArea, Ui};

use super::bidi::visual;
use super::commands::Command;
use super::exports::Format;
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
    Tests,
    Pause,
    Lineage,
    Refusals,
}

#[derive(Default)]
pub struct Results {
    pub tab: Tab,
    grid: grid::Grid,
    pub choices: choices::Choices,
    /// When the run that is shown was started, if it is not the latest.
    run: Option<i64>,
    /// The test that is shown, if one was chosen.
    pub test: Option<String>,
    /// Why the last export was not made.
    pub refusals: Option<(Format, Vec<Diagnostic>)>,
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

    /// Those that there are now, with their titles.
    fn tabs(&self, workspace: &Workspace) -> Vec<(Tab, String)> {
        let counted = |title: &str, count| if count == 0 { title.to_owned() } else { format!("{title} ({count})") };
        let all = [
            Some((Tab::Preview, "Preview".to_owned())),
            Some((Tab::Problems, counted("Problems", workspace.problems.len()))),
            Some((Tab::Runs, "Runs".to_owned())),
            workspace.plan.caller.is_none().then(|| (Tab::Tests, tests::title(workspace))),
            (!workspace.to_dos.is_empty()).then(|| (Tab::ToDo, counted("To do", workspace.to_dos.len()))),
            workspace.pause.as_ref().map(|_| (Tab::Pause, "Pause".to_owned())),
            workspace.tracing.as_ref().map(|_| (Tab::Lineage, "Lineage".to_owned())),
            self.refusals.as_ref().map(|(_, all)| (Tab::Refusals, counted("Not exported", all.len()))),
        ];
        all.into_iter().flatten().collect()
    }

    /// With `has_keys`, the arrow keys are meant for the grid.
    pub fn show(&mut self, ui: &mut Ui, workspace: &mut Workspace, has_keys: bool, commands: &mut Vec<Command>) {
        ui.take_available_space();
        workspace.notice = self.transfer.answers().pop().or(workspace.notice.take());
        self.choices.keep_up(workspace, ui.ctx());
        let problems = workspace.problems.clone();
        let tabs = self.tabs(workspace);
        if tabs.iter().all(|(tab, _)| *tab != self.tab) {
            self.tab = Tab::Preview;
        }
        Frame::new().inner_margin(Margin { left: 8, right: 10, top: 4, bottom: 0 }).show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                for (tab, title) in tabs {
                    if widgets::tab(ui, &title, self.tab == tab).clicked() {
                        self.show_tab(tab);
                    }
                }
                match self.tab {
                    Tab::Preview => {
                        preview::output_choice(ui, workspace);
                        preview::tools(ui, workspace, commands);
                    }
                    Tab::ToDo => to_do::tools(ui, workspace, commands),
                    Tab::Tests => tests::tools(ui, workspace, commands),
                    Tab::Lineage => lineage::tools(ui, commands),
                    _ => {}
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
            Tab::Tests => tests::show(ui, workspace, &mut self.test, commands),
            Tab::Pause => pause::show(ui, workspace, commands),
            Tab::Lineage => workspace.tracing.iter().for_each(|tracing| lineage::show(ui, tracing, commands)),
            Tab::Refusals => self.show_refusals(ui, commands),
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
