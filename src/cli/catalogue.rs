//! `flumen nodes`.

use serde_json::{Value as Json, json};

use super::{manual, tables};
use crate::diagnostic::Diagnostic;
use crate::nodes::{Common, Kind, Shape, When, catalogue};
use crate::spelling::suggest;

pub fn nodes(name: Option<&str>, as_json: bool) -> Result<String, Diagnostic> {
    let kinds: Vec<&Kind> = match name {
        Some(name) => vec![find(name)?],
        None => catalogue().iter().collect(),
    };
    Ok(match (as_json, name) {
        (true, _) => format!("{:#}\n", kinds.into_iter().map(describe).collect::<Json>()),
        (false, Some(_)) => manual::kind(kinds[0]),
        (false, None) => {
            let row = |kind: &&Kind| {
                vec![kind.name.to_owned(), kind.aliases.join(", "), manual::first_sentence(&kind.help).to_owned()]
            };
            let heading = ["Kind", "In SSIS and Informatica", "What it does"].map(str::to_owned).to_vec();
            tables::aligned(&std::iter::once(heading).chain(kinds.iter().map(row)).collect::<Vec<_>>(), &[false; 3])
        }
    })
}

fn find(name: &str) -> Result<&'static Kind, Diagnostic> {
    let is_named =
        |kind: &&Kind| [kind.name, kind.title].iter().chain(kind.aliases).any(|known| known.eq_ignore_ascii_case(name));
    catalogue().iter().find(is_named).ok_or_else(|| {
        Diagnostic::error(format!(
            "There is no kind \"{name}\".{}",
            suggest(name, catalogue().iter().map(|kind| kind.name))
        ))
    })
}

fn describe(kind: &Kind) -> Json {
    let common = Common::properties();
    let properties =
        manual::flattened(kind.properties()).into_iter().chain(manual::flattened(&common)).map(|(name, property)| {
            let choices = match &property.shape {
                Shape::List(inner) if let Shape::Choice(choices) = &**inner => {
                    Some(choices.iter().map(|choice| &choice.value).collect())
                }
                Shape::Choice(choices) => Some(choices.iter().map(|choice| &choice.value).collect::<Vec<_>>()),
                _ => None,
            };
            json!({
                "name": name,
                "title": property.title,
                "help": property.help,
                "type": property.shape.describe(),
                "choices": choices,
                "required": property.required,
                "default": property.default,
                "only_when": property.when.as_ref().map(When::describe),
                "vendor_names": property.vendor_names,
            })
        });
    let not_needed = kind.all_not_needed().map(|(name, reason)| json!({ "vendor_name": name, "reason": reason }));
    let examples = kind.examples.iter().map(|example| {
        let files = example.given.first().filter(|_| kind.inputs.is_empty()).map(|rows| (example.file(), *rows));
        json!({
            "about": example.about,
            "package": kind.example_package(example),
            "files": files.into_iter().collect::<Json>(),
            "rows": example.gives.iter().map(|(output, rows)| (manual::example_port(output), *rows)).collect::<Json>(),
        })
    });
    json!({
        "kind": kind.name,
        "title": kind.title,
        "group": format!("{:?}", kind.group),
        "help": kind.help,
        "aliases": kind.aliases,
        "difference": kind.difference(),
        "inputs": kind.inputs.iter().map(|input| json!({ "name": input.name, "help": input.help, "many": input.many })).collect::<Json>(),
        "properties": properties.collect::<Json>(),
        "not_needed": not_needed.collect::<Json>(),
        "examples": examples.collect::<Json>(),
    })
}
