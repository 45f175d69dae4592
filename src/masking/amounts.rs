//! Masks for numbers, dates and times.

use super::characters::Masker;
use super::{Chance, Draws, Unfit, keys};
use crate::values::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND, in_years, midnight, pack_offset};
use crate::values::convert::{self, Rules};
use crate::values::decimal::power_of_ten;
use crate::values::format::Cells;
use crate::values::{Scalar, Type, parse};

type Masked = Result<Scalar<'static>, Unfit>;

pub fn typed(text: &str, kind: Type) -> Option<Scalar<'static>> {
    convert::scalar(&text.into(), Type::TEXT, kind, Rules::LOSSLESS).ok().map(Scalar::into_owned)
}

fn float_text(float: f64, kind: Type) -> String {
    if kind == Type::Single { (float as f32).to_string() } else { float.to_string() }
}

/// A value in the one spelling that it has in every type.
pub fn plain_text(cells: &Cells, row: usize) -> Option<String> {
    let (text, kind) = (cells.text(row)?, cells.kind());
    Some(match kind {
        _ if kind.is_float() => float_text(cells.scalar(row).float(kind), kind),
        Type::Decimal(_) if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        Type::Datetime(_) if cells.scalar(row).instant(kind) % MICROS_PER_DAY == 0 => text.chars().take(10).collect(),
        _ => text,
    })
}

/// It is given as its [`plain_text`].
pub fn scrambled_number(text: &str, kind: Type, masker: &mut Masker, chance: &mut Chance) -> Masked {
    const MOST_DIGITS: usize = 18;
    let float = |text: &str| {
        let float =
            text.parse().ok().map(|float: f64| if kind == Type::Single { f64::from(float as f32) } else { float });
        // A float has too few digits for every text to be one of its own.
        float.filter(|float| {
            float.is_finite()
                && (text.len() > MOST_DIGITS
                    || kind == Type::Single && text.len() > 9
                    || float_text(*float, kind) == text)
        })
    };
    let value = |text: &str| if kind.is_float() { float(text).map(Into::into) } else { typed(text, kind) };
    value(&keys::mask(text, masker, chance, |masked| value(masked).is_some())?)
        .ok_or("the result does not fit its type")
}

/// The microseconds of the smallest step that a type of date or time is masked in.
fn step_of(kind: Type) -> i64 {
    if kind == Type::Date { MICROS_PER_DAY } else { MICROS_PER_SECOND }
}

fn moment(micros: i64, kind: Type) -> Scalar<'static> {
    if matches!(kind, Type::DatetimeOffset(_)) { pack_offset(micros, 0).into() } else { micros.into() }
}

/// A day stays within 1900 to 2099, or on its own side of those. Midnight stays midnight, so that a date is masked alike
/// with and without a time.
pub fn scrambled_moment(value: &Scalar, kind: Type, chance: &mut Chance) -> Masked {
    let mut within = |own: i64, first: i64, end: i64| {
        let mut digits = [(own - first) as u32];
        chance.scramble(&mut digits, &[(end - first) as u32], |_| true).map(|()| first + i64::from(digits[0]))
    };
    let micros = value.instant(kind);
    let (day, time) = (micros.div_euclid(MICROS_PER_DAY), micros.rem_euclid(MICROS_PER_DAY));
    let borders = [1, 100, 1753, 1900, 2100, 10_000]
        .map(|year| midnight(year - 1, 12, 31).map_or(-719_162, |last| last / MICROS_PER_DAY + 1));
    let era = borders.windows(2).find(|era| (era[0]..era[1]).contains(&day)).ok_or("its year is out of range")?;
    let day = if kind.has_date() { within(day, era[0], era[1])? } else { 0 };
    let (second, fraction) = (time / MICROS_PER_SECOND, time % MICROS_PER_SECOND);
    let second = if kind.has_date() && second == 0 { 0 } else { within(second, kind.has_date().into(), 86_400)? };
    // As many digits as it has, and the last is not 0.
    let unit = (0..6).rev().map(|power| 10_i64.pow(power)).find(|unit| fraction % unit == 0).unwrap_or(1);
    let nth = |digits: i64| digits - digits / 10;
    let fraction = if fraction == 0 {
        0
    } else {
        within(nth(fraction / unit), 1, nth(MICROS_PER_SECOND / unit - 1) + 1)
            .map(|nth| (nth + (nth - 1) / 9) * unit)?
    };
    Ok(moment(day * MICROS_PER_DAY + second * MICROS_PER_SECOND + fraction, kind))
}

