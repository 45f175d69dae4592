//! `flumen examples`: copies the built-in examples to a folder.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{conclude, tell};
use crate::diagnostic::Diagnostic;
use crate::examples::{FILES, copy_to};
use crate::paths;
use crate::values::format::counted;

#[derive(clap::Args)]
pub struct Arguments {
    /// Made if it is missing. Files that are there already stay as they are
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

pub fn examples(arguments: &Arguments) -> ExitCode {
    let folder = arguments.folder.display();
    let copied = match copy_to(&arguments.folder) {
        Ok(copied) => copied,
        Err(error) => {
            let message = format!("Cannot copy the examples to {folder}: {}. Choose another.", paths::explain(&error));
            return conclude(Path::new(""), vec![Diagnostic::error(message)]);
        }
    };
    let kept = match FILES.len() - copied {
        0 => String::new(),
        kept => format!(", and kept {kept} that it had already"),
    };
    tell(&format!("Copied {} to {folder}{kept}.", counted(copied as u64, "file")));
    tell("In that folder, try: flumen run revenue.flumen");
    ExitCode::SUCCESS
}
