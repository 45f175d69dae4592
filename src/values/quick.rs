//! The commonest spellings of numbers and dates, read eight bytes at a time.
//! `None` says only that a value is spelt otherwise: [`parse`](super::parse) then has the last word.

use super::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND, day_number};
use super::decimal::power_of_ten;
use super::parse::DateOrder;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
/// Added to a byte above 9, it sets the high bit.
const PAST_NINE: u64 = u64::from_le_bytes([0x76; 8]);

/// A value within a longer text, so that a read may run past its end.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    pub all: &'a str,
    pub start: usize,
    pub end: usize,
}

/// A number's sign, the digits before and after its point, and how many are after it.
struct Digits {
    is_negative: bool,
    whole: u64,
    fraction: u64,
    places: usize,
}

#[inline(always)]
fn not_digits(word: u64) -> u64 {
    (((word & !HIGH_BITS) + PAST_NINE) | word) & HIGH_BITS
}

impl<'a> Raw<'a> {
    pub fn text(self) -> &'a str {
        &self.all[self.start..self.end]
    }

    #[inline(always)]
    fn bytes<const COUNT: usize>(self, at: usize) -> [u8; COUNT] {
        let rest = self.all.as_bytes().get(at..).unwrap_or_default();
        rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)))
    }

    /// From 1 to 8 digits.
    #[inline(always)]
    fn few_digits(self, start: usize, count: usize) -> Option<u64> {
        let word = (u64::from_le_bytes(self.bytes(start)) ^ ZEROS) << (64 - 8 * count);
        let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
        (not_digits(word) == 0).then_some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
    }

    /// From 1 to 19 digits.
    #[inline(always)]
    fn digits(self, start: usize, end: usize) -> Option<u64> {
        match end.wrapping_sub(start) {
            count @ 1..=8 => self.few_digits(start, count),
            count @ 9..=19 => {
                let first = (count - 1) % 8 + 1;
                let more = |value: u64, at| Some(value * 100_000_000 + self.few_digits(at, 8)?);
                (start + first..end).step_by(8).try_fold(self.few_digits(start, first)?, more)
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn is_negative(self) -> bool {
        self.all.as_bytes().get(self.start) == Some(&b'-')
    }

    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        let size = i64::try_from(self.digits(self.start + usize::from(self.is_negative()), self.end)?).ok()?;
        Some(if self.is_negative() { -size } else { size })
    }

    /// `usual` is how many places to expect.
    #[inline(always)]
    fn number(self, point: u8, usual: usize) -> Option<Digits> {
        let (is_negative, own) = (self.is_negative(), &self.all.as_bytes()[self.start..self.end]);
        let expected = own.len().checked_sub(usual + 1).filter(|at| own[*at] == point);
        let at = self.start + expected.or_else(|| own.iter().position(|byte| *byte == point)).unwrap_or(own.len());
        let fraction = if at == self.end { 0 } else { self.digits(at + 1, self.end)? };
        let whole = self.digits(self.start + usize::from(is_negative), at)?;
        Some(Digits { is_negative, whole, fraction, places: self.end.saturating_sub(at + 1) })
    }

    /// Its digits at this scale, if it has no more places.
    #[inline(always)]
    pub fn decimal(self, point: u8, scale: u8) -> Option<i128> {
        let Digits { is_negative, whole, fraction, places } = self.number(point, scale.into())?;
        let missing = scale.checked_sub(places as u8).filter(|_| scale <= 18)?;
        let shifted = |digits: u64, places: u8| i128::from(digits) * i128::from(power_of_ten(places) as u64);
        let size = shifted(whole, scale) + shifted(fraction, missing);
        Some(if is_negative { -size } else { size })
    }

    #[inline(always)]
    pub fn float(self, point: u8) -> Option<f64> {
        const EXACT: u64 = 1 << 53;
        let Digits { is_negative, whole, fraction, places } =
            self.number(point, 0).filter(|own| own.whole < EXACT / 2)?;
        let unit = power_of_ten(places as u8) as u64;
        match whole.checked_mul(unit).and_then(|digits| digits.checked_add(fraction)).filter(|digits| *digits < EXACT) {
            // Both are exact floats, so this rounds once, correctly.
            Some(digits) => Some(digits as f64 / if is_negative { -(unit as f64) } else { unit as f64 }),
            None => self.text().parse().ok(),
        }
    }

    /// The days since 1970 of the date in its first ten bytes.
    #[inline(always)]
    fn leading_date(self, order: Option<DateOrder>) -> Option<i32> {
        let bytes: [u8; 10] = self.bytes(self.start);
        let are_marks =
            |first: usize, second: usize| matches!(bytes[first], b'-'..=b'/') && bytes[first] == bytes[second];
        let places = match order {
            _ if are_marks(4, 7) => [0, 1, 2, 3, 5, 6, 8, 9],
            Some(DateOrder::Dmy) if are_marks(2, 5) => [6, 7, 8, 9, 3, 4, 0, 1],
            Some(DateOrder::Mdy) if are_marks(2, 5) => [6, 7, 8, 9, 0, 1, 3, 4],
            _ => return None,
        };
        let word = u64::from_le_bytes(match places[0] {
            // With fixed places this is two shifts.
            0 => [bytes[0], bytes[1], bytes[2], bytes[3], bytes[5], bytes[6], bytes[8], bytes[9]],
            _ => places.map(|at| bytes[at]),
        }) ^ ZEROS;
        let pairs = word.wrapping_mul(10 << 8 | 1) >> 8;
        let pair = |at: u32| (pairs >> (16 * at)) as u32 & 0xFF;
        day_number(pair(0) * 100 + pair(1), pair(2), pair(3)).filter(|_| not_digits(word) == 0)
    }

    /// In days since 1970.
    #[inline(always)]
    pub fn date(self, order: Option<DateOrder>) -> Option<i32> {
        if self.end - self.start == 10 { self.leading_date(order) } else { None }
    }

    /// In microseconds since 1970.
    #[inline(always)]
    pub fn datetime(self, order: Option<DateOrder>) -> Option<i64> {
        let (length, rest) = (self.end - self.start, self.bytes(self.start + 10));
        let micros = match (length, rest) {
            (10, _) => 0,
            (19 | 21..=26, [b' ' | b'T', _, _, b':', _, _, b':', _, _, point]) if length == 19 || point == b'.' => {
                let part = |at: usize, limit: u64| self.few_digits(self.start + at, 2).filter(|part| *part < limit);
                let seconds = (part(11, 24)? * 60 + part(14, 60)?) * 60 + part(17, 60)?;
                let fraction = if length == 19 { 0 } else { self.digits(self.start + 20, self.end)? };
                seconds as i64 * MICROS_PER_SECOND + fraction as i64 * power_of_ten((26 - length) as u8) as i64
            }
            _ => return None,
        };
        Some(i64::from(self.leading_date(order)?) * MICROS_PER_DAY + micros)
    }

    /// The same for texts that differ only in their digits, and agree in which of their first two and last two
    /// bytes are 0. It is for those of 1 to 15 bytes.
    #[inline(always)]
    pub fn shape(self) -> Option<u128> {
        let length = Some(self.end - self.start).filter(|length| (1..16).contains(length))?;
        let bytes: [u8; 16] = self.bytes(self.start);
        let marks = |at: usize| {
            let word = u64::from_le_bytes(bytes[at..].first_chunk().copied().unwrap_or_default()) ^ ZEROS;
            u128::from(word & ((not_digits(word) >> 7) * 0xFF))
        };
        let zeros = [0, 1, length - 1, length.saturating_sub(2)].map(|at| usize::from(bytes[at] == b'0'));
        let outline = length << 4 | zeros[0] << 3 | zeros[1] << 2 | zeros[2] << 1 | zeros[3];
        Some((marks(0) | marks(8) << 64) << (128 - 8 * length) | outline as u128)
    }
}
