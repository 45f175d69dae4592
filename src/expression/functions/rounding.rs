//! Functions that round a number.

use super::Want::{Number, Whole};
use super::call::{at_least, failed, fitted};
use super::{Call, Error, Function, Term};
use crate::values::decimal::{Rounding, rescale, shifted_ratio};
use crate::values::{Outcome, Places, Scalar, Type, parse};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "ROUND(number, [places])",
        takes: &[Number, Whole],
        help: "Rounded to a whole number or to that many places, halves away from zero. Negative places round to tens, hundreds and so on.",
        examples: &["ROUND(2.345, 2) => 2.35", "ROUND(1250, -2) => 1300"],
        build: |call| match call.scope.is_ssis() && call.arguments.len() == 1 {
            true => Err(Error::new(call.span, "In the SSIS dialect, write ROUND(number, places).")),
            false => round(call, Rounding::HalfAway),
        },
    },
    Function {
        form: "TRUNC|ROUNDDOWN(number, [places])",
        takes: &[Number, Whole],
        help: "As ROUND, but always toward zero.",
        examples: &["TRUNC(-2.789, 1) => -2.7"],
        build: |call| round(call, Rounding::TowardZero),
    },
    Function {
        form: "ROUNDUP(number, [places])",
        takes: &[Number, Whole],
        help: "As ROUND, but always away from zero.",
        examples: &["ROUNDUP(-2.71, 1) => -2.8"],
        build: |call| round(call, Rounding::AwayFromZero),
    },
    Function {
        form: "CEILING|CEIL(number)",
        takes: &[Number],
        help: "The nearest whole number that is not smaller.",
        examples: &["CEILING(2.1) => 3"],
        build: |call| round(call, Rounding::Up),
    },
    Function {
        form: "FLOOR|INT(number)",
        takes: &[Number],
        help: "The nearest whole number that is not larger.",
        examples: &["FLOOR(-2.1) => -3"],
        build: |call| round(call, Rounding::Down),
    },
    Function {
        form: "MROUND(number, step)",
        takes: &[Number],
        help: "The nearest multiple of the step.",
        examples: &["MROUND(1.13, 0.05) => 1.15"],
        build: |call| to_multiple(call, Rounding::HalfAway),
    },
    Function {
        form: "CEILING(number, step)",
        takes: &[Number],
        help: "The nearest multiple of the step that is not smaller.",
        examples: &["CEILING(2.1, 0.5) => 2.5"],
        build: |call| to_multiple(call, Rounding::Up),
    },
    Function {
        form: "FLOOR(number, step)",
        takes: &[Number],
        help: "The nearest multiple of the step that is not larger.",
        examples: &["FLOOR(-12, 5) => -15"],
        build: |call| to_multiple(call, Rounding::Down),
    },
];

fn to_multiple(call: Call, rounding: Rounding) -> Result<Term, Error> {
    let [from, step] = [0, 1].map(|at| call.arguments[at].kind);
    let kind = match from.exact().zip(step.exact()) {
        Some((from, step)) => {
            Type::decimal(from.whole_digits().max(step.whole_digits()) + 1, step.scale, Places::Fixed)
        }
        None => Type::Float,
    };
    call.gives(kind, move |given| {
        let [number, step] = [0, 1].map(|at| parse::Number::of(&given.values[at], given.kinds[at]));
        let (number, step) =
            number.zip(step).filter(|(_, step)| step.digits != 0).ok_or_else(|| failed("the step is 0".to_owned()))?;
        let steps = shifted_ratio(number.digits.into(), step.digits.abs().into(), step.scale - number.scale, rounding);
        let digits = steps.and_then(|steps| steps.digits.checked_mul(step.digits.abs()));
        stored(digits, step.scale, kind, || format!("the result for {}", given.describe(0)))
    })
}

/// Digits with that many places, as a value of the type.
fn stored(digits: Option<i128>, places: i32, kind: Type, what: impl Fn() -> String) -> Outcome<Scalar<'static>> {
    if !kind.is_float() {
        let result = digits.and_then(|digits| rescale(digits, places, kind.scale().into(), Rounding::TowardZero));
        return fitted(result.map(|result| result.digits), kind, what);
    }
    let float = digits.and_then(|digits| format!("{digits}e{}", -places).parse::<f64>().ok());
    let float = float.map(|float| if kind == Type::Single { f64::from(float as f32) } else { float });
    Ok(float
        .filter(|float| float.is_finite())
        .ok_or_else(|| failed(format!("{} does not fit in {kind}", what())))?
        .into())
}

fn round(call: Call, rounding: Rounding) -> Result<Term, Error> {
    let (from, ssis) = (call.arguments[0].kind, call.scope.is_ssis());
    let least = if ssis && rounding == Rounding::HalfAway { 0 } else { i128::MIN };
    // SSIS keeps the scale, and so shows zeros after the places that were asked for.
    let asked = call.arguments.get(1).map_or(Some(0), Term::constant_whole).filter(|_| !ssis);
    let kind = match (from, asked) {
        (Type::Decimal(exact), Some(asked)) => {
            let whole = i128::from(exact.whole_digits()).max(-asked).min(38) as u8;
            Type::decimal(whole + 1, asked.clamp(0, exact.scale.into()) as u8, Places::Fixed)
        }
        (Type::Decimal(exact), None) => Type::decimal(exact.whole_digits() + 1, exact.scale, exact.places),
        _ => from,
    };
    call.gives(kind, move |given| {
        let places = given.digits_or(1, 0);
        at_least(least, places, "the number of places")?;
        let what = || format!("the result for {}", given.describe(0));
        // A float is rounded as it is shown, so 2.675 gives 2.68.
        let Some(number) = parse::Number::of(&given.values[0], from) else { return Ok(given.values[0].borrowed()) };
        let places = (places.clamp(-400, 400) as i32).min(number.scale);
        stored(number.at_scale(places, rounding).map(|rounded| rounded.digits), places, kind, what)
    })
}
