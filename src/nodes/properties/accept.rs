//! Settings as people write them, and as a settings struct needs them.

use serde_json::{Map, Value as Json, json};

use super::{Property, Shape, child};
use crate::diagnostic::Diagnostic;
use crate::spelling::suggest;
use crate::values::Type;

impl Shape {
    /// The value with every problem reported and patched over, so that a half-made node can still be drawn and checked.
    pub fn accept(&self, value: &Json, path: &str, problems: &mut Vec<Diagnostic>) -> Json {
        let value = self.spelt_out(value);
        let problem = match (self, &value) {
            (Self::Several(_), _) => return self.fitting(&value).accept(&value, path, problems),
            (Self::Record { properties, .. }, Json::Object(given)) => {
                return accept_record(properties, given, path, problems);
            }
            (Self::List(inner), Json::Array(entries)) => {
                return entries
                    .iter()
                    .enumerate()
                    .map(|(at, entry)| inner.accept(entry, &format!("{path}[{at}]"), problems))
                    .collect();
            }
            (Self::PerColumn(_, inner), Json::Object(entries)) => {
                return entries
                    .iter()
                    .map(|(name, entry)| (name, inner.accept(entry, &child(path, name), problems)))
                    .collect();
            }
            (Self::Choice(choices), Json::String(text)) if choices.iter().all(|choice| choice.value != *text) => {
                format!(
                    "\"{text}\" is not a choice here.{}",
                    suggest(text, choices.iter().map(|choice| choice.value.as_str()))
                )
            }
            (Self::Type, Json::String(text)) => match Type::parse(text) {
                Ok(_) => return value,
                Err(problem) => problem,
            },
            (Self::Literal, Json::Number(_) | Json::Bool(_)) => return value.to_string().into(),
            (Self::Expression(super::ColumnsOf::Nothing), Json::Number(_) | Json::Bool(_)) => {
                return value.to_string().into();
            }
            (Self::Flag, Json::Bool(_)) => return value,
            (Self::Offset, Json::Number(number)) if number.is_i64() => return value,
            (Self::Count, Json::Number(number)) if number.as_u64().is_some_and(|count| count <= u32::MAX.into()) => {
                return value;
            }
            (Self::Count, Json::Number(number)) if number.is_u64() => "This can be at most 4,294,967,295.".to_owned(),
            (_, Json::String(_)) if self.blank().is_string() => return value,
            _ if self.blank().is_string() => format!("This takes {} in quotes, not {value}.", self.describe()),
            _ => format!("This takes {}, not {value}.", self.describe()),
        };
        problems.push(Diagnostic::error(problem).at(path));
        self.blank()
    }

    /// A value of this shape that says nothing.
    pub fn blank(&self) -> Json {
        match self {
            Self::Flag => false.into(),
            Self::Count | Self::Offset => 0.into(),
            Self::Choice(choices) => choices.first().map(|choice| choice.value.as_str()).into(),
            Self::Type => "text".into(),
            Self::List(_) => json!([]),
            Self::Record { properties, .. } => accept_record(properties, &Map::new(), "", &mut Vec::new()),
            Self::PerColumn(..) => json!({}),
            _ => "".into(),
        }
    }

    /// A shorthand name as its record, and one column as a list of it. Any other value stays as it is.
    pub fn spelt_out(&self, value: &Json) -> Json {
        match (self, value) {
            (Self::List(inner), Json::String(_)) if matches!(**inner, Self::Column(_) | Self::TableColumn) => {
                json!([value])
            }
            (Self::Record { shorthand, .. }, Json::String(_) | Json::Number(_) | Json::Bool(_))
                if !shorthand.is_empty() =>
            {
                shorthand.iter().map(|name| (name, value.clone())).collect()
            }
            _ => value.clone(),
        }
    }

    /// A record as its shorthand name, if it says no more than that.
    pub fn shortened(&self, value: Json) -> Json {
        let name = value
            .as_object()
            .and_then(|record| record.values().next())
            .filter(|name| name.is_string() || name.is_number());
        name.filter(|name| self.spelt_out(name) == value).cloned().unwrap_or(value)
    }

