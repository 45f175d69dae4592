//! `flumen import`: converts SSIS packages, and lists what is left to do.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use indexmap::IndexMap;

use super::{conclude, tell};
use crate::diagnostic::Diagnostic;
use crate::dtsx::{self, Converted, Imported, Status};
use crate::package::Document;
use crate::paths::{self, EXTENSION};
use crate::replacing;
use crate::values::format::counted;

#[derive(Args)]
pub struct Arguments {
    /// A .dtsx package, a .dtproj or .ispac project, or a folder
    source: PathBuf,
    /// The package to write, or for a project or a folder, the folder to write to
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Write what became of each task and component as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Replace packages that are there already and differ
    #[arg(long)]
    replace: bool,
}

pub fn import(arguments: &Arguments) -> ExitCode {
    let mut packages = dtsx::import(&arguments.source).unwrap_or_else(|error| {
        vec![Imported { source: arguments.source.display().to_string(), file: PathBuf::new(), outcome: Err(error) }]
    });
    for package in &mut packages {
        let written = package.outcome.as_ref().map_err(String::clone).and_then(|converted| {
            let file = arguments.file_for(&package.file)?;
            arguments.write(&converted.document, &file).map(|()| tell(&account(&package.source, &file, converted)))
        });
        if let Err(error) = written {
            package.outcome = Err(error);
        }
    }
    let mut errors: Vec<String> =
        packages.iter().filter_map(|package| package.outcome.as_ref().err().cloned()).collect();
    errors.extend(arguments.report.as_deref().and_then(|file| write_report(file, &packages).err()));
    conclude(Path::new(""), errors.into_iter().map(Diagnostic::error).collect())
}

fn make_folder_for(file: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(paths::folder_of(file))
}

fn write_report(file: &Path, packages: &[Imported]) -> Result<(), String> {
    if paths::is_package(file) || dtsx::is_source(file) {
        return Err(format!("{} is a package's name. Choose another for the report.", file.display()));
    }
    let json = serde_json::to_string_pretty(&dtsx::report(packages)).unwrap_or_default() + "\n";
    let written = make_folder_for(file).and_then(|()| replacing::replace(file, json.as_bytes()));
    written.map_err(|error| paths::cannot_write(&file.display().to_string(), &error))
}

impl Arguments {
    fn file_for(&self, name: &Path) -> Result<PathBuf, String> {
        let output = &self.output;
        match (dtsx::is_project(&self.source), paths::is_package(output)) {
            (false, true) => Ok(output.clone()),
            (true, true) => Err(format!("{} can hold several packages, so -o names a folder.", self.source.display())),
            _ if output.is_file() => {
                Err(format!("{} is a file. Name a folder, or a file that ends in .{EXTENSION}.", output.display()))
            }
            _ => Ok(output.join(name)),
        }
    }

    /// What is there may hold the work that was done since an earlier import.
    fn write(&self, document: &Document, file: &Path) -> Result<(), String> {
        let holds_other = |old: Vec<u8>| !old.is_empty() && old != document.text().as_bytes();
        if !self.replace && std::fs::read(file).is_ok_and(holds_other) {
            return Err(format!("{} is there already, and differs. To replace it, add --replace.", file.display()));
        }
        make_folder_for(file)
            .and_then(|()| document.save(file))
            .map_err(|error| paths::cannot_write(&file.display().to_string(), &error))
    }
}

/// The counts, and then each thing to do with the nodes that it is for.
fn account(source: &str, file: &Path, Converted { document, items, notes }: &Converted) -> String {
    let count = |status| items.iter().filter(|item| item.status == status).count();
    let mut lines = vec![format!(
        "{source} → {}: {} exact, {} approximate, {} manual",
        file.display(),
        count(Status::Exact),
        count(Status::Approximate),
        count(Status::Manual)
    )];
    for (status, word) in [(Status::Manual, "manual"), (Status::Approximate, "approximate")] {
        let mut by_note: IndexMap<&str, Vec<String>> = IndexMap::new();
        for item in items.iter().filter(|item| item.status == status) {
            by_note.entry(&item.note).or_default().push(format!("      {} ({})", item.node, item.component));
        }
        lines.extend(by_note.into_iter().map(|(note, nodes)| format!("  [ ] {word}: {note}\n{}", nodes.join("\n"))));
    }
    lines.extend(notes.iter().map(|note| format!("  [ ] {note}")));
    let package = document.package();
    let paths = package.parameters.iter().filter(|own| own.asking.pick.is_some());
    let paths: Vec<String> = paths.map(|own| format!("      {}={}", own.name, own.text)).collect();
    if !paths.is_empty() {
        lines.push(format!(
            "  [ ] Point {} to your files, in [parameters] or with --set:\n{}",
            counted(paths.len() as u64, "path"),
            paths.join("\n")
        ));
    }
    if !package.connections.is_empty() {
        let names: Vec<String> = package.connections.keys().map(|name| format!("      {name}")).collect();
        lines.push(format!(
            "  [ ] Check [connections], or point them to SQLite or PostgreSQL to try the package:\n{}",
            names.join("\n")
        ));
    }
    lines.join("\n").replace(|sign: char| sign.is_control() && sign != '\n', " ")
}
