//! Writes a value into TOML that people also edit, touching only the parts that differ.

use serde_json::{Map, Value as Json};
use toml_edit::{Array, ArrayOfTables, InlineTable, Item, RawString, Table, TableLike, Value};

use super::json::{table_to_json, to_json, value_to_json};

const NEW_LINE: &str = "\n    ";

pub fn set(table: &mut dyn TableLike, key: &str, new: Option<&Json>) {
    let Some(new) = new else { return remove(table, key) };
    let old = table.get_mut(key).filter(|item| !item.is_none());
    match (old, new) {
        (Some(old), _) if to_json(old) == *new => {}
        (Some(Item::Table(old)), Json::Object(new)) => merge_table(old, new),
        (Some(Item::ArrayOfTables(old)), Json::Array(new)) if !new.is_empty() && new.iter().all(Json::is_object) => {
            merge_tables(old, new);
        }
        (Some(Item::Value(old)), _) => merge_value(old, new),
        _ => replace(table, key, to_value(new)),
    }
}

/// As `set`, for one entry of the table under a key. A table that is left empty goes.
pub fn set_entry(table: &mut dyn TableLike, key: &str, entry: &str, new: Option<&Json>) {
    let mut entries = table.get(key).map(to_json).and_then(|old| old.as_object().cloned()).unwrap_or_default();
    match new {
        Some(new) => entries.insert(entry.to_owned(), new.clone()),
        None => entries.shift_remove(entry),
    };
    set(table, key, (!entries.is_empty()).then(|| entries.into()).as_ref());
}

/// Puts a value under a key, keeping the spacing and comment around the old one.
pub fn replace(table: &mut dyn TableLike, key: &str, new: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => overwrite(old, new),
        None => {
            table.remove(key);
            table.insert(key, Item::Value(new));
        }
    }
}

