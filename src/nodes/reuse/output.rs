use crate::nodes::OUTPUT;
use crate::nodes::prelude::*;
use crate::nodes::support::uniting::stacked;

/// Where rows leave a mapplet, a group or a loop, as the output of this node's name. In a loop it gives the rows of all
/// passes, one after the other, with their columns met by name.
#[derive(Deserialize, JsonSchema)]
struct Exit {}

inventory::submit!(Declaration {
    name: OUTPUT,
    title: "Output",
    group: Group::Reuse,
    icon: "SIGN_OUT",
    aliases: &["Output"],
    search_words: "mapplet port result return interface",
    inputs: Input::ONE,
    settings: Settings::of::<Exit>(),
    not_needed: &[(
        &["Output Fields", "Field Mapping"],
        "It gives the columns that reach it. Put a Select before it to choose them."
    )],
    examples: &[Example {
        about: "Its rows are those of its input.",
        given: &["id\n1"],
        settings: "",
        gives: &[(MAIN, "id\n1")]
    }],
});

impl Step for Exit {
    fn summary(&self) -> String {
        String::new()
    }

    fn outputs(&self) -> Vec<Output> {
        Vec::new()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let mut rows = context.input("input");
        if let Some(passes) = context.inputs.remove("input").filter(|passes| passes.len() > 1) {
            context.inputs.insert("inputs", passes);
            rows = stacked(context, &IndexMap::new());
        }
        context.output(MAIN, rows);
        Ok(())
    }
}
