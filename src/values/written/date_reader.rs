//! Reading a date by a format, or in any spelling that leaves no doubt.

use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate};
use regex::Regex;

use super::date_format::{DateFormat, JULIAN_DAY_OF_1970, MONTHS, Piece, Unit, WEEKDAYS, has};
use crate::values::calendar::{self, MICROS_PER_SECOND};
use crate::values::format::quoted;
use crate::values::parse::{self, DateOrder, Moment};
use crate::values::pattern;
use crate::values::{Fault, code};

/// The value of each unit that the text had.
#[derive(Default)]
struct Found {
    units: [Option<u32>; Unit::Fraction as usize + 1],
    afternoon: Option<bool>,
    offset: Option<i32>,
}

impl DateFormat {
    /// Why no date can be read with this format.
    pub fn unreadable(&self) -> Option<String> {
        let has = |wanted: &[Unit]| has(&self.pieces, wanted);
        let problem = if has(&[Unit::IsoYear, Unit::IsoWeek, Unit::WeekOfYear, Unit::WeekOfMonth]) {
            "has a week, which can only be written"
        } else if self.has_date() && !has(&[Unit::Year, Unit::JulianDay]) {
            "has no year"
        } else if has(&[Unit::Weekday]) && !has(&[Unit::Day, Unit::DayOfYear, Unit::JulianDay]) {
            "has a weekday but no day"
        } else {
            return None;
        };
        Some(format!("the format {} {problem}", quoted(&self.text)))
    }

    /// Whether it takes day and month the other way round than a source did, which read ISO dates or else in those
    /// orders.
    pub fn contradicts(&self, orders: &[DateOrder]) -> bool {
        let place = |unit| self.pieces.iter().position(|piece| matches!(piece, Piece::Number(own, _) if *own == unit));
        place(Unit::Day).zip(place(Unit::Month)).is_some_and(|(day, month)| match place(Unit::Year) {
            Some(year) if year < day.min(month) => day < month,
            _ => orders.iter().any(|order| (day < month) != (*order == DateOrder::Dmy)),
        })
    }

    /// A year of one or three digits takes its first digits from `this_year`.
    pub fn read(&self, text: &str, this_year: u32) -> Result<Moment, Fault> {
        let fault = |problem| {
            Fault::new(code::CANNOT_CONVERT, format!("{} {problem} the format {}", quoted(text), quoted(&self.text)))
        };
        let found = self.scan(parse::trim(text), this_year).ok_or_else(|| fault("does not have"))?;
        found.moment(self.has_date()).ok_or_else(|| fault("is not a valid date or time in"))
    }

    fn scan(&self, mut rest: &str, this_year: u32) -> Option<Found> {
        let mut found = Found::default();
        let is_number = |at: usize| matches!(self.pieces.get(at), Some(Piece::Number(..)));
        for (at, piece) in self.pieces.iter().enumerate() {
            match *piece {
                Piece::Literal(' ') => rest = rest.strip_prefix(' ')?.trim_start_matches(' '),
                Piece::Literal(character) => rest = rest.strip_prefix(character)?,
                Piece::MonthName { .. } => found.set(Unit::Month, name(&mut rest, &MONTHS)? + 1)?,
                Piece::WeekdayName { .. } => found.set(Unit::Weekday, name(&mut rest, &WEEKDAYS)? + 1)?,
                Piece::Half { .. } => found.afternoon = Some(word(&mut rest, ["AM", "PM", "A.M.", "P.M."])? % 2 == 1),
                Piece::Offset => {
                    (found.offset, rest) = parse::leading_offset(rest).map(|(offset, rest)| (Some(offset), rest))?
                }
                Piece::Number(unit, width) => {
                    // Between separators a leading zero may be missing. In 2024111 nothing says where.
                    let packed = is_number(at + 1) || at > 0 && is_number(at - 1);
                    let (least, most) = match unit {
                        Unit::Year => (width, width),
                        _ if packed => (width, width.max(2 * usize::from(unit != Unit::Quarter))),
                        Unit::Fraction => (1, 9),
                        _ => (1, width.max(2)),
                    };
                    let count = rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
                    let value: u32 = rest[..count].parse().ok().filter(|_| count >= least)?;
                    rest = &rest[count..];
                    match unit {
                        Unit::Year if width % 2 == 1 => {
                            found.set(unit, this_year - this_year % 10_u32.pow(width as u32) + value)
                        }
                        Unit::Year if width == 2 => found.set(Unit::Year, near_year(value)),
                        Unit::Fraction => found.set(unit, value * 10_u32.pow(9 - count as u32)),
                        _ => found.set(unit, value),
                    }?;
                }
            }
        }
        rest.is_empty().then_some(found)
    }
}

