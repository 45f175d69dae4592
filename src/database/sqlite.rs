//! SQLite, which is built in.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement};

use super::failure::{ONLY_READS, OTHER_MARKS};
use super::fit::as_sqlite_number;
use super::transact::kernels;
use super::{Access, Column, Described, Dialect, Driver, Failure, Fetched, Gatherer, Tried, Value};
use crate::flow::{Space, locked};
use crate::paths;
use crate::values::format::{Cells, widen_single};
use crate::values::{Scalar, Type};

const LOCK_WAIT: Duration = Duration::from_secs(30);

pub struct Sqlite {
    connection: Connection,
    access: Access,
    timeout: Option<Duration>,
    /// When the statement under way began. `None` while nothing may interrupt it.
    started: Arc<Mutex<Option<Instant>>>,
    /// It is dropped after the connection.
    _made: Option<NewFile>,
}

/// A file and folders that go again, unless a commit has filled them.
struct NewFile(Vec<PathBuf>);

impl Drop for NewFile {
    fn drop(&mut self) {
        if std::fs::metadata(&self.0[0]).is_ok_and(|file| file.len() == 0) && std::fs::remove_file(&self.0[0]).is_ok() {
            self.0[1..].iter().for_each(|folder| drop(std::fs::remove_dir(folder)));
        }
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        let text = match &error {
            rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
            other => other.to_string(),
        };
        match error.sqlite_error_code() {
            _ if text.starts_with(kernels::REFUSAL) => Self::of_row(text),
            Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
                Self::of_row(format!("SQLite says: {text}"))
            }
            Some(ErrorCode::DatabaseBusy) => {
                Self::new("Another program keeps the database locked. Run again when it is done")
            }
            Some(ErrorCode::OperationInterrupted) => {
                Self::new("The statement took longer than the connection's timeout")
            }
            Some(ErrorCode::AuthorizationForStatementDenied) => Self::new("A preview cannot attach another database"),
            _ => Self::new(format!("SQLite says: {text}")),
        }
    }
}

impl Sqlite {
    pub fn open(file: &Path, timeout: Option<Duration>, access: Access, space: &Space) -> Tried<Self> {
        let (exists, cannot) = (file.exists(), |why| Failure::new(format!("{}: {why}", paths::name(file))));
        let made = (!exists && access == Access::Write)
            .then(|| NewFile(file.ancestors().take_while(|own| !own.exists()).map(Path::to_owned).collect()));
        if let Some(folder) = file.parent().filter(|_| made.is_some()) {
            std::fs::create_dir_all(folder).map_err(|error| cannot(paths::explain(&error)))?;
        }
        // Even a reader must be able to roll back what a killed writer left. An absolute path is never taken for a URI.
        let stored = |flags: OpenFlags| {
            let file = std::path::absolute(file).map_err(|error| cannot(paths::explain(&error)))?;
            let connection = Connection::open_with_flags(file, flags | OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.busy_timeout(timeout.unwrap_or(LOCK_WAIT))?;
            connection.execute_batch("select count(*) from sqlite_schema")?;
            Tried::Ok(connection)
        };
        let mut connection = match access {
            Access::Read if !exists => return Err(cannot("there is no such file".to_owned())),
            Access::Read => stored(OpenFlags::empty())?,
            Access::Write => stored(OpenFlags::SQLITE_OPEN_CREATE)?,
            Access::Rehearse => {
                let mut copy = Connection::open("")?;
                if exists {
                    let original = stored(OpenFlags::empty())?;
                    rusqlite::backup::Backup::new(&original, &mut copy)?.run_to_completion(
                        i32::MAX,
                        Duration::ZERO,
                        None,
                    )?;
                }
                copy
            }
        };
        kernels::register(&connection)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        connection.pragma_update(None, "query_only", access == Access::Read)?;
        if access == Access::Rehearse {
            connection.authorizer(Some(|asked: AuthContext| match asked.action {
                AuthAction::Attach { .. } => Authorization::Deny,
                _ => Authorization::Allow,
            }))?;
        }
        let started = Arc::new(Mutex::new(None::<Instant>));
        let (since, space) = (started.clone(), space.clone());
        let is_over = move |since: Instant| space.is_stopped() || timeout.is_some_and(|most| since.elapsed() > most);
        connection.progress_handler(10_000, Some(move || locked(&since).is_some_and(&is_over)))?;
        Ok(Self { connection, access, timeout, started, _made: made })
    }

    fn prepare(&self, sql: &str) -> Tried<rusqlite::CachedStatement<'_>> {
        let statement = self.connection.prepare_cached(sql)?;
        match self.access == Access::Read && !statement.readonly() {
            true => Err(Failure::new(format!("The statement would write. {ONLY_READS}"))),
            false => Ok(statement),
        }
    }

