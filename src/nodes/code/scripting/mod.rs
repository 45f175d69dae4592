//! What scripts share in every language: their settings, what they can call, and the way of their rows.
//!
//! All outputs leave one operator together. Each is a lane of its columns, and a number says which lane a row is in.

mod evaluating;
pub mod exchange;
mod host;
mod listing;
mod settings;
mod step;
mod value;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::{Arc, Mutex};

pub use host::{Cell, Failure, Host, Origin};
pub use listing::Listing;
pub use settings::{NOT_NEEDED, Parts};
pub use step::Scripted;
pub use value::Value;

use super::log::Log;
use crate::expression::{Formula, Gift, Scope, read_parameters};
use crate::flow::{Done, Space, locked};
use crate::nodes::prelude::*;
use crate::nodes::support::code_text::Language;
use crate::nodes::support::faults::Judge;
use crate::nodes::{Drafting, ERRORS, Outcome};
use crate::paths::cannot_write;
use crate::values::Table;
use crate::values::format::Cells;
use settings::declared;

const LANE: &str = "#lane";
/// The lane of a file's lines. No output can be called so.
const LINES: &str = ".lines";

/// Runs the parts of one script.
pub trait Interpreter: Send {
    /// Runs `start` or `finish`.
    fn part(&mut self, name: &'static str) -> Done<Option<Failure>>;

    /// The rows that [`Interpreter::row`] is then asked for, in order.
    fn batch(&mut self, cells: Arc<[Cells]>, height: usize);

    fn row(&mut self, row: usize) -> Done<Option<Failure>>;
}

pub struct Lane {
    name: String,
    schema: Schema,
    /// The position of its first column's [`Blame`].
    first_blame: usize,
}

/// What a script is given and has to give.
pub struct Contract {
    pub input: Schema,
    /// The columns of `row`: those of the input, and then the declared ones.
    pub row: Schema,
    /// Each row goes on without being emitted.
    pub is_passive: bool,
    pub is_preview: bool,
    pub listing: Listing,
    pub parameters: Vec<(String, Value)>,
    pub space: Space,
    pub log: Mutex<Log>,
    /// It has only the parameters that the script reads.
    scope: Scope,
    lanes: Vec<Lane>,
    judge: Judge,
    results: Mutex<IndexMap<String, Values>>,
}

fn lane_column(lane: usize, column: usize) -> PlSmallStr {
    format!("#{lane} {column}").into()
}

impl Parts {
    fn read_parameters(&self, context: &mut Context) -> Done<Vec<(String, Value)>> {
        let mut values = Vec::new();
        for (at, text) in self.parameters.iter().enumerate() {
            let property = format!("parameters[{at}]");
            match &read_parameters(text)[..] {
                [(name, span)] if span.len() == text.trim().len() => {
                    let formula = context.formula(&Schema::default(), text, &property, Formula::constant);
                    values.push((name.clone(), Value::first_of(&formula.value()?.values)));
                }
                _ => context.refuse(&property, "Write one parameter here, such as @limit."),
            }
        }
        Ok(values)
    }

    /// Each with its columns.
    fn lanes(&self, context: &mut Context, main: Schema, input: &Schema) -> Vec<(String, Schema)> {
        let mut lanes = vec![(MAIN.to_owned(), main.clone())];
        for (at, output) in self.outputs.iter().enumerate() {
            let own = declared(context, &output.columns, &format!("outputs[{at}].columns"));
            lanes.push((output.name.0.clone(), if output.columns.is_empty() { main.clone() } else { own }));
        }
        lanes.extend(self.path.iter().map(|_| (LINES.to_owned(), Schema::from_iter([Field::new("line", Type::TEXT)]))));
        context.ensure_errors_output(input.clone());
        let errors = context.lowered.outputs.pop_if(|_| self.handling.redirects());
        lanes.extend(errors.map(|(_, rows)| (ERRORS.to_owned(), rows.schema)));
        lanes
    }

    fn contract(&self, context: &mut Context, language: Language, listing: Listing) -> Done<Contract> {
        let (input, own) = (context.input("input").schema, declared(context, &self.columns, "columns"));
        let mut row = input.clone();
        own.fields().for_each(|field| row.set(field.clone()));
        self.check_columns(context, language, &row);
        self.check_spellings(context, &input);
        let main = if self.active && !self.columns.is_empty() { own } else { row.clone() };
        let (handling, property) = (Some(self.handling), if self.can_be_source() { "columns" } else { "row" });
        let mut blames = vec![Blame::row(property, handling)];
        let lanes = self.lanes(context, main, &input).into_iter().map(|(name, schema)| {
            let first_blame = blames.len();
            blames.extend(schema.names().map(|name| Blame::column(name, property, handling)));
            Lane { name, schema, first_blame }
        });
        let (lanes, mut parameters, mut results) = (lanes.collect(), self.read_parameters(context)?, IndexMap::new());
        for (at, name) in self.results.iter().enumerate() {
            results
                .extend(context.starting_value(name, &format!("results[{at}]")).map(|value| (name.0.clone(), value)));
        }
        parameters.extend(results.iter().map(|(name, value)| (name.clone(), Value::first_of(value))));
        let mut scope = context.around.scope.clone();
        scope.parameters.retain(|(name, _)| parameters.iter().any(|(own, _)| own == name));
        scope.lookups.clear();
        Ok(Contract {
            input,
            row,
            is_passive: !self.active,
            is_preview: !context.around.is_run,
            listing,
            parameters,
            space: context.around.space.clone(),
            log: Mutex::default(),
            scope,
            lanes,
            judge: Judge::new(context, blames),
            results: Mutex::new(results),
        })
    }

