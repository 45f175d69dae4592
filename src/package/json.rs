//! TOML values as JSON, which is how settings are held.

use serde_json::Value as Json;
use toml_edit::{Item, TableLike, Value};

/// One TOML value, such as `["a", "b"]`.
pub fn parse_value(text: &str) -> Option<Json> {
    text.trim().parse().ok().map(|value| to_json(&Item::Value(value)))
}

/// A whole TOML text that is no package. The error is a reason.
pub fn parse_table(text: &str) -> Result<Json, String> {
    toml_edit::Document::parse(text).map(|document| table_in(document.as_table(), text)).map_err(|error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        format!("line {line} is not valid TOML: {}", error.message().trim_end().replace('\n', "; "))
    })
}

pub fn to_json(item: &Item) -> Json {
    item_in(item, "")
}

pub fn table_to_json(table: &dyn TableLike) -> Json {
    table_in(table, "")
}

pub fn value_to_json(value: &Value) -> Json {
    value_in(value, "")
}

/// `source` is the text that the item's spans point into, if it has any.
pub fn item_in(item: &Item, source: &str) -> Json {
    match item {
        Item::None => Json::Null,
        Item::Value(value) => value_in(value, source),
        Item::Table(table) => table_in(table, source),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_in(table, source)).collect(),
    }
}

fn table_in(table: &dyn TableLike, source: &str) -> Json {
    table.iter().map(|(key, item)| (key.to_owned(), item_in(item, source))).collect()
}

fn value_in(value: &Value, source: &str) -> Json {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(integer) => (*integer.value()).into(),
        Value::Float(float) => {
            let spelling =
                float.span().and_then(|span| source.get(span)).map_or_else(|| float.display_repr(), Into::into);
            exactly(*float.value(), spelling.trim_start_matches('+').replace('_', ""))
        }
        Value::Boolean(flag) => (*flag.value()).into(),
        Value::Datetime(moment) => moment.value().to_string().into(),
        Value::Array(values) => values.iter().map(|value| value_in(value, source)).collect(),
        Value::InlineTable(table) => table_in(table, source),
    }
}

/// A decimal that would not come back from a float as it is written stays text, which a setting reads exactly.
fn exactly(float: f64, spelling: String) -> Json {
    let number = Json::from(float);
    let is_kept = number.to_string().trim_end_matches('0') == spelling.trim_end_matches('0');
    if is_kept || spelling.contains(['e', 'E', 'n']) { number } else { spelling.into() }
}
