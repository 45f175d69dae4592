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

/// Midnight of a day in the years 1 to 9999.
pub fn midnight(year: i32, month: u32, day: u32) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt(year, month, day).filter(|_| (1..=9999).contains(&year))?;
    Some(i64::from(date.to_epoch_days()) * MICROS_PER_DAY)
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
