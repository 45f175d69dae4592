use crate::nodes::prelude::*;
use crate::nodes::support::conditions::{Condition, Routing, route};

/// Keeps the rows for which a condition is true. The others leave by `rejected`.
#[derive(Deserialize, JsonSchema)]
struct Filter {
    /// What must be true of a row, such as `amount > 100`. NULL counts as false.
    #[schemars(extend("vendor" = ["Filter Condition"], "editor" = "rules"))]
    condition: Expression,
    #[serde(flatten)]
    handling: Handling,
}

const REJECTED: &str = "rejected";

inventory::submit!(Declaration {
    name: "filter",
    title: "Filter",
    group: Group::Rows,
    icon: "FUNNEL",
    aliases: &["Filter"],
    search_words: "where keep remove rows condition",
    inputs: Input::ONE,
    settings: Settings::of::<Filter>(),
    not_needed: &[],
    examples: &[Example {
        about: "A row with no score is not above 5.",
        given: &["name,score\nAna,7\nBo,\nCy,2"],
        settings: "condition = \"score > 5\"",
        gives: &[(MAIN, "name,score\nAna,7"), (REJECTED, "name,score\nBo,\nCy,2")],
    }],
});

impl Step for Filter {
    fn summary(&self) -> String {
        self.condition.0.clone()
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::new(REJECTED), Output::errors(self.handling.redirects())]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let condition = Condition {
            text: &self.condition,
            property: "condition".to_owned(),
            name: None,
            handling: Some(self.handling),
        };
        let (frame, takes) = route(context, &input, vec![condition], Routing::default());
        context.branch(&frame, REJECTED, takes[1].clone(), &input.schema);
        context.output(MAIN, Stream::new(frame.filter(takes[0].clone()), input.schema));
        Ok(())
    }
}