    fn step(&self, statement: &mut Statement, values: &[Value], mut out: Option<&mut Gatherer>) -> Tried<u64> {
        // Without this, each statement after a table's own ROLLBACK would commit by itself.
        if self.connection.is_autocommit() {
            return Err(Failure::new("A rule of a table has ended the transaction"));
        }
        if statement.parameter_count() != values.len() {
            return Err(Failure::new(OTHER_MARKS));
        }
        for (at, (cells, row)) in values.iter().enumerate() {
            let scalar = bound(cells, *row);
            statement.raw_bind_parameter(
                at + 1,
                match &scalar {
                    Scalar::Null => ValueRef::Null,
                    Scalar::Flag(flag) => ValueRef::Integer((*flag).into()),
                    Scalar::Digits(integer) => ValueRef::Integer(*integer as i64),
                    Scalar::Float(float) => ValueRef::Real(*float),
                    Scalar::Text(text) => ValueRef::Text(text.as_bytes()),
                    Scalar::Bytes(bytes) => ValueRef::Blob(bytes),
                },
            )?;
        }
        if self.timeout.is_some() {
            *locked(&self.started) = Some(Instant::now());
        }
        let (before, mut rows) = (self.connection.total_changes(), statement.raw_query());
        while let Some(row) = rows.next()? {
            let Some(out) = out.as_mut() else { continue };
            for at in 0..out.width() {
                out.push(
                    at,
                    match row.get_ref(at)? {
                        ValueRef::Null => Fetched::NULL,
                        ValueRef::Integer(integer) => Fetched::Value(integer.into(), Type::INTEGER),
                        ValueRef::Real(float) => Fetched::Value(float.into(), Type::Float),
                        ValueRef::Text(bytes) => Fetched::text(bytes),
                        ValueRef::Blob(bytes) => Fetched::Value(bytes.into(), Type::Binary { length: None }),
                    },
                );
            }
            if !out.end_row()? {
                break;
            }
        }
        // After a statement of another sort, `changes` is still that of the last one. Through a view, it is 0.
        Ok(if self.connection.total_changes() == before { 0 } else { self.connection.changes().max(1) })
    }
}

/// As one of SQLite's five sorts of value. Dates and long decimals are text.
fn bound(cells: &Cells, row: usize) -> Scalar<'_> {
    match (cells.scalar(row), cells.kind()) {
        (Scalar::Float(float), Type::Single) => widen_single(float).into(),
        (Scalar::Digits(digits), kind) if kind != Type::INTEGER => {
            kind.exact().and_then(|_| as_sqlite_number(digits, kind)).unwrap_or_else(|| cells.text(row).into())
        }
        (plain, _) => plain,
    }
}

impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn describe(&mut self, sql: &str, _: &[Value]) -> Tried<Described> {
        // One from the cache would have the columns that its tables had then.
        let statement = self.connection.prepare(sql)?;
        let column =
            |own: rusqlite::Column| Column::declared(own.name(), own.decl_type().unwrap_or(""), Dialect::Sqlite);
        Ok(Described { sql: sql.to_owned(), columns: statement.columns().map(column).collect() })
    }

    fn run(&mut self, sql: &str, values: &[Value], rows: Option<&mut Gatherer>) -> Tried<u64> {
        self.step(&mut *self.prepare(sql)?, values, rows)
    }

    fn run_each(&mut self, sql: &str, columns: &[&Cells], rows: &[usize]) -> Tried<Vec<u64>> {
        let (mut statement, mut values) = (self.prepare(sql)?, Vec::new());
        let each = |row: &usize| {
            values.clear();
            values.extend(columns.iter().map(|cells| (*cells, *row)));
            self.step(&mut statement, &values, None)
        };
        rows.iter().map(each).collect()
    }

    fn commit(&mut self) -> Tried<()> {
        *locked(&self.started) = None;
        Ok(self.connection.execute_batch("commit")?)
    }

    fn begin(&mut self) -> Tried<()> {
        self.connection.execute_batch(if self.access == Access::Read { "begin" } else { "begin immediate" })?;
        *locked(&self.started) = Some(Instant::now());
        Ok(())
    }
}
