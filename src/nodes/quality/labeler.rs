use std::ops::Range;

use crate::nodes::prelude::*;
use crate::nodes::support::describing::Describing;
use crate::nodes::support::dictionaries::{WITH_DICTIONARIES, takes_dictionaries};
use crate::nodes::support::finding::{Find, Finder, Finding, Run, tokens};

/// Describes the shape of a text, word by word or character by character. Count the shapes to find the odd ones.
#[derive(Deserialize, JsonSchema)]
struct Labeler {
    /// The column to describe.
    #[schemars(extend("vendor" = ["Field Mapping"]))]
    column: ColumnName,
    /// What gets a label.
    #[serde(default)]
    #[schemars(title = "Label each", extend("vendor" = ["Labeler Mode"]))]
    mode: Mode,
    /// What to find, and its label. The first step that matches wins. With no steps, the built-in labels are used.
    #[serde(default)]
    steps: Vec<LabelStep>,
    /// What no step has matched gets a built-in label too. Otherwise it is copied.
    #[serde(default)]
    #[schemars(title = "Built-in labels for the rest")]
    label_the_rest: bool,
    /// The name of the new column.
    #[schemars(extend("vendor" = ["Labeled Output"], "placeholder" = "The column's, and _label"))]
    name: Option<String>,
    /// A further column for the text of each token, with `|` between them.
    #[schemars(extend("vendor" = ["Tokenized Data"], "advanced" = true, "when" = ["mode", "tokens"], "placeholder" = "None"))]
    tokens_column: Option<String>,
    /// The signs that part tokens.
    #[serde(default = "space")]
    #[schemars(extend("vendor" = ["Delimiter"], "advanced" = true, "when" = ["mode", "tokens"]))]
    delimiters: String,
}

default_texts!(space: String = " ");

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    /// Each word or phrase. The built-in labels are WORD, NUMBER, EMAIL, URL, PHONE and DATE.
    #[default]
    #[schemars(title = "Word")]
    Tokens,
    /// Each character. The built-in labels are X for a letter, 9 for a digit and _ for a space.
    #[schemars(title = "Character")]
    Characters,
}

#[derive(Deserialize, JsonSchema)]
struct LabelStep {
    /// What stands for it. For characters, this is one character.
    #[schemars(extend("vendor" = ["Label"]))]
    label: Literal,
    /// What to find.
    #[serde(default)]
    find: Find,
    #[serde(flatten)]
    finding: Finding,
    /// The label is for all that is not found.
    #[serde(default)]
    #[schemars(title = "Label all else", extend("vendor" = ["Exclusive"], "advanced" = true))]
    exclusive: bool,
}

inventory::submit!(Declaration {
    name: "labeler",
    title: "Labeler",
    group: Group::Quality,
    icon: "TAG",
    aliases: &["Labeler"],
    search_words: "labeller shape pattern profile format classify tokens",
    inputs: WITH_DICTIONARIES,
    settings: Settings::of::<Labeler>(),
    not_needed: &[],
    examples: &[
        Example {
            about: "The built-in labels of words.",
            given: &["note\nAnn 42 a@b.io"],
            settings: "column = \"note\"",
            gives: &[(MAIN, "note,note_label\nAnn 42 a@b.io,WORD NUMBER EMAIL")],
        },
        Example {
            about: "The shape of a code.",
            given: &["code\nAB-12 c"],
            settings: "column = \"code\"\nmode = \"characters\"",
            gives: &[(MAIN, "code,code_label\nAB-12 c,XX-99_X")],
        }
    ],
});

struct Labelling {
    finder: Finder,
    label: String,
    is_exclusive: bool,
}

