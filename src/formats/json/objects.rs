//! Rows that come as named members, in any order and with any left out.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;
use std::ops::Range;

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
    next: usize,
    /// The cells of the row in hand, each with its place among the texts.
    row: Vec<(usize, Class, Range<usize>)>,
    texts: String,
    /// Why the row in hand is no row.
    flaw: Option<String>,
}

impl<'a> Objects<'a> {
    pub fn new(out: &'a mut dyn Write, flatten: bool) -> Self {
        let (columns, next, row, texts, flaw) = Default::default();
        Self { tape: TapeWriter::new(out), flatten, columns, next, row, texts, flaw }
    }

    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// `None` is NULL.
    pub fn put(&mut self, name: &str, value: Option<(Class, Cow<str>)>) -> Result<(), Reason> {
        // Most rows have their members in the same order.
        let usual = Some(self.next).filter(|next| self.columns.get_index(*next).is_some_and(|(own, _)| own == name));
        let known = usual.or_else(|| self.columns.get_index_of(name));
        let at = known.unwrap_or_else(|| self.columns.insert_full(name.to_owned(), Column::default()).0);
        self.next = at + 1;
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
        self.row.push((at, class, self.texts.len()..self.texts.len() + text.len()));
        self.texts.push_str(&text);
        Ok(())
    }

    /// `json` is sound and compact.
    pub fn put_json(&mut self, name: &str, json: &str) -> Result<(), Reason> {
        let value = match json.as_bytes().first() {
            Some(b'n') => None,
            Some(b't' | b'f') => Some((Class::Flag, json.into())),
            Some(b'"') if !json.contains('\\') => Some((Class::JsonText, json[1..json.len() - 1].into())),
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
        members.into_iter().try_for_each(|(name, value)| {
            self.put_json(&if prefix.is_empty() { name } else { prefix.to_owned() + &*name }, value.get())
        })
    }

    /// An object gives its members, an array its entries, and anything else is the column `value`.
    pub fn add_json(&mut self, line: u64, json: &str) -> Result<(), Reason> {
        let json = nested::compact(json).ok_or_else(|| limits::too_deep(line))?;
        match json.starts_with('[').then(|| serde_json::from_str::<Vec<&RawValue>>(&json).ok()).flatten() {
            _ if json.starts_with('{') => self.put_members("", &json)?,
            Some(entries) => entries
                .iter()
                .zip(1..)
                .try_for_each(|(entry, at)| self.put_json(&format!("column_{at}"), entry.get()))?,
            None if json == "null" => {}
            None => self.put_json("value", &json)?,
        }
        self.end_row(line, &json)
    }

    pub fn end_row(&mut self, line: u64, text: &str) -> Result<(), Reason> {
        self.row.sort_by_key(|(at, ..)| *at);
        let repeated =
            self.row.windows(2).find(|pair| pair[0].0 == pair[1].0).and_then(|pair| self.columns.get_index(pair[0].0));
        let flaw = self.flaw.take().or(repeated.map(|(name, _)| format!("the row has {} twice", quoted(name))));
        for (at, class, place) in self.row.drain(..).filter(|_| flaw.is_none()) {
            self.tape.cell(at, class, &self.texts[place], false);
        }
        self.next = 0;
        self.texts.clear();
        match flaw {
            Some(flaw) => self.broken_row(line, &flaw, text),
            None => self.tape.end_row(line),
        }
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
