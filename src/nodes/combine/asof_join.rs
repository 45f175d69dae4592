use crate::nodes::prelude::*;
use crate::nodes::support::matching::{Key, KeyPair};
use crate::nodes::support::nearby::{Dimension, Direction, Nearby};
use crate::nodes::support::pairing::*;

/// Adds to each left row the right row that held at its date, or that is closest to its number.
/// A right row can serve any number of left rows. Neither input needs to be sorted.
#[derive(Deserialize, JsonSchema)]
struct AsofJoin {
    /// The dates, times or numbers to go by.
    #[schemars(title = "As of")]
    at: Moment,
    /// Columns that must be equal as well, such as a currency.
    #[serde(default)]
    #[schemars(title = "Match on")]
    on: Vec<KeyPair>,
    /// A left row with no match stays, with NULLs. Otherwise it leaves by `left_only`.
    #[serde(default = "yes")]
    #[schemars(title = "Keep rows with no match")]
    keep_unmatched: bool,
    /// A NULL key matches a NULL key.
    #[serde(default)]
    #[schemars(title = "NULL matches NULL", extend("advanced" = true))]
    nulls_equal: bool,
    #[serde(flatten)]
    affixes: Affixes,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["left", "right"]))]
struct Moment {
    /// The column of the left input.
    left: ColumnName,
    /// The column of the right input. Of several rows with the same value, the last counts.
    #[schemars(extend("of" = "second"))]
    right: ColumnName,
    /// On which side of the left value to look. Of two that are as close, the smaller counts.
    #[serde(default = "backward")]
    #[schemars(title = "Right is", extend("own_line" = true))]
    direction: Direction,
    /// How far to look, such as `0.5`, `"2%"`, `"3 days"` or `"15 minutes"`.
    #[schemars(title = "Within", extend("own_line" = true, "placeholder" = "Any distance, or such as 3 days"))]
    tolerance: Option<Literal>,
}

fn backward() -> Direction {
    Direction::Backward
}

inventory::submit!(Declaration {
    name: "asof_join",
    title: "As-of Join",
    group: Group::Combine,
    icon: "CLOCK_COUNTER_CLOCKWISE",
    aliases: &[],
    search_words: "asof nearest latest effective date exchange rate price approximate vlookup",
    inputs: &[
        Input::new("left", "The rows to add columns to."),
        Input::new("right", "The rates, prices or states over time.")
    ],
    settings: Settings::of::<AsofJoin>(),
    not_needed: &[],
    examples: &[Example {
        about: "Each payment gets the last rate that is not after its day.",
        given: &["day,paid\n2024-03-02,10\n2024-02-20,30\n2024-03-05,20", "day,rate\n2024-03-01,1.08\n2024-03-04,1.09"],
        settings: "at = \"day\"",
        gives: &[(
            MAIN,
            "day,paid,day_right,rate\n2024-03-02,10,2024-03-01,1.08\n2024-02-20,30,,\n2024-03-05,20,2024-03-04,1.09"
        )],
    }],
});

impl Step for AsofJoin {
    fn summary(&self) -> String {
        if self.at.left.is_empty() { String::new() } else { format!("as of {}", &*self.at.left) }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::only_if(LEFT_ONLY, !self.keep_unmatched, "keep_unmatched = false")]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == "right"
    }

    fn holds(&self, input: &str) -> bool {
        input == "right"
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (left, right) = (context.input("left"), context.table("right")?);
        let schemas = [&left.schema, &right.schema];
        let (keys, at) = (
            Key::all(context, &self.on, schemas, "on"),
            Key::new(context, [&self.at.left, &self.at.right], schemas, "at"),
        );
        let (layout, name) = (self.affixes.layout(&left.schema, &right.schema, &keys), at.right.name.clone());
        let making = making_beside([&left, &context.input("right")], keys.iter().chain([&at]));
        let dimension = Dimension::new(context, at, self.at.tolerance.as_ref(), self.at.direction, "at")?;
        if context.has_errors() {
            context.output(MAIN, Stream::empty(layout.schema));
            return Ok(());
        }
        let nearby = Nearby::new(keys, vec![dimension], &right, self.nulls_equal)?.preferring_smaller();
        let ties = context.tally(move |rows| {
            let message = format!(
                "{} matched several right rows with the same \"{name}\", and took the last.",
                counted(rows, "row")
            );
            Diagnostic::warning(message).at("at")
        });
        let mut frame = left.frame.reshaped(joined_layout(&left.schema, &right.schema), move |batch| {
            let found = nearby.closest_rows(&batch)?;
            ties.add(found.iter().flatten().filter(|rows| rows.len() > 1).count());
            let partners = found.into_iter().map(|rows| rows?.back().copied()).collect();
            beside(batch, &right, &partners)
        });
        context.explain(&frame, making);
        frame = route_misses(
            context,
            frame,
            plain_column(RIGHT_ROW).is_null(),
            (LEFT_ONLY, !self.keep_unmatched),
            left.schema,
            "keep_unmatched",
        );
        context.output(MAIN, layout.stream(frame));
        Ok(())
    }
}
