use crate::nodes::prelude::*;

/// Adds copies of columns, with the same types and values.
#[derive(Deserialize, JsonSchema)]
struct CopyColumn {
    /// The columns to copy. One can be copied several times.
    #[schemars(title = "Copy")]
    columns: Vec<Copied>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
struct Copied {
    /// The column to copy.
    #[schemars(extend("vendor" = ["copyColumnId"]))]
    column: ColumnName,
    /// The name of the copy. Without one, it is `Copy of` and the column's name.
    #[schemars(title = "As")]
    name: Option<String>,
}

inventory::submit!(Declaration {
    name: "copy_column",
    title: "Copy Column",
    group: Group::Columns,
    icon: "COPY",
    aliases: &["Copy Column"],
    search_words: "duplicate clone",
    inputs: Input::ONE,
    settings: Settings::of::<CopyColumn>(),
    not_needed: &[],
    examples: &[Example {
        about: "One copy has a name of its own.",
        given: &["code\n007"],
        settings: "columns = [\"code\", { column = \"code\", name = \"original\" }]",
        gives: &[(MAIN, "code,Copy of code,original\n007,007,007")],
    }],
});

impl Step for CopyColumn {
    fn summary(&self) -> String {
        listed(self.columns.iter().map(|copied| &*copied.column))
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let mut schema = input.schema.clone();
        let copy = |(at, copied): (usize, &Copied)| {
            let field = context.column(&input.schema, &copied.column, &format!("columns[{at}].column"));
            let name = copied.name.clone().unwrap_or_else(|| format!("Copy of {}", field.name));
            column(&field.name).alias(physical_name(&schema.add_like(&name, &field)))
        };
        let copies: Vec<Calc> = self.columns.iter().enumerate().map(copy).collect();
        context.output(MAIN, Stream::new(input.frame.with(copies), schema));
        Ok(())
    }
}
