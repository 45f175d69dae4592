//! What a node is given while it is lowered, and what it hands back.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use polars::prelude::*;

use super::support::clock::Clock;
use super::support::memory::Memory;
use super::support::settings::{ColumnName, Expression};
use super::support::trial::Trial;
use super::support::watch::Watch;
use crate::expression::{self, Formula, Gift, Kept, Scope, Setting};
use crate::formats::Stamp;
use crate::formats::state::Change;
use crate::package::{Diagnostic, Severity};
use crate::spelling::suggest;
use crate::values::{Field, Schema, Table, Type};

/// The rows on a wire: a plan for them, and their columns.
#[derive(Clone)]
pub struct Stream {
    pub frame: LazyFrame,
    pub schema: Schema,
}

impl Stream {
    /// Keeps the schema's columns, and so drops working columns.
    pub fn new(frame: LazyFrame, schema: Schema) -> Self {
        Self { frame: frame.select(schema.columns()), schema }
    }

    pub fn of(table: Table) -> Self {
        Self { frame: table.frame.lazy(), schema: table.schema }
    }

    /// The same rows, for a node that reads them more than once.
    pub fn shared(self) -> Self {
        Self { frame: self.frame.cache(), ..self }
    }

    pub fn empty(schema: Schema) -> Self {
        Self { frame: DataFrame::empty_with_schema(&schema.polars()).lazy(), schema }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    pub fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

pub enum Flow {
    Rows(Box<Stream>),
    /// Nothing reads this output, so its rows are counted where they part, without a fork in the plan.
    Counted(Schema, Counter),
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
}

/// Makes files of a node's main output, which it is given in order.
pub trait Writing: Send {
    fn begin(&mut self, drafting: Arc<dyn Drafting>) -> Result<(), Diagnostic>;

    fn take(&mut self, rows: &Table) -> Result<(), Diagnostic>;

    fn finish(&mut self) -> Result<(), Diagnostic>;
}

/// Starts the files that take their places when the run commits.
pub trait Drafting: Send + Sync {
    /// Gives the file, and where it lies until then.
    fn start(&self, path: &str) -> Result<(File, PathBuf), Diagnostic>;

    /// As `start`, for a file that keeps some of what it holds by now. Gives where it lies, and where that content does.
    /// Nodes that name different `sheets` can share it.
    fn extend(&self, path: &str, sheets: &[String]) -> Result<(PathBuf, Option<PathBuf>), Diagnostic>;

    /// Ends the file that it last started for this path.
    fn seal(&self, path: &str, rows: u64) -> Result<(), Diagnostic>;
}

/// What a node may need to know of the others.
pub trait Neighbours {
    /// Whether a node after this one names the column.
    fn name_column(&self, node: &str, column: &str) -> bool;

    /// Whether the package has this file among its targets.
    fn write(&self, file: &Path) -> bool;

    /// Whether a node before this one reads any file.
    fn read_before(&self, node: &str) -> bool;

    /// Whether a node before this one writes any file.
    fn write_before(&self, node: &str) -> bool;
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
    pub frame: LazyFrame,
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
}

/// How a node's cache file stands to the input that fills it.
pub struct CacheState {
    pub definition: String,
    /// The input that is not computed, because the file holds its rows.
    pub stands_in_for: Option<&'static str>,
}

impl From<PolarsError> for Diagnostic {
    fn from(error: PolarsError) -> Self {
        Self::internal(error)
    }
}

/// How much of its data a source should give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    ColumnsOnly,
    FirstRows { rows: usize, settle_types: bool },
    All,
}

impl Extent {
    /// The rows of each source that a preview reads, and that a check guesses types from.
    pub const SAMPLE_ROWS: usize = 10_000;
}

/// What the engine lends to a node.
#[derive(Clone)]
pub struct Surroundings<'a> {
    /// The node's own name.
    pub name: &'a str,
    pub scope: &'a Scope,
    pub extent: Extent,
    pub memory: &'a Memory,
    /// Where to read a path of the package. It may be a file that this run has yet to commit.
    pub locate: &'a dyn Fn(&str) -> PathBuf,
    /// Each file that earlier nodes have written, and where it lies until the run commits.
    pub pending: &'a dyn Fn() -> HashMap<PathBuf, PathBuf>,
    /// The package's file.
    pub home: &'a Path,
    pub neighbours: &'a dyn Neighbours,
    /// It may reach a network path.
    pub is_trusted: bool,
    /// It is to write its files: in a run, or for a later node of a preview.
    pub writes: bool,
    pub cache: Option<&'a CacheState>,
    /// Whether anything reads this output of the node.
    pub is_read: &'a dyn Fn(&str) -> bool,
    pub is_stopped: &'a dyn Fn() -> bool,
    pub trial: Option<&'a Trial>,
    pub clock: Clock,
}

