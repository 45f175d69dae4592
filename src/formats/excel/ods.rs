//! What Calamine does not tell of an ods file: its merged cells, its database ranges, and how much room it will take.

use std::collections::HashMap;

use super::{Area, Named};
use crate::formats::packed::{Archive, zip_problem};
use crate::formats::xml::{Event, Tag, walk};
use crate::formats::{Reason, limits};

#[derive(Default)]
pub struct Layout {
    pub merges: HashMap<String, Vec<Area>>,
    pub tables: Vec<(String, Named)>,
}

fn count(tag: &Tag, name: &str) -> u32 {
    tag.get(name).and_then(|count| count.parse().ok()).unwrap_or(1).max(1)
}

pub fn layout(archive: &mut Archive) -> Result<Layout, Reason> {
    let (mut layout, mut sheet) = (Layout::default(), String::new());
    // The rows of the row in hand, the next column, and the reach of this sheet's values.
    let (mut rows, mut column, mut width, mut earlier_cells, mut cells) = (0..0_u32, 0_u32, 0, 0, 0);
    walk(archive.by_name("content.xml").map_err(zip_problem)?, |event| {
        let Event::Open(tag) = event else { return Ok(false) };
        match &*tag.name {
            "table:table" => {
                (sheet, rows, width, earlier_cells) = (tag.get("name").unwrap_or_default().to_owned(), 0..0, 0, cells)
            }
            "table:table-row" => {
                (rows, column) = (rows.end..rows.end.saturating_add(count(&tag, "number-rows-repeated")), 0)
            }
            "table:table-cell" | "table:covered-table-cell" => {
                let [down, across] =
                    ["number-rows-spanned", "number-columns-spanned"].map(|name| count(&tag, name) - 1);
                if down > 0 || across > 0 {
                    let columns = column..=column.saturating_add(across);
                    let merge = |top: u32| Area { rows: top..=top.saturating_add(down), columns: columns.clone() };
                    layout.merges.entry(sheet.clone()).or_default().push(merge(rows.start));
                }
                column = column.saturating_add(count(&tag, "number-columns-repeated"));
                if tag.get("value-type").or(tag.get("formula")).or(tag.get("value")).is_some() {
                    width = width.max(u64::from(column));
                    cells = earlier_cells + width * u64::from(rows.end);
                }
            }
            "table:database-range" => {
                let table = Some((tag.get("contains-header") != Some("false"), 0));
                let named =
                    tag.get("target-range-address").and_then(Named::parse).map(|named| Named { table, ..named });
                layout
                    .tables
                    .extend(tag.get("name").filter(|name| !name.starts_with("__")).map(str::to_owned).zip(named));
            }
            _ => {}
        }
        if cells > limits::MOST_HELD_CELLS as u64 { Err(limits::too_many_cells()) } else { Ok(false) }
    })?;
    Ok(layout)
}
