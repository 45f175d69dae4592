use crate::nodes::Nest;
use crate::nodes::prelude::*;
use crate::nodes::support::nesting::{Sockets, show_nothing};

/// Holds nodes that are ordered, skipped or switched off as one. They are written as `[nodes.NAME.nodes.INNER]`, see the
/// parameters around them, and can have their own in `[nodes.NAME.parameters]`.
#[derive(Deserialize, JsonSchema)]
struct NodeGroup {
    #[serde(flatten)]
    _sockets: Sockets,
}

inventory::submit!(Declaration {
    name: "group",
    title: "Group",
    group: Group::Reuse,
    icon: "BOUNDING_BOX",
    aliases: &["Sequence Container", "Data Flow Task"],
    search_words: "container nest fold block scope try catch",
    inputs: &[],
    settings: Settings::of::<NodeGroup>(),
    not_needed: &[(&["TransactionOption"], "A run has one transaction, which every group is a part of.")],
    examples: &[Example {
        about: "Rows leave a group by an output node.",
        given: &[],
        settings: "\n[nodes.example.nodes.codes]\nkind = \"table\"\ndata = \"code\\nA\"\n\n\
                   [nodes.example.nodes.result]\nkind = \"output\"\ninput = \"codes\"",
        gives: &[("result", "code\nA")],
    }],
});

impl Step for NodeGroup {
    fn summary(&self) -> String {
        String::new()
    }

    fn nest(&self) -> Option<Nest<'_>> {
        Some(Nest::default())
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        show_nothing(context);
        Ok(())
    }
}
