use std::sync::Arc;

use crate::formats::csv::{self, Format, Layout};
use crate::formats::text::Text;
use crate::nodes::prelude::*;
use crate::nodes::support::reading::{Added, Piece, Reading, Spelling, Types};
use crate::values::parse::DateOrder;
use crate::values::written::amount::DecimalMark;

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
    /// The mark before the decimals, for numbers such as "1,234" that could be read in two ways.
    #[schemars(extend("advanced" = true))]
    decimal_mark: Option<DecimalMark>,
}

inventory::submit!(Declaration {
    name: crate::nodes::TABLE,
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
        let types = Types { types: self.types.clone() };
        let spelling =
            Spelling { date_order: self.date_order, decimal_mark: self.decimal_mark, null_values: Vec::new() };
        let options = spelling.options(&types, None).nothing_aside(true);
        let layout = Layout {
            format: Some(Format::Delimited),
            delimiters: vec![",".to_owned()],
            quote: Some("\"".to_owned()),
            escape: Some(String::new()),
            trim: Some(false),
            ..Layout::default()
        };
        // Typed text is never a cut-off file, and the indent of its closing quotes is no row.
        let (rows, last) = self.data.rsplit_once('\n').unwrap_or(("", &self.data));
        let text = format!("{}\n", if last.trim().is_empty() { rows } else { &self.data });
        let survey = csv::survey(Text::of(&text), &layout, &options, None, &|| context.around.space.is_stopped());
        let survey = survey.map_err(|why| Diagnostic::error(format!("Cannot read the table: {why}.")).at("data"))?;
        let pieces =
            vec![Piece { path: "The table".to_owned(), name: String::new(), sheet: None, part: Arc::new(survey) }];
        Reading {
            pieces,
            property: "data",
            types: &types,
            added: Added::default(),
            errors: None,
            allows_mismatch: false,
        }
        .lower(context)
    }
}
