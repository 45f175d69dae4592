//! Rows as a terminal or another program wants them.

use unicode_width::UnicodeWidthStr;

use crate::flow::Done;
use crate::formats::csv::Writer;
use crate::formats::json;
use crate::values::Table;
use crate::values::format::one_line;

pub const WIDEST_CELL: usize = 60;

/// Columns of text, lined up left or right.
pub fn aligned(rows: &[Vec<String>], to_the_right: &[bool]) -> String {
    let width = |at: usize| rows.iter().map(|row| row[at].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..to_the_right.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(to_the_right).map(|((cell, width), right)| {
            let gap = " ".repeat(width - cell.width());
            if *right { gap + cell.as_str() } else { format!("{cell}{gap}") }
        });
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// NULL is told apart from the texts that could be taken for it.
pub fn cell(text: Option<&str>) -> String {
    match text {
        None => "NULL".to_owned(),
        Some(text @ ("" | "NULL")) => format!("\"{text}\""),
        Some(text) => one_line(text, WIDEST_CELL),
    }
}

pub fn grid(table: &Table) -> Done<String> {
    let (columns, fields) = (table.cells()?, table.schema.fields());
    let mut rows = vec![
        fields.clone().map(|field| one_line(&field.name, WIDEST_CELL)).collect(),
        fields.clone().map(|field| field.kind.to_string()).collect(),
    ];
    for row in 0..table.height() {
        rows.push(columns.iter().map(|cells| cell(cells.text(row).as_deref())).collect());
    }
    Ok(aligned(&rows, &fields.map(|field| field.kind.is_number()).collect::<Vec<_>>()))
}

pub fn csv(table: &Table) -> Done<String> {
    let writer = Writer::default();
    Ok(writer.header(&table.schema) + &*writer.rows(table)?)
}

pub fn json(table: &Table) -> Done<String> {
    let objects = json::objects(table, json::Layout::Document)?;
    Ok(format!("[{objects}{}]\n", if objects.is_empty() { "" } else { "\n" }))
}
