use crate::expression::Gift;
use crate::nodes::prelude::*;
use crate::nodes::{Counter, Outcome};
use crate::values::Scalar;

/// Counts the rows into a parameter, and passes them on. Any node that reads the parameter waits for the count,
/// unless it comes before this one.
#[derive(Deserialize, JsonSchema)]
struct RowCount {
    /// The parameter that gets the count. It must be an integer.
    #[schemars(title = "Count goes to", extend("vendor" = ["VariableName"]))]
    parameter: ParameterName,
}

inventory::submit!(Declaration {
    name: "row_count",
    title: "Row Count",
    group: Group::Check,
    icon: "HASH",
    aliases: &["Row Count"],
    search_words: "count records variable parameter number of rows",
    inputs: Input::ONE,
    settings: Settings::of::<RowCount>(),
    not_needed: &[],
    examples: &[Example {
        about: "A later node reads the count.",
        given: &["id\n7\n8"],
        settings: "parameter = \"rows\"\n\n[nodes.labelled]\nkind = \"derived_column\"\ninput = \"example\"\n\
                   columns = [{ name = \"of\", expression = \"@rows\" }]\n\n[parameters]\nrows = 0",
        gives: &[("/labelled", "id,of\n7,2\n8,2")],
    }],
});

impl Step for RowCount {
    fn summary(&self) -> String {
        if self.parameter.is_empty() { String::new() } else { format!("into @{}", &*self.parameter) }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let name = self.parameter.0.clone();
        if let Some(other) =
            context.starting_value(&name, "parameter").map(|value| value.kind).filter(|kind| *kind != Type::INTEGER)
        {
            context.refuse("parameter", format!("@{name} is {other}. Make its default a whole number, such as 0."))
        }
        let (mut input, rows) = (context.input("input"), Counter::default());
        input.frame = rows.counting(&input.frame);
        let gift = move || Ok(Gift::Parameter(name, Scalar::from(rows.get() as usize).column(Type::INTEGER)?));
        context.lowered.outcomes.push(Outcome::Gift(Box::new(gift)));
        context.output(MAIN, input);
        Ok(())
    }
}
