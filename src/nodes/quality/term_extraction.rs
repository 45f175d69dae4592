use std::sync::LazyLock;

use hashbrown::HashSet;
use rayon::prelude::*;
use regex::Regex;

use crate::nodes::prelude::*;
use crate::text::english::{Tag, clauses, singulars, tags};
use crate::values::Table;

const EXCLUSIONS: &str = "exclusions";

/// Finds the nouns and noun phrases in English text, and gives one row for each: its `Term` and `Score`.
#[derive(Deserialize, JsonSchema)]
struct TermExtraction {
    /// The column of English text.
    column: ColumnName,
    /// What counts as a term.
    #[serde(default)]
    #[schemars(title = "Extract", extend("vendor" = ["WordOrPhrase"]))]
    terms: Terms,
    /// What the score is.
    #[serde(default)]
    #[schemars(extend("vendor" = ["ScoreType"]))]
    score: Score,
    /// The fewest times that a term must occur.
    #[serde(default = "twice")]
    #[schemars(title = "Occurs at least", extend("vendor" = ["FrequencyThreshold"]))]
    min_frequency: u32,
    /// The most words of a phrase. A longer one counts by its last words.
    #[serde(default = "twelve")]
    #[schemars(title = "Most words", extend("vendor" = ["MaxLengthOfTerm"], "when" = ["terms", "phrases", "both"]))]
    max_words: u32,
    /// Method and method are different terms. A capital that only starts a sentence never counts.
    #[serde(default)]
    #[schemars(extend("vendor" = ["IsCaseSensitive"]))]
    match_case: bool,
    /// The column of `exclusions`. Every term that holds one of its values is left out.
    #[schemars(extend("of" = "second", "vendor" = ["OutTermColumn"], "placeholder" = "Its first"))]
    exclusion_column: Option<ColumnName>,
}

fn twice() -> u32 {
    2
}

