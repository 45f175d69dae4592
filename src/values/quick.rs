//! The commonest spellings of numbers and dates, read eight bytes at a time.
//! `None` says only that a value is spelt otherwise: [`parse`](super::parse) then has the last word.

use super::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND, day_number};
use super::decimal::power_of_ten;
use super::parse::DateOrder;

const WINDOW: usize = 40;
const LONGEST: usize = 31;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
/// Added to a byte above 9, it sets the high bit.
const PAST_NINE: u64 = u64::from_le_bytes([0x76; 8]);

/// A short value and whatever follows it, so that no read needs to ask where it ends.
#[derive(Clone, Copy)]
pub struct Short<'a> {
    bytes: &'a [u8; WINDOW],
    length: usize,
}

/// The values of one column of a file.
pub trait Fields {
    /// Each as it stands in the file, perhaps with its quotes, where that is quick to find.
    fn glimpses(&self, first_row: usize) -> impl ExactSizeIterator<Item = Option<Short<'_>>>;

    /// The text of one, which is empty for NULL. `None` if it takes more work to know.
    fn text(&self, row: usize) -> Option<&str>;
}

impl<T: AsRef<str>> Fields for [T] {
    fn glimpses(&self, first_row: usize) -> impl ExactSizeIterator<Item = Option<Short<'_>>> {
        self[first_row..].iter().map(|_| None)
    }

    fn text(&self, row: usize) -> Option<&str> {
        Some(self[row].as_ref())
    }
}

#[inline(always)]
fn not_digits(word: u64) -> u64 {
    (((word & !HIGH_BITS) + PAST_NINE) | word) & HIGH_BITS
}

