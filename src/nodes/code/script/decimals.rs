//! Exact decimals of 38 digits. Rhai's own have 28, and round without a word where those run out.

use std::cmp::Ordering;

use rhai::{Array, Dynamic, Engine};

use super::rewriting::AS_CASE;
use super::values::{Res, comparisons};
use crate::nodes::code::scripting::Value;
use crate::values::decimal::{self, MAX_DIGITS, QUOTIENT_SCALE, Rounding, Scaled};
use crate::values::format::{exact_text, quoted};
use crate::values::parse::{self, Number};
use crate::values::{Places, Type};

/// Its digits, and how many of them come after the point.
#[derive(Clone, Copy)]
pub struct Exact(pub i128, pub u8);

impl From<i64> for Exact {
    fn from(integer: i64) -> Self {
        Self(integer.into(), 0)
    }
}

impl std::fmt::Display for Exact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&exact_text(self.0, Type::decimal(MAX_DIGITS, self.1, Places::Fixed)))
    }
}

impl Exact {
    pub fn of_number(number: Number) -> Option<Self> {
        Value::of_number(number).map(|value| Self(value.scalar.digits(), value.kind.scale()))
    }

    fn read(text: &str) -> Res<Self> {
        Ok(parse::number(text)
            .and_then(Self::of_number)
            .ok_or_else(|| format!("{} is not a number of up to 38 digits", quoted(text)))?)
    }

    fn of_float(float: f64) -> Res<Self> {
        Ok(Number::from_float(float)
            .and_then(Self::of_number)
            .ok_or_else(|| format!("{float:e} does not fit a decimal"))?)
    }

    pub fn trimmed(mut self) -> Self {
        while self.1 > 0 && self.0 % 10 == 0 {
            self = Self(self.0 / 10, self.1 - 1);
        }
        self
    }

    fn pair(self) -> (i128, u8) {
        (self.0, self.1)
    }

    fn float(self) -> f64 {
        decimal::to_float(self.0, self.1)
    }

    fn order(self, other: Self) -> Ordering {
        decimal::compare(self.pair(), other.pair())
    }

    /// The result with as many places as fit, up to `most`.
    fn fitting(most: u8, must_be_exact: bool, result: impl Fn(u8) -> Option<Scaled>) -> Res<Self> {
        let fits = |scaled: &Scaled| scaled.digits.unsigned_abs() < decimal::power_of_ten(MAX_DIGITS).unsigned_abs();
        let found = (0..=most.min(MAX_DIGITS)).rev().find_map(|scale| Some((result(scale).filter(fits)?, scale)));
        let found = found.filter(|(scaled, _)| scaled.exact || !must_be_exact);
        Ok(found
            .map(|(scaled, scale)| Self(scaled.digits, scale))
            .ok_or("the result has more than the 38 digits that a decimal holds")?)
    }

    fn plus(self, other: Self) -> Res<Self> {
        Self::fitting(self.1.max(other.1), true, |scale| {
            decimal::add(self.pair(), other.pair(), scale, Rounding::HalfAway)
        })
    }

    fn times(self, other: Self) -> Res<Self> {
        Self::fitting(self.1 + other.1, true, |scale| {
            decimal::multiply(self.pair(), other.pair(), scale, Rounding::HalfAway)
        })
    }

    fn divisor(self) -> Res<(i128, u8)> {
        if self.0 == 0 { Err("division by zero".into()) } else { Ok(self.pair()) }
    }

    fn over(self, other: Self) -> Res<Self> {
        let divisor = other.divisor()?;
        let places = QUOTIENT_SCALE.max(self.1);
        Self::fitting(places, false, |scale| decimal::divide(self.pair(), divisor, scale, Rounding::HalfAway))
            .map(Self::trimmed)
    }

    fn remainder(self, other: Self) -> Res<Self> {
        let rest = decimal::remainder(self.pair(), other.divisor()?).ok_or("the remainder does not fit a decimal")?;
        Ok(Self(rest.digits, self.1.max(other.1)))
    }

    fn power(self, exponent: i64) -> Res<Self> {
        match exponent {
            0..=1000 => (0..exponent).try_fold(Self(1, 0), |product, _| product.times(self)),
            _ => Err("a decimal takes a power from 0 to 1,000. For others, use to_float".into()),
        }
    }

    fn rounded(self, places: i64, rounding: Rounding) -> Res<Self> {
        let places = u8::try_from(places)
            .ok()
            .filter(|places| *places <= MAX_DIGITS)
            .ok_or("the places must be from 0 to 38")?;
        Self::fitting(places, false, |scale| decimal::rescale(self.0, self.1.into(), scale.into(), rounding))
    }

    /// The nearest whole number on one side.
    fn whole(self, side: Ordering) -> Res<Self> {
        let cut = self.rounded(0, Rounding::TowardZero)?;
        if self.order(cut) == side { cut.plus(Self(side as i128, 0)) } else { Ok(cut) }
    }
}

