//! Functions that choose a value, look at NULL, or raise an error.

use std::cmp::Ordering;
use std::ops::Range;

use super::Want::{Any, Flag, Ordered, Shown, Whole};
use super::{Call, Error, Function, Term};
use crate::expression::compare;
use crate::expression::logic::{self, Tests};
use crate::expression::syntax::Comparison;
use crate::values::format::one_line;
use crate::values::{Fault, Scalar, Type, Values, code};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "IF(condition, value, [otherwise])",
        takes: &[Flag, Any],
        help: "The value if the condition is true. If it is false or NULL, the other value, or NULL.",
        examples: &["IF(7 > 5, 'high', 'low') => high", "IF(7 > 9, 'high') => NULL"],
        build: |call| when(call, |_| Scalar::Null),
    },
    Function {
        form: "IIF(condition, value, [otherwise])",
        takes: &[Flag, Any],
        help: "As IF, but with no other value a number gives 0 and text gives empty text.",
        examples: &["IIF(NULL, 'a', 'b') => b", "IIF(7 > 9, 1) => 0"],
        build: |call| when(call, |kind| if kind.is_temporal() { Scalar::Null } else { Scalar::zero(kind) }),
    },
    Function {
        form: "IFS(condition, value, ...)",
        takes: &[Any],
        help: "The value after the first true condition. A last value by itself is for all other rows.",
        examples: &["IFS(7 > 9, 'A', 7 > 5, 'B', 'C') => B"],
        build: |mut call| {
            call.arguments.extend(call.arguments.len().is_multiple_of(2).then(|| Term::null(Type::Empty, call.span)));
            logic::choose(Tests::Conditions, call.arguments, call.scope, call.span)
        },
    },
    Function {
        form: "DECODE|SWITCH(value, match, result, ...)",
        takes: &[Any],
        help: "The result after the first match that equals the value. NULL matches NULL. A last result by itself is for all other rows.",
        examples: &["DECODE('b', 'a', 1, 'b', 2, 0) => 2", "DECODE(TRUE, 7 > 9, 'A', 7 > 5, 'B') => B"],
        build: |mut call| {
            call.arguments.extend((call.arguments.len() % 2 == 1).then(|| Term::null(Type::Empty, call.span)));
            logic::choose(Tests::ValuesOrNull, call.arguments, call.scope, call.span)
        },
    },
    Function {
        form: "CHOOSE(position, value, ...)",
        takes: &[Whole, Any],
        help: "The value at that position, or NULL if there is none.",
        examples: &["CHOOSE(2, 'low', 'middle', 'high') => middle"],
        build: |mut call| {
            let values = call.arguments.split_off(1).into_iter().zip(1_i64..);
            call.arguments
                .extend(values.flat_map(|(value, at)| [Term::literal(call.scope.count_type(), at, call.span), value]));
            call.arguments.push(Term::null(Type::Empty, call.span));
            logic::choose(Tests::Values, call.arguments, call.scope, call.span)
        },
    },
    Function {
        form: "INDEXOF(value, other, ...)",
        takes: &[Any],
        help: "The position of the first of the others that equals the value, or 0.",
        examples: &["INDEXOF('b', 'a', NULL, 'b') => 3"],
        build: |call| {
            let terms = compare::against_first(Comparison::Equal, call.arguments, call.scope)?;
            Ok(Term::strict(call.scope.count_type(), call.span, terms, |given| {
                let found = (1..given.values.len()).find(|at| compare::is_same(given.typed(0), given.typed(*at)));
                Ok((!given.values[0].is_null()).then(|| found.unwrap_or(0)).into())
            }))
        },
    },
    Function {
        form: "IN(value, other, ...)",
        takes: &[Any],
        help: "Whether the value is one of the others. After text, a last argument of 0 ignores letter case.",
        examples: &["IN(2, 1, 2, 3) => true", "IN('b', 'A', 'B', 0) => true"],
        build: |mut call| {
            let has_flag = call.arguments.len() > 2 && call.arguments[..2].iter().any(|term| term.kind.is_text());
            let flag = call.arguments.pop_if(|last| has_flag && last.constant_whole().is_some());
            if flag.is_some_and(|flag| flag.constant_whole() == Some(0)) {
                let folded = |term: &Term| {
                    Term::each(Type::TEXT, &term.span, vec![term.clone()], |given| {
                        Ok(given.text(0).to_lowercase().into())
                    })
                };
                call.arguments.iter_mut().filter(|term| term.kind.is_text()).for_each(|term| *term = folded(term));
            }
            compare::within(call.arguments, call.scope, call.span)
        },
    },
    Function {
        form: "AND(condition, ...)",
        takes: &[Flag],
        help: "Whether all the conditions are true.",
        examples: &["AND(1 < 2, 2 < 3, 3 < 1) => false"],
        build: |call| logic::connect(false, call.arguments, call.span),
    },
    Function {
        form: "OR(condition, ...)",
        takes: &[Flag],
        help: "Whether any of the conditions is true.",
        examples: &["OR(1 > 2, NULL, 2 < 3) => true"],
        build: |call| logic::connect(true, call.arguments, call.span),
    },
    Function {
        form: "GREATEST(value, other, ...)",
        takes: &[Ordered],
        help: "The largest value, or NULL if any is NULL.",
        examples: &["GREATEST(1, 2.5, 2) => 2.5", "GREATEST(1, NULL) => NULL"],
        build: |call| extreme(call, Ordering::Greater, false),
    },
    Function {
        form: "LEAST(value, other, ...)",
        takes: &[Ordered],
        help: "The smallest value, or NULL if any is NULL.",
        examples: &["LEAST('pear', 'Apple') => Apple"],
        build: |call| extreme(call, Ordering::Less, false),
    },
    Function {
        form: "ISNULL(value)",
        takes: &[Any],
        help: "Whether the value is NULL. Empty text is not.",
        examples: &["ISNULL('') => false"],
        build: |call| Ok(is_null(call.arguments, call.span)),
    },
    Function {
        form: "ISBLANK(value)",
        takes: &[Shown],
        help: "Whether the value is NULL, empty text or only white space.",
        examples: &["ISBLANK('  ') => true"],
        build: |call| call.always_gives(Type::Boolean, |given| Ok(given.text(0).trim().is_empty().into())),
    },
    Function {
        form: "COALESCE|IFNULL|NVL(value, other, ...)",
        takes: &[Any],
        help: "The first value that is not NULL.",
        examples: &["COALESCE(NULL, 'b', 'c') => b"],
        build: |call| logic::coalesce(call.arguments, call.scope, call.span),
    },
    Function {
        form: "REPLACENULL(value, replacement)",
        takes: &[Any],
        help: "The replacement where the value is NULL.",
        examples: &["REPLACENULL(NULL, 0) => 0"],
        build: |mut call| {
            // SSIS casts the replacement to the value's type. Elsewhere the two meet in a type that loses nothing.
            let kind = call.arguments[0].kind;
            if call.scope.is_ssis() && kind.is_text_blob() {
                return Err(Error::of_types(
                    call.span,
                    format!("In the SSIS dialect it does not take {kind}. Use COALESCE."),
                ));
            } else if call.scope.is_ssis() && kind != Type::Empty {
                let replacement = call.arguments.remove(1);
                let kind = if kind.is_text() {
                    Some(replacement.kind).filter(|own| own.is_text()).unwrap_or(kind)
                } else {
                    kind
                };
                call.arguments.push(replacement.cast(kind, call.scope.cast_rules(), call.span)?);
            }
            logic::coalesce(call.arguments, call.scope, call.span)
        },
    },
    Function {
        form: "NULLIF(value, other)",
        takes: &[Any],
        help: "NULL if the two are equal, otherwise the value.",
        examples: &["10 / NULLIF(0, 0) => NULL"],
        build: |call| {
            let terms = compare::against_first(Comparison::Equal, call.arguments, call.scope)?;
            Ok(Term::strict(terms[0].kind, call.span, terms, |given| {
                Ok((!compare::is_same(given.typed(0), given.typed(1))).then(|| given.values[0].borrowed()).into())
            }))
        },
    },
    Function {
        form: "IFERROR(value, otherwise)",
        takes: &[Any],
        help: "The other value where the first has a row error.",
        examples: &["IFERROR(TO_INTEGER('n/a'), 0) => 0"],
        build: |call| logic::rescue(call.arguments, call.scope, call.span),
    },
    Function {
        form: "ISERROR(value)",
        takes: &[Any],
        help: "Whether the value has a row error, which then does not count.",
        examples: &["ISERROR(1 / 0) => true"],
        build: |call| {
            let sound = Term::strict(Type::Boolean, call.span, call.arguments, |_| Ok(false.into()));
            logic::rescue(vec![sound, Term::literal(Type::Boolean, true, call.span)], call.scope, call.span)
        },
    },
    Function {
        form: "ERROR(message)",
        takes: &[Shown],
        help: "Makes a row error, which `on_error` then handles.",
        examples: &["IF(-1 < 0, ERROR('the amount is negative'), 1) => error: the amount is negative"],
        build: |call| raise(call, code::RAISED),
    },
    Function {
        form: "ABORT(message)",
        takes: &[Shown],
        help: "Fails the run, whatever `on_error` says.",
        examples: &["IFERROR(ABORT('wrong file'), 1) => error: wrong file"],
        build: |call| raise(call, code::ABORTED),
    },
];

