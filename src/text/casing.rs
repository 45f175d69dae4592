//! Capitals in the places where people put them.

pub use crate::values::format::squeezed;

pub fn is_in_capitals(word: &str) -> bool {
    word.chars().filter(|letter| letter.is_uppercase()).count() > 1 && !word.contains(char::is_lowercase)
}

/// In small letters, but for those where `starts` is true of what stands before.
fn capitalised(text: &str, mut starts: impl FnMut(&str) -> bool) -> String {
    let (small, mut result) = (text.to_lowercase(), String::with_capacity(text.len()));
    for (at, letter) in small.char_indices() {
        if letter.is_alphabetic() && starts(&small[..at]) {
            // The capital of ß or ﬁ is two letters.
            let mut capitals = letter.to_uppercase();
            result.extend(capitals.next().into_iter().chain(capitals.flat_map(char::to_lowercase)))
        } else {
            result.push(letter)
        }
    }
    result
}

/// As in Anne-Marie McCoy O'Neill's 2nd Shop.
pub fn title(text: &str) -> String {
    capitalised(text, |before| {
        let mut earlier = before.chars().rev();
        match earlier.next() {
            Some('\'' | '’') => !earlier.next().is_some_and(|one| {
                one.is_alphanumeric() && (!"odl".contains(one) || earlier.next().is_some_and(char::is_alphabetic))
            }),
            Some('c') if earlier.next() == Some('m') => !earlier.next().is_some_and(char::is_alphanumeric),
            last => !last.is_some_and(|last| last.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&last)),
        }
    })
}

pub fn sentence(text: &str) -> String {
    capitalised(text, |before| {
        let gap = &before[before.trim_end_matches(|sign: char| !sign.is_alphanumeric()).len()..];
        gap.len() == before.len()
            || gap.find(['.', '!', '?']).is_some_and(|end| gap[end..].contains(char::is_whitespace))
    })
}

pub fn toggled(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    text.chars().for_each(|letter| {
        if letter.is_uppercase() { result.extend(letter.to_lowercase()) } else { result.extend(letter.to_uppercase()) }
    });
    result
}
