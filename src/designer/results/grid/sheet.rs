//! How the grid's headers and cells are drawn, and what the pointer does to them.

use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{Align, Align2, FontId, Rect, Response, Sense, Stroke, StrokeKind, Ui, WidgetType, pos2, vec2};
use egui_table::{CellInfo, HeaderCellInfo, TableDelegate};

use super::{Grid, PADDING, Place, ROW};
use crate::designer::bidi::visual;
use crate::designer::commands::Command;
use crate::designer::results::actions::Action;
use crate::designer::results::charts::{self, Quality};
use crate::designer::results::offers::menu;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{named, paint_line};
use crate::designer::worker::Rows;
use crate::designer::workspace::Workspace;
use crate::values::format::{grouped, one_line};

/// One frame of the grid.
pub struct Sheet<'a> {
    pub grid: &'a mut Grid,
    pub workspace: &'a Workspace,
    pub rows: &'a Rows,
    pub failed: Option<usize>,
    pub has_keys: bool,
    pub commands: &'a mut Vec<Command>,
}

impl Sheet<'_> {
    /// Draws the selection, and answers the pointer.
    fn interact(&mut self, ui: &Ui, place: Place, name: &str, kind: WidgetType) -> Response {
        let (colors, rect, grid) = (Colors::of(ui), ui.max_rect(), &mut *self.grid);
        let response = named(ui.interact(rect, ui.id().with("place"), Sense::CLICK | Sense::DRAG), kind, name);
        let (rows, columns) = grid.selected(self.rows.shown().table.height());
        let has_row =
            place.row.map_or(grid.cursor.row.is_none(), |row| rows.contains(&row) && grid.cursor.row.is_some());
        let is_selected = grid.anchor.is_some() && has_row && columns.contains(&place.column);
        if response.clicked() || response.drag_started() || (response.secondary_clicked() && !is_selected) {
            grid.anchor = grid.anchor.filter(|_| ui.input(|input| input.modifiers.shift)).or(Some(place));
            grid.cursor = place;
            ui.ctx().request_repaint();
        }
        let is_sweeping = ui
            .ctx()
            .dragged_id()
            .and_then(|id| ui.read_response(id))
            .is_some_and(|other| other.layer_id == ui.layer_id() && other.rect.height() == ROW);
        if is_sweeping && self.has_keys && place.row.is_some() && response.contains_pointer() {
            grid.cursor = place;
        }
        if is_selected {
            ui.painter().rect_filled(rect, 0, colors.accent.gamma_multiply(0.1));
        }
        if is_selected && place == grid.cursor {
            ui.painter().rect_stroke(
                rect,
                2,
                Stroke::new(1.5, if self.has_keys { colors.accent } else { colors.wire }),
                StrokeKind::Inside,
            );
        }
        response.context_menu(|ui| menu(ui, self.workspace, place, self.commands));
        response
    }
}

