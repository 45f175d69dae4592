use polars::prelude::{ChunkCompareIneq, DataType, IntoColumn};

use crate::flow::Pairing;
use crate::nodes::Figure;
use crate::nodes::prelude::*;
use crate::nodes::support::conditions::{Condition, Routing, route};
use crate::nodes::support::faults::row_values;
use crate::nodes::support::matching::{self, Key, KeyPair, Keys};
use crate::nodes::support::pairing::*;
use crate::values::convert::{Rules, convert};
use crate::values::folds::{Fold, Partial};

const REPEATS: &str = "#repeats";

/// Pairs the rows of two inputs that have equal keys. Neither needs to be sorted. The result is in the left
/// input's order, with unmatched right rows last. Rows that the join leaves out go to `left_only` and `right_only`.
#[derive(Deserialize, JsonSchema)]
struct Join {
    /// The columns that must be equal. Keys of one name become one column.
    #[serde(default)]
    #[schemars(title = "Match on", extend("vendor" = ["NumKeyColumns", "Join Condition"]))]
    on: Vec<KeyPair>,
    /// Which rows stay when they have no match.
    #[serde(default)]
    #[schemars(title = "Keep", extend("vendor" = ["JoinType", "Join Type"]))]
    how: JoinType,
    /// Which side may have a key more than once. A key that breaks this fails the run.
    /// If it is not set, a warning names the keys that repeat a left row.
    #[schemars(extend("placeholder" = "Warn if rows multiply"))]
    expect: Option<Cardinality>,
    /// What must also be true of two rows for them to match. It reads the columns by their names in the result.
    #[schemars(title = "And only where", extend("of" = "output", "vendor" = ["Advanced Join Condition"], "advanced" = true))]
    condition: Option<Expression>,
    /// What happens to two rows for which the condition fails. Ignored or sent to `errors` side by side, they do not match.
    #[serde(default)]
    #[schemars(title = "If the condition fails", extend("advanced" = true))]
    on_error: Disposition,
    /// A NULL key matches a NULL key.
    #[serde(default)]
    #[schemars(title = "NULL matches NULL", extend("vendor" = ["TreatNullsAsEqual"], "advanced" = true))]
    nulls_equal: bool,
    #[serde(flatten)]
    affixes: Affixes,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum JoinType {
    /// Only rows that match. Informatica calls it Normal.
    #[default]
    #[schemars(title = "Matching rows (inner)")]
    Inner,
    /// Every left row. Informatica calls it Master Outer.
    #[schemars(title = "All left rows")]
    Left,
    /// Every right row. Informatica calls it Detail Outer.
    #[schemars(title = "All right rows")]
    Right,
    /// Every row of both.
    #[schemars(title = "All rows (full)")]
    Full,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Cardinality {
    /// No key repeats on either side.
    OneToOne,
    /// No key repeats on the right.
    ManyToOne,
    /// No key repeats on the left.
    OneToMany,
    /// Keys may repeat on both sides.
    ManyToMany,
}

inventory::submit!(Declaration {
    name: "join",
    title: "Join",
    group: Group::Combine,
    icon: "INTERSECT",
    aliases: &["Merge Join", "Joiner"],
    search_words: "merge match inner outer left right full anti cardinality",
    inputs: &[
        Input::new("left", "The first table (Informatica's Detail)."),
        Input::new("right", "The second table (Informatica's Master)."),
    ],
    settings: Settings::of::<Join>(),
    not_needed: &[
        (
            &["MaxBuffersPerInput", "Null Ordering in Master", "Null Ordering in Detail"],
            "The inputs need no sorting and no buffers to be sized."
        ),
        (&["InputColumnID"], "All columns pass, by name. Select Columns chooses among them."),
    ],
    examples: &[
        Example {
            about: "A name that both sides have gets _right.",
            given: &["name,unit\nAna,20\nBo,40", "unit,name\n10,Sales\n20,Legal"],
            settings: "on = [\"unit\"]\nexpect = \"many_to_one\"",
            gives: &[
                (MAIN, "name,unit,name_right\nAna,20,Legal"),
                (LEFT_ONLY, "name,unit\nBo,40"),
                (RIGHT_ONLY, "unit,name\n10,Sales")
            ],
        },
        Example {
            about: "A condition is part of the match, so a left row that fails it stays.",
            given: &["item,count\nnut,5\nbolt,50", "item,least,price\nnut,10,0.08\nbolt,10,0.2"],
            settings: "on = [\"item\"]\nhow = \"left\"\ncondition = \"count >= least\"",
            gives: &[(MAIN, "item,count,least,price\nnut,5,,\nbolt,50,10,0.2")],
        }
    ],
});

impl Join {
    fn keeps_left(&self) -> bool {
        matches!(self.how, JoinType::Left | JoinType::Full)
    }

    fn keeps_right(&self) -> bool {
        matches!(self.how, JoinType::Right | JoinType::Full)
    }

    /// Always a full join, so that every row of both sides is counted out.
    fn joined(&self, context: &mut Context, keys: &Keys, left: &Stream, right: &Stream, layout: &Layout) -> Rows {
        const PARTNER: &str = "#partner";
        let (left, right, repeats) = (left_rows(left), right_rows(right, &keys.right), Some(REPEATS.into()));
        let Some(text) = &self.condition else {
            context.ensure_errors_output(layout.schema.clone());
            return left.joined(&right, Pairing { repeats, ..keys.full_pairing() });
        };
        let numbers = vec![plain_column(LEFT_ROW), plain_column(RIGHT_ROW).alias(PARTNER)];
        let pairs = left.joined(&right, keys.pairing()).select([layout.columns(), numbers].concat());
        let handling = Some(OnError { on_error: self.on_error }.handling());
        let condition = Condition { text, property: "condition".to_owned(), name: None, handling };
        let routing = Routing { numbered_by: Some(LEFT_ROW), ..Routing::default() };
        let (pairs, takes) =
            route(context, &Stream { frame: pairs, schema: layout.schema.clone() }, vec![condition], routing);
        let pairs =
            pairs.filter(takes[0].clone()).select([plain_column(LEFT_ROW).alias("#paired"), plain_column(PARTNER)]);
        let on = |left, right| Pairing {
            left: vec![plain_column(left)],
            right: vec![plain_column(right)],
            keeps_left: true,
            ..Pairing::default()
        };
        let paired = left.joined(&pairs, Pairing { repeats, ..on(LEFT_ROW, "#paired") });
        paired.joined(&right, Pairing { keeps_right: true, ..on(PARTNER, RIGHT_ROW) })
    }

    fn enforce_cardinality(&self, context: &mut Context, keys: &Keys, inputs: [&Stream; 2]) {
        use Cardinality::*;
        let sides = keys.sides().into_iter().zip(inputs).zip([("left", OneToMany), ("right", ManyToOne)]);
        for (((fields, own_keys), input), (side, one_sided)) in sides {
            if self.expect == Some(OneToOne) || self.expect == Some(one_sided) {
                refuse_repeats(context, input.frame.filter(keys.can_match(&fields)), own_keys, fields, side);
            }
        }
    }
}

fn refuse_repeats(context: &mut Context, rows: Rows, keys: &[Calc], fields: Schema, side: &'static str) {
    const TIMES: &str = "#times";
    const NAMED: usize = 5;
    let spellings = fields.columns().into_iter().map(|key| Fold::FirstRow.of(key)).chain([Partial::rows(TIMES)]);
    let is_repeated = plain_column(TIMES).map(DataType::Boolean, |times| Ok(times.i64()?.gt(1).into_column()));
    context.with_all_rows(rows.grouped(keys.to_vec(), spellings.collect()).filter(is_repeated), move |repeats, _| {
        let times = repeats.column(TIMES)?.i64()?.iter().flatten().take(NAMED).enumerate();
        let named: Vec<_> = times.map(|(row, times)| format!("{} ({times} rows)", row_values(&repeats, fields.fields(), row))).collect();
        if named.is_empty() {
            return Ok(());
        }
        let more = if repeats.height() > named.len() { "; …" } else { "" };
        let message = format!(
            "The {side} input has {} more than once, which can multiply rows: {}{more}. Remove the repeats, add a key column, or change expect.",
            counted(repeats.height() as u64, "key"),
            named.join("; ")
        );
        Err(Diagnostic::error(message).at("expect"))
    });
}

impl Step for Join {
    fn summary(&self) -> String {
        format!("{} {}", ["inner", "left", "right", "full"][self.how as usize], matching::summary(&self.on))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new(MAIN),
            Output::only_if(LEFT_ONLY, !self.keeps_left(), "how = \"inner\" or \"right\""),
            Output::only_if(RIGHT_ONLY, !self.keeps_right(), "how = \"inner\" or \"left\"").unmatched(),
            Output::errors(self.on_error == Disposition::Redirect),
        ]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == "right" || self.keeps_right()
    }

    fn gap(&self) -> Option<Diagnostic> {
        let message =
            "Fill in \"Match on\": the columns that must be equal. To pair every row with every row, use a Cross Join.";
        first_gap([
            (self.on.is_empty() && (self.condition.is_none() || self.expect.is_some()), "on", message),
            (
                self.on_error != Disposition::Fail && self.condition.is_none(),
                "on_error",
                "There is no condition that could fail.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (left, right) = (context.input("left"), context.input("right"));
        let keys = Keys::new(Key::all(context, &self.on, [&left.schema, &right.schema], "on"), self.nulls_equal);
        let mut layout = self.affixes.layout(&left.schema, &right.schema, &keys.pairs);
        self.enforce_cardinality(context, &keys, [&left, &right]);
        let frame = self.joined(context, &keys, &left, &right, &layout);
        let [no_left, no_right] = [LEFT_ROW, RIGHT_ROW].map(|row| plain_column(row).is_null());
        let matched = no_left.is_false().and(no_right.is_false());
        let sides = vec![(Figure::Matched, matched), (Figure::LeftOnly, no_right), (Figure::RightOnly, no_left)];
        let mut frame = context.measure(frame, sides);
        if self.expect.is_none() && !self.on.is_empty() {
            frame = remark_on_keys(context, frame, plain_column(REPEATS), keys.left_fields(), |rows, keys| {
                let message = format!(
                    "Keys that the right input has more than once add {}: {keys}. If that is meant, set expect to \"one_to_many\" or \"many_to_many\".",
                    counted(rows, "row")
                );
                Diagnostic::warning(message).at("expect")
            });
        }
        if self.keeps_left() {
            context.unused_output(LEFT_ONLY, left.schema.clone());
        } else {
            frame = context.divert(frame, LEFT_ONLY, plain_column(RIGHT_ROW).is_null(), &left.schema);
        }
        if self.keeps_right() {
            context.unused_output(RIGHT_ONLY, right.schema.clone());
        } else {
            frame = divert_right_only(context, frame, &right.schema);
        }
        if self.keeps_right() && !layout.merged.is_empty() {
            layout.merged.iter().for_each(|key| layout.schema.set(key.left.merged_with(&key.right, key.common)));
            frame = merge_keys(context, &Stream { frame, schema: left.schema }, layout.merged.clone());
        }
        context.output(MAIN, layout.stream(frame));
        Ok(())
    }
}

/// Makes one column of each key that both sides have.
fn merge_keys(context: &mut Context, joined: &Stream, keys: Vec<Key>) -> Rows {
    let mut step = RowStep::default();
    for Key { left: Field { name, kind, .. }, right, common, .. } in &keys {
        let how = if kind == common && right.kind == *common { How::Copied } else { How::Computed };
        step.making.set(physical_name(name), how, working_of(&joined.frame, [physical_name(name), right_name(name)]));
        step.reads.push(name.clone());
        step.reads_working.push(right_name(name));
        step.gives.push((physical_name(name), *common));
        step.blames.push(Blame::column(name, "on", None));
    }
    step.apply(context, joined, move |batch| {
        let merge = |Key { left, right, common, .. }: &Key| {
            let right = convert(&of_right(batch, right)?, *common, Rules::LOSSLESS)?;
            let merged = convert(&Values::of(batch, left)?, *common, Rules::LOSSLESS)?;
            Ok(merged
                .then(|left| Ok(left.or_else(&left.series.is_not_null(), &right.values)?.into()))?
                .after(right.faults))
        };
        RowFault::of_columns(keys.iter().map(merge))
    })
}
