use crate::nodes::prelude::*;
use crate::nodes::support::ordering::{self, Order, SortKey};
use crate::nodes::support::uniting::stacked;

/// Interleaves the inputs in the order of a key. They need not be sorted. On a tie, the earlier input goes first.
#[derive(Deserialize, JsonSchema)]
struct Merge {
    /// The columns to order by, the most important first.
    #[schemars(title = "In the order of", extend("vendor" = ["SortKeyPosition"]))]
    by: Vec<SortKey>,
    /// New names for columns of any input, so that they meet those of the others.
    #[serde(default)]
    #[schemars(title = "Columns that go by another name")]
    rename: IndexMap<String, String>,
}

inventory::submit!(Declaration {
    name: "merge",
    title: "Merge",
    group: Group::Combine,
    icon: "ARROWS_MERGE",
    aliases: &["Merge"],
    search_words: "interleave sorted union ordered",
    inputs: &[Input { name: "inputs", help: "The tables to interleave.", many: true }],
    settings: Settings::of::<Merge>(),
    not_needed: &[],
    examples: &[Example {
        about: "Two logs become one.",
        given: &["at,event\n1,open\n3,close", "time,event\n3,alarm\n2,ping"],
        settings: "by = [\"at\"]\nrename = { time = \"at\" }",
        gives: &[(MAIN, "at,event\n1,open\n2,ping\n3,close\n3,alarm")],
    }],
});

impl Step for Merge {
    fn summary(&self) -> String {
        ordering::summary(&self.by)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let Stream { frame, schema } = stacked(context, &self.rename);
        let frame = Order::new(context, &self.by, &schema, "by").sort(frame);
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
