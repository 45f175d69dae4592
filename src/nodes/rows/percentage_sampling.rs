use polars::prelude::{ChunkCompareIneq, DataType, IntoColumn};

use crate::nodes::prelude::*;
use crate::nodes::support::sampling::{self, Seed, UNSELECTED};
use crate::nodes::support::totalling::percent;

/// Draws each row at random, so that about a given share is selected. The others leave by `unselected`.
#[derive(Deserialize, JsonSchema)]
struct PercentageSampling {
    /// The chance of each row, from 0 to 100.
    #[serde(default = "ten")]
    #[schemars(extend("vendor" = ["SamplingValue"]))]
    percent: Literal,
    #[serde(flatten)]
    seed: Seed,
}

default_texts!(ten: Literal = "10");

inventory::submit!(Declaration {
    name: "percentage_sampling",
    title: "Percentage Sampling",
    group: Group::Rows,
    icon: "PERCENT",
    aliases: &["Percentage Sampling"],
    search_words: "random sample share train test split",
    inputs: Input::ONE,
    settings: Settings::of::<PercentageSampling>(),
    not_needed: sampling::NOT_NEEDED,
    examples: &[Example {
        about: "Each run with this seed picks the same rows.",
        given: &["id\n1\n2\n3\n4\n5\n6"],
        settings: "percent = 50\nseed = 3",
        gives: &[(MAIN, "id\n2\n3\n4"), (UNSELECTED, "id\n1\n5\n6")],
    }],
});

impl Step for PercentageSampling {
    fn summary(&self) -> String {
        format!("{}%", self.percent.trim_end_matches('%'))
    }

    fn outputs(&self) -> Vec<Output> {
        sampling::outputs()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let share = percent(context, &self.percent, "percent").fraction();
        self.seed.sample(context, |rows, draws| {
            let is_picked = draws.map(DataType::Boolean, move |draws| Ok(draws.f64()?.lt(share).into_column()));
            rows.with([is_picked.alias(sampling::SELECTED)])
        });
        Ok(())
    }
}
