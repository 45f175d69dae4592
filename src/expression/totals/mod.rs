//! Expressions over groups of rows. Each total in one is computed apart, and the expression then reads its result.

mod aggregation;
mod choosing;
mod gathered;
mod operation;

use std::ops::Range;

use polars::prelude::{DataFrame, PlSmallStr, PolarsResult};

use super::compile::{Compiler, Needs};
use super::term::Term;
use super::{Error, Formula, Setting, is_true};
use crate::values::{Computed, Field, Scalar, Schema, Type, Values, physical_name};
pub use aggregation::Aggregation;
pub use choosing::Texts;
pub use gathered::Percent;
pub use operation::Operation;

/// What an expression sees in place of single rows.
#[derive(Clone, Copy)]
pub struct Grouping<'a> {
    /// The columns that make a group.
    pub keys: &'a Schema,
    /// Its totals are over the totals of all groups, as in `MAX(SUM(x))`.
    pub is_nested: bool,
}

#[derive(Clone)]
pub struct Total {
    pub aggregation: Aggregation,
    /// What it takes of each row, and of which rows.
    pub value: Formula,
    pub condition: Option<Formula>,
}

impl Total {
    /// `name` must be its own within the node. `None` if the operation needs numbers, and the value is none.
    pub fn new(
        operation: Operation,
        name: &str,
        mut value: Formula,
        condition: Option<Formula>,
        nulls_as_zero: bool,
    ) -> Option<Self> {
        let (name, kind) = (PlSmallStr::from(format!("#total {name}")), value.kind());
        let mut operation = operation;
        if operation == Operation::CountAll && condition.is_some() {
            (operation, value) =
                (Operation::Count, Formula::of(Term::literal(Type::Boolean, true, &(0..1)), Needs::default()));
        }
        if nulls_as_zero && operation.is_arithmetic() && (kind.is_number() || kind == Type::Empty) {
            value = value.with_term(zero_for_null);
        }
        let plain = value.term.column.clone().filter(|_| condition.is_none());
        let input = plain.unwrap_or_else(|| format!("{name} value").into());
        Some(Self { aggregation: Aggregation::new(operation, name, (input, value.kind()))?, value, condition })
    }

    /// Whether its input must be computed, because it is no column as it stands.
    pub fn is_computed(&self) -> bool {
        self.aggregation.operation != Operation::CountAll
            && self.value.term.column.as_ref() != Some(&self.aggregation.input.0)
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        std::iter::once(&self.value).chain(&self.condition)
    }

    /// Its input for a batch of rows. A row that fails the condition gives NULL, and cannot fail in the value.
    pub fn input(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        let mut computed = self.value.evaluate(batch)?;
        let Some(condition) = &self.condition else { return Ok(computed) };
        let condition = condition.evaluate(batch)?;
        let meets = is_true(condition.values.booleans()?)?;
        computed.faults.retain(|(row, _)| meets.get(*row) == Some(true));
        computed.values = computed.values.or_else(&meets, &Values::nulls(computed.values.kind, batch.height()))?;
        Ok(computed.after(condition.faults))
    }

    /// The expression that is this total and nothing more.
    pub fn formula(self) -> Formula {
        let mut needs = Needs::default();
        Formula::of(self.term(&mut needs, &(0..1)), needs)
    }

    pub(super) fn term(self, needs: &mut Needs, span: &Range<usize>) -> Term {
        let aggregation = self.aggregation.clone();
        needs.doubts.extend(self.formulas().flat_map(Formula::doubts).cloned());
        needs.totals.push(self);
        Term::leaf(aggregation.kind, span, move |batch| aggregation.finish(batch))
    }
}

fn zero_for_null(term: Term) -> Term {
    let (span, term) = (term.span.clone(), term.or_typed(Type::INTEGER));
    let kind = term.kind;
    Term::strict(kind, &span, vec![term], move |given| {
        Ok(if given.values[0].is_null() { Scalar::zero(kind) } else { given.values[0].borrowed() })
    })
}

impl Formula {
    pub fn of_column(field: &Field) -> Self {
        let needs = Needs { columns: [field.name.clone()].into(), ..Needs::default() };
        Self::of(Term::column(physical_name(&field.name), field.kind, &(0..1)), needs)
    }

    /// True where a column of text has more than white space.
    pub fn is_filled(field: &Field) -> Self {
        let is_filled = |term| {
            Term::strict(Type::Boolean, &(0..1), vec![term], |given| {
                Ok((!given.values[0].text().trim().is_empty()).into())
            })
        };
        Self::of_column(field).with_term(is_filled)
    }

    /// The totals that must be computed before it.
    pub fn totals(&self) -> &[Total] {
        &self.needs.totals
    }
}

impl<'a> Compiler<'a> {
    /// Compiles a total's argument: for each row, or for each group if totals are nested.
    pub(super) fn within_total(
        &mut self,
        compile: impl FnOnce(&mut Self) -> Result<Term, Error>,
    ) -> Result<Formula, Error> {
        let outer = self.setting;
        let inner = outer.grouping.filter(|grouping| grouping.is_nested);
        self.setting = Setting { grouping: inner.map(|grouping| Grouping { is_nested: false, ..grouping }), ..outer };
        let needs = std::mem::take(&mut self.needs);
        let term = compile(self);
        self.setting = outer;
        let needs = std::mem::replace(&mut self.needs, needs);
        Ok(Formula::of(term?, needs))
    }

    pub(super) fn total(
        &mut self,
        operation: Operation,
        value: Formula,
        condition: Option<Formula>,
        span: &Range<usize>,
    ) -> Result<Total, Error> {
        let is_of_totals = value.totals().iter().any(|total| total.aggregation.operation != Operation::LastRow);
        if self.setting.grouping.is_some_and(|grouping| grouping.is_nested) && !is_of_totals {
            return Err(Error::new(
                span,
                "Beside a total of totals, such as MAX(SUM(x)), every value must be one too.",
            ));
        }
        self.draws += 1;
        let (name, kind) = (format!("{} {}", self.setting.seed, self.draws), value.kind());
        let total = Total::new(operation, &name, value, condition, self.setting.nulls_as_zero);
        total.ok_or_else(|| Error::of_types(span, format!("This needs numbers, not {kind}.")))
    }

    /// Outside a total, a column that is no key has the value of the group's last row.
    pub(super) fn column_of_group(&mut self, field: &Field, span: &Range<usize>) -> Result<Option<Term>, Error> {
        if self.setting.grouping.is_none_or(|grouping| !grouping.is_nested && grouping.keys.get(&field.name).is_some())
        {
            return Ok(None);
        }
        let total = self.total(Operation::LastRow, Formula::of_column(field), None, span)?;
        let doubt = format!(
            "\"{}\" is in no total, so it is that of the group's last row. If that is meant, write LAST(…) or FIRST(…) around it.",
            field.name
        );
        self.needs.doubts.push(Error::new(span, doubt));
        Ok(Some(total.term(&mut self.needs, span)))
    }
}
