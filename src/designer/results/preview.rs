//! The rows at the selected node or wire, and what to know about them.

use egui::{Align, Frame, Id, Layout, Margin, Panel, RichText, Ui, WidgetType};

use super::{Results, Tab, messages, padded, profile};
use crate::designer::bidi::visual;
use crate::designer::commands::Command;
use crate::designer::menu;
use crate::designer::theme::{self, Colors, icon};
use crate::designer::widgets::{self, icon_switch, link_button};
use crate::designer::worker::Rows;
use crate::designer::workspace::Workspace;
use crate::diagnostic::{Diagnostic, Severity};
use crate::nodes::{Extent, Figure, MAIN};
use crate::values::Schema;
use crate::values::format::{counted, grouped};

pub fn view_id() -> Id {
    Id::new("view")
}

/// egui stores it, so the panel stays open from one start to the next.
fn profile_is_open(context: &egui::Context) -> bool {
    context.data_mut(|data| data.get_persisted(Id::new("profile is open"))).unwrap_or(false)
}

pub fn open_profile(context: &egui::Context, is_open: bool) {
    context.data_mut(|data| data.insert_persisted(Id::new("profile is open"), is_open));
}

/// Buttons for the outputs of the selected node, where it has several, with their rows.
pub fn output_choice(ui: &mut Ui, workspace: &mut Workspace) {
    let Some((node, port)) = workspace.selection.node().zip(workspace.previewed_port()) else { return };
    let (outputs, mut chosen) = (&workspace.board.cards[node].outputs, None);
    let own = workspace.rows().filter(|rows| rows.port.node == node).map(|rows| &rows.preview);
    ui.add_space(14.0);
    for output in outputs.iter().filter(|_| outputs.len() > 1) {
        let title = if output.output == MAIN { "result" } else { &output.output };
        let count = own.filter(|own| !own.sampled).and_then(|own| own.figure(&Figure::Output(output.output.clone())));
        let text = count.map_or(title.to_owned(), |count| format!("{title} · {}", grouped(count)));
        let button = ui.selectable_label(*output == port, visual(&text));
        chosen = chosen.or(widgets::named(button, WidgetType::Button, &format!("Show {title}"))
            .clicked()
            .then(|| output.output.clone()));
    }
    workspace.selection.output = chosen.or(workspace.selection.output.take());
}

pub fn tools(ui: &mut Ui, workspace: &Workspace, commands: &mut Vec<Command>) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        if workspace.rows().is_none() {
            ui.disable();
        }
        let is_open = profile_is_open(ui.ctx());
        commands.extend(
            icon_switch(ui, icon::CHART_BAR, Command::Profile.label(), is_open).clicked().then_some(Command::Profile),
        );
        let buttons = [
            (icon::EXPORT, Command::ExportRows),
            (icon::COPY, Command::CopyRows),
            (icon::SEAL_CHECK, Command::KeepTest),
        ];
        menu::icons(ui, &buttons, workspace, commands);
    });
}

impl Results {
    pub fn toggle_profile(&mut self, context: &egui::Context) {
        open_profile(context, !profile_is_open(context) || self.tab != Tab::Preview);
        self.tab = Tab::Preview;
    }

    pub(super) fn preview(
        &mut self,
        ui: &mut Ui,
        workspace: &mut Workspace,
        has_keys: bool,
        commands: &mut Vec<Command>,
    ) {
        let Some(port) = workspace.previewed_port() else {
            return widgets::empty_state(ui, icon::TABLE, "Select a node, an output or a wire to see its rows.");
        };
        let answer = workspace.previewed().cloned().unwrap_or_default();
        Frame::new().inner_margin(Margin::symmetric(14, 0)).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            let title = match &answer.rows {
                Some(rows) if rows.port != port => format!("{}, going into {}", rows.port, port.node),
                _ => port.to_string(),
            };
            ui.horizontal_wrapped(|ui| status(ui, workspace, &title, answer.rows.as_ref(), commands));
            if let Some(rows) = &answer.rows {
                let own = rows.preview.messages.iter().filter(|message| message.node.as_ref() == Some(&port.node));
                gravest_messages(
                    ui,
                    answer.errors.iter().chain(&workspace.worker.settling.corrections).chain(own).collect(),
                );
                self.choices.show(ui, workspace);
                view_bar(ui, workspace, &rows.preview.table.schema, commands);
            }
        });
        let Some(rows) = &answer.rows else {
            return padded(ui, |ui| {
                if answer.errors.iter().any(|error| error.is_error()) {
                    ui.weak("The rows can be shown once this is put right:");
                }
                messages(ui, &answer.errors, commands);
                self.choices.show(ui, workspace);
            });
        };
        if workspace.worker.is_behind {
            ui.multiply_opacity(0.55);
        }
        if profile_is_open(ui.ctx()) {
            let frame = Frame::new().inner_margin(Margin { left: 12, right: 2, top: 4, bottom: 4 });
            let panel = Panel::right("profile")
                .default_size(270.0)
                .size_range(200.0..=(ui.available_width() - 200.0).max(200.0))
                .frame(frame);
            panel.show(ui, |ui| profile::show(ui, rows, &workspace.worker.profiles, self.grid.cursor.column));
        }
        let failed = answer.errors.iter().find_map(|error| error.row).map(|row| row.get() as usize - 1);
        self.grid.show(ui, workspace, rows, failed, has_keys, commands);
    }
}

