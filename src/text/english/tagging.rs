//! Tells nouns and adjectives from other words, by short lists, by endings and by the word before.
//! A word that none of these settles is a noun, as most rare words are.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::singulars;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Noun,
    Adjective,
    Number,
    Verb,
    /// An article, or a word such as "my". A noun is to follow.
    Determiner,
    /// A pronoun, "to" or a helping verb. A verb is to follow.
    BeforeVerb,
    Other,
    /// A noun or a verb. No word is left with this tag.
    Either,
}

use Tag::*;

const DETERMINERS: &str = "a an the my your his her its our their this every no whose";
const BEFORE_VERBS: &str = "i you he she it we they who which to will would can could shall should may might must do does did please \
    cannot don't doesn't didn't won't can't couldn't wouldn't shouldn't let";

static LEXICON: LazyLock<HashMap<&str, Tag>> = LazyLock::new(|| {
    let lists = [
        (include_str!("../../../assets/words/english-verbs.txt"), Verb),
        (include_str!("../../../assets/words/english-either.txt"), Either),
        (include_str!("../../../assets/words/english-adjectives.txt"), Adjective),
        (include_str!("../../../assets/words/english-nouns.txt"), Noun),
        (include_str!("../../../assets/words/english-others.txt"), Other),
        (DETERMINERS, Determiner),
        (BEFORE_VERBS, BeforeVerb),
    ];
    lists.into_iter().flat_map(|(words, tag)| words.split_whitespace().map(move |word| (word, tag))).collect()
});

/// Of a word in small letters.
fn by_itself(word: &str, is_name: bool, before: Option<Tag>) -> Tag {
    let of_stem =
        || singulars(word).iter().find_map(|stem| LEXICON.get(&**stem).filter(|tag| matches!(tag, Verb | Either)));
    let ends = |endings: &[&str]| word.len() > 4 && endings.iter().any(|ending| word.ends_with(ending));
    match LEXICON.get(word).or_else(of_stem) {
        _ if word.starts_with(char::is_numeric) => Number,
        Some(Verb | Either) | None if is_name => Noun,
        Some(tag) => *tag,
        None if word.contains('\'') => Other,
        None if ends(&["-only", "-friendly"]) => Adjective,
        None if ends(&["ly"]) => Other,
        None if ends(&["ous", "ful", "less", "able", "ible", "ical"]) => Adjective,
        None if ends(&["ed"]) || word == "used" => {
            if matches!(before, Some(Determiner | Adjective)) {
                Adjective
            } else {
                Verb
            }
        }
        None if ends(&["ing"]) => {
            if matches!(before, Some(Determiner | Adjective) | None) {
                Noun
            } else {
                Verb
            }
        }
        None if ends(&["ize", "ise", "ify", "izes", "ifies"])
            || before == Some(BeforeVerb) && !ends(&["s", "ion", "er", "or", "ment"]) =>
        {
            if before == Some(BeforeVerb) {
                Verb
            } else {
                Noun
            }
        }
        None => Noun,
    }
}

pub fn tags(words: &[String], starts_sentence: bool) -> Vec<Tag> {
    let small: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
    let is_shouted = words.iter().all(|word| !word.contains(char::is_lowercase));
    let mut tags = Vec::<Tag>::with_capacity(words.len());
    for (at, word) in small.iter().enumerate() {
        let is_name = !is_shouted && words[at].starts_with(char::is_uppercase) && (at > 0 || !starts_sentence);
        // "Not" and "often" stand between a helping verb and its verb.
        let is_aside =
            |earlier: &usize| ["not", "never", "always", "often", "also", "still", "just"].contains(&&*small[*earlier]);
        let earlier = (at.saturating_sub(3)..at).rev().find(|earlier| !is_aside(earlier));
        let before = earlier.map(|earlier| tags[earlier]);
        let next = small.get(at + 1).and_then(|next| LEXICON.get(&**next));
        let takes_object = next == Some(&Determiner)
            || small.get(at + 1).is_some_and(|next| ["it", "me", "them", "us", "him"].contains(&&**next));
        let is_plural = |at: usize| !singulars(&small[at]).is_empty();
        let has_verb = |word: &String| ["is", "are", "was", "were", "has", "have", "had"].contains(&&**word);
        tags.push(match (by_itself(word, is_name, before), before) {
            (Verb, Some(Determiner)) if earlier.is_some_and(|earlier| small[earlier] != "this") => Noun,
            (Either, Some(Determiner | Adjective)) => Noun,
            (Either, Some(BeforeVerb)) => Verb,
            (Either | Noun, None) if takes_object => Verb,
            (Either, _) if takes_object => Verb,
            // A verb agrees with its subject: the printer jams, the printers jam.
            (Either, Some(Noun))
                if is_plural(at) != earlier.is_some_and(is_plural)
                    && !small[at..].iter().take(2).any(has_verb)
                    && !tags.iter().rev().take(4).any(|tag| *tag == Verb) =>
            {
                Verb
            }
            (Either, _) => Noun,
            (tag, _) => tag,
        });
    }
    tags
}
