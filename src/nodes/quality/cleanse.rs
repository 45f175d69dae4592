use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::nodes::prelude::*;
use crate::nodes::support::describing::{Describing, filled};
use crate::nodes::support::dictionaries::{WITH_DICTIONARIES, takes_dictionaries};
use crate::nodes::support::finding::{Find, Finder, Finding};
use crate::text::casing;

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

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Removes spaces at both ends, and makes one space of each run of white space.
    #[schemars(title = "Tidy spaces")]
    Spaces,
    /// Removes spaces at both ends.
    Trim,
    /// Removes spaces at the start.
    TrimStart,
    /// Removes spaces at the end.
    TrimEnd,
    /// CAPITALS.
    #[schemars(title = "UPPER CASE")]
    Upper,
    /// small letters.
    #[schemars(title = "lower case")]
    Lower,
    /// A Capital For Each Word.
    #[schemars(title = "Title Case")]
    Title,
    /// A capital for each sentence.
    #[schemars(title = "Sentence case")]
    Sentence,
    /// Capitals become small letters, and small letters capitals.
    #[schemars(title = "Toggle case")]
    Toggle,
    /// Removes what it finds. If nothing is left, the value is NULL.
    Remove,
    /// Replaces what it finds.
    Replace,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Scope {
    /// Every match counts.
    #[default]
    Anywhere,
    /// Only a match at the start.
    #[schemars(title = "At the start")]
    Start,
    /// Only a match at the end.
    #[schemars(title = "At the end")]
    End,
    /// Only a match that is the whole value.
    #[schemars(title = "The whole value")]
    Whole,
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
    aliases: &["Cleanse"],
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

static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(\$|[0-9])").expect("the pattern is valid"));

/// A step, ready to run.
struct Change {
    action: Action,
    finder: Option<Finder>,
    with: Option<String>,
    scope: Scope,
    keep_capitals: bool,
}

impl Change {
    fn apply(&self, text: &str) -> Option<String> {
        let recased = match self.action {
            Action::Spaces => return Some(casing::squeezed(text)),
            Action::Trim => return Some(text.trim().to_owned()),
            Action::TrimStart => return Some(text.trim_start().to_owned()),
            Action::TrimEnd => return Some(text.trim_end().to_owned()),
            Action::Remove | Action::Replace => return self.replaced(self.finder.as_ref()?, text),
            Action::Upper => text.to_uppercase(),
            Action::Lower => text.to_lowercase(),
            Action::Title => casing::title(text),
            Action::Sentence => casing::sentence(text),
            Action::Toggle => casing::toggled(text),
        };
        let words = text.split_inclusive(char::is_whitespace).zip(recased.split_inclusive(char::is_whitespace));
        Some(
            words.map(|(old, new)| if self.keep_capitals && casing::is_in_capitals(old) { old } else { new }).collect(),
        )
    }

    fn matches<'a>(&self, finder: &'a Finder, text: &'a str) -> Vec<(Range<usize>, &'a str)> {
        let inner = text.len() - text.trim_start().len()..text.trim_end().len();
        let mut all = match (self.scope, finder) {
            (Scope::Whole, _) => {
                return finder
                    .whole(text.trim())
                    .filter(|_| !inner.is_empty())
                    .map(|valid| (inner, valid))
                    .into_iter()
                    .collect();
            }
            (Scope::End, Finder::Phrases(phrases)) => phrases.each(text).collect(),
            (Scope::End, Finder::Pattern { at_end, .. }) => {
                let found = at_end.find(text).or_else(|| at_end.find(text.trim_end()));
                found.map(|found| (found.range(), found.as_str())).into_iter().collect()
            }
            _ => finder.each(text),
        };
        all.retain(|(span, _)| match self.scope {
            Scope::Start => span.start <= inner.start,
            Scope::End => span.end >= inner.end,
            _ => true,
        });
        all.truncate(if self.scope == Scope::Anywhere { usize::MAX } else { 1 });
        all
    }

    fn replaced(&self, finder: &Finder, text: &str) -> Option<String> {
        let (matches, mut result, mut end) = (self.matches(finder, text), String::new(), 0);
        for (span, valid) in &matches {
            result += &text[end.min(span.start)..span.start];
            end = span.end;
            match (self.action, &self.with, finder) {
                // A word takes one of its spaces with it.
                (Action::Remove, ..)
                    if text[end..].starts_with(' ') && (result.is_empty() || result.ends_with(' ')) =>
                {
                    end += 1
                }
                (Action::Remove, ..) if end == text.len() && result.ends_with(' ') => drop(result.pop()),
                (Action::Remove, ..) => {}
                (_, Some(with), Finder::Pattern { anywhere, whole, .. })
                    if anywhere.captures_len() > 1 || with.contains("$0") =>
                {
                    let found =
                        anywhere.captures_at(text, span.start).filter(|found| found.get_match().range() == *span);
                    let found = found.or_else(|| whole.captures(valid))?;
                    let group = |own: &Captures| {
                        own[1].parse().map_or("$", |group| found.get(group).map_or("", |group| group.as_str()))
                    };
                    result += &GROUP.replace_all(with, group);
                }
                (_, with, _) => result += with.as_deref().unwrap_or(valid),
            }
        }
        result += &text[end..];
        Some(result).filter(|result| matches.is_empty() || self.action == Action::Replace || !result.trim().is_empty())
    }
}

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
