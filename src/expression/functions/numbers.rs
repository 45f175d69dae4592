//! Functions of numbers.

use super::Want::{Number, Whole};
use super::{Call, Error, Function, Term, at_least};
use crate::values::decimal::{Rounding, rescale};
use crate::values::format::{exact_text, float_text};
use crate::values::{Fault, Outcome, Places, Type, code, compute, parse, zip};

pub const FUNCTIONS: &[Function] = &[
    Function {
        signature: "ABS(number)",
        help: "Without its sign.",
        example: ("ABS(-1.50)", "1.50"),
        takes: &[Number],
        build: |call| {
            let kind = call.arguments[0].kind;
            call.gives(kind, |values, kind| match kind.is_float() {
                true => compute(kind, values[0].floats()?.iter(), |float| Ok(float.abs())),
                false => {
                    compute(kind, values[0].digits()?.iter(), |digits| fitted(Some(digits.abs()), digits, kind, kind))
                }
            })
        },
    },
    Function {
        signature: "ROUND(number, places)",
        help: "Rounded to that many decimal places, halves away from zero.",
        example: ("ROUND(2.345, 2)", "2.35"),
        takes: &[Number, Whole],
        build: |call| round(call, Rounding::HalfAway),
    },
    Function {
        signature: "CEILING(number)",
        help: "The nearest whole number that is not smaller.",
        example: ("CEILING(2.1)", "3"),
        takes: &[Number],
        build: |call| to_whole(call, Rounding::Up),
    },
    Function {
        signature: "FLOOR(number)",
        help: "The nearest whole number that is not larger.",
        example: ("FLOOR(-2.1)", "-3"),
        takes: &[Number],
        build: |call| to_whole(call, Rounding::Down),
    },
    Function {
        signature: "SIGN(number)",
        help: "-1, 0 or 1.",
        example: ("SIGN(-0.2)", "-1"),
        takes: &[Number],
        build: |call| {
            call.counts(|values, kind| {
                compute(kind, values[0].floats()?.iter(), |float| Ok(i64::from(float > 0.0) - i64::from(float < 0.0)))
            })
        },
    },
    Function {
        signature: "SQUARE(number)",
        help: "The number times itself, as a float.",
        example: ("SQUARE(1.5)", "2.25"),
        takes: &[Number],
        build: |call| real(call, "SQUARE", |number| number * number),
    },
    Function {
        signature: "SQRT(number)",
        help: "The square root.",
        example: ("SQRT(2.25)", "1.5"),
        takes: &[Number],
        build: |call| real(call, "SQRT", f64::sqrt),
    },
    Function {
        signature: "EXP(number)",
        help: "e to that power.",
        example: ("EXP(0)", "1"),
        takes: &[Number],
        build: |call| real(call, "EXP", f64::exp),
    },
    Function {
        signature: "LN(number)",
        help: "The natural logarithm.",
        example: ("LN(1)", "0"),
        takes: &[Number],
        build: |call| real(call, "LN", f64::ln),
    },
    Function {
        signature: "LOG(number)",
        help: "The logarithm to base 10.",
        example: ("LOG(1000)", "3"),
        takes: &[Number],
        build: |call| real(call, "LOG", f64::log10),
    },
    Function {
        signature: "POWER(number, exponent)",
        help: "The number to that power, as a float.",
        example: ("POWER(2, 10)", "1024"),
        takes: &[Number, Number],
        build: |call| {
            call.gives(Type::Float, |values, kind| {
                compute(kind, zip(values[0].floats()?.iter(), values[1].floats()?.iter()), |(base, exponent)| {
                    finite(base.powf(exponent), || format!("POWER({}, {})", float_text(base), float_text(exponent)))
                })
            })
        },
    },
];

fn real(call: Call, name: &'static str, function: fn(f64) -> f64) -> Result<Term, Error> {
    call.gives(Type::Float, move |values, kind| {
        compute(kind, values[0].floats()?.iter(), |number| {
            finite(function(number), || format!("{name}({})", float_text(number)))
        })
    })
}

fn finite(result: f64, call: impl Fn() -> String) -> Outcome<f64> {
    match result.is_finite() {
        true => Ok(result),
        false => {
            Err(Fault::new(code::FUNCTION_FAILED, format!("{} has no result that a float can hold", call())).into())
        }
    }
}

fn fitted(result: Option<i128>, argument: i128, from: Type, to: Type) -> Outcome<i128> {
    let message = || format!("the result for {} does not fit in {to}", exact_text(argument, from));
    Ok(result.filter(|result| to.holds(*result)).ok_or_else(|| Fault::new(code::FUNCTION_OVERFLOW, message()))?)
}

fn to_whole(mut call: Call, rounding: Rounding) -> Result<Term, Error> {
    call.arguments.push(crate::expression::compile::literal(Type::INTEGER, 0_i64, call.span)?);
    round(call, rounding)
}

fn round(call: Call, rounding: Rounding) -> Result<Term, Error> {
    let from = call.arguments[0].kind;
    // SSIS keeps the scale, and so shows zeros after the places that were asked for.
    let constant = call.arguments[1].constant.as_ref().filter(|_| !call.scope.is_ssis());
    let asked = constant.and_then(|places| u8::try_from(places.digits().ok()?.get(0)?).ok());
    let kind = match (from, asked) {
        (Type::Decimal(exact), Some(asked)) => {
            Type::decimal(exact.whole_digits() + 1, asked.min(exact.scale), Places::Fixed)
        }
        (Type::Decimal(exact), None) => Type::decimal(exact.whole_digits() + 1, exact.scale, exact.places),
        _ => from,
    };
    let places = |places| at_least(0, places, "the number of places").map(|places| places.min(400) as i32);
    call.gives(kind, move |values, kind| match kind.is_float() {
        // A float is rounded as it is shown, so 2.675 gives 2.68.
        true => compute(kind, zip(values[0].floats()?.iter(), values[1].digits()?.iter()), |(float, asked)| {
            let asked = places(asked)?;
            let shown = if kind == Type::Single { crate::values::format::widen_single(float) } else { float };
            let rounded = parse::Number::from_float(shown).and_then(|number| number.at_scale(asked, rounding));
            let rounded =
                rounded.and_then(|rounded| format!("{}e-{asked}", rounded.digits).parse().ok()).unwrap_or(float);
            Ok(if kind == Type::Single { f64::from(rounded as f32) } else { rounded })
        }),
        false => compute(kind, zip(values[0].digits()?.iter(), values[1].digits()?.iter()), |(digits, asked)| {
            let scale = i32::from(from.scale());
            let asked = places(asked)?.min(scale);
            let rounded = rescale(digits, scale, asked, rounding);
            let result = rounded.and_then(|rounded| rescale(rounded.digits, asked, kind.scale().into(), rounding));
            fitted(result.map(|result| result.digits), digits, from, kind)
        }),
    })
}
