//! Cleanse: ordered changes to the texts of some columns.

mod change;

use crate::nodes::prelude::*;
use crate::nodes::support::describing::{Describing, filled};
use crate::nodes::support::dictionaries::{WITH_DICTIONARIES, takes_dictionaries};
use crate::nodes::support::finding::{Find, Finding};
use change::{Action, Change, Scope};

/// Tidies text in steps: spaces, letter case, and words to remove or replace. It can then merge columns into one.
#[derive(Deserialize, JsonSchema)]
struct Cleanse {
    /// The columns to cleanse.
    #[serde(default)]
    #[schemars(title = "Cleanse", extend("vendor" = ["Field Mapping", "Instance"]))]
    columns: Vec<Cleansed>,
    /// What to do, in this order. A step goes over the text once, so that a replacement is not replaced again.
    #[serde(default)]
    steps: Vec<CleanseStep>,
    /// New columns, each of several others as they are after the steps.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Merge Fields"], "section" = "Merge columns"))]
    merge: Vec<Merge>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
struct Cleansed {
    /// The column. Its result is text.
    column: ColumnName,
    /// A new column for the result. Without one, the column is changed in place.
    #[schemars(title = "As", extend("placeholder" = "In place"))]
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["action"]))]
struct CleanseStep {
    /// What the step does.
    #[schemars(extend("vendor" = ["Convert Case", "Remove Spaces", "Remove Values", "Replace Values"]))]
    action: Action,
    /// What to remove or replace.
    #[serde(default)]
    #[schemars(extend("when" = ["action", "remove", "replace"]))]
    find: Find,
    #[serde(flatten)]
    finding: Finding,
    /// What takes its place. In that of a pattern, `$1` is the first group and `$$` a dollar. With none, a dictionary's valid value does.
    #[schemars(extend("own_line" = true, "when" = ["action", "replace"], "placeholder" = "The valid value"))]
    with: Option<Literal>,
    /// Where in the text it must stand.
    #[serde(default)]
    #[schemars(title = "Where", extend("own_line" = true, "when" = ["action", "remove", "replace"]))]
    scope: Scope,
    /// Words that are all capitals, such as IBM, stay so.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Leave UPPERCASE Unchanged"], "own_line" = true, "when" = ["action", "lower", "title", "sentence", "toggle"]))]
    keep_capitals: bool,
    /// The step is for these of the columns only.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    only: Vec<ColumnName>,
}

#[derive(Deserialize, JsonSchema)]
struct Merge {
    /// The name of the new column.
    name: String,
    /// The columns to merge. Blank values are left out.
    columns: Vec<ColumnName>,
    /// What stands between the values.
    #[serde(default = "space")]
    #[schemars(extend("vendor" = ["Merge Delimiter"], "offers" = SEPARATORS))]
    separator: String,
}

default_texts!(space: String = " ");

inventory::submit!(Declaration {
    name: "cleanse",
    title: "Cleanse",
    group: Group::Quality,
    icon: "BROOM",
    aliases: &["Cleanse", "DQS Cleansing"],
    search_words: "clean tidy standardise standardize trim spaces proper case remove replace abbreviations dictionary merge",
    inputs: WITH_DICTIONARIES,
    settings: Settings::of::<Cleanse>(),
    not_needed: &[],
    examples: &[Example {
        about: "Spaces go, a dictionary spells out the variants, and each word gets a capital.",
        given: &["company\n\"  acme   ltd \"\nLtdesign co", "valid,short\nLimited,ltd\nCompany,co"],
        settings: "columns = [\"company\"]\nsteps = [\"spaces\", { action = \"replace\", find = \"dictionary\", dictionary = \"valid\" }, \"title\"]",
        gives: &[(MAIN, "company\nAcme Limited\nLtdesign Company")],
    }],
});

