//! Totals that can be taken of each batch by itself, and then of those results. Where the batches end does not
//! change what they come to.

use std::ops::AddAssign;

use polars::prelude::*;
use polars_arrow::array::{ListArray, PrimitiveArray};
use polars_arrow::offset::Offsets;

use super::groups::{Encoded, Members, Numbering, first_rows, flattened};
use super::{Calc, Type, Values, in_one_piece};

/// How many of the smallest hashes a sketch keeps.
const SKETCH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// Of the values that are not NULL.
    Count,
    /// Of the digits of exact numbers.
    Sum,
    Least,
    Most,
    /// These two pass over NULL, and the next two do not.
    First,
    Last,
    FirstRow,
    LastRow,
    /// The rest give lists, without NULLs: of all values,
    All,
    /// of those that differ,
    Different,
    /// of hashes that show about how many differ,
    Sketch,
    /// and of a few floats that have exactly the same sum.
    FloatSum,
}

/// A fold of one column. The result has that column's name.
#[derive(Clone)]
pub struct Partial {
    pub value: Calc,
    pub fold: Fold,
}

impl Partial {
    pub fn rows(name: impl Into<PlSmallStr>) -> Self {
        Fold::Count.of(Calc::constant(true).alias(name))
    }
}

impl Fold {
    pub fn of(self, value: Calc) -> Partial {
        Partial { value, fold: self }
    }

    pub fn result(self, values: DataType) -> DataType {
        match self {
            Self::Count => DataType::Int64,
            Self::Sum => DataType::Int128,
            Self::All | Self::Different | Self::FloatSum => DataType::List(values.into()),
            Self::Sketch => DataType::List(DataType::UInt64.into()),
            _ => values,
        }
    }

    /// One result for each of `count` groups. `groups` has the group of each value.
    pub fn apply(self, values: &Column, groups: &[IdxSize], count: usize) -> PolarsResult<Column> {
        let result = match self {
            Self::Count if values.has_nulls() => {
                summed(values.is_not_null().iter().map(|is_known| is_known.map(i64::from)), groups, count)
            }
            Self::Count => summed(std::iter::repeat(Some(1_i64)), groups, count),
            Self::Sum => summed(digits(values)?.iter().map(|own| own.copied()), groups, count),
            Self::All | Self::Different | Self::Sketch | Self::FloatSum => {
                let known = values.is_not_null();
                let groups = groups.iter().zip(known.iter()).filter(|(_, is_known)| *is_known == Some(true));
                let (mut values, groups): (_, Vec<_>) = (values.filter(&known)?, groups.map(|own| *own.0).collect());
                if self == Self::Sketch {
                    values = Column::new(PlSmallStr::EMPTY, Encoded::new(&[values], groups.len())?.hashes());
                }
                self.listed(values.as_materialized_series(), groups, count)?
            }
            _ => values.as_materialized_series().take(&self.picked(values, groups, count)?)?,
        };
        Ok(result.with_name(values.name().clone()).into_column())
    }

    /// As `apply`, for earlier results in the order of their batches.
    pub fn merge(self, results: &Column, groups: &[IdxSize], count: usize) -> PolarsResult<Column> {
        let merged = match self {
            Self::Count => summed(results.i64()?.iter(), groups, count),
            Self::All | Self::Different | Self::Sketch | Self::FloatSum => {
                let (values, bounds) = flattened(results)?;
                let groups = bounds.iter().zip(groups).flat_map(|(own, group)| std::iter::repeat_n(*group, own.len()));
                self.listed(&values, groups.collect(), count)?
            }
            _ => return self.apply(results, groups, count),
        };
        Ok(merged.with_name(results.name().clone()).into_column())
    }

