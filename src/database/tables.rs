//! Finding, describing and making tables.

use super::{Column, Dialect, Driver, Failure, Tried};
use crate::spelling::{same_names, suggest};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    /// On SQL Server, where it is not the connection's own.
    pub database: Option<String>,
    pub schema: Option<String>,
    pub name: String,
    /// Its name alone finds it.
    pub is_at_hand: bool,
}

impl TableName {
    pub fn bare(name: &str) -> Self {
        Self { database: None, schema: None, name: name.to_owned(), is_at_hand: true }
    }

    /// `orders`, `sales.orders` or `"a.b"."c.d"`. In SQLite, a dot is part of the name.
    pub fn parse(text: &str, dialect: Dialect) -> Self {
        let part = |text: &str| {
            let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
            [('"', '"'), ('[', ']')].into_iter().find_map(inside).unwrap_or(text).to_owned()
        };
        let close = if text.starts_with('[') { Some(']') } else { text.starts_with('"').then_some('"') };
        let first_end = close.and_then(|close| text[1..].find(close)).map_or(0, |at| at + 1);
        match text[first_end..].find('.').map(|dot| dot + first_end) {
            _ if dialect == Dialect::Sqlite => Self::bare(&part(text.strip_prefix("main.").unwrap_or(text))),
            Some(dot) => {
                Self { schema: Some(part(&text[..dot])), is_at_hand: false, ..Self::bare(&part(&text[dot + 1..])) }
            }
            None => Self::bare(&part(text)),
        }
    }

    /// As a package writes it.
    pub fn spelt(&self, dialect: Dialect) -> String {
        let part = |name: &str| match name.contains('.') && dialect != Dialect::Sqlite {
            true => format!("\"{name}\""),
            false => name.to_owned(),
        };
        let schema = self.schema.as_deref().filter(|_| !self.is_at_hand);
        schema.map_or_else(|| part(&self.name), |schema| format!("{}.{}", part(schema), part(&self.name)))
    }

    pub fn sql(&self, dialect: Dialect) -> String {
        let parts = self.database.iter().chain(&self.schema).chain([&self.name]);
        parts.map(|part| dialect.quote(part)).collect::<Vec<_>>().join(".")
    }
}

