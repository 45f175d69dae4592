//! What a column holds, in a few numbers.

use std::cmp::{Ordering, Reverse};

use polars::prelude::*;

use super::format::Cells;
use super::groups::{Numbering, first_rows};
use super::keys::compare_text;
use super::parse::DateOrder;
use super::written::amount::{self, DecimalMark};
use super::written::any_moment;
use super::{Field, Scalar, Table, Type, Values};

const BINS: usize = 20;
const MOST_FREQUENT: usize = 12;
/// The share of a text column that must be numbers, or dates, for the rest to count as misfits.
const MOSTLY: f64 = 0.6;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub rows: u64,
    pub nulls: u64,
    /// Text that is empty or only white space.
    pub blanks: u64,
    /// Other text with white space at either end.
    pub padded: u64,
    pub misfits: Option<Misfits>,
    /// Without NULL, as is all below.
    pub distinct: u64,
    /// The values that only one row has.
    pub unique: u64,
    pub range: Option<[String; 2]>,
    pub mean: Option<f64>,
    pub most_frequent: Vec<(String, u64)>,
    /// For numbers and times that have more values than `most_frequent` lists.
    pub histogram: Vec<Bin>,
}

/// The values of a text column that are not what most of it is.
#[derive(Clone, Debug)]
pub struct Misfits {
    /// "numbers" or "dates".
    pub most_are: &'static str,
    pub rows: u64,
    pub first: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Bin {
    pub rows: u64,
    /// The least and the greatest value in it.
    pub range: Option<[String; 2]>,
}

/// The different values of a column, without NULL, and how many rows have each.
struct Counted {
    cells: Cells,
    counts: Vec<u64>,
}

impl Profile {
    pub fn of(table: &Table, field: &Field) -> PolarsResult<Self> {
        let known = table.values(field)?.series.drop_nulls().into_column();
        let groups = Numbering::default().add(std::slice::from_ref(&known), known.len())?;
        let firsts = first_rows(&groups);
        let mut counts = vec![0; firsts.len()];
        groups.into_iter().for_each(|group| counts[group as usize] += 1);
        let values = Counted { cells: Cells::new(&Values::new(&known.take_slice(&firsts)?, field.kind))?, counts };
        let rows = table.height() as u64;
        let texts_where = |test: fn(&str) -> bool| match field.kind.is_text() {
            true => values.rows(values.all().filter(|at| test(values.cells.scalar(*at).text()))),
            false => 0,
        };
        Ok(Self {
            rows,
            nulls: rows - values.rows(values.all()),
            blanks: texts_where(|text| text.trim().is_empty()),
            padded: texts_where(|text| text.trim().len() < text.len() && !text.trim().is_empty()),
            misfits: field.kind.is_text().then(|| values.misfits()).flatten(),
            distinct: values.counts.len() as u64,
            unique: values.counts.iter().filter(|count| **count == 1).count() as u64,
            range: values.range(values.all()),
            mean: field.kind.is_number().then(|| values.mean()).flatten(),
            most_frequent: values.most_frequent(),
            histogram: values.histogram(),
        })
    }
}

impl Counted {
    fn all(&self) -> std::ops::Range<usize> {
        0..self.counts.len()
    }

    fn rows(&self, values: impl Iterator<Item = usize>) -> u64 {
        values.map(|at| self.counts[at]).sum()
    }

    fn text(&self, at: usize) -> String {
        self.cells.text(at).unwrap_or_default()
    }

    /// Where a number or a time lies on its axis.
    fn place(&self, at: usize) -> Option<f64> {
        match self.cells.kind() {
            kind if kind.is_number() => Some(self.cells.scalar(at).float(kind)).filter(|place| place.is_finite()),
            kind => kind.is_temporal().then(|| self.cells.scalar(at).instant(kind) as f64),
        }
    }

    fn order(&self, a: usize, b: usize) -> Ordering {
        match (self.cells.scalar(a), self.cells.scalar(b), self.cells.kind()) {
            (a, b, kind @ Type::DatetimeOffset(_)) => a.instant(kind).cmp(&b.instant(kind)),
            (Scalar::Digits(a), Scalar::Digits(b), _) => a.cmp(&b),
            (Scalar::Float(a), Scalar::Float(b), _) => a.total_cmp(&b),
            (Scalar::Text(a), Scalar::Text(b), _) => compare_text(&a, &b),
            _ => self.text(a).cmp(&self.text(b)),
        }
    }

    fn range(&self, values: impl Iterator<Item = usize> + Clone) -> Option<[String; 2]> {
        let order = |a: &usize, b: &usize| self.order(*a, *b);
        Some([values.clone().min_by(order)?, values.max_by(order)?].map(|at| self.text(at)))
    }

    fn mean(&self) -> Option<f64> {
        let each = self.all().filter_map(|at| Some((self.place(at)?, self.counts[at] as f64)));
        let (sum, rows) = each.fold((0.0, 0.0), |(sum, rows), (value, count)| (sum + value * count, rows + count));
        (rows > 0.0).then(|| sum / rows)
    }

    fn most_frequent(&self) -> Vec<(String, u64)> {
        let (mut values, rank) = (self.all().collect::<Vec<_>>(), |at: &usize| (Reverse(self.counts[*at]), *at));
        if values.len() > MOST_FREQUENT {
            values.select_nth_unstable_by_key(MOST_FREQUENT, rank);
            values.truncate(MOST_FREQUENT);
        }
        values.sort_by_key(rank);
        values.into_iter().map(|at| (self.text(at), self.counts[at])).collect()
    }

    fn histogram(&self) -> Vec<Bin> {
        let places = || self.all().filter_map(|at| Some((at, self.place(at)?)));
        let (least, most) = places().fold((f64::MAX, f64::MIN), |(least, most), (_, at)| (least.min(at), most.max(at)));
        if self.counts.len() <= MOST_FREQUENT || least >= most {
            return Vec::new();
        }
        // More bins than values would show gaps that the data does not have.
        let mut bins = vec![Vec::new(); BINS.min(self.counts.len())];
        let (last, width) = (bins.len() - 1, (most - least) / bins.len() as f64);
        places().for_each(|(at, place)| bins[last.min(((place - least) / width) as usize)].push(at));
        let bin = |values: &Vec<usize>| Bin {
            rows: self.rows(values.iter().copied()),
            range: self.range(values.iter().copied()),
        };
        bins.iter().map(bin).collect()
    }

    fn misfits(&self) -> Option<Misfits> {
        // As a Data Conversion reads them.
        let is_number: fn(&str) -> bool = |text| {
            [DecimalMark::Point, DecimalMark::Comma]
                .into_iter()
                .any(|mark| amount::read(text, Some(mark), false).is_ok())
        };
        let is_date: fn(&str) -> bool =
            |text| [DateOrder::Dmy, DateOrder::Mdy].into_iter().any(|order| any_moment(text, Some(order)).is_ok());
        let filled = || self.all().filter(|at| !self.cells.scalar(*at).text().trim().is_empty());
        let allowed = self.rows(filled()) as f64 * (1.0 - MOSTLY);
        [("numbers", is_number), ("dates", is_date)].into_iter().find_map(|(most_are, fits)| {
            let mut misfits = Misfits { most_are, rows: 0, first: Vec::new() };
            for at in filled().filter(|at| !fits(self.cells.scalar(*at).text().trim())) {
                misfits.rows += self.counts[at];
                misfits.first.extend((misfits.first.len() < MOST_FREQUENT).then(|| self.text(at)));
                if misfits.rows as f64 > allowed {
                    return None;
                }
            }
            (misfits.rows > 0).then_some(misfits)
        })
    }
}
