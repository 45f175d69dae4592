//! The bar at the top of the window.

use std::path::PathBuf;

use egui::{Align, Button, Layout, MenuBar, RichText, Ui};

use super::bidi::visual;
use super::clock::duration;
use super::commands::{Command, MENUS, NAMED};
use super::runner::{budget, set_budget};
use super::theme::{self, Colors, icon};
use super::widgets::{hint, icon_button, primary_button, start_menu};
use super::workspace::Workspace;
use crate::engine::Status;

pub fn icons(ui: &mut Ui, all: &[(&str, Command)], workspace: &Workspace, commands: &mut Vec<Command>) {
    for (glyph, command) in all {
        let button =
            ui.add_enabled_ui(command.is_possible(Some(workspace)), |ui| icon_button(ui, glyph, command.label()));
        commands.extend(button.inner.clicked().then(|| command.clone()));
    }
}

pub fn items(ui: &mut Ui, all: &[Command], workspace: Option<&Workspace>, commands: &mut Vec<Command>) {
    for command in all {
        let button =
            Button::new(command.label()).shortcut_text(command.keys(ui.ctx())).min_size(egui::vec2(240.0, 24.0));
        let is_current = *command == Command::Theme(ui.ctx().options(|options| options.theme_preference));
        commands.extend(
            ui.add_enabled(command.is_possible(workspace), button.selected(is_current))
                .clicked()
                .then(|| command.clone()),
        );
    }
}

pub fn show(ui: &mut Ui, workspace: Option<&Workspace>, recent: &[PathBuf], commands: &mut Vec<Command>) {
    MenuBar::new().ui(ui, |ui| {
        ui.set_min_height(theme::ROW_HEIGHT + 2.0);
        ui.spacing_mut().button_padding = egui::vec2(8.0, 4.0);
        for menu in MENUS.into_iter().filter(|menu| workspace.is_some() || ["File", "View"].contains(menu)) {
            ui.menu_button(menu, |ui| {
                start_menu(ui);
                for (at, named) in NAMED.iter().filter(|named| named.menu == menu).enumerate() {
                    if named.starts_part && at > 0 {
                        ui.separator();
                    }
                    items(ui, std::slice::from_ref(&named.command), workspace, commands);
                    if named.command == Command::Stop {
                        ui.menu_button("Memory for a run", budgets);
                    }
                    if named.command == Command::Open {
                        ui.add_enabled_ui(!recent.is_empty(), |ui| {
                            ui.menu_button("Open recent", |ui| recent_files(ui, recent, commands))
                        });
                    }
                }
            });
        }
        if let Some(workspace) = workspace {
            toolbar(ui, workspace, commands);
        }
    });
}

fn budgets(ui: &mut Ui) {
    ui.set_min_width(220.0);
    hint(ui, "Rows past this go to temporary files.");
    for megabytes in [256, 1024, 4096, 16_384, 65_536] {
        let label = if megabytes < 1024 { format!("{megabytes} MB") } else { format!("{} GB", megabytes >> 10) };
        if ui.add(Button::new(label).selected(budget(ui.ctx()) == megabytes << 20)).clicked() {
            set_budget(ui.ctx(), megabytes << 20);
        }
    }
}

fn recent_files(ui: &mut Ui, recent: &[PathBuf], commands: &mut Vec<Command>) {
    let clicked = recent.iter().filter(|path| ui.button(path.display().to_string()).clicked());
    commands.extend(clicked.cloned().map(Command::OpenFile));
}

fn toolbar(ui: &mut Ui, workspace: &Workspace, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    ui.separator();
    let buttons = [
        (icon::FLOPPY_DISK, Command::Save),
        (icon::ARROW_U_UP_LEFT, Command::Undo),
        (icon::ARROW_U_UP_RIGHT, Command::Redo),
        (icon::COMMAND, Command::Palette),
    ];
    icons(ui, &buttons, workspace, commands);
    ui.separator();
    let title = ui.label(RichText::new(visual(&workspace.title())).font(theme::bold(13.0)));
    workspace.path().map(|path| title.on_hover_text(path.display().to_string()));
    if workspace.is_unsaved() {
        ui.weak("Edited");
    }
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let (glyph, command) =
            if workspace.is_running() { (icon::STOP, Command::Stop) } else { (icon::PLAY, Command::Run) };
        let shortcut = command.keys(ui.ctx());
        let button =
            ui.add_enabled_ui(command.is_possible(Some(workspace)), |ui| primary_button(ui, glyph, command.label()));
        commands.extend(button.inner.on_hover_text(shortcut).clicked().then_some(command));
        ui.add_space(6.0);
        let Some(report) = workspace.current_run().map(|run| &run.report) else { return };
        let (text, color) = match report.status {
            Status::Running => (format!("Running for {:.0} s", report.seconds), colors.muted),
            Status::Succeeded => {
                (format!("{} Succeeded in {}", icon::CHECK_CIRCLE, duration(report.seconds)), colors.success)
            }
            Status::Failed => (format!("{} Failed", icon::WARNING_CIRCLE), colors.error),
            Status::Stopped => ("Stopped".to_owned(), colors.muted),
        };
        ui.label(RichText::new(text).color(color));
    });
}
