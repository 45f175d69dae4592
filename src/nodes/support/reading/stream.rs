//! Streams the rows of tables that have been looked over into a plan.

use std::sync::Arc;

use polars::prelude::*;

use super::columns::Columns;
use super::files::cannot_read;
use super::{Added, Errors, Piece, Types};
use crate::diagnostic::Diagnostic;
use crate::flow::{Done, Job, Rows};
use crate::formats::{Batch, Content};
use crate::nodes::support::faults::{Blame, Judge, RowFault, Whereabouts};
use crate::nodes::support::uniting::conformed;
use crate::nodes::{Context, Counter, Extent, MAIN, Stream};
use crate::values::format::{counted, one_line};
use crate::values::guess::{Class, Guess};
use crate::values::{Scalar, Schema, Type, Values, physical_name, plain_column};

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
        let findings = self.pieces.iter().map(|piece| piece.part.findings());
        context.lowered.may_lack_columns = findings.clone().any(|findings| findings.may_lack_columns);
        let mut open = findings.filter(|findings| findings.is_partial).flat_map(|findings| &findings.columns);
        context.lowered.provisional = context.lowered.may_lack_columns
            || open.any(|column| matches!(&column.content, Content::Guessed(evidence) if !evidence.is_text()));
        let columns = self.columns(context)?;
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
        let wanted: [(_, Addition); 5] = [
            (self.added.file, Some(|piece| Some(&piece.name))),
            (self.added.path, Some(|piece| Some(&piece.path))),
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
        let (pieces, layout) = (self.pieces, Arc::new(layout));
        let feed =
            Arc::new(Feed { pieces, columns, additions, judge: judge.clone(), set_aside, layout: layout.clone() });
        let frame = Rows::source(layout.clone(), move |wanted| {
            let wanted: PlHashSet<_> = wanted.iter().collect();
            let (feed, is_wanted): (_, Arc<[bool]>) =
                (feed.clone(), layout.iter_names().map(|name| wanted.contains(name)).collect());
            Box::new(runs.clone().into_iter().map(move |run| {
                let (feed, is_wanted) = (feed.clone(), is_wanted.clone());
                Box::new(move || feed.rows(run, &is_wanted)) as Job
            }))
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
    /// `is_wanted` is about the columns of the layout. One that is not is still read if a value in it could be bad.
    fn rows(&self, (at, chunk, most): Run, is_wanted: &[bool]) -> Done<DataFrame> {
        let (piece, readings) = (&self.pieces[at], &self.columns.readings[at]);
        let wanted = readings.iter().enumerate().map(|(own, reading)| {
            let (at, guess) = reading.as_ref()?;
            (is_wanted[*at] || piece.part.may_misfit(own, guess)).then(|| guess.clone())
        });
        let wanted: Vec<Option<Guess>> = wanted.collect();
        let mut batch = piece.part.read(chunk, &wanted, most).map_err(|why| cannot_read(&piece.place(), &why))?;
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
                .map(|text| format!(" The row is: {}.", one_line(text.trim_end_matches(['\r', '\n']), 200)))
                .unwrap_or_default(),
            row: None,
        };
        let (verdict, mut columns) = (self.judge.verdict(height, faults, place)?, Vec::new());
        let mut names = self.layout.iter_names().zip(is_wanted).map(|(name, is_wanted)| is_wanted.then_some(name));
        let mut add = |make: &mut dyn FnMut() -> PolarsResult<Series>| {
            names
                .next()
                .flatten()
                .map_or(Ok(()), |name| make().map(|own| columns.push(own.with_name(name.clone()).into())))
        };
        for (mut values, field) in own.into_iter().zip(self.columns.schema.fields()) {
            add(&mut || Ok(values.take().unwrap_or_else(|| Values::nulls(field.kind, height)).series))?;
        }
        for addition in &self.additions {
            add(&mut || addition.map_or_else(|| lines(&batch), |text| repeated(text(piece), height)))?;
        }
        verdict.iter().try_for_each(|column| add(&mut || Ok(column.as_materialized_series().clone())))?;
        let has_sheets = || self.pieces.iter().any(|other| other.sheet != piece.sheet);
        add(&mut || repeated(Some(&if has_sheets() { piece.place() } else { piece.path.clone() }), height))?;
        add(&mut || lines(&batch))?;
        add(&mut || Ok(Values::sparse_texts(batch.bad_rows.iter().map(|(row, text)| (*row, &**text)), height).series))?;
        Ok(DataFrame::new(height, columns)?)
    }
}

fn repeated(text: Option<&str>, rows: usize) -> PolarsResult<Series> {
    Ok(Scalar::from(text).column(Type::TEXT)?.repeated(rows).series)
}

fn lines(batch: &Batch) -> PolarsResult<Series> {
    Ok(Values::from_cells(Type::INTEGER, batch.lines.iter().map(|line| Some(*line as i64)))?.series)
}
