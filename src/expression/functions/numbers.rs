//! Functions of numbers.

use super::Want::{Number, Whole};
use super::call::{failed, fitted};
use super::{Call, Error, Function, Term};
use crate::expression::compile::operands;
use crate::expression::syntax::{Arithmetic, Bitwise};
use crate::expression::{Dialect, Scope, arithmetic};
use crate::values::Type;

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "ABS(number)",
        takes: &[Number],
        help: "Without its sign.",
        examples: &["ABS(-1.50) => 1.50"],
        build: |call| {
            let kind = call.arguments[0].kind;
            call.gives(kind, move |given| match kind.is_float() {
                true => Ok(given.float(0).abs().into()),
                false => fitted(Some(given.digits(0).abs()), kind, || format!("the result for {}", given.describe(0))),
            })
        },
    },
    Function {
        form: "SIGN(number)",
        takes: &[Number],
        help: "-1, 0 or 1.",
        examples: &["SIGN(-0.2) => -1"],
        build: |call| {
            call.counts(|given| Ok((i64::from(given.float(0) > 0.0) - i64::from(given.float(0) < 0.0)).into()))
        },
    },
    Function {
        form: "MOD(number, divisor)",
        takes: &[Number],
        help: "The remainder, with the sign of the number. In a spreadsheet it has the divisor's.",
        examples: &["MOD(-7, 2) => -1", "MOD(7.5, 2) => 1.5"],
        build: |call| {
            let scope = Scope::new(Dialect::Default);
            arithmetic::binary(Arithmetic::Remainder, operands(call.arguments, call.span)?, &scope, call.span)
        },
    },
    Function {
        form: "POWER|POW(number, exponent)",
        takes: &[Number],
        help: "The number to that power, as a float.",
        examples: &["POWER(2, 10) => 1024"],
        build: |call| real(call, f64::powf),
    },
    Function {
        form: "SQUARE(number)",
        takes: &[Number],
        help: "The number times itself, as a float.",
        examples: &["SQUARE(1.5) => 2.25"],
        build: |call| real(call, |number, _| number * number),
    },
    Function {
        form: "SQRT(number)",
        takes: &[Number],
        help: "The square root.",
        examples: &["SQRT(2.25) => 1.5"],
        build: |call| real(call, |number, _| number.sqrt()),
    },
    Function {
        form: "EXP(number)",
        takes: &[Number],
        help: "e to that power.",
        examples: &["EXP(0) => 1"],
        build: |call| real(call, |number, _| number.exp()),
    },
    Function {
        form: "LN(number)",
        takes: &[Number],
        help: "The natural logarithm.",
        examples: &["LN(1) => 0"],
        build: |call| real(call, |number, _| number.ln()),
    },
    Function {
        form: "LOG|LOG10(number)",
        takes: &[Number],
        help: "The logarithm to base 10.",
        examples: &["LOG(1000) => 3"],
        build: |call| real(call, |number, _| number.log10()),
    },
    Function {
        form: "LOG(base, number)",
        takes: &[Number],
        help: "The logarithm to any base. The base comes first, where a spreadsheet has it last.",
        examples: &["LOG(2, 8) => 3", "LOG(5, 125) => 3"],
        build: |call| {
            real(call, |base, number| match number.log(base) {
                _ if base <= 0.0 => f64::NAN,
                // A quotient of two logarithms can miss a whole power by its last digit.
                power if base.powf(power.round()) == number && base != 1.0 => power.round(),
                power => power,
            })
        },
    },
    Function {
        form: "PI()",
        takes: &[],
        help: "A circle's circumference over its diameter.",
        examples: &["ROUND(PI(), 4) => 3.1416"],
        build: |call| Ok(Term::literal(Type::Float, std::f64::consts::PI, call.span)),
    },
    Function {
        form: "SIN(radians)",
        takes: &[Number],
        help: "The sine.",
        examples: &["SIN(PI() / 2) => 1"],
        build: |call| real(call, |angle, _| angle.sin()),
    },
    Function {
        form: "COS(radians)",
        takes: &[Number],
        help: "The cosine.",
        examples: &["COS(PI()) => -1"],
        build: |call| real(call, |angle, _| angle.cos()),
    },
    Function {
        form: "TAN(radians)",
        takes: &[Number],
        help: "The tangent.",
        examples: &["ROUND(TAN(PI() / 4), 9) => 1"],
        build: |call| real(call, |angle, _| angle.tan()),
    },
    Function {
        form: "BITAND(integer, other)",
        takes: &[Whole],
        help: "The bits that are set in both, as `&` gives them.",
        examples: &["BITAND(6, 3) => 2"],
        build: |call| arithmetic::bitwise(Bitwise::And, operands(call.arguments, call.span)?, call.span),
    },
    Function {
        form: "BITXOR(integer, other)",
        takes: &[Whole],
        help: "The bits that are set in only one of the two, as `^` gives them.",
        examples: &["BITXOR(6, 3) => 5"],
        build: |call| arithmetic::bitwise(Bitwise::Xor, operands(call.arguments, call.span)?, call.span),
    },
];

/// A function of one float or two.
fn real(call: Call, function: fn(f64, f64) -> f64) -> Result<Term, Error> {
    let name = call.name.to_owned();
    call.gives(Type::Float, move |given| match function(given.float(0), given.float(given.values.len() - 1)) {
        result if result.is_finite() => Ok((result + 0.0).into()),
        _ => {
            let arguments: Vec<String> = (0..given.values.len()).map(|at| given.describe(at)).collect();
            Err(failed(format!("{name}({}) has no result that a float can hold", arguments.join(", "))).into())
        }
    })
}
