//! SQL over a node's inputs. `sqlparser` reads it, Flumen's expressions compute its values, and `flow` moves its rows.

mod calls;
mod joins;
mod planner;
mod query;
mod reading;
mod relation;
mod select;
mod subqueries;
mod terms;
mod totals;
mod windows;

use std::ops::ControlFlow;

use crate::nodes::prelude::*;
use crate::nodes::support::code_text::mentions;
use crate::spelling::suggest;
use planner::Planner;
use reading::Sort;
use relation::Outer;

/// Answers a SQL `SELECT` over its inputs, with no database. Each input is a table that has its node's name.
/// Values follow the rules of expressions, so nothing wraps or rounds unseen.
#[derive(Deserialize, JsonSchema)]
struct SqlQuery {
    /// One `SELECT`. `@name` reads a parameter.
    #[schemars(extend("editor" = "code"))]
    query: Lines,
    /// Names for inputs, in place of those of their nodes.
    #[serde(default)]
    #[schemars(title = "Tables", extend("section" = "Other names for the inputs"))]
    names: Vec<Named>,
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// The input, as `inputs` has it.
    input: String,
    /// What the query calls it.
    name: String,
}

inventory::submit!(Declaration {
    name: "sql_query",
    title: "SQL Query",
    group: Group::Code,
    icon: "FILE_SQL",
    aliases: &[],
    search_words: "select from where join group by window subquery",
    inputs: &[Input { name: "inputs", help: "The tables that the query reads.", many: true }],
    settings: Settings::of::<SqlQuery>(),
    not_needed: &[],
    examples: &[Example {
        about: "A customer without orders keeps a row, and the sum is exact.",
        given: &["id,name\n1,Ana\n2,Bo", "customer,amount\n1,0.10\n1,0.20"],
        settings: "names = [{ input = \"given_1\", name = \"customers\" }, { input = \"given_2\", name = \"orders\" }]\nquery = '''\n\
                   SELECT c.name, COUNT(o.amount) AS orders, SUM(o.amount) AS spent\n\
                   FROM customers c LEFT JOIN orders o ON o.customer = c.id\nGROUP BY c.name\n'''",
        gives: &[(MAIN, "name,orders,spent\nAna,2,0.30\nBo,0,")],
    }],
});

impl SqlQuery {
    /// An entry goes by its input's name and not by its place, so that no change of wires gives it another table.
    fn tables(&self, context: &mut Context) -> Vec<(String, Stream)> {
        let wires = context.wire_names.clone();
        for (at, Named { input, name }) in self.names.iter().enumerate() {
            let is_kept = |wire: &&String| self.names.iter().all(|own| own.input != **wire);
            let mut others = wires.iter().filter(is_kept).chain(self.names[..at].iter().map(|own| &own.name));
            if !wires.contains(input) {
                let message =
                    format!("No input is called \"{input}\".{}", suggest(input, wires.iter().map(String::as_str)));
                context.refuse(&format!("names[{at}].input"), message);
            } else if others.any(|other| other.to_lowercase() == name.to_lowercase()) {
                context.refuse(&format!("names[{at}].name"), format!("Another table is called \"{name}\" already."));
            }
        }
        let each = wires.iter().zip(context.inputs.get("inputs").into_iter().flatten()).flat_map(|(wire, rows)| {
            let names: Vec<&String> = self.names.iter().filter(|own| own.input == *wire).map(|own| &own.name).collect();
            if names.is_empty() { vec![wire] } else { names }.into_iter().map(|name| (name.clone(), rows.clone()))
        });
        each.collect()
    }
}

impl Step for SqlQuery {
    fn summary(&self) -> String {
        crate::nodes::support::database::gist(&self.query)
    }

    /// Where tables meet, a sample would show false misses.
    fn needs_all_of(&self, _: &str) -> bool {
        let mut count = 0;
        let counted = reading::with(&self.query, |query| {
            Ok(sqlparser::ast::visit_relations(query, |_| {
                count += 1;
                if count > 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            }))
        });
        counted.is_ok_and(|flow| flow.is_break())
    }

    fn gap(&self) -> Option<Diagnostic> {
        let problem = reading::with(&self.query, |_| Ok(())).err().filter(|_| !self.query.is_empty());
        problem.map(|problem| problem.diagnostic(&self.query))
    }

    fn may_read(&self, parameter: &str) -> bool {
        self.query.match_indices(parameter).any(|(at, _)| self.query[..at].ends_with(['@', '[', ':']))
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        if mentions(&self.query, column) || mentions(&self.query, "natural") { NameUse::Sought } else { NameUse::Plain }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let tables = self.tables(context);
        if context.has_errors() {
            return Ok(());
        }
        let mut planner = Planner::new(context, &self.query, tables);
        match reading::with(&self.query, |query| planner.query(query, &Outer::default())) {
            Ok(result) => context.output(MAIN, result.named()),
            Err(problem) if problem.sort == Sort::OfTypes => {
                context.lowered.type_problems.push(problem.diagnostic(&self.query))
            }
            Err(problem) => context.report(problem.diagnostic(&self.query)),
        }
        Ok(())
    }
}
