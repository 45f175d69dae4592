use crate::formats::json::{self, Layout};
use crate::nodes::prelude::*;
use crate::nodes::support::writing::{Split, as_text};

/// Writes the rows as JSON objects. Numbers keep all their digits, and nested values stay nested.
#[derive(Deserialize, JsonSchema)]
struct WriteJson {
    /// The file to write, relative to the package. It is packed if its name ends in `.gz` or `.zip`.
    #[schemars(title = "File")]
    path: FileToWrite,
    /// An array, or an object on each line. Without a choice, `.jsonl` and `.ndjson` files have lines.
    #[schemars(extend("placeholder" = "As its name says"))]
    layout: Option<Layout>,
    #[serde(flatten)]
    split: Split,
}

inventory::submit!(Declaration {
    name: "write_json",
    title: "Write JSON",
    group: Group::Targets,
    icon: "BRACKETS_SQUARE",
    aliases: &["JSON Destination"],
    search_words: "output export save jsonl ndjson lines",
    inputs: &[Input::new("input", "The rows to write.")],
    settings: Settings::of::<WriteJson>(),
    not_needed: &[],
    examples: &[Example {
        about: "It writes out/North.jsonl and out/South.jsonl.",
        given: &["region,net\nNorth,19.90\nSouth,5.00"],
        settings: "path = \"out/{}.jsonl\"\nsplit_by = \"region\"",
        gives: &[(MAIN, "region,net\nNorth,19.90\nSouth,5.00")],
    }],
});

impl Step for WriteJson {
    fn summary(&self) -> String {
        self.split.summary(&self.path)
    }

    fn outputs(&self) -> Vec<Output> {
        Vec::new()
    }

    fn target(&self) -> TargetUse {
        self.split.target(&self.path)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let layout = self.layout.or(Layout::by_name(&self.path)).unwrap_or(Layout::Document);
        self.split.lower(context, &self.path, as_text(json::file(layout)));
        Ok(())
    }
}
