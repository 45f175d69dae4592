use crate::nodes::prelude::*;
use crate::nodes::support::repeats::{DUPLICATES, divert_repeats, whole_row};

/// Keeps one of the rows that are the same, where it stood. The others leave by `duplicates`. NULL equals NULL.
#[derive(Deserialize, JsonSchema)]
struct Distinct {
    /// The columns that must be the same. With none, all of them.
    #[serde(default)]
    #[schemars(title = "The same in")]
    columns: Vec<ColumnName>,
    /// Which of them stays.
    #[serde(default)]
    keep: Keep,
    #[serde(flatten)]
    flags: KeyFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Keep {
    /// The first in the input.
    #[default]
    First,
    /// The last in the input.
    Last,
}

inventory::submit!(Declaration {
    name: "distinct",
    title: "Distinct",
    group: Group::Rows,
    icon: "FINGERPRINT",
    aliases: &[],
    search_words: "unique remove duplicates dedupe",
    inputs: Input::ONE,
    settings: Settings::of::<Distinct>(),
    not_needed: &[],
    examples: &[Example {
        about: "The latest row of each customer stays.",
        given: &["id,city\n1,Rome\n2,Lima\n1,Oslo"],
        settings: "columns = [\"id\"]\nkeep = \"last\"",
        gives: &[(MAIN, "id,city\n2,Lima\n1,Oslo"), (DUPLICATES, "id,city\n1,Rome")],
    }],
});

impl Step for Distinct {
    fn summary(&self) -> String {
        if self.columns.is_empty() { "whole rows".to_owned() } else { listed_columns(&self.columns) }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::new(DUPLICATES)]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let Stream { frame, schema } = context.input("input");
        let named = context.columns(&schema, &self.columns, "columns");
        let keys = whole_row(if self.columns.is_empty() { &schema } else { &named }, self.flags.into());
        let frame = divert_repeats(context, frame, keys, self.keep == Keep::Last, &schema);
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
