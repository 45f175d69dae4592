//! What a node hands back to the engine.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use polars::prelude::{DataFrame, PolarsResult};

use super::Stream;
use crate::diagnostic::Diagnostic;
use crate::expression::{Gift, Kept};
use crate::flow::Rows;
use crate::formats::state::Change;
use crate::formats::{Encode, Encoded, Outlet, Stamp};
use crate::values::{Schema, Table};

#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    pub fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Ordering::Relaxed);
    }

    /// The same rows, which it counts as they pass.
    pub fn counting(&self, rows: &Rows) -> Rows {
        let counter = self.clone();
        rows.extended(Vec::new(), Vec::new(), move |batch, _| {
            counter.add(batch.height());
            Ok(Vec::new())
        })
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// A count that becomes a message if it ends above zero.
pub struct Tally {
    pub counter: Counter,
    pub message: Box<dyn Fn(u64) -> Diagnostic + Send>,
}

/// A count that a preview shows beside a node's rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Figure {
    /// Rows that met a partner, and those of each side that met none.
    Matched,
    LeftOnly,
    RightOnly,
    /// Values of this column that failed and went on as NULL.
    Ignored(String),
    /// Rows that left for `errors` because of this column.
    Redirected(String),
    /// The rows that left by this output.
    Output(String),
    /// No count, but the fields that its documents have.
    Fields(super::support::hierarchy::Sampler),
}

/// Makes files of a node's main output, which it is given in order.
pub trait Writing: Send {
    fn begin(&mut self, drafting: Arc<dyn Drafting>) -> Result<(), Diagnostic>;

    /// What can encode a batch before its turn, if anything can. `take` is then given the result.
    fn ahead(&self) -> Option<Arc<Encode>>;

    fn take(&mut self, rows: &Table, encoded: Option<Encoded>) -> Result<(), Diagnostic>;

    fn finish(&mut self) -> Result<(), Diagnostic>;
}

/// Starts the files that take their places when the run commits.
pub trait Drafting: Send + Sync {
    /// Gives the file, and where it lies until then.
    fn start(&self, path: &str) -> Result<(File, PathBuf), Diagnostic>;

    /// As `start`, for a file that keeps some of what it holds by now. Gives where it lies, and where that content does.
    /// Nodes that name different `sheets` can share it.
    fn extend(&self, path: &str, sheets: &[String]) -> Result<(PathBuf, Option<PathBuf>), Diagnostic>;

    /// Where the file lies that an earlier pass of its loop has written, if it can just go on at its end.
    fn resume(&self, path: &str) -> Option<PathBuf>;

    /// Removes a file when the run commits.
    fn remove(&self, path: &str) -> Result<(), Diagnostic>;

    /// Makes a folder when the run commits, or removes one if nothing is left in it by then.
    fn set_folder(&self, path: &str, is_there: bool);

    /// Lets it write a file that an earlier pass of its loop has written for nobody so far. Returns whether there was one.
    fn take_over(&self, path: &str) -> bool;

    /// Notes that the file which it has started at `path` is the only copy of the one at `from`.
    fn note_move(&self, from: &str, path: &str);

    /// Where the file came from that an earlier pass has moved to this path, if nothing has read it since.
    fn moved_by_earlier_pass(&self, path: &str) -> Option<String>;

    /// What writes to a file that it has started.
    fn outlet(&self, place: PathBuf) -> Outlet;

    /// Ends the file that it last started for this path.
    fn seal(&self, path: &str, rows: u64) -> Result<(), Diagnostic>;
}

/// What a source has found in its files, for its editor.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// Settings, each with the value that the files show.
    pub detected: Vec<(&'static str, serde_json::Value)>,
    /// Settings, each with the values that the first file has for it, such as its sheets, and what to call them.
    pub offers: Vec<(&'static str, Vec<[String; 2]>)>,
    /// The first lines of a text.
    pub lines: Vec<String>,
    pub files: Vec<String>,
    /// It changes when one of the files does.
    pub print: u64,
}

/// Rows that leave by no output, but end in the node's own code.
pub struct Sink {
    pub frame: Rows,
    /// `take` is called once, with all rows and at the end of the stage. Otherwise it gets each batch, in order.
    pub is_whole: bool,
    pub take: Box<Take>,
}

type Take = dyn FnMut(DataFrame, &dyn Drafting) -> Result<(), Diagnostic> + Send;

/// What a node has to give once all its rows are through.
pub enum Outcome {
    Gift(Box<dyn FnOnce() -> PolarsResult<Gift>>),
    /// For the next run.
    Change(Box<dyn FnOnce() -> Option<Change>>),
    Last(Finale),
    /// Once the whole run has succeeded, and just before its databases commit.
    BeforeCommit(Finale),
    /// Once all has committed.
    AfterCommit(Finale),
    /// Clears a log in this database, no sooner than all targets commit.
    Clearing(Arc<crate::database::Link>, Finale),
}

/// Work that gives what there is to say of it.
pub type Finale = Box<dyn FnOnce() -> Result<Vec<Diagnostic>, Diagnostic>>;

#[derive(Default)]
pub struct Lowered {
    pub outputs: Vec<(String, Stream)>,
    pub problems: Vec<Diagnostic>,
    /// Errors that other column types could put right.
    pub type_problems: Vec<Diagnostic>,
    pub tallies: Vec<Tally>,
    pub figures: Vec<(Figure, Counter)>,
    pub scores: Option<super::support::scores::Scoreboard>,
    pub file: Option<Box<dyn Writing>>,
    pub inspection: Option<Inspection>,
    pub sinks: Vec<Sink>,
    pub outcomes: Vec<Outcome>,
    pub explanations: super::Explanations,
    /// Of a loop.
    pub passes: Option<super::Passes>,
    /// The columns of a second input that comes from a file, not a wire.
    pub second_columns: Option<Schema>,
    /// The parameters that it sets for the next run.
    pub kept: Vec<Kept>,
    /// The files that it replaces by more than they held, each as it was found. No other run may change them meanwhile.
    pub builds_on: Vec<(PathBuf, Option<Stamp>)>,
    /// The files that a source reads, each as it was found.
    pub read: Vec<(PathBuf, Stamp)>,
    /// Some expression must see the rows in their order.
    pub is_serial: bool,
    /// A source guessed its types from its first rows.
    pub provisional: bool,
    /// And later rows may have further columns.
    pub may_lack_columns: bool,
    /// A source gave only its first rows.
    pub sampled: bool,
}
