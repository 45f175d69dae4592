//! The SQL and the names of tables that come from SSIS. SQL Server gets them as they are, and for SQLite and
//! PostgreSQL they are translated, a statement at a time, since each depends on the tables that those before it left.

mod calls;
mod casts;
mod catalogue;
mod changes;
mod conditions;
mod dates;
mod definitions;
pub(super) mod kernels;
mod origin;
mod queries;
mod script;
mod sort;
mod statements;
mod terms;
mod tokens;
mod translator;
mod walk;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Dialect, Driver, Failure, Link, TableName, Tried, Value, sql};
use crate::diagnostic::Diagnostic;
use crate::flow::locked;
use crate::values::Type;
use catalogue::Catalogue;
use origin::{Origin, origin};
use script::Step;
use walk::Walk;

/// What a run has to say about the SQL of one connection, each thing once.
#[derive(Default)]
pub struct Remarks {
    said: HashSet<String>,
    waiting: Vec<Diagnostic>,
    /// The schema that each table was first named with, where the database has no such schema.
    schemas: HashMap<String, String>,
}

impl Remarks {
    fn say(&mut self, remark: Diagnostic) {
        if self.said.insert(remark.message.clone()) {
            self.waiting.push(remark);
        }
    }
}

pub struct Statement {
    pub sql: String,
    /// For each `?`, the position of its value among those of the script.
    pub marks: Vec<usize>,
    pub gives: Gives,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gives {
    Nothing,
    Count,
    /// Or a count, if it has no columns.
    Rows,
}

impl Statement {
    fn new(sql: &str, marks: std::ops::Range<usize>, gives: Gives) -> Self {
        Self { sql: sql.to_owned(), marks: marks.collect(), gives }
    }

    /// Its own, of those of the script.
    pub fn values<T: Clone>(&self, all: &[T]) -> Vec<T> {
        self.marks.iter().filter_map(|at| all.get(*at).cloned()).collect()
    }
}

pub type Each<'a> = dyn FnMut(&mut dyn Driver, &Statement) -> Tried<()> + 'a;

/// How the SQL of a package is to be understood on one connection.
#[derive(Clone)]
pub struct Speech {
    pub link: Arc<Link>,
    pub is_ssis: bool,
}

/// Whether SQL Server would take the batch for more than one statement.
#[cfg(any(feature = "odbc", windows))]
pub(super) fn is_script(batch: &str) -> bool {
    let tokens = tokens::folded(batch).unwrap_or_default();
    let defines_code = tokens::is_at(&tokens, 0, "create alter")
        && !tokens::is_at(&tokens, 1, "table index unique clustered nonclustered");
    let starts_with_call =
        tokens::is_at(&tokens, 1, ".") || tokens.first().is_some_and(|first| first.kind == tokens::Kind::Bracketed);
    !defines_code && !starts_with_call && !matches!(script::steps(&tokens).as_deref(), Ok([] | [Step::Plain(_)]))
}

pub use script::batches;

impl Speech {
    /// What has come up since this was last asked.
    pub fn remarks(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut locked(&self.link.remarks).waiting)
    }

    /// The table, or as the error, the name to make it under.
    pub fn table(&self, driver: &mut dyn Driver, text: &str) -> Tried<Result<TableName, TableName>> {
        let (dialect, tokens) = (driver.dialect(), tokens::flat(text));
        let (parts, rest) = tokens::path(&tokens);
        let parts: Vec<String> = parts.iter().map(|part| part.content()).collect();
        let as_written = driver.find_table(text)?.ok_or_else(|| TableName::parse(text, dialect));
        let Some((name, others)) =
            parts.split_last().filter(|_| self.is_ssis && rest.is_empty() && as_written.is_err())
        else {
            return Ok(as_written);
        };
        if dialect != Dialect::SqlServer {
            return Catalogue::default().find(
                driver,
                others.last().map(String::as_str),
                name,
                &mut locked(&self.link.remarks),
            );
        }
        // Its list lacks synonyms, temporary tables and those of other databases.
        let database = tokens.first().filter(|_| tokens.len() > 3).map(|first| first.content());
        let schema = others.last().cloned().or(database.as_ref().map(|_| "dbo".to_owned()));
        let table = TableName { database, is_at_hand: schema.is_none(), schema, name: name.clone() };
        Ok(if driver.columns(&table).is_ok() { Ok(table) } else { Err(table) })
    }

