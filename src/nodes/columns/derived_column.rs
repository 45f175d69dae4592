use std::collections::HashMap;

use crate::expression::macros::{self, Macro};
use crate::expression::syntax::Form;
use crate::expression::variables::Variables;
use crate::expression::{Formula, Setting, parse};
use crate::nodes::prelude::*;
use crate::nodes::support::declared::{
    MacroSettings, VariableSettings, WINDOW, declare_macros, declare_variables, variable_or_column,
};
use crate::nodes::support::window::Window;

/// Computes columns with expressions. A column of the same name is replaced; any other is added at the end.
#[derive(Deserialize, JsonSchema)]
struct DerivedColumn {
    /// The columns to compute. Each can use those above it, except in the SSIS dialect.
    columns: Vec<Derived>,
    #[serde(flatten)]
    handling: Handling,
    #[serde(flatten)]
    window: Window,
    /// Values that are computed before the columns, and are not passed on. One that reads itself, or a variable below
    /// it, gets the value of the row before.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Variable Field"], "section" = "Values carried from row to row"))]
    variables: Vec<VariableSettings>,
    /// Named sets of columns. With a set `m`, a column called `%m%` and the expression `TRIM(%m%)` trim them all.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Input Macro Field", "Output Macro Field"], "section" = "One formula for many columns"))]
    macros: Vec<MacroSettings>,
}

#[derive(Deserialize, JsonSchema)]
struct Derived {
    /// The column to add or replace. With a macro in it, such as `%m%_out`, one for each member.
    name: String,
    /// Its value, such as `quantity * price`.
    #[schemars(extend("vendor" = ["FriendlyExpression", "Expression"]))]
    expression: Expression,
    /// A type to cast the value to.
    #[serde(rename = "type")]
    #[schemars(extend("vendor" = ["DataType", "Length", "Precision", "Scale", "CodePage"], "advanced" = true))]
    kind: Option<TypeName>,
    #[serde(flatten)]
    handling: OwnHandling,
}

inventory::submit!(Declaration {
    name: "derived_column",
    title: "Derived Column",
    group: Group::Columns,
    icon: "FUNCTION",
    aliases: &["Derived Column", "Expression"],
    search_words: "formula calculate compute add column cast window lag lead running total moving average variable macro",
    inputs: Input::ONE,
    settings: Settings::of::<DerivedColumn>(),
    not_needed: &[(&["LineageID"], "Columns are named, not numbered.")],
    examples: &[
        Example {
            about: "Decimals are exact, and a branch that is not taken cannot fail.",
            given: &["price,count\n19.99,2\n0.10,0"],
            settings: "columns = [\n    { name = \"total\", expression = \"price * count\" },\n    \
                       { name = \"each\", expression = \"count == 0 ? NULL : total / count\" },\n]",
            gives: &[(MAIN, "price,count,total,each\n19.99,2,39.98,19.99\n0.10,0,0.00,")],
        },
        Example {
            about: "A running total and the change from the day before, for each shop.",
            given: &["shop,day,sales\nA,2,30\nB,1,5\nA,1,10"],
            settings: "columns = [\n    { name = \"so_far\", expression = \"CUME(sales)\" },\n    \
                       { name = \"change\", expression = \"sales - LAG(sales)\" },\n]\n\
                       partition_by = [\"shop\"]\norder_by = [\"day\"]",
            gives: &[(MAIN, "shop,day,sales,so_far,change\nA,2,30,40,20\nB,1,5,5,\nA,1,10,10,")],
        },
        Example {
            about: "Stock that never goes below zero depends on its own last value.",
            given: &["change\n5\n-8\n2"],
            settings: "variables = [{ name = \"left\", expression = \"MAX(left + change, 0)\" }]\n\
                       columns = [{ name = \"stock\", expression = \"left\" }]",
            gives: &[(MAIN, "change,stock\n5,5\n-8,0\n2,2")],
        },
        Example {
            about: "Gaps become 0 in every quarter, and then all quarters are added.",
            given: &["item,q1,q2\nnut,1,\nbolt,2,3"],
            settings: "macros = [{ name = \"q\", prefix = \"q\" }]\ncolumns = [\n    \
                       { name = \"%q%\", expression = \"COALESCE(%q%, 0)\" },\n    \
                       { name = \"year\", expression = \"%OPR_SUM[%q%]%\" },\n]",
            gives: &[(MAIN, "item,q1,q2,year\nnut,1,0,1\nbolt,2,3,5")],
        },
    ],
});

