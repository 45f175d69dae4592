use polars::prelude::{ChunkApply, IDX_DTYPE, IntoColumn};

use crate::expression::ROW;
use crate::nodes::prelude::*;

/// Deals the rows to its outputs `output_1`, `output_2` and so on, in turn. Every node uses all cores without this,
/// so it serves to share rows out, not to gain speed.
#[derive(Deserialize, JsonSchema)]
struct Distributor {
    /// The number of outputs, at most 64.
    #[serde(default = "two")]
    outputs: u32,
    /// How many rows an output gets before the next has its turn. SSIS deals 10,000.
    #[serde(default = "one::<u32>")]
    #[schemars(extend("vendor" = ["DefaultBufferMaxRows"]))]
    rows_per_turn: u32,
}

fn two() -> u32 {
    2
}

const MOST_OUTPUTS: u32 = 64;

inventory::submit!(Declaration {
    name: "balanced_data_distributor",
    title: "Balanced Distributor",
    group: Group::Rows,
    icon: "CARDS_THREE",
    aliases: &["Balanced Data Distributor"],
    search_words: "bdd round robin deal partition evenly",
    inputs: Input::ONE,
    settings: Settings::of::<Distributor>(),
    not_needed: &[],
    examples: &[Example {
        about: "Each row goes to exactly one output.",
        given: &["id\n1\n2\n3\n4"],
        settings: "outputs = 3",
        gives: &[("output_1", "id\n1\n4"), ("output_2", "id\n2"), ("output_3", "id\n3")],
    }],
});

impl Step for Distributor {
    fn summary(&self) -> String {
        counted(self.outputs.into(), "output")
    }

    fn outputs(&self) -> Vec<Output> {
        (1..=self.outputs.clamp(1, MOST_OUTPUTS)).map(|number| Output::new(&format!("output_{number}"))).collect()
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([
            (!(1..=MOST_OUTPUTS).contains(&self.outputs), "outputs", "There can be from 1 to 64 outputs."),
            (self.rows_per_turn == 0, "rows_per_turn", "A turn needs at least one row."),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (Stream { frame, schema }, outputs) = (context.input("input"), self.outputs());
        let Self { rows_per_turn, outputs: count } = *self;
        let turn = move |row: u32| row / rows_per_turn % count;
        let turns = plain_column(ROW).map(IDX_DTYPE, move |rows| Ok(rows.idx()?.apply_values(turn).into_column()));
        let frame = frame.numbered(ROW).with([turns]);
        let takes = outputs.iter().zip(0..).map(|(output, at)| (output.name.as_str(), plain_column(ROW).equals(at)));
        context.deal(frame, takes.collect(), &schema);
        Ok(())
    }
}
