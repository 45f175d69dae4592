use crate::nodes::Nest;
use crate::nodes::prelude::*;
use crate::nodes::support::nesting::{Call, show_nothing};

/// Uses the nodes of another package as one node. Each input node there is an input here, and each output node an
/// output. Columns that it does not know pass through, and each use has its own counters and marks.
#[derive(Deserialize, JsonSchema)]
struct Mapplet {
    #[serde(flatten)]
    call: Call,
}

inventory::submit!(Declaration {
    name: "mapplet",
    title: "Mapplet",
    group: Group::Reuse,
    icon: "PACKAGE",
    aliases: &["Mapplet"],
    search_words: "reuse sub-pipeline macro component shared part",
    inputs: &[],
    settings: Settings::of::<Mapplet>(),
    not_needed: &[(
        &["Synchronize"],
        "Its inputs and outputs are read from its file at each check, so they cannot go stale."
    )],
    examples: &[Example {
        about: "The mapplet knows only the column price.",
        given: &["format = 1\n\n[parameters]\nfee = 0\n\n[nodes.lines]\nkind = \"input\"\ncolumns = [\"price\"]\n\n\
                  [nodes.raised]\nkind = \"derived_column\"\ninput = \"lines\"\n\
                  columns = [{ name = \"price\", expression = \"price + @fee\" }]\n\n\
                  [nodes.priced]\nkind = \"output\"\ninput = \"raised\""],
        settings: "package = \"in.flumen\"\ninputs = { lines = \"cart\" }\nparameters = { fee = \"2\" }\n\n\
                   [nodes.cart]\nkind = \"table\"\ndata = \"item,price\\npen,3\"",
        gives: &[("priced", "item,price\npen,5")],
    }],
});

impl Step for Mapplet {
    fn summary(&self) -> String {
        self.call.summary()
    }

    fn nest(&self) -> Option<Nest<'_>> {
        Some(self.call.nest())
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        show_nothing(context);
        Ok(())
    }
}
