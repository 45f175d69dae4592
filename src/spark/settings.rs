//! A node's settings. Whatever is set, and is not among those that the export knows, is refused by its name.

use serde_json::Value as Json;

use super::{Translated, cannot};
use crate::diagnostic::Diagnostic;
use crate::nodes::Property;
use crate::spelling::no_column;
use crate::values::{Field, Schema};

/// The settings of a node, or one record among them.
#[derive(Clone)]
pub struct Settings<'a> {
    pub json: &'a Json,
    properties: &'a [Property],
    /// What the paths of its properties start with.
    path: String,
}

/// What `on_error` and `on_truncation` say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handling<'a> {
    pub on_error: &'a str,
    pub on_truncation: &'a str,
}

impl Handling<'_> {
    pub const FAIL: Handling<'static> = Handling { on_error: "fail", on_truncation: "fail" };
}

impl<'a> Settings<'a> {
    pub fn new(json: &'a Json, properties: &'a [Property]) -> Self {
        Self { json, properties, path: String::new() }
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}{name}", self.path)
    }

    /// `known` are names with spaces between them.
    pub fn only(&self, known: &str) -> Translated<&Self> {
        let is_set = |property: &&Property| {
            self.get(&property.name).is_some_and(|value| match (&property.default, value) {
                (_, Json::Array(entries)) => !entries.is_empty(),
                (Some(default), _) if !default.is_null() => default != value,
                (_, Json::Object(entries)) => entries.values().any(|entry| *entry != false),
                _ => true,
            })
        };
        let mut unknown = self.properties.iter().filter(|own| known.split_whitespace().all(|name| name != own.name));
        unknown.find(is_set).map_or(Ok(self), |own| Err(self.refusal(&own.name, format!("the setting {}", own.name))))
    }

    pub fn refusal(&self, name: &str, what: impl std::fmt::Display) -> Diagnostic {
        cannot(what).at(self.path(name))
    }

    fn property(&self, name: &str) -> Option<&'a Property> {
        self.properties.iter().find(|own| own.name == name)
    }

    /// As it is written, or else its default.
    pub fn get(&self, name: &str) -> Option<&'a Json> {
        self.json.get(name).or_else(|| self.property(name)?.default.as_ref()).filter(|value| !value.is_null())
    }

    pub fn maybe(&self, name: &str) -> Option<&'a str> {
        self.get(name)?.as_str()
    }

    pub fn text(&self, name: &str) -> &'a str {
        self.maybe(name).unwrap_or_default()
    }

    /// A number, a date or text, which may be written without quotes.
    pub fn literal(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.as_str().map_or(value.to_string(), str::to_owned))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).and_then(Json::as_bool).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_i64()
    }

    /// A list, or one entry by itself.
    pub fn texts(&self, name: &str) -> Vec<&'a str> {
        let entries = self.get(name).and_then(Json::as_array).into_iter().flatten();
        entries.filter_map(Json::as_str).chain(self.maybe(name)).collect()
    }

    /// The text that a table has for a column.
    pub fn entry(&self, name: &str, column: &str) -> Option<&'a str> {
        self.get(name)?.get(column)?.as_str()
    }

    pub fn records(&self, name: &str) -> Vec<Self> {
        let entries = self.get(name).and_then(Json::as_array).into_iter().flatten().enumerate();
        let properties = match self.property(name).map(|own| &own.shape) {
            Some(crate::nodes::Shape::List(entry)) => entry.properties(),
            _ => &[],
        };
        entries.map(|(at, json)| Self { json, properties, path: format!("{}[{at}].", self.path(name)) }).collect()
    }

    /// The column that a setting names.
    pub fn column<'s>(&self, name: &str, schema: &'s Schema) -> Translated<&'s Field> {
        self.found(name, self.text(name), schema)
    }

    pub fn columns<'s>(&self, name: &str, schema: &'s Schema) -> Translated<Vec<&'s Field>> {
        self.texts(name).into_iter().map(|column| self.found(name, column, schema)).collect()
    }

    fn found<'s>(&self, name: &str, column: &str, schema: &'s Schema) -> Translated<&'s Field> {
        let message = || no_column(column, schema.names());
        schema.get(column).ok_or_else(|| Diagnostic::error(message()).at(self.path(name)))
    }

    /// With what this record overrides.
    pub fn handling(&self, around: Handling<'a>) -> Handling<'a> {
        Self::handling_in(self.json, around)
    }

    /// That of one of a source's columns.
    pub fn handling_of(&self, column: &str) -> Handling<'a> {
        Self::handling_in(&self.json["column_errors"][column], self.handling(Handling::FAIL))
    }

    fn handling_in(json: &'a Json, around: Handling<'a>) -> Handling<'a> {
        let own = |name: &str| json.get(name).and_then(Json::as_str);
        Handling {
            on_error: own("on_error").unwrap_or(around.on_error),
            on_truncation: own("on_truncation").unwrap_or(around.on_truncation),
        }
    }

    /// For a kind that has only `on_error`.
    pub fn on_error(&self) -> Handling<'a> {
        let on_error = self.handling(Handling::FAIL).on_error;
        Handling { on_error, on_truncation: on_error }
    }
}
