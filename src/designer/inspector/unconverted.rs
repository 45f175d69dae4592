//! What an import leaves at a node: a note to check, or the original of what could not be converted.

use egui::{Frame, Label, RichText, ScrollArea, Ui};

use super::form::Form;
use crate::designer::commands::Command;
use crate::designer::theme::{Colors, RADIUS, icon};
use crate::designer::to_do::text_of;
use crate::designer::widgets::{self, link_button};

/// The text is laid out for each frame, and a script can come with its whole compiled project.
const MOST_SHOWN: usize = 40_000;

fn note<R>(ui: &mut Ui, is_manual: bool, title: &str, text: &str, actions: impl FnOnce(&mut Ui) -> R) -> R {
    let (glyph, color) = Colors::of(ui).to_do(is_manual);
    let content = |ui: &mut Ui| {
        ui.set_width(ui.available_width());
        ui.add(Label::new(RichText::new(format!("{glyph} {title}")).color(color)).wrap());
        ui.add(Label::new(RichText::new(text).size(12.5)).wrap().selectable(true));
        ui.horizontal(actions).inner
    };
    Frame::new().fill(color.gamma_multiply(0.1)).corner_radius(RADIUS).inner_margin(8).show(ui, content).inner
}

impl Form<'_> {
    pub fn note_to_check(&mut self, ui: &mut Ui) {
        let Some(text) = text_of(&self.planned.node, "to_do") else { return };
        if note(ui, false, "To check", text, |ui| link_button(ui, icon::CHECK, "Done", "Done").clicked()) {
            self.set("to_do", None);
        }
    }

    pub fn unconverted(&mut self, ui: &mut Ui) {
        let node = &self.planned.node;
        let title =
            text_of(node, "component").map_or("Not converted".to_owned(), |own| format!("Not converted: {own}"));
        let command = note(ui, true, &title, text_of(node, "reason").unwrap_or("Replace this node."), |ui| {
            let replaces = widgets::primary_button(ui, icon::SWAP, Command::ReplaceNode.label()).clicked();
            let deletes = link_button(ui, icon::TRASH, "Delete it", "Delete it")
                .on_hover_text("What ran after it then runs after what came before it.")
                .clicked();
            replaces.then_some(Command::ReplaceNode).or(deletes.then_some(Command::Bypass))
        });
        self.commands.extend(command);
        text_of(node, "original").into_iter().for_each(|text| original(ui, text));
    }
}

fn original(ui: &mut Ui, text: &str) {
    ui.horizontal(|ui| {
        widgets::heading(ui, "The original");
        if link_button(ui, icon::COPY, "Copy", "Copy the original").clicked() {
            ui.ctx().copy_text(text.to_owned());
        }
    });
    let shown = &text[..text.floor_char_boundary(MOST_SHOWN)];
    widgets::box_frame(ui).show(ui, |ui| {
        // Code and XML lose their shape if their lines are wrapped.
        let area = ScrollArea::both().id_salt("original").auto_shrink([false, true]);
        area.max_height(380.0).min_scrolled_height(380.0).show(ui, |ui| {
            ui.add(Label::new(RichText::new(shown).font(egui::FontId::monospace(11.5))).extend().selectable(true))
        });
    });
    if text.len() > MOST_SHOWN {
        widgets::hint(ui, "This is only its start. Copy gives all of it.");
    }
}
