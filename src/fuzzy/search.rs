//! Finds the records that are most like one. A first look follows its words and their slips. Only if that finds
//! nothing convincing does a second, wider one follow. Each reads a bounded number of entries, however large the index.

use std::ops::Range;

use rayon::prelude::*;

use super::candidates::{Marks, Reach, follow, leads};
use super::column::Asked;
use super::index::{Index, Record};
use super::lexicon::{best_first, keep_best};
use super::scorer::{Scorer, rounded};

#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub record: u32,
    pub score: f32,
}

const LOOKS: [Reach; 2] = [
    Reach { terms: 6, gram_entries: 0, entries: 300, scored: 10, behind: [0.65, 0.75] },
    Reach { terms: 12, gram_entries: 2000, entries: 2000, scored: 60, behind: [0.3, 0.5] },
];
/// A match that makes the second look needless.
const CONVINCING: f32 = 0.85;
/// So few records are all scored.
const FEW: usize = 100;
/// The further records that are kept, to judge how clear a match is.
const RIVALS: usize = 16;

/// What one thread needs to search an index.
pub struct Searcher<'a> {
    index: &'a Index,
    is_exhaustive: bool,
    asked: Vec<Asked>,
    block: Range<u32>,
    marks: Marks,
    shared_grams: Vec<u8>,
}

impl<'a> Searcher<'a> {
    /// An exhaustive one scores every record of the block.
    pub fn new(index: &'a Index, is_exhaustive: bool) -> Self {
        Self {
            index,
            is_exhaustive,
            asked: index.columns.iter().map(|_| Asked::default()).collect(),
            block: 0..0,
            marks: Marks::default(),
            shared_grams: vec![0; index.columns.iter().map(|column| column.lexicon.count()).max().unwrap_or(0)],
        }
    }

    /// Sets what the other methods compare with.
    pub fn ask(&mut self, record: &Record) -> &mut Self {
        for ((column, asked), text) in self.index.columns.iter().zip(&mut self.asked).zip(&record.texts) {
            column.ask(*text, asked);
        }
        self.block = self.index.block(record.block);
        self
    }

    /// The score of a record, whatever the columns' thresholds, and that of each column which counts.
    pub fn scores(&self, record: u32) -> (f32, Vec<Option<f32>>) {
        let (mut scorer, mut each) = (Scorer::new(self.index, &self.asked), vec![None; self.asked.len()]);
        (scorer.score(self.index.places[record as usize], |at, score| each[at] = Some(score)).0, each)
    }

    /// 0 if a column vetoes it.
    pub fn passing_score(&self, record: u32) -> f32 {
        Scorer::new(self.index, &self.asked).passing(self.index.places[record as usize])
    }

    /// The records that score `least` or more, up to some hundreds, and the nearest others.
    pub fn neighbours(&mut self, least: f32) -> Vec<Found> {
        let mut wanted = if self.is_exhaustive { usize::MAX } else { 3 };
        loop {
            let mut found = self.best(wanted);
            let close = found.partition_point(|found| found.score >= least);
            if close <= wanted || wanted > FEW {
                found.truncate(close + 2);
                return found;
            }
            wanted *= 8;
        }
    }

    /// At least the `wanted` best records, if so many have anything in common with it. The best comes first.
    pub fn best(&mut self, wanted: usize) -> Vec<Found> {
        let Self { index, asked, block, marks, shared_grams, .. } = self;
        let (mut scorer, mut scored) = (Scorer::new(index, asked), Vec::<(f32, u32)>::new());
        if asked.iter().all(|asked| asked.pieces.is_empty()) {
            return Vec::new();
        }
        let is_whole = self.is_exhaustive || block.len() <= FEW.saturating_add(wanted);
        if is_whole {
            scored.extend(block.clone().map(|place| (scorer.passing(place), place)));
        }
        for mut reach in LOOKS.into_iter().filter(|_| !is_whole) {
            (reach.scored, reach.entries) = (reach.scored + 2 * wanted, reach.entries + 20 * wanted);
            let leads = leads(index, asked, &scorer.words, reach, shared_grams);
            let mut likely = follow(index, &leads, block, reach.entries, marks, &scored);
            // A list that was cut short has not credited all that have its word.
            narrow(&mut likely, 8 * reach.scored, wanted, reach.behind[0]);
            index.columns.iter().for_each(|column| column.fetch(likely.iter().map(|(_, place)| *place)));
            let scale = 1.0 / likely.iter().fold(f32::MIN_POSITIVE, |most, (estimate, _)| most.max(*estimate));
            likely
                .iter_mut()
                .for_each(|(estimate, place)| *estimate = *estimate * scale + scorer.shared_letters(*place));
            narrow(&mut likely, reach.scored, wanted, reach.behind[1]);
            scored.extend(likely.into_iter().map(|(_, place)| (scorer.passing(place), place)));
            if scored.iter().filter(|(score, _)| *score >= CONVINCING).count() >= wanted {
                break;
            }
        }
        scored.retain(|(score, _)| *score > 0.0);
        scored.iter_mut().for_each(|(_, place)| *place = index.records[*place as usize]);
        keep_best(&mut scored, wanted.saturating_add(RIVALS));
        scored.sort_unstable_by(best_first);
        scored.into_iter().map(|(score, record)| Found { record, score }).collect()
    }
}

/// Keeps the `most` best estimates, but none below a `share` of the last that is `wanted`.
fn narrow(likely: &mut Vec<(f32, u32)>, most: usize, wanted: usize, share: f32) {
    if likely.len() > wanted {
        let last = match wanted {
            1 => likely.iter().fold(0.0, |best, own| own.0.max(best)),
            _ => likely.select_nth_unstable_by(wanted - 1, best_first).1.0,
        };
        likely.retain(|(estimate, _)| *estimate >= share * last);
    }
    keep_best(likely, most);
}

impl Index {
    /// What `work` makes of each record, once that is asked, on all cores. It is told the record's number.
    /// After a stop, the rest get the default.
    pub fn ask_each<T: Default + Send>(
        &self,
        records: &[Record],
        (is_exhaustive, is_stopped): (bool, &(dyn Fn() -> bool + Sync)),
        work: impl Fn(&mut Searcher, usize) -> T + Sync,
    ) -> Vec<T> {
        let size = records.len().div_ceil(8 * rayon::current_num_threads()).max(16);
        let some = |(number, records): (usize, &[Record])| {
            let mut searcher = Searcher::new(self, is_exhaustive);
            let one = |(record, at)| if is_stopped() { T::default() } else { work(searcher.ask(record), at) };
            records.iter().zip(number * size..).map(one).collect::<Vec<T>>()
        };
        records.par_chunks(size).enumerate().flat_map_iter(some).collect()
    }
}

/// For each score, best first: that score, times its share of the odds among all. A rival that is a little behind takes
/// little, and one that is level takes half.
pub fn confidences(scores: &[f32]) -> impl Iterator<Item = f32> {
    let odds = |score: &f32| ((score - scores[0]) / 0.05).exp();
    let all: f32 = scores.iter().map(odds).sum();
    scores.iter().map(move |score| rounded(score * odds(score) / all))
}