    /// `begin` is called only once rows flow, and so never in a check.
    pub fn lower<I: Interpreter + 'static>(
        &self,
        context: &mut Context,
        language: Language,
        listing: Listing,
        begin: impl Fn(&Arc<Contract>, Arc<Mutex<Host>>) -> Done<I> + Send + Sync + 'static,
    ) -> Done<()> {
        let contract = Arc::new(self.contract(context, language, listing)?);
        let (shared, begin) = (contract.clone(), Arc::new(begin));
        let all = context.input("input").frame.scanned(contract.layout(), move |store| {
            let (contract, begin, mut running) = (shared.clone(), begin.clone(), None);
            let host = Arc::new(Mutex::new(Host::new(contract.clone(), store)));
            move |batch| {
                // An interpreter within Flumen takes much stack for each call of the script's.
                let done = stacker::maybe_grow(48 << 20, 64 << 20, || {
                    let interpreter = match &mut running {
                        Some(interpreter) => interpreter,
                        None => {
                            let interpreter = running.insert(begin(&contract, host.clone())?);
                            run_part(interpreter, "start", &contract)?;
                            interpreter
                        }
                    };
                    match batch {
                        Some(frame) => run_rows(interpreter, Table { schema: contract.input.clone(), frame }, &host)?,
                        None => run_part(interpreter, "finish", &contract)?,
                    }
                    locked(&host).flush()
                });
                done.map_err(|failure| locked(&contract.log).added_to(failure))
            }
        });
        for (at, Lane { name, schema, .. }) in contract.lanes.iter().enumerate() {
            let columns = schema
                .names()
                .enumerate()
                .map(|(column, name)| plain_column(lane_column(at, column)).alias(physical_name(name)));
            let frame = all.filter(plain_column(LANE).equals(at as i64)).select(columns);
            match self.path.as_ref().filter(|_| name == LINES) {
                Some(path) if context.around.writes => write_lines(context, frame, path),
                Some(_) => {}
                None => context.output(name, Stream { frame, schema: schema.clone() }),
            }
        }
        for name in locked(&contract.results).keys() {
            context.tell(|told| told.parameters.push((name.clone(), How::May, vec![Basis::Everything])));
            let (contract, name) = (contract.clone(), name.clone());
            let gift = move || Ok(Gift::Parameter(name.clone(), locked(&contract.results)[&name].clone()));
            context.lowered.outcomes.push(Outcome::Gift(Box::new(gift)));
        }
        context.lowered.outcomes.push(Outcome::Last(Box::new(move || Ok(locked(&contract.log).messages()))));
        Ok(())
    }
}

impl Contract {
    fn layout(&self) -> polars::prelude::Schema {
        let columns = self.lanes.iter().enumerate().flat_map(|(at, lane)| {
            lane.schema.fields().enumerate().map(move |(column, field)| (lane_column(at, column), field.kind))
        });
        let all = std::iter::once((LANE.into(), Type::INTEGER)).chain(columns);
        all.map(|(name, kind)| polars::prelude::Field::new(name, kind.polars())).collect()
    }
}

fn run_part(interpreter: &mut impl Interpreter, name: &'static str, contract: &Contract) -> Done<()> {
    interpreter.part(name)?.map_or(Ok(()), |Failure { fault, line }| {
        let problem = contract.listing.error(line, &format!("The script failed: {}", fault.message));
        Err(Diagnostic { property: problem.property.clone().or(Some(name.to_owned())), ..problem })
    })
}

fn run_rows(interpreter: &mut impl Interpreter, rows: Table, host: &Mutex<Host>) -> Done<()> {
    let (cells, height): (Arc<[Cells]>, _) = (rows.cells()?.into(), rows.height());
    interpreter.batch(cells.clone(), height);
    locked(host).begin_batch(rows.frame, cells);
    (0..height).try_for_each(|row| {
        let failure = interpreter.row(row)?;
        locked(host).end_row(failure)
    })
}

/// Makes a draft of the file, even if there are no lines.
fn write_lines(context: &mut Context, lines: Rows, path: &str) {
    let draft = Mutex::new((None::<BufWriter<File>>, 0));
    let path = path.to_owned();
    let write = Arc::new(move |lines: Option<DataFrame>, drafting: &dyn Drafting| {
        let (file, count) = &mut *locked(&draft);
        let failed = |error| Diagnostic::error(cannot_write(&path, &error)).at("path");
        let mut out = file.take().map_or_else(|| drafting.start(&path).map(|(file, _)| BufWriter::new(file)), Ok)?;
        let Some(lines) = lines else {
            drop(out.into_inner().map_err(|error| failed(error.into_error()))?);
            return drafting.seal(&path, *count);
        };
        *count += lines.height() as u64;
        lines[0].str()?.iter().try_for_each(|line| writeln!(out, "{}", line.unwrap_or_default())).map_err(failed)?;
        *file = Some(out);
        Ok(())
    });
    let finish = write.clone();
    context.for_each_batch(lines.clone(), move |lines, drafting| write(Some(lines), drafting));
    context.with_all_rows(lines.filter(Calc::constant(false)), move |_, drafting| finish(None, drafting));
}
