//! A Parquet or Arrow file as a table in chunks.

use std::fs::File;
use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use polars::io::mmap::MmapBytesReader;
use polars::prelude::*;
use polars_arrow::io::ipc::read::{self as arrow, FileReader};

use super::from_arrow::{kind_of, values};
use super::to_arrow::stored_type;
use super::{FORMAT, Footer, KEY};
use crate::formats::records::distinct_names;
use crate::formats::{
    Batch, Column, Content, Findings, Part, Reason, Remark, Source, io_problem, limits, rows_per_batch, shielded,
};
use crate::values::format::quoted;
use crate::values::guess::Guess;
use crate::values::{Type, Values, calendar};

enum Store {
    Parquet(Arc<polars_parquet::read::FileMetadata>),
    Arrow(Box<arrow::FileMetadata>),
    /// A stream has no index, so it is held whole.
    Held(DataFrame),
}

pub struct Columnar {
    source: Source,
    store: Store,
    /// The rows of each chunk.
    chunks: Vec<Range<usize>>,
    footer: Footer,
    findings: Findings,
}

fn damaged<E>(_: E) -> Reason {
    "it is damaged or cut off, or uses a part of its format that cannot be read".to_owned()
}

fn bytes_of(source: &Source) -> Result<Box<dyn MmapBytesReader>, Reason> {
    source.check_unchanged().map_err(io_problem)?;
    Ok(match source {
        Source::File(path, _) => Box::new(File::open(path).map_err(io_problem)?),
        other => Box::new(Cursor::new(other.read(0, usize::MAX).map_err(io_problem)?)),
    })
}

/// Runs of rows that follow each other, none longer than `most`.
fn runs(lengths: Vec<usize>, most: usize) -> Result<Vec<Range<usize>>, Reason> {
    let total = lengths.iter().try_fold(0_u32, |total, length| total.checked_add(u32::try_from(*length).ok()?));
    total.ok_or("it has more than 4,294,967,295 rows, which is the limit")?;
    let wholes = lengths.into_iter().scan(0, |at, length| Some(std::mem::replace(at, *at + length)..*at));
    Ok(wholes
        .flat_map(|whole| {
            whole.clone().step_by(most).map(move |start| start..whole.end.min(start.saturating_add(most)))
        })
        .collect())
}

impl Columnar {
    pub fn open(source: Source) -> Result<Self, Reason> {
        shielded(|| {
            let (store, schema, entry, chunks) = match &source.read(0, 6).map_err(io_problem)?[..] {
                [b'P', b'A', b'R', b'1', ..] => Self::open_parquet(&source)?,
                b"ARROW1" => Self::open_arrow(&source)?,
                [0xFF, 0xFF, 0xFF, 0xFF, ..] => {
                    let rows = IpcStreamReader::new(source.reader(0)).finish().map_err(damaged)?;
                    let chunks = runs(vec![rows.height()], rows_per_batch())?;
                    (Store::Held(rows.clone()), (**rows.schema()).clone(), None, chunks)
                }
                [b'P', b'A', b'R', b'E', ..] => return Err("it is encrypted".to_owned()),
                _ => return Err("it is neither a Parquet nor an Arrow file".to_owned()),
            };
            limits::check_columns(schema.len())?;
            let footer = entry.and_then(|entry| serde_json::from_str::<Footer>(&entry).ok());
            let footer = footer.filter(|footer| footer.format == FORMAT).unwrap_or_default();
            Ok(Self { findings: findings(&schema, &footer)?, source, store, chunks, footer })
        })
    }

    fn open_parquet(source: &Source) -> Result<Opened, Reason> {
        let mut reader = ParquetReader::new(bytes_of(source)?);
        let metadata = reader.get_metadata().map_err(damaged)?.clone();
        if metadata
            .row_groups
            .iter()
            .any(|group| group.total_byte_size() as u64 > limits::most_unpacked(source.length()))
        {
            return Err(limits::unpacks_too_far());
        }
        let entry = metadata
            .key_value_metadata()
            .iter()
            .flatten()
            .find(|entry| entry.key == KEY)
            .and_then(|entry| entry.value.clone());
        // To read part of a row group costs more than its share, so the chunks are large.
        let chunks = runs(metadata.row_groups.iter().map(|group| group.num_rows()).collect(), 11 * rows_per_batch())?;
        Ok((Store::Parquet(metadata), Schema::from_arrow_schema(&*reader.schema().map_err(damaged)?), entry, chunks))
    }

