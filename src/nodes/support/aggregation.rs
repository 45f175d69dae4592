//! One figure for a group of rows. Polars gathers partial results; the last step makes them exact and checks them.

use ethnum::I256;
use polars::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::expression::{average_type, sum_type};
use crate::values::decimal::{MAX_DIGITS, Rounding, power_of_ten, shifted_ratio};
use crate::values::keys::{Comparison, dictionary_key, mapped, match_key, text_of_dictionary_key};
use crate::values::{Computed, Fault, Field, Places, Type, Values, code, column, compute, zip};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// The number of rows.
    #[schemars(title = "Count rows")]
    CountAll,
    /// The number of values that are not NULL.
    #[schemars(title = "Count values")]
    Count,
    /// The number of different values, without NULL.
    CountDistinct,
    /// The total, or NULL if there are no values.
    Sum,
    /// The mean. For integers and decimals it has up to 18 places.
    Average,
    /// The smallest value. For text, the first in a dictionary.
    Minimum,
    /// The largest value. For text, the last in a dictionary.
    Maximum,
}

impl Operation {
    pub fn name(self) -> &'static str {
        ["count_all", "count", "count_distinct", "sum", "average", "minimum", "maximum"][self as usize]
    }
}

/// Polars' sums wrap. Digits below this power of ten and above it are summed apart, and neither sum can.
const SPLIT: u8 = 19;
const WHOLE: Type = Type::Decimal(crate::values::Decimal { precision: MAX_DIGITS, scale: 0, places: Places::Fixed });

pub struct Aggregation {
    operation: Operation,
    field: Field,
    /// Sets its working columns apart from those of its neighbours.
    number: usize,
    pub kind: Type,
}

impl Aggregation {
    /// If the column's type does not suit, gives the reason and a stand-in that lets checking go on.
    pub fn new(operation: Operation, field: Option<Field>, number: usize) -> Result<Self, (String, Self)> {
        use Operation::*;
        let field = field.unwrap_or_else(|| Field::new("", Type::Empty));
        let kind = match operation {
            CountAll | Count | CountDistinct => Some(Type::INTEGER),
            Minimum | Maximum => Some(field.kind),
            Sum => sum_type(field.kind),
            Average => average_type(field.kind),
        };
        let Some(kind) = kind else {
            let message = format!(
                "The {} needs numbers, but \"{}\" is {}. Pin its type in the source to find the values that are not numbers.",
                operation.name(),
                field.name,
                field.kind
            );
            return Err((message, Self { operation, field, number, kind: Type::Empty }));
        };
        Ok(Self { operation, field, number, kind })
    }

    fn working(&self, part: &str) -> PlSmallStr {
        format!("#{part}_{}", self.number).into()
    }

    fn is_wide(&self) -> bool {
        self.field.kind.exact().is_some_and(|exact| exact.precision > SPLIT)
    }

    /// What Polars computes for each group, by the name of its working column.
    pub fn partials(&self) -> Vec<(PlSmallStr, Expr)> {
        let (value, kind) = (column(&self.field.name), self.field.kind);
        let count = ("count", value.clone().count());
        let digits = |part: fn(i128) -> i128| {
            let part = move |values: Values| Values::from_cells(WHOLE, values.digits()?.apply_values(part).iter());
            mapped(value.clone(), kind, WHOLE, part).sum()
        };
        let extreme = |pick: fn(Expr) -> Expr| match kind {
            Type::Text { .. } => pick(dictionary_key(value.clone())),
            _ => pick(value.clone()),
        };
        let partials = match self.operation {
            Operation::CountAll => vec![("count", len())],
            Operation::Count => vec![count],
            Operation::CountDistinct => {
                vec![
                    count,
                    ("rows", len()),
                    ("distinct", match_key(value.clone(), kind, Comparison::default()).n_unique()),
                ]
            }
            Operation::Minimum => vec![("extreme", extreme(Expr::min))],
            Operation::Maximum => vec![("extreme", extreme(Expr::max))],
            _ if self.kind == Type::Empty => vec![count],
            // Added in parallel, floats would differ in their last digits from run to run.
            _ if kind.is_float() => vec![count, ("all", value.clone().implode(true))],
            _ if self.is_wide() => {
                vec![
                    count,
                    ("low", digits(|digits| digits % power_of_ten(SPLIT))),
                    ("high", digits(|digits| digits / power_of_ten(SPLIT))),
                ]
            }
            _ => vec![count, ("low", digits(|digits| digits))],
        };
        partials.into_iter().map(|(part, partial)| (self.working(part), partial)).collect()
    }

