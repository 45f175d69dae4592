//! Masks a text character by character. Each becomes another of its alphabet.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use hashbrown::HashMap;

use super::{Chance, Unfit};

/// The cipher's time grows with the square of the length.
const LONGEST: usize = 2000;

const DIGITS: usize = 0;
const SMALL: usize = 1;
const CAPITALS: usize = 2;
const SIGNS: usize = 3;

/// Each in order. Any other character's alphabet is the rest of its block of 128.
static ALPHABETS: LazyLock<Vec<Vec<char>>> = LazyLock::new(|| {
    let ranges: [&[RangeInclusive<char>]; 25] = [
        &['0'..='9'],
        &['a'..='z'],
        &['A'..='Z'],
        &[' '..='/', ':'..='@', '['..='`', '{'..='~'],
        &['ß'..='ö', 'ø'..='ÿ'],
        &['À'..='Ö', 'Ø'..='Þ'],
        &['ά'..='ί', 'α'..='ώ'],
        &['Α'..='Ρ', 'Σ'..='Ω'],
        &['а'..='џ'],
        &['Ѐ'..='Я'],
        &['א'..='ת'],
        &['ء'..='غ', 'ف'..='ي'],
        &['٠'..='٩'],
        &['۰'..='۹'],
        &['अ'..='ह'],
        &['०'..='९'],
        &['ก'..='ฮ'],
        &['ぁ'..='ゖ'],
        &['ァ'..='ヺ'],
        &['\u{4e00}'..='\u{9fa5}'],
        &['가'..='힣'],
        &['０'..='９'],
        &['Ａ'..='Ｚ'],
        &['ａ'..='ｚ'],
        &['\u{a1}'..='\u{ac}', '\u{ae}'..='\u{bf}', '×'..='×', '÷'..='÷'],
    ];
    // Further Latin letters come in pairs of a capital and its small letter.
    let pairs: [&[RangeInclusive<char>]; 2] =
        [&['Ā'..='ķ', 'Ĺ'..='ň', 'Ŋ'..='ŷ', 'Ź'..='ž', 'Ș'..='ț'], &['Ơ'..='ơ', 'Ư'..='ư', 'Ạ'..='ỹ']];
    let all = |ranges: &'static [RangeInclusive<char>]| ranges.iter().cloned().flatten();
    let cased = pairs.into_iter().flat_map(|pairs| [0, 1].map(|first| all(pairs).skip(first).step_by(2).collect()));
    ranges.into_iter().map(|ranges| all(ranges).collect()).chain(cased).collect()
});

fn has(alphabet: usize, sign: char) -> bool {
    ALPHABETS[alphabet].binary_search(&sign).is_ok()
}

fn alphabet_of(sign: char) -> Option<usize> {
    (0..ALPHABETS.len()).find(|alphabet| has(*alphabet, sign))
}

/// Spaces and punctuation, which are a value's layout.
fn is_layout(sign: char) -> bool {
    has(SIGNS, sign) || is_control(sign) || matches!(sign, '\u{2000}'..='\u{206f}' | '\u{3000}'..='\u{3002}')
}

fn is_control(sign: char) -> bool {
    matches!(sign, ..' ' | '\u{7f}'..='\u{a0}' | '\u{ad}')
}

/// Which characters are masked, and what they may become.
#[derive(Clone, Default)]
pub struct Pattern {
    /// One of `ADNX+` for each position, and perhaps `R` last.
    pub format: Vec<char>,
    pub mask_only: Option<String>,
    pub mask_except: String,
    pub use_only: Option<String>,
    pub use_except: String,
}

/// A pattern, with the alphabets that it has needed so far.
pub struct Masker<'a> {
    pub(super) pattern: &'a Pattern,
    alphabets: HashMap<(char, usize), Arc<[char]>>,
}

impl Pattern {
    pub fn is_format(text: &str) -> bool {
        text.strip_suffix('R').unwrap_or(text).chars().all(|letter| "ADNX+".contains(letter))
    }

    pub fn is_plain(&self) -> bool {
        self.format.is_empty()
            && self.mask_only.is_none()
            && self.use_only.is_none()
            && self.mask_except.is_empty()
            && self.use_except.is_empty()
    }

    fn masks(&self, sign: char) -> bool {
        self.mask_only.as_ref().is_none_or(|only| only.contains(sign)) && !self.mask_except.contains(sign)
    }

