//! Rows as a query sees them: the names by which it finds their columns.

use std::collections::HashMap;

use sqlparser::ast::{Expr, Ident, NamedWindowDefinition};
use sqlparser::tokenizer::Span;

use super::reading::{Planned, Problem, Sort};
use crate::expression::syntax::Form;
use crate::expression::{self, Dialect};
use crate::flow::Pairing;
use crate::nodes::prelude::*;
use crate::spelling::suggest;

/// A column by its name in the query. Its `id` is its name in the stream, which no other in the whole query has.
#[derive(Clone)]
pub struct Named {
    pub table: Option<String>,
    pub name: String,
    pub id: String,
    /// `USING` has put another in its place, so it takes its table's name to find it.
    pub is_hidden: bool,
}

impl Named {
    /// Whether it is found under this table's name, or without any.
    pub fn is_in(&self, table: Option<&Ident>) -> bool {
        table.map_or(!self.is_hidden, |table| self.table.as_ref().is_some_and(|own| is_same(own, &table.value)))
    }
}

/// What a subquery sees of the queries around it.
#[derive(Clone, Default)]
pub struct Outer {
    /// Their columns, the innermost last.
    pub levels: Vec<Vec<Named>>,
    /// The different values of those that it reads. It is answered for all of them at once, and its rows carry them.
    pub values: Option<Stream>,
    /// How many of the levels are out of its reach.
    pub closed: usize,
}

impl Outer {
    pub fn ids(&self) -> Vec<String> {
        self.values.iter().flat_map(|values| values.schema.names()).map(str::to_owned).collect()
    }

    /// For a part that is answered once for all outer rows.
    pub fn closed(&self) -> Self {
        Self { levels: self.levels.clone(), values: None, closed: self.levels.len() }
    }
}

#[derive(Clone)]
pub struct Relation {
    pub stream: Stream,
    pub columns: Vec<Named>,
    pub outer: Outer,
    /// The ids of the columns that have been computed, by their expressions.
    pub by_text: HashMap<String, String>,
    /// The expressions that read the totals, windows and subqueries so far.
    pub by_tree: Vec<(Expr, String)>,
    pub aliases: Vec<(String, Expr)>,
    /// The named windows. There are none until window functions can be used.
    pub windows: Option<Vec<NamedWindowDefinition>>,
}

pub fn is_same(a: &str, b: &str) -> bool {
    a == b || a.to_lowercase() == b.to_lowercase()
}

/// The expression that reads a column.
pub fn read(id: &str) -> String {
    format!("[{}]", id.replace(']', "]]"))
}

/// The columns that an expression reads.
pub fn ids_in(text: &str) -> Vec<String> {
    let Ok(syntax) = expression::parse(text, Dialect::Default) else { return Vec::new() };
    syntax
        .walk()
        .filter_map(|part| if let Form::Column { name, .. } = &part.form { Some(name.clone()) } else { None })
        .collect()
}

/// Letter case counts only between columns of one table.
pub fn find<'a>(columns: &'a [Named], table: Option<&Ident>, name: &Ident) -> Planned<Option<&'a Named>> {
    let mut found: Vec<&Named> =
        columns.iter().filter(|own| own.is_in(table) && is_same(&own.name, &name.value)).collect();
    if found.iter().all(|own| own.table == found[0].table) && found.iter().any(|own| own.name == name.value) {
        found.retain(|own| own.name == name.value);
    }
    match found[..] {
        [first, ..] if found.iter().any(|own| own.id != first.id) => {
            let advice = first.table.as_ref().filter(|_| table.is_none());
            let advice = advice
                .map_or("Give each a name of its own".to_owned(), |table| format!("Say which, as in {table}.{name}"));
            Err(Problem::new(name.span, format!("Several columns are called \"{}\". {advice}.", name.value)))
        }
        _ => Ok(found.first().copied()),
    }
}

/// The columns of both, for each pair of rows.
pub fn paired(left: &Stream, right: &Stream, pairing: Pairing) -> Stream {
    let [left_rows, right_rows] = [left, right].map(|side| side.frame.select(side.schema.columns()));
    Stream {
        frame: left_rows.joined(&right_rows, pairing),
        schema: left.schema.fields().chain(right.schema.fields()).cloned().collect(),
    }
}

