//! A format such as `DD-MON-YYYY`, and writing a date with it.
//! The tokens are Informatica's.
//! A spreadsheet's and `strftime`'s are understood where they cannot be mistaken for those.

use std::fmt::Write;

use chrono::{Datelike, Timelike};

use crate::values::{calendar, format};

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
pub(super) const JULIAN_DAY_OF_1970: i64 = 2_440_588;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    /// A number, and the digits that it is padded to.
    Number(Unit, usize),
    MonthName {
        whole: bool,
    },
    WeekdayName {
        whole: bool,
    },
    Half {
        dotted: bool,
    },
    Offset,
    Literal(char),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Year,
    IsoYear,
    Quarter,
    Month,
    WeekOfYear,
    WeekOfMonth,
    IsoWeek,
    DayOfYear,
    Day,
    Weekday,
    JulianDay,
    Hour12,
    Hour,
    Minute,
    Second,
    SecondOfDay,
    Fraction,
}

use Piece::{Half, Literal, MonthName, Number, Offset, WeekdayName};
use Unit::*;

// A token comes before its own beginnings.
#[rustfmt::skip]
const INFORMATICA: &[(&str, Piece)] = &[
    ("YYYY", Number(Year, 4)), ("YYY", Number(Year, 3)), ("YY", Number(Year, 2)), ("Y", Number(Year, 1)),
    ("RRRR", Number(Year, 4)), ("RR", Number(Year, 2)), ("IYYY", Number(IsoYear, 4)), ("Q", Number(Quarter, 1)),
    ("MONTH", MonthName { whole: true }), ("MON", MonthName { whole: false }), ("MM", Number(Month, 2)),
    ("WW", Number(WeekOfYear, 2)), ("W", Number(WeekOfMonth, 1)), ("IW", Number(IsoWeek, 2)),
    ("DAY", WeekdayName { whole: true }), ("DY", WeekdayName { whole: false }), ("DDD", Number(DayOfYear, 3)),
    ("DD", Number(Day, 2)), ("D", Number(Weekday, 1)), ("J", Number(JulianDay, 7)),
    ("HH24", Number(Hour, 2)), ("HH12", Number(Hour12, 2)), ("HH", Number(Hour12, 2)), ("MI", Number(Minute, 2)),
    ("SSSSS", Number(SecondOfDay, 5)), ("SS", Number(Second, 2)),
    ("FF3", Number(Fraction, 3)), ("FF6", Number(Fraction, 6)), ("FF9", Number(Fraction, 9)), ("FF", Number(Fraction, 6)),
    ("MS", Number(Fraction, 3)), ("US", Number(Fraction, 6)), ("NS", Number(Fraction, 9)),
    ("AM/PM", Half { dotted: false }), ("AM", Half { dotted: false }), ("PM", Half { dotted: false }),
    ("A.M.", Half { dotted: true }), ("P.M.", Half { dotted: true }), ("TZH:TZM", Offset),
];

#[rustfmt::skip]
const SPREADSHEET: &[(&str, Piece)] = &[
    ("YYYY", Number(Year, 4)), ("YY", Number(Year, 2)),
    ("MMMM", MonthName { whole: true }), ("MMM", MonthName { whole: false }),
    ("MM", Number(Month, 2)), ("M", Number(Month, 1)),
    ("DDDD", WeekdayName { whole: true }), ("DDD", WeekdayName { whole: false }),
    ("DD", Number(Day, 2)), ("D", Number(Day, 1)), ("HH", Number(Hour, 2)), ("H", Number(Hour, 1)),
    ("SSS", Number(Fraction, 3)), ("SS", Number(Second, 2)), ("S", Number(Second, 1)),
    ("F", Number(Fraction, 1)), ("AM/PM", Half { dotted: false }), ("TT", Half { dotted: false }), ("ZZZ", Offset),
];

#[rustfmt::skip]
const STRFTIME: &[(&str, Piece)] = &[
    ("%Y", Number(Year, 4)), ("%y", Number(Year, 2)), ("%G", Number(IsoYear, 4)), ("%m", Number(Month, 2)),
    ("%B", MonthName { whole: true }), ("%b", MonthName { whole: false }), ("%V", Number(IsoWeek, 2)),
    ("%A", WeekdayName { whole: true }), ("%a", WeekdayName { whole: false }), ("%d", Number(Day, 2)),
    ("%j", Number(DayOfYear, 3)), ("%H", Number(Hour, 2)), ("%I", Number(Hour12, 2)), ("%M", Number(Minute, 2)),
    ("%S", Number(Second, 2)), ("%f", Number(Fraction, 6)), ("%p", Half { dotted: false }), ("%z", Offset),
    ("%%", Literal('%')),
];

