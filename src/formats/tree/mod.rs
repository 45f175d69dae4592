//! One JSON or XML document in memory. Both have the same shape here, so one path syntax serves both.

mod json;
mod outline;
mod path;

use std::borrow::Cow;

use polars::prelude::PlIndexMap;

pub use outline::{Outline, Typing};
pub use path::{Path, Picked, Spot, Step};

use super::Reason;
pub use super::xml::TEXT;
use crate::values::format::Cells;
use crate::values::guess::Class;

pub type Fields = PlIndexMap<String, Tree>;
/// A value as text, and what its document says that it is.
pub type Cell<'a> = (Cow<'a, str>, Class);

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Tree {
    #[default]
    Null,
    Flag(bool),
    /// As it is written, so that no digit is lost.
    Number(String),
    Text(String),
    /// XML's text, which could stand for any type.
    Markup(String),
    List(Vec<Tree>),
    Record(Fields),
    /// An XML element that has more than text. Attributes are `@name`, and its own text is `#text`.
    /// With it go the full names of the members whose prefix is left out.
    Element(Fields, Box<[String]>),
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The name of XML's root element, which is the tree.
    pub root: Option<String>,
    pub tree: Tree,
}

impl Document {
    /// JSON or XML, as its first character says. Blank text is NULL.
    pub fn parse(text: &str) -> Result<Self, Reason> {
        let text = text.trim_start_matches('\u{feff}');
        match text.trim_start().chars().next() {
            None => Ok(Self::default()),
            Some('<') => super::xml::document(text),
            Some(_) => Ok(Self { root: None, tree: json::parse(text)? }),
        }
    }
}

impl Tree {
    /// A column's value as JSON would have it: dates in ISO form, and decimals with all their digits.
    pub fn of_cell(cells: &Cells, row: usize) -> Result<Self, Reason> {
        let mut text = String::new();
        if cells.kind().is_text() {
            return Ok(cells.text(row).map_or(Self::Null, Self::Text));
        }
        super::json::push_value(cells, row, &mut text);
        json::parse(&text)
    }

    pub fn fields(&self) -> Option<&Fields> {
        if let Self::Record(fields) | Self::Element(fields, _) = self { Some(fields) } else { None }
    }

    pub fn is_xml(&self) -> bool {
        match self {
            Self::List(entries) => entries.iter().any(Self::is_xml),
            other => matches!(other, Self::Markup(_) | Self::Element(..)),
        }
    }

    /// With the name that it has here. XML's names are found with or without a prefix.
    pub fn member(&self, name: &str) -> Option<(&str, &Self)> {
        let found = match self {
            Self::Markup(_) if name == TEXT => return Some((TEXT, self)),
            Self::Element(fields, full) if full.iter().any(|own| own == name) => {
                fields.get_key_value(&*super::xml::without_prefix(name))
            }
            other => other.fields()?.get_key_value(name),
        };
        found.map(|(name, tree)| (name.as_str(), tree))
    }

    /// `None` for NULL. An element stands for its text, unless it holds nothing but other elements.
    pub fn cell(&self) -> Option<Cell<'_>> {
        Some(match self {
            Self::Null => return None,
            Self::Flag(flag) => (if *flag { "true" } else { "false" }.into(), Class::Flag),
            Self::Number(text) => (text.into(), Class::Number),
            Self::Text(text) => (text.into(), Class::JsonText),
            Self::Markup(text) => (text.into(), Class::Quoted),
            Self::Element(fields, _) if let Some(own) = fields.get(TEXT) => return own.cell(),
            Self::Element(fields, _) if fields.keys().all(|name| name.starts_with('@')) => ("".into(), Class::Quoted),
            _ => (self.json().into(), Class::Nested),
        })
    }

    /// Compact.
    pub fn json(&self) -> String {
        let mut text = String::new();
        json::write(self, &mut text);
        text
    }
}
