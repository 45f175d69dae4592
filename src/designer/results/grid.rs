//! A table of any length that draws only the cells in view.
//!
//! `egui_table` does the columns. It places rows in 32-bit floats, which cannot tell millions of them apart,
//! so it is given only those in view, and the grid scrolls by rows.

use std::ops::RangeInclusive;

use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{
    Align, Align2, Event, FontId, Key, Rect, Response, Sense, Stroke, StrokeKind, Ui, UiBuilder, WidgetType, pos2, vec2,
};
use egui_table::{CellInfo, Column, HeaderCellInfo, HeaderRow, TableDelegate};

use super::actions::{Action, menu};
use super::charts::{self, Quality};
use crate::designer::commands::Command;
use crate::designer::finder::Sought;
use crate::designer::scripts::visual;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{named, paint_line};
use crate::designer::worker::Rows;
use crate::designer::workspace::Workspace;
use crate::package::Port;
use crate::values::format::{grouped, one_line};

const PADDING: f32 = 9.0;
const ROW: f32 = 23.0;
const SCROLL_BAR: f32 = 12.0;

/// A cell, or with no row a column's header.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place {
    pub row: Option<usize>,
    pub column: usize,
}

#[derive(Default)]
pub struct Grid {
    /// The rows that `widths` were measured for, and the row of them that failed.
    shown: Option<(Port, u64, Option<usize>)>,
    widths: Vec<f32>,
    /// The first row in view, and the part of a row that has been scrolled beyond it.
    top: f64,
    pub cursor: Place,
    /// The other corner of the cells that are selected. `None` while there are none.
    anchor: Option<Place>,
}

/// One frame of the grid.
struct Sheet<'a> {
    grid: &'a mut Grid,
    workspace: &'a Workspace,
    rows: &'a Rows,
    failed: Option<usize>,
    has_keys: bool,
    commands: &'a mut Vec<Command>,
}

impl Grid {
    /// The rows and the columns that are selected. From a header, that is all rows.
    pub fn selected(&self, height: usize) -> (RangeInclusive<usize>, RangeInclusive<usize>) {
        let (a, b) = (self.cursor, self.anchor.unwrap_or(self.cursor));
        let rows = a.row.zip(b.row).map_or(0..=height.saturating_sub(1), |(a, b)| a.min(b)..=a.max(b));
        (rows, a.column.min(b.column)..=a.column.max(b.column))
    }

    fn take(&mut self, rows: &Rows, failed: Option<usize>) {
        const ROWS_MEASURED: usize = 200;
        let (now, height) = (Some((rows.port.clone(), rows.shown().fingerprint, failed)), rows.shown().table.height());
        if self.shown == now {
            return;
        }
        if self.shown.as_ref().is_none_or(|(port, ..)| *port != rows.port) {
            (self.top, self.cursor.row, self.anchor) = (0.0, None, None);
        }
        let widths = rows.columns.iter().map(|(field, cells)| {
            let values = (0..height.min(ROWS_MEASURED)).filter_map(|row| cells.text(row));
            let longest =
                values.map(|text| unicode_width::UnicodeWidthStr::width(&*one_line(&text, 60))).max().unwrap_or(0);
            (longest.max(field.name.chars().count() + 4) as f32 * 7.4 + 2.0 * PADDING + 4.0).clamp(104.0, 420.0)
        });
        (self.shown, self.widths) = (now, widths.collect());
        self.cursor = Place {
            row: self.cursor.row.filter(|row| *row < height),
            column: self.cursor.column.min(rows.columns.len().saturating_sub(1)),
        };
        self.anchor = self.anchor.map(|_| self.cursor);
        self.top = failed.map_or(self.top, |row| row.saturating_sub(2) as f64);
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        workspace: &Workspace,
        rows: &Rows,
        failed: Option<usize>,
        has_keys: bool,
        commands: &mut Vec<Command>,
    ) {
        self.take(rows, failed);
        let (area, height) = (ui.available_rect_before_wrap(), rows.shown().table.height());
        let header = if area.height() > 190.0 { 84.0 } else { 48.0 };
        let fit = (((area.height() - header - 6.0) / ROW) as usize).max(1);
        let moved = has_keys && self.follow_keys(ui, height, rows.columns.len(), fit, commands);
        let (table, bar) = area.split_left_right_at_x(area.right() - SCROLL_BAR);
        self.scroll(ui, area, bar.with_min_y(area.top() + header), height, fit);
        let numbers = grouped(height as u64).len() as f32 * 7.0 + 26.0;
        let columns = self.widths.iter().map(|width| Column::new(*width).range(40.0..=2000.0));
        // Widths are remembered by this id, so other columns or values get a fresh start.
        let id = (&rows.port, self.widths.iter().map(|width| *width as u32).collect::<Vec<_>>(), numbers as u32);
        let widget = egui_table::Table::new()
            .id_salt(id)
            .num_rows(fit.min(height) as u64)
            .columns(std::iter::once(Column::new(numbers).resizable(false)).chain(columns).collect::<Vec<_>>())
            .num_sticky_cols(1)
            .headers([HeaderRow::new(header)]);
        let widget = if moved { widget.scroll_to_column(self.cursor.column + 1, None) } else { widget };
        let mut sheet = Sheet { grid: self, workspace, rows, failed, has_keys, commands };
        ui.scope_builder(UiBuilder::new().max_rect(table), |ui| widget.show(ui, &mut sheet));
        if height == 0 {
            paint_line(
                ui,
                area.with_min_y(area.top() + header),
                Align2::CENTER_CENTER,
                "No rows come here.",
                FontId::proportional(13.0),
                Colors::of(ui).muted,
            );
        }
    }

