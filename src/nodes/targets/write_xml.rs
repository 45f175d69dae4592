use crate::formats::xml::Writer;
use crate::nodes::prelude::*;
use crate::nodes::support::writing::{Split, as_text};

/// Writes an element for each row, with one inside it for each column.
#[derive(Deserialize, JsonSchema)]
struct WriteXml {
    /// The file to write, relative to the package. It is packed if its name ends in `.gz` or `.zip`.
    #[schemars(title = "File")]
    path: FileToWrite,
    /// The name of the element that holds all rows.
    #[serde(default = "rows")]
    #[schemars(title = "Outer element")]
    root: String,
    /// The name of each row's element.
    #[serde(default = "row")]
    #[schemars(title = "Element of a row")]
    row: String,
    /// The columns to write as attributes of that element.
    #[serde(default)]
    attributes: Vec<ColumnName>,
    #[serde(flatten)]
    split: Split,
}

inventory::submit!(Declaration {
    name: "write_xml",
    title: "Write XML",
    group: Group::Targets,
    icon: "FILE_CODE",
    aliases: &["XML Destination"],
    search_words: "output export save element",
    inputs: &[Input::new("input", "The rows to write.")],
    settings: Settings::of::<WriteXml>(),
    not_needed: &[],
    examples: &[Example {
        about: "The row becomes `<order id=\"007\"><net>19.90</net></order>`.",
        given: &["id,net\n007,19.90"],
        settings: "path = \"orders.xml\"\nroot = \"orders\"\nrow = \"order\"\nattributes = [\"id\"]",
        gives: &[(MAIN, "id,net\n007,19.90")],
    }],
});

default_texts!(rows: String = "rows", row: String = "row");

impl Step for WriteXml {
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
        let schema = context.input("input").schema;
        let attributes = context.columns(&schema, &self.attributes, "attributes");
        let are_attributes = schema.names().map(|name| attributes.get(name).is_some()).collect();
        let is_nested = schema.fields().any(|field| field.kind.is_nested());
        let writer = Writer { root: self.root.clone(), row: self.row.clone(), are_attributes, is_nested };
        self.split.lower(context, &self.path, as_text(writer.file()));
        Ok(())
    }
}
