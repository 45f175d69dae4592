//! The Pivot: its settings, and which cell each row belongs to.

mod spread;

use polars::prelude::{Column, IdxCa, IdxSize, IntoColumn, NamedFrom};

use crate::expression::totals::{Operation, Total};
use crate::nodes::prelude::*;
use crate::nodes::support::headings::{MOST_COLUMNS, heading};
use crate::nodes::support::ordering::GroupKey;
use crate::nodes::support::repeats::{IS_FIRST, with_firsts};
use crate::nodes::support::totalling::{Groups, Tuning, total_of};
use crate::nodes::support::uniting::filler;
use crate::values::folds::Fold;
use crate::values::format::{Cells, grouped};
use crate::values::groups::Numbering;
use crate::values::keys::{Comparison, match_key};
use crate::values::{Collector, Scalar};
use spread::{CELL, Measure, Spread};

/// Turns the values of one column into columns. The input needs no sorting, and its rows come as first seen.
#[derive(Deserialize, JsonSchema)]
struct Pivot {
    /// The columns whose values make a row of the result.
    #[serde(default)]
    #[schemars(title = "One row for each", extend("vendor" = ["PivotUsage", "Set Key"]))]
    set_key: Vec<GroupKey>,
    /// The column whose values become columns.
    #[schemars(title = "One column for each", extend("vendor" = ["Pivot Key"]))]
    pivot_key: ColumnName,
    /// The column that fills the cells. With several, each gets its own columns, such as `sold_Q1`.
    #[serde(default)]
    #[schemars(title = "Cells from", extend("vendor" = ["SourceColumn", "Pivot Value"]))]
    value: Vec<ColumnName>,
    /// How several rows make one cell. If this is not set, a second row for a cell is a row error.
    #[schemars(title = "Combine by", extend("placeholder" = "Nothing: one row for each cell"))]
    operation: Option<Operation>,
    #[serde(flatten)]
    tuning: Tuning,
    /// Adds a last column with the total of each row. It is of the rows themselves, so an average is a true one.
    #[serde(default)]
    #[schemars(title = "Add a column of totals")]
    total_column: bool,
    /// Adds a last row with the total of each column. Its label makes the first key column text.
    #[serde(default)]
    #[schemars(title = "Add a row of totals")]
    total_row: bool,
    /// What the totals are called.
    #[serde(default = "total")]
    #[schemars(title = "Name of the totals", extend("advanced" = true))]
    total_name: String,
    /// What a cell holds if no row or no value fills it.
    #[schemars(title = "Empty cells", extend("placeholder" = "NULL, or such as 0"))]
    empty: Option<Literal>,
    /// Columns from the data are in the order of their values, not as first seen.
    #[serde(default)]
    #[schemars(title = "Sort the columns", extend("when" = ["values", null]))]
    sort_columns: bool,
    /// The values that get a column, in this order. With none, they come from the data, and later nodes are checked
    /// when the run reaches them.
    #[serde(default)]
    #[schemars(title = "Values", extend("vendor" = ["PivotKeyValue"], "section" = "A fixed list of columns"))]
    values: Vec<PivotValue>,
    /// A row whose value is not listed leaves by `skipped`. Otherwise it is a row error.
    #[serde(default)]
    #[schemars(title = "Skip other values", extend("vendor" = ["PassThroughUnmatchedPivotKeys"], "section" = "A fixed list of columns"))]
    skip_others: bool,
    /// Further columns, with the values of the first row of each set.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Pass Through"], "advanced" = true))]
    pass_through: Vec<ColumnName>,
    #[serde(flatten)]
    on_error: OnError,
}

default_texts!(total: String = "Total");

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["value"]))]
struct PivotValue {
    /// A value of the pivot key. If it is not set, NULL.
    #[schemars(extend("placeholder" = "NULL"))]
    value: Option<Literal>,
    /// The name of its column, if that is not the value.
    #[schemars(title = "As")]
    name: Option<String>,
}

const SKIPPED: &str = "skipped";

inventory::submit!(Declaration {
    name: "pivot",
    title: "Pivot",
    group: Group::Summarise,
    icon: "GRID_NINE",
    aliases: &["Pivot"],
    search_words: "crosstab cross tab wide spread matrix rows to columns pivot table",
    inputs: Input::ONE,
    settings: Settings::of::<Pivot>(),
    not_needed: &[],
    examples: &[Example {
        about: "The quarters come from the data, and a later node can read them.",
        given: &["shop,quarter,sold\nnorth,Q1,1\nsouth,Q2,5\nnorth,Q2,2\nnorth,Q2,4"],
        settings: "set_key = [\"shop\"]\npivot_key = \"quarter\"\nvalue = \"sold\"\noperation = \"sum\"\nempty = 0\n\
                   total_column = true\ntotal_row = true\n\n[nodes.grown]\nkind = \"filter\"\ninput = \"example\"\ncondition = \"Q2 = 6 * Q1\"",
        gives: &[
            (MAIN, "shop,Q1,Q2,Total\nnorth,1,6,7\nsouth,0,5,5\nTotal,1,11,12"),
            ("/grown", "shop,Q1,Q2,Total\nnorth,1,6,7")
        ],
    }],
});

