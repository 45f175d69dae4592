//! Points imported packages at this computer's files and databases.

mod form;
mod search;

use std::path::Path;

use serde_json::{Map, Value as Json};

use super::inspector::connections;
use crate::engine::{Checked, Plan};
use crate::package::{Document, Edit, Package, Parameter, ParameterKind, Pick};
use crate::paths;
pub use form::RepointForm;

/// A parameter that holds a path.
#[derive(Clone, PartialEq)]
pub struct Place {
    name: String,
    pick: Pick,
    old: String,
    new: String,
}

#[derive(Clone)]
struct Database {
    name: String,
    old: Map<String, Json>,
    /// `None` keeps it.
    new: Option<Map<String, Json>>,
}

/// Each entry counts for every package that has its name and its old value.
#[derive(Clone, Default)]
pub struct Repointing {
    places: Vec<Place>,
    databases: Vec<Database>,
}

pub fn is_windows_path(text: &str) -> bool {
    matches!(text.as_bytes(), [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic()) || text.starts_with(r"\\")
}

/// Those of a path from any system, the last first.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(['\\', '/']).filter(|part| !part.is_empty() && !part.ends_with(':'))
}

fn ends_as_folder(path: &str) -> bool {
    path.ends_with(['\\', '/'])
}

fn pick_of(Parameter { kind, text, asking, .. }: &Parameter) -> Option<Pick> {
    let is_file = !ends_as_folder(text) && parts(text).next().is_some_and(|name| name.contains('.'));
    let guess = is_windows_path(text).then_some(if is_file { Pick::File } else { Pick::Folder });
    asking.pick.or(guess).filter(|_| *kind == ParameterKind::Text && asking.choices.is_empty())
}

pub fn has_any(package: &Package) -> bool {
    !package.connections.is_empty() || package.parameters.iter().any(|parameter| pick_of(parameter).is_some())
}

impl Place {
    /// Takes a path that was picked or found. An expression may count on the separator that ends a folder.
    fn point_at(&mut self, path: &Path, folder: Option<&Path>) {
        let spelt = folder.map_or(path.to_string_lossy().into_owned(), |folder| paths::relative(path, folder, 1));
        self.new = spelt_like(&self.old, &spelt);
    }
}

fn spelt_like(model: &str, path: &str) -> String {
    let path = if path.is_empty() { "." } else { path };
    match (ends_as_folder(model), ends_as_folder(path)) {
        (true, false) => format!("{path}/"),
        _ => path.to_owned(),
    }
}

impl Repointing {
    /// Takes in what a package has to repoint, unless another has brought the same.
    pub fn add(&mut self, document: &Document, file: &Path) {
        let plan = Plan::sketch(document.whole().clone(), file.to_owned(), &[]);
        for parameter in plan.asked_parameters(&Checked::default()) {
            let Some(pick) = pick_of(&parameter) else { continue };
            let Parameter { name, text, .. } = parameter;
            match self.places.iter_mut().find(|known| (&known.name, &known.old) == (&name, &text)) {
                // What one package writes and the next reads need not be there yet.
                Some(known) if pick == Pick::NewFile => known.pick = pick,
                Some(_) => {}
                None => self.places.push(Place { name, pick, old: text.clone(), new: text }),
            }
        }
        for own in document.whole().connections.values() {
            if self.databases.iter().all(|known| (&known.name, &known.old) != (&own.name, &own.properties)) {
                self.databases.push(Database { name: own.name.clone(), old: own.properties.clone(), new: None });
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty() && self.databases.is_empty()
    }

    /// The edits for a package that lies so many folders below the one that relative paths were given from.
    pub fn edits(&self, package: &Package, depth: usize) -> Vec<Edit> {
        let rebased = |path: &str| match path.is_empty() || Path::new(path).is_absolute() || is_windows_path(path) {
            true => path.to_owned(),
            false => "../".repeat(depth) + path,
        };
        let mut edits = Vec::new();
        for Place { name, old, new, .. } in &self.places {
            if new != old && package.parameter(name).is_some_and(|own| own.text == *old) {
                edits.push(Edit::SetParameter { name: name.clone(), kind: ParameterKind::Text, text: rebased(new) });
            }
        }
        for Database { name, old, new } in &self.databases {
            let is_its = package.connections.get(name).is_some_and(|own| own.properties == *old);
            let Some(mut new) = new.clone().filter(|_| is_its) else { continue };
            for (_, path) in new.iter_mut().filter(|(own, _)| ["path", "ca_file"].contains(&own.as_str())) {
                *path = path.as_str().map_or(path.clone(), |text| rebased(text).into());
            }
            edits.extend(connections::edits_between(name, old, &new));
        }
        edits
    }
}
