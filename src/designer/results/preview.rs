//! The rows at the selected node or wire, and whether they are only a sample.

use std::sync::Arc;

use egui::{Frame, Margin, RichText, Ui, WidgetType};

use super::grid::Grid;
use super::{messages, padded};
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets;
use crate::designer::worker::Previewed;
use crate::designer::workspace::Workspace;
use crate::engine::Preview;
use crate::nodes::{Extent, MAIN};
use crate::values::format::{counted, grouped};

#[derive(Default)]
pub struct PreviewPane {
    /// The grid, and the answer that it was made of.
    grid: Option<(Arc<Previewed>, Grid)>,
}

/// Buttons for the outputs of the selected node, where it has several.
pub fn output_choice(ui: &mut Ui, workspace: &mut Workspace) {
    let (plan, Some(port)) = (workspace.plan.clone(), workspace.previewed_port()) else { return };
    let outputs = workspace.selected().into_iter().flat_map(|planned| &plan.nodes[planned.name()].outputs);
    let outputs: Vec<_> = outputs.filter(|output| output.needs.is_none()).collect();
    if outputs.len() > 1 {
        ui.add_space(14.0);
        for output in outputs {
            let title = if output.name == MAIN { "result" } else { &output.name };
            let button = ui.selectable_label(output.name == port.output, title);
            if widgets::named(button, WidgetType::Button, &format!("Show {title}")).clicked() {
                workspace.selection.output = Some(output.name.clone());
            }
        }
    }
}

impl PreviewPane {
    pub fn show(&mut self, ui: &mut Ui, workspace: &mut Workspace) -> Option<String> {
        let Some(port) = workspace.previewed_port() else {
            widgets::empty_state(ui, icon::TABLE, "Select a node or a wire to see its rows.");
            return None;
        };
        let answer =
            workspace.worker.previewed.clone().filter(|(answered, _)| *answered == port).map(|(_, answer)| answer);
        let (errors, rows) = answer.as_deref().map_or((&[][..], None), |answer| (&answer.errors, answer.rows.as_ref()));
        Frame::new().inner_margin(Margin::symmetric(14, 0)).show(ui, |ui| {
            let title = match rows {
                Some((shown, _)) if *shown != port => format!("{shown}, going into {}", port.node),
                _ => port.to_string(),
            };
            ui.horizontal_wrapped(|ui| status(ui, workspace, &title, rows.map(|(_, preview)| preview)));
            let messages = rows.into_iter().flat_map(|(_, preview)| errors.iter().chain(&preview.messages));
            let own = messages.filter(|message| message.node.as_ref() == Some(&port.node));
            own.take(3).for_each(|message| widgets::message(ui, message));
        });
        let Some((answer, (shown, preview))) = answer.as_ref().zip(rows) else {
            let explain = |ui: &mut Ui| {
                ui.weak("The rows can be shown once this is put right:");
                messages(ui, errors)
            };
            return if errors.is_empty() { None } else { padded(ui, explain) };
        };
        if self.grid.as_ref().is_none_or(|(known, _)| !Arc::ptr_eq(known, answer)) {
            self.grid = Grid::new(&preview.table).ok().map(|grid| (answer.clone(), grid));
        }
        if workspace.worker.is_busy() {
            ui.multiply_opacity(0.55);
        }
        self.grid.iter_mut().for_each(|(_, grid)| grid.show(ui, shown));
        None
    }
}

fn status(ui: &mut Ui, workspace: &mut Workspace, title: &str, preview: Option<&Preview>) {
    ui.set_row_height(theme::ROW_HEIGHT);
    ui.label(RichText::new(title).font(theme::bold(13.0)));
    if let Some(preview) = preview {
        let columns = counted(preview.table.schema.fields().len() as u64, "column");
        ui.weak(format!("{}, {columns}", counted(preview.total_rows, "row")));
        if preview.total_rows > preview.table.height() as u64 {
            ui.weak(format!("(the first {} are shown)", grouped(preview.table.height() as u64)));
        }
    }
    ui.add_space(8.0);
    if workspace.preview_all_rows {
        ui.weak("On all rows");
        workspace.preview_all_rows = !widgets::link_button(ui, "", "Back to a sample", "Back to a sample").clicked();
    } else if preview.is_some_and(|preview| preview.sampled) {
        let sample =
            format!("{} Sample: the first {} rows of each source", icon::FLASK, grouped(Extent::SAMPLE_ROWS as u64));
        ui.label(RichText::new(sample).color(Colors::of(ui).warning));
        workspace.preview_all_rows = ui.button("Compute on all rows").clicked();
    }
    if workspace.worker.is_busy() {
        ui.weak(format!("{} Computing…", icon::HOURGLASS_MEDIUM));
    }
}
