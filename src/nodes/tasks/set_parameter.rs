use crate::expression::{Gift, read_parameters};
use crate::nodes::Outcome;
use crate::nodes::prelude::*;
use crate::nodes::support::assigning::{Assignment, compiled, faultless};
use crate::values::Table;

/// Sets parameters for the rest of the run, from other parameters or from the one row of its input. Any node that
/// reads one waits for it, unless it comes before this one. Its own row shows the new values.
#[derive(Deserialize, JsonSchema)]
struct SetParameter {
    /// The parameters and their values, from the top.
    #[schemars(extend("vendor" = ["Expression"]))]
    values: Vec<Assignment>,
}

inventory::submit!(Declaration {
    name: "set_parameter",
    title: "Set Parameter",
    group: Group::Tasks,
    icon: "AT",
    aliases: &["Expression Task"],
    search_words: "assign variable value let compute",
    inputs: &[Input::new(
        "input",
        "At most one row, whose columns the expressions can read. With no row they are NULL."
    )],
    settings: Settings::of::<SetParameter>(),
    not_needed: &[],
    examples: &[Example {
        about: "A later node reads the value.",
        given: &["total\n40"],
        settings: "values = [{ parameter = \"limit\", expression = \"total + 2\" }]\n\n[nodes.answer]\nkind = \"number_range\"\nname = \"n\"\n\
                   expressions = { from = \"@limit\", to = \"@limit\" }\n\n[parameters]\nlimit = 0",
        gives: &[(MAIN, "limit\n42"), ("/answer", "n\n42")],
    }],
});

impl Step for SetParameter {
    fn summary(&self) -> String {
        let each: Vec<String> =
            self.values.iter().map(|own| format!("@{} = {}", &*own.parameter, &*own.expression)).collect();
        each.join(", ")
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn needs_all_of(&self, _: &str) -> bool {
        true
    }

    fn can_do_without(&self, _: &str) -> bool {
        true
    }

    fn reads_what_it_sets(&self) -> bool {
        true
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, mut scope) = (context.input("input"), context.around.scope.clone());
        for (at, assignment) in self.values.iter().enumerate() {
            assignment.check(context, &input.schema, &scope, &format!("values[{at}]"));
        }
        if context.has_errors() {
            return Ok(());
        }
        let Table { schema, frame } = context.table("input")?;
        let row = match frame.height() {
            0 => DataFrame::full_null(&schema.polars(), 1),
            1 => frame,
            rows => {
                let rows = counted(rows as u64, "row");
                return Err(Diagnostic::error(format!(
                    "It takes one row, but {rows} come. Put an Aggregate or a Rank before it."
                ))
                .at("input"));
            }
        };
        let (mut set, mut making) = (IndexMap::new(), Making::of(&[]));
        for (at, assignment) in self.values.iter().enumerate() {
            let formula = compiled(&assignment.expression, &schema, &scope)?;
            let (name, mut bases) = (&assignment.parameter.0, columns_of(&input.frame, formula.columns()));
            let above = read_parameters(&assignment.expression).into_iter().filter(|(own, _)| set.contains_key(own));
            bases.extend(above.map(|(own, _)| Basis::Output(own)).chain([Basis::Setting(format!("values[{at}]"))]));
            making.set(physical_name(name), How::Computed, bases);
            context.tell(|told| told.parameters.push((name.clone(), How::Copied, vec![Basis::Output(name.clone())])));
            let value = if context.is_check() {
                Ok(Values::nulls(formula.kind(), 1))
            } else {
                faultless(formula.evaluate(&row)?)
            };
            let value = value.and_then(|value| assignment.carry_out(&value, &mut scope));
            set.insert(
                assignment.parameter.0.clone(),
                value.map_err(|problem| problem.at(format!("values[{at}].expression")))?,
            );
        }
        let schema = set.iter().map(|(name, value)| Field::new(name, value.kind)).collect();
        context.output(MAIN, Stream::of(Table::of_columns(schema, set.values().cloned().collect())?));
        context.explain_output(making);
        context
            .lowered
            .outcomes
            .extend(set.into_iter().map(|(name, value)| Outcome::Gift(Box::new(|| Ok(Gift::Parameter(name, value))))));
        Ok(())
    }
}
