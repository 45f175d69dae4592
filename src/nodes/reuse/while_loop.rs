use crate::expression::Scope;
use crate::nodes::Nest;
use crate::nodes::prelude::*;
use crate::nodes::support::assigning::{Assignment, condition, constant, is_true};
use crate::nodes::support::nesting::{Repeating, show_nothing};
use crate::values::format::grouped;

/// Runs the nodes in it for as long as a condition on parameters is true. `@pass` counts the passes from 1, so
/// `@pass <= 12` makes twelve.
#[derive(Clone, Deserialize, JsonSchema)]
struct WhileLoop {
    /// It is tested before each pass. NULL ends the loop.
    #[schemars(title = "While", extend("vendor" = ["EvalExpression"], "of" = "nothing"))]
    condition: Expression,
    /// Sets parameters before the first pass.
    #[serde(default)]
    #[schemars(title = "At the start", extend("vendor" = ["InitExpression"], "of" = "nothing"))]
    start: Vec<Assignment>,
    /// Sets parameters after each pass.
    #[serde(default)]
    #[schemars(title = "After each pass", extend("vendor" = ["AssignExpression"], "of" = "nothing"))]
    next: Vec<Assignment>,
    /// A loop that would make more fails the run, in case its condition never ends it.
    #[serde(default = "ten_thousand")]
    #[schemars(extend("advanced" = true))]
    most_passes: u32,
    #[serde(flatten)]
    repeating: Repeating,
}

fn ten_thousand() -> u32 {
    10_000
}

inventory::submit!(Declaration {
    name: "while_loop",
    title: "While Loop",
    group: Group::Reuse,
    icon: "ARROWS_CLOCKWISE",
    aliases: &["For Loop Container"],
    search_words: "loop for until repeat iterate counter",
    inputs: &[],
    settings: Settings::of::<WhileLoop>(),
    not_needed: &[],
    examples: &[Example {
        about: "A parameter of the loop doubles after each pass.",
        given: &[],
        settings: "condition = \"@size < 5\"\nnext = [{ parameter = \"size\", expression = \"@size * 2\" }]\n\n\
                   [nodes.example.parameters]\nsize = 1\n\n[nodes.example.nodes.one]\nkind = \"number_range\"\nname = \"size\"\n\
                   expressions = { from = \"@size\", to = \"@size\" }\n\n[nodes.example.nodes.sizes]\nkind = \"output\"\ninput = \"one\"",
        gives: &[("sizes", "size\n1\n2\n4")],
    }],
});

impl WhileLoop {
    fn pass(&self, number: usize, scope: &mut Scope) -> Result<Option<String>, Diagnostic> {
        let (list, assignments) = if number == 1 { ("start", &self.start) } else { ("next", &self.next) };
        for (at, assignment) in assignments.iter().enumerate() {
            let set = constant(&assignment.expression, scope).and_then(|value| assignment.carry_out(&value, scope));
            set.map_err(|problem| problem.at(format!("{list}[{at}].expression")))?;
        }
        match is_true(&self.condition, scope).map_err(|problem| problem.at("condition"))? {
            true if number > self.most_passes as usize => {
                let most = grouped(self.most_passes.into());
                Err(Diagnostic::error(format!(
                    "The condition is still true after {most} passes. If that is meant, raise most_passes."
                ))
                .at("condition"))
            }
            goes_on => Ok(goes_on.then(String::new)),
        }
    }
}

impl Step for WhileLoop {
    fn summary(&self) -> String {
        self.condition.0.clone()
    }

    fn nest(&self) -> Option<Nest<'_>> {
        Some(self.repeating.nest())
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (scope, own) = (context.around.inner_scope, self.clone());
        condition(&self.condition, scope).err().into_iter().for_each(|problem| context.report(problem.at("condition")));
        for (list, assignments) in [("start", &self.start), ("next", &self.next)] {
            for (at, assignment) in assignments.iter().enumerate() {
                let property = format!("{list}[{at}]");
                assignment.check(context, &Schema::default(), scope, &property);
                let bases = vec![Basis::Setting(property)];
                context.tell(|told| told.parameters.push((assignment.parameter.0.clone(), How::Computed, bases)));
            }
        }
        context.lowered.passes = Some(Box::new(move |number, scope| own.pass(number, scope)));
        show_nothing(context);
        Ok(())
    }
}