    /// The row that each group takes.
    fn picked(self, values: &Column, groups: &[IdxSize], count: usize) -> PolarsResult<IdxCa> {
        let wanted = if self == Self::Least { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
        let is_later = matches!(self, Self::Last | Self::LastRow);
        Ok(match (self, values.dtype()) {
            (Self::FirstRow | Self::LastRow, _) => best(std::iter::repeat(Some(())), groups, count, |_, _| is_later),
            (Self::First | Self::Last, _) => {
                let known = values.is_not_null();
                best(known.iter().map(|is_known| is_known?.then_some(())), groups, count, |_, _| is_later)
            }
            (_, DataType::Float64) => best(values.f64()?.iter(), groups, count, |new, old| {
                old.is_nan() || new.partial_cmp(old) == Some(wanted)
            }),
            (_, DataType::String | DataType::Binary) => {
                best(values.cast(&DataType::Binary)?.binary()?.iter(), groups, count, |new, old| new.cmp(old) == wanted)
            }
            _ => best(digits(values)?.iter(), groups, count, |new, old| new.cmp(old) == wanted),
        })
    }

    /// None of the values is NULL.
    fn listed(self, values: &Series, mut groups: Vec<IdxSize>, count: usize) -> PolarsResult<Series> {
        let mut values = values.rechunk();
        if self == Self::Different {
            let group = (count > 1).then(|| Column::new(PlSmallStr::EMPTY, &groups));
            let pairs = Vec::from_iter(group.into_iter().chain([values.clone().into_column()]));
            let firsts = first_rows(&Numbering::default().add(&pairs, groups.len())?);
            values = values.take_slice(&firsts)?;
            groups = firsts.into_iter().map(|row| groups[row as usize]).collect();
        }
        let members = Members::new(&groups, count);
        let (values, lengths) = match self {
            Self::Sketch => shortened(values.u64()?.cont_slice()?, &members, |hashes| {
                hashes.sort_unstable();
                hashes.dedup();
                hashes.truncate(SKETCH);
            }),
            Self::FloatSum => shortened(values.f64()?.cont_slice()?, &members, shorten_sum),
            _ => (values.take_slice(&members.rows)?, members.each().map(<[_]>::len).collect()),
        };
        let (values, offsets) =
            (values.to_arrow(0, CompatLevel::newest()), Offsets::try_from_lengths(lengths.into_iter())?);
        let kind = ListArray::<i64>::default_datatype(values.dtype().clone());
        Series::from_arrow(PlSmallStr::EMPTY, ListArray::<i64>::try_new(kind, offsets.into(), values, None)?.boxed())
    }
}

fn digits(values: &Column) -> PolarsResult<PrimitiveArray<i128>> {
    Ok(in_one_piece(&Values::new(values, Type::Empty).digits()?))
}

fn summed<T: Copy + Default + AddAssign>(
    values: impl Iterator<Item = Option<T>>,
    groups: &[IdxSize],
    count: usize,
) -> Series
where
    Series: NamedFrom<Vec<T>, [T]>,
{
    let mut sums = vec![T::default(); count];
    values.zip(groups).for_each(|(value, group)| sums[*group as usize] += value.unwrap_or_default());
    Series::new(PlSmallStr::EMPTY, sums)
}

fn best<T: Clone>(
    values: impl Iterator<Item = Option<T>>,
    groups: &[IdxSize],
    count: usize,
    is_better: impl Fn(&T, &T) -> bool,
) -> IdxCa {
    let mut best: Vec<Option<(T, IdxSize)>> = vec![None; count];
    for ((value, group), row) in values.zip(groups).zip(0..) {
        let known = &mut best[*group as usize];
        if let Some(value) = value.filter(|value| known.as_ref().is_none_or(|(old, _)| is_better(value, old))) {
            *known = Some((value, row));
        }
    }
    best.into_iter().map(|best| Some(best?.1)).collect()
}

/// What `shorten` leaves of the values of each group, and how many those are.
fn shortened<T: Copy>(values: &[T], members: &Members, shorten: fn(&mut Vec<T>)) -> (Series, Vec<usize>)
where
    Series: NamedFrom<Vec<T>, [T]>,
{
    let (mut all, mut own) = (Vec::new(), Vec::new());
    let lengths = members.each().map(|rows| {
        own.extend(rows.iter().map(|row| values[*row as usize]));
        shorten(&mut own);
        let length = own.len();
        all.append(&mut own);
        length
    });
    let lengths = lengths.collect();
    (Series::new(PlSmallStr::EMPTY, all), lengths)
}

/// Shewchuk's method: what each addition rounds away is kept as a float of its own. The smallest comes first.
fn shorten_sum(floats: &mut Vec<f64>) {
    let mut kept = 0;
    for next in 0..floats.len() {
        let (mut sum, earlier) = (floats[next], std::mem::take(&mut kept));
        for at in 0..earlier {
            let (part, rounded) = (floats[at], sum + floats[at]);
            let taken = rounded - sum;
            (floats[kept], sum) = ((sum - (rounded - taken)) + (part - taken), rounded);
            kept += usize::from(floats[kept] != 0.0 && sum.is_finite());
        }
        floats[kept] = sum;
        kept += 1;
    }
    floats.truncate(kept);
}

/// The float that is nearest to the exact sum.
pub fn float_sum(floats: &[f64]) -> f64 {
    let (mut parts, mut sum) = (floats.to_vec(), 0.0);
    shorten_sum(&mut parts);
    while let Some(part) = parts.pop() {
        let rounded = sum + part;
        let lost = part - (rounded - sum);
        if lost != 0.0 {
            // Half a last digit is rounded to even, which is wrong if the smaller parts tip it over.
            let is_tipped = parts.last().is_some_and(|next| (*next < 0.0) == (lost < 0.0));
            let other = rounded + 2.0 * lost;
            return if is_tipped && other - rounded == 2.0 * lost { other } else { rounded };
        }
        sum = rounded;
    }
    sum
}

/// About how many different values a [`Fold::Sketch`] has seen.
pub fn estimate(sketch: &[u64]) -> i64 {
    match sketch.get(SKETCH - 1) {
        Some(largest) => (((SKETCH - 1) as f64 * u64::MAX as f64 / *largest as f64) as i64).max(SKETCH as i64),
        None => sketch.len() as i64,
    }
}
