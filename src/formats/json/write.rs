//! Rows as JSON objects. Decimals are written with all their digits, as plain numbers, and dates in ISO form.

use std::sync::Arc;

use polars::prelude::PolarsResult;

use super::Layout;
use crate::formats::TextFile;
use crate::values::format::Cells;
use crate::values::nested::json_text;
use crate::values::{Table, Type};

pub fn push_value(cells: &Cells, row: usize, out: &mut String) {
    let (start, kind) = (out.len(), cells.kind());
    if cells.write(row, out).is_none() {
        out.push_str("null");
    } else if !kind.is_number() && !kind.is_nested() && kind != Type::Boolean {
        let text = out.split_off(start);
        out.push_str(&json_text(&if kind.has_date() { text.replacen(' ', "T", 1) } else { text }));
    }
}

/// Each on a line of its own. In an array, that is a new line, and there are commas between them.
pub fn objects(table: &Table, layout: Layout) -> PolarsResult<String> {
    let (columns, names): (_, Vec<String>) = (table.cells()?, table.schema.names().map(json_text).collect());
    let (mut out, is_array) = (String::new(), layout == Layout::Document);
    let (comma, colon) = if is_array { (", ", ": ") } else { (",", ":") };
    for row in 0..table.height() {
        out += if !is_array {
            "{"
        } else if row == 0 {
            "\n  {"
        } else {
            ",\n  {"
        };
        for (at, (name, cells)) in names.iter().zip(&columns).enumerate() {
            out.extend([if at == 0 { "" } else { comma }, name, colon]);
            push_value(cells, row, &mut out);
        }
        out += if is_array { "}" } else { "}\n" };
    }
    Ok(out)
}

pub fn file(layout: Layout) -> TextFile {
    let [start, between, end, extension] =
        if layout == Layout::Lines { ["", "", "", "jsonl"] } else { ["[", ",", "\n]\n", "json"] };
    let encode = Arc::new(move |rows: &Table| Ok(objects(rows, layout)?.into_bytes()));
    TextFile { start: start.into(), between: between.as_bytes(), end: end.into(), encode, extension }
}