/// The node's expressions, compiled.
#[derive(Default)]
struct Computation {
    variables: Variables,
    /// For each entry, the columns that it makes. Those of one entry do not see each other.
    entries: Vec<Vec<(PlSmallStr, Formula)>>,
    made: Schema,
    sees_own_columns: bool,
}

impl Step for DerivedColumn {
    fn summary(&self) -> String {
        match &self.columns[..] {
            [only] if !only.expression.is_empty() => format!("{} = {}", only.name, &*only.expression),
            columns => listed(columns.iter().map(|derived| derived.name.as_str())),
        }
    }

    fn outputs(&self) -> Vec<Output> {
        let own = self
            .columns
            .iter()
            .map(|derived| derived.handling)
            .chain(self.variables.iter().map(|variable| variable.handling));
        vec![Output::new(MAIN), Output::errors(own.into_iter().any(|own| self.handling.with(own).redirects()))]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let mut input = context.input("input");
        let macros = declare_macros(context, &self.macros, &input.schema);
        let (mut step, mut schema) = (RowStep::default(), input.schema.clone());
        let computation = self.compile(context, &input.schema, &macros, &mut step);
        let variables = computation.variables.0.iter().map(|variable| &variable.formula);
        let formulas: Vec<&Formula> =
            variables.chain(computation.entries.iter().flatten().map(|(_, formula)| formula)).collect();
        step.reads_of_each = formulas.iter().map(|formula| formula.columns()).collect();
        step.reads = step.reads_of_each.concat();
        let in_order = formulas.iter().any(|formula| formula.needs_all_rows());
        step.pace = Pace::at_once_if(in_order);
        step.gives = computation.made.fields().map(|field| (physical_name(&field.name), field.kind)).collect();
        let is_half_made = formulas.iter().any(|formula| formula.is_stand_in());
        let framed = formulas.iter().any(|formula| formula.uses_frame());
        let arrangement =
            self.window.arrangement(context, &input.schema, in_order || is_half_made, framed || is_half_made);
        computation.made.fields().for_each(|field| schema.set(field.clone()));
        input.frame = input.frame.with(arrangement.order.keys.clone());
        step.reads_working.clone_from(&arrangement.order.by.names);
        if context.explains() {
            step.making.set(WINDOW, How::Computed, working_of(&input.frame, step.reads_working.clone()));
            self.explain(context, &computation, &input, &mut step.making);
        }
        let frame = step.apply(context, &input, move |batch| {
            if !in_order {
                return computation.run(batch);
            }
            let arranged = arrangement.arrange(batch)?;
            let (values, mut faults) = computation.run(&arranged.batch)?;
            faults.iter_mut().for_each(|fault| fault.row = arranged.input_row(fault.row));
            Ok((values.into_iter().map(|values| arranged.in_input_order(values)).collect::<Result<_, _>>()?, faults))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}

impl DerivedColumn {
    fn explain(&self, context: &Context, computation: &Computation, input: &Stream, making: &mut Making) {
        let entries = computation.entries.iter().enumerate();
        let last: HashMap<_, _> =
            entries.clone().flat_map(|(at, own)| own.iter().map(move |own| (&own.0, at))).collect();
        // A column that a later entry replaces once more is in no output.
        let interim = |at: usize, name: &str| PlSmallStr::from(format!("#{at}{name}"));
        let mut above = HashMap::<&PlSmallStr, (usize, Type)>::new();
        for ((at, entry), Derived { expression, .. }) in entries.zip(&self.columns) {
            let basis = |name: &String| match above.get_key_value(&physical_name(name)) {
                Some((own, (at, _))) if last[own] == *at => vec![Basis::Output(name.clone())],
                Some((own, (at, _))) => vec![Basis::Made(interim(*at, own))],
                None => variable_or_column(&computation.variables, &input.frame, name),
            };
            let kind = |name: &String| {
                above.get(&physical_name(name)).map(|own| own.1).or_else(|| Some(input.schema.get(name)?.kind))
            };
            let is_name = parse(expression, context.around.scope.dialect)
                .is_ok_and(|syntax| matches!(syntax.form, Form::Column { .. } | Form::Macro(_)));
            for (name, formula) in entry {
                let columns = formula.columns();
                let mut bases: Vec<Basis> = columns.iter().flat_map(basis).collect();
                bases.push(Basis::Setting(format!("columns[{at}]")));
                bases.extend(expression.contains('%').then(|| Basis::Setting("macros".to_owned())));
                bases.extend(formula.needs_all_rows().then(|| Basis::Made(WINDOW.into())));
                let is_copy = is_name && columns.first().and_then(kind) == Some(formula.kind());
                let name = if last[name] == at { name.clone() } else { interim(at, name) };
                making.set(name, if is_copy { How::Copied } else { How::Computed }, bases);
            }
            let seen = entry.iter().filter(|_| computation.sees_own_columns);
            above.extend(seen.map(|(name, formula)| (name, (at, formula.kind()))));
        }
    }

    fn compile(&self, context: &mut Context, input: &Schema, macros: &[Macro], step: &mut RowStep) -> Computation {
        let (scope, node) = (context.around.scope, context.around.name);
        let setting = Setting { frame: Some(self.window.frame()), macros, seed: node, ..Setting::new(input, scope) };
        let (variables, mut seen) = declare_variables(context, &self.variables, setting, self.handling, step);
        let mut computation = Computation { variables, sees_own_columns: !scope.is_ssis(), ..Computation::default() };
        for (at, derived) in self.columns.iter().enumerate() {
            let instances = macros::instances(&derived.name, macros).unwrap_or_else(|message| {
                context.report(Diagnostic::error(message).at(format!("columns[{at}].name")));
                Vec::new()
            });
            let (property, mut entry) = (format!("columns[{at}].expression"), Vec::new());
            for instance in &instances {
                let replaced =
                    input.get(&instance.name).map(|old| old.kind).filter(|old| scope.is_ssis() && *old != Type::Empty);
                let wanted = derived.kind.as_ref().map(TypeName::kind).or(replaced);
                let seed = format!("{node} {at} {}", instance.name);
                let setting = Setting {
                    schema: &seen,
                    members: &instance.members,
                    copies: instances.len(),
                    seed: &seed,
                    ..setting
                };
                // One error is enough, and the other members would mostly repeat it.
                let has_failed = entry.last().is_some_and(|(_, formula): &(_, Formula)| formula.is_stand_in());
                let compiled =
                    if has_failed { Ok(Formula::null()) } else { Formula::compile_in(&derived.expression, setting) };
                let compiled = compiled
                    .and_then(|formula| wanted.iter().try_fold(formula, |formula, kind| formula.cast(*kind, scope)));
                let compiled = compiled.map_err(|mut error| {
                    let member = instance
                        .members
                        .first()
                        .map(|(name, _)| format!(" That is for \"{}\", of %{name}%.", instance.name));
                    error.message.extend(member.filter(|_| error.about_types));
                    error
                });
                entry.push((
                    physical_name(&instance.name),
                    context.accept(compiled, &derived.expression, &property, setting),
                ));
                let handling = Some(self.handling.with(derived.handling));
                step.blames.push(Blame { column: Some(instance.name.clone()), property: property.clone(), handling });
            }
            for (instance, (_, formula)) in instances.iter().zip(&entry) {
                computation.made.set(Field::new(&instance.name, formula.kind()));
                if computation.sees_own_columns {
                    seen.set(Field::new(&instance.name, formula.kind()));
                }
            }
            computation.entries.push(entry);
        }
        computation
    }
}

impl Computation {
    fn run(&self, batch: &DataFrame) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> {
        let (mut seen, mut made) = (batch.clone(), IndexMap::new());
        let mut faults: Vec<_> =
            self.variables.evaluate(&mut seen)?.into_iter().map(|computed| computed.faults).collect();
        for entry in &self.entries {
            let results = entry.iter().map(|(_, formula)| formula.evaluate(&seen)).collect::<PolarsResult<Vec<_>>>()?;
            for ((name, _), computed) in entry.iter().zip(results) {
                if self.sees_own_columns {
                    seen.with_column(computed.values.clone().into_column(name.clone()))?;
                }
                made.insert(name, computed.values);
                faults.push(computed.faults);
            }
        }
        let faults = faults.into_iter().enumerate().flat_map(|(blame, faults)| RowFault::all(faults, blame));
        Ok((made.into_values().collect(), faults.collect()))
    }
}