/// How far a value may move: in its own units or microseconds, or as a share of itself.
#[derive(Clone, Copy)]
pub enum Distance {
    Fixed(f64),
    Share(f64),
}

impl Distance {
    /// Such as `10`, `5%` or `30 days`.
    pub fn read(text: &str, kind: Type) -> Option<Self> {
        const UNITS: [(&str, f64); 7] = [
            ("second", 1.0),
            ("minute", 60.0),
            ("hour", 3600.0),
            ("day", 86_400.0),
            ("week", 604_800.0),
            ("month", 2_629_800.0),
            ("year", 31_557_600.0),
        ];
        let (number, unit) =
            text.split_at(text.find(|sign: char| sign == '%' || sign.is_alphabetic()).unwrap_or(text.len()));
        let (number, unit) = (parse::float(number).filter(|number| *number >= 0.0)?, unit.trim().to_lowercase());
        match &*unit {
            _ if kind.is_temporal() => UNITS
                .iter()
                .find(|(name, _)| *name == unit.trim_end_matches('s'))
                .map(|(_, seconds)| Self::Fixed(number * seconds * 1e6)),
            "%" => Some(Self::Share(number / 100.0)),
            other => other.is_empty().then_some(Self::Fixed(number)),
        }
    }

    pub fn is_zero(self) -> bool {
        self.from(1.0) == 0.0
    }

    fn from(self, value: f64) -> f64 {
        match self {
            Self::Fixed(distance) => distance,
            Self::Share(share) if value == 0.0 => share,
            Self::Share(share) => share * value.abs(),
        }
    }
}

/// Where a random value lies.
#[derive(Clone)]
pub enum Spread {
    Between([Scalar<'static>; 2]),
    /// Down and up from the value.
    Around([Distance; 2]),
}

impl Spread {
    /// It is never the value itself, unless nothing else is in the range.
    pub fn draw(&self, value: &Scalar, kind: Type, draws: &mut Draws) -> Masked {
        if kind.is_float() {
            let own = value.float(kind);
            let [low, high] = match self {
                Self::Between(ends) => ends.each_ref().map(|end| end.float(kind)),
                Self::Around([down, up]) => [own - down.from(own), own + up.from(own)],
            };
            let share = draws.below(1 << 53) as f64 / (1_u64 << 53) as f64;
            let drawn = low * (1.0 - share) + high * share;
            let drawn = if kind == Type::Single { f64::from(drawn as f32) } else { drawn };
            return Some(drawn)
                .filter(|drawn| drawn.is_finite())
                .map(Into::into)
                .ok_or("the result does not fit its type");
        }
        let steps = |value: &Scalar| {
            if kind.is_temporal() { value.instant(kind).div_euclid(step_of(kind)).into() } else { value.digits() }
        };
        let (own, per_unit) = (
            steps(value),
            if kind.is_temporal() { 1.0 / step_of(kind) as f64 } else { power_of_ten(kind.scale()) as f64 },
        );
        // A distance that is less than a step would leave the value as it is.
        let far = |distance: &Distance| {
            Some(distance.from(own as f64 / per_unit) * per_unit)
                .filter(|far| *far > 0.0)
                .map_or(0, |far| ((far + 1e-6) as i128).max(1))
        };
        let [low, high] = match self {
            Self::Between(ends) => ends.each_ref().map(steps),
            Self::Around([down, up]) => [own.saturating_sub(far(down)), own.saturating_add(far(up))],
        };
        let fits = |steps: i128| {
            let micros = i64::try_from(steps.saturating_mul(step_of(kind).into())).ok();
            match kind {
                Type::Time(_) => micros.filter(|micros| (0..MICROS_PER_DAY).contains(micros)).map(Into::into),
                Type::Datetime(stamp) => micros.filter(|micros| in_years(*micros, stamp.first_year())).map(Into::into),
                _ if kind.has_date() => micros.filter(|micros| in_years(*micros, 1)).map(|micros| moment(micros, kind)),
                _ => kind.holds(steps).then(|| steps.into()),
            }
        };
        let drawn = (0..1000).map(|_| low.wrapping_add_unsigned(draws.below(high.abs_diff(low).saturating_add(1))));
        drawn.filter(|drawn| *drawn != own || low == high).find_map(fits).ok_or("the result does not fit its type")
    }
}
