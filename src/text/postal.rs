//! The elements of a postal address, and their standard spellings.

use std::sync::LazyLock;

use regex::Regex;

use super::casing::{squeezed, title};
use super::lists::{ADDRESS_WORDS, COUNTRIES, STREET_TYPES, UNITS};
use super::phrases::Phrases;
use crate::values::letters::{without_accents, without_symbols};
use crate::values::pattern;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Number,
    Street,
    Unit,
    City,
    Region,
    Postcode,
    Country,
}

use Element::*;

pub const ELEMENTS: [(Element, &str); 7] = [
    (Number, "Number"),
    (Street, "Street"),
    (Unit, "Unit"),
    (City, "City"),
    (Region, "Region"),
    (Postcode, "Postcode"),
    (Country, "Country"),
];

/// An element that it lacks is empty.
#[derive(Clone, Default)]
pub struct Address {
    elements: [String; ELEMENTS.len()],
    /// What stands before the street, such as a company or a building.
    extra: String,
    district: String,
    /// As in Hauptstraße 5, where the postcode also comes before the city.
    is_number_last: bool,
}

impl std::ops::Index<Element> for Address {
    type Output = String;

    fn index(&self, element: Element) -> &String {
        &self.elements[element as usize]
    }
}

impl std::ops::IndexMut<Element> for Address {
    fn index_mut(&mut self, element: Element) -> &mut String {
        &mut self.elements[element as usize]
    }
}

/// British and Canadian codes, which end in three signs.
const MIXED_CODE: &str = r"[A-Z]{1,2}[0-9][A-Z0-9]? ?[0-9][A-Z]{2}|[A-Z][0-9][A-Z] ?[0-9][A-Z][0-9]";
const HOUSE: &str = r"[0-9]+(?:[A-Za-z]| (?i:bis|ter)\b)?(?:[-/][0-9]+[A-Za-z]?)?";
static POSTCODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"\b(?:(?i:{MIXED_CODE})|[0-9]{{2,5}}-[0-9]{{3,4}}|[0-9]{{4}} ?[A-Z]{{2}}|[0-9]{{3}} [0-9]{{2}}|(?:[A-Z]{{1,2}}-)?[0-9]{{4,6}})\b"
    ))
});
static MIXED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^(?:{MIXED_CODE})$")));
static NUMBER_FIRST: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^({HOUSE})(?: +(.*))?$")));
static NUMBER_LAST: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^(.*?[^0-9 ]) +({HOUSE})$")));

/// What is the same for all spellings that differ only in case, accents, spaces and signs.
pub fn key(text: &str) -> String {
    match text.is_ascii() {
        true => text.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect(),
        false => without_symbols(&without_accents(text)).to_lowercase().replace('ß', "ss"),
    }
}

/// Mixed case is someone's choice, and stays.
fn proper(text: &str) -> String {
    if is_mixed(text) { text.to_owned() } else { title(text) }
}

/// As in Austin TX or austin tx, but not in Santa Fe or SANTA FE.
fn is_region_code(word: &str, city: &str) -> bool {
    const AMERICAN: &str = "AL AK AZ AR CA CO CT DC DE FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM NY NC \
        ND OH OK OR PA PR RI SC SD TN TX UT VT VA WA WV WI WY AB BC MB NB NL NS NT NU ON PE QC SK YT";
    match is_mixed(city) {
        true => (2..=3).contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_uppercase()),
        false => AMERICAN.split(' ').any(|code| code.eq_ignore_ascii_case(word)),
    }
}

fn is_mixed(text: &str) -> bool {
    text.contains(char::is_lowercase) && text.contains(char::is_uppercase)
}

fn has_digit(text: &str) -> bool {
    text.contains(|sign: char| sign.is_ascii_digit())
}

fn has_number(part: &str) -> bool {
    NUMBER_FIRST.is_match(part) || NUMBER_LAST.is_match(part)
}

/// Takes "Flat 2" or "#2" out of a part.
fn take_unit(part: &mut String) -> Option<String> {
    let mut words: Vec<&str> = part.split(' ').collect();
    let is_name = |word: &&str| has_digit(word) || word.chars().count() == 1;
    let spans = (0..words.len()).filter_map(|at| match words[at].strip_prefix('#') {
        Some(name) if !name.is_empty() && (at > 0 || words.len() == 1) => Some(at..at + 1),
        _ => ((words[at] == "#" || UNITS.standard(words[at]).is_some()) && words.get(at + 1).is_some_and(is_name))
            .then_some(at..at + 2),
    });
    let unit = words.drain(spans.into_iter().next()?).collect::<Vec<_>>().join(" ");
    *part = words.join(" ");
    Some(unit)
}

