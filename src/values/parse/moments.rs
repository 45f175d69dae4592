//! A date or a time from its text, in digits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trim;
use crate::values::calendar::{MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, midnight};

/// Which comes first in a date such as 03/04/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// Day, month, year.
    #[schemars(title = "Day first")]
    Dmy,
    /// Month, day, year.
    #[schemars(title = "Month first")]
    Mdy,
}

/// A date, a time, or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// Midnight, in microseconds since 1970.
    pub date: Option<i64>,
    /// Microseconds since midnight.
    pub time: Option<i64>,
    /// Minutes east of UTC.
    pub offset: Option<i32>,
    /// The text had digits finer than a microsecond.
    pub finer: bool,
}

/// With no order given the month comes first, as in SSIS, but a date that could be read in two ways is not read.
pub fn moment(text: &str, order: Option<DateOrder>) -> Option<Moment> {
    let Some(order) = order else {
        let is_plain = |read: &Moment| {
            starts_with_year(text) || moment(text, Some(DateOrder::Dmy)).is_none_or(|other| other == *read)
        };
        return moment(text, Some(DateOrder::Mdy)).filter(is_plain);
    };
    let mut cursor = Cursor(trim(text).as_bytes());
    let mut moment = Moment::default();
    if !cursor.0.iter().take(3).any(|byte| *byte == b':') {
        moment.date = Some(cursor.date(order)?);
        if cursor.0.is_empty() {
            return Some(moment);
        }
        cursor.take(b" T")?;
    }
    let (time, finer) = cursor.time()?;
    cursor.spaces();
    if !cursor.0.is_empty() && moment.date.is_some() {
        moment.offset = Some(cursor.offset()?);
    }
    cursor.0.is_empty().then_some(Moment { time: Some(time), finer, ..moment })
}

pub fn starts_with_year(text: &str) -> bool {
    trim(text).as_bytes().get(..4).is_some_and(|start| start.iter().all(u8::is_ascii_digit))
}

/// The minutes of the offset that the text starts with, and the text after it.
pub fn leading_offset(text: &str) -> Option<(i32, &str)> {
    let mut cursor = Cursor(text.as_bytes());
    Some((cursor.offset()?, &text[text.len() - cursor.0.len()..]))
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn take(&mut self, any_of: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| any_of.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    fn spaces(&mut self) {
        while self.take(b" ").is_some() {}
    }

    /// A number of `least` to `most` digits, and how many it had.
    fn digits(&mut self, least: usize, most: usize) -> Option<(u32, usize)> {
        let count = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let value = self.0[..count].iter().fold(0, |value, byte| value * 10 + u32::from(byte - b'0'));
        self.0 = &self.0[count..];
        (count >= least).then_some((value, count))
    }

    fn below(&mut self, least_digits: usize, limit: u32) -> Option<i64> {
        self.digits(least_digits, 2).map(|(value, _)| value).filter(|value| *value < limit).map(i64::from)
    }

    fn date(&mut self, order: DateOrder) -> Option<i64> {
        let (first, length) = self.digits(1, 4)?;
        let mark = self.take(b"-/.")?;
        let (second, _) = self.digits(1, 2)?;
        self.take(&[mark])?;
        match (length, order) {
            (4, _) => midnight(first as i32, second, self.digits(1, 2)?.0),
            (3, _) => None,
            (_, DateOrder::Dmy) => midnight(self.digits(4, 4)?.0 as i32, second, first),
            (_, DateOrder::Mdy) => midnight(self.digits(4, 4)?.0 as i32, first, second),
        }
    }

    fn time(&mut self) -> Option<(i64, bool)> {
        let mut hour = self.below(1, 24)?;
        self.take(b":")?;
        let mut micros = self.below(2, 60)? * MICROS_PER_MINUTE;
        let mut finer = false;
        if self.take(b":").is_some() {
            micros += self.below(2, 60)? * MICROS_PER_SECOND;
            // DT_FILETIME puts a colon before the fraction.
            if self.take(b".:").is_some() {
                let (fraction, length) = self.digits(1, 6)?;
                micros += i64::from(fraction) * 10_i64.pow(6 - length as u32);
                while let Some(digit) = self.take(b"0123456789") {
                    finer |= digit != b'0';
                }
            }
        }
        self.spaces();
        if let Some(half) = self.take(b"APap") {
            self.take(b"Mm").filter(|_| (1..=12).contains(&hour))?;
            hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
        }
        Some((hour * MICROS_PER_HOUR + micros, finer))
    }

    fn offset(&mut self) -> Option<i32> {
        let sign = match self.take(b"Z+-")? {
            b'Z' => return Some(0),
            b'+' => 1,
            _ => -1,
        };
        self.spaces();
        let hours = self.below(1, 15)?;
        let minutes = if self.take(b":").is_some() || !self.0.is_empty() { self.below(2, 60)? } else { 0 };
        Some(sign * (hours * 60 + minutes) as i32).filter(|minutes| minutes.abs() <= 14 * 60)
    }
}