impl TableDelegate for Sheet<'_> {
    fn default_row_height(&self) -> f32 {
        ROW
    }

    fn header_cell_ui(&mut self, ui: &mut Ui, cell: &HeaderCellInfo) {
        let (colors, rect) = (Colors::of(ui), ui.max_rect());
        let column = cell.col_range.start.checked_sub(1);
        if let Some(column) = column.filter(|_| ui.is_sizing_pass()) {
            return ui.set_min_width(self.grid.widths[column]);
        }
        if !ui.is_rect_visible(rect) {
            return;
        }
        ui.painter().rect_filled(rect, 0, colors.stripe);
        [rect.top() + 0.5, rect.bottom() - 0.5]
            .into_iter()
            .for_each(|edge| _ = ui.painter().hline(rect.x_range(), edge, Stroke::new(1.0, colors.border)));
        let Some((column, (field, _))) = column.and_then(|at| Some((at, self.rows.columns.get(at)?))) else { return };
        let place = Place { row: None, column };
        let side = self.workspace.highlight().and_then(|lit| lit.columns.get(&self.rows.port)?.get(&field.name));
        side.into_iter()
            .for_each(|side| _ = ui.painter().rect_filled(rect, 0, colors.side(*side).1.gamma_multiply(0.12)));
        let response = self.interact(ui, place, &format!("Column {}", field.name), WidgetType::Other);
        let (room, view) = (rect.shrink2(vec2(PADDING, 3.0)), &self.workspace.view);
        let opener = Rect::from_min_size(pos2(rect.right() - 24.0, rect.top() + 2.0), vec2(20.0, 20.0));
        let (glyph, color) = match view.order.iter().find(|(name, _)| *name == field.name) {
            Some((_, descending)) => (if *descending { icon::ARROW_DOWN } else { icon::ARROW_UP }, colors.accent),
            None if view.filter.rules.iter().any(|rule| rule.column == field.name) => (icon::FUNNEL, colors.accent),
            None => (icon::CARET_DOWN, colors.wire),
        };
        paint_line(ui, opener, Align2::CENTER_CENTER, glyph, FontId::proportional(12.0), color);
        let opener = named(
            ui.interact(opener, ui.id().with("menu"), Sense::CLICK),
            WidgetType::Button,
            &format!("Steps for {}", field.name),
        );
        egui::Popup::menu(&opener)
            .open_memory((opener.clicked() || opener.secondary_clicked()).then_some(egui::SetOpenCommand::Toggle))
            .show(|ui| menu(ui, self.workspace, place, self.commands));
        paint_line(
            ui,
            room.with_max_x(opener.rect.left()),
            Align2::LEFT_TOP,
            &one_line(&field.name, 200),
            theme::bold(12.5),
            side.map_or(colors.text, |side| colors.side(*side).1),
        );
        let kind = format!("{} {}", theme::type_icon(field.kind), field.kind);
        paint_line(
            ui,
            room.with_min_y(room.top() + 17.0),
            Align2::LEFT_TOP,
            &kind,
            FontId::proportional(11.0),
            colors.muted,
        );
        self.commands.extend(response.double_clicked().then(|| Command::OnRows(Action::rename(&field.name))));
        let Some(profile) = self.workspace.worker.profiles.get(column) else { return };
        let (quality, bar) = (
            Quality::new(profile, field, self.rows),
            Rect::from_x_y_ranges(room.x_range(), room.top() + 35.0..=room.top() + 39.0),
        );
        quality.paint(ui, bar);
        named(
            ui.interact(bar, ui.id().with("quality"), Sense::hover()),
            WidgetType::Other,
            &format!("{}: {}", field.name, quality.in_words()),
        );
        if room.height() > 60.0 {
            charts::small(ui, room.with_min_y(bar.bottom() + 4.0), profile);
        }
        response.on_hover_ui(|ui| quality.legend(ui, profile));
    }

    fn cell_ui(&mut self, ui: &mut Ui, cell: &CellInfo) {
        let (colors, rect, row) = (Colors::of(ui), ui.max_rect(), self.grid.top as usize + cell.row_nr as usize);
        if self.failed == Some(row) {
            ui.painter().rect_filled(rect, 0, colors.error.gamma_multiply(0.18));
        } else if row % 2 == 1 {
            ui.painter().rect_filled(rect, 0, colors.stripe);
        }
        let (room, number) = (rect.shrink2(vec2(PADDING, 0.0)), grouped(row as u64 + 1));
        let Some((column, (field, cells))) =
            cell.col_nr.checked_sub(1).and_then(|at| Some((at, self.rows.columns.get(at)?)))
        else {
            let name = format!("{} {number}", if self.failed == Some(row) { "Failed row" } else { "Row" });
            named(ui.interact(rect, ui.id().with("number"), Sense::hover()), WidgetType::Label, &name);
            paint_line(ui, room, Align2::RIGHT_CENTER, &number, FontId::proportional(11.0), colors.muted);
            return;
        };
        let text = cells.text(row);
        let job = spelt(text.as_deref(), colors, room.width());
        let response = self.interact(ui, Place { row: Some(row), column }, &job.text, WidgetType::Label);
        let galley = ui.painter().layout_job(job);
        if let Some(text) = text.filter(|_| galley.elided) {
            response.on_hover_text(visual(&one_line(&text, 2000)));
        }
        let side = if field.kind.is_number() { Align::Max } else { Align::Min };
        ui.painter().galley(
            Align2([side, Align::Center]).align_size_within_rect(galley.size(), room).min,
            galley,
            colors.text,
        );
    }
}

/// A value as the grid shows it. NULL, empty text and what cannot be seen each look like no ordinary text.
pub fn spelt(text: Option<&str>, colors: &Colors, width: f32) -> LayoutJob {
    let mut job = LayoutJob { wrap: TextWrapping::truncate_at_width(width), ..LayoutJob::default() };
    let plain = TextFormat::simple(FontId::proportional(12.5), colors.text);
    let stray = TextFormat { color: colors.warning, background: colors.warning.gamma_multiply(0.2), ..plain.clone() };
    let letters: Vec<char> = match text {
        None => {
            return LayoutJob::single_section(
                "NULL".to_owned(),
                TextFormat { italics: true, color: colors.wire, ..plain },
            );
        }
        Some("") => {
            return LayoutJob::single_section(
                "\"\"".to_owned(),
                TextFormat { color: colors.muted, background: colors.hover, ..plain },
            );
        }
        Some(text) => text.chars().take(300).collect(),
    };
    let is_space = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_none_or(|letter| letter.is_whitespace());
    let sign = |at: usize| match letters[at] {
        ' ' if is_space(at.checked_sub(1)) || is_space(Some(at + 1)) => Some('·'),
        ' ' => None,
        '\t' => Some('»'),
        '\n' | '\r' => Some('¶'),
        other => {
            (other.is_whitespace() || other.is_control() || matches!(other, '\u{200b}' | '\u{feff}')).then_some('°')
        }
    };
    let marked: Vec<(char, bool)> =
        (0..letters.len()).map(|at| sign(at).map_or((letters[at], false), |sign| (sign, true))).collect();
    for part in marked.chunk_by(|a, b| a.1 == b.1) {
        let text: String = part.iter().map(|(letter, _)| letter).collect();
        job.append(&visual(&text), 0.0, if part[0].1 { &stray } else { &plain }.clone());
    }
    job
}
