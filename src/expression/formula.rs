//! A checked expression, ready to run on batches.

use std::sync::Arc;

use polars::prelude::{DataFrame, PolarsResult};

use super::by_row::Program;
use super::compile::{Compiler, Needs};
use super::syntax::Syntax;
use super::term::{self, Term};
use super::{Error, Kept, Scope, Setting, logic, parser};
use crate::values::{Collector, Computed, Fault, Scalar, Schema, Type, Values};

type RowResult = (Scalar<'static>, Vec<Fault>);
type Watcher = dyn Fn(&DataFrame, &Computed) -> PolarsResult<()> + Send + Sync;

#[derive(Clone)]
pub struct Formula {
    pub(super) term: Term,
    pub(super) needs: Needs,
    watcher: Option<Arc<Watcher>>,
}

impl Formula {
    pub fn compile(text: &str, schema: &Schema, scope: &Scope) -> Result<Self, Error> {
        Self::compile_in(text, Setting::new(schema, scope))
    }

    pub fn compile_in(text: &str, setting: Setting) -> Result<Self, Error> {
        let mut compiler = Compiler::new(setting);
        let term = parser::parse(text, setting.scope.dialect).and_then(|syntax| compiler.term(&syntax));
        let term = term.map_err(|error| error.or_unbracketed(text, &setting))?;
        match term.doom.as_deref().filter(|_| setting.scope.is_ssis()).cloned() {
            // A run can be given other parameters.
            Some(error) if compiler.needs.parameters => compiler.needs.doubts.push(error),
            Some(error) => return Err(error),
            None => {}
        }
        Ok(Self::of(term, compiler.needs))
    }

    /// One part of an expression that has compiled.
    pub fn of_syntax(syntax: &Syntax, setting: Setting) -> Result<Self, Error> {
        let mut compiler = Compiler::new(setting);
        Ok(Self::of(compiler.term(syntax)?, compiler.needs))
    }

    pub(super) fn of(term: Term, needs: Needs) -> Self {
        Self { term, needs, watcher: None }
    }

    /// Stands in for an expression that did not compile, so that checking can go on.
    pub fn null() -> Self {
        Self::of(Term::null(Type::Empty, &(0..0)), Needs::default())
    }

    pub fn is_stand_in(&self) -> bool {
        self.term.span.is_empty()
    }

    pub fn uses_frame(&self) -> bool {
        self.needs.frame
    }

    /// Its value, if that is the same for every row and has no fault.
    pub fn fixed(&self) -> Option<&Values> {
        self.term.constant.as_ref()
    }

    /// The same expression, if it has one value that nothing is wrong with.
    pub fn constant(self) -> Result<Self, Error> {
        let varies = || Error::new(&self.term.span, "This must be one fixed value.");
        if self.term.constant.is_some() {
            Ok(self)
        } else {
            Err(self.term.doom.as_deref().cloned().unwrap_or_else(varies))
        }
    }

    /// The same expression, which shows `watcher` each batch and what it came to.
    pub fn watched(self, watcher: impl Fn(&DataFrame, &Computed) -> PolarsResult<()> + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), ..self }
    }

    pub(super) fn with_term(self, change: impl FnOnce(Term) -> Term) -> Self {
        Self { term: change(self.term), ..self }
    }

    pub(super) fn finish(&self, batch: &DataFrame, computed: Computed) -> PolarsResult<Computed> {
        let computed = computed.settled()?;
        self.watcher.iter().try_for_each(|watcher| watcher(batch, &computed))?;
        Ok(computed)
    }

    pub fn kind(&self) -> Type {
        self.term.kind
    }

    /// The columns that it reads.
    pub fn columns(&self) -> Vec<String> {
        self.needs.columns.iter().cloned().collect()
    }

    /// What compiles, but is seldom what its writer meant.
    pub fn doubts(&self) -> &[Error] {
        &self.needs.doubts
    }

    /// The parameters that it sets for the next run.
    pub fn kept(&self) -> &[Kept] {
        &self.needs.kept
    }

    /// Whether it must be given all rows at once, in the order of the node's window.
    pub fn needs_all_rows(&self) -> bool {
        self.term.is_serial || !self.needs.windows.is_empty()
    }

    /// The same expression inside a cast.
    pub fn cast(self, to: Type, scope: &Scope) -> Result<Self, Error> {
        let span = self.term.span.clone();
        Ok(Self { term: self.term.cast(to, scope.cast_rules(), &span)?, ..self })
    }

    /// The same expression, if it is true or false.
    pub fn condition(self) -> Result<Self, Error> {
        Ok(Self { term: logic::condition(self.term)?, ..self })
    }

    /// The batch with a working column for each window function, and their faults.
    /// Other rows read a window's argument, so its fault counts whichever branch its own row takes.
    pub(super) fn with_windows(&self, batch: &DataFrame) -> PolarsResult<(DataFrame, Vec<(usize, Fault)>)> {
        let (mut batch, mut faults) = (batch.clone(), Vec::new());
        for (name, window) in &self.needs.windows {
            let computed = window.run(&batch)?;
            faults.extend(computed.faults);
            batch.with_column(computed.values.into_column(name.clone()))?;
        }
        Ok((batch, faults))
    }

    /// A value for every row of the batch; NULL where the row has an error.
    pub fn evaluate(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        let (batch, mut faults) = self.with_windows(batch)?;
        if !self.term.is_serial {
            return self.finish(&batch, self.term.run(&batch)?.after(faults));
        }
        let (program, mut values) = (Program::new(&self.term, &batch)?, Collector::new(self.kind(), batch.height()));
        for row in 0..batch.height() {
            let mut own = Vec::new();
            values.push(&program.value(row, &[], &mut own));
            faults.extend(own.into_iter().map(|fault| (row, fault)));
        }
        self.finish(&batch, Computed { values: values.finish()?, faults })
    }

    /// A way to ask for one row's value at a time, given what [`Setting::carried`] stands for then.
    pub fn by_row(&self, batch: &DataFrame) -> PolarsResult<impl Fn(usize, &[Scalar<'static>]) -> RowResult> {
        let program = Program::new(&self.term, batch)?;
        Ok(move |row, carried: &[Scalar<'static>]| {
            let mut faults = Vec::new();
            (program.value(row, carried, &mut faults).into_owned(), faults)
        })
    }

    /// The one value of an expression that reads no column.
    pub fn value(&self) -> PolarsResult<Computed> {
        self.evaluate(&term::one_row()?)
    }
}
