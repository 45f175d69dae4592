//! The Fuzzy Lookup. Its reference is held and indexed, and its input streams past.

mod matcher;
mod stored;

use crate::fuzzy::Rule;
use crate::nodes::CacheUse;
use crate::nodes::prelude::*;
use crate::nodes::support::describing::texts_of;
use crate::nodes::support::likeness::*;
use crate::nodes::support::matching::{Key, KeyIndex, KeyPair};
use crate::nodes::support::memory::fingerprint;
use crate::nodes::support::pairing::route_misses;
use crate::nodes::support::scores::Scoreboard;
use crate::values::Table;
use matcher::Matcher;

const REFERENCE: &str = "reference";
const NO_MATCH: &str = "no_match";
const MISSED: &str = "#missed";
const MOST_MATCHES: u32 = 1000;

/// Adds columns to each row from the reference row that is most like it. `_Similarity` says how alike the two are, and
/// `_Confidence` also how far the runner-up is behind. A row with no match gets NULLs, and 0 for both.
#[derive(Deserialize, JsonSchema)]
struct FuzzyLookup {
    /// The columns that should be alike.
    #[schemars(title = "Should be alike")]
    on: Vec<FuzzyPair>,
    /// The least `_Similarity` of a match, from 0 to 1.
    #[serde(default = "any_score")]
    #[schemars(title = "Least similarity", extend("vendor" = ["MinSimilarity"], "editor" = "threshold"))]
    min_similarity: Literal,
    /// The columns that must be equal as well.
    #[serde(default)]
    #[schemars(title = "Must be equal", extend("vendor" = ["JoinType"]))]
    equal: Vec<KeyPair>,
    /// The reference's columns to add. If this is not set, all are.
    #[schemars(title = "Add columns", extend("of" = "second", "vendor" = ["CopyFromReferenceColumn"]))]
    columns: Option<Vec<Added>>,
    /// The most matches of one row, up to 1,000. Each makes a row, the best first.
    #[serde(default = "one::<u32>")]
    #[schemars(title = "Matches for each row", extend("vendor" = ["MaxOutputMatchesPerInput"]))]
    max_matches: u32,
    /// Rows with no match leave by the output `no_match`.
    #[serde(default)]
    #[schemars(title = "Send rows with no match to their own output")]
    redirect_no_match: bool,
    #[serde(flatten)]
    searching: Searching,
    /// The name of the score. That of each compared column is this, `_` and the column's name.
    #[serde(default = "similarity")]
    #[schemars(extend("vendor" = ["ColumnType"], "advanced" = true))]
    similarity_column: String,
    /// The name of the column that says how clear the match is.
    #[serde(default = "confidence")]
    #[schemars(extend("advanced" = true))]
    confidence_column: String,
    /// A file that keeps the reference and its index. The index is built again only when the reference or these settings
    /// change. With no reference wired, the file's is looked in.
    #[schemars(extend(
        "vendor" = ["MatchIndexName", "MatchIndexOptions", "CopyReferenceTable"], "section" = "Stored index", "placeholder" = "None"
    ))]
    index_file: Option<FileToKeep>,
}

default_texts!(any_score: Literal = "0", similarity: String = "_Similarity", confidence: String = "_Confidence");

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["left", "right"]))]
struct FuzzyPair {
    /// The column of the input.
    #[schemars(title = "Column")]
    left: ColumnName,
    /// The column of the reference that it is compared with.
    #[schemars(title = "Is like", extend("of" = "second", "vendor" = ["JoinToReferenceColumn"]))]
    right: ColumnName,
    #[serde(flatten)]
    how: Comparing,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
struct Added {
    /// The column of the reference.
    column: ColumnName,
    /// Its name in the output.
    #[schemars(title = "As", extend("placeholder" = "The same"))]
    name: Option<String>,
}

inventory::submit!(Declaration {
    name: "fuzzy_lookup",
    title: "Fuzzy Lookup",
    group: Group::Quality,
    icon: "TARGET",
    aliases: &["Fuzzy Lookup"],
    search_words: "approximate similar match join names typo misspelt spelling record linkage",
    inputs: &[Input::new("input", "The rows to find matches for."), Input::new(REFERENCE, "The rows to look in.")],
    settings: Settings::of::<FuzzyLookup>(),
    not_needed: &[
        NOT_NEEDED[0],
        NOT_NEEDED[1],
        (
            &["DropExistingMatchIndex", "WarmCaches"],
            "A stored index is read whole, and replaced when it no longer fits its reference."
        ),
        (
            &["ReferenceTableName", "ReferenceMetadataXML"],
            "The reference is a wire, from a database or any other source."
        ),
        (&["SourceInputColumnLineageId"], "All input columns pass through."),
    ],
    examples: &[Example {
        about: "A slip and another order of the words cost little.",
        given: &[
            "vendor\nNorthgate Timbr\nFreight Harbour\nQuill & Co",
            "code,name\nV1,Harbour Freight\nV2,Northgate Timber"
        ],
        settings: "on = [{ left = \"vendor\", right = \"name\" }]\ncolumns = [\"code\"]\nmin_similarity = 0.6",
        gives: &[(
            MAIN,
            "vendor,code,_Similarity,_Confidence,_Similarity_vendor\nNorthgate Timbr,V2,0.9052,0.9052,0.9052\n\
             Freight Harbour,V1,0.9631,0.9631,0.9631\nQuill & Co,,0,0,0"
        )],
    }],
});

impl FuzzyLookup {
    /// The reference's columns to add, each with its name in the output.
    fn added(&self, context: &mut Context, reference: &Schema) -> Vec<(Field, String)> {
        let Some(columns) = &self.columns else {
            return reference.fields().map(|own| (own.clone(), own.name.clone())).collect();
        };
        let each = |(at, Added { column, name }): (usize, &Added)| {
            (
                context.column(reference, column, &format!("columns[{at}].column")),
                name.clone().unwrap_or(column.0.clone()),
            )
        };
        columns.iter().enumerate().map(each).collect()
    }
}

impl Step for FuzzyLookup {
    fn summary(&self) -> String {
        self.on.iter().map(|pair| format!("{} like {}", &*pair.left, &*pair.right)).collect::<Vec<_>>().join(", ")
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::only_if(NO_MATCH, self.redirect_no_match, "redirect_no_match = true")]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == REFERENCE
    }

