//! What SSIS's fast parse reads: plain integers, and ISO 8601 with or without its separators.

use std::sync::LazyLock;

use regex::Regex;

use super::amount::Amount;
use crate::values::calendar::{self, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::values::parse::{self, Moment};
use crate::values::pattern;

/// A sign and digits. Text that is all spaces is 0.
pub fn integer(text: &str) -> Option<Amount<'_>> {
    let trimmed = parse::trim(text);
    let digits = trimmed.strip_prefix(['+', '-']).unwrap_or(trimmed);
    match digits.is_empty() {
        true => (trimmed.is_empty() && !text.is_empty()).then(|| "0".into()),
        false => digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| trimmed.into()),
    }
}

/// `has_date` says how to take `1230`: as a year, or as half past twelve.
pub fn moment(text: &str, has_date: bool) -> Option<Moment> {
    static FORMS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let date = "([0-9]{4})(?:([0-9]{2})([0-9]{2})|-([0-9]{2})(?:-([0-9]{2}))?)?";
        let time = "([0-9]{2})(?::?([0-9]{2})(?::?([0-9]{2}))?)?(?:[.,]([0-9]{1,18}))?(.*)";
        [date, time].map(|form| pattern(&format!("^{form}$")))
    });
    let text = parse::trim(text);
    let (date, time) = match text.split_once(['T', ' ']) {
        Some((date, time)) => (Some(date), Some(time)),
        None => (has_date.then_some(text), (!has_date).then_some(text)),
    };
    let mut moment = Moment::default();
    if let Some(date) = date {
        let parts = FORMS[0].captures(date)?;
        let number =
            |places: [usize; 2]| places.iter().find_map(|at| parts.get(*at)?.as_str().parse().ok()).unwrap_or(1);
        moment.date = Some(calendar::midnight(parts[1].parse().ok()?, number([2, 4]), number([3, 5]))?);
    }
    let Some(time) = time else { return Some(moment) };
    let parts = FORMS[1].captures(time)?;
    let (mut micros, mut last_unit) = (0, 0);
    for (at, unit, most) in [(1, MICROS_PER_HOUR, 24), (2, MICROS_PER_MINUTE, 59), (3, MICROS_PER_SECOND, 60)] {
        if let Some(part) = parts.get(at) {
            micros += part.as_str().parse::<i64>().ok().filter(|value| *value <= most)? * unit;
            last_unit = unit;
        }
    }
    if let Some(fraction) = parts.get(4) {
        let (top, bottom) =
            (fraction.as_str().parse::<i128>().ok()? * i128::from(last_unit), 10_i128.pow(fraction.len() as u32));
        micros += (top / bottom) as i64;
        moment.finer = top % bottom != 0;
    }
    if !parts[5].is_empty() {
        moment.offset = Some(parse::leading_offset(&parts[5]).filter(|(_, rest)| rest.is_empty())?.0);
    }
    // 24:00:00 is the midnight that ends the day.
    let date = moment.date.map(|date| date + micros / MICROS_PER_DAY * MICROS_PER_DAY);
    (micros <= MICROS_PER_DAY).then_some(Moment { date, time: Some(micros % MICROS_PER_DAY), ..moment })
}
