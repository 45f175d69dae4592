//! Converts SSIS packages. It runs nothing, and reads no file but those of their project.

mod arrange;
mod connections;
mod control;
mod converter;
mod draft;
mod expressions;
mod flow;
mod layout;
mod locale;
mod markup;
mod parameters;
mod project;
mod report;
mod secrets;
mod system;
mod types;
mod variables;
mod verify;

use std::path::{Path, PathBuf};

pub use report::{Item, Status, report};

use crate::package::Document;

/// Why a file, a task or a component cannot be converted, as whole sentences.
type Tried<T> = Result<T, String>;

/// One package of a project.
pub struct Imported {
    /// Its file, as the user would find it.
    pub source: String,
    /// What to call the result, from the folder that gets the project.
    pub file: PathBuf,
    pub outcome: Result<Converted, String>,
}

pub struct Converted {
    pub document: Document,
    /// One for each task and component.
    pub items: Vec<Item>,
    /// What there is to do for the package as a whole.
    pub notes: Vec<String>,
}

pub fn is_source(path: &Path) -> bool {
    ["dtsx", "dtproj", "ispac"].iter().any(|extension| project::has_extension(path, extension))
}

/// Whether it can hold several packages.
pub fn is_project(path: &Path) -> bool {
    path.is_dir() || is_source(path) && !project::has_extension(path, "dtsx")
}

/// Converts a package, or all those of a project or a folder. One that fails does not stop the others.
pub fn import(path: &Path) -> Result<Vec<Imported>, String> {
    let mut all = Vec::new();
    for project in project::Project::find(path)? {
        all.extend(project.wanted.iter().map(|name| Imported {
            source: project.source_of(name),
            file: project.place.join(project::converted_name(name)),
            outcome: converter::convert(&project, name).map(|(converted, _)| converted),
        }));
    }
    match all.is_empty() {
        true => Err(format!("{} holds no .dtsx package.", path.display())),
        false => Ok(all),
    }
}
