//! Why the package could not be exported.

use egui::{Label, RichText, Ui};

use super::{Results, padded};
use crate::designer::bidi::visual;
use crate::designer::commands::Command;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, link_button};

const MOST: usize = 100;

impl Results {
    pub(super) fn show_refusals(&mut self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let (Some((format, refusals)), colors, mut is_dismissed) = (&self.refusals, Colors::of(ui), false) else {
            return;
        };
        padded(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                ui.label(RichText::new("The package was not exported.").font(theme::bold(13.5)).color(colors.error));
                let again = link_button(ui, icon::ARROWS_CLOCKWISE, "Try again", "Try again");
                commands.extend(again.clicked().then_some(Command::Export(*format)));
                is_dismissed = link_button(ui, icon::X, "Dismiss", "Dismiss the list").clicked();
            });
            for (at, refusal) in refusals.iter().enumerate().take(MOST) {
                let name = format!("Refused: {}", refusal.node.as_deref().unwrap_or("the package"));
                let row = widgets::list_row(ui, at, &name, false, |ui| {
                    let (glyph, color) = colors.severity(refusal.severity);
                    ui.label(RichText::new(glyph).color(color));
                    refusal
                        .node
                        .iter()
                        .for_each(|node| _ = ui.label(RichText::new(visual(node)).font(theme::bold(13.0))));
                    // The message names the kind itself.
                    refusal
                        .property
                        .iter()
                        .filter(|own| *own != "kind")
                        .for_each(|own| _ = ui.weak(format!("({own})")));
                    ui.add(Label::new(visual(&refusal.message)).wrap());
                });
                commands.extend(
                    row.response.clicked().then(|| refusal.node.clone().map_or(Command::EditPackage, Command::Point)),
                );
            }
            if refusals.len() > MOST {
                ui.weak(format!("And {} more.", refusals.len() - MOST));
            }
        });
        self.refusals.take_if(|_| is_dismissed);
    }
}