/// Takes the first of the words that the text starts with, in any letter case, and gives its position.
fn word<'a>(rest: &mut &str, words: impl IntoIterator<Item = &'a str>) -> Option<u32> {
    let starts = |word: &str| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let (word, position) = words.into_iter().zip(0..).find(|(word, _)| starts(word))?;
    *rest = &rest[word.len()..];
    Some(position)
}

/// A name in full, or cut to three or four letters.
fn name(rest: &mut &str, names: &[&str]) -> Option<u32> {
    rest.bytes().take(3).all(|byte| byte.is_ascii_alphabetic()).then_some(())?;
    [usize::MAX, 4, 3].into_iter().find_map(|most| word(rest, names.iter().map(|name| &name[..most.min(name.len())])))
}

impl Found {
    /// A unit that comes twice must agree with itself.
    fn set(&mut self, unit: Unit, value: u32) -> Option<()> {
        (*self.units[unit as usize].get_or_insert(value) == value).then_some(())
    }

    fn get(&self, unit: Unit) -> Option<u32> {
        self.units[unit as usize]
    }

    fn date(&self) -> Option<i64> {
        let date = match (self.get(Unit::JulianDay), self.get(Unit::DayOfYear)) {
            (Some(day), _) => NaiveDate::from_epoch_days((i64::from(day) - JULIAN_DAY_OF_1970) as i32),
            (None, Some(day)) => NaiveDate::from_yo_opt(self.get(Unit::Year)? as i32, day),
            (None, None) => {
                let of_quarter = self.get(Unit::Quarter).map(|quarter| (quarter * 3).saturating_sub(2));
                let month = self.get(Unit::Month).or(of_quarter).unwrap_or(1);
                NaiveDate::from_ymd_opt(self.get(Unit::Year)? as i32, month, self.get(Unit::Day).unwrap_or(1))
            }
        }?;
        let parts = [
            (Unit::Weekday, date.weekday().number_from_sunday()),
            (Unit::Quarter, date.quarter()),
            (Unit::Month, date.month()),
            (Unit::Day, date.day()),
        ];
        let agrees = parts.iter().all(|(unit, value)| self.get(*unit).is_none_or(|read| read == *value));
        calendar::midnight(date.year(), date.month(), date.day()).filter(|_| agrees)
    }

    fn moment(&self, has_date: bool) -> Option<Moment> {
        let below = |unit, limit| Some(self.get(unit).unwrap_or(0)).filter(|value| *value < limit);
        let hour = match (self.get(Unit::Hour12).or(self.get(Unit::Hour)), self.afternoon) {
            (Some(hour @ 1..=12), Some(afternoon)) => hour % 12 + 12 * u32::from(afternoon),
            (Some(hour @ 0..24), None) => hour,
            (None, _) => 0,
            _ => return None,
        };
        let seconds = hour * 3600 + below(Unit::Minute, 60)? * 60 + below(Unit::Second, 60)?;
        let seconds = seconds.max(below(Unit::SecondOfDay, 86_400)?);
        let nanos = self.get(Unit::Fraction).unwrap_or(0);
        let time = Some(i64::from(seconds) * MICROS_PER_SECOND + i64::from(nanos / 1000));
        let date = if has_date { Some(self.date()?) } else { None };
        Some(Moment { date, time, offset: self.offset, finer: !nanos.is_multiple_of(1000) })
    }
}

