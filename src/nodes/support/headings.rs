//! Names for columns that come from the data.

/// The most columns that data can make.
pub const MOST_COLUMNS: usize = 10_000;

/// The name of the column for one of a key's values.
pub fn heading(value: Option<String>) -> String {
    value.map_or("NULL".to_owned(), |text| if text.is_empty() { "(empty)".to_owned() } else { text })
}

/// The name that a cell holds, or else one for the column at this position.
pub fn name_or_position(cell: Option<String>, at: usize) -> String {
    cell.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| format!("column_{}", at + 1))
}