    /// The shape and the place that a path such as `by[0].descending` leads to, made if it can be.
    pub fn place<'a>(&'a self, value: &'a mut Json, path: &str) -> Result<(&'a Self, &'a mut Json), String> {
        if let Self::Several(_) = self {
            return self.fitting(if path.is_empty() { &Json::Null } else { value }).place(value, path);
        }
        if path.is_empty() {
            return Ok((self, value));
        }
        *value = if value.is_null() { json!({}) } else { self.spelt_out(value) };
        let path = path.strip_prefix('.').unwrap_or(path);
        let (name, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        match (self, value) {
            (Self::Record { properties, .. }, Json::Object(record)) => {
                match properties.iter().find(|known| known.name == name) {
                    Some(property) => property.shape.place(record.entry(name).or_insert(Json::Null), rest),
                    None => Err(unknown(name, properties)),
                }
            }
            (Self::PerColumn(_, inner), Json::Object(columns)) => {
                let (name, rest) = if inner.properties().is_empty() { (path, "") } else { (name, rest) };
                inner.place(columns.entry(name).or_insert(Json::Null), rest)
            }
            (Self::List(inner), Json::Array(entries)) => {
                let index = path.strip_prefix('[').and_then(|path| path.split_once(']'));
                let entry = index.and_then(|(at, rest)| Some((entries.get_mut(at.parse::<usize>().ok()?)?, rest)));
                entry
                    .ok_or_else(|| format!("The list has no entry {path}."))
                    .and_then(|(entry, rest)| inner.place(entry, rest))
            }
            _ => Err(format!("This property has no part \"{path}\".")),
        }
    }
}

impl Property {
    /// Asks for the value of a required property.
    fn request(&self) -> String {
        let is_wire = matches!(&self.shape, Shape::Wire)
            || matches!(&self.shape, Shape::List(inner) if matches!(**inner, Shape::Wire));
        let help = self.help.replace('`', "");
        let (first, rest) = help.split_at_checked(1).unwrap_or_default();
        format!(
            "{} \"{}\": {}{rest}",
            if is_wire { "Wire a node to" } else { "Fill in" },
            self.title,
            first.to_lowercase()
        )
    }

    /// Whether the file need not hold this value.
    pub fn is_default(&self, value: &Json) -> bool {
        match &self.default {
            Some(Json::String(default)) if value.is_number() => {
                default.parse::<Json>().is_ok_and(|default| default == *value)
            }
            // A field that is emptied goes back to its default, unless empty text is a value.
            Some(default) if *value == "" => *default == "" || !matches!(self.shape, Shape::Text),
            Some(default) => value == default,
            None => value.is_null() || *value == "" || *value == json!([]) || *value == json!({}),
        }
    }
}

fn unknown(name: &str, properties: &[Property]) -> String {
    let by_vendor =
        properties.iter().find(|property| property.vendor_names.iter().any(|vendor| vendor.eq_ignore_ascii_case(name)));
    let advice = suggest(
        by_vendor.map_or(name, |property| &property.name),
        properties.iter().map(|property| property.name.as_str()),
    );
    format!("There is no property \"{name}\".{advice}")
}

fn accept_record(
    properties: &[Property],
    given: &Map<String, Json>,
    path: &str,
    problems: &mut Vec<Diagnostic>,
) -> Json {
    for name in given.keys().filter(|name| properties.iter().all(|property| property.name != **name)) {
        problems.push(Diagnostic::error(unknown(name, properties)).at(child(path, name)));
    }
    let mut accepted = Map::new();
    for property in properties {
        let (path, value) = (child(path, &property.name), given.get(&property.name));
        let value = match value.filter(|value| !(property.required && property.is_default(value))) {
            Some(value) => property.shape.accept(value, &path, problems),
            None if property.required => {
                problems.push(Diagnostic::error(property.request()).at(path));
                property.shape.blank()
            }
            None => continue,
        };
        accepted.insert(property.name.clone(), value);
    }
    accepted.into()
}
