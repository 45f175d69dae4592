//! A lookup that expressions call.

use std::sync::{Arc, LazyLock};

use super::index::Index;
use super::results::Results;
use super::settings::Lookup;
use crate::expression::Gift;
use crate::expression::lookups::{Callable, LookUp, Work};
use crate::nodes::Outcome;
use crate::nodes::prelude::*;
use crate::values::{Computed, Table};

impl Lookup {
    pub fn lower_for_calls(&self, context: &mut Context, reference: Stream) -> Result<(), Diagnostic> {
        if context.inputs.contains_key("input") {
            context.refuse("input", "An unconnected lookup takes no input. Remove this wire.");
        }
        let names = self.on.iter().map(|pair| &pair.left).chain(self.ranges.iter().map(|range| &range.left));
        let untyped: Schema = names.map(|name| Field::new(&**name, Type::Empty)).collect();
        let question = self.question(context, [&untyped, &reference.schema]);
        let results = Results::new(self, context, &reference.schema)?;
        let [result] = &results.columns[..] else {
            return Err(Diagnostic::error("A call gives one value. Choose the one column to add.").at("columns"));
        };
        let mut arguments = untyped;
        for key in question.pairs() {
            let known = arguments.get(&key.left.name).map_or(Type::Empty, |field| field.kind);
            match known.common(key.right.kind) {
                Some(kind) => arguments.set(Field::new(&key.left.name, kind)),
                None => context.report_types(
                    "ranges",
                    format!("\"{}\" cannot be compared with both {known} and {}.", key.left.name, key.right.kind),
                ),
            }
        }
        let keys = columns_of(&reference.frame, question.pairs().map(|key| &key.right.name));
        let making = Making::of(&[&reference.frame]).decided(How::Match, keys);
        let (kind, reference) = (result.kind(), context.collect(reference)?);
        context.output(MAIN, Stream::of(reference.clone()));
        context.explain_output(making);
        context.tell(|told| told.answer = Some(result.field.name.clone()));
        let fields: Vec<Field> = arguments.fields().cloned().collect();
        let prepare = move |kinds: Vec<Type>| -> Box<LookUp> {
            let schema: Schema = arguments.names().zip(kinds).map(|(name, kind)| Field::new(name, kind)).collect();
            let (mut question, reference, finishing) = (question.clone(), reference.clone(), results.clone());
            for key in question.keys.iter_mut().chain(question.ranges.iter_mut().map(|(key, ..)| key)) {
                key.left = schema.get(&key.left.name).unwrap_or(&key.left).clone();
                key.common = key.left.kind.common(key.right.kind).unwrap_or(key.common);
            }
            // An expression may be compiled several times, and run only once.
            let results = results.clone();
            let index = LazyLock::new(move || Index::new(question, reference, results));
            Box::new(move |values| {
                let batch = Table::of_columns(schema.clone(), values.to_vec())?.frame;
                let (mut values, faults) = finishing.finish(&index.as_ref().map_err(Clone::clone)?.look_up(batch)?)?;
                Ok(Computed {
                    values: values.remove(0),
                    faults: faults.into_iter().map(|each| (each.row, each.fault)).collect(),
                })
            })
        };
        let gift = Gift::Lookup(
            context.around.name.to_owned(),
            Arc::new(Callable { arguments: fields, kind, work: Work::Lookup(Box::new(prepare)) }),
        );
        context.lowered.outcomes.push(Outcome::Gift(Box::new(|| Ok(gift))));
        Ok(())
    }
}
