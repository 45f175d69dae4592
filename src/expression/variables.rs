//! A node's variables: values that one row leaves for the next.
//! A variable that reads itself, or one below it, gets the value of the row before.

use std::collections::HashMap;
use std::sync::Arc;

use polars::prelude::{DataFrame, PolarsResult};

use super::by_row::Program;
use super::{Error, Formula, Setting, window};
use crate::values::convert::Rules;
use crate::values::decimal::MAX_DIGITS;
use crate::values::{Collector, Computed, Fault, Field, Places, Scalar, Schema, Type, Values, code, physical_name};

/// Text that grows with every row would take memory by the square of the rows.
const MAX_CARRIED_BYTES: usize = 32_767;

const MOST_PASSES: usize = 40;

pub struct Declared<'a> {
    pub name: &'a str,
    pub expression: &'a str,
    pub kind: Option<Type>,
    /// The value before the first row, which reads no column.
    pub start: Option<Formula>,
}

#[derive(Clone, Default)]
pub struct Variables(pub Vec<Variable>);

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub formula: Formula,
    /// `None` unless some row reads what the row before left in it.
    start: Option<Scalar<'static>>,
}

/// What is wrong, by the numbers of the variables.
#[derive(Default)]
pub struct Problems {
    pub of_expressions: HashMap<usize, Error>,
    pub of_starts: HashMap<usize, Error>,
}

impl Variables {
    pub fn compile(declared: &[Declared], setting: Setting) -> (Self, Problems) {
        let first_guess = |each: &Declared| each.kind.or(each.start.as_ref().map(|start| roomy(start.kind())));
        let mut kinds: Vec<Type> = declared.iter().map(|each| first_guess(each).unwrap_or(Type::Empty)).collect();
        // A type can depend on itself and on later ones, so compile until none changes.
        for _ in 0..MOST_PASSES {
            let before = kinds.clone();
            pass(declared, setting, &mut kinds);
            if kinds == before {
                break;
            }
        }
        let settled = kinds.clone();
        let (mut variables, mut problems) = (Vec::<Variable>::new(), Problems::default());
        for (at, (each, formula)) in declared.iter().zip(pass(declared, setting, &mut kinds)).enumerate() {
            let formula = formula.and_then(|formula| {
                let problem = match kinds[at] {
                    _ if !formula.term.is_serial || each.kind.is_some() => return Ok(formula),
                    kind if kind.scale() == MAX_DIGITS => {
                        "This gains decimal places with every row. Use ROUND, or give the variable a type."
                    }
                    kind if kind != settled[at] || kind == Type::Empty && kinds != settled => {
                        "Its type cannot be worked out. Give the variable one."
                    }
                    _ => return Ok(formula),
                };
                Err(Error::of_types(&formula.term.span, problem))
            });
            let formula =
                formula.map_err(|error| problems.of_expressions.insert(at, error)).unwrap_or_else(|_| Formula::null());
            variables.push(Variable { name: each.name.to_owned(), formula, start: None });
        }
        let read: Vec<usize> = variables.iter().flat_map(|variable| variable.formula.needs.carried.clone()).collect();
        for at in read {
            let start = starting_value(&declared[at], variables[at].formula.kind(), setting);
            variables[at].start = Some(start.map_err(|error| problems.of_starts.insert(at, error)).unwrap_or_default());
        }
        (Self(variables), problems)
    }

