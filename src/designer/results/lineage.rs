//! The way of a column through the package, as a list.

use egui::{Align, Align2, FontId, Layout, RichText, ScrollArea, Sense, Ui, WidgetType, vec2};

use crate::designer::commands::Command;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::tracing::Tracing;
use crate::designer::widgets::{self, link_button, named, paint_line};
use crate::lineage::{Side, Stop};
use crate::values::format::one_line;

const LINE: f32 = 24.0;

pub fn tools(ui: &mut Ui, commands: &mut Vec<Command>) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let clear = link_button(ui, icon::X, "Clear (Esc)", Command::ClearLineage.label());
        commands.extend(clear.clicked().then_some(Command::ClearLineage));
    });
}

pub fn show(ui: &mut Ui, Tracing { port, column, path, .. }: &Tracing, commands: &mut Vec<Command>) {
    let Some(path) = path else { return widgets::empty_state(ui, icon::HOURGLASS_MEDIUM, "Following the column…") };
    if path.is_empty() {
        return widgets::empty_state(ui, icon::LINK_BREAK, &format!("No column \"{column}\" is known at {port}."));
    }
    egui::Frame::new().inner_margin(egui::Margin::symmetric(12, 2)).show(ui, |ui| {
        ui.horizontal_wrapped(|ui| {
            widgets::heading(ui, &format!("{} at {port}", one_line(column, 60)));
            for (side, words) in [(Side::Upstream, "Comes from"), (Side::Downstream, "Feeds")] {
                let (glyph, color) = Colors::of(ui).side(side);
                ui.add_space(10.0);
                ui.label(RichText::new(format!("{glyph} {words}")).color(color));
            }
        });
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, LINE, path.len(), |ui, range| {
            let clicked = path[range].iter().filter(|stop| button(ui, stop) && !stop.node.is_empty());
            commands.extend(clicked.map(|stop| Command::Point(stop.node.clone())));
        });
    });
}

fn button(ui: &mut Ui, Stop { side, node, column, how, .. }: &Stop) -> bool {
    let (colors, (rect, response)) =
        (Colors::of(ui), ui.allocate_exact_size(vec2(ui.available_width(), LINE), Sense::click()));
    widgets::highlight(ui, &response, *side == Side::Chosen);
    let ((glyph, color), share) = (colors.side(*side), (rect.width() * 0.24).min(220.0));
    let mut left = rect.left() + 6.0;
    let mut put = |text: &str, width: f32, font, color| {
        let room = rect.with_min_x(left).with_max_x((left + width).min(rect.right()) - 6.0);
        paint_line(ui, room, Align2::LEFT_CENTER, text, font, color);
        left += width;
    };
    put(glyph, 24.0, FontId::proportional(14.0), color);
    put(
        &if node.is_empty() { "Parameter".to_owned() } else { node.replace('/', " › ") },
        share,
        theme::bold(12.5),
        colors.text,
    );
    put(column, share * 0.75, FontId::proportional(12.5), color);
    put(if how.is_empty() { "passed on" } else { how }, rect.width(), FontId::proportional(12.5), colors.muted);
    let response = named(response, WidgetType::Button, &format!("{side:?}: {node}.{column}"));
    if how.is_empty() { response } else { response.on_hover_text(one_line(how, 1000)) }.clicked()
}
