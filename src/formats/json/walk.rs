//! One pass over a JSON document, without holding more than one of its rows.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Objects, complaint};
use crate::formats::meter::Meter;
use crate::formats::records::{Stopped, check_stop};
use crate::formats::text::{Text, line_feeds, not_text};
use crate::formats::{Findings, Reason, Remark, io_problem};
use crate::values::format::{quoted, some_quoted};
use crate::values::nested::json_text;

/// The path of a whole document.
pub const TOP: &str = "$";
const DEEPEST_SEARCH: usize = 4;

/// One pass over the documents in a text. It takes the rows at a path, or else only notes what there is.
pub struct Walk<'a, 'o> {
    taking: Option<(&'a str, &'a mut Objects<'o>)>,
    stopped: Stopped<'a>,
    pub has_found: bool,
    documents: usize,
    /// The paths of the arrays that could be rows, with whether each has entries, and those of all else.
    pub arrays: Vec<(String, bool)>,
    others: Vec<String>,
    failure: Option<Reason>,
}

impl<'a, 'o> Walk<'a, 'o> {
    pub fn new(taking: Option<(&'a str, &'a mut Objects<'o>)>, stopped: Stopped<'a>) -> Self {
        let (has_found, documents, arrays, others, failure) = Default::default();
        Self { taking, stopped, has_found, documents, arrays, others, failure }
    }

    pub fn through(mut self, text: &Text) -> Result<Self, Reason> {
        let meter = Meter::default();
        let mut reader = serde_json::Deserializer::from_reader(meter.around(text.source.reader(text.start)));
        self.has_found = self.taking.as_ref().is_some_and(|(rows, _)| *rows == TOP);
        while reader.end().is_err() {
            self.documents += 1;
            let place = Place { walk: &mut self, meter: &meter, path: TOP.to_owned(), depth: 0 };
            let read = place.deserialize(&mut reader);
            if text.source.is_cut() && read.is_err() {
                break;
            }
            read.map_err(|error| match self.failure.take() {
                Some(failure) => failure,
                None if error.is_io() => io_problem(error.into()),
                None if error.to_string().starts_with("invalid unicode") => not_text(error.line() as u64, "UTF-8"),
                None => format!("line {} is not JSON: {}", error.line(), complaint(&error)),
            })?;
        }
        Ok(self)
    }

    fn check<E: Error>(&mut self, result: Result<(), Reason>) -> Result<(), E> {
        self.failure = result.and_then(|()| check_stop(self.stopped)).err();
        self.failure.as_ref().map_or(Ok(()), |failure| Err(E::custom(failure)))
    }

    /// The one array of objects that a document wraps, or else the document itself.
    pub fn likeliest(&self, findings: &mut Findings) -> String {
        let is_aside = |path: &str| ["errors", "warnings", "links"].iter().any(|name| path.ends_with(name));
        let rank = |(path, is_filled): &(String, bool)| (!is_aside(path), *is_filled);
        let best = self.arrays.iter().map(rank).max();
        let (likely, unlikely): (Vec<_>, Vec<_>) = self.arrays.iter().partition(|array| Some(rank(array)) == best);
        let likely: Vec<&String> = likely.into_iter().map(|(path, _)| path).collect();
        let others: Vec<&String> = unlikely.into_iter().map(|(path, _)| path).chain(&self.others).collect();
        match likely[..] {
            _ if self.documents > 1 || likely.is_empty() => TOP.to_owned(),
            [rows] => {
                if !others.is_empty() {
                    let message = format!(
                        "The rows are those of {}. Set aside what stands beside them: {}. To keep it all, set rows to \"{TOP}\".",
                        quoted(rows),
                        some_quoted(others)
                    );
                    findings.remarks.push(Remark::note(message).at("rows"));
                }
                rows.clone()
            }
            _ => {
                let message = format!(
                    "The document is read as one row, since it has several lists: {}. For the rows of one, set rows.",
                    some_quoted(likely)
                );
                findings.remarks.push(Remark::warning(message).at("rows"));
                TOP.to_owned()
            }
        }
    }
}

/// The value at one path.
struct Place<'w, 'a, 'o> {
    walk: &'w mut Walk<'a, 'o>,
    meter: &'w Meter,
    path: String,
    depth: usize,
}

impl Place<'_, '_, '_> {
    fn is_rows(&self) -> bool {
        self.walk.taking.as_ref().is_some_and(|(rows, _)| *rows == self.path)
    }

    fn add<E: Error>(&mut self, line: u64, row: &str) -> Result<(), E> {
        let added = self.walk.taking.as_mut().map_or(Ok(()), |(_, objects)| objects.add_json(line, row));
        self.meter.begin_row(self.meter.line());
        self.walk.check(added)
    }

    fn plain_value<E: Error>(self, is_null: bool) -> Result<(), E> {
        self.walk.has_found |= is_null && self.is_rows();
        if self.depth == 0 {
            let reason = format!("line {} has a single value where an object or an array should be", self.meter.line());
            return self.walk.check(Err(reason));
        }
        self.note_other();
        Ok(())
    }

    fn note_other(self) {
        if self.walk.others.len() < 100 {
            self.walk.others.push(self.path);
        }
    }
}

impl<'de> DeserializeSeed<'de> for Place<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! plain_values {
    ($($visit:ident($kind:ty)),*) => {$(
        fn $visit<E: Error>(self, _: $kind) -> Result<(), E> {
            self.plain_value(false)
        }
    )*};
}

impl<'de> Visitor<'de> for Place<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value")
    }

    plain_values!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.plain_value(true)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        if self.is_rows() {
            self.walk.has_found = true;
            while let Some(row) = entries.next_element::<Box<RawValue>>()? {
                self.add(self.meter.line() - line_feeds(row.get().as_bytes()), row.get())?;
            }
            return Ok(());
        }
        let first = entries.next_element::<Box<RawValue>>()?;
        let mut rest = || {
            while first.is_some() && entries.next_element::<IgnoredAny>()?.is_some() {
                self.meter.begin_row(self.meter.line());
                self.walk.check(Ok(()))?;
            }
            Ok(())
        };
        // It counts even if only its start is there.
        let rest = rest();
        match first.as_ref().is_none_or(|first| first.get().starts_with(['{', '['])) && self.walk.arrays.len() < 100 {
            true => self.walk.arrays.push((self.path, first.is_some())),
            false => self.note_other(),
        }
        rest
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        if self.is_rows() {
            let (line, mut row) = (self.meter.line(), Vec::new());
            while let Some((name, value)) = members.next_entry::<String, Box<RawValue>>()? {
                row.push(format!("{}:{}", json_text(&name), value.get()));
            }
            self.walk.has_found = true;
            return self.add(line, &format!("{{{}}}", row.join(",")));
        }
        while let Some(name) = members.next_key::<String>()? {
            let path = if self.depth == 0 { name } else { format!("{}.{name}", self.path) };
            let is_taken_within = self.walk.taking.as_ref().is_some_and(|(rows, _)| rows.starts_with(&path));
            self.meter.begin_row(self.meter.line());
            let inner = Place { walk: self.walk, meter: self.meter, path, depth: self.depth + 1 };
            if is_taken_within || self.depth < DEEPEST_SEARCH {
                members.next_value_seed(inner)?;
            } else {
                members.next_value::<IgnoredAny>().map(|_| inner.note_other())?;
            }
        }
        Ok(())
    }
}
