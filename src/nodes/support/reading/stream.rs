//! Streams the rows of tables that have been looked over into a plan.

use std::sync::Arc;

use polars::prelude::*;

use super::columns::Columns;
use super::files::cannot_read;
use super::{Added, Errors, Piece, Types};
use crate::formats::{Batch, Content, rows_per_batch};
use crate::nodes::support::rows::{Blame, Judge, RowFault, Whereabouts};
use crate::nodes::support::uniting::conformed;
use crate::nodes::{Context, Counter, Extent, MAIN, Stream};
use crate::package::Diagnostic;
use crate::values::format::{counted, one_line};
use crate::values::guess::{Class, Guess};
use crate::values::{Scalar, Schema, Type, Values, physical_name, plain_column};

const SLOT: &str = "#slot";
const ORIGIN: [(&str, &str, Type); 3] =
    [("#file", "ErrorFile", Type::TEXT), ("#line", "ErrorLine", Type::INTEGER), ("#text", "ErrorRow", Type::TEXT)];

pub struct Reading<'a> {
    pub pieces: Vec<Piece>,
    /// The property that holds or names the rows.
    pub property: &'static str,
    pub types: &'a Types,
    pub added: Added<'a>,
    /// `None` where a bad row always fails.
    pub errors: Option<&'a Errors>,
    pub allows_mismatch: bool,
}

/// A piece, one of its chunks, and the most rows to read of that.
type Run = (usize, usize, usize);

/// What an added column holds: the same for all rows of a piece, or else their lines.
type Addition = Option<fn(&Piece) -> Option<&str>>;

impl Reading<'_> {
    /// Gives the node its main output, and `errors`.
    pub fn lower(self, context: &mut Context) -> Result<(), Diagnostic> {
        let columns = self.columns(context)?;
        let findings = self.pieces.iter().map(|piece| piece.part.findings());
        let mut open = findings.filter(|findings| findings.is_partial).flat_map(|findings| &findings.columns);
        context.lowered.provisional =
            open.any(|column| matches!(&column.content, Content::Guessed(evidence) if !evidence.is_text()));
        let blame = |column: Option<&str>| Blame {
            property: column
                .filter(|name| self.types.types.contains_key(*name))
                .map_or(self.property.to_owned(), |name| format!("types.{name}")),
            column: column.map(str::to_owned),
            handling: self.errors.map(|errors| errors.of(column)),
        };
        let blames = std::iter::once(None).chain(columns.schema.names().map(Some)).map(blame).collect();
        let (judge, runs) = (Arc::new(Judge::new(context, blames)), self.runs(context)?);
        let (mut schema, mut additions) = (columns.schema.clone(), Vec::new());
        let wanted: [(_, Addition); 4] = [
            (self.added.file, Some(|piece| Some(&piece.name))),
            (self.added.sheet, Some(|piece| piece.sheet.as_deref())),
            (self.added.title, Some(|piece| piece.part.findings().title.as_deref())),
            (self.added.line, None),
        ];
        for (name, addition) in
            wanted.into_iter().filter_map(|(name, addition)| Some((name.filter(|name| !name.is_empty())?, addition)))
        {
            schema.add(name, if addition.is_some() { Type::TEXT } else { Type::INTEGER });
            additions.push(addition);
        }
        let mut layout = schema.polars();
        layout.extend(judge.fields());
        layout.extend(
            ORIGIN.iter().filter(|_| judge.redirects).map(|(name, _, kind)| Field::new((*name).into(), kind.polars())),
        );
        let mut set_aside = |noun: &'static str, setting: &'static str| {
            context.tally(move |rows| {
                Diagnostic::note(format!("Set aside {}. To keep such rows, set {setting}.", counted(rows, noun)))
            })
        };
        let set_aside = [set_aside("empty row", "keep_empty_rows"), set_aside("repeated header", "keep_all_rows")];
        let (pieces, layout, count) = (self.pieces, Arc::new(layout), runs.len());
        let feed = Feed { pieces, runs, columns, additions, judge: judge.clone(), set_aside, layout: layout.clone() };
        let (clock, node) = (context.around.clock.clone(), context.around.name.to_owned());
        let frame = streamed(count, layout, move |run| {
            clock.begins(&node);
            feed.rows(run)
        });
        let mut errors = Schema::default();
        let origin =
            ORIGIN.map(|(working, name, kind)| plain_column(working).alias(physical_name(&errors.add(name, kind))));
        let good = judge.part(context, frame, errors, origin.to_vec());
        context.output(MAIN, Stream::new(good, schema));
        Ok(())
    }

    fn runs(&self, context: &mut Context) -> Result<Vec<Run>, Diagnostic> {
        let all = self
            .pieces
            .iter()
            .enumerate()
            .flat_map(|(at, piece)| (0..piece.part.chunk_count()).map(move |chunk| (at, chunk)));
        let Extent::FirstRows { mut rows, .. } = context.around.extent else {
            return Ok(all.map(|(piece, chunk)| (piece, chunk, usize::MAX)).collect());
        };
        let mut runs = Vec::new();
        for (at, chunk) in all {
            let piece = &self.pieces[at];
            let (count, has_more) = piece.part.count(chunk, rows).map_err(|why| cannot_read(&piece.place(), &why))?;
            runs.extend((rows > 0).then_some((at, chunk, rows)));
            rows -= count;
            context.lowered.sampled =
                has_more || piece.part.findings().is_partial && chunk + 1 == piece.part.chunk_count();
            if context.lowered.sampled {
                break;
            }
        }
        Ok(runs)
    }
}