#[derive(Clone, Debug)]
pub struct DateFormat {
    pub text: String,
    pub(super) pieces: Vec<Piece>,
}

impl DateFormat {
    pub fn new(text: &str) -> Result<Self, String> {
        Self::read_as(text, false)
    }

    /// Where both notations fit, as for `ddd` and `hh`, the spreadsheet's wins.
    pub fn of_spreadsheet(text: &str) -> Result<Self, String> {
        Self::read_as(text, true)
    }

    fn read_as(text: &str, prefers_spreadsheet: bool) -> Result<Self, String> {
        if text.len() > 1000 {
            return Err("a format can be at most 1,000 bytes long".to_owned());
        }
        let upper = text.to_ascii_uppercase();
        let has_seconds_of_day = upper.contains("SSSSS") && !upper.contains(".SSS");
        let only_informatica = has_seconds_of_day || ["HH24", "HH12", ".MS"].iter().any(|token| upper.contains(token));
        let pieces = match (split(text, INFORMATICA), split(text, SPREADSHEET)) {
            _ if text.contains('%') => split(text, STRFTIME)?,
            (Ok(pieces), _) if is_informatica(&pieces) && !prefers_spreadsheet => pieces,
            (_, Ok(pieces)) if !only_informatica => as_a_spreadsheet_reads(pieces),
            // HH24:MM and D MON are slips, which would give the month and the weekday.
            (pieces, _) => with_day(with_minutes(pieces?)),
        };
        let is_repeated = |pair: &[Piece]| match pair {
            [Number(one, _), Number(other, _)] => one == other && *one != Fraction,
            _ => pair.iter().all(is_month),
        };
        if pieces.windows(2).any(is_repeated) {
            return Err(format!(
                "the format {} repeats a letter more often than any part of a date does",
                format::quoted(text)
            ));
        }
        match pieces.iter().all(|piece| matches!(piece, Literal(_))) {
            true => Err(format!("the format {} has no part of a date, such as YYYY-MM-DD", format::quoted(text))),
            false => Ok(Self { text: text.to_owned(), pieces: with_fractions(pieces) }),
        }
    }

    pub fn has_date(&self) -> bool {
        self.pieces.iter().any(|piece| match piece {
            Number(unit, _) => !matches!(unit, Hour12 | Hour | Minute | Second | SecondOfDay | Fraction),
            other => matches!(other, MonthName { .. } | WeekdayName { .. }),
        })
    }

    /// `micros` is what the clock showed, at `offset` minutes from UTC.
    pub fn write(&self, micros: i64, offset: i32) -> String {
        let (moment, mut out) = (calendar::from_micros(micros), String::new());
        let name = |name: &'static str, whole| if whole { name } else { &name[..3] };
        let weekday = moment.weekday().num_days_from_sunday();
        for piece in &self.pieces {
            match *piece {
                Literal(character) => out.push(character),
                MonthName { whole } => out += name(MONTHS[moment.month0() as usize], whole),
                WeekdayName { whole } => out += name(WEEKDAYS[weekday as usize], whole),
                Half { dotted } => {
                    out += [["AM", "PM"], ["A.M.", "P.M."]][usize::from(dotted)][usize::from(moment.hour() >= 12)];
                }
                Offset => format::offset(calendar::pack_offset(0, offset), &mut out),
                Number(unit, width) => {
                    let value = match unit {
                        Year => moment.year().unsigned_abs() % 10_u32.pow(width as u32),
                        IsoYear => moment.iso_week().year().unsigned_abs(),
                        Quarter => moment.quarter(),
                        Month => moment.month(),
                        WeekOfYear => moment.ordinal0() / 7 + 1,
                        WeekOfMonth => moment.day0() / 7 + 1,
                        IsoWeek => moment.iso_week().week(),
                        DayOfYear => moment.ordinal(),
                        Day => moment.day(),
                        Weekday => weekday + 1,
                        JulianDay => (micros.div_euclid(calendar::MICROS_PER_DAY) + JULIAN_DAY_OF_1970) as u32,
                        Hour12 => moment.hour12().1,
                        Hour => moment.hour(),
                        Minute => moment.minute(),
                        Second => moment.second(),
                        SecondOfDay => moment.num_seconds_from_midnight(),
                        Fraction => moment.nanosecond() / 10_u32.pow(9 - width as u32),
                    };
                    let _ = write!(out, "{value:0width$}");
                }
            }
        }
        out
    }
}

