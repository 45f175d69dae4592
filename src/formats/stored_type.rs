//! A column's Flumen type, for the footer of a file whose own types say less.

use serde::{Deserialize, Serialize};

use crate::values::nested::Nesting;
use crate::values::parse::DateOrder;
use crate::values::{Decimal, Field, Places, Type};

#[derive(Serialize, Deserialize)]
pub struct StoredColumn {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    /// `trimmed` or `quotient`, for a decimal that shows no trailing zeros.
    places: Option<String>,
    read_in: Vec<DateOrder>,
    /// The entries of a list, or the fields of a struct.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inner: Vec<StoredColumn>,
}

const PLACES: [(&str, Places); 2] = [("trimmed", Places::Trimmed), ("quotient", Places::Quotient)];

impl StoredColumn {
    pub fn of(field: &Field) -> Self {
        let places = PLACES.iter().find(|(_, places)| field.kind.exact().is_some_and(|exact| exact.places == *places));
        let inner = match field.kind {
            Type::Nested(Nesting::List(kind)) => vec![Self::of(&Field::new("", *kind))],
            Type::Nested(Nesting::Struct(fields)) => {
                fields.iter().map(|(name, kind)| Self::of(&Field::new(name, *kind))).collect()
            }
            _ => Vec::new(),
        };
        let (name, read_in) = (field.name.clone(), field.read_in.clone());
        Self { name, kind: field.kind.to_string(), places: places.map(|(name, _)| (*name).to_owned()), read_in, inner }
    }

    pub fn field(&self) -> Result<Field, String> {
        let places = PLACES.iter().find(|(name, _)| Some(*name) == self.places.as_deref());
        let inner = self.inner.iter().map(|inner| inner.field().map(|field| (field.name, field.kind)));
        let inner: Vec<(String, Type)> = inner.collect::<Result<_, _>>()?;
        let kind = match (Type::parse(&self.kind), places, &inner[..]) {
            _ if self.kind == Type::Empty.to_string() => Type::Empty,
            (.., [(_, entries)]) if self.kind == "list" => Nesting::List(*entries).kind(),
            (.., [_, ..]) => Nesting::Struct(inner).kind(),
            (Ok(Type::Decimal(decimal)), Some((_, places)), _) => Type::Decimal(Decimal { places: *places, ..decimal }),
            (kind, ..) => kind?,
        };
        Ok(Field { read_in: self.read_in.clone(), ..Field::new(&self.name, kind) })
    }
}
