//! The panel on the right: the selected node's Basic and Advanced editors, or else the package's own settings.

mod advanced;
mod breaks;
mod cells;
mod checklist;
mod code;
pub mod connections;
mod database;
mod decisions;
mod detect;
mod expression;
mod fields;
mod form;
mod found;
mod lists;
mod missing;
mod nesting;
mod order;
mod others;
mod package;
mod parameters;
mod picks;
mod sides;
mod snippets;
mod template;
mod threshold;
mod tree;
mod typing;
mod unconverted;
mod wires;

use std::sync::Arc;

use egui::{Align, Frame, Id, Layout, Margin, Panel, RichText, ScrollArea, Sense, Ui, Vec2};
use serde_json::Value as Json;

use super::commands::Command;
use super::picker::{self, Picker, Picking, Wanted};
use super::theme::{self, Colors, icon};
use super::trials::Subject;
use super::workspace::Workspace;
use super::{builder, widgets};
use crate::engine::Planned;
use crate::nodes::{Figure, MAIN};
use crate::package::{Edit, ParameterKind, Port};
use form::Form;

#[derive(Default)]
pub struct Inspector {
    pub advanced: bool,
    /// What a file dialog is open for.
    browsing: Option<(Target, Picking)>,
    wanted_focus: Option<Focus>,
}

enum Target {
    /// A node, and one of its properties.
    Property(String, String),
    Parameter(String),
    /// A connection, and one of its properties.
    Connection(String, String),
}

#[derive(Clone, Copy, PartialEq)]
enum Focus {
    Name,
    Settings,
}

impl Inspector {
    pub fn focus_name(&mut self) {
        self.wanted_focus = Some(Focus::Name);
    }

    pub fn focus_settings(&mut self) {
        self.wanted_focus = Some(Focus::Settings);
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        workspace: &mut Workspace,
        picker: &Arc<dyn Picker>,
        commands: &mut Vec<Command>,
    ) {
        ui.take_available_space();
        self.take_browsed_file(workspace);
        let (plan, focus) = (workspace.plan.clone(), self.wanted_focus.take_if(|_| widgets::can_focus(ui)));
        let browse = match workspace.selection.node().map(|name| &plan.nodes[name]) {
            Some(planned) => self.node(ui, workspace, planned, focus, commands),
            None => scrolled(ui, Id::NULL, |ui| {
                match workspace.selection.has_things() || workspace.selection.wire.is_some() {
                    true => {
                        others::show(ui, workspace, focus.is_some(), commands);
                        None
                    }
                    false => package::show(ui, workspace, focus.is_some()),
                }
            }),
        };
        if let Some((target, wanted)) = browse {
            self.browsing = Some((target, picker::ask(picker, wanted, &plan.folder, ui.ctx())));
        }
    }

    /// Returns the file to ask for.
    fn node(
        &mut self,
        ui: &mut Ui,
        workspace: &mut Workspace,
        planned: &Planned,
        focus: Option<Focus>,
        commands: &mut Vec<Command>,
    ) -> Option<(Target, Wanted)> {
        let (plan, problems, name) = (workspace.plan.clone(), workspace.problems.clone(), planned.name());
        let frame = Frame::new().inner_margin(Margin { left: 14, right: 14, top: 12, bottom: 0 });
        let renamed = frame.show(ui, |ui| self.header(ui, workspace, planned, focus, commands)).inner;
        widgets::line_under_tabs(ui);
        let mut form = Form::new(&plan, planned, &workspace.worker, &workspace.trials, &problems, self.advanced);
        form.preview = workspace.rows().filter(|rows| rows.port.node == name).map(|rows| &rows.preview);
        // What comes and goes while someone types stands at the foot, so that no field moves.
        let foot = |id| Panel::bottom(id).resizable(false).frame(Frame::new().inner_margin(Margin::symmetric(14, 6)));
        let missing = if workspace.trials.subject.is_some() { Vec::new() } else { form.missing_columns() };
        if workspace.trials.subject.is_some() {
            foot("dock").show(ui, |ui| builder::dock(ui, &workspace.trials, plan.scope.dialect));
        }
        let tinted = widgets::offer_frame(ui).corner_radius(0).inner_margin(Margin::symmetric(14, 8));
        if focus == Some(Focus::Settings) && !missing.is_empty() {
            widgets::focus_next(ui);
        }
        // In a scope, so that the fields below keep their ids whether it is there or not.
        let remap = ui
            .scope(|ui| (!missing.is_empty()).then(|| tinted.show(ui, |ui| missing::show(ui, &missing, &form)).inner))
            .inner
            .flatten();
        if let Some(rows) =
            workspace.rows().filter(|rows| rows.port.node == name && rows.preview.figure(&Figure::Matched).is_some())
        {
            foot("sides").show(ui, |ui| sides::show(ui, &rows.preview, workspace.worker.is_behind));
        }
        form.wants_focus = focus == Some(Focus::Settings) && missing.is_empty();
        scrolled(ui, Id::new((name, self.advanced)), |ui| form.show(ui));
        commands.append(&mut form.commands);
        let Form { edits, typed_in, browse, refusal, worked_in, shows_subject, renamed_column, wishes, .. } = form;
        workspace.trials.subject.take_if(|_| !shows_subject);
        if let Some(property) = worked_in {
            workspace.trials.subject = Some(Subject { node: name.to_owned(), property });
        }
        if refusal.is_some() || !edits.is_empty() || remap.is_some() {
            workspace.change_typed(typed_in, |draft| {
                refusal.map_or(Ok(()), Err)?;
                draft.edit_node(name, &edits)?;
                let port = Port::new(name, MAIN);
                renamed_column.map_or(Ok(()), |[old, new]| {
                    draft.follow_column(&port, draft.worker.columns(&port).cloned(), &old, &new)
                })?;
                remap.map_or(Ok(()), |(port, old, new)| draft.remap(&port, &old, &new))
            });
            ui.ctx().request_repaint();
        }
        renamed.into_iter().for_each(|new| _ = workspace.change(|draft| draft.rename_node(name, &new)));
        if let Some(asked) = connections::grant(workspace, wishes, ui.ctx()) {
            return Some(asked);
        }
        let (property, usage) = browse?;
        Some((Target::Property(name.to_owned(), property), usage.into()))
    }

