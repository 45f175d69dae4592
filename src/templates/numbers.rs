//! Exact numbers in a template. minijinja has only integers and floats.

use std::cmp::Ordering;
use std::fmt;
use std::sync::{Arc, LazyLock};

use minijinja::value::{DynObject, Object, ObjectRepr, ValueKind};
use minijinja::{Environment, Error, Value, context};

use super::values::{is_null, null, plain, text};
use super::{FUEL, invalid};
use crate::values::decimal::{self, MAX_DIGITS, QUOTIENT_SCALE, Rounding};
use crate::values::format::{exact_text, quoted};
use crate::values::{Places, Type, parse};

/// Digits, and how many of them are decimals.
type Digits = (i128, u8);

/// A number as it is written.
#[derive(Debug)]
pub struct Exact(pub String);

impl Object for Exact {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        parse::number(&self.0).is_none_or(|number| number.digits != 0)
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        order(&Value::from_dyn_object(self.clone()), &Value::from_dyn_object(other.clone()))
    }

    fn render(self: &Arc<Self>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// `text` is a number as JSON spells it.
pub fn of_text(text: &str) -> Value {
    text.parse::<i64>().map_or_else(|_| Value::from_object(Exact(text.to_owned())), Value::from)
}

fn of_digits((digits, scale): Digits, places: Places) -> Value {
    of_text(&exact_text(digits, Type::decimal(0, scale, places)))
}

fn is_exact(value: &Value) -> bool {
    value.is_integer() || value.downcast_object_ref::<Exact>().is_some()
}

fn is_number(value: &Value) -> bool {
    value.is_number() || is_exact(value)
}

/// Those of a number, or of text that spells one.
fn digits(value: &Value) -> Option<Digits> {
    let whole = value.as_i64().filter(|_| value.is_integer()).map(|whole| (whole.into(), 0));
    whole.or_else(|| {
        let number = parse::number(&text(value).ok()?).filter(|number| number.exact)?;
        let scale = u8::try_from(number.scale.max(0)).ok().filter(|scale| *scale <= MAX_DIGITS)?;
        Some((decimal::rescale(number.digits, number.scale, scale.into(), Rounding::HalfAway)?.digits, scale))
    })
}

fn float(value: &Value) -> Option<f64> {
    parse::float(&text(value).ok()?)
}

fn order(a: &Value, b: &Value) -> Option<Ordering> {
    digits(a).zip(digits(b)).map(|(a, b)| decimal::compare(a, b)).or_else(|| float(a)?.partial_cmp(&float(b)?))
}

/// As minijinja can compare it: an exact number as an integer or the nearest float.
pub fn native(value: &Value) -> Value {
    let value = plain(value);
    match value.kind() {
        ValueKind::Plain if is_exact(value) => {
            let whole = digits(value).filter(|(_, scale)| *scale == 0).map(|(digits, _)| Value::from(digits));
            whole.or_else(|| float(value).map(Value::from)).unwrap_or_else(null)
        }
        _ => value.clone(),
    }
}

/// The order of any two values. NULL is smallest.
pub fn sorting(a: &Value, b: &Value) -> Ordering {
    (is_number(a) && is_number(b)).then(|| order(a, b)).flatten().unwrap_or_else(|| native(a).cmp(&native(b)))
}

/// A comparison with NULL is false, except that NULL equals `none`. Text beside a number is read as a number.
pub fn compare(a: &Value, sign: &str, b: &Value) -> Result<bool, Error> {
    let (a, b, is_equality) = (plain(a), plain(b), matches!(sign, "==" | "!="));
    let order = match () {
        _ if is_null(a) || is_null(b) => return Ok(is_equality && (is_null(a) == is_null(b)) == (sign == "==")),
        _ if is_number(a) || is_number(b) => order(a, b),
        _ => (a.kind() == b.kind()).then(|| a.cmp(b)),
    };
    let Some(order) = order else {
        let why = || invalid(format!("{} cannot be compared with {}", quoted(&a.to_string()), quoted(&b.to_string())));
        return is_equality.then_some(sign == "!=").ok_or_else(why);
    };
    Ok(match sign {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        _ => order.is_ge(),
    })
}

fn too_long() -> Error {
    invalid(format!("a number has more than {MAX_DIGITS} digits"))
}

fn exactly(a: Digits, sign: &str, b: Digits) -> Result<Value, Error> {
    let (shared, half) = (a.1.max(b.1), Rounding::HalfAway);
    let (scale, result) = match sign {
        "/" | "//" | "%" if b.0 == 0 => return Err(invalid("it divides by zero")),
        "+" => (shared, decimal::add(a, b, shared, half)),
        "-" => (shared, decimal::add(a, (-b.0, b.1), shared, half)),
        "*" if a.1 + b.1 > MAX_DIGITS => return Err(too_long()),
        "*" => (a.1 + b.1, decimal::multiply(a, b, a.1 + b.1, half)),
        "/" => (QUOTIENT_SCALE, decimal::divide(a, b, QUOTIENT_SCALE, half)),
        "//" => (0, decimal::divide(a, b, 0, Rounding::Down)),
        _ => {
            let times = (decimal::divide(a, b, 0, Rounding::Down).ok_or_else(too_long)?.digits, 0);
            let taken = decimal::multiply(times, b, b.1, half).ok_or_else(too_long)?;
            (shared, decimal::add(a, (-taken.digits, b.1), shared, half))
        }
    };
    let places = if sign == "/" { Places::Quotient } else { Places::Fixed };
    Ok(of_digits((result.ok_or_else(too_long)?.digits, scale), places))
}

/// Exact numbers give an exact one, and NULL gives NULL. All else is as in Jinja.
pub fn calculate(a: &Value, sign: &str, b: &Value) -> Result<Value, Error> {
    static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
        let mut environment = Environment::new();
        environment.set_fuel(Some(FUEL));
        environment
    });
    let (a, b) = (plain(a), plain(b));
    let is_spelt = |value: &&Value| value.as_str().is_some_and(|text| parse::number(text).is_some());
    match [a, b].into_iter().find(is_spelt).filter(|_| sign != "+" || is_number(a) || is_number(b)) {
        _ if is_null(a) || is_null(b) => Ok(null()),
        Some(spelt) => Err(invalid(format!("{} is text. To calculate with it, add | number", quoted(&text(spelt)?)))),
        None if is_exact(a) && is_exact(b) => {
            exactly(digits(a).ok_or_else(too_long)?, sign, digits(b).ok_or_else(too_long)?)
        }
        None => JINJA.compile_expression_owned(format!("a {sign} b"))?.eval(context!(a => native(a), b => native(b))),
    }
}

fn numeric(value: &Value, change: impl FnOnce(Digits) -> Option<Digits>) -> Result<Value, Error> {
    if text(value)?.trim().is_empty() {
        return Ok(null());
    }
    let digits = digits(value).ok_or_else(|| invalid(format!("{} is not a number", quoted(&value.to_string()))))?;
    Ok(of_digits(change(digits).ok_or_else(too_long)?, Places::Fixed))
}

pub fn number(value: &Value) -> Result<Value, Error> {
    numeric(value, Some)
}

pub fn absolute(value: &Value) -> Result<Value, Error> {
    numeric(value, |(digits, scale)| Some((digits.abs(), scale)))
}

/// It shows that many places, with zeros if need be. Fewer than none round to tens, hundreds and so on.
pub fn rounded(value: &Value, places: i8, rounding: Rounding) -> Result<Value, Error> {
    numeric(value, |(digits, scale)| {
        let shown = u8::try_from(places.max(0)).ok().filter(|_| places.unsigned_abs() <= MAX_DIGITS)?;
        let rounded = decimal::rescale(digits, scale.into(), places.into(), rounding)?;
        Some((decimal::rescale(rounded.digits, places.into(), shown.into(), rounding)?.digits, shown))
    })
}
