//! Totals that need all of a group's values at once.

use std::collections::HashSet;
use std::ops::Range;

use ethnum::I256;
use polars::prelude::*;

use crate::expression::term::within_limit;
use crate::values::decimal::{Rounding, power_of_ten, shifted_ratio};
use crate::values::format::Cells;
use crate::values::keys::Comparison;
use crate::values::parse::Number;
use crate::values::{Computed, Fault, Type, Values, compute};

/// A share from 0 to 100, held exactly.
#[derive(Clone, Copy, Debug)]
pub struct Percent(i128);

impl Percent {
    const PLACES: u8 = 9;
    const WHOLE: i128 = 100 * 10_i128.pow(Self::PLACES as u32);
    pub const HALF: Self = Self(Self::WHOLE / 2);

    pub fn new(number: Number) -> Option<Self> {
        let scaled = number.at_scale(Self::PLACES.into(), Rounding::HalfAway).filter(|scaled| scaled.exact)?;
        (0..=Self::WHOLE).contains(&scaled.digits).then_some(Self(scaled.digits))
    }

    pub fn fraction(self) -> f64 {
        self.0 as f64 / power_of_ten(Self::PLACES + 2) as f64
    }

    /// The two values that it lies between, and how far towards the second, out of `WHOLE`.
    fn between<T: Copy>(self, values: &mut [T], order: impl Fn(&T, &T) -> std::cmp::Ordering + Copy) -> (T, T, i128) {
        let position = self.0 * (values.len() as i128 - 1);
        let (_, low, above) = values.select_nth_unstable_by((position / Self::WHOLE) as usize, order);
        (*low, above.iter().copied().min_by(order).unwrap_or(*low), position % Self::WHOLE)
    }
}

/// The values of many groups.
pub struct Gathered {
    pub values: Values,
    pub groups: Vec<Range<usize>>,
}

impl Gathered {
    /// Each group's values that are not NULL, if it has `least` of them.
    fn known<T>(&self, least: usize, value: impl Fn(usize) -> Option<T>) -> impl Iterator<Item = Option<Vec<T>>> {
        let known = move |rows: &Range<usize>| rows.clone().filter_map(&value).collect::<Vec<T>>();
        self.groups.iter().map(known).map(move |known| (known.len() >= least).then_some(known))
    }

    fn of_floats(&self, least: usize, total: impl Fn(&mut [f64]) -> f64, too_large: &Fault) -> PolarsResult<Computed> {
        let floats = self.values.floats()?;
        compute(Type::Float, self.known(least, |row| floats.get(row)), |mut floats| {
            Ok(Some(total(&mut floats)).filter(|total| total.is_finite()).ok_or_else(|| too_large.clone())?)
        })
    }

    /// `shape` is given each variance. Exact values are first moved near 0, where a float holds their differences.
    pub fn spread(&self, shape: fn(f64) -> f64, too_large: &Fault) -> PolarsResult<Computed> {
        if self.values.kind.is_float() {
            return self.of_floats(2, |floats| shape(variance(floats)), too_large);
        }
        let (digits, unit) = (self.values.digits()?, power_of_ten(self.values.kind.scale()) as f64);
        compute(Type::Float, self.known(2, |row| digits.get(row)), |digits| {
            let offsets: Vec<f64> = digits.iter().map(|own| (I256::from(*own) - digits[0]).as_f64()).collect();
            Ok(shape(variance(&offsets) / (unit * unit)))
        })
    }

    pub fn percentile(&self, percent: Percent, kind: Type, too_large: &Fault) -> PolarsResult<Computed> {
        if kind.is_float() {
            let between = |floats: &mut [f64]| {
                let (low, high, part) = percent.between(floats, f64::total_cmp);
                if part == 0 { low } else { low + (high - low) * Percent(part).fraction() }
            };
            return self.of_floats(1, between, too_large);
        }
        let (digits, shift) = (self.values.digits()?, i32::from(kind.scale()) - i32::from(self.values.kind.scale()));
        compute(kind, self.known(1, |row| digits.get(row)), |mut digits| {
            let (low, high, part) = percent.between(&mut digits, i128::cmp);
            let weighted = I256::from(low) * (Percent::WHOLE - part) + I256::from(high) * part;
            let result = shifted_ratio(weighted, Percent::WHOLE.into(), shift, Rounding::HalfAway);
            Ok(result
                .map(|result| result.digits)
                .filter(|digits| kind.holds(*digits))
                .ok_or_else(|| too_large.clone())?)
        })
    }

    /// With a comparison, of values that are the same only the first is taken.
    pub fn joined(&self, separator: &str, distinct: Option<Comparison>) -> PolarsResult<Computed> {
        let texts = self.values.shown()?;
        let keys = distinct.map(|comparison| comparison.keys(texts.clone())).transpose()?;
        let (texts, keys) = (texts.texts()?, keys.as_ref().map(Cells::new).transpose()?);
        compute(Type::TEXT, self.known(1, |row| Some((row, texts.get(row)?))), |known| {
            let mut seen = HashSet::new();
            let is_new = |(row, _): &(usize, &str)| keys.as_ref().is_none_or(|keys| seen.insert(keys.text(*row)));
            let parts: Vec<&str> = known.into_iter().filter(is_new).map(|(_, text)| text).collect();
            within_limit(parts.iter().map(|part| part.len() + separator.len()).sum())?;
            Ok(parts.join(separator))
        })
    }
}

/// Neumaier's summation, which carries what each addition rounds away.
pub fn careful_sum(floats: impl Iterator<Item = f64>) -> f64 {
    let (sum, lost) = floats.fold((0.0_f64, 0.0), |(sum, lost), float| {
        let next = sum + float;
        (next, lost + if sum.abs() >= float.abs() { (sum - next) + float } else { (float - next) + sum })
    });
    sum + lost
}

pub fn mean(floats: &[f64]) -> f64 {
    careful_sum(floats.iter().copied()) / floats.len() as f64
}

pub fn variance(floats: &[f64]) -> f64 {
    let mean = mean(floats);
    careful_sum(floats.iter().map(|float| (float - mean).powi(2))) / (floats.len() - 1) as f64
}
