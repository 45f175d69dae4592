//! Pairs the words of two texts, and scores how much of their weight is paired.

use super::word::Word;

/// Words after these count only by their letters.
pub const MOST_WORDS: usize = 32;

/// One text's words as they are paired off.
struct Side<'a> {
    words: &'a [Word<'a>],
    /// A bit for each word that has no partner yet.
    free: u32,
    /// Of the words that have one, and how much of that agrees.
    weight: f32,
    agreeing: f32,
}

impl<'a> Side<'a> {
    fn new(words: &'a [Word<'a>]) -> Self {
        let words = &words[..words.len().min(MOST_WORDS)];
        Self { words, free: ((1_u64 << words.len()) - 1) as u32, weight: 0.0, agreeing: 0.0 }
    }

    fn is_free(&self, at: usize) -> bool {
        at < self.words.len() && self.free >> at & 1 == 1
    }

    fn free(&self) -> impl Iterator<Item = usize> + use<> {
        let rest = std::iter::successors(Some(self.free), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|bits| *bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    fn take(&mut self, at: usize, weight: f32, likeness: f32) {
        self.free &= !(1 << at);
        self.weight += weight;
        self.agreeing += weight * likeness;
    }

    fn share(&self) -> f32 {
        self.agreeing / (self.weight + self.free().map(|at| self.words[at].traits.weight).sum::<f32>())
    }

    fn has_free_number(&self) -> bool {
        self.free()
            .map(|at| self.words[at])
            .any(|word| word.traits.is_digits || word.traits.number.is_some() && word.letters.len() > 1)
    }

    /// The end of the free words from `start` that are `whole` when written together.
    fn written_apart(&self, start: usize, whole: &[char]) -> Option<usize> {
        let (mut rest, mut end) = (whole, start);
        while self.is_free(end) && !rest.is_empty() {
            (rest, end) = (rest.strip_prefix(self.words[end].letters)?, end + 1);
        }
        // 1 and 5 are not 15, but a long number may be written in groups.
        let is_short_number = whole.len() < 5 && whole[0].is_ascii_digit();
        (rest.is_empty() && end > start + 1 && !is_short_number).then_some(end)
    }

    /// The end of the free words from `start` whose first letters are `initials`.
    fn spelt_out(&self, start: usize, initials: &[char]) -> Option<usize> {
        let (mut rest, mut end) = (initials, start);
        while let Some(initial) = rest.first() {
            let word = self.words.get(end).filter(|word| self.is_free(end) || word.traits.is_filler)?;
            if word.letters[0].eq_ignore_ascii_case(initial) {
                rest = &rest[1..];
            } else if !word.traits.is_filler || end == start {
                return None;
            }
            end += 1;
        }
        (initials.len() > 1 && !initials[0].is_ascii_digit()).then_some(end)
    }
}

/// Pairs single words of `one` with several of `many`.
fn pair_runs(one: &mut Side, many: &mut Side) {
    for at in one.free() {
        let word = one.words[at];
        let run = many.free().find_map(|start| {
            let apart = many.written_apart(start, word.letters).map(|end| (start..end, 0.98));
            apart.or_else(|| Some((start..many.spelt_out(start, word.letters)?, 0.8)))
        });
        if let Some((run, likeness)) = run {
            one.take(at, word.traits.weight, likeness);
            many.free()
                .filter(|at| run.contains(at))
                .for_each(|at| many.take(at, many.words[at].traits.weight, likeness));
        }
    }
}

pub struct Aligned {
    /// From 0 to 1, and 1 only for the same words in the same order.
    pub score: f32,
    /// Each text has a word that the other lacks.
    pub is_contradicted: bool,
}

/// `likeness` judges two different words.
/// With a `lean` above 0, a word of `a` without a partner costs more than one of `b`.
pub fn align(a: &[Word], b: &[Word], lean: f32, likeness: impl Fn(&Word, &Word) -> f32) -> Aligned {
    let (mut a, mut b) = (Side::new(a), Side::new(b));
    let mut partners = [None; MOST_WORDS];
    for i in a.free() {
        if let Some(j) = b.free().find(|j| a.words[i].is(&b.words[*j])) {
            a.take(i, a.words[i].traits.weight, 1.0);
            b.take(j, b.words[j].traits.weight, 1.0);
            partners[i] = Some(j as u8);
        }
    }
    if a.free != 0 && b.free != 0 {
        pair_runs(&mut a, &mut b);
        pair_runs(&mut b, &mut a);
    }
    let mut near = Vec::new();
    for i in a.free() {
        near.extend(b.free().map(|j| (likeness(&a.words[i], &b.words[j]), i, j)).filter(|pair| pair.0 > 0.0));
    }
    near.sort_by(|x, y| y.0.total_cmp(&x.0));
    for (likeness, i, j) in near {
        if a.is_free(i) && b.is_free(j) {
            // A misspelt word is rare, but tells no more than the word that was meant.
            let weight = a.words[i].traits.weight.min(b.words[j].traits.weight);
            a.take(i, weight, likeness);
            b.take(j, weight, likeness);
            partners[i] = Some(j as u8);
        }
    }
    let order = partners[..a.words.len()].iter().flatten();
    let turns = order.clone().zip(order.skip(1)).filter(|(earlier, later)| earlier > later).count();
    // M8 x 20 is not M20 x 8.
    let numbers =
        a.words.iter().zip(partners).filter(|(word, _)| word.traits.is_digits && word.traits.number.is_some());
    let numbers_differ =
        a.has_free_number() && b.has_free_number() || !numbers.filter_map(|(_, partner)| partner).is_sorted();
    let paired = a.share().powf(0.5 + lean) * b.share().powf(0.5 - lean);
    let score = paired * 0.97_f32.powi(turns as i32) * if numbers_differ { 0.7 } else { 1.0 };
    Aligned { score, is_contradicted: a.free != 0 && b.free != 0 }
}
