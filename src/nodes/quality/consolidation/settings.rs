use super::rows::RowRule;
use crate::nodes::prelude::*;
use crate::nodes::support::ordering::{GroupKey, SortKey};

/// Makes one surviving record of each group, such as a cluster of duplicates. It starts from one of the group's rows,
/// and any column can have a strategy of its own.
#[derive(Deserialize, JsonSchema)]
pub struct Consolidation {
    /// The columns that make a group. A row that is blank in one stands alone.
    #[schemars(extend("vendor" = ["Group By", "Case Sensitive Sort"]))]
    pub group_by: Vec<GroupKey>,
    /// The row that gives the columns without a strategy. Of equals, the last wins.
    #[serde(default)]
    #[schemars(title = "Start from the row", extend("vendor" = ["Row-Based Strategy"]))]
    pub row: RowRule,
    /// The columns that a row is judged by. With none, all but the keys.
    #[serde(default)]
    #[schemars(title = "Judge rows by", extend("advanced" = true))]
    pub row_columns: Vec<ColumnName>,
    /// The columns with a strategy of their own. Of equal values, the first wins.
    #[serde(default)]
    #[schemars(title = "Columns with their own strategy", extend("vendor" = ["Simple Strategy"]))]
    pub columns: Vec<Survival>,
    /// The order within a group that first and last go by, such as the date of a change. With none, the input's.
    #[serde(default)]
    #[schemars(title = "In the order of")]
    pub order_by: Vec<SortKey>,
    /// Which rows come out. `IsSurvivor` tells them apart.
    #[serde(default)]
    #[schemars(title = "Give", extend("vendor" = ["Output Mode", "IsSurvivor"]))]
    pub output_mode: OutputMode,
    #[serde(flatten)]
    pub on_error: OnError,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutputMode {
    /// Each group's rows, and then its survivor.
    #[default]
    #[schemars(title = "All rows and the survivors")]
    All,
    /// Only the survivors.
    #[schemars(title = "Only the survivors")]
    Survivor,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
pub struct Survival {
    /// The column.
    pub column: ColumnName,
    /// Which of its values survives.
    #[serde(default)]
    pub strategy: Strategy,
    /// A formula of totals, as in an Aggregate. `CONSOL_MOSTDATA`, `CONSOL_MOSTFILLED` and `CONSOL_MODALEXACT` are true in
    /// the row that such a rule chooses: `FIRST(phone, CONSOL_MOSTFILLED)`.
    #[schemars(extend("vendor" = ["Advanced Strategy", "CONSOL_GETROWFIELD"], "when" = ["strategy", "expression"]))]
    pub expression: Option<Expression>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// The most frequent value that is not blank.
    #[default]
    #[schemars(title = "Most frequent")]
    MostFrequentNonBlank,
    /// The most frequent value, even if that is blank.
    #[schemars(title = "Most frequent, even blank")]
    MostFrequent,
    /// The value with the most characters.
    Longest,
    /// The value with the fewest characters that is not blank.
    Shortest,
    /// The first value that is not blank.
    #[schemars(title = "First")]
    FirstNonBlank,
    /// The last value that is not blank.
    #[schemars(title = "Last")]
    LastNonBlank,
    /// The value of the last row, even if that is blank.
    #[schemars(title = "Last, even blank")]
    HighestRowId,
    /// The largest number, the latest date, or the longest text.
    Maximum,
    /// The smallest number, the earliest date, or the shortest text.
    Minimum,
    /// The mean of numbers. For other types, the most frequent value.
    Average,
    /// The total of numbers.
    Sum,
    /// What `expression` gives.
    Expression,
}
