//! What a node works with while it is lowered: its inputs, its outputs, and ways to report and count.

use std::collections::HashMap;

use polars::prelude::*;

use super::support::settings::{ColumnName, Expression};
use super::{Counter, Drafting, Extent, Figure, Flow, Lowered, Sink, Surroundings, Tally};
use crate::expression::{self, Formula, Setting};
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

impl From<PolarsError> for Diagnostic {
    fn from(error: PolarsError) -> Self {
        Self::internal(error)
    }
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
