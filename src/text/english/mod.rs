//! English text as sentences of words, and the nouns among them.

mod tagging;

pub use tagging::{Tag, tags};

use super::lists::PLURALS;

const ABBREVIATIONS: [&str; 7] = ["mr", "mrs", "ms", "dr", "st", "prof", "vs"];

/// A.B.C. is ABC, and the bicycle's is the bicycle.
fn bare(word: &str) -> String {
    let word = word.replace('’', "'");
    let word = word.strip_suffix("'s").or(word.strip_suffix("'S")).unwrap_or(&word);
    if word.split('.').all(|part| part.chars().count() == 1 && !part.starts_with(char::is_numeric)) {
        word.replace('.', "")
    } else {
        word.to_owned()
    }
}

/// The stretches of words between punctuation, each with whether it starts a sentence. An empty line ends one too.
pub fn clauses(text: &str) -> Vec<(bool, Vec<String>)> {
    let (mut clauses, mut word, mut breaks) = (vec![(true, Vec::new())], String::new(), 0);
    let mut letters = text.chars().chain([' ']).peekable();
    while let Some(letter) = letters.next() {
        let next = letters.peek().copied().unwrap_or(' ');
        let is_inner = !word.is_empty()
            && match letter {
                '-' | '_' | '\'' | '’' | '&' | '@' => next.is_alphanumeric(),
                '.' => {
                    next.is_numeric()
                        || next.is_lowercase()
                        || next.is_alphabetic() && word.rsplit('.').next().is_some_and(|part| part.chars().count() == 1)
                }
                ',' => next.is_numeric() && word.ends_with(char::is_numeric),
                '+' | '#' => !next.is_alphanumeric() && !word.ends_with(char::is_numeric),
                mark => ('\u{300}'..='\u{36f}').contains(&mark),
            };
        if letter.is_alphanumeric() || is_inner {
            word.push(letter);
            breaks = 0;
            continue;
        }
        breaks += usize::from(letter == '\n');
        let is_short =
            || ABBREVIATIONS.contains(&&*word.to_lowercase()) || word.contains('.') && !bare(&word).contains('.');
        let goes_on = letter.is_whitespace() && breaks < 2
            || letter == '.' && is_short()
            || "'’".contains(letter) && word.ends_with('s');
        let Some((starts, words)) = clauses.last_mut() else { break };
        words.extend((!word.is_empty()).then(|| bare(&std::mem::take(&mut word))));
        let ends_sentence = breaks > 1 || ".!?".contains(letter);
        match goes_on {
            true => {}
            false if words.is_empty() => *starts |= ends_sentence,
            false => clauses.push((ends_sentence, Vec::new())),
        }
    }
    clauses.retain(|(_, words)| !words.is_empty());
    clauses
}

/// What a word may be the plural of, the likeliest first, in the word's own case. A singular gives nothing.
pub fn singulars(word: &str) -> Vec<String> {
    let small = word.to_lowercase();
    let spelt = |singular: String| {
        let kept =
            word.chars().zip(singular.chars()).take_while(|(own, other)| own.to_lowercase().eq([*other])).count();
        let ending: String = singular.chars().skip(kept).collect();
        word.chars().take(kept).collect::<String>()
            + &*if word.contains(char::is_lowercase) { ending } else { ending.to_uppercase() }
    };
    if let Some(singular) = PLURALS.meanings(&small).first() {
        let regular = small.strip_suffix('s').filter(|_| *singular != small).map(str::to_owned);
        return Some((*singular).to_owned())
            .filter(|singular| *singular != small)
            .into_iter()
            .chain(regular)
            .map(spelt)
            .collect();
    }
    if small.chars().count() < 3 || ["ss", "us", "is"].iter().any(|ending| small.ends_with(ending)) {
        return Vec::new();
    }
    let endings = [
        ("ies", "y"),
        ("sses", "ss"),
        ("xes", "x"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("zzes", "zz"),
        ("s", ""),
        ("es", ""),
        ("ves", "f"),
    ];
    let each =
        endings.into_iter().filter_map(|(plural, singular)| Some(format!("{}{singular}", small.strip_suffix(plural)?)));
    each.filter(|singular| singular.chars().count() > 1).map(spelt).collect()
}
