//! One compared column of the records, and its score against a text.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lexicon::{Gram, Lexicon, Terms, grams};
use super::lists::Lists;
use super::measure::Measure;
use super::word::{Traits, Word};
use super::words::{Piece, Splitting};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Numerals {
    /// A number at the start.
    Leading,
    /// A number at the end.
    Trailing,
    /// Numbers at the start and at the end.
    Both,
    /// All numbers, in their order.
    All,
}

/// What people type where they have no value.
const PLACEHOLDERS: [&str; 9] = ["n/a", "n.a.", "none", "null", "unknown", "not known", "not provided", "tbd", "tbc"];

/// How a column is compared.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rule {
    pub measure: Measure,
    pub splitting: Splitting,
    pub weight: f32,
    /// A record that scores less here is no match.
    pub least: f32,
    pub numerals: Option<Numerals>,
    /// A text is looked up in a reference, which may well say more than was asked. Otherwise the score is the same both ways.
    pub is_one_way: bool,
    /// It does not count where one side has no value or a placeholder. Otherwise it then scores 0, at half its weight.
    pub skips_blanks: bool,
}

impl Rule {
    pub fn new(measure: Measure, weight: f32) -> Self {
        Self {
            measure,
            splitting: Splitting::default(),
            weight,
            least: 0.0,
            numerals: None,
            is_one_way: false,
            skips_blanks: false,
        }
    }

    pub(super) fn pieces(&self, text: Option<&str>) -> Vec<Piece> {
        let says_nothing = |text: &&str| {
            !text.contains(char::is_alphanumeric)
                || PLACEHOLDERS.iter().any(|own| own.eq_ignore_ascii_case(text.trim()))
        };
        let text = text.filter(|text| !(self.skips_blanks && says_nothing(text)));
        text.map(|text| self.measure.pieces(text, &self.splitting)).unwrap_or_default()
    }
}

/// A term in a text. The lowest bit says that it is an aside.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Token(u32);

impl Token {
    pub fn term(self) -> u32 {
        self.0 >> 1
    }

    fn emphasis(self) -> f32 {
        emphasis(self.0 & 1 == 1)
    }
}

fn emphasis(is_aside: bool) -> f32 {
    if is_aside { 0.5 } else { 1.0 }
}

#[derive(Serialize, Deserialize)]
pub struct Column {
    pub rule: Rule,
    pub lexicon: Lexicon,
    pub tokens: Lists<Token>,
    /// The length of each record as a vector of grams.
    lengths: Vec<f32>,
}

/// A text that is being looked for.
#[derive(Default)]
pub struct Asked {
    pub pieces: Vec<Piece>,
    letters: Lists<char>,
    traits: Vec<Traits>,
    /// For each gram of the lexicon, what it adds to the cosine. `known` lists those that add anything.
    gains: Vec<f32>,
    known: Vec<u32>,
    length: f32,
    /// For each term, the number of the text that it was last asked for, and what its grams added then.
    of_terms: Vec<Cell<(u32, f32)>>,
    number: u32,
}

impl Asked {
    pub fn words(&self) -> Vec<Word<'_>> {
        self.traits
            .iter()
            .zip(0..)
            .map(|(traits, at)| Word { letters: self.letters.get(at), traits: *traits })
            .collect()
    }
}

/// Adds up the amounts of equal keys.
fn summed<K: Ord + Copy>(amounts: &mut Vec<(K, f32)>) -> &[(K, f32)] {
    amounts.sort_by_key(|(key, _)| *key);
    amounts.dedup_by(|later, earlier| {
        earlier.1 += if later.0 == earlier.0 { later.1 } else { 0.0 };
        later.0 == earlier.0
    });
    amounts
}