fn overwrite(old: &mut Value, mut new: Value) {
    *new.decor_mut() = old.decor().clone();
    *old = new;
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// Removes a key, and leaves its comments where it stood.
fn remove(table: &mut dyn TableLike, key: &str) {
    let names: Vec<String> =
        table.iter().filter(|(_, item)| item.is_value()).map(|(name, _)| name.to_owned()).collect();
    let above = text(table.key(key).and_then(|key| key.leaf_decor().prefix())).to_owned();
    let Some(Item::Value(removed)) = table.remove(key) else { return };
    let comments =
        above.lines().chain([text(removed.decor().suffix())]).map(str::trim).filter(|line| line.starts_with('#'));
    let comments = comments.collect::<Vec<_>>().join("\n");
    let Some(at) = names.iter().position(|name| name == key).filter(|_| !comments.is_empty()) else { return };
    if let Some(mut next) = names.get(at + 1).and_then(|name| table.key_mut(name)) {
        let own = text(next.leaf_decor().prefix()).to_owned();
        next.leaf_decor_mut().set_prefix(format!("{comments}\n{own}"));
    } else if let Some(Item::Value(previous)) = at.checked_sub(1).and_then(|at| table.get_mut(&names[at])) {
        let own = text(previous.decor().suffix()).to_owned();
        previous.decor_mut().set_suffix(format!("{own}\n{comments}"));
    }
}

fn merge_table(old: &mut dyn TableLike, new: &Map<String, Json>) {
    let gone: Vec<String> = old.iter().map(|(key, _)| key.to_owned()).filter(|key| !new.contains_key(key)).collect();
    gone.iter().for_each(|key| remove(old, key));
    new.iter().for_each(|(key, value)| set(old, key, Some(value)));
}

fn merge_value(old: &mut Value, new: &Json) {
    match (&mut *old, new) {
        (old, _) if value_to_json(old) == *new => {}
        (Value::InlineTable(table), Json::Object(new)) => {
            let same_keys = table.len() == new.len() && new.keys().all(|key| table.contains_key(key));
            merge_table(table, new);
            if !same_keys && !table.to_string().trim().contains('\n') {
                table.fmt();
            }
        }
        (Value::Array(array), Json::Array(new)) => merge_array(array, new),
        _ => overwrite(old, to_value(new)),
    }
}

/// Where two lists differ: the start, and how many entries of each.
fn difference(old: &[Json], new: &[Json]) -> (usize, usize, usize) {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    (start, old.len() - start - end, new.len() - start - end)
}

/// Where two neighbours have changed places, if that is the only difference.
fn swapped(old: &[Json], new: &[Json]) -> Option<usize> {
    let (at, gone, added) = difference(old, new);
    ((gone, added) == (2, 2) && old[at] == new[at + 1] && old[at + 1] == new[at]).then_some(at)
}

fn merge_tables(old: &mut ArrayOfTables, new: &[Json]) {
    let before: Vec<Json> = old.iter().map(|table| table_to_json(table)).collect();
    let (start, gone, added) = difference(&before, new);
    let mut tables: Vec<Table> = old.iter().cloned().collect();
    if let Some(at) = swapped(&before, new) {
        let positions = [tables[at].position(), tables[at + 1].position()];
        tables.swap(at, at + 1);
        tables[at..].iter_mut().zip(positions).for_each(|(table, position)| table.set_position(position));
    }
    let first_position = tables.first().and_then(Table::position);
    tables.splice(start + gone.min(added)..start + gone, vec![Table::new(); added.saturating_sub(gone)]);
    if let Some(first) = tables.first_mut() {
        first.set_position(first_position);
    }
    for (table, new) in tables.iter_mut().zip(new.iter().filter_map(Json::as_object)) {
        merge_table(table, new);
    }
    *old = tables.into_iter().collect();
}

fn merge_array(array: &mut Array, new: &[Json]) {
    let before: Vec<Json> = array.iter().map(value_to_json).collect();
    let one_per_line = array.iter().any(|value| text(value.decor().prefix()).contains('\n'));
    if let Some(at) = swapped(&before, new).filter(|_| one_per_line) {
        let comments = [at, at + 1, at + 2].map(|before| swap_comment_before(array, before, ""));
        let second = array.remove(at + 1);
        array.insert_formatted(at, second);
        for (before, comment) in (at..).zip([0, 2, 1].map(|which| &comments[which])) {
            swap_comment_before(array, before, comment);
        }
        return;
    }
    let (start, gone, added) = difference(&before, new);
    let shared = start + gone.min(added);
    for (old, new) in array.iter_mut().zip(new).take(shared).skip(start) {
        merge_value(old, new);
    }
    // The comment at the end of an entry's line is stored with whatever comes next.
    for _ in added..gone {
        let removed = array.remove(shared);
        swap_comment_before(array, shared, text(removed.decor().prefix()).lines().next().unwrap_or_default());
    }
    for (at, new) in new.iter().enumerate().take(start + added).skip(shared) {
        let comment = swap_comment_before(array, at, "");
        array.insert_formatted(at, to_value(new).decorated(format!("{comment}{NEW_LINE}"), ""));
    }
    if gone != added && !one_per_line {
        lay_out(array);
    }
}

/// Replaces the comment that ends the line before entry `at`, and returns the old one.
fn swap_comment_before(array: &mut Array, at: usize, comment: &str) -> String {
    let before = array.get(at).map_or(Some(array.trailing()), |next| next.decor().prefix());
    let Some((old, rest)) = text(before).split_once('\n') else { return String::new() };
    let (old, new) = (old.to_owned(), format!("{comment}\n{rest}"));
    match array.get_mut(at) {
        Some(next) => next.decor_mut().set_prefix(new),
        None => array.set_trailing(new),
    }
    old
}

/// Several rules get a line each, so that they diff and merge one by one.
fn lay_out(array: &mut Array) {
    array.fmt();
    if array.len() > 1 && array.iter().any(Value::is_inline_table) {
        array.iter_mut().for_each(|value| value.decor_mut().set_prefix(NEW_LINE));
        array.set_trailing_comma(true);
        array.set_trailing("\n");
    }
}

/// Settings as the lines of a package.
pub fn spelt_settings(settings: &Map<String, Json>) -> String {
    settings.iter().map(|(name, value)| format!("{name} = {}", to_value(value))).collect::<Vec<_>>().join("\n")
}

/// A name as a key in a package, which may take quotes.
pub fn spelt_key(name: &str) -> String {
    toml_edit::Key::new(name).to_string()
}

fn to_value(json: &Json) -> Value {
    match json {
        Json::Null => "".into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(entries) => {
            let mut array = entries.iter().map(to_value).collect();
            lay_out(&mut array);
            Value::Array(array)
        }
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| (key, to_value(value))).collect::<InlineTable>().into()
        }
    }
}
