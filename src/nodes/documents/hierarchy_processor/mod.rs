mod types;

use crate::flow::Done;
use crate::formats::tree::{Document, Fields, Path, Step as Turn, Tree};
use crate::nodes::prelude::*;
use crate::nodes::support::hierarchy::{CHILDREN, INPUTS, Nesting, Reader, Source, Splitting, Visit};
use crate::values::format::quoted;
use crate::values::{Table, compute};

/// Takes columns of lists and structs apart into plain columns and rows, or makes such columns. A path starts with
/// the name of a column.
#[derive(Deserialize, JsonSchema)]
struct HierarchyProcessor {
    /// Which way it goes.
    #[serde(default)]
    #[schemars(title = "Do this", extend("vendor" = ["Output Data Format"]))]
    mode: Mode,
    #[serde(flatten)]
    splitting: Only<Splitting, false>,
    #[serde(flatten)]
    nesting: Only<Nesting, true>,
    #[serde(flatten)]
    on_error: OnError,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    /// A struct's fields become columns, and lists become rows where you ask for that.
    #[default]
    #[schemars(title = "Take apart")]
    Unnest,
    /// Columns become structs, and the rows of further inputs become lists.
    #[schemars(title = "Put together")]
    Nest,
}

/// Settings that count in one mode only.
#[derive(Deserialize)]
#[serde(transparent)]
struct Only<T, const NESTS: bool>(T);

impl<T: JsonSchema, const NESTS: bool> JsonSchema for Only<T, NESTS> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let mut schema = T::json_schema(generator);
        let properties = schema.get_mut("properties").and_then(serde_json::Value::as_object_mut);
        for property in properties.into_iter().flat_map(|all| all.values_mut()) {
            property["when"] = serde_json::json!(["mode", if NESTS { Mode::Nest } else { Mode::Unnest }]);
        }
        schema
    }
}

inventory::submit!(Declaration {
    name: "hierarchy_processor",
    title: "Hierarchy Processor",
    group: Group::Documents,
    icon: "GIT_FORK",
    aliases: &["Hierarchy Processor"],
    search_words: "flatten unnest explode expand nest struct list array",
    inputs: INPUTS,
    settings: Settings::of::<HierarchyProcessor>(),
    not_needed: &[
        (&["Data Source"], "A list is named by its path, and the rows of a new list by their wire."),
        (
            &["Filter Condition", "Order By", "Expression"],
            "A Filter, a Sort or a Derived Column on the plain rows does this. A list keeps the order of its rows.",
        ),
        (&["Group By"], "Wire the distinct groups to input, and all rows to children."),
    ],
    examples: &[Example {
        about: "It makes a list of each customer's phones, and a second one flattens that again.",
        given: &["id\n1\n2", "owner,phone\n1,home\n1,work"],
        settings: "mode = \"nest\"\nfields = [{ column = \"id\", path = \"customer\" }]\nkey = [\"id\"]\n\
                   lists = [{ name = \"phones\", parent_key = [\"owner\"], fields = [{ column = \"phone\", path = \"$\" }] }]\n\n\
                   [nodes.flat]\nkind = \"hierarchy_processor\"\ninput = \"example\"\nflatten = true",
        gives: &[
            (MAIN, "customer,phones\n1,\"[\"\"home\"\",\"\"work\"\"]\"\n2,[]"),
            ("/flat", "customer,phones\n1,home\n1,work\n2,"),
        ],
    }],
});

