//! The named, typed columns on a wire.

use std::sync::Arc;

use polars::prelude::PlSmallStr;

use super::parse::DateOrder;
use super::{Calc, Type, plain_column};
use crate::spelling::free_name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub kind: Type,
    /// The orders in which its sources took day and month, where some dates could be read the other way.
    pub read_in: Vec<DateOrder>,
    /// Its source took the comma for the decimal mark.
    pub read_with_comma: bool,
}

impl Field {
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self { name: name.into(), kind, read_in: Vec::new(), read_with_comma: false }
    }

    /// The column that holds the values of both.
    pub fn merged_with(&self, other: &Self, kind: Type) -> Self {
        let further = other.read_in.iter().filter(|order| !self.read_in.contains(order));
        let read_in = self.read_in.iter().chain(further).copied().collect();
        Self { name: self.name.clone(), kind, read_in, read_with_comma: self.read_with_comma && other.read_with_comma }
    }

    pub fn polars(&self) -> polars::prelude::Field {
        polars::prelude::Field::new(physical_name(&self.name), self.kind.polars())
    }
}

/// Each wire has one, and most differ little from the one before. So they share what they can.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schema {
    columns: Arc<indexmap::IndexMap<Arc<str>, Arc<Field>>>,
}

impl Schema {
    pub fn get(&self, name: &str) -> Option<&Field> {
        self.columns.get(name).map(Arc::as_ref)
    }

    /// For a name that no user chose: its column, or the only one that differs just in letter case, blanks and signs.
    pub fn get_alike(&self, name: &str) -> Option<&Field> {
        let folded = |name: &str| name.trim().to_lowercase().replace(|sign: char| !sign.is_alphanumeric(), "_");
        let mut alike = self.fields().filter(|own| folded(&own.name) == folded(name));
        self.get(name).or_else(|| alike.next().filter(|_| alike.next().is_none()))
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.get_index_of(name)
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = &Field> + Clone {
        self.columns.values().map(Arc::as_ref)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.keys().map(Arc::as_ref)
    }

    /// Replaces the column of that name where it stands, or adds one.
    pub fn set(&mut self, field: Field) {
        Arc::make_mut(&mut self.columns).insert(field.name.as_str().into(), field.into());
    }

    /// Adds a column, as `name_2` if the name is taken, and returns the name that it got.
    pub fn add(&mut self, name: &str, kind: Type) -> String {
        self.add_like(name, &Field::new("", kind))
    }

    /// As `add`, for a column that only changes its name.
    pub fn add_like(&mut self, name: &str, field: &Field) -> String {
        let name = free_name(name, |name| self.get(name).is_some());
        self.set(Field { name: name.clone(), ..field.clone() });
        name
    }

    pub fn polars(&self) -> polars::prelude::Schema {
        self.fields().map(Field::polars).collect()
    }

    /// Selects every column, in order.
    pub fn columns(&self) -> Vec<Calc> {
        self.names().map(column).collect()
    }
}

impl FromIterator<Field> for Schema {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        Self { columns: Arc::new(fields.into_iter().map(|field| (field.name.as_str().into(), field.into())).collect()) }
    }
}

/// A column's name inside Polars. The prefix leaves every name that starts with `#` free for working columns.
pub fn physical_name(name: &str) -> PlSmallStr {
    ["=", name].concat().into()
}

/// The user's column of that name.
pub fn column(name: &str) -> Calc {
    plain_column(physical_name(name))
}
