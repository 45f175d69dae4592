//! What a kind of node declares, and the catalogue of all of them.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{Common, Context, Nest, Occasion, Property, Shape};
use crate::diagnostic::Diagnostic;
use crate::values::Schema;

/// The name of the output that a wire means when it names only the node.
pub const MAIN: &str = "";
pub const ERRORS: &str = "errors";
/// The kind that stands for what an import could not convert.
pub const UNCONVERTED: &str = "unconverted";
/// The kind whose rows are written in the node.
pub const TABLE: &str = "table";
/// The kind that keeps and renames columns.
pub const SELECT: &str = "select";

/// A node with its settings: what the engine asks of every kind.
pub trait Step: Send + Sync {
    /// The settings in a few words, for the canvas.
    fn summary(&self) -> String;

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN)]
    }

    /// The columns of a source whose settings name them all, each with its type.
    fn declared(&self) -> Option<Schema> {
        None
    }

    /// Whether a sample of this input would show rows as unmatched that are not.
    fn needs_all_of(&self, _input: &str) -> bool {
        false
    }

    /// Whether all rows of this input must be there before the node is lowered. [`Context::table`] then gives them.
    fn holds(&self, _input: &str) -> bool {
        false
    }

    /// Whether these settings need no wire at this input.
    fn can_do_without(&self, _input: &str) -> bool {
        false
    }

    /// What is missing from the settings, or contradicts itself, beyond what each property says of itself.
    fn gap(&self) -> Option<Diagnostic> {
        None
    }

    /// Why it cannot run, whatever its inputs are. A check still lowers it, without streams if their columns are not known.
    fn refusal(&self) -> Option<Diagnostic> {
        None
    }

    /// Whether it makes or removes folders, though none of its paths is one to write.
    fn changes_folders(&self) -> bool {
        false
    }

    /// Whether it often clears the way for a later target, and says itself which file it misses.
    fn clears_way(&self) -> bool {
        false
    }

    /// Whether it goes on at the end of what its file holds.
    fn appends(&self) -> bool {
        false
    }

    /// Whether it may mean the value that a parameter had before, where it reads one that it sets.
    fn reads_what_it_sets(&self) -> bool {
        false
    }

    fn cache(&self) -> Option<CacheUse<'_>> {
        None
    }

    fn counter(&self) -> Option<CounterUse<'_>> {
        None
    }

    /// The name under which it remembers how far it has read. `None` inside is the node's name.
    fn mark(&self) -> Option<Option<&str>> {
        None
    }

    /// Whether a run uses up what it reads, so that the next does not give those rows again.
    fn reads_only_news(&self) -> bool {
        self.mark().is_some()
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        None
    }

    /// Whether it is there to keep values from being seen. The nodes before it then show none in their messages.
    fn hides_values(&self) -> bool {
        false
    }

    /// The environment variables that hold its secrets.
    fn secrets(&self) -> Vec<&str> {
        Vec::new()
    }

    /// What it starts or calls. The engine lowers it for rows only once the user trusts the package.
    fn reach(&self) -> Option<Reach> {
        None
    }

    /// Whether it changes something that no rollback can take back. It does so only where `is_run` is set.
    fn acts(&self) -> bool {
        false
    }

    /// Whether a template or a query of it may read this parameter. The engine sees for itself what expressions read.
    fn may_read(&self, _parameter: &str) -> bool {
        false
    }

    /// For a node that stands for others.
    fn nest(&self) -> Option<Nest<'_>> {
        None
    }

    /// For a node that tells of the run: when it does. It comes after all that writes files.
    fn occasion(&self) -> Option<Occasion> {
        None
    }

    fn target(&self) -> TargetUse {
        TargetUse::default()
    }

    /// What becomes of the name of a column of its input. A rename must know, since no check can show it.
    fn use_of_name(&self, _column: &str) -> NameUse {
        NameUse::Plain
    }

    /// Checks the settings against the inputs and adds the node to the plan. A check calls this on empty inputs.
    /// A node whose columns depend on the data gives no outputs then.
    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Program,
    Service,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameUse {
    Plain,
    /// It is a value in the result.
    AsValue,
    /// With `_` after it, it starts the names of columns that come from the data.
    AsPrefix,
    /// The node looks for a column of this name, which no setting holds.
    Sought,
}

/// A file that can stand in for one of a node's inputs.
pub struct CacheUse<'a> {
    pub path: &'a str,
    pub input: &'static str,
    /// The input is to be read all the same.
    pub refresh: bool,
    /// The rows that pass change the file.
    pub is_dynamic: bool,
}

/// How a target uses its path, if not for one whole file.
#[derive(Default)]
pub struct TargetUse {
    /// It writes only this sheet. An empty name stands for sheets that the data names.
    pub sheet: Option<String>,
    /// The data names its files. Their paths have these texts before and after the value.
    pub around_value: Option<[String; 2]>,
}

#[derive(Clone, Copy)]
pub struct DatabaseUse<'a> {
    pub connection: &'a str,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    /// A source that clears a log when the run commits.
    Capture,
    /// It reads while other rows pass.
    Reads,
    /// It runs queries, which in a run may call functions that write.
    Calls,
    Writes,
}

/// A number that goes on from run to run.
pub struct CounterUse<'a> {
    /// `None` is the package's own state file.
    pub file: Option<&'a str>,
    /// `None` is the node's name.
    pub name: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub name: String,
    /// The setting that it takes for rows to leave here, while that is not made.
    pub needs: Option<&'static str>,
    /// A sample of any input would send rows here that a run would not.
    pub needs_whole_inputs: bool,
}

impl Output {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), needs: None, needs_whole_inputs: false }
    }

    pub fn only_if(name: &str, in_use: bool, setting: &'static str) -> Self {
        Self { needs: (!in_use).then_some(setting), ..Self::new(name) }
    }

    /// One that takes the rows which found no partner.
    pub fn unmatched(self) -> Self {
        Self { needs_whole_inputs: true, ..self }
    }

    pub fn errors(redirects: bool) -> Self {
        Self::only_if(ERRORS, redirects, "on_error = \"redirect\"")
    }
}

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
