//! Reading only what is new: the rows above the highest value that the last run saw.
//!
//! A later row can have that same value. So the rows at the mark are read again, and known by their digests.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use md5::{Digest, Md5};

use super::filling::joined;
use crate::database::{Dialect, kept};
use crate::flow::{Done, locked};
use crate::formats::state::{Change, MARKS, StateFile, file_of};
use crate::nodes::Outcome;
use crate::nodes::prelude::*;
use crate::values::calendar::MICROS_PER_DAY;
use crate::values::format::{Cells, grouped};
use crate::values::{Scalar, convert};

const MOST_DIGESTS: usize = 100_000;
const IS_NEW: &str = "#is_new";

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    /// The table and column that it is a value of.
    of: String,
    #[serde(rename = "type")]
    kind: String,
    value: String,
    /// Of the rows that have this value, 8 bytes each. `None` if there were too many.
    rows: Option<String>,
}

/// The highest value so far, and the digests of its rows.
#[derive(Clone)]
struct Level {
    value: Scalar<'static>,
    kind: Type,
    digests: Option<Vec<[u8; 8]>>,
}

impl Level {
    /// Text goes by its bytes, as it does in the query.
    fn compare(&self, value: &Scalar, kind: Type) -> Ordering {
        match kind.is_text() {
            true => value.text().cmp(self.value.text()),
            false => crate::expression::order((value, kind), (&self.value, self.kind)),
        }
    }
}

pub struct Mark {
    name: String,
    of: String,
    old: Option<String>,
    level: Option<Level>,
}

impl Mark {
    pub fn recall(context: &mut Context, given_name: Option<&str>, of: String) -> Done<Self> {
        let (around, name) = (&context.around, given_name.unwrap_or(context.around.name).to_owned());
        let mut all: BTreeMap<String, String> = match around.keeper.and_then(|keeper| context.link(keeper)) {
            Some(link) => kept::recall(&link, &around.scope.package_name, MARKS)?,
            None => {
                let file = StateFile::read(&file_of(around.home)).map_err(Diagnostic::error)?;
                file.names(MARKS)
                    .filter_map(|name| Some((name.to_owned(), file.get(MARKS, name)?.to_owned())))
                    .collect()
            }
        };
        let (refusal, old) = (|message: String| Diagnostic::error(message).at("mark_name"), all.remove(&name));
        let Some(text) = &old else {
            if let Some(orphan) = all.keys().find(|other| given_name.is_none() && !around.neighbours.keep_mark(other)) {
                return Err(refusal(format!(
                    "There is a mark \"{orphan}\" that no node uses now. If this node was renamed, set mark_name = \"{orphan}\" to go on from it. To read all rows, set mark_name = \"{name}\"."
                )));
            }
            context.report(Diagnostic::note("No run has left a mark yet, so all rows are read.").at("mark"));
            return Ok(Self { name, of, old, level: None });
        };
        let damaged = || refusal(format!("The mark \"{name}\" is damaged. To read all rows, give it another name."));
        let stored: Stored = serde_json::from_str(text).map_err(|_| damaged())?;
        if stored.of != of {
            return Err(refusal(format!(
                "The mark \"{name}\" is one of {}. To read all of {of}, give it another name.",
                stored.of
            )));
        }
        let value =
            Type::parse(&stored.kind).and_then(|kind| convert::single(&stored.value, kind)).map_err(|_| damaged())?;
        let digests = stored.rows.map(|text| BASE64.decode(text)).transpose().map_err(|_| damaged())?;
        let level = Level {
            value: value.first()?,
            kind: value.kind,
            digests: digests.map(|bytes| bytes.as_chunks().0.to_vec()),
        };
        context.report(Diagnostic::note(format!("The last run read up to {}.", stored.value)).at("mark"));
        Ok(Self { name, of, old, level: Some(level) })
    }

    /// A condition that at least the new rows meet, and the value for its `?`.
    pub fn condition(&self, column: &str, dialect: Dialect) -> PolarsResult<Option<(String, Cells)>> {
        let Some(Level { value, kind, .. }) = &self.level else { return Ok(None) };
        let (column, bound) = (
            dialect.quote(column),
            match dialect {
                // SQLite compares dates as text, which may be spelt with a T or in another time zone.
                Dialect::Sqlite if kind.has_date() => {
                    Scalar::from(value.instant(*kind) - MICROS_PER_DAY).column(Type::Date)?
                }
                _ => value.column(*kind)?,
            },
        );
        let collation = if dialect == Dialect::Postgres && kind.is_text() { " collate \"C\"" } else { "" };
        Ok(Some((format!("({column}{collation} >= ? or {column} is null)"), Cells::new(&bound)?)))
    }

