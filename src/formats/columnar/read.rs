//! A Parquet or Arrow file as a table in chunks.

use std::ops::Range;

use polars::prelude::*;

use super::from_arrow::{kind_of, values};
use super::store::{Store, damaged};
use super::to_arrow::stored_type;
use super::{FORMAT, Footer};
use crate::formats::records::distinct_names;
use crate::formats::{Batch, Column, Content, Findings, Part, Reason, Remark, Source, limits, shielded};
use crate::values::format::quoted;
use crate::values::guess::Guess;
use crate::values::{Type, Values, calendar};

struct Chunk {
    batch: usize,
    /// How many rows the batches before it have, and which of its own it is.
    rows_before: usize,
    rows: Range<usize>,
}

pub struct Columnar {
    store: Store,
    chunks: Vec<Chunk>,
    total: u64,
    footer: Footer,
    findings: Findings,
}

impl Columnar {
    pub fn open(source: Source) -> Result<Self, Reason> {
        shielded(|| {
            let store = Store::open(source)?;
            limits::check_columns(store.schema.len())?;
            let total =
                store.lengths.iter().try_fold(0_u32, |total, length| total.checked_add(u32::try_from(*length).ok()?));
            let total = u64::from(total.ok_or("it has more than 4,294,967,295 rows, which is the limit")?);
            let footer = store.entry.as_ref().and_then(|entry| serde_json::from_str::<Footer>(entry).ok());
            let mut footer = footer.filter(|footer| footer.format == FORMAT).unwrap_or_default();
            footer
                .offsets
                .extend(store.fixed_offsets.iter().map(|(name, minutes)| (name.clone(), vec![(total, *minutes)])));
            let (most, mut chunks, mut rows_before) = (store.rows_per_chunk()?, Vec::new(), 0);
            for (batch, length) in store.lengths.iter().enumerate() {
                let runs = (0..*length).step_by(most).map(|start| start..start.saturating_add(most).min(*length));
                chunks.extend(runs.map(|rows| Chunk { batch, rows_before, rows }));
                rows_before += length;
            }
            let mut findings = findings(&Schema::from_arrow_schema(&store.schema), &footer)?;
            let remark = Remark::note("Its times of the type INT96 are read to the microsecond.").at("path");
            findings.remarks.extend(store.has_old_times().then_some(remark));
            Ok(Self { findings, store, chunks, total, footer })
        })
    }

    /// With the offsets that the footer has kept, if it has one for every row.
    fn with_offsets(&self, name: &str, values: Values, first: usize) -> PolarsResult<Values> {
        let is_sound = |runs: &&Vec<(u64, i32)>| {
            runs.last().is_some_and(|(end, _)| *end == self.total) && matches!(values.kind, Type::DatetimeOffset(_))
        };
        let Some(runs) = self.footer.offsets.get(name).filter(is_sound) else { return Ok(values) };
        let minutes = |row: u64| {
            runs.get(runs.partition_point(|(end, _)| *end <= row)).map_or(0, |(_, minutes)| *minutes.clamp(&-840, &840))
        };
        let instants = values.micros()?;
        Values::from_cells(
            values.kind,
            instants.iter().zip(first as u64..).map(|(utc, row)| Some(calendar::pack_offset(utc?, minutes(row)))),
        )
    }
}

fn findings(schema: &Schema, footer: &Footer) -> Result<Findings, Reason> {
    let stored: crate::values::Schema = footer.columns.iter().filter_map(|column| column.field().ok()).collect();
    let (names, mut findings): (Vec<String>, _) =
        (schema.iter_names().map(PlSmallStr::to_string).collect(), Findings::default());
    for ((name, written), own) in distinct_names(&names).into_iter().zip(&names).zip(schema.iter_values()) {
        let unknown = || {
            format!(
                "the column {} has a type that cannot be read, or is nested more than {} levels deep",
                quoted(&name),
                limits::MOST_LEVELS
            )
        };
        let kind = kind_of(own, 0).ok_or_else(unknown)?;
        // Another program may have changed the column and kept the footer.
        let stored = stored
            .get(written)
            .map(|field| field.kind)
            .filter(|stored| kind_of(&stored_type(*stored), 0) == Some(kind));
        if let DataType::Duration(_) = own {
            findings.remarks.push(
                Remark::note(format!("The column {} holds durations, which are read as seconds.", quoted(&name)))
                    .at("path"),
            );
        }
        findings.columns.push(Column { name, content: Content::Stated(stored.unwrap_or(kind)), is_spare: false });
    }
    Ok(findings)
}

impl Part for Columnar {
    fn findings(&self) -> &Findings {
        &self.findings
    }

    fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    fn count(&self, chunk: usize, most: usize) -> Result<(usize, bool), Reason> {
        Ok((self.chunks[chunk].rows.len().min(most), self.chunks[chunk].rows.len() > most))
    }

    fn may_misfit(&self, column: usize, guess: &Guess) -> bool {
        let is_same = matches!(self.findings.columns[column].content, Content::Stated(kind) if kind == guess.kind);
        !is_same || !matches!(guess.kind, Type::TEXT | Type::INTEGER | Type::Boolean)
    }

    fn read(&self, chunk: usize, wanted: &[Option<Guess>], most: usize) -> Result<Batch, Reason> {
        let Chunk { batch: own, rows_before, rows: all } = &self.chunks[chunk];
        let (rows, first) = (all.start..all.start + all.len().min(most), rows_before + all.start);
        shielded(|| {
            let columns = self.store.columns(*own, rows.clone(), |at| wanted[at].is_some())?;
            if columns.len() != wanted.len() || columns.iter().flatten().any(|column| column.len() != rows.len()) {
                return Err(damaged(()));
            }
            let (lines, has_more) = ((first as u64 + 1..).take(rows.len()).collect(), rows != *all);
            let mut batch = Batch { lines, has_more, columns: vec![None; wanted.len()], ..Batch::default() };
            for (at, (column, stored)) in self.findings.columns.iter().zip(&columns).enumerate() {
                let (Content::Stated(kind), Some(stored)) = (&column.content, stored) else { continue };
                let read = values(stored, *kind).and_then(|read| read.settled()).map_err(damaged)?;
                batch.faults.extend(read.faults.into_iter().map(|(row, fault)| (row, Some(at), fault)));
                batch.columns[at] = Some(self.with_offsets(&column.name, read.values, first).map_err(damaged)?);
            }
            Ok(batch)
        })
    }
}
