//! Rows that fail, and what `on_error` and `on_truncation` then do.

use std::num::NonZeroU32;

use polars::prelude::*;

use super::settings::{Disposition, Handling};
use crate::diagnostic::Diagnostic;
use crate::flow::{Done, Rows};
use crate::nodes::{Context, Counter, ERRORS, Figure, Stream};
use crate::values::format::{Cells, counted};
use crate::values::{Calc, Computed, Fault, Field, Schema, Type, Values, physical_name, places_of, plain_column};

const BAD: &str = "#bad";
/// The working columns that say why a row is bad, and their names in the output `errors`.
const REASON: [(&str, &str, Type); 3] = [
    ("#code", "ErrorCode", Type::INTEGER),
    ("#column", "ErrorColumn", Type::TEXT),
    ("#message", "ErrorMessage", Type::TEXT),
];

/// One thing in a node that can fail: a column, a condition, or the row as a whole.
#[derive(Clone)]
pub struct Blame {
    pub column: Option<String>,
    pub property: String,
    /// `None` where the kind has no such setting, and always fails.
    pub handling: Option<Handling>,
}

impl Blame {
    pub fn row(property: &str, handling: Option<Handling>) -> Self {
        Self { column: None, property: property.to_owned(), handling }
    }

    pub fn column(name: &str, property: &str, handling: Option<Handling>) -> Self {
        Self { column: Some(name.to_owned()), ..Self::row(property, handling) }
    }
}

pub struct RowFault {
    pub row: usize,
    /// The position of its [`Blame`].
    pub blame: usize,
    pub fault: Fault,
}

impl RowFault {
    pub fn all(faults: Vec<(usize, Fault)>, blame: usize) -> impl Iterator<Item = Self> {
        faults.into_iter().map(move |(row, fault)| Self { row, blame, fault })
    }

    /// What a kernel returns when each of its columns has a blame of its own, in the same order.
    pub fn of_columns(columns: impl Iterator<Item = PolarsResult<Computed>>) -> PolarsResult<(Vec<Values>, Vec<Self>)> {
        let (mut values, mut faults) = (Vec::new(), Vec::new());
        for (blame, computed) in columns.enumerate() {
            let computed = computed?;
            faults.extend(Self::all(computed.faults, blame));
            values.push(computed.values);
        }
        Ok((values, faults))
    }
}

impl Context<'_> {
    /// For a node whose settings may leave it nothing that could fail.
    pub fn ensure_errors_output(&mut self, mut schema: Schema) {
        if self.lowered.outputs.iter().all(|(name, _)| name != ERRORS) {
            REASON.into_iter().for_each(|(_, name, kind)| drop(schema.add(name, kind)));
            self.unused_output(ERRORS, schema);
        }
    }

    /// Makes one output of the errors of several steps, with the columns of the first.
    pub fn unite_errors(&mut self) {
        let all: Vec<Stream> =
            self.lowered.outputs.extract_if(.., |(name, _)| name == ERRORS).map(|own| own.1).collect();
        let Some(schema) = all.first().map(|first| first.schema.clone()) else { return };
        // The reason comes last, under names that depend on the other columns.
        let renamed = all.iter().map(|rows| {
            let (own, names): (Vec<_>, Vec<_>) = (rows.schema.columns(), schema.names().map(physical_name).collect());
            let (values, reason) = own.split_at(own.len() - REASON.len());
            let reason = reason.iter().zip(&names[names.len() - REASON.len()..]);
            rows.frame.select(values.iter().cloned().chain(reason.map(|(own, name)| own.clone().alias(name.clone()))))
        });
        self.output(ERRORS, Stream { frame: Rows::concat(renamed.collect()), schema });
    }
}

/// Tells a user which row failed.
pub struct Whereabouts {
    pub place: String,
    /// A sentence with its values.
    pub contents: String,
    /// See [`Diagnostic::row`].
    pub row: Option<NonZeroU32>,
}

/// Decides the fate of each row that has a fault.
pub struct Judge {
    /// With each, the counts of ignored errors, ignored truncations and redirected rows.
    blames: Vec<(Blame, [Counter; 3])>,
    pub redirects: bool,
}

impl Judge {
    pub fn new(context: &mut Context, blames: Vec<Blame>) -> Self {
        let redirects = blames.iter().any(|blame| blame.handling.is_some_and(Handling::redirects));
        let with_counters = |blame: Blame| {
            let counters = [
                "had an error, which on_error = \"ignore\" passed over",
                "had a value cut, as the setting \"ignore\" allows",
            ];
            let [errors, truncations] = counters.map(|what| {
                let Blame { column, property, .. } = blame.clone();
                let place = column.map(|column| format!(" The column is \"{column}\".")).unwrap_or_default();
                context.tally(move |rows| {
                    Diagnostic::warning(format!("{} {what}.{place}", counted(rows, "row"))).at(&property)
                })
            });
            let column = blame.column.clone().unwrap_or_default();
            context.lowered.figures.push((Figure::Ignored(column.clone()), errors.clone()));
            (blame, [errors, truncations, context.figure(Figure::Redirected(column))])
        };
        Self { blames: blames.into_iter().map(with_counters).collect(), redirects }
    }

