use crate::flow::Pairing;
use crate::nodes::prelude::*;
use crate::nodes::support::pairing::{Affixes, TWO_TABLES, right_rows};
use crate::values::folds::Partial;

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
                (context.input(side), format!("The {side} input has no rows, so there are no pairs."));
            let is_empty = context.tally(move |_| Diagnostic::warning(&message).at(side));
            context.with_all_rows(input.frame.grouped(Vec::new(), vec![Partial::rows("#rows")]), move |count, _| {
                is_empty.add(usize::from(count[0].i64()?.get(0) == Some(0)));
                Ok(())
            });
            input
        });
        let frame = left.frame.joined(&right_rows(&right, &[]), Pairing::default());
        context.output(MAIN, self.affixes.layout(&left.schema, &right.schema, &[]).stream(frame));
        Ok(())
    }
}
