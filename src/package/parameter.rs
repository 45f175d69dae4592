//! A named value that a run can be given.

use serde::{Deserialize, Serialize};
use toml_edit::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
    /// The default, as it would be typed after `--set name=`.
    pub text: String,
    pub asking: Asking,
    pub line: Option<usize>,
}

/// How a run asks for a parameter. With any of this, the file has a table, and the value is its `default`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Asking {
    pub description: Option<String>,
    /// If there are any, no other value is allowed.
    pub choices: Vec<String>,
    pub pick: Option<Pick>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pick {
    File,
    /// One that need not exist yet.
    NewFile,
    Folder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Text,
    Integer,
    Decimal,
    Float,
    Boolean,
    Date,
    Time,
    Datetime,
    DatetimeOffset,
}

impl ParameterKind {
    pub const ALL: [Self; 9] = [
        Self::Text,
        Self::Integer,
        Self::Decimal,
        Self::Float,
        Self::Boolean,
        Self::Date,
        Self::Time,
        Self::Datetime,
        Self::DatetimeOffset,
    ];

    /// The type's name, and a value of it.
    pub fn name_and_example(self) -> (&'static str, &'static str) {
        match self {
            Self::Text => ("text", ""),
            Self::Integer => ("integer", "0"),
            Self::Decimal => ("decimal", "0.00"),
            Self::Float => ("float", "0e0"),
            Self::Boolean => ("boolean", "false"),
            Self::Date => ("date", "2024-01-31"),
            Self::Time => ("time", "12:00:00"),
            Self::Datetime => ("datetime", "2024-01-31 12:00:00"),
            Self::DatetimeOffset => ("datetime_offset", "2024-01-31 12:00:00+01:00"),
        }
    }

    pub fn accepts(self, text: &str) -> bool {
        self.write(text).is_some()
    }

    /// The kind and text of a default, given how the file spells it.
    pub(super) fn read(value: &Value, spelling: &str) -> Option<(Self, String)> {
        Some(match value {
            Value::String(text) => (Self::Text, text.value().clone()),
            Value::Integer(integer) => (Self::Integer, integer.value().to_string()),
            // 0.19 is meant exactly, so it never passes through a float.
            Value::Float(_) if spelling.contains(['e', 'E', 'n']) => (Self::Float, spelling.replace('_', "")),
            Value::Float(_) => (Self::Decimal, spelling.replace('_', "")),
            Value::Boolean(flag) => (Self::Boolean, flag.value().to_string()),
            Value::Datetime(moment) => {
                let kind = match (moment.value().date, moment.value().time, moment.value().offset) {
                    (_, _, Some(_)) => Self::DatetimeOffset,
                    (Some(_), Some(_), _) => Self::Datetime,
                    (Some(_), None, _) => Self::Date,
                    _ => Self::Time,
                };
                (kind, moment.value().to_string().replace('T', " "))
            }
            Value::Array(_) | Value::InlineTable(_) => return None,
        })
    }

    /// The value that makes a parameter of this kind, if the text is one.
    pub(super) fn write(self, text: &str) -> Option<Value> {
        if self == Self::Text {
            return Some(text.into());
        }
        ["", ".0", "e0"].iter().find_map(|ending| {
            let spelling = format!("{}{ending}", text.trim());
            spelling.parse().ok().filter(|value| Self::read(value, &spelling).is_some_and(|(kind, _)| kind == self))
        })
    }
}
