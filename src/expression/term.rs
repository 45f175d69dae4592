//! A typed part of an expression, with the column kernel that computes it.

use std::ops::Range;
use std::sync::Arc;

use polars::prelude::{Column, DataFrame, DataType, PolarsResult};

use super::Error;
use crate::values::convert::{self, Rules};
use crate::values::{Computed, Type, Values};

type Kernel = dyn Fn(&DataFrame) -> PolarsResult<Computed> + Send + Sync;

#[derive(Clone)]
pub struct Term {
    pub kind: Type,
    pub span: Range<usize>,
    /// Its one value, if that is the same for every row and has no fault.
    pub constant: Option<Values>,
    kernel: Arc<Kernel>,
}

pub fn one_row() -> PolarsResult<DataFrame> {
    DataFrame::new(1, vec![Column::full_null("#".into(), 1, &DataType::Boolean)])
}

impl Term {
    pub fn new(
        kind: Type,
        span: Range<usize>,
        kernel: impl Fn(&DataFrame) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> Self {
        Self { kind, span, constant: None, kernel: Arc::new(kernel) }
    }

    pub fn constant(value: Values, span: Range<usize>) -> Self {
        let constant = Some(value.clone());
        Self { constant, ..Self::new(value.kind, span, move |batch| Ok(value.repeated(batch.height()).into())) }
    }

    pub fn null(kind: Type, span: Range<usize>) -> Self {
        Self::constant(Values::nulls(kind, 1), span)
    }

    /// A term that needs all its arguments, and so inherits all their faults.
    pub fn strict(
        kind: Type,
        span: &Range<usize>,
        arguments: Vec<Self>,
        kernel: impl Fn(&[Values]) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> Self {
        let constant = arguments.iter().all(|argument| argument.constant.is_some());
        let term = Self::new(kind, span.clone(), move |batch| {
            let (mut values, mut faults) = (Vec::new(), Vec::new());
            for argument in &arguments {
                let computed = argument.run(batch)?;
                values.push(computed.values);
                faults.extend(computed.faults);
            }
            Ok(kernel(&values)?.after(faults))
        });
        match constant.then(|| one_row().and_then(|row| term.run(&row))) {
            Some(Ok(Computed { values, faults })) if faults.is_empty() => Self::constant(values, term.span),
            _ => term,
        }
    }

    pub fn run(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        (self.kernel)(batch)
    }

    /// The term in a type that it is known to convert to.
    pub fn converted(self, to: Type, rules: Rules) -> Self {
        if self.kind == to {
            return self;
        }
        let span = self.span.clone();
        Self::strict(to, &span, vec![self], move |values| convert::convert(&values[0], to, rules))
    }

    pub fn cast(self, to: Type, rules: Rules, span: &Range<usize>) -> Result<Self, Error> {
        if !convert::allowed(self.kind, to) {
            return Err(Error::of_types(span, format!("A value of type {} cannot be cast to {to}.", self.kind)));
        }
        Ok(Self { span: span.clone(), ..self.converted(to, rules) })
    }

    /// Gives a bare NULL, or a column with no values, the type that its place asks for.
    pub fn or_typed(self, kind: Type) -> Self {
        if self.kind == Type::Empty { self.converted(kind, Rules::LOSSLESS) } else { self }
    }

    pub fn constant_text(&self) -> Option<&str> {
        self.constant.as_ref().filter(|value| value.kind.is_text())?.texts().ok()?.get(0)
    }
}
