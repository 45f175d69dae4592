use polars::prelude::{JoinType, PlSmallStr, SortMultipleOptions, UnionArgs, concat, lit};

use crate::nodes::prelude::*;
use crate::nodes::support::matching::{self, KeyPair, Keys};
use crate::values::convert::{Rules, convert};

/// Pairs the rows of two inputs that have equal keys. Neither needs to be sorted. The result is in the left
/// input's order, with unmatched right rows last. Rows that the join leaves out go to `left_only` and `right_only`.
#[derive(Deserialize, JsonSchema)]
struct Join {
    /// The columns that must be equal. Keys of one name become one column.
    #[schemars(title = "Match on", extend("vendor" = ["NumKeyColumns", "Join Condition"]))]
    on: Vec<KeyPair>,
    /// Which rows stay when they have no match.
    #[serde(default)]
    #[schemars(title = "Keep", extend("vendor" = ["JoinType", "Join Type"]))]
    how: How,
    /// A NULL key matches a NULL key.
    #[serde(default)]
    #[schemars(title = "NULL matches NULL", extend("vendor" = ["TreatNullsAsEqual"], "advanced" = true))]
    nulls_equal: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum How {
    /// Only rows that match.
    #[default]
    #[schemars(title = "Matching rows (inner)")]
    Inner,
    /// Every left row.
    #[schemars(title = "All left rows")]
    Left,
    /// Every right row.
    #[schemars(title = "All right rows")]
    Right,
    /// Every row of both.
    #[schemars(title = "All rows (full)")]
    Full,
}

const LEFT_ONLY: &str = "left_only";
const RIGHT_ONLY: &str = "right_only";
const LEFT_MARK: &str = "#left";
const RIGHT_ROW: &str = "#right";

inventory::submit!(Declaration {
    name: "join",
    title: "Join",
    group: Group::Combine,
    icon: "INTERSECT",
    aliases: &["Merge Join", "Joiner"],
    search_words: "merge match inner outer left right full",
    inputs: &[
        Input::new("left", "The first table (Informatica's Detail)."),
        Input::new("right", "The second table (Informatica's Master)."),
    ],
    settings: Settings::of::<Join>(),
    not_needed: &[
        (&["MaxBuffersPerInput", "Sorted Input"], "The inputs need no sorting and no buffers to be sized."),
        (&["InputColumnID"], "Columns are named, not numbered."),
    ],
    examples: &[Example {
        about: "A name that both sides have gets _right.",
        given: &["name,unit\nAna,20\nBo,40", "unit,name\n10,Sales\n20,Legal"],
        settings: "on = [\"unit\"]",
        gives: &[
            (MAIN, "name,unit,name_right\nAna,20,Legal"),
            (LEFT_ONLY, "name,unit\nBo,40"),
            (RIGHT_ONLY, "unit,name\n10,Sales")
        ],
    }],
});

impl Join {
    fn keeps_left(&self) -> bool {
        matches!(self.how, How::Left | How::Full)
    }

    fn keeps_right(&self) -> bool {
        matches!(self.how, How::Right | How::Full)
    }
}

impl Step for Join {
    fn summary(&self) -> String {
        format!("{} {}", ["inner", "left", "right", "full"][self.how as usize], matching::summary(&self.on))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new(MAIN),
            Output::only_if(LEFT_ONLY, !self.keeps_left(), "how = \"inner\" or \"right\""),
            Output {
                needs_whole_inputs: true,
                ..Output::only_if(RIGHT_ONLY, !self.keeps_right(), "how = \"inner\" or \"left\"")
            },
        ]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == "right" || self.keeps_right()
    }

