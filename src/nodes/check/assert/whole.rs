//! The rules about all rows together: how many there are, and what they add up to.

use super::{Assert, OTHER};
use crate::expression::Formula;
use crate::expression::totals::{Aggregation, Operation, Total};
use crate::flow::Pairing;
use crate::nodes::prelude::*;
use crate::nodes::support::tolerance::Axis;
use crate::nodes::support::totalling::{partials, total_of};
use crate::values::folds::Partial;
use crate::values::format::{Cells, grouped};
use crate::values::{Computed, Scalar};

const ROWS: [&str; 2] = ["#rows", "#other_rows"];

/// One side of an agreement, and what a message calls it.
enum Side {
    Total(Aggregation, String),
    Value(Box<Formula>, String),
}

impl Side {
    fn total(context: &mut Context, schema: &Schema, name: &ColumnName, property: &str, whose: &str) -> Self {
        let field = context.column(schema, name, property);
        let total = total_of(
            context,
            &field,
            property,
            |value| Total::new(Operation::Sum, property, value, None, false),
            Operation::Sum,
        );
        Self::Total(total.aggregation, format!("{whose}\"{}\" adds up to", field.name))
    }

    fn kind(&self) -> Type {
        let kind = match self {
            Self::Total(aggregation, _) => aggregation.kind,
            Self::Value(formula, _) => formula.kind(),
        };
        if kind == Type::Empty { Type::INTEGER } else { kind }
    }

    fn aggregation(&self) -> Option<&Aggregation> {
        if let Self::Total(aggregation, _) = self { Some(aggregation) } else { None }
    }

    /// Its value, and that in words.
    fn value(&self, totals: &DataFrame) -> Result<(Values, String), Diagnostic> {
        let (Computed { mut values, faults }, words) = match self {
            Self::Total(aggregation, words) => (aggregation.finish(totals)?, words),
            Self::Value(formula, words) => (formula.value()?, words),
        };
        if let Some((_, fault)) = faults.first() {
            return Err(Diagnostic::error(format!("The totals cannot be compared: {}.", fault.message)));
        }
        if self.aggregation().is_some() && values.first()?.is_null() {
            values = Scalar::zero(self.kind()).column(self.kind())?;
        }
        let words = format!("{words} {}", Cells::new(&values)?.describe(0));
        Ok((values, words))
    }
}

impl Assert {
    pub(super) fn test_whole(&self, context: &mut Context, input: &Stream) -> Result<(), Diagnostic> {
        let (other, mut agreements) = (context.input(OTHER), Vec::new());
        for (at, total) in self.totals.iter().enumerate() {
            let property = format!("totals[{at}]");
            let own = Side::total(context, &input.schema, &total.column, &format!("{property}.column"), "");
            let wanted = match (&total.other, total.equals.clone().unwrap_or_default()) {
                (Some(name), _) => {
                    Side::total(context, &other.schema, name, &format!("{property}.other"), "the other input's ")
                }
                (_, text) => {
                    let formula = context.formula(&Schema::default(), &text, &format!("{property}.equals"), Ok);
                    let words = if crate::values::parse::number(&text).is_some() {
                        "it should be".to_owned()
                    } else {
                        format!("{} is", &*text)
                    };
                    Side::Value(Box::new(formula), words)
                }
            };
            let Some(kind) = own.kind().common(wanted.kind()) else {
                return Err(Diagnostic::error(format!("A total cannot equal {}.", wanted.kind()))
                    .at(format!("{property}.equals")));
            };
            let axis =
                Axis::new(kind, Some(total.tolerance.as_deref().unwrap_or("0")), &format!("{property}.tolerance"))?;
            agreements.push(([own, wanted], axis, property));
        }
        let totals = |frame: Rows, side: usize| {
            let (partials, _) = partials(agreements.iter().filter_map(|(sides, ..)| sides[side].aggregation()));
            frame.grouped(Vec::new(), [partials, vec![Partial::rows(ROWS[side])]].concat())
        };
        let mut frame = totals(input.frame.clone(), 0);
        if self.reads_other() {
            frame = frame.joined(&totals(other.frame, 1), Pairing::default());
        }
        let (min, max, is_same) = (self.min_rows.map(u64::from), self.max_rows.map(u64::from), self.same_row_count);
        context.with_all_rows(frame, move |totals, _| {
            let count = |side: usize| PolarsResult::Ok(totals.column(ROWS[side])?.i64()?.first().unwrap_or(0) as u64);
            let (rows, others) = (count(0)?, is_same.then(|| count(1)).transpose()?);
            let limits = [
                ("min_rows", min.filter(|min| rows < *min), "there must be at least"),
                ("max_rows", max.filter(|max| rows > *max), "there can be at most"),
                ("same_row_count", others.filter(|others| rows != *others), "the other input has"),
            ];
            if let Some((property, Some(limit), words)) = limits.into_iter().find(|limit| limit.1.is_some()) {
                return Err(Diagnostic::error(format!(
                    "The input has {}, but {words} {}.",
                    counted(rows, "row"),
                    grouped(limit)
                ))
                .at(property));
            }
            for ([own, wanted], axis, property) in &agreements {
                let value = |side: &Side| side.value(&totals).map_err(|problem| problem.at(property));
                let ((own, is), (wanted, should_be)) = (value(own)?, value(wanted)?);
                if axis.places(own)?[0]
                    .zip(axis.places(wanted)?[0])
                    .and_then(|(own, wanted)| axis.distance(own, wanted))
                    .is_none()
                {
                    return Err(
                        Diagnostic::error(format!("The totals do not agree: {is}, but {should_be}.")).at(property)
                    );
                }
            }
            Ok(())
        });
        Ok(())
    }
}
