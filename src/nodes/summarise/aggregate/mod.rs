//! The Aggregate. What totals read is computed row by row, folds gather it by group, and formulas finish it.

mod settings;

use crate::expression::totals::{Grouping, Operation, Total};
use crate::expression::variables::Variables;
use crate::expression::window::Frame;
use crate::expression::{Formula, Setting, macros, nests_totals};
use crate::nodes::prelude::*;
use crate::nodes::support::declared::{declare_macros, declare_variables, variable_or_column};
use crate::nodes::support::totalling::{Groups, bases_in_groups, partials, total_of};
use crate::nodes::support::window::Arrangement;
use settings::{Aggregate, Computation, Summary};

inventory::submit!(Declaration {
    name: "aggregate",
    title: "Aggregate",
    group: Group::Summarise,
    icon: "SIGMA",
    aliases: &["Aggregate", "Aggregator"],
    search_words: "group by summarize summarise total sum sumif count average mean median percentile minimum maximum concatenate join text",
    inputs: Input::ONE,
    settings: Settings::of::<Aggregate>(),
    not_needed: &[
        (
            &["AutoExtendFactor", "CountDistinctKeys", "CountDistinctScale", "Keys", "KeyScale"],
            "Memory grows with the groups, up to the budget of the run. To save some on distinct counts, use approximate_distinct."
        ),
        (&["IsBig"], "A sum always widens to 38 digits."),
    ],
    examples: &[
        Example {
            about: "A missing value is counted as a row, but not averaged.",
            given: &["city,spent\nOslo,1\nLima,\nOslo,2"],
            settings: "group_by = [\"city\"]\ncolumns = [\n    { operation = \"count_all\", name = \"visits\" },\n    \
                       { operation = \"average\", column = \"spent\" },\n]",
            gives: &[(MAIN, "city,visits,average_spent\nOslo,2,1.5\nLima,1,")],
        },
        Example {
            about: "Joined text, a formula with a condition, and a second output for all rows.",
            given: &["shop,item,amount\nA,nut,10\nA,bolt,-4\nB,nut,7"],
            settings: "group_by = [\"shop\"]\ncolumns = [{ operation = \"join_text\", column = \"item\", name = \"items\", separator = \"+\" }]\n\
                       formulas = [{ name = \"returned\", expression = \"-SUM(amount, amount < 0) / SUM(amount, amount > 0)\" }]\n\
                       outputs = [{ name = \"all\", columns = [{ operation = \"median\", column = \"amount\" }] }]",
            gives: &[(MAIN, "shop,items,returned\nA,nut+bolt,0.4\nB,nut,"), ("all", "median_amount\n7")],
        }
    ],
});

/// One output, compiled.
struct Compiled {
    groups: Groups,
    is_nested: bool,
    handling: Handling,
    /// With each, the property that it comes from.
    results: Vec<(Field, Formula, String)>,
}

type Blamed = Vec<(Total, Blame)>;

impl Compiled {
    /// The totals that the results read.
    fn outer_totals(&self) -> Blamed {
        let each = self.results.iter().flat_map(|(field, formula, property)| {
            formula
                .totals()
                .iter()
                .map(|total| (total.clone(), Blame::column(&field.name, property, Some(self.handling))))
        });
        each.collect()
    }

    /// The totals that read rows.
    fn inner_totals(&self) -> Blamed {
        let within = |(total, blame): (Total, Blame)| {
            total.formulas().flat_map(Formula::totals).map(|inner| (inner.clone(), blame.clone())).collect::<Vec<_>>()
        };
        if self.is_nested { self.outer_totals().into_iter().flat_map(within).collect() } else { self.outer_totals() }
    }

