//! The table in which a database keeps the marks and counters that feed it, so that they commit with its rows.

use std::collections::BTreeMap;

use polars::prelude::PolarsResult;

use super::{Driver, Failure, Link, TableName, Tried, text_value};
use crate::flow::Done;
use crate::values::format::Cells;
use crate::values::{Field, Type};

const TABLE: &str = "flumen_state";
const FORMAT: &str = "1";
const COLUMNS: [&str; 5] = ["package", "kind", "name", "format", "content"];

/// One package's values of one kind, by name.
pub fn recall(link: &Link, package: &str, kind: &str) -> Done<BTreeMap<String, String>> {
    if link.is_absent() { Ok(BTreeMap::new()) } else { link.with("connection", |driver| read(driver, package, kind)) }
}

/// The key is a package, a kind and a name. Fails if another run has changed the value since it was `old`.
pub fn store(link: &Link, key: [&str; 3], old: Option<&str>, new: &str) -> Done<()> {
    link.with("connection", |driver| write(driver, key, old, new))
}

fn read(driver: &mut dyn Driver, package: &str, kind: &str) -> Tried<BTreeMap<String, String>> {
    let (Some(table), dialect) = (driver.find_table(TABLE)?, driver.dialect()) else { return Ok(BTreeMap::new()) };
    let [own, sort, ..] = COLUMNS.map(|name| dialect.quote(name));
    let wanted = dialect.quote_all(COLUMNS[2..].iter().copied());
    let sql = format!("select {wanted} from {} where {own} = ? and {sort} = ?", table.sql(dialect));
    let entry = |row: Vec<String>| match row[1] == FORMAT {
        true => Ok((row[0].clone(), row[2].clone())),
        false => Err(Failure::new(format!("{TABLE} has \"{}\" in format {}, from a newer Flumen", row[0], row[1]))),
    };
    driver.texts(&sql, &[package, kind])?.into_iter().map(entry).collect()
}

fn write(driver: &mut dyn Driver, [package, kind, name]: [&str; 3], old: Option<&str>, new: &str) -> Tried<()> {
    let (dialect, overtaken) = (driver.dialect(), || {
        Failure::new(format!("Another run has changed \"{name}\" in {TABLE} meanwhile. Run again"))
    });
    let table = match driver.find_table(TABLE)? {
        Some(table) => table,
        None => {
            let column = |name| match name {
                "content" => dialect.column_for(&Field::new(name, Type::TEXT), false),
                _ => dialect.column_for(&Field::new(name, Type::Text { length: Some(200), code_page: None }), true),
            };
            let table = TableName::parse(TABLE, dialect);
            driver.create_table(&table, &COLUMNS.map(column), &COLUMNS[..3]).map(|()| table)?
        }
    };
    let cells: Vec<Cells> =
        [package, kind, name, FORMAT, new].into_iter().map(text_value).collect::<PolarsResult<_>>()?;
    let given: Vec<_> = COLUMNS.into_iter().zip(&cells).collect();
    // This waits for any other run that has the row, and so the value that is then read is the last.
    let is_there = driver.update_rows(&table, &given[3..4], &given[..3], None, &[0])? != [0];
    match (read(driver, package, kind)?.get(name).map(String::as_str) == old, is_there) {
        (false, _) => Err(overtaken()),
        (true, true) => driver.update_rows(&table, &given[4..], &given[..3], None, &[0]).map(drop),
        (true, false) => driver.insert_rows(&table, &given, &[0]).map_err(|failure| match failure.cause {
            super::Cause::Row => Failure::new(format!("{}. {}", overtaken().message, failure.message)),
            _ => failure,
        }),
    }
}