    /// Returns the node's new name.
    fn header(
        &mut self,
        ui: &mut Ui,
        workspace: &Workspace,
        planned: &Planned,
        focus: Option<Focus>,
        commands: &mut Vec<Command>,
    ) -> Option<String> {
        let id = Id::new(("node name", planned.name()));
        if focus == Some(Focus::Name) {
            widgets::focus_text(ui.ctx(), id, 0..planned.name().chars().count());
        }
        let renamed = ui.horizontal_top(|ui| {
            let (badge, _) = ui.allocate_exact_size(Vec2::splat(46.0), Sense::hover());
            widgets::paint_badge(ui, badge, Colors::of(ui).badge(planned.kind));
            ui.add_space(4.0);
            widgets::cell(ui, ui.available_width(), |ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                ui.label(
                    RichText::new(planned.kind.map_or(&*planned.node.kind, |kind| kind.title)).font(theme::bold(13.5)),
                );
                widgets::draft_field(ui, id, "Node name", planned.name())
            })
        });
        ui.horizontal(|ui| {
            for (advanced, title) in [(false, "Basic"), (true, "Advanced")] {
                if widgets::tab(ui, title, self.advanced == advanced).clicked() {
                    self.advanced = advanced;
                }
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let switches = [
                    (icon::POWER, Command::Switch, planned.common.disabled),
                    (icon::SNOWFLAKE, Command::Freeze, workspace.is_frozen(planned.name())),
                ];
                for (glyph, command, is_on) in switches {
                    commands
                        .extend(widgets::icon_switch(ui, glyph, command.label(), is_on).clicked().then_some(command));
                }
            });
        });
        renamed.inner.map(|name| name.trim().to_owned()).filter(|name| name != planned.name())
    }

    fn take_browsed_file(&mut self, workspace: &mut Workspace) {
        let Some(answer) = self.browsing.as_mut().and_then(|(_, picking)| picking.answers().pop()) else { return };
        if let Some(((target, _), file)) = self.browsing.take().zip(answer) {
            workspace.change(|draft| {
                let text = draft.spell(&file);
                draft.apply(&[match target {
                    Target::Property(node, property) => Edit::set(&node, &property, Some(Json::from(text))),
                    Target::Connection(name, property) => {
                        Edit::SetConnection { name, property, value: Some(text.into()) }
                    }
                    Target::Parameter(name) => Edit::SetParameter { name, kind: ParameterKind::Text, text },
                }])
            });
        }
    }
}

fn scrolled<R>(ui: &mut Ui, id: Id, add: impl FnOnce(&mut Ui) -> R) -> R {
    let frame = Frame::new().inner_margin(Margin { left: 14, right: 14, top: 4, bottom: 20 });
    ScrollArea::vertical()
        .id_salt(id)
        .auto_shrink(false)
        .show(ui, |ui| frame.show(ui, |ui| ui.push_id(id, add).inner).inner)
        .inner
}
