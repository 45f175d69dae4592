use std::sync::Mutex;

use polars::prelude::{Column, IDX_DTYPE};

use crate::expression::window::Start;
use crate::flow::locked;
use crate::nodes::prelude::*;
use crate::nodes::support::ordering::{self, GroupKey, Nulls, Order, SortKey};
use crate::nodes::support::totalling::Groups;
use crate::values::groups::Numbering;

/// Ranks the rows of each group, and keeps the top ones. The others leave by `rest`.
/// Groups come as first seen, each in the order of its ranks. NULL ranks last.
#[derive(Deserialize, JsonSchema)]
struct Rank {
    /// The columns to rank by. For the largest values first, make one descending.
    #[schemars(title = "Rank by", extend("vendor" = ["Rank By", "Rank Order"]))]
    by: Vec<SortKey>,
    /// The ranks start afresh for each value of these columns.
    #[serde(default)]
    #[schemars(title = "Within each", extend("vendor" = ["Group By"]))]
    group_by: Vec<GroupKey>,
    /// How many rows of each group to keep.
    #[schemars(title = "Keep the top", extend("vendor" = ["Number of Rows"], "placeholder" = "All rows"))]
    top: Option<u32>,
    /// Rows that tie with the last one that is kept stay too. Otherwise the first in the input do.
    #[serde(default)]
    #[schemars(title = "Keep all that tie at the cut")]
    keep_ties: bool,
    /// How rows that tie are numbered.
    #[serde(default)]
    #[schemars(title = "Ties")]
    method: Method,
    /// The name of the column of ranks.
    #[serde(default = "rank")]
    #[schemars(title = "Rank goes to", extend("vendor" = ["RANKINDEX"]))]
    name: String,
}

default_texts!(rank: String = "rank");

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// They share a rank, and the next is skipped: 1, 1, 3.
    #[default]
    #[schemars(title = "Share a rank (1, 1, 3)")]
    Standard,
    /// They share a rank, and none is skipped: 1, 1, 2.
    #[schemars(title = "Share, with no gap (1, 1, 2)")]
    Dense,
    /// They go by their order in the input: 1, 2, 3.
    #[schemars(title = "Number in turn (1, 2, 3)")]
    RowNumber,
}

const REST: &str = "rest";

inventory::submit!(Declaration {
    name: "rank",
    title: "Rank",
    group: Group::Rows,
    icon: "RANKING",
    aliases: &["Rank"],
    search_words: "top n bottom best first largest smallest limit",
    inputs: Input::ONE,
    settings: Settings::of::<Rank>(),
    not_needed: &[],
    examples: &[Example {
        about: "Of two rows that tie at the cut, the first stays.",
        given: &["name,score\nAna,7\nBo,9\nCy,7\nDi,5"],
        settings: "by = [{ column = \"score\", descending = true }]\ntop = 2",
        gives: &[(MAIN, "name,score,rank\nBo,9,1\nAna,7,2"), (REST, "name,score,rank\nCy,7,2\nDi,5,4")],
    }],
});

const GROUP: &str = "#group";

/// Groups are numbered as they are first seen.
fn with_group_numbers(rows: &Rows, keys: Vec<Calc>) -> Rows {
    let (reads, numbering) = (keys.iter().flat_map(Calc::reads).collect(), Mutex::new(Numbering::default()));
    rows.extended(reads, vec![polars::prelude::Field::new(GROUP.into(), IDX_DTYPE)], move |batch, turn| {
        let keys = Calc::evaluate_all(&keys, batch)?;
        turn.wait()?;
        Ok(vec![Column::new(GROUP.into(), locked(&numbering).add(&keys, batch.height())?)])
    })
}

impl Step for Rank {
    fn summary(&self) -> String {
        format!("{}{}", self.top.map(|top| format!("top {top} by ")).unwrap_or_default(), ordering::summary(&self.by))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::only_if(REST, self.top.is_some(), "top")]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        const IS_CUT: &str = "#cut";
        let input = context.input("input");
        let keys = Groups::new(context, &self.group_by, &input.schema, "group_by").keys;
        let groups = usize::from(!keys.is_empty());
        let order = if keys.is_empty() { Order::default() } else { Order::default().then(plain_column(GROUP)) };
        let frame = if keys.is_empty() { input.frame.clone() } else { with_group_numbers(&input.frame, keys) };
        let order = order.then_by(context, &self.by, &input.schema, "by", Some(Nulls::Last));
        if self.keep_ties && self.top.is_none() {
            context.report(Diagnostic::warning("This has no effect unless top is set.").at("keep_ties"));
        }
        let mut schema = input.schema.clone();
        let step = RowStep {
            reads_working: order.by.names.clone(),
            gives: vec![
                (physical_name(&schema.add(&self.name, Type::INTEGER)), Type::INTEGER),
                (IS_CUT.into(), Type::Boolean),
            ],
            pace: Pace::AtOnce,
            ..RowStep::default()
        };
        let (method, keep_ties, top) = (self.method, self.keep_ties, self.top.map_or(i64::MAX, i64::from));
        let frame = step.apply(context, &Stream { frame: order.sort(frame), ..input }, move |batch| {
            // In the order of `Method`.
            let ranks = order.starts(batch, groups)?.into_iter().scan([0_i64; 3], |ranks, start| {
                let [standard, dense, position] = if start == Start::Partition { [0; 3] } else { *ranks };
                *ranks = if start == Start::Tie {
                    [standard, dense, position + 1]
                } else {
                    [position + 1, dense + 1, position + 1]
                };
                Some(*ranks)
            });
            let (ranks, cuts): (Vec<_>, Vec<_>) = ranks
                .map(|ranks| (Some(ranks[method as usize]), Some(ranks[if keep_ties { 0 } else { 2 }] > top)))
                .unzip();
            Ok((
                vec![
                    Values::from_cells(Type::INTEGER, ranks.into_iter())?,
                    Values::from_cells(Type::Boolean, cuts.into_iter())?,
                ],
                Vec::new(),
            ))
        });
        let frame = context.divert(frame, REST, plain_column(IS_CUT), &schema);
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
