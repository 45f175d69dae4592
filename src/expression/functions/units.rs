//! The parts of a date, under SSIS's names and under Informatica's.

use chrono::{Datelike, Months, NaiveDateTime, Timelike};

use super::{Call, Error};
use crate::spelling::suggest;
use crate::values::calendar::{self, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};

/// From the largest to the smallest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Year,
    Quarter,
    Month,
    /// Starts on Sunday, and the first holds 1 January.
    Week,
    /// Starts on Monday, and the first holds 4 January.
    IsoWeek,
    DayOfYear,
    Weekday,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
}

pub enum Length {
    Months(i64),
    Micros(i64),
}

/// Each part's English name, SSIS's short forms and Informatica's. The two disagree about `Y` and `DY`.
const NAMES: [(Part, &str, &str, &str); 14] = [
    (Part::Year, "year", "yy yyyy", "y yy yyy yyyy"),
    (Part::Quarter, "quarter", "qq q", "q"),
    (Part::Month, "month", "mm m", "mm mon"),
    (Part::Week, "week", "wk ww", "w ww"),
    (Part::IsoWeek, "iso_week", "isowk isoww", "iw"),
    (Part::DayOfYear, "dayofyear", "dy y", ""),
    (Part::Weekday, "weekday", "dw w", ""),
    (Part::Day, "day", "dd d", "d dd ddd dy"),
    (Part::Hour, "hour", "hh", "hh hh12 hh24"),
    (Part::Minute, "minute", "mi n", "mi"),
    (Part::Second, "second", "ss s", "ss"),
    (Part::Millisecond, "millisecond", "ms", "ms"),
    (Part::Microsecond, "microsecond", "mcs", "us"),
    (Part::Nanosecond, "nanosecond", "", "ns"),
];

/// SSIS has no nanoseconds.
fn known_names(informatica: bool) -> &'static [(Part, &'static str, &'static str, &'static str)] {
    &NAMES[..NAMES.len() - usize::from(!informatica)]
}

impl Call<'_, '_> {
    /// Takes the first argument out, as SSIS names a part.
    pub fn take_part(&mut self) -> Result<Part, Error> {
        self.take_named(0, false)
    }

    /// Takes an argument out, as Informatica names a unit. With none, it is the day.
    pub fn take_unit(&mut self, at: usize) -> Result<Part, Error> {
        if at < self.arguments.len() { self.take_named(at, true) } else { Ok(Part::Day) }
    }

    fn take_named(&mut self, at: usize, informatica: bool) -> Result<Part, Error> {
        let name = self.fixed_text(at, "the part, such as \"day\",")?.to_lowercase();
        let span = self.arguments.remove(at).span;
        Part::named(&name, informatica).ok_or_else(|| {
            let advice = suggest(&name, known_names(informatica).iter().map(|(_, english, ..)| *english));
            Error::new(&span, format!("A date has no part \"{name}\".{advice}"))
        })
    }

    /// A time of day has hours and smaller parts only.
    pub fn check_part(&self, part: Part) -> Result<(), Error> {
        let dated = part < Part::Hour || self.arguments.iter().any(|term| term.kind.has_date());
        match self.arguments.iter().find(|term| dated && term.kind.is_temporal() && !term.kind.has_date()) {
            Some(term) => Err(Error::of_types(&term.span, "This is a time of day, which has no date.")),
            None => Ok(()),
        }
    }
}

impl Part {
    pub fn named(name: &str, informatica: bool) -> Option<Self> {
        let name = name.to_lowercase();
        let found = known_names(informatica).iter().find(|(_, english, ssis, other)| {
            let short = if informatica { other } else { ssis };
            short.split_whitespace().any(|short| short == name) || name.strip_suffix('s').unwrap_or(&name) == *english
        });
        found.map(|(part, ..)| *part)
    }

    /// Nanoseconds count in thousands, since nothing finer than a microsecond is held.
    pub fn length(self) -> Length {
        match self {
            Self::Year => Length::Months(12),
            Self::Quarter => Length::Months(3),
            Self::Month => Length::Months(1),
            Self::Week | Self::IsoWeek => Length::Micros(7 * MICROS_PER_DAY),
            Self::DayOfYear | Self::Day | Self::Weekday => Length::Micros(MICROS_PER_DAY),
            Self::Hour => Length::Micros(MICROS_PER_HOUR),
            Self::Minute => Length::Micros(MICROS_PER_MINUTE),
            Self::Second => Length::Micros(MICROS_PER_SECOND),
            Self::Millisecond => Length::Micros(1000),
            Self::Microsecond | Self::Nanosecond => Length::Micros(1),
        }
    }

    /// How many of this part make one [`Part::length`].
    pub fn per_length(self) -> i128 {
        if self == Self::Nanosecond { 1000 } else { 1 }
    }

    pub fn of(self, moment: NaiveDateTime) -> u32 {
        let since_sunday = || moment.weekday().num_days_from_sunday();
        match self {
            Self::Year => moment.year().unsigned_abs(),
            Self::Quarter => moment.quarter(),
            Self::Month => moment.month(),
            Self::DayOfYear => moment.ordinal(),
            Self::Day => moment.day(),
            Self::Week => (moment.ordinal0() + 6 - since_sunday()) / 7 + 1,
            Self::IsoWeek => moment.iso_week().week(),
            Self::Weekday => since_sunday() + 1,
            Self::Hour => moment.hour(),
            Self::Minute => moment.minute(),
            Self::Second => moment.second(),
            Self::Millisecond => moment.nanosecond() / 1_000_000,
            Self::Microsecond => moment.nanosecond() / 1000,
            Self::Nanosecond => moment.nanosecond(),
        }
    }

    /// 1970 began four days after a Sunday.
    fn lead(self) -> i64 {
        MICROS_PER_DAY * if self == Self::IsoWeek { 3 } else { 4 }
    }

    /// How many of this part's boundaries lie before a moment.
    pub fn boundaries(self, micros: i64) -> i64 {
        match self.length() {
            Length::Months(months) => {
                let moment = calendar::from_micros(micros);
                (i64::from(moment.year()) * 12 + i64::from(moment.month0())) / months
            }
            Length::Micros(length) => (micros + self.lead()).div_euclid(length),
        }
    }

    /// The last boundary at or before a moment.
    pub fn start(self, micros: i64) -> Option<i64> {
        match self.length() {
            Length::Months(months) => {
                let month = self.boundaries(micros) * months;
                calendar::midnight((month / 12) as i32, (month % 12) as u32 + 1, 1)
            }
            Length::Micros(length) => Some(self.boundaries(micros) * length - self.lead()),
        }
    }

    /// A month that is too short gives its last day.
    pub fn added(self, count: i128, micros: i64) -> Option<i64> {
        let count = i64::try_from(count / self.per_length()).ok()?;
        match self.length() {
            Length::Micros(length) => micros.checked_add(count.checked_mul(length)?),
            Length::Months(length) => {
                let months = Months::new(count.checked_mul(length)?.unsigned_abs().try_into().ok()?);
                let moment = calendar::from_micros(micros);
                if count < 0 { moment.checked_sub_months(months) } else { moment.checked_add_months(months) }
                    .map(calendar::to_micros)
            }
        }
    }
}

/// The whole months from `start` to a later `end`, and the microseconds that are left over.
pub fn whole_months(start: i64, end: i64) -> (i64, i64) {
    let rest = |months: i64| end - Part::Month.added(months.into(), start).unwrap_or(end);
    let months = Part::Month.boundaries(end) - Part::Month.boundaries(start);
    let months = months - i64::from(rest(months) < 0);
    (months, rest(months))
}
