use hashbrown::{HashMap, HashSet};
use polars::prelude::IdxCa;

use crate::nodes::prelude::*;
use crate::text::english::{clauses, singulars};

const REFERENCE: &str = "reference";
const NO_MATCH: &str = "no_match";

/// Counts the terms of a list in each row's English text, and gives a row for each that it finds: the input's columns,
/// the `Term` and its `Frequency`. A singular term also finds its plural. Rows without any leave by `no_match`.
#[derive(Deserialize, JsonSchema)]
struct TermLookup {
    /// The column of text to search.
    #[schemars(title = "Search in")]
    column: ColumnName,
    /// The reference's column of terms.
    #[schemars(title = "Terms", extend("of" = "second", "vendor" = ["RefTermColumn"]))]
    term_column: ColumnName,
    /// The input's columns to pass on. If this is not set, all are.
    #[schemars(title = "Pass on", extend("vendor" = ["InputColumnType"]))]
    columns: Option<Vec<ColumnName>>,
    /// Of terms that start at the same word, the longest counts. Otherwise the shortest does, as in SSIS.
    #[serde(default)]
    #[schemars(title = "Prefer the longest term")]
    longest_first: bool,
    /// Letter case must be the same, except for a capital that starts a sentence.
    #[serde(default)]
    #[schemars(extend("vendor" = ["IsCaseSensitive"]))]
    match_case: bool,
}

inventory::submit!(Declaration {
    name: "term_lookup",
    title: "Term Lookup",
    group: Group::Quality,
    icon: "BOOK_OPEN_TEXT",
    aliases: &["Term Lookup"],
    search_words: "text mining keywords mentions count words search list",
    inputs: &[Input::new("input", "The rows with the text."), Input::new(REFERENCE, "The terms to look for.")],
    settings: Settings::of::<TermLookup>(),
    not_needed: &[
        (&["RefTermTable"], "The reference is a wire, from a database or any other source."),
        (&["CustomLineageID"], "A column passes on under its own name."),
    ],
    examples: &[Example {
        about: "A plural counts for its singular.",
        given: &["id,note\n1,Printers jam. The printer has no toner.\n2,All is well.", "word\nprinter\ntoner"],
        settings: "column = \"note\"\nterm_column = \"word\"\ncolumns = [\"id\"]",
        gives: &[(MAIN, "id,Term,Frequency\n1,printer,2\n1,toner,1"), (NO_MATCH, "id,note\n2,All is well.")],
    }],
});

/// A term's key is its words with spaces between them.
#[derive(Default)]
struct Glossary {
    spellings: HashMap<String, String>,
    /// The keys of the first words of longer terms.
    beginnings: HashSet<String>,
    /// Some term, such as Yahoo! Mail, looks like two sentences.
    has_sentences: bool,
    match_case: bool,
    longest_first: bool,
}

impl Glossary {
    /// Each word, with whether punctuation stands before it, and whether it starts a sentence.
    fn words(&self, text: &str) -> Vec<(String, bool, bool)> {
        let each = clauses(text).into_iter().flat_map(|(starts, words)| {
            words.into_iter().zip(0..).map(move |(word, at)| (word, at == 0, starts && at == 0))
        });
        each.map(|(word, is_apart, starts)| {
            (if self.match_case { word } else { word.to_lowercase() }, is_apart, starts)
        })
        .collect()
    }

    /// A term with punctuation inside, such as TCP/IP, needs some in the text too.
    fn extended(key: &str, word: &str, is_apart: bool) -> String {
        if key.is_empty() { word.to_owned() } else { format!("{key}{}{word}", if is_apart { "," } else { " " }) }
    }

    fn add(&mut self, term: &str) {
        let mut key = String::new();
        for (word, is_apart, starts_sentence) in self.words(term) {
            self.has_sentences |= starts_sentence && !key.is_empty();
            self.beginnings.insert(key.clone());
            key = Self::extended(&key, &word, is_apart);
        }
        self.spellings.entry(key).or_insert_with(|| term.to_owned());
    }

