//! The parameters of a package, a mapplet or a group, and which of them get their values only when the job runs.

use std::collections::HashMap;

use super::spelling::{python, python_tuple, sql_type, text_of};
use crate::expression::syntax::{Form, Syntax};
use crate::expression::{Scope, functions};
use crate::package::Parameter;
use crate::values::{Places, Type};

#[derive(Clone)]
pub struct Level {
    pub scope: Scope,
    /// What the SQL calls each parameter that is not fixed.
    pub markers: HashMap<String, String>,
}

impl Level {
    pub fn new(scope: &Scope, markers: HashMap<String, String>) -> Self {
        let mut scope = scope.clone();
        // A decimal has just the digits of its value, and a job may be given a larger one.
        for (_, value) in scope.parameters.iter_mut().filter(|(name, _)| markers.contains_key(name)) {
            if let Type::Decimal(own) = value.kind {
                let whole_digits = own.whole_digits().max(18_u8.saturating_sub(own.scale));
                value.kind = Type::decimal(whole_digits, own.scale, Places::Fixed);
            }
        }
        Self { scope, markers }
    }

    /// Whether the job may compute something else for it than the export does.
    pub fn varies(&self, syntax: &Syntax) -> bool {
        let is_clock = |name: &str| {
            functions::named(name).any(|function| ["TODAY", "GETDATE", "GETUTCDATE"].contains(&function.name()))
        };
        syntax.walk().any(|part| match &part.form {
            Form::Parameter(written) => match crate::expression::parameter_name(written) {
                name if self.scope.parameter(name).is_some() => self.markers.contains_key(name),
                name => !name.ends_with("PackageName"),
            },
            Form::Call(name, _) | Form::Column { name, .. } => is_clock(name),
            _ => false,
        })
    }

    /// As the job declares it, unless Spark lacks its type.
    pub fn declaration(&self, parameter: &Parameter) -> Option<String> {
        let Parameter { name, asking, .. } = parameter;
        let value = self.scope.parameter(name).filter(|value| sql_type(value.kind).is_ok())?;
        let texts = [name, self.markers.get(name)?, &value.kind.to_string(), &text_of(value)?].map(|text| python(text));
        let choices = (!asking.choices.is_empty())
            .then(|| format!("choices={}", python_tuple(asking.choices.iter().map(String::as_str))));
        let help = asking.description.as_ref().map(|help| format!("help={}", python(help)));
        Some(format!("Parameter({})", Vec::from_iter(texts.into_iter().chain(choices).chain(help)).join(", ")))
    }
}
