//! Finds the rows in a JSON text: its lines, or a list in its document.

use std::io::{BufRead, Read};

use serde::de::IgnoredAny;

use super::walk::{TOP, Walk};
use super::{Layout, Objects};
use crate::formats::limits::{MOST_ROW_BYTES, too_long};
use crate::formats::records::{Stopped, Taped, check_stop};
use crate::formats::text::{Text, checked, line_feeds};
use crate::formats::{Findings, Reason, Spool, io_problem};
use crate::spelling::suggest;
use crate::values::format::quoted;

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
