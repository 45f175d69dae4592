//! The panel on the right: the selected node's Basic and Advanced editors, or else the package's own settings.

mod advanced;
mod expression;
mod form;
mod lists;
mod package;
mod wires;

use std::sync::Arc;

use egui::{Frame, Id, Margin, Panel, RichText, ScrollArea, Sense, Ui, Vec2};
use serde_json::Value as Json;

use super::picker::{Picker, Picking, Wanted};
use super::theme::{self, Colors, icon};
use super::trials::Subject;
use super::workspace::{Selection, Workspace};
use super::{builder, gestures, widgets};
use crate::engine::Planned;
use crate::nodes::Usage;
use crate::package::{Diagnostic, Edit};
use crate::paths;
use crate::values::format::counted;
use form::Form;

#[derive(Default)]
pub struct Inspector {
    advanced: bool,
    /// The node and property that a file dialog is open for.
    browsing: Option<(String, String, Picking)>,
}

impl Inspector {
    pub fn show(&mut self, ui: &mut Ui, workspace: &mut Workspace, problems: &[Diagnostic], picker: &Arc<dyn Picker>) {
        ui.take_available_space();
        self.take_browsed_file(workspace);
        let plan = workspace.plan.clone();
        let Some(planned) = workspace.selected().map(|planned| &plan.nodes[planned.name()]) else {
            return match (workspace.selection.nodes.len(), &workspace.selection.wire) {
                (0, None) => scrolled(ui, Id::NULL, |ui| package::show(ui, workspace, problems)),
                (0, Some((wire, to))) => widgets::empty_state(
                    ui,
                    icon::FLOW_ARROW,
                    &format!("The wire from {} to {to}.\nDelete removes it.", wire.from),
                ),
                (count, _) => {
                    widgets::empty_state(ui, icon::SELECTION, &format!("{} selected.", counted(count as u64, "node")))
                }
            };
        };
        let renamed = Frame::new()
            .inner_margin(Margin { left: 14, right: 14, top: 12, bottom: 0 })
            .show(ui, |ui| self.header(ui, planned))
            .inner;
        ui.painter().hline(
            ui.max_rect().x_range(),
            ui.cursor().top() - ui.spacing().item_spacing.y,
            ui.visuals().window_stroke,
        );
        if workspace.trials.subject.is_some() {
            let dock =
                Panel::bottom("dock").resizable(false).frame(Frame::new().inner_margin(Margin::symmetric(14, 6)));
            dock.show(ui, |ui| builder::dock(ui, &workspace.trials, plan.scope.dialect));
        }
        let mut form = Form::new(&plan, planned, &workspace.worker, &workspace.trials, problems, self.advanced);
        scrolled(ui, Id::new((planned.name(), self.advanced)), |ui| form.show(ui));
        let Form { edits, typed_in, browse, refusal, worked_in, shows_subject, .. } = form;
        workspace.trials.subject.take_if(|_| !shows_subject);
        if let Some(property) = worked_in {
            workspace.trials.subject = Some(Subject { node: planned.name().to_owned(), property });
        }
        if let Some((property, usage)) = browse {
            let wanted = Wanted {
                to_write: matches!(usage, Usage::Write | Usage::Keep),
                package: false,
                is_folder: usage.is_folder(),
            };
            let picking = Picking::start(picker, wanted, &plan.folder, ui.ctx());
            self.browsing = Some((planned.name().to_owned(), property, picking));
        }
        if refusal.is_some() {
            workspace.refusal = refusal;
        } else if !edits.is_empty() {
            workspace.apply_typed(&edits, typed_in);
            ui.ctx().request_repaint();
        }
        if let Some(name) = renamed
            .filter(|name| workspace.apply(&gestures::rename_node(&workspace.plan.clone(), planned.name(), name)))
        {
            workspace.selection = Selection::of(&name);
        }
    }

    /// Returns the node's new name.
    fn header(&mut self, ui: &mut Ui, planned: &Planned) -> Option<String> {
        let renamed = ui.horizontal_top(|ui| {
            let (badge, _) = ui.allocate_exact_size(Vec2::splat(46.0), Sense::hover());
            widgets::paint_badge(ui, badge, Colors::of(ui).badge(planned.kind));
            ui.add_space(4.0);
            widgets::cell(ui, ui.available_width(), |ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                ui.label(
                    RichText::new(planned.kind.map_or(&*planned.node.kind, |kind| kind.title)).font(theme::bold(13.5)),
                );
                widgets::draft_field(ui, Id::new(("node name", planned.name())), "Node name", planned.name())
            })
        });
        ui.horizontal(|ui| {
            for (advanced, title) in [(false, "Basic"), (true, "Advanced")] {
                if widgets::tab(ui, title, self.advanced == advanced).clicked() {
                    self.advanced = advanced;
                }
            }
        });
        renamed.inner.map(|name| name.trim().to_owned()).filter(|name| name != planned.name())
    }

    fn take_browsed_file(&mut self, workspace: &mut Workspace) {
        let Some(answer) = self.browsing.as_ref().and_then(|(.., picking)| picking.answer()) else { return };
        if let Some(((node, property, _), file)) = self.browsing.take().zip(answer) {
            // Until the package is saved it has no folder for a path to be relative to.
            let path = workspace.path().map_or_else(
                || file.to_string_lossy().into_owned(),
                |_| paths::relative(&file, &workspace.plan.folder, 1),
            );
            workspace.apply(&[Edit::set(&node, &property, Some(Json::from(path)))]);
        }
    }
}

fn scrolled(ui: &mut Ui, id: Id, add: impl FnOnce(&mut Ui)) {
    ScrollArea::vertical().id_salt(id).auto_shrink(false).show(ui, |ui| {
        Frame::new()
            .inner_margin(Margin { left: 14, right: 14, top: 4, bottom: 20 })
            .show(ui, |ui| ui.push_id(id, add));
    });
}
