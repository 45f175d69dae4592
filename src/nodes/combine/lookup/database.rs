//! A reference that is a table or a query: read whole, or asked for the keys of each batch.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};

use polars::prelude::{IdxCa, IdxSize};

use super::index::{Index, Question};
use super::results::Results;
use super::settings::{Caching, Lookup};
use crate::database::{Column, Dialect, Driver, Link, Shape, Tried, Value};
use crate::flow::{Done, locked};
use crate::nodes::Extent;
use crate::nodes::prelude::*;
use crate::nodes::support::database::check_marks;
use crate::nodes::support::database::filling::joined;
use crate::nodes::support::database::reading::{Query, judged, respell, select, table_or_query};
use crate::values::Table;
use crate::values::convert::{Rules, convert};
use crate::values::format::Cells;

/// Few enough for any database to take in one statement.
const VALUES_PER_QUERY: usize = 500;

pub struct Reference {
    query: Query,
    from: String,
    /// The database's own spelling of each column.
    stored_names: Vec<String>,
}

impl Lookup {
    /// `None` where no database may be reached.
    pub fn query(&self, context: &mut Context, connection: &str) -> Done<Option<Reference>> {
        let own = &self.database;
        let (values, property) =
            (context.bound(&own.parameters, "parameters")?, if own.query.is_some() { "query" } else { "table" });
        let written = own.query.as_deref().unwrap_or_default();
        if !context.is_sound_t_sql(written, values.len()) {
            context.check_sql("parameters", |dialect| check_marks(written, values.len(), dialect));
        }
        let Some(link) = context.link(connection) else { return Ok(None) };
        let speech = context.speech(&link);
        link.with(property, |driver| check_marks(written, values.len(), speech.dialect_of(written, driver.dialect())))?;
        let (text, values) = match own.query.as_deref() {
            Some(text) => context.statement(&link, text, values).map(|(text, values)| (Some(text), values))?,
            None => (None, values),
        };
        let from = table_or_query(
            context,
            &link,
            own.table.as_deref(),
            text.as_deref().map(|text| text.trim_end_matches(';')),
        )?;
        let mut query =
            Query::new(&link, property, values, |driver| Ok(text.unwrap_or_else(|| select(driver, &from, &[], None))))?;
        let stored_names = query.described.columns.iter().map(|column| column.name.clone()).collect();
        if speech.is_ssis {
            let added = self.columns.iter().flatten().map(|added| &*added.column);
            respell(&mut query.described, self.compared().chain(added).chain(own.types.keys().map(String::as_str)));
        }
        Ok(Some(Reference { query, from, stored_names }))
    }

    /// The columns that it uses, if `types` has them all. A check can then do without the database.
    pub fn declared_reference(&self) -> Option<Schema> {
        let used = self.compared().chain(self.columns.as_ref()?.iter().map(|added| &*added.column));
        let used: indexmap::IndexSet<&str> = used.chain(self.order_by.iter().map(|key| &*key.column)).collect();
        let is_plain = self.reference_filter.is_none() && !self.changes.dynamic && !self.unconnected;
        TypeName::schema_of(used.into_iter(), &self.database.types).filter(|_| is_plain)
    }

    pub fn read_whole(&self, context: &mut Context, Reference { query, .. }: Reference) -> Done<Stream> {
        // A sample of it would show false misses.
        let extent = std::mem::replace(&mut context.around.extent, Extent::All);
        let rows = query.rows(context, &self.database.types, false);
        context.around.extent = extent;
        Ok(judged(context, rows?, self.database.table.as_deref().unwrap_or("query"), |_| None))
    }

    /// The reference's columns, and what asks for its rows.
    pub fn asker(&self, context: &mut Context, reference: Reference) -> Done<(Schema, Asker)> {
        let Reference { query, from, stored_names } = reference;
        let (own, link) = (&self.database, query.link.clone());
        let (columns, dialect) = (query.described.columns.clone(), link.dialect()?);
        let values = query.values.clone();
        // Some types show only in the values.
        let most = if columns.iter().any(|column| column.kind().is_none()) { Extent::SAMPLE_ROWS } else { 1 };
        let sample = query.table(context, &own.types, most)?;
        let is_key = |column: &Column| self.on.iter().any(|pair| *pair.right == column.name);
        for (column, stored) in columns.iter().zip(&stored_names).filter(|(column, _)| is_key(column)) {
            let kind = sample.schema.get(&column.name).map(|field| field.kind);
            let only_narrows = context.around.scope.is_ssis() && kind.zip(column.kind()).is_some_and(compare_alike);
            let is_pinned = own.types.contains_key(&column.name) && kind != column.kind() && !only_narrows;
            if is_pinned || dialect == Dialect::Sqlite && matches!(kind, Some(Type::DatetimeOffset(_))) {
                let message = format!(
                    "The database would compare \"{}\" otherwise than Flumen does. Use a full cache.",
                    column.name
                );
                return Err(Diagnostic::error(message).at("caching"));
            }
            let column = Column { name: stored.clone(), ..column.clone() };
            link.with("caching", |driver| {
                driver.check_spelling(&from, &crate::database::first_value(&values), &column)
            })?;
        }
        let room = if own.caching == Caching::Partial { (own.cache_size as usize) << 20 } else { 0 };
        let schema = sample.schema.clone();
        Ok((
            schema,
            Asker {
                link,
                dialect,
                from,
                values,
                columns,
                stored_names,
                no_rows: sample.head(0),
                room,
                cache: Mutex::default(),
            },
        ))
    }
}

