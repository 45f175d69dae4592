use crate::formats::json::{self, Layout, Wanted};
use crate::nodes::prelude::*;
use crate::nodes::support::reading::{self, Errors, ManyFiles, Reader, Spelling, Types};

/// Reads JSON or JSON lines. Each object is a row, numbers keep all their digits, and nested values stay whole.
#[derive(Deserialize, JsonSchema)]
struct ReadJson {
    /// A file, a folder or a pattern such as `in/*.json`, relative to the package. It can be packed with gzip or zip.
    #[schemars(title = "File")]
    path: Several<FilesToRead>,
    /// Where the rows are, such as `data.orders`, or `$` for the whole document.
    #[schemars(title = "Rows at")]
    rows: Option<String>,
    /// What is nested in a row becomes columns of its own, such as `address.city`. Lists stay lists.
    #[serde(default)]
    #[schemars(title = "Make columns of nested values")]
    flatten: bool,
    /// Whether it is one document, or has one on each line. Only in lines can a broken row be passed over.
    #[schemars(extend("advanced" = true))]
    layout: Option<Layout>,
    /// How the text was saved. A byte-order mark outranks this.
    #[serde(default = "utf_8")]
    #[schemars(extend("advanced" = true, "offers" = ENCODINGS))]
    encoding: String,
    #[serde(flatten)]
    types: Types,
    #[serde(flatten)]
    spelling: Spelling,
    #[serde(flatten)]
    files: ManyFiles,
    #[serde(flatten)]
    errors: Errors,
}

inventory::submit!(Declaration {
    name: "read_json",
    title: "Read JSON",
    group: Group::Sources,
    icon: "BRACKETS_CURLY",
    aliases: &["JSON Source"],
    search_words: "input import load open jsonl ndjson lines nested",
    inputs: &[],
    settings: Settings::of::<ReadJson>(),
    not_needed: &[],
    examples: &[Example {
        about: "The one list of objects in the document holds the rows.",
        given: &[r#"{"page": 1, "data": [{"id": 12345678901234567890, "net": 19.90, "to": {"city": "Graz"}}]}"#],
        settings: "path = \"in.json\"\nflatten = true",
        gives: &[(MAIN, "id,net,to.city\n12345678901234567890,19.90,Graz")],
    }],
});

impl Step for ReadJson {
    fn summary(&self) -> String {
        reading::summary(&self.path)
    }

    fn outputs(&self) -> Vec<Output> {
        self.errors.outputs()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (options, encoding) =
            (self.spelling.options(&self.types, Some(&self.errors)), encoding(&self.encoding, "encoding")?);
        let wanted =
            Wanted { layout: self.layout, is_named_lines: false, rows: self.rows.clone(), flatten: self.flatten };
        Reader {
            paths: &self.path,
            files: &self.files,
            extensions: &json::EXTENSIONS,
            settings: format!("{wanted:?} {options:?} {encoding:?}"),
            open: &|file, opened| {
                let wanted = Wanted { is_named_lines: Layout::by_name(file.name).is_some(), ..wanted.clone() };
                let tape = || json::tape(&file.text(encoding)?.head(file.head), &wanted, file.spool, file.stopped);
                opened.add_tape(
                    None,
                    &*file.remembered((&wanted, encoding), tape, |taped| &taped.source)?,
                    &options,
                    file,
                )
            },
            types: &self.types,
            added: self.files.added(),
            errors: &self.errors,
        }
        .lower(context)
    }
}
