//! One table in one file, as every reader hands it on.

use serde_json::Value as Json;

use super::Reason;
use crate::diagnostic::Diagnostic;
use crate::values::guess::{Evidence, Guess, Habits};
use crate::values::{Fault, Type, Values};

/// A table that has been looked over. Any of its chunks can then be read on any thread.
pub trait Part: Send + Sync {
    fn findings(&self) -> &Findings;

    fn chunk_count(&self) -> usize;

    /// The first `most` rows of a chunk. `wanted` says for each column how to read it, or to leave it out.
    /// A column whose type is stated may come in that type.
    fn read(&self, chunk: usize, wanted: &[Option<Guess>], most: usize) -> Result<Batch, Reason>;

    /// Whether reading a column in this way could find a bad value. If not, and nothing uses it, it is left out.
    fn may_misfit(&self, _column: usize, _guess: &Guess) -> bool {
        true
    }

    /// How many rows a chunk has, up to `most`, and whether it has more.
    fn count(&self, chunk: usize, most: usize) -> Result<(usize, bool), Reason> {
        let batch = self.read(chunk, &vec![None; self.findings().columns.len()], most)?;
        Ok((batch.lines.len(), batch.has_more))
    }

    /// Those in all its chunks, which for a sample are not all of the file.
    fn rows_so_far(&self) -> usize {
        (0..self.chunk_count()).map(|chunk| self.count(chunk, usize::MAX).map_or(0, |own| own.0)).sum()
    }

    /// What a message calls the numbers of its rows.
    fn line_word(&self) -> &'static str {
        "row"
    }
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub columns: Vec<Column>,
    pub habits: Habits,
    /// The text above the header.
    pub title: Option<String>,
    pub remarks: Vec<Remark>,
    /// The settings that were left open, with the values that the file showed.
    pub detected: Vec<(&'static str, Json)>,
    /// The chunks end before the file does.
    pub is_partial: bool,
    /// And the rest may have further columns.
    pub may_lack_columns: bool,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub content: Content,
    /// It has a header cell without a name, so it is no column unless it has values.
    pub is_spare: bool,
}

#[derive(Clone, Debug)]
pub enum Content {
    Guessed(Box<Evidence>),
    Pinned(Guess),
    /// The format says so.
    Stated(Type),
}

/// A note or warning about a file, at the setting that bears on it.
pub type Remark = Diagnostic;

#[derive(Default)]
pub struct Batch {
    /// Those that were wanted.
    pub columns: Vec<Option<Values>>,
    /// Where each row starts in its file.
    pub lines: Vec<u64>,
    /// The row, the column unless the whole row is at fault, and the fault.
    pub faults: Vec<(usize, Option<usize>, Fault)>,
    /// The text of each row that has a fault, in their order, if the file has such a thing.
    pub bad_rows: Vec<(usize, String)>,
    pub empty_rows: usize,
    pub repeated_headers: usize,
    /// The chunk has more rows than were asked for.
    pub has_more: bool,
}

impl Batch {
    pub fn text_of(&self, row: usize) -> Option<&str> {
        self.bad_rows.binary_search_by_key(&row, |(row, _)| *row).ok().map(|at| &*self.bad_rows[at].1)
    }
}

impl Findings {
    /// For a reader that has chosen which parts of a document are its rows.
    pub fn note_early_choice(&mut self, rows: &str) {
        let message = format!(
            "From the start of the file, the rows seem to be \"{rows}\". A run chooses by all of it, unless you set rows."
        );
        self.remarks.extend(self.is_partial.then(|| Remark::note(message).at("rows")));
    }
}
