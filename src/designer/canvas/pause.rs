//! The mark at the output that the rows are paused at.

use egui::{Align2, FontId, Sense, Stroke, Ui, WidgetType, vec2};

use super::Scene;
use crate::designer::commands::Command;
use crate::designer::results::Tab;
use crate::designer::theme::{Colors, icon};
use crate::designer::widgets::named;
use crate::package::Flow;
use crate::values::format::grouped;

impl Scene<'_> {
    pub fn pause(&mut self, ui: &Ui) {
        let (Some(pause), board, colors) = (&self.workspace.pause, &self.workspace.board, Colors::of(ui)) else {
            return;
        };
        let Some((at, _, card)) = board.cards.get_full(&pause.port.node) else { return };
        let output = card.outputs.iter().position(|port| *port == pause.port).unwrap_or(0);
        let socket = self.to_screen * board.flow.outlet(self.rect(at), card.outlets.offset(output));
        let (centre, radius) = (socket + board.flow.along() * 17.0, 9.0);
        ui.painter().circle(centre, radius, colors.warning, Stroke::new(1.5, colors.canvas));
        ui.painter().text(centre, Align2::CENTER_CENTER, icon::PAUSE, FontId::proportional(12.0), colors.panel);
        let row = pause.row().map(|row| format!("row {}", grouped(row)));
        if let Some(row) = row.clone() {
            let galley = ui.painter().layout_no_wrap(row, FontId::proportional(11.0), colors.panel);
            let place = match board.flow {
                // Below the mark, it would seem to belong to the next output.
                Flow::Right if output + 1 < card.outputs.len() => {
                    Align2::LEFT_CENTER.anchor_size(centre + vec2(radius + 5.0, 0.0), galley.size())
                }
                Flow::Right => Align2::LEFT_TOP.anchor_size(centre + vec2(-radius + 4.0, radius + 3.0), galley.size()),
                Flow::Down => Align2::RIGHT_CENTER.anchor_size(centre - vec2(radius + 7.0, 0.0), galley.size()),
            };
            ui.painter().rect_filled(place.expand2(vec2(4.0, 1.0)), 8, colors.warning);
            ui.painter().galley(place.min, galley, colors.panel);
        }
        let name = row.map_or(format!("Pause at {}", pause.port), |row| format!("Paused at {}, on {row}", pause.port));
        let mark = ui.interact(
            egui::Rect::from_center_size(centre, vec2(2.0, 2.0) * radius),
            ui.id().with("pause"),
            Sense::CLICK,
        );
        let is_clicked = named(mark, WidgetType::Button, &name).on_hover_text(name).clicked();
        self.commands.extend(is_clicked.then_some(Command::Show(Tab::Pause)));
    }
}
