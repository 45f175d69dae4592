//! One word, and how alike two of them are.

use serde::{Deserialize, Serialize};

/// Longer words are the same or different, and nothing between.
pub const LONGEST: usize = 48;

/// What is known of a word, whichever text it stands in.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Traits {
    /// Rare words weigh more.
    pub weight: f32,
    /// The records that have it.
    pub count: u32,
    /// A bit for each letter, which tells unlike words apart quickly.
    letters: u32,
    /// What it stands for, if it is digits, an ordinal, a Roman numeral or a number's name.
    pub number: Option<u32>,
    pub is_digits: bool,
    /// Such as "of", which an acronym may leave out.
    pub is_filler: bool,
    pub has_nicknames: bool,
}

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub letters: &'a [char],
    pub traits: Traits,
}

const FILLERS: [&str; 16] =
    ["the", "of", "and", "for", "in", "at", "on", "de", "la", "le", "du", "des", "del", "der", "und", "et"];
const NUMBERS: [[&str; 3]; 12] = [
    ["one", "first", "i"],
    ["two", "second", "ii"],
    ["three", "third", "iii"],
    ["four", "fourth", "iv"],
    ["five", "fifth", "v"],
    ["six", "sixth", "vi"],
    ["seven", "seventh", "vii"],
    ["eight", "eighth", "viii"],
    ["nine", "ninth", "ix"],
    ["ten", "tenth", "x"],
    ["eleven", "eleventh", "xi"],
    ["twelve", "twelfth", "xii"],
];

fn number_of(word: &str) -> Option<u32> {
    if word.starts_with(|first: char| first.is_ascii_digit()) {
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending));
        return digits.unwrap_or(word).parse().ok();
    }
    let ones = word.trim_start_matches('x');
    let tens = (word.len() - ones.len()) as u32;
    match NUMBERS.iter().zip(1..).find(|(names, _)| names.contains(&word) || names[2] == ones) {
        Some((names, number)) => Some(if names.contains(&word) { number } else { 10 * tens + number }),
        None => (ones.is_empty() && tens <= 3).then_some(10 * tens),
    }
}

/// The weight of what `count` of `all` records have. The few records of a small table say little about that.
pub fn rarity(count: u32, all: u32) -> f32 {
    const IMAGINED: f32 = 50.0;
    ((all as f32 + IMAGINED) / (count as f32 + 1.0)).ln()
}

impl Traits {
    pub fn new(word: &str, count: u32, all: u32) -> Self {
        let word = word.to_lowercase();
        let is_filler = FILLERS.contains(&&*word);
        Self {
            weight: rarity(count, all).powf(1.5) * if is_filler { 0.5 } else { 1.0 },
            count,
            letters: word.chars().fold(0, |bits, letter| bits | 1 << (letter as u32 % 32)),
            number: number_of(&word),
            is_digits: word.starts_with(|first: char| first.is_ascii_digit()),
            is_filler,
            has_nicknames: !crate::text::lists::NICKNAMES.meanings(&word).is_empty(),
        }
    }
}

impl Word<'_> {
    pub fn is(&self, other: &Self) -> bool {
        self.traits.letters == other.traits.letters && self.letters == other.letters
    }

    /// From 0 to below 1, for two different words: a number in another form, a slip, an abbreviation or another ending.
    pub fn likeness(&self, other: &Self) -> f32 {
        let (short, long) = if self.letters.len() <= other.letters.len() { (self, other) } else { (other, self) };
        let (a, b, [own, others]) = (short.letters, long.letters, [short.traits, long.traits]);
        match own.number.zip(others.number) {
            Some((own, others)) if own == others => return 0.9,
            // A year without its century.
            Some(_) if own.is_digits && (a.len(), b.len()) == (2, 4) && b.ends_with(a) => return 0.9,
            Some(_) if a.len() < 5 || !own.is_digits => return 0.0,
            None if own.is_digits && !a.iter().chain(b).all(char::is_ascii_digit) => return 0.0,
            _ if own.is_digits != others.is_digits || b.len() > LONGEST => return 0.0,
            _ => {}
        }
        let foreign = (own.letters & !others.letters).count_ones() as usize;
        let abbreviated = if foreign == 0 && a[0] == b[0] && !own.is_digits { abbreviation(a, b) } else { 0.0 };
        let most = if own.is_digits { 1 } else { b.len() * 2 / 5 };
        let lacking = (others.letters & !own.letters).count_ones() as usize;
        let slips = ((foreign + b.len() - a.len()).max(lacking) <= most).then(|| edits(a, b));
        let spelt = slips.filter(|slips| *slips <= most).map_or(0.0, |slips| 1.0 - slips as f32 / b.len() as f32);
        let stem = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let derived = if stem >= 4 && !own.is_digits { 0.85 * stem as f32 / a.len() as f32 } else { 0.0 };
        // Two words that are both in use are less likely to be one.
        let in_use = own.count.min(others.count) > 1;
        spelt.max(abbreviated).max(derived)
            * if own.is_digits {
                0.6
            } else if in_use {
                0.85
            } else {
                1.0
            }
    }
}

/// Both start with the same letter.
fn abbreviation(short: &[char], long: &[char]) -> f32 {
    let mut rest = long.iter();
    let is_contraction =
        short.last() == long.last() && short.len() <= 4 && short.iter().all(|own| rest.any(|letter| letter == own));
    match long.starts_with(short) || is_contraction {
        true if short.len() == 1 => 0.6,
        true => 0.6 + 0.3 * short.len() as f32 / long.len() as f32,
        false => 0.0,
    }
}

/// Letters to add, drop, change or swap with a neighbour. Neither word is longer than [`LONGEST`].
pub fn edits(a: &[char], b: &[char]) -> usize {
    // Hyyrö's bit vectors: bit n stands for letter n of `a`.
    let (mut rises, mut falls, mut same, mut earlier, mut count) = (u64::MAX, 0, 0_u64, 0, a.len());
    let last = 1_u64 << a.len().saturating_sub(1);
    for letter in b {
        let here = a.iter().rev().fold(0_u64, |bits, own| bits << 1 | u64::from(own == letter));
        same = ((here & rises).wrapping_add(rises) ^ rises) | here | falls | ((!same & here) << 1 & earlier);
        let (up, down) = (falls | !(same | rises), same & rises);
        count = count + usize::from(up & last != 0) - usize::from(down & last != 0);
        (rises, falls, earlier) = (down << 1 | !(same | up << 1 | 1), same & (up << 1 | 1), here);
    }
    if a.is_empty() { b.len() } else { count }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn edits_are_those_that_a_table_counts(a in "[abcé]{0,48}", b in "[abcé]{0,48}") {
            prop_assert_eq!(super::edits(&Vec::from_iter(a.chars()), &Vec::from_iter(b.chars())), strsim::osa_distance(&a, &b));
        }
    }
}
