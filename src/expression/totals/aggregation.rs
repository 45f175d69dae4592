//! One figure for a group of rows. Polars gathers partial results; the last step makes them exact and checks them.

use ethnum::I256;
use polars::prelude::*;

use super::Operation;
use super::gathered::{Gathered, Percent, careful_sum, mean};
use crate::values::decimal::{MAX_DIGITS, Rounding, power_of_ten, shifted_ratio};
use crate::values::keys::{Comparison, Dictionary, dictionary_key, mapped, match_key, text_of_dictionary_key};
use crate::values::{Computed, Fault, Places, Type, Values, code, compute, groups, plain_column, zip};

/// Polars' sums wrap. Digits below this power of ten and above it are summed apart, and neither sum can.
const SPLIT: u8 = 19;
const WHOLE: Type = Type::Decimal(crate::values::Decimal { precision: MAX_DIGITS, scale: 0, places: Places::Fixed });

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

    /// What Polars computes for each group, by the name of its working column.
    pub fn partials(&self) -> Vec<(PlSmallStr, Expr)> {
        use Operation::*;
        let (value, kind) = (plain_column(self.input.0.clone()), self.input.1);
        let count = ("count", value.clone().count());
        let digits = |part: fn(i128) -> i128| {
            let part = move |values: Values| Values::from_cells(WHOLE, values.digits()?.apply_values(part).iter());
            mapped(value.clone(), kind, WHOLE, part).sum()
        };
        let ordered =
            || if kind.is_text() { dictionary_key(value.clone(), Dictionary::default()) } else { value.clone() };
        let distinct = |how: fn(Expr) -> Expr| ("distinct", how(match_key(value.clone(), kind, self.comparison)));
        let partials = match self.operation {
            CountAll => vec![("count", len())],
            Count => vec![count],
            CountDistinct => vec![count, ("rows", len()), distinct(Expr::n_unique)],
            ApproximateDistinct => vec![count, ("rows", len()), distinct(Expr::approx_n_unique)],
            Minimum => vec![("picked", ordered().min())],
            Maximum => vec![("picked", ordered().max())],
            First => vec![("picked", value.first_non_null())],
            Last => vec![("picked", value.last_non_null())],
            LastRow => vec![("picked", value.last())],
            _ if kind == Type::Empty => vec![count],
            Sum | Average if self.is_wide() => {
                let low = digits(|digits| digits % power_of_ten(SPLIT));
                vec![count, ("low", low), ("high", digits(|digits| digits / power_of_ten(SPLIT)))]
            }
            // Floats are gathered: added in parallel, they would differ in their last digits from run to run.
            Sum | Average if !kind.is_float() => vec![count, ("low", digits(|digits| digits))],
            _ => vec![("all", value.implode(true))],
        };
        partials.into_iter().map(|(part, partial)| (self.working(part), partial)).collect()
    }

    pub fn finish(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        use Operation::*;
        let part = |part: &str| batch.column(&self.working(part));
        let digits = |name: &str| Values::new(part(name)?, WHOLE).digits();
        let all = || groups::gathered(part("all")?, self.input.1).map(|(values, groups)| Gathered { values, groups });
        let too_large =
            Fault::new(code::OPERATOR_OVERFLOW, format!("the {} does not fit in {}", self.operation.name(), self.kind));
        match self.operation {
            CountAll | Count => Ok(Values::from_cells(self.kind, digits("count")?.iter())?.into()),
            CountDistinct | ApproximateDistinct => {
                let (distinct, count, rows) = (digits("distinct")?, digits("count")?, digits("rows")?);
                compute(self.kind, zip(distinct.iter(), zip(count.iter(), rows.iter())), |(distinct, (count, rows))| {
                    Ok((distinct - i128::from(count < rows)).clamp(count.min(1), count))
                })
            }
            Minimum | Maximum if self.kind.is_text() => {
                let texts = text_of_dictionary_key(&Values::new(part("picked")?, Type::Empty))?;
                Ok(Values { kind: self.kind, ..texts }.into())
            }
            Minimum | Maximum | First | Last | LastRow => Ok(Values::new(part("picked")?, self.kind).into()),
            _ if self.input.1 == Type::Empty => Ok(Values::nulls(self.kind, batch.height()).into()),
            Median | Percentile => all()?.percentile(self.percent, self.kind, &too_large),
            JoinText => all()?.joined(&self.separator, None),
            JoinDistinct => all()?.joined(&self.separator, Some(self.comparison)),
            Variance => all()?.spread(|variance| variance, &too_large),
            StandardDeviation => all()?.spread(f64::sqrt, &too_large),
            Sum if self.kind.is_float() => {
                all()?.of_floats(1, |floats| careful_sum(floats.iter().copied()), &too_large)
            }
            Average if self.kind.is_float() => all()?.of_floats(1, |floats| mean(floats), &too_large),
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
