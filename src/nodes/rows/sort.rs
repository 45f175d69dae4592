use polars::prelude::as_struct;

use crate::nodes::prelude::*;
use crate::nodes::support::ordering::{SortKey, sort_options};
use crate::values::keys::{match_key, sort_key};

/// Orders the rows. Text sorts as in a dictionary, NULL is smallest, and rows with equal keys keep their order.
#[derive(Deserialize, JsonSchema)]
struct Sort {
    /// The columns to sort by, the most important first.
    #[schemars(title = "Sort by", extend("vendor" = ["NewSortKeyPosition"]))]
    by: Vec<SortKey>,
    /// Keeps only the first row of each key. The others leave by `duplicates`.
    #[serde(default)]
    #[schemars(title = "Keep only the first row of each key", extend("vendor" = ["EliminateDuplicates", "Distinct"]))]
    remove_duplicates: bool,
}

const DUPLICATES: &str = "duplicates";

inventory::submit!(Declaration {
    name: "sort",
    title: "Sort",
    group: Group::Rows,
    icon: "SORT_ASCENDING",
    aliases: &["Sort", "Sorter"],
    search_words: "order by rank distinct unique duplicates",
    inputs: Input::ONE,
    settings: Settings::of::<Sort>(),
    not_needed: &[
        (&["MaximumThreads"], "All cores are used. POLARS_MAX_THREADS limits a whole run."),
        (&["SortColumnID"], "Columns are named, not numbered."),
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
        let keys =
            self.by.iter().map(|key| format!("{}{}", &*key.column, if key.descending { " descending" } else { "" }));
        keys.collect::<Vec<_>>().join(", ")
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), Output::only_if(DUPLICATES, self.remove_duplicates, "remove_duplicates = true")]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        const FIRST: &str = "#first";
        let Stream { mut frame, schema } = context.input("input");
        let (mut order, mut sameness) = (Vec::new(), Vec::new());
        for (at, key) in self.by.iter().enumerate() {
            let field = context.column(&schema, &key.column, &format!("by[{at}].column"));
            order.push(
                sort_key(column(&field.name), field.kind, key.flags.into(), key.ordinal).alias(format!("#order_{at}")),
            );
            sameness.push(match_key(column(&field.name), field.kind, key.flags.into()).alias(format!("#same_{at}")));
        }
        if self.remove_duplicates && !sameness.is_empty() {
            frame = frame.with_column(as_struct(sameness).is_first_distinct().alias(FIRST));
            frame = context.branch(frame, DUPLICATES, plain_column(FIRST).not(), &schema);
            frame = frame.filter(plain_column(FIRST));
        } else {
            context.unused_output(DUPLICATES, schema.clone());
        }
        let options = sort_options(self.by.iter().map(|key| key.descending).collect());
        let keys: Vec<_> = (0..order.len()).map(|at| plain_column(format!("#order_{at}"))).collect();
        context.output(MAIN, Stream::new(frame.with_columns(order).sort_by_exprs(keys, options), schema));
        Ok(())
    }
}
