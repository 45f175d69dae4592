//! Settings and steps for the kinds that compare rows by their likeness.

use indexmap::IndexSet;
use polars::prelude::{IdxSize, PolarsResult};
use schemars::JsonSchema;
use serde::Deserialize;

use super::describing::texts_of;
use super::ordering::GroupKey;
use super::scores::Scoreboard;
use super::settings::{ColumnName, Literal, default_texts};
use crate::diagnostic::Diagnostic;
use crate::flow::{Rows, Space};
use crate::fuzzy::{DELIMITERS, Found, Index, Measure, Numerals, Record, Rule, Splitting};
use crate::nodes::{Basis, Context, columns_of};
use crate::values::keys::Comparison;
use crate::values::{Field, Table, Type, Values, parse};

/// What the fuzzy kinds have no use for.
pub const NOT_NEEDED: [(&[&str], &str); 2] = [
    (&["MaxMemoryUsage"], "The index is held in memory."),
    (
        &["FuzzyComparisonFlagsEx", "IgnoreKanaType", "IgnoreWidth"],
        "Kana, wide letters, ligatures and composed accents always compare as their plain forms.",
    ),
];

#[derive(Deserialize, JsonSchema)]
pub struct Comparing {
    /// What the column holds, or how to compare it.
    #[serde(default)]
    #[schemars(title = "Compare as", extend("vendor" = ["Objective", "Field Match Algorithm"], "own_line" = true))]
    measure: Measure,
    /// How much the column counts beside the others.
    #[serde(default = "usual_weight")]
    #[schemars(extend("advanced" = true))]
    weight: Literal,
    /// Rows that score less than this in this column do not match, whatever the others say.
    #[schemars(title = "At least", extend("vendor" = ["MinSimilarity"], "advanced" = true, "placeholder" = "Any score"))]
    min_similarity: Option<Literal>,
    /// Which numbers must be the same, so that 123 Main Street never matches 456 Main Street.
    #[schemars(title = "Same number", extend("vendor" = ["LeadingTrailingNumeralsSignificant"], "advanced" = true, "placeholder" = "Not needed"))]
    numerals: Option<Numerals>,
    /// Capitals differ from small letters.
    #[serde(default)]
    #[schemars(extend("vendor" = ["FuzzyComparisonFlags", "IgnoreCase"], "advanced" = true))]
    match_case: bool,
    /// Letters with accents differ from those without.
    #[serde(default)]
    #[schemars(extend("vendor" = ["IgnoreNonSpace"], "advanced" = true))]
    match_accents: bool,
}

default_texts!(usual_weight: Literal = "1");

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
pub struct Compared {
    /// The column to compare.
    #[schemars(extend("vendor" = ["ToBeCleaned"]))]
    pub column: ColumnName,
    #[serde(flatten)]
    pub how: Comparing,
}

#[derive(Deserialize, JsonSchema)]
pub struct Searching {
    /// The signs that part words. White space always does.
    #[serde(default = "delimiters")]
    #[schemars(extend("vendor" = ["Delimiters", "IgnoreSymbols"], "advanced" = true))]
    delimiters: String,
    /// Scores every pair, without the index. This is slow, and shows what the index misses.
    #[serde(default)]
    #[schemars(title = "Score every pair", extend("vendor" = ["Exhaustive"], "advanced" = true))]
    pub exhaustive: bool,
}

fn delimiters() -> String {
    DELIMITERS.to_owned()
}

/// A score from 0 to 1. Anything else is reported.
pub fn fraction(context: &mut Context, text: &str, property: &str) -> f32 {
    parse::float(text).filter(|score| (0.0..=1.0).contains(score)).map_or_else(
        || {
            context.refuse(property, "Give a score from 0 to 1, such as 0.8.");
            1.0
        },
        |score| score as f32,
    )
}

impl Comparing {
    /// `property` is the path of its record.
    pub fn rule(&self, context: &mut Context, searching: &Searching, property: &str) -> Rule {
        let weight =
            parse::float(&self.weight).filter(|weight| (0.001..=1000.0).contains(weight)).unwrap_or_else(|| {
                context.refuse(&format!("{property}.weight"), "Give a weight from 0.001 to 1000.");
                1.0
            });
        let Self { match_case, match_accents, .. } = *self;
        Rule {
            splitting: Splitting { delimiters: searching.delimiters.clone(), match_case, match_accents },
            least: self
                .min_similarity
                .as_ref()
                .map_or(0.0, |own| fraction(context, own, &format!("{property}.min_similarity"))),
            numerals: self.numerals,
            ..Rule::new(self.measure, weight as f32)
        }
    }
}

