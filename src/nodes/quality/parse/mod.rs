//! Parse: the words of one text, moved into columns by steps of the user's own or as the parts of a name.

mod names;

use crate::formats::text::unescaped;
use crate::nodes::prelude::*;
use crate::nodes::support::describing::{Describing, filled};
use crate::nodes::support::dictionaries::{WITH_DICTIONARIES, takes_dictionaries};
use crate::nodes::support::finding::{Find, Finder, Finding, tokens};
use crate::values::Scalar;

/// Moves the words of a text into columns: by dictionaries and patterns, or as the parts of a person's name.
/// What nothing takes goes to `Unparsed`.
#[derive(Deserialize, JsonSchema)]
struct Parse {
    /// The column to take apart.
    #[schemars(extend("vendor" = ["Field Mapping"]))]
    column: ColumnName,
    /// How to take it apart.
    #[serde(default)]
    #[schemars(title = "Parse", extend("vendor" = ["Parse Mode"]))]
    mode: Mode,
    /// What to find, in this order. What one step takes, later ones do not see.
    #[serde(default)]
    #[schemars(extend("when" = ["mode", "custom"]))]
    steps: Vec<ParseStep>,
    /// Each step has its own column for the matches that found no free column, in place of one `Overflow`.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Detailed Overflow"], "advanced" = true, "when" = ["mode", "custom"]))]
    detailed_overflow: bool,
    /// The signs that part words.
    #[serde(default = "space")]
    #[schemars(extend("vendor" = ["Input Delimiter"], "advanced" = true, "when" = ["mode", "custom"]))]
    delimiters: String,
    /// What stands between the words in `Overflow` and `Unparsed`.
    #[serde(default = "space")]
    #[schemars(extend("vendor" = ["Output Delimiter"], "advanced" = true, "when" = ["mode", "custom"], "offers" = SEPARATORS))]
    separator: String,
    #[serde(flatten)]
    names: names::Names,
    /// Goes before the name of each added column.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    prefix: String,
}

default_texts!(space: String = " ");

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    /// By the steps.
    #[default]
    #[schemars(title = "By steps")]
    Custom,
    /// Into Prefix, FirstName, MiddleName, FamilyName, Suffix and Nickname, with a Greeting and the name's Pattern.
    #[schemars(title = "A person's name")]
    PersonName,
}

#[derive(Deserialize, JsonSchema)]
struct ParseStep {
    /// What to find.
    #[serde(default)]
    find: Find,
    #[serde(flatten)]
    finding: Finding,
    /// The new columns. Each match takes the next that is free, or one for each group, if its pattern has several and there are enough.
    #[schemars(title = "Into columns", extend("vendor" = ["Outputs"]))]
    columns: Vec<String>,
    /// The column gets the valid value, in place of the text that was found.
    #[serde(default)]
    #[schemars(title = "Give the valid value", extend("vendor" = ["Standardize"], "own_line" = true, "when" = ["find", "values", "dictionary"]))]
    standardise: bool,
}

inventory::submit!(Declaration {
    name: "parse",
    title: "Parse",
    group: Group::Quality,
    icon: "PUZZLE_PIECE",
    aliases: &["Parse"],
    search_words: "extract tokens split full name first last surname title product description",
    inputs: WITH_DICTIONARIES,
    settings: Settings::of::<Parse>(),
    not_needed: &[],
    examples: &[
        Example {
            about: "The second colour finds no free column.",
            given: &["item\nred blue mug 250", "colours\nred\nblue"],
            settings: "column = \"item\"\nsteps = [\n    { find = \"dictionary\", dictionary = \"colours\", columns = [\"colour\"] },\n    \
                       { find = \"number\", columns = [\"size\"] },\n]",
            gives: &[(MAIN, "item,colour,size,Overflow,Unparsed\nred blue mug 250,red,250,blue,mug")],
        },
        Example {
            about: "A particle belongs to the family name.",
            given: &["who\nDr. Anna van Dijk"],
            settings: "column = \"who\"\nmode = \"person_name\"",
            gives: &[(
                MAIN,
                "who,Prefix,FirstName,MiddleName,FamilyName,Suffix,Nickname,Greeting,Pattern,Unparsed\n\
                 Dr. Anna van Dijk,Dr.,Anna,,van Dijk,,,Dr. van Dijk,Prefix FirstName FamilyName,"
            )],
        }
    ],
});

