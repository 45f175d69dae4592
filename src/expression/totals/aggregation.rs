//! One figure for a group of rows. Folds gather partial results; the last step makes them exact and checks them.

use ethnum::I256;
use polars::prelude::*;

use super::Operation;
use super::gathered::{Gathered, Percent};
use crate::values::decimal::{Rounding, power_of_ten, shifted_ratio};
use crate::values::folds::{self, Fold, Partial};
use crate::values::keys::{Comparison, Dictionary, dictionary_key, match_key, text_of_dictionary_key};
use crate::values::{Computed, Fault, Type, Values, code, compute, groups, plain_column, zip};

/// Digits below this power of ten and above it are summed apart, so that neither sum can overflow.
const SPLIT: u8 = 19;

/// The digits above and below [`SPLIT`]. Most values are small, and a division of 128 bits is slow.
fn split(digits: i128) -> (i128, i128) {
    let unit = power_of_ten(SPLIT);
    if digits.abs() < unit { (0, digits) } else { (digits / unit, digits % unit) }
}

#[derive(Clone)]
pub struct Aggregation {
    pub operation: Operation,
    /// Starts the names of its working columns.
    pub name: PlSmallStr,
    /// The column that it reads, by its name inside Polars, and that column's type.
    pub input: (PlSmallStr, Type),
    pub kind: Type,
    pub percent: Percent,
    pub separator: String,
    /// What makes two values the same.
    pub comparison: Comparison,
}

impl Aggregation {
    pub const SEPARATOR: &str = ", ";

    /// `None` if the operation needs numbers, and the input holds none.
    pub fn new(operation: Operation, name: PlSmallStr, input: (PlSmallStr, Type)) -> Option<Self> {
        let (kind, separator) = (operation.result(input.1)?, Self::SEPARATOR.to_owned());
        Some(Self {
            operation,
            name,
            input,
            kind,
            percent: Percent::HALF,
            separator,
            comparison: Comparison::default(),
        })
    }

    fn working(&self, part: &str) -> PlSmallStr {
        format!("{} {part}", self.name).into()
    }

    fn is_wide(&self) -> bool {
        self.input.1.exact().is_some_and(|exact| exact.precision > SPLIT)
    }

    /// What is gathered for each group, in working columns.
    pub fn partials(&self) -> Vec<Partial> {
        use Operation::*;
        let (value, kind) = (plain_column(self.input.0.clone()), self.input.1);
        let count = ("count", Fold::Count.of(value.clone()));
        let digits = |part: fn(i128) -> i128| {
            let part = move |values: &Column| Ok(Values::new(values, kind).digits()?.apply_values(part).into_column());
            Fold::Sum.of(value.clone().map(DataType::Int128, part))
        };
        let ordered =
            || if kind.is_text() { dictionary_key(value.clone(), Dictionary::default()) } else { value.clone() };
        let distinct = |fold: Fold| ("all", fold.of(match_key(value.clone(), kind, self.comparison)));
        let partials = match self.operation {
            CountAll => vec![("count", Partial::rows(""))],
            Count => vec![count],
            CountDistinct => vec![distinct(Fold::Different)],
            ApproximateDistinct => vec![distinct(Fold::Sketch)],
            Minimum => vec![("picked", Fold::Least.of(ordered()))],
            Maximum => vec![("picked", Fold::Most.of(ordered()))],
            First => vec![("picked", Fold::First.of(value))],
            Last => vec![("picked", Fold::Last.of(value))],
            LastRow => vec![("picked", Fold::LastRow.of(value))],
            _ if kind == Type::Empty => vec![count],
            MostFrequent => vec![("known", Fold::All.of(value.is_not_null())), ("all", Fold::All.of(value))],
            Sum | Average if self.is_wide() => {
                vec![count, ("low", digits(|all| split(all).1)), ("high", digits(|all| split(all).0))]
            }
            Sum | Average if kind.is_float() => vec![count, ("all", Fold::FloatSum.of(value))],
            Sum | Average => vec![count, ("low", Fold::Sum.of(value))],
            _ => vec![("all", Fold::All.of(value))],
        };
        partials.into_iter().map(|(part, Partial { value, fold })| fold.of(value.alias(self.working(part)))).collect()
    }

