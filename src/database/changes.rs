//! Inserts, updates and deletes, and finding the rows that a database rejects.

use super::{Cause, Dialect, Driver, TableName, Tried, sql};
use crate::values::format::Cells;

/// A table's column, and a value for it in each row.
pub type Given<'a> = (&'a str, &'a Cells);
/// A row, and why the database would not take it.
type Rejection = (usize, String);

pub(super) fn cells<'a>(columns: impl IntoIterator<Item = &'a Given<'a>>) -> Vec<&'a Cells> {
    columns.into_iter().map(|(_, cells)| *cells).collect()
}

pub(super) fn insert_sql(dialect: Dialect, table: &TableName, columns: &[Given], rows: usize) -> String {
    let (names, marks) =
        (dialect.quote_all(columns.iter().map(|(name, _)| *name)), vec![sql::marks(columns.len()); rows].join(", "));
    // As COPY does.
    let overriding = if dialect == Dialect::Postgres { " overriding system value" } else { "" };
    format!("insert into {} ({names}){overriding} values {marks}", table.sql(dialect))
}

impl dyn Driver + '_ {
    fn equations(&self, columns: &[Given], between: &str) -> String {
        columns.iter().map(|(name, _)| format!("{} = ?", self.dialect().quote(name))).collect::<Vec<_>>().join(between)
    }

    /// Gives the number of rows that it has stored. A table's own rule or trigger can drop some.
    pub fn insert_rows(&mut self, table: &TableName, columns: &[Given], rows: &[usize]) -> Tried<u64> {
        if rows.is_empty() { Ok(0) } else { self.insert(table, columns, rows) }
    }

    /// Gives the number of matches of each row. `unset` is a column that must be NULL in them.
    pub fn update_rows(
        &mut self,
        table: &TableName,
        set: &[Given],
        key: &[Given],
        unset: Option<&str>,
        rows: &[usize],
    ) -> Tried<Vec<u64>> {
        let (dialect, set) = (self.dialect(), if set.is_empty() { key } else { set });
        let unset = unset.map(|name| format!(" and {} is null", dialect.quote(name))).unwrap_or_default();
        let (changes, test) = (self.equations(set, ", "), self.equations(key, " and "));
        let sql = format!("update {} set {changes} where {test}{unset}", table.sql(dialect));
        if rows.is_empty() { Ok(Vec::new()) } else { self.run_each(&sql, &cells(set.iter().chain(key)), rows) }
    }

    pub fn delete_rows(&mut self, table: &TableName, key: &[Given], rows: &[usize]) -> Tried<Vec<u64>> {
        let sql = format!("delete from {} where {}", table.sql(self.dialect()), self.equations(key, " and "));
        self.run_each(&sql, &cells(key), rows)
    }
}

/// If the work fails because of a row, it is undone, and the inner error says why.
pub fn with_savepoint<T>(
    driver: &mut dyn Driver,
    work: impl FnOnce(&mut dyn Driver) -> Tried<T>,
) -> Tried<Result<T, String>> {
    let (set, back, forget) = driver.dialect().savepoint();
    driver.execute(set)?;
    let result = match work(driver) {
        Ok(done) => Ok(done),
        // A table's own rule can have ended the whole transaction, and the savepoint with it.
        Err(failure) if failure.cause == Cause::Row && driver.execute(back).is_ok() => Err(failure.message),
        Err(failure) if failure.cause == Cause::ReadOnly => return driver.execute(back).and(Err(failure)),
        Err(failure) => return Err(failure),
    };
    forget.map_or(Ok(0), |forget| driver.execute(forget))?;
    Ok(result)
}

/// Does the work for as many rows at a time as succeed together. Gives what came of each such piece, and each row that
/// was rejected, with the reason. If it `stops`, it does so at the first of those.
pub fn each_row<T>(
    driver: &mut dyn Driver,
    mut rows: &[usize],
    stops: bool,
    mut work: impl FnMut(&mut dyn Driver, &[usize]) -> Tried<T>,
) -> Tried<(Vec<T>, Vec<Rejection>)> {
    let (mut done, mut rejected, mut size) = (Vec::new(), Vec::new(), rows.len());
    while !rows.is_empty() && (rejected.is_empty() || !stops) {
        let (piece, rest) = rows.split_at(size.min(rows.len()));
        match with_savepoint(driver, |driver| work(driver, piece))? {
            Ok(result) => {
                done.push(result);
                (rows, size) = (rest, size * 2);
            }
            Err(reason) if piece.len() == 1 => {
                rejected.push((piece[0], reason));
                (rows, size) = (rest, 1);
            }
            Err(_) => size = piece.len().div_ceil(4),
        }
    }
    Ok((done, rejected))
}
