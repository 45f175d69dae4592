//! What a column holds or how it is compared, which decides what its words are and how they are scored.

use rphonetic::{DoubleMetaphone, Encoder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::alignment::{Aligned, align};
use super::word::{LONGEST, Word, edits};
use super::words::{Piece, Splitting};
use crate::text::lists::{ADDRESS_WORDS, COMPANY_WORDS, LEGAL_FORMS, NICKNAMES, STREET_TYPES, SUFFIXES, TITLES, UNITS};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Any names. Rare words weigh more, and slips, abbreviations and another order cost little.
    #[default]
    Fuzzy,
    /// Titles do not count, and initials and English nicknames fit the full name.
    #[schemars(title = "Person's name")]
    Person,
    /// Legal forms such as Ltd count little.
    Company,
    /// St is Street, and another house or flat number is another address.
    Address,
    /// The digits, with or without the country or area code. One wrong digit scores a half.
    Phone,
    /// Case and a +tag do not count. A slip in the domain costs little, and one before it much.
    #[schemars(title = "E-mail")]
    Email,
    /// 1 for the same text, apart from case, accents and outer spaces, and otherwise 0.
    Exact,
    /// Jaro-Winkler, which favours the same beginning.
    #[schemars(title = "Jaro-Winkler")]
    JaroWinkler,
    /// The share of letters that need no edit.
    #[schemars(title = "Edit distance")]
    Edit,
    /// The share of different words that both have, in any order.
    TokenSet,
    /// The share of words that sound the same in English, by Double Metaphone.
    Phonetic,
}

/// The digits that a number has even without its area code.
const LOCAL_DIGITS: usize = 7;

impl Measure {
    /// Whether shared groups of letters count too.
    pub(super) fn counts_letters(self) -> bool {
        matches!(self, Self::Fuzzy | Self::Company | Self::Address)
    }

    /// Whether equal values by themselves suggest the same person or company.
    pub(super) fn identifies(self) -> bool {
        matches!(self, Self::Person | Self::Company | Self::Phone | Self::Email)
    }

    /// No words mean no value.
    pub(super) fn pieces(self, text: &str, splitting: &Splitting) -> Vec<Piece> {
        let mut pieces = match self {
            Self::Phone => phone(text),
            Self::Email => email(&splitting.folded(text)),
            Self::Exact => vec![Piece::new(splitting.folded(text).trim())],
            // So that S.A. is one word.
            Self::Company => splitting.split(&without_inner_dots(text)),
            Self::Address => splitting.split(&text.replace('#', " unit ")),
            _ => splitting.split(text),
        };
        let (count, mut is_unit) = (pieces.len(), false);
        let title = pieces.first().filter(|_| self == Self::Person && count > 1).and_then(|first| sex_of(&first.text));
        for (at, piece) in pieces.iter_mut().enumerate() {
            // So that flat 4 is not house 4.
            if std::mem::replace(&mut is_unit, self == Self::Address && UNITS.standard(&piece.text).is_some())
                && !is_unit
            {
                piece.text.push('#');
            }
            let standard = match self {
                Self::Company => {
                    let form = LEGAL_FORMS.standard(&piece.text).filter(|_| at > 0);
                    piece.is_aside |= form.is_some();
                    form.or_else(|| COMPANY_WORDS.standard(&piece.text))
                }
                Self::Address if piece.text.eq_ignore_ascii_case("saint") => Some("street"),
                Self::Address if is_unit => Some(""),
                Self::Address => STREET_TYPES.standard(&piece.text).or_else(|| ADDRESS_WORDS.standard(&piece.text)),
                Self::Person if count > 1 && at + 1 < count && TITLES.standard(&piece.text).is_some() => Some(""),
                Self::Person => SUFFIXES.standard(&piece.text),
                _ => None,
            };
            standard.into_iter().for_each(|standard| piece.text = standard.to_lowercase());
            piece.is_aside |=
                self == Self::Person && count > 2 && piece.text.chars().count() == 1 && at > 0 && at + 1 < count;
            if self == Self::Phonetic && piece.text.chars().all(char::is_alphabetic) {
                let letters: String =
                    deunicode::deunicode(&piece.text).chars().filter(char::is_ascii_alphabetic).collect();
                piece.text = Some(DoubleMetaphone::new(None).encode(&letters))
                    .filter(|code| !code.is_empty())
                    .unwrap_or(letters);
            }
        }
        pieces.retain(|piece| !piece.text.is_empty());
        pieces.extend(title.map(|sign| Piece { is_aside: true, ..Piece::new(sign) }));
        pieces
    }

    /// Both have words, and not the same ones.
    pub(super) fn score(self, a: &[Word], b: &[Word], lean: f32) -> f32 {
        match self {
            Self::Fuzzy | Self::Company => align(a, b, lean, |a, b| a.likeness(b)).score,
            Self::Person => {
                // Those who share a name, an address and a phone are often a family.
                let [(a, own), (b, others)] = [a, b].map(without_sex);
                let Aligned { score, is_contradicted } = align(a, b, lean, names_likeness);
                score
                    * if is_contradicted || own.zip(others).is_some_and(|(own, others)| own != others) {
                        0.4
                    } else {
                        1.0
                    }
            }
            Self::Address => {
                let differ = |a: &Word, b: &Word| a.traits.is_digits && a.traits.number != b.traits.number;
                align(a, b, lean, |a, b| if differ(a, b) { 0.0 } else { a.likeness(b) }).score
            }
            Self::Phone => phones_likeness(a, b),
            Self::Email => emails_likeness(a, b),
            Self::Exact => f32::from(a[0].is(&b[0])),
            Self::JaroWinkler => (strsim::jaro_winkler(&joined(a), &joined(b)) as f32).min(0.999),
            Self::Edit => (strsim::normalized_levenshtein(&joined(a), &joined(b)) as f32).min(0.999),
            Self::TokenSet | Self::Phonetic => {
                let [a, b] =
                    [a, b].map(|words| words.iter().map(|word| word.letters).collect::<hashbrown::HashSet<_>>());
                2.0 * a.intersection(&b).count() as f32 / (a.len() + b.len()) as f32
            }
        }
    }
}