impl Address {
    /// Finds in free text the elements that it does not have yet. Commas and line breaks part them.
    pub fn read_lines(&mut self, text: &str) {
        let mut parts: Vec<String> =
            text.split([',', '\n', ';']).map(squeezed).filter(|part| !part.is_empty()).collect();
        // Two or three letters are as often a region: CA is California.
        let is_country = |part: &mut String| {
            COUNTRIES.standard(&key(part)).is_some()
                && (key(part).len() > 3 || ["us", "usa", "uk", "gb"].contains(&&*key(part)))
        };
        if parts.len() > 1 && self[Country].is_empty() {
            self[Country] = parts.pop_if(is_country).unwrap_or_default();
        }
        if self[Unit].is_empty() {
            self[Unit] = parts.iter_mut().filter_map(take_unit).collect::<Vec<_>>().join(" ");
        }
        parts.retain(|part| !part.is_empty());
        let has_street = !self[Street].is_empty();
        let found = parts.iter().enumerate().rev().find_map(|(at, part)| {
            let code = POSTCODE.find_iter(part).last()?;
            let rest = &part[code.end()..];
            let is_house = code.start() == 0
                && !rest.is_empty()
                && !has_street
                && !parts[..at].iter().any(|part| has_number(part));
            (!is_house && (at > 0 || has_street || has_digit(&part[..code.start()]))).then(|| (at, code.range()))
        });
        if let Some((at, code)) = found
            .filter(|(at, code)| self[Postcode].is_empty() || key(&self[Postcode]) == key(&parts[*at][code.clone()]))
        {
            self[Postcode] = parts[at][code.clone()].to_owned();
            let around = [&parts[at][..code.start], &parts[at][code.end..]].map(squeezed);
            parts.splice(at..=at, around);
        }
        parts.retain(|part| !part.is_empty());
        // "12, Main Street" and "Via Roma, 12".
        if let Some(at) = parts
            .iter()
            .position(|part| NUMBER_FIRST.captures(part).is_some_and(|found| found.get(2).is_none()))
            .filter(|_| parts.len() > 1)
        {
            let pair = at.saturating_sub(1)..at.max(1) + 1;
            let joined = parts[pair.clone()].join(" ");
            parts.splice(pair, [joined]);
        }
        if !has_street && !parts.is_empty() {
            let street = parts
                .iter()
                .position(|part| has_number(part))
                .or_else(|| parts.iter().position(|part| has_digit(part)))
                .unwrap_or(0);
            self.extra = parts.drain(..street).collect::<Vec<_>>().join(", ");
            self[Street] = parts.remove(0);
            parts.extend((parts.is_empty() && self[City].is_empty()).then(|| self.city_after_street()).flatten());
        }
        self.read_place(parts);
    }

    /// For a line without commas.
    fn city_after_street(&mut self) -> Option<String> {
        let words: Vec<&str> = self[Street].split(' ').collect();
        let kind = (2..words.len()).find(|at| STREET_TYPES.standard(words[*at]).is_some())?;
        let end = kind
            + 1
            + words[kind + 1..]
                .iter()
                .take_while(|word| has_digit(word) || word.len() <= 2 && ADDRESS_WORDS.standard(word).is_some())
                .count();
        let city = Some(words[end..].join(" ")).filter(|city| !city.is_empty())?;
        self[Street] = words[..end].join(" ");
        Some(city)
    }

    fn read_place(&mut self, mut parts: Vec<String>) {
        if let [only] = &parts[..]
            && let Some((city, region)) = only.rsplit_once(' ')
            && is_region_code(region, city)
        {
            parts = vec![city.to_owned(), region.to_owned()];
        }
        if parts.len() > 1 && !has_digit(&parts[parts.len() - 2]) && self[Region].is_empty() && self[City].is_empty() {
            self[Region] = parts.pop().unwrap_or_default();
        }
        if self[City].is_empty() {
            self[City] = parts.pop().unwrap_or_default();
        }
        parts.retain(|part| [City, Region, Country].iter().all(|element| key(&self[*element]) != key(part)));
        parts.splice(..0, Some(std::mem::take(&mut self.extra)).filter(|extra| !extra.is_empty()));
        self.extra = parts.join(", ");
    }

