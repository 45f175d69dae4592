//! Databases: one file for each driver, and what works the same on all of them.

mod address;
mod changes;
mod column;
mod dialect;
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

use polars::prelude::PolarsError;

pub use address::{Address, Passwords, Place, Server, Tls};
pub use changes::{Given, each_row, with_savepoint};
pub use column::{Column, Holds};
pub use dialect::Dialect;
pub use fit::{Fitted, canonical};
pub use gather::{FAULT, Fetched, Gatherer, every_fault_in, faults_in};
pub use link::{Access, Link};
pub use query::{Described, first_value, text_value};
pub use shape::Shape;
pub use tables::TableName;
pub use transact::Speech;

use crate::diagnostic::Diagnostic;
use crate::values::format::Cells;

/// One row of a column, for one `?`.
pub type Value<'a> = (&'a Cells, usize);
pub type Tried<T> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Other values could have passed.
    Row,
    Statement,
    /// It would write, in a transaction that only reads.
    ReadOnly,
    /// No answer came, so nobody knows whether the statement took effect.
    Silence,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { cause: Cause::Statement, message: message.into() }
    }

    pub fn of_row(message: impl Into<String>) -> Self {
        Self { cause: Cause::Row, ..Self::new(message) }
    }

    /// By the first two characters of its SQLSTATE.
    fn with_state(state: &str, message: String) -> Self {
        const NOT_OF_ROWS: &str = "07 0A 24 25 26 28 2D 34 3B 3D 3F 40 42 53 55 58 F0 HY IM S1 XX";
        let cause = match state.get(..2).unwrap_or("XX") {
            _ if state == "25006" => Cause::ReadOnly,
            "08" | "57" => Cause::Silence,
            class if NOT_OF_ROWS.contains(class) => Cause::Statement,
            _ => Cause::Row,
        };
        Self { cause, message: if cause == Cause::ReadOnly { format!("{message}. {ONLY_READS}") } else { message } }
    }
}

const ONLY_READS: &str = "Previews and sources only read";

impl From<PolarsError> for Failure {
    fn from(error: PolarsError) -> Self {
        Diagnostic::from(error).into()
    }
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::new(problem.message)
    }
}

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