/// Dates that no order of day and month can be wrong about.
static PLAIN: LazyLock<Vec<DateFormat>> = LazyLock::new(|| {
    let formats = "YYYYMMDD|YYYYMMDDHH24MISS|DD MON YYYY|DD-MON-YYYY|DD/MON/YYYY|DD. MON YYYY|DDMONYYYY|DD MON, YYYY|MON DD, YYYY|\
                   MON DD YYYY|MON. DD, YYYY|YYYY-MON-DD|DD-MON-RR|DY, DD MON YYYY|DY DD MON YYYY|DY, MON DD, YYYY";
    formats.split('|').filter_map(|format| DateFormat::new(format).ok()).collect()
});

/// ISO forms, English month names, and day and month as numbers where `order` or the value itself settles which is
/// which.
pub fn any_moment(text: &str, order: Option<DateOrder>) -> Result<Moment, Fault> {
    let either = || match (parse::moment(text, Some(DateOrder::Dmy)), parse::moment(text, Some(DateOrder::Mdy))) {
        (Some(one), Some(other)) if one != other => Err(Fault::new(
            code::CANNOT_CONVERT,
            format!("{} can be read day first or month first. Give its date_order or format", quoted(text)),
        )),
        (one, other) => Ok(one.or(other)),
    };
    let numeric = if order.is_some() || parse::starts_with_year(text) { parse::moment(text, order) } else { either()? };
    numeric.or_else(|| loosely(parse::trim(text), order)).ok_or_else(|| {
        let advice = if parse::starts_with_year(text) { "" } else { ". If it is spelt otherwise, give its format" };
        Fault::new(code::CANNOT_CONVERT, format!("{} is not a valid date or time{advice}", quoted(text)))
    })
}

/// A date with the name of its month, or with a year of two digits.
pub fn loosely(text: &str, order: Option<DateOrder>) -> Option<Moment> {
    static ORDINAL: LazyLock<Regex> = LazyLock::new(|| pattern("([0-9])(?:st|nd|rd|th)"));
    let text = ORDINAL.replace(text, "$1");
    let (date, time) = match text.find(':') {
        Some(colon) => text[..colon].rfind([' ', 'T']).map(|gap| (&text[..gap], Some(&text[gap + 1..])))?,
        None => (&*text, None),
    };
    let date = date.trim_end_matches([' ', ',']);
    // Most text is no date, and shows that sooner than all formats could be tried.
    let is_name = |word: &str| MONTHS.iter().chain(&WEEKDAYS).any(|name| name[..3].eq_ignore_ascii_case(&word[..3]));
    let mut words = date.split(|sign: char| !sign.is_ascii_alphabetic()).filter(|word| word.len() >= 3);
    (words.all(is_name) && date.contains(|sign: char| sign.is_ascii_digit())).then_some(())?;
    let numeric = || {
        // Without an order, 24/01/31 could start with the year as well.
        let (start, year) = date.split_at(date.rfind(['/', '.', '-'])? + 1);
        let short: Option<u32> = year.parse().ok().filter(|_| year.len() == 2 && order.is_some());
        let date = short.map_or(date.to_owned(), |year| format!("{start}{}", near_year(year)));
        let [one, other] = [DateOrder::Dmy, DateOrder::Mdy].map(|each| parse::moment(&date, order.or(Some(each))));
        one.zip(other).is_none_or(|(one, other)| one == other).then_some(one.or(other)?)
    };
    let day = PLAIN.iter().find_map(|format| format.scan(date, 0)?.moment(true)).or_else(numeric)?;
    let Some(time) = time else { return Some(day) };
    // The time is read behind a date, because only there can it have an offset.
    let time = parse::moment(&format!("1970-01-01 {}", time.replace("UTC", "Z").replace("GMT", "Z")), None)?;
    Some(Moment { date: day.date, ..time })
}

fn near_year(two_digits: u32) -> u32 {
    two_digits + if two_digits < 50 { 2000 } else { 1900 }
}
