//! Typed access to a column, and the loop that every checked kernel shares.

use std::borrow::Cow;

use polars::prelude::*;
use polars_arrow::array::MutableBinaryViewArray;
use polars_arrow::bitmap::MutableBitmap;

use super::calendar::{MICROS_PER_DAY, unpack_offset};
use super::{Computed, Outcome, Type, decimal, physical_name};

/// One column of one batch, with its Flumen type.
#[derive(Clone, Debug)]
pub struct Values {
    pub series: Series,
    pub kind: Type,
}

impl Values {
    pub fn of(batch: &DataFrame, field: &super::Field) -> PolarsResult<Self> {
        Ok(Self::new(batch.column(&physical_name(&field.name))?, field.kind))
    }

    pub fn new(column: &Column, kind: Type) -> Self {
        Self { series: column.as_materialized_series().clone(), kind }
    }

    pub fn nulls(kind: Type, rows: usize) -> Self {
        Self { series: Series::full_null(PlSmallStr::EMPTY, rows, &kind.polars()), kind }
    }

    pub fn from_booleans(flags: BooleanChunked) -> Self {
        Self { series: flags.into_series(), kind: Type::Boolean }
    }

    /// Builds a column from plain cells: unscaled digits for a decimal, microseconds for a date or time.
    pub fn from_cells<T: Cell>(kind: Type, cells: impl Iterator<Item = Option<T>>) -> PolarsResult<Self> {
        Self::from_plain(T::series(cells), kind)
    }

    pub fn from_plain(plain: Series, kind: Type) -> PolarsResult<Self> {
        let plain = if kind.polars().is_temporal() { plain.cast(&DataType::Int64)? } else { plain };
        let series = match kind.polars() {
            DataType::Decimal(precision, scale) => {
                plain.cast(&DataType::Int128)?.i128()?.clone().into_decimal_unchecked(precision, scale).into_series()
            }
            DataType::Date => {
                mapped_values::<_, Int32Type>(plain.i64()?, |micros| micros.div_euclid(MICROS_PER_DAY) as i32)
                    .into_date()
                    .into_series()
            }
            DataType::Time => (plain.i64()? * 1000).into_time().into_series(),
            DataType::Datetime(unit, zone) => plain.into_datetime(unit, zone),
            other => plain.cast(&other)?,
        };
        Ok(Self { series, kind })
    }

    pub fn len(&self) -> usize {
        self.series.len()
    }

    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    pub fn into_column(self, name: PlSmallStr) -> Column {
        self.series.with_name(name).into_column()
    }

    /// The first value, repeated.
    pub fn repeated(&self, rows: usize) -> Self {
        Self { series: self.series.new_from_index(0, rows), kind: self.kind }
    }

    /// This column's value where `mine` is true, and the other's elsewhere.
    pub fn or_else(&self, mine: &BooleanChunked, other: &Self) -> PolarsResult<Self> {
        Ok(Self { series: self.series.zip_with(mine, &other.series)?, kind: self.kind })
    }

    /// NULL wherever `kept` is false.
    pub fn only_where(&self, kept: &[bool]) -> PolarsResult<Self> {
        self.or_else(&BooleanChunked::from_slice(PlSmallStr::EMPTY, kept), &Self::nulls(self.kind, self.len()))
    }

    /// The values of these rows; NULL for `None`.
    pub fn gather(&self, rows: &IdxCa) -> PolarsResult<Self> {
        Ok(Self { series: self.series.take(rows)?, kind: self.kind })
    }

