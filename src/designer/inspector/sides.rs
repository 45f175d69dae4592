//! How many rows of a join's two sides have met.

use egui::{Align2, FontId, Sense, Ui, WidgetType, vec2};

use crate::designer::theme::{self, Colors, RADIUS};
use crate::designer::widgets::{self, named, paint_line};
use crate::engine::Preview;
use crate::nodes::Figure;
use crate::values::format::grouped;

pub fn show(ui: &mut Ui, preview: &Preview, is_stale: bool) {
    let (colors, width) = (Colors::of(ui), (ui.available_width() - 2.0 * ui.spacing().item_spacing.x) / 3.0);
    ui.multiply_opacity(if is_stale { 0.55 } else { 1.0 });
    ui.horizontal(|ui| {
        for (figure, title) in
            [(Figure::LeftOnly, "left only"), (Figure::Matched, "matched"), (Figure::RightOnly, "right only")]
        {
            let count = preview.figure(&figure).unwrap_or(0);
            let color = match (figure == Figure::Matched, count > 0) {
                (true, true) => colors.success,
                (false, false) => colors.muted,
                _ => colors.warning,
            };
            // Left rows beyond the sample may yet match.
            let bound = if preview.sampled && figure == Figure::RightOnly && count > 0 { "at most " } else { "" };
            let (rect, response) = ui.allocate_exact_size(vec2(width, 44.0), Sense::hover());
            ui.painter().rect_filled(rect, RADIUS, color.gamma_multiply(0.12));
            let (room, number) = (rect.shrink(4.0), format!("{bound}{}", grouped(count)));
            paint_line(
                ui,
                room,
                Align2::CENTER_TOP,
                &number,
                theme::bold(if bound.is_empty() { 15.0 } else { 13.0 }),
                color,
            );
            paint_line(ui, room, Align2::CENTER_BOTTOM, title, FontId::proportional(11.5), colors.muted);
            named(response, WidgetType::Other, &format!("{number} {title}"));
        }
    });
    if preview.sampled {
        widgets::hint(ui, "These are the counts of a sample.");
    }
}
