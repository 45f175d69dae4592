//! The groups, and what a rule or a formula makes of each.

use super::GROUP;
use super::rows::RowRule;
use crate::expression::Formula;
use crate::expression::totals::Texts;
use crate::nodes::prelude::*;
use crate::nodes::support::totalling::partials;
use crate::values::folds::Fold;
use crate::values::groups::Members;
use crate::values::{Computed, Table};

/// The rows in the order of `order_by`, and their groups as first seen in the input.
pub struct Grouped {
    pub table: Table,
    pub members: Members,
    pub judged: Vec<Field>,
}

impl Grouped {
    pub fn chosen_rows(&self, rule: RowRule) -> PolarsResult<Vec<u32>> {
        let columns =
            self.judged.iter().filter(|_| rule.reads_values()).map(|field| Texts::of(&self.table.values(field)?));
        let columns = columns.collect::<PolarsResult<Vec<_>>>()?;
        Ok(self.members.each().map(|rows| rule.choose(rows, &columns)).collect())
    }

    /// Each formula's value for each group. A row that fails inside a total fails its group.
    pub fn totals(&self, context: &Context, formulas: &[&Formula], keys: &Schema) -> Result<Vec<Computed>, Diagnostic> {
        let (mut rows, mut faults) = (self.table.frame.clone(), vec![Vec::new(); formulas.len()]);
        let totals = || {
            formulas.iter().enumerate().flat_map(|(at, formula)| formula.totals().iter().map(move |total| (at, total)))
        };
        let named: Vec<String> = totals().flat_map(|(_, total)| total.formulas().flat_map(Formula::columns)).collect();
        for (rule, name) in RowRule::NAMED
            .into_iter()
            .filter(|(_, name)| named.iter().any(|own| own == name) && self.table.schema.get(name).is_none())
        {
            let mut is_chosen = vec![false; rows.height()];
            self.chosen_rows(rule)?.into_iter().for_each(|row| is_chosen[row as usize] = true);
            rows.with_column(Values::from_booleans(is_chosen.into_iter().collect()).into_column(physical_name(name)))?;
        }
        let groups = rows.column(GROUP)?.idx()?.clone();
        for (at, total) in totals().filter(|(_, total)| total.is_computed()) {
            let input = total.input(&rows)?;
            faults[at]
                .extend(input.faults.into_iter().filter_map(|(row, fault)| Some((groups.get(row)? as usize, fault))));
            rows.with_column(input.values.into_column(total.aggregation.input.0.clone()))?;
        }
        let (mut partials, _) = partials(totals().map(|(_, total)| &total.aggregation));
        partials.extend(keys.columns().into_iter().map(|key| Fold::FirstRow.of(key)));
        let gathered = Rows::of(rows).grouped(vec![plain_column(GROUP)], partials).collect(context.around.space)?;
        let finish = |(formula, faults): (&&Formula, _)| formula.evaluate(&gathered)?.after(faults).settled();
        Ok(formulas.iter().zip(faults).map(finish).collect::<PolarsResult<_>>()?)
    }
}
