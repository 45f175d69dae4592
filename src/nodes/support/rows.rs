//! Work that can fail on a row, and what `on_error` and `on_truncation` then do.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use polars::prelude::*;

use super::settings::{Disposition, Handling};
use super::watch::Watch;
use crate::expression::ROW;
use crate::nodes::{Context, Counter, ERRORS, Figure, Flow, Stream};
use crate::package::Diagnostic;
use crate::values::format::{Cells, counted, grouped};
use crate::values::{Computed, Fault, Field, Schema, Type, Values, physical_name, plain_column};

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
    pub fn unite_errors(&mut self) -> PolarsResult<()> {
        let flows: Vec<_> = self.lowered.outputs.extract_if(.., |(name, _)| name == ERRORS).collect();
        let mut flows = flows.into_iter().map(|(_, flow)| flow);
        let Some(first) = flows.next() else { return Ok(()) };
        let later: Vec<Stream> =
            flows.filter_map(|flow| if let Flow::Rows(rows) = flow { Some(*rows) } else { None }).collect();
        let Stream { frame, schema } = match first {
            _ if later.is_empty() => {
                self.lowered.outputs.push((ERRORS.to_owned(), first));
                return Ok(());
            }
            Flow::Rows(rows) => *rows,
            Flow::Counted(schema, _) => Stream::empty(schema),
        };
        // The reason comes last, under names that depend on the other columns.
        let reason = |schema: &Schema| {
            schema.names().skip(schema.fields().len() - REASON.len()).map(physical_name).collect::<Vec<_>>()
        };
        let renamed = later.into_iter().map(|rows| rows.frame.rename(reason(&rows.schema), reason(&schema), true));
        let all = concat_lf_diagonal(std::iter::once(frame).chain(renamed).collect::<Vec<_>>(), UnionArgs::default())?;
        self.output(ERRORS, Stream::new(all, schema));
        Ok(())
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
    pub watch: Arc<Watch>,
    pub redirects: bool,
}

