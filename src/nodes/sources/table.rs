use std::sync::Arc;

use crate::formats::Source;
use crate::formats::csv::{Options, Survey};
use crate::nodes::prelude::*;
use crate::nodes::support::delimited::{Reading, pinned};
use crate::values::parse::DateOrder;

/// A small table that is typed into the package itself.
#[derive(Deserialize, JsonSchema)]
struct Table {
    /// Column names on the first line, then one row a line, with commas between the values.
    #[schemars(title = "Rows")]
    data: Lines,
    /// Types for some columns, in place of the guessed ones.
    #[serde(default)]
    #[schemars(title = "Pinned types", extend("of" = "output"))]
    types: IndexMap<String, TypeName>,
    /// Whether the day or the month comes first in dates such as 03/04/2024.
    #[schemars(extend("advanced" = true))]
    date_order: Option<DateOrder>,
}

inventory::submit!(Declaration {
    name: "table",
    title: "Table",
    group: Group::Sources,
    icon: "TABLE",
    aliases: &[],
    search_words: "text input enter data constant inline manual",
    inputs: &[],
    settings: Settings::of::<Table>(),
    not_needed: &[],
    examples: &[Example {
        about: "A pinned decimal has the same number of places in every row.",
        given: &[],
        settings: "data = \"\"\"\nband,rate\nlow,0.5\nhigh,2\n\"\"\"\ntypes = { rate = \"decimal(4,2)\" }",
        gives: &[(MAIN, "band,rate\nlow,0.50\nhigh,2.00")],
    }],
});

impl Step for Table {
    fn summary(&self) -> String {
        self.data.lines().next().unwrap_or_default().replace(',', ", ")
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let options = Options {
            types: pinned(&self.types),
            date_order: self.date_order,
            keep_empty_rows: true,
            ..Options::default()
        };
        // Typed text is never a cut-off file, and the indent of its closing quotes is no row.
        let (rows, last) = self.data.rsplit_once('\n').unwrap_or(("", &self.data));
        let text = format!("{}\n", if last.trim().is_empty() { rows } else { &self.data });
        let survey = Survey::new(Source::Memory(text.as_bytes().into()), &options, None, context.around.is_stopped);
        let survey = survey.map_err(|why| Diagnostic::error(format!("Cannot read the table: {why}.")).at("data"))?;
        for remark in survey.remarks.iter().filter(|remark| remark.setting == "types") {
            context.report(Diagnostic::warning(&remark.message).at("data"));
        }
        let name = "The table".to_owned();
        Reading { survey: Arc::new(survey), name, property: "data", types: &self.types, handling: &|_| None }
            .lower(context);
        Ok(())
    }
}
