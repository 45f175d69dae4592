use crate::nodes::prelude::*;
use crate::nodes::support::headings::name_or_position;
use crate::values::Table;
use crate::values::guess::{Class, Evidence, Habits};
use crate::values::parse::DateOrder;

/// Names the columns by the values of one row. That row and those above it leave by `above`.
/// Its columns come from the data, so later nodes are checked when the run reaches them.
#[derive(Deserialize, JsonSchema)]
struct PromoteHeader {
    /// The row that holds the names, from 1.
    #[serde(default = "one::<u32>")]
    row: u32,
    /// Columns of text get the type that a file's reader would give the rows below, by the same rules.
    #[serde(default = "yes")]
    guess_types: bool,
    /// Whether the day or the month comes first in dates such as 03/04/2024.
    #[schemars(extend("advanced" = true, "when" = ["guess_types", true]))]
    date_order: Option<DateOrder>,
}

const ABOVE: &str = "above";

inventory::submit!(Declaration {
    name: "promote_header",
    title: "Promote Header",
    group: Group::Reshape,
    icon: "ARROW_LINE_UP",
    aliases: &[],
    search_words: "use first row as headers column names dynamic rename",
    inputs: Input::ONE,
    settings: Settings::of::<PromoteHeader>(),
    not_needed: &[],
    examples: &[Example {
        about: "Without the words above them, the amounts are numbers again.",
        given: &["a,b\nReport,\ncode,amount\n007,1.5\n008,2.25"],
        settings: "row = 2\n\n[nodes.sum]\nkind = \"aggregate\"\ninput = \"example\"\ncolumns = [{ operation = \"sum\", column = \"amount\" }]",
        gives: &[
            (MAIN, "code,amount\n007,1.5\n008,2.25"),
            (ABOVE, "a,b\nReport,\ncode,amount"),
            ("/sum", "sum_amount\n3.75")
        ],
    }],
});

impl PromoteHeader {
    fn typed(&self, context: &mut Context, name: &str, like: &Field, values: Values) -> PolarsResult<(Field, Values)> {
        if !self.guess_types || !values.kind.is_text() {
            return Ok((like.clone(), values));
        }
        let mut evidence = Evidence::default();
        values.texts()?.iter().flatten().for_each(|text| evidence.observe(text, Class::Bare));
        let guess = evidence.verdict(Habits { date_order: self.date_order, ..Habits::default() });
        if let Some(doubt) = guess.doubt.as_ref().filter(|doubt| doubt.is_ambiguous) {
            let advice = if doubt.setting == "date_order" { doubt.advice } else { "Convert it in a Data Conversion" };
            let message = format!("\"{name}\" stays text: {}. {advice}.", doubt.reason);
            context.report(Diagnostic::warning(message).at("guess_types"));
        }
        if guess.kind.is_text() {
            return Ok((like.clone(), values));
        }
        let cells: Vec<_> = values.texts()?.iter().map(|text| Some((text?, Class::Bare))).collect();
        let (typed, field) = (guess.read(cells.iter().copied())?, guess.field(name));
        Ok(if typed.faults.is_empty() { (field, typed.values) } else { (like.clone(), values) })
    }
}

impl Step for PromoteHeader {
    fn summary(&self) -> String {
        format!("row {}", self.row)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::new(ABOVE)]
    }

    /// A sample could suggest a type that later rows do not fit.
    fn needs_all_of(&self, _: &str) -> bool {
        self.guess_types
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([(self.row == 0, "row", "Rows are counted from 1.")])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, row) = (context.table("input")?, self.row as usize);
        context.output(ABOVE, Stream::of(input.head(row)));
        context.explain_output(Making::of(&[&context.input("input").frame]));
        if context.explains() {
            context.output(MAIN, Stream::empty(Schema::from_iter([Field::new(OTHERS, Type::Empty)])));
        }
        if context.is_check() {
            return Ok(());
        }
        if input.height() < row {
            let message = format!(
                "The input has {}, so there is no row {row} to take names from.",
                counted(input.height() as u64, "row")
            );
            return Err(Diagnostic::error(message).at("row"));
        }
        let below = Table { frame: input.frame.slice(row as i64, usize::MAX), schema: input.schema.clone() };
        let (mut schema, mut columns) = (Schema::default(), Vec::new());
        for (at, (field, names)) in input.schema.fields().zip(input.head(row).cells()?).enumerate() {
            let name = name_or_position(names.text(row - 1), at);
            let (like, values) = self.typed(context, &name, field, below.values(field)?)?;
            schema.add_like(&name, &like);
            columns.push(values);
        }
        context.output(MAIN, Stream::of(Table::of_columns(schema, columns)?));
        Ok(())
    }
}
