//! Rows that are made from nothing but their numbers.

use polars::prelude::*;

use crate::diagnostic::Diagnostic;
use crate::flow::{Job, Rows, rows_per_batch};
use crate::nodes::{Context, Extent, MAIN, Stream};
use crate::values::format::grouped;
use crate::values::{Schema, Values};

const MOST_ROWS: u64 = 1_000_000_000;

/// Gives the main output `count` rows. `column` makes each column of the schema from the rows' numbers.
pub fn generate(
    context: &mut Context,
    count: u128,
    schema: Schema,
    column: impl Fn(usize, &IdxCa) -> PolarsResult<Values> + Clone + Send + Sync + 'static,
) -> Result<(), Diagnostic> {
    if count > u128::from(MOST_ROWS) {
        let message = format!("That is more than {} rows. Choose a shorter range or larger steps.", grouped(MOST_ROWS));
        return Err(Diagnostic::error(message).at("to"));
    }
    let rows = match context.around.extent {
        Extent::ColumnsOnly => 0,
        Extent::FirstRows { rows, .. } => rows.min(count as usize),
        Extent::All => count as usize,
    };
    context.lowered.sampled = rows < count as usize;
    let layout = Arc::new(schema.polars());
    let frame = Rows::source(layout.clone(), move |_| {
        let (column, layout) = (column.clone(), layout.clone());
        Box::new((0..rows).step_by(rows_per_batch()).map(move |start| {
            let (column, layout, end) = (column.clone(), layout.clone(), rows.min(start + rows_per_batch()));
            Box::new(move || {
                let numbers = IdxCa::from_vec(PlSmallStr::EMPTY, (start as IdxSize..end as IdxSize).collect());
                let each = layout
                    .iter_names()
                    .enumerate()
                    .map(|(at, name)| Ok(column(at, &numbers)?.into_column(name.clone())));
                Ok(DataFrame::new(numbers.len(), each.collect::<PolarsResult<_>>()?)?)
            }) as Job
        }))
    });
    context.output(MAIN, Stream { frame, schema });
    Ok(())
}
