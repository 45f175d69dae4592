//! Finds the rows in a JSON text, without holding more than one of them.

use std::fmt;
use std::io::{BufRead, Read};

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Layout, Objects};
use crate::formats::limits::{MOST_ROW_BYTES, too_long};
use crate::formats::meter::Meter;
use crate::formats::records::{Stopped, Taped, check_stop};
use crate::formats::text::{Text, checked, line_feeds, not_text};
use crate::formats::{Findings, Reason, Remark, Spool, io_problem};
use crate::spelling::suggest;
use crate::values::format::{quoted, some_quoted};
use crate::values::nested::json_text;

/// The path of a whole document.
const TOP: &str = "$";
const DEEPEST_SEARCH: usize = 4;

#[derive(Clone, Debug)]
pub struct Wanted {
    pub layout: Option<Layout>,
    /// The file's name says that it has lines, which its content may still belie.
    pub is_named_lines: bool,
    /// The names that lead to the rows, with dots between them.
    pub rows: Option<String>,
    pub flatten: bool,
}

pub fn tape(text: &Text, wanted: &Wanted, spool: &Spool, stopped: Stopped) -> Result<Taped, Reason> {
    let layout = wanted.layout.map_or_else(|| shown_layout(text, wanted.is_named_lines, stopped), Ok)?;
    let mut findings = Findings { is_partial: text.source.is_cut(), ..Findings::default() };
    findings.detected.push(("layout", if layout == Layout::Lines { "lines" } else { "document" }.into()));
    let rows = match &wanted.rows {
        Some(rows) => rows.trim_start_matches("$.").to_owned(),
        None if layout == Layout::Lines || !text.opening(4096)?.trim_ascii_start().starts_with(b"{") => TOP.to_owned(),
        None => {
            let rows = Walk::new(None, stopped).through(text)?.likeliest(&mut findings);
            findings.note_early_choice(&rows);
            rows
        }
    };
    findings.detected.push(("rows", rows.clone().into()));
    let (source, taped) = spool.add(|out| {
        let mut objects = Objects::new(out, wanted.flatten);
        if layout == Layout::Lines && rows == TOP {
            read_lines(text, &mut objects, stopped)?;
        } else if !Walk::new(Some((&rows, &mut objects)), stopped).through(text)?.has_found {
            let arrays = Walk::new(None, stopped).through(text)?.arrays;
            let advice = suggest(&rows, arrays.iter().map(|(path, _)| &**path));
            return Err(format!("it has nothing at {}. Check rows.{}", quoted(&rows), advice));
        }
        Ok(objects.finish(findings))
    })?;
    Ok(taped(source))
}

/// The next line that is not blank, without its end.
fn next_line(reader: &mut impl BufRead, line: &mut u64) -> Result<Option<Vec<u8>>, Reason> {
    loop {
        let mut bytes = Vec::new();
        *line += 1;
        match reader.by_ref().take(MOST_ROW_BYTES as u64 + 1).read_until(b'\n', &mut bytes).map_err(io_problem)? {
            0 => return Ok(None),
            length if length > MOST_ROW_BYTES => return Err(too_long(*line)),
            _ if bytes.trim_ascii().is_empty() => {}
            _ => return Ok(Some(bytes.trim_ascii().to_vec())),
        }
    }
}

/// It is lines if the first is a whole value and more follows. No line can be as long as a document may.
fn shown_layout(text: &Text, is_named_lines: bool, stopped: Stopped) -> Result<Layout, Reason> {
    let (mut reader, mut line) = (text.source.reader(text.start), 0);
    let first = next_line(&mut reader, &mut line).ok().flatten();
    let is_lines = match first.filter(|first| serde_json::from_slice::<IgnoredAny>(first).is_ok()) {
        Some(first) => is_named_lines && !first.starts_with(b"[") || next_line(&mut reader, &mut line)?.is_some(),
        None if is_named_lines && text.source.is_cut() => return Err("more of it is needed".to_owned()),
        None => is_named_lines && Walk::new(None, stopped).through(text).is_err(),
    };
    Ok(if is_lines { Layout::Lines } else { Layout::Document })
}

fn read_lines(text: &Text, objects: &mut Objects, stopped: Stopped) -> Result<(), Reason> {
    let (mut reader, mut line, mut first_fault) = (text.source.reader(text.start), 0, None);
    while let Some(bytes) = next_line(&mut reader, &mut line)? {
        check_stop(stopped)?;
        if text.source.is_cut() && reader.fill_buf().map_err(io_problem)?.is_empty() {
            break;
        }
        let row = checked(&bytes, line, line_feeds)?;
        match serde_json::from_str::<IgnoredAny>(row).map_err(|error| complaint(&error)) {
            Ok(_) => objects.add_json(line, row)?,
            Err(why) => {
                objects.broken_row(line, &format!("the line is not JSON: {why}"), row)?;
                first_fault.get_or_insert(format!("line {line} is not JSON: {why}"));
            }
        }
    }
    first_fault.filter(|_| !objects.has_columns()).map_or(Ok(()), Err)
}

pub fn complaint(error: &serde_json::Error) -> String {
    let whole = error.to_string();
    let what = whole.rsplit_once(" at line ").map_or(&*whole, |(what, _)| what);
    if error.is_eof() { "it ends too early".to_owned() } else { format!("{what} at character {}", error.column()) }
}

/// One pass over the documents in a text. It takes the rows at a path, or else only notes what there is.
struct Walk<'a, 'o> {
    taking: Option<(&'a str, &'a mut Objects<'o>)>,
    stopped: Stopped<'a>,
    has_found: bool,
    documents: usize,
    /// The paths of the arrays that could be rows, with whether each has entries, and those of all else.
    arrays: Vec<(String, bool)>,
    others: Vec<String>,
    failure: Option<Reason>,
}

impl<'a, 'o> Walk<'a, 'o> {
    fn new(taking: Option<(&'a str, &'a mut Objects<'o>)>, stopped: Stopped<'a>) -> Self {
        let (has_found, documents, arrays, others, failure) = Default::default();
        Self { taking, stopped, has_found, documents, arrays, others, failure }
    }

    fn through(mut self, text: &Text) -> Result<Self, Reason> {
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
    fn likeliest(&self, findings: &mut Findings) -> String {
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