impl HierarchyProcessor {
    fn unnest(&self, context: &mut Context, input: &Stream) -> Result<(), Diagnostic> {
        let (splitting, mut levels) = (&self.splitting.0, self.splitting.0.levels(context));
        if context.inputs.get(CHILDREN).is_some_and(|wires| !wires.is_empty()) {
            context
                .refuse("mode", "Only mode = \"nest\" takes rows at \"children\". Choose that, or remove the wires.");
        }
        types::settle(&mut levels, &input.schema, splitting.flatten && splitting.outputs.is_empty())?;
        if input.schema.fields().all(|field| !field.kind.is_nested() && field.kind != Type::Empty) {
            let message = "The input has no lists or structs. For JSON or XML in text, use a Hierarchy Parser.";
            context.report(Diagnostic::warning(message));
        }
        let paths = || levels.picks().map(|pick| &pick.path).chain(levels.0.iter().flat_map(|level| &level.rows));
        let is_read = |field: &&Field| {
            let starts_there = |path: &Path| match path.steps.first() {
                Some(Turn::Name(name)) => *name == field.name,
                first => first.is_some(),
            };
            field.kind.is_nested() || paths().any(starts_there) || levels.picks().any(|pick| pick.path.steps.is_empty())
        };
        let schema: Schema = input.schema.fields().filter(is_read).cloned().collect();
        let reads = schema.names().map(str::to_owned).collect();
        let is_picked = |field: &Field| {
            levels.0[0]
                .picks
                .iter()
                .any(|pick| pick.name == field.name && pick.path.names() == Some(vec![&*field.name]))
        };
        let others =
            input.schema.fields().filter(|field| !field.kind.is_nested() && !is_picked(field)).cloned().collect();
        let read = move |batch: &DataFrame, visit: Visit| -> Done<()> {
            let cells = Table { schema: schema.clone(), frame: batch.clone() }.cells()?;
            (0..batch.height()).try_for_each(|row| {
                let each = schema.names().zip(&cells).map(|(name, cells)| match Tree::of_cell(cells, row) {
                    Ok(tree) => Ok((name.to_owned(), tree)),
                    Err(why) => Err(Fault::new(code::MALFORMED_ROW, format!("{} cannot be read: {why}", quoted(name)))),
                });
                let fields = each.collect::<Result<Fields, _>>();
                visit(row, fields.map(|fields| Some(Document { root: None, tree: Tree::Record(fields) })))
            })
        };
        let blame = Blame::row("rows", Some(self.on_error.handling()));
        splitting.lower(context, input, levels, Reader { read: Box::new(read), blame, reads, others }, self.on_error);
        Ok(())
    }

    fn nest(&self, context: &mut Context, input: &Stream) -> Result<(), Diagnostic> {
        let nest = self.nesting.0.nest(context, true, self.on_error)?;
        if nest.slot.source.is_some() {
            return Err(Diagnostic::error("A column needs a name, so $ is no path for it here.").at("fields"));
        }
        let mut step = RowStep { reads: input.schema.names().map(str::to_owned).collect(), ..RowStep::default() };
        let (mut schema, mut columns, mut built) = (Schema::default(), Vec::new(), Vec::new());
        for (at, (name, slot)) in nest.slot.parts.iter().enumerate() {
            if let Some(Source::Column(field, _)) = slot.source.as_ref().filter(|_| slot.parts.is_empty()) {
                columns.push(column(&field.name).alias(physical_name(&schema.add_like(name, field))));
                continue;
            }
            let kind = Some(nest.kind(slot)).filter(|kind| kind.is_nested()).unwrap_or(Type::JSON);
            let working = PlSmallStr::from(format!("#nested_{at}"));
            columns.push(plain_column(working.clone()).alias(physical_name(&schema.add(name, kind))));
            step.making.set(working.clone(), How::Computed, nest.bases(context, slot, None));
            step.gives.push((working, kind));
            step.blames.push(Blame::column(name, "lists", Some(self.on_error.handling())));
            built.push((at, kind));
        }
        step.blames.push(Blame::row("fields", Some(self.on_error.handling())));
        let frame = step.apply(context, input, move |batch| {
            let build = nest.builder(batch)?;
            RowFault::of_columns(built.iter().map(|(at, kind)| {
                let trees = (0..batch.height())
                    .map(|row| Some(build(&nest.slot.parts[*at], row)).filter(|tree| *tree != Ok(Tree::Null)));
                compute(*kind, trees, |tree| Ok(tree?.json()))
            }))
        });
        context.unite_errors();
        context.output(MAIN, Stream { frame: frame.select(columns), schema });
        Ok(())
    }
}

impl Step for HierarchyProcessor {
    fn summary(&self) -> String {
        match self.mode {
            Mode::Unnest => self.splitting.0.summary(),
            Mode::Nest => format!("nest {}", self.nesting.0.summary()).trim_end().to_owned(),
        }
    }

    fn outputs(&self) -> Vec<Output> {
        match self.mode {
            Mode::Unnest => self.splitting.0.ports(self.on_error),
            Mode::Nest => vec![Output::new(MAIN), self.on_error.output()],
        }
    }

    fn can_do_without(&self, input: &str) -> bool {
        input == CHILDREN && !self.holds(input)
    }

    fn holds(&self, _: &str) -> bool {
        self.mode == Mode::Nest && !self.nesting.0.lists.is_empty()
    }

    fn needs_all_of(&self, input: &str) -> bool {
        self.holds(input)
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        match self.mode {
            Mode::Nest => self.nesting.0.use_of_name(column),
            Mode::Unnest if self.splitting.0.starts_with(column) => NameUse::AsValue,
            Mode::Unnest => NameUse::Plain,
        }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        if self.mode == Mode::Nest { self.nest(context, &input) } else { self.unnest(context, &input) }
    }
}