    fn scroll(&mut self, ui: &Ui, area: Rect, bar: Rect, height: usize, fit: usize) {
        let (most, colors) = (height.saturating_sub(fit) as f64, Colors::of(ui));
        if ui.rect_contains_pointer(area) {
            self.top -= f64::from(ui.input_mut(|input| std::mem::take(&mut input.smooth_scroll_delta.y)) / ROW);
        }
        let response = named(
            ui.interact(bar, ui.id().with("scroll bar"), Sense::CLICK | Sense::DRAG),
            WidgetType::Other,
            "Scroll the rows",
        );
        let thumb = (bar.height() * fit as f32 / height.max(1) as f32)
            .clamp(24.0_f32.min(bar.height()), bar.height().max(24.0));
        let travel = (bar.height() - thumb).max(1.0);
        if let Some(pointer) = response.interact_pointer_pos() {
            self.top = f64::from((pointer.y - bar.top() - thumb / 2.0) / travel) * most;
        }
        self.top = self.top.clamp(0.0, most);
        if most > 0.0 {
            let rect = Rect::from_min_size(
                pos2(bar.left() + 3.0, bar.top() + (self.top / most) as f32 * travel),
                vec2(SCROLL_BAR - 5.0, thumb),
            );
            ui.painter().rect_filled(
                rect,
                4,
                if response.hovered() || response.dragged() { colors.wire } else { colors.border },
            );
        }
    }

    /// Returns whether the cursor has moved.
    fn follow_keys(&mut self, ui: &Ui, height: usize, width: usize, fit: usize, commands: &mut Vec<Command>) -> bool {
        let (before, last) = (self.cursor, height.checked_sub(1));
        let mut typed = String::new();
        self.anchor = self.anchor.or(Some(self.cursor));
        for event in ui.input(|input| input.events.clone()) {
            let Event::Key { key, pressed: true, modifiers, .. } = event else {
                match event {
                    Event::Copy => commands.push(Command::OnRows(Action::CopySelected)),
                    Event::Text(text) => typed += &text,
                    _ => {}
                }
                continue;
            };
            let (Place { row, column }, step) = (&mut self.cursor, if modifiers.command { usize::MAX / 2 } else { 1 });
            match key {
                Key::ArrowUp => *row = row.and_then(|row| row.checked_sub(step.min(row.max(1)))),
                Key::ArrowDown => *row = last.map(|last| row.map_or(step - 1, |row| row + step).min(last)),
                Key::PageUp => *row = row.map(|row| row.saturating_sub(fit)),
                Key::PageDown => *row = last.map(|last| (row.unwrap_or(0) + fit).min(last)),
                Key::Home => *row = last.map(|_| 0),
                Key::End => *row = last,
                Key::ArrowLeft => *column = column.saturating_sub(step),
                Key::ArrowRight => *column = (*column + step).min(width.saturating_sub(1)),
                Key::A if modifiers.command => {
                    (self.cursor, self.anchor) =
                        (Place::default(), Some(Place { row: None, column: width.saturating_sub(1) }));
                    continue;
                }
                Key::Enter | Key::F10 => commands.push(Command::Find(Sought::Step(self.cursor), String::new())),
                _ => continue,
            }
            self.anchor = self.anchor.filter(|_| modifiers.shift).or(Some(self.cursor));
        }
        commands
            .extend(typed.starts_with(char::is_alphanumeric).then(|| Command::Find(Sought::Step(self.cursor), typed)));
        if let Some(row) = self.cursor.row.filter(|_| self.cursor != before) {
            self.top = self.top.clamp((row + 1).saturating_sub(fit) as f64, row as f64);
        }
        self.cursor != before
    }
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
        egui::Popup::menu(&opener).show(|ui| menu(ui, self.workspace, place, self.commands));
        paint_line(
            ui,
            room.with_max_x(opener.rect.left()),
            Align2::LEFT_TOP,
            &one_line(&field.name, 200),
            theme::bold(12.5),
            colors.text,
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
fn spelt(text: Option<&str>, colors: &Colors, width: f32) -> LayoutJob {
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