fn key_column(values: Values) -> PolarsResult<[Column; 1]> {
    Ok([Comparison::default().keys(values)?.into_column(PlSmallStr::EMPTY)])
}

impl Pivot {
    /// The key's value for each column, and that column's name.
    fn headings(&self, context: &mut Context, key: &Field) -> Result<(Values, Vec<String>), Diagnostic> {
        if self.values.is_empty() {
            let (input, same) = (context.input("input"), match_key(column(&key.name), key.kind, Comparison::default()));
            let different = input.frame.grouped(vec![same.alias("#same")], vec![Fold::FirstRow.of(column(&key.name))]);
            let all = context.collect(Stream::new(different, [key.clone()].into_iter().collect()))?.values(key)?;
            let mut firsts = Vec::from_iter(0..all.len() as IdxSize);
            let cells = Cells::new(&all)?;
            let typed = |row: &IdxSize| Some(cells.scalar(*row as usize)).filter(|value| !value.is_null());
            if self.sort_columns && firsts.len() <= MOST_COLUMNS {
                firsts.sort_by(|a, b| match (typed(a), typed(b)) {
                    (Some(a), Some(b)) => crate::expression::order((&a, key.kind), (&b, key.kind)),
                    (a, b) => a.is_none().cmp(&b.is_none()),
                });
            }
            let names = firsts.iter().map(|row| heading(cells.text(*row as usize))).collect();
            return Ok((all.gather(&IdxCa::new(PlSmallStr::EMPTY, firsts))?, names));
        }
        let mut values = Collector::new(key.kind, self.values.len());
        for (at, PivotValue { value, .. }) in self.values.iter().enumerate() {
            let read = value.as_ref().map(|text| text.read(key.kind, "")).transpose();
            let read =
                read.map_err(|problem| context.report_types(&format!("values[{at}]"), problem.message)).ok().flatten();
            values.push(&read.map_or(Ok(Scalar::Null), |value| value.first())?);
        }
        let name =
            |each: &PivotValue| each.name.clone().unwrap_or_else(|| heading(each.value.clone().map(|value| value.0)));
        Ok((values.finish()?, self.values.iter().map(name).collect()))
    }

    fn measures(&self, context: &mut Context, input: &Schema) -> Result<Vec<Measure>, Diagnostic> {
        let has_totals = self.total_column || self.total_row;
        let operation = self.operation.unwrap_or(if has_totals { Operation::Sum } else { Operation::LastRow });
        let mut fields: Vec<Field> = context.columns(input, &self.value, "value").fields().cloned().collect();
        fields.extend(fields.is_empty().then(|| Field::new("", Type::Empty)));
        let measure = |(at, field): (usize, Field)| {
            let make = |value| Total::new(operation, &at.to_string(), value, None, false);
            let mut aggregation = total_of(context, &field, &format!("value[{at}]"), make, operation).aggregation;
            self.tuning.apply(context, &mut aggregation, "percent");
            let empty = self.empty.as_ref().map(|text| filler(text, aggregation.kind, "empty")).transpose()?;
            Ok(Measure { field, aggregation, empty })
        };
        fields.into_iter().enumerate().map(measure).collect()
    }

