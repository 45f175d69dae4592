//! The user's own tables: a row for each loop, and a column for each path.

use super::{Documents, number};
use crate::edi::{Loop, Path, Selector, Standard};
use crate::nodes::prelude::*;
use crate::nodes::support::typing::Typed;
use crate::values::Scalar;

/// The working column that numbers the node's input rows.
pub const INPUT_ROW: &str = "#input row";

#[derive(Deserialize, JsonSchema)]
pub struct Table {
    /// The name of the output.
    pub name: OutputName,
    /// The segment that starts each row, such as `PO1` or `N1[1=ST]`. With none, each message is a row.
    #[serde(rename = "loop")]
    #[schemars(title = "A row for each", extend("placeholder" = "Message, or a segment such as PO1"))]
    start: Option<String>,
    /// Segments that end a row, such as `CTT`. The next segment with the loop's tag always does.
    #[serde(default)]
    #[schemars(title = "A row ends before", extend("advanced" = true))]
    until: Vec<String>,
    /// The values to pick.
    columns: Vec<Picked>,
}

#[derive(Deserialize, JsonSchema)]
struct Picked {
    /// The name of the new column.
    name: String,
    /// Where the value is in the loop: `PO1-2`, `PID-5.1`, `PID-3(2)` for a repetition, or `N1[1=ST]-2`. After `/` it
    /// is the first in the whole message or its envelope, and after `../` the last before the loop.
    #[schemars(extend("placeholder" = "Such as PO1-2", "own_line" = true))]
    path: String,
    #[serde(flatten)]
    typed: Typed,
}

impl Table {
    /// `schema` has the columns of `errors`, which end with the numbers of the message and the segment.
    pub(super) fn lower(
        &self,
        context: &mut Context,
        property: &str,
        documents: &Documents,
        schema: &Schema,
        handling: Option<Handling>,
    ) {
        let (year, mut problems) = (context.around.scope.this_year(), Vec::new());
        let mut note =
            |name: String, why: String| problems.push(Diagnostic::error(why).at(format!("{property}.{name}")));
        let start =
            self.start.as_ref().and_then(|text| Selector::new(text).map_err(|why| note("loop".into(), why)).ok());
        let until =
            self.until.iter().filter_map(|text| Selector::new(text).map_err(|why| note("until".into(), why)).ok());
        let (mut rows, mut typings) = (Loop { start, until: until.collect(), paths: Vec::new() }, Vec::new());
        for (at, picked) in self.columns.iter().enumerate() {
            rows.paths.extend(Path::new(&picked.path).map_err(|why| note(format!("columns[{at}].path"), why)));
            typings.extend(picked.typed.typing(year).map_err(|why| note(format!("columns[{at}].format"), why)));
        }
        if !problems.is_empty() {
            return problems.into_iter().for_each(|problem| context.report(problem));
        }
        let working: Vec<PlSmallStr> = (0..typings.len()).map(|at| format!("#value {at}").into()).collect();
        let kinds: Vec<Type> = typings.iter().map(|typing| typing.kind).collect();
        let numbers: Vec<_> =
            schema.names().skip(schema.fields().len() - 2).map(|own| (physical_name(own), Type::INTEGER)).collect();
        let gives = numbers.iter().cloned().chain(working.iter().map(|name| (name.clone(), Type::TEXT))).collect();
        let (keeps_invalid, own_kinds) = (documents.keeps_invalid, kinds.clone());
        let frame = documents.each(gives, move |document, push| {
            // EDIFACT allows either decimal mark, and no mark for thousands.
            let has_commas = |kind: &Type| kind.is_number() && document.standard == Some(Standard::Edifact);
            for (at, message) in document.messages.iter().enumerate().filter(|(_, own)| own.is_valid || keeps_invalid) {
                rows.rows(document, message, |segment, values| {
                    let values = values.into_iter().zip(&own_kinds).map(|(value, kind)| match value {
                        Some(text) if has_commas(kind) => text.replace(',', ".").into(),
                        value => Scalar::from(value),
                    });
                    push(&[number(at), number(segment)].into_iter().chain(values).collect::<Vec<_>>());
                });
            }
        });
        let blame = |(at, picked): (usize, &Picked)| {
            Blame::column(&picked.name, &format!("{property}.columns[{at}]"), handling)
        };
        let step = RowStep {
            reads: schema.names().skip(schema.fields().len() - 2).map(str::to_owned).collect(),
            reads_working: working.clone(),
            gives: working.iter().cloned().zip(kinds.iter().copied()).collect(),
            blames: self.columns.iter().enumerate().map(blame).collect(),
            numbered_by: Some(INPUT_ROW),
            ..RowStep::default()
        };
        let names = working.clone();
        let frame = step.apply(context, &Stream { frame, schema: schema.clone() }, move |batch| {
            RowFault::of_columns(
                names.iter().zip(&typings).map(|(name, own)| own.read(&Values::new(batch.column(name)?, Type::TEXT))),
            )
        });
        let numbers = numbers.into_iter().zip(["message", "segment"]).map(|((own, kind), name)| (own, name, kind));
        let values =
            working.into_iter().zip(&self.columns).zip(kinds).map(|((own, picked), kind)| (own, &*picked.name, kind));
        context.output(&self.name, documents.stream(&frame, numbers.chain(values)));
    }
}
