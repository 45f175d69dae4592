//! The records to look in, with the lists that lead from their words to them.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::column::{Column, Rule};
use super::lists::{Lists, hash};
use super::measure::Measure;

/// A word that more records have is also listed with each other word beside it.
pub(super) const COMMON: u32 = 48;
/// Only the rarest words of a long record make pairs.
pub(super) const PAIRED: usize = 6;

/// A text or none for each compared column. It meets only those of its own block.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Record<'a> {
    pub block: u32,
    pub texts: Vec<Option<&'a str>>,
}

/// Inside, a record goes by its place in an order of blocks. Within a block the lightest come first, since a shared word
/// is more of them. So the start of a list that is too long to read is its best part.
#[derive(Serialize, Deserialize)]
pub struct Index {
    pub(super) columns: Vec<Column>,
    /// The number of the record at each place, and the reverse.
    pub(super) records: Vec<u32>,
    pub(super) places: Vec<u32>,
    /// Where each block starts.
    blocks: Vec<u32>,
    /// The root of each record's weight, roughly, so that all fit in a core's cache.
    pub(super) bulks: Vec<u8>,
    /// For each column, the places that have each term.
    pub(super) with_term: Vec<Lists<u32>>,
    /// The places by the hashes of their pairs of terms, and of all their terms.
    with_pair: Lists<u32>,
}

/// What two records both have values in: at least half of the weight, and the first column or one that identifies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    Enough,
    /// Only one of those.
    Thin,
    TooLittle,
}

/// A column, and a term of it.
pub(super) type Key = (u32, u32);

fn pair_hash(a: Key, b: Key) -> u32 {
    let (a, b) = (a.min(b), a.max(b));
    hash([a.0, a.1, b.0, b.1])
}

/// Each key is there once, in any order.
fn whole_hash(keys: impl Iterator<Item = Key>) -> u32 {
    keys.fold(0, |sum: u32, key| sum.wrapping_add(hash([key.0, key.1])))
}

impl Index {
    pub fn new(rules: &[Rule], records: &[Record]) -> Self {
        let column =
            |(at, rule): (usize, &Rule)| Column::new(rule.clone(), records.iter().map(|record| record.texts[at]));
        let mut columns: Vec<Column> = rules.par_iter().enumerate().map(column).collect();
        let bulk = |record: u32| {
            columns.iter().flat_map(|column| column.words(record)).map(|word| word.traits.weight).sum::<f32>()
        };
        let mut order: Vec<_> = (0..records.len() as u32)
            .into_par_iter()
            .map(|at| (records[at as usize].block, bulk(at).sqrt(), at))
            .collect();
        order.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(a.2.cmp(&b.2)));
        let block_count = order.last().map_or(0, |last| last.0 + 1);
        let blocks = (0..=block_count).map(|block| order.partition_point(|own| own.0 < block) as u32).collect();
        let (bulks, records): (Vec<u8>, Vec<u32>) =
            order.into_iter().map(|(_, bulk, record)| (((bulk * 8.0) as u8).max(1), record)).unzip();
        let mut places = vec![0; records.len()];
        records.iter().zip(0..).for_each(|(record, place)| places[*record as usize] = place);
        columns.par_iter_mut().for_each(|column| column.arrange(&records));
        let (with_term, with_pair) =
            rayon::join(|| columns.iter().map(by_term).collect(), || by_pair(&columns, records.len()));
        Self { columns, records, places, blocks, bulks, with_term, with_pair }
    }

    pub(super) fn block(&self, block: u32) -> Range<u32> {
        self.blocks.get(block as usize..block as usize + 2).map_or(0..0, |bounds| bounds[0]..bounds[1])
    }

    pub(super) fn with_pair(&self, a: Key, b: Key) -> &[u32] {
        self.with_pair.of_hash(pair_hash(a, b))
    }

    pub(super) fn with_all(&self, mut keys: Vec<Key>) -> &[u32] {
        keys.sort_unstable();
        keys.dedup();
        self.with_pair.of_hash(whole_hash(keys.into_iter()))
    }

    /// Whether the first record has a value or a name where the second has a blank or an initial.
    pub(super) fn says_more(&self, [more, less]: [u32; 2]) -> bool {
        let initials = |column: &Column, record: u32| {
            column
                .words(self.places[record as usize])
                .filter(|word| matches!(word.letters, [one] if one.is_alphabetic()))
                .count()
        };
        let mut names = self.columns.iter().filter(|column| column.rule.measure == Measure::Person);
        self.filled(more).zip(self.filled(less)).any(|(more, less)| more && !less)
            || names.any(|own| initials(own, more) < initials(own, less))
    }

    pub fn evidence(&self, [a, b]: [u32; 2]) -> Evidence {
        let (mut share, mut identifies) = (0.0, false);
        for (at, (column, (a, b))) in self.columns.iter().zip(self.filled(a).zip(self.filled(b))).enumerate() {
            share += if a && b { column.rule.weight } else { -column.rule.weight };
            identifies |= a && b && (at == 0 || column.rule.measure.identifies());
        }
        match (share >= 0.0, identifies) {
            (true, true) => Evidence::Enough,
            (false, false) => Evidence::TooLittle,
            _ => Evidence::Thin,
        }
    }

    /// Which columns of a record have a value.
    pub fn filled(&self, record: u32) -> impl Iterator<Item = bool> {
        self.columns.iter().map(move |column| !column.tokens.get(self.places[record as usize]).is_empty())
    }
}

fn by_term(column: &Column) -> Lists<u32> {
    let places = 0..column.tokens.count() as u32;
    let entries = places.flat_map(|place| column.tokens.get(place).iter().map(move |token| (token.term(), place)));
    Lists::dealt(column.lexicon.count(), &entries.collect::<Vec<_>>())
}

fn by_pair(columns: &[Column], count: usize) -> Lists<u32> {
    let (mut entries, mut keys) = (Vec::new(), Vec::<(u32, Key)>::new());
    for place in 0..count as u32 {
        keys.clear();
        for (column, at) in columns.iter().zip(0..) {
            let terms = column.tokens.get(place).iter().map(|token| token.term());
            keys.extend(terms.map(|term| (column.lexicon.word(term).traits.count, (at, term))));
        }
        keys.sort_unstable();
        keys.dedup();
        entries.push((whole_hash(keys.iter().map(|(_, key)| *key)), place));
        for (at, (_, common)) in keys.iter().enumerate().take(PAIRED).filter(|(_, (count, _))| *count > COMMON) {
            entries.extend(keys[..at].iter().map(|(_, rarer)| (pair_hash(*rarer, *common), place)));
        }
    }
    Lists::hashed(entries)
}
