//! What a kind of node declares, and the catalogue of all of them.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{Common, Property, Shape, Step};
use crate::diagnostic::Diagnostic;

/// The kind that stands for what an import could not convert.
pub const UNCONVERTED: &str = "unconverted";
/// The kind whose rows are written in the node.
pub const TABLE: &str = "table";
/// The kind that keeps and renames columns.
pub const SELECT: &str = "select";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Sources,
    Targets,
    Columns,
    Rows,
    Combine,
    Summarise,
    Reshape,
    Check,
    Database,
    Quality,
    Privacy,
    Documents,
    Code,
    Services,
    Models,
    Reuse,
    Tasks,
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub name: &'static str,
    pub help: &'static str,
    /// It takes a list of wires.
    pub many: bool,
}

impl Input {
    pub const ONE: &[Self] = &[Self::new("input", "The rows to work on.")];

    pub const fn new(name: &'static str, help: &'static str) -> Self {
        Self { name, help, many: false }
    }

    /// What a user calls it. That of a mapplet is an entry of `inputs`.
    pub fn label(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(_, entry)| entry)
    }

    fn property(&self) -> Property {
        Property {
            name: self.name.to_owned(),
            title: self.name.to_owned(),
            help: self.help.to_owned(),
            shape: if self.many { Shape::List(Box::new(Shape::Wire)) } else { Shape::Wire },
            required: true,
            ..Property::default()
        }
    }
}

/// A small use of a kind. It is shown as help and run as a test.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    pub about: &'static str,
    /// The rows of each input as CSV, in the order of the inputs; none leaves it unwired. A source's are its file.
    pub given: &'static [&'static str],
    /// It can go on with further tables, such as other nodes.
    pub settings: &'static str,
    /// The rows that leave each output, as CSV. Another node's port starts with `/`.
    pub gives: &'static [(&'static str, &'static str)],
}

impl Example {
    /// What the given text of a source is saved as.
    pub fn file(&self) -> &'static str {
        self.settings.split('"').nth(1).filter(|path| path.starts_with("in.")).unwrap_or("in.csv")
    }
}

/// Everything about a kind that needs no settings. Its file hands one to `inventory::submit!`.
pub struct Declaration {
    pub name: &'static str,
    pub title: &'static str,
    pub group: Group,
    /// The name of a Phosphor icon.
    pub icon: &'static str,
    /// What SSIS and Informatica call it.
    pub aliases: &'static [&'static str],
    /// Other words that find it in the palette.
    pub search_words: &'static str,
    pub inputs: &'static [Input],
    pub settings: Settings,
    /// Vendors' properties that have no use here, with the reason.
    pub not_needed: &'static [(&'static [&'static str], &'static str)],
    pub examples: &'static [Example],
}

inventory::collect!(Declaration);

/// A settings struct, with its type forgotten.
pub struct Settings {
    schema: fn() -> Json,
    read: fn(Json) -> serde_json::Result<Box<dyn Step>>,
}

impl Settings {
    pub const fn of<T: Step + JsonSchema + DeserializeOwned + 'static>() -> Self {
        Self { schema: schema_of::<T>, read: |json| Ok(Box::new(serde_json::from_value::<T>(json)?)) }
    }
}

pub(super) fn schema_of<T: JsonSchema>() -> Json {
    let generator = SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

pub struct Kind {
    declaration: &'static Declaration,
    /// The settings struct's doc comment.
    pub help: String,
    /// The settings as one record.
    pub shape: Shape,
    /// All that a node of this kind can hold: its inputs, its settings and the common properties.
    pub whole_shape: Shape,
}

impl std::ops::Deref for Kind {
    type Target = Declaration;

    fn deref(&self) -> &Declaration {
        self.declaration
    }
}

impl Kind {
    pub fn properties(&self) -> &[Property] {
        self.shape.properties()
    }

    /// The node that these settings make. They must have passed through [`Shape::accept`].
    pub fn step(&self, settings: Json) -> Result<Box<dyn Step>, Diagnostic> {
        (self.settings.read)(settings)
            .map_err(|error| Diagnostic::error(format!("The settings cannot be read: {error}.")))
    }

    /// A whole package that shows the example, in a node called `example`.
    pub fn example_package(&self, example: &Example) -> String {
        let mut text = format!("format = {}\n", crate::package::FORMAT);
        let given = if self.inputs.is_empty() { &[] } else { example.given };
        let names: Vec<String> = (1..=given.len()).map(|number| format!("given_{number}")).collect();
        for (name, rows) in names.iter().zip(given).filter(|(_, rows)| !rows.is_empty()) {
            text += &format!("\n[nodes.{name}]\nkind = \"table\"\ndata = '''\n{rows}\n'''\n");
        }
        text += &format!("\n[nodes.example]\nkind = \"{}\"\n", self.name);
        for (at, (input, _)) in self.inputs.iter().zip(given).enumerate().filter(|(_, (_, rows))| !rows.is_empty()) {
            let wires = if input.many { format!("{:?}", &names[at..]) } else { format!("{:?}", names[at]) };
            text += &format!("{} = {wires}\n", input.name);
        }
        format!("{}\n", (text + example.settings).trim_end())
    }
}

/// Every kind, in the order of the palette.
pub fn catalogue() -> &'static [Kind] {
    static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
        let describe = |declaration: &'static Declaration| {
            let schema = (declaration.settings.schema)();
            let shape = Shape::of(&schema);
            let inputs = declaration.inputs.iter().map(Input::property);
            let properties = inputs.chain(shape.properties().iter().cloned()).chain(Common::properties()).collect();
            let whole_shape = Shape::Record { properties, shorthand: Vec::new() };
            Kind { declaration, help: super::properties::help_in(&schema), shape, whole_shape }
        };
        let mut kinds: Vec<Kind> = inventory::iter::<Declaration>.into_iter().map(describe).collect();
        kinds.sort_by_key(|kind| (kind.group, kind.title));
        kinds
    });
    &KINDS
}

pub fn kind(name: &str) -> Option<&'static Kind> {
    catalogue().iter().find(|kind| kind.name == name)
}
