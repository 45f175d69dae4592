//! A few rows that are only looked at: those of a test's diff, or those before a pause.

use std::collections::HashSet;

use egui::{Align, Align2, Color32, FontId, Rect, ScrollArea, Sense, Stroke, Ui, WidgetType, vec2};

use super::grid::{PADDING, ROW, spelt, width_for};
use crate::designer::theme::{self, Colors};
use crate::designer::widgets::{named, paint_line};
use crate::values::format::one_line;

const LABEL_WIDTH: f32 = 120.0;

pub struct Line<'a> {
    /// What stands in place of a row's number.
    pub label: String,
    pub cells: &'a [Option<String>],
    pub tint: Option<Color32>,
    /// The positions of the cells that stand out.
    pub marked: &'a [usize],
}

/// The first column tells the rows apart. Those with marked cells come next, where they are seen without scrolling.
pub fn show(ui: &mut Ui, columns: &[String], lines: &[Line]) {
    let width =
        |(at, name): (usize, &String)| width_for(name, lines.iter().filter_map(|line| line.cells[at].as_deref()));
    let (colors, widths): (_, Vec<f32>) = (Colors::of(ui), columns.iter().enumerate().map(width).collect());
    let marked: HashSet<&usize> = lines.iter().flat_map(|line| line.marked).collect();
    let mut order: Vec<usize> = (0..columns.len()).collect();
    order.sort_by_key(|at| *at > 0 && !marked.contains(at));
    let size = vec2(LABEL_WIDTH + widths.iter().sum::<f32>(), ROW);
    // The position and the room of each cell of a row that is in view.
    let places = |ui: &Ui, row: Rect| -> Vec<(usize, Rect)> {
        let rects = order.iter().scan(row.left() + LABEL_WIDTH, |left, at| {
            Some((*at, Rect::from_x_y_ranges(std::mem::replace(left, *left + widths[*at])..=*left, row.y_range())))
        });
        rects.filter(|(_, rect)| ui.is_rect_visible(*rect)).collect()
    };
    let room = |rect: Rect| rect.shrink2(vec2(PADDING, 0.0));
    ScrollArea::horizontal().id_salt("listing").auto_shrink([false, true]).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let (_, header) = ui.allocate_space(size);
        ui.painter().rect_filled(header, 0, colors.stripe);
        ui.painter().hline(header.x_range(), header.bottom() - 0.5, Stroke::new(1.0, colors.border));
        for (at, rect) in places(ui, header) {
            paint_line(ui, room(rect), Align2::LEFT_CENTER, &columns[at], theme::bold(12.5), colors.text);
        }
        for Line { label, cells, tint, marked } in lines {
            let (row, response) = ui.allocate_exact_size(size, Sense::hover());
            if !ui.is_rect_visible(row) {
                continue;
            }
            let (ink, tint) = (tint.unwrap_or(colors.muted), tint.unwrap_or(Color32::TRANSPARENT));
            ui.painter().rect_filled(row, 0, tint.gamma_multiply(0.1));
            paint_line(ui, room(row), Align2::LEFT_CENTER, label, FontId::proportional(12.0), ink);
            let mut read = Vec::new();
            for (at, rect) in places(ui, row) {
                if marked.contains(&at) {
                    ui.painter().rect_filled(rect, 0, tint.gamma_multiply(0.22));
                }
                let galley = ui.painter().layout_job(spelt(cells[at].as_deref(), colors, room(rect).width()));
                if let Some(text) = cells[at].as_deref().filter(|_| galley.elided) {
                    ui.interact(rect, response.id.with(at), Sense::hover()).on_hover_text(one_line(text, 2000));
                }
                read.push(galley.text().to_owned());
                let place = Align2([Align::Min, Align::Center]).align_size_within_rect(galley.size(), room(rect));
                ui.painter().galley(place.min, galley, colors.text);
            }
            named(response, WidgetType::Other, &format!("{label}: {}", read.join(", ")));
        }
        // The scroll bar would cover the last row.
        ui.add_space(8.0);
    });
}
