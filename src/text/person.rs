//! The parts of a person's name.

use super::lists::{PARTICLES, SUFFIXES, TITLES};

#[derive(Default)]
pub struct Person<'a> {
    pub prefix: Vec<&'a str>,
    pub first: Vec<&'a str>,
    pub middle: Vec<&'a str>,
    pub family: Vec<&'a str>,
    pub suffix: Vec<&'a str>,
    pub nickname: Vec<&'a str>,
}

fn is_suffix(word: &&str) -> bool {
    SUFFIXES.standard(word).is_some()
}

impl<'a> Person<'a> {
    /// `None` for what is not one person's name, such as "Ann & Bob Lee".
    pub fn read(text: &'a str, family_first: bool) -> Option<Self> {
        let (mut person, mut outside) = (Self::default(), [text, ""]);
        if let Some((before, rest)) = text.split_once(['"', '(', '“'])
            && let Some((inner, after)) = rest.split_once(['"', ')', '”'])
        {
            (person.nickname, outside) = (inner.split_whitespace().collect(), [before, after]);
        }
        let mut parts: Vec<Vec<&str>> = vec![Vec::new()];
        for (at, part) in outside.into_iter().flat_map(|text| text.split(',').enumerate()) {
            parts.extend((at > 0).then(Vec::new));
            parts.last_mut()?.extend(part.split_whitespace());
        }
        let is_foreign = |word: &&str| {
            word.eq_ignore_ascii_case("and")
                || word.contains(|sign: char| sign.is_ascii_digit() || "&/@+;".contains(sign))
        };
        if parts.iter().flatten().any(is_foreign) {
            return None;
        }
        for (at, words) in parts.iter_mut().enumerate() {
            let titles = words
                .iter()
                .take_while(|word| TITLES.standard(word).is_some() && !word.trim_end_matches('.').contains('.'))
                .count();
            // The last word is a name, even if it is Lord.
            person.prefix.extend(words.drain(..titles.min(words.len().saturating_sub(usize::from(at == 0)))));
            let names = words.len() - words.iter().rev().take_while(|word| is_suffix(word)).count();
            person.suffix.extend(words.drain(names.max(usize::from(at == 0)).min(words.len())..));
        }
        parts.retain(|words| !words.is_empty());
        let given = match &parts[..] {
            [family, given] => {
                let names =
                    given.len() - given[1..].iter().rev().take_while(|word| PARTICLES.standard(word).is_some()).count();
                person.family = [&given[names..], family].concat();
                &given[..names]
            }
            [words] => {
                let is_particle = |word: &&str| PARTICLES.standard(word).is_some();
                let (given, family) = match words.len() {
                    1 => words.split_at(usize::from(person.prefix.is_empty())),
                    _ if family_first => (&words[1..], &words[..1]),
                    // Al and Van are first names too, but not after a title or in small letters.
                    count => {
                        let first = usize::from(
                            person.prefix.is_empty() && !words[0].starts_with(char::is_lowercase)
                                || !is_particle(&words[0]),
                        );
                        words.split_at((first..count - 1).find(|at| is_particle(&words[*at])).unwrap_or(count - 1))
                    }
                };
                person.family = family.to_vec();
                given
            }
            _ => return None,
        };
        let (first, middle) = given.split_at(given.len().min(1));
        (person.first, person.middle) = (first.to_vec(), middle.to_vec());
        Some(person)
    }

    /// Each part, with the name of its column.
    pub fn parts(&self) -> [(&'static str, &[&'a str]); 6] {
        [
            ("Prefix", &self.prefix),
            ("FirstName", &self.first),
            ("MiddleName", &self.middle),
            ("FamilyName", &self.family),
            ("Suffix", &self.suffix),
            ("Nickname", &self.nickname),
        ]
    }

    /// What follows "Dear".
    pub fn greeting(&self) -> String {
        if self.prefix.is_empty() { self.first.join(" ") } else { [&self.prefix[..], &self.family].concat().join(" ") }
    }
}
