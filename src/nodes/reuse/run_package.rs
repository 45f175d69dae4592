use crate::nodes::Nest;
use crate::nodes::prelude::*;
use crate::nodes::support::nesting::{Call, show_nothing};

/// Runs another package as a step of this one, so that both commit together or not at all. It goes on from its own
/// counters and marks, as if it ran by itself.
#[derive(Deserialize, JsonSchema)]
struct RunPackage {
    #[serde(flatten)]
    call: Call,
}

inventory::submit!(Declaration {
    name: "run_package",
    title: "Run Package",
    group: Group::Reuse,
    icon: "PLAY_CIRCLE",
    aliases: &["Execute Package Task"],
    search_words: "child master call other workflow job step orchestrate",
    inputs: &[],
    settings: Settings::of::<RunPackage>(),
    not_needed: &[
        (&["ExecuteOutOfProcess"], "One process runs both packages, so that they can commit together."),
        (&["UseProjectReference", "Connection"], "A package is named by its path."),
    ],
    examples: &[Example {
        about: "A node that comes after it reads the file that it has written.",
        given: &[
            "format = 1\n\n[parameters]\nlast = 1\n\n[nodes.days]\nkind = \"number_range\"\nname = \"day\"\nfrom = 1\nto = 1\n\
                  expressions = { to = \"@last\" }\n\n[nodes.save]\nkind = \"write_csv\"\ninput = \"days\"\npath = \"days.csv\""
        ],
        settings: "package = \"in.flumen\"\nparameters = { last = \"2\" }\n\n\
                   [nodes.days]\nkind = \"read_csv\"\npath = \"days.csv\"\nafter = [\"example\"]",
        gives: &[("/days", "day\n1\n2")],
    }],
});

impl Step for RunPackage {
    fn summary(&self) -> String {
        self.call.summary()
    }

    fn nest(&self) -> Option<Nest<'_>> {
        Some(Nest { keeps_own_state: true, ..self.call.nest() })
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        show_nothing(context);
        Ok(())
    }
}
