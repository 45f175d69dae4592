//! Functions that look at NULL instead of passing it on.

use super::Want::{Any, More};
use super::{Call, Error, Function, Term};
use crate::expression::logic::{on_rows, unify};
use crate::values::{Type, Values};

pub const FUNCTIONS: &[Function] = &[
    Function {
        signature: "ISNULL(value)",
        help: "Whether the value is NULL. Empty text is not.",
        example: ("ISNULL(\"\")", "false"),
        takes: &[Any],
        build: |call| {
            call.gives(Type::Boolean, |values, _| Ok(Values::from_booleans(values[0].series.is_null()).into()))
        },
    },
    Function {
        signature: "REPLACENULL(value, replacement)",
        help: "The replacement where the value is NULL.",
        example: ("REPLACENULL(NULL, 0)", "0"),
        takes: &[Any, Any],
        build: |mut call| {
            // SSIS casts the replacement to the value's type. Elsewhere the two meet in a type that loses nothing.
            let kind = call.arguments[0].kind;
            if call.scope.is_ssis() && kind != Type::Empty && !kind.is_text() {
                let replacement = call.arguments.remove(1).cast(kind, call.scope.cast_rules(), call.span)?;
                call.arguments.push(replacement);
            }
            coalesce(call)
        },
    },
    Function {
        signature: "COALESCE(value, other, ...)",
        help: "The first value that is not NULL.",
        example: ("COALESCE(NULL, \"b\", \"c\")", "b"),
        takes: &[Any, Any, More],
        build: coalesce,
    },
];

fn coalesce(call: Call) -> Result<Term, Error> {
    let (kind, terms) = unify(call.arguments, call.scope)?;
    Ok(Term::new(kind, call.span.clone(), move |batch| {
        let mut result = terms[0].run(batch)?;
        for term in &terms[1..] {
            let (missing, other) = (result.values.series.is_null(), term.run(batch)?);
            result.faults.extend(on_rows(other.faults, &missing));
            result.values = other.values.or_else(&missing, &result.values)?;
        }
        Ok(result)
    }))
}