impl Column {
    pub fn new<'a>(rule: Rule, texts: impl Iterator<Item = Option<&'a str>>) -> Self {
        let (mut terms, mut counts, mut tokens) = (Terms::default(), Vec::<u32>::new(), Lists::default());
        let mut last_seen = Vec::new();
        for (text, record) in texts.zip(1..) {
            tokens.push(rule.pieces(text).into_iter().map(|piece| {
                let term = terms.get_index_of(&*piece.text).unwrap_or_else(|| terms.insert_full(piece.text.into()).0);
                counts.resize(terms.len(), 0);
                last_seen.resize(terms.len(), 0);
                counts[term] += u32::from(std::mem::replace(&mut last_seen[term], record) != record);
                Token((term as u32) << 1 | u32::from(piece.is_aside))
            }));
        }
        let lexicon = Lexicon::new(terms, &counts, tokens.count() as u32);
        Self { rule, lexicon, tokens, lengths: Vec::new() }
    }

    /// Puts the records in this order, and makes them ready to be scored.
    pub fn arrange(&mut self, order: &[u32]) {
        let (mut tokens, mut amounts) = (Lists::default(), Vec::new());
        order.iter().for_each(|record| tokens.push(self.tokens.get(*record).iter().copied()));
        let length = |record: u32| {
            amounts.clear();
            for token in tokens.get(record) {
                amounts.extend(self.lexicon.grams_of(token.term()).iter().map(|gram| (*gram, token.emphasis())));
            }
            let each = summed(&mut amounts).iter().map(|(gram, amount)| amount * self.lexicon.gram_weight(Some(*gram)));
            each.map(|part| part * part).sum::<f32>().sqrt()
        };
        self.lengths = (0..order.len() as u32).map(length).collect();
        self.tokens = tokens;
    }

    /// Waits for the memory of many records at once, where reading them one by one would wait for each.
    pub fn fetch(&self, records: impl Iterator<Item = u32>) {
        let first = |record: u32| {
            self.tokens.get(record).first().map_or(0, |token| token.0) ^ self.lengths[record as usize].to_bits()
        };
        std::hint::black_box(records.fold(0, |all, record| all ^ first(record)));
    }

    pub fn words(&self, record: u32) -> impl Iterator<Item = Word<'_>> {
        self.tokens.get(record).iter().map(|token| {
            let mut word = self.lexicon.word(token.term());
            word.traits.weight *= token.emphasis();
            word
        })
    }

    pub fn ask(&self, text: Option<&str>, asked: &mut Asked) {
        asked.gains.resize(self.lexicon.gram_count(), 0.0);
        asked.of_terms.resize(self.lexicon.count(), Cell::default());
        asked.number += 1;
        asked.known.drain(..).for_each(|gram| asked.gains[gram as usize] = 0.0);
        (asked.pieces, asked.letters, asked.traits) = (self.rule.pieces(text), Lists::default(), Vec::new());
        let mut amounts = Vec::<(Gram, f32)>::new();
        for (piece, at) in asked.pieces.iter().zip(0..) {
            let (mut traits, emphasis) = (self.lexicon.traits(&piece.text), emphasis(piece.is_aside));
            traits.weight *= emphasis;
            asked.traits.push(traits);
            asked.letters.push(piece.text.chars());
            amounts.extend(grams(asked.letters.get(at)).map(|gram| (gram, emphasis)));
        }
        let mut squares = 0.0;
        for (gram, amount) in summed(&mut amounts) {
            let gram = self.lexicon.find_gram(gram);
            let weight = self.lexicon.gram_weight(gram);
            squares += (amount * weight).powi(2);
            asked.known.extend(gram.inspect(|gram| asked.gains[*gram as usize] = amount * weight * weight));
        }
        asked.length = squares.sqrt();
        asked.known.iter().for_each(|gram| asked.gains[*gram as usize] /= squares.sqrt());
    }

    /// The cosine of the two texts' grams.
    pub fn shared_letters(&self, asked: &Asked, record: u32) -> f32 {
        let gain = |token: &Token| {
            let known = &asked.of_terms[token.term() as usize];
            if known.get().0 != asked.number {
                let each = self.lexicon.grams_of(token.term()).iter().map(|gram| asked.gains[*gram as usize]);
                known.set((asked.number, each.sum()));
            }
            token.emphasis() * known.get().1
        };
        let length = self.lengths[record as usize];
        let shared = self.tokens.get(record).iter().map(gain).sum::<f32>();
        if shared == 0.0 {
            return 0.0;
        }
        (shared / length * if self.rule.is_one_way { (length / asked.length).sqrt().sqrt() } else { 1.0 }).min(1.0)
    }

    /// Both have words. A pair for which this is true is no match, whatever the other columns say.
    pub fn numerals_differ(&self, a: &[Word], b: &[Word]) -> bool {
        let differ = |a: &Word, b: &Word| (a.traits.is_digits || b.traits.is_digits) && !a.is(b);
        let numbers = |words: &[Word<'_>]| {
            words
                .iter()
                .filter(|word| word.traits.is_digits)
                .flat_map(|word| word.letters.iter().chain(&[' ']))
                .collect::<String>()
        };
        self.rule.numerals.is_some_and(|numerals| match numerals {
            Numerals::All => numbers(a) != numbers(b),
            _ => {
                numerals != Numerals::Trailing && differ(&a[0], &b[0])
                    || numerals != Numerals::Leading && differ(&a[a.len() - 1], &b[b.len() - 1])
            }
        })
    }

    /// Both have words: `a` those of what is asked, and `b` the record's.
    pub fn score(&self, asked: &Asked, a: &[Word], b: &[Word], record: u32) -> f32 {
        const LETTERS_SHARE: f32 = 0.4;
        if a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is(b)) {
            return 1.0;
        }
        let lean = if self.rule.is_one_way { 0.25 } else { 0.0 };
        let by_words = self.rule.measure.score(a, b, lean);
        if !self.rule.measure.counts_letters() {
            return by_words;
        }
        // Where the words explain nearly everything, little else is asked.
        let doubt = |by_words: f32| (3.0 * (1.0 - by_words)).min(1.0);
        // People seldom get the first letter wrong.
        let by_words = by_words * if a[0].letters[0] == b[0].letters[0] { 1.0 } else { 1.0 - 0.1 * doubt(by_words) };
        let share = LETTERS_SHARE * doubt(by_words);
        ((1.0 - share) * by_words + share * self.shared_letters(asked, record)).min(0.999)
    }
}
