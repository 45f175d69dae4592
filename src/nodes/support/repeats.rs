//! Rows whose key another row has too.

use crate::flow::Rows;
use crate::nodes::Context;
use crate::values::keys::{Comparison, match_key};
use crate::values::{Calc, Schema, column, plain_column};

pub const DUPLICATES: &str = "duplicates";
pub const IS_FIRST: &str = "#first";

pub fn whole_row(schema: &Schema, comparison: Comparison) -> Vec<Calc> {
    schema.fields().map(|field| match_key(column(&field.name), field.kind, comparison)).collect()
}

/// Keeps the first row of each key, or the last, and moves the others to `duplicates`. With no keys, all stay.
pub fn divert_repeats(context: &mut Context, frame: Rows, keys: Vec<Calc>, keep_last: bool, schema: &Schema) -> Rows {
    if keys.is_empty() {
        context.unused_output(DUPLICATES, schema.clone());
        return frame;
    }
    context.divert(
        with_firsts(&frame, keys, IS_FIRST, keep_last),
        DUPLICATES,
        plain_column(IS_FIRST).is_false(),
        schema,
    )
}

/// With a column that is true for the first row of each key, counted from the start or from the end.
pub fn with_firsts(frame: &Rows, keys: Vec<Calc>, name: &str, from_end: bool) -> Rows {
    frame.with_occurrence(keys, name, from_end).with([plain_column(name).equals(0)])
}
