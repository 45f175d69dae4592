use std::sync::Mutex;

use polars::prelude::PlHashMap;

use crate::flow::locked;
use crate::nodes::prelude::*;
use crate::nodes::support::ordering::GroupKey;
use crate::nodes::support::totalling::Groups;
use crate::values::format::Cells;
use crate::values::groups::Numbering;
use crate::values::{Collector, Scalar};

/// Fills each NULL with the nearest value above it, as merged cells and grouped reports need.
#[derive(Deserialize, JsonSchema)]
struct FillDown {
    /// The columns to fill.
    #[schemars(title = "Fill")]
    columns: Vec<ColumnName>,
    /// A value fills only rows that are the same in these columns.
    #[serde(default)]
    #[schemars(title = "Within each")]
    group_by: Vec<GroupKey>,
    /// Takes the nearest value below instead.
    #[serde(default)]
    #[schemars(title = "Fill upwards")]
    upwards: bool,
    /// Text that is empty or only spaces is filled too.
    #[serde(default)]
    #[schemars(title = "Fill blank text too")]
    blanks: bool,
}

inventory::submit!(Declaration {
    name: "fill_down",
    title: "Fill Down",
    group: Group::Columns,
    icon: "ARROW_FAT_LINES_DOWN",
    aliases: &[],
    search_words: "forward fill up gaps missing previous value merged cells",
    inputs: Input::ONE,
    settings: Settings::of::<FillDown>(),
    not_needed: &[],
    examples: &[Example {
        about: "The region stands only in its first row.",
        given: &["region,shop\nNorth,A\n,B\nSouth,C\n,D"],
        settings: "columns = [\"region\"]",
        gives: &[(MAIN, "region,shop\nNorth,A\nNorth,B\nSouth,C\nSouth,D")],
    }],
});

impl Step for FillDown {
    fn summary(&self) -> String {
        listed_columns(&self.columns)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let fields = context.columns(&input.schema, &self.columns, "columns");
        let keys = Groups::new(context, &self.group_by, &input.schema, "group_by").keys;
        let names: Vec<PlSmallStr> = (0..keys.len()).map(|at| format!("#group_{at}").into()).collect();
        let frame = input.frame.with(keys.into_iter().zip(&names).map(|(key, name)| key.alias(name.clone())));
        let filled =
            context.tally(|count| Diagnostic::note(format!("Filled {}.", counted(count, "gap"))).at("columns"));
        let mut step = RowStep {
            reads: fields.names().map(str::to_owned).collect(),
            reads_working: names.clone(),
            gives: fields.fields().map(|field| (physical_name(&field.name), field.kind)).collect(),
            pace: if self.upwards { Pace::AtOnce } else { Pace::InOrder },
            ..RowStep::default()
        };
        for name in fields.names().map(physical_name) {
            step.making.set(name.clone(), How::Computed, working_of(&frame, names.iter().cloned().chain([name])));
        }
        let (upwards, blanks) = (self.upwards, self.blanks);
        // The groups so far, and for each column the nearest value in each.
        let state = Mutex::new((Numbering::default(), vec![Vec::new(); fields.fields().len()]));
        let frame = step.apply(context, &Stream { frame, schema: input.schema.clone() }, move |batch| {
            let keys = names.iter().map(|name| batch.column(name).cloned()).collect::<PolarsResult<Vec<_>>>()?;
            let ((numbering, nearest), height) = (&mut *locked(&state), batch.height());
            let groups = numbering.add(&keys, height)?;
            let fill = |(field, nearest): (&Field, &mut Vec<Scalar<'static>>)| {
                let (cells, mut last_rows) = (Cells::new(&Values::of(batch, field)?)?, PlHashMap::default());
                let is_gap = |value: &Scalar| {
                    value.is_null() || blanks && field.kind.is_text() && value.text().trim().is_empty()
                };
                nearest.resize(numbering.count(), Scalar::Null);
                let (mut results, mut count) = (vec![Scalar::Null; height], 0);
                for row in (0..height).map(|row| if upwards { height - 1 - row } else { row }) {
                    let (group, own) = (groups[row] as usize, cells.scalar(row));
                    results[row] = if is_gap(&own) {
                        let source = last_rows.get(&group).map_or(nearest[group].borrowed(), |row| cells.scalar(*row));
                        count += usize::from(!source.is_null());
                        if source.is_null() { own } else { source }
                    } else {
                        last_rows.insert(group, row);
                        own
                    };
                }
                let mut column = Collector::new(field.kind, height);
                results.into_iter().for_each(|value| column.push(&value));
                last_rows.into_iter().for_each(|(group, row)| nearest[group] = cells.scalar(row).into_owned());
                filled.add(count);
                column.finish()
            };
            Ok((fields.fields().zip(nearest).map(fill).collect::<PolarsResult<_>>()?, Vec::new()))
        });
        context.output(MAIN, Stream::new(frame, input.schema));
        Ok(())
    }
}
