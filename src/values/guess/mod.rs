//! The type that holds every value of a column and loses nothing.

mod moments;
mod numbers;
mod reading;

use std::borrow::Cow;

use super::Type;
use super::format::quoted;
use super::parse::{self, DateOrder};
use super::quick::{Fields, Short};
use super::written::amount::{self, DecimalMark};
use moments::Moments;
use numbers::Numbers;
pub use reading::Guess;

/// Spellings of "missing". They count as NULL only among numbers or dates.
pub fn is_null_word(text: &str) -> bool {
    if text.as_bytes().first().is_some_and(u8::is_ascii_digit) {
        return false;
    }
    let text = parse::trim(text);
    text.len() <= 4 && ["", "NA", "N/A", "NULL", "#N/A"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// What a file itself says that a value is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    /// Written without quotes, and so anything.
    #[default]
    Bare,
    /// Anything too, but it can be the empty text.
    Quoted,
    /// Text for certain, as a workbook's text cell is.
    Text,
    /// Text, or a date in ISO form, for which JSON has no type.
    JsonText,
    /// In plain spelling.
    Number,
    Flag,
    /// A date or time in ISO form.
    Moment,
    /// JSON.
    Nested,
    /// No value, but the reason why there is none.
    Error,
}

/// What one value looks like, by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    #[default]
    Blank,
    Missing,
    Text,
    Whole,
    Number,
    Moment,
    Flag,
}

impl Sort {
    pub fn family(self) -> Self {
        if self == Self::Whole { Self::Number } else { self }
    }

    pub fn is_typed(self) -> bool {
        !matches!(self, Self::Blank | Self::Missing | Self::Text)
    }
}

/// What settings, or the rest of a file, say about its spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Habits {
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    /// The file comes from where a point may mark thousands.
    pub comma_likely: bool,
}

/// Why a column that looks like numbers or dates stays text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub reason: String,
    /// The setting of a source that would settle it, and a sentence that says how.
    pub setting: &'static str,
    pub advice: &'static str,
    /// The values can be read in two ways. Otherwise text is right, but may come as a surprise.
    pub is_ambiguous: bool,
}

impl Doubt {
    fn surprising(reason: String) -> Self {
        Self { reason, setting: "types", advice: "For another type, pin it", is_ambiguous: false }
    }

    fn ambiguous(example: Option<&str>, why: &str, setting: &'static str, advice: &'static str) -> Self {
        Self { reason: format!("{} {why}", quoted(example.unwrap_or_default())), setting, advice, is_ambiguous: true }
    }
}

/// What a column's values have shown so far.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// Those before the first that only text can hold.
    values: u64,
    /// That value.
    spoiler: Option<String>,
    /// Why it is no number or date, if it looks like one.
    near_miss: Option<&'static str>,
    not_flags: bool,
    numbers: Numbers,
    moments: Moments,
    has_null_word: bool,
    has_empty_text: bool,
    /// Some value shows that the file has another way to write a missing one than `""`.
    has_bare_value: bool,
}

const SAVED_AS_TEXT: &str = "is saved as text";
const UNLIKE: &str = "is unlike the values above it";

/// Whole numbers are left out, since those that are saved as text are mostly codes.
fn is_typed_if_bare(text: &str) -> bool {
    text.len() < 40 && matches!(Evidence::sort_of(text, Class::Bare), Sort::Number | Sort::Moment)
}

/// The shapes of some values that a column has had.
struct Seen([(u128, Class); 64]);

impl Seen {
    #[inline(always)]
    fn place(shape: u128) -> usize {
        (((shape >> 64) as u64 ^ shape as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58) as usize
    }

    #[inline(always)]
    fn has(&self, shape: u128, class: Class) -> bool {
        self.0[Self::place(shape)] == (shape, class)
    }

    /// How many of these, from the first on, have one.
    #[inline(never)]
    fn leading<'a>(
        &self,
        glimpses: impl Iterator<Item = Option<Short<'a>>>,
        shape: impl Fn(Short) -> Option<u128>,
    ) -> usize {
        let mut count = 0;
        for glimpse in glimpses {
            let Some(glimpse) = glimpse else { break };
            if !shape(glimpse).is_some_and(|shape| self.has(shape, Class::Bare)) {
                break;
            }
            count += 1;
        }
        count
    }
}

impl Evidence {
    /// No further value can change the verdict.
    pub fn is_text(&self) -> bool {
        self.spoiler.is_some()
    }

    pub fn observe(&mut self, raw: &str, class: Class) {
        let text = parse::trim(raw);
        if self.is_text() || class == Class::Error {
            return;
        }
        if is_null_word(text) {
            self.has_empty_text |= raw.is_empty();
            self.has_null_word |= !raw.is_empty();
            self.has_bare_value |= class == Class::JsonText;
            return;
        }
        self.has_bare_value |= class == Class::Bare;
        let is_open = matches!(class, Class::Bare | Class::Quoted);
        let is_flag = !self.not_flags && (is_open || class == Class::Flag) && parse::boolean(text).is_some();
        let is_number = (is_open || class == Class::Number) && self.numbers.observe(text, !is_open);
        let may_be_moment = !is_number && (is_open || matches!(class, Class::Moment | Class::JsonText));
        let is_moment = may_be_moment && self.moments.observe(if is_open { text } else { raw }, !is_open);
        self.not_flags |= !is_flag;
        self.numbers.rule_out_if(!is_number);
        self.moments.rule_out_if(!is_moment);
        if is_flag || is_number || is_moment {
            self.values += 1;
        } else {
            self.spoiler = Some(quoted(text));
            self.near_miss = match class {
                Class::Text | Class::JsonText if self.values > 0 && text.parse::<i64>().is_ok() => Some(SAVED_AS_TEXT),
                Class::Text | Class::JsonText => is_typed_if_bare(text).then_some(SAVED_AS_TEXT),
                _ => (self.values > 0 && is_typed_if_bare(text)).then_some(UNLIKE),
            };
            self.numbers.note_unit(is_open && text.len() < 40 && amount::has_unit(text));
        }
    }