    fn lower(self, context: &mut Context, rows: Rows) -> Stream {
        let gather = |groups: &Groups, rows, totals: &Blamed| {
            let (partials, names) = partials(totals.iter().map(|(total, _)| &total.aggregation));
            (Stream { frame: groups.gather(&rows, partials), schema: groups.schema.clone() }, names)
        };
        let (mut groups, mut working) = gather(&self.groups, rows, &self.inner_totals());
        if self.is_nested {
            let step = RowStep { reads_working: working, ..RowStep::default() };
            let rows = with_inputs(context, &groups, step, Variables::default(), self.outer_totals());
            (groups, working) = gather(&Groups::default(), rows, &self.outer_totals());
        }
        let mut schema = groups.schema.clone();
        let mut step = RowStep {
            reads: schema.names().map(str::to_owned).collect(),
            reads_working: working,
            ..RowStep::default()
        };
        for (field, formula, property) in &self.results {
            let name = schema.add_like(&field.name, field);
            let bases = [bases_in_groups(&groups.frame, formula), vec![Basis::Setting(property.clone())]].concat();
            step.making.set(physical_name(&name), How::Computed, bases);
            step.gives.push((physical_name(&name), field.kind));
            step.blames.push(Blame::column(&name, property, Some(self.handling)));
        }
        let frame = step.apply(context, &groups, move |batch| {
            RowFault::of_columns(self.results.iter().map(|(_, formula, _)| formula.evaluate(batch)))
        });
        Stream::new(frame, schema)
    }
}

/// The rows with a column for each variable, and for each total that reads more than a plain column.
/// `step` already has the blames of the variables.
fn with_inputs(context: &mut Context, rows: &Stream, mut step: RowStep, variables: Variables, totals: Blamed) -> Rows {
    let (totals, blames): (Vec<Total>, Vec<Blame>) =
        totals.into_iter().filter(|(total, _)| total.is_computed()).unzip();
    if totals.is_empty() && variables.0.is_empty() {
        return rows.frame.clone();
    }
    let of_variables = variables.0.iter().map(|variable| variable.formula.columns());
    step.reads_of_each =
        of_variables.chain(totals.iter().map(|total| total.formulas().flat_map(Formula::columns).collect())).collect();
    step.reads = step.reads_of_each.concat();
    step.gives.extend(variables.0.iter().map(|variable| (physical_name(&variable.name), variable.formula.kind())));
    step.gives.extend(totals.iter().map(|total| total.aggregation.input.clone()));
    step.blames.extend(blames);
    let basis = |name: &String| variable_or_column(&variables, &rows.frame, name);
    for variable in &variables.0 {
        step.making.set(physical_name(&variable.name), How::Copied, basis(&variable.name));
    }
    for total in &totals {
        let of_totals = total.formulas().flat_map(|formula| bases_in_groups(&rows.frame, formula));
        let columns: Vec<String> = total.formulas().flat_map(Formula::columns).collect();
        step.making.set(
            total.aggregation.input.0.clone(),
            How::Computed,
            columns.iter().flat_map(basis).chain(of_totals).collect(),
        );
    }
    let in_order = variables.0.iter().any(|variable| variable.formula.needs_all_rows());
    RowStep { pace: Pace::at_once_if(in_order), ..step }.apply(context, rows, move |batch| {
        let mut batch = if in_order { Arrangement::default().arrange(batch)?.batch } else { batch.clone() };
        let variables = variables.evaluate(&mut batch)?.into_iter().map(Ok);
        RowFault::of_columns(variables.chain(totals.iter().map(|total| total.input(&batch))))
    })
}

impl Computation {
    fn compile(&self, context: &mut Context, setting: Setting, property: &str) -> (Field, Formula) {
        let of_column = format!("{property}.column");
        let field = self.column.as_ref().map(|name| context.column(setting.schema, name, &of_column));
        if field.is_none() && self.operation != Operation::CountAll {
            context.refuse(&of_column, format!("Choose the column to take the {} of.", self.operation.name()));
        }
        let field = field.unwrap_or_else(|| Field::new("", Type::Empty));
        let condition = self.condition.as_ref();
        if condition.is_some() && self.operation == Operation::LastRow {
            let message =
                "The last row is taken whatever it holds. Choose the operation last, or put a Filter before this node.";
            context.refuse(&format!("{property}.condition"), message);
        }
        let condition = condition
            .map(|text| context.formula(setting.schema, text, &format!("{property}.condition"), Formula::condition));
        let make = |value| Total::new(self.operation, property, value, condition.clone(), setting.nulls_as_zero);
        let mut total = total_of(context, &field, &of_column, make, self.operation);
        self.tuning.apply(context, &mut total.aggregation, &format!("{property}.percent"));
        total.aggregation.comparison = self.compare.into();
        let read_in = if self.operation.picks() { field.read_in } else { Vec::new() };
        (Field { name: self.name(), kind: total.aggregation.kind, read_in, ..field }, total.formula())
    }
}

