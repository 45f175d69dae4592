//! The different words of a column: how rare each is, its groups of letters, and which are near a given word.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::lists::{Lists, fair_share, hash};
use super::word::{LONGEST, Traits, Word, rarity};

type Quick = hashbrown::DefaultHashBuilder;
pub type Terms = IndexSet<Box<str>, Quick>;
/// Three letters in a row. The ends of a word count as spaces.
pub type Gram = [char; 3];

/// The lengths of abbreviation that lead to a word.
const STARTS: std::ops::RangeInclusive<usize> = 3..=5;

#[derive(Serialize, Deserialize)]
pub struct Lexicon {
    records: u32,
    terms: Terms,
    letters: Lists<char>,
    traits: Vec<Traits>,
    grams: IndexSet<Gram, Quick>,
    gram_weights: Vec<f32>,
    grams_of: Lists<u32>,
    /// For each gram, the terms that have it, the most used first.
    with_gram: Lists<u32>,
    /// The terms by the hashes of their first letters.
    by_start: Lists<u32>,
    /// The terms by the hash of each, whole and without any one letter.
    by_slip: Lists<u32>,
}

pub fn grams(letters: &[char]) -> impl Iterator<Item = Gram> {
    let at = |at: usize| letters.get(at).copied().unwrap_or(' ');
    (0..letters.len()).map(move |middle| [at(middle.wrapping_sub(1)), at(middle), at(middle + 1)])
}

fn slips(letters: &[char]) -> impl Iterator<Item = u32> {
    let without =
        |skipped| hash(letters.iter().enumerate().filter(|(at, _)| *at != skipped).map(|(_, own)| *own as u32));
    let first = if (3..=LONGEST).contains(&letters.len()) { 0 } else { letters.len() };
    (first..=letters.len()).map(without)
}

fn start(letters: &[char]) -> u32 {
    hash(letters.iter().take(*STARTS.end()).map(|letter| *letter as u32))
}

impl Lexicon {
    /// `counts` says how many of the records have each term.
    pub fn new(terms: Terms, counts: &[u32], records: u32) -> Self {
        let (mut letters, mut grams_of, mut all_grams) = (Lists::default(), Lists::default(), IndexSet::default());
        for (term, id) in terms.iter().zip(0..) {
            letters.push(term.chars());
            grams_of.push(grams(letters.get(id)).map(|gram| all_grams.insert_full(gram).0 as u32));
        }
        let mut by_use: Vec<u32> = (0..terms.len() as u32).collect();
        by_use.sort_by_key(|term| std::cmp::Reverse(counts[*term as usize]));
        let (mut gram_counts, mut with_gram, mut by_slip) = (vec![0; all_grams.len()], Vec::new(), Vec::new());
        let mut by_start = Vec::new();
        for term in by_use {
            let own = letters.get(term);
            by_start.extend(STARTS.filter(|length| *length < own.len()).map(|length| (start(&own[..length]), term)));
            grams_of.get(term).iter().for_each(|gram| gram_counts[*gram as usize] += counts[term as usize]);
            with_gram.extend(grams_of.get(term).iter().map(|gram| (*gram, term)));
            by_slip.extend(slips(letters.get(term)).map(|slip| (slip, term)));
        }
        Self {
            traits: terms.iter().zip(counts).map(|(term, count)| Traits::new(term, *count, records)).collect(),
            gram_weights: gram_counts.into_iter().map(|count| rarity(records.min(count), records)).collect(),
            with_gram: Lists::dealt(all_grams.len(), &with_gram),
            by_start: Lists::hashed(by_start),
            by_slip: Lists::hashed(by_slip),
            grams: all_grams,
            records,
            terms,
            letters,
            grams_of,
        }
    }

    pub fn count(&self) -> usize {
        self.terms.len()
    }

    pub fn gram_count(&self) -> usize {
        self.grams.len()
    }

    pub fn find(&self, text: &str) -> Option<u32> {
        self.terms.get_index_of(text).map(|term| term as u32)
    }

    /// Of any word, also one that no record has.
    pub fn traits(&self, text: &str) -> Traits {
        self.find(text).map_or_else(|| Traits::new(text, 0, self.records), |term| self.traits[term as usize])
    }

    #[inline]
    pub fn word(&self, term: u32) -> Word<'_> {
        Word { letters: self.letters.get(term), traits: self.traits[term as usize] }
    }

    #[inline]
    pub fn grams_of(&self, term: u32) -> &[u32] {
        self.grams_of.get(term)
    }

    pub fn find_gram(&self, gram: &Gram) -> Option<u32> {
        self.grams.get_index_of(gram).map(|gram| gram as u32)
    }

    pub fn gram_weight(&self, gram: Option<u32>) -> f32 {
        gram.map_or_else(|| rarity(0, self.records), |gram| self.gram_weights[gram as usize])
    }

    /// The terms that are one slip away, and a few others.
    pub fn slipped(&self, letters: &[char]) -> impl Iterator<Item = u32> {
        const MOST: usize = 24;
        slips(letters).flat_map(|slip| self.by_slip.of_hash(slip).iter().take(MOST).copied())
    }

    /// The terms that may start with a word, the most used first.
    pub fn completed(&self, letters: &[char]) -> impl Iterator<Item = u32> {
        self.by_start.of_hash(start(letters)).iter().copied()
    }

    /// The terms that share the most grams with a word, each with how much of the two that is.
    /// `shared` has a 0 for each term, before and after.
    pub fn overlapping(&self, letters: &[char], most: usize, budget: usize, shared: &mut [u8]) -> Vec<(f32, u32)> {
        let known = grams(letters).take(LONGEST).filter_map(|gram| self.find_gram(&gram));
        let lists: Vec<&[u32]> = known.map(|gram| self.with_gram.get(gram)).collect();
        let (share, mut met) = (fair_share(lists.iter().map(|list| list.len()), budget), Vec::new());
        for term in lists.iter().flat_map(|list| list.iter().take(share)) {
            let count = &mut shared[*term as usize];
            met.extend((*count == 0).then_some(*term));
            *count = count.saturating_add(1);
        }
        let mut tally = [0; 256];
        met.iter().for_each(|term| tally[usize::from(shared[*term as usize])] += 1);
        let mut above = 0;
        let least = (1..256).rev().find(|count| {
            above += tally[*count];
            above >= most
        });
        let overlap = |term: u32| {
            let count = std::mem::take(&mut shared[term as usize]);
            let sizes = || (letters.len() * self.letters.get(term).len()) as f32;
            (usize::from(count) >= least.unwrap_or(0)).then(|| ((f32::from(count) / sizes().sqrt()).min(1.0), term))
        };
        let mut found: Vec<_> = met.into_iter().filter_map(overlap).collect();
        keep_best(&mut found, most);
        found
    }
}

/// Keeps the highest scores, in no order. Among equals, the lowest numbers.
pub fn keep_best(scored: &mut Vec<(f32, u32)>, most: usize) {
    if scored.len() > most {
        scored.select_nth_unstable_by(most, best_first);
        scored.truncate(most);
    }
}

pub fn best_first(a: &(f32, u32), b: &(f32, u32)) -> std::cmp::Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}
