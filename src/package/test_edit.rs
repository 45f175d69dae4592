//! The changes to a package's tests, and how they follow its nodes, outputs, parameters and columns.

use std::collections::HashMap;

use serde_json::{Map, Value as Json};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::json::to_json;
use super::sections::{existing, existing_in, rename, section};
use super::test::{EXPECT, GIVEN};
use super::{Port, inner_name, merge, whole_name};

#[derive(Clone, Debug, PartialEq)]
pub enum TestEdit {
    /// `test` is all that its section holds.
    Add { name: String, test: Map<String, Json> },
    /// `None` removes it.
    Rename { from: String, to: Option<String> },
    /// Replaces the rows that a test expects at a port, which is named as the test names it.
    Expect { test: String, port: Port, data: String },
    /// A node or a named output of the edited level has another name. With `None`, it is gone, and so is a test that
    /// expects nothing else.
    Follow { from: Port, to: Option<Port> },
    /// The columns at a port of the edited level have new names.
    FollowColumns { port: Port, renames: HashMap<String, String> },
}

impl TestEdit {
    pub(super) fn apply(&self, toml: &mut DocumentMut, inside: &[String]) -> Result<(), String> {
        let whole = |port: &Port| Port::new(&whole_name(inside, &port.node), &port.output);
        match self {
            Self::Add { name, test } => {
                let (test, is_inline) = (as_sections(test, 2), toml.get("tests").is_some_and(Item::is_value));
                let test = if is_inline { toml_edit::value(test.into_inline_table()) } else { Item::Table(test) };
                free_name(section(toml, "tests")?, name)?.insert(name, test);
            }
            Self::Rename { from, to: None } => drop(section(toml, "tests")?.remove(from)),
            Self::Rename { from, to: Some(to) } => rename(free_name(section(toml, "tests")?, to)?, from, to),
            Self::Expect { test, port, data } => {
                let expect = existing_in(section(toml, "tests")?, test).and_then(|test| existing_in(test, EXPECT));
                set_data(expect.ok_or_else(|| format!("There is no test \"{test}\"."))?, &port.to_string(), data);
            }
            Self::Follow { from, to } => follow(toml, &whole(from), to.as_ref().map(whole).as_ref()),
            Self::FollowColumns { port, renames } => {
                let key = whole(port).to_string();
                each_section(toml, &[GIVEN, EXPECT], |entries| rename_columns(entries, &key, renames));
            }
        }
        Ok(())
    }
}

/// `None` takes the parameter out of the tests.
pub(super) fn follow_parameter(toml: &mut DocumentMut, from: &str, to: Option<&str>) {
    each_section(toml, &["parameters"], |parameters| match to {
        Some(to) => rename(parameters, from, to),
        None => merge::set(parameters, from, None),
    });
}

fn free_name<'a>(tests: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike, String> {
    match name {
        _ if name.trim().is_empty() => Err("A name cannot be empty.".to_owned()),
        _ if tests.contains_key(name) => Err(format!("Another test is called \"{name}\".")),
        _ => Ok(tests),
    }
}

/// Rows read best under a heading of their own, so the tables of the first levels are not written inline.
fn as_sections(entries: &Map<String, Json>, levels: usize) -> Table {
    let mut table = Table::new();
    table.set_implicit(true);
    for (key, value) in entries {
        match value.as_object().filter(|_| levels > 0) {
            Some(inner) => drop(table.insert(key, Item::Table(as_sections(inner, levels - 1)))),
            None => merge::set(&mut table, key, Some(value)),
        }
    }
    table
}

fn each_section(toml: &mut DocumentMut, names: &[&str], mut change: impl FnMut(&mut dyn TableLike)) {
    let tests = existing(toml, "tests").into_iter().flat_map(|tests| tests.iter_mut());
    for test in tests.filter_map(|(_, test)| test.as_table_like_mut()) {
        names.iter().for_each(|name| existing_in(test, name).into_iter().for_each(&mut change));
    }
}

