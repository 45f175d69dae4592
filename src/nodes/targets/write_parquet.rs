use crate::flow::Store;
use crate::formats::columnar::{self, ARROW_EXTENSIONS};
use crate::formats::listing::extension_of;
use crate::nodes::prelude::*;
use crate::nodes::support::writing::{Split, outlet};

/// Writes the rows as a Parquet or an Arrow file, with their types.
#[derive(Deserialize, JsonSchema)]
struct WriteParquet {
    /// The file to write, relative to the package. It is an Arrow file if its name ends in `.arrow`, `.feather` or `.ipc`.
    #[schemars(title = "File")]
    path: FileToWrite,
    #[serde(flatten)]
    split: Split,
}

inventory::submit!(Declaration {
    name: "write_parquet",
    title: "Write Parquet",
    group: Group::Targets,
    icon: "COLUMNS_PLUS_RIGHT",
    aliases: &["Parquet Destination", "Write Arrow"],
    search_words: "output export save arrow feather ipc columnar",
    inputs: &[Input::new("input", "The rows to write.")],
    settings: Settings::of::<WriteParquet>(),
    not_needed: &[],
    examples: &[Example {
        about: "Each year gets a folder of its own.",
        given: &["year,net\n2023,19.90\n2024,5.00"],
        settings: "path = \"sales/{}/part.parquet\"\nsplit_by = \"year\"",
        gives: &[(MAIN, "year,net\n2023,19.90\n2024,5.00")],
    }],
});

impl Step for WriteParquet {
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
        let (schema, is_arrow) =
            (context.input("input").schema, ARROW_EXTENSIONS.contains(&&*extension_of(&self.path)));
        // Thousands of files may each be waiting for the rest of a row group.
        let waiting = if self.split.is_set() { Store::for_waiting } else { Store::for_work }(context.around.space);
        self.split.lower(
            context,
            &self.path,
            Box::new(move |path, drafting| {
                columnar::begin(outlet(path, drafting)?, &schema, is_arrow, waiting.sibling())
            }),
        );
        Ok(())
    }
}
