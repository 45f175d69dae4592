//! A small table in the package, edited cell by cell.

use egui::{Id, ScrollArea, Ui, vec2};

use super::form::Form;
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, cell, draft_field, icon_button, link_button};
use crate::formats::csv::cells::{Row, rows_in, text_of};
use crate::spelling::free_name;

/// A larger table is edited as text.
const MOST_BYTES: usize = 20_000;
const MOST_CELLS: usize = 600;
const WIDTH: f32 = 96.0;

/// The cells, the header first, if they are few and short enough for a field each.
pub fn of(text: &str) -> Option<Vec<Row>> {
    // The indent of the closing quotes is no row.
    let text = text
        .rsplit_once('\n')
        .filter(|(_, last)| last.trim().is_empty())
        .map_or(text.to_owned(), |(rows, _)| format!("{rows}\n"));
    let mut rows = (text.len() <= MOST_BYTES).then(|| rows_in(&text, ","))?;
    if rows.is_empty() {
        rows = vec![vec![Some("name".to_owned()), Some("value".to_owned())], Vec::new()];
    }
    let width = rows.iter().map(Vec::len).max()?;
    rows.iter_mut().for_each(|row| row.resize(width, None));
    let has_breaks = rows.iter().flatten().flatten().any(|text| text.contains('\n'));
    (rows.len() * width <= MOST_CELLS && !has_breaks).then_some(rows)
}

impl Form<'_> {
    /// Returns the table's new text.
    pub fn cells(&mut self, ui: &mut Ui, id: Id, old: Vec<Row>) -> Option<String> {
        let (mut rows, width) = (old.clone(), old[0].len());
        let (mut removed_row, mut removed_column) = (None, None);
        let cell_width = ((ui.available_width() - 26.0) / width as f32 - 2.0).clamp(WIDTH, 2.0 * WIDTH);
        ScrollArea::horizontal().show(ui, |ui| {
            ui.spacing_mut().item_spacing = vec2(2.0, 2.0);
            for (at, row) in rows.iter_mut().enumerate() {
                ui.horizontal_top(|ui| {
                    ui.style_mut().override_font_id = (at == 0).then(|| theme::bold(13.0));
                    for (column, text) in row.iter_mut().enumerate() {
                        let name = if at == 0 {
                            format!("Name of column {}", column + 1)
                        } else {
                            format!("Row {at}, column {}", column + 1)
                        };
                        let typed = cell(ui, cell_width, |ui| {
                            draft_field(ui, id.with((at, column)), &name, text.as_deref().unwrap_or_default())
                        });
                        typed.into_iter().for_each(|typed| *text = Some(typed).filter(|typed| !typed.is_empty()));
                    }
                    removed_row = removed_row
                        .or((at > 0 && icon_button(ui, icon::X, &format!("Remove row {at}")).clicked()).then_some(at));
                });
            }
            ui.horizontal_top(|ui| {
                for column in (0..width).filter(|_| width > 1) {
                    let remove =
                        cell(ui, cell_width, |ui| icon_button(ui, icon::X, &format!("Remove column {}", column + 1)));
                    removed_column = removed_column.or(remove.clicked().then_some(column));
                }
            });
        });
        let renamed = old[0]
            .iter()
            .zip(&rows[0])
            .find(|(old, new)| old != new)
            .and_then(|(old, new)| Some([old.clone()?, new.clone()?]));
        self.renamed_column = renamed.filter(|[_, new]| !old[0].contains(&Some(new.clone())));
        removed_row.into_iter().for_each(|at| _ = rows.remove(at));
        removed_column.into_iter().for_each(|column| rows.iter_mut().for_each(|row| _ = row.remove(column)));
        ui.horizontal(|ui| {
            if link_button(ui, icon::PLUS, "Row", "Add a row").clicked() {
                widgets::focus_soon(ui.ctx(), id.with((rows.len(), 0_usize)));
                rows.push(vec![None; width]);
            }
            if link_button(ui, icon::PLUS, "Column", "Add a column").clicked() {
                let name = free_name("column", |name| rows[0].iter().any(|known| known.as_deref() == Some(name)));
                widgets::focus_soon(ui.ctx(), id.with((0_usize, width)));
                rows.iter_mut().enumerate().for_each(|(at, row)| row.push((at == 0).then(|| name.clone())));
            }
        });
        widgets::hint(ui, "Advanced shows the table as text. Cells that you paste on the canvas make a new one.");
        (rows != old).then(|| text_of(&rows))
    }
}