fn status(ui: &mut Ui, workspace: &mut Workspace, title: &str, rows: Option<&Rows>, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    ui.set_row_height(theme::ROW_HEIGHT);
    ui.label(RichText::new(visual(title)).font(theme::bold(13.0)));
    if let Some(rows) = rows {
        let (shown, all) = (rows.shown(), counted(rows.preview.total_rows, "row"));
        let count = if shown.total_rows == rows.preview.total_rows {
            all
        } else {
            format!("{} of {all}", grouped(shown.total_rows))
        };
        ui.weak(format!("{count}, {}", counted(rows.columns.len() as u64, "column")));
        if shown.total_rows > shown.table.height() as u64 {
            ui.weak(format!("(the first {} fit in memory)", grouped(shown.table.height() as u64)));
        }
        for node in &rows.preview.frozen {
            ui.label(RichText::new(format!("{} Frozen at {}", icon::SNOWFLAKE, visual(node))).color(colors.accent));
            if link_button(ui, "", "Thaw", &format!("Thaw {node}")).clicked() {
                workspace.worker.session.freezer.thaw(|name| name == node);
                workspace.refresh();
            }
        }
    }
    ui.add_space(8.0);
    if workspace.preview_all_rows {
        ui.weak("On all rows");
        commands
            .extend(link_button(ui, "", "Back to a sample", "Back to a sample").clicked().then_some(Command::AllRows));
    } else if rows.is_some_and(|rows| rows.shown().sampled) {
        let sample =
            format!("{} Sample: the first {} rows of each source", icon::FLASK, grouped(Extent::SAMPLE_ROWS as u64));
        ui.label(RichText::new(sample).color(colors.warning));
        commands.extend(ui.button("Compute on all rows").clicked().then_some(Command::AllRows));
    }
    if workspace.worker.is_behind {
        ui.weak(format!("{} Computing…", icon::HOURGLASS_MEDIUM));
    } else if let Some(source) = workspace.worker.settling.source() {
        ui.weak(format!("{} Checking the types of {} on all rows…", icon::HOURGLASS_MEDIUM, visual(source)));
    }
}

fn view_bar(ui: &mut Ui, workspace: &mut Workspace, columns: &Schema, commands: &mut Vec<Command>) {
    let view = &mut workspace.view;
    if view.is_plain() {
        return;
    }
    widgets::offer_frame(ui).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.horizontal_top(|ui| {
            widgets::cell(ui, (ui.available_width() - 270.0).clamp(240.0, 460.0), |ui| {
                widgets::rules::edit(ui, view_id(), "View rule", &mut view.filter, columns, false);
                let keys = view
                    .order
                    .iter()
                    .map(|(column, descending)| format!("{column}{}", if *descending { " (descending)" } else { "" }));
                if !view.order.is_empty() {
                    ui.horizontal(|ui| {
                        ui.label(format!(" Sorted by {}", visual(&keys.collect::<Vec<_>>().join(", "))))
                    });
                }
            });
            ui.horizontal(|ui| {
                ui.weak("Only in this view");
                commands.extend(ui.button("Keep as a node").clicked().then_some(Command::KeepView));
                if link_button(ui, "", "Clear", "Clear the view").clicked() {
                    *view = Default::default();
                }
            });
        });
    });
}

/// The rows need the room, so the others show when pointed at.
fn gravest_messages(ui: &mut Ui, mut all: Vec<&Diagnostic>) {
    all.sort_by_key(|message| message.severity == Severity::Note);
    let (shown, others) = all.split_at(if all.len() > 3 { 2 } else { all.len() });
    shown.iter().for_each(|message| widgets::message(ui, message));
    if !others.is_empty() {
        ui.weak(format!("and {} more", others.len()))
            .on_hover_ui(|ui| others.iter().take(20).for_each(|message| widgets::message(ui, message)));
    }
}
