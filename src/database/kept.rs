//! The table in which a database keeps the marks and counters that feed it, so that they commit with its rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use polars::prelude::PolarsResult;

use super::{Access, Cause, Driver, Failure, Link, TableName, Tried, text_value};
use crate::flow::Done;
use crate::values::format::Cells;
use crate::values::{Field, Type};

pub const TABLE: &str = "flumen_state";
const FORMAT: &str = "1";
const COLUMNS: [&str; 5] = ["package", "kind", "name", "format", "content"];

type Entries = BTreeMap<String, String>;

/// One package's values of one kind, as each of the databases that its rows go to held them.
pub struct Ledger {
    package: String,
    kind: &'static str,
    /// In the order in which they commit.
    found: Vec<(Arc<Link>, Entries)>,
}

impl Ledger {
    pub fn recall(links: Vec<Arc<Link>>, package: &str, kind: &'static str) -> Done<Self> {
        let with_entries = |link: Arc<Link>| {
            let read = |driver: &mut dyn Driver| {
                // Now, before any rows, since some databases commit when a table is made.
                if link.access == Access::Write && driver.find_table(TABLE)?.is_none() {
                    create(driver)?;
                }
                read(driver, package, kind)
            };
            let entries = if link.is_absent() { Entries::new() } else { link.with("connection", read)? };
            Ok((link, entries))
        };
        Ok(Self { package: package.to_owned(), kind, found: links.into_iter().map(with_entries).collect::<Done<_>>()? })
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.found.iter().flat_map(|(_, entries)| entries.keys()).map(String::as_str)
    }

    /// Each connection that has the value, with it. The last has never had more of a run than the others.
    pub fn values(&self, name: &str) -> impl Iterator<Item = (&str, &String)> {
        self.found.iter().filter_map(move |(link, entries)| Some((link.name.as_str(), entries.get(name)?)))
    }

    /// The first connection that lacks the value.
    pub fn lacking(&self, name: &str) -> Option<&str> {
        self.found.iter().find(|(_, entries)| !entries.contains_key(name)).map(|(link, _)| link.name.as_str())
    }

    /// Does nothing in a preview. Fails if another run has changed the value meanwhile.
    pub fn store(&self, name: &str, new: &str) -> Done<()> {
        self.found.iter().filter(|(link, _)| link.access == Access::Write).try_for_each(|(link, entries)| {
            link.with("connection", |driver| write(driver, [&self.package, self.kind, name], entries.get(name), new))
        })
    }
}

fn create(driver: &mut dyn Driver) -> Tried<()> {
    let (dialect, short) = (driver.dialect(), Type::Text { length: Some(140), code_page: None });
    let column =
        |name| dialect.column_for(&Field::new(name, if name == "content" { Type::NTEXT } else { short }), false);
    driver.create_table(&TableName::parse(TABLE, dialect), &COLUMNS.map(column), &COLUMNS[..3])
}

fn read(driver: &mut dyn Driver, package: &str, kind: &str) -> Tried<Entries> {
    let (Some(table), dialect) = (driver.find_table(TABLE)?, driver.dialect()) else { return Ok(Entries::new()) };
    let [own, sort, ..] = COLUMNS.map(|name| dialect.quote(name));
    let wanted = dialect.quote_all(COLUMNS[2..].iter().copied());
    let sql = format!("select {wanted} from {} where {own} = ? and {sort} = ?", table.sql(dialect));
    let entry = |row: Vec<String>| match row[1] == FORMAT {
        true => Ok((row[0].clone(), row[2].clone())),
        false => Err(Failure::new(format!("{TABLE} has \"{}\" in format {}, from a newer Flumen", row[0], row[1]))),
    };
    driver.texts(&sql, &[package, kind])?.into_iter().map(entry).collect()
}

fn write(driver: &mut dyn Driver, [package, kind, name]: [&str; 3], old: Option<&String>, new: &str) -> Tried<()> {
    let overtaken = || Failure::new(format!("Another run has changed \"{name}\" in {TABLE} meanwhile. Run again"));
    let table = driver.existing_table(TABLE)?;
    let cells: Vec<Cells> =
        [package, kind, name, FORMAT, new].into_iter().map(text_value).collect::<PolarsResult<_>>()?;
    let given: Vec<_> = COLUMNS.into_iter().zip(&cells).collect();
    // This waits for any other run that has the row, and so the value that is then read is the last.
    driver.update_rows(&table, &given[3..4], &given[..3], None, &[0])?;
    match old {
        _ if read(driver, package, kind)?.get(name) != old => Err(overtaken()),
        Some(_) => driver.update_rows(&table, &given[4..], &given[..3], None, &[0]).map(drop),
        None => driver.insert_rows(&table, &given, &[0]).map(drop).map_err(|failure| match failure.cause {
            Cause::Row => Failure::new(format!("{}. {}", overtaken().message, failure.message)),
            _ => failure,
        }),
    }
}
