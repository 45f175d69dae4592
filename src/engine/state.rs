//! What one run of a package leaves for the next.
//! It lies beside the package, and changes with the run's targets or not at all.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use toml_edit::{DocumentMut, Item};

use super::drafts::cannot_write;
use super::{Control, Plan};
use crate::expression::{self, Dialect, Kept};
use crate::nodes::{self, Shape};
use crate::package::{Diagnostic, Package};
use crate::paths;

const FORMAT: i64 = 1;

#[derive(Default)]
pub struct State {
    /// As it was read, so that entries which this package no longer sets survive.
    document: DocumentMut,
    /// The parameters that the package sets, each with the node that does.
    setters: IndexMap<String, String>,
}

pub fn file_of(package: &Path) -> PathBuf {
    package.with_added_extension("state")
}

pub fn name_of(package: &Path) -> String {
    file_of(package).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl State {
    /// Reads no file unless the package sets a parameter.
    pub fn load(package: &Package, file: &Path, dialect: Dialect, problems: &mut Vec<Diagnostic>) -> Self {
        let setters = setters(package, dialect, problems);
        let read = if setters.is_empty() { Ok(DocumentMut::new()) } else { read(&file_of(file)) };
        let document = read.unwrap_or_else(|reason| {
            let message = format!(
                "{} cannot be read: {reason}. Restore it, or delete it to start from the defaults.",
                name_of(file)
            );
            problems.push(Diagnostic::error(message));
            DocumentMut::new()
        });
        let stored =
            document.get("parameters").and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter());
        for (name, _) in stored.filter(|(name, _)| !setters.contains_key(*name)) {
            let message = format!(
                "{} has a value for \"{name}\", which nothing sets now. If the parameter was renamed, rename it there too.",
                name_of(file)
            );
            problems.push(Diagnostic::warning(message));
        }
        Self { document, setters }
    }

    /// The value that the last run left in a parameter.
    pub fn kept(&self, name: &str) -> Option<&str> {
        self.document.get("parameters")?.get(name)?.as_str().filter(|_| self.setters.contains_key(name))
    }

    pub fn is_used(&self) -> bool {
        !self.setters.is_empty()
    }
}

fn setters(package: &Package, dialect: Dialect, problems: &mut Vec<Diagnostic>) -> IndexMap<String, String> {
    let mut setters = IndexMap::new();
    for (node, kind) in package.nodes.values().filter_map(|node| Some((node, nodes::kind(&node.kind)?))) {
        for property in kind.properties() {
            let value = node.properties.get(&property.name).unwrap_or(&serde_json::Value::Null);
            property.shape.each_text(value, &property.name, &mut |path, shape, text| {
                let set = matches!(shape, Shape::Expression { .. }).then(|| expression::kept_parameters(text, dialect));
                for name in set.into_iter().flatten() {
                    if let Some(other) = setters.insert(name.clone(), node.name.clone()) {
                        let message = format!("@{name} can be set in only one place, and \"{other}\" sets it already.");
                        problems.push(node.locate(Diagnostic::error(message).at(path)));
                    }
                }
            });
        }
    }
    setters
}

fn read(file: &Path) -> Result<DocumentMut, String> {
    let document: DocumentMut = match std::fs::read_to_string(file) {
        Ok(text) => text.parse().map_err(|error: toml_edit::TomlError| error.message().trim().to_owned())?,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(DocumentMut::new()),
        Err(error) => return Err(paths::explain(&error)),
    };
    let values = document.get("parameters").and_then(Item::as_table_like);
    match document.get("format").and_then(Item::as_integer) {
        Some(FORMAT) if values.is_some_and(|table| table.iter().all(|(_, value)| value.is_str())) => Ok(document),
        Some(FORMAT) => Err("it needs [parameters], with each value in quotes".to_owned()),
        Some(later) if later > FORMAT => Err(format!("it has format {later}, from a newer Flumen")),
        _ => Err(format!("it does not say format = {FORMAT}")),
    }
}

/// Drafts the new state, and returns what to say once it is committed.
pub fn draft(plan: &Plan, kept: &[Kept], control: &Control) -> Result<Vec<Diagnostic>, Diagnostic> {
    if let Some(Kept { parameter, .. }) = kept.iter().find(|kept| !plan.state.setters.contains_key(&kept.parameter)) {
        let message = format!(
            "@{parameter} is set by text that a property expression makes. Write that call in the node itself."
        );
        return Err(Diagnostic::error(message));
    }
    let Some(node) = plan.state.setters.values().next() else { return Ok(Vec::new()) };
    let (mut document, mut notes, name) = (plan.state.document.clone(), Vec::new(), name_of(&plan.file));
    if read(&file_of(&plan.file)).map(|now| now.to_string()) != Ok(document.to_string()) {
        return Err(Diagnostic::error(format!(
            "{name} changed during this run, most likely by another run. Run again."
        )));
    }
    document["format"] = toml_edit::value(FORMAT);
    let values = document.entry("parameters").or_insert_with(toml_edit::table);
    for (parameter, text) in kept.iter().filter_map(|kept| Some((&kept.parameter, kept.text()?))) {
        notes.push(Diagnostic::note(format!("The next run starts with @{parameter} = {text}.")));
        values[parameter] = toml_edit::value(text);
    }
    let file = control.drafts().start(node, &name, &plan.folder, true);
    file.and_then(|mut file| file.write_all(document.to_string().as_bytes()).and_then(|()| file.sync_all()))
        .map_err(|error| Diagnostic::error(cannot_write(&name, &error)))?;
    Ok(notes)
}
