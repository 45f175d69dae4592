//! The model of a log or of other patterned text: how its lines make records, and those make columns.

mod detect;
mod generalise;
mod parser;
mod patterns;
mod splitting;

use crate::nodes::prelude::*;
use crate::nodes::support::typing::Typed;
pub use detect::{SAMPLE_LINES, propose};
pub use parser::{Joiner, Parser, Verdict};

#[derive(Deserialize, JsonSchema)]
pub struct Model {
    /// How a record is built. While this is not set, a preview shows the lines as they are, and proposes a model.
    #[schemars(title = "Model", extend("vendor" = ["Intelligent Structure Model"], "editor" = "detect", "placeholder" = "None yet"))]
    pub layout: Option<Layout>,
    /// Grok patterns or regular expressions, of which the first that fits a whole record counts. Each `%{INT:ms}`,
    /// `%{INT:ms:integer}` or `(?<name>…)` is a column.
    #[serde(default)]
    #[schemars(extend("when" = ["layout", "pattern"], "editor" = "pattern"))]
    patterns: Vec<String>,
    /// What parts the fields or the pairs. If this is not set, it is a comma for fields and white space for pairs.
    #[schemars(extend("when" = ["layout", "delimited", "key_value"], "offers" = SEPARATORS))]
    delimiter: Option<String>,
    /// What stands between a key and its value.
    #[serde(default = "equals")]
    #[schemars(title = "Between key and value", extend("when" = ["layout", "key_value"], "advanced" = true))]
    assignment: String,
    /// The fields in their order, or the keys to make columns of. Keys that are not named go to the column `rest`.
    /// For patterns, it only gives types and other names to some columns.
    #[serde(default)]
    #[schemars(extend("when" = ["layout", "pattern", "key_value", "json_lines", "delimited", "fixed_width"]))]
    columns: Vec<Column>,
    /// A pattern that the first line of each record starts with. Other lines belong to the record above them, as a
    /// stack trace does. With none, each line is a record.
    #[schemars(title = "A record starts with", extend("placeholder" = "Each line is one"))]
    record_start: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// Your own patterns.
    #[schemars(title = "Patterns")]
    Pattern,
    /// The common or the combined access log of Apache and nginx.
    #[schemars(title = "Web server log")]
    WebServer,
    /// Syslog, as RFC 3164 or RFC 5424 has it.
    Syslog,
    /// Pairs such as `user=ada note="too slow"`.
    #[schemars(title = "Keys and values")]
    KeyValue,
    /// One JSON object in each record.
    #[schemars(title = "JSON lines")]
    JsonLines,
    /// Fields with a delimiter between them, in double quotes where they hold it.
    Delimited,
    /// Fields of so many characters each.
    FixedWidth,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["name"]))]
struct Column {
    /// The name of the new column.
    name: String,
    /// Its key, or its name in a pattern or a heading, if that is another. In JSON, `user.id` is inside `user`.
    #[schemars(extend("advanced" = true))]
    key: Option<String>,
    /// Its characters. The last column needs none, and then takes what is left.
    #[schemars(extend("when" = ["/layout", "fixed_width"], "own_line" = true))]
    width: Option<u32>,
    #[serde(flatten)]
    typed: Typed,
}

default_texts!(equals: String = "=");

impl Column {
    fn key(&self) -> &str {
        self.key.as_deref().unwrap_or(&self.name)
    }
}

impl Model {
    pub fn gap(&self) -> Option<Diagnostic> {
        let (layout, inner) = (self.layout?, &self.columns[..self.columns.len().saturating_sub(1)]);
        let is_positional = matches!(layout, Layout::Delimited | Layout::FixedWidth);
        first_gap([
            (layout == Layout::Pattern && self.patterns.is_empty(), "patterns", "Fill in \"Patterns\": at least one."),
            (is_positional && self.columns.is_empty(), "columns", "Fill in \"Columns\": the fields, in their order."),
            (
                layout == Layout::FixedWidth && inner.iter().any(|column| column.width.is_none_or(|own| own == 0)),
                "columns",
                "Give each column but the last a width.",
            ),
            (self.assignment.is_empty(), "assignment", "This cannot be empty."),
        ])
    }
}