    pub fn finish(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        use Operation::*;
        let part = |part: &str| batch.column(&self.working(part));
        let digits = |name: &str| Values::new(part(name)?, Type::Empty).digits();
        let all = || groups::gathered(part("all")?, self.input.1).map(|(values, groups)| Gathered { values, groups });
        let too_large =
            Fault::new(code::OPERATOR_OVERFLOW, format!("the {} does not fit in {}", self.operation.name(), self.kind));
        match self.operation {
            CountAll | Count => Ok(Values::from_cells(self.kind, digits("count")?.iter())?.into()),
            CountDistinct => {
                Ok(Values::from_cells(self.kind, all()?.groups.iter().map(|own| Some(own.len() as i64)))?.into())
            }
            ApproximateDistinct => {
                let Gathered { values, groups } = all()?;
                let hashes = values.series.u64()?.cont_slice()?;
                Ok(Values::from_cells(self.kind, groups.into_iter().map(|own| Some(folds::estimate(&hashes[own]))))?
                    .into())
            }
            Minimum | Maximum if self.kind.is_text() => {
                let texts = text_of_dictionary_key(&Values::new(part("picked")?, Type::Empty))?;
                Ok(Values { kind: self.kind, ..texts }.into())
            }
            Minimum | Maximum | First | Last | LastRow => Ok(Values::new(part("picked")?, self.kind).into()),
            _ if self.input.1 == Type::Empty => Ok(Values::nulls(self.kind, batch.height()).into()),
            Median | Percentile => all()?.percentile(self.percent, self.kind, &too_large),
            MostFrequent => Ok(all()?.with_nulls(part("known")?)?.chosen(self.operation)?.into()),
            Longest | Shortest | MostFrequentNonBlank => Ok(all()?.chosen(self.operation)?.into()),
            JoinText => all()?.joined(&self.separator, None),
            JoinDistinct => all()?.joined(&self.separator, Some(self.comparison)),
            Variance => all()?.spread(|variance| variance, &too_large),
            StandardDeviation => all()?.spread(f64::sqrt, &too_large),
            Sum | Average if self.kind.is_float() => {
                let (Gathered { values, groups }, counts) = (all()?, digits("count")?);
                let (floats, counts) =
                    (values.series.f64()?.cont_slice()?, counts.iter().map(|own| own.filter(|own| *own > 0)));
                compute(Type::Float, zip(groups.into_iter().map(Some), counts), |(own, count)| {
                    let total =
                        folds::float_sum(&floats[own]) / if self.operation == Average { count as f64 } else { 1.0 };
                    Ok(Some(total).filter(|total| total.is_finite()).ok_or_else(|| too_large.clone())?)
                })
            }
            Sum | Average => {
                let (low, counts) = (digits("low")?, digits("count")?);
                let high =
                    if self.is_wide() { digits("high")? } else { Int128Chunked::full(PlSmallStr::EMPTY, 0, low.len()) };
                let counts = counts.iter().map(|count| count.filter(|count| *count > 0));
                let shift = i32::from(self.kind.scale()) - i32::from(self.input.1.scale());
                compute(self.kind, zip(zip(high.iter(), low.iter()), counts), |((high, low), count)| {
                    let sum = I256::from(high) * power_of_ten(SPLIT) + low;
                    let divisor = if self.operation == Average { count.into() } else { I256::ONE };
                    let result = shifted_ratio(sum, divisor, shift, Rounding::HalfAway).map(|result| result.digits);
                    Ok(result.filter(|digits| self.kind.holds(*digits)).ok_or_else(|| too_large.clone())?)
                })
            }
        }
    }
}
