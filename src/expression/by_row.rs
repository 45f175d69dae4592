//! Runs a term one row after another, for the values that depend on the row before.
//! Every part of it that does not is still computed by column first.

use polars::prelude::{DataFrame, PolarsResult};

use super::term::{Body, Given, Term, deeper};
use crate::values::format::Cells;
use crate::values::{Computed, Fault, Scalar};

pub enum Program<'t> {
    Constant(Scalar<'static>),
    /// A column that is computed already, with its faults in the order of their rows.
    Ready(Cells, Vec<(usize, Fault)>),
    Step(&'t Body, Vec<Program<'t>>),
}

/// Gives a lazy kernel the arguments that it asks for, and notes their faults.
pub struct Asker<'a, 'f> {
    arguments: &'a [Program<'a>],
    row: usize,
    variables: &'a [Scalar<'static>],
    faults: &'f mut Vec<Fault>,
}

impl<'a> Asker<'a, '_> {
    pub fn count(&self) -> usize {
        self.arguments.len()
    }

    pub fn get(&mut self, at: usize) -> Scalar<'a> {
        self.arguments[at].value(self.row, self.variables, self.faults)
    }

    /// `None`, and no fault, if the argument has an error other than an abort.
    pub fn attempt(&mut self, at: usize) -> Option<Scalar<'a>> {
        let before = self.faults.len();
        let value = self.get(at);
        let error = self.faults[before..].iter().find(|fault| !fault.is_truncation());
        if error.is_some_and(|error| !error.is_abort()) {
            self.faults.truncate(before);
            return None;
        }
        Some(value)
    }
}

impl<'t> Program<'t> {
    pub fn new(term: &'t Term, batch: &DataFrame) -> PolarsResult<Self> {
        deeper(|| match (&term.constant, &*term.body) {
            (Some(value), _) => Ok(Self::Constant(value.first()?)),
            (_, body @ Body::Carried(_)) => Ok(Self::Step(body, Vec::new())),
            (_, body @ (Body::Strict { arguments, .. } | Body::Lazy { arguments, .. })) if term.is_serial => {
                Ok(Self::Step(body, arguments.iter().map(|term| Self::new(term, batch)).collect::<Result<_, _>>()?))
            }
            _ => Self::ready(term.run(batch)?),
        })
    }

    pub fn ready(mut computed: Computed) -> PolarsResult<Self> {
        computed.faults.sort_by_key(|(row, _)| *row);
        Ok(Self::Ready(Cells::new(&computed.values)?, computed.faults))
    }

    pub fn value<'a>(&'a self, row: usize, variables: &'a [Scalar<'static>], faults: &mut Vec<Fault>) -> Scalar<'a> {
        match self {
            Self::Constant(value) => value.borrowed(),
            Self::Ready(cells, known) => {
                let own = known[known.partition_point(|(at, _)| *at < row)..].iter().take_while(|(at, _)| *at == row);
                faults.extend(own.map(|(_, fault)| fault.clone()));
                cells.scalar(row)
            }
            Self::Step(Body::Carried(number), _) => variables[*number].borrowed(),
            Self::Step(Body::Lazy { row: kernel, .. }, arguments) => {
                deeper(|| kernel(&mut Asker { arguments, row, variables, faults }))
            }
            Self::Step(Body::Strict { kinds, row: kernel, .. }, arguments) => deeper(|| {
                let values: Vec<Scalar> =
                    arguments.iter().map(|argument| argument.value(row, variables, faults)).collect();
                // The row is lost already, and a kernel with a memory must not take it in.
                if faults.iter().any(|fault| !fault.is_truncation()) {
                    return Scalar::Null;
                }
                let value = kernel(Given { values: &values, kinds }).unwrap_or_else(|miss| {
                    faults.push(miss.fault);
                    miss.kept.unwrap_or_default()
                });
                value.into_owned()
            }),
            Self::Step(Body::Leaf(_), _) => Scalar::Null,
        }
    }
}
