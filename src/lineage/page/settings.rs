//! Settings as the file has them, so with no value that the run was given.

use indexmap::IndexSet;
use serde_json::Value as Json;

use super::secrets::{HIDDEN, hidden_in, names_secret};
use super::{Page, text};
use crate::engine::Planned;
use crate::package::{Package, Port};

/// Records with more different properties than this would make a table too wide.
const MOST_HEADINGS: usize = 6;

fn hidden() -> String {
    format!("<i>{HIDDEN}</i>")
}

fn entry(record: &Json, name: &str) -> String {
    // A header or a variable is a record of its name and its value.
    let is_secret = names_secret(name) || name == "value" && record["name"].as_str().is_some_and(names_secret);
    record.get(name).map(|own| if is_secret { hidden() } else { value(own) }).unwrap_or_default()
}

fn definitions<'a>(entries: impl Iterator<Item = (&'a String, String)>) -> String {
    let all: String = entries.map(|(name, value)| format!("<dt>{}</dt><dd>{value}</dd>", text(name))).collect();
    format!("<dl>{all}</dl>")
}

fn record(record: &Json) -> String {
    definitions(record.as_object().into_iter().flat_map(|all| all.keys()).map(|name| (name, entry(record, name))))
}

fn list(entries: &[Json]) -> String {
    let headings: IndexSet<&String> = entries.iter().filter_map(Json::as_object).flat_map(|own| own.keys()).collect();
    if entries.iter().all(Json::is_object) && (1..=MOST_HEADINGS).contains(&headings.len()) {
        let row = |own: &Json| {
            format!(
                "<tr>{}</tr>",
                headings.iter().map(|name| format!("<td>{}</td>", entry(own, name))).collect::<String>()
            )
        };
        let heading: String = headings.iter().map(|name| format!("<th>{}</th>", text(name))).collect();
        return format!("<table><tr>{heading}</tr>{}</table>", entries.iter().map(row).collect::<String>());
    }
    let is_secret = |pair: &[Json]| match (pair[0].as_str(), pair[1].as_str()) {
        (Some("-u" | "--user"), Some(login)) => login.contains(':'),
        (option, _) => option.is_some_and(|own| own.starts_with('-') && !own.contains('=') && names_secret(own)),
    };
    let later = entries.windows(2).map(|pair| if is_secret(pair) { hidden() } else { value(&pair[1]) });
    let each = entries.first().map(value).into_iter().chain(later);
    each.collect::<Vec<_>>().join(if headings.is_empty() { ", " } else { "" })
}

fn value(value: &Json) -> String {
    match value {
        Json::Object(_) => record(value),
        Json::Array(entries) => list(entries),
        Json::String(lines) if lines.contains('\n') => format!("<pre>{}</pre>", text(&hidden_in(lines))),
        Json::String(line) => format!("<code>{}</code>", text(&hidden_in(line))),
        other => format!("<code>{other}</code>"),
    }
}

pub fn connections(package: &Package) -> String {
    let each = package.connections.iter().map(|(name, own)| (name, record(&own.properties.clone().into())));
    match package.connections.is_empty() {
        true => String::new(),
        false => format!("<section><h2>Connections</h2>{}</section>\n", definitions(each)),
    }
}

impl Page<'_> {
    pub(super) fn settings(&self, prefix: &str, planned: &Planned) -> String {
        let stored = Json::from(planned.node.properties.clone());
        let wire = |name: &str| self.node_link(&format!("{prefix}{}", Port::parse(name).node), name);
        let names = planned.node.properties.keys().filter(|name| *name != "description");
        definitions(names.map(|name| match planned.inputs.iter().any(|input| input.name == name) {
            true => (name, planned.node.names_in(name).into_iter().map(wire).collect::<Vec<_>>().join(", ")),
            false => (name, entry(&stored, name)),
        }))
    }
}
