use crate::nodes::Nest;
use crate::nodes::prelude::*;
use crate::nodes::support::faults::row_values;
use crate::nodes::support::nesting::{Repeating, pass_for_each};

/// Runs the nodes in it once for each row of its input, with some of the row's values as parameters. `@pass` counts the
/// passes from 1.
#[derive(Deserialize, JsonSchema)]
struct ForEachRow {
    /// The columns that the nodes in it can read as parameters.
    #[schemars(title = "Columns as parameters", extend("vendor" = ["ForEachVariableMapping"]))]
    columns: Vec<Given>,
    #[serde(flatten)]
    repeating: Repeating,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column", "parameter"]))]
struct Given {
    /// The column.
    #[schemars(extend("when" = ["position", null]))]
    column: Option<ColumnName>,
    /// The name of the parameter, which has the column's type.
    #[schemars(extend("placeholder" = "The column's name"))]
    parameter: Option<String>,
    /// The place of the column, counted from 1, in place of its name.
    #[schemars(extend("advanced" = true, "vendor" = ["ValueIndex"]))]
    position: Option<u32>,
}

inventory::submit!(Declaration {
    name: "for_each_row",
    title: "For Each Row",
    group: Group::Reuse,
    icon: "REPEAT",
    aliases: &["Foreach ADO Enumerator", "Foreach Item Enumerator"],
    search_words: "loop foreach iterate repeat batch record",
    inputs: &[Input::new("input", "The rows to make a pass for.")],
    settings: Settings::of::<ForEachRow>(),
    not_needed: &[(&["EnumType", "VarName"], "The rows come by a wire, not in a variable.")],
    examples: &[Example {
        about: "The output node gives the rows of all passes.",
        given: &["last\n1\n2"],
        settings: "columns = [\"last\"]\n\n[nodes.example.nodes.count]\nkind = \"number_range\"\nname = \"n\"\nfrom = 1\n\
                   expressions = { to = \"@last\" }\n\n[nodes.example.nodes.numbers]\nkind = \"output\"\ninput = \"count\"",
        gives: &[("numbers", "n\n1\n1\n2")],
    }],
});

impl ForEachRow {
    fn parameters(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|given| given.parameter.as_deref().or(given.column.as_deref()).unwrap_or_default())
    }
}

impl Step for ForEachRow {
    fn summary(&self) -> String {
        listed(self.parameters())
    }

    fn gap(&self) -> Option<Diagnostic> {
        self.columns.iter().enumerate().find_map(|(at, Given { column, parameter, position })| {
            let property = |name: &str| format!("columns[{at}].{name}");
            first_gap([
                (
                    position.is_none() && column.as_deref().is_none_or(str::is_empty),
                    &property("column"),
                    "Fill in the column.",
                ),
                (*position == Some(0), &property("position"), "Positions count from 1."),
                (column.is_none() && parameter.is_none(), &property("parameter"), "Fill in the name of the parameter."),
            ])
        })
    }

    fn holds(&self, input: &str) -> bool {
        input == "input"
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        let is_named_after_it =
            self.columns.iter().any(|given| given.parameter.is_none() && given.column.as_deref() == Some(column));
        if is_named_after_it { NameUse::AsValue } else { NameUse::Plain }
    }

    fn nest(&self) -> Option<Nest<'_>> {
        Some(Nest { gives: self.parameters().map(|name| (name, Type::Empty)).collect(), ..self.repeating.nest() })
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, mut schema, mut columns) = (context.input("input"), Schema::default(), Vec::new());
        for (at, (given, name)) in self.columns.iter().zip(self.parameters()).enumerate() {
            let field = match given.position {
                Some(position) => {
                    input.schema.fields().nth(position.saturating_sub(1) as usize).cloned().ok_or_else(|| {
                        let count = counted(input.schema.fields().len() as u64, "column");
                        Diagnostic::error(format!("The input has only {count}.")).at(format!("columns[{at}].position"))
                    })?
                }
                None => context.column(
                    &input.schema,
                    &given.column.clone().unwrap_or_default(),
                    &format!("columns[{at}].column"),
                ),
            };
            if schema.get(name).is_some() || name == crate::nodes::PASS {
                context.refuse(
                    &format!("columns[{at}].parameter"),
                    format!("The loop has a parameter \"{name}\" already. Choose another name."),
                );
            }
            columns.push(column(&field.name).alias(physical_name(&schema.add_like(name, &field))));
        }
        let frame = input.frame.select(columns);
        let rows = context.collect(Stream { frame: frame.clone(), schema })?;
        let shown = rows.clone();
        let describe = move |row| row_values(&shown.frame, shown.schema.fields(), row);
        pass_for_each(context, rows, self.parameters().map(str::to_owned).collect(), describe)?;
        context.explain_output(Making::of(&[&frame]));
        Ok(())
    }
}
