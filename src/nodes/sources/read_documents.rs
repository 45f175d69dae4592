use crate::formats::documents::{Document, EXTENSIONS};
use crate::nodes::prelude::*;
use crate::nodes::support::reading::{self, Added, Errors, ManyFiles, Reader, Types};

/// Reads the text of PDF, Word (docx), OpenDocument (odt) and text files. Each is a row, with its `text` and `file`.
#[derive(Deserialize, JsonSchema)]
struct ReadDocuments {
    /// A file, a folder or a pattern such as `in/*.pdf`, relative to the package.
    #[schemars(title = "File")]
    path: Several<FilesToRead>,
    /// Gives a row for each page of a PDF, with its number in `page`.
    #[serde(default)]
    #[schemars(title = "A row for each page")]
    by_page: bool,
    /// How text files were saved. A byte-order mark outranks this.
    #[serde(default = "utf_8")]
    #[schemars(extend("advanced" = true, "offers" = ENCODINGS))]
    encoding: String,
    #[serde(flatten)]
    types: Types,
    #[serde(flatten)]
    files: ManyFiles,
    #[serde(flatten)]
    errors: Errors,
}

inventory::submit!(Declaration {
    name: "read_documents",
    title: "Read Documents",
    group: Group::Sources,
    icon: "FILE_PDF",
    aliases: &["Documents Source"],
    search_words: "input import load open pdf word docx odt text whole file",
    inputs: &[],
    settings: Settings::of::<ReadDocuments>(),
    not_needed: &[],
    examples: &[Example {
        about: "The whole text is one value.",
        given: &["Dear Ana"],
        settings: "path = \"in.txt\"\n\n[nodes.short]\nkind = \"derived_column\"\ninput = \"example\"\n\
                   columns = [{ name = \"text\", expression = \"LEFT(text, 4)\" }]",
        gives: &[("/short", "text,file\nDear,in.txt")],
    }],
});

impl Step for ReadDocuments {
    fn summary(&self) -> String {
        reading::summary(&self.path)
    }

    fn outputs(&self) -> Vec<Output> {
        self.errors.outputs()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (encoding, added) = (encoding(&self.encoding, "encoding")?, self.files.added());
        Reader {
            paths: &self.path,
            files: &self.files,
            extensions: &EXTENSIONS,
            settings: format!("{} {encoding:?}", self.by_page),
            open: &|file, opened| {
                opened.add(None, Document::new(file.source.clone(), encoding, self.by_page), &file.source);
                Ok(())
            },
            types: &self.types,
            added: Added { file: added.file.or(Some("file")), ..added },
            errors: &self.errors,
        }
        .lower(context)
    }
}