    /// What it says of a position. Past its end, that is a space.
    fn letter(&self, at: usize) -> char {
        self.format.get(at).or(self.format.last().filter(|last| **last == 'R')).copied().unwrap_or(' ')
    }

    pub fn masker(&self) -> Masker<'_> {
        Masker { pattern: self, alphabets: HashMap::new() }
    }
}

impl Masker<'_> {
    /// In order. One to one, it holds only what would be masked, or a masked character could pass for a kept one.
    fn alphabet(&mut self, sign: char, letter: char, is_one_to_one: bool) -> Arc<[char]> {
        let (pattern, known) = (self.pattern, alphabet_of(sign));
        let (letter, block) = (if is_one_to_one || letter == 'R' { ' ' } else { letter }, sign as u32 & !127);
        let make = || {
            let letters = if has(CAPITALS, sign) { CAPITALS } else { SMALL };
            let listed =
                |all: &[usize]| all.iter().flat_map(|alphabet| ALPHABETS[*alphabet].clone()).collect::<Vec<char>>();
            let is_unlisted = |other: &char| alphabet_of(*other).is_none() && is_layout(*other) == is_layout(sign);
            let mut all = match (letter, known) {
                ('D', _) => listed(&[DIGITS]),
                ('A', _) => listed(&[letters]),
                ('N' | 'X', _) => listed(&[DIGITS, letters]),
                (_, Some(known)) => listed(&[known]),
                _ => (block..block + 128).filter_map(char::from_u32).filter(is_unlisted).collect(),
            };
            if let Some(only) = &pattern.use_only {
                all.retain(|other| only.contains(*other) && matches!(letter, 'D' | 'A'));
                all.extend(only.chars().filter(|_| !matches!(letter, 'D' | 'A')));
            }
            all.retain(|other| !pattern.use_except.contains(*other) && (!is_one_to_one || pattern.masks(*other)));
            all.sort_unstable();
            all.dedup();
            all.into()
        };
        self.alphabets
            .entry((letter, known.unwrap_or(ALPHABETS.len() + block as usize + usize::from(is_layout(sign)))))
            .or_insert_with(make)
            .clone()
    }

    /// The result is one that is `accepted`.
    pub fn mask(
        &mut self,
        text: &str,
        chance: &mut Chance,
        is_accepted: impl Fn(&str) -> bool,
    ) -> Result<String, Unfit> {
        let (signs, is_one_to_one) = (text.chars().collect::<Vec<char>>(), chance.is_one_to_one);
        if signs.len() > LONGEST && is_one_to_one {
            return Err("it is longer than 2,000 characters, which is the limit of a key");
        }
        // A value of nothing but signs has no layout apart from them.
        let is_bare = self.pattern.is_plain() && signs.iter().all(|sign| is_layout(*sign));
        let (mut places, mut digits) = (Vec::<(usize, Arc<[char]>)>::new(), Vec::new());
        for (at, &sign) in signs.iter().enumerate().filter(|(_, sign)| self.pattern.masks(**sign)) {
            let (letter, is_listed) = (self.pattern.letter(at), is_bare || self.pattern.mask_only.is_some());
            if letter == '+' || letter == ' ' && is_layout(sign) && !is_listed || is_control(sign) {
                continue;
            }
            let is_digit = has(DIGITS, sign);
            if is_one_to_one
                && (letter == 'D' && !is_digit || letter == 'A' && is_digit || "AN".contains(letter) && is_layout(sign))
            {
                return Err("it does not fit the format");
            }
            let alphabet = self.alphabet(sign, letter, is_one_to_one);
            if alphabet.is_empty() {
                return Err("the settings leave no character to use");
            }
            digits.push(alphabet.binary_search(&sign).unwrap_or(alphabet.len()) as u32);
            places.push((at, alphabet));
        }
        if places.is_empty() {
            return Ok(text.to_owned());
        }
        let spelt = |digits: &[u32]| {
            let mut signs = signs.clone();
            places.iter().zip(digits).for_each(|((at, alphabet), digit)| signs[*at] = alphabet[*digit as usize]);
            String::from_iter(signs)
        };
        let radices: Vec<u32> = places.iter().map(|(_, alphabet)| alphabet.len() as u32).collect();
        chance.scramble(&mut digits, &radices, |digits| {
            let masked = spelt(digits);
            !(is_bare && masked.trim().is_empty()) && is_accepted(&masked)
        })?;
        Ok(spelt(&digits))
    }
}
