//! The editor of the package's parameters.

use egui::{Id, Ui};

use super::Target;
use crate::designer::picker::Wanted;
use crate::designer::theme::icon;
use crate::designer::widgets::parameter::{self, Asked};
use crate::designer::widgets::{
    self, Offer, cell, choose, draft_field, drop_down, hinted_draft_field, icon_button, labelled, link_button,
};
use crate::designer::workspace::Workspace;
use crate::package::{Asking, Edit, Parameter, ParameterKind, Pick};

const LABEL_WIDTH: f32 = 64.0;

/// The types to choose from. A file is a text with a picker.
fn types() -> impl Iterator<Item = (&'static str, ParameterKind, Option<Pick>)> {
    let picks = [("file", Pick::File), ("new file", Pick::NewFile), ("folder", Pick::Folder)];
    let plain = ParameterKind::ALL.map(|kind| (kind.name_and_example().0, kind, None));
    plain.into_iter().chain(picks.map(|(name, pick)| (name, ParameterKind::Text, Some(pick))))
}

/// Returns the file to ask for.
pub(super) fn show(ui: &mut Ui, workspace: &mut Workspace) -> Option<(Target, Wanted)> {
    let (package, mut browse) = (workspace.plan.package.clone(), None);
    widgets::heading(ui, "Parameters");
    widgets::hint(
        ui,
        match workspace.plan.whole_name("").is_empty() {
            true => {
                "Run asks for them. An expression reads one as `@name`, and a scheduler sets it with `--set name=value`."
            }
            false => "An expression in here reads one as `@name`.",
        },
    );
    for (at, parameter) in package.parameters.iter().enumerate() {
        let frame = widgets::box_frame(ui);
        let wanted = frame.show(ui, |ui| card(ui, Id::new(("parameter", at)), workspace, parameter)).inner;
        browse = browse.or(wanted.map(|wanted| (Target::Parameter(parameter.name.clone()), wanted)));
    }
    if link_button(ui, icon::PLUS, "Add", "Add a parameter").clicked() {
        let name = (1..)
            .map(|number| format!("parameter_{number}"))
            .find(|name| package.parameter(name).is_none())
            .unwrap_or_default();
        widgets::focus_soon(ui.ctx(), Id::new(("parameter", package.parameters.len())).with("name"));
        workspace.apply(&[Edit::SetParameter { name, kind: ParameterKind::Text, text: String::new() }]);
    }
    browse
}

fn card(ui: &mut Ui, id: Id, workspace: &mut Workspace, old: &Parameter) -> Option<Wanted> {
    let (name, mut new, mut browse) = (&old.name, old.clone(), None);
    let width = ui.available_width() - 38.0;
    let (renamed, is_removed) = ui
        .horizontal_top(|ui| {
            let renamed =
                cell(ui, width * 0.6, |ui| draft_field(ui, id.with("name"), &format!("Name of {name}"), name));
            let current =
                types().find(|(_, kind, pick)| (*kind, *pick) == (old.kind, old.asking.pick)).map(|(name, ..)| name);
            let field = cell(ui, width * 0.4, |ui| drop_down(ui, &format!("Type of {name}"), current, ""));
            let chosen = choose(&field, false, || types().map(|(name, ..)| Offer::new(name, "")).collect());
            if let Some((_, kind, pick)) = types().find(|(name, ..)| Some(*name) == chosen.as_deref()) {
                (new.kind, new.asking.pick) = (kind, pick);
                new.asking.choices.retain(|choice| kind.accepts(choice));
                let fitting = [&*old.text]
                    .into_iter()
                    .filter(|text| kind.accepts(text))
                    .chain(new.asking.choices.first().map(String::as_str))
                    .next();
                new.text = fitting.unwrap_or(kind.name_and_example().1).to_owned();
            }
            (renamed, icon_button(ui, icon::X, &format!("Remove {name}")).clicked())
        })
        .inner;
    match labelled(ui, LABEL_WIDTH, "Default", |ui| {
        parameter::field(ui, id.with("value"), &format!("Value of {name}"), old, &old.text, false)
    }) {
        Some(Asked::Value(text)) => new.text = text,
        Some(Asked::Browse(wanted)) => browse = Some(wanted),
        None => {}
    }
    let about = old.asking.description.as_deref().unwrap_or_default();
    if let Some(text) = labelled(ui, LABEL_WIDTH, "Help", |ui| {
        hinted_draft_field(ui, id.with("help"), &format!("Help for {name}"), about, "Shown when Run asks")
    }) {
        new.asking.description = Some(text).filter(|text| !text.is_empty());
    }
    if old.kind != ParameterKind::Boolean && old.asking.pick.is_none() {
        labelled(ui, LABEL_WIDTH, "Choices", |ui| choices(ui, id, old, &mut new));
    }
    if new != *old || renamed.is_some() || is_removed {
        workspace.change(|draft| {
            draft.apply(&edits(old, new, is_removed))?;
            renamed
                .as_deref()
                .map(str::trim)
                .filter(|new| new != name && !is_removed)
                .map_or(Ok(()), |new| draft.rename_parameter(name, new))
        });
    }
    browse
}

/// A field for each choice, and an empty one for the next. Emptying a field takes its choice away.
fn choices(ui: &mut Ui, id: Id, old: &Parameter, new: &mut Parameter) {
    let hint = if old.asking.choices.is_empty() { "Any value" } else { "Another choice" };
    for (at, choice) in old.asking.choices.iter().map(String::as_str).chain([""]).enumerate() {
        let Some(text) =
            hinted_draft_field(ui, id.with(at), &format!("Choice {} of {}", at + 1, old.name), choice, hint)
        else {
            continue;
        };
        let choices = &mut new.asking.choices;
        choices.splice(at.min(choices.len())..(at + 1).min(choices.len()), Some(text).filter(|text| !text.is_empty()));
        // The default must stay one of them.
        match choices.first().filter(|_| !choices.contains(&new.text)) {
            Some(_) if old.asking.choices.is_empty() && !new.text.is_empty() => choices.insert(0, new.text.clone()),
            Some(first) => new.text = choices.get(at).filter(|_| choice == old.text).unwrap_or(first).clone(),
            None => {}
        }
    }
}

fn edits(old: &Parameter, Parameter { name, kind, text, asking, .. }: Parameter, is_removed: bool) -> Vec<Edit> {
    if is_removed {
        return vec![Edit::RemoveParameter { name }];
    }
    let value = ((kind, &text) != (old.kind, &old.text)).then(|| Edit::SetParameter { name: name.clone(), kind, text });
    let asks = asking != old.asking || (kind != old.kind && asking != Asking::default());
    value.into_iter().chain(asks.then_some(Edit::SetAsking { name, kind, asking })).collect()
}
