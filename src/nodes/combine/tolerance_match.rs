use polars::prelude::{BooleanChunked, IdxCa};

use crate::nodes::prelude::*;
use crate::nodes::support::matching::{Key, KeyPair};
use crate::nodes::support::nearby::{Dimension, Direction, Nearby};
use crate::nodes::support::pairing::*;

/// Pairs rows whose amounts or dates are equal or close, the closest first, and uses each row only once.
/// The rows that are left over go to `left_only` and `right_only`.
#[derive(Deserialize, JsonSchema)]
struct ToleranceMatch {
    /// The columns that must be equal.
    #[serde(default)]
    #[schemars(title = "Must be equal")]
    on: Vec<KeyPair>,
    /// The numbers, dates or times that must be close. The first decides which pair is closest, and the next breaks ties.
    #[serde(default)]
    #[schemars(title = "Must be close")]
    near: Vec<Near>,
    /// No right row is the partner of two left rows. Otherwise each left row takes its closest.
    #[serde(default = "yes")]
    #[schemars(title = "Use each row only once")]
    each_row_once: bool,
    /// A NULL key matches a NULL key.
    #[serde(default)]
    #[schemars(title = "NULL matches NULL", extend("advanced" = true))]
    nulls_equal: bool,
    #[serde(flatten)]
    affixes: Affixes,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["left", "right"]))]
struct Near {
    /// The column of the left input.
    left: ColumnName,
    /// The column of the right input.
    #[schemars(extend("of" = "second"))]
    right: ColumnName,
    /// How far apart they may be, such as `0.05`, `"2%"` of the left value, `"3 days"` or `"15 minutes"`.
    /// With none, any distance will do.
    #[schemars(title = "Within", extend("own_line" = true, "placeholder" = "Any distance, or 0.05, 2%, 3 days"))]
    tolerance: Option<Literal>,
    /// On which side of the left value to look.
    #[serde(default = "nearest")]
    #[schemars(title = "Right is", extend("advanced" = true))]
    direction: Direction,
}

fn nearest() -> Direction {
    Direction::Nearest
}

inventory::submit!(Declaration {
    name: "tolerance_match",
    title: "Tolerance Match",
    group: Group::Combine,
    icon: "APPROXIMATE_EQUALS",
    aliases: &[],
    search_words: "reconcile reconciliation pair one to one closest nearest bank payments once",
    inputs: TWO_TABLES,
    settings: Settings::of::<ToleranceMatch>(),
    not_needed: &[],
    examples: &[Example {
        about: "Of two payments of 50.00, the closer one gets the entry.",
        given: &["paid,amount\n2024-03-01,50.00\n2024-03-03,50.00", "booked,amount\n2024-03-04,50.00\n2024-03-04,9.90"],
        settings: "on = [\"amount\"]\nnear = [{ left = \"paid\", right = \"booked\", tolerance = \"3 days\" }]",
        gives: &[
            (MAIN, "paid,amount,booked\n2024-03-03,50.00,2024-03-04"),
            (LEFT_ONLY, "paid,amount\n2024-03-01,50.00"),
            (RIGHT_ONLY, "booked,amount\n2024-03-04,9.90")
        ],
    }],
});

impl Step for ToleranceMatch {
    fn summary(&self) -> String {
        let near = self.near.iter().map(|near| format!("about {}", &*near.left));
        self.on.iter().map(|pair| pair.left.0.clone()).chain(near).collect::<Vec<_>>().join(", ")
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::new(LEFT_ONLY), Output::new(RIGHT_ONLY).unmatched()]
    }

    fn needs_all_of(&self, input: &str) -> bool {
        input == "right" || self.each_row_once
    }

    fn holds(&self, _: &str) -> bool {
        true
    }

    fn gap(&self) -> Option<Diagnostic> {
        let message = "Add a column that must be equal, or one that must be close.";
        (self.on.is_empty() && self.near.is_empty()).then(|| Diagnostic::error(message).at("on"))
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (left, right) = (context.table("left")?, context.table("right")?);
        let schemas = [&left.schema, &right.schema];
        let (keys, mut dimensions) = (Key::all(context, &self.on, schemas, "on"), Vec::new());
        let mut compared = keys.clone();
        for (at, near) in self.near.iter().enumerate() {
            let property = format!("near[{at}]");
            let key = Key::new(context, [&near.left, &near.right], schemas, &property);
            compared.push(key.clone());
            dimensions.push(Dimension::new(context, key, near.tolerance.as_ref(), near.direction, &property)?);
        }
        let layout = self.affixes.layout(&left.schema, &right.schema, &keys);
        let partners = match (context.has_errors(), self.each_row_once) {
            (true, _) => vec![None; left.height()],
            (_, true) => Nearby::new(keys, dimensions, &right, self.nulls_equal)?
                .pair_off(&left.frame, &|| context.around.space.is_stopped())?,
            (_, false) => {
                let nearby = Nearby::new(keys, dimensions, &right, self.nulls_equal)?;
                nearby.closest_rows(&left.frame)?.into_iter().map(|rows| rows?.front().copied()).collect()
            }
        };
        let mut is_free = vec![true; right.height()];
        partners.iter().flatten().for_each(|row| is_free[*row as usize] = false);
        let joined = Rows::of(beside(left.frame, &right, &partners.into_iter().collect::<IdxCa>())?);
        let inputs = ["left", "right"].map(|side| context.input(side));
        let making = making_beside(inputs.each_ref(), &compared);
        context.explain(&joined, making.clone());
        let frame = context.divert(joined, LEFT_ONLY, plain_column(RIGHT_ROW).is_null(), &left.schema);
        context.output(MAIN, layout.stream(frame));
        let free = right.frame.filter(&is_free.into_iter().collect::<BooleanChunked>())?;
        context.output(RIGHT_ONLY, Stream { frame: Rows::of(free), schema: right.schema });
        context.explain_output(Making { deciding: making.deciding, ..Making::of(&[&inputs[1].frame]) });
        Ok(())
    }
}
