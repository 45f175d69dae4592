//! The batches of a Parquet or Arrow file. They are read through its source and never mapped into memory, so a file
//! that shrinks meanwhile is only an error.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use polars::prelude::*;
use polars_arrow::io::ipc::read::{self as arrow, FileReader, StreamReader, StreamState};
use polars_parquet::read::{self as parquet, BasicDecompressor, Filter, PageReader};

use super::KEY;
use crate::formats::{Reason, Source, io_problem, limits};
use crate::values::parse::leading_offset;

enum Index {
    Parquet(parquet::FileMetadata),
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

/// Returns the minutes of the type's own zone, if that is an offset.
fn move_to_utc(stored: &mut ArrowDataType) -> Option<i32> {
    let inner = match stored {
        ArrowDataType::Timestamp(_, Some(zone)) => {
            let (minutes, _) = leading_offset(zone).filter(|(_, rest)| rest.is_empty())?;
            *zone = "UTC".into();
            return Some(minutes);
        }
        ArrowDataType::List(field)
        | ArrowDataType::LargeList(field)
        | ArrowDataType::FixedSizeList(field, _)
        | ArrowDataType::Map(field, _) => std::slice::from_mut(&mut **field),
        ArrowDataType::Struct(fields) => fields,
        _ => return None,
    };
    inner.iter_mut().for_each(|field| _ = move_to_utc(&mut field.dtype));
    None
}

fn in_utc(schema: &mut ArrowSchema) -> Vec<(String, i32)> {
    schema
        .iter_values_mut()
        .filter_map(|field| Some((field.name.to_string(), move_to_utc(&mut field.dtype)?)))
        .collect()
}

impl Store {
    pub fn open(source: Source) -> Result<Self, Reason> {
        match &source.read(0, 6).map_err(io_problem)?[..] {
            [b'P', b'A', b'R', b'1', ..] => Self::parquet(source),
            b"ARROW1" => Self::arrow(source).map_err(damaged),
            [0xFF, 0xFF, 0xFF, 0xFF, ..] => Self::stream(source).map_err(damaged),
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
        let mut schema = parquet::infer_schema(&index).map_err(damaged)?;
        let entry = index
            .key_value_metadata()
            .iter()
            .flatten()
            .find(|entry| entry.key == KEY)
            .and_then(|entry| entry.value.clone());
        let lengths = index.row_groups.iter().map(|group| group.num_rows()).collect();
        Ok(Self { source, index: Index::Parquet(index), fixed_offsets: in_utc(&mut schema), schema, entry, lengths })
    }

    fn arrow(source: Source) -> PolarsResult<Self> {
        let mut index = arrow::read_file_metadata(&mut source.reader(0))?;
        let fixed_offsets = in_utc(Arc::make_mut(&mut index.schema));
        let (mut reader, mut lengths) = (FileReader::new(source.reader(0), index.clone(), None, None), Vec::new());
        while let Some(batch) = reader.next_record_batch() {
            lengths.push(batch?.length()? as usize);
        }
        let entry = index.custom_metadata.as_ref().and_then(|entries| Some(entries.get(KEY)?.to_string()));
        Ok(Self { source, schema: (*index.schema).clone(), index: Index::Arrow(index), fixed_offsets, entry, lengths })
    }

    fn stream(source: Source) -> PolarsResult<Self> {
        let (mut bytes, mut batches) = (source.reader(0), Vec::new());
        let mut metadata = arrow::read_stream_metadata(&mut bytes)?;
        let (fixed_offsets, schema) = (in_utc(&mut metadata.schema), metadata.schema.clone());
        for state in StreamReader::new(bytes, metadata, None) {
            let StreamState::Some(batch) = state? else { break };
            batches.push(DataFrame::from(batch));
        }
        let lengths = batches.iter().map(DataFrame::height).collect();
        Ok(Self { source, index: Index::Held(batches), schema, fixed_offsets, entry: None, lengths })
    }

    /// Whether a part of a batch can be read for less than all of it.
    pub fn reads_parts(&self) -> bool {
        !matches!(self.index, Index::Arrow(_))
    }

    /// The columns of some rows of one batch.
    pub fn columns(&self, batch: usize, rows: Range<usize>) -> Result<Vec<Series>, Reason> {
        let all = match &self.index {
            Index::Parquet(index) => {
                return self
                    .schema
                    .iter_values()
                    .map(|field| self.column(&index.row_groups[batch], field, rows.clone()))
                    .collect();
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
        Ok(all
            .columns()
            .iter()
            .map(|column| column.as_materialized_series().slice(rows.start as i64, rows.len()))
            .collect())
    }

    fn column(
        &self,
        group: &parquet::RowGroupMetadata,
        field: &ArrowField,
        rows: Range<usize>,
    ) -> Result<Series, Reason> {
        let (mut pages, mut kinds) = (Vec::new(), Vec::new());
        for leaf in group.columns_under_root_iter(&field.name).into_iter().flatten() {
            let place = leaf.byte_range();
            let bytes =
                self.source.read(place.start, place.end.saturating_sub(place.start) as usize).map_err(io_problem)?;
            let (longest, bytes) = (bytes.len(), Cursor::new(bytes.into()));
            pages.push(BasicDecompressor::new(
                PageReader::new(bytes, leaf, Vec::new(), longest.max(1 << 20)),
                Vec::new(),
            ));
            kinds.push(&leaf.descriptor().descriptor.primitive_type);
        }
        let (arrays, _) =
            parquet::column_iter_to_arrays(pages, kinds, field.clone(), Some(Filter::Range(rows))).map_err(damaged)?;
        Series::try_from((field, arrays)).map_err(damaged)
    }
}