#[derive(Default)]
pub struct Lowered {
    pub outputs: Vec<(String, Flow)>,
    pub problems: Vec<Diagnostic>,
    /// Errors that other column types could put right.
    pub type_problems: Vec<Diagnostic>,
    pub tallies: Vec<Tally>,
    pub figures: Vec<(Figure, Counter)>,
    pub watches: Vec<Arc<Watch>>,
    pub file: Option<Box<dyn Writing>>,
    pub inspection: Option<Inspection>,
    pub sinks: Vec<Sink>,
    pub outcomes: Vec<Outcome>,
    /// The columns of a second input that comes from a file, not a wire.
    pub second_columns: Option<Schema>,
    /// The parameters that it sets for the next run.
    pub kept: Vec<Kept>,
    /// The files that it replaces by more than they held, each as it was found. No other run may change them meanwhile.
    pub builds_on: Vec<(PathBuf, Option<Stamp>)>,
    /// A source guessed its types from its first rows.
    pub provisional: bool,
    /// A source gave only its first rows.
    pub sampled: bool,
}

pub struct Context<'a> {
    pub around: Surroundings<'a>,
    pub inputs: HashMap<&'static str, Vec<Stream>>,
    pub lowered: Lowered,
}

impl Context<'_> {
    pub fn input(&self, name: &str) -> Stream {
        self.inputs
            .get(name)
            .and_then(|streams| streams.first())
            .cloned()
            .unwrap_or_else(|| Stream::empty(Schema::default()))
    }

    /// All rows of an input that the node [holds](super::Step::holds). A check has none.
    pub fn table(&self, name: &str) -> Result<Table, Diagnostic> {
        self.collect(self.input(name))
    }

    /// Computes, here and now, rows that come only from inputs which the node holds.
    pub fn collect(&self, Stream { frame, schema }: Stream) -> Result<Table, Diagnostic> {
        if self.has_errors() {
            return Ok(Table { frame: DataFrame::empty_with_schema(&schema.polars()), schema });
        }
        let collected = frame.with_predicate_pushdown(false).collect();
        self.lowered.watches.iter().find_map(|watch| watch.failure()).map_or(Ok(()), Err)?;
        let mut frame = collected?;
        frame.rechunk_mut();
        Ok(Table { schema, frame })
    }

    pub fn is_check(&self) -> bool {
        self.around.extent == Extent::ColumnsOnly
    }

    pub fn has_errors(&self) -> bool {
        self.lowered.problems.iter().chain(&self.lowered.type_problems).any(Diagnostic::is_error)
    }

    pub fn refuse(&mut self, property: &str, message: impl Into<String>) {
        self.report(Diagnostic::error(message).at(property));
    }

    /// As `column`, for a list of them. One that is named twice counts once.
    pub fn columns(&mut self, schema: &Schema, names: &[ColumnName], property: &str) -> Schema {
        names.iter().enumerate().map(|(at, name)| self.column(schema, name, &format!("{property}[{at}]"))).collect()
    }

    pub fn for_each_batch(
        &mut self,
        frame: LazyFrame,
        take: impl FnMut(DataFrame, &dyn Drafting) -> Result<(), Diagnostic> + Send + 'static,
    ) {
        self.lowered.sinks.push(Sink { frame, is_whole: false, take: Box::new(take) });
    }

    pub fn with_all_rows(
        &mut self,
        frame: LazyFrame,
        take: impl FnMut(DataFrame, &dyn Drafting) -> Result<(), Diagnostic> + Send + 'static,
    ) {
        self.lowered.sinks.push(Sink { frame, is_whole: true, take: Box::new(take) });
    }

    /// Notes a problem and goes on, so that one check finds them all.
    pub fn report(&mut self, problem: Diagnostic) {
        self.lowered.problems.push(problem);
    }

    pub fn report_types(&mut self, property: &str, message: String) {
        self.lowered.type_problems.push(Diagnostic::error(message).at(property));
    }

    /// The named column. One that is missing is reported, and stands in as a column that fits any type.
    pub fn column(&mut self, schema: &Schema, name: &ColumnName, property: &str) -> Field {
        schema.get(name).cloned().unwrap_or_else(|| {
            let advice = suggest(name, schema.names());
            self.report(Diagnostic::error(format!("There is no column \"{}\".{advice}", &**name)).at(property));
            Field::new(&**name, Type::Empty)
        })
    }

    /// Compiles an expression and passes it through `shape`. One that fails is reported, and stands in as NULL.
    pub fn formula(
        &mut self,
        schema: &Schema,
        text: &Expression,
        property: &str,
        shape: impl FnOnce(Formula) -> Result<Formula, expression::Error>,
    ) -> Formula {
        let seed = format!("{} {property}", self.around.name);
        let setting = Setting { seed: &seed, ..Setting::new(schema, self.around.scope) };
        self.accept(Formula::compile_in(text, setting).and_then(shape), text, property, setting)
    }

    /// Takes in the outcome of compiling a property's expression. Every formula of a node passes through here.
    pub fn accept(
        &mut self,
        compiled: Result<Formula, expression::Error>,
        text: &str,
        property: &str,
        setting: Setting,
    ) -> Formula {
        let formula = compiled.unwrap_or_else(|error| {
            let problems = if error.about_types { &mut self.lowered.type_problems } else { &mut self.lowered.problems };
            problems.push(error.diagnostic(Severity::Error, text).at(property));
            Formula::null()
        });
        for doubt in
            formula.doubts().iter().take(1).map(|doubt| doubt.clone().diagnostic(Severity::Warning, text).at(property))
        {
            if self.lowered.problems.last() != Some(&doubt) {
                self.report(doubt);
            }
        }
        for kept in formula.kept() {
            if self.lowered.kept.iter().any(|known| known.parameter == kept.parameter) {
                self.report(
                    Diagnostic::error(format!("@{} can be set in only one place.", kept.parameter)).at(property),
                );
            }
            self.lowered.kept.push(kept.clone());
        }
        match self.around.trial.filter(|trial| trial.property == property) {
            Some(trial) => trial.watch(formula, setting),
            None => formula,
        }
    }

    pub fn tally(&mut self, message: impl Fn(u64) -> Diagnostic + Send + 'static) -> Counter {
        let counter = Counter::default();
        self.lowered.tallies.push(Tally { counter: counter.clone(), message: Box::new(message) });
        counter
    }

    pub fn figure(&mut self, figure: Figure) -> Counter {
        let counter = Counter::default();
        self.lowered.figures.push((figure, counter.clone()));
        counter
    }

    /// In a preview, counts the rows where each test is true. Returns `frame`, with all its rows.
    pub fn measure(&mut self, frame: LazyFrame, tests: Vec<(Figure, Expr)>) -> LazyFrame {
        if self.around.writes {
            return frame;
        }
        counting(frame, tests.into_iter().map(|(figure, when)| (when, self.figure(figure))).collect())
    }

    pub fn output(&mut self, name: &str, stream: Stream) {
        self.lowered.outputs.push((name.to_owned(), Flow::Rows(Box::new(stream))));
    }

    /// An output that these settings send no rows to.
    pub fn unused_output(&mut self, name: &str, schema: Schema) {
        self.lowered.outputs.push((name.to_owned(), Flow::Counted(schema, Counter::default())));
    }

    /// Copies the rows where `when` is true to an output. Returns `frame`, with all its rows.
    pub fn branch(&mut self, frame: LazyFrame, name: &str, when: Expr, schema: &Schema) -> LazyFrame {
        self.branches(frame, vec![(name, when)], schema, |rows| rows)
    }

    /// Moves the rows where `when` is true to an output. Returns the others.
    pub fn divert(&mut self, frame: LazyFrame, name: &str, when: Expr, schema: &Schema) -> LazyFrame {
        self.branch(frame, name, when.clone(), schema).filter(when.not())
    }

    /// Gives each output its rows, where no output is left to take the rest.
    pub fn deal(&mut self, frame: LazyFrame, mut outputs: Vec<(&str, Expr)>, schema: &Schema) {
        // One output must carry the plan on, and best one that is read anyway.
        let carrier = outputs.iter().position(|(name, _)| (self.around.is_read)(name)).unwrap_or(0);
        if let Some((name, when)) = (!outputs.is_empty()).then(|| outputs.remove(carrier)) {
            let frame = self.branches(frame, outputs, schema, |rows| rows);
            self.output(name, Stream::new(frame.filter(when), schema.clone()));
        }
    }

    /// As `branch`, for any number of outputs, whose rows `shape` first brings into their columns or order.
    pub fn branches(
        &mut self,
        frame: LazyFrame,
        outputs: Vec<(&str, Expr)>,
        schema: &Schema,
        shape: impl Fn(LazyFrame) -> LazyFrame,
    ) -> LazyFrame {
        let (read, unread): (Vec<_>, Vec<_>) = outputs.into_iter().partition(|(name, _)| (self.around.is_read)(name));
        let mut counts = Vec::new();
        for (name, when) in unread {
            // Rows can leave for one output at several places.
            let counter = match self.lowered.outputs.iter().find(|(known, _)| known == name) {
                Some((_, Flow::Counted(_, counter))) => counter.clone(),
                _ => Counter::default(),
            };
            self.lowered.outputs.push((name.to_owned(), Flow::Counted(schema.clone(), counter.clone())));
            counts.push((when, counter));
        }
        let frame = if counts.is_empty() { frame } else { counting(frame, counts) };
        // Without a cache, Polars would run everything before a fork once for each side.
        let frame = if read.is_empty() { frame } else { frame.cache() };
        for (name, when) in read {
            self.output(name, Stream::new(shape(frame.clone().filter(when)), schema.clone()));
        }
        frame
    }

    /// Counts the rows where `when` is true into a message. Returns `frame`, with all its rows.
    pub fn remark_on(
        &mut self,
        frame: LazyFrame,
        when: Expr,
        message: impl Fn(u64) -> Diagnostic + Send + 'static,
    ) -> LazyFrame {
        counting(frame, vec![(when, self.tally(message))])
    }
}

/// A filter that keeps every row, because Polars would drop a column that nothing uses.
fn counting(frame: LazyFrame, counts: Vec<(Expr, Counter)>) -> LazyFrame {
    let (tests, counters): (Vec<_>, Vec<_>) = counts.into_iter().unzip();
    let count = move |tests: &mut [Column]| {
        for (flags, counter) in tests.iter().zip(&counters) {
            counter.add(flags.bool()?.sum().unwrap_or(0) as usize);
        }
        Ok(BooleanChunked::full(tests[0].name().clone(), true, tests[0].len()).into_column())
    };
    frame.filter(map_multiple(count, tests, |_, fields| Ok(fields[0].clone())))
}
