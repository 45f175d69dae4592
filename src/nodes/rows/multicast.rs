use crate::nodes::prelude::*;

/// Passes every row to each node that is wired to it. Any output can do that, so this only marks the fork.
#[derive(Deserialize, JsonSchema)]
struct Multicast {}

inventory::submit!(Declaration {
    name: "multicast",
    title: "Multicast",
    group: Group::Rows,
    icon: "SHARE_NETWORK",
    aliases: &["Multicast"],
    search_words: "copy fork duplicate tee",
    inputs: Input::ONE,
    settings: Settings::of::<Multicast>(),
    not_needed: &[],
    examples: &[Example {
        about: "The rows are unchanged.",
        given: &["id\n1\n2"],
        settings: "",
        gives: &[(MAIN, "id\n1\n2")]
    }],
});

impl Step for Multicast {
    fn summary(&self) -> String {
        String::new()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        context.output(MAIN, context.input("input"));
        Ok(())
    }
}
