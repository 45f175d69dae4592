//! Sorting rows by conditions, for the filter and the split.

use polars::prelude::*;

use super::faults::{Blame, RowFault};
use super::row_step::RowStep;
use super::settings::{Expression, Handling};
use crate::diagnostic::Diagnostic;
use crate::expression::{Formula, is_true};
use crate::flow::Rows;
use crate::nodes::{Context, Stream};
use crate::values::format::counted;
use crate::values::{Calc, Fault, Type, Values, code, plain_column};

pub struct Condition<'a> {
    pub text: &'a Expression,
    pub property: String,
    /// The output that it leads to, where a node has several conditions.
    pub name: Option<String>,
    pub handling: Option<Handling>,
}

#[derive(Clone, Copy, Default)]
pub struct Routing {
    /// A row takes every true condition, not just the first.
    pub all_matches: bool,
    pub null_is_error: bool,
    /// See [`RowStep::numbered_by`].
    pub numbered_by: Option<&'static str>,
}

/// The rows that meet a condition, for an input whose other rows are of no use. An error in it fails the run.
pub fn narrowed(context: &mut Context, input: Stream, text: Option<&Expression>, property: &str) -> Stream {
    let Some(text) = text else { return input };
    let condition = Condition { text, property: property.to_owned(), name: None, handling: None };
    let (frame, takes) = route(context, &input, vec![condition], Routing::default());
    Stream::new(frame.filter(takes[0].clone()), input.schema)
}

/// The rows that had no error, with a test for each condition and a last one for the rows that met none.
pub fn route(context: &mut Context, input: &Stream, conditions: Vec<Condition>, routing: Routing) -> (Rows, Vec<Calc>) {
    let mut step = RowStep { numbered_by: routing.numbered_by, ..RowStep::default() };
    let mut tests = Vec::new();
    for Condition { text, property, name, handling } in conditions {
        let formula = context.formula(&input.schema, text, &property, Formula::condition);
        step.reads.extend(formula.columns());
        step.blames.push(Blame { column: name, property: property.clone(), handling });
        let nulls = context.tally(move |rows| {
            Diagnostic::note(format!("The condition was NULL for {}, which counts as false.", counted(rows, "row")))
                .at(&property)
        });
        tests.push((formula, nulls));
    }
    step.gives = (0..=tests.len()).map(|at| (format!("#takes_{at}").into(), Type::Boolean)).collect();
    let takes = step.gives.iter().map(|(name, _)| plain_column(name.clone())).collect();
    let frame = step.apply(context, input, move |batch| {
        let everyone = BooleanChunked::full(PlSmallStr::EMPTY, true, batch.height());
        let (mut unmatched, mut takes, mut faults) = (everyone.clone(), Vec::new(), Vec::new());
        for (at, (formula, nulls)) in tests.iter().enumerate() {
            let asked = if routing.all_matches { &everyone } else { &unmatched };
            let mut result = formula.evaluate(batch)?;
            result.faults.retain(|(row, _)| asked.get(*row) == Some(true));
            let unknown = asked & &result.values.series.is_null();
            let failed: Vec<usize> =
                result.faults.iter().filter(|(_, fault)| !fault.is_truncation()).map(|(row, _)| *row).collect();
            if routing.null_is_error {
                let rows = unknown
                    .iter()
                    .enumerate()
                    .filter(|(row, null)| *null == Some(true) && failed.binary_search(row).is_err());
                result
                    .faults
                    .extend(rows.map(|(row, _)| (row, Fault::new(code::NULL_CONDITION, "the condition is NULL"))));
            } else {
                nulls.add(unknown.sum().unwrap_or(0) as usize - failed.len());
            }
            faults.extend(RowFault::all(result.faults, at));
            let taken = asked & &is_true(result.values.booleans()?)?;
            unmatched = &unmatched & &!&taken;
            takes.push(Values::from_booleans(taken));
        }
        takes.push(Values::from_booleans(unmatched));
        Ok((takes, faults))
    });
    (frame, takes)
}
