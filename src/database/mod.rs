//! Databases: one file for each driver, and what works the same on all of them.

mod address;
mod changes;
mod column;
mod dialect;
mod failure;
mod fit;
mod gather;
pub mod kept;
mod link;
#[cfg(any(feature = "odbc", windows))]
mod odbc;
pub mod ole_db;
mod postgres;
mod query;
mod safeguards;
mod shape;
pub mod sql;
mod sqlite;
mod tables;
pub mod transact;
pub mod watch;

pub use address::{Address, Passwords, Place, Server, Tls};
pub use changes::{Given, each_row, with_savepoint};
pub use column::{Column, Holds};
pub use dialect::Dialect;
pub use failure::{Cause, Failure, Tried};
pub use fit::canonical;
pub use gather::{FAULT, Fetched, Gatherer, every_fault_in, faults_in};
pub use link::{Access, Link};
pub use postgres::chosen_tls;
pub use query::{Described, first_value, text_value};
pub use shape::Shape;
pub use tables::TableName;
pub use transact::Speech;

use crate::values::format::Cells;

/// One row of a column, for one `?`.
pub type Value<'a> = (&'a Cells, usize);

/// An open connection, always inside a transaction. Dropping it rolls that back.
pub trait Driver: Send {
    fn dialect(&self) -> Dialect;

    /// The columns that one statement would give. It is not run.
    fn describe(&mut self, sql: &str, values: &[Value]) -> Tried<Described>;

    /// Runs one statement, and gives the number of rows that it changed.
    fn run(&mut self, sql: &str, values: &[Value], rows: Option<&mut Gatherer>) -> Tried<u64>;

    /// Runs one statement for each of the rows, in order.
    fn run_each(&mut self, sql: &str, columns: &[&Cells], rows: &[usize]) -> Tried<Vec<u64>> {
        let values = |row: usize| columns.iter().map(|cells| (*cells, row)).collect::<Vec<_>>();
        rows.iter().map(|row| self.run(sql, &values(*row), None)).collect()
    }

    /// Gives the number of rows that it has stored.
    fn insert(&mut self, table: &TableName, columns: &[Given], rows: &[usize]) -> Tried<u64> {
        let sql = changes::insert_sql(self.dialect(), table, columns, 1);
        Ok(self.run_each(&sql, &changes::cells(columns), rows)?.iter().sum())
    }

    /// Whether many rows at once cost much less than each by itself.
    fn works_in_bulk(&self) -> bool {
        false
    }

    /// Whether a result would be in memory as a whole, unless it is fetched through a cursor.
    fn buffers_results(&self) -> bool {
        false
    }

    /// For a database whose catalogue Flumen does not know.
    fn listed_tables(&mut self) -> Tried<Vec<TableName>> {
        Ok(Vec::new())
    }

    /// No stop interrupts it. Only [`Driver::begin`] may follow.
    fn commit(&mut self) -> Tried<()>;

    fn begin(&mut self) -> Tried<()>;
}

impl dyn Driver + '_ {
    pub fn execute(&mut self, sql: &str) -> Tried<u64> {
        self.run(sql, &[], None)
    }
}
