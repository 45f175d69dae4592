//! Which table an SQL Server name means here, and what its columns hold.

use std::collections::HashMap;

use super::Remarks;
use super::sort::Sort;
use crate::database::{Dialect, Driver, TableName, Tried};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug)]
pub struct Known {
    pub name: String,
    pub sort: Sort,
    pub is_identity: bool,
}

/// It is good until a statement makes, changes or drops a table.
#[derive(Default)]
pub struct Catalogue {
    tables: Option<Vec<TableName>>,
    columns: HashMap<String, Vec<Known>>,
}

pub fn is_same(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

/// The one that has this very name, or else the only one that has it in another letter case.
fn named<'a>(tables: impl Iterator<Item = &'a TableName>, name: &str) -> Option<TableName> {
    let alike: Vec<_> = tables.filter(|table| is_same(&table.name, name)).collect();
    alike.iter().find(|table| table.name == name || alike.len() == 1).map(|table| (*table).clone())
}

impl Catalogue {
    /// The table, or as the error, the name to make it under.
    pub fn find(
        &mut self,
        driver: &mut dyn Driver,
        schema: Option<&str>,
        name: &str,
        remarks: &mut Remarks,
    ) -> Tried<Result<TableName, TableName>> {
        let tables = match &mut self.tables {
            Some(tables) => tables,
            unread => unread.insert(driver.tables()?),
        };
        let at_hand = |name: &str| {
            named(tables.iter().filter(|table| table.is_at_hand), name).map(|table| TableName { schema: None, ..table })
        };
        let Some(schema) = schema else { return Ok(at_hand(name).ok_or_else(|| TableName::bare(name))) };
        let is_in = |table: &&TableName| table.schema.as_ref().is_some_and(|own| is_same(own, schema));
        let joined = |between: &str| at_hand(&format!("{schema}{between}{name}"));
        if let Some(table) = named(tables.iter().filter(is_in), name).or_else(|| joined(".")).or_else(|| joined("_")) {
            return Ok(Ok(table));
        }
        let own = match driver.dialect() {
            Dialect::Sqlite => {
                ["main", "temp"].contains(&schema).then(|| schema.to_owned()).filter(|_| at_hand(name).is_none())
            }
            Dialect::Postgres => {
                let sql =
                    "select nspname::text from pg_namespace where lower(nspname) = lower(?) order by nspname <> ?";
                driver
                    .texts(sql, &[schema, schema])?
                    .concat()
                    .into_iter()
                    .next()
                    .or((schema == "pg_temp").then(|| schema.to_owned()))
            }
            _ => Some(schema.to_owned()).filter(|schema| !is_same(schema, "dbo")),
        };
        if own.is_some() {
            return Ok(Err(TableName { schema: own, is_at_hand: false, ..TableName::bare(name) }));
        }
        let first = remarks.schemas.entry(name.to_lowercase()).or_insert_with(|| schema.to_owned()).clone();
        if !is_same(&first, schema) {
            remarks.say(Diagnostic::warning(format!(
                "{first}.{name} and {schema}.{name} are one table here. To keep them apart, make a table named {schema}_{name}."
            )));
        }
        Ok(at_hand(name).ok_or_else(|| TableName::bare(name)))
    }

    /// From the database's own lists, since a query on the table needs the right to read it.
    pub fn columns(&mut self, driver: &mut dyn Driver, table: &TableName) -> Tried<Vec<Known>> {
        let key = table.sql(driver.dialect());
        if let Some(known) = self.columns.get(&key) {
            return Ok(known.clone());
        }
        let rows = match driver.dialect() {
            Dialect::Sqlite => driver.texts(
                "select name, type, pk and lower(type) = 'integer' and (select max(pk) from pragma_table_info(?1)) = 1 \
                 from pragma_table_xinfo(?1)",
                &[&table.name],
            )?,
            _ => driver.texts(
                "select attname::text, format_type(atttypid, atttypmod), \
                 (pg_get_serial_sequence(attrelid::regclass::text, attname) is not null)::int from pg_attribute \
                 where attrelid = to_regclass(?) and attnum > 0 and not attisdropped order by attnum",
                &[&key],
            )?,
        };
        let known = |row: Vec<String>| Known {
            name: row[0].clone(),
            sort: Sort::declared(&row[1]),
            is_identity: row[2] == "1",
        };
        Ok(self.columns.entry(key).or_insert(rows.into_iter().map(known).collect()).clone())
    }
}
