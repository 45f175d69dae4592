//! Reading only what is new since the last run.

use std::sync::{Arc, Mutex};

use super::level::{Level, MOST_DIGESTS, Sieve, StoredLevel};
use crate::database::Dialect;
use crate::database::kept::{self, Ledger};
use crate::flow::{Done, locked};
use crate::formats::state::{Change, MARKS, StateFile};
use crate::nodes::Outcome;
use crate::nodes::prelude::*;
use crate::values::Scalar;
use crate::values::calendar::MICROS_PER_DAY;
use crate::values::format::{Cells, grouped};

const IS_NEW: &str = "#is_new";

/// What a mark is one of.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    /// The table and the column.
    pub of: String,
    /// Digests of where the database is, and of the SQL and values that choose the rows.
    pub database: String,
    pub choice: String,
    /// The connections that were to keep it.
    pub keepers: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    #[serde(flatten)]
    subject: Subject,
    #[serde(flatten)]
    level: StoredLevel,
}

pub struct Mark {
    name: String,
    subject: Subject,
    ledger: Ledger,
    old: Option<String>,
    level: Option<Level>,
}

fn refusal<T>(message: String) -> Done<T> {
    Err(Diagnostic::error(message).at("mark_name"))
}

impl Mark {
    /// A name that is given says that the user means to go on from whatever is stored under it.
    pub fn recall(context: &mut Context, given_name: Option<&str>, subject: Subject) -> Done<Self> {
        let (around, name) = (&context.around, context.around.keeping.name(context.around.name, given_name));
        let ledger = Ledger::recall(context.keepers(), &around.scope.package_name, MARKS)?;
        let file = if ledger.is_empty() {
            StateFile::read(&around.keeping.state_file).map_err(Diagnostic::error)?
        } else {
            StateFile::default()
        };
        let old = match (ledger.values(&name).last(), ledger.lacking(&name)) {
            // Its commit has failed, or it was emptied since.
            (Some((_, text)), Some(lacks))
                if serde_json::from_str::<Subject>(text)
                    .is_ok_and(|own| own.keepers.iter().any(|name| name == lacks)) =>
            {
                None
            }
            (Some((has, _)), Some(lacks)) => {
                return refusal(format!(
                    "\"{has}\" has had the rows up to a mark, but \"{lacks}\" has none. To give all rows to both, change mark_name. To go on from the mark, copy its row of {} to \"{lacks}\".",
                    kept::TABLE
                ));
            }
            (found, _) => found.map(|(_, text)| text.as_str()).or(file.get(MARKS, &name)).map(str::to_owned),
        };
        let is_orphan = |other: &&str| old.is_none() && given_name.is_none() && !around.neighbours.keep_mark(other);
        if let Some(orphan) = ledger.names().chain(file.names(MARKS)).find(is_orphan) {
            return refusal(format!(
                "There is a mark \"{orphan}\" that no node uses now. If this node was renamed, set mark_name = \"{orphan}\" to go on from it. To read all rows, set mark_name = \"{name}\"."
            ));
        }
        let mut mark = Self { name, subject, ledger, old, level: None };
        mark.resume(context, given_name.is_some()).map(|()| mark)
    }

    fn resume(&mut self, context: &mut Context, is_meant: bool) -> Done<()> {
        let Self { name, subject, .. } = &*self;
        let Some(text) = &self.old else {
            context.report(Diagnostic::note("No run has left a mark yet, so all rows are read.").at("mark"));
            return Ok(());
        };
        let read =
            serde_json::from_str::<Stored>(text).ok().and_then(|stored| Some((Level::read(&stored.level)?, stored)));
        let Some((level, stored)) = read else {
            return refusal(format!("The mark \"{name}\" is damaged. To read all rows, give it another name."));
        };
        if stored.subject.of != subject.of {
            return refusal(format!(
                "The mark \"{name}\" is one of {}. To read all of {}, give it another name.",
                stored.subject.of, subject.of
            ));
        }
        // Another package of the same name may load the same database.
        if stored.subject.database != subject.database && !self.ledger.is_empty() && !is_meant {
            return refusal(format!(
                "The mark \"{name}\" was left by a run that read another database. If that has only moved, set mark_name = \"{name}\". If this is another package, give it a name of its own."
            ));
        }
        let value = &stored.level.value;
        context.report(match stored.subject.choice == subject.choice {
            true => Diagnostic::note(format!("The last run read up to {value}.")).at("mark"),
            false => Diagnostic::warning(format!(
                "The last run read up to {value}, but with other SQL or values. No row below that is read now. To keep a mark for each value, set mark_name by a property expression."
            )).at("mark"),
        });
        self.level = Some(level);
        Ok(())
    }

