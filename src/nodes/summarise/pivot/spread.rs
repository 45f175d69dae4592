//! Totals each cell of a pivot, and lays the cells out in rows and columns.

use polars::prelude::{Column, IdxCa, IdxSize, NamedFrom};

use crate::expression::totals::Aggregation;
use crate::nodes::prelude::*;
use crate::nodes::support::totalling::{Groups, partials};
use crate::nodes::support::uniting::or_constant;
use crate::values::folds::Fold;
use crate::values::format::grouped;
use crate::values::groups::Numbering;
use crate::values::{Scalar, Table};

/// The number of a row's column among the headings.
pub const CELL: &str = "#cell";
const IS_TOTAL_ROW: &str = "#total_row";
const MOST_CELLS: usize = 200_000_000;

pub struct Measure {
    pub field: Field,
    pub aggregation: Aggregation,
    pub empty: Option<Values>,
}

pub struct Spread {
    pub sets: Groups,
    pub passed: Schema,
    pub measures: Vec<Measure>,
    /// With that of the column of totals.
    pub headings: Vec<String>,
    pub has_total_column: bool,
    /// Its label.
    pub total_row: Option<String>,
}

fn passed_name(name: &str) -> PlSmallStr {
    format!("#passed={name}").into()
}

impl Spread {
    fn schema(&self) -> Schema {
        let mut schema = self.sets.schema.clone();
        let labelled =
            schema.names().next().filter(|_| self.total_row.is_some()).map(|name| Field::new(name, Type::TEXT));
        labelled.into_iter().for_each(|field| schema.set(field));
        self.passed.fields().for_each(|field| drop(schema.add_like(&field.name, field)));
        for Measure { field, aggregation, empty } in &self.measures {
            let read_in = if aggregation.operation.picks() { field.read_in.clone() } else { Vec::new() };
            let like = Field { read_in, ..Field::new("", empty.as_ref().map_or(aggregation.kind, |empty| empty.kind)) };
            for heading in &self.headings {
                schema.add_like(
                    &if self.measures.len() > 1 { format!("{}_{heading}", field.name) } else { heading.clone() },
                    &like,
                );
            }
        }
        schema
    }

    /// One row for each cell, or for each total of one of the three kinds.
    fn cells(&self, mut rows: Rows, in_total_row: bool, in_total_column: bool) -> Rows {
        if in_total_row || in_total_column {
            rows = rows.filter(plain_column(CELL).is_not_null());
        }
        if in_total_column {
            rows = rows.with([Calc::constant(self.headings.len() as i64 - 1).alias(CELL)]);
        }
        let (mut keys, mut totals) =
            (vec![plain_column(CELL)], partials(self.measures.iter().map(|measure| &measure.aggregation)).0);
        if !in_total_row {
            keys.extend(self.sets.keys.clone());
            totals.extend(self.sets.spellings.clone());
            totals.extend(self.passed.names().map(|name| Fold::FirstRow.of(column(name).alias(passed_name(name)))));
        }
        rows.grouped(keys, totals).with([Calc::constant(in_total_row).alias(IS_TOTAL_ROW)])
    }

    fn making(&self, cells: &Rows, schema: &Schema) -> Making {
        let (mut making, mut names) = (Making::of(&[cells]), schema.names().map(physical_name));
        let kept = self.sets.schema.names().map(physical_name).chain(self.passed.names().map(passed_name));
        for (at, (own, name)) in kept.zip(&mut names).enumerate() {
            let how = if at == 0 && self.total_row.is_some() { How::Computed } else { How::Copied };
            making.set(name, how, working_of(cells, [own]));
        }
        self.measures.iter().fold(making, |making, measure| {
            let reads = partials([&measure.aggregation]).1.into_iter().chain([CELL.into()]);
            making.computing(names.by_ref().take(self.headings.len()), working_of(cells, reads))
        })
    }

    pub fn lower(self, context: &mut Context, rows: Rows) -> Stream {
        let kinds = [(false, false), (false, true), (true, false), (true, true)].into_iter();
        let kinds =
            kinds.filter(|(row, column)| (!row || self.total_row.is_some()) && (!column || self.has_total_column));
        let cells = Rows::concat(kinds.map(|(row, column)| self.cells(rows.clone(), row, column)).collect());
        let (schema, names) = (self.schema(), self.schema());
        let making = self.making(&cells, &schema);
        let lay_out = move |cells: DataFrame| Ok(Table::of_columns(names.clone(), self.lay_out(&cells)?)?.frame);
        let frame = cells.reshaped_at_once(schema.polars(), lay_out);
        context.explain(&frame, making);
        Stream { frame, schema }
    }

    fn lay_out(&self, cells: &DataFrame) -> Result<Vec<Values>, Diagnostic> {
        let names = self.sets.names.iter().map(PlSmallStr::as_str).chain([IS_TOTAL_ROW]);
        let keys = names.map(|name| cells.column(name).cloned()).collect::<PolarsResult<Vec<Column>>>()?;
        let mut numbering = Numbering::default();
        let (rows, height) = (numbering.add(&keys, cells.height())?, numbering.count());
        if height * self.headings.len() * self.measures.len() > MOST_CELLS {
            let message = format!(
                "The result would have over {} cells. Choose keys with fewer values.",
                grouped(MOST_CELLS as u64)
            );
            return Err(Diagnostic::error(message).at("pivot_key"));
        }
        let (mut firsts, mut by_heading) = (Vec::<IdxSize>::new(), vec![Vec::new(); self.headings.len()]);
        for ((row, heading), cell) in rows.into_iter().zip(cells.column(CELL)?.i64()?.iter()).zip(0..) {
            firsts.extend((row as usize == firsts.len()).then_some(cell));
            heading.into_iter().for_each(|heading| by_heading[heading as usize].push((row as usize, cell)));
        }
        let firsts = IdxCa::new(PlSmallStr::EMPTY, firsts);
        let keys = self.sets.schema.fields().map(|field| Values::of(cells, field));
        let passed =
            self.passed.fields().map(|field| Ok(Values::new(cells.column(&passed_name(&field.name))?, field.kind)));
        let mut columns = keys.chain(passed).map(|values| values?.gather(&firsts)).collect::<PolarsResult<Vec<_>>>()?;
        if let Some(label) = &self.total_row {
            let is_total = Values::new(cells.column(IS_TOTAL_ROW)?, Type::Boolean).gather(&firsts)?;
            columns[0] = or_constant(
                columns[0].shown()?,
                &!is_total.booleans()?.clone(),
                &Scalar::from(label.as_str()).column(Type::TEXT)?,
            )?
            .values;
        }
        let sound = |computed: crate::values::Computed| match computed.faults.first() {
            Some((_, fault)) => {
                Err(Diagnostic::error(format!("A cell cannot be computed: {}.", fault.message)).at("value"))
            }
            None => Ok(computed.values),
        };
        for Measure { aggregation, empty, .. } in &self.measures {
            let totals = sound(aggregation.finish(cells)?)?;
            for filled in &by_heading {
                let mut sources: Vec<Option<IdxSize>> = vec![None; height];
                filled.iter().for_each(|(row, cell)| sources[*row] = Some(*cell));
                let values = totals.gather(&sources.into_iter().collect())?;
                columns.push(match empty {
                    Some(empty) => sound(or_constant(values.clone(), &values.series.is_not_null(), empty)?)?,
                    None => values,
                });
            }
        }
        Ok(columns)
    }
}
