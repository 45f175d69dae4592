use crate::nodes::prelude::*;
use crate::nodes::support::conditions::{Condition, Routing, route};

/// Sends each row to the first output whose condition is true, or to all of them. The rest leave by `default`.
#[derive(Deserialize, JsonSchema)]
struct ConditionalSplit {
    /// The outputs, in the order in which their conditions are tried.
    #[schemars(extend("vendor" = ["EvaluationOrder", "Output Groups"]))]
    outputs: Vec<Branch>,
    /// Sends a row to every output whose condition is true, as Informatica's Router does.
    #[serde(default)]
    #[schemars(title = "Send a row to every match")]
    all_matches: bool,
    #[serde(flatten)]
    handling: Handling,
}

#[derive(Deserialize, JsonSchema)]
struct Branch {
    /// The name of the output.
    name: OutputName,
    /// What must be true of a row for it to leave here.
    #[schemars(extend("vendor" = ["FriendlyExpression", "Expression"], "editor" = "rules"))]
    condition: Expression,
    #[serde(flatten)]
    handling: OwnHandling,
}

const DEFAULT: &str = "default";

inventory::submit!(Declaration {
    name: "conditional_split",
    title: "Conditional Split",
    group: Group::Rows,
    icon: "ARROWS_SPLIT",
    aliases: &["Conditional Split", "Router"],
    search_words: "route branch switch case if",
    inputs: Input::ONE,
    settings: Settings::of::<ConditionalSplit>(),
    not_needed: &[(&["IsDefaultOut"], "The default output is always there, and is called default.")],
    examples: &[
        Example {
            about: "500 meets both conditions, and takes the first.",
            given: &["amount\n500\n50\n5"],
            settings: "outputs = [\n    { name = \"large\", condition = \"amount >= 100\" },\n    \
                   { name = \"medium\", condition = \"amount >= 10\" },\n]",
            gives: &[("large", "amount\n500"), ("medium", "amount\n50"), (DEFAULT, "amount\n5")],
        },
        Example {
            about: "As a Router, it sends 500 to both.",
            given: &["amount\n500\n50\n5"],
            settings: "all_matches = true\noutputs = [\n    { name = \"large\", condition = \"amount >= 100\" },\n    \
                   { name = \"medium\", condition = \"amount >= 10\" },\n]",
            gives: &[("large", "amount\n500"), ("medium", "amount\n500\n50"), (DEFAULT, "amount\n5")],
        }
    ],
});

inventory::submit!(Preset { title: "Router", kind: "conditional_split", settings: "{ all_matches = true }" });

impl Step for ConditionalSplit {
    fn summary(&self) -> String {
        let rule = if self.all_matches { "every match" } else { "first match" };
        format!("{}, {rule}", counted(self.outputs.len() as u64, "condition"))
    }

    fn outputs(&self) -> Vec<Output> {
        let redirects = self.outputs.iter().any(|branch| self.handling.with(branch.handling).redirects());
        let named =
            self.outputs.iter().filter(|branch| !branch.name.is_empty()).map(|branch| Output::new(&branch.name));
        named.chain([Output::new(DEFAULT), Output::errors(redirects)]).collect()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let conditions = self.outputs.iter().enumerate().map(|(at, branch)| Condition {
            text: &branch.condition,
            property: format!("outputs[{at}].condition"),
            name: Some(branch.name.0.clone()),
            handling: Some(self.handling.with(branch.handling)),
        });
        let routing =
            Routing { all_matches: self.all_matches, null_is_error: context.around.scope.is_ssis(), numbered_by: None };
        let (frame, takes) = route(context, &input, conditions.collect(), routing);
        let names = self.outputs.iter().map(|branch| &*branch.name).chain([DEFAULT]);
        context.deal(frame, names.zip(takes).collect(), &input.schema);
        Ok(())
    }
}
