//! From the words that are asked to the records that are worth scoring.

use std::ops::Range;

use super::alignment::MOST_WORDS;
use super::column::{Asked, Column};
use super::index::{COMMON, Index, Key, PAIRED};
use super::lexicon::{Lexicon, keep_best};
use super::measure::Measure;
use super::word::Word;
use crate::text::lists::NICKNAMES;

/// How far a look goes.
#[derive(Clone, Copy)]
pub struct Reach {
    /// The near terms that it follows for each word, and the entries that it reads to find those which only overlap.
    pub terms: usize,
    pub gram_entries: usize,
    pub entries: usize,
    pub scored: usize,
    /// How far behind the best a candidate may be, by its first and by its second estimate.
    pub behind: [f32; 2],
}

/// For each place that a look has met, the words that led there and their gains.
pub type Marks = hashbrown::HashMap<u32, (u32, f32)>;

/// A term that may stand for some of the words that are asked.
pub struct Lead {
    key: Key,
    /// A bit for each of those words.
    words: u32,
    gain: f32,
    is_common: bool,
    /// It is one of two that were written together.
    is_half: bool,
}

/// The most promising first.
pub fn leads(index: &Index, asked: &[Asked], words: &[Vec<Word>], reach: Reach, shared_grams: &mut [u8]) -> Vec<Lead> {
    let (mut leads, mut bit) = (Vec::new(), 1_u32);
    for (((column, asked), words), at) in index.columns.iter().zip(asked).zip(words).zip(0..) {
        let (lexicon, words) = (&column.lexicon, &words[..words.len().min(MOST_WORDS)]);
        let scale = column.rule.weight / words.iter().map(|word| word.traits.weight).sum::<f32>();
        for (position, word) in words.iter().enumerate() {
            let mut lead = |term: u32, words: u32, gain: f32, is_half: bool| {
                let is_common = lexicon.word(term).traits.count > COMMON;
                leads.push(Lead { key: (at, term), words, gain: gain * scale, is_common, is_half });
            };
            for (likeness, term) in near_terms(column, &asked.pieces[position].text, word, reach, shared_grams) {
                lead(term, bit, likeness * word.traits.weight, false);
            }
            let halves = (word.traits.count == 0).then(|| halves(lexicon, &asked.pieces[position].text));
            halves.into_iter().flatten().for_each(|term| lead(term, bit, 0.9 * word.traits.weight, true));
            // Words that a record has as one, in full or by their initials.
            let (mut together, mut initials, mut bits, mut weight) = (String::new(), String::new(), 0, 0.0);
            for (next, offset) in words[position..].iter().zip(0..5) {
                together.extend(next.letters);
                initials.extend(next.letters.first().filter(|_| !next.traits.is_filler));
                (bits, weight) = (bits | bit.rotate_left(offset), weight + next.traits.weight);
                let joined = [(&together, 1, 1.0), (&initials, 2, 0.7)].into_iter().filter(|own| offset >= own.1);
                joined.for_each(|(text, _, likeness)| {
                    lexicon.find(text).into_iter().for_each(|term| lead(term, bits, likeness * weight, false))
                });
            }
            bit = bit.rotate_left(1);
        }
    }
    leads.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    leads
}

/// The terms of a word that a record has as two, perhaps with a letter in place of the space.
fn halves(lexicon: &Lexicon, text: &str) -> impl Iterator<Item = u32> {
    let each = text.char_indices().skip(2).take(MOST_WORDS).filter_map(|(cut, letter)| {
        let second = || lexicon.find(&text[cut..]).or_else(|| lexicon.find(&text[cut + letter.len_utf8()..]));
        lexicon.find(&text[..cut]).and_then(|first| Some([first, second()?]))
    });
    each.flatten()
}

