//! What the expression gives for the first rows, beside the values that it read.

use egui::{Align2, Color32, FontId, Rect, ScrollArea, Sense, Ui, WidgetType, vec2};

use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, named, paint_line};
use crate::nodes::support::trial::{Findings, TriedRow};
use crate::values::format::{counted, grouped, one_line};

const BRIEF_ROWS: usize = 4;

/// The first rows, and the first that fails.
pub fn briefly(ui: &mut Ui, findings: &Findings) {
    let first_failure = findings.rows.iter().find(|(_, row)| row.fault.is_some()).map(|(position, _)| *position);
    let later = first_failure.filter(|position| *position >= BRIEF_ROWS);
    let is_shown = |position: usize| position < BRIEF_ROWS - usize::from(later.is_some()) || Some(position) == later;
    table(ui, findings, 2, 17.0, is_shown);
}

pub fn in_full(ui: &mut Ui, findings: &Findings) {
    table(ui, findings, (ui.available_width() / 110.0) as usize, 22.0, |_| true);
}

fn table(ui: &mut Ui, findings: &Findings, most_columns: usize, height: f32, is_shown: impl Fn(usize) -> bool) {
    let colors = Colors::of(ui);
    ui.spacing_mut().item_spacing.y = 0.0;
    widgets::hint(ui, &summary(findings));
    ui.add_space(2.0);
    let names = findings.reads.iter().take(most_columns).map(|field| field.name.clone()).collect();
    line(ui, height, "Row", names, ("Result", colors.text), theme::bold(11.5), false);
    ScrollArea::vertical().id_salt("tried").auto_shrink(false).show(ui, |ui| {
        for (at, (position, row)) in findings.rows.iter().filter(|(position, _)| is_shown(**position)).enumerate() {
            let read = row.read.iter().take(most_columns).map(|value| shown(value.as_deref())).collect();
            let (result, color) = result(row, colors);
            line(
                ui,
                height,
                &grouped(*position as u64 + 1),
                read,
                (&result, color),
                FontId::proportional(12.0),
                at % 2 == 0,
            );
        }
    });
}

fn line(
    ui: &mut Ui,
    height: f32,
    number: &str,
    read: Vec<String>,
    (result, color): (&str, Color32),
    font: FontId,
    striped: bool,
) {
    let (colors, (rect, response)) =
        (Colors::of(ui), ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover()));
    ui.painter().rect_filled(rect, 0, if striped { colors.stripe } else { Color32::TRANSPARENT });
    let (mut left, share) = (rect.left(), ((rect.width() - 44.0) * 0.6 / read.len().max(2) as f32).floor());
    let mut put = |text: &str, width: f32, color| {
        let room = Rect::from_x_y_ranges(left + 4.0..=(left + width).min(rect.right()) - 4.0, rect.y_range());
        paint_line(ui, room, Align2::LEFT_CENTER, text, font.clone(), color);
        left += width;
    };
    put(number, 44.0, colors.muted);
    read.iter().for_each(|value| put(value, share, colors.muted));
    put(result, rect.width(), color);
    named(response, WidgetType::Label, &format!("Row {number}: {result}")).on_hover_text(result);
}

/// Quotes show where empty text and outer spaces are.
fn shown(value: Option<&str>) -> String {
    // Spelt with a backslash, a line break would look just like the "C:\new" that made it.
    let marked = value.map(|text| text.replace('\n', icon::KEY_RETURN).replace('\t', icon::ARROW_LINE_RIGHT));
    match marked.as_deref() {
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
    let kind = findings.kind.map(|kind| format!("Gives {kind}")).unwrap_or_default();
    match findings.failed {
        _ if findings.schema.fields().len() == 0 => kind,
        0 => format!("{kind}, tried on {}", counted(findings.tried, "row")),
        failed => format!("{kind}, tried on {}: {} failed", counted(findings.tried, "row"), grouped(failed)),
    }
}
