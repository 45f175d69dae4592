//! Other forms of the same letters: width, kana, case and accents.

use std::collections::HashMap;
use std::sync::LazyLock;

use icu_normalizer::{ComposingNormalizerBorrowed as Composing, DecomposingNormalizerBorrowed as Decomposing};
use regex::Regex;

use super::pattern;

const WIDE_SPACE: char = '\u{3000}';
/// Unicode's block of half-width and full-width forms.
const WIDTH_FORMS: std::ops::RangeInclusive<char> = '\u{ff01}'..='\u{ffee}';
const VOICING_MARKS: [char; 2] = ['\u{3099}', '\u{309a}'];

/// Pairs of a narrow letter and its wide form, from Unicode's compatibility mappings.
static WIDTHS: LazyLock<Vec<(char, char)>> = LazyLock::new(|| {
    let pair = |form: char| {
        let plain = Composing::new_nfkc().normalize(&form.to_string()).into_owned().parse::<char>().ok()?;
        let is_narrow = matches!(form, '\u{ff61}'..='\u{ff9f}' | '\u{ffe8}'..);
        // Half-width Hangul maps to the parts of syllables, not to letters that stand alone.
        let is_hangul = matches!(form, '\u{ffa0}'..='\u{ffdf}');
        (plain != form && !is_hangul).then_some(if is_narrow { (form, plain) } else { (plain, form) })
    };
    WIDTH_FORMS.filter_map(pair).chain([(' ', WIDE_SPACE)]).collect()
});

pub fn half_width(text: &str) -> String {
    static NARROW: LazyLock<HashMap<char, char>> =
        LazyLock::new(|| WIDTHS.iter().map(|(narrow, wide)| (*wide, *narrow)).collect());
    let mut narrowed = String::with_capacity(text.len());
    for letter in text.chars() {
        // A voiced katakana is two letters at half width.
        let parts = matches!(letter, 'ァ'..='ヺ').then(|| {
            let parts = Decomposing::new_nfd().normalize_iter([letter].into_iter());
            parts.map(|part| NARROW.get(&part)).collect::<Option<String>>()
        });
        match parts.flatten() {
            Some(parts) => narrowed += &parts,
            None => narrowed.push(*NARROW.get(&letter).unwrap_or(&letter)),
        }
    }
    narrowed
}

pub fn full_width(text: &str) -> String {
    static WIDE: LazyLock<HashMap<char, char>> = LazyLock::new(|| WIDTHS.iter().copied().collect());
    let mut widened = String::with_capacity(text.len());
    for letter in text.chars().map(|letter| *WIDE.get(&letter).unwrap_or(&letter)) {
        let voiced = widened.chars().next_back().filter(|_| VOICING_MARKS.contains(&letter)).and_then(|last| {
            Composing::new_nfc().normalize_iter([last, letter].into_iter()).collect::<String>().parse::<char>().ok()
        });
        if voiced.is_some() {
            widened.pop();
        }
        widened.push(voiced.unwrap_or(letter));
    }
    widened
}

/// Each katakana stands this far after its hiragana.
const KANA_GAP: u32 = 0x60;

pub fn katakana(text: &str) -> String {
    let shifted =
        |letter| char::from_u32(letter as u32 + KANA_GAP).filter(|_| matches!(letter, 'ぁ'..='ゖ' | 'ゝ' | 'ゞ'));
    text.chars().map(|letter| shifted(letter).unwrap_or(letter)).collect()
}

pub fn hiragana(text: &str) -> String {
    let shifted =
        |letter| matches!(letter, 'ァ'..='ヶ' | 'ヽ' | 'ヾ').then(|| char::from_u32(letter as u32 - KANA_GAP))?;
    text.chars().map(|letter| shifted(letter).unwrap_or(letter)).collect()
}

/// Without the marks of European, Hebrew and Arabic letters. In other scripts a mark makes another letter.
pub fn without_accents(text: &str) -> String {
    static MARKS: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{Mn}&&[\u0300-\u06ff]]"));
    let unstruck = |letter: char| "øØłŁđĐ".chars().zip("oOlLdD".chars()).find(|pair| pair.0 == letter);
    let bare = MARKS.replace_all(&Decomposing::new_nfd().normalize(text), "").into_owned();
    bare.chars().map(|letter| unstruck(letter).map_or(letter, |pair| pair.1)).collect()
}

/// Without spaces, punctuation, and currency and other signs.
pub fn without_symbols(text: &str) -> String {
    static SYMBOLS: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{P}\p{S}\s]"));
    SYMBOLS.replace_all(text, "").into_owned()
}

/// A Chinese character. No spaces stand between the words that they make.
pub fn is_ideograph(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}
