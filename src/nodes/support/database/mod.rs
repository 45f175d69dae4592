//! What the kinds that use a database share.

mod connection;
pub mod filling;
pub mod reading;

use std::sync::Arc;

pub use connection::ConnectionSettings;

use super::settings::Expression;
use crate::database::{Dialect, Failure, Link, Tried, sql};
use crate::nodes::{Context, DatabaseUse, Role};
use crate::package::Diagnostic;
use crate::values::Schema;
use crate::values::format::{Cells, counted};

/// A check does not know which it will be, so it reports only what is wrong in both.
const LIKELY_DIALECTS: [Dialect; 2] = [Dialect::Sqlite, Dialect::Postgres];

impl<'a> DatabaseUse<'a> {
    pub fn new(connection: &'a str, role: Role) -> Option<Self> {
        Some(Self { connection, role })
    }

    /// For a node that runs the user's own SQL.
    pub fn running(connection: &'a str, script: &str) -> Option<Self> {
        let only_reads = |dialect| {
            sql::statements(script, dialect).is_ok_and(|all| all.iter().all(|one| sql::is_query(one, dialect)))
        };
        Self::new(connection, if LIKELY_DIALECTS.into_iter().all(only_reads) { Role::Calls } else { Role::Writes })
    }
}

impl Context<'_> {
    /// `None` where no database may be reached, and once there is an error.
    pub fn link(&self, connection: &str) -> Option<Arc<Link>> {
        self.around.links?.get(connection).filter(|_| !self.is_check() && !self.has_errors()).cloned()
    }

    /// The connections that keep its counter or mark, where they may be reached.
    pub fn keepers(&self) -> Vec<Arc<Link>> {
        self.around.keepers.iter().filter_map(|name| self.link(name)).collect()
    }

    /// The values of expressions that read no column.
    pub fn bound(&mut self, expressions: &[Expression], property: &str) -> Result<Vec<Cells>, Diagnostic> {
        let value = |(at, text): (usize, &Expression)| {
            let property = format!("{property}[{at}]");
            let computed = self.formula(&Schema::default(), text, &property, Ok).value()?;
            if let Some((_, fault)) = computed.faults.first().filter(|_| !self.is_check()) {
                self.refuse(&property, format!("The expression fails: {}.", fault.message));
            }
            Ok(Cells::new(&computed.values)?)
        };
        expressions.iter().enumerate().map(value).collect()
    }

    /// Reports what is certainly wrong with some SQL, without a database.
    pub fn check_sql(&mut self, property: &str, test: impl Fn(Dialect) -> Tried<()>) {
        if let [Err(failure), Err(_)] = LIKELY_DIALECTS.map(test) {
            self.refuse(property, failure.message);
        }
    }
}

/// The one statement of the text, which must have a `?` for each value.
pub fn statement_with(text: &str, values: usize, dialect: Dialect) -> Tried<&str> {
    let statement = sql::one_statement(text, dialect).map_err(Failure::new)?;
    check_marks(statement, values, dialect).map(|()| statement)
}

pub fn check_marks(text: &str, values: usize, dialect: Dialect) -> Tried<()> {
    match sql::count_marks(text, dialect) {
        marks if marks == values => Ok(()),
        0 if dialect == Dialect::Postgres && text.contains("$1") => Ok(()),
        marks => Err(Failure::new(format!(
            "The SQL has {} (?), but parameters lists {}.",
            counted(marks as u64, "placeholder"),
            counted(values as u64, "value")
        ))),
    }
}

/// The start of some SQL, for the canvas.
pub fn gist(text: &str) -> String {
    text.split_whitespace().take(12).collect::<Vec<_>>().join(" ")
}

pub fn not_run() -> Diagnostic {
    Diagnostic::note("A preview changes no database, so this is not tried. A run may still meet rows that it rejects.")
}
