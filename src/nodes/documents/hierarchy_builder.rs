use crate::formats::tree::{Fields, Tree};
use crate::formats::xml;
use crate::nodes::prelude::*;
use crate::nodes::support::hierarchy::{CHILDREN, INPUTS, Nesting};
use crate::nodes::support::whole_text::save;
use crate::values::{Table, compute};

/// Makes JSON or XML of rows. The rows of further inputs become lists in the rows that their keys point to.
#[derive(Deserialize, JsonSchema)]
struct HierarchyBuilder {
    /// What the documents are written in.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Output Format"]))]
    format: Format,
    /// The name of each row's element.
    #[serde(default = "row")]
    #[schemars(extend("when" = ["format", "xml"]))]
    element: String,
    /// The namespace of all elements.
    #[schemars(extend("advanced" = true, "when" = ["format", "xml"], "placeholder" = "None"))]
    namespace: Option<String>,
    #[serde(flatten)]
    nesting: Nesting,
    /// All rows go into one document, which is the only row and column of the output.
    #[serde(default)]
    #[schemars(title = "One document for all rows")]
    one_document: bool,
    /// The name of the element or field around the rows. If this is not set, XML has `rows`, and JSON is a list.
    #[schemars(title = "Around the rows", extend("when" = ["one_document", true]))]
    root: Option<String>,
    /// A file to write the document to, in UTF-8.
    #[schemars(title = "Save as", extend("vendor" = ["Write to File"], "when" = ["one_document", true], "placeholder" = "No file"))]
    path: Option<FileToWrite>,
    /// The name of the new column.
    #[serde(default = "document")]
    #[schemars(title = "Result goes to")]
    name: String,
    /// NULL is written as `null` or `xsi:nil`. Otherwise its field is left out.
    #[serde(default)]
    #[schemars(title = "Write NULL too")]
    keep_nulls: bool,
    #[serde(flatten)]
    on_error: OnError,
}

default_texts!(row: String = "row", document: String = "document");

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    /// Numbers have all their digits, and dates are in ISO form.
    #[default]
    #[schemars(title = "JSON")]
    Json,
    /// A list repeats its element, and a name that starts with `@` is an attribute.
    #[schemars(title = "XML")]
    Xml,
}

inventory::submit!(Declaration {
    name: "hierarchy_builder",
    title: "Hierarchy Builder",
    group: Group::Documents,
    icon: "TREE_STRUCTURE",
    aliases: &["Hierarchy Builder"],
    search_words: "json xml build compose nest document payload serialize",
    inputs: INPUTS,
    settings: Settings::of::<HierarchyBuilder>(),
    not_needed: &[(&["Hierarchical Schema", "XSD"], "The paths of the fields and lists give the tree its shape.")],
    examples: &[Example {
        about: "Each order gets its items. One without any has an empty list.",
        given: &["no\n5\n6", "order,item\n5,tea\n5,jam"],
        settings: "format = \"xml\"\nelement = \"order\"\nfields = [{ column = \"no\", path = \"@no\" }]\nkey = [\"no\"]\n\
                   lists = [{ name = \"item\", parent_key = [\"order\"], fields = [{ column = \"item\", path = \"$\" }] }]",
        gives: &[(
            MAIN,
            "no,document\n5,\"<order no=\"\"5\"\"><item>tea</item><item>jam</item></order>\"\n\
             6,\"<order no=\"\"6\"\"></order>\"",
        )],
    }],
});

/// How a tree becomes text.
#[derive(Clone)]
struct Writer {
    /// `None` for JSON.
    element: Option<String>,
    namespace: Option<String>,
}

impl Writer {
    fn text(&self, tree: &Tree) -> Result<String, Fault> {
        let Some(element) = &self.element else { return Ok(tree.json()) };
        xml::written(element, tree, self.namespace.as_deref()).map_err(|character| {
            Fault::new(code::CANNOT_CONVERT, format!("XML cannot hold the character U+{:04X}", u32::from(character)))
        })
    }
}

impl HierarchyBuilder {
    /// What stands before the rows of the one document, between them, and after them.
    fn surroundings(&self) -> Result<[String; 3], Diagnostic> {
        let is_xml = self.format == Format::Xml;
        let root = self.root.clone().or(is_xml.then(|| "rows".to_owned()));
        let whole = Writer { element: root.clone().filter(|_| is_xml), namespace: self.namespace.clone() };
        let empty = match root {
            _ if is_xml => Tree::Record(Fields::default()),
            Some(root) => Tree::Record([(root, Tree::List(Vec::new()))].into_iter().collect()),
            None => Tree::List(Vec::new()),
        };
        let text =
            whole.text(&empty).map_err(|fault| Diagnostic::error(format!("{}.", fault.message)).at("namespace"))?;
        let (start, end) = text.split_at(text.rfind(if is_xml { '<' } else { ']' }).unwrap_or(0));
        Ok([start, if is_xml { "" } else { "," }, end].map(str::to_owned))
    }
}

impl Step for HierarchyBuilder {
    fn summary(&self) -> String {
        format!("{} {}", choice_name(self.format).to_uppercase(), self.nesting.summary()).trim_end().to_owned()
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn can_do_without(&self, input: &str) -> bool {
        input == CHILDREN && self.nesting.lists.is_empty()
    }

    fn holds(&self, _: &str) -> bool {
        !self.nesting.lists.is_empty()
    }

    fn needs_all_of(&self, input: &str) -> bool {
        self.holds(input)
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        self.nesting.use_of_name(column)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, nest) = (context.input("input"), self.nesting.nest(context, self.keep_nulls, self.on_error)?);
        let element = (self.format == Format::Xml).then(|| self.element.clone());
        let writer = Writer { element, namespace: self.namespace.clone().filter(|_| !self.one_document) };
        let mut schema = input.schema.clone();
        let made = Field::new(schema.add(&self.name, Type::TEXT), Type::TEXT);
        let step = RowStep {
            reads: input.schema.names().map(str::to_owned).collect(),
            gives: vec![(physical_name(&made.name), Type::TEXT)],
            making: Making::default().computing([physical_name(&made.name)], nest.bases(context, &nest.slot, None)),
            blames: vec![Blame::row("fields", Some(self.on_error.handling()))],
            ..RowStep::default()
        };
        let frame = step.apply(context, &input, move |batch| {
            let build = nest.builder(batch)?;
            let texts =
                compute(Type::TEXT, (0..batch.height()).map(Some), |row| Ok(writer.text(&build(&nest.slot, row)?)?));
            RowFault::of_columns(std::iter::once(texts))
        });
        context.unite_errors();
        if !self.one_document {
            context.output(MAIN, Stream::new(frame, schema));
            return Ok(());
        }
        let ([start, between, end], schema) =
            (self.surroundings()?, Schema::from_iter([Field::new(&self.name, Type::TEXT)]));
        let own = schema.clone();
        let making = Making::of(&[&frame]).computing([physical_name(&self.name)], columns_of(&frame, [&made.name]));
        let frame = frame.select([column(&made.name)]).reshaped_at_once(schema.polars(), move |all| {
            let rows = Values::of(&all, &made)?.texts()?.iter().flatten().collect::<Vec<_>>().join(&between);
            let text = Values::from_cells(Type::TEXT, std::iter::once(Some(format!("{start}{rows}{end}"))))?;
            Ok(Table::of_columns(own.clone(), vec![text])?.frame)
        });
        context.explain(&frame, making);
        let stream = Stream { frame, schema };
        save(context, &stream, self.path.as_ref());
        context.output(MAIN, stream);
        Ok(())
    }
}