    /// As `observe` for each row, but a value that cannot show anything new is only counted.
    /// `cell` gives the value of a row, unless it is NULL.
    pub fn observe_all<'a>(&mut self, fields: &impl Fields, cell: &dyn Fn(usize) -> Option<(Cow<'a, str>, Class)>) {
        let (mut seen, mut row, mut has_numbers) = (Seen([(0, Class::Error); 64]), 0, !self.numbers.is_ruled_out());
        loop {
            let known = match has_numbers {
                true => seen.leading(
                    fields.glimpses(row),
                    #[inline(always)]
                    |short| short.shape(),
                ),
                false => seen.leading(fields.glimpses(row), moments::shape),
            };
            (self.values, row) = (self.values + known as u64, row + known + 1);
            if row > fields.glimpses(0).len() {
                return;
            }
            let Some((text, class)) = cell(row - 1) else { continue };
            let shape = Short::read(&text, |short| if has_numbers { short.shape() } else { moments::shape(short) });
            if shape.is_some_and(|shape| seen.has(shape, class)) {
                self.values += 1;
                continue;
            }
            let before = self.values;
            self.observe(&text, class);
            if self.is_text() {
                return;
            }
            let had_numbers = std::mem::replace(&mut has_numbers, !self.numbers.is_ruled_out());
            let is_telling = !had_numbers || has_numbers && numbers::is_told_by_shape(&text);
            if let Some(shape) = shape.filter(|_| is_telling && self.values > before) {
                seen.0[Seen::place(shape)] = (shape, class);
            }
        }
    }

    pub fn sort_of(text: &str, class: Class) -> Sort {
        let (text, mut evidence) = (text.trim(), Self::default());
        evidence.observe(text, class);
        match () {
            _ if text.is_empty() => Sort::Blank,
            _ if evidence.numbers.has_unit() => Sort::Number,
            _ if evidence.is_text() => Sort::Text,
            _ if evidence.values == 0 => Sort::Missing,
            _ if !evidence.not_flags => Sort::Flag,
            _ if text.parse::<i64>().is_ok() => Sort::Whole,
            _ if evidence.numbers.verdict(Habits::default()).is_some() => Sort::Number,
            _ => Sort::Moment,
        }
    }

    /// Evidence that rules out what this does, for rows that will be merged into it.
    pub fn fork(&self) -> Self {
        Self { values: 0, ..self.clone() }
    }

    pub fn merge(&mut self, later: Self) {
        if self.is_text() {
            return;
        }
        self.values += later.values;
        (self.spoiler, self.near_miss) = (later.spoiler, later.near_miss);
        self.not_flags |= later.not_flags;
        self.numbers.merge(later.numbers);
        self.moments.merge(later.moments);
        self.has_null_word |= later.has_null_word;
        self.has_empty_text |= later.has_empty_text;
        self.has_bare_value |= later.has_bare_value;
    }

    pub fn verdict(&self, habits: Habits) -> Guess {
        let plain = |kind| Guess::plain(kind, habits);
        if let Some(spoiler) = &self.spoiler {
            return Guess { doubt: self.surprise(spoiler), ..plain(Type::TEXT) };
        }
        if self.values == 0 {
            return plain(if self.has_null_word || self.has_empty_text { Type::TEXT } else { Type::Empty });
        }
        // Where every value is quoted, "" is the only way left to write a missing one.
        if self.has_empty_text && self.has_bare_value {
            return plain(Type::TEXT);
        }
        if !self.not_flags {
            return plain(if self.has_null_word { Type::TEXT } else { Type::Boolean });
        }
        match self.numbers.verdict(habits).or_else(|| self.moments.verdict(habits)) {
            Some(Ok(guess)) => guess,
            Some(Err(doubt)) => Guess { doubt: Some(doubt), ..plain(Type::TEXT) },
            None => {
                let doubt = Doubt::surprising("its values have no one spelling".to_owned());
                Guess { doubt: Some(doubt), ..plain(Type::TEXT) }
            }
        }
    }

    fn surprise(&self, spoiler: &str) -> Option<Doubt> {
        const ENOUGH_TO_EXPECT_A_TYPE: u64 = 10;
        let why = self.numbers.has_unit().then_some("has a unit").or(self.near_miss);
        let why = why.or((self.values >= ENOUGH_TO_EXPECT_A_TYPE).then_some(UNLIKE))?;
        Some(Doubt::surprising(format!("{spoiler} {why}")))
    }
}
