//! The list of what is left to do.

use egui::{Label, RichText, Ui};

use crate::designer::bidi::visual;
use crate::designer::commands::Command;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::to_do::{Tally, ToDo};
use crate::designer::widgets::{self, cell, link_button};
use crate::designer::workspace::Workspace;
use crate::values::format::one_line;

const MOST: usize = 200;

pub fn tools(ui: &mut Ui, workspace: &Workspace, commands: &mut Vec<Command>) {
    ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
        let label = Command::Repoint.label();
        if Command::Repoint.is_possible(Some(workspace)) && link_button(ui, icon::SIGNPOST, label, label).clicked() {
            commands.push(Command::Repoint);
        }
        ui.weak(Tally::of(&workspace.to_dos).in_words());
    });
}

pub fn show(ui: &mut Ui, workspace: &Workspace, commands: &mut Vec<Command>) {
    ui.spacing_mut().item_spacing.y = 2.0;
    for (at, entry) in workspace.to_dos.iter().enumerate().take(MOST) {
        let is_selected = entry.path.split_last().is_some_and(|(node, level)| {
            workspace.document().inside() == level && workspace.selection.node() == Some(node)
        });
        let place = if entry.path.is_empty() { "The package".to_owned() } else { entry.path.join(" › ") };
        let line = |ui: &mut Ui| ticked(ui, entry, &workspace.to_dos, &place, is_selected);
        let row = widgets::list_row(ui, at, &format!("To do: {place}"), is_selected, line);
        commands.extend(row.inner.map(Command::Done));
        if row.response.clicked() {
            commands.push(Command::Visit(entry.path.clone()));
        }
    }
    if workspace.to_dos.len() > MOST {
        ui.weak(format!("And {} more.", workspace.to_dos.len() - MOST));
    }
}

/// Returns the entries that are done.
fn ticked(ui: &mut Ui, entry: &ToDo, all: &[ToDo], place: &str, is_whole: bool) -> Option<Vec<ToDo>> {
    let (glyph, color) = Colors::of(ui).to_do(entry.is_manual);
    ui.label(RichText::new(glyph).color(color));
    cell(ui, ui.available_width() - 84.0, |ui| {
        ui.add(Label::new(RichText::new(visual(place)).font(theme::bold(12.5))).wrap());
        // A node's note is whole in its editor too, but the package's own is nowhere else.
        let text = if is_whole || entry.path.is_empty() { entry.text.clone() } else { one_line(&entry.text, 240) };
        ui.add(Label::new(RichText::new(visual(&text)).size(12.5)).wrap());
    });
    if entry.is_manual {
        ui.label(RichText::new("To replace").size(12.0).color(color));
        return None;
    }
    let alike: Vec<&ToDo> = all.iter().filter(|other| !other.is_manual && other.text == entry.text).collect();
    cell(ui, ui.available_width(), |ui| {
        let one =
            link_button(ui, icon::CHECK, "Done", &format!("Done: {place}")).clicked().then(|| vec![entry.clone()]);
        let are_all_done = alike.len() > 1
            && link_button(ui, icon::CHECKS, &format!("All {}", alike.len()), &format!("Done: all like {place}"))
                .on_hover_text("Done for all that have this same note")
                .clicked();
        one.or(are_all_done.then(|| alike.into_iter().cloned().collect()))
    })
}
