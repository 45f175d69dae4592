//! Holds the rows that came to those that a test expects. An expected cell is read in the type of its column.

use super::diff::{self, Cell};
use super::{Mismatch, tables};
use crate::flow::Done;
use crate::package::Expected;
use crate::spelling::no_column;
use crate::values::convert::{self, Rules};
use crate::values::format::{Cells, some_quoted};
use crate::values::{Schema, Table, Type};

/// The expected rows, all as text.
pub fn read(expected: &Expected) -> Done<Table> {
    let [_, texts] = tables::read(&expected.data, None)?;
    tables::types(&expected.types, &texts.schema).map(|_| texts)
}

pub fn unknown_column(wanted: &Schema, actual: &Schema) -> Option<String> {
    let name = wanted.names().find(|name| actual.get(name).is_none())?;
    Some(no_column(name, actual.names()))
}

pub fn mismatch(expected: &Expected, actual: &Table) -> Done<Option<Mismatch>> {
    let wanted = read(expected)?;
    // A loop that makes no pass has no columns to go by.
    let actual = if actual.schema.fields().len() == 0 { &wanted.head(0) } else { actual };
    if let Some(sentence) = other_columns(expected, &wanted.schema, &actual.schema)? {
        return Ok(Some(Mismatch::Columns(sentence)));
    }
    let mut wanted_rows = vec![Vec::new(); wanted.height()];
    for (text, field) in wanted.schema.fields().filter_map(|text| Some((text, actual.schema.get(&text.name)?))) {
        let texts = wanted.values(text)?;
        let values = convert::from_text(texts.texts()?.iter(), field.kind, Rules::LOSSLESS)?;
        let (cells, mut fits) = (Cells::new(&values.values)?, vec![true; wanted.height()]);
        values.faults.iter().for_each(|(row, _)| fits[*row] = false);
        for (row, text) in texts.texts()?.iter().enumerate() {
            wanted_rows[row].push(match text {
                Some(text) if !fits[row] || is_code(text, field.kind) => Cell::Misfit(text.to_owned()),
                _ => Cell::from(cells.text(row)),
            });
        }
    }
    let rows = tables::cells(actual, wanted.schema.names())?;
    let rows: Vec<Vec<Cell>> = rows.into_iter().map(|row| row.into_iter().map(Cell::from).collect()).collect();
    let columns = wanted.schema.names().map(str::to_owned).collect();
    Ok(diff::between(columns, &wanted_rows, &rows, expected.any_order).map(Mismatch::Rows))
}

/// Who expects `007` does not mean the number 7.
fn is_code(text: &str, kind: Type) -> bool {
    kind.is_number() && matches!(text.trim().as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn other_columns(expected: &Expected, wanted: &Schema, actual: &Schema) -> Done<Option<String>> {
    const OR_SOME: &str = "To compare only the expected ones, set some_columns = true.";
    let types = tables::types(&expected.types, wanted)?;
    let other_type = actual.fields().find_map(|field| {
        let wanted = types.get(&field.name).filter(|wanted| wanted.to_string() != field.kind.to_string())?;
        Some(format!("\"{}\" has type {}, not {wanted}.", field.name, field.kind))
    });
    let further: Vec<&str> = actual.names().filter(|name| wanted.get(name).is_none()).collect();
    Ok(unknown_column(wanted, actual).or(other_type).or_else(|| match () {
        _ if expected.some_columns || wanted.names().eq(actual.names()) => None,
        _ if further.is_empty() => {
            Some(format!("The columns come in another order: {}.", Vec::from_iter(actual.names()).join(", ")))
        }
        _ => Some(format!("There are further columns: {}. {OR_SOME}", some_quoted(further))),
    }))
}

/// The text that would make the expectation hold, if other rows are enough for that.
pub fn accepted(expected: &Expected, actual: &Table) -> Option<String> {
    let wanted = read(expected).ok()?;
    let rows = if actual.schema.fields().len() == 0 { &wanted.head(0) } else { actual };
    let names = rows.schema.names().filter(|name| !expected.some_columns || wanted.schema.get(name).is_some());
    let data = tables::text_of(rows, &names.collect::<Vec<_>>()).ok()?;
    matches!(mismatch(&Expected { data: data.clone(), ..expected.clone() }, actual), Ok(None)).then_some(data)
}
