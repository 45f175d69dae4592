//! Flumen's expressions, for a script that calls `evaluate`.

use std::collections::HashMap;

use polars::prelude::{Column, IdxSize};

use super::Value;
use crate::expression::{Formula, ROW, Scope};
use crate::nodes::prelude::*;

/// A script may make a new text for each row.
const MOST_KEPT: usize = 1000;

pub struct Evaluator {
    scope: Scope,
    compiled: HashMap<(String, Vec<Field>), Formula>,
    /// It stands for the number of the row, which random numbers go by.
    calls: IdxSize,
}

impl Evaluator {
    pub fn new(scope: Scope) -> Self {
        Self { scope, compiled: HashMap::new(), calls: 0 }
    }

    /// The expression reads `values` as its columns.
    pub fn evaluate(&mut self, text: &str, values: &[(String, Value)]) -> Result<Value, Fault> {
        let failed = |why: &dyn std::fmt::Display| {
            Fault::new(code::FUNCTION_FAILED, format!("the expression cannot be evaluated: {why}"))
        };
        if self.compiled.len() > MOST_KEPT {
            self.compiled.clear();
        }
        let key =
            (text.to_owned(), values.iter().map(|(name, value)| Field::new(name, value.kind)).collect::<Vec<_>>());
        let formula = match self.compiled.entry(key) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => {
                let formula = Formula::compile(text, &new.key().1.iter().cloned().collect(), &self.scope);
                new.insert(formula.map_err(|error| failed(&error.message))?)
            }
        };
        self.calls = self.calls.wrapping_add(1);
        let (read, number) = (formula.columns(), Column::new(ROW.into(), [self.calls]));
        let columns = values.iter().filter(|(name, _)| read.contains(name));
        let columns =
            columns.map(|(name, value)| Ok(value.scalar.column(value.kind)?.into_column(physical_name(name))));
        let columns = columns.chain([Ok(number)]).collect::<PolarsResult<Vec<_>>>();
        let computed = columns
            .and_then(|columns| formula.evaluate(&DataFrame::new(1, columns)?))
            .map_err(|error| failed(&error))?;
        match computed.faults.into_iter().next() {
            // The script has not got the cut value, so there is none to go on with.
            Some((_, fault)) if fault.is_truncation() => Err(failed(&fault.message)),
            Some((_, fault)) => Err(fault),
            None => Ok(Value::first_of(&computed.values)),
        }
    }
}
