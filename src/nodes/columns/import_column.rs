use encoding_rs::Encoding;

use crate::nodes::prelude::*;
use crate::nodes::support::folder::Folder;
use crate::values::format::quoted;
use crate::values::{Computed, compute};

/// Loads the file that each row names into a new column. Only files inside the chosen folder are read.
#[derive(Deserialize, JsonSchema)]
struct ImportColumn {
    /// The folder that the rows' paths start from. A path that leads out of it, through a link too, is a row error.
    folder: FolderToRead,
    /// The files to load. NULL for a path gives NULL.
    #[schemars(title = "Load")]
    columns: Vec<Imported>,
    #[serde(flatten)]
    on_error: OnError,
}

#[derive(Deserialize, JsonSchema)]
struct Imported {
    /// The column that holds the path.
    #[schemars(title = "Path in")]
    path: ColumnName,
    /// The name of the new column.
    #[serde(default = "content")]
    #[schemars(title = "Content goes to", extend("vendor" = ["FileDataColumnID"]))]
    name: String,
    /// The column holds the bytes as they are, not text.
    #[serde(default)]
    #[schemars(title = "Keep the bytes as they are", extend("own_line" = true))]
    binary: bool,
    /// The encoding of the text, unless a file starts with a byte-order mark.
    #[schemars(extend("vendor" = ["CodePage"], "advanced" = true, "when" = ["binary", false], "placeholder" = "utf-8"))]
    encoding: Option<String>,
    /// A file without a byte-order mark is a row error.
    #[serde(default)]
    #[schemars(title = "Expect a byte-order mark", extend("vendor" = ["ExpectBOM"], "advanced" = true, "when" = ["binary", false]))]
    expect_byte_order_mark: bool,
}

default_texts!(content: String = "content");

const MOST_MEGABYTES: u64 = 1024;

inventory::submit!(Declaration {
    name: "import_column",
    title: "Import Column",
    group: Group::Columns,
    icon: "FILE_ARROW_DOWN",
    aliases: &["Import Column"],
    search_words: "load read file content blob image attachment document",
    inputs: Input::ONE,
    settings: Settings::of::<ImportColumn>(),
    not_needed: &[],
    examples: &[Example {
        about: "It reads what an Export Column wrote, but nothing outside its folder.",
        given: &["file\na.txt\n../secret.txt"],
        settings: "folder = \"notes\"\ncolumns = [{ path = \"file\" }]\non_error = \"ignore\"\nafter = [\"saved\"]\n\n\
                   [nodes.notes]\nkind = \"table\"\ndata = '''\nfile,text\na.txt,Hello\n'''\n\n\
                   [nodes.saved]\nkind = \"export_column\"\ninput = \"notes\"\nfolder = \"notes\"\n\
                   columns = [{ data = \"text\", path = \"file\" }]",
        gives: &[(MAIN, "file,content\na.txt,Hello\n../secret.txt,")],
    }],
});

struct Loader {
    path: Field,
    /// `None` for bytes.
    encoding: Option<&'static Encoding>,
    expects_mark: bool,
}

impl Loader {
    fn run(&self, folder: &Folder, batch: &DataFrame) -> PolarsResult<Computed> {
        let names = Values::of(batch, &self.path)?.shown()?;
        let Some(encoding) = self.encoding else {
            return compute(Type::Binary { length: None }, names.texts()?.iter(), |name| {
                Ok(folder.load(name, MOST_MEGABYTES)?)
            });
        };
        compute(Type::TEXT, names.texts()?.iter(), |name| {
            let bytes = folder.load(name, MOST_MEGABYTES)?;
            if self.expects_mark && Encoding::for_bom(&bytes).is_none() {
                return Err(
                    Fault::new(code::NO_BYTE_ORDER_MARK, format!("{} has no byte-order mark", quoted(name))).into()
                );
            }
            match encoding.decode(&bytes) {
                (text, _, false) => Ok(text.into_owned()),
                (_, used, _) => Err(Fault::new(
                    code::CANNOT_CONVERT,
                    format!("{} is not valid {} (set encoding, or binary)", quoted(name), used.name()),
                )
                .into()),
            }
        })
    }
}

impl Step for ImportColumn {
    fn summary(&self) -> String {
        if self.folder.is_empty() { String::new() } else { format!("from {}", &*self.folder) }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, folder) = (context.input("input"), Folder::new(context, &self.folder));
        let (mut schema, mut step, mut loaders) = (input.schema.clone(), RowStep::default(), Vec::new());
        for (at, imported) in self.columns.iter().enumerate() {
            let path = context.column(&input.schema, &imported.path, &format!("columns[{at}].path"));
            let kind = if imported.binary { Type::Binary { length: None } } else { Type::TEXT };
            let encoding =
                encoding(imported.encoding.as_deref().unwrap_or("utf-8"), &format!("columns[{at}].encoding"))?;
            let blame = Blame::column(&path.name, &format!("columns[{at}]"), Some(self.on_error.handling()));
            step.convert(&input, &path.name, Field::new(schema.add(&imported.name, kind), kind), blame);
            loaders.push(Loader {
                path,
                encoding: (!imported.binary).then_some(encoding),
                expects_mark: imported.expect_byte_order_mark,
            });
        }
        let frame = step.apply(context, &input, move |batch| {
            RowFault::of_columns(loaders.iter().map(|loader| loader.run(&folder, batch)))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
