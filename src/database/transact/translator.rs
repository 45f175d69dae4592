//! What the translation of one statement knows: its tables and columns, and why it cannot be done.

use super::Remarks;
use super::catalogue::{Catalogue, Known, is_same};
use super::sort::Sort;
use super::tokens::{Kind, Token, Tokens, written};
use crate::database::{Dialect, Driver, Failure, TableName, Tried};
use crate::diagnostic::Diagnostic;

/// Stands before and after the position of a `?`, since a translation may move or repeat it.
pub const MARK: char = '\0';
/// Some functions repeat their argument, so nested calls grow fast.
const LONGEST_TERM: usize = 4 << 20;

#[derive(Clone, Debug, Default)]
pub struct Term {
    pub sql: String,
    pub sort: Sort,
    pub is_column: bool,
}

impl Term {
    pub fn new(sql: impl Into<String>, sort: Sort) -> Self {
        Self { sql: sql.into(), sort, is_column: false }
    }

    /// The content of a text that is written out.
    pub fn literal(&self) -> Option<&str> {
        self.sql.strip_prefix('\'')?.strip_suffix('\'').filter(|inside| !inside.replace("''", "").contains('\''))
    }

    pub fn is_mark(&self) -> bool {
        self.sql.starts_with(MARK)
    }
}

impl std::fmt::Display for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.sql)
    }
}

pub fn joined<T: ToString>(parts: impl IntoIterator<Item = T>, between: &str) -> String {
    let parts = parts.into_iter().map(|part| part.to_string()).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(between)
}

pub fn text_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A table or a subquery that the statement reads or changes.
#[derive(Clone, Default)]
pub struct Source {
    /// What the statement calls it, and how that is written here.
    pub called: String,
    pub qualifier: String,
    /// Empty for a subquery.
    pub sql: String,
    pub stored: Option<TableName>,
    pub columns: Vec<Known>,
}

pub struct Translator<'a> {
    pub driver: &'a mut dyn Driver,
    pub catalogue: &'a mut Catalogue,
    pub remarks: &'a mut Remarks,
    pub script: &'a str,
    /// That of each `?`.
    pub sorts: &'a [Sort],
    /// Otherwise the script could be the database's own SQL too.
    pub is_transact: bool,
    /// The innermost last.
    pub sources: Vec<Source>,
    /// The position of the source whose columns must be qualified, since its table stands in the statement twice.
    pub doubled: Option<usize>,
    /// A statement that must run before this one.
    pub preparation: Option<String>,
    /// The first reason to give up. The work goes on, but its result is not used.
    pub failure: Option<Failure>,
}

impl<'a> Translator<'a> {
    pub fn is_sqlite(&self) -> bool {
        self.driver.dialect() == Dialect::Sqlite
    }

    pub fn either<T>(&self, sqlite: T, postgres: T) -> T {
        if self.is_sqlite() { sqlite } else { postgres }
    }

