//! Rows that are made from nothing but their numbers.

use polars::prelude::*;

use crate::nodes::{Context, Extent, MAIN, Stream};
use crate::package::Diagnostic;
use crate::values::format::grouped;
use crate::values::{Schema, Values, physical_name, plain_column};

const MOST_ROWS: u64 = 1_000_000_000;
const NUMBER: &str = "#number";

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
    let each = schema.fields().enumerate().map(|(at, field)| {
        let (column, layout) = (column.clone(), field.polars());
        let make = move |numbers: Column| Ok(column(at, numbers.idx()?)?.into_column(NUMBER.into()));
        plain_column(NUMBER).map(make, move |_, _| Ok(layout.clone())).alias(physical_name(&field.name))
    });
    // A column of one repeated value takes no memory, however long it is.
    let slots = Column::new_scalar("#slot".into(), true.into(), rows).into_frame().lazy();
    let frame = slots.with_row_index(NUMBER, None).select(each.collect::<Vec<_>>());
    context.output(MAIN, Stream { frame, schema });
    Ok(())
}
