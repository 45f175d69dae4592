//! How notes and groups are drawn.

use egui::{Align2, FontId, Rect, Stroke, StrokeKind, Ui, Vec2, WidgetType, vec2};

use super::dragging::Drag;
use super::{POINTER, Scene};
use crate::designer::bidi::visual;
use crate::designer::board::frame_around;
use crate::designer::commands::Command::*;
use crate::designer::selection::Selection;
use crate::designer::theme::{self, Colors};
use crate::designer::widgets::{named, paint_line};
use crate::package::Mark;

impl Scene<'_> {
    pub fn marks(&mut self, ui: &Ui) {
        let (workspace, colors) = (self.workspace, Colors::of(ui));
        for (key, mark) in &workspace.plan.package.marks {
            let (is_selected, at_rest) = (workspace.selection.marks.contains(key), workspace.board.rect_of(mark));
            let on_board = match mark {
                Mark::Group { nodes, .. } => frame_around(
                    nodes.iter().filter_map(|name| Some(self.rect(workspace.board.cards.get_index_of(name)?))),
                ),
                Mark::Note { .. } => at_rest.translate(if is_selected { self.shift } else { Vec2::ZERO }),
            };
            if !on_board.is_positive() || !self.view.intersects(on_board) {
                continue;
            }
            let rect = self.to_screen * on_board;
            let outline = if is_selected { Stroke::new(2.0, colors.accent) } else { Stroke::new(1.0, colors.border) };
            let (handle, name) = match mark {
                Mark::Group { title, .. } => (self.group(ui, title, rect, outline), format!("Group {title}")),
                Mark::Note { text, .. } => (self.note(ui, text, rect, outline), format!("Note {text}")),
            };
            let response = named(ui.interact(handle, ui.id().with(key), POINTER), WidgetType::Other, &name);
            let lead = mark
                .members()
                .first()
                .and_then(|name| workspace.board.cards.get(name))
                .map_or(at_rest, |card| card.rect);
            self.handle(&response, is_selected, lead, || Selection::of_mark(key, mark));
            self.menu(&response, &[Rename, Switch, Cut, Copy, Duplicate, Ungroup, Delete]);
            if let Mark::Note { text, .. } = mark {
                if self.zoom() < 0.85 {
                    response.on_hover_text(text);
                }
                let edge = ui.interact(handle.with_min_x(handle.right() - 6.0), ui.id().with((key, "edge")), POINTER);
                self.begin(&edge.on_hover_cursor(egui::CursorIcon::ResizeHorizontal), |_| {
                    Drag::Width(key.clone(), at_rest)
                });
            }
        }
    }

    /// Returns the part by which it is dragged: its title.
    fn group(&self, ui: &Ui, title: &str, rect: Rect, outline: Stroke) -> Rect {
        let colors = Colors::of(ui);
        ui.painter().rect(rect, 10.0 * self.zoom(), colors.accent.gamma_multiply(0.06), outline, StrokeKind::Inside);
        // Far out the title stands above the frame, where it can still be read.
        let bottom = rect.top() + 34.0 * self.zoom();
        let bar = Rect::from_x_y_ranges(rect.x_range(), rect.top().min(bottom - 18.0)..=bottom);
        paint_line(
            ui,
            bar.shrink2(vec2(14.0 * self.zoom(), 0.0)),
            Align2::LEFT_CENTER,
            title,
            theme::bold(self.text_size(13.0)),
            colors.muted,
        );
        bar
    }

    fn note(&self, ui: &Ui, text: &str, rect: Rect, outline: Stroke) -> Rect {
        let (colors, padding) = (Colors::of(ui), 10.0 * self.zoom());
        let lines: Vec<_> = text.split('\n').map(visual).collect();
        let (text, color) = if text.is_empty() {
            ("Write it on the right.".to_owned(), colors.muted)
        } else {
            (lines.join("\n"), colors.text)
        };
        let mut job = egui::text::LayoutJob::simple(
            text,
            FontId::proportional(self.text_size(13.0)),
            color,
            rect.width() - 2.0 * padding,
        );
        // Where the text has stopped shrinking with the zoom, the note shows only as much as fits.
        job.wrap.max_rows = if self.zoom() < 0.85 { ((rect.height() - padding) / 15.0) as usize } else { usize::MAX };
        let galley = ui.painter().layout_job(job);
        let rect =
            if self.zoom() < 0.85 { rect } else { rect.with_max_y(rect.top() + galley.size().y + 2.0 * padding) };
        ui.painter().rect(rect, 4.0 * self.zoom(), colors.note, outline, StrokeKind::Inside);
        ui.painter().galley(
            Align2::LEFT_CENTER.align_size_within_rect(galley.size(), rect.shrink2(vec2(padding, 0.0))).min,
            galley,
            color,
        );
        rect
    }
}
