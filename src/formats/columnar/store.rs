//! The batches of a Parquet or Arrow file. They are read through its source and never mapped into memory, so a file
//! that shrinks meanwhile is only an error.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use polars::prelude::*;
use polars_arrow::io::ipc::read::{self as arrow, FileReader, StreamReader, StreamState};
use polars_parquet::read::schema::{SchemaInferenceOptions, infer_schema_with_options, parquet_to_arrow_schema};
use polars_parquet::read::{self as parquet, Filter};

use super::KEY;
use super::pages::{Pages, Span, counts_rows};
use crate::flow::{locked, rows_per_batch};
use crate::formats::{Reason, Source, io_problem, limits};
use crate::values::format::quoted;
use crate::values::parse::leading_offset;

enum Index {
    /// With the pages of each column of each row group, by where those start.
    Parquet(parquet::FileMetadata, Mutex<HashMap<u64, Pages>>),
    Arrow(arrow::FileMetadata),
    /// A stream has none, so it is held whole.
    Held(Vec<DataFrame>),
}

pub struct Store {
    source: Source,
    index: Index,
    pub schema: ArrowSchema,
    /// The columns whose time zone is a number of minutes, which Polars does not know. They are read in UTC.
    pub fixed_offsets: Vec<(String, i32)>,
    /// Flumen's own entry in the footer.
    pub entry: Option<String>,
    /// The number of rows in each batch.
    pub lengths: Vec<usize>,
}

pub fn damaged<E>(_: E) -> Reason {
    "it is damaged or cut off, or uses a part of its format that cannot be read".to_owned()
}

/// Visits each plain type in one that may be nested.
fn each_leaf(stored: &mut ArrowDataType, visit: &mut dyn FnMut(&mut ArrowDataType)) {
    let inner = match stored {
        ArrowDataType::List(field)
        | ArrowDataType::LargeList(field)
        | ArrowDataType::FixedSizeList(field, _)
        | ArrowDataType::Map(field, _) => std::slice::from_mut(&mut **field),
        ArrowDataType::Struct(fields) => fields,
        _ => return visit(stored),
    };
    inner.iter_mut().for_each(|field| each_leaf(&mut field.dtype, visit));
}

fn fixed_offset(stored: &ArrowDataType) -> Option<i32> {
    let ArrowDataType::Timestamp(_, Some(zone)) = stored else { return None };
    leading_offset(zone).filter(|(_, rest)| rest.is_empty()).map(|(minutes, _)| minutes)
}

/// Makes it a schema that Polars knows. Returns the columns whose zone was an offset, with its minutes.
fn adapt(schema: &mut ArrowSchema) -> Result<Vec<(String, i32)>, Reason> {
    let (mut offsets, mut is_too_long) = (Vec::new(), false);
    for field in schema.iter_values_mut() {
        offsets.extend(fixed_offset(&field.dtype).map(|minutes| (field.name.to_string(), minutes)));
        each_leaf(&mut field.dtype, &mut |stored| match (fixed_offset(stored), stored) {
            (Some(_), ArrowDataType::Timestamp(_, zone)) => *zone = Some("UTC".into()),
            (_, ArrowDataType::Decimal256(..) | ArrowDataType::Decimal(39.., _)) => is_too_long = true,
            _ => {}
        });
        if is_too_long {
            return Err(format!(
                "the column {} has decimals of 256 bits, and the limit is 38 digits",
                quoted(&field.name)
            ));
        }
    }
    Ok(offsets)
}

fn parquet_schema(index: &parquet::FileMetadata) -> Result<ArrowSchema, Reason> {
    let mut names = HashSet::new();
    if let Some(repeated) = index.schema().fields().iter().find(|field| !names.insert(field.name())) {
        return Err(format!("two of its columns are called {}", quoted(repeated.name())));
    }
    // In nanoseconds, the INT96 times of Spark and Hive would stop at the year 2262.
    let options = SchemaInferenceOptions { int96_coerce_to_timeunit: ArrowTimeUnit::Microsecond };
    let mut schema = infer_schema_with_options(index, &Some(options)).map_err(damaged)?;
    // Some writers store seconds as milliseconds, and still call them seconds in their copy of Arrow's schema.
    let (mut own, mut leaves) = (parquet_to_arrow_schema(index.schema().fields()), Vec::new());
    own.iter_values_mut().for_each(|field| each_leaf(&mut field.dtype, &mut |leaf| leaves.push(leaf.clone())));
    let mut leaves = leaves.into_iter();
    let mut correct = |leaf: &mut ArrowDataType| {
        if let (Some(ArrowDataType::Time32(stored)), ArrowDataType::Time32(unit)) = (leaves.next(), leaf) {
            *unit = stored;
        }
    };
    schema.iter_values_mut().for_each(|field| each_leaf(&mut field.dtype, &mut correct));
    Ok(schema)
}

impl Store {
    pub fn open(source: Source) -> Result<Self, Reason> {
        match &source.read(0, 6).map_err(io_problem)?[..] {
            [b'P', b'A', b'R', b'1', ..] => Self::parquet(source),
            b"ARROW1" => Self::arrow(source),
            [0xFF, 0xFF, 0xFF, 0xFF, ..] => Self::stream(source),
            [b'P', b'A', b'R', b'E', ..] => Err("it is encrypted".to_owned()),
            _ => Err("it is neither a Parquet nor an Arrow file".to_owned()),
        }
    }

