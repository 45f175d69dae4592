//! Deduplicate: links between rows, the clusters that they make, and the pairs that a person should look at.

mod cluster_ids;
mod decisions;
mod linking;

use polars::prelude::IdxCa;

use crate::fuzzy::clusters::Link;
use crate::nodes::CacheUse;
use crate::nodes::prelude::*;
use crate::nodes::support::likeness::*;
use crate::nodes::support::ordering::{GroupKey, group_numbers};
use crate::values::Table;
use decisions::{DecisionColumns, Decisions, Ids};
use linking::Linked;

const DECISIONS: &str = "decisions";
const REVIEW: &str = "review";

/// Puts the rows that mean the same person, company or address into one cluster, and removes none: a Consolidation then
/// makes one row of each. The doubtful pairs leave by `review`. Fill in their `decision`, and wire them to `decisions`.
#[derive(Deserialize, JsonSchema)]
struct Deduplicate {
    /// The columns that should be alike. One that is blank in either row, or says "unknown" or "n/a", does not count.
    #[schemars(title = "Should be alike", extend("vendor" = ["Field Mapping"]))]
    columns: Vec<Compared>,
    /// The least score that links two rows, from 0 to 1. Links chain.
    #[serde(default = "usual_score")]
    #[schemars(title = "Least similarity", extend("vendor" = ["Threshold"], "editor" = "threshold"))]
    min_similarity: Literal,
    /// Only rows that are equal in these columns are compared. A row that is blank in one stands alone.
    #[serde(default)]
    #[schemars(title = "Must be equal", extend("vendor" = ["GroupKey"]))]
    equal: Vec<GroupKey>,
    /// A column that identifies each row, also in later runs. Decisions and a cluster file need one.
    #[schemars(title = "Row id", extend("vendor" = ["SequenceId"], "placeholder" = "The row's number"))]
    id: Option<ColumnName>,
    /// A file that remembers each row's cluster, so that clusters keep their ids from run to run.
    #[schemars(title = "Keep cluster ids in", extend("placeholder" = "None: number them afresh"))]
    cluster_file: Option<FileToKeep>,
    #[serde(flatten)]
    searching: Searching,
    /// Goes before the name of each added column.
    #[serde(default = "prefix")]
    #[schemars(extend("advanced" = true))]
    prefix: String,
    /// The least score of a pair to review. If this is not set, it is 0.15 below `min_similarity`.
    #[schemars(extend("section" = "Review", "placeholder" = "0.15 below the least similarity"))]
    review_from: Option<Literal>,
    /// A link that scores this much needs no review. If this is not set, it is 0.05 above `min_similarity`.
    #[schemars(extend("section" = "Review", "placeholder" = "0.05 above the least similarity"))]
    review_to: Option<Literal>,
    #[serde(flatten)]
    decision_columns: DecisionColumns,
}

default_texts!(usual_score: Literal = "0.85", prefix: String = "Out_");

inventory::submit!(Declaration {
    name: "deduplicate",
    title: "Deduplicate",
    group: Group::Quality,
    icon: "USERS_THREE",
    aliases: &["Deduplicate"],
    search_words: "duplicates dedupe cluster match people customers companies addresses entity resolution master data",
    inputs: &[
        Input::new("input", "The rows to compare with each other."),
        Input::new(DECISIONS, "Pairs of ids that a person has judged: match or never."),
    ],
    settings: Settings::of::<Deduplicate>(),
    not_needed: &[
        (
            &["Identity Population", "Index Key"],
            "Rare words are found in the data itself, and all compared columns are indexed."
        ),
        (&["Consolidation", "Out_IsSurvivor"], "A Consolidation node follows, grouped by the cluster id."),
    ],
    examples: &[Example {
        about: "A nickname and another spelling of the number are the same person. A decision keeps two others apart.",
        given: &[
            "id,name,phone\n1,Robert Okafor,020 7946 0011\n2,Mr Bob Okafor,+44 20 7946 0011\n3,Li Wei,\n4,Wei Li,",
            "id_1,id_2,decision\n3,4,never"
        ],
        settings: "id = \"id\"\ncolumns = [{ column = \"name\", measure = \"person\" }, { column = \"phone\", measure = \"phone\" }]",
        gives: &[
            (
                MAIN,
                "id,name,phone,Out_ClusterId,Out_ClusterSize,Out_DriverId,Out_DriverScore,Out_LinkId,Out_LinkScore,Out_RowId\n\
                 1,Robert Okafor,020 7946 0011,1,2,1,1,2,0.9725,1\n2,Mr Bob Okafor,+44 20 7946 0011,1,2,1,0.9725,1,0.9725,2\n\
                 3,Li Wei,,2,1,3,1,3,1,3\n4,Wei Li,,3,1,4,1,4,1,4"
            ),
            (
                REVIEW,
                "id_1,id_2,decision,score,merged,name_1,name_2,phone_1,phone_2\n3,4,never,0.97,false,Li Wei,Wei Li,,"
            )
        ],
    }],
});

