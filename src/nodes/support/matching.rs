//! Pairs of key columns, for the join and the lookup.

use polars::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::{ColumnName, KeyFlags, listed};
use crate::nodes::{Context, Stream};
use crate::values::keys::{match_key, widened};
use crate::values::{Field, Type, column, plain_column};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["left", "right"]))]
pub struct KeyPair {
    /// The column of the first input.
    #[schemars(title = "Column")]
    pub left: ColumnName,
    /// The column of the second input that it must equal.
    #[schemars(title = "Equals", extend("of" = "second", "vendor" = ["JoinToReferenceColumn", "JoinToReferenceColumns"]))]
    pub right: ColumnName,
    #[serde(flatten)]
    pub flags: KeyFlags,
}

pub fn summary(pairs: &[KeyPair]) -> String {
    if pairs.is_empty() { String::new() } else { format!("on {}", listed(pairs.iter().map(|pair| &*pair.left))) }
}

/// The keys of both sides, as working columns that are equal where the rows match.
#[derive(Default)]
pub struct Keys {
    /// Each pair's columns, and the type in which they meet.
    pub pairs: Vec<(Field, Field, Type)>,
    pub left: Vec<Expr>,
    pub right: Vec<Expr>,
    nulls_equal: bool,
}

impl Keys {
    pub fn new(context: &mut Context, on: &[KeyPair], left: &Stream, right: &Stream, nulls_equal: bool) -> Self {
        let mut keys = Self { nulls_equal, ..Self::default() };
        for (at, pair) in on.iter().enumerate() {
            let a = context.column(&left.schema, &pair.left, &format!("on[{at}].left"));
            let b = context.column(&right.schema, &pair.right, &format!("on[{at}].right"));
            let common = a.kind.common(b.kind).unwrap_or_else(|| {
                let message = format!(
                    "\"{}\" is {} and \"{}\" is {}, so they cannot match. Pin one in its source's types, or convert it in a Data Conversion.",
                    a.name, a.kind, b.name, b.kind
                );
                context.report_types(&format!("on[{at}]"), message);
                a.kind
            });
            for (field, side, prefix) in [(&a, &mut keys.left, "#left"), (&b, &mut keys.right, "#right")] {
                let key = match_key(widened(column(&field.name), field.kind, common), common, pair.flags.into());
                side.push(key.alias(format!("{prefix}_key_{}", side.len())));
                // A value too large for the common type became NULL, and must not match a real one.
                if nulls_equal && a.kind != b.kind {
                    side.push(column(&field.name).is_null().alias(format!("{prefix}_key_{}", side.len())));
                }
            }
            keys.pairs.push((a, b, common));
        }
        keys
    }

    /// The second side's keys, once they are columns.
    pub fn right_columns(&self) -> Vec<Expr> {
        (0..self.right.len()).map(|at| plain_column(format!("#right_key_{at}"))).collect()
    }

    /// Joins in the order of `left`, and then of `right`, which already has its keys as columns.
    pub fn join(&self, left: &Stream, right: LazyFrame, how: JoinType) -> LazyFrame {
        let left_columns: Vec<Expr> = (0..self.left.len()).map(|at| plain_column(format!("#left_key_{at}"))).collect();
        let arguments = JoinArgs {
            nulls_equal: self.nulls_equal,
            coalesce: JoinCoalesce::KeepColumns,
            maintain_order: MaintainOrderJoin::LeftRight,
            ..JoinArgs::new(how)
        };
        left.frame.clone().with_columns(&self.left).join(right, left_columns, self.right_columns(), arguments)
    }
}
