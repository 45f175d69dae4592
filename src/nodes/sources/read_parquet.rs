use crate::formats::columnar::{Columnar, EXTENSIONS};
use crate::nodes::prelude::*;
use crate::nodes::support::reading::{self, Errors, ManyFiles, Reader, Types};

/// Reads Parquet and Arrow files, with the types that they state.
#[derive(Deserialize, JsonSchema)]
struct ReadParquet {
    /// A file, a folder or a pattern such as `in/*.parquet`, relative to the package.
    #[schemars(title = "File")]
    path: Several<FilesToRead>,
    #[serde(flatten)]
    types: Types,
    #[serde(flatten)]
    files: ManyFiles,
    #[serde(flatten)]
    errors: Errors,
}

inventory::submit!(Declaration {
    name: "read_parquet",
    title: "Read Parquet",
    group: Group::Sources,
    icon: "COLUMNS_PLUS_LEFT",
    aliases: &["Parquet Source", "Read Arrow"],
    search_words: "input import load open arrow feather ipc columnar",
    inputs: &[],
    settings: Settings::of::<ReadParquet>(),
    not_needed: &[],
    examples: &[Example {
        about: "It reads back what another node wrote.",
        given: &[],
        settings: "path = \"out.parquet\"\nafter = [\"write\"]\n\n\
                   [nodes.rows]\nkind = \"table\"\ndata = \"id,net\\n007,19.90\"\n\n\
                   [nodes.write]\nkind = \"write_parquet\"\ninput = \"rows\"\npath = \"out.parquet\"",
        gives: &[(MAIN, "id,net\n007,19.90")],
    }],
});

impl Step for ReadParquet {
    fn summary(&self) -> String {
        reading::summary(&self.path)
    }

    fn outputs(&self) -> Vec<Output> {
        self.errors.outputs()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        Reader {
            paths: &self.path,
            files: &self.files,
            extensions: &EXTENSIONS,
            settings: String::new(),
            open: &|file, opened| {
                opened.add(None, Columnar::open(file.source.clone())?, &file.source);
                Ok(())
            },
            types: &self.types,
            added: self.files.added(),
            errors: &self.errors,
        }
        .lower(context)
    }
}
