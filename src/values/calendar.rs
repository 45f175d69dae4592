//! Moments as microseconds since 1970.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;
/// Day zero of SSIS's and Excel's day numbers, 1899-12-30.
pub const OLE_EPOCH: i64 = -25_569 * MICROS_PER_DAY;

const OFFSET_BITS: u32 = 12;
const OFFSET_BIAS: i128 = 1 << (OFFSET_BITS - 1);

pub fn to_micros(moment: NaiveDateTime) -> i64 {
    moment.and_utc().timestamp_micros()
}

pub fn from_micros(micros: i64) -> NaiveDateTime {
    DateTime::from_timestamp_micros(micros).map_or(NaiveDateTime::MAX, |moment| moment.naive_utc())
}

/// The days since 1970 of a day in the years 1 to 9999.
#[inline(always)]
pub fn day_number(year: u32, month: u32, day: u32) -> Option<i32> {
    const LENGTHS: [u32; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let is_leap_day = || (month, day) == (2, 29) && NaiveDate::from_ymd_opt(year as i32, 2, 29).is_some();
    let is_valid = (1..=9999).contains(&year) && ((1..=*LENGTHS.get(month as usize)?).contains(&day) || is_leap_day());
    is_valid.then(|| {
        // In a year that starts in March, the leap day comes last.
        let (year, month) = (year - u32::from(month < 3), month + 12 * u32::from(month < 3) - 3);
        (365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day) as i32 - 719_469
    })
}

pub fn midnight(year: i32, month: u32, day: u32) -> Option<i64> {
    Some(i64::from(day_number(year.try_into().ok()?, month, day)?) * MICROS_PER_DAY)
}

/// The year, month and day of a moment, by Neri and Schneider's method.
#[inline(always)]
pub fn civil(micros: i64) -> (u32, u32, u32) {
    let quarter_days = 4 * (micros.div_euclid(MICROS_PER_DAY) + 719_468).clamp(0, 1 << 29) as u32 + 3;
    let (century, in_century) = (quarter_days / 146_097, (quarter_days % 146_097) | 3);
    let (year, day) = (100 * century + in_century / 1461, in_century % 1461 / 4);
    let (month_and_day, is_early) = (2141 * day + 197_913, u32::from(day >= 306));
    (year + is_early, (month_and_day >> 16) - 12 * is_early, (month_and_day & 0xFFFF) / 2141 + 1)
}

pub fn in_years(micros: i64, first_year: i32) -> bool {
    (first_year..=9999).contains(&from_micros(micros).year())
}

/// One number for a UTC instant and its offset in minutes. It sorts by the instant.
pub fn pack_offset(utc: i64, minutes: i32) -> i128 {
    (i128::from(utc) << OFFSET_BITS) + OFFSET_BIAS + i128::from(minutes)
}

pub fn unpack_offset(packed: i128) -> (i64, i32) {
    ((packed >> OFFSET_BITS) as i64, ((packed & ((1 << OFFSET_BITS) - 1)) - OFFSET_BIAS) as i32)
}

/// What the clock showed where the value was written.
pub fn local_micros(packed: i128) -> i64 {
    let (utc, minutes) = unpack_offset(packed);
    utc + i64::from(minutes) * MICROS_PER_MINUTE
}
