//! Values of several types in one column.

use indexmap::{IndexMap, IndexSet};
use polars::prelude::PolarsResult;

use super::faults::{Blame, RowFault};
use super::row_step::RowStep;
use crate::diagnostic::Diagnostic;
use crate::flow::Rows;
use crate::nodes::{Context, How, OTHERS, Stream, columns_of};
use crate::spelling::{no_column, same_names};
use crate::values::convert::{Rules, convert};
use crate::values::{Computed, Field, Schema, Type, Values, column, physical_name};

/// The column that holds the values of all of these. Where no one type of number or date does, it is text.
/// `mixed` words the warning for that, from the two fields that first disagree.
pub fn united<'a>(
    context: &mut Context,
    fields: impl IntoIterator<Item = &'a Field>,
    property: &str,
    mixed: impl Fn(&Field, &Field) -> String,
) -> Field {
    let (mut united, mut is_mixed) = (Field::new("", Type::Empty), false);
    for field in fields {
        let kind = united.kind.common(field.kind).filter(|_| !is_mixed).unwrap_or_else(|| {
            if !std::mem::replace(&mut is_mixed, true) {
                context.report(Diagnostic::warning(mixed(&united, field)).at(property));
            }
            Type::TEXT
        });
        united = if united.kind == Type::Empty { field } else { &united }.merged_with(field, kind);
    }
    united
}

pub fn mixed_columns(a: &Field, b: &Field) -> String {
    format!("\"{}\" is {} and \"{}\" is {}, so the values become text.", a.name, a.kind, b.name, b.kind)
}

/// Values in the type that [`united`] found for them.
pub fn conformed(values: Values, to: Type) -> PolarsResult<Computed> {
    match values.kind {
        from if from == to => Ok(values.into()),
        // As a file shows it, which is not always how a cast spells it.
        _ if to == Type::TEXT => Ok(Values { kind: to, ..values.shown()? }.into()),
        _ => convert(&values, to, Rules::LOSSLESS),
    }
}

/// The rows with each of these columns in its type. One that the input lacks is NULL.
pub fn conform(context: &mut Context, input: &Stream, wanted: &Schema, property: &str) -> Rows {
    let differs = |field: &&Field| input.schema.get(&field.name).map(|own| own.kind) != Some(field.kind);
    let changes: Vec<(Option<Field>, Field)> =
        wanted.fields().filter(differs).map(|new| (input.schema.get(&new.name).cloned(), new.clone())).collect();
    if changes.is_empty() {
        return input.frame.clone();
    }
    let mut step = RowStep::default();
    for (old, new) in &changes {
        let (how, from) = match old {
            Some(old) if old.kind == Type::Empty || old.kind.is_text() && new.kind.is_text() => {
                (How::Copied, &*old.name)
            }
            Some(old) => (How::Computed, &*old.name),
            None => (How::May, OTHERS),
        };
        step.making.set(physical_name(&new.name), how, columns_of(&input.frame, [from]));
        step.reads.push(new.name.clone());
        step.gives.push((physical_name(&new.name), new.kind));
        step.blames.push(Blame::column(&new.name, property, None));
    }
    step.apply(context, input, move |batch| {
        RowFault::of_columns(changes.iter().map(|(old, new)| match old {
            Some(old) => conformed(Values::of(batch, old)?, new.kind),
            None => Ok(Values::nulls(new.kind, batch.height()).into()),
        }))
    })
}

/// The rows of every wire at `inputs`, one after the other. Columns meet by name, after `rename`.
pub fn stacked(context: &mut Context, rename: &IndexMap<String, String>) -> Stream {
    let inputs = context.inputs.remove("inputs").unwrap_or_else(|| vec![context.input("inputs")]);
    let names = || inputs.iter().flat_map(|input| input.schema.names());
    for old in rename.keys().filter(|old| names().all(|name| name != *old)) {
        context.refuse(&format!("rename.{old}"), no_column(old, names()));
    }
    let mut known = IndexSet::new();
    let inputs = inputs.into_iter().map(|input| {
        let input = renamed(context, input, rename);
        let spellings = spellings(context, &input.schema, &known);
        let input = if spellings.is_empty() { input } else { renamed(context, input, &spellings) };
        known.extend(input.schema.names().map(str::to_owned));
        input
    });
    let inputs: Vec<Stream> = inputs.collect();
    let mut schema = Schema::default();
    for name in inputs.iter().flat_map(|input| input.schema.names()) {
        if schema.get(name).is_none() {
            let mixed = |a: &Field, b: &Field| {
                format!("\"{name}\" is {} in one input and {} in another, so it becomes text.", a.kind, b.kind)
            };
            schema.set(united(context, inputs.iter().filter_map(|input| input.schema.get(name)), "inputs", mixed));
        }
    }
    let each = |(at, input)| conform(context, input, &schema, &format!("inputs[{at}]")).select(schema.columns());
    let frame = Rows::concat(inputs.iter().enumerate().map(each).collect());
    Stream { frame, schema }
}

/// The columns that a file has in another letter case than an earlier input, or with spaces around them.
/// Each would otherwise make a second, half-empty column.
fn spellings(context: &mut Context, own: &Schema, known: &IndexSet<String>) -> IndexMap<String, String> {
    let own: Vec<&str> = own.names().collect();
    let pairs = same_names(known.iter().map(String::as_str), &own)
        .into_iter()
        .zip(known)
        .filter_map(|(at, new)| Some((own[at?], new)));
    let has_files = || context.around.neighbours.read_any_before(context.around.name);
    let pairs = pairs.filter(|(old, new)| old != new && has_files());
    let spellings: IndexMap<String, String> = pairs.map(|(old, new)| (old.to_owned(), new.clone())).collect();
    spellings.iter().for_each(|(old, new)| context.report(Diagnostic::taken_for(old, new)));
    spellings
}

pub fn renamed(context: &mut Context, input: Stream, rename: &IndexMap<String, String>) -> Stream {
    let (mut schema, mut columns) = (Schema::default(), Vec::new());
    for field in input.schema.fields() {
        let name = rename.get(&field.name).unwrap_or(&field.name);
        if schema.get(name).is_some() {
            context.refuse("rename", format!("Two columns of one input would be called \"{name}\"."));
        }
        columns.push(column(&field.name).alias(physical_name(&schema.add_like(name, field))));
    }
    Stream { frame: input.frame.select(columns), schema }
}

/// As `values`, with `other`'s one value wherever `has_own` is false.
pub fn or_constant(
    values: Values,
    has_own: &polars::prelude::BooleanChunked,
    other: &Values,
) -> PolarsResult<Computed> {
    conformed(values, other.kind)?.then(|values| Ok(values.or_else(has_own, &other.repeated(values.len()))?.into()))
}

/// A setting's value in the type that holds both it and a column's values.
pub fn filler(text: &super::settings::Literal, kind: Type, property: &str) -> Result<Values, Diagnostic> {
    let value = text.beside(kind, property)?;
    let computed = conformed(value.clone(), kind.common(value.kind).unwrap_or(kind))?;
    computed.faults.first().map_or(Ok(computed.values.clone()), |(_, fault)| {
        Err(Diagnostic::error(format!("This cannot be used: {}.", fault.message)).at(property))
    })
}
