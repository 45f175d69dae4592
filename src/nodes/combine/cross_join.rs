use polars::prelude::{JoinType, len};

use crate::nodes::prelude::*;
use crate::nodes::support::matching::Keys;
use crate::nodes::support::pairing::{Affixes, TWO_TABLES, right_rows};

/// Pairs every left row with every right row, in the left input's order.
#[derive(Deserialize, JsonSchema)]
struct CrossJoin {
    #[serde(flatten)]
    affixes: Affixes,
}

inventory::submit!(Declaration {
    name: "cross_join",
    title: "Cross Join",
    group: Group::Combine,
    icon: "GRID_FOUR",
    aliases: &[],
    search_words: "cartesian product every combination append fields all pairs",
    inputs: TWO_TABLES,
    settings: Settings::of::<CrossJoin>(),
    not_needed: &[],
    examples: &[Example {
        about: "Every shop gets a row for every month.",
        given: &["shop\nA\nB", "month\n1\n2"],
        settings: "",
        gives: &[(MAIN, "shop,month\nA,1\nA,2\nB,1\nB,2")],
    }],
});

impl Step for CrossJoin {
    fn summary(&self) -> String {
        "all pairs".to_owned()
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == "right"
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let [left, right] = ["left", "right"].map(|side| {
            let (input, message) =
                (context.input(side).shared(), format!("The {side} input has no rows, so there are no pairs."));
            let is_empty = context.tally(move |_| Diagnostic::warning(&message).at(side));
            context.with_all_rows(input.frame.clone().select([len()]), move |count, _| {
                is_empty.add(usize::from(count.columns()[0].idx()?.get(0) == Some(0)));
                Ok(())
            });
            input
        });
        let frame = Keys::default().join(&left, right_rows(&right, &[]), JoinType::Cross);
        context.output(MAIN, self.affixes.layout(&left.schema, &right.schema, &[]).stream(frame));
        Ok(())
    }
}
