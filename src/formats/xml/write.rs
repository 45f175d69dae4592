//! Rows as elements. NULL is `xsi:nil`, and a list repeats its element.

use std::fmt::Write;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::{ATTRIBUTE, HINT, TEXT, is_literal};
use crate::formats::json::{Members, push_value};
use crate::formats::{TextFile, Trouble};
use crate::values::Table;

pub struct Writer {
    pub root: String,
    pub row: String,
    /// For each column, whether it is an attribute.
    pub are_attributes: Vec<bool>,
    /// Some column has lists or structs.
    pub is_nested: bool,
}

/// Text for an element or an attribute. The error is a character that XML has no way to hold.
pub fn escaped(text: &str) -> Result<String, char> {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            '"' => out += "&quot;",
            '\t' | '\n' | '\r' => _ = write!(out, "&#{};", u32::from(character)),
            ..' ' | '\u{fffe}' | '\u{ffff}' => return Err(character),
            _ => out.push(character),
        }
    }
    Ok(out)
}

/// The reason, for a character that [`escaped`] has refused.
pub fn cannot_hold(character: char) -> String {
    format!("XML cannot hold the character U+{:04X}", u32::from(character))
}

/// With what a name cannot hold as in `unit_x0020_price`, which is how SQL Server and .NET write it.
pub fn name(text: &str) -> String {
    let mut out = String::new();
    for (at, character) in text.char_indices() {
        let is_letter = character.is_alphabetic()
            && matches!(character, ..'\u{80}' | '\u{c0}'..'\u{2000}' | '\u{3041}'..='\u{d7a3}');
        let is_allowed = match character {
            '_' => !text[at..].starts_with("_x"),
            'x' if at == 0 => !text.starts_with("xmlns"),
            _ => is_letter || at > 0 && matches!(character, '0'..='9' | '-' | '.'),
        };
        let _ = match u32::from(character) {
            _ if is_allowed => write!(out, "{character}"),
            code @ ..=0xFFFF => write!(out, "_x{code:04X}_"),
            code => write!(out, "_x{code:08X}_"),
        };
    }
    if out.is_empty() { "_".to_owned() } else { out }
}

/// A JSON value that is not nested, or one that has to be text all the same.
fn text_of(json: &str) -> Result<String, char> {
    escaped(&serde_json::from_str::<String>(json).unwrap_or_else(|_| json.to_owned()))
}

fn attribute(own: &str, json: &str, out: &mut String) -> Result<(), char> {
    if json != "null" {
        out.extend([" ", own, "=\"", &text_of(json)?, "\""]);
    }
    Ok(())
}

/// Where a value stands.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Column,
    Field,
    Entry,
    OnlyEntry,
}

fn element(own: &str, json: &str, role: Role, out: &mut String) -> Result<(), char> {
    let (entries, is_entry) = (
        serde_json::from_str::<Vec<&RawValue>>(if json.starts_with('[') { json } else { "[]" }).unwrap_or_default(),
        matches!(role, Role::Entry | Role::OnlyEntry),
    );
    if !entries.is_empty() && !is_entry {
        let role = if entries.len() == 1 { Role::OnlyEntry } else { Role::Entry };
        return entries.iter().try_for_each(|entry| element(own, entry.get(), role, out));
    }
    let hints = [
        ("entry", role == Role::OnlyEntry),
        ("empty", json == "[]"),
        ("list", !entries.is_empty()),
        ("struct", json == "{}"),
        ("text", role != Role::Column && json.starts_with('"') && is_literal(&json[1..json.len() - 1])),
    ];
    let hints: Vec<&str> = hints.into_iter().filter(|(_, applies)| *applies).map(|(word, _)| word).collect();
    out.extend(["<", own]);
    out.extend((!hints.is_empty()).then(|| format!(" {HINT}=\"{}\"", hints.join(" "))));
    if json == "null" || json == "[]" {
        out.push_str(if json == "null" { " xsi:nil=\"true\"/>" } else { "/>" });
        return Ok(());
    }
    match json.starts_with('{').then(|| serde_json::from_str(json).ok()).flatten() {
        Some(Members(members)) => {
            let attributes = members.iter().filter_map(|(key, value)| Some((key.strip_prefix(ATTRIBUTE)?, value)));
            attributes.into_iter().try_for_each(|(key, value)| attribute(&name(key), value.get(), out))?;
            out.push('>');
            for (key, value) in members.iter().filter(|(key, _)| !key.starts_with(ATTRIBUTE)) {
                match value.get() {
                    "null" if key == TEXT => {}
                    json if key == TEXT => out.push_str(&text_of(json)?),
                    json => element(&name(key), json, Role::Field, out)?,
                }
            }
        }
        None if json.starts_with('[') => {
            out.push('>');
            entries.iter().try_for_each(|entry| element("item", entry.get(), Role::Entry, out))?;
        }
        None => out.extend([">", &text_of(json)?]),
    }
    out.extend(["</", own, ">"]);
    Ok(())
}

impl Writer {
    pub fn file(self) -> TextFile {
        let (root, instance) = (name(&self.root), "http://www.w3.org/2001/XMLSchema-instance");
        let own = if self.is_nested { " xmlns:flumen=\"urn:flumen\"" } else { "" };
        let start = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{root} xmlns:xsi=\"{instance}\"{own}>\n");
        let (end, encode) = (format!("</{root}>\n"), Arc::new(move |rows: &Table| Ok(self.rows(rows)?.into_bytes())));
        TextFile { start: start.into(), between: b"", end: end.into(), encode, extension: "xml" }
    }

    fn rows(&self, table: &Table) -> Result<String, Trouble> {
        let (columns, own) = (table.cells()?, name(&self.row));
        let names: Vec<(&str, String)> = table.schema.names().map(|column| (column, name(column))).collect();
        let (mut out, mut children, mut json) = (String::new(), String::new(), String::new());
        for row in 0..table.height() {
            out.extend(["  <", &own]);
            children.clear();
            for ((cells, (column, name)), is_attribute) in columns.iter().zip(&names).zip(&self.are_attributes) {
                json.clear();
                push_value(cells, row, &mut json);
                let written = if *is_attribute {
                    attribute(name, &json, &mut out)
                } else {
                    element(name, &json, Role::Column, &mut children)
                };
                written.map_err(|character| Trouble::value(row, column, cannot_hold(character)))?;
            }
            if children.is_empty() { out.push_str("/>\n") } else { out.extend([">", &children, "</", &own, ">\n"]) }
        }
        Ok(out)
    }
}
