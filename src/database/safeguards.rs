//! What a database would get wrong or lose without a word, and is therefore looked at beforehand or put right afterwards.

use super::{Column, Dialect, Driver, Failure, Holds, TableName, Tried};
use crate::values::Type;

impl dyn Driver + '_ {
    /// Deletes all rows, unless that would change another table too. Gives their number.
    pub fn empty_table(&mut self, table: &TableName) -> Tried<u64> {
        let (dialect, name) = (self.dialect(), table.sql(self.dialect()));
        let children = match dialect {
            Dialect::Sqlite => self.texts(
                "select '`' || replace(t.name, '`', '``') || '`' from sqlite_schema t, pragma_foreign_key_list(t.name) k \
                 where t.type = 'table' and k.`table` = ?1 collate nocase and t.name <> ?1 and k.on_delete not in ('NO ACTION', 'RESTRICT')",
                &[&table.name],
            )?,
            Dialect::Postgres => self.texts(
                "select conrelid::regclass::text from pg_constraint where confrelid = to_regclass(?) and conrelid <> confrelid and confdeltype in ('c', 'n', 'd')",
                &[&name],
            )?,
            _ => Vec::new(),
        };
        for child in children.concat() {
            if !self.texts(&format!("select 1 from {child} limit 1"), &[])?.is_empty() {
                return Err(Failure::new(format!(
                    "Deleting its rows would also change {child}, by a foreign key. Use upsert, or if that is meant, delete them in an Execute SQL"
                )));
            }
        }
        self.execute(&format!("delete from {name}"))
    }

    /// SQLite compares dates and booleans as they are spelt, so a key in another spelling would find nothing.
    pub fn check_spelling(&mut self, from: &str, values: &[super::Value], column: &Column) -> Tried<()> {
        let name = self.dialect().quote(&column.name);
        let timed = |start: &str| {
            format!(
                "{name} like '{start}' or ({name} like '{start}.___' or {name} like '{start}.______') and {name} not like '%000'"
            )
        };
        let is_usual = match column.holds {
            _ if self.dialect() != Dialect::Sqlite => return Ok(()),
            Holds::Only(Type::Boolean) => format!("{name} in (0, 1)"),
            Holds::Only(Type::Date) => format!("{name} like '____-__-__'"),
            Holds::Only(Type::Time(_)) => timed("__:__:__"),
            Holds::Only(Type::Datetime(_)) => timed("____-__-__ __:__:__"),
            _ => return Ok(()),
        };
        let described =
            self.describe(&format!("select cast({name} as text) from {from} where not ({is_usual})"), values)?;
        let (_, odd) = self.fetch_table(&described, values, 1)?;
        let Some(cells) = odd.cells()?.pop().filter(|_| odd.height() > 0) else { return Ok(()) };
        Err(Failure::new(format!(
            "The key \"{}\" holds {}, and SQLite finds it only in that spelling. Respell the column as Flumen writes it, as with date() or datetime()",
            column.name,
            cells.describe(0)
        )))
    }

    /// Moves the sequences of columns that were given their values, or other programs would get those numbers again.
    pub fn advance_sequences(&mut self, table: &TableName, columns: &[&str]) -> Tried<()> {
        let (dialect, name) = (self.dialect(), table.sql(self.dialect()));
        let sql = "select attname::text, own from pg_attribute, pg_get_serial_sequence(attrelid::regclass::text, attname) own \
                   where attrelid = to_regclass(?) and attnum > 0 and not attisdropped and has_sequence_privilege(own, 'update')";
        let owned = if dialect == Dialect::Postgres { self.texts(sql, &[&name])? } else { Vec::new() };
        for found in owned.iter().filter(|found| columns.contains(&&*found[0])) {
            let sql = format!(
                "select setval(seqrelid, highest) from pg_sequence, (select max({})::int8 highest from {name}) own where seqrelid = to_regclass(?) \
                 and seqincrement > 0 and highest between seqmin and seqmax and highest > coalesce(pg_sequence_last_value(seqrelid), seqstart - 1)",
                dialect.quote(&found[0])
            );
            self.texts(&sql, &[&found[1]])?;
        }
        Ok(())
    }
}