const SEXES: [char; 2] = ['♂', '♀'];

/// What a title says, as a last word.
fn sex_of(title: &str) -> Option<char> {
    match TITLES.standard(title)? {
        "Mr" | "Sir" | "Herr" | "Monsieur" => Some(SEXES[0]),
        "Mrs" | "Ms" | "Miss" | "Dame" | "Frau" | "Mme" | "Mlle" | "Sra" | "Srta" => Some(SEXES[1]),
        _ => None,
    }
}

fn without_sex<'a>(words: &'a [Word<'a>]) -> (&'a [Word<'a>], Option<char>) {
    match words {
        [names @ .., last] if !names.is_empty() && SEXES.contains(&last.letters[0]) => (names, Some(last.letters[0])),
        names => (names, None),
    }
}

fn joined(words: &[Word]) -> String {
    const MOST: usize = 256;
    words.iter().flat_map(|word| [' '].iter().chain(word.letters)).skip(1).take(MOST).collect()
}

fn without_inner_dots(text: &str) -> String {
    let is_initials = |word: &str| word.trim_end_matches([',', '.']).split('.').all(|part| part.chars().count() == 1);
    let each = text.split(' ').map(|word| if is_initials(word) { word.replace('.', "") } else { word.to_owned() });
    each.collect::<Vec<_>>().join(" ")
}

/// The local number, and then what stands before it. An extension is left out, and a row of one digit is no number.
fn phone(text: &str) -> Vec<Piece> {
    let text = Splitting::default().folded(text).replace("(0)", "");
    let number = text.trim_start_matches(|sign: char| !sign.is_ascii_digit()).split(['x', 'e', '#']).next();
    let digits: String = number.unwrap_or_default().chars().filter(char::is_ascii_digit).collect();
    let digits = digits.trim_start_matches('0');
    if digits.bytes().all(|digit| digits.as_bytes()[0] == digit) {
        return Vec::new();
    }
    let (codes, local) = digits.split_at(digits.len().saturating_sub(LOCAL_DIGITS));
    vec![Piece::new(local), Piece { is_aside: true, ..Piece::new(codes) }]
}

fn is_one_slip(a: &Word, b: &Word) -> bool {
    a.letters.len().max(b.letters.len()) <= LONGEST && edits(a.letters, b.letters) == 1
}

fn phones_likeness(a: &[Word], b: &[Word]) -> f32 {
    let codes = match a.get(1).zip(b.get(1)) {
        Some((a, b)) if a.letters.ends_with(b.letters) || b.letters.ends_with(a.letters) => 1.0,
        Some(_) => 0.0,
        None if a.len() == b.len() => 1.0,
        None => 0.9,
    };
    codes * if a[0].is(&b[0]) { 1.0 } else { 0.5 * f32::from(is_one_slip(&a[0], &b[0])) }
}

/// The mailbox, and then the domain. What has no @, such as "none", is no address.
fn email(text: &str) -> Vec<Piece> {
    let text = text.trim().trim_end_matches('>').rsplit(['<', ':']).next().unwrap_or_default();
    let Some((mailbox, domain)) = text.rsplit_once('@').filter(|(a, b)| !a.trim().is_empty() && !b.trim().is_empty())
    else {
        return Vec::new();
    };
    if ["none", "no", "na", "noemail", "nomail", "unknown", "null"].contains(&mailbox) {
        return Vec::new();
    }
    let mailbox = mailbox.split_once('+').map_or(mailbox, |(own, _)| if own.trim().is_empty() { mailbox } else { own });
    vec![Piece::new(mailbox.trim()), Piece { is_aside: true, ..Piece::new(domain.trim()) }]
}

fn emails_likeness(a: &[Word], b: &[Word]) -> f32 {
    let [mailbox, domain] = [0, 1].map(|at| (a[at].is(&b[at]), is_one_slip(&a[at], &b[at])));
    match (mailbox, domain) {
        ((true, _), (true, _)) => 1.0,
        ((true, _), (_, true)) => 0.9,
        ((true, _), _) => 0.5,
        ((_, true), (true, _)) => 0.6,
        _ => 0.0,
    }
}

fn names_likeness(a: &Word, b: &Word) -> f32 {
    let [short, long] = if a.letters.len() <= b.letters.len() { [a, b] } else { [b, a] };
    if short.letters.len() == 1 {
        return 0.75 * f32::from(short.letters[0] == long.letters[0]);
    }
    let meanings = |word: &Word| NICKNAMES.meanings(&String::from_iter(word.letters));
    let is_same =
        a.traits.has_nicknames && b.traits.has_nicknames && meanings(a).iter().any(|name| meanings(b).contains(name));
    // Paul and Paula, Mario and Maria.
    let is_feminine = |word: &Word, other: &Word| {
        word.letters
            .strip_suffix(&['a'])
            .is_some_and(|stem| stem == other.letters.strip_suffix(&['o']).unwrap_or(other.letters))
    };
    if is_same {
        0.9
    } else if is_feminine(a, b) || is_feminine(b, a) {
        0.4
    } else {
        a.likeness(b)
    }
}