fn split(text: &str, tokens: &[(&str, Piece)]) -> Result<Vec<Piece>, String> {
    let (mut rest, mut pieces) = (text, Vec::new());
    let minds_case = tokens[0].0.starts_with('%');
    while let Some(first) = rest.chars().next() {
        let starts = |token: &str| {
            rest.get(..token.len())
                .is_some_and(|start| start == token || !minds_case && start.eq_ignore_ascii_case(token))
        };
        let length = if let Some((token, piece)) = tokens.iter().find(|(token, _)| starts(token)) {
            pieces.push(*piece);
            token.len()
        } else if let Some((quoted, _)) = rest.strip_prefix(['"', '\'']).and_then(|inner| inner.split_once(first)) {
            pieces.extend(quoted.chars().map(Literal));
            quoted.len() + 2
        } else if if minds_case { first == '%' } else { first.is_ascii_alphabetic() && !"TZ".contains(first) } {
            return Err(format!(
                "{} in the format {} is not a part of a date. Use YYYY, MM, MON, DD, HH24, MI and SS, and put other words in double quotes",
                format::quoted(&format::one_line(rest, 6)),
                format::quoted(text)
            ));
        } else {
            pieces.push(Literal(first));
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    Ok(pieces)
}

pub(super) fn has(pieces: &[Piece], wanted: &[Unit]) -> bool {
    pieces.iter().any(|piece| matches!(piece, Number(unit, _) if wanted.contains(unit)))
}

fn is_month(piece: &Piece) -> bool {
    matches!(piece, Number(Month, _) | MonthName { .. })
}

/// False for `DDDD`, for `D.MM.YYYY` and for `HH:MM`, which are valid but not meant so.
fn is_informatica(pieces: &[Piece]) -> bool {
    let is_doubled = |pair: &[Piece]| {
        matches!(
            pair,
            [Number(Month, _), Number(Month, _)]
                | [Number(DayOfYear, _), Number(Weekday, _)]
                | [Number(Fraction, _), Number(Fraction, _)]
        )
    };
    !pieces.windows(2).any(is_doubled) && with_day(with_minutes(pieces.to_vec())) == pieces
}

/// Beside a month that has no other day, `D` is the day.
fn with_day(mut pieces: Vec<Piece>) -> Vec<Piece> {
    if pieces.iter().any(is_month) && !has(&pieces, &[Day, DayOfYear]) {
        pieces.iter_mut().filter(|piece| **piece == Number(Weekday, 1)).for_each(|piece| *piece = Number(Day, 1));
    }
    pieces
}

/// `MM` is minutes after an hour or before seconds, unless it stands apart from those and a date needs it.
fn with_minutes(mut pieces: Vec<Piece>) -> Vec<Piece> {
    let is_needed = pieces.iter().filter(|piece| is_month(piece)).count() == 1 && has(&pieces, &[Day, Year]);
    let is_part = |piece: &&Piece| !matches!(piece, Literal(mark) if !is_needed || ":.".contains(*mark));
    for at in 0..if has(&pieces, &[Minute]) { 0 } else { pieces.len() } {
        let (before, after) = (pieces[..at].iter().rfind(is_part), pieces[at + 1..].iter().find(is_part));
        if let Number(Month, width) = pieces[at]
            && (matches!(before, Some(Number(Hour | Hour12, _))) || matches!(after, Some(Number(Second, _))))
        {
            pieces[at] = Number(Minute, width);
        }
    }
    pieces
}

/// A run of `f` or `S`, or of zeros behind the seconds' point, is one fraction.
fn with_fractions(pieces: Vec<Piece>) -> Vec<Piece> {
    let mut merged: Vec<Piece> = Vec::new();
    for piece in pieces {
        match (&mut merged[..], piece) {
            ([.., Number(Second, _), Literal('.')], Literal('0')) => merged.push(Number(Fraction, 1)),
            ([.., Number(Fraction, width)], Literal('0')) => *width = (*width + 1).min(9),
            ([.., Number(Fraction, width)], Number(Fraction, more)) => *width = (*width + more).min(9),
            _ => merged.push(piece),
        }
    }
    merged
}

/// Hours count to 12 only beside AM or PM.
fn as_a_spreadsheet_reads(pieces: Vec<Piece>) -> Vec<Piece> {
    let halves = pieces.iter().any(|piece| matches!(piece, Half { .. }));
    let hours = |piece| match piece {
        Number(Hour, width) if halves => Number(Hour12, width),
        other => other,
    };
    with_minutes(pieces).into_iter().map(hours).collect()
}
