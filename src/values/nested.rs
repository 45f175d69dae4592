//! Lists and structs. A value is held as compact JSON, and its type says what is inside.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex, PoisonError};

use indexmap::IndexMap;
use serde::de::IgnoredAny;

use super::Type;

/// How deep lists, structs and elements can lie within each other.
pub const MOST_LEVELS: usize = 100;
/// An object with more names is a map, whose names are data.
pub const MOST_FIELDS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Nesting {
    /// Values that have no shape in common.
    Any,
    List(Type),
    Struct(Vec<(String, Type)>),
}

impl Nesting {
    /// Each shape is kept once and for good, so that a type stays a small value that can be copied.
    pub fn kind(self) -> Type {
        static KNOWN: LazyLock<Mutex<HashSet<&'static Nesting>>> = LazyLock::new(Mutex::default);
        if matches!(&self, Self::Struct(fields) if fields.is_empty() || fields.len() > MOST_FIELDS) {
            return Type::JSON;
        }
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = known.get(&self).copied().unwrap_or_else(|| Box::leak(Box::new(self)));
        known.insert(kept);
        Type::Nested(kept)
    }

    /// The type that holds the values of both.
    pub fn common(&self, other: &Self) -> Type {
        let meet = |one: Type, other: Type| one.common(other).unwrap_or(Type::JSON);
        match (self, other) {
            (Self::List(one), Self::List(other)) => Self::List(meet(*one, *other)).kind(),
            (Self::Struct(own), Self::Struct(others)) => {
                let mut fields: IndexMap<String, Type> = own.iter().cloned().collect();
                for (name, kind) in others {
                    fields.entry(name.clone()).and_modify(|known| *known = meet(*known, *kind)).or_insert(*kind);
                }
                Self::Struct(fields.into_iter().collect()).kind()
            }
            _ => Type::JSON,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Any => "json",
            Self::List(_) => "list",
            Self::Struct(_) => "struct",
        }
    }
}

/// Sound JSON without the space between its parts. `None` if it nests too deeply.
pub fn compact(json: &str) -> Option<String> {
    let (bytes, mut out, mut depth, mut copied, mut at) = (json.as_bytes(), String::with_capacity(json.len()), 0, 0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => {
                at += 1;
                while let Some(byte) = bytes.get(at).filter(|byte| **byte != b'"') {
                    at += 1 + usize::from(*byte == b'\\');
                }
            }
            b'[' | b'{' if depth == MOST_LEVELS => return None,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b' ' | b'\t' | b'\r' | b'\n' => out.push_str(&json[std::mem::replace(&mut copied, at + 1)..at]),
            _ => {}
        }
        at += 1;
    }
    Some(out + &json[copied..])
}

/// As `compact`, for text that may be no JSON at all.
pub fn parse(text: &str) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(text).ok().and_then(|_| compact(text))
}

pub fn json_text(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