    /// Takes the house number and the unit out of the street, unless it has them by themselves.
    pub fn split_street(&mut self) {
        self[Street] = squeezed(&self[Street]);
        if self[Unit].is_empty() {
            self[Unit] = take_unit(&mut self[Street]).unwrap_or_default();
        }
        let street = self[Street].trim_end_matches([',', ' ']).to_owned();
        let is_numbered = ["pobox", "route", "highway", "hwy", "countyroad"]
            .contains(&key(&street).trim_end_matches(|sign: char| sign.is_ascii_digit()));
        let first = NUMBER_FIRST.captures(&street).and_then(|found| Some((found.get(1)?, found.get(2)?, false)));
        let found = first
            .or_else(|| NUMBER_LAST.captures(&street).and_then(|found| Some((found.get(2)?, found.get(1)?, true))));
        if let Some((number, street, is_last)) = found.filter(|_| self[Number].is_empty() && !is_numbered) {
            (self[Number], self[Street], self.is_number_last) =
                (number.as_str().to_owned(), street.as_str().to_owned(), is_last);
        }
    }

    /// `own` are the user's abbreviations, which come before the built-in ones.
    pub fn standardise(&mut self, own: &Phrases) {
        self.elements.iter_mut().for_each(|text| *text = squeezed(text));
        let street = proper(&self[Street]);
        let words: Vec<&str> = street.split(' ').collect();
        let is_direction = |word: &&str| ADDRESS_WORDS.standard(word).is_some();
        let end = words.len() - words.iter().rev().take_while(|word| is_direction(word)).count();
        let spelt = |(at, word): (usize, &&str)| {
            // St is a saint at the start, and in E Street, E is the name.
            let kind = STREET_TYPES.standard(word).filter(|_| at > 0 && at + 1 == end && !word.ends_with("ße"));
            let direction = ADDRESS_WORDS.standard(word).filter(|_| words.len() > 2 && (at == 0 || at >= end));
            let joined = word
                .trim_end_matches('.')
                .strip_suffix("str")
                .filter(|name| name.len() > 2)
                .map(|name| format!("{name}straße"));
            own.whole(word.trim_end_matches('.'))
                .or(own.whole(word))
                .or(kind)
                .or(direction)
                .map(str::to_owned)
                .or(joined)
                .unwrap_or((*word).to_owned())
        };
        self[Street] = words.iter().enumerate().map(spelt).collect::<Vec<_>>().join(" ");
        self[Unit] = self[Unit]
            .split(' ')
            .map(|word| UNITS.standard(word).map_or_else(|| word.to_uppercase(), str::to_owned))
            .collect::<Vec<_>>()
            .join(" ");
        self[Number] =
            if self[Number].contains(' ') { self[Number].to_lowercase() } else { self[Number].to_uppercase() };
        for element in [City, Region] {
            let (text, is_code) = (&self[element], element == Region && self[Region].len() <= 3);
            self[element] =
                own.whole(text).map_or_else(|| if is_code { text.to_uppercase() } else { proper(text) }, str::to_owned);
        }
        self[Country] = country(own.whole(&self[Country]).unwrap_or(&self[Country]));
        self[Postcode] = self[Postcode].to_uppercase();
        let code = self[Postcode].replace(' ', "");
        if MIXED.is_match(&code) {
            self[Postcode] = format!("{} {}", &code[..code.len() - 3], &code[code.len() - 3..]);
        }
    }

    pub fn take_city_as_district(&mut self) {
        self.district = std::mem::take(&mut self[City]);
        self[City] = std::mem::take(&mut self[Region]);
    }

    /// On one line.
    pub fn formatted(&self) -> String {
        let joined = |elements: &[Element]| {
            squeezed(&elements.iter().map(|element| &*self[*element]).collect::<Vec<_>>().join(" "))
        };
        let parts: [&[Element]; 5] = match self.is_number_last {
            true => [&[Street, Number], &[Unit], &[Postcode, City], &[Region], &[Country]],
            false => [&[Number, Street], &[Unit], &[City], &[Region, Postcode], &[Country]],
        };
        let [street, unit, rest @ ..] = parts.map(joined);
        [self.extra.clone(), street, unit, self.district.clone()]
            .into_iter()
            .chain(rest)
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// Its two-letter code, if it is known.
pub fn country(name: &str) -> String {
    COUNTRIES
        .standard(&key(name))
        .map_or_else(|| if name.len() <= 3 { name.to_uppercase() } else { proper(name) }, str::to_owned)
}
