//! Work that can fail on a row, and what `on_error` and `on_truncation` then do.

use std::num::NonZeroU32;

use polars::prelude::*;

use super::settings::{Disposition, Handling};
use crate::diagnostic::Diagnostic;
use crate::expression::ROW;
use crate::flow::{Done, Rows};
use crate::nodes::{Basis, Context, Counter, ERRORS, Figure, How, Making, Stream, working_of};
use crate::values::format::{Cells, counted, grouped};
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

/// How a kernel is given its rows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Pace {
    /// In batches, on all threads at once.
    #[default]
    AnyOrder,
    InOrder,
    /// As one batch, so that the columns which it reads are all in memory.
    AtOnce,
}

impl Pace {
    pub fn at_once_if(needs_all_rows: bool) -> Self {
        if needs_all_rows { Self::AtOnce } else { Self::AnyOrder }
    }
}

/// New columns computed from old ones.
#[derive(Default)]
pub struct RowStep {
    /// The user's columns that the kernel reads. A failure shows their values.
    pub reads: Vec<String>,
    /// Those that each blame reads, if that is known. Its failure then shows no others.
    pub reads_of_each: Vec<Vec<String>>,
    /// The working columns that it reads.
    pub reads_working: Vec<PlSmallStr>,
    /// What it gives, under names inside Polars.
    pub gives: Vec<(PlSmallStr, Type)>,
    pub blames: Vec<Blame>,
    /// A working column that numbers the node's input rows, if rows have multiplied since.
    pub numbered_by: Option<&'static str>,
    pub pace: Pace,
    /// For lineage. What it does not list is computed from all that the step reads.
    pub making: Making,
}

impl RowStep {
    /// Adds a column that follows from one of `input` alone, and can fail by itself.
    pub fn convert(&mut self, input: &Stream, from: &str, to: Field, blame: Blame) {
        self.reads.push(from.to_owned());
        self.reads_of_each.push(vec![from.to_owned()]);
        self.gives.push((physical_name(&to.name), to.kind));
        self.blames.push(blame);
        self.making.set(physical_name(&to.name), How::Computed, crate::nodes::columns_of(&input.frame, [from]));
    }

    /// The good rows of `input`, with the new columns set.
    pub fn apply(
        self,
        context: &mut Context,
        input: &Stream,
        kernel: impl Fn(&DataFrame) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> + Send + Sync + 'static,
    ) -> Rows {
        self.apply_or_fail(context, input, move |batch| Ok(kernel(batch)?))
    }

    /// As `apply`, for a kernel that can fail for a reason that is not in any row.
    pub fn apply_or_fail(
        self,
        context: &mut Context,
        input: &Stream,
        kernel: impl Fn(&DataFrame) -> Done<(Vec<Values>, Vec<RowFault>)> + Send + Sync + 'static,
    ) -> Rows {
        let judge = std::sync::Arc::new(Judge::new(context, self.blames));
        let reads: Schema = self.reads.iter().filter_map(|name| input.schema.get(name)).cloned().collect();
        let arguments = std::iter::once(ROW.into()).chain(reads.names().map(physical_name));
        let arguments: Vec<_> =
            arguments.chain(self.reads_working).chain(self.numbered_by.map(PlSmallStr::from)).collect();
        // A row that leaves for `errors` keeps the columns that the new ones replace.
        let part_name = |at: usize| PlSmallStr::from(format!("#{at}"));
        let parts = self.gives.iter().enumerate();
        let parts = parts.map(|(at, (_, kind))| polars::prelude::Field::new(part_name(at), kind.polars()));
        let gives: Vec<_> = parts.chain(judge.fields()).collect();
        let mut bases = working_of(&input.frame, arguments.iter().cloned());
        bases.push(Basis::Setting(String::new()));
        let making = match gives.is_empty() {
            true => Making::default().decided(How::Check, bases),
            false => Making::default().computing(gives.iter().map(|field| field.name.clone()), bases),
        };
        // The step may as well be working on groups, or on the rows of a second input.
        let first_input = ["input", "left"].iter().find_map(|name| context.inputs.get(name)?.first());
        let counts_input_rows =
            self.numbered_by.is_some() || first_input.is_some_and(|first| first.schema == input.schema);
        let own_judge = judge.clone();
        let run = move |batch: &DataFrame| {
            let (values, faults) = kernel(batch)?;
            let place = |&RowFault { row, blame, .. }: &RowFault| {
                let own_reads =
                    self.reads_of_each.get(blame).filter(|names| names.iter().all(|name| reads.get(name).is_some()));
                let shown = reads.fields().filter(|field| own_reads.is_none_or(|names| names.contains(&field.name)));
                let number = |name: &str| batch.column(name).ok()?.idx().ok()?.get(row);
                let number = self.numbered_by.and_then(number).or_else(|| number(ROW)).map_or(0, u64::from) + 1;
                Whereabouts {
                    place: format!("Row {}", grouped(number)),
                    contents: contents(batch, shown, row),
                    row: u32::try_from(number).ok().and_then(NonZeroU32::new).filter(|_| counts_input_rows),
                }
            };
            let parts = values.into_iter().enumerate().map(|(at, values)| values.into_column(part_name(at)));
            Ok(parts.chain(own_judge.verdict(batch.height(), faults, place)?).collect())
        };
        let numbered = input.frame.numbered(ROW);
        let frame = match self.pace {
            Pace::AnyOrder if !context.lowered.is_serial => {
                numbered.extended(arguments, gives, move |batch, _| run(batch))
            }
            Pace::AnyOrder | Pace::InOrder => {
                numbered.extended(arguments, gives, move |batch, turn| turn.wait().and_then(|()| run(batch)))
            }
            Pace::AtOnce => numbered.extended_at_once(arguments, gives, run),
        };
        let given = self.gives.into_iter().enumerate().map(|(at, (name, _))| plain_column(part_name(at)).alias(name));
        let columns = if judge.redirects { input.schema.columns() } else { Vec::new() };
        context.explain(&frame, making);
        let frame = judge.part(context, frame, input.schema.clone(), columns).with(given);
        context.explain(&frame, self.making);
        frame
    }
}

/// The values that a failing row has in the columns that were read.
fn contents<'a>(batch: &DataFrame, reads: impl Iterator<Item = &'a Field>, row: usize) -> String {
    let values = row_values(batch, reads, row);
    if values.is_empty() { values } else { format!(" The row has {values}.") }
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
