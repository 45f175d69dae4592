//! The type of nested values, from all of them.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::Members;
use crate::values::Type;
use crate::values::guess::{Class, Evidence, Habits};
use crate::values::nested::{MOST_FIELDS, Nesting};

#[derive(Default)]
pub enum Shape {
    #[default]
    Unknown,
    Flag,
    Text,
    Number(Box<Evidence>),
    List(Box<Shape>),
    Struct(IndexMap<String, Shape>),
    Mixed,
}

impl Shape {
    /// `json` is sound and compact.
    pub fn observe(&mut self, json: &str) {
        let own = match json.as_bytes().first() {
            Some(b'n') => return,
            Some(b't' | b'f') => Self::Flag,
            Some(b'"') => Self::Text,
            Some(b'[') => Self::List(Box::default()),
            Some(b'{') => Self::Struct(IndexMap::new()),
            _ => Self::Number(Box::default()),
        };
        match self {
            Self::Unknown => *self = own,
            _ if std::mem::discriminant(self) != std::mem::discriminant(&own) => *self = Self::Mixed,
            _ => {}
        }
        match self {
            Self::Number(evidence) => evidence.observe(json, Class::Number),
            Self::List(inner) => {
                let entries: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
                entries.iter().for_each(|entry| inner.observe(entry.get()));
            }
            Self::Struct(fields) => {
                let Ok(Members(members)) = serde_json::from_str(json) else { return *self = Self::Mixed };
                let is_repeated = members.iter().map(|(name, _)| name).collect::<HashSet<_>>().len() < members.len();
                members.into_iter().for_each(|(name, value)| fields.entry(name).or_default().observe(value.get()));
                if is_repeated || fields.len() > MOST_FIELDS {
                    *self = Self::Mixed;
                }
            }
            _ => {}
        }
    }

    pub fn kind(&self) -> Type {
        match self {
            Self::Unknown => Type::Empty,
            Self::Flag => Type::Boolean,
            Self::Text => Type::TEXT,
            Self::Number(evidence) => {
                Some(evidence.verdict(Habits::default()).kind).filter(|kind| kind.is_number()).unwrap_or(Type::JSON)
            }
            Self::List(inner) => Nesting::List(inner.kind()).kind(),
            Self::Struct(fields) => {
                Nesting::Struct(fields.iter().map(|(name, shape)| (name.clone(), shape.kind())).collect()).kind()
            }
            Self::Mixed => Type::JSON,
        }
    }
}
