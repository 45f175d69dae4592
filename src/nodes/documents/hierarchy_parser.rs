use crate::flow::Done;
use crate::formats::tree::Document;
use crate::formats::xml::encoding_in;
use crate::nodes::prelude::*;
use crate::nodes::support::folder::Folder;
use crate::nodes::support::hierarchy::{Reader, Splitting, Survey, Visit, document};
use crate::values::format::quoted;

/// Makes rows and columns of the JSON or XML in a column. Each list can have an output of its own. A column without
/// a type gets the one that holds all its values.
#[derive(Deserialize, JsonSchema)]
struct HierarchyParser {
    /// The column that holds the documents, or the paths of their files.
    column: ColumnName,
    /// The column holds paths, which start from this folder. One that leads out of it is a row error.
    #[schemars(title = "Files are in", extend("vendor" = ["Input Type"], "placeholder" = "No files: the column has the text"))]
    folder: Option<FolderToRead>,
    #[serde(flatten)]
    splitting: Splitting,
    #[serde(flatten)]
    on_error: OnError,
}

const MOST_MEGABYTES: u64 = 256;

inventory::submit!(Declaration {
    name: "hierarchy_parser",
    title: "Hierarchy Parser",
    group: Group::Documents,
    icon: "TREE_VIEW",
    aliases: &["Hierarchy Parser"],
    search_words: "json xml parse extract shred nested path jsonpath xpath fhir",
    inputs: Input::ONE,
    settings: Settings::of::<HierarchyParser>(),
    not_needed: &[(
        &["Hierarchical Schema", "XSD", "Sample File"],
        "The tree is found in the documents themselves, and a package stores only the paths that were picked.",
    )],
    examples: &[
        Example {
            about: "An order, and its items in an output of their own.",
            given: &["doc\n\"{\"\"no\"\":5,\"\"items\"\":[{\"\"s\"\":\"\"a\"\"},{\"\"s\"\":\"\"b\"\"}]}\""],
            settings: "column = \"doc\"\noutputs = [{ name = \"items\" }]",
            gives: &[(MAIN, "_id,no\n1,5"), ("items", "_id,_parent_id,_index,s\n1,1,0,a\n2,1,1,b")],
        },
        Example {
            about: "One row for each line of some XML, with a value from the element around it.",
            given: &["doc\n<order no='5'><line><net>1.50</net></line><line><net>2.00</net></line></order>"],
            settings: "column = \"doc\"\nrows = \"line\"\n\
                       columns = [{ path = \"^.@no\", name = \"order\" }, { path = \"net\", type = \"decimal(9,2)\" }]",
            gives: &[(MAIN, "order,net\n5,1.50\n5,2.00")],
        },
    ],
});

/// A file is UTF-8, unless a byte-order mark or an XML declaration says otherwise.
fn load(folder: &Folder, name: &str) -> Result<Document, Fault> {
    let bytes = folder.load(name, MOST_MEGABYTES)?;
    match encoding_in(&bytes).unwrap_or(encoding_rs::UTF_8).decode(&bytes) {
        (text, _, false) => document(&text, &quoted(name)),
        (_, used, _) => Err(Fault::new(code::CANNOT_CONVERT, format!("{} is not {} text", quoted(name), used.name()))),
    }
}

impl Step for HierarchyParser {
    fn summary(&self) -> String {
        if self.column.is_empty() { String::new() } else { format!("{}: {}", &*self.column, self.splitting.summary()) }
    }

    fn outputs(&self) -> Vec<Output> {
        self.splitting.ports(self.on_error)
    }

    fn holds(&self, _: &str) -> bool {
        self.splitting.is_open()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let field = context.column(&input.schema, &self.column, "column");
        if !field.kind.is_text() && !field.kind.is_nested() && field.kind != Type::Empty {
            let message = format!("{} is {}. Choose a column of text.", quoted(&field.name), field.kind);
            context.report_types("column", message);
        }
        let (mut levels, blame) =
            (self.splitting.levels(context), Blame::column(&field.name, "column", Some(self.on_error.handling())));
        if context.has_errors() || context.is_check() && self.splitting.is_open() && !context.explains() {
            return Ok(());
        }
        let folder = self.folder.as_ref().map(|name| Folder::new(context, name));
        let others = input.schema.fields().filter(|own| folder.is_some() || **own != field).cloned().collect();
        let read = move |batch: &DataFrame, visit: Visit| -> Done<()> {
            let read =
                |text| folder.as_ref().map_or_else(|| document(text, "the document"), |folder| load(folder, text));
            let texts = Values::of(batch, &field)?;
            texts.texts()?.iter().enumerate().try_for_each(|(row, text)| visit(row, text.map(read).transpose()))
        };
        if context.explains() {
            levels.suppose_others();
        } else if self.splitting.is_open() {
            let (mut survey, space) = (Survey::of(&levels), context.around.space);
            input.frame.select([column(&self.column)]).for_each_batch(space, |batch| {
                read(&batch, &mut |_, document| {
                    document.iter().flatten().for_each(|own| survey.add(&levels, own));
                    space.check_stop()
                })
            })?;
            survey.settle(context, &mut levels, self.splitting.flatten && self.splitting.outputs.is_empty())?;
        }
        self.splitting.lower(
            context,
            &input,
            levels,
            Reader { read: Box::new(read), blame, reads: vec![self.column.0.clone()], others },
            self.on_error,
        );
        Ok(())
    }
}
