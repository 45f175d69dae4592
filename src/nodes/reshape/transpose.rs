use polars::prelude::{IdxCa, IdxSize};

use crate::nodes::prelude::*;
use crate::nodes::support::headings::{MOST_COLUMNS, name_or_position};
use crate::nodes::support::uniting::{conform, mixed_columns, united};
use crate::values::Table;
use crate::values::format::{Cells, grouped};

/// Swaps rows and columns. Its columns come from the data, so later nodes are checked when the run reaches them.
#[derive(Deserialize, JsonSchema)]
struct Transpose {
    /// The column whose values name the new columns. Without one, they are `column_1`, `column_2` and so on.
    #[schemars(title = "New names from")]
    header: Option<ColumnName>,
    /// The first column of the result, which holds the old names.
    #[serde(default = "name")]
    #[schemars(title = "Old names go to")]
    name: String,
}

default_texts!(name: String = "name");

inventory::submit!(Declaration {
    name: "transpose",
    title: "Transpose",
    group: Group::Reshape,
    icon: "FLIP_HORIZONTAL",
    aliases: &[],
    search_words: "flip rotate swap rows columns",
    inputs: Input::ONE,
    settings: Settings::of::<Transpose>(),
    not_needed: &[],
    examples: &[Example {
        about: "The years become rows.",
        given: &["line,2023,2024\nsales,10,12\ncosts,7,8"],
        settings: "header = \"line\"\nname = \"year\"",
        gives: &[(MAIN, "year,sales,costs\n2023,10,7\n2024,12,8")],
    }],
});

impl Step for Transpose {
    fn use_of_name(&self, column: &str) -> NameUse {
        if self.header.as_deref() == Some(column) { NameUse::Plain } else { NameUse::AsValue }
    }

    fn summary(&self) -> String {
        self.header.as_deref().map(|name| format!("named by {name}")).unwrap_or_default()
    }

    fn needs_all_of(&self, _: &str) -> bool {
        true
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.table("input")?;
        let header = self.header.as_ref().map(|name| context.column(&input.schema, name, "header"));
        let turned = || input.schema.fields().filter(|field| header.as_ref() != Some(field));
        let like = united(context, turned(), "header", mixed_columns);
        let height = input.height();
        if context.explains() {
            let rows = context.input("input").frame;
            let making = Making::of(&[]).computing([physical_name(OTHERS)], columns_of(&rows, input.schema.names()));
            let schema = [&*self.name, OTHERS].map(|name| Field::new(name, Type::Empty)).into_iter().collect();
            context.output(MAIN, Stream::empty(schema));
            context.explain_output(making);
        }
        if context.is_check() || context.has_errors() {
            return Ok(());
        }
        if height > MOST_COLUMNS {
            let (rows, most) = (grouped(height as u64), grouped(MOST_COLUMNS as u64));
            return Err(Diagnostic::error(format!("The input has {rows} rows, and a table can have {most} columns."))
                .at("input"));
        }
        let turned: Schema = turned().map(|field| Field::new(&field.name, like.kind)).collect();
        let frame = conform(context, &Stream::of(input.clone()), &turned, "input");
        let values = context.collect(Stream::new(frame, turned.clone()))?;
        let stack = Values::stacked(like.kind, turned.fields().map(|field| values.values(field)))?;
        let names = header.map(|field| Cells::new(&input.values(&field)?)).transpose()?;
        let (mut schema, mut columns) =
            (Schema::default(), vec![Values::from_cells(Type::TEXT, turned.names().map(Some))?]);
        schema.add(&self.name, Type::TEXT);
        for row in 0..height {
            schema.add_like(&name_or_position(names.as_ref().and_then(|names| names.text(row)), row), &like);
            let cells: IdxCa = (0..turned.fields().len()).map(|at| Some((at * height + row) as IdxSize)).collect();
            columns.push(stack.gather(&cells)?);
        }
        context.output(MAIN, Stream::of(Table::of_columns(schema, columns)?));
        Ok(())
    }
}
