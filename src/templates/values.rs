//! Flumen's values as a template sees them, and a template's values as text.

use std::fmt;
use std::sync::{Arc, LazyLock};

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ValueKind};
use minijinja::{Environment, Error, Value};

use super::invalid;
use super::numbers::{self, Exact};
use crate::formats::Reason;
use crate::formats::limits::MOST_ROW_BYTES;
use crate::formats::tree::{TEXT, Tree};
use crate::values::format::{Cells, float_text};
use crate::values::nested::{MOST_LEVELS, json_text};

/// What `x if false` gives. Unlike `none`, no filter prints it, and unlike an unknown name, it is no error.
pub fn null() -> Value {
    static NULL: LazyLock<Value> = LazyLock::new(|| {
        Environment::new().compile_expression("0 if false").and_then(|own| own.eval(())).unwrap_or_default()
    });
    NULL.clone()
}

pub fn is_null(value: &Value) -> bool {
    value.is_undefined() || value.is_none()
}

/// Names with their values, in order.
#[derive(Debug)]
pub struct Record {
    fields: IndexMap<String, Value, DefaultHashBuilder>,
    pub is_element: bool,
}

impl Object for Record {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        self.fields.get(key).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.fields.keys().map(Value::from).collect())
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.fields.len())
    }

    fn render(self: &Arc<Self>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&text(&Value::from_dyn_object(self.clone())).unwrap_or_default())
    }
}

pub fn record(fields: impl IntoIterator<Item = (String, Value)>) -> Value {
    Value::from_object(Record { fields: fields.into_iter().collect(), is_element: false })
}

pub fn of_tree(tree: &Tree) -> Value {
    match tree {
        Tree::Null => null(),
        Tree::Flag(flag) => Value::from(*flag),
        Tree::Number(digits) => numbers::of_text(digits),
        Tree::Text(text) | Tree::Markup(text) => Value::from(text),
        Tree::List(entries) => entries.iter().map(of_tree).collect(),
        Tree::Record(fields) | Tree::Element(fields, _) => {
            let fields = fields.iter().map(|(name, inner)| (name.clone(), of_tree(inner))).collect();
            Value::from_object(Record { fields, is_element: tree.is_xml() })
        }
    }
}

pub fn of_cell(cells: &Cells, row: usize) -> Result<Value, Reason> {
    let (scalar, kind) = (cells.scalar(row), cells.kind());
    match () {
        _ if scalar.is_null() => Ok(null()),
        _ if kind.is_float() => Ok(scalar.float(kind).into()),
        _ if kind.is_text() => Ok(scalar.text().into()),
        _ => Tree::of_cell(cells, row).map(|tree| of_tree(&tree)),
    }
}

/// An element that has text stands for that text.
pub fn plain(value: &Value) -> &Value {
    let element = value.downcast_object_ref::<Record>().filter(|record| record.is_element);
    element.and_then(|element| element.fields.get(TEXT)).unwrap_or(value)
}

/// Nothing for NULL, and JSON for a list or a record.
pub fn text(value: &Value) -> Result<String, Error> {
    let value = plain(value);
    match value.as_str() {
        Some(text) => Ok(text.to_owned()),
        None if is_null(value) => Ok(String::new()),
        None if value.kind() == ValueKind::Plain => Ok(value.to_string()),
        None => json(value),
    }
}

pub fn json(value: &Value) -> Result<String, Error> {
    fn write(value: &Value, depth: usize, out: &mut String) -> Result<(), Error> {
        let is_map = value.kind() == ValueKind::Map;
        match value.kind() {
            _ if depth > MOST_LEVELS + 2 || out.len() > MOST_ROW_BYTES => {
                return Err(invalid(format!(
                    "a value has more than {} MB, or is nested too deeply",
                    MOST_ROW_BYTES >> 20
                )));
            }
            ValueKind::Undefined | ValueKind::None => out.push_str("null"),
            ValueKind::Bool => out.push_str(if value.is_true() { "true" } else { "false" }),
            ValueKind::Number if !value.is_integer() => {
                let float = Some(f64::try_from(value.clone())?).filter(|float| float.is_finite());
                out.push_str(&float_text(float.ok_or_else(|| invalid("a number is out of range"))?));
            }
            ValueKind::Number => out.push_str(&value.to_string()),
            ValueKind::Plain if let Some(Exact(digits)) = value.downcast_object_ref::<Exact>() => out.push_str(digits),
            ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
                out.push(if is_map { '{' } else { '[' });
                for (at, entry) in value.try_iter()?.enumerate() {
                    out.extend((at > 0).then_some(','));
                    out.extend(is_map.then(|| json_text(&entry.to_string()) + ":"));
                    write(&if is_map { value.get_item(&entry)? } else { entry }, depth + 1, out)?;
                }
                out.push(if is_map { '}' } else { ']' });
            }
            _ => out.push_str(&json_text(&value.to_string())),
        }
        Ok(())
    }
    let mut out = String::new();
    write(value, 0, &mut out).map(|()| out)
}
