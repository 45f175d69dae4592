//! The score of a whole record.

use super::column::Asked;
use super::index::Index;
use super::word::Word;

/// To the four places that are shown.
pub fn rounded(score: f32) -> f32 {
    (score * 1e4).round() / 1e4
}

pub struct Scorer<'a> {
    index: &'a Index,
    asked: &'a [Asked],
    pub words: Vec<Vec<Word<'a>>>,
    others: Vec<Word<'a>>,
}

impl<'a> Scorer<'a> {
    pub fn new(index: &'a Index, asked: &'a [Asked]) -> Self {
        Self { index, asked, words: asked.iter().map(Asked::words).collect(), others: Vec::new() }
    }

    /// The weighted mean of the columns, and whether each reaches its threshold.
    pub fn score(&mut self, place: u32, mut each: impl FnMut(usize, f32)) -> (f32, bool) {
        let (mut sum, mut weights, mut passes) = (0.0, 0.0, true);
        for (at, (column, words)) in self.index.columns.iter().zip(&self.words).enumerate() {
            self.others.clear();
            self.others.extend(column.words(place));
            let (score, weight) = match (words.is_empty(), self.others.is_empty()) {
                (false, false) if column.numerals_differ(words, &self.others) => {
                    passes = false;
                    (0.0, column.rule.weight)
                }
                (false, false) => (column.score(&self.asked[at], words, &self.others, place), column.rule.weight),
                (a, b) if a == b || column.rule.skips_blanks => continue,
                _ => (0.0, column.rule.weight / 2.0),
            };
            each(at, rounded(score));
            passes &= rounded(score) >= column.rule.least;
            (sum, weights) = (sum + score * weight, weights + weight);
        }
        // What is shown is what a threshold is compared with.
        (if weights > 0.0 { rounded(sum / weights) } else { 0.0 }, passes)
    }

    pub fn shared_letters(&self, place: u32) -> f32 {
        let each = self.index.columns.iter().zip(self.asked);
        each.map(|(column, asked)| column.rule.weight * column.shared_letters(asked, place)).sum::<f32>()
            / self.index.columns.iter().map(|column| column.rule.weight).sum::<f32>()
    }

    pub fn passing(&mut self, place: u32) -> f32 {
        let (score, passes) = self.score(place, |_, _| {});
        if passes { score } else { 0.0 }
    }
}