    /// The working columns that [`Judge::verdict`] makes. Where no row can leave for `errors`, there are none.
    pub fn fields(&self) -> Vec<polars::prelude::Field> {
        let fields = std::iter::once((BAD, Type::Boolean)).chain(REASON.map(|(name, _, kind)| (name, kind)));
        fields
            .filter(|_| self.redirects)
            .map(|(name, kind)| polars::prelude::Field::new(name.into(), kind.polars()))
            .collect()
    }

    /// Rules on one batch. `place` tells a user where a row is.
    pub fn verdict(
        &self,
        height: usize,
        mut faults: Vec<RowFault>,
        place: impl Fn(&RowFault) -> Whereabouts,
    ) -> Done<Vec<Column>> {
        faults.sort_by_key(|fault| fault.row);
        let mut bad = Vec::<&RowFault>::new();
        for fault in &faults {
            let ((blame, counters), cut) = (&self.blames[fault.blame], fault.fault.is_truncation());
            let handling = blame.handling.filter(|_| !fault.fault.is_abort()).unwrap_or_default();
            match if cut { handling.on_truncation } else { handling.on_error } {
                _ if bad.last().is_some_and(|last| last.row == fault.row) && !fault.fault.is_abort() => {}
                Disposition::Ignore => counters[usize::from(cut)].add(1),
                Disposition::Fail => return Err(explain(blame, &fault.fault, place(fault))),
                Disposition::Redirect => {
                    counters[2].add(1);
                    bad.push(fault);
                }
            }
        }
        if !self.redirects {
            return Ok(Vec::new());
        }
        let (places, bad) = (places_of(bad.iter().map(|fault| fault.row), height), bad.iter());
        let columns = [
            Values::from_booleans(places.is_not_null()),
            Values::from_cells(Type::INTEGER, bad.clone().map(|bad| Some(i64::from(bad.fault.code))))?
                .gather(&places)?,
            Values::sparse_texts(
                bad.clone().filter_map(|bad| Some((bad.row, self.blames[bad.blame].0.column.as_deref()?))),
                height,
            ),
            Values::sparse_texts(bad.map(|bad| (bad.row, bad.fault.message.as_str())), height),
        ];
        Ok(columns.into_iter().zip(self.fields()).map(|(values, field)| values.into_column(field.name)).collect())
    }

    /// Sends the bad rows to the output `errors`, as `columns` and then the reason. Returns the good rows.
    pub fn part(&self, context: &mut Context, frame: Rows, mut schema: Schema, mut columns: Vec<Calc>) -> Rows {
        for (working, name, kind) in REASON {
            columns.push(plain_column(working).alias(physical_name(&schema.add(name, kind))));
        }
        if self.redirects {
            context.output(ERRORS, Stream { frame: frame.filter(plain_column(BAD)).select(columns), schema });
            return frame.filter(plain_column(BAD).is_false());
        }
        if self.blames.iter().any(|(blame, _)| blame.handling.is_some()) {
            context.unused_output(ERRORS, schema);
        }
        frame
    }
}

fn explain(blame: &Blame, fault: &Fault, Whereabouts { place, contents, row }: Whereabouts) -> Diagnostic {
    let column = blame.column.as_ref().map(|column| format!(", column \"{column}\"")).unwrap_or_default();
    let setting = if fault.is_truncation() { "on_truncation" } else { "on_error" };
    let advice = blame
        .handling
        .filter(|_| !fault.is_abort())
        .map(|_| format!(" To go on past such rows, set {setting} to \"redirect\" or \"ignore\"."));
    let message =
        format!("{place}{column}: {}.{contents}{}", fault.message.trim_end_matches('.'), advice.unwrap_or_default());
    Diagnostic { row, ..Diagnostic::error(message).at(&blame.property) }
}

/// As in `id = 7, name = "Ana"`.
pub fn row_values<'a>(batch: &DataFrame, fields: impl Iterator<Item = &'a Field>, row: usize) -> String {
    const MOST: usize = 8;
    let row = batch.slice(row as i64, 1);
    let value = |field: &Field| {
        let cells = Values::of(&row, field).and_then(|values| Cells::new(&values)).ok()?;
        Some(format!("{} = {}", field.name, cells.describe(0)))
    };
    fields.take(MOST).filter_map(value).collect::<Vec<_>>().join(", ")
}