fn rows(rows: impl Iterator<Item = Option<u32>>) -> IdxCa {
    rows.collect()
}

impl Deduplicate {
    /// The least score of a pair to review, of a link, and of a link that needs no review.
    fn bounds(&self, context: &mut Context) -> [f32; 3] {
        let least = fraction(context, &self.min_similarity, "min_similarity");
        let mut bound = |text: &Option<Literal>, usual: f32, property| {
            text.as_ref().map_or(((least + usual) * 1e4).round() / 1e4, |text| fraction(context, text, property))
        };
        [bound(&self.review_from, -0.15, "review_from"), least, bound(&self.review_to, 0.05, "review_to")]
    }

    fn clustered(
        &self,
        context: &mut Context,
        crowd: &Crowd,
        near: &Neighbourhood,
        linked: &Linked,
        ids: &Ids,
    ) -> Result<Table, Diagnostic> {
        let (mut table, Linked { clusters, best_links, .. }) = (crowd.table.clone(), linked);
        let (mut sizes, mut drivers) = (vec![0_i64; clusters.len()], vec![None; clusters.len()]);
        for row in ids.ascending() {
            sizes[clusters[row as usize] as usize] += 1;
            drivers[clusters[row as usize] as usize].get_or_insert(row);
        }
        let drivers: Vec<u32> = clusters.iter().filter_map(|cluster| drivers[*cluster as usize]).collect();
        let led = (0..).zip(&drivers).filter(|(row, driver)| row != *driver);
        let pairs: Vec<_> = led.map(|(row, driver)| [row, *driver].map(|row| near.of_row[row as usize])).collect();
        let mut scores = near.scores(&pairs, context.around.space).into_iter().map(|(score, _)| score);
        let driver_scores =
            (0..).zip(&drivers).map(|(row, driver)| if row == *driver { Some(1.0) } else { scores.next() });
        let numbers = cluster_ids::assign(context, self.cluster_file.as_deref(), clusters, ids)?;
        let added = [
            (
                "ClusterId",
                Values::from_cells(Type::INTEGER, clusters.iter().map(|cluster| Some(numbers[*cluster as usize])))?,
            ),
            (
                "ClusterSize",
                Values::from_cells(Type::INTEGER, clusters.iter().map(|cluster| Some(sizes[*cluster as usize])))?,
            ),
            ("DriverId", ids.values.gather(&rows(drivers.iter().copied().map(Some)))?),
            ("DriverScore", score_column(driver_scores)?),
            ("LinkId", ids.values.gather(&rows(best_links.iter().map(|link| Some(link.record))))?),
            ("LinkScore", score_column(best_links.iter().map(|link| Some(link.score)))?),
            ("RowId", ids.values.clone()),
        ];
        added.into_iter().try_for_each(|(name, values)| table.add(&format!("{}{name}", self.prefix), values))?;
        Ok(table)
    }