impl Summary {
    /// `path` starts the paths of its properties.
    fn compile(&self, context: &mut Context, setting: Setting, path: &str, handling: Handling) -> Compiled {
        let groups = Groups::new(context, &self.group_by, setting.schema, &format!("{path}group_by"));
        let is_nested = self.formulas.iter().any(|formula| nests_totals(&formula.expression, setting.scope.dialect));
        if is_nested && !self.columns.is_empty() {
            let message = "A total of totals makes one row of all groups, so this needs an output of its own.";
            context.refuse(&format!("{path}columns"), message);
        }
        let mut results = Vec::new();
        for (at, computation) in self.columns.iter().enumerate().filter(|_| !is_nested) {
            let property = format!("{path}columns[{at}]");
            let (field, formula) = computation.compile(context, setting, &property);
            results.push((field, formula, property));
        }
        for (at, formulated) in self.formulas.iter().enumerate() {
            let property = format!("{path}formulas[{at}].expression");
            let instances = macros::instances(&formulated.name, setting.macros);
            let instances = instances
                .map_err(|message| context.refuse(&format!("{path}formulas[{at}].name"), message))
                .unwrap_or_default();
            for instance in &instances {
                let seed = format!("{} {property} {}", setting.seed, instance.name);
                let grouping = Some(Grouping { keys: &groups.schema, is_nested });
                let setting =
                    Setting { grouping, members: &instance.members, copies: instances.len(), seed: &seed, ..setting };
                let formula = context.accept(
                    Formula::compile_in(&formulated.expression, setting),
                    &formulated.expression,
                    &property,
                    setting,
                );
                results.push((Field::new(&instance.name, formula.kind()), formula, property.clone()));
            }
        }
        Compiled { groups, is_nested, handling, results }
    }
}

impl Aggregate {
    /// The name of each output, what starts the paths of its properties, and its settings.
    fn summaries(&self) -> impl Iterator<Item = (&str, String, &Summary)> {
        let main = (!self.main.is_empty() || self.outputs.is_empty()).then(|| (MAIN, String::new(), &self.main));
        let further = self
            .outputs
            .iter()
            .enumerate()
            .map(|(at, output)| (&*output.name, format!("outputs[{at}]."), &output.summary));
        main.into_iter().chain(further.filter(|(name, ..)| !name.is_empty()))
    }

    fn handling(&self) -> Handling {
        OnError { on_error: self.on_error }.handling()
    }
}

impl Step for Aggregate {
    fn summary(&self) -> String {
        let Summary { group_by, columns, formulas } = &self.main;
        let names = columns.iter().map(Computation::name).chain(formulas.iter().map(|formula| formula.name.clone()));
        match &group_by[..] {
            [] => names.collect::<Vec<_>>().join(", "),
            keys => format!("by {}", listed(keys.iter().map(|key| &*key.column))),
        }
    }

    fn outputs(&self) -> Vec<Output> {
        let redirects = self.handling().redirects()
            || self.variables.iter().any(|variable| self.handling().with(variable.handling).redirects());
        self.summaries().map(|(name, ..)| Output::new(name)).chain([Output::errors(redirects)]).collect()
    }

    fn gap(&self) -> Option<Diagnostic> {
        let (_, path, _) = self.summaries().find(|(.., summary)| summary.is_empty())?;
        Some(Diagnostic::error("Add a column to group by, or something to compute.").at(format!("{path}columns")))
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, mut step) = (context.input("input"), RowStep::default());
        let macros = declare_macros(context, &self.macros, &input.schema);
        let (scope, seed) = (context.around.scope, context.around.name);
        let setting =
            Setting { macros: &macros, seed, nulls_as_zero: self.nulls_as_zero, ..Setting::new(&input.schema, scope) };
        let in_order = Setting { frame: Some(Frame::default()), ..setting };
        let (variables, seen) = declare_variables(context, &self.variables, in_order, self.handling(), &mut step);
        let setting = Setting { schema: &seen, ..setting };
        let outputs: Vec<_> = self
            .summaries()
            .map(|(name, path, summary)| (name, summary.compile(context, setting, &path, self.handling())))
            .collect();
        let totals = outputs.iter().flat_map(|(_, output)| output.inner_totals()).collect();
        let rows = with_inputs(context, &input, step, variables, totals);
        context.ensure_errors_output(input.schema);
        for (name, output) in outputs {
            let stream = output.lower(context, rows.clone());
            context.output(name, stream);
        }
        context.unite_errors();
        Ok(())
    }
}
