//! Consolidation: one surviving record for each group. A column's own strategy is a total, as in an Aggregate.

mod grouped;
mod rows;
mod settings;

use polars::prelude::{IdxCa, IntoColumn};

use crate::expression::totals::{Grouping, Operation, Total};
use crate::expression::{Formula, Setting};
use crate::nodes::prelude::*;
use crate::nodes::support::ordering::{GroupKey, Order, group_numbers};
use crate::nodes::support::totalling::total_of;
use crate::values::convert::{Rules, convert};
use crate::values::groups::Members;
use crate::values::keys::Comparison;
use crate::values::{Computed, Table};
use grouped::Grouped;
use rows::RowRule;
use settings::{Consolidation, OutputMode, Strategy, Survival};

const GROUP: &str = "#group";

inventory::submit!(Declaration {
    name: "consolidation",
    title: "Consolidation",
    group: Group::Quality,
    icon: "CROWN_SIMPLE",
    aliases: &["Consolidation"],
    search_words: "golden record survivor survivorship master merge duplicates best",
    inputs: Input::ONE,
    settings: Settings::of::<Consolidation>(),
    not_needed: &[
        (&["Sort"], "No kind needs sorted input. Groups come as they are first seen."),
        (&["Cache File Directory", "Cache File Size"], "The rows are held in memory."),
    ],
    examples: &[Example {
        about: "The row with the fewest blanks survives, but with the longest name.",
        given: &["person,name,city,phone\n1,Jo,Leeds,555\n1,Josephine,,\n2,Li,Oslo,"],
        settings: "group_by = [\"person\"]\nrow = \"most_filled\"\ncolumns = [{ column = \"name\", strategy = \"longest\" }]\noutput_mode = \"survivor\"",
        gives: &[(MAIN, "person,name,city,phone,IsSurvivor\n1,Josephine,Leeds,555,true\n2,Li,Oslo,,true")],
    }],
});

impl Survival {
    /// `seen` has the columns that an expression can read.
    fn formula(&self, context: &mut Context, field: &Field, [seen, keys]: [&Schema; 2], property: &str) -> Formula {
        let (is_text, seed) = (field.kind.is_text(), format!("{} {property}", context.around.name));
        let setting = Setting {
            seed: &seed,
            grouping: Some(Grouping { keys, is_nested: false }),
            ..Setting::new(seen, context.around.scope)
        };
        let operation = match self.strategy {
            Strategy::Expression => {
                let (text, property) =
                    (self.expression.as_deref().unwrap_or_default(), format!("{property}.expression"));
                return context.accept(Formula::compile_in(text, setting), text, &property, setting);
            }
            Strategy::Average if field.kind.is_number() => Operation::Average,
            Strategy::MostFrequentNonBlank | Strategy::Average => Operation::MostFrequentNonBlank,
            Strategy::MostFrequent => Operation::MostFrequent,
            Strategy::Maximum if !is_text => Operation::Maximum,
            Strategy::Minimum if !is_text => Operation::Minimum,
            Strategy::Longest | Strategy::Maximum => Operation::Longest,
            Strategy::Shortest | Strategy::Minimum => Operation::Shortest,
            Strategy::FirstNonBlank => Operation::First,
            Strategy::LastNonBlank => Operation::Last,
            Strategy::HighestRowId => Operation::LastRow,
            Strategy::Sum => Operation::Sum,
        };
        let is_filled =
            (is_text && matches!(operation, Operation::First | Operation::Last)).then(|| Formula::is_filled(field));
        let total = |value| Total::new(operation, property, value, is_filled.clone(), false);
        total_of(context, field, &format!("{property}.strategy"), total, operation).formula()
    }
}

impl Consolidation {
    fn grouped(&self, context: &mut Context, keys: &[(Field, Comparison)]) -> Result<Option<Grouped>, Diagnostic> {
        let mut table = context.table("input")?;
        let order = Order::default().then(plain_column(GROUP)).then_by(
            context,
            &self.order_by,
            &table.schema,
            "order_by",
            None,
        );
        let others = table.schema.fields().filter(|field| keys.iter().all(|(key, _)| key != *field)).cloned().collect();
        let judged = if self.row_columns.is_empty() {
            others
        } else {
            context.columns(&table.schema, &self.row_columns, "row_columns")
        };
        if context.has_errors() {
            return Ok(None);
        }
        table.frame.with_column(IdxCa::from_vec(GROUP.into(), group_numbers(&table, keys, true)?).into_column())?;
        table.frame = order.sort(Rows::of(table.frame)).collect(context.around.space)?;
        let groups: Vec<u32> = table.frame.column(GROUP)?.idx()?.into_no_null_iter().collect();
        let members = Members::new(&groups, groups.last().map_or(0, |last| *last as usize + 1));
        Ok(Some(Grouped { table, members, judged: judged.fields().cloned().collect() }))
    }

