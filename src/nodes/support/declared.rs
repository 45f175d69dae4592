//! The variables and macros that a node declares for its expressions.

use schemars::JsonSchema;
use serde::Deserialize;

use super::column_set::ColumnSet;
use super::faults::Blame;
use super::row_step::RowStep;
use super::settings::{Expression, Handling, OwnHandling, TypeName};
use crate::diagnostic::Diagnostic;
use crate::expression::macros::{self, Macro, Member};
use crate::expression::variables::{Declared, Variables};
use crate::expression::{Dialect, Formula, Setting, rename_columns};
use crate::flow::Rows;
use crate::nodes::{Basis, Context, How, columns_of};
use crate::values::{Field, Schema};

#[derive(Deserialize, JsonSchema)]
pub struct VariableSettings {
    /// The name that expressions read it by.
    name: String,
    /// Its value in each row, such as `total + amount`.
    expression: Expression,
    /// Its value before the first row. With none: 0, empty text, false or 0001-01-01.
    #[schemars(title = "Starts as", extend("advanced" = true, "of" = "nothing"))]
    start: Option<Expression>,
    /// A type to cast each value to.
    #[serde(rename = "type")]
    #[schemars(extend("advanced" = true))]
    kind: Option<TypeName>,
    #[serde(flatten)]
    pub handling: OwnHandling,
}

#[derive(Deserialize, JsonSchema)]
pub struct MacroSettings {
    /// The name to write between percent signs.
    name: String,
    #[serde(flatten)]
    set: ColumnSet,
    /// Constants to stand for, in place of columns. Each is written as in an expression: `["0.07", "'north'"]`.
    #[serde(default)]
    #[schemars(title = "Or constants", extend("advanced" = true, "of" = "nothing"))]
    values: Vec<Expression>,
}

/// Returns the variables, and the input's columns with the variables after them.
pub fn declare_variables(
    context: &mut Context,
    settings: &[VariableSettings],
    setting: Setting,
    handling: Handling,
    step: &mut RowStep,
) -> (Variables, Schema) {
    let mut declared = Vec::new();
    for (at, VariableSettings { name, expression, start, kind, handling: own }) in settings.iter().enumerate() {
        if setting.schema.get(name).is_some() || settings[..at].iter().any(|earlier| earlier.name == *name) {
            let message = format!("A column or another variable is called \"{name}\" already.");
            context.report(Diagnostic::error(message).at(format!("variables[{at}].name")));
        }
        let start =
            start.as_ref().map(|text| context.formula(&Schema::default(), text, &format!("variables[{at}].start"), Ok));
        declared.push(Declared { name, expression, kind: kind.as_ref().map(TypeName::kind), start });
        let property = format!("variables[{at}].expression");
        step.blames.push(Blame { column: Some(name.clone()), property, handling: Some(handling.with(*own)) });
    }
    let (mut variables, mut problems) = Variables::compile(&declared, setting);
    let mut seen = setting.schema.clone();
    variables.0.iter().for_each(|variable| seen.set(Field::new(&variable.name, variable.formula.kind())));
    let setting = Setting { schema: &seen, ..setting };
    for (at, (variable, own)) in variables.0.iter_mut().zip(settings).enumerate() {
        let compiled = problems.of_expressions.remove(&at).map_or_else(|| Ok(variable.formula.clone()), Err);
        variable.formula = context.accept(compiled, &own.expression, &format!("variables[{at}].expression"), setting);
        if let Some((error, text)) = problems.of_starts.remove(&at).zip(own.start.as_ref()) {
            context.accept(Err(error), text, &format!("variables[{at}].start"), setting);
        }
    }
    let input = context.input("input").frame;
    for (at, (variable, own)) in variables.0.iter().zip(settings).enumerate() {
        // A variable that is carried from row to row is not among the formula's columns.
        let carried = named_columns(&own.expression, setting.scope.dialect);
        let names = variable.formula.columns().into_iter().chain(carried);
        let mut bases: Vec<Basis> = names.flat_map(|name| variable_or_column(&variables, &input, &name)).collect();
        bases.push(Basis::Setting(format!("variables[{at}]")));
        bases.extend(variable.formula.needs_all_rows().then(|| Basis::Made(WINDOW.into())));
        step.making.set(variable_name(&variable.name), How::Computed, bases);
    }
    (variables, seen)
}

/// What a step's making calls the keys of its window.
pub const WINDOW: &str = "#window";

fn variable_name(name: &str) -> String {
    format!("#variable={name}")
}

/// What a name stands for in the making of a step that has these variables.
pub fn variable_or_column(variables: &Variables, input: &Rows, name: &str) -> Vec<Basis> {
    match variables.0.iter().any(|variable| variable.name == name) {
        true => vec![Basis::Made(variable_name(name).into())],
        false => columns_of(input, [name]),
    }
}

/// The names that an expression spells out, whether or not there are such columns.
pub fn named_columns(text: &str, dialect: Dialect) -> Vec<String> {
    let mut names = Vec::new();
    rename_columns(text, dialect, |name| {
        names.push(name.to_owned());
        None
    });
    names
}

pub fn declare_macros(context: &mut Context, settings: &[MacroSettings], schema: &Schema) -> Vec<Macro> {
    let mut declared = Vec::<Macro>::new();
    for (at, MacroSettings { name, set, values }) in settings.iter().enumerate() {
        let property = format!("macros[{at}]");
        if !name.is_empty() && (!macros::is_name(name) || declared.iter().any(|earlier| earlier.name == *name)) {
            let message = "A macro needs a name of its own, made of letters, digits and _, without the percent signs.";
            context.report(Diagnostic::error(message).at(format!("{property}.name")));
        }
        if !values.is_empty() && *set != ColumnSet::default() {
            let message = "A macro stands for columns or for constants, but not for both.";
            context.report(Diagnostic::error(message).at(format!("{property}.values")));
        }
        let members: Vec<Member> = match values.is_empty() {
            true => set.resolve(context, schema, &property).iter().map(|field| Member::column(&field.name)).collect(),
            false => {
                let constant = |(at, text)| {
                    context.formula(&Schema::default(), text, &format!("{property}.values[{at}]"), Formula::constant)
                };
                values.iter().enumerate().map(constant).map(|formula| Member::constant(&formula)).collect()
            }
        };
        if members.is_empty() {
            context.report(Diagnostic::warning(format!("No column is in %{name}%.")).at(property));
        }
        declared.push(Macro { name: name.clone(), members });
    }
    declared
}