impl Judge {
    pub fn new(context: &mut Context, blames: Vec<Blame>) -> Self {
        let watch = Arc::new(Watch::default());
        context.lowered.watches.push(watch.clone());
        let redirects = blames.iter().any(|blame| blame.handling.is_some_and(Handling::redirects));
        let with_counters = |blame: Blame| {
            let counters = [
                "had an error, which on_error = \"ignore\" passed over",
                "had a value cut, as on_truncation = \"ignore\" allows",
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
        Self { blames: blames.into_iter().map(with_counters).collect(), watch, redirects }
    }

    /// The working columns that [`Judge::verdict`] makes.
    pub fn fields(&self) -> Vec<polars::prelude::Field> {
        let reason = REASON.iter().filter(|_| self.redirects).map(|(name, _, kind)| (*name, *kind));
        let fields = std::iter::once((BAD, Type::Boolean)).chain(reason);
        fields.map(|(name, kind)| polars::prelude::Field::new(name.into(), kind.polars())).collect()
    }

    /// Rules on one batch, which lies at `span` in its input. `place` tells a user where a row is.
    pub fn verdict(
        &self,
        span: Range<u64>,
        height: usize,
        mut faults: Vec<RowFault>,
        place: impl Fn(&RowFault) -> Whereabouts,
    ) -> PolarsResult<Vec<Column>> {
        faults.sort_by_key(|fault| fault.row);
        let (mut bad, mut failure) = (vec![None; if faults.is_empty() { 0 } else { height }], None);
        for fault in &faults {
            let ((blame, counters), cut) = (&self.blames[fault.blame], fault.fault.is_truncation());
            let handling = blame.handling.filter(|_| !fault.fault.is_abort()).unwrap_or_default();
            match if cut { handling.on_truncation } else { handling.on_error } {
                _ if bad[fault.row].is_some() && !fault.fault.is_abort() => continue,
                Disposition::Ignore => {
                    counters[usize::from(cut)].add(1);
                    continue;
                }
                Disposition::Fail if failure.is_none() => failure = Some(explain(blame, &fault.fault, place(fault))),
                _ => counters[2].add(1),
            }
            bad[fault.row] = Some((&fault.fault, blame.column.as_deref()));
        }
        self.watch.saw(span, failure)?;
        let rows = || (0..height).map(|row| bad.get(row).copied().flatten());
        let mut columns = vec![match faults.is_empty() {
            true => Values::from_booleans(BooleanChunked::full(BAD.into(), false, height)),
            false => Values::from_cells(Type::Boolean, rows().map(|bad| Some(bad.is_some())))?,
        }];
        if self.redirects && faults.is_empty() {
            columns.extend(REASON.map(|(_, _, kind)| Values::nulls(kind, height)));
        } else if self.redirects {
            columns.push(Values::from_cells(Type::INTEGER, rows().map(|bad| Some(i64::from(bad?.0.code))))?);
            columns.push(Values::from_cells(Type::TEXT, rows().map(|bad| bad?.1))?);
            columns.push(Values::from_cells(Type::TEXT, rows().map(|bad| Some(bad?.0.message.as_str())))?);
        }
        Ok(columns.into_iter().zip(self.fields()).map(|(values, field)| values.into_column(field.name)).collect())
    }

    /// Sends the bad rows to the output `errors`, as `columns` and then the reason. Returns the good rows.
    pub fn part(
        &self,
        context: &mut Context,
        frame: LazyFrame,
        mut schema: Schema,
        mut columns: Vec<Expr>,
    ) -> LazyFrame {
        for (working, name, kind) in REASON {
            columns.push(plain_column(working).alias(physical_name(&schema.add(name, kind))));
        }
        let frame = match self.redirects {
            true => context.branches(frame, vec![(ERRORS, plain_column(BAD))], &schema, |rows| rows.select(&columns)),
            false => {
                if self.blames.iter().any(|(blame, _)| blame.handling.is_some()) {
                    context.unused_output(ERRORS, schema);
                }
                frame
            }
        };
        frame.filter(plain_column(BAD).not())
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

/// New columns computed from old ones, as one Polars expression.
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
    /// The kernel gets all rows as one batch, and so holds them in memory.
    pub needs_all_rows: bool,
}

impl RowStep {
    /// The good rows of `input`, with the new columns set.
    pub fn apply(
        self,
        context: &mut Context,
        input: &Stream,
        kernel: impl Fn(&DataFrame) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> + Send + Sync + 'static,
    ) -> LazyFrame {
        const RESULT: &str = "#result";
        let judge = Arc::new(Judge::new(context, self.blames));
        let reads: Schema = self.reads.iter().filter_map(|name| input.schema.get(name)).cloned().collect();
        let arguments = std::iter::once(plain_column(ROW)).chain(reads.columns());
        let arguments: Vec<Expr> = arguments
            .chain(self.reads_working.into_iter().chain(self.numbered_by.map(PlSmallStr::from)).map(plain_column))
            .collect();
        let part_name = |at: usize| PlSmallStr::from(format!("#{at}"));
        let parts = self
            .gives
            .iter()
            .enumerate()
            .map(|(at, (_, kind))| polars::prelude::Field::new(part_name(at), kind.polars()));
        let result_type = DataType::Struct(parts.chain(judge.fields()).collect());
        // The step may as well be working on groups, or on the rows of a second input.
        let first_input = ["input", "left"].iter().find_map(|name| context.inputs.get(name)?.first());
        let counts_input_rows =
            self.numbered_by.is_some() || first_input.is_some_and(|first| first.schema == input.schema);
        let run = {
            let judge = judge.clone();
            move |columns: &mut [Column]| {
                let height = columns[0].len();
                let first = columns[0].idx()?.iter().flatten().next().map_or(0, u64::from);
                let batch = DataFrame::new(height, columns.to_vec())?;
                let (values, faults) = kernel(&batch)?;
                let place = |&RowFault { row, blame, .. }: &RowFault| {
                    let own_reads = self
                        .reads_of_each
                        .get(blame)
                        .filter(|names| names.iter().all(|name| reads.get(name).is_some()));
                    let shown =
                        reads.fields().filter(|field| own_reads.is_none_or(|names| names.contains(&field.name)));
                    let own = self.numbered_by.and_then(|name| batch.column(name).ok()?.idx().ok()?.get(row));
                    let number = own.map_or(first + row as u64, u64::from) + 1;
                    Whereabouts {
                        place: format!("Row {}", grouped(number)),
                        contents: contents(&batch, shown, row),
                        row: u32::try_from(number).ok().and_then(NonZeroU32::new).filter(|_| counts_input_rows),
                    }
                };
                let verdict = judge.verdict(first..first + height as u64, height, faults, place)?;
                let parts = values.into_iter().enumerate().map(|(at, values)| values.into_column(part_name(at)));
                Ok(StructChunked::from_columns(RESULT.into(), height, &parts.chain(verdict).collect::<Vec<_>>())?
                    .into_column())
            }
        };
        let field = move |_: &_, _: &[_]| Ok(polars::prelude::Field::new(RESULT.into(), result_type.clone()));
        let result = match self.needs_all_rows {
            true => apply_multiple(run, arguments, field, false),
            false => map_multiple(run, arguments, field),
        };
        let frame = input
            .frame
            .clone()
            .with_row_index(ROW, None)
            .with_column(result.alias(RESULT))
            .unnest(cols([RESULT]), None);
        let used = (0..self.gives.len()).map(part_name).chain(judge.fields().into_iter().map(|field| field.name));
        let used = cols(used.chain([ROW.into()]).collect::<Vec<_>>());
        let given = self.gives.into_iter().enumerate().map(|(at, (name, _))| plain_column(part_name(at)).alias(name));
        judge
            .part(context, frame, input.schema.clone(), input.schema.columns())
            .with_columns(given.collect::<Vec<_>>())
            .drop(used)
    }
}

/// Makes any number of rows of each batch, with the columns of `layout`.
pub fn reshaped(
    frame: LazyFrame,
    layout: polars::prelude::Schema,
    kernel: impl Fn(DataFrame) -> PolarsResult<DataFrame> + Send + Sync + 'static,
) -> LazyFrame {
    let layout = Arc::new(layout);
    frame.map(kernel, OptFlags::STREAMING, Some(Arc::new(move |_: &_| Ok(layout.clone()))), Some("reshape"))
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
