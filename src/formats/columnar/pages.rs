//! The pages of one column in one row group of a Parquet file, so that some of its rows cost less than all of them.

use std::io::{BufReader, Cursor, Seek};
use std::ops::Range;

use polars_parquet::parquet::read::PageMetaData;
use polars_parquet::read::{BasicDecompressor, ColumnChunkMetadata, PageReader};
use polars_parquet_format::PageHeader;
use polars_parquet_format::thrift::protocol::TCompactInputProtocol;

use super::store::damaged;
use crate::formats::{Reason, Source, io_problem};

const USUAL_HEADER_BYTES: usize = 1 << 10;
const MOST_HEADER_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
struct Border {
    byte: u64,
    rows_before: usize,
}

/// Where each page of values starts, as far as their headers have been read, and where the last of those ends.
/// What lies before the first is the dictionary.
#[derive(Default)]
pub struct Pages(Vec<Border>);

/// Some pages that follow each other, and the dictionary.
pub struct Span {
    bytes: [Range<u64>; 2],
    pub rows: Range<usize>,
}

/// A header counts values, which in a list are more than its rows.
pub fn counts_rows(leaf: &ColumnChunkMetadata) -> bool {
    leaf.descriptor().path_in_schema.len() == 1 && leaf.descriptor().descriptor.max_rep_level == 0
}

impl Pages {
    /// Those that hold the rows, of which there is at least one.
    pub fn span(&mut self, source: &Source, leaf: &ColumnChunkMetadata, rows: &Range<usize>) -> Result<Span, Reason> {
        let (all, borders) = (leaf.byte_range(), &mut self.0);
        borders.extend(borders.is_empty().then_some(Border { byte: all.start, rows_before: 0 }));
        while let Some(&last) = borders.last().filter(|last| last.rows_before < rows.end) {
            let next = next_border(source, last).filter(|next| next.byte <= all.end);
            source.check_unchanged().map_err(io_problem)?;
            let next = next.ok_or(()).map_err(damaged)?;
            borders.pop_if(|_| next.rows_before == 0);
            borders.push(next);
        }
        let first = borders[borders.partition_point(|border| border.rows_before <= rows.start) - 1];
        let end = borders[borders.partition_point(|border| border.rows_before < rows.end)];
        Ok(Span { bytes: [all.start..borders[0].byte, first.byte..end.byte], rows: first.rows_before..end.rows_before })
    }
}

fn next_border(source: &Source, last: Border) -> Option<Border> {
    let mut bytes = BufReader::with_capacity(USUAL_HEADER_BYTES, source.reader(last.byte).into_inner());
    let header =
        PageHeader::read_from_in_protocol(&mut TCompactInputProtocol::new(&mut bytes, MOST_HEADER_BYTES)).ok()?;
    let rows =
        header.data_page_header.map(|own| own.num_values).or(header.data_page_header_v2.map(|own| own.num_values));
    Some(Border {
        byte: bytes.stream_position().ok()? + u64::try_from(header.compressed_page_size).ok()?,
        rows_before: last.rows_before + usize::try_from(rows.unwrap_or(0)).ok()?,
    })
}

impl Span {
    /// With all pages. Its rows are counted as values.
    pub fn whole(leaf: &ColumnChunkMetadata) -> Self {
        Self { bytes: [0..0, leaf.byte_range()], rows: 0..leaf.num_values().max(0) as usize }
    }

    pub fn read(&self, source: &Source, leaf: &ColumnChunkMetadata) -> Result<BasicDecompressor, Reason> {
        let [dictionary, pages] =
            self.bytes.clone().map(|place| source.read(place.start, place.end.saturating_sub(place.start) as usize));
        let mut bytes = pages.map_err(io_problem)?;
        bytes.splice(0..0, dictionary.map_err(io_problem)?);
        let (longest, about) =
            (bytes.len().max(1 << 20), PageMetaData { num_values: self.rows.len() as i64, ..leaf.into() });
        let pages = PageReader::new_with_page_meta(Cursor::new(bytes.into()), about, Vec::new(), longest);
        Ok(BasicDecompressor::new(pages, Vec::new()))
    }
}