    fn open_arrow(source: &Source) -> Result<Opened, Reason> {
        let metadata = arrow::read_file_metadata(&mut source.reader(0)).map_err(damaged)?;
        let (mut reader, mut lengths) = (FileReader::new(source.reader(0), metadata.clone(), None, None), Vec::new());
        while let Some(batch) = reader.next_record_batch() {
            lengths.push(usize::try_from(batch.map_err(damaged)?.length().map_err(damaged)?).map_err(damaged)?);
        }
        let entry = metadata.custom_metadata.as_ref().and_then(|entries| Some(entries.get(KEY)?.to_string()));
        let (schema, mut filled) = (Schema::from_arrow_schema(&metadata.schema), metadata);
        filled.blocks = filled
            .blocks
            .into_iter()
            .zip(&lengths)
            .filter(|(_, length)| **length > 0)
            .map(|(block, _)| block)
            .collect();
        Ok((Store::Arrow(filled.into()), schema, entry, runs(lengths, usize::MAX)?))
    }

    fn frame(&self, chunk: usize, rows: &Range<usize>) -> Result<DataFrame, Reason> {
        match &self.store {
            Store::Parquet(metadata) => {
                let mut reader = ParquetReader::new(bytes_of(&self.source)?);
                reader.set_metadata(metadata.clone());
                reader
                    .with_slice(Some((rows.start, rows.len())))
                    .read_parallel(ParallelStrategy::None)
                    .finish()
                    .map_err(damaged)
            }
            Store::Arrow(metadata) => {
                let mut reader = FileReader::new(self.source.reader(0), (**metadata).clone(), None, None);
                reader.set_current_block(chunk);
                Ok(DataFrame::from(reader.next().ok_or(()).map_err(damaged)?.map_err(damaged)?).head(Some(rows.len())))
            }
            Store::Held(all) => Ok(all.slice(rows.start as i64, rows.len())),
        }
    }

    /// With the offsets that the footer has kept, if it has one for every row.
    fn with_offsets(&self, name: &str, values: Values, first: usize) -> PolarsResult<Values> {
        let total = self.chunks.last().map_or(0, |last| last.end as u64);
        let is_sound = |runs: &&Vec<(u64, i32)>| {
            runs.last().is_some_and(|(end, _)| *end == total) && matches!(values.kind, Type::DatetimeOffset(_))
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

/// With its columns, Flumen's entry in its footer, and its chunks.
type Opened = (Store, Schema, Option<String>, Vec<Range<usize>>);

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
        Ok((self.chunks[chunk].len().min(most), self.chunks[chunk].len() > most))
    }

    fn read(&self, chunk: usize, _: &[Option<Guess>], most: usize) -> Result<Batch, Reason> {
        let all = &self.chunks[chunk];
        let rows = all.start..all.start + all.len().min(most);
        let lines = (rows.start as u64 + 1..=rows.end as u64).collect();
        let mut batch = Batch { lines, has_more: rows != *all, ..Batch::default() };
        shielded(|| {
            let frame = self.frame(chunk, &rows)?;
            (frame.shape() == (rows.len(), self.findings.columns.len())).then_some(()).ok_or(()).map_err(damaged)?;
            for (at, (column, stored)) in self.findings.columns.iter().zip(frame.columns()).enumerate() {
                let Content::Stated(kind) = column.content else { continue };
                let read =
                    values(stored.as_materialized_series(), kind).and_then(|read| read.settled()).map_err(damaged)?;
                batch.faults.extend(read.faults.into_iter().map(|(row, fault)| (row, Some(at), fault)));
                batch.columns.push(Some(self.with_offsets(&column.name, read.values, rows.start).map_err(damaged)?));
            }
            Ok(batch)
        })
    }
}
