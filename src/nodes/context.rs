//! What a node works with while it is lowered: its inputs, its outputs, and ways to report and count.

use std::collections::HashMap;

use polars::prelude::DataFrame;

use super::support::settings::{ColumnName, Expression};
use super::{Counter, Drafting, Extent, Figure, Lowered, Making, Sink, Surroundings, Tally};
use crate::diagnostic::{Diagnostic, Severity};
use crate::expression::{self, Formula, Setting};
use crate::flow::Rows;
use crate::spelling::suggest;
use crate::values::{Calc, Field, Schema, Table, Type};

/// The rows on a wire: a plan for them, and their columns.
#[derive(Clone)]
pub struct Stream {
    pub frame: Rows,
    pub schema: Schema,
}

impl Stream {
    /// Keeps the schema's columns, and so drops working columns.
    pub fn new(frame: Rows, schema: Schema) -> Self {
        Self { frame: frame.select(schema.columns()), schema }
    }

    pub fn of(table: Table) -> Self {
        Self { frame: Rows::of(table.frame), schema: table.schema }
    }

    pub fn empty(schema: Schema) -> Self {
        Self { frame: Rows::source(schema.polars(), |_| Box::new(std::iter::empty())), schema }
    }
}

pub struct Context<'a> {
    pub around: Surroundings<'a>,
    pub inputs: HashMap<&'static str, Vec<Stream>>,
    /// For an input that takes many wires, the name of each that brings rows, as the node's own property has it.
    pub wire_names: Vec<String>,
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
        Ok(Table { schema, frame: frame.collect(self.around.space)? })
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

    /// Reports what this machine lacks. A check only warns, since the package may run on another.
    pub fn lack(&mut self, property: &str, message: impl Into<String>) {
        let problem = if self.is_check() { Diagnostic::warning(message) } else { Diagnostic::error(message) };
        self.report(problem.at(property));
    }

    /// As `column`, for a list of them. One that is named twice counts once.
    pub fn columns(&mut self, schema: &Schema, names: &[ColumnName], property: &str) -> Schema {
        names.iter().enumerate().map(|(at, name)| self.column(schema, name, &format!("{property}[{at}]"))).collect()
    }

    pub fn for_each_batch(
        &mut self,
        frame: Rows,
        take: impl FnMut(DataFrame, &dyn Drafting) -> Result<(), Diagnostic> + Send + 'static,
    ) {
        self.lowered.sinks.push(Sink { frame, is_whole: false, take: Box::new(take) });
    }

    pub fn with_all_rows(
        &mut self,
        frame: Rows,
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
        self.lowered.is_serial |= formula.needs_all_rows();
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
    pub fn measure(&mut self, frame: Rows, tests: Vec<(Figure, Calc)>) -> Rows {
        if self.around.writes {
            return frame;
        }
        tests.into_iter().map(|(figure, when)| (when, self.figure(figure))).fold(frame, counting)
    }

    pub fn output(&mut self, name: &str, stream: Stream) {
        self.lowered.outputs.push((name.to_owned(), stream));
    }

    /// An output that these settings send no rows to.
    pub fn unused_output(&mut self, name: &str, schema: Schema) {
        self.output(name, Stream::empty(schema));
        self.explain_output(Making::of(&[]));
    }

    /// Gives an output the rows where `when` is true.
    pub fn branch(&mut self, frame: &Rows, name: &str, when: Calc, schema: &Schema) {
        self.output(name, Stream::new(frame.filter(when), schema.clone()));
    }

    /// Moves the rows where `when` is true to an output. Returns the others.
    pub fn divert(&mut self, frame: Rows, name: &str, when: Calc, schema: &Schema) -> Rows {
        self.branch(&frame, name, when.clone(), schema);
        frame.filter(when.is_false())
    }

    /// As `branch`, for any number of outputs.
    pub fn deal(&mut self, frame: Rows, outputs: Vec<(&str, Calc)>, schema: &Schema) {
        outputs.into_iter().for_each(|(name, when)| self.branch(&frame, name, when, schema));
    }

    /// Counts the rows where `when` is true into a message. Returns `frame`, with all its rows.
    pub fn remark_on(&mut self, frame: Rows, when: Calc, message: impl Fn(u64) -> Diagnostic + Send + 'static) -> Rows {
        counting(frame, (when, self.tally(message)))
    }
}

fn counting(frame: Rows, (when, counter): (Calc, Counter)) -> Rows {
    frame.observed(vec![when], move |flags, _| {
        counter.add(flags[0].bool()?.num_trues());
        Ok(())
    })
}
