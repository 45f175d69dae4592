//! Whether a column holds numbers, and which mark stands for the decimals.

use super::{Doubt, Guess, Habits};
use crate::values::decimal::MAX_DIGITS;
use crate::values::written::amount::{self, DecimalMark};
use crate::values::{Places, Type, parse};

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];

/// What some numbers need of their type.
#[derive(Clone, Copy, Debug)]
struct Needs {
    fits_integer: bool,
    fits_decimal: bool,
    fits_float: bool,
    whole_digits: usize,
    scale: usize,
    trailing_zero: bool,
}

impl Needs {
    const NOTHING: Self = Self {
        fits_integer: true,
        fits_decimal: true,
        fits_float: true,
        whole_digits: 0,
        scale: 0,
        trailing_zero: false,
    };

    /// Those of a number in plain spelling. One that `is_certain` cannot be a code instead.
    fn of(text: &str, is_certain: bool, may_be_float: bool) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let digits = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (whole, rest) = unsigned.split_at(digits(unsigned));
        let (fraction, exponent) = match rest {
            [b'.', after @ ..] if digits(after) > 0 => after.split_at(digits(after)),
            _ => (&rest[..0], rest),
        };
        if whole.len() + fraction.len() == 0 || (whole.len() > 1 && whole[0] == b'0') {
            return None;
        }
        let survives =
            || parse::number(text).zip(parse::float(text)).is_some_and(|(number, float)| number.survives_as(float));
        if let [first, ..] = exponent {
            let float = Self { fits_integer: false, fits_decimal: false, ..Self::NOTHING };
            return (first.eq_ignore_ascii_case(&b'e') && survives()).then_some(float);
        }
        let short = whole.len() + fraction.len() <= 15;
        let fits_integer = fraction.is_empty() && (short || text.parse::<i64>().is_ok());
        // A whole number past 64 bits is an identifier, not an amount.
        (fits_integer || is_certain || !fraction.is_empty()).then(|| Self {
            fits_integer,
            fits_decimal: true,
            fits_float: short || (may_be_float && survives()),
            whole_digits: whole.len(),
            scale: fraction.len(),
            trailing_zero: fraction.ends_with(b"0"),
        })
    }

    fn and(self, other: Self) -> Option<Self> {
        let both = Self {
            fits_integer: self.fits_integer && other.fits_integer,
            fits_decimal: self.fits_decimal && other.fits_decimal,
            fits_float: self.fits_float && other.fits_float,
            whole_digits: self.whole_digits.max(other.whole_digits),
            scale: self.scale.max(other.scale),
            trailing_zero: self.trailing_zero || other.trailing_zero,
        };
        (both.is_decimal() || both.fits_float).then_some(both)
    }

    fn is_decimal(self) -> bool {
        self.fits_decimal && self.whole_digits + self.scale <= MAX_DIGITS.into()
    }

    fn kind(self) -> Type {
        let (whole_digits, scale) = (self.whole_digits as u8, self.scale as u8);
        let places = if self.trailing_zero { Places::Fixed } else { Places::Trimmed };
        match self.is_decimal() {
            _ if self.fits_integer => Type::INTEGER,
            true => Type::decimal(whole_digits.max(18_u8.saturating_sub(scale)), scale, places),
            false => Type::Float,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Numbers {
    /// With each of the marks for decimals, unless some value rules it out.
    readings: [Option<Needs>; 2],
    is_respelt: bool,
    clear_exponent: bool,
    has_unit: bool,
    /// The first value that each mark makes another number of.
    two_ways: Option<String>,
    /// For each of the marks, the first value that has the other one once and no more, and whether any has more.
    lone_others: [Option<String>; 2],
    shows_groups: bool,
    /// The first like `12E3`, and the first like `(1)` or `123 456`.
    bare_exponent: Option<String>,
    like_code: Option<String>,
}

impl Default for Numbers {
    fn default() -> Self {
        Self {
            readings: [Some(Needs::NOTHING); 2],
            is_respelt: false,
            clear_exponent: false,
            has_unit: false,
            two_ways: None,
            lone_others: [None, None],
            shows_groups: false,
            bare_exponent: None,
            like_code: None,
        }
    }
}

/// Of its digits, only whether the first and the last are 0 must count, and [`Short::shape`] must show that.
///
/// [`Short::shape`]: crate::values::quick::Short::shape
pub fn is_told_by_shape(number: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_digit();
    !number.contains(['e', 'E']) && number.bytes().take(2).any(is_digit) && number.bytes().rev().take(2).any(is_digit)
}

fn keep_first(slot: &mut Option<String>, text: &str) {
    slot.get_or_insert_with(|| text.to_owned());
}

/// In plain spelling, if it has nothing but digits, marks and a minus.
fn respelt(text: &str, mark: DecimalMark) -> Option<amount::Amount<'_>> {
    let is_allowed = |sign: char| sign.is_ascii_digit() || ".,()eE+".contains(sign) || amount::is_gap_or_minus(sign);
    let is_bare = text.len() < 80 && !text.starts_with('+') && !text.ends_with('+') && text.chars().all(is_allowed);
    is_bare.then(|| amount::read(text, Some(mark), false).ok()).flatten()
}

impl Numbers {
    /// Returns whether all values so far are numbers.
    pub fn observe(&mut self, text: &str, is_certain: bool) -> bool {
        if self.is_ruled_out() {
            return false;
        }
        let may_be_float = self.readings.iter().flatten().any(|needs| needs.fits_float);
        let plain = Needs::of(text, is_certain, may_be_float);
        let mut found = [plain; 2];
        if !is_certain && plain.is_none_or(|needs| needs.scale > 0 || !needs.fits_decimal && text.contains('.')) {
            for at in (usize::from(plain.is_some())..2).filter(|at| self.readings[*at].is_some()) {
                found[at] = respelt(text, MARKS[at]).and_then(|text| Needs::of(&text, false, may_be_float));
            }
            self.is_respelt |= plain.is_none();
            if plain.is_none() || self.readings[1].is_some() {
                self.note_marks(text);
            }
            if matches!(found, [Some(one), Some(other)] if one.scale != other.scale) {
                keep_first(&mut self.two_ways, text);
            }
            if plain.is_none() && (text.contains([' ', '(']) || text.ends_with('-') || text.matches('.').count() == 3) {
                keep_first(&mut self.like_code, text);
            }
        }
        if found.iter().flatten().any(|needs| !needs.fits_decimal) {
            self.clear_exponent |= is_certain || text.contains(['.', ',', '+']) || text[1..].contains('-');
            keep_first(&mut self.bare_exponent, text);
        }
        self.narrow(found);
        self.readings.iter().any(Option::is_some)
    }

    fn note_marks(&mut self, text: &str) {
        match text.bytes().filter(|sign| matches!(sign, b'.' | b',')).count() {
            0 => {}
            1 => keep_first(&mut self.lone_others[usize::from(text.contains('.'))], text),
            _ => self.shows_groups = true,
        }
    }

    fn narrow(&mut self, found: [Option<Needs>; 2]) {
        for (known, found) in self.readings.iter_mut().zip(found) {
            *known = known.zip(found).and_then(|(known, found)| known.and(found));
        }
    }

    #[inline]
    pub fn is_ruled_out(&self) -> bool {
        self.readings.iter().all(Option::is_none)
    }

    pub fn rule_out_if(&mut self, ruled_out: bool) {
        if ruled_out {
            self.readings = [None; 2];
        }
    }

    pub fn note_unit(&mut self, has_unit: bool) {
        self.has_unit = has_unit;
    }

    pub fn has_unit(&self) -> bool {
        self.has_unit
    }

    pub fn merge(&mut self, later: Self) {
        self.narrow(later.readings);
        self.is_respelt |= later.is_respelt;
        self.clear_exponent |= later.clear_exponent;
        self.has_unit |= later.has_unit;
        self.two_ways = self.two_ways.take().or(later.two_ways);
        self.shows_groups |= later.shows_groups;
        for (known, later) in self.lone_others.iter_mut().zip(later.lone_others) {
            *known = known.take().or(later);
        }
        self.bare_exponent = self.bare_exponent.take().or(later.bare_exponent);
        self.like_code = self.like_code.take().or(later.like_code);
    }

    /// `None` if they are no numbers.
    pub fn verdict(&self, habits: Habits) -> Option<Result<Guess, Doubt>> {
        let two_ways = self.two_ways.as_deref().filter(|_| self.is_respelt || habits.comma_likely);
        let mark = match (habits.decimal_mark, self.readings) {
            (Some(mark), _) => mark,
            (None, [Some(_), _]) => DecimalMark::Point,
            (None, _) => DecimalMark::Comma,
        };
        let is_comma = mark == DecimalMark::Comma;
        let needs = self.readings[usize::from(is_comma)]?;
        // One stray 2,5 must not make a thousand times as much of every 1.234 in a file that has points.
        let is_foreign = is_comma != habits.comma_likely && !self.shows_groups;
        let in_doubt = match self.readings {
            [Some(_), Some(_)] => two_ways,
            _ => self.lone_others[usize::from(is_comma)].as_deref().filter(|_| is_foreign),
        };
        if in_doubt.is_some() && habits.decimal_mark.is_none() {
            let (why, advice) =
                ("has a mark that could mean decimals or thousands", "Set decimal_mark to \".\" or \",\"");
            return Some(Err(Doubt::ambiguous(in_doubt, why, "decimal_mark", advice)));
        }
        let code = self.bare_exponent.as_deref().filter(|_| !self.clear_exponent);
        if let Some(code) = code.or(self.like_code.as_deref().filter(|_| needs.fits_integer)) {
            let advice = "If it is a number, pin the column in types";
            return Some(Err(Doubt::ambiguous(Some(code), "looks like a code", "types", advice)));
        }
        let is_respelt = self.is_respelt || (is_comma && self.two_ways.is_some());
        let says_which = habits.decimal_mark.is_some() || self.readings.iter().any(Option::is_none);
        Some(Ok(Guess {
            mark: (is_respelt && says_which).then_some(mark),
            is_respelt,
            ..Guess::plain(needs.kind(), habits)
        }))
    }
}
