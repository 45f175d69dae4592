//! Functions that set a parameter for the next run, as an incremental load needs.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use super::Want::{Any, Ordered};
use super::call::fitted;
use super::{Call, Error, Function, Term};
use crate::expression::syntax::{Form, Syntax};
use crate::expression::tokens::parameter_name;
use crate::expression::{Dialect, compare, parse};
use crate::values::convert::Rules;
use crate::values::decimal::MAX_DIGITS;
use crate::values::format::Cells;
use crate::values::{Outcome, Places, Scalar, Type};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "SETMAXVARIABLE(parameter, value)",
        takes: &[Any, Ordered],
        help: "Keeps the largest of the parameter and the values so far, and gives it.",
        examples: &["SETMAXVARIABLE(@p, x) => 15, 20, 20, 40"],
        build: |call| keep(call, |old, new, kind| Ok(furthest(old, new, kind, Ordering::Greater))),
    },
    Function {
        form: "SETMINVARIABLE(parameter, value)",
        takes: &[Any, Ordered],
        help: "Keeps the smallest of the parameter and the values so far, and gives it.",
        examples: &["SETMINVARIABLE(@p, x) => 10, 10, 10, 10"],
        build: |call| keep(call, |old, new, kind| Ok(furthest(old, new, kind, Ordering::Less))),
    },
    Function {
        form: "SETVARIABLE(parameter, value)",
        takes: &[Any],
        help: "Keeps the last value that is not NULL, and gives it.",
        examples: &["SETVARIABLE(@p, NULLIF(x, 20)) => 10, 10, 10, 40"],
        build: |call| keep(call, |_, new, _| Ok(new.clone().into_owned())),
    },
    Function {
        form: "SETCOUNTVARIABLE(parameter)",
        takes: &[Any],
        help: "Adds 1 to the parameter for each row that reaches it, and gives the count.",
        examples: &["IF(x > 10, SETCOUNTVARIABLE(@p)) => NULL, 16, 17, 18"],
        build: |mut call| {
            if call.arguments[0].kind != Type::INTEGER {
                return Err(Error::new(&call.arguments[0].span, "Only a parameter that is an integer can count."));
            }
            call.arguments.push(Term::literal(Type::INTEGER, 1_i64, call.span));
            keep(call, |old, _, kind| fitted(Some(old.digits() + 1), kind, || "the count".to_owned()))
        },
    },
];

/// A parameter's value as the rows so far have left it.
#[derive(Clone)]
pub struct Kept {
    pub parameter: String,
    kind: Type,
    value: Arc<Mutex<Scalar<'static>>>,
}

impl Kept {
    /// As it would be typed after `--set name=`.
    pub fn text(&self) -> Option<String> {
        let values = self.value.lock().unwrap_or_else(PoisonError::into_inner).column(self.kind).ok()?;
        Cells::new(&values).ok()?.text(0)
    }
}

/// The parameters that an expression sets, whatever its columns are.
pub fn kept_parameters(text: &str, dialect: Dialect) -> Vec<String> {
    let is_setter = |name: &str| FUNCTIONS.iter().any(|function| function.name() == name);
    let syntax = text.contains('@').then(|| parse(text, dialect).ok()).flatten();
    let set = |syntax: &Syntax| match (&syntax.form, syntax.form.parts()) {
        (Form::Call(name, _), [Syntax { form: Form::Parameter(written), .. }, ..]) if is_setter(name) => {
            Some(parameter_name(written).to_owned())
        }
        _ => None,
    };
    syntax.iter().flat_map(Syntax::walk).filter_map(set).collect()
}

fn furthest(old: &Scalar, new: &Scalar, kind: Type, direction: Ordering) -> Scalar<'static> {
    if compare::order((new, kind), (old, kind)) == direction { new } else { old }.clone().into_owned()
}

fn keep(call: Call, next: fn(&Scalar, &Scalar, Type) -> Outcome<Scalar<'static>>) -> Result<Term, Error> {
    call.rows_in_order()?;
    let (start, value) = (&call.arguments[0], &call.arguments[1]);
    let written = kept_name(&call)
        .ok_or_else(|| Error::new(&start.span, "Name one of the package's parameters here, as in @last_id."))?;
    if call.compiler.needs.kept.iter().any(|kept| kept.parameter == written) {
        return Err(Error::new(call.span, format!("@{written} can be set in only one place.")));
    }
    let kind = match start.kind.common(value.kind) {
        Some(common) if matches!(start.kind, Type::Decimal(_)) => {
            Type::decimal(MAX_DIGITS, common.scale().max(start.kind.scale()), Places::Fixed)
        }
        Some(_) => start.kind,
        None => {
            let message = format!(
                "The parameter is {}, but this is {}. Change its default to such a value.",
                start.kind, value.kind
            );
            return Err(Error::of_types(&value.span, message));
        }
    };
    let first = start.clone().converted(kind, Rules::LOSSLESS).constant.and_then(|first| first.first().ok());
    let kept = Kept { parameter: written, kind, value: Arc::new(Mutex::new(first.unwrap_or_default())) };
    call.compiler.needs.kept.push(kept.clone());
    Ok(Term::serial(kind, call.span, vec![value.clone().converted(kind, Rules::LOSSLESS)], move |given| {
        let mut value = kept.value.lock().unwrap_or_else(PoisonError::into_inner);
        if !given.values[0].is_null() {
            *value = next(&value, &given.values[0], kind)?;
        }
        Ok(value.clone())
    }))
}

fn kept_name(call: &Call) -> Option<String> {
    let Form::Parameter(written) = &call.parts[0].form else { return None };
    call.scope.parameters.iter().map(|(name, _)| name).find(|name| *name == parameter_name(written)).cloned()
}
