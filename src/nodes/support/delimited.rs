//! Streams a surveyed file into a plan, for the kinds that read delimited text.

use std::sync::Arc;

use indexmap::IndexMap;
use polars::prelude::*;

use super::rows::{Blame, Judge, RowFault, Whereabouts};
use super::settings::{ColumnName, Handling, TypeName};
use crate::formats::csv::Survey;
use crate::formats::rows_per_batch;
use crate::nodes::{Context, MAIN, Stream};
use crate::package::Diagnostic;
use crate::values::format::{counted, one_line};
use crate::values::{Schema, Type, Values, physical_name, plain_column};

const SLOT: &str = "#slot";
const ORIGIN: [(&str, &str, Type); 2] = [("#line", "ErrorLine", Type::INTEGER), ("#text", "ErrorRow", Type::TEXT)];

pub fn pinned(types: &IndexMap<String, TypeName>) -> Vec<(String, Type)> {
    types.iter().map(|(name, kind)| (name.clone(), kind.kind())).collect()
}

pub struct Reading<'a> {
    pub survey: Arc<Survey>,
    /// What messages call the text, and the property that holds or names it.
    pub name: String,
    pub property: &'static str,
    pub types: &'a IndexMap<String, TypeName>,
    /// The handling of a column, or with `None` of a whole row.
    pub handling: &'a dyn Fn(Option<&str>) -> Option<Handling>,
}

impl Reading<'_> {
    /// Gives the node its main output, and `errors`.
    pub fn lower(self, context: &mut Context) {
        let schema = self.survey.schema.clone();
        for name in self.types.keys() {
            context.column(&schema, &ColumnName(name.clone()), &format!("types.{name}"));
        }
        context.lowered.provisional = !self.survey.types_settled;
        context.lowered.sampled = !self.survey.complete;
        let blame = |column: Option<&str>| Blame {
            property: column
                .filter(|name| self.types.contains_key(*name))
                .map_or(self.property.to_owned(), |name| format!("types.{name}")),
            column: column.map(str::to_owned),
            handling: (self.handling)(column),
        };
        let blames = std::iter::once(None).chain(schema.names().map(Some)).map(blame).collect();
        let judge = Arc::new(Judge::new(context, blames));
        let frame = self.rows(context, judge.clone());
        let mut errors = Schema::default();
        let mut columns = vec![lit(self.name).alias(physical_name(&errors.add("ErrorFile", Type::TEXT)))];
        columns.extend(
            ORIGIN.map(|(working, name, kind)| plain_column(working).alias(physical_name(&errors.add(name, kind)))),
        );
        let good = judge.part(context, frame, errors, columns);
        context.output(MAIN, Stream::new(good, schema));
    }

    /// Polars takes no batches from outside. So the plan starts from a column of slots that costs no memory,
    /// about one batch of them for each chunk, and a streaming map turns each batch of slots into its chunk's rows.
    fn rows(&self, context: &mut Context, judge: Arc<Judge>) -> LazyFrame {
        let (survey, name, property) = (self.survey.clone(), self.name.clone(), self.property);
        let empty_rows = context.tally(|rows| {
            Diagnostic::note(format!(
                "Set aside {}. To keep such rows, set keep_empty_rows.",
                counted(rows, "empty row")
            ))
        });
        let mut layout = survey.schema.polars();
        layout.extend(judge.fields());
        let origin = ORIGIN.iter().filter(|_| judge.redirects);
        layout.extend(origin.map(|(name, _, kind)| polars::prelude::Field::new((*name).into(), kind.polars())));
        let layout = Arc::new(layout);
        let slots_per_chunk = rows_per_batch().min(u32::MAX as usize / (survey.chunk_count() + 1));
        let slots =
            Column::new_scalar("#".into(), Scalar::from(true), survey.chunk_count() * slots_per_chunk).into_frame();
        let read_chunk = {
            let (layout, clock, node) = (layout.clone(), context.around.clock.clone(), context.around.name.to_owned());
            move |chunk: usize| {
                clock.begins(&node);
                let unreadable =
                    |why| judge.watch.fail(Diagnostic::error(format!("Cannot read {name}: {why}.")).at(property));
                let mut batch = survey.read(chunk).map_err(unreadable)?;
                empty_rows.add(batch.empty_rows);
                let blamed = |(row, column, fault): (_, Option<usize>, _)| RowFault {
                    row,
                    blame: column.map_or(0, |at| at + 1),
                    fault,
                };
                let faults = std::mem::take(&mut batch.faults).into_iter().map(blamed).collect();
                let place = |&RowFault { row, .. }: &RowFault| {
                    let (line, text) = batch.line_and_text(row).unwrap_or_default();
                    let contents = format!(" The row is: {}.", one_line(text, 200));
                    Whereabouts { place: format!("{name}, line {line}"), contents, row: None }
                };
                let verdict = judge.verdict(chunk as u64..chunk as u64 + 1, batch.height, faults, place)?;
                let mut columns: Vec<Series> = batch.columns.iter().map(|values| values.series.clone()).collect();
                columns.extend(verdict.into_iter().map(Column::take_materialized_series));
                if judge.redirects {
                    let origins = || (0..batch.height).map(|row| batch.line_and_text(row));
                    columns.push(
                        Values::from_cells(Type::INTEGER, origins().map(|origin| Some(origin?.0 as i64)))?.series,
                    );
                    columns.push(Values::from_cells(Type::TEXT, origins().map(|origin| Some(origin?.1)))?.series);
                }
                let named = columns
                    .into_iter()
                    .zip(layout.iter_names())
                    .map(|(series, name)| series.with_name(name.clone()).into());
                DataFrame::new(batch.height, named.collect())
            }
        };
        let no_rows = DataFrame::empty_with_schema(&layout);
        let read = move |slots: DataFrame| {
            let first = slots.column(SLOT)?.idx()?.iter().flatten().next().unwrap_or(0) as usize;
            let chunks = first.div_ceil(slots_per_chunk)..(first + slots.height()).div_ceil(slots_per_chunk);
            chunks.into_iter().try_fold(no_rows.clone(), |mut rows, chunk| {
                rows.vstack_mut_owned(read_chunk(chunk)?)?;
                Ok(rows)
            })
        };
        let layout = Arc::new(move |_: &polars::prelude::Schema| Ok(layout.clone()));
        slots.lazy().with_row_index(SLOT, None).map(read, OptFlags::STREAMING, Some(layout), Some("read"))
    }
}
