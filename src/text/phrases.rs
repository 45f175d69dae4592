//! A dictionary of words and phrases to find in text: whole words only, and the longest entry first.

use std::ops::Range;

use hashbrown::HashMap;

use crate::values::letters::is_ideograph;

/// A tree of letters, in which any run of white space is one space.
#[derive(Clone)]
pub struct Phrases {
    match_case: bool,
    next: HashMap<(u32, char), u32>,
    /// For the branches where an entry ends, its valid form.
    valid: HashMap<u32, String>,
    /// The letters of the longest entry.
    pub longest: usize,
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() && !is_ideograph(letter)
        || matches!(letter, '\u{300}'..='\u{36f}' | '\u{900}'..='\u{963}' | '\u{966}'..='\u{dff}')
}

/// Whether no word goes on across this place. An apostrophe before a word's ending is part of that word.
fn is_border(text: &str, at: usize) -> bool {
    let (mut before, after) = (text[..at].chars().rev(), text[at..].chars().next());
    let last = before.next();
    let is_ending = matches!(last, Some('\'' | '’')) && before.next().is_some_and(is_in_word);
    !(after.is_some_and(is_in_word) && (is_ending || last.is_some_and(is_in_word)))
}

impl Phrases {
    pub fn new(match_case: bool) -> Self {
        Self { match_case, next: HashMap::new(), valid: HashMap::new(), longest: 0 }
    }

    /// Each letter as the tree has it, and where it ends in the text.
    fn letters(match_case: bool, text: &str) -> impl Iterator<Item = (char, usize)> {
        let mut was_space = false;
        text.char_indices().filter_map(move |(at, letter)| {
            let repeats = std::mem::replace(&mut was_space, letter.is_whitespace()) && was_space;
            let small = || if letter == 'ς' { 'σ' } else { letter.to_lowercase().next().unwrap_or(letter) };
            let plain = if was_space {
                ' '
            } else if letter == '’' {
                '\''
            } else if match_case {
                letter
            } else {
                small()
            };
            (!repeats).then(|| (plain, at + letter.len_utf8()))
        })
    }

    /// An entry that is there already stays as it is. Returns the valid form that it has.
    pub fn add(&mut self, entry: &str, valid: &str) -> Option<&str> {
        let mut branch = 0;
        for (letter, _) in Self::letters(self.match_case, entry.trim()) {
            let new = self.next.len() as u32 + 1;
            branch = *self.next.entry((branch, letter)).or_insert(new);
        }
        self.longest = self.longest.max(entry.chars().count());
        (branch > 0).then(|| &**self.valid.entry(branch).or_insert_with(|| valid.to_owned()))
    }

    /// The end and the valid form of each entry that a text starts with, the shortest first.
    fn starts<'a>(&'a self, text: &str) -> impl Iterator<Item = (usize, &'a str)> {
        let branches = Self::letters(self.match_case, text).scan(0, |branch, (letter, end)| {
            *branch = *self.next.get(&(*branch, letter))?;
            Some((end, *branch))
        });
        branches.filter_map(|(end, branch)| Some((end, &**self.valid.get(&branch)?)))
    }

    /// The valid form of the entry that is all of this text.
    pub fn whole(&self, text: &str) -> Option<&str> {
        let text = text.trim();
        self.starts(text).find(|(end, _)| *end == text.len()).map(|(_, valid)| valid)
    }

    /// The entry that starts at each place, which may lie inside an earlier one.
    pub fn each<'a>(&'a self, text: &str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        text.char_indices().filter(|(start, _)| is_border(text, *start)).filter_map(move |(start, _)| {
            let (length, valid) =
                self.starts(&text[start..]).filter(|(length, _)| is_border(text, start + length)).last()?;
            Some((start..start + length, valid))
        })
    }
}