    /// The good rows, each with the number of its cell's column. That is NULL for a row whose error is ignored.
    fn placed(
        &self,
        context: &mut Context,
        input: &Stream,
        key: &Field,
        sets: &Groups,
        headings: Values,
    ) -> Result<Rows, Diagnostic> {
        let (mut known, kind) = (Numbering::default(), key.kind);
        let numbers = known.add(&key_column(headings.clone())?, headings.len())?;
        if let Some(at) = (0..numbers.len()).find(|at| numbers[*at] as usize != *at && !context.has_errors()) {
            context.refuse(&format!("values[{at}]"), "This value is listed already.");
        }
        let cell = column(&key.name).map(Type::INTEGER.polars(), move |keys| {
            let found = known.find(&key_column(Values::new(keys, kind))?, keys.len(), true)?;
            Ok(Values::from_cells(Type::INTEGER, found.into_iter().map(|cell| cell.map(i64::from)))?
                .series
                .into_column())
        });
        let frame = input.frame.numbered("#input_row").with([cell.alias(CELL)]);
        let frame = if self.skip_others {
            context.divert(frame, SKIPPED, plain_column(CELL).is_null(), &input.schema)
        } else {
            context.unused_output(SKIPPED, input.schema.clone());
            frame
        };
        let frame = match self.operation {
            None => with_firsts(&frame, [sets.keys.clone(), vec![plain_column(CELL)]].concat(), IS_FIRST, false),
            Some(_) => frame.with([plain_column(CELL).is_not_null().alias(IS_FIRST)]),
        };
        let mut step = RowStep {
            reads: sets.schema.names().chain([&*key.name]).map(str::to_owned).collect(),
            reads_working: vec![CELL.into(), IS_FIRST.into()],
            gives: vec![(CELL.into(), Type::INTEGER)],
            blames: ["values", "operation"]
                .map(|property| Blame::column(&key.name, property, Some(self.on_error.handling())))
                .into(),
            numbered_by: Some("#input_row"),
            ..RowStep::default()
        };
        step.making.set(CELL, How::Computed, columns_of(&frame, [&key.name]));
        let rows = Stream { frame, schema: input.schema.clone() };
        Ok(step.apply(context, &rows, |batch| {
            let (cells, firsts) = (batch.column(CELL)?.i64()?, batch.column(IS_FIRST)?.bool()?);
            let fault = |(row, (cell, is_first))| match (cell, is_first) {
                (None, _) => Some(RowFault {
                    row,
                    blame: 0,
                    fault: Fault::new(
                        code::UNKNOWN_PIVOT_KEY,
                        "values has no column for this value (skip_others passes over such rows)",
                    ),
                }),
                (_, Some(false)) => Some(RowFault {
                    row,
                    blame: 1,
                    fault: Fault::new(
                        code::REPEATED_PIVOT_KEY,
                        "an earlier row fills this cell already (an operation such as \"sum\" combines them)",
                    ),
                }),
                _ => None,
            };
            let faults = cells.iter().zip(firsts.iter()).enumerate().filter_map(fault).collect();
            let cells = Values::new(&cells.clone().into_column(), Type::INTEGER);
            Ok((vec![cells.or_else(firsts, &Values::nulls(Type::INTEGER, batch.height()))?], faults))
        }))
    }
}

impl Step for Pivot {
    fn use_of_name(&self, column: &str) -> NameUse {
        let starts_names =
            self.value.len() > 1 && self.values.is_empty() && self.value.iter().any(|value| **value == *column);
        if starts_names { NameUse::AsPrefix } else { NameUse::Plain }
    }

    fn summary(&self) -> String {
        if self.pivot_key.is_empty() {
            String::new()
        } else {
            format!("{} by {}", listed_columns(&self.value), &*self.pivot_key).trim().to_owned()
        }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new(MAIN),
            Output::only_if(SKIPPED, self.skip_others, "skip_others = true"),
            self.on_error.output(),
        ]
    }

    /// A sample could lack a column that a later node reads.
    fn needs_all_of(&self, input: &str) -> bool {
        self.holds(input)
    }

    fn holds(&self, _: &str) -> bool {
        self.values.is_empty()
    }

    fn gap(&self) -> Option<Diagnostic> {
        let gaps = [
            (
                self.value.is_empty() && self.operation != Some(Operation::CountAll),
                "value",
                "Fill in \"Cells from\": the column that fills the cells. To count rows, combine by count_all.",
            ),
            (
                self.total_row && self.set_key.is_empty(),
                "total_row",
                "There is only one row to total. Add a column to set_key.",
            ),
            (self.skip_others && self.values.is_empty(), "skip_others", "List the values to keep."),
        ];
        first_gap(gaps)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let key = context.column(&input.schema, &self.pivot_key, "pivot_key");
        let sets = Groups::new(context, &self.set_key, &input.schema, "set_key");
        let passed = context.columns(&input.schema, &self.pass_through, "pass_through");
        let measures = self.measures(context, &input.schema)?;
        let (values, mut headings) = self.headings(context, &key)?;
        if headings.len() * measures.len() > MOST_COLUMNS {
            let (count, most) = (grouped(headings.len() as u64), grouped(MOST_COLUMNS as u64));
            let message = format!(
                "\"{}\" has {count} different values, and a table can have {most} columns. Choose a column with fewer.",
                key.name
            );
            return Err(Diagnostic::error(message).at("pivot_key"));
        }
        let rows = self.placed(context, &input, &key, &sets, values)?;
        if context.is_check() && self.values.is_empty() {
            if !context.explains() {
                return Ok(());
            }
            headings.push(OTHERS.to_owned());
        }
        headings.extend(self.total_column.then(|| self.total_name.clone()));
        let total_row = self.total_row.then(|| self.total_name.clone());
        let wide = Spread { sets, passed, measures, headings, has_total_column: self.total_column, total_row }
            .lower(context, rows);
        context.output(MAIN, wide);
        Ok(())
    }
}