    fn holds(&self, input: &str) -> bool {
        input == REFERENCE
    }

    fn can_do_without(&self, input: &str) -> bool {
        input == REFERENCE && self.index_file.is_some()
    }

    fn cache(&self) -> Option<CacheUse<'_>> {
        Some(CacheUse { path: self.index_file.as_ref()?, input: REFERENCE, refresh: true, is_dynamic: false })
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, stored) = (context.input("input"), stored::Stored::open(context, self.index_file.as_deref())?);
        let reference: Table = stored.reference(context)?;
        let (mut fields, mut others, mut rules) = (Vec::new(), Vec::new(), Vec::new());
        for (at, pair) in self.on.iter().enumerate() {
            fields.push(context.column(&input.schema, &pair.left, &format!("on[{at}].left")));
            others.push(context.column(&reference.schema, &pair.right, &format!("on[{at}].right")));
            rules.push(Rule { is_one_way: true, ..pair.how.rule(context, &self.searching, &format!("on[{at}]")) });
        }
        let keys = Key::all(context, &self.equal, [&input.schema, &reference.schema], "equal");
        let (added, least) =
            (self.added(context, &reference.schema), fraction(context, &self.min_similarity, "min_similarity"));
        if !(1..=MOST_MATCHES).contains(&self.max_matches) {
            context.refuse("max_matches", "Give a number from 1 to 1,000.");
        }
        let mut schema = input.schema.clone();
        let mut names: Vec<String> = added.iter().map(|(field, name)| schema.add_like(name, field)).collect();
        let of_columns = fields.iter().map(|field| format!("{}_{}", self.similarity_column, field.name));
        let scores = [self.similarity_column.clone(), self.confidence_column.clone()].into_iter().chain(of_columns);
        names.extend(scores.map(|name| schema.add(&name, Type::Float)));
        if context.has_errors() {
            context.unused_output(MAIN, schema);
            context.unused_output(NO_MATCH, input.schema);
            return Ok(());
        }
        let known = match context.inputs.contains_key(REFERENCE) {
            true => context.input(REFERENCE).frame,
            false => context.outside_reference(reference.schema.clone()).frame,
        };
        let compared = [
            columns_of(&input.frame, fields.iter().map(|field| &field.name)),
            columns_of(&known, others.iter().map(|field| &field.name)),
            Key::bases(&keys, [&input.frame, &known]),
        ];
        let scores = names[added.len()..].iter().map(|name| physical_name(name));
        let mut making =
            Making::of(&[&input.frame]).computing(scores, compared.concat()).decided(How::Match, compared.concat());
        for ((field, _), name) in added.iter().zip(&names) {
            making.set(physical_name(name), How::Copied, columns_of(&known, [&field.name]));
        }
        let ((keys, blocks), texts) = (KeyIndex::new(keys, &reference, false)?, texts_of(&reference.frame, &others)?);
        let known = records(&texts, blocks.into_iter())?;
        let matcher = Matcher {
            index: stored.index(context, &reference, &rules, &known)?,
            twins: known.into_iter().enumerate().rev().map(|(row, record)| (fingerprint(record), row as u32)).collect(),
            added: added.iter().map(|(field, _)| reference.values(field)).collect::<PolarsResult<_>>()?,
            most: self.max_matches as usize,
            is_exhaustive: self.searching.exhaustive,
            board: Scoreboard::of(context),
            space: context.around.space.clone(),
            keys,
            fields,
            texts,
            least,
        };
        let (mut layout, names): (_, Vec<PlSmallStr>) =
            (schema.polars(), names.iter().map(|name| physical_name(name)).chain([MISSED.into()]).collect());
        layout.insert(MISSED.into(), Type::Boolean.polars());
        let frame = input.frame.reshaped(layout, move |batch| {
            let (rows, columns) = matcher.matches(&batch)?;
            let columns: Vec<_> =
                columns.into_iter().zip(&names).map(|(values, name)| values.into_column(name.clone())).collect();
            if rows.len() == batch.height() { batch } else { batch.take(&rows)? }.hstack(&columns)
        });
        context.explain(&frame, making);
        let frame = route_misses(
            context,
            frame,
            plain_column(MISSED),
            (NO_MATCH, self.redirect_no_match),
            input.schema,
            "min_similarity",
        );
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
