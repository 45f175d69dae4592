use serde_json::json;

use crate::nodes::prelude::*;
use crate::nodes::support::uniting::{conform, renamed};
use crate::nodes::{INPUT, kind};
use crate::values::convert;

/// Where rows come into a mapplet, a group or a loop. Columns that it does not name pass through as they are.
#[derive(Deserialize, JsonSchema)]
struct Entrance {
    /// The columns that must come in, of any type.
    #[serde(default)]
    #[schemars(title = "Needs the columns", extend("of" = "output"))]
    columns: Vec<ColumnName>,
    /// The columns that must come in and are given these types. A value that does not fit fails the run.
    #[serde(default)]
    #[schemars(title = "Needs columns of these types", extend("of" = "output", "vendor" = ["Input Fields"]))]
    types: IndexMap<String, TypeName>,
    /// New names for the columns that come in, where they do. It applies before the settings above.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    rename: IndexMap<String, String>,
    /// Rows to work with while the package is open by itself, as in a Table.
    #[schemars(title = "Sample rows")]
    sample: Option<Lines>,
}

inventory::submit!(Declaration {
    name: INPUT,
    title: "Input",
    group: Group::Reuse,
    icon: "SIGN_IN",
    aliases: &["Input"],
    search_words: "mapplet port entry interface",
    inputs: &[],
    settings: Settings::of::<Entrance>(),
    not_needed: &[],
    examples: &[Example {
        about: "By itself, it gives its sample.",
        given: &[],
        settings: "types = { price = \"decimal(10,2)\" }\nsample = \"item,price\\npen,2\"",
        gives: &[(MAIN, "item,price\npen,2.00")],
    }],
});

impl Entrance {
    /// The rows of a package that nothing uses.
    fn by_itself(&self, context: &mut Context) -> Result<Option<Stream>, Diagnostic> {
        let Some((sample, table)) = self.sample.as_ref().zip(kind(crate::nodes::TABLE)) else {
            let names = self.columns.iter().map(|name| &**name).chain(self.types.keys().map(String::as_str));
            return Ok(Some(Stream::empty(names.map(|name| Field::new(name, Type::Empty)).collect())));
        };
        table.step(json!({ "data": sample }))?.lower(context).map_err(|problem| problem.at("sample"))?;
        Ok(context.lowered.outputs.drain(..).find(|(name, _)| name == MAIN).map(|(_, rows)| rows))
    }
}

impl Step for Entrance {
    fn summary(&self) -> String {
        listed(self.columns.iter().map(|name| &**name).chain(self.types.keys().map(String::as_str)))
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let given = if context.inputs.is_empty() { self.by_itself(context)? } else { Some(context.input("input")) };
        let Some(input) = given.map(|rows| renamed(context, rows, &self.rename)) else { return Ok(()) };
        context.columns(&input.schema, &self.columns, "columns");
        let mut schema = input.schema.clone();
        for (name, wanted) in self.types.iter().map(|(name, kind)| (name, kind.kind())) {
            let property = format!("types.{name}");
            match context.column(&input.schema, &name.clone().into(), &property).kind {
                own if own == wanted => {}
                own if convert::allowed(own, wanted) => schema.set(Field::new(name, wanted)),
                own => context
                    .report_types(&property, format!("\"{name}\" comes in as {own}, which cannot become {wanted}.")),
            }
        }
        let frame = conform(context, &input, &schema, "types");
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