fn twelve() -> u32 {
    12
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Terms {
    /// Single nouns.
    #[default]
    Nouns,
    /// Two or more nouns, adjectives and numbers in a row, with a noun among them.
    #[schemars(title = "Noun phrases")]
    Phrases,
    /// Nouns and noun phrases.
    Both,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Score {
    /// How often the term occurs.
    #[default]
    Frequency,
    /// That, times the natural logarithm of all rows over the rows that have the term.
    #[schemars(title = "TF-IDF")]
    Tfidf,
}

inventory::submit!(Declaration {
    name: "term_extraction",
    title: "Term Extraction",
    group: Group::Quality,
    icon: "HIGHLIGHTER",
    aliases: &["Term Extraction"],
    search_words: "text mining keywords nouns phrases word frequency tfidf topics",
    inputs: &[Input::new("input", "The rows with the text."), Input::new(EXCLUSIONS, "Terms to leave out.")],
    settings: Settings::of::<TermExtraction>(),
    not_needed: &[
        (&["NeedRefenceData", "OutTermTable"], "The exclusions are a wire, which may be left out."),
        (&["ErrorRowDisposition"], "No text can fail."),
    ],
    examples: &[Example {
        about: "A plural counts as its singular.",
        given: &["ticket\nThe laser printers jam.\nA laser printer has no toner."],
        settings: "column = \"ticket\"\nterms = \"both\"",
        gives: &[(MAIN, "Term,Score\nlaser,2\nprinter,2\nlaser printer,2")],
    }],
});

static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(?:[a-z]+://|www\.)\S+").expect("the pattern is valid"));

fn singular(word: &str) -> String {
    // AWS and iOS are names, but PCs are plurals.
    let is_name = word.ends_with('S') && (word.len() <= 4 || word.contains(char::is_lowercase));
    singulars(word).into_iter().next().filter(|_| !is_name && !word.ends_with("ics")).unwrap_or_else(|| word.to_owned())
}

/// A term so far.
struct Seen {
    spelling: String,
    count: i64,
    rows: usize,
    last_row: usize,
}

impl TermExtraction {
    /// Its key and its spelling. A name such as Windows is spelt as it stands.
    fn term(&self, before: &[(&String, Tag)], last: &str) -> [String; 2] {
        let (before, one) = (before.iter().map(|(word, _)| format!("{word} ")).collect::<String>(), singular(last));
        let is_name = last.starts_with(char::is_uppercase) && one.contains(char::is_lowercase);
        [self.key(&format!("{before}{one}")), before + if is_name { last } else { &one }]
    }

    fn terms_in(&self, text: &str) -> Vec<[String; 2]> {
        let mut terms = Vec::new();
        for (starts_sentence, mut words) in clauses(&ADDRESS.replace_all(text, ",")) {
            let tags = tags(&words, starts_sentence);
            let is_name = words[0].chars().skip(1).any(char::is_uppercase)
                || tags.get(1) == Some(&Tag::Noun) && words[1].starts_with(char::is_uppercase);
            if starts_sentence && !is_name {
                words[0] = words[0].to_lowercase();
            }
            let tagged: Vec<(&String, Tag)> = words.iter().zip(tags).collect();
            for run in tagged.split(|(_, tag)| !matches!(tag, Tag::Noun | Tag::Adjective | Tag::Number)) {
                let nouns = run.iter().filter(|(_, tag)| *tag == Tag::Noun && self.terms != Terms::Phrases);
                terms.extend(nouns.map(|(word, _)| self.term(&[], word)));
                let run = &run[..run.iter().rposition(|(_, tag)| *tag != Tag::Adjective).map_or(0, |last| last + 1)];
                let run = &run[run.len().saturating_sub(self.max_words as usize)..];
                if let [before @ .., (last, _)] = run
                    && self.terms != Terms::Nouns
                    && !before.is_empty()
                    && run.iter().any(|(_, tag)| *tag == Tag::Noun)
                {
                    terms.push(self.term(before, last));
                }
            }
        }
        terms
    }

    fn key(&self, term: &str) -> String {
        if self.match_case { term.to_owned() } else { term.to_lowercase() }
    }

    /// The words of a term as they are compared with an exclusion's.
    fn plain_words(&self, term: &str) -> Vec<String> {
        clauses(term).into_iter().flat_map(|(_, words)| words).map(|word| self.key(&singular(&word))).collect()
    }

    fn exclusions(&self, context: &mut Context) -> Result<HashSet<Vec<String>>, Diagnostic> {
        if !context.inputs.contains_key(EXCLUSIONS) {
            self.exclusion_column
                .iter()
                .for_each(|_| context.refuse("exclusion_column", "Wire a table to exclusions."));
            return Ok(HashSet::new());
        }
        let table = context.table(EXCLUSIONS)?;
        let named = self.exclusion_column.as_ref().map(|name| context.column(&table.schema, name, "exclusion_column"));
        let Some(field) = named.or(table.schema.fields().next().cloned()).filter(|_| !context.has_errors()) else {
            return Ok(HashSet::new());
        };
        context.consults(EXCLUSIONS, &table.schema, [&field]);
        Ok(table.values(&field)?.shown()?.texts()?.iter().flatten().map(|term| self.plain_words(term)).collect())
    }
}

impl Step for TermExtraction {
    fn summary(&self) -> String {
        self.column.0.clone()
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == EXCLUSIONS
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn can_do_without(&self, input: &str) -> bool {
        input == EXCLUSIONS
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (field, exclusions) = (context.column(&input.schema, &self.column, "column"), self.exclusions(context)?);
        let (mut all, mut rows) = (IndexMap::<String, Seen>::new(), 0);
        let take = |batch: DataFrame| {
            let texts = Values::of(&batch, &field)?.shown()?;
            let texts: Vec<&str> = texts.texts()?.iter().map(Option::unwrap_or_default).collect();
            for terms in texts.into_par_iter().map(|text| self.terms_in(text)).collect::<Vec<_>>() {
                rows += 1;
                for [key, spelling] in terms {
                    let seen = all.entry(key).or_insert(Seen { spelling, count: 0, rows: 0, last_row: 0 });
                    seen.count += 1;
                    seen.rows += usize::from(std::mem::replace(&mut seen.last_row, rows) != rows);
                }
            }
            Ok(())
        };
        (!context.has_errors())
            .then(|| input.frame.select([column(&field.name)]).for_each_batch(context.around.space, take))
            .transpose()?;
        let is_excluded = |words: Vec<String>| {
            (1..=words.len()).any(|length| words.windows(length).any(|part| exclusions.contains(part)))
        };
        all.retain(|_, seen| {
            seen.count >= self.min_frequency.into()
                && (exclusions.is_empty() || !is_excluded(self.plain_words(&seen.spelling)))
        });
        let scores = match self.score {
            Score::Frequency => Values::from_cells(Type::INTEGER, all.values().map(|seen| Some(seen.count)))?,
            Score::Tfidf => Values::from_cells(
                Type::Float,
                all.values().map(|seen| Some(seen.count as f64 * (rows as f64 / seen.rows as f64).ln())),
            )?,
        };
        let bases = [columns_of(&input.frame, [&field.name]), vec![Basis::Setting(EXCLUSIONS.to_owned())]].concat();
        let making =
            Making::of(&[]).computing(["Term", "Score"].map(physical_name), columns_of(&input.frame, [&field.name]));
        let schema = [Field::new("Term", Type::TEXT), Field::new("Score", scores.kind)].into_iter().collect();
        let terms = Values::from_cells(Type::TEXT, all.values().map(|seen| Some(&*seen.spelling)))?;
        context.output(MAIN, Stream::of(Table::of_columns(schema, vec![terms, scores])?));
        context.explain_output(making.decided(How::Filter, bases));
        Ok(())
    }
}
