//! A table of any length that draws only the cells in view.
//!
//! `egui_table` does the columns. It places rows in 32-bit floats, which cannot tell millions of them apart,
//! so it is given only those in view, and the grid scrolls by rows.

mod sheet;

use std::ops::RangeInclusive;

use egui::{Align2, Event, FontId, Key, Rect, Sense, Ui, UiBuilder, WidgetType, pos2, vec2};
use egui_table::{Column, HeaderRow};

use super::actions::Action;
use crate::designer::commands::Command;
use crate::designer::finder::Sought;
use crate::designer::theme::Colors;
use crate::designer::widgets::{named, paint_line};
use crate::designer::worker::Rows;
use crate::designer::workspace::Workspace;
use crate::nodes::ERRORS;
use crate::package::Port;
use crate::values::format::{grouped, one_line};
use sheet::Sheet;
pub use sheet::spelt;

pub const PADDING: f32 = 9.0;
pub const ROW: f32 = 23.0;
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
    /// A new table takes some frames to size its columns, and only then can scroll to the cursor.
    frames_to_reveal: u8,
    /// The other corner of the cells that are selected. `None` while there are none.
    anchor: Option<Place>,
}

impl Grid {
    /// The rows and the columns that are selected. From a header, that is all rows.
    pub fn selected(&self, height: usize) -> (RangeInclusive<usize>, RangeInclusive<usize>) {
        let (a, b) = (self.cursor, self.anchor.unwrap_or(self.cursor));
        let rows = a.row.zip(b.row).map_or(0..=height.saturating_sub(1), |(a, b)| a.min(b)..=a.max(b));
        (rows, a.column.min(b.column)..=a.column.max(b.column))
    }

    pub fn rewind(&mut self) {
        (self.top, self.cursor.row) = (0.0, None);
        self.anchor = self.anchor.map(|_| self.cursor);
    }

    fn take(&mut self, rows: &Rows, failed: Option<usize>) {
        const ROWS_MEASURED: usize = 200;
        let (now, height) = (Some((rows.port.clone(), rows.shown().fingerprint, failed)), rows.shown().table.height());
        if self.shown == now {
            return;
        }
        if self.shown.as_ref().is_none_or(|(port, ..)| *port != rows.port) {
            (self.top, self.cursor.row, self.anchor) = (0.0, None, None);
            // Of rows that were turned away, the reason is what someone looks for. It comes last.
            self.frames_to_reveal = if rows.port.output == ERRORS { 3 } else { 0 };
            self.cursor.column = if rows.port.output == ERRORS { usize::MAX } else { self.cursor.column };
        }
        let widths = rows.columns.iter().map(|(field, cells)| {
            width_for(&field.name, (0..height.min(ROWS_MEASURED)).filter_map(|row| cells.text(row)))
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
        let moved = moved || self.frames_to_reveal > 0;
        self.frames_to_reveal = self.frames_to_reveal.saturating_sub(1);
        if moved {
            ui.ctx().request_repaint();
        }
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

/// How wide a column starts.
pub fn width_for(name: &str, values: impl Iterator<Item = impl AsRef<str>>) -> f32 {
    let widths = values.map(|text| unicode_width::UnicodeWidthStr::width(&*one_line(text.as_ref(), 60)));
    (widths.fold(name.chars().count() + 4, usize::max) as f32 * 7.4 + 2.0 * PADDING + 4.0).clamp(104.0, 420.0)
}
