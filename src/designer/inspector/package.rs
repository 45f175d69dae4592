//! The package's own settings.

use egui::{Id, TextEdit, Ui, WidgetType};

use super::{Target, connections, parameters};
use crate::designer::picker::Wanted;
use crate::designer::widgets::{self, named};
use crate::designer::workspace::Workspace;
use crate::package::Edit;

/// Returns the file to ask for.
pub(super) fn show(ui: &mut Ui, workspace: &mut Workspace, wants_focus: bool) -> Option<(Target, Wanted)> {
    let package = workspace.plan.package.clone();
    let container = workspace.document().inside().last().cloned();
    ui.add_space(8.0);
    ui.heading(container.as_ref().map_or("Package".to_owned(), |name| format!("Inside {name}")));
    widgets::hint(ui, "Select a node to edit it.");
    workspace
        .problems
        .iter()
        .filter(|problem| problem.node.is_none())
        .for_each(|problem| widgets::message(ui, problem));
    ui.spacing_mut().item_spacing.y = 3.0;
    if container.is_some() {
        let others = workspace.plan.scope.parameters.iter().filter(|(name, _)| package.parameter(name).is_none());
        let others: Vec<String> = others.map(|(name, _)| format!("`@{name}`")).collect();
        widgets::hint(ui, "Rows come in by an Input node, and leave by an Output node.");
        (!others.is_empty()).then(|| {
            widgets::hint(ui, &format!("Besides its own parameters, the nodes here can read {}.", others.join(", ")))
        });
        ui.add_space(8.0);
        return parameters::show(ui, workspace);
    }
    for (key, name, stored) in [("name", "Name", &package.name), ("description", "Description", &package.description)] {
        ui.add_space(8.0);
        widgets::heading(ui, name);
        let (id, mut text) = (Id::new(("package", key)), stored.clone().unwrap_or_default());
        if wants_focus && key == "name" {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let field = if key == "name" {
            widgets::text_field(&mut text)
        } else {
            TextEdit::multiline(&mut text).desired_rows(2).margin(6)
        };
        if named(ui.add(field.id(id).desired_width(f32::INFINITY)), WidgetType::TextEdit, name).changed() {
            workspace.change_typed(Some(id), |draft| {
                draft.apply(&[Edit::SetHeader { key, value: Some(text).filter(|text| !text.is_empty()) }])
            });
        }
    }
    ui.add_space(8.0);
    let mut ssis = package.ssis_dialect;
    let dialect = ui.checkbox(&mut ssis, "Expressions behave exactly as in SSIS");
    if dialect
        .on_hover_text("Whole numbers divide without a fraction, and only SSIS's own grammar is allowed.")
        .changed()
    {
        workspace.apply(&[Edit::SetHeader { key: "dialect", value: ssis.then(|| "ssis".to_owned()) }]);
    }
    ui.add_space(8.0);
    let asked = parameters::show(ui, workspace);
    ui.add_space(8.0);
    connections::show(ui, workspace).or(asked)
}
