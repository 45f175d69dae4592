//! What the two kinds of sampling share.

use polars::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::one;
use crate::diagnostic::Diagnostic;
use crate::expression::ROW;
use crate::flow::Rows;
use crate::nodes::{Context, MAIN, Output, Stream};
use crate::values::{Calc, plain_column, random};

pub const SELECTED: &str = "#selected";
pub const UNSELECTED: &str = "unselected";
pub const NOT_NEEDED: &[(&[&str], &str)] = &[
    (&["Selected"], "The sample leaves by the main output, and the rest by unselected."),
    (&["InputColumnLineageId"], "All columns pass, by name."),
];

#[derive(Deserialize, JsonSchema)]
pub struct Seed {
    /// The same seed picks the same rows each time. 0 picks others in each run, and says which seed would repeat them.
    #[serde(default = "one::<u32>")]
    #[schemars(extend("vendor" = ["SamplingSeed"]))]
    seed: u32,
}

pub fn outputs() -> Vec<Output> {
    vec![Output::new(MAIN), Output::new(UNSELECTED)]
}

impl Seed {
    /// `selects` adds the column [`SELECTED`]. It is given a random number from 0 to below 1 for each row.
    pub fn sample(&self, context: &mut Context, selects: impl FnOnce(Rows, Calc) -> Rows) {
        let seed = if self.seed == 0 { context.around.scope.run.as_fields().0.max(1) } else { self.seed };
        if self.seed == 0 && !context.is_check() {
            context.report(Diagnostic::note(format!("To pick these rows again, set seed = {seed}.")).at("seed"));
        }
        // Neighbouring seeds must not give streams that are merely shifted.
        let stream = random::draw(0, seed.into()).to_bits();
        let draws = plain_column(ROW).map(DataType::Float64, move |rows| {
            let draws: Float64Chunked = rows.idx()?.iter().map(|row| Some(random::draw(stream, row?.into()))).collect();
            Ok(draws.into_column())
        });
        let Stream { frame, schema } = context.input("input");
        let frame = selects(frame.numbered(ROW), draws);
        let frame = context.divert(frame, UNSELECTED, plain_column(SELECTED).is_false(), &schema);
        context.output(MAIN, Stream::new(frame, schema));
    }
}
