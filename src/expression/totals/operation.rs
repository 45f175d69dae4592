//! The ways to make one value of a group's values.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::expression::{average_type, sum_type};
use crate::values::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// The middle value, or the mean of the two in the middle.
    Median,
    /// The value that `percent` of the way from the smallest to the largest has, between two values if need be.
    Percentile,
    /// The first value that is not NULL.
    First,
    /// The last value that is not NULL.
    Last,
    /// The value of the group's last row, even if it is NULL.
    #[schemars(title = "Last row")]
    LastRow,
    /// The value with the most characters. Of equals, the first.
    Longest,
    /// The value with the fewest characters that is not blank.
    Shortest,
    /// The most frequent value that is not blank. Of equals, the first.
    #[schemars(title = "Most frequent")]
    MostFrequentNonBlank,
    /// The most frequent value, even if that is NULL or blank.
    #[schemars(title = "Most frequent, even blank")]
    MostFrequent,
    /// The values as one text, in the order of the rows.
    JoinText,
    /// As `join_text`, with each different value once.
    #[schemars(title = "Join distinct text")]
    JoinDistinct,
    /// The sample standard deviation, as a float. NULL for one value.
    StandardDeviation,
    /// The square of `standard_deviation`.
    Variance,
    /// An estimate of `count_distinct` that needs little memory, and is exact up to 1,000, and then typically 2 to 3% off.
    #[schemars(title = "Estimate distinct")]
    ApproximateDistinct,
}

impl Operation {
    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| Some(name.as_str()?.to_owned())).unwrap_or_default()
    }

    /// The type of its result, or `None` if it needs numbers and these are none.
    pub fn result(self, from: Type) -> Option<Type> {
        use Operation::*;
        match self {
            CountAll | Count | CountDistinct | ApproximateDistinct => Some(Type::INTEGER),
            Minimum | Maximum | First | Last | LastRow => Some(from),
            Longest | Shortest | MostFrequent | MostFrequentNonBlank => Some(from),
            Sum => sum_type(from),
            Average | Median | Percentile => average_type(from),
            StandardDeviation | Variance => sum_type(from).map(|_| Type::Float),
            JoinText | JoinDistinct => Some(Type::TEXT),
        }
    }

    /// Whether it gives one of the group's own values.
    pub fn picks(self) -> bool {
        use Operation::*;
        matches!(
            self,
            Minimum | Maximum | First | Last | LastRow | Longest | Shortest | MostFrequent | MostFrequentNonBlank
        )
    }

    pub fn is_arithmetic(self) -> bool {
        self.result(Type::TEXT).is_none() || matches!(self, Self::Minimum | Self::Maximum)
    }
}
