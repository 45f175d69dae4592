use polars::prelude::{Column, IdxCa, IdxSize, IntoColumn};

use crate::nodes::prelude::*;
use crate::nodes::support::ordering::GroupKey;
use crate::nodes::support::totalling::Groups;
use crate::values::groups::Numbering;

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
        let frame = input
            .frame
            .with_columns(keys.into_iter().zip(&names).map(|(key, name)| key.alias(name.clone())).collect::<Vec<_>>());
        let filled =
            context.tally(|count| Diagnostic::note(format!("Filled {}.", counted(count, "gap"))).at("columns"));
        let step = RowStep {
            reads: fields.names().map(str::to_owned).collect(),
            reads_working: names.clone(),
            gives: fields.fields().map(|field| (physical_name(&field.name), field.kind)).collect(),
            needs_all_rows: true,
            ..RowStep::default()
        };
        let (upwards, blanks) = (self.upwards, self.blanks);
        let frame = step.apply(context, &Stream { frame, schema: input.schema.clone() }, move |batch| {
            let keys = names
                .iter()
                .map(|name| Ok(batch.column(name)?.clone().into_column()))
                .collect::<PolarsResult<Vec<Column>>>()?;
            let (mut numbering, height) = (Numbering::default(), batch.height());
            let groups = numbering.add(&keys, height)?;
            let fill = |field: &Field| {
                let values = Values::of(batch, field)?;
                let is_gap: Vec<bool> = match blanks && field.kind.is_text() {
                    true => values.texts()?.iter().map(|text| text.is_none_or(|text| text.trim().is_empty())).collect(),
                    false => values.series.is_null().iter().flatten().collect(),
                };
                let (mut nearest, mut sources) = (vec![None; numbering.count()], Vec::from_iter(0..height as IdxSize));
                for row in (0..height).map(|row| if upwards { height - 1 - row } else { row }) {
                    let nearest = &mut nearest[groups[row] as usize];
                    *nearest = if is_gap[row] { *nearest } else { Some(sources[row]) };
                    sources[row] = nearest.unwrap_or(sources[row]);
                }
                filled.add(sources.iter().zip(0..).filter(|(source, row)| **source != *row).count());
                values.gather(&IdxCa::from_vec(PlSmallStr::EMPTY, sources))
            };
            Ok((fields.fields().map(fill).collect::<PolarsResult<_>>()?, Vec::new()))
        });
        context.output(MAIN, Stream::new(frame, input.schema));
        Ok(())
    }
}
