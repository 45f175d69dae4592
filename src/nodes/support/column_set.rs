//! Columns chosen by name, type or pattern, against the columns that an input has when it runs.

use std::collections::HashSet;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::ColumnName;
use crate::nodes::Context;
use crate::values::{Field, Schema, Type};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ColumnSet {
    /// The columns, in this order. With none, all that pass the tests below.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Named Fields"]))]
    columns: Vec<ColumnName>,
    /// Only columns of this kind of type.
    #[schemars(extend("vendor" = ["Fields by Data Type"], "own_line" = true, "placeholder" = "Any"))]
    of_type: Option<Family>,
    /// Only columns whose names start with this.
    #[schemars(title = "Starts with", extend("vendor" = ["Prefix"], "own_line" = true, "placeholder" = "Anything"))]
    prefix: Option<String>,
    /// Only columns whose names end with this.
    #[schemars(title = "Ends with", extend("vendor" = ["Suffix"], "advanced" = true, "placeholder" = "Anything"))]
    suffix: Option<String>,
    /// Only columns whose whole names match this regular expression.
    #[schemars(extend("vendor" = ["Pattern"], "advanced" = true, "placeholder" = "Anything"))]
    pattern: Option<String>,
    /// Columns to leave out.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Exclude"], "advanced" = true))]
    except: Vec<ColumnName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Family {
    /// Text of any length.
    Text,
    /// Integers, decimals and floats.
    Number,
    /// Dates, with or without a time.
    Date,
    /// True or false.
    Boolean,
}

impl Family {
    fn holds(self, kind: Type) -> bool {
        match self {
            Self::Text => kind.is_text(),
            Self::Number => kind.is_number(),
            Self::Date => kind.has_date(),
            Self::Boolean => kind == Type::Boolean,
        }
    }
}

/// Reports a pattern that is none.
pub fn regular_expression(context: &mut Context, pattern: &str, property: &str) -> Option<Regex> {
    let refuse = |error: regex::Error| {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        context.refuse(property, format!("This is not a regular expression: {cause}."));
    };
    Regex::new(pattern).map_err(refuse).ok()
}

pub fn whole_names(pattern: &str) -> Result<Regex, regex::Error> {
    Regex::new(&format!(r"\A(?:{pattern})\z"))
}

impl ColumnSet {
    /// Its pattern, made to match whole names.
    pub fn pattern(&self, context: &mut Context, property: &str) -> Option<Regex> {
        let (pattern, property) = (self.pattern.as_ref()?, format!("{property}.pattern"));
        regular_expression(context, pattern, &property)?;
        whole_names(pattern)
            .map_err(|_| context.refuse(&property, "This pattern cannot be matched against whole names."))
            .ok()
    }

    /// `property` is the path of the record that holds the set.
    pub fn resolve(&self, context: &mut Context, schema: &Schema, property: &str) -> Vec<Field> {
        let named = context.columns(schema, &self.columns, &format!("{property}.columns"));
        context.columns(schema, &self.except, &format!("{property}.except"));
        self.passing(if self.columns.is_empty() { schema } else { &named }, self.pattern(context, property))
    }

    /// As `resolve`, for a set that has passed the check.
    pub fn among(&self, schema: &Schema) -> Vec<Field> {
        let named = self.columns.iter().filter_map(|name| schema.get(name)).cloned().collect();
        let pattern = self.pattern.as_ref().and_then(|pattern| whole_names(pattern).ok());
        self.passing(if self.columns.is_empty() { schema } else { &named }, pattern)
    }

    fn passing(&self, candidates: &Schema, pattern: Option<Regex>) -> Vec<Field> {
        let excepted: HashSet<&str> = self.except.iter().map(|name| &**name).collect();
        let passes = |Field { name, kind, .. }: &&Field| {
            self.of_type.is_none_or(|family| family.holds(*kind))
                && self.prefix.as_ref().is_none_or(|prefix| name.starts_with(prefix))
                && self.suffix.as_ref().is_none_or(|suffix| name.ends_with(suffix))
                && pattern.as_ref().is_none_or(|pattern| pattern.is_match(name))
                && !excepted.contains(&**name)
        };
        candidates.fields().filter(passes).cloned().collect()
    }
}