impl CleanseStep {
    fn change(&self, context: &mut Context, property: &str) -> Result<Change, Diagnostic> {
        let takes_valid = self.action == Action::Replace && self.with.is_none();
        if takes_valid && self.find != Find::Dictionary {
            context.refuse(&format!("{property}.with"), "Fill in what takes its place, or choose the action remove.");
        }
        let finds = matches!(self.action, Action::Remove | Action::Replace);
        let finder = finds.then(|| self.finding.finder(context, self.find, takes_valid, property)).transpose()?;
        let Self { action, scope, keep_capitals, .. } = *self;
        Ok(Change {
            action,
            finder,
            with: self.with.clone().map(|with| with.0),
            scope,
            keep_capitals: keep_capitals && action != Action::Upper,
        })
    }
}

impl Step for Cleanse {
    takes_dictionaries!();

    fn summary(&self) -> String {
        listed(self.columns.iter().map(|own| &*own.column).chain(self.merge.iter().map(|merge| &*merge.name)))
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([
            (
                self.columns.is_empty() && (self.merge.is_empty() || !self.steps.is_empty()),
                "columns",
                "Add a column to cleanse.",
            ),
            (self.steps.is_empty() && !self.columns.is_empty(), "steps", "Add a step."),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (mut made, mut changes, mut results) = (Describing::new(input.clone(), Vec::new()), Vec::new(), Vec::new());
        for (at, step) in self.steps.iter().enumerate() {
            changes.push(step.change(context, &format!("steps[{at}]"))?);
            if let Some(other) = step.only.iter().find(|name| self.columns.iter().all(|own| own.column != **name)) {
                context.refuse(
                    &format!("steps[{at}].only"),
                    format!("\"{}\" is not among the columns to cleanse.", &**other),
                );
            }
        }
        let mut steps_of = Vec::<Vec<usize>>::new();
        for (at, Cleansed { column, name }) in self.columns.iter().enumerate() {
            made.reads.push(context.column(&input.schema, column, &format!("columns[{at}].column")));
            match name.as_ref().filter(|name| **name != column.0) {
                Some(name) => made.add(name, Type::TEXT),
                None if made.replace(column, Type::TEXT) => {}
                None => {
                    context.refuse(&format!("columns[{at}]"), format!("\"{}\" is changed in place already.", &**column))
                }
            }
            results.push(name.as_deref().unwrap_or(column));
            steps_of.push(
                (0..changes.len())
                    .filter(|at| self.steps[*at].only.is_empty() || self.steps[*at].only.contains(column))
                    .collect(),
            );
            made.explain_last(&[at], steps_of[at].iter().map(|step| format!("steps[{step}]")));
        }
        // The places of its columns among the texts, of which the first are cleansed.
        let mut merges = Vec::<(Vec<usize>, String)>::new();
        for (at, merge) in self.merge.iter().enumerate() {
            let mut place = |name: &ColumnName| {
                results.iter().position(|result| **result == **name).unwrap_or_else(|| {
                    made.reads.push(context.column(&input.schema, name, &format!("merge[{at}].columns")));
                    made.reads.len() - 1
                })
            };
            merges.push((
                merge.columns.iter().map(&mut place).collect(),
                crate::formats::text::unescaped(&merge.separator),
            ));
            made.add(&merge.name, Type::TEXT);
            let steps = merges[at].0.iter().filter_map(|place| steps_of.get(*place)).flatten();
            made.explain_last(&merges[at].0, steps.map(|step| format!("steps[{step}]")));
        }
        made.by_row(context, move |texts| {
            let cleansed = |(text, steps): (&Option<&str>, &Vec<usize>)| {
                steps.iter().try_fold((*text)?.to_owned(), |text, at| changes[*at].apply(&text))
            };
            let cleansed: Vec<Option<String>> = texts.iter().zip(&steps_of).map(cleansed).collect();
            let merged = |(places, separator): &(Vec<usize>, String)| {
                let parts = places.iter().filter_map(|at| cleansed.get(*at).map_or(texts[*at], Option::as_deref));
                filled(parts.filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join(separator))
            };
            let merged: Vec<_> = merges.iter().map(merged).collect();
            cleansed.into_iter().map(Into::into).chain(merged).collect()
        });
        Ok(())
    }
}
