//! A table of rows that draws only the cells in view.

use egui::{Align2, FontId, Sense, Stroke, Ui, WidgetType, vec2};
use egui_table::{CellInfo, Column, HeaderCellInfo, HeaderRow, TableDelegate};
use polars::prelude::PolarsResult;

use crate::designer::theme::{self, Colors};
use crate::designer::widgets::{named, paint_line};
use crate::package::Port;
use crate::values::format::{Cells, grouped, one_line};
use crate::values::{Field, Table};

const PADDING: f32 = 9.0;

pub struct Grid {
    columns: Vec<(Field, Cells)>,
    widths: Vec<f32>,
    rows: usize,
}

impl Grid {
    pub fn new(table: &Table) -> PolarsResult<Self> {
        const ROWS_MEASURED: usize = 200;
        let columns: Vec<(Field, Cells)> = table.schema.fields().cloned().zip(table.cells()?).collect();
        let width = |(field, cells): &(Field, Cells)| {
            let values = (0..table.height().min(ROWS_MEASURED)).filter_map(|row| cells.text(row));
            let longest = values.chain([field.name.clone()]).map(|text| text.chars().count()).max().unwrap_or(0);
            ((longest as f32 * 7.6).max(field.kind.to_string().len() as f32 * 6.0) + 2.0 * PADDING + 4.0)
                .clamp(64.0, 420.0)
        };
        Ok(Self { widths: columns.iter().map(width).collect(), columns, rows: table.height() })
    }

    pub fn show(&mut self, ui: &mut Ui, port: &Port) {
        let numbers = grouped(self.rows as u64).len() as f32 * 7.0 + 26.0;
        let columns = self.widths.iter().map(|width| Column::new(*width).range(40.0..=2000.0));
        // Widths are remembered by this id, so other columns or values get a fresh start.
        let id = (port, self.widths.iter().map(|width| *width as u32).collect::<Vec<_>>(), numbers as u32);
        egui_table::Table::new()
            .id_salt(id)
            .num_rows(self.rows as u64)
            .columns(std::iter::once(Column::new(numbers).resizable(false)).chain(columns).collect::<Vec<_>>())
            .num_sticky_cols(1)
            .headers([HeaderRow::new(40.0)])
            .show(ui, self);
    }
}

impl TableDelegate for Grid {
    fn default_row_height(&self) -> f32 {
        23.0
    }

    fn header_cell_ui(&mut self, ui: &mut Ui, cell: &HeaderCellInfo) {
        let (colors, rect) = (Colors::of(ui), ui.max_rect());
        ui.painter().rect_filled(rect, 0, colors.stripe);
        for edge in [rect.top() + 0.5, rect.bottom() - 0.5] {
            ui.painter().hline(rect.x_range(), edge, Stroke::new(1.0, colors.border));
        }
        let Some((field, _)) = cell.col_range.start.checked_sub(1).and_then(|at| self.columns.get(at)) else { return };
        if ui.is_sizing_pass() {
            return ui.set_min_width(self.widths[cell.col_range.start - 1]);
        }
        let (room, side) = (rect.shrink2(vec2(PADDING, 3.0)), side_of(field));
        paint_line(
            ui,
            room,
            Align2([side, egui::Align::Min]),
            &one_line(&field.name, 200),
            theme::bold(12.5),
            colors.text,
        );
        paint_line(
            ui,
            room,
            Align2([side, egui::Align::Max]),
            &field.kind.to_string(),
            FontId::proportional(11.0),
            colors.muted,
        );
        named(
            ui.interact(rect, ui.id().with("name"), Sense::hover()),
            WidgetType::Other,
            &format!("Column {}", field.name),
        );
    }

    fn cell_ui(&mut self, ui: &mut Ui, cell: &CellInfo) {
        let (colors, rect, row) = (Colors::of(ui), ui.max_rect(), cell.row_nr as usize);
        if row % 2 == 1 {
            ui.painter().rect_filled(rect, 0, colors.stripe);
        }
        let room = rect.shrink2(vec2(PADDING, 0.0));
        let Some((field, cells)) = cell.col_nr.checked_sub(1).and_then(|at| self.columns.get(at)) else {
            paint_line(
                ui,
                room,
                Align2::RIGHT_CENTER,
                &grouped(cell.row_nr + 1),
                FontId::proportional(11.0),
                colors.muted,
            );
            return;
        };
        let text = cells.text(row);
        let (shown, color) = match text.as_deref() {
            None => ("NULL".to_owned(), colors.wire),
            Some("") => ("\"\"".to_owned(), colors.wire),
            Some(text) => (one_line(text, 300), colors.text),
        };
        let drawn = paint_line(
            ui,
            room,
            Align2([side_of(field), egui::Align::Center]),
            &shown,
            FontId::proportional(12.5),
            color,
        );
        let response = named(ui.interact(rect, ui.id().with("value"), Sense::CLICK), WidgetType::Label, &shown);
        let Some(text) = text else { return };
        response.context_menu(|ui| {
            if ui.button("Copy value").clicked() {
                ui.ctx().copy_text(text.clone());
            }
        });
        if drawn.width() > room.width() - 14.0 {
            response.on_hover_text(one_line(&text, 2000));
        }
    }
}

fn side_of(field: &Field) -> egui::Align {
    if field.kind.is_number() { egui::Align::Max } else { egui::Align::Min }
}
