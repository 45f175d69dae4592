//! What the kinds that use a database share.

mod connection;
pub mod filling;
pub mod reading;

use std::sync::Arc;

pub use connection::ConnectionSettings;

pub use crate::database::sql::gist;

use super::settings::Expression;
use crate::database::{Dialect, Failure, Link, Speech, Tried, sql};
use crate::diagnostic::Diagnostic;
use crate::nodes::{Context, DatabaseUse, Role};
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
        // In T-SQL a change can follow a query with no semicolon between them.
        let hides_change = || {
            sql::statements(script, Dialect::Sqlite)
                .unwrap_or_default()
                .iter()
                .any(|one| !sql::is_query(one, Dialect::SqlServer))
        };
        Self::new(
            connection,
            if LIKELY_DIALECTS.into_iter().all(only_reads) && !hides_change() { Role::Calls } else { Role::Writes },
        )
    }
}

impl Context<'_> {
    /// `None` where no database may be reached, and once there is an error.
    pub fn link(&self, connection: &str) -> Option<Arc<Link>> {
        self.around.links?.get(connection).filter(|_| !self.is_check() && !self.has_errors()).cloned()
    }

    pub fn speech(&self, link: &Arc<Link>) -> Speech {
        Speech { link: link.clone(), is_ssis: self.around.scope.is_ssis() }
    }

    /// Reports what the translation of its SQL and names has to say.
    pub fn relay(&mut self, speech: &Speech) {
        self.lowered.problems.extend(speech.remarks());
    }

    /// Whether this may be T-SQL with a `?` for each value. Only the server can then find fault with it.
    pub fn is_sound_t_sql(&self, text: &str, values: usize) -> bool {
        self.around.scope.is_ssis() && sql::count_marks(text, Dialect::SqlServer) == values
    }

    /// The one statement of the text as the database takes it, and the value of each of its `?`.
    /// The values that it has no `?` for follow those.
    pub fn statement(
        &mut self,
        link: &Arc<Link>,
        text: &str,
        values: Vec<Cells>,
    ) -> Result<(String, Vec<Cells>), Diagnostic> {
        let speech = self.speech(link);
        let prepared = link.with("query", |driver| {
            let count = sql::count_marks(text, speech.dialect_of(text, driver.dialect())).min(values.len());
            let statement = speech.statement(driver, text, &Vec::from_iter(values[..count].iter().map(Cells::kind)))?;
            let own = statement.values(&values);
            Ok((statement.sql, [&own, &values[count..]].concat()))
        });
        self.relay(&speech);
        prepared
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

pub fn not_run() -> Diagnostic {
    Diagnostic::note("A preview changes no database, so this is not tried. A run may still meet rows that it rejects.")
}
