use crate::expression::totals::Operation;
use crate::nodes::prelude::*;
use crate::nodes::support::declared::{MacroSettings, VariableSettings};
use crate::nodes::support::ordering::GroupKey;
use crate::nodes::support::totalling::Tuning;

/// Gives one row for each group, in the order in which the groups first appear. NULL is a group of its own,
/// and is left out of sums, averages and counts.
#[derive(Deserialize, JsonSchema)]
pub struct Aggregate {
    #[serde(flatten)]
    pub main: Summary,
    /// Further outputs, each with its own groups. The input is read once for all of them.
    #[serde(default)]
    #[schemars(title = "Outputs", extend("vendor" = ["Aggregation Name"], "section" = "More outputs, grouped differently"))]
    pub outputs: Vec<Further>,
    /// Sums, averages, extremes and the like take NULL in a column of numbers for 0.
    #[serde(default)]
    #[schemars(title = "Treat NULL as 0", extend("vendor" = ["Treat Null in Aggregate Functions as Zero"], "advanced" = true))]
    pub nulls_as_zero: bool,
    /// What happens to an input row that fails in a condition, a variable or the argument of a total,
    /// and to a group whose result fails. In `errors`, such a group is one row with its keys.
    #[serde(default)]
    #[schemars(title = "If a row fails", extend("vendor" = ["ErrorRowDisposition"], "advanced" = true))]
    pub on_error: Disposition,
    /// Values that are computed for each row, in input order, and that totals can read. One that reads itself, or a
    /// variable below it, gets the value of the row before.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Variable Field"], "section" = "Values carried from row to row"))]
    pub variables: Vec<VariableSettings>,
    /// Named sets of columns. With a set `m`, a formula called `%m%_total` and the expression `SUM(%m%)` total them all.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Input Macro Field", "Output Macro Field"], "section" = "One formula for many columns"))]
    pub macros: Vec<MacroSettings>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Further {
    /// The name of the output.
    pub name: OutputName,
    #[serde(flatten)]
    pub summary: Summary,
}

#[derive(Deserialize, JsonSchema)]
pub struct Summary {
    /// The columns whose values make a group, which shows the first spelling of each.
    /// With none, all rows are one group.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Group By"]))]
    pub group_by: Vec<GroupKey>,
    /// What to compute for each group.
    #[serde(default)]
    #[schemars(title = "Compute")]
    pub columns: Vec<Computation>,
    /// Expressions of totals, such as `SUM(price * count) / SUM(count)` or `SUM(amount, kind = "sale")`.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Aggregate Field"]))]
    pub formulas: Vec<Formulated>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Computation {
    /// What to compute.
    #[schemars(extend("vendor" = ["AggregationType"]))]
    pub operation: Operation,
    /// The column to compute it of. `count_all` needs none.
    #[schemars(title = "Of", extend("vendor" = ["AggregationColumnId"]))]
    pub column: Option<ColumnName>,
    /// The name of the result. Without one, it is named for the operation and the column.
    #[schemars(title = "As")]
    pub name: Option<String>,
    #[serde(flatten)]
    pub tuning: Tuning,
    /// Only the rows for which this is true count.
    #[schemars(title = "Only where", extend("vendor" = ["Filter Condition"], "advanced" = true, "placeholder" = "All rows"))]
    pub condition: Option<Expression>,
    /// What makes two texts the same.
    #[serde(default)]
    #[schemars(
        title = "Compare",
        extend("vendor" = ["AggregationComparisonFlags"], "advanced" = true, "when" = ["operation", "count_distinct", "approximate_distinct", "join_distinct"])
    )]
    pub compare: KeyFlags,
}

#[derive(Deserialize, JsonSchema)]
pub struct Formulated {
    /// The name of the result. With a macro in it, such as `%m%_total`, one for each member.
    pub name: String,
    /// Its value. A column outside any total has the value of the group's last row. A total of totals, such as
    /// `MAX(SUM(x))`, makes one row of all groups.
    #[schemars(extend("vendor" = ["Expression"], "placeholder" = "Such as SUM(price * count)"))]
    pub expression: Expression,
}

impl Summary {
    pub fn is_empty(&self) -> bool {
        self.group_by.is_empty() && self.columns.is_empty() && self.formulas.is_empty()
    }
}

impl Computation {
    pub fn name(&self) -> String {
        match (&self.name, &self.column) {
            (Some(name), _) => name.clone(),
            (None, Some(column)) if self.operation != Operation::CountAll => {
                format!("{}_{}", self.operation.name(), &**column)
            }
            _ => "count".to_owned(),
        }
    }
}