    pub fn finish(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        let part = |part: &str| batch.column(&self.working(part));
        let digits = |name: &str| Values::new(part(name)?, WHOLE).digits();
        let too_large = || {
            Fault::new(code::OPERATOR_OVERFLOW, format!("the {} does not fit in {}", self.operation.name(), self.kind))
        };
        let is_average = self.operation == Operation::Average;
        Ok(match self.operation {
            Operation::CountAll | Operation::Count => Values::from_cells(self.kind, digits("count")?.iter())?.into(),
            Operation::CountDistinct => {
                let (distinct, count, rows) = (digits("distinct")?, digits("count")?, digits("rows")?);
                compute(
                    self.kind,
                    zip(distinct.iter(), zip(count.iter(), rows.iter())),
                    |(distinct, (count, rows))| Ok(distinct - i128::from(count < rows)),
                )?
            }
            Operation::Minimum | Operation::Maximum if self.kind.is_text() => {
                Values { kind: self.kind, ..text_of_dictionary_key(&Values::new(part("extreme")?, Type::Empty))? }
                    .into()
            }
            Operation::Minimum | Operation::Maximum => Values::new(part("extreme")?, self.kind).into(),
            _ if self.kind == Type::Empty => Values::nulls(self.kind, batch.height()).into(),
            _ if self.kind.is_float() => {
                let (lists, counts) = (part("all")?.list()?, digits("count")?);
                let counts = counts.iter().map(|count| count.filter(|count| *count > 0));
                compute(self.kind, zip(lists.series_iter(), counts), |(floats, count)| {
                    let sum = floats.f64().map_or(f64::NAN, |floats| careful_sum(floats.iter().flatten()));
                    let result = if is_average { sum / count as f64 } else { sum };
                    if result.is_finite() { Ok(result) } else { Err(too_large().into()) }
                })?
            }
            _ => {
                let (low, counts) = (digits("low")?, digits("count")?);
                let high =
                    if self.is_wide() { digits("high")? } else { Int128Chunked::full(PlSmallStr::EMPTY, 0, low.len()) };
                let counts = counts.iter().map(|count| count.filter(|count| *count > 0));
                let shift = i32::from(self.kind.scale()) - i32::from(self.field.kind.scale());
                compute(self.kind, zip(zip(high.iter(), low.iter()), counts), |((high, low), count)| {
                    let sum = I256::from(high) * power_of_ten(SPLIT) + low;
                    let result = shifted_ratio(
                        sum,
                        if is_average { count.into() } else { I256::ONE },
                        shift,
                        Rounding::HalfAway,
                    );
                    Ok(result
                        .map(|result| result.digits)
                        .filter(|digits| self.kind.holds(*digits))
                        .ok_or_else(too_large)?)
                })?
            }
        })
    }
}

/// Neumaier's summation, which carries what each addition rounds away.
fn careful_sum(floats: impl Iterator<Item = f64>) -> f64 {
    let (sum, lost) = floats.fold((0.0_f64, 0.0), |(sum, lost), float| {
        let next = sum + float;
        (next, lost + if sum.abs() >= float.abs() { (sum - next) + float } else { (float - next) + sum })
    });
    sum + lost
}
