//! What a node is given while it is lowered, and what it hands back.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use polars::prelude::*;

use super::support::memory::Memory;
use super::support::settings::{ColumnName, Expression};
use super::support::trial::Trial;
use super::support::watch::Watch;
use crate::expression::{self, Formula, Kept, Scope, Setting};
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

/// A file made of a node's main output. Batches are encoded in parallel and written in order.
pub struct FileWrite {
    pub path: String,
    pub start: Vec<u8>,
    pub encode: Box<Encode>,
}

type Encode = dyn Fn(&Table) -> PolarsResult<Vec<u8>> + Send + Sync;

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
pub struct Surroundings<'a> {
    /// The node's own name.
    pub name: &'a str,
    pub scope: &'a Scope,
    pub extent: Extent,
    pub memory: &'a Memory,
    /// Where to read a path of the package. It may be a file that this run has yet to commit.
    pub locate: &'a dyn Fn(&str) -> PathBuf,
    /// Whether anything reads this output of the node.
    pub is_read: &'a dyn Fn(&str) -> bool,
    pub is_stopped: &'a dyn Fn() -> bool,
    pub trial: Option<&'a Trial>,
}

impl<'a> Surroundings<'a> {
    pub fn for_check(name: &'a str, scope: &'a Scope, memory: &'a Memory, locate: &'a dyn Fn(&str) -> PathBuf) -> Self {
        let extent = Extent::ColumnsOnly;
        Self { name, scope, extent, memory, locate, is_read: &|_| false, is_stopped: &|| false, trial: None }
    }
}

#[derive(Default)]
pub struct Lowered {
    pub outputs: Vec<(String, Flow)>,
    pub problems: Vec<Diagnostic>,
    /// Errors that other column types could put right.
    pub type_problems: Vec<Diagnostic>,
    pub tallies: Vec<Tally>,
    pub watches: Vec<Arc<Watch>>,
    pub file: Option<FileWrite>,
    /// The parameters that it sets for the next run.
    pub kept: Vec<Kept>,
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
            let counter = Counter::default();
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
