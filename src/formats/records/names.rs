//! The names of a file's columns.

use std::collections::HashMap;

use super::Row;
use crate::values::{Schema, Type};

/// What the rows of a header say of each column. A group's name in an upper row holds until the next one.
pub fn header_texts(header: &[Row], width: usize) -> Vec<String> {
    let text = |row: &Row, column: usize| row.cells.get(column).map_or(String::new(), |cell| cell.text.clone());
    let [upper @ .., last] = header else { return vec![String::new(); width] };
    if upper.is_empty() {
        return (0..width).map(|column| text(last, column)).collect();
    }
    let mut parts = vec![Vec::new(); width];
    for row in header {
        let has_merges = row.cells.iter().any(|cell| cell.is_beside);
        let mut group = String::new();
        for (column, parts) in parts.iter_mut().enumerate() {
            let own = text(row, column).trim().to_owned();
            let part = if own.is_empty() && last.has(column) { group } else { own };
            group = if last.has(column) && !has_merges { part.clone() } else { String::new() };
            // A cell that is merged downwards says the same in both rows.
            if !part.is_empty() && parts.last() != Some(&part) {
                parts.push(part);
            }
        }
    }
    parts.into_iter().map(|parts| parts.join(" ")).collect()
}

/// A repeated name gets a number, but never one that makes it another column's own name.
pub fn distinct_names(written: &[String]) -> Vec<String> {
    let mut repeats: HashMap<&str, usize> = written.iter().map(|name| (name.as_str(), 1)).collect();
    let mut schema = Schema::default();
    for (own, number) in written.iter().zip(1..) {
        let mut name = if own.is_empty() { format!("column_{number}") } else { own.clone() };
        while !own.is_empty() && (schema.get(&name).is_some() || name != *own && repeats.contains_key(name.as_str())) {
            name = format!("{own}_{}", repeats.entry(own).and_modify(|count| *count += 1).or_default());
        }
        schema.add(&name, Type::TEXT);
    }
    schema.names().map(str::to_owned).collect()
}
