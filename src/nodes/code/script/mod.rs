//! Scripts in Rhai, which runs inside Flumen and can reach nothing else.

mod decimals;
mod limits;
mod rewriting;
mod running;
mod values;

use super::scripting::{NOT_NEEDED, Parts, Scripted};
use crate::nodes::prelude::*;
use crate::nodes::support::code_text::Language;
use running::Running;

/// Runs a script on the rows, in the built-in language Rhai. It can change rows, make them, route them, or write the
/// lines of a file. Variables from the start keep their values from row to row.
#[derive(Deserialize, JsonSchema)]
struct Script {
    #[serde(flatten)]
    parts: Parts,
    /// How many steps the start, one row or the end may take. More fail the run, so that no loop goes on for ever.
    #[serde(default = "ten_million")]
    #[schemars(title = "Most steps", extend("advanced" = true))]
    max_steps: u32,
}

fn ten_million() -> u32 {
    10_000_000
}

inventory::submit!(Declaration {
    name: "script",
    title: "Script",
    group: Group::Code,
    icon: "SCROLL",
    aliases: &["Script Component"],
    search_words: "code rhai custom program loop state generate rows",
    inputs: &[Input::new("input", "The rows to work on. A script that is a source needs none.")],
    settings: Settings::of::<Script>(),
    not_needed: NOT_NEEDED,
    examples: &[
        Example {
            about: "A variable keeps the balance, and a row that would overdraw it is set apart.",
            given: &["amount\n10.50\n-20.00\n-0.25"],
            settings: "start = \"let balance = 0;\"\nrow = '''\nif balance + row.amount < 0 { reject(\"not covered\"); }\n\
                       balance += row.amount;\nrow.balance = balance;\n'''\n\
                       columns = [{ name = \"balance\", type = \"decimal(9,2)\" }]\non_error = \"redirect\"",
            gives: &[
                (MAIN, "amount,balance\n10.50,10.50\n-0.25,10.25"),
                (
                    "errors",
                    "amount,ErrorCode,ErrorColumn,ErrorMessage\n-20.00,4,,\"not covered (line 1 of \"\"row\"\")\""
                ),
            ],
        },
        Example {
            about: "One row becomes several, and those without tags go to a second output.",
            given: &["id,tags\n1,red blue\n2,"],
            settings: "active = true\nrow = '''\nif row.tags == () { emit(\"untagged\", row); return; }\n\
                       for tag in row.tags.split(\" \") { emit(#{ id: row.id, tag: tag }); }\n'''\n\
                       columns = [{ name = \"id\", type = \"integer\" }, { name = \"tag\", type = \"text\" }]\n\
                       outputs = [{ name = \"untagged\", columns = [{ name = \"id\", type = \"integer\" }] }]",
            gives: &[(MAIN, "id,tag\n1,red\n1,blue"), ("untagged", "id\n2")],
        },
        Example {
            about: "A source emits its rows at the start.",
            given: &[""],
            settings: "start = '''\nlet debt = 1000.00;\nfor year in 1..=2 {\n    debt = round(debt * 1.035, 2);\n    emit(#{ year: year, debt: debt });\n}\n'''\n\
                       columns = [{ name = \"year\", type = \"integer\" }, { name = \"debt\", type = \"decimal(9,2)\" }]",
            gives: &[(MAIN, "year,debt\n1,1035.00\n2,1071.23")],
        },
    ],
});

impl Scripted for Script {
    fn parts(&self) -> &Parts {
        &self.parts
    }

    /// Mistakes are found here, so that they show even while the input's columns are not known.
    fn mistake(&self) -> Option<Diagnostic> {
        let steps = first_gap([(self.max_steps == 0, "max_steps", "A script takes at least one step.")]);
        steps.or_else(|| running::check(&self.parts.listing()).err())
    }

    fn lower_script(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let steps = self.max_steps;
        self.parts.lower(context, Language::Rhai, self.parts.listing(), move |contract, host| {
            Running::new(contract, host, steps)
        })
    }
}
