//! Properties that count only while another has a certain value.

use serde_json::Value as Json;

use super::{Property, Shape, child};
use crate::diagnostic::Diagnostic;

/// Declared as `extend("when" = ["operation", "median", "percentile"])`: a property, then the values.
/// `null` stands for an empty list too.
/// A name that starts with `/` is one of the node's own properties, and any other is in the same record.
#[derive(Clone, Debug)]
pub struct When {
    property: String,
    values: Vec<Json>,
}

impl When {
    pub(super) fn of(declared: &Json) -> Option<Self> {
        let (property, values) = declared.as_array()?.split_first()?;
        Some(Self { property: property.as_str()?.to_owned(), values: values.to_vec() })
    }

    /// As a sentence ends with it.
    pub fn describe(&self) -> String {
        let values =
            self.values.iter().map(|value| if value.is_null() { "empty".to_owned() } else { value.to_string() });
        format!("{} is {}", self.property.trim_start_matches('/'), values.collect::<Vec<_>>().join(" or "))
    }
}

/// Some properties, and the values that are given for them.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a [Property], pub &'a Json);

impl Property {
    pub fn counts(&self, own: Record, node: Record) -> bool {
        self.when.as_ref().is_none_or(|when| {
            let (name, record @ Record(properties, values)) =
                when.property.strip_prefix('/').map_or((&*when.property, own), |name| (name, node));
            let other = properties.iter().find(|other| other.name == name);
            let value =
                values.get(name).or_else(|| other?.default.as_ref()).filter(|value| **value != Json::Array(Vec::new()));
            // A choice that is not asked for has not been made.
            let is_asked =
                other.is_none_or(|other| !matches!(other.shape, Shape::Choice(_)) || other.counts(record, node));
            is_asked && when.values.contains(value.unwrap_or(&Json::Null))
        })
    }
}

impl Shape {
    /// Warns of each property that is set to no effect. The value must have been accepted.
    pub fn find_idle(&self, value: &Json, path: &str, node: Record, problems: &mut Vec<Diagnostic>) {
        match (self, value) {
            (Self::List(inner), Json::Array(entries)) => {
                for (at, entry) in entries.iter().enumerate() {
                    inner.find_idle(entry, &format!("{path}[{at}]"), node, problems);
                }
            }
            (Self::Record { properties, .. }, Json::Object(given)) => {
                for (property, own) in
                    properties.iter().filter_map(|property| Some((property, given.get(&property.name)?)))
                {
                    let path = child(path, &property.name);
                    match &property.when {
                        Some(when)
                            if !property.is_default(own) && !property.counts(Record(properties, value), node) =>
                        {
                            problems.push(
                                Diagnostic::warning(format!("This has no effect unless {}.", when.describe())).at(path),
                            );
                        }
                        _ => property.shape.find_idle(own, &path, node, problems),
                    }
                }
            }
            _ => {}
        }
    }
}