/// Whether a pinned type only narrows the column's own, as those of SSIS do.
fn compare_alike(kinds: (Type, Type)) -> bool {
    let (pinned, own) = kinds;
    pinned.is_text() && own.is_text()
        || pinned.exact().is_some() && own.exact().is_some()
        || matches!(kinds, (Type::Datetime(_), Type::Datetime(_)))
}

#[derive(Default)]
struct Cache {
    /// For each key, the number of the answer that was given for it, and its rows there. A miss has none.
    keys: HashMap<Arc<str>, (usize, Vec<IdxSize>)>,
    /// The oldest first, each with its keys and its size. `forgotten` counts those before them.
    answers: VecDeque<(DataFrame, Vec<Arc<str>>, usize)>,
    forgotten: usize,
    bytes: usize,
}

pub struct Asker {
    link: Arc<Link>,
    dialect: Dialect,
    from: String,
    values: Vec<Cells>,
    columns: Vec<Column>,
    stored_names: Vec<String>,
    no_rows: Table,
    /// The most bytes to remember.
    room: usize,
    cache: Mutex<Cache>,
}

impl Asker {
    /// An SQLite column without a type can hold numbers that Flumen reads as text.
    fn compared(&self, field: &Field) -> String {
        let stored = self.no_rows.schema.position(&field.name).map_or(&field.name, |at| &self.stored_names[at]);
        let (name, is_untyped) =
            (self.dialect.quote(stored), self.columns.iter().any(|own| own.name == field.name && own.kind().is_none()));
        if is_untyped && field.kind.is_text() && self.dialect == Dialect::Sqlite {
            format!("cast({name} as text)")
        } else {
            name
        }
    }

    /// The rows that the database finds for the keys of these rows. Its idea of equal may be wider than Flumen's.
    fn ask(&self, driver: &mut dyn Driver, fields: &[&Field], keys: &[Cells], rows: &[usize]) -> Tried<Table> {
        let (names, mut values): (Vec<String>, Vec<Value>) =
            (fields.iter().map(|field| self.compared(field)).collect(), crate::database::first_value(&self.values));
        let mut tests = Vec::new();
        for row in rows {
            let test = |(name, cells): (&String, &'_ Cells)| {
                if cells.scalar(*row).is_null() { format!("{name} is null") } else { format!("{name} = ?") }
            };
            tests.push(format!("({})", names.iter().zip(keys).map(test).collect::<Vec<_>>().join(" and ")));
            values.extend(keys.iter().filter(|cells| !cells.scalar(*row).is_null()).map(|cells| (cells, *row)));
        }
        let filter = match (&names[..], values.len() - self.values.len() == rows.len()) {
            ([name], true) => format!("{name} in {}", crate::database::sql::marks(rows.len())),
            _ => tests.join(" or "),
        };
        let sql = select(driver, &self.from, &[], Some(&filter));
        let mut described = driver.describe(&sql, &values)?;
        described.columns.iter_mut().zip(&self.columns).for_each(|(own, known)| own.name.clone_from(&known.name));
        let shape = Shape::new(&described.columns, |name| self.no_rows.schema.get(name).map(|field| field.kind));
        let found = driver.fetch_as(&described, shape, &values, usize::MAX);
        Ok(found
            .map_err(|failure| match failure.cause {
                crate::database::Cause::Row => {
                    crate::database::Failure::new(format!("{}. Pin the column's type in types", failure.message))
                }
                _ => failure,
            })?
            .1)
    }

