//! What plans a query, and its ways to add a computed column.

use std::collections::HashMap;

use polars::prelude::DataType;
use sqlparser::tokenizer::Span;

use super::reading::{Planned, Problem};
use super::relation::{Relation, ids_in, keys, read};
use crate::diagnostic::Severity;
use crate::expression::{self, Dialect, Formula, Scope, Setting};
use crate::nodes::prelude::*;
use crate::values::Computed;

pub struct Planner<'a, 'c> {
    pub context: &'a mut Context<'c>,
    pub query: &'a str,
    pub scope: Scope,
    pub inputs: Vec<(String, Stream)>,
    /// Those of `WITH`, the innermost last.
    pub tables: Vec<(String, Relation)>,
    /// How many ids have been made of each name.
    ids: HashMap<String, usize>,
    /// How many times a `SELECT` or a table has been planned.
    pub effort: usize,
    /// The parameters that the last expression reads, until a step computes it.
    pub parameters: Vec<Basis>,
}

impl<'a, 'c> Planner<'a, 'c> {
    pub fn new(context: &'a mut Context<'c>, query: &'a str, inputs: Vec<(String, Stream)>) -> Self {
        let mut scope = context.around.scope.clone();
        scope.dialect = Dialect::Default;
        Self {
            context,
            query,
            scope,
            inputs,
            tables: Vec::new(),
            ids: HashMap::new(),
            effort: 0,
            parameters: Vec::new(),
        }
    }

    /// A new id. The message of a row that fails shows it.
    pub fn id(&mut self, name: &str) -> String {
        let count = self.ids.entry(name.to_owned()).or_default();
        *count += 1;
        match *count {
            1 => name.to_owned(),
            count => self.id(&format!("{name} ({count})")),
        }
    }

    pub fn compile(
        &mut self,
        text: &str,
        span: Span,
        schema: &Schema,
        adapt: impl FnOnce(Setting) -> Setting,
    ) -> Planned<Formula> {
        self.parameters = parameters_in(text);
        let seed = format!("{} {}", self.id("seed"), self.context.around.name);
        let compiled = Formula::compile_in(text, adapt(Setting { seed: &seed, ..Setting::new(schema, &self.scope) }));
        self.accept(compiled, span)
    }

    pub fn accept(&mut self, compiled: Result<Formula, expression::Error>, span: Span) -> Planned<Formula> {
        let formula = compiled.map_err(|error| {
            if error.about_types { Problem::of_types(span, error.message) } else { Problem::new(span, error.message) }
        })?;
        if !formula.kept().is_empty() {
            return Err(Problem::unsupported(span, "Setting a parameter"));
        }
        let doubt = formula.doubts().first().map(|doubt| Problem::new(span, &doubt.message).diagnostic(self.query));
        let doubt = doubt.map(|doubt| Diagnostic { severity: Severity::Warning, ..doubt });
        let problems = &mut self.context.lowered.problems;
        problems.extend(doubt.filter(|doubt| !problems.contains(doubt)));
        Ok(formula)
    }

    /// Fails if the expression reads what grouping has left behind.
    pub fn check_grouped(&self, relation: &Relation, text: &str, span: Span) -> Planned<()> {
        let gone = ids_in(text).into_iter().find(|id| relation.stream.schema.get(id).is_none());
        gone.map_or(Ok(()), |id| Err(relation.ungrouped(&id, span)))
    }

    /// Adds the working column that `kernel` computes. A row that fails there fails the run.
    pub fn apply(
        &mut self,
        stream: &mut Stream,
        step: RowStep,
        span: Span,
        kernel: impl Fn(&DataFrame) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) {
        let reads = [columns_of(&stream.frame, &step.reads), working_of(&stream.frame, step.reads_working.clone())];
        let bases = [reads.concat(), std::mem::take(&mut self.parameters)].concat();
        let making = Making::default().computing(step.gives.iter().map(|(name, _)| name.clone()), bases);
        stream.frame = RowStep { blames: vec![Blame::row("query", None)], making, ..step }.apply(
            self.context,
            stream,
            move |batch| {
                let (values, mut faults) = RowFault::of_columns(std::iter::once(kernel(batch)))?;
                faults
                    .iter_mut()
                    .for_each(|own| own.fault.message += &format!(" (line {} of the query)", span.start.line.max(1)));
                Ok((values, faults))
            },
        );
    }

    /// As `apply`, for a column that expressions can read. Gives its id.
    pub fn add(
        &mut self,
        stream: &mut Stream,
        (kind, step): (Type, RowStep),
        span: Span,
        kernel: impl Fn(&DataFrame) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> String {
        let id = self.id("value");
        self.apply(stream, RowStep { gives: vec![(physical_name(&id), kind)], ..step }, span, kernel);
        stream.schema.set(Field::new(&id, kind));
        id
    }

    /// The id of a column with the values of an expression.
    pub fn compute(&mut self, relation: &mut Relation, text: String, span: Span) -> Planned<String> {
        self.check_grouped(relation, &text, span)?;
        if let Some(id) =
            ids_in(&text).pop().filter(|id| read(id) == text).or_else(|| relation.by_text.get(&text).cloned())
        {
            return Ok(id);
        }
        let formula = self.compile(&text, span, &relation.stream.schema, |setting| setting)?;
        let step = RowStep { reads: formula.columns(), ..RowStep::default() };
        let id = self.add(&mut relation.stream, (formula.kind(), step), span, move |batch| formula.evaluate(batch));
        relation.by_text.insert(text, id.clone());
        Ok(id)
    }

    /// Adds a column that says how many rows before each are the same in these columns. Gives its id.
    pub fn number(&mut self, stream: &mut Stream, within: &[String]) -> String {
        let id = self.id("number");
        let name = physical_name(&id);
        let frame = match within {
            [] => stream.frame.numbered(name),
            ids => stream.frame.with_occurrence(keys(stream, ids), name, false),
        };
        stream.frame = frame.with([column(&id).map(DataType::Int64, |own| own.cast(&DataType::Int64))]);
        stream.schema.set(Field::new(&id, Type::INTEGER));
        id
    }
}

pub fn parameters_in(text: &str) -> Vec<Basis> {
    expression::read_parameters(text).into_iter().map(|(name, _)| Basis::Parameter(name)).collect()
}
