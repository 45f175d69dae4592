//! Settings and steps for the kinds that total groups of rows.

use polars::prelude::PlSmallStr;
use schemars::JsonSchema;
use serde::Deserialize;

use super::ordering::GroupKey;
use super::settings::Literal;
use crate::expression::Formula;
use crate::expression::totals::{Aggregation, Operation, Percent, Total};
use crate::flow::Rows;
use crate::nodes::{Basis, Context, columns_of, working_of};
use crate::values::folds::{Fold, Partial};
use crate::values::keys::match_key;
use crate::values::{Calc, Field, Schema, Type, column, parse, physical_name};

/// What some operations need besides a column.
#[derive(Deserialize, JsonSchema)]
pub struct Tuning {
    /// How far from the smallest value (0) to the largest (100).
    #[schemars(extend("own_line" = true, "when" = ["operation", "percentile"], "placeholder" = "Such as 90"))]
    percent: Option<Literal>,
    /// What stands between the values.
    #[serde(default = "separator")]
    #[schemars(extend("own_line" = true, "when" = ["operation", "join_text", "join_distinct"]))]
    separator: String,
}

fn separator() -> String {
    Aggregation::SEPARATOR.to_owned()
}

impl Tuning {
    /// `property` is the path of its percent.
    pub fn apply(&self, context: &mut Context, aggregation: &mut Aggregation, property: &str) {
        aggregation.separator.clone_from(&self.separator);
        if aggregation.operation == Operation::Percentile {
            aggregation.percent = percent(context, self.percent.as_deref().unwrap_or_default(), property);
        }
    }
}

pub fn percent(context: &mut Context, text: &str, property: &str) -> Percent {
    parse::number(text.trim_end_matches('%')).and_then(Percent::new).unwrap_or_else(|| {
        context.refuse(property, "Give a percent from 0 to 100.");
        Percent::HALF
    })
}

/// The total of a column. If its type does not suit, that is reported, and a total of no values stands in.
pub fn total_of(
    context: &mut Context,
    field: &Field,
    property: &str,
    make: impl Fn(Formula) -> Option<Total>,
    operation: Operation,
) -> Total {
    make(Formula::of_column(field)).unwrap_or_else(|| {
        let message = format!(
            "The {} needs numbers, but \"{}\" is {}. Pin its type in the source to find the values that are not numbers.",
            operation.name(),
            field.name,
            field.kind
        );
        context.report_types(property, message);
        make(Formula::of_column(&Field::new(&field.name, Type::Empty))).expect("a column with no values suits any operation")
    })
}

/// The keys that make groups.
#[derive(Default)]
pub struct Groups {
    pub schema: Schema,
    /// Each is named as its column is, or as a working column if a flag changes its values.
    pub keys: Vec<Calc>,
    pub names: Vec<PlSmallStr>,
    /// For the keys that a flag changes, the first spelling in each group.
    pub spellings: Vec<Partial>,
}

impl Groups {
    pub fn new(context: &mut Context, keys: &[GroupKey], input: &Schema, property: &str) -> Self {
        let mut groups = Self::default();
        for (at, (field, comparison)) in GroupKey::resolve(context, keys, input, property).into_iter().enumerate() {
            let name = physical_name(&groups.schema.add_like(&field.name, &field));
            let key = match_key(column(&field.name), field.kind, comparison);
            let is_plain = key.is_itself();
            groups.spellings.extend((!is_plain).then(|| Fold::FirstRow.of(column(&field.name).alias(name.clone()))));
            groups.names.push(if is_plain { name } else { format!("#key_{at}").into() });
            groups.keys.push(key.alias(groups.names[at].clone()));
        }
        groups
    }

    /// One row for each group, in the order in which they first appear. With no keys, there is one in all.
    pub fn gather(&self, rows: &Rows, partials: Vec<Partial>) -> Rows {
        rows.grouped(self.keys.clone(), [self.spellings.clone(), partials].concat())
    }
}

/// The partial results of these totals, and the names of their working columns.
pub fn partials<'a>(aggregations: impl IntoIterator<Item = &'a Aggregation>) -> (Vec<Partial>, Vec<PlSmallStr>) {
    let all = aggregations.into_iter().flat_map(Aggregation::partials);
    all.map(|partial| (partial.clone(), partial.value.name)).unzip()
}

/// What a formula over groups reads of them: keys, and the partial results of its totals.
pub fn bases_in_groups(groups: &Rows, formula: &Formula) -> Vec<Basis> {
    let (_, working) = partials(formula.totals().iter().map(|total| &total.aggregation));
    [columns_of(groups, formula.columns()), working_of(groups, working)].concat()
}