/// One for each row of the `texts`.
pub fn records(texts: &[Values], blocks: impl Iterator<Item = IdxSize>) -> PolarsResult<Vec<Record<'_>>> {
    let mut columns = texts.iter().map(|own| Ok(own.texts()?.iter())).collect::<PolarsResult<Vec<_>>>()?;
    Ok(blocks
        .map(|block| Record { block, texts: columns.iter_mut().map(|own| own.next().flatten()).collect() })
        .collect())
}

pub fn in_words(record: &Record) -> String {
    record.texts.iter().flatten().copied().collect::<Vec<_>>().join(" · ")
}

/// Scores as the floats that they are shown as.
pub fn score_column(scores: impl Iterator<Item = Option<f32>>) -> PolarsResult<Values> {
    Values::from_cells(Type::Float, scores.map(|score| Some((f64::from(score?) * 1e4).round() / 1e4)))
}

/// Rows that are compared with each other.
pub struct Crowd {
    pub table: Table,
    pub fields: Vec<Field>,
    pub rules: Vec<Rule>,
    pub keys: Vec<(Field, Comparison)>,
    pub texts: Vec<Values>,
}

impl Crowd {
    /// The columns that it compares, for lineage.
    pub fn bases(&self, input: &Rows) -> Vec<Basis> {
        columns_of(input, self.fields.iter().chain(self.keys.iter().map(|(field, _)| field)).map(|field| &field.name))
    }

    /// Of the node's `input`, which it holds. There is none if the node has errors.
    pub fn new(
        context: &mut Context,
        columns: &[Compared],
        equal: &[GroupKey],
        searching: &Searching,
    ) -> Result<Option<Self>, Diagnostic> {
        let (table, mut fields, mut rules) = (context.table("input")?, Vec::new(), Vec::new());
        for (at, compared) in columns.iter().enumerate() {
            fields.push(context.column(&table.schema, &compared.column, &format!("columns[{at}].column")));
            rules.push(compared.how.rule(context, searching, &format!("columns[{at}]")));
        }
        let keys = GroupKey::resolve(context, equal, &table.schema, "equal");
        let texts = (!context.has_errors()).then(|| texts_of(&table.frame, &fields)).transpose()?;
        Ok(texts.map(|texts| Self { table, fields, rules, keys, texts }))
    }
}

/// The different records among some rows, and what lies near each.
pub struct Neighbourhood<'a> {
    pub records: Vec<Record<'a>>,
    pub of_row: Vec<u32>,
    pub index: Index,
    /// Without the record itself, and the best first.
    pub neighbours: Vec<Vec<Found>>,
}

/// The different records, and the number of each row's. A row that `stands_apart` gets one of its own.
pub fn different<'a>(rows: Vec<Record<'a>>, stands_apart: impl Fn(usize) -> bool) -> (Vec<Record<'a>>, Vec<u32>) {
    let mut seen = IndexSet::<_, hashbrown::DefaultHashBuilder>::default();
    let numbers = rows
        .into_iter()
        .enumerate()
        .map(|(row, record)| seen.insert_full((record, stands_apart(row).then_some(row))).0 as u32);
    let numbers = numbers.collect();
    (seen.into_iter().map(|(record, _)| record).collect(), numbers)
}

impl<'a> Neighbourhood<'a> {
    pub fn new(
        (records, of_row): (Vec<Record<'a>>, Vec<u32>),
        rules: &[Rule],
        least: f32,
        searching: &Searching,
        space: &Space,
    ) -> Self {
        let index = Index::new(rules, &records);
        let neighbours = index.ask_each(&records, (searching.exhaustive, &|| space.is_stopped()), |searcher, own| {
            searcher.neighbours(least).into_iter().filter(|found| found.record as usize != own).collect()
        });
        Self { records, of_row, index, neighbours }
    }

    pub fn frequencies(&self) -> Vec<u32> {
        let mut counts = vec![0; self.records.len()];
        self.of_row.iter().for_each(|record| counts[*record as usize] += 1);
        counts
    }

    /// A record without any value is like no other, not even its own copies.
    pub fn is_blank(&self, record: u32) -> bool {
        !self.index.filled(record).any(|is_filled| is_filled)
    }

    /// The scores of some pairs of records, in all and in each column.
    pub fn scores(&self, pairs: &[[u32; 2]], space: &Space) -> Vec<(f32, Vec<Option<f32>>)> {
        let asked: Vec<Record> = pairs.iter().map(|[own, _]| self.records[*own as usize].clone()).collect();
        self.index.ask_each(&asked, (false, &|| space.is_stopped()), |searcher, at| searcher.scores(pairs[at][1]))
    }

    /// Shows the editor how near each different record is to the next.
    pub fn post_scores(&self, context: &mut Context) {
        let Some(board) = Scoreboard::of(context) else { return };
        for (record, near) in self.records.iter().zip(&self.neighbours) {
            let texts = || Some([record, &self.records[near.first()?.record as usize]].map(in_words));
            board.add(near.first().map_or(0.0, |found| found.score), texts);
        }
    }
}
