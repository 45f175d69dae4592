//! The package's own settings and its parameters.

use egui::{Id, RichText, TextEdit, Ui, WidgetType};

use crate::designer::gestures;
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, Offer, cell, choose, draft_field, drop_down, icon_button, link_button, named};
use crate::designer::workspace::Workspace;
use crate::engine::Plan;
use crate::package::{Diagnostic, Edit, Package, Parameter, ParameterKind};

pub fn show(ui: &mut Ui, workspace: &mut Workspace, problems: &[Diagnostic]) {
    let package = workspace.plan.package.clone();
    let title = |ui: &mut Ui, text: &str| {
        ui.add_space(8.0);
        ui.label(RichText::new(text).font(theme::bold(12.5)));
    };
    ui.add_space(8.0);
    ui.heading("Package");
    widgets::hint(ui, "Select a node to edit it.");
    problems.iter().filter(|problem| problem.node.is_none()).for_each(|problem| widgets::message(ui, problem));
    ui.spacing_mut().item_spacing.y = 3.0;
    for (key, name, stored) in [("name", "Name", &package.name), ("description", "Description", &package.description)] {
        title(ui, name);
        let mut text = stored.clone().unwrap_or_default();
        let field = if key == "name" {
            widgets::text_field(&mut text)
        } else {
            TextEdit::multiline(&mut text).desired_rows(2).margin(6)
        };
        let field = named(ui.add(field.desired_width(f32::INFINITY)), WidgetType::TextEdit, name);
        if field.changed() {
            workspace.apply_typed(
                &[Edit::SetHeader { key, value: Some(text).filter(|text| !text.is_empty()) }],
                Some(field.id),
            );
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
    title(ui, "Parameters");
    widgets::hint(ui, "An expression reads one as @name. A scheduler changes it with --set name=value.");
    for parameter in &package.parameters {
        match ui.horizontal_top(|ui| parameter_row(ui, &workspace.plan, parameter)).inner {
            Ok(edits) if edits.is_empty() => {}
            Ok(edits) => drop(workspace.apply(&edits)),
            Err(refusal) => workspace.refusal = Some(refusal),
        }
    }
    if link_button(ui, icon::PLUS, "Add", "Add a parameter").clicked() {
        let free = (1..).map(|number| format!("parameter_{number}")).find(|name| !is_taken(&package, name));
        workspace.apply(&[Edit::SetParameter {
            name: free.unwrap_or_default(),
            kind: ParameterKind::Text,
            text: String::new(),
        }]);
    }
}

fn is_taken(package: &Package, name: &str) -> bool {
    package.parameters.iter().any(|parameter| parameter.name == name)
}

fn parameter_row(ui: &mut Ui, plan: &Plan, parameter: &Parameter) -> Result<Vec<Edit>, String> {
    let Parameter { name, kind, text, .. } = parameter;
    let (width, id) = ((ui.available_width() - 44.0) / 3.0, Id::new(("parameter", name)));
    let set = |kind, text: &str| Edit::SetParameter { name: name.clone(), kind, text: text.to_owned() };
    let new_name = cell(ui, width * 1.1, |ui| draft_field(ui, id.with("name"), &format!("Name of {name}"), name));
    let new_kind = cell(ui, width * 0.8, |ui| {
        let field = drop_down(ui, &format!("Type of {name}"), Some(kind.name_and_example().0), "");
        let chosen =
            choose(&field, false, || ParameterKind::ALL.map(|kind| Offer::new(kind.name_and_example().0, "")).into())?;
        ParameterKind::ALL.into_iter().find(|kind| kind.name_and_example().0 == chosen)
    });
    let new_text = cell(ui, width * 1.1, |ui| draft_field(ui, id.with("value"), &format!("Value of {name}"), text));
    let mut edits: Vec<Edit> = new_text.iter().map(|text| set(*kind, text)).collect();
    edits.extend(new_kind.map(|kind| set(kind, if kind.accepts(text) { text } else { kind.name_and_example().1 })));
    if let Some(new) = new_name.as_deref().map(str::trim).filter(|new| new != name) {
        if new.is_empty() || is_taken(&plan.package, new) {
            return Err("A parameter needs a name that no other has.".to_owned());
        }
        edits.extend(gestures::rename_parameter(plan, name, new));
    }
    edits.extend(
        icon_button(ui, icon::X, &format!("Remove {name}"))
            .clicked()
            .then(|| Edit::RemoveParameter { name: name.clone() }),
    );
    Ok(edits)
}