    fn parquet(source: Source) -> Result<Self, Reason> {
        let index = parquet::read_metadata(&mut source.reader(0)).map_err(damaged)?;
        if index.row_groups.iter().any(|group| group.total_byte_size() as u64 > limits::most_unpacked(source.length()))
        {
            return Err(limits::unpacks_too_far());
        }
        let mut schema = parquet_schema(&index)?;
        let entry = index
            .key_value_metadata()
            .iter()
            .flatten()
            .find(|entry| entry.key == KEY)
            .and_then(|entry| entry.value.clone());
        let lengths = index.row_groups.iter().map(|group| group.num_rows()).collect();
        let index = Index::Parquet(index, Mutex::default());
        Ok(Self { source, index, fixed_offsets: adapt(&mut schema)?, schema, entry, lengths })
    }

    fn arrow(source: Source) -> Result<Self, Reason> {
        let mut index = arrow::read_file_metadata(&mut source.reader(0)).map_err(damaged)?;
        let fixed_offsets = adapt(Arc::make_mut(&mut index.schema))?;
        let (mut reader, mut lengths) = (FileReader::new(source.reader(0), index.clone(), None, None), Vec::new());
        while let Some(batch) = reader.next_record_batch() {
            lengths.push(batch.map_err(damaged)?.length().map_err(damaged)? as usize);
        }
        let entry = index.custom_metadata.as_ref().and_then(|entries| Some(entries.get(KEY)?.to_string()));
        Ok(Self { source, schema: (*index.schema).clone(), index: Index::Arrow(index), fixed_offsets, entry, lengths })
    }

    fn stream(source: Source) -> Result<Self, Reason> {
        let (mut bytes, mut batches) = (source.reader(0), Vec::new());
        let mut metadata = arrow::read_stream_metadata(&mut bytes).map_err(damaged)?;
        let (fixed_offsets, schema) = (adapt(&mut metadata.schema)?, metadata.schema.clone());
        for state in StreamReader::new(bytes, metadata, None) {
            let StreamState::Some(batch) = state.map_err(damaged)? else { break };
            batches.push(DataFrame::from(batch));
        }
        let lengths = batches.iter().map(DataFrame::height).collect();
        Ok(Self { source, index: Index::Held(batches), schema, fixed_offsets, entry: None, lengths })
    }

    /// Whether it has times in Parquet's old form, INT96.
    pub fn has_old_times(&self) -> bool {
        let is_old = |leaf: &parquet::ColumnDescriptor| {
            leaf.descriptor.primitive_type.physical_type == parquet::PhysicalType::Int96
        };
        matches!(&self.index, Index::Parquet(index, _) if index.schema().columns().iter().any(is_old))
    }

    /// How many rows to read at once. A page is unpacked for each read that has a part of it, so it takes no fewer
    /// rows than the first pages of the longest row group have.
    pub fn rows_per_chunk(&self) -> Result<usize, Reason> {
        let (least, most) = (4 * rows_per_batch(), 32 * rows_per_batch());
        let groups = match &self.index {
            Index::Parquet(index, _) => index.row_groups.iter(),
            Index::Arrow(_) => return Ok(usize::MAX),
            Index::Held(_) => return Ok(least),
        };
        let longest = groups.max_by_key(|group| group.num_rows()).filter(|group| group.num_rows() > least);
        let mut leaves = longest.into_iter().flat_map(|group| group.parquet_columns());
        leaves.try_fold(least, |rows, leaf| Ok(self.span(leaf, &(0..1))?.rows.end.clamp(rows, most)))
    }

    fn span(&self, leaf: &parquet::ColumnChunkMetadata, rows: &Range<usize>) -> Result<Span, Reason> {
        match &self.index {
            Index::Parquet(_, pages) if counts_rows(leaf) && (1..leaf.num_values()).contains(&(rows.len() as i64)) => {
                locked(pages).entry(leaf.byte_range().start).or_default().span(&self.source, leaf, rows)
            }
            _ => Ok(Span::whole(leaf)),
        }
    }

    /// The wanted columns of some rows of one batch.
    pub fn columns(
        &self,
        batch: usize,
        rows: Range<usize>,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<Vec<Option<Series>>, Reason> {
        let all = match &self.index {
            Index::Parquet(index, _) => {
                let column = |field| self.column(&index.row_groups[batch], field, rows.clone());
                let each =
                    self.schema.iter_values().enumerate().map(|(at, field)| is_wanted(at).then(|| column(field)));
                return each.map(Option::transpose).collect();
            }
            Index::Arrow(index) => {
                let mut reader = FileReader::new(self.source.reader(0), index.clone(), None, None);
                reader.set_current_block(batch);
                let read = reader.next().ok_or(()).map_err(damaged)?;
                self.source.check_unchanged().map_err(io_problem)?;
                DataFrame::from(read.map_err(damaged)?)
            }
            Index::Held(batches) => batches[batch].clone(),
        };
        let part = |column: &Column| column.as_materialized_series().slice(rows.start as i64, rows.len());
        Ok(all.columns().iter().enumerate().map(|(at, column)| is_wanted(at).then(|| part(column))).collect())
    }

    fn column(
        &self,
        group: &parquet::RowGroupMetadata,
        field: &ArrowField,
        rows: Range<usize>,
    ) -> Result<Series, Reason> {
        let (mut pages, mut kinds, mut skipped) = (Vec::new(), Vec::new(), 0);
        for leaf in group.columns_under_root_iter(&field.name).into_iter().flatten() {
            let span = self.span(leaf, &rows)?;
            pages.push(span.read(&self.source, leaf)?);
            kinds.push(&leaf.descriptor().descriptor.primitive_type);
            skipped = span.rows.start;
        }
        let rows = rows.start - skipped..rows.end - skipped;
        let (arrays, _) =
            parquet::column_iter_to_arrays(pages, kinds, field.clone(), Some(Filter::Range(rows))).map_err(damaged)?;
        Series::try_from((field, arrays)).map_err(damaged)
    }
}
