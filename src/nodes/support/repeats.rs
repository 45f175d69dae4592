//! Rows whose key another row has too.

use polars::prelude::*;

use crate::nodes::Context;
use crate::values::keys::{Comparison, match_key};
use crate::values::{Schema, column, plain_column};

pub const DUPLICATES: &str = "duplicates";

pub fn whole_row(schema: &Schema, comparison: Comparison) -> Vec<Expr> {
    schema.fields().map(|field| match_key(column(&field.name), field.kind, comparison)).collect()
}

/// Keeps the first row of each key, or the last, and moves the others to `duplicates`. With no keys, all stay.
pub fn divert_repeats(
    context: &mut Context,
    frame: LazyFrame,
    keys: Vec<Expr>,
    keep_last: bool,
    schema: &Schema,
) -> LazyFrame {
    const IS_KEPT: &str = "#kept";
    if keys.is_empty() {
        context.unused_output(DUPLICATES, schema.clone());
        return frame;
    }
    let is_kept = if keep_last { as_struct(keys).is_last_distinct() } else { as_struct(keys).is_first_distinct() };
    context.divert(frame.with_column(is_kept.alias(IS_KEPT)), DUPLICATES, plain_column(IS_KEPT).not(), schema)
}