struct Taking {
    finder: Finder,
    columns: usize,
    gives_valid: bool,
}

impl Taking {
    /// What one match puts into columns.
    fn parts<'a>(&'a self, found: &'a str) -> Vec<&'a str> {
        match &self.finder {
            Finder::Pattern { whole, .. } if whole.captures_len() > 2 && self.columns >= whole.captures_len() - 1 => {
                let groups = whole.captures(found);
                groups
                    .iter()
                    .flat_map(|groups| groups.iter().skip(1))
                    .map(|group| group.map_or("", |group| group.as_str()))
                    .collect()
            }
            finder => vec![finder.whole(found).filter(|_| self.gives_valid).unwrap_or(found)],
        }
    }
}

struct Parser {
    steps: Vec<Taking>,
    delimiters: String,
    separator: String,
    is_detailed: bool,
}

impl Parser {
    fn parse(&self, text: &str) -> Vec<Scalar<'static>> {
        let tokens = tokens(text, &self.delimiters);
        let (mut are_free, mut values, mut overflows) = (vec![true; tokens.len()], Vec::new(), Vec::new());
        for step in &self.steps {
            let (mut taken, mut overflow) = (Vec::new(), Vec::new());
            for run in step.finder.take_runs(text, &tokens, &mut are_free) {
                let parts = step.parts(&text[run.span.clone()]);
                if taken.len() + parts.len() <= step.columns {
                    taken.extend(parts)
                } else {
                    overflow.push(&text[run.span])
                }
            }
            taken.resize(step.columns, "");
            values.extend(taken.into_iter().map(str::to_owned));
            overflows.push(overflow);
        }
        let overflows = if self.is_detailed { overflows } else { vec![overflows.concat()] };
        let rest =
            tokens.into_iter().zip(are_free).filter(|(_, is_free)| *is_free).map(|(span, _)| &text[span]).collect();
        values
            .into_iter()
            .chain(overflows.into_iter().chain([rest]).map(|words| words.join(&self.separator)))
            .map(filled)
            .collect()
    }
}

impl Step for Parse {
    takes_dictionaries!();

    fn summary(&self) -> String {
        self.column.0.clone()
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([(
            self.mode == Mode::Custom && self.steps.is_empty(),
            "steps",
            "Add a step, or parse a person's name.",
        )])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let field = context.column(&input.schema, &self.column, "column");
        let (mut made, mut steps) = (Describing::new(input, vec![field]), Vec::new());
        if self.mode == Mode::PersonName {
            return self.names.lower(context, made, &self.prefix);
        }
        for (at, step) in self.steps.iter().enumerate() {
            let finder = step.finding.finder(context, step.find, step.standardise, &format!("steps[{at}]"))?;
            steps.push(Taking { finder, columns: step.columns.len(), gives_valid: step.standardise });
            if step.columns.iter().any(String::is_empty) {
                context.refuse(&format!("steps[{at}].columns"), "Give each new column a name.");
            }
        }
        let own_overflow = |step: &ParseStep| format!("{}_Overflow", step.columns.first().map_or("", String::as_str));
        let overflows = if self.detailed_overflow {
            self.steps.iter().map(own_overflow).collect()
        } else {
            vec!["Overflow".to_owned()]
        };
        let names = self.steps.iter().flat_map(|step| &step.columns).chain(&overflows).map(String::as_str);
        names.chain(["Unparsed"]).for_each(|name| made.add(&format!("{}{name}", self.prefix), Type::TEXT));
        let parser = Parser {
            steps,
            delimiters: unescaped(&self.delimiters),
            separator: unescaped(&self.separator),
            is_detailed: self.detailed_overflow,
        };
        made.by_row(context, move |texts| texts[0].map(|text| parser.parse(text)).unwrap_or_default());
        Ok(())
    }
}
