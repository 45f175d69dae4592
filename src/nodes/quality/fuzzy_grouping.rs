use polars::prelude::IdxCa;

use crate::fuzzy::clusters::{Link, leaders};
use crate::nodes::prelude::*;
use crate::nodes::support::likeness::*;
use crate::nodes::support::ordering::{GroupKey, group_numbers};
use crate::values::groups::first_rows;

/// Finds the rows that are likely to mean the same, and gives each the spelling of its group's most frequent row.
/// No row is removed: keep those where `_key_in == _key_out` to have one of each.
#[derive(Deserialize, JsonSchema)]
struct FuzzyGrouping {
    /// The columns that should be alike.
    #[schemars(title = "Should be alike")]
    columns: Vec<Compared>,
    /// The least score between a row and the row that stands for its group, from 0 to 1.
    #[serde(default = "usual_score")]
    #[schemars(title = "Least similarity", extend("vendor" = ["MinSimilarity"], "editor" = "threshold"))]
    min_similarity: Literal,
    /// The columns that must be equal within a group.
    #[serde(default)]
    #[schemars(title = "Must be equal", extend("vendor" = ["ExactFuzzy"]))]
    equal: Vec<GroupKey>,
    #[serde(flatten)]
    searching: Searching,
    /// The name of the row's number, from 1.
    #[serde(default = "key_in")]
    #[schemars(extend("vendor" = ["ColumnType"], "advanced" = true))]
    key_in_column: String,
    /// The name of the number of the row that stands for the group.
    #[serde(default = "key_out")]
    #[schemars(extend("advanced" = true))]
    key_out_column: String,
    /// The name of the score between the two.
    #[serde(default = "score")]
    #[schemars(extend("advanced" = true))]
    score_column: String,
    /// Goes after a column's name, for the value that the group's row has there.
    #[serde(default = "clean")]
    #[schemars(extend("advanced" = true))]
    clean_suffix: String,
    /// Goes before a column's name, for the score in that column.
    #[serde(default = "similarity")]
    #[schemars(extend("advanced" = true))]
    similarity_prefix: String,
}

default_texts!(usual_score: Literal = "0.8", key_in: String = "_key_in", key_out: String = "_key_out");
default_texts!(score: String = "_score", clean: String = "_clean", similarity: String = "_Similarity_");

inventory::submit!(Declaration {
    name: "fuzzy_grouping",
    title: "Fuzzy Grouping",
    group: Group::Quality,
    icon: "CIRCLES_THREE",
    aliases: &["Fuzzy Grouping"],
    search_words: "cluster similar spellings standardise standardize near duplicates variants",
    inputs: Input::ONE,
    settings: Settings::of::<FuzzyGrouping>(),
    not_needed: &[NOT_NEEDED[0], NOT_NEEDED[1], (&["InputID"], "All input columns pass through.")],
    examples: &[Example {
        about: "The most frequent spelling stands for its group.",
        given: &["city\nCopenhagn\nCopenhagen\nLima\nCopenhagen"],
        settings: "columns = [\"city\"]",
        gives: &[(
            MAIN,
            "city,_key_in,_key_out,_score,city_clean,_Similarity_city\nCopenhagn,1,2,0.8741,Copenhagen,0.8741\n\
             Copenhagen,2,2,1,Copenhagen,1\nLima,3,3,1,Lima,1\nCopenhagen,4,2,1,Copenhagen,1"
        )],
    }],
});

impl Step for FuzzyGrouping {
    fn summary(&self) -> String {
        listed(self.columns.iter().map(|compared| &*compared.column))
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let least = fraction(context, &self.min_similarity, "min_similarity");
        let Some(crowd) = Crowd::new(context, &self.columns, &self.equal, &self.searching)? else { return Ok(()) };
        let (space, mut table) = (context.around.space, crowd.table.clone());
        let rows = records(&crowd.texts, group_numbers(&table, &crowd.keys, false)?.into_iter())?;
        let near = Neighbourhood::new(different(rows, |_| false), &crowd.rules, least, &self.searching, space);
        near.post_scores(context);
        let leaders = leaders(&near.frequencies(), &Link::all(&near.neighbours, least));
        let scores = near.scores(&(0..).zip(&leaders).map(|(own, leader)| [own, *leader]).collect::<Vec<_>>(), space);
        space.check_stop()?;
        let (firsts, of_row) = (first_rows(&near.of_row), near.of_row.iter().map(|record| *record as usize));
        let leading = |(record, row): (usize, u32)| {
            if near.is_blank(record as u32) { row } else { firsts[leaders[record] as usize] }
        };
        let leading: Vec<u32> = of_row.clone().zip(0..).map(leading).collect();
        let numbers = |rows: &mut dyn Iterator<Item = u32>| {
            Values::from_cells(Type::INTEGER, rows.map(|row| Some(i64::from(row) + 1)))
        };
        table.add(&self.key_in_column, numbers(&mut (0..leading.len() as u32))?)?;
        table.add(&self.key_out_column, numbers(&mut leading.iter().copied())?)?;
        let score = |record: usize| Some(if leaders[record] as usize == record { 1.0 } else { scores[record].0 });
        table.add(&self.score_column, score_column(of_row.clone().map(score))?)?;
        let leading = IdxCa::from_vec(PlSmallStr::EMPTY, leading);
        for field in crowd.fields.iter().chain(crowd.keys.iter().map(|(field, _)| field)) {
            table.add(&format!("{}{}", field.name, self.clean_suffix), table.values(field)?.gather(&leading)?)?;
        }
        for (at, field) in crowd.fields.iter().enumerate() {
            let own = score_column(of_row.clone().map(|record| scores[record].1[at]))?;
            table.add(&format!("{}{}", self.similarity_prefix, field.name), own)?;
        }
        // The first new column only numbers the rows.
        let (input, found) =
            (context.input("input").frame, table.schema.names().skip(crowd.table.schema.fields().len() + 1));
        let making = Making::of(&[&input]).computing(found.map(physical_name), crowd.bases(&input));
        context.output(MAIN, Stream::of(table));
        context.explain_output(making);
        Ok(())
    }
}