/// For a decimal with any other number. With a float, the result is a float.
fn binary(engine: &mut Engine, name: &str, exact: fn(Exact, Exact) -> Res<Exact>, float: fn(f64, f64) -> f64) {
    engine.register_fn(name, exact);
    engine.register_fn(name, move |a: Exact, b: i64| exact(a, b.into()));
    engine.register_fn(name, move |a: i64, b: Exact| exact(a.into(), b));
    engine.register_fn(name, move |a: Exact, b: f64| float(a.float(), b));
    engine.register_fn(name, move |a: f64, b: Exact| float(a, b.float()));
}

fn exact_of(value: &Dynamic) -> Option<Exact> {
    value.as_int().ok().map(Exact::from).or_else(|| value.read_lock::<Exact>().map(|exact| *exact))
}

/// Rhai's own knows neither decimals nor dates.
fn sort(list: &mut Array) -> Res<()> {
    if list.iter().all(|entry| exact_of(entry).is_some()) {
        list.sort_by(|a, b| exact_of(a).zip(exact_of(b)).map_or(Ordering::Equal, |(a, b)| a.order(b)));
        return Ok(());
    }
    super::values::sort(list)
}

pub fn register(engine: &mut Engine) {
    engine.register_type_with_name::<Exact>("decimal");
    binary(engine, "+", Exact::plus, |a, b| a + b);
    binary(engine, "-", |a, b| a.plus(Exact(-b.0, b.1)), |a, b| a - b);
    binary(engine, "*", Exact::times, |a, b| a * b);
    binary(engine, "/", Exact::over, |a, b| a / b);
    binary(engine, "%", Exact::remainder, |a, b| a % b);
    binary(engine, "min", |a, b| Ok(if b.order(a).is_lt() { b } else { a }), f64::min);
    binary(engine, "max", |a, b| Ok(if b.order(a).is_gt() { b } else { a }), f64::max);
    comparisons(engine, |a: Exact, b: Exact| Ok(Some(a.order(b))));
    comparisons(engine, |a: Exact, b: i64| Ok(Some(a.order(b.into()))));
    comparisons(engine, |a: i64, b: Exact| Ok(Some(Exact::from(a).order(b))));
    comparisons(engine, |a: Exact, b: f64| Ok(a.float().partial_cmp(&b)));
    comparisons(engine, |a: f64, b: Exact| Ok(a.partial_cmp(&b.float())));
    engine.register_fn("**", Exact::power);
    engine.register_fn("**", |base: f64, exponent: Exact| base.powf(exponent.float()));
    engine.register_fn("**", |base: Exact, exponent: Exact| base.float().powf(exponent.float()));
    engine.register_fn("**", |base: i64, exponent: Exact| (base as f64).powf(exponent.float()));
    engine.register_fn("-", |own: Exact| Exact(-own.0, own.1));
    engine.register_fn("abs", |own: Exact| Exact(own.0.abs(), own.1));
    engine.register_fn("sign", |own: Exact| own.0.signum() as i64);
    let of_floats: [fn(f64) -> f64; 7] = [f64::sqrt, f64::exp, f64::ln, f64::log10, f64::sin, f64::cos, f64::tan];
    for (name, function) in ["sqrt", "exp", "ln", "log", "sin", "cos", "tan"].into_iter().zip(of_floats) {
        engine.register_fn(name, move |own: Exact| function(own.float()));
    }
    engine.register_fn("floor", |own: Exact| own.whole(Ordering::Less));
    engine.register_fn("ceiling", |own: Exact| own.whole(Ordering::Greater));
    engine.register_fn("round", |own: Exact| own.rounded(0, Rounding::HalfAway));
    engine.register_fn("round", |own: Exact, places: i64| own.rounded(places, Rounding::HalfAway));
    engine.register_fn("round", |own: i64, places: i64| Exact::from(own).rounded(places, Rounding::HalfAway));
    engine.register_fn("round", |own: f64, places: i64| Exact::of_float(own)?.rounded(places, Rounding::HalfAway));
    engine.register_fn("to_float", Exact::float);
    engine.register_fn("to_int", |own: Exact| -> Res<i64> {
        Ok(i64::try_from(own.rounded(0, Rounding::TowardZero)?.0)
            .map_err(|_| format!("{own} does not fit an integer"))?)
    });
    engine.register_fn("to_decimal", |own: Exact| own);
    engine.register_fn("to_decimal", |own: i64| Exact::from(own));
    engine.register_fn("to_decimal", Exact::of_float);
    engine.register_fn("sort", sort);
    engine.register_fn(AS_CASE, |own: Dynamic| own);
    engine.register_fn(AS_CASE, |own: Exact| match (i64::try_from(own.trimmed().0), own.trimmed().1) {
        (Ok(whole), 0) => Dynamic::from(whole),
        _ => own.float().into(),
    });
    for name in ["to_decimal", "parse_decimal"] {
        engine.register_fn(name, Exact::read);
    }
    for name in ["to_string", "to_debug"] {
        engine.register_fn(name, |own: &mut Exact| own.to_string());
    }
}
