//! The bar at the top of the window.

use std::path::PathBuf;

use egui::{Align, Button, Layout, MenuBar, RichText, ThemePreference, Ui};

use super::commands::Command;
use super::theme::{self, Colors, icon};
use super::widgets::{icon_button, primary_button};
use super::workspace::Workspace;
use crate::engine::Status;

pub fn is_possible(command: &Command, workspace: Option<&Workspace>) -> bool {
    let Some(workspace) = workspace else { return matches!(command, Command::New | Command::Open | Command::Quit) };
    match command {
        Command::Undo | Command::Redo => workspace.can_travel(*command == Command::Undo),
        Command::Delete => !workspace.selection.nodes.is_empty() || workspace.selection.wire.is_some(),
        Command::Run => !workspace.is_running() && !workspace.plan.nodes.is_empty() && !workspace.waits_for_trust(),
        Command::Stop => workspace.is_running(),
        _ => true,
    }
}

pub fn item(ui: &mut Ui, command: Command, workspace: Option<&Workspace>, commands: &mut Vec<Command>) {
    let shortcut = command.shortcuts().first().map(|keys| ui.ctx().format_shortcut(keys)).unwrap_or_default();
    let button = Button::new(command.label()).shortcut_text(shortcut).min_size(egui::vec2(200.0, 24.0));
    commands.extend(ui.add_enabled(is_possible(&command, workspace), button).clicked().then_some(command));
}

pub fn show(ui: &mut Ui, workspace: Option<&Workspace>, recent: &[PathBuf], commands: &mut Vec<Command>) {
    use Command::*;
    let items = |ui: &mut Ui, commands: &mut Vec<Command>, all: &[Command]| {
        all.iter().for_each(|command| item(ui, command.clone(), workspace, commands));
    };
    MenuBar::new().ui(ui, |ui| {
        ui.set_min_height(theme::ROW_HEIGHT + 2.0);
        ui.spacing_mut().button_padding = egui::vec2(8.0, 4.0);
        ui.menu_button("File", |ui| {
            items(ui, commands, &[New, Open]);
            ui.add_enabled_ui(!recent.is_empty(), |ui| {
                ui.menu_button("Open recent", |ui| {
                    commands.extend(
                        recent
                            .iter()
                            .filter(|path| ui.button(path.display().to_string()).clicked())
                            .cloned()
                            .map(OpenFile),
                    );
                });
            });
            ui.separator();
            items(ui, commands, &[Save, SaveAs]);
            ui.separator();
            items(ui, commands, &[Close, Quit]);
        });
        ui.menu_button("Edit", |ui| items(ui, commands, &[Undo, Redo, FindKind, SelectAll, Delete]));
        ui.menu_button("View", |ui| {
            items(ui, commands, &[Fit]);
            ui.separator();
            let current = ui.ctx().options(|options| options.theme_preference);
            for (theme, name) in [
                (ThemePreference::Light, "Light"),
                (ThemePreference::Dark, "Dark"),
                (ThemePreference::System, "As the system"),
            ] {
                if ui.radio(current == theme, name).clicked() {
                    ui.ctx().set_theme(theme);
                }
            }
        });
        if let Some(workspace) = workspace {
            toolbar(ui, workspace, commands);
        }
    });
}

fn toolbar(ui: &mut Ui, workspace: &Workspace, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    ui.separator();
    for (glyph, command) in [
        (icon::FLOPPY_DISK, Command::Save),
        (icon::ARROW_U_UP_LEFT, Command::Undo),
        (icon::ARROW_U_UP_RIGHT, Command::Redo),
    ] {
        let button =
            ui.add_enabled_ui(is_possible(&command, Some(workspace)), |ui| icon_button(ui, glyph, command.label()));
        commands.extend(button.inner.clicked().then_some(command));
    }
    ui.separator();
    let title = ui.label(RichText::new(workspace.title()).font(theme::bold(13.0)));
    workspace.path().map(|path| title.on_hover_text(path.display().to_string()));
    if workspace.is_unsaved() {
        ui.weak("Edited");
    }
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let (glyph, command) =
            if workspace.is_running() { (icon::STOP, Command::Stop) } else { (icon::PLAY, Command::Run) };
        let shortcut = ui.ctx().format_shortcut(&command.shortcuts()[0]);
        let button =
            ui.add_enabled_ui(is_possible(&command, Some(workspace)), |ui| primary_button(ui, glyph, command.label()));
        commands.extend(button.inner.on_hover_text(shortcut).clicked().then_some(command));
        ui.add_space(6.0);
        let Some(report) = workspace.current_report() else { return };
        let (text, color) = match report.status {
            Status::Running => (format!("Running for {:.0} s", report.seconds), colors.muted),
            Status::Succeeded => {
                (format!("{} Succeeded in {:.2} s", icon::CHECK_CIRCLE, report.seconds), colors.success)
            }
            Status::Failed => (format!("{} Failed", icon::WARNING_CIRCLE), colors.error),
            Status::Stopped => ("Stopped".to_owned(), colors.muted),
        };
        ui.label(RichText::new(text).color(color));
    });
}