    /// A condition that at least the new rows meet, and the value for its `?`.
    pub fn condition(&self, column: &str, dialect: Dialect) -> PolarsResult<Option<(String, Cells)>> {
        let (Some(Level { value, kind, .. }), name) = (&self.level, dialect.quote(column)) else { return Ok(None) };
        let (test, bound) = match dialect {
            // SQLite compares dates as text, which may be spelt in any way, and in another time zone.
            Dialect::Sqlite if kind.has_date() => (
                format!("{name} >= ? or {name} not like '____-__-__%'"),
                Scalar::from(value.instant(*kind) - MICROS_PER_DAY).column(Type::Date)?,
            ),
            // A long decimal is text there, and any text is above any number.
            Dialect::Sqlite if matches!(kind, Type::Decimal(_)) => (
                format!("{name} >= ?"),
                Scalar::from(value.float(*kind) - value.float(*kind).abs() / 1e12).column(Type::Float)?,
            ),
            Dialect::Sqlite if kind.is_text() => {
                (format!("cast({name} as text) collate binary >= ?"), value.column(*kind)?)
            }
            Dialect::Postgres if kind.is_text() => (format!("{name}::text collate \"C\" >= ?"), value.column(*kind)?),
            _ if kind.is_text() => return Ok(None),
            _ => (format!("{name} >= ?"), value.column(*kind)?),
        };
        Ok(Some((format!("({test} or {name} is null)"), Cells::new(&bound)?)))
    }

    /// The rows that no earlier run has given. The mark moves when this run commits.
    pub fn new_rows(self, context: &mut Context, rows: Stream, field: Field) -> Stream {
        if self.level.as_ref().is_some_and(|level| level.kind.common(field.kind).is_none()) {
            context.refuse(
                "mark",
                format!("The mark is of another type than {}. To read all rows, change mark_name.", field.kind),
            );
        }
        let sieve = Arc::new(Mutex::new(Sieve::new(
            &rows.schema,
            rows.schema.position(&field.name).unwrap_or(0),
            self.level.clone(),
        )));
        let step = RowStep {
            reads: rows.schema.names().map(str::to_owned).collect(),
            gives: vec![(IS_NEW.into(), Type::Boolean)],
            blames: vec![Blame::column(&field.name, "mark", None)],
            pace: Pace::InOrder,
            ..RowStep::default()
        };
        let own = sieve.clone();
        let frame = step.apply(context, &rows, move |batch| {
            let unmarked = || Fault::new(code::NULL_KEY, "the mark is NULL, so no run can tell whether the row is new. Give it a value in a query, as with coalesce");
            let flags = locked(&own).sift(batch)?.into_iter().map(Some);
            RowFault::of_columns([crate::values::compute(Type::Boolean, flags, |flag| Ok(flag.ok_or_else(unmarked)?))].into_iter())
        });
        if context.around.writes {
            self.store(context, sieve);
        }
        Stream::new(frame.filter(plain_column(IS_NEW)), rows.schema)
    }

    fn store(self, context: &mut Context, sieve: Arc<Mutex<Sieve>>) {
        let (Self { name, subject, ledger, old, .. }, file, own) =
            (self, context.around.keeping.state_file.clone(), sieve.clone());
        let new =
            move || serde_json::to_string(&Stored { subject, level: locked(&sieve).highest.clone()?.stored()? }).ok();
        context.lowered.outcomes.push(Outcome::Last(Box::new(move || {
            let message = format!("A row that comes later with the very value of the mark will be missed, since more than {} have it or a column has gone.", grouped(MOST_DIGESTS as u64));
            Ok(locked(&own).highest.iter().filter(|level| level.digests.is_none()).map(|_| Diagnostic::warning(&message).at("mark")).collect())
        })));
        context.lowered.outcomes.push(match ledger.is_empty() {
            true => Outcome::Change(Box::new(move || Some(Change { file, table: MARKS, name, old, new: new()? }))),
            false => Outcome::BeforeCommit(Box::new(move || {
                new().map_or(Ok(()), |new| ledger.store(&name, &new)).map(|()| Vec::new())
            })),
        });
    }
}
