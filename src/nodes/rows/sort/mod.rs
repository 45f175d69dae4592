mod ssis_ties;

use crate::nodes::prelude::*;
use crate::nodes::support::ordering::{self, Order, SortKey};
use crate::nodes::support::repeats::{DUPLICATES, divert_repeats, whole_row};

/// Orders the rows. Text sorts as in a dictionary, NULL is smallest, and rows with equal keys keep their order.
#[derive(Deserialize, JsonSchema)]
struct Sort {
    /// The columns to sort by, the most important first.
    #[schemars(title = "Sort by", extend("vendor" = ["NewSortKeyPosition", "NewComparisonFlags"]))]
    by: Vec<SortKey>,
    /// Keeps only the first row of each key. The others leave by `duplicates`.
    #[serde(default)]
    #[schemars(title = "Keep only the first row of each key", extend("vendor" = ["EliminateDuplicates"]))]
    remove_duplicates: bool,
    /// Keeps only the first of rows that are the same in every column. The others leave by `duplicates`.
    #[serde(default)]
    #[schemars(title = "Keep only the first of identical rows", extend("vendor" = ["Distinct"], "when" = ["remove_duplicates", false]))]
    distinct: bool,
    /// Rows with equal keys come in the order that SSIS was seen to give them, and `remove_duplicates` keeps the last
    /// of those. This holds for an input of up to 10,000 rows. In a larger one they keep their order, and the first stays.
    #[serde(default)]
    #[schemars(title = "Order ties as SSIS does", extend("advanced" = true))]
    ties_as_ssis: bool,
}

inventory::submit!(Declaration {
    name: "sort",
    title: "Sort",
    group: Group::Rows,
    icon: "SORT_ASCENDING",
    aliases: &["Sort", "Sorter"],
    search_words: "order by arrange",
    inputs: Input::ONE,
    settings: Settings::of::<Sort>(),
    not_needed: &[
        (&["MaximumThreads"], "All cores are used. POLARS_MAX_THREADS limits a whole run."),
        (&["SortColumnID"], "All columns pass, by name. Select Columns chooses among them."),
        (
            &["Sort punctuation as symbols"],
            "Punctuation always sorts as a symbol, before the letters, unless a key sets ignore_symbols."
        ),
    ],
    examples: &[Example {
        about: "Letter case and accents do not scatter the names.",
        given: &["name\nZoe\némile\nadam"],
        settings: "by = [\"name\"]",
        gives: &[(MAIN, "name\nadam\némile\nZoe")],
    }],
});

impl Step for Sort {
    fn summary(&self) -> String {
        ordering::summary(&self.by)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new(MAIN),
            Output::only_if(DUPLICATES, self.remove_duplicates || self.distinct, "remove_duplicates = true"),
        ]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let Stream { frame, schema } = context.input("input");
        let order = Order::new(context, &self.by, &schema, "by");
        let others: Schema =
            schema.fields().filter(|field| self.by.iter().all(|key| *key.column != field.name)).cloned().collect();
        let sameness = match (self.remove_duplicates, self.distinct) {
            (true, _) => order.sameness.clone(),
            (_, true) => [order.sameness.clone(), whole_row(&others, Default::default())].concat(),
            _ => Vec::new(),
        };
        let frame = match self.ties_as_ssis && !self.by.is_empty() {
            true => {
                let arranged = ssis_ties::arranged(&frame, &order, self.remove_duplicates);
                context.explain(&arranged, Making::of(&[&frame]));
                arranged
            }
            false => frame,
        };
        let frame = divert_repeats(context, frame, sameness, false, &schema);
        context.output(MAIN, Stream::new(order.sort(frame), schema));
        Ok(())
    }
}