/// Of the values of eight digits, each two in the lower of their bytes.
#[inline(always)]
fn pairs(word: u64) -> u64 {
    (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF
}

#[inline(always)]
fn number_in(word: u64) -> Option<u64> {
    let fours = (pairs(word).wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    (not_digits(word) == 0).then_some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

impl<'a> Short<'a> {
    #[inline(always)]
    pub fn within(all: &'a [u8], start: usize, length: usize) -> Option<Self> {
        Some(Self { bytes: all.get(start..start + WINDOW)?.first_chunk()?, length }).filter(|_| length <= LONGEST)
    }

    /// What `read` makes of a text that stands by itself.
    pub fn read<T>(text: &str, read: impl FnOnce(Short) -> Option<T>) -> Option<T> {
        let mut bytes = [0; WINDOW];
        bytes[..LONGEST].get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        read(Short { bytes: &bytes, length: text.len() })
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.bytes[..self.length & LONGEST]
    }

    /// Eight bytes, in which a digit has become its value.
    #[inline(always)]
    fn word(self, at: usize) -> u64 {
        u64::from_le_bytes(self.bytes[at & LONGEST..].first_chunk().copied().unwrap_or_default()) ^ ZEROS
    }

    /// From 1 to 19 digits.
    #[inline(always)]
    fn digits(self, start: usize, end: usize) -> Option<u64> {
        let first = |count: usize| number_in(self.word(start) << (64 - 8 * count));
        let last = |nth: usize| number_in(self.word(end - 8 * nth));
        match end.wrapping_sub(start) {
            count @ 1..=8 => first(count),
            count @ 9..=16 => Some(first(count - 8)? * 100_000_000 + last(1)?),
            count @ 17..=19 => Some((first(count - 16)? * 100_000_000 + last(2)?) * 100_000_000 + last(1)?),
            _ => None,
        }
    }

    #[inline(always)]
    fn is_negative(self) -> bool {
        self.bytes[0] == b'-'
    }

    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        let size = i64::try_from(self.digits(self.is_negative().into(), self.length)?).ok()?;
        Some(if self.is_negative() { -size } else { size })
    }

    /// The digits before and after the point, and how many are after it.
    #[inline(always)]
    fn parts(self, point: u8) -> Option<(u64, u64, u8)> {
        let at = self.bytes().iter().position(|byte| *byte == point).unwrap_or(self.length);
        let fraction = if at == self.length { 0 } else { self.digits(at + 1, self.length)? };
        Some((self.digits(self.is_negative().into(), at)?, fraction, self.length.saturating_sub(at + 1) as u8))
    }

    /// Its digits at this scale, if it has no more places.
    #[inline(always)]
    pub fn decimal(self, point: u8, scale: u8) -> Option<i128> {
        let size = match self.few_digits_at(point, scale.into()) {
            Some(size) => size.into(),
            None => {
                let (whole, fraction, places) = self.parts(point)?;
                let missing = scale.checked_sub(places).filter(|_| scale <= 18)?;
                let shifted = |digits: u64, places: u8| i128::from(digits) * i128::from(power_of_ten(places) as u64);
                shifted(whole, scale) + shifted(fraction, missing)
            }
        };
        Some(if self.is_negative() { -size } else { size })
    }

    /// Of at most eight bytes with exactly so many places.
    #[inline(always)]
    fn few_digits_at(self, point: u8, scale: usize) -> Option<u64> {
        let start = usize::from(self.is_negative());
        let count =
            Some(self.length.wrapping_sub(start)).filter(|count| (scale + 2..=8).contains(count) && scale > 0)?;
        let (word, place) = (self.word(start) << (64 - 8 * count), 8 * (7 - scale));
        ((word >> place) as u8 == point ^ b'0').then_some(())?;
        number_in((word & !(u64::MAX << place)) << 8 | word & u64::MAX << (place + 8))
    }

    #[inline(always)]
    pub fn float(self, point: u8) -> Option<f64> {
        const EXACT: u64 = 1 << 53;
        let (whole, fraction, places) = self.parts(point).filter(|(whole, ..)| *whole < EXACT / 2)?;
        let unit = power_of_ten(places) as u64;
        match whole.checked_mul(unit).and_then(|digits| digits.checked_add(fraction)).filter(|digits| *digits < EXACT) {
            // Both are exact floats, so this rounds once, correctly.
            Some(digits) => Some(digits as f64 / if self.is_negative() { -(unit as f64) } else { unit as f64 }),
            None => std::str::from_utf8(self.bytes()).ok()?.parse().ok(),
        }
    }

    /// The days since 1970 of the date in its first ten bytes.
    #[inline(always)]
    fn leading_date(self, order: Option<DateOrder>) -> Option<i32> {
        let are_marks = |at: usize| matches!(self.bytes[at], b'-'..=b'/') && self.bytes[at] == self.bytes[at + 3];
        let two = |at: usize| self.word(at) & 0xFFFF;
        let (year, month, day) = match order {
            _ if are_marks(4) => (self.word(0), two(5), two(8)),
            Some(DateOrder::Dmy) if are_marks(2) => (self.word(6), two(3), two(0)),
            Some(DateOrder::Mdy) if are_marks(2) => (self.word(6), two(0), two(3)),
            _ => return None,
        };
        let word = Some(year & 0xFFFF_FFFF | month << 32 | day << 48).filter(|word| not_digits(*word) == 0)?;
        let pair = |nth: u32| u32::from((pairs(word) >> (16 * nth)) as u8);
        day_number(pair(0) * 100 + pair(1), pair(2), pair(3))
    }

    /// In days since 1970.
    #[inline(always)]
    pub fn date(self, order: Option<DateOrder>) -> Option<i32> {
        if self.length == 10 { self.leading_date(order) } else { None }
    }

    /// In microseconds since 1970.
    #[inline(always)]
    pub fn datetime(self, order: Option<DateOrder>) -> Option<i64> {
        let micros = match (self.length, &self.bytes[10..20]) {
            (10, _) => 0,
            (19 | 21..=26, [b' ' | b'T', _, _, b':', _, _, b':', _, _, point])
                if self.length == 19 || *point == b'.' =>
            {
                let part = |at: usize, limit: u64| self.digits(at, at + 2).filter(|part| *part < limit);
                let seconds = (part(11, 24)? * 60 + part(14, 60)?) * 60 + part(17, 60)?;
                let fraction = if self.length == 19 { 0 } else { self.digits(20, self.length)? };
                seconds as i64 * MICROS_PER_SECOND + fraction as i64 * power_of_ten((26 - self.length) as u8) as i64
            }
            _ => return None,
        };
        Some(i64::from(self.leading_date(order)?) * MICROS_PER_DAY + micros)
    }

    /// The same for texts that differ only in their digits, and agree in which of their first two and last two
    /// bytes are 0. It is for those of 1 to 15 bytes.
    #[inline(always)]
    pub fn shape(self) -> Option<u128> {
        let length = Some(self.length).filter(|length| (1..16).contains(length))?;
        let marks = |at: usize| self.word(at) & ((not_digits(self.word(at)) >> 7) * 0xFF);
        let zero = |at: usize, bit: u32| usize::from(self.bytes[at & LONGEST] == b'0') << bit;
        let outline = length << 4
            | zero(0, 3)
            | zero(1.min(length - 1), 2)
            | zero(length - 1, 1)
            | zero(length.saturating_sub(2), 0);
        let marks = match length {
            ..=8 => u128::from(marks(0) << (64 - 8 * length)) << 64,
            _ => (u128::from(marks(0)) | u128::from(marks(8)) << 64) << (128 - 8 * length),
        };
        Some(marks | outline as u128)
    }
}