    /// The doubtful pairs, and then all that are decided, so that one file can serve for both.
    fn review(
        &self,
        context: &Context,
        crowd: &Crowd,
        near: &Neighbourhood,
        linked: &Linked,
        ids: &Ids,
        decisions: &Decisions,
    ) -> Result<Table, Diagnostic> {
        let doubtful = linked.doubtful.iter().map(|Link { ends, .. }| ends.map(Some));
        let pairs: Vec<[Option<u32>; 2]> = doubtful.chain(decisions.pairs.iter().map(|pair| pair.rows)).collect();
        let both = pairs.iter().map(|[a, b]| Some([(*a)?, (*b)?]));
        let records: Vec<_> = both.clone().flatten().map(|rows| rows.map(|row| near.of_row[row as usize])).collect();
        let mut scores = near.scores(&records, context.around.space).into_iter().map(|(score, _)| score);
        let sides = [0, 1].map(|side| rows(pairs.iter().map(|pair| pair[side])));
        let id = |side: usize| {
            let open = ids.values.gather(&sides[side].slice(0, linked.doubtful.len()));
            Values::stacked(ids.values.kind, [open, Ok(decisions.ids[side].clone())].into_iter())
        };
        let words = linked.doubtful.iter().map(|_| None).chain(decisions.pairs.iter().map(|pair| Some(pair.word())));
        let is_merged = |[a, b]: [u32; 2]| linked.clusters[a as usize] == linked.clusters[b as usize];
        let mut table = Table { schema: Schema::default(), frame: DataFrame::empty_with_height(pairs.len()) };
        let [first, second, decision] = self.decision_columns.names();
        table.add(first, id(0)?)?;
        table.add(second, id(1)?)?;
        table.add(decision, Values::from_cells(Type::TEXT, words)?)?;
        table.add("score", score_column(both.clone().map(|rows| rows.and_then(|_| scores.next())))?)?;
        table.add("merged", Values::from_cells(Type::Boolean, both.map(|rows| rows.map(is_merged)))?)?;
        for (field, (rows, number)) in
            crowd.fields.iter().flat_map(|field| sides.iter().zip(1..).map(move |side| (field, side)))
        {
            table.add(&format!("{}_{number}", field.name), crowd.table.values(field)?.gather(rows)?)?;
        }
        Ok(table)
    }
}

impl Step for Deduplicate {
    fn summary(&self) -> String {
        listed(self.columns.iter().map(|compared| &*compared.column))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::new(REVIEW)]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == DECISIONS
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn can_do_without(&self, input: &str) -> bool {
        input == DECISIONS
    }

    fn cache(&self) -> Option<CacheUse<'_>> {
        Some(CacheUse { path: self.cluster_file.as_ref()?, input: "input", refresh: true, is_dynamic: true })
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (bounds, schema) = (self.bounds(context), context.input("input").schema);
        let id = self.id.as_ref().map(|name| context.column(&schema, name, "id"));
        if id.is_none() && (self.cluster_file.is_some() || context.inputs.contains_key(DECISIONS)) {
            context.refuse("id", "Choose the column that identifies a row. A row's number changes from run to run.");
        }
        let judged = self.decision_columns.resolve(context)?;
        let Some(mut crowd) = Crowd::new(context, &self.columns, &self.equal, &self.searching)? else { return Ok(()) };
        crowd.rules.iter_mut().for_each(|rule| rule.skips_blanks = true);
        let ids = Ids::new(&crowd.table, id.as_ref())?;
        let decisions = Decisions::new(context, judged, &ids)?;
        let judged: hashbrown::HashSet<u32> = decisions.pairs.iter().flat_map(|pair| pair.rows).flatten().collect();
        let rows = records(&crowd.texts, group_numbers(&crowd.table, &crowd.keys, true)?.into_iter())?;
        let (rows, space) = (different(rows, |row| judged.contains(&(row as u32))), context.around.space);
        let near = Neighbourhood::new(rows, &crowd.rules, bounds[0].min(bounds[1]), &self.searching, space);
        near.post_scores(context);
        let linked = Linked::new(&near, &decisions, &ids, bounds, space)?;
        let (clustered, review) = (
            self.clustered(context, &crowd, &near, &linked, &ids)?,
            self.review(context, &crowd, &near, &linked, &ids, &decisions)?,
        );
        space.check_stop()?;
        let input = context.input("input").frame;
        let ids = columns_of(&input, id.iter().map(|field| &field.name));
        let bases = [crowd.bases(&input), ids, vec![Basis::Setting(DECISIONS.to_owned())]].concat();
        let added = clustered.schema.names().skip(schema.fields().len()).map(physical_name);
        let of_clusters = Making::of(&[&input]).computing(added, bases.clone());
        let mut names: Vec<_> = review.schema.names().map(physical_name).collect();
        let shown = names.split_off(names.len() - 2 * crowd.fields.len());
        let mut of_review = Making::of(&[]).computing(names, bases.clone()).decided(How::Match, bases);
        for (name, field) in shown.into_iter().zip(crowd.fields.iter().flat_map(|field| [field; 2])) {
            of_review.set(name, How::Copied, columns_of(&input, [&field.name]));
        }
        context.output(MAIN, Stream::of(clustered));
        context.explain_output(of_clusters);
        context.output(REVIEW, Stream::of(review));
        context.explain_output(of_review);
        Ok(())
    }
}