    /// The rows that no earlier run has given. The mark moves when this run commits.
    pub fn new_rows(self, context: &mut Context, rows: Stream, field: Field) -> Stream {
        if self.level.as_ref().is_some_and(|level| level.kind.common(field.kind).is_none()) {
            context.refuse(
                "mark",
                format!("The mark is of another type than {}. To read all rows, change mark_name.", field.kind),
            );
        }
        let (old, highest) = (self.level.clone(), Arc::new(Mutex::new(self.level.clone())));
        let step = RowStep {
            reads: rows.schema.names().map(str::to_owned).collect(),
            gives: vec![(IS_NEW.into(), Type::Boolean)],
            blames: vec![Blame::column(&field.name, "mark", None)],
            ..RowStep::default()
        };
        let (schema, so_far) = (rows.schema.clone(), highest.clone());
        let frame = step.apply(context, &rows, move |batch| {
            let columns = schema.fields().map(|field| Cells::new(&Values::of(batch, field)?)).collect::<PolarsResult<Vec<_>>>()?;
            let marks = &columns[schema.position(&field.name).unwrap_or(0)];
            let digest = |row| Md5::digest(joined(&columns, row)).as_chunks::<8>().0[0];
            let is_new = |row: usize| match (marks.scalar(row), &old) {
                (Scalar::Null, _) => Err(Fault::new(code::NULL_KEY, "the mark is NULL, so no run can tell whether the row is new. Give it a value in a query, as with coalesce").into()),
                (_, None) => Ok(true),
                (value, Some(old)) => Ok(match old.compare(&value, field.kind) {
                    Ordering::Equal => old.digests.as_ref().is_some_and(|known| known.binary_search(&digest(row)).is_err()),
                    order => order.is_gt(),
                }),
            };
            let computed = crate::values::compute(Type::Boolean, (0..batch.height()).map(Some), is_new)?;
            let new_rows: Vec<usize> = computed.values.booleans()?.iter().enumerate().filter(|(_, is)| *is == Some(true)).map(|own| own.0).collect();
            raise(&mut locked(&so_far), marks, &new_rows, digest);
            RowFault::of_columns([Ok(computed)].into_iter())
        });
        self.store(context, highest);
        Stream::new(frame.filter(plain_column(IS_NEW)), rows.schema)
    }

    fn store(self, context: &mut Context, highest: Arc<Mutex<Option<Level>>>) {
        let (Self { name, of, old, .. }, around) = (self, &context.around);
        let (keeper, file) = (around.keeper.and_then(|keeper| context.link(keeper)), file_of(around.home));
        let (package, level, before) = (around.scope.package_name.clone(), highest.clone(), old.clone());
        let new = move || {
            let Level { value, kind, mut digests } = locked(&highest).clone()?;
            digests.iter_mut().for_each(|digests| digests.sort_unstable());
            let (value, rows) = (
                Cells::new(&value.column(kind).ok()?).ok()?.text(0)?,
                digests.map(|own| BASE64.encode(own.as_flattened())),
            );
            serde_json::to_string(&Stored { of, kind: kind.to_string(), value, rows })
                .ok()
                .filter(|new| Some(new) != before.as_ref())
        };
        context.lowered.outcomes.push(Outcome::Last(Box::new(move || {
            let message = format!(
                "More than {} rows have the highest mark. A row that comes later with that same value will be missed.",
                grouped(MOST_DIGESTS as u64)
            );
            Ok(locked(&level)
                .iter()
                .filter(|level| level.digests.is_none())
                .map(|_| Diagnostic::warning(&message).at("mark"))
                .collect())
        })));
        context.lowered.outcomes.push(match keeper {
            Some(link) => Outcome::BeforeCommit(Box::new(move || {
                new()
                    .map_or(Ok(()), |new| kept::store(&link, [&package, MARKS, &name], old.as_deref(), &new))
                    .map(|()| Vec::new())
            })),
            None => Outcome::Change(Box::new(move || Some(Change { file, table: MARKS, name, old, new: new()? }))),
        });
    }
}

fn raise(level: &mut Option<Level>, marks: &Cells, rows: &[usize], digest: impl Fn(usize) -> [u8; 8]) {
    let kind = marks.kind();
    for row in rows {
        if level.as_ref().is_none_or(|level| level.compare(&marks.scalar(*row), kind).is_gt()) {
            *level = Some(Level { value: marks.scalar(*row).into_owned(), kind, digests: Some(Vec::new()) });
        }
    }
    let Some(level) = level.as_mut().filter(|level| level.digests.is_some()) else { return };
    let at_mark: Vec<_> =
        rows.iter().filter(|row| level.compare(&marks.scalar(**row), kind).is_eq()).map(|row| digest(*row)).collect();
    level.digests.iter_mut().for_each(|digests| digests.extend(&at_mark));
    level.digests.take_if(|digests| digests.len() > MOST_DIGESTS);
}
