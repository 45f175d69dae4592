use crate::nodes::prelude::*;
use crate::nodes::support::aggregation::{Aggregation, Operation};
use crate::nodes::support::ordering::GroupKey;
use crate::values::keys::match_key;

/// Gives one row for each group, in the order in which the groups first appear. NULL is a group of its own,
/// and is left out of sums, averages and counts.
#[derive(Deserialize, JsonSchema)]
struct Aggregate {
    /// The columns whose values make a group, which shows the first spelling of each.
    /// With none, all rows are one group.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Group By"]))]
    group_by: Vec<GroupKey>,
    /// What to compute for each group.
    #[serde(default)]
    #[schemars(title = "Compute")]
    columns: Vec<Computation>,
}

#[derive(Deserialize, JsonSchema)]
struct Computation {
    /// What to compute.
    #[schemars(extend("vendor" = ["AggregationType"]))]
    operation: Operation,
    /// The column to compute it of. `count_all` needs none.
    #[schemars(title = "Of", extend("vendor" = ["AggregationColumnId"]))]
    column: Option<ColumnName>,
    /// The name of the result. Without one, it is named for the operation and the column.
    #[schemars(title = "As")]
    name: Option<String>,
}

inventory::submit!(Declaration {
    name: "aggregate",
    title: "Aggregate",
    group: Group::Summarise,
    icon: "SIGMA",
    aliases: &["Aggregate", "Aggregator"],
    search_words: "group by summarize summarise total sum count average mean minimum maximum",
    inputs: Input::ONE,
    settings: Settings::of::<Aggregate>(),
    not_needed: &[
        (
            &["AutoExtendFactor", "CountDistinctKeys", "CountDistinctScale", "Keys", "KeyScale"],
            "Memory grows with the groups by itself."
        ),
        (&["IsBig"], "A sum always widens to 38 digits."),
    ],
    examples: &[Example {
        about: "A missing value is counted as a row, but not averaged.",
        given: &["city,spent\nOslo,1\nLima,\nOslo,2"],
        settings: "group_by = [\"city\"]\ncolumns = [\n    { operation = \"count_all\", name = \"visits\" },\n    \
                   { operation = \"average\", column = \"spent\" },\n]",
        gives: &[(MAIN, "city,visits,average_spent\nOslo,2,1.5\nLima,1,")],
    }],
});

impl Computation {
    fn name(&self) -> String {
        match (&self.name, &self.column) {
            (Some(name), _) => name.clone(),
            (None, Some(column)) if self.operation != Operation::CountAll => {
                format!("{}_{}", self.operation.name(), &**column)
            }
            _ => "count".to_owned(),
        }
    }

    fn aggregation(&self, context: &mut Context, input: &Schema, at: usize) -> Aggregation {
        let property = format!("columns[{at}].column");
        let field = self.column.as_ref().map(|name| context.column(input, name, &property));
        if field.is_none() && self.operation != Operation::CountAll {
            context.report(
                Diagnostic::error(format!("Choose the column to take the {} of.", self.operation.name())).at(&property),
            );
        }
        Aggregation::new(self.operation, field, at).unwrap_or_else(|(message, stand_in)| {
            context.report_types(&property, message);
            stand_in
        })
    }
}

impl Step for Aggregate {
    fn summary(&self) -> String {
        match &self.group_by[..] {
            [] => self.columns.iter().map(Computation::name).collect::<Vec<_>>().join(", "),
            keys => format!("by {}", listed(keys.iter().map(|key| &*key.column))),
        }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        if self.group_by.is_empty() && self.columns.is_empty() {
            return Err(Diagnostic::error("Add a column to group by, or something to compute.").at("columns"));
        }
        let input = context.input("input");
        let (mut schema, mut keys, mut partials) = (Schema::default(), Vec::new(), Vec::new());
        for (at, key) in self.group_by.iter().enumerate() {
            let field = context.column(&input.schema, &key.column, &format!("group_by[{at}].column"));
            let name = physical_name(&schema.add_like(&field.name, &field));
            match match_key(column(&field.name), field.kind, key.flags.into()) {
                plain if plain == column(&field.name) => keys.push(plain.alias(name)),
                changed => {
                    keys.push(changed.alias(format!("#key_{at}")));
                    partials.push(column(&field.name).first().alias(name));
                }
            }
        }
        let groups = schema.clone();
        let mut step = RowStep { reads: groups.names().map(str::to_owned).collect(), ..RowStep::default() };
        let mut aggregations = Vec::new();
        for (at, computation) in self.columns.iter().enumerate() {
            let aggregation = computation.aggregation(context, &input.schema, at);
            for (name, partial) in aggregation.partials() {
                partials.push(partial.alias(name.clone()));
                step.reads_working.push(name);
            }
            let name = schema.add(&computation.name(), aggregation.kind);
            step.gives.push((physical_name(&name), aggregation.kind));
            step.blames.push(Blame { column: Some(name), property: format!("columns[{at}]"), handling: None });
            aggregations.push(aggregation);
        }
        let frame = if keys.is_empty() {
            input.frame.select(partials)
        } else {
            input.frame.group_by_stable(keys).agg(partials)
        };
        let frame = step.apply(context, &Stream { frame, schema: groups }, move |batch| {
            RowFault::of_columns(aggregations.iter().map(|aggregation| aggregation.finish(batch)))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