struct Feed {
    pieces: Vec<Piece>,
    runs: Vec<Run>,
    columns: Columns,
    additions: Vec<Addition>,
    judge: Arc<Judge>,
    /// Empty rows, and repeated headers.
    set_aside: [Counter; 2],
    layout: SchemaRef,
}

/// A column that came in the type which its format states.
fn retyped(values: Values, guess: &Guess) -> PolarsResult<crate::values::Computed> {
    match values.kind.is_text() && values.kind != guess.kind {
        true => {
            guess.read(values.texts()?.iter().map(|text| Some((text?, Class::Quoted))).collect::<Vec<_>>().into_iter())
        }
        false if values.kind == guess.kind || guess.kind == Type::TEXT => conformed(values, guess.kind),
        false => crate::values::convert::convert(&values, guess.kind, crate::values::convert::Rules::LOSSLESS),
    }
}

impl Feed {
    fn rows(&self, run: usize) -> PolarsResult<DataFrame> {
        let (at, chunk, most) = self.runs[run];
        let (piece, readings) = (&self.pieces[at], &self.columns.readings[at]);
        let wanted: Vec<Option<Guess>> = readings.iter().map(|reading| Some(reading.as_ref()?.1.clone())).collect();
        let mut batch = piece
            .part
            .read(chunk, &wanted, most)
            .map_err(|why| self.judge.watch.fail(cannot_read(&piece.place(), &why)))?;
        self.set_aside
            .iter()
            .zip([batch.empty_rows, batch.repeated_headers])
            .for_each(|(counter, rows)| counter.add(rows));
        let (height, mut own) = (batch.lines.len(), vec![None; self.columns.schema.fields().len()]);
        let blamed = |(row, column, fault): (_, Option<usize>, _)| RowFault {
            row,
            blame: column.and_then(|column| readings[column].as_ref()).map_or(0, |(at, _)| at + 1),
            fault,
        };
        let mut faults: Vec<RowFault> = std::mem::take(&mut batch.faults).into_iter().map(blamed).collect();
        for (values, (at, guess)) in
            batch.columns.drain(..).zip(readings).filter_map(|(values, reading)| values.zip(reading.as_ref()))
        {
            let computed = retyped(values, guess)?;
            faults.extend(RowFault::all(computed.faults, at + 1));
            own[*at] = Some(computed.values);
        }
        let place = |&RowFault { row, .. }: &RowFault| Whereabouts {
            place: format!("{}, {} {}", piece.place(), piece.part.line_word(), batch.lines[row]),
            contents: batch
                .text_of(row)
                .map(|text| format!(" The row is: {}.", one_line(text, 200)))
                .unwrap_or_default(),
            row: None,
        };
        let verdict = self.judge.verdict(run as u64..run as u64 + 1, height, faults, place)?;
        let own = own.into_iter().zip(self.columns.schema.fields());
        let mut columns: Vec<Series> =
            own.map(|(values, field)| values.unwrap_or_else(|| Values::nulls(field.kind, height)).series).collect();
        for addition in &self.additions {
            columns.push(addition.map_or_else(|| lines(&batch), |text| repeated(text(piece), height))?);
        }
        columns.extend(verdict.into_iter().map(Column::take_materialized_series));
        if self.judge.redirects {
            let has_sheets = self.pieces.iter().any(|other| other.sheet != piece.sheet);
            let texts = Values::from_cells(Type::TEXT, (0..height).map(|row| batch.text_of(row)))?.series;
            columns.extend([
                repeated(Some(&if has_sheets { piece.place() } else { piece.path.clone() }), height)?,
                lines(&batch)?,
                texts,
            ]);
        }
        let named = columns
            .into_iter()
            .zip(self.layout.iter_names())
            .map(|(series, name)| series.with_name(name.clone()).into());
        DataFrame::new(height, named.collect())
    }
}

fn repeated(text: Option<&str>, rows: usize) -> PolarsResult<Series> {
    Ok(Scalar::from(text).column(Type::TEXT)?.repeated(rows).series)
}

fn lines(batch: &Batch) -> PolarsResult<Series> {
    Ok(Values::from_cells(Type::INTEGER, batch.lines.iter().map(|line| Some(*line as i64)))?.series)
}

/// Polars takes no batches from outside. So the plan starts from a column of slots that costs no memory,
/// about one batch of them for each run of rows, and a streaming map turns each batch of slots into those rows.
fn streamed(
    runs: usize,
    layout: SchemaRef,
    rows: impl Fn(usize) -> PolarsResult<DataFrame> + Send + Sync + 'static,
) -> LazyFrame {
    let slots_per_run = rows_per_batch().min(u32::MAX as usize / (runs + 1));
    let slots = Column::new_scalar("#".into(), polars::prelude::Scalar::from(true), runs * slots_per_run).into_frame();
    let no_rows = DataFrame::empty_with_schema(&layout);
    let read = move |slots: DataFrame| {
        let first = slots.column(SLOT)?.idx()?.iter().flatten().next().unwrap_or(0) as usize;
        let runs = first.div_ceil(slots_per_run)..(first + slots.height()).div_ceil(slots_per_run);
        runs.into_iter().try_fold(no_rows.clone(), |mut all, run| {
            all.vstack_mut_owned(rows(run)?)?;
            Ok(all)
        })
    };
    let layout = Arc::new(move |_: &polars::prelude::Schema| Ok(layout.clone()));
    slots.lazy().with_row_index(SLOT, None).map(read, OptFlags::STREAMING, Some(layout), Some("read"))
}
