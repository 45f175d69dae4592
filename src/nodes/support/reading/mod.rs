//! What the kinds that read files share: finding the files, making one table of them, and streaming its rows.

mod columns;
mod files;
mod opening;
mod settings;
mod stream;

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value as Json;

pub use files::{File, cannot_read, find};
pub use opening::{Opened, Opening};
pub use settings::{Added, Errors, Framing, ManyFiles, Spelling, Tolerance, Types, summary};
pub use stream::Reading;

use super::settings::FilesToRead;
use crate::diagnostic::{Diagnostic, Severity};
use crate::formats::{Part, Reason};
use crate::nodes::{Context, Inspection};
use crate::values::format::{counted, quoted};

/// One table of one file.
#[derive(Clone)]
pub struct Piece {
    /// The file as the package would spell it, and as a column names it.
    pub path: String,
    pub name: String,
    pub sheet: Option<String>,
    pub part: Arc<dyn Part>,
}

impl Piece {
    /// As a message names it.
    fn place(&self) -> String {
        self.sheet.as_ref().map_or(self.path.clone(), |sheet| format!("{}, sheet {}", self.path, quoted(sheet)))
    }
}

pub struct Reader<'a> {
    pub paths: &'a [FilesToRead],
    pub files: &'a ManyFiles,
    /// Those that it takes from a folder or a zip file.
    pub extensions: &'a [&'a str],
    /// All settings that `open` goes by. Its results are remembered under them.
    pub settings: String,
    pub open: &'a dyn Fn(&Opening, &mut Opened) -> Result<(), Reason>,
    pub types: &'a Types,
    pub added: Added<'a>,
    pub errors: &'a Errors,
}

impl Reader<'_> {
    pub fn lower(self, context: &mut Context) -> Result<(), Diagnostic> {
        let Some(files) = files::find(context, self.paths, self.files, self.extensions)? else { return Ok(()) };
        let (mut inspection, mut remarks) = (Inspection::default(), Vec::new());
        let pieces = opening::open_all(context, &self, &files, &mut inspection, &mut remarks);
        let inspection = context.lowered.inspection.insert(inspection);
        let pieces = pieces?;
        for piece in &pieces {
            remarks.extend(piece.part.findings().remarks.iter().map(|remark| (piece.place(), remark.clone())));
        }
        inspection.detected.extend(agreed(&pieces));
        report(context, remarks, files.len() > 1 || pieces.len() > 1);
        let allows_mismatch = self.files.allows_mismatch();
        let reading = Reading {
            pieces,
            property: "path",
            types: self.types,
            added: self.added,
            errors: Some(self.errors),
            allows_mismatch,
        };
        reading.lower(context)
    }
}

/// What was detected alike in every table.
fn agreed(pieces: &[Piece]) -> Vec<(&'static str, Json)> {
    let mut detected = pieces.iter().map(|piece| &piece.part.findings().detected);
    let first = detected.next().cloned().unwrap_or_default();
    first.into_iter().filter(|found| detected.clone().all(|other| other.contains(found))).collect()
}

/// Of many files, only the first few that have the same thing to say are named.
fn report(context: &mut Context, remarks: Vec<(String, Diagnostic)>, are_several: bool) {
    let mut groups = IndexMap::<_, Vec<Diagnostic>>::new();
    for (place, remark) in remarks {
        let message = if are_several { format!("{place}: {}", remark.message) } else { remark.message };
        groups
            .entry((remark.property.clone(), remark.severity == Severity::Note))
            .or_default()
            .push(Diagnostic { message, ..remark });
    }
    for ((_, are_notes), mut remarks) in groups {
        let more = remarks.drain(remarks.len().min(if are_notes { 3 } else { 20 })..).count();
        if let Some(last) = remarks.last_mut().filter(|_| more > 0) {
            last.message += &format!(" Much the same holds for {}.", counted(more as u64, "more table"));
        }
        remarks.into_iter().for_each(|remark| context.report(remark));
    }
}