pub fn is_null(value: Vec<Term>, span: &Range<usize>) -> Term {
    Term::lazy(
        Type::Boolean,
        span,
        value,
        |asker| asker.get(0).is_null().into(),
        |value, reach| value[0].run_in(reach)?.then(|values| Ok(Values::from_booleans(values.series.is_null()).into())),
    )
}

fn when(mut call: Call, absent: fn(Type) -> Scalar<'static>) -> Result<Term, Error> {
    let kind = call.arguments[1].kind;
    call.arguments.extend((call.arguments.len() == 2).then(|| Term::literal(kind, absent(kind), call.span)));
    logic::choose(Tests::Conditions, call.arguments, call.scope, call.span)
}

pub fn extreme(call: Call, wanted: Ordering, skips_nulls: bool) -> Result<Term, Error> {
    let (kind, terms) = logic::unify(call.arguments, call.scope)?;
    Ok(Term::strict(kind, call.span, terms, move |given| {
        let known = given.values.iter().filter(|value| !value.is_null());
        let best =
            known.reduce(|best, next| if compare::order((next, kind), (best, kind)) == wanted { next } else { best });
        Ok(best.filter(|_| skips_nulls || !given.values.iter().any(Scalar::is_null)).map(Scalar::borrowed).into())
    }))
}

fn raise(call: Call, code: i32) -> Result<Term, Error> {
    let unexplained = format!("the expression called {}", call.name);
    let term = call.always_gives(Type::Empty, move |given| {
        let message = Some(given.text(0)).filter(|text| !text.is_empty()).unwrap_or(&unexplained);
        Err(Fault::new(code, one_line(message, 1000)).into())
    });
    // This failure is meant, so it is no mistake for the check to find.
    term.map(|term| Term { doom: None, ..term })
}