/// The word itself and those that may be meant by it, each with how alike they are.
fn near_terms(column: &Column, text: &str, word: &Word, reach: Reach, shared_grams: &mut [u8]) -> Vec<(f32, u32)> {
    let (lexicon, measure) = (&column.lexicon, column.rule.measure);
    let mut near: Vec<(f32, u32)> = lexicon.find(text).map(|term| (1.0, term)).into_iter().collect();
    if matches!(measure, Measure::Exact | Measure::TokenSet | Measure::Phonetic) {
        return near;
    }
    near.extend(lexicon.slipped(word.letters).map(|term| (0.0, term)));
    near.extend(lexicon.completed(word.letters).take(reach.terms).map(|term| (0.0, term)));
    if measure == Measure::Person {
        near.extend(NICKNAMES.meanings(text).iter().filter_map(|name| Some((0.9, lexicon.find(name)?))));
    }
    if reach.gram_entries > 0 {
        let overlapping = lexicon.overlapping(word.letters, 2 * reach.terms, reach.gram_entries, shared_grams);
        near.extend(overlapping.into_iter().map(|(overlap, term)| (overlap * 0.4, term)));
    }
    near.sort_unstable_by(|a, b| a.1.cmp(&b.1).then(b.0.total_cmp(&a.0)));
    near.dedup_by_key(|(_, term)| *term);
    for (likeness, term) in near.iter_mut().filter(|(likeness, _)| *likeness < 0.9) {
        let own = word.likeness(&lexicon.word(*term));
        *likeness = own.max(*likeness) * if own > 0.0 { 0.9 } else { 1.0 };
    }
    near.retain(|(likeness, _)| *likeness > 0.0);
    keep_best(&mut near, reach.terms);
    near
}

/// The places that the leads go to and that are not yet scored, each with an estimate that puts them in order.
pub fn follow(
    index: &Index,
    leads: &[Lead],
    block: &Range<u32>,
    mut entries: usize,
    marks: &mut Marks,
    scored: &[(f32, u32)],
) -> Vec<(f32, u32)> {
    let is_only_block = block.len() == index.records.len();
    let within = |list: &[u32]| match is_only_block {
        true => 0..list.len(),
        false => list.partition_point(|place| *place < block.start)..list.partition_point(|place| *place < block.end),
    };
    let mut lists = Vec::<(&[u32], [&Lead; 2])>::new();
    let paired = &leads[..leads.len().min(2 * PAIRED)];
    for (at, a) in paired.iter().enumerate() {
        let partners = paired[..at]
            .iter()
            .filter(|b| (a.words & b.words == 0 || a.is_half && b.is_half) && (a.is_common || b.is_common));
        lists.extend(partners.map(|b| (index.with_pair(a.key, b.key), [b, a])).filter(|(list, _)| !list.is_empty()));
    }
    lists.extend(leads.iter().map(|lead| (index.with_term[lead.key.0 as usize].get(lead.key.1), [lead, lead])));
    lists.iter_mut().for_each(|(list, _)| *list = &list[within(list)]);
    // Each list may take a part of what the more promising ones have left.
    let promise = |[a, b]: &[&Lead; 2]| a.gain + if a.words == b.words { 0.0 } else { b.gain };
    lists.sort_by(|a, b| promise(&b.1).total_cmp(&promise(&a.1)));
    // However common its words are, a record that has just those is found.
    let mut covered = 0;
    let likeliest = leads.iter().filter(|lead| {
        let is_first = lead.words.count_ones() == 1 && covered & lead.words == 0;
        covered |= if is_first { lead.words } else { 0 };
        is_first
    });
    let whole = index.with_all(likeliest.map(|lead| lead.key).collect());
    for place in whole[within(whole)].iter().take(entries / 4) {
        marks.insert(*place, (u32::MAX, index.columns.iter().map(|column| column.rule.weight).sum()));
    }
    for (list, leads) in lists {
        let list = &list[..list.len().min(entries / 3 + 4)];
        entries = entries.saturating_sub(list.len());
        for place in list {
            let (words, gain) = marks.entry(*place).or_default();
            for lead in leads {
                *gain += if *words & lead.words == 0 { lead.gain } else { 0.0 };
                *words |= lead.words;
            }
        }
    }
    scored.iter().for_each(|(_, place)| _ = marks.remove(place));
    marks.drain().map(|(place, (_, gain))| (gain / f32::from(index.bulks[place as usize]), place)).collect()
}
