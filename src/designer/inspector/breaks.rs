//! The first lines of a file, with the breaks between its columns to set by clicking.

use egui::{Align2, FontId, Frame, Id, Rect, ScrollArea, Sense, Stroke, Ui, WidgetType, pos2, vec2};
use serde_json::Value as Json;

use super::form::{Form, Place};
use crate::designer::theme::{Colors, RADIUS};
use crate::designer::widgets::{self, named};

const WIDEST: usize = 2000;

/// A break that is there goes, and one that is not comes. The last column reaches as far as any line does.
fn toggled(widths: &[usize], at: usize, length: usize) -> Vec<usize> {
    let ends: Vec<usize> =
        widths.iter().scan(0, |end, width| Some(std::mem::replace(end, *end + width) + width)).collect();
    let (last, breaks) = ends.split_last().map_or((length, &[][..]), |(last, breaks)| (length.max(*last), breaks));
    let others = breaks.iter().copied().filter(|known| *known != at);
    let mut edges: Vec<usize> = others.chain((!breaks.contains(&at)).then_some(at)).chain([0, last]).collect();
    edges.sort_unstable();
    edges.dedup();
    if edges.len() > 2 { edges.windows(2).map(|pair| pair[1] - pair[0]).collect() } else { vec![last] }
}

impl Form<'_> {
    /// Returns whether the widths changed.
    pub fn breaks(&mut self, ui: &mut Ui, id: Id, value: &mut Json, place: Place) -> bool {
        let found = |name: &str| {
            self.planned
                .kind?
                .properties()
                .iter()
                .find(|property| property.name == name)
                .and_then(|property| self.detected(property))
        };
        let given = Some(value.clone()).filter(|given| given.get(0).is_some()).or_else(|| found("widths"));
        let widths: Vec<usize> = given.and_then(|given| serde_json::from_value(given).ok()).unwrap_or_default();
        let lines = self.inspection().map_or(&[][..], |found| &found.lines);
        let length = lines
            .iter()
            .skip(found("skip_lines").and_then(|count| count.as_u64()).unwrap_or(0) as usize)
            .map(|line| line.chars().count());
        let length = length.max().unwrap_or(0).min(WIDEST);
        let clicked = (length > 1).then(|| ruler(ui, id, lines, &widths, length)).flatten();
        let listed = widths.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let typed = widgets::hinted_draft_field(ui, id, place.name, &listed, "Widths, such as 8, 20, 10");
        widgets::hint(ui, "Click between two characters to add or remove a break, or type the widths.");
        let typed = typed.map(|typed| {
            let entries = typed.split([',', ' ']).filter(|entry| !entry.is_empty());
            entries.map(|entry| entry.parse::<u64>().map_or_else(|_| entry.into(), Json::from)).collect()
        });
        let Some(new) = typed.or(clicked.map(|at| toggled(&widths, at, length).into())) else { return false };
        // Without the gaps to go by, these would no longer be found.
        let kept = ["format", "skip_lines"].map(|name| Some((name, found(name).filter(|value| *value != 0)?)));
        kept.into_iter().flatten().for_each(|(name, value)| self.set(name, Some(value)));
        *value = new;
        true
    }
}

/// Returns the place between two characters that was clicked.
fn ruler(ui: &mut Ui, id: Id, lines: &[String], widths: &[usize], length: usize) -> Option<usize> {
    let (font, colors) = (FontId::monospace(12.0), Colors::of(ui));
    let (step, height) = ui.fonts_mut(|fonts| (fonts.glyph_width(&font, '0'), fonts.row_height(&font) + 1.0));
    let frame = Frame::new().fill(colors.card).stroke(ui.visuals().window_stroke).corner_radius(RADIUS).inner_margin(4);
    let draw = |ui: &mut Ui| {
        let (rect, response) = ui.allocate_exact_size(
            vec2(step * (length + 1) as f32, height * (lines.len() + 1) as f32 + 8.0),
            Sense::click(),
        );
        let (painter, x) = (ui.painter_at(rect), |at: usize| rect.left() + step * at as f32);
        let ends = widths.iter().scan(0, |end, width| Some(std::mem::replace(end, *end + width)..*end));
        for (number, column) in ends.enumerate() {
            let band = Rect::from_x_y_ranges(x(column.start)..=x(column.end), rect.y_range());
            painter.rect_filled(band, 0, if number % 2 == 1 { colors.chosen.gamma_multiply(0.5) } else { colors.card });
            if number > 0 {
                painter.vline(band.left(), rect.y_range(), Stroke::new(1.5, colors.accent));
            }
        }
        let weak = ui.visuals().weak_text_color();
        for at in (10..=length).step_by(10) {
            painter.text(pos2(x(at) - 1.0, rect.top()), Align2::RIGHT_TOP, at, FontId::monospace(9.0), weak);
        }
        // Each character is set by itself, since not all are as wide as a digit.
        for (row, line) in lines.iter().enumerate() {
            for (at, character) in
                line.chars().enumerate().take(length).filter(|(at, character)| {
                    *character > ' ' && ui.clip_rect().x_range().expand(step).contains(x(*at))
                })
            {
                painter.text(
                    pos2(x(at), rect.top() + height * (row + 1) as f32),
                    Align2::LEFT_TOP,
                    character,
                    font.clone(),
                    ui.visuals().text_color(),
                );
            }
        }
        let pointed =
            response.hover_pos().map(|place| (((place.x - rect.left()) / step).round() as usize).clamp(1, length - 1));
        pointed.into_iter().for_each(|at| _ = painter.vline(x(at), rect.y_range(), Stroke::new(1.0, weak)));
        named(response, WidgetType::Other, "First lines of the file").clicked().then_some(pointed).flatten()
    };
    frame.show(ui, |ui| ScrollArea::horizontal().id_salt(id).auto_shrink([false, true]).show(ui, draw).inner).inner
}