    /// All rows of the reference that have the key of one of the batch's.
    fn candidates(&self, batch: &DataFrame, question: &Question) -> Done<Table> {
        let fields: Vec<&Field> = question.keys.iter().map(|key| &key.right).collect();
        let (mut keys, mut hopeless) = (Vec::new(), HashSet::new());
        for key in &question.keys {
            let column = &self.columns[self.no_rows.schema.position(&key.right.name).unwrap_or(0)];
            let own = convert(
                &Values::of(batch, &key.left)?,
                if key.right.kind == Type::Empty { key.left.kind } else { key.right.kind },
                Rules::LOSSLESS,
            )?;
            // The database would fail on a value that its column cannot hold.
            hopeless
                .extend(own.faults.iter().chain(&column.fit(&own.values, self.dialect)?.faults).map(|(row, _)| *row));
            // SQLite finds a date and time only in the column's own spelling.
            let is_stamped = matches!(own.values.kind, Type::Datetime(_));
            keys.push(if is_stamped { Values { kind: Type::DATETIME, ..own.values } } else { own.values });
        }
        let identity = |columns: &[Values]| {
            let plain = columns.iter().map(|own| {
                if let Type::DatetimeOffset(_) = own.kind {
                    Values::from_cells(Type::INTEGER, own.micros()?.iter())
                } else if let Type::Datetime(_) = own.kind {
                    Ok(Values { kind: Type::DATETIME, ..own.clone() })
                } else {
                    Ok(own.clone())
                }
            });
            plain.map(|own| Cells::new(&own?)).collect::<PolarsResult<Vec<_>>>()
        };
        let (texts, keys) = (identity(&keys)?, keys.iter().map(Cells::new).collect::<PolarsResult<Vec<_>>>()?);
        let can_match = |row: &usize| {
            !hopeless.contains(row) && (question.nulls_equal || keys.iter().all(|cells| !cells.scalar(*row).is_null()))
        };
        let wanted: IndexMap<Arc<str>, usize> =
            (0..batch.height()).filter(can_match).map(|row| (joined(&texts, row).into(), row)).collect();
        let cache = &mut *locked(&self.cache);
        let unknown: Vec<(&Arc<str>, &usize)> =
            wanted.iter().filter(|(key, _)| !cache.keys.contains_key(*key)).collect();
        for piece in unknown.chunks((VALUES_PER_QUERY / keys.len()).max(1)) {
            let rows: Vec<usize> = piece.iter().map(|(_, row)| **row).collect();
            let (found, number) = (
                self.link.with("on", |driver| self.ask(driver, &fields, &keys, &rows))?,
                cache.forgotten + cache.answers.len(),
            );
            cache.keys.extend(piece.iter().map(|(key, _)| ((*key).clone(), (number, Vec::new()))));
            let theirs = identity(&fields.iter().map(|field| found.values(field)).collect::<PolarsResult<Vec<_>>>()?)?;
            for row in 0..found.height() {
                cache
                    .keys
                    .get_mut(&*joined(&theirs, row))
                    .filter(|(answer, _)| *answer == number)
                    .into_iter()
                    .for_each(|(_, rows)| rows.push(row as IdxSize));
            }
            let bytes = found.frame.estimated_size() + piece.iter().map(|(key, _)| key.len() + 100).sum::<usize>();
            cache.answers.push_back((found.frame, piece.iter().map(|(key, _)| (*key).clone()).collect(), bytes));
            cache.bytes += bytes;
        }
        let mut picks = std::collections::BTreeMap::<usize, Vec<IdxSize>>::new();
        wanted
            .keys()
            .map(|key| &cache.keys[key])
            .for_each(|(answer, rows)| picks.entry(*answer).or_default().extend(rows));
        let mut all = self.no_rows.clone();
        for (answer, rows) in picks {
            all.frame.vstack_mut_owned(
                cache.answers[answer - cache.forgotten].0.take(&IdxCa::from_vec(PlSmallStr::EMPTY, rows))?,
            )?;
        }
        while let Some((_, keys, bytes)) = (cache.bytes > self.room).then(|| cache.answers.pop_front()).flatten() {
            keys.iter().for_each(|key| drop(cache.keys.remove(key)));
            (cache.bytes, cache.forgotten) = (cache.bytes - bytes, cache.forgotten + 1);
        }
        all.frame.rechunk_mut();
        Ok(all)
    }

    /// The input, with the working columns of `results`.
    pub fn look_up(self, input: &Rows, question: Question, results: Results) -> Rows {
        let mut layout = input.layout().as_ref().clone();
        layout.extend(results.working_fields());
        input.reshaped_or_failing(layout, move |batch| {
            Ok(Index::new(question.clone(), self.candidates(&batch, &question)?, results.clone())?.look_up(batch)?)
        })
    }
}
