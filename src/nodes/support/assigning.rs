//! Expressions of no row, and the parameters that take their values.

use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::{Expression, ParameterName};
use crate::diagnostic::{Diagnostic, Severity};
use crate::expression::{Formula, Gift, Scope};
use crate::flow::Done;
use crate::nodes::Context;
use crate::spelling::suggest;
use crate::values::convert::{self, Rules};
use crate::values::{Computed, Schema, Type, Values};

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Assignment {
    /// The parameter that gets the value. It keeps its type.
    pub parameter: ParameterName,
    /// The value. It sees what the entries above it have set.
    #[schemars(title = "Becomes", extend("own_line" = true))]
    pub expression: Expression,
}

pub fn faultless(computed: Computed) -> Done<Values> {
    match computed.faults.first() {
        Some((_, fault)) => Err(Diagnostic::error(format!("The expression fails: {}.", fault.message))),
        None => Ok(computed.values),
    }
}

pub fn compiled(text: &str, schema: &Schema, scope: &Scope) -> Done<Formula> {
    Formula::compile(text, schema, scope).map_err(|error| error.diagnostic(Severity::Error, text))
}

pub fn constant(text: &str, scope: &Scope) -> Done<Values> {
    faultless(compiled(text, &Schema::default(), scope)?.value()?)
}

pub fn condition(text: &str, scope: &Scope) -> Done<Formula> {
    compiled(text, &Schema::default(), scope)?.condition().map_err(|error| error.diagnostic(Severity::Error, text))
}

pub fn is_true(text: &str, scope: &Scope) -> Done<bool> {
    Ok(faultless(condition(text, scope)?.value()?)?.first()?.is_true())
}

fn parameter<'a>(scope: &'a Scope, name: &str) -> Done<&'a Values> {
    scope.parameter(name).ok_or_else(|| {
        let advice = suggest(name, scope.parameters.iter().map(|(known, _)| known.as_str()));
        Diagnostic::error(format!("There is no parameter \"{name}\". Add it with a default of the right type.{advice}"))
    })
}

impl Context<'_> {
    /// The value that a parameter has until this node sets it. One that is missing is reported.
    pub fn starting_value(&mut self, name: &str, property: &str) -> Option<Values> {
        parameter(self.around.scope, name).cloned().map_err(|problem| self.report(problem.at(property))).ok()
    }
}

/// The type in which a parameter takes values of this one. A decimal keeps the places that it comes with.
fn fitting(scope: &Scope, name: &str, given: Type) -> Done<Type> {
    let own = parameter(scope, name)?.kind;
    match (own, given) {
        (Type::Empty, _) | (Type::Decimal { .. }, Type::Decimal { .. }) => Ok(given),
        (Type::Decimal { .. }, Type::Integer(_)) => Ok(own.common(given).unwrap_or(own)),
        _ if convert::allowed(given, own) => Ok(own),
        _ => Err(Diagnostic::error(format!("@{name} is {own}, so it cannot be set to {given}."))),
    }
}

impl Assignment {
    /// `property` is the path of its entry.
    pub fn check(&self, context: &mut Context, schema: &Schema, scope: &Scope, property: &str) {
        let setting = crate::expression::Setting::new(schema, scope);
        let formula = Formula::compile_in(&self.expression, setting);
        let kind = context.accept(formula, &self.expression, &format!("{property}.expression"), setting).kind();
        let problem = fitting(scope, &self.parameter, kind).err().filter(|_| !self.parameter.is_empty());
        problem.into_iter().for_each(|problem| context.report(problem.at(format!("{property}.parameter"))));
    }

    /// Sets the parameter to the value, and returns that.
    pub fn carry_out(&self, value: &Values, scope: &mut Scope) -> Done<Values> {
        let converted = convert::convert(value, fitting(scope, &self.parameter, value.kind)?, Rules::LOSSLESS)?;
        if let Some((_, fault)) = converted.faults.first() {
            return Err(Diagnostic::error(format!("@{} cannot take the value: {}.", &*self.parameter, fault.message)));
        }
        scope.take(Gift::Parameter(self.parameter.0.clone(), converted.values.clone()));
        Ok(converted.values)
    }
}
