//! Rows that come as named members, in any order and with any left out.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::shape::Shape;
use crate::formats::records::{Tape, TapeWriter, Taped};
use crate::formats::{Findings, Reason, Source, limits};
use crate::values::format::quoted;
use crate::values::guess::Class;
use crate::values::{Type, nested};

/// Those of an object as they are written, a repeated name too.
pub struct Members<'a>(pub Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[derive(Default)]
struct Column {
    shape: Shape,
    has_plain_value: bool,
}

pub struct Objects<'a> {
    tape: TapeWriter<'a>,
    /// The members of an inner object become columns of their own.
    flatten: bool,
    columns: IndexMap<String, Column>,
    row: Vec<(usize, Class, String)>,
    /// Why the row in hand is no row.
    flaw: Option<String>,
}

impl<'a> Objects<'a> {
    pub fn new(out: &'a mut dyn Write, flatten: bool) -> Self {
        Self { tape: TapeWriter::new(out), flatten, columns: IndexMap::new(), row: Vec::new(), flaw: None }
    }

    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// `None` is NULL.
    pub fn put(&mut self, name: &str, value: Option<(Class, Cow<str>)>) -> Result<(), Reason> {
        let at = self
            .columns
            .get_index_of(name)
            .unwrap_or_else(|| self.columns.insert_full(name.to_owned(), Column::default()).0);
        if self.columns.len() > limits::MOST_COLUMNS {
            return Err(format!(
                "its rows have more than {} different names, which is the limit for columns",
                limits::MOST_COLUMNS
            ));
        }
        let Some((class, text)) = value else { return Ok(()) };
        match class {
            Class::Nested => self.columns[at].shape.observe(&text),
            _ => self.columns[at].has_plain_value = true,
        }
        self.row.push((at, class, text.into_owned()));
        Ok(())
    }

    /// `json` is sound and compact.
    pub fn put_json(&mut self, name: &str, json: &str) -> Result<(), Reason> {
        let value = match json.as_bytes().first() {
            Some(b'n') => None,
            Some(b't' | b'f') => Some((Class::Flag, json.into())),
            Some(b'"') => match serde_json::from_str::<String>(json) {
                Ok(text) => Some((Class::JsonText, text.into())),
                Err(_) => {
                    self.flaw = Some(format!("the text of {} is not valid Unicode", quoted(name)));
                    None
                }
            },
            Some(b'{') if self.flatten && json != "{}" => return self.put_members(&format!("{name}."), json),
            Some(b'{' | b'[') => Some((Class::Nested, json.into())),
            _ => Some((Class::Number, json.into())),
        };
        self.put(name, value)
    }

    fn put_members(&mut self, prefix: &str, object: &str) -> Result<(), Reason> {
        let Ok(Members(members)) = serde_json::from_str(object) else {
            self.flaw = Some("a name is not valid Unicode".to_owned());
            return Ok(());
        };
        members.into_iter().try_for_each(|(name, value)| self.put_json(&format!("{prefix}{name}"), value.get()))
    }

    /// An object gives its members, an array its entries, and anything else is the column `value`.
    pub fn add_json(&mut self, line: u64, json: &str) -> Result<(), Reason> {
        let json = nested::compact(json).ok_or_else(|| limits::too_deep(line))?;
        match serde_json::from_str::<Vec<&RawValue>>(&json) {
            _ if json.starts_with('{') => self.put_members("", &json)?,
            Ok(entries) => entries
                .iter()
                .zip(1..)
                .try_for_each(|(entry, at)| self.put_json(&format!("column_{at}"), entry.get()))?,
            Err(_) if json == "null" => {}
            Err(_) => self.put_json("value", &json)?,
        }
        self.end_row(line, &json)
    }

    pub fn end_row(&mut self, line: u64, text: &str) -> Result<(), Reason> {
        let mut row = std::mem::take(&mut self.row);
        row.sort_by_key(|(at, ..)| *at);
        let repeated =
            row.windows(2).find(|pair| pair[0].0 == pair[1].0).and_then(|pair| self.columns.get_index(pair[0].0));
        if let Some(flaw) = self.flaw.take().or(repeated.map(|(name, _)| format!("the row has {} twice", quoted(name))))
        {
            return self.broken_row(line, &flaw, text);
        }
        row.iter().for_each(|(at, class, text)| self.tape.cell(*at, *class, text, false));
        self.tape.end_row(line)
    }

    pub fn broken_row(&mut self, line: u64, reason: &str, text: &str) -> Result<(), Reason> {
        self.tape.broken_row(line, reason, text)
    }

    /// Gives what makes the whole tape of its source.
    pub fn finish(self, findings: Findings) -> impl FnOnce(Source) -> Taped + use<> {
        let parents: std::collections::HashSet<&str> =
            self.columns.keys().flat_map(|name| name.match_indices('.').map(|(at, _)| &name[..at])).collect();
        let columns = self.columns.iter().map(|(name, column)| {
            let kind = Some(column.shape.kind()).filter(|kind| kind.is_nested());
            // An object that is NULL in some rows would leave a column of its own name beside its members.
            let is_spare = self.flatten && parents.contains(&**name);
            (name.clone(), kind.map(|kind| if column.has_plain_value { Type::JSON } else { kind }), is_spare)
        });
        let (tape, columns) = (Tape { columns: 0..self.columns.len(), ..Tape::default() }, Some(columns.collect()));
        move |source| Taped { source, tape, columns, filled: Vec::new(), findings }
    }
}
