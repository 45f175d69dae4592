//! The type that holds every value of a column of text and loses nothing.

use super::decimal::MAX_DIGITS;
use super::format::quoted;
use super::parse::{self, DateOrder, Moment};
use super::{Places, Type, calendar};

/// Spellings of "missing". They count as NULL only among numbers or dates.
pub fn is_null_word(text: &str) -> bool {
    if text.as_bytes().first().is_some_and(u8::is_ascii_digit) {
        return false;
    }
    let text = parse::trim(text);
    text.len() <= 4 && ["", "NA", "N/A", "NULL", "#N/A"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

// What a value can be read as. A column can be read as what all its values can.
const BOOLEAN: u16 = 1;
const INTEGER: u16 = 1 << 1;
const DECIMAL: u16 = 1 << 2;
const FLOAT: u16 = 1 << 3;
const DAY_FIRST: u16 = 1 << 4;
const MONTH_FIRST: u16 = 1 << 5;
const TIME: u16 = 1 << 6;
/// Digits with commas or points between them, such as 1,234.
const MARKED: u16 = 1 << 7;

// What some value showed.
const VALUE: u16 = 1;
const NULL_WORD: u16 = 1 << 1;
const EMPTY_STRING: u16 = 1 << 2;
const UNQUOTED: u16 = 1 << 3;
const TRAILING_ZERO: u16 = 1 << 4;
const PLAIN_EXPONENT: u16 = 1 << 5;
const CLEAR_EXPONENT: u16 = 1 << 6;
const CLEAR_FRACTION: u16 = 1 << 7;
const SWAPPABLE: u16 = 1 << 8;
const CLOCK: u16 = 1 << 9;
const OFFSET: u16 = 1 << 10;
const NO_OFFSET: u16 = 1 << 11;
const COMMA: u16 = 1 << 12;

/// What a column's values have shown so far.
#[derive(Clone, Debug)]
pub struct Evidence {
    fits: u16,
    seen: u16,
    whole_digits: usize,
    scale: usize,
    /// The first value that could be read in two ways.
    doubtful: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guess {
    pub kind: Type,
    pub date_order: Option<DateOrder>,
    /// Why a column that looks like numbers or dates stays text.
    pub doubt: Option<String>,
}

impl Default for Evidence {
    fn default() -> Self {
        Self { fits: u16::MAX, seen: 0, whole_digits: 0, scale: 0, doubtful: None }
    }
}

impl Evidence {
    /// No further value can change the verdict.
    pub fn is_text(&self) -> bool {
        self.fits == 0
    }

    pub fn observe(&mut self, raw: &str, in_quotes: bool) {
        let text = parse::trim(raw);
        if is_null_word(text) {
            self.seen |= if raw.is_empty() { EMPTY_STRING } else { NULL_WORD };
            return;
        }
        self.seen |= if in_quotes { VALUE } else { VALUE | UNQUOTED };
        let mut fits = self.as_number(text);
        if fits == 0 {
            fits = if parse::boolean(text).is_some() { BOOLEAN } else { self.as_moment(text) | self.as_marked(text) };
        }
        self.fits &= fits;
    }

    pub fn merge(&mut self, later: Self) {
        self.fits &= later.fits;
        self.seen |= later.seen;
        self.whole_digits = self.whole_digits.max(later.whole_digits);
        self.scale = self.scale.max(later.scale);
        self.doubtful = self.doubtful.take().or(later.doubtful);
    }

    fn doubt(&mut self, text: &str) {
        self.doubtful.get_or_insert_with(|| text.to_owned());
    }

    fn as_number(&mut self, text: &str) -> u16 {
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let digits = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (whole, rest) = unsigned.split_at(digits(unsigned));
        let (fraction, exponent) = match rest {
            [b'.', after @ ..] if digits(after) > 0 => after.split_at(digits(after)),
            _ => (&rest[..0], rest),
        };
        if whole.len() + fraction.len() == 0 || (whole.len() > 1 && whole[0] == b'0') {
            return 0;
        }
        let survives =
            || parse::number(text).zip(parse::float(text)).is_some_and(|(number, float)| number.survives_as(float));
        if let [first, after @ ..] = exponent {
            if !first.eq_ignore_ascii_case(&b'e') || !survives() {
                return 0;
            }
            let clear = !fraction.is_empty() || matches!(after, [b'+' | b'-', ..]);
            self.seen |= if clear { CLEAR_EXPONENT } else { PLAIN_EXPONENT };
            self.doubt(text);
            return FLOAT;
        }
        self.whole_digits = self.whole_digits.max(whole.len());
        self.scale = self.scale.max(fraction.len());
        let short = whole.len() + fraction.len() <= 15;
        let float = if short || (self.fits & FLOAT != 0 && survives()) { FLOAT } else { 0 };
        if fraction.is_empty() {
            // A whole number past 64 bits is an identifier, not an amount.
            return if short || text.parse::<i64>().is_ok() { INTEGER | DECIMAL | MARKED | float } else { 0 };
        }
        if fraction.ends_with(b"0") {
            self.seen |= TRAILING_ZERO;
        }
        if fraction.len() == 3 && matches!(whole, [b'1'..=b'9', ..]) && whole.len() <= 3 {
            self.doubt(text);
        } else {
            self.seen |= CLEAR_FRACTION;
        }
        DECIMAL | MARKED | float
    }

    fn as_marked(&mut self, text: &str) -> u16 {
        let mut groups = text.strip_prefix('-').unwrap_or(text).split([',', '.']);
        if !text.contains(',')
            || !groups.all(|group| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit()))
        {
            return 0;
        }
        if self.seen & COMMA == 0 {
            self.doubtful = Some(text.to_owned());
        }
        self.seen |= COMMA;
        MARKED
    }

    fn as_moment(&mut self, text: &str) -> u16 {
        // An instant outside the years 1 to 9999 could not be kept.
        let holdable = |moment: &Moment| {
            let utc = |minutes| {
                moment.date.unwrap_or(0) + moment.time.unwrap_or(0) - i64::from(minutes) * calendar::MICROS_PER_MINUTE
            };
            !moment.finer && moment.offset.is_none_or(|minutes| calendar::in_years(utc(minutes), 1))
        };
        let day_first = parse::moment(text, Some(DateOrder::Dmy)).filter(holdable);
        let month_first = match parse::starts_with_year(text) {
            // Without its leading zeros, 2024.1.5 is as likely a version.
            true if text.len() < 10 && text.contains('.') => return 0,
            true => day_first,
            false => parse::moment(text, Some(DateOrder::Mdy)).filter(holdable),
        };
        let Some(moment) = day_first.or(month_first) else { return 0 };
        if moment.date.is_none() {
            // 12:30 could be minutes and seconds, or a score.
            return if text.matches(':').count() == 2 { TIME } else { 0 };
        }
        self.seen |=
            if moment.time.is_some() { CLOCK } else { 0 } | if moment.offset.is_some() { OFFSET } else { NO_OFFSET };
        if day_first.zip(month_first).is_some_and(|(one, other)| one != other) {
            self.seen |= SWAPPABLE;
            self.doubt(text);
        }
        day_first.map_or(0, |_| DAY_FIRST) | month_first.map_or(0, |_| MONTH_FIRST)
    }

    pub fn has_dates_with_two_readings(&self) -> bool {
        self.seen & SWAPPABLE != 0
    }

    /// `decimal_comma_likely` says that the file comes from where a point may mark thousands.
    pub fn verdict(&self, date_order: Option<DateOrder>, decimal_comma_likely: bool) -> Guess {
        let (fits, seen) = (|any: u16| self.fits & any != 0, |any: u16| self.seen & any != 0);
        let plain = |kind| Guess { kind, date_order, doubt: None };
        let doubt = |why: &str| {
            let example = quoted(self.doubtful.as_deref().unwrap_or_default());
            Guess { doubt: Some(format!("{example} {why}")), ..plain(Type::TEXT) }
        };
        let two_meanings = "has a mark that could mean decimals or thousands. Convert it in a Data Conversion";
        if !seen(VALUE) {
            return plain(if seen(NULL_WORD | EMPTY_STRING) { Type::TEXT } else { Type::Empty });
        }
        // Where every value is quoted, "" is the only way left to write a missing one.
        if seen(EMPTY_STRING) && seen(UNQUOTED) {
            return plain(Type::TEXT);
        }
        if fits(BOOLEAN) {
            return plain(if seen(NULL_WORD) { Type::TEXT } else { Type::Boolean });
        }
        if fits(INTEGER) {
            return plain(Type::INTEGER);
        }
        if fits(DECIMAL) && self.whole_digits + self.scale <= MAX_DIGITS.into() {
            if decimal_comma_likely && !seen(CLEAR_FRACTION) {
                return doubt("has a point that could mean decimals or thousands. If decimals, pin it in types");
            }
            let (whole_digits, scale) = (self.whole_digits as u8, self.scale as u8);
            let places = if seen(TRAILING_ZERO) { Places::Fixed } else { Places::Trimmed };
            return plain(Type::decimal(whole_digits.max(18_u8.saturating_sub(scale)), scale, places));
        }
        if fits(FLOAT) {
            return match seen(PLAIN_EXPONENT) && !seen(CLEAR_EXPONENT) {
                true => doubt("looks like a code. If it is a number, pin the column as float in types"),
                false => plain(Type::Float),
            };
        }
        if fits(MARKED) && seen(COMMA) {
            return doubt(two_meanings);
        }
        if fits(TIME) {
            return plain(Type::Time(None));
        }
        let order = match (date_order, fits(DAY_FIRST), fits(MONTH_FIRST)) {
            (None, true, true) if seen(SWAPPABLE) => {
                return doubt("could have the day or the month first. Set date_order to \"dmy\" or \"mdy\"");
            }
            (None | Some(DateOrder::Dmy), true, _) => DateOrder::Dmy,
            (None | Some(DateOrder::Mdy), _, true) => DateOrder::Mdy,
            _ => return plain(Type::TEXT),
        };
        let kind = match (seen(OFFSET), seen(NO_OFFSET)) {
            (true, true) => Type::TEXT,
            (true, false) => Type::DatetimeOffset(None),
            _ if seen(CLOCK) => Type::DATETIME,
            _ => Type::Date,
        };
        Guess { kind, date_order: Some(order), doubt: None }
    }
}
