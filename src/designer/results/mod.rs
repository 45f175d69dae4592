//! The panel below the canvas: the rows, the problems, and the last run.

mod grid;
mod last_run;
mod preview;

use egui::{Frame, Label, Margin, RichText, ScrollArea, Sense, Ui, UiBuilder, WidgetType};

use super::theme::{self, Colors, icon};
use super::widgets;
use super::workspace::Workspace;
use crate::package::Diagnostic;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Preview,
    Problems,
    Run,
}

#[derive(Default)]
pub struct Results {
    pub tab: Tab,
    preview: preview::PreviewPane,
}

impl Results {
    /// Returns the node of a message that was clicked.
    pub fn show(&mut self, ui: &mut Ui, workspace: &mut Workspace, problems: &[Diagnostic]) -> Option<String> {
        ui.take_available_space();
        Frame::new().inner_margin(Margin { left: 8, right: 10, top: 4, bottom: 0 }).show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                let count = if problems.is_empty() { String::new() } else { format!(" ({})", problems.len()) };
                for (tab, title) in
                    [(Tab::Preview, "Preview"), (Tab::Problems, &format!("Problems{count}")), (Tab::Run, "Last run")]
                {
                    if widgets::tab(ui, title, self.tab == tab).clicked() {
                        self.tab = tab;
                    }
                }
                if self.tab == Tab::Preview {
                    preview::output_choice(ui, workspace);
                }
            });
        });
        ui.painter().hline(
            ui.max_rect().x_range(),
            ui.cursor().top() - ui.spacing().item_spacing.y,
            ui.visuals().window_stroke,
        );
        match self.tab {
            Tab::Preview => self.preview.show(ui, workspace),
            Tab::Problems if problems.is_empty() => {
                widgets::empty_state(ui, icon::CHECK_CIRCLE, "No problems.");
                None
            }
            Tab::Problems => padded(ui, |ui| messages(ui, problems)),
            Tab::Run => last_run::show(ui, workspace),
        }
    }
}

fn padded<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ScrollArea::vertical()
        .auto_shrink(false)
        .show(ui, |ui| Frame::new().inner_margin(Margin::symmetric(12, 4)).show(ui, add).inner)
        .inner
}

/// A list of messages. Returns the node of the one that was clicked.
fn messages(ui: &mut Ui, messages: &[Diagnostic]) -> Option<String> {
    let (colors, mut clicked) = (Colors::of(ui), None);
    for (at, message) in messages.iter().enumerate() {
        let row = ui.scope_builder(UiBuilder::new().id_salt(at).sense(Sense::click()), |ui| {
            ui.set_width(ui.available_width());
            widgets::highlight(ui, &ui.response(), false);
            Frame::new().inner_margin(3).show(ui, |ui| {
                ui.horizontal_top(|ui| {
                    let (glyph, color) = colors.severity(message.severity);
                    ui.label(RichText::new(glyph).color(color));
                    message.node.as_ref().map(|node| ui.label(RichText::new(node).font(theme::bold(13.0))));
                    message.property.as_ref().map(|property| ui.weak(property));
                    ui.add(Label::new(&message.message).wrap());
                });
            });
        });
        let name = format!("Go to {}", message.node.as_deref().unwrap_or("the package"));
        if widgets::named(row.response, WidgetType::Button, &name).clicked() {
            clicked.clone_from(&message.node);
        }
    }
    clicked
}
