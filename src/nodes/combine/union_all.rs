use polars::prelude::{UnionArgs, concat};

use crate::nodes::prelude::*;
use crate::values::convert::{Rules, convert};

/// Stacks the inputs, one after the other. Columns meet by name, and are NULL where an input lacks them.
#[derive(Deserialize, JsonSchema)]
struct UnionAll {}

inventory::submit!(Declaration {
    name: "union_all",
    title: "Union All",
    group: Group::Combine,
    icon: "STACK",
    aliases: &["Union All", "Union"],
    search_words: "append stack concatenate combine rows",
    inputs: &[Input { name: "inputs", help: "The tables to stack, in order.", many: true }],
    settings: Settings::of::<UnionAll>(),
    not_needed: &[],
    examples: &[Example {
        about: "An integer and a decimal meet as a decimal.",
        given: &["id,score\n1,7", "score,id,team\n2.5,2,red"],
        settings: "",
        gives: &[(MAIN, "id,score,team\n1,7.0,\n2,2.5,red")],
    }],
});

impl Step for UnionAll {
    fn summary(&self) -> String {
        String::new()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let inputs = context.inputs.remove("inputs").unwrap_or_default();
        let mut schema = Schema::default();
        for field in inputs.iter().flat_map(|input| input.schema.fields()) {
            let known = schema.get(&field.name).map_or(Type::Empty, |known| known.kind);
            let kind = known.common(field.kind).unwrap_or_else(|| {
                let message = format!(
                    "\"{}\" is {known} in one input and {} in another, so it becomes text.",
                    field.name, field.kind
                );
                context.report(Diagnostic::warning(message).at("inputs"));
                Type::TEXT
            });
            schema.set(schema.get(&field.name).unwrap_or(field).merged_with(field, kind));
        }
        let frames: Vec<LazyFrame> =
            inputs.iter().enumerate().map(|(at, input)| conform(context, at, input, &schema)).collect();
        let frame = concat(frames, UnionArgs::default()).map_err(|error| Diagnostic::error(error.to_string()))?;
        context.output(MAIN, Stream { frame, schema });
        Ok(())
    }
}

/// One input with the columns and types of the result.
fn conform(context: &mut Context, at: usize, input: &Stream, schema: &Schema) -> LazyFrame {
    let differs = |field: &&Field| input.schema.get(&field.name).map(|own| own.kind) != Some(field.kind);
    let changes: Vec<(Option<Field>, Field)> =
        schema.fields().filter(differs).map(|new| (input.schema.get(&new.name).cloned(), new.clone())).collect();
    if changes.is_empty() {
        return input.frame.clone().select(schema.columns());
    }
    let mut step = RowStep::default();
    for (_, new) in &changes {
        step.reads.push(new.name.clone());
        step.gives.push((physical_name(&new.name), new.kind));
        step.blames.push(Blame { column: Some(new.name.clone()), property: format!("inputs[{at}]"), handling: None });
    }
    let frame = step.apply(context, input, move |batch| {
        RowFault::of_columns(changes.iter().map(|(old, new)| match old {
            // As a file shows it, which is not always how a cast spells it.
            Some(old) if new.kind.is_text() => Ok(Values::of(batch, old)?.shown()?.into()),
            Some(old) => convert(&Values::of(batch, old)?, new.kind, Rules::LOSSLESS),
            None => Ok(Values::nulls(new.kind, batch.height()).into()),
        }))
    });
    frame.select(schema.columns())
}
