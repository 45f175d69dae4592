//! Writes the copies and the zip files that a run then commits.

use std::collections::HashSet;
use std::fs;
use std::io::{self, BufWriter};

use chrono::{DateTime, Datelike, Local, Timelike};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::diagnostic::Diagnostic;
use crate::nodes::Drafting;
use crate::nodes::support::reading::File;
use crate::paths;

/// SSIS would let a pass replace the only copy of a file, which no author means.
pub fn refuse_to_lose(file: &File, path: &str, drafting: &dyn Drafting) -> Result<(), Diagnostic> {
    let Some(lost) = drafting.moved_by_earlier_pass(path) else { return Ok(()) };
    let message = format!(
        "{} would replace {path}, the only copy of {lost}, which an earlier pass moved there. Put the file's own name into the new one, or set if_exists to \"keep_both\".",
        file.path
    );
    Err(Diagnostic::error(message).at("if_exists"))
}

pub fn copy(file: &File, path: &str, drafting: &dyn Drafting) -> Result<(), Diagnostic> {
    let mut draft = drafting.start(path)?.0;
    let copied = fs::File::open(&file.place).and_then(|mut source| {
        let found = source.metadata()?;
        draft.set_permissions(found.permissions())?;
        io::copy(&mut source, &mut draft)?;
        draft.set_modified(found.modified()?).and_then(|()| draft.sync_all())
    });
    copied
        .map_err(|error| Diagnostic::error(format!("Cannot copy {} to {path}: {}.", file.path, paths::explain(&error))))
}

pub fn pack(files: &[File], draft: fs::File) -> io::Result<()> {
    let (mut zip, mut names) = (ZipWriter::new(BufWriter::new(draft)), HashSet::new());
    for file in files {
        if !names.insert(file.name.to_lowercase()) {
            return Err(io::Error::other(format!("two of the files are called {}", file.name)));
        }
        let mut source = fs::File::open(&file.place)?;
        let (found, mut options) = (source.metadata()?, SimpleFileOptions::default());
        let at = DateTime::<Local>::from(found.modified()?);
        let [month, day, hour, minute, second] =
            [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u8);
        if let Ok(at) = zip::DateTime::from_date_and_time(at.year() as u16, month, day, hour, minute, second) {
            options = options.last_modified_time(at);
        }
        zip.start_file(&file.name, options.large_file(found.len() >= 1 << 31))?;
        io::copy(&mut source, &mut zip)?;
    }
    zip.finish()?.into_inner()?.sync_all()
}