    /// Adds the variables to the batch as columns, and returns what each came to.
    pub fn evaluate(&self, batch: &mut DataFrame) -> PolarsResult<Vec<Computed>> {
        let mut results = Vec::new();
        for Variable { name, formula, .. } in &self.0 {
            let computed = (!formula.term.is_serial).then(|| formula.evaluate(batch)).transpose()?;
            if let Some(computed) = &computed {
                batch.with_column(computed.values.clone().into_column(physical_name(name)))?;
            }
            results.push(computed);
        }
        if results.iter().any(Option::is_none) {
            for (at, computed) in self.carry(batch, &results)? {
                let computed = self.0[at].formula.finish(batch, computed)?;
                batch.with_column(computed.values.clone().into_column(physical_name(&self.0[at].name)))?;
                results[at] = Some(computed);
            }
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// Runs down the rows once, for the variables that have no result yet.
    fn carry(&self, batch: &DataFrame, results: &[Option<Computed>]) -> PolarsResult<Vec<(usize, Computed)>> {
        let mut steps = Vec::new();
        for (at, (variable, result)) in self.0.iter().zip(results).enumerate() {
            steps.extend(match result {
                Some(_) if variable.start.is_none() => None,
                Some(known) => Some((at, Program::ready(known.clone())?, None)),
                None => {
                    let (batch, faults) = variable.formula.with_windows(batch)?;
                    let values = Collector::new(variable.formula.kind(), batch.height());
                    let of_windows =
                        Program::ready(Computed { values: Values::nulls(Type::Boolean, batch.height()), faults })?;
                    Some((at, Program::new(&variable.formula.term, &batch)?, Some((of_windows, values, Vec::new()))))
                }
            });
        }
        let (mut own, mut held_back) = (Vec::new(), Vec::new());
        for partition in window::partitions(batch)? {
            let mut state: Vec<Scalar> =
                self.0.iter().map(|variable| variable.start.clone().unwrap_or_default()).collect();
            for row in partition {
                for (at, program, output) in &mut steps {
                    if let Some((of_windows, ..)) = output {
                        of_windows.value(row, &[], &mut own);
                    }
                    let mut value = program.value(row, &state, &mut own).into_owned();
                    if output.is_some() && value.bytes().len() > MAX_CARRIED_BYTES {
                        own.push(Fault::new(code::FUNCTION_OVERFLOW, "a variable carries at most 32,767 bytes"));
                    }
                    let failed = own.iter().any(|fault| !fault.is_truncation());
                    value = if failed { Scalar::Null } else { value };
                    if let Some((_, values, faults)) = output {
                        values.push(&value);
                        faults.extend(own.drain(..).map(|fault| (row, fault)));
                    }
                    own.clear();
                    let earlier = std::mem::replace(&mut state[*at], value);
                    held_back.extend(failed.then_some((*at, earlier)));
                }
                // A variable that failed is NULL in its own row only.
                held_back.drain(..).for_each(|(at, earlier)| state[at] = earlier);
            }
        }
        let finished = steps.into_iter().filter_map(|(at, _, output)| Some((at, output?)));
        finished.map(|(at, (_, values, faults))| Ok((at, Computed { values: values.finish()?, faults }))).collect()
    }
}

/// Compiles each variable with the types that are known so far, and widens those by what it finds.
fn pass(declared: &[Declared], setting: Setting, kinds: &mut [Type]) -> Vec<Result<Formula, Error>> {
    let named = |(each, kind): (&Declared, &Type)| Some((Arc::from(each.name), *kind));
    let mut carried: Vec<_> = declared.iter().zip(&*kinds).map(named).collect();
    let (mut schema, mut formulas): (Schema, _) = (setting.schema.clone(), Vec::new());
    for (at, each) in declared.iter().enumerate() {
        let seed = format!("{} {}", setting.seed, each.name);
        let formula = Formula::compile_in(
            each.expression,
            Setting { schema: &schema, carried: &carried, seed: &seed, ..setting },
        );
        let formula = formula.and_then(|formula| {
            if let Some(kind) = each.kind {
                return formula.cast(kind, setting.scope);
            }
            let found = if formula.term.is_serial { roomy(formula.kind()) } else { formula.kind() };
            // An earlier pass may have guessed, from a variable that had no type yet.
            kinds[at] = kinds[at].common(found).or(each.start.is_none().then_some(found)).ok_or_else(|| {
                let message = format!("This is {}, but the variable starts as {}.", formula.kind(), kinds[at]);
                Error::of_types(&formula.term.span, message)
            })?;
            Ok(formula.with_term(|term| term.converted(kinds[at], Rules::LOSSLESS)))
        });
        // Those below read it as a column, unless it has none until the rows are run through.
        carried[at] =
            named((each, &kinds[at])).filter(|_| formula.as_ref().is_ok_and(|formula| formula.term.is_serial));
        schema.set(Field::new(each.name, kinds[at]));
        formulas.push(formula);
    }
    formulas
}

/// The type with room for a value that builds up over many rows.
fn roomy(kind: Type) -> Type {
    match kind {
        Type::Text { .. } => Type::TEXT,
        Type::Decimal(exact) if exact.places == Places::Quotient => {
            Type::decimal(MAX_DIGITS, exact.scale, exact.places)
        }
        Type::Decimal(exact) => Type::decimal(MAX_DIGITS, exact.scale, Places::Fixed),
        other => other,
    }
}

fn starting_value(declared: &Declared, kind: Type, setting: Setting) -> Result<Scalar<'static>, Error> {
    let Some(start) = declared.start.clone().filter(|_| kind != Type::Empty) else { return Ok(Scalar::zero(kind)) };
    let start = start.cast(kind, setting.scope)?;
    let failure = |reason: String| Error::new(&start.term.span, format!("The start fails: {reason}."));
    let computed = start.value().map_err(|error| failure(error.to_string()))?;
    match computed.faults.into_iter().next() {
        Some((_, fault)) => Err(failure(fault.message)),
        None => computed.values.first().map_err(|error| failure(error.to_string())),
    }
}