    pub fn product(&self) -> &'static str {
        self.either("SQLite", "PostgreSQL")
    }

    pub fn refuse(&mut self, what: &str) -> Term {
        let product = self.product();
        self.fail(format!("{what} is T-SQL that Flumen cannot translate for {product}. Write the statement in {product}'s SQL, or connect to SQL Server"))
    }

    pub fn fail(&mut self, message: String) -> Term {
        self.failure.get_or_insert(Failure::new(message));
        Term::default()
    }

    pub fn tried<T>(&mut self, result: Tried<T>) -> Option<T> {
        result.map_err(|failure| _ = self.failure.get_or_insert(failure)).ok()
    }

    pub fn bounded(&mut self, term: Term) -> Term {
        if term.sql.len() > LONGEST_TERM { self.refuse("An expression of this depth") } else { term }
    }

    /// For what the database understands too, but in another way. If that way stays, a warning says so.
    pub fn means_t_sql(&mut self, what: &str) -> bool {
        if !self.is_transact {
            self.remarks.say(Diagnostic::warning(format!(
                "{what} works as it does in {}, since nothing shows that this SQL is T-SQL. For SQL Server's result, put a name in [brackets].",
                self.product()
            )));
        }
        self.is_transact
    }

    /// As the script has them.
    pub fn written(&self, tokens: Tokens) -> &'a str {
        written(self.script, tokens)
    }

    /// The name that the database takes a new one for.
    pub fn folded(&self, token: &Token) -> String {
        if token.kind == Kind::Word && !self.is_sqlite() { token.text.to_ascii_lowercase() } else { token.content() }
    }

    /// The token as it is if it means this name, or else the name in quotes.
    pub fn spelt(&self, token: &Token, name: &str) -> String {
        let is_understood = match token.kind {
            Kind::Word => !token.text.contains(['#', '@']),
            Kind::Bracketed => self.is_sqlite() && !name.contains(']'),
            _ => token.kind == Kind::Quoted,
        };
        let means_it = self.either(token.content().eq_ignore_ascii_case(name), self.folded(token) == name);
        if is_understood && means_it { token.text.to_owned() } else { self.driver.dialect().quote(name) }
    }

    /// The name of a new table or column. In lower case, PostgreSQL finds it without quotes.
    pub fn new_name(&self, token: &Token) -> String {
        let lowers = token.kind == Kind::Bracketed && !self.is_sqlite();
        if lowers { token.content().to_ascii_lowercase() } else { self.folded(token) }
    }

    pub fn table(&mut self, parts: &[&Token]) -> Source {
        let Some((last, others)) = parts.split_last() else { return Source::default() };
        let schema = others.last().map(|part| self.new_name(part));
        let is_catalogue =
            others.last().is_some_and(|part| part.means("sys") || self.is_sqlite() && part.means("information_schema"));
        let name = self.new_name(last);
        let wanted = if last.kind == Kind::Bracketed { last.content() } else { name.clone() };
        let found = self.catalogue.find(self.driver, schema.as_deref(), &wanted, self.remarks);
        let found = self.tried(found).unwrap_or_else(|| Err(TableName::bare(&name)));
        if found.is_err() && (is_catalogue || last.means("sysobjects syscolumns"))
            || name.starts_with('@')
            || parts.len() > 3
        {
            self.refuse(&format!("The table {}", joined(parts.iter().map(|part| part.text), ".")));
        }
        let table = found.clone().unwrap_or_else(|new| TableName { name, ..new });
        let columns = found.as_ref().ok().map(|table| self.catalogue.columns(self.driver, table)).transpose();
        let (columns, qualifier) = (self.tried(columns).flatten().unwrap_or_default(), self.spelt(last, &table.name));
        let schema = others.last().zip(table.schema.as_ref()).map(|(part, schema)| self.spelt(part, schema));
        let sql = joined(schema.iter().chain([&qualifier]), ".");
        Source { called: last.content(), qualifier, sql, stored: found.ok(), columns }
    }

    /// A name among these columns, in any letter case.
    pub fn known<'k>(&self, token: &Token, columns: &'k [Known]) -> Option<&'k Known> {
        let name = self.folded(token);
        columns.iter().find(|own| own.name == name).or_else(|| columns.iter().find(|own| is_same(&own.name, &name)))
    }

    pub fn column_of(&self, token: &Token, columns: &[Known]) -> Term {
        let known = self.known(token, columns);
        let sql = match token.is("*") {
            true => "*".to_owned(),
            false => self.spelt(token, &known.map_or_else(|| self.new_name(token), |own| own.name.clone())),
        };
        Term { sql, sort: known.map(|own| own.sort).unwrap_or_default(), is_column: true }
    }

    pub fn column(&mut self, parts: &[&Token]) -> Term {
        let Some((last, others)) = parts.split_last() else { return Term::default() };
        if last.kind == Kind::Word && last.text.starts_with('@') {
            return self.refuse(&format!("The variable {}", last.text));
        }
        let owner = others.last().map(|part| part.content());
        let at = self.sources.iter().rposition(|source| match &owner {
            Some(owner) => is_same(&source.called, owner),
            None => self.known(last, &source.columns).is_some(),
        });
        let source = at.map(|at| &self.sources[at]);
        let term = self.column_of(last, source.map_or(&[], |source| &source.columns));
        let qualifier = match (others.last(), source) {
            (None, _) if at != self.doubled => None,
            (_, Some(source)) => Some(source.qualifier.clone()),
            (part, None) => part.map(|part| self.spelt(part, &self.new_name(part))),
        };
        Term { sql: joined(qualifier.iter().chain([&term.sql]), "."), ..term }
    }
}
