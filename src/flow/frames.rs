//! Work on one batch. Polars' own methods for a whole frame would hand each column to another thread.

use polars::prelude::*;
use polars_arrow::array::{Array, BinaryViewArrayGeneric, MutableBinaryViewArray, Utf8ViewArray, ViewType};

use super::{Name, rows_per_batch};

pub fn mapped(
    frame: &DataFrame,
    rows: usize,
    each: impl Fn(&Series) -> PolarsResult<Series>,
) -> PolarsResult<DataFrame> {
    let columns = frame.columns().iter().map(|column| Ok(each(column.as_materialized_series())?.into_column()));
    DataFrame::new(rows, columns.collect::<PolarsResult<_>>()?)
}

pub fn columns(frame: &DataFrame, names: &[Name]) -> PolarsResult<Vec<Column>> {
    names.iter().map(|name| frame.column(name).cloned()).collect()
}

pub fn picked(frame: &DataFrame, names: &[Name]) -> PolarsResult<DataFrame> {
    match frame.columns().iter().map(Column::name).eq(names) {
        true => Ok(frame.clone()),
        false => DataFrame::new(frame.height(), columns(frame, names)?),
    }
}

/// NULL counts as false.
pub fn filtered(frame: &DataFrame, kept: &BooleanChunked) -> PolarsResult<DataFrame> {
    match kept.num_trues() {
        all if all == frame.height() => Ok(frame.clone()),
        rows => mapped(frame, rows, |column| column.filter(kept)),
    }
}

pub fn gathered(frame: &DataFrame, rows: &IdxCa) -> PolarsResult<DataFrame> {
    mapped(frame, rows.len(), |column| column.take(rows))
}

/// As `gathered`, for rows from all over a large frame. Short texts are fetched many at a time and put side by side,
/// where whatever reads them next would wait for the memory once for each.
pub fn fetched(frame: &DataFrame, rows: &[IdxSize]) -> PolarsResult<DataFrame> {
    const AT_ONCE: usize = 64;
    const SHORT: usize = 256;
    let side_by_side = |texts: &Utf8ViewArray| {
        let mut copy = MutableBinaryViewArray::with_capacity(texts.len());
        for start in (0..texts.len()).step_by(AT_ONCE) {
            let some = (start..texts.len().min(start + AT_ONCE)).map(|row| texts.value(row));
            let ends =
                some.clone().map(|text| text.bytes().next().unwrap_or(0) ^ text.bytes().next_back().unwrap_or(0));
            std::hint::black_box(ends.fold(0, |all, own| all ^ own));
            some.for_each(|text| copy.push_value_ignore_validity(text));
        }
        copy.freeze().with_validity(texts.validity().cloned())
    };
    let places = positions(rows);
    mapped(frame, rows.len(), |column| {
        let taken = column.take(&places)?;
        let gains = |own: &Utf8ViewArray| own.total_buffer_len() > 0 && own.total_bytes_len() <= SHORT * own.len();
        Ok(match taken.try_str().filter(|texts| texts.downcast_iter().all(gains)) {
            Some(texts) => {
                StringChunked::from_chunk_iter(column.name().clone(), texts.downcast_iter().map(side_by_side)).into()
            }
            None => taken,
        })
    })
}

pub fn positions(rows: impl Into<Vec<IdxSize>>) -> IdxCa {
    IdxCa::from_vec(Name::EMPTY, rows.into())
}

pub fn positions_or_null(rows: impl Iterator<Item = Option<IdxSize>> + Clone) -> IdxCa {
    match rows.clone().all(|row| row.is_some()) {
        true => positions(Vec::from_iter(rows.map(Option::unwrap_or_default))),
        false => rows.collect(),
    }
}

/// The new columns take the place of any with their names.
pub fn extended(frame: DataFrame, new: Vec<Column>) -> PolarsResult<DataFrame> {
    let (names, rows): (PlHashSet<_>, _) = (new.iter().map(|column| column.name().clone()).collect(), frame.height());
    let old = frame.into_columns().into_iter().filter(|column| !names.contains(column.name()));
    DataFrame::new(rows, old.chain(new).collect())
}

/// Frames with the same columns, one below the other and in one piece. There is at least one.
pub fn stacked(frames: Vec<DataFrame>) -> PolarsResult<DataFrame> {
    let rows = frames.iter().map(DataFrame::height).sum();
    let mut frames = frames.into_iter();
    let mut all = frames.next().unwrap_or_default().into_columns();
    for frame in frames {
        all.iter_mut().zip(frame.into_columns()).try_for_each(|(all, own)| all.append_owned(own).map(drop))?;
    }
    // Each column's pieces are freed before the next is copied.
    DataFrame::new(rows, all.into_iter().map(|column| column.rechunk()).collect())
}

pub fn batches_of(frame: DataFrame) -> impl Iterator<Item = DataFrame> + Send {
    (0..frame.height()).step_by(rows_per_batch()).map(move |start| frame.slice(start as i64, rows_per_batch()))
}

pub fn empty(layout: &Schema, names: &[Name]) -> DataFrame {
    DataFrame::empty_with_schema(&names.iter().filter_map(|name| layout.get_field(name)).collect())
}

/// A few texts can keep all of a much larger column alive. These do not.
pub fn compacted(frame: &DataFrame) -> PolarsResult<DataFrame> {
    fn compact<T: ViewType + ?Sized>(own: &BinaryViewArrayGeneric<T>) -> BinaryViewArrayGeneric<T> {
        let used = own.total_bytes_len();
        if own.total_buffer_len() > used + used / 4 { own.clone().gc() } else { own.clone() }
    }
    mapped(frame, frame.height(), |column| {
        let name = column.name().clone();
        Ok(match column.dtype() {
            DataType::String => StringChunked::from_chunk_iter(name, column.str()?.downcast_iter().map(compact)).into(),
            DataType::Binary => {
                BinaryChunked::from_chunk_iter(name, column.binary()?.downcast_iter().map(compact)).into()
            }
            _ => column.clone(),
        })
    })
}

/// The memory that a compacted frame takes.
pub fn bytes_of(frame: &DataFrame) -> usize {
    const PER_COLUMN: usize = 256;
    const PER_TEXT: usize = 16;
    // Rows can share one text, as after a lookup.
    let of_texts = |own: &Utf8ViewArray| PER_TEXT * own.len() + own.total_bytes_len().min(own.total_buffer_len());
    let size = |column: &Column| {
        let (own, leaf) = (column.as_materialized_series(), column.dtype().leaf_dtype());
        let views = usize::from(matches!(leaf, DataType::String | DataType::Binary)) * PER_TEXT * column.len();
        PER_COLUMN
            + own.try_str().map_or_else(|| own.estimated_size() + views, |own| own.downcast_iter().map(of_texts).sum())
    };
    frame.columns().iter().map(size).sum()
}