    fn forks_and_rejoins(&self) -> bool {
        self.keeps_right()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (left, right) = (context.input("left"), context.input("right"));
        let keys = Keys::new(context, &self.on, &left, &right, self.nulls_equal);
        let of_right = |name: &str| plain_column(right_name(name));
        let (has_left, has_right) = (plain_column(LEFT_MARK).is_not_null(), plain_column(RIGHT_ROW).is_not_null());
        let renamed = right.schema.names().map(|name| column(name).alias(right_name(name)));
        let right_rows = right.frame.select(renamed.chain(keys.right.clone()).collect::<Vec<_>>());
        let marked = Stream { frame: left.frame.with_column(lit(true).alias(LEFT_MARK)), schema: left.schema.clone() };
        // Always a full join, so that every row of both sides is counted out.
        let mut frame = keys.join(&marked, right_rows.with_row_index(RIGHT_ROW, None), JoinType::Full);

        if self.keeps_left() {
            context.unused_output(LEFT_ONLY, left.schema.clone());
        } else {
            frame = context.branch(frame, LEFT_ONLY, has_right.clone().not(), &left.schema).filter(has_right);
        }
        // Polars puts the unmatched right rows last, but not in their order.
        let in_order = |rows: LazyFrame| rows.sort([RIGHT_ROW], SortMultipleOptions::default());
        if self.keeps_right() {
            context.unused_output(RIGHT_ONLY, right.schema.clone());
            let shared = frame.cache();
            let parts = [shared.clone().filter(has_left.clone()), in_order(shared.filter(has_left.clone().not()))];
            frame = concat(parts, UnionArgs::default()).map_err(|error| Diagnostic::error(error.to_string()))?;
        } else {
            let columns: Vec<_> = right.schema.names().map(|name| of_right(name).alias(physical_name(name))).collect();
            let shape = |rows| in_order(rows).select(&columns);
            frame = context
                .branches(frame, vec![(RIGHT_ONLY, has_left.clone().not())], &right.schema, shape)
                .filter(has_left.clone());
        }

        let (mut schema, mut columns, mut shared) = (left.schema.clone(), Vec::new(), Vec::new());
        for field @ Field { name, kind, .. } in right.schema.fields() {
            match keys.pairs.iter().find(|(a, b, _)| a.name == *name && b.name == *name) {
                Some((a, _, common)) if self.keeps_right() => {
                    schema.set(a.merged_with(field, *common));
                    shared.push((a.clone(), *kind, *common));
                }
                Some(_) => {}
                None => {
                    let free = if left.schema.get(name).is_some() { format!("{name}_right") } else { name.clone() };
                    columns.push(of_right(name).alias(physical_name(&schema.add_like(&free, field))));
                }
            }
        }
        if !shared.is_empty() {
            frame = merge_keys(context, &Stream { frame, schema: left.schema }, shared);
        }
        context.output(MAIN, Stream::new(frame.with_columns(columns), schema));
        Ok(())
    }
}

/// The working name of one of the right input's columns.
fn right_name(name: &str) -> PlSmallStr {
    format!("#right={name}").into()
}

/// Makes one column of each key that both sides have: the left field, the right one's type, and the type of both.
fn merge_keys(context: &mut Context, joined: &Stream, keys: Vec<(Field, Type, Type)>) -> LazyFrame {
    let mut step = RowStep::default();
    for (Field { name, .. }, _, common) in &keys {
        step.reads.push(name.clone());
        step.reads_working.push(right_name(name));
        step.gives.push((physical_name(name), *common));
        step.blames.push(Blame { column: Some(name.clone()), property: "on".to_owned(), handling: None });
    }
    step.apply(context, joined, move |batch| {
        let merge = |(left, right, common): &(Field, Type, Type)| {
            let right =
                convert(&Values::new(batch.column(&right_name(&left.name))?, *right), *common, Rules::LOSSLESS)?;
            let merged = convert(&Values::of(batch, left)?, *common, Rules::LOSSLESS)?;
            Ok(merged
                .then(|left| Ok(left.or_else(&left.series.is_not_null(), &right.values)?.into()))?
                .after(right.faults))
        };
        RowFault::of_columns(keys.iter().map(merge))
    })
}
