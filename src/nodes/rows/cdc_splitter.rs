use crate::nodes::prelude::*;
use crate::values::format::Cells;

/// Routes a log of changes by its operation: 2 or I to `inserts`, 3, 4, 5 or U to `updates`, and 1 or D to `deletes`.
/// Any other value is a row error. If that is ignored, the row goes to no output.
#[derive(Deserialize, JsonSchema)]
struct CdcSplitter {
    /// The column that holds the operation. If there is no `__$operation`, the `TS_OPERATION` of a Table CDC does.
    #[serde(default = "operation")]
    #[schemars(title = "Operation column")]
    column: ColumnName,
    #[serde(flatten)]
    on_error: OnError,
}

default_texts!(operation: ColumnName = "__$operation");

const OUTPUTS: [&str; 3] = ["inserts", "updates", "deletes"];

inventory::submit!(Declaration {
    name: "cdc_splitter",
    title: "CDC Splitter",
    group: Group::Rows,
    icon: "GIT_DIFF",
    aliases: &["CDC Splitter"],
    search_words: "change data capture insert update delete log",
    inputs: Input::ONE,
    settings: Settings::of::<CdcSplitter>(),
    not_needed: &[],
    examples: &[Example {
        about: "The rows before and after an update both count as updates.",
        given: &["__$operation,id\n2,1\n3,2\n4,2\n1,3"],
        settings: "",
        gives: &[
            ("inserts", "__$operation,id\n2,1"),
            ("updates", "__$operation,id\n3,2\n4,2"),
            ("deletes", "__$operation,id\n1,3")
        ],
    }],
});

impl Step for CdcSplitter {
    fn summary(&self) -> String {
        self.column.0.clone()
    }

    fn outputs(&self) -> Vec<Output> {
        OUTPUTS.map(Output::new).into_iter().chain([self.on_error.output()]).collect()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        const OUTPUT: &str = "#output";
        let input = context.input("input");
        let of_table = input
            .schema
            .get("TS_OPERATION")
            .filter(|_| self.column == operation() && input.schema.get(&self.column).is_none());
        let field = of_table.cloned().unwrap_or_else(|| context.column(&input.schema, &self.column, "column"));
        let step = RowStep {
            reads: vec![field.name.clone()],
            gives: vec![(OUTPUT.into(), Type::INTEGER)],
            blames: vec![Blame::column(&field.name, "column", Some(self.on_error.handling()))],
            ..RowStep::default()
        };
        let frame = step.apply(context, &input, move |batch| {
            // By its text, because one stray word makes the whole column text.
            let (cells, mut text) = (Cells::new(&Values::of(batch, &field)?)?, String::new());
            let output = |row| {
                text.clear();
                cells.write(row, &mut text);
                let decimal =
                    text.trim().split_once('.').filter(|(_, places)| places.bytes().all(|digit| digit == b'0'));
                match decimal.map_or(text.trim(), |(whole, _)| whole) {
                    "2" | "I" => Ok(0_i64),
                    "3" | "4" | "5" | "U" => Ok(1),
                    "1" | "D" => Ok(2),
                    _ => Err(Fault::new(
                        code::UNKNOWN_CHANGE,
                        format!("{} is no operation from 1 to 5, nor I, U or D", cells.describe(row)),
                    )
                    .into()),
                }
            };
            RowFault::of_columns(
                [crate::values::compute(Type::INTEGER, (0..batch.height()).map(Some), output)].into_iter(),
            )
        });
        let takes = OUTPUTS.into_iter().zip(0_i64..).map(|(name, number)| (name, plain_column(OUTPUT).equals(number)));
        context.deal(frame, takes.collect(), &input.schema);
        Ok(())
    }
}