    /// For each column with a strategy: its formula, and the type that holds both its results and the rows' own values.
    fn survivals(&self, context: &mut Context, schema: &Schema, keys: &Schema) -> Vec<(Field, Formula, Type)> {
        let (mut seen, mut all) = (schema.clone(), Vec::<(Field, Formula, Type)>::new());
        RowRule::NAMED
            .iter()
            .filter(|(_, name)| schema.get(name).is_none())
            .for_each(|(_, name)| seen.set(Field::new(*name, Type::Boolean)));
        for (at, survival) in self.columns.iter().enumerate() {
            let property = format!("columns[{at}]");
            let field = context.column(schema, &survival.column, &format!("{property}.column"));
            if all.iter().any(|(other, ..)| *other == field) {
                context.refuse(&property, format!("\"{}\" has a strategy already.", field.name));
            }
            let formula = survival.formula(context, &field, [&seen, keys], &property);
            let kind = if self.output_mode == OutputMode::All {
                field.kind.common(formula.kind())
            } else {
                Some(formula.kind())
            };
            let misfit = format!(
                "The result is {}, but the other rows have {} in \"{}\".",
                formula.kind(),
                field.kind,
                field.name
            );
            kind.is_none().then(|| context.report_types(&property, misfit));
            all.push((field, formula, kind.unwrap_or(Type::TEXT)));
        }
        all
    }
}

impl Step for Consolidation {
    fn summary(&self) -> String {
        format!("by {}", listed(self.group_by.iter().map(|key| &*key.column)))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let schema = context.input("input").schema;
        let keys = GroupKey::resolve(context, &self.group_by, &schema, "group_by");
        let key_fields: Schema = keys.iter().map(|(field, _)| field.clone()).collect();
        let survivals = self.survivals(context, &schema, &key_fields);
        let Some(grouped) = self.grouped(context, &keys)? else { return Ok(()) };
        let totals = grouped.totals(
            context,
            &survivals.iter().map(|(_, formula, _)| formula).collect::<Vec<_>>(),
            &key_fields,
        )?;
        // Each row of the output: the row that it starts from, and its group if it is a survivor.
        let each =
            grouped.members.each().zip(grouped.chosen_rows(self.row)?).zip(0..).flat_map(|((rows, chosen), group)| {
                rows.iter()
                    .filter(|_| self.output_mode == OutputMode::All)
                    .map(|row| (*row, None))
                    .chain([(chosen, Some(group))])
            });
        let (rows, groups): (Vec<u32>, Vec<Option<u32>>) = each.unzip();
        let groups = IdxCa::from_iter(groups).with_name(GROUP.into());
        let frame = grouped
            .table
            .frame
            .select(schema.names().map(physical_name))?
            .take(&IdxCa::from_vec(PlSmallStr::EMPTY, rows))?;
        let mut table = Table { schema, frame };
        table.add("IsSurvivor", Values::from_booleans(groups.is_not_null()))?;
        let input = Stream { frame: Rows::of(table.frame.hstack(&[groups.into_column()])?), schema: table.schema };
        let rows = context.input("input").frame;
        let judges = self.row.reads_values() || self.columns.iter().any(|own| own.expression.is_some());
        let making = Making::of(&[&rows])
            .decided(How::Group, columns_of(&rows, key_fields.names()))
            .decided(How::Order, columns_of(&rows, self.order_by.iter().map(|key| &*key.column)))
            .decided(How::Filter, columns_of(&rows, grouped.judged.iter().filter(|_| judges).map(|field| &field.name)));
        context.explain(&input.frame, making);
        let (mut schema, mut step) = (
            input.schema.clone(),
            RowStep {
                reads: key_fields.names().map(str::to_owned).collect(),
                reads_working: vec![GROUP.into()],
                ..RowStep::default()
            },
        );
        for (at, (field, formula, kind)) in survivals.iter().enumerate() {
            let formulas = formula.totals().iter().flat_map(Total::formulas).chain([formula]);
            let own = (self.output_mode == OutputMode::All).then(|| field.name.clone());
            let mut bases = columns_of(&rows, formulas.flat_map(Formula::columns).chain(own));
            bases.push(Basis::Setting(format!("columns[{at}]")));
            step.making.set(physical_name(&field.name), How::Computed, bases);
            schema.set(Field { kind: *kind, ..field.clone() });
            step.reads_working.push(physical_name(&field.name));
            step.gives.push((physical_name(&field.name), *kind));
            step.blames.push(Blame::column(&field.name, &format!("columns[{at}]"), Some(self.on_error.handling())));
        }
        let keeps_rows = self.output_mode == OutputMode::All;
        let frame = step.apply(context, &input, move |batch| {
            let groups = batch.column(GROUP)?.idx()?;
            RowFault::of_columns(survivals.iter().zip(&totals).map(|((field, _, kind), total)| {
                let fault = |group: u32| total.faults.binary_search_by_key(&(group as usize), |fault| fault.0).ok();
                let faults = groups
                    .iter()
                    .enumerate()
                    .filter_map(|(row, group)| Some((row, total.faults[fault(group?)?].1.clone())))
                    .collect();
                let survivors = convert(&total.values.gather(groups)?, *kind, Rules::LOSSLESS)?.after(faults);
                let Some(own) = keeps_rows.then(|| Values::of(batch, field)).transpose()? else { return Ok(survivors) };
                let own = convert(
                    &Values::nulls(own.kind, own.len()).or_else(&groups.is_not_null(), &own)?,
                    *kind,
                    Rules::LOSSLESS,
                )?;
                Ok(Computed {
                    values: survivors.values.or_else(&groups.is_not_null(), &own.values)?,
                    faults: survivors.faults,
                }
                .after(own.faults))
            }))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