    /// The term that these words start with, and how many of them it has. `first` stands for the first.
    fn term_at(&self, first: &str, words: &[(String, bool, bool)]) -> Option<(&str, usize)> {
        let (mut key, mut found) = (String::new(), None);
        for (at, (word, is_apart, _)) in words
            .iter()
            .enumerate()
            .take_while(|(at, (_, _, starts_sentence))| *at == 0 || !starts_sentence || self.has_sentences)
        {
            let word = if at == 0 { first } else { word };
            let get = |word: &str| self.spellings.get(&Self::extended(&key, word, *is_apart));
            let term = get(word).or_else(|| singulars(word).iter().find_map(|singular| get(singular)));
            found = term.map(|term| (&**term, at + 1)).or(found);
            key = Self::extended(&key, word, *is_apart);
            if found.is_some() && !self.longest_first || !self.beginnings.contains(&key) {
                break;
            }
        }
        found
    }

    /// In the order in which they first occur.
    fn count_in(&self, text: &str) -> IndexMap<&str, i64> {
        let (words, mut counts, mut at) = (self.words(text), IndexMap::new(), 0);
        while let Some((word, _, starts_sentence)) = words.get(at) {
            let is_plain = || *starts_sentence && self.match_case && !word.chars().skip(1).any(char::is_uppercase);
            let found = self
                .term_at(word, &words[at..])
                .or_else(|| self.term_at(&is_plain().then(|| word.to_lowercase())?, &words[at..]));
            found.iter().for_each(|(term, _)| *counts.entry(*term).or_default() += 1);
            at += found.map_or(1, |(_, length)| length);
        }
        counts
    }
}

impl Step for TermLookup {
    fn summary(&self) -> String {
        format!("{} in {}", &*self.term_column, &*self.column)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::new(NO_MATCH)]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == REFERENCE
    }

    fn holds(&self, input: &str) -> bool {
        input == REFERENCE
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        const FOUND: [(&str, &str, Type); 2] =
            [("#term", "Term", Type::TEXT), ("#frequency", "Frequency", Type::INTEGER)];
        let (input, reference) = (context.input("input"), context.table(REFERENCE)?);
        let field = context.column(&input.schema, &self.column, "column");
        let terms = context.column(&reference.schema, &self.term_column, "term_column");
        let mut schema = self
            .columns
            .as_ref()
            .map_or(input.schema.clone(), |names| context.columns(&input.schema, names, "columns"));
        if context.has_errors() {
            return Ok(());
        }
        let mut glossary =
            Glossary { match_case: self.match_case, longest_first: self.longest_first, ..Glossary::default() };
        reference.values(&terms)?.shown()?.texts()?.iter().flatten().for_each(|term| glossary.add(term));
        let (mut layout, mut columns) = (input.schema.polars(), schema.columns());
        for (working, name, kind) in FOUND {
            layout.insert(working.into(), kind.polars());
            columns.push(plain_column(working).alias(physical_name(&schema.add(name, kind))));
        }
        let terms = columns_of(&context.input(REFERENCE).frame, [&terms.name]);
        let both = [columns_of(&input.frame, [&field.name]), terms].concat();
        let making = Making::of(&[&input.frame])
            .computing(FOUND.map(|own| own.0.into()), both.clone())
            .decided(How::Match, both);
        let frame = input.frame.reshaped(layout, move |batch| {
            let (texts, mut rows, mut found) = (Values::of(&batch, &field)?.shown()?, Vec::new(), Vec::new());
            for (text, row) in texts.texts()?.iter().zip(0..) {
                let counts = glossary.count_in(text.unwrap_or_default());
                found.extend(counts.is_empty().then_some(None));
                found.extend(counts.into_iter().map(Some));
                rows.resize(found.len(), row);
            }
            let terms = Values::from_cells(Type::TEXT, found.iter().map(|own| own.map(|(term, _)| term)))?;
            let counts = Values::from_cells(Type::INTEGER, found.iter().map(|own| own.map(|(_, count)| count)))?;
            batch
                .take(&IdxCa::from_vec(PlSmallStr::EMPTY, rows))?
                .hstack(&[terms.into_column(FOUND[0].0.into()), counts.into_column(FOUND[1].0.into())])
        });
        context.explain(&frame, making);
        let frame = context.divert(frame, NO_MATCH, plain_column(FOUND[0].0).is_null(), &input.schema);
        context.output(MAIN, Stream { frame: frame.select(columns), schema });
        Ok(())
    }
}
