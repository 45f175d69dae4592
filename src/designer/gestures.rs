//! The edits that one thing a user does comes to.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::palette::Entry;
use crate::engine::{Plan, Planned, Wire};
use crate::expression;
use crate::nodes::{Input, Shape, Usage};
use crate::package::{Edit, Port, parse_value};
use crate::paths;

/// Adds a node, wired to `from` if it takes an input. Returns its name too.
pub fn add_node(plan: &Plan, Entry { kind, preset }: Entry, from: Option<&Port>) -> (String, Vec<Edit>) {
    let name = plan
        .package
        .free_name(&preset.map_or(kind.name.to_owned(), |preset| preset.title.to_lowercase().replace(' ', "_")));
    let settings = preset.and_then(|preset| parse_value(preset.settings)).unwrap_or(json!({}));
    let mut edits = vec![Edit::AddNode { name: name.clone(), kind: kind.name.to_owned() }];
    edits.extend(
        settings
            .as_object()
            .into_iter()
            .flatten()
            .map(|(property, value)| Edit::set(&name, property, Some(value.clone()))),
    );
    let step = kind.step(kind.shape.accept(&settings, "", &mut Vec::new())).ok();
    let needed = kind.inputs.iter().find(|input| step.as_ref().is_none_or(|step| !step.can_do_without(input.name)));
    if let Some((input, from)) = needed.zip(from) {
        edits.push(Edit::set(
            &name,
            input.name,
            Some(if input.many { json!([from.to_string()]) } else { from.to_string().into() }),
        ));
    }
    (name, edits)
}

pub fn connect(plan: &Plan, from: &Port, to: &Planned, input: Input) -> Result<Edit, String> {
    if from.node == to.name() || plan.before(&from.node).contains(to.name()) {
        return Err(format!("That wire would make a circle: \"{}\" already depends on \"{}\".", from.node, to.name()));
    }
    let mut wires: Vec<String> = to.node.names_in(input.name).into_iter().map(str::to_owned).collect();
    if !wires.contains(&from.to_string()) {
        wires.push(from.to_string());
    }
    Ok(Edit::set(to.name(), input.name, Some(if input.many { wires.into() } else { from.to_string().into() })))
}

pub fn disconnect(to: &Planned, wire: &Wire) -> Option<Edit> {
    Edit::rewire(&to.node, wire.input, |port| (port != wire.from).then_some(port))
}

/// Changes every wire and `after` entry in the package.
fn rewire_all(plan: &Plan, change: impl Fn(Port) -> Option<Port>) -> Vec<Edit> {
    let links = plan.nodes.values().flat_map(|planned| {
        planned.inputs.iter().map(|input| input.name).chain(["after"]).map(move |property| (planned, property))
    });
    links.filter_map(|(planned, property)| Edit::rewire(&planned.node, property, &change)).collect()
}

pub fn remove_nodes(plan: &Plan, names: &indexmap::IndexSet<String>) -> Vec<Edit> {
    let mut edits = rewire_all(plan, |port| (!names.contains(&port.node)).then_some(port));
    edits.extend(names.iter().map(|name| Edit::RemoveNode { name: name.clone() }));
    edits
}

pub fn rename_node(plan: &Plan, from: &str, to: &str) -> Vec<Edit> {
    let mut edits = rewire_all(plan, |port| Some(if port.node == from { Port::new(to, &port.output) } else { port }));
    edits.extend(rewrite_expressions(plan, |text| expression::rename_lookup(text, from, to)));
    edits.extend(plan.has_counter_named_for(from).then(|| Edit::set(from, "counter", Some(from.into()))));
    edits.push(Edit::RenameNode { from: from.to_owned(), to: to.to_owned() });
    edits
}

/// Moves the wires of an output that was renamed, or with `None` cuts them.
pub fn follow_output(plan: &Plan, old: &Port, new: Option<&str>) -> Vec<Edit> {
    rewire_all(plan, |port| if port == *old { new.map(|new| Port::new(&old.node, new)) } else { Some(port) })
}

pub fn rename_parameter(plan: &Plan, from: &str, to: &str) -> Vec<Edit> {
    let mut edits = rewrite_expressions(plan, |text| expression::rename_parameter(text, from, to));
    edits.extend(rewrite_texts(plan, |shape, name| {
        (matches!(shape, Shape::Parameter) && name == from).then(|| to.to_owned())
    }));
    edits.push(Edit::RenameParameter { from: from.to_owned(), to: to.to_owned() });
    edits
}

fn rewrite_expressions(plan: &Plan, renamed: impl Fn(&str) -> String) -> Vec<Edit> {
    let mut edits = rewrite_texts(plan, |shape, text| matches!(shape, Shape::Expression { .. }).then(|| renamed(text)));
    for planned in plan.nodes.values() {
        if let Some(Json::Object(expressions)) = planned.node.properties.get("expressions") {
            let each = expressions
                .iter()
                .map(|(property, text)| (property, text.as_str().map_or(text.clone(), |text| renamed(text).into())));
            edits.push(Edit::set(planned.name(), "expressions", Some(each.collect())));
        }
    }
    edits
}

/// For a package that is saved to another folder: its sources go on reading the same files, and its
/// targets write beside it. On a first save, files within the folder are named relative to it.
pub fn move_to_folder(plan: &Plan, folder: &Path, first_save: bool) -> Vec<Edit> {
    const MOST_FOLDERS_UP: usize = 2;
    let made: Vec<&str> = plan.nodes.values().flat_map(|planned| planned.files(true)).map(|(_, path)| path).collect();
    rewrite_texts(plan, |shape, path| match shape {
        _ if path.is_empty() || paths::is_network(path) => None,
        Shape::Path { .. } if Path::new(path).is_absolute() => {
            first_save.then(|| paths::relative(Path::new(path), folder, 0))
        }
        Shape::Path(Usage::Read | Usage::Keep | Usage::ReadFolder)
            if !made.contains(&path) && plan.folder.join(path).exists() =>
        {
            Some(paths::relative(&plan.folder.join(path), folder, MOST_FOLDERS_UP))
        }
        _ => None,
    })
}

/// Offers every stored text in the package's settings to `rewrite`.
fn rewrite_texts(plan: &Plan, rewrite: impl Fn(&Shape, &str) -> Option<String>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (planned, kind) in plan.nodes.values().filter_map(|planned| Some((planned, planned.kind?))) {
        let stored = Json::from(planned.node.properties.clone());
        let mut new = stored.clone();
        kind.shape.each_text(&stored, "", &mut |path, shape, text| {
            if let Some((text, Ok((_, place)))) =
                rewrite(shape, text).map(|text| (text, kind.shape.place(&mut new, path)))
            {
                *place = text.into();
            }
        });
        let changed = new.as_object().into_iter().flatten().filter(|(name, value)| stored[name] != **value);
        edits.extend(changed.map(|(name, value)| Edit::set(planned.name(), name, Some(value.clone()))));
    }
    edits
}