    /// A column that has these texts in these rows, which ascend, and else NULL.
    pub fn sparse_texts<'a>(cells: impl Iterator<Item = (usize, &'a str)>, height: usize) -> Self {
        let mut texts = MutableBinaryViewArray::<str>::with_capacity(height);
        for (row, text) in cells {
            texts.extend_null(row - texts.len());
            texts.push_value(text);
        }
        texts.extend_null(height - texts.len());
        Self { series: StringChunked::with_chunk(PlSmallStr::EMPTY, texts.freeze()).into_series(), kind: Type::TEXT }
    }

    /// Columns of one type, one below the other.
    pub fn stacked(kind: Type, parts: impl Iterator<Item = PolarsResult<Self>>) -> PolarsResult<Self> {
        let mut series = Self::nulls(kind, 0).series;
        for part in parts {
            series.append(&part?.series)?;
        }
        Ok(Self { series: series.rechunk(), kind })
    }

    pub fn booleans(&self) -> PolarsResult<&BooleanChunked> {
        self.series.bool()
    }

    pub fn texts(&self) -> PolarsResult<&StringChunked> {
        self.series.str()
    }

    /// Which are NULL, or text of nothing but white space.
    pub fn blanks(&self) -> PolarsResult<Vec<bool>> {
        Ok(match self.kind.is_text() {
            true => self.texts()?.iter().map(|text| text.is_none_or(|text| text.trim().is_empty())).collect(),
            false => self.series.is_null().iter().map(|is_null| is_null == Some(true)).collect(),
        })
    }

    /// The values as text, the way a file or a preview shows them.
    pub fn shown(&self) -> PolarsResult<Self> {
        let cells = super::format::Cells::new(self)?;
        let (mut texts, mut text) = (StringChunkedBuilder::new(PlSmallStr::EMPTY, self.len()), String::new());
        for row in 0..self.len() {
            text.clear();
            texts.append_option(cells.write(row, &mut text).map(|()| &text));
        }
        Ok(Self { series: texts.finish().into_series(), kind: Type::TEXT })
    }

    /// The digits of an integer or a decimal, without the point.
    pub fn digits(&self) -> PolarsResult<Int128Chunked> {
        let plain = self.series.to_physical_repr();
        Ok(match plain.dtype() {
            DataType::Int64 => mapped_values(plain.i64()?, i128::from),
            _ => plain.cast(&DataType::Int128)?.i128()?.clone(),
        })
    }

    /// Any number, as the nearest float.
    pub fn floats(&self) -> PolarsResult<Float64Chunked> {
        if self.kind.is_float() {
            return self.series.f64().cloned();
        }
        let scale = self.kind.scale();
        let digits = self.digits()?;
        let floats = digits.iter().map(|digits| Some(decimal::to_float(digits?, scale)));
        Ok(Float64Chunked::from_iter_options(PlSmallStr::EMPTY, floats))
    }

    /// Microseconds since 1970 (in UTC, if there is an offset), or since midnight for a time.
    pub fn micros(&self) -> PolarsResult<Int64Chunked> {
        let plain = self.series.to_physical_repr();
        Ok(match self.kind {
            Type::Date => mapped_values(plain.i32()?, |days| i64::from(days).wrapping_mul(MICROS_PER_DAY)),
            Type::Time(_) => plain.i64()?.apply_values(|nanos| nanos / 1000),
            Type::DatetimeOffset(_) => {
                let instants = plain.i128()?.iter().map(|packed| Some(unpack_offset(packed?).0));
                Int64Chunked::from_iter_options(PlSmallStr::EMPTY, instants)
            }
            _ => plain.i64()?.clone(),
        })
    }
}

/// What `each` makes of every number. It is also given whatever lies under a NULL.
pub fn mapped_values<A: PolarsNumericType, B: PolarsNumericType>(
    column: &ChunkedArray<A>,
    each: impl Fn(A::Native) -> B::Native,
) -> ChunkedArray<B> {
    let numbers = in_one_piece(column);
    let mapped = numbers.values().iter().map(|number| each(*number)).collect();
    ChunkedArray::from_vec_validity(PlSmallStr::EMPTY, mapped, numbers.validity().cloned())
}

/// An array is much quicker to read value by value than a column is.
pub fn in_one_piece<T: PolarsDataType>(column: &ChunkedArray<T>) -> T::Array {
    column.rechunk().downcast_as_array().clone()
}

/// For each of `height` rows, its place among these, which ascend. Gathering by that spreads their values out.
pub fn places_of(rows: impl Iterator<Item = usize>, height: usize) -> IdxCa {
    let (mut places, mut is_among) = (vec![0; height], MutableBitmap::from_len_zeroed(height));
    for (row, place) in rows.zip(0..) {
        places[row] = place;
        is_among.set(row, true);
    }
    IdxCa::from_vec_validity(PlSmallStr::EMPTY, places, Some(is_among.into()))
}

/// A Rust value that a column can be built from.
pub trait Cell: Sized {
    fn series(cells: impl Iterator<Item = Option<Self>>) -> Series;
}

macro_rules! cell {
    ($($cell:ty => $array:ty),*) => {$(
        impl Cell for $cell {
            fn series(cells: impl Iterator<Item = Option<Self>>) -> Series {
                <$array>::from_iter_options(PlSmallStr::EMPTY, cells).into_series()
            }
        }
    )*};
}

cell!(bool => BooleanChunked, i64 => Int64Chunked, i128 => Int128Chunked, f64 => Float64Chunked);
cell!(&str => StringChunked, String => StringChunked, Cow<'_, str> => StringChunked, Vec<u8> => BinaryChunked);

/// Runs `kernel` down a column. NULL in gives NULL out; a miss is noted against its row.
pub fn compute<A, T: Cell>(
    kind: Type,
    rows: impl Iterator<Item = Option<A>>,
    mut kernel: impl FnMut(A) -> Outcome<T>,
) -> PolarsResult<Computed> {
    let mut faults = Vec::new();
    let cells = rows.enumerate().map(|(row, value)| match kernel(value?) {
        Ok(cell) => Some(cell),
        Err(miss) => {
            faults.push((row, miss.fault));
            miss.kept
        }
    });
    let values = Values::from_cells(kind, cells)?;
    Ok(Computed { values, faults })
}

/// Pairs two columns; the pair is NULL if either side is.
pub fn zip<A, B>(
    left: impl Iterator<Item = Option<A>>,
    right: impl Iterator<Item = Option<B>>,
) -> impl Iterator<Item = Option<(A, B)>> {
    left.zip(right).map(|(left, right)| left.zip(right))
}
