//! Whether a column holds dates or times, and whether the day or the month comes first.

use super::{Doubt, Guess, Habits};
use crate::values::parse::{self, DateOrder, Moment};
use crate::values::quick::Short;
use crate::values::written::loosely;
use crate::values::{Type, calendar};

const SEPARATORS: &[u8] = b"./-";

#[derive(Clone, Debug, Default)]
pub struct Moments {
    not_day_first: bool,
    not_month_first: bool,
    not_times: bool,
    has_clock: bool,
    has_offset: bool,
    lacks_offset: bool,
    is_respelt: bool,
    /// Which of `SEPARATORS` the dates have that start with a day or a month.
    separators: u8,
    /// The first date that has two readings, and the first with a year of two digits.
    swappable: Option<String>,
    short_year: Option<String>,
}

/// An instant outside the years 1 to 9999 could not be kept, and neither could a part of a microsecond.
fn is_holdable(moment: &Moment) -> bool {
    let utc = |minutes| {
        moment.date.unwrap_or(0) + moment.time.unwrap_or(0) - i64::from(minutes) * calendar::MICROS_PER_MINUTE
    };
    !moment.finer && moment.offset.is_none_or(|minutes| calendar::in_years(utc(minutes), 1))
}

fn is_iso(text: &str) -> bool {
    let ends_well = text.ends_with(|last: char| last.is_ascii_digit() || last == 'Z');
    ends_well
        && matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, ..] | [b'0'..=b'9', _, b':', ..])
}

/// The same for two dates if they show the same. It is unlike the shape of any number, whose length is never 0.
#[inline(always)]
pub fn shape(short: Short) -> Option<u128> {
    let bytes = short.bytes();
    let facts = |mark: u8, a: bool, b: bool, c: bool| {
        u32::from_le_bytes([0, mark, u8::from(a) | u8::from(b) << 1 | u8::from(c) << 2, (bytes.len() > 10).into()])
    };
    if bytes.get(2)?.is_ascii_digit() {
        return short.datetime(None).map(|_| facts(bytes[4], false, false, false).into());
    }
    let [day_first, month_first] = [DateOrder::Dmy, DateOrder::Mdy].map(|order| short.datetime(Some(order)));
    day_first
        .or(month_first)
        .map(|_| facts(bytes[2], day_first.is_some(), month_first.is_some(), day_first == month_first).into())
}

impl Moments {
    /// Returns whether all values so far are dates, or all are times.
    pub fn observe(&mut self, text: &str, only_iso: bool) -> bool {
        // Without their leading zeros, 2024.1.5 and 1.2.10 are as likely versions.
        let is_version = text.contains('.') && text.len() < if parse::starts_with_year(text) { 10 } else { 8 };
        if self.is_ruled_out() || is_version || (only_iso && !is_iso(text)) {
            return false;
        }
        let [day_first, month_first] = self.readings(text, only_iso).map(|moment| moment.filter(is_holdable));
        let Some(moment) = day_first.or(month_first) else { return false };
        let is_time = moment.date.is_none();
        // 12:30 could be minutes and seconds, or a score.
        self.not_times |= !is_time || text.matches(':').count() != 2;
        self.not_day_first |= is_time || day_first.is_none();
        self.not_month_first |= is_time || month_first.is_none();
        self.has_clock |= text.len() > 10 && text.contains(':');
        self.has_offset |= moment.offset.is_some();
        self.lacks_offset |= moment.offset.is_none();
        if day_first != month_first {
            let separator = text.bytes().find_map(|byte| SEPARATORS.iter().position(|known| *known == byte));
            self.separators |= separator.map_or(0, |at| 1 << at);
        }
        if day_first.zip(month_first).is_some_and(|(one, other)| one != other) {
            self.swappable.get_or_insert_with(|| text.to_owned());
        }
        !self.is_ruled_out()
    }

    /// With the day first, and with the month first.
    fn readings(&mut self, text: &str, only_iso: bool) -> [Option<Moment>; 2] {
        const LONGEST: usize = 60;
        let day_first = parse::moment(text, Some(DateOrder::Dmy));
        let month_first =
            if parse::starts_with_year(text) { day_first } else { parse::moment(text, Some(DateOrder::Mdy)) };
        if day_first.or(month_first).is_some() || only_iso || text.len() > LONGEST || parse::number(text).is_some() {
            return [day_first, month_first];
        }
        self.is_respelt = true;
        let date = text.split(':').next().unwrap_or_default();
        if !date.as_bytes().windows(4).any(|year| year.iter().all(u8::is_ascii_digit)) {
            self.short_year.get_or_insert_with(|| text.to_owned());
        }
        let day_first = loosely(text, Some(DateOrder::Dmy));
        let has_month_name = date.bytes().filter(u8::is_ascii_alphabetic).count() >= 3;
        [day_first, if has_month_name { day_first } else { loosely(text, Some(DateOrder::Mdy)) }]
    }

    fn is_ruled_out(&self) -> bool {
        self.not_day_first && self.not_month_first && self.not_times
    }

    pub fn rule_out_if(&mut self, ruled_out: bool) {
        if ruled_out {
            (self.not_day_first, self.not_month_first, self.not_times) = (true, true, true);
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.not_day_first |= later.not_day_first;
        self.not_month_first |= later.not_month_first;
        self.not_times |= later.not_times;
        self.has_clock |= later.has_clock;
        self.has_offset |= later.has_offset;
        self.lacks_offset |= later.lacks_offset;
        self.is_respelt |= later.is_respelt;
        self.separators |= later.separators;
        self.swappable = self.swappable.take().or(later.swappable);
        self.short_year = self.short_year.take().or(later.short_year);
    }

    /// `None` if they are no dates or times.
    pub fn verdict(&self, habits: Habits) -> Option<Result<Guess, Doubt>> {
        if !self.not_times {
            return Some(Ok(Guess::plain(Type::Time(None), habits)));
        }
        let doubt = |example: &Option<String>, why, advice| {
            Some(Err(Doubt::ambiguous(example.as_deref(), why, "date_order", advice)))
        };
        // 13.01.2024 says nothing about 01/02/2024.
        let is_unsettled = self.not_day_first == self.not_month_first || self.separators.count_ones() > 1;
        let order = match (habits.date_order, self.not_day_first, self.not_month_first) {
            (_, true, true) => return None,
            (None, ..) if self.short_year.is_some() => {
                let advice = "Set date_order to read it as a date from 1950 to 2049";
                return doubt(&self.short_year, "has a year of two digits", advice);
            }
            (None, ..) if is_unsettled && self.swappable.is_some() => {
                let advice = "Set date_order to \"dmy\" or \"mdy\"";
                return doubt(&self.swappable, "could have the day or the month first", advice);
            }
            (None | Some(DateOrder::Dmy), false, _) => DateOrder::Dmy,
            (None | Some(DateOrder::Mdy), _, false) => DateOrder::Mdy,
            _ => return None,
        };
        let kind = match (self.has_offset, self.lacks_offset) {
            (true, true) => return None,
            (true, false) => Type::DatetimeOffset(None),
            _ if self.has_clock => Type::DATETIME,
            _ => Type::Date,
        };
        Some(Ok(Guess {
            date_order: Some(order),
            is_swappable: self.swappable.is_some(),
            needs_order: self.swappable.is_some() || self.not_day_first || self.not_month_first,
            is_respelt: self.is_respelt,
            ..Guess::plain(kind, habits)
        }))
    }
}
