use polars::prelude::{BooleanChunked, DataType, IntoColumn};

use crate::nodes::prelude::*;
use crate::nodes::support::sampling::{self, Seed, UNSELECTED};

/// Picks an exact number of rows at random from the whole input, and keeps their order. The others leave by `unselected`.
#[derive(Deserialize, JsonSchema)]
struct RowSampling {
    /// How many rows to pick. If there are fewer, all are picked.
    #[serde(default = "thousand")]
    #[schemars(extend("vendor" = ["SamplingValue"]))]
    rows: u32,
    #[serde(flatten)]
    seed: Seed,
}

fn thousand() -> u32 {
    1000
}

inventory::submit!(Declaration {
    name: "row_sampling",
    title: "Row Sampling",
    group: Group::Rows,
    icon: "DICE_FIVE",
    aliases: &["Row Sampling"],
    search_words: "random sample n records",
    inputs: Input::ONE,
    settings: Settings::of::<RowSampling>(),
    not_needed: sampling::NOT_NEEDED,
    examples: &[Example {
        about: "Each run with this seed picks the same two rows.",
        given: &["id\n1\n2\n3\n4\n5"],
        settings: "rows = 2\nseed = 7",
        gives: &[(MAIN, "id\n1\n3"), (UNSELECTED, "id\n2\n4\n5")],
    }],
});

impl Step for RowSampling {
    fn summary(&self) -> String {
        counted(self.rows.into(), "row")
    }

    fn outputs(&self) -> Vec<Output> {
        sampling::outputs()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let wanted = self.rows as usize;
        let smallest = move |draws: &DataFrame| {
            let mut rows: Vec<(u64, usize)> = draws[0].f64()?.iter().flatten().map(f64::to_bits).zip(0..).collect();
            if wanted < rows.len() {
                rows.select_nth_unstable(wanted);
            }
            let mut is_picked = vec![false; rows.len()];
            rows.iter().take(wanted).for_each(|(_, row)| is_picked[*row] = true);
            Ok(vec![
                is_picked.into_iter().collect::<BooleanChunked>().with_name(sampling::SELECTED.into()).into_column(),
            ])
        };
        let flags = polars::prelude::Field::new(sampling::SELECTED.into(), DataType::Boolean);
        self.seed.sample(context, |rows, draws| {
            rows.with([draws.alias("#draw")]).extended_at_once(vec!["#draw".into()], vec![flags], smallest)
        });
        Ok(())
    }
}