/// The labelled text, and its tokens.
fn by_tokens(text: &str, steps: &[Labelling], delimiters: &str) -> [String; 2] {
    let tokens = tokens(text, delimiters);
    let (mut are_free, mut labelled) = (vec![true; tokens.len()], Vec::<(Range<usize>, Option<&str>)>::new());
    for Labelling { finder, label, is_exclusive } in steps {
        let mut unmatched = are_free.clone();
        let mut spans: Vec<_> =
            finder.take_runs(text, &tokens, &mut unmatched).into_iter().map(|Run { span, .. }| span).collect();
        if *is_exclusive {
            spans = tokens
                .iter()
                .zip(&unmatched)
                .filter(|(_, is_unmatched)| **is_unmatched)
                .map(|(span, _)| span.clone())
                .collect();
        }
        are_free
            .iter_mut()
            .zip(unmatched)
            .for_each(|(is_free, is_unmatched)| *is_free &= is_unmatched != *is_exclusive);
        labelled.extend(spans.into_iter().map(|span| (span, Some(&**label))));
    }
    labelled.extend(tokens.into_iter().zip(are_free).filter(|(_, is_free)| *is_free).map(|(span, _)| (span, None)));
    labelled.sort_by_key(|(span, _)| span.start);
    let (mut result, mut end) = (String::new(), 0);
    for (span, label) in &labelled {
        result.extend([&text[end..span.start], label.unwrap_or(&text[span.clone()])]);
        end = span.end;
    }
    [result + &text[end..], labelled.into_iter().map(|(span, _)| &text[span]).collect::<Vec<_>>().join("|")]
}

fn by_characters(text: &str, steps: &[Labelling], labels_the_rest: bool) -> String {
    let mut labels = vec![None; text.len()];
    for Labelling { finder, label, is_exclusive } in steps {
        let mut is_found = vec![false; text.len()];
        finder.each(text).into_iter().for_each(|(span, _)| is_found[span].fill(true));
        let chosen = labels.iter_mut().zip(is_found).filter(|(_, is_found)| is_found != is_exclusive);
        chosen.for_each(|(own, _)| *own = own.or(label.chars().next()));
    }
    let built_in = |sign: char| {
        [(sign.is_alphabetic(), 'X'), (sign.is_numeric(), '9'), (sign.is_whitespace(), '_')]
            .into_iter()
            .find(|own| own.0 && labels_the_rest)
    };
    text.char_indices().map(|(at, sign)| labels[at].or(built_in(sign).map(|own| own.1)).unwrap_or(sign)).collect()
}

impl Step for Labeler {
    takes_dictionaries!();

    fn summary(&self) -> String {
        self.column.0.clone()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, mode, mut steps) = (context.input("input"), self.mode, Vec::new());
        let field = context.column(&input.schema, &self.column, "column");
        for (at, step) in self.steps.iter().enumerate() {
            if mode == Mode::Characters && step.label.chars().count() > 1 {
                context.refuse(&format!("steps[{at}].label"), "The label of a character is one character.");
            }
            let finder = step.finding.finder(context, step.find, false, &format!("steps[{at}]"))?;
            steps.push(Labelling { finder, label: step.label.0.clone(), is_exclusive: step.exclusive });
        }
        let labels_the_rest = self.label_the_rest || self.steps.is_empty();
        for (shape, _) in Find::SHAPES.into_iter().filter(|_| labels_the_rest && mode == Mode::Tokens) {
            let finder = Finding::default().finder(context, shape, false, "steps")?;
            steps.push(Labelling { finder, label: choice_name(shape).to_uppercase(), is_exclusive: false });
        }
        let (mut made, delimiters) =
            (Describing::new(input, vec![field]), crate::formats::text::unescaped(&self.delimiters));
        made.add(&self.name.clone().unwrap_or_else(|| format!("{}_label", &*self.column)), Type::TEXT);
        self.tokens_column.iter().filter(|_| mode == Mode::Tokens).for_each(|name| made.add(name, Type::TEXT));
        made.by_row(context, move |texts| match (texts[0], mode) {
            (None, _) => Vec::new(),
            (Some(text), Mode::Tokens) => by_tokens(text, &steps, &delimiters).map(Into::into).into(),
            (Some(text), Mode::Characters) => vec![by_characters(text, &steps, labels_the_rest).into()],
        });
        Ok(())
    }
}