/// Each pair is a column and its new name. Others are dropped.
pub fn renamed<'a>(stream: &Stream, pairs: impl Iterator<Item = (&'a String, &'a String)>) -> Stream {
    let (columns, fields): (Vec<_>, Vec<_>) = pairs
        .map(|(old, new)| (column(old).alias(physical_name(new)), Field { name: new.clone(), ..field(stream, old) }))
        .unzip();
    Stream { frame: stream.frame.select(columns), schema: fields.into_iter().collect() }
}

pub fn field(stream: &Stream, id: &str) -> Field {
    stream.schema.get(id).cloned().unwrap_or_else(|| Field::new(id, Type::Empty))
}

/// What is equal where rows are the same in these columns.
pub fn keys(stream: &Stream, ids: &[String]) -> Vec<Calc> {
    crate::nodes::support::repeats::whole_row(&ids.iter().map(|id| field(stream, id)).collect(), Default::default())
}

/// Keeps the first of the rows that are the same in these columns.
pub fn distinct(stream: &Stream, ids: &[String]) -> Stream {
    let frame = stream.frame.with_occurrence(keys(stream, ids), "#nth", false);
    Stream::new(frame.filter(plain_column("#nth").equals(0)), stream.schema.clone())
}

impl Relation {
    pub fn new(stream: Stream, columns: Vec<Named>, outer: Outer) -> Self {
        Self {
            stream,
            columns,
            outer,
            by_text: HashMap::new(),
            by_tree: Vec::new(),
            aliases: Vec::new(),
            windows: None,
        }
    }

    pub fn ids(&self) -> Vec<String> {
        self.columns.iter().map(|own| own.id.clone()).collect()
    }

    /// Its rows as a node gives them.
    pub fn named(&self) -> Stream {
        let mut names = Schema::default();
        let names: Vec<String> = self.columns.iter().map(|own| names.add(&own.name, Type::Empty)).collect();
        renamed(&self.stream, self.ids().iter().zip(&names))
    }

    /// The id of the column that a name stands for, here or in a query around this one.
    pub fn find(&self, table: Option<&Ident>, name: &Ident) -> Planned<Option<String>> {
        if let Some(own) = find(&self.columns, table, name)? {
            return Ok(Some(own.id.clone()));
        }
        for (level, columns) in self.outer.levels.iter().enumerate().rev() {
            let Some(Named { id, .. }) = find(columns, table, name)? else { continue };
            let message =
                format!("{name} is a column of a query around this one, which cannot be read within FROM, ON or WITH.");
            return match Problem::new(name.span, message) {
                problem if level < self.outer.closed => Err(problem),
                _ if self.outer.ids().contains(id) => Ok(Some(id.clone())),
                problem => Err(Problem { sort: Sort::Wants(id.clone()), ..problem }),
            };
        }
        Ok(None)
    }

    pub fn unknown(&self, table: Option<&Ident>, name: &Ident) -> Problem {
        let all = || self.columns.iter().chain(self.outer.levels.iter().flatten());
        if let Some(table) = table.filter(|_| !all().any(|own| own.is_in(table))) {
            let tables: indexmap::IndexSet<&str> = all().filter_map(|own| own.table.as_deref()).collect();
            return Problem::new(
                table.span,
                format!("FROM has no table \"{}\".{}", table.value, suggest(&table.value, tables)),
            );
        }
        let quotes = if name.quote_style == Some('"') { " Text goes in single quotes." } else { "" };
        let advice = suggest(&name.value, all().filter(|own| own.is_in(table)).map(|own| &*own.name));
        Problem::new(name.span, format!("There is no column \"{}\".{quotes}{advice}", name.value))
    }

    /// For a column that grouping has left behind.
    pub fn ungrouped(&self, id: &str, span: Span) -> Problem {
        let name = self.columns.iter().find(|own| own.id == id).map_or(id, |own| &own.name);
        Problem::new(
            span,
            format!(
                "\"{name}\" has several values in a group. Add it to GROUP BY, or put it in a total such as MAX or ANY_VALUE."
            ),
        )
    }

    pub fn keep(&mut self, test: Calc) {
        self.stream.frame = self.stream.frame.filter(test);
    }
}
