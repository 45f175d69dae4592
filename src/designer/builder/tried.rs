//! What the expression gives for the first rows, beside the values that it read.

use egui::{Align2, Color32, FontId, Rect, RichText, ScrollArea, Sense, Ui, WidgetType, vec2};

use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, named, paint_line};
use crate::nodes::support::trial::{Findings, TriedRow};
use crate::values::format::{counted, grouped, one_line};

const BRIEF_ROWS: usize = 3;

pub fn briefly(ui: &mut Ui, findings: &Findings) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let first_failure = findings.rows.iter().skip(BRIEF_ROWS).find(|(_, row)| row.fault.is_some());
    for (position, row) in findings.rows.iter().take(BRIEF_ROWS).chain(first_failure) {
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 17.0), Sense::hover());
        let read: Vec<String> = row.read.iter().map(|value| shown(value.as_deref())).collect();
        let (left, right) = rect.split_left_right_at_fraction(if read.is_empty() { 0.0 } else { 0.45 });
        let (result, color) = result(row, Colors::of(ui));
        paint_line(
            ui,
            left.with_max_x(left.right() - 4.0),
            Align2::LEFT_CENTER,
            &read.join(", "),
            FontId::proportional(11.5),
            Colors::of(ui).muted,
        );
        paint_line(
            ui,
            right,
            Align2::LEFT_CENTER,
            &format!("{} {result}", icon::ARROW_RIGHT),
            FontId::proportional(12.0),
            color,
        );
        let label = format!("Row {} gives {result}", position + 1);
        named(response, WidgetType::Label, &label).on_hover_text(label);
    }
    ui.add_space(2.0);
    widgets::hint(ui, &summary(findings));
}

pub fn in_full(ui: &mut Ui, findings: &Findings) {
    let colors = Colors::of(ui);
    ui.horizontal(|ui| {
        ui.label(RichText::new("Result").font(theme::bold(13.0)));
        widgets::hint(ui, &summary(findings));
    });
    ui.spacing_mut().item_spacing.y = 0.0;
    let names = findings.reads.iter().map(|field| field.name.clone()).collect();
    line(ui, "Row", names, ("Result", colors.text), theme::bold(12.0), false);
    ScrollArea::vertical().id_salt("tried").auto_shrink(false).show(ui, |ui| {
        for (at, (position, row)) in findings.rows.iter().enumerate() {
            let (read, (result, color)) =
                (row.read.iter().map(|value| shown(value.as_deref())).collect(), result(row, colors));
            line(ui, &grouped(*position as u64 + 1), read, (&result, color), FontId::proportional(12.5), at % 2 == 0);
        }
    });
}

fn line(ui: &mut Ui, number: &str, read: Vec<String>, (result, color): (&str, Color32), font: FontId, striped: bool) {
    let (colors, (rect, response)) =
        (Colors::of(ui), ui.allocate_exact_size(vec2(ui.available_width(), 22.0), Sense::hover()));
    ui.painter().rect_filled(rect, 0, if striped { colors.stripe } else { Color32::TRANSPARENT });
    let (mut left, share) = (rect.left(), ((rect.width() - 50.0) * 0.6 / read.len().max(2) as f32).floor());
    let mut put = |text: &str, width: f32, color| {
        let room = Rect::from_x_y_ranges(left + 5.0..=(left + width).min(rect.right()) - 5.0, rect.y_range());
        paint_line(ui, room, Align2::LEFT_CENTER, text, font.clone(), color);
        left += width;
    };
    put(number, 50.0, colors.muted);
    read.iter().for_each(|value| put(value, share, colors.muted));
    put(result, rect.width(), color);
    named(response, WidgetType::Label, &format!("Row {number}: {result}")).on_hover_text(result);
}

/// Quotes show where empty text and outer spaces are.
fn shown(value: Option<&str>) -> String {
    match value {
        None => "NULL".to_owned(),
        Some(text) if text.is_empty() || text.trim() != text => format!("\"{}\"", one_line(text, 200)),
        Some(text) => one_line(text, 200),
    }
}

fn result(row: &TriedRow, colors: &Colors) -> (String, Color32) {
    match &row.fault {
        Some(cut) if cut.is_truncation() => {
            (format!("{} ({})", shown(row.value.as_deref()), cut.message), colors.warning)
        }
        Some(error) => (error.message.clone(), colors.error),
        None => (shown(row.value.as_deref()), if row.value.is_some() { colors.text } else { colors.muted }),
    }
}

fn summary(findings: &Findings) -> String {
    let kind = findings.kind.map(|kind| kind.to_string()).unwrap_or_default();
    match findings.failed {
        _ if findings.schema.fields().len() == 0 => kind,
        0 => format!("{kind}, tried on {}", counted(findings.tried, "row")),
        failed => format!("{kind}, tried on {}: {} failed", counted(findings.tried, "row"), grouped(failed)),
    }
}