impl dyn Driver + '_ {
    /// With the views, in the order of their names.
    pub fn tables(&mut self) -> Tried<Vec<TableName>> {
        let sql = match self.dialect() {
            Dialect::Sqlite => {
                "select '', name, 1 from pragma_table_list where name not like 'sqlite\\_%' escape '\\' group by name"
            }
            Dialect::Postgres => {
                "select nspname::text, relname::text, pg_table_is_visible(c.oid)::int from pg_class c \
                 join pg_namespace n on n.oid = relnamespace where relkind in ('r', 'p', 'v', 'm', 'f') \
                 and nspname not in ('pg_catalog', 'information_schema') and not pg_is_other_temp_schema(n.oid) \
                 order by 3 desc, 1, 2"
            }
            _ => return self.listed_tables(),
        };
        let table = |row: Vec<String>| TableName {
            schema: Some(row[0].clone()).filter(|schema| !schema.is_empty()),
            is_at_hand: row[2] == "1",
            ..TableName::bare(&row[1])
        };
        Ok(self.texts(sql, &[])?.into_iter().map(table).collect())
    }

    /// The table of this name, or else the only one whose name differs just in letter case.
    pub fn find_table(&mut self, text: &str) -> Tried<Option<TableName>> {
        let (dialect, mut tables) = (self.dialect(), self.tables()?);
        let literal = tables.iter().find(|table| table.is_at_hand && table.name == text && dialect == Dialect::Sqlite);
        let wanted = literal.cloned().unwrap_or_else(|| TableName::parse(text, dialect));
        tables.retain(|table| table.is_at_hand || wanted.schema.is_some());
        let name = |table: &TableName| {
            TableName { schema: table.schema.clone().filter(|_| wanted.schema.is_some()), ..table.clone() }.sql(dialect)
        };
        let names: Vec<String> = tables.iter().map(name).collect();
        let known: Vec<&str> = names.iter().map(String::as_str).collect();
        let found = same_names([&*name(&wanted)], &known)[0].map(|at| tables.swap_remove(at));
        // Another server knows best which of its schemas a bare name means.
        let is_bare = wanted.schema.is_none() && dialect != Dialect::Postgres;
        Ok(found.map(|table| TableName { schema: table.schema.filter(|_| !is_bare), ..table }))
    }

    pub fn existing_table(&mut self, text: &str) -> Tried<TableName> {
        self.find_table(text)?.map_or_else(|| Err(self.no_table(text)?), Ok)
    }

    pub fn no_table(&mut self, text: &str) -> Tried<Failure> {
        let names: Vec<String> = self.tables()?.iter().map(|table| table.spelt(self.dialect())).collect();
        Ok(Failure::new(format!("There is no table \"{text}\".{}", suggest(text, names.iter().map(String::as_str)))))
    }

    pub fn columns(&mut self, table: &TableName) -> Tried<Vec<Column>> {
        let (dialect, name) = (self.dialect(), table.sql(self.dialect()));
        let mut columns = self.describe(&format!("select * from {name}"), &[])?.columns;
        if dialect == Dialect::Postgres {
            // The ODBC driver does not report every limit.
            let sql = "select greatest(atttypmod, typtypmod) from pg_attribute join pg_type t on t.oid = atttypid \
                       where attrelid = to_regclass(?) and attnum > 0 and not attisdropped order by attnum";
            for (column, modifier) in columns.iter_mut().zip(self.texts(sql, &[&name])?.concat()) {
                if let Ok(modifier @ 0..) = modifier.parse() {
                    let declared =
                        super::postgres::with_modifier(column.declared.split('(').next().unwrap_or_default(), modifier);
                    *column = Column::declared(&column.name, &declared, dialect);
                }
            }
        }
        Ok(columns)
    }

    /// Empty if it has none, or the database is neither SQLite nor PostgreSQL.
    pub fn primary_key(&mut self, table: &TableName) -> Tried<Vec<String>> {
        let rows = match self.dialect() {
            Dialect::Sqlite => self.texts("select name from pragma_table_info(?) where pk > 0 order by pk", &[&table.name])?,
            Dialect::Postgres => self.texts(
                "select attname::text from pg_constraint join pg_attribute on attrelid = conrelid and attnum = any(conkey) \
                 where conrelid = to_regclass(?) and contype = 'p' order by attnum",
                &[&table.sql(Dialect::Postgres)],
            )?,
            _ => Vec::new(),
        };
        Ok(rows.concat())
    }

    /// The comment on each column that has one.
    pub fn comments(&mut self, table: &TableName) -> Tried<Vec<Vec<String>>> {
        let sql = "select attname::text, description from pg_description join pg_attribute on attrelid = objoid \
                   and attnum = objsubid where objoid = to_regclass(?) and classoid = 'pg_class'::regclass";
        if self.dialect() == Dialect::Postgres {
            self.texts(sql, &[&table.sql(Dialect::Postgres)])
        } else {
            Ok(Vec::new())
        }
    }

    pub fn create_table(&mut self, table: &TableName, columns: &[Column], key: &[&str]) -> Tried<()> {
        let dialect = self.dialect();
        // PostgreSQL would cut a longer name, and say so only in passing.
        let mut names = columns.iter().map(|column| &column.name).chain([&table.name]);
        if let Some(long) = names.find(|name| dialect == Dialect::Postgres && name.len() > 63) {
            return Err(Failure::new(format!(
                "The name \"{long}\" is longer than the 63 bytes that PostgreSQL takes."
            )));
        }
        let line = |column: &Column| {
            let rule = if key.contains(&&*column.name) { " not null" } else { "" };
            format!("{} {}{rule}", dialect.quote(&column.name), column.declared)
        };
        let key = (!key.is_empty()).then(|| format!("primary key ({})", dialect.quote_all(key.iter().copied())));
        let lines: Vec<String> = columns.iter().map(line).chain(key).collect();
        self.execute(&format!("create table {} ({})", table.sql(dialect), lines.join(", "))).map(drop)
    }
}
