//! Types for the fields of a settings struct. The type picks the widget, and tells the engine what the text means.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::values::Type;

macro_rules! text_with_format {
    ($($(#[$doc:meta])* $name:ident = $format:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub String);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "format": $format })
            }
        }
    )*};
}

text_with_format! {
    /// A column of the first input, unless the field says `extend("of" = "second")` or `"output"`.
    ColumnName = "column";
    OutputName = "output";
    Expression = "expression";
    TypeName = "type";
    Lines = "lines";
    FileToRead = "file-to-read";
    FileToWrite = "file-to-write";
}

impl TypeName {
    /// The name was checked when the settings were accepted.
    pub fn kind(&self) -> Type {
        Type::parse(self).unwrap_or(Type::TEXT)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    /// Stop, name the first bad row, and change nothing.
    #[default]
    #[schemars(title = "Fail the run")]
    Fail,
    /// Go on with NULL, or with the cut value, and say how often that happened.
    Ignore,
    /// Send the row to the output `errors`.
    #[schemars(title = "Send to errors")]
    Redirect,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Handling {
    /// What happens to a row that fails.
    #[serde(default)]
    #[schemars(title = "If a row fails", extend("vendor" = ["ErrorRowDisposition"]))]
    pub on_error: Disposition,
    /// What happens to a row with a value that would be cut.
    #[serde(default)]
    #[schemars(title = "If a value is cut", extend("vendor" = ["TruncationRowDisposition"], "advanced" = true))]
    pub on_truncation: Disposition,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct OwnHandling {
    /// Overrides the node's `on_error` here.
    #[schemars(title = "If it fails", extend("vendor" = ["ErrorRowDisposition"], "advanced" = true))]
    pub on_error: Option<Disposition>,
    /// Overrides the node's `on_truncation` here.
    #[schemars(title = "If it is cut", extend("vendor" = ["TruncationRowDisposition"], "advanced" = true))]
    pub on_truncation: Option<Disposition>,
}

impl Handling {
    pub fn with(self, own: OwnHandling) -> Self {
        Self {
            on_error: own.on_error.unwrap_or(self.on_error),
            on_truncation: own.on_truncation.unwrap_or(self.on_truncation),
        }
    }

    pub fn redirects(self) -> bool {
        self.on_error == Disposition::Redirect || self.on_truncation == Disposition::Redirect
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct KeyFlags {
    /// Text that differs only in letter case is the same.
    #[serde(default)]
    #[schemars(extend("vendor" = ["ComparisonFlags", "Case Sensitive"], "advanced" = true))]
    pub ignore_case: bool,
    /// Spaces around text do not count.
    #[serde(default)]
    #[schemars(title = "Ignore outer spaces", extend("advanced" = true))]
    pub trim: bool,
}

impl From<KeyFlags> for crate::values::keys::Comparison {
    fn from(flags: KeyFlags) -> Self {
        Self { ignore_case: flags.ignore_case, trim: flags.trim }
    }
}

pub fn yes() -> bool {
    true
}

pub fn comma() -> String {
    ",".to_owned()
}

/// Names as a summary lists them.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().collect::<Vec<_>>().join(", ")
}

pub fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
}