fn follow(toml: &mut DocumentMut, from: &Port, to: Option<&Port>) {
    let expecting = |toml: &mut DocumentMut| -> Vec<String> {
        let expects = |test: &Item| test.get(EXPECT).and_then(Item::as_table_like).is_some_and(|all| !all.is_empty());
        let tests = existing(toml, "tests").into_iter().flat_map(|tests| tests.iter());
        tests.filter(|(_, test)| expects(test)).map(|(name, _)| name.to_owned()).collect()
    };
    let before = expecting(toml);
    each_section(toml, &[GIVEN, EXPECT], |entries| {
        for key in Vec::from_iter(entries.iter().map(|(key, _)| key.to_owned())) {
            match (moved(&Port::parse(&key), from, to.unwrap_or(from)), to) {
                (Some(new), Some(_)) => rename(entries, &key, &new.to_string()),
                (Some(_), None) => drop(entries.remove(&key)),
                (None, _) => {}
            }
        }
    });
    let after = expecting(toml);
    for emptied in before.iter().filter(|name| !after.contains(name)) {
        existing(toml, "tests").map(|tests| tests.remove(emptied));
    }
}

/// What a port is called after the change, if that touches it.
fn moved(port: &Port, from: &Port, to: &Port) -> Option<Port> {
    if !from.output.is_empty() {
        return (port == from).then(|| to.clone());
    }
    match port.node.strip_prefix(&from.node).filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => Some(Port::new(&format!("{}{rest}", to.node), &port.output)),
        // An output node is also an output of the node that holds it.
        None => to
            .node
            .strip_prefix(&inner_name(&port.node, ""))
            .filter(|_| inner_name(&port.node, &port.output) == from.node)
            .map(|output| Port::new(&port.node, output)),
    }
}

fn set_data(entries: &mut dyn TableLike, key: &str, data: &str) {
    match existing_in(entries, key) {
        Some(entry) => merge::set(entry, "data", Some(&data.into())),
        None => merge::set(entries, key, Some(&data.into())),
    }
}

fn rename_columns(entries: &mut dyn TableLike, key: &str, renames: &HashMap<String, String>) {
    let data = entries.get(key).and_then(|entry| entry.get("data").unwrap_or(entry).as_str());
    let Some(data) = data.map(|data| with_header(data, renames)) else { return };
    set_data(entries, key, &data);
    let Some(entry) = existing_in(entries, key) else { return };
    if let Some(Json::Object(types)) = entry.get("types").map(to_json) {
        let renamed = types.into_iter().map(|(name, kind)| (renames.get(&name).cloned().unwrap_or(name), kind));
        merge::set(entry, "types", Some(&renamed.collect()));
    }
}

/// The rows with new names in their first line. All else stays as it is typed.
fn with_header(data: &str, renames: &HashMap<String, String>) -> String {
    let mut rest = data.trim_start_matches(['\r', '\n']);
    let mut text = data[..data.len() - rest.len()].to_owned();
    loop {
        let (has_quotes, mut is_inside) = (rest.starts_with('"'), false);
        let end = rest.find(|sign| {
            is_inside ^= has_quotes && sign == '"';
            !is_inside && matches!(sign, ',' | '\r' | '\n')
        });
        let (field, after) = rest.split_at(end.unwrap_or(rest.len()));
        let unquoted = field.strip_prefix('"').and_then(|field| field.strip_suffix('"'));
        match renames.get(&unquoted.map_or(field.trim().to_owned(), |name| name.replace("\"\"", "\""))) {
            Some(new) if new.contains([',', '"', '\r', '\n']) || new.trim() != new => {
                text.extend(["\"", &new.replace('"', "\"\""), "\""])
            }
            new => text.push_str(new.map_or(field, String::as_str)),
        }
        let Some(next) = after.strip_prefix(',') else { return text + after };
        text.push(',');
        rest = next;
    }
}
