//! The columns on a wire.

use super::lineage;
use crate::dtsx::Tried;
use crate::dtsx::markup::Markup;
use crate::dtsx::types::Declared;
use crate::formats::xml::Element;
use crate::spelling::free_name;
use crate::values::{Field, Schema};

#[derive(Clone)]
pub struct Column {
    /// Empty for one that only Flumen has here.
    pub id: String,
    /// No other on the wire has it.
    pub name: String,
    pub declared: Declared,
    /// Its place among the keys that the rows are sorted by, from 1. It is negative if they descend.
    pub sort_key: i64,
    pub comparison: i64,
}

#[derive(Clone, Default)]
pub struct Wire {
    pub port: String,
    pub columns: Vec<Column>,
    /// A source says that the rows are sorted, and nothing shows that they are.
    pub is_only_said_sorted: bool,
}

impl Column {
    /// As an output declares it.
    pub fn of(element: &Element, name: &str) -> Self {
        Self {
            id: lineage(element).to_owned(),
            name: name.to_owned(),
            declared: Declared::of(element),
            sort_key: element.number("sortKeyPosition"),
            comparison: element.number("comparisonFlags"),
        }
    }
}

impl Wire {
    /// The same columns from another port.
    pub fn at(&self, port: impl Into<String>) -> Self {
        Self { port: port.into(), ..self.clone() }
    }

    pub fn free_name(&self, wanted: &str) -> String {
        let wanted = if wanted.is_empty() { "Column" } else { wanted };
        free_name(wanted, |name| self.columns.iter().any(|own| own.name == name))
    }

    /// Adds an output's column, and returns the name that it gets.
    pub fn add(&mut self, element: &Element) -> String {
        self.add_as(element, element.title())
    }

    pub fn add_as(&mut self, element: &Element, wanted: &str) -> String {
        let name = self.free_name(wanted);
        self.columns.push(Column::of(element, &name));
        name
    }

    /// Adds one that SSIS does not have, so that its name is known to be taken.
    pub fn add_own(&mut self, wanted: &str, kind: &str) -> String {
        let (id, name) = (String::new(), self.free_name(wanted));
        self.columns.push(Column {
            id,
            name: name.clone(),
            declared: Declared::named(kind),
            sort_key: 0,
            comparison: 0,
        });
        name
    }

    pub fn by_id(&self, id: &str) -> Option<&Column> {
        self.columns.iter().find(|own| own.id == id && !id.is_empty())
    }

    pub fn schema(&self) -> Schema {
        self.columns.iter().map(|own| Field::new(&*own.name, own.declared.kind)).collect()
    }

    /// The first is the most important.
    pub fn sort_keys(&self) -> Vec<&Column> {
        let mut keys: Vec<&Column> = self.columns.iter().filter(|own| own.sort_key != 0).collect();
        keys.sort_by_key(|own| own.sort_key.unsigned_abs());
        keys
    }
}

/// An input, with what comes in.
#[derive(Clone)]
pub struct Feed<'a> {
    pub element: &'a Element,
    pub wire: Wire,
}

impl<'a> Feed<'a> {
    pub fn listed(&self) -> Vec<&'a Element> {
        self.element.items("inputColumn")
    }

    /// By a lineage id, or by the id of one of the input's own columns.
    pub fn find(&self, id: &str) -> Tried<Column> {
        let own =
            || self.listed().into_iter().find(|own| own.key() == id).and_then(|own| self.wire.by_id(lineage(own)));
        self.wire.by_id(id).or_else(own).cloned().ok_or_else(|| {
            let name = id.rsplit_once("Columns[").map_or(id, |(_, name)| name.trim_end_matches(']'));
            format!("It reads the column {name}, which does not reach it. SSIS would refuse that too.")
        })
    }

    pub fn column(&self, listed: &Element) -> Tried<Column> {
        self.find(lineage(listed))
    }

    /// The column that a property of this element refers to.
    pub fn referred(&self, element: &Element, property: &str) -> Tried<Column> {
        self.find(
            &element
                .reference(property)
                .ok_or_else(|| format!("Its column {} comes from no input column.", element.title()))?,
        )
    }

    /// The name in the file or table for each column that is mapped to one, in the input's order.
    pub fn mapped(&self) -> Tried<Vec<(Column, &'a Element)>> {
        let pairs = self.listed().into_iter().filter_map(|own| Some((own, external(self.element, own)?)));
        pairs.map(|(own, external)| Ok((self.column(own)?, external))).collect()
    }
}

/// The column of the file or table that one of a port's is mapped to.
pub fn external<'a>(port: &'a Element, column: &Element) -> Option<&'a Element> {
    let id = column.get("externalMetadataColumnId")?;
    port.child("externalMetadataColumns")?.children.iter().find(|own| own.key() == id)
}

/// Each column of a source's output, with its name in the file or table.
pub fn named(output: &Element) -> Vec<(&Element, String)> {
    output
        .items("outputColumn")
        .into_iter()
        .map(|own| (own, external(output, own).unwrap_or(own).title().to_owned()))
        .collect()
}
