use crate::nodes::prelude::*;
use crate::nodes::support::uniting::stacked;

/// Stacks the inputs, one after the other. Columns meet by name, and are NULL where an input lacks them.
#[derive(Deserialize, JsonSchema)]
struct UnionAll {
    /// New names for columns of any input, so that they meet those of the others.
    #[serde(default)]
    #[schemars(title = "Columns that go by another name", extend("vendor" = ["Field Mapping"]))]
    rename: IndexMap<String, String>,
}

inventory::submit!(Declaration {
    name: "union_all",
    title: "Union All",
    group: Group::Combine,
    icon: "STACK",
    aliases: &["Union All", "Union"],
    search_words: "append stack concatenate combine rows",
    inputs: &[Input { name: "inputs", help: "The tables to stack, in order.", many: true }],
    settings: Settings::of::<UnionAll>(),
    not_needed: &[],
    examples: &[Example {
        about: "An integer and a decimal meet as a decimal.",
        given: &["id,score\n1,7", "points,id,team\n2.5,2,red"],
        settings: "rename = { points = \"score\" }",
        gives: &[(MAIN, "id,score,team\n1,7.0,\n2,2.5,red")],
    }],
});

impl Step for UnionAll {
    fn summary(&self) -> String {
        String::new()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let rows = stacked(context, &self.rename);
        context.output(MAIN, rows);
        Ok(())
    }
}