    pub fn existing_table(&self, driver: &mut dyn Driver, text: &str) -> Tried<TableName> {
        self.table(driver, text)?.or_else(|_| Err(driver.no_table(text)?))
    }

    fn translates(&self, text: &str, dialect: Dialect) -> Option<Origin> {
        let is_foreign =
            self.is_ssis && matches!(dialect, Dialect::Sqlite | Dialect::Postgres) && !text.contains(translator::MARK);
        is_foreign.then(|| origin(text, dialect)).filter(|origin| *origin != Origin::Native)
    }

    /// The dialect by whose rules the marks of this text are counted.
    pub fn dialect_of(&self, text: &str, dialect: Dialect) -> Dialect {
        self.translates(text, dialect).map_or(dialect, |_| Dialect::SqlServer)
    }

    /// For a node that takes one statement, whose `?` have these types. For SQL Server it may be a batch.
    pub fn statement(&self, driver: &mut dyn Driver, text: &str, kinds: &[Type]) -> Tried<Statement> {
        let dialect = driver.dialect();
        let all = 0..kinds.len();
        let mut found = Vec::new();
        match self.translates(text, dialect) {
            Some(origin) => {
                let tokens = tokens::folded(text).map_err(Failure::new)?;
                let mut walk = Walk::new(self, text, origin, kinds);
                for step in script::steps(&tokens).map_err(Failure::new)? {
                    let Step::Plain(tokens) = step else {
                        return Err(Failure::new("IF is translated only in Execute SQL"));
                    };
                    found.extend(walk.translated(driver, tokens)?);
                }
            }
            None if self.is_ssis && dialect == Dialect::SqlServer => {
                found.extend(batches(text).into_iter().map(|batch| Statement::new(batch, all.clone(), Gives::Rows)))
            }
            None => {
                found.push(Statement::new(sql::one_statement(text, dialect).map_err(Failure::new)?, all, Gives::Rows))
            }
        }
        sql::only(found).map_err(Failure::new)
    }

    /// Hands on each statement of a script when those before it have run. A batch for SQL Server gives rows only if
    /// they are `wanted` or it is a query, since the server cannot describe every batch.
    pub fn script(
        &self,
        driver: &mut dyn Driver,
        text: &str,
        values: &[Value],
        wanted: bool,
        each: &mut Each,
    ) -> Tried<()> {
        let dialect = driver.dialect();
        if let Some(origin) = self.translates(text, dialect) {
            let (tokens, kinds) =
                (tokens::folded(text).map_err(Failure::new)?, Vec::from_iter(values.iter().map(|own| own.0.kind())));
            return Walk::new(self, text, origin, &kinds).run(
                driver,
                &script::steps(&tokens).map_err(Failure::new)?,
                values,
                each,
            );
        }
        let is_batched = self.is_ssis && dialect == Dialect::SqlServer;
        let statements =
            if is_batched { batches(text) } else { sql::statements(text, dialect).map_err(Failure::new)? };
        let mut taken = 0;
        for (at, own) in statements.iter().enumerate() {
            let count = if statements.len() == 1 { values.len() } else { sql::count_marks(own, dialect) };
            let has_rows = at + 1 == statements.len() && (!is_batched || wanted || sql::is_query(own, dialect));
            let done = each(
                driver,
                &Statement::new(own, taken..taken + count, if has_rows { Gives::Rows } else { Gives::Count }),
            );
            done.map_err(|failure| if statements.len() == 1 { failure } else { placed(failure, at + 1, own) })?;
            taken += count;
        }
        Ok(())
    }
}

fn placed(failure: Failure, number: usize, statement: &str) -> Failure {
    Failure { message: format!("Statement {number} ({}): {}", sql::gist(statement), failure.message), ..failure }
}
