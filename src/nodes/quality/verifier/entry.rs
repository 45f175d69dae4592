//! One row of the reference: how well an address fits it, and what it makes of that address.

use std::ops::RangeInclusive;

use crate::text::postal::Element::{self, *};
use crate::text::postal::{Address, ELEMENTS, key};
use crate::text::streets::{spelt_alike, streets_likeness};

#[derive(Clone, Copy, Debug, Default)]
pub enum Status {
    Verified,
    Corrected,
    Ambiguous,
    NotFound,
    #[default]
    NotChecked,
}

#[derive(Default)]
pub struct Verdict {
    pub status: Status,
    pub changed: Vec<&'static str>,
    pub checked: Vec<&'static str>,
    pub score: Option<f64>,
}

pub struct Entry {
    /// As the reference spells it, and in standard spelling.
    pub spelt: Address,
    pub standard: Address,
    /// With none, any number will do.
    pub numbers: Vec<Houses>,
}

pub enum Houses {
    Range(RangeInclusive<u64>),
    /// By its key.
    One(String),
}

fn house_number(text: &str) -> Option<u64> {
    text.trim().split(|sign: char| !sign.is_ascii_digit()).next()?.parse().ok()
}

impl Houses {
    pub fn read(text: &str) -> Option<Self> {
        match text.split_once(['-', '–']) {
            Some((first, last)) => house_number(first)
                .zip(house_number(last))
                .map(|(first, last)| Self::Range(first.min(last)..=first.max(last))),
            None => house_number(text).map(|_| Self::One(key(text))),
        }
    }

    /// Both ends of 12-14 must be there, and 5/100 is a flat of house 100.
    fn have(&self, number: &str) -> bool {
        let house = number.rsplit('/').next().unwrap_or(number);
        match self {
            Self::Range(range) => house.split('-').all(|end| house_number(end).is_some_and(|end| range.contains(&end))),
            Self::One(own) => *own == key(house) || *own == key(number),
        }
    }
}

/// A postcode keeps its zeros only in a column of text, and an American one may have four more digits.
pub fn place_key(element: Element, text: &str) -> String {
    let short = text.split_once('-').filter(|(first, rest)| element == Postcode && first.len() == 5 && rest.len() == 4);
    // D-80331 has its country before it.
    let text = text
        .split_once('-')
        .filter(|(land, _)| element == Postcode && land.len() <= 2 && !land.contains(char::is_numeric))
        .map_or(text, |(_, code)| code);
    key(short.map_or(text, |(first, _)| first)).trim_start_matches('0').to_owned()
}

impl Entry {
    pub fn score(&self, address: &Address) -> f64 {
        let differ = |element| {
            !address[element].is_empty()
                && !self.standard[element].is_empty()
                && place_key(element, &address[element]) != place_key(element, &self.standard[element])
        };
        let has_number = self.numbers.is_empty() || self.numbers.iter().any(|houses| houses.have(&address[Number]));
        let street = if has_number && !differ(Country) {
            streets_likeness(&address[Street], &self.standard[Street])
        } else {
            0.0
        };
        let (mut sum, mut weights) = (0.7 * street, 0.7);
        for element in [City, Postcode]
            .into_iter()
            .filter(|element| !address[*element].is_empty() && !self.standard[*element].is_empty())
        {
            let [own, other] = [address, &self.standard].map(|address| place_key(element, &address[element]));
            sum += 0.15 * if element == City { spelt_alike(&own, &other) } else { f64::from(own == other) };
            weights += 0.15;
        }
        // Two regions can each have a city of one name, and only a postcode outweighs the region.
        let has_code = !address[Postcode].is_empty() && !self.standard[Postcode].is_empty() && !differ(Postcode);
        let elsewhere = if differ(Region) && !has_code { 0.8 } else { 1.0 };
        if street > 0.0 { (sum / weights * elsewhere * 1e4).round() / 1e4 } else { 0.0 }
    }

    pub fn place(&self) -> [String; 5] {
        [Street, City, Region, Postcode, Country].map(|element| key(&self.standard[element]))
    }

    pub fn correct(&self, address: &mut Address, score: f64) -> Verdict {
        let mut verdict = Verdict {
            score: Some(score),
            checked: self.numbers.iter().take(1).map(|_| "Number").collect(),
            ..Verdict::default()
        };
        for (element, name) in ELEMENTS.into_iter().filter(|(element, _)| !self.spelt[*element].is_empty()) {
            let is_same = place_key(element, &address[element]) == place_key(element, &self.standard[element]);
            verdict.checked.push(name);
            verdict.changed.extend((!is_same).then_some(name));
            if element != Postcode || !is_same || address[Postcode].len() <= self.spelt[Postcode].len() {
                address[element].clone_from(if matches!(element, Country | Postcode) {
                    &self.standard[element]
                } else {
                    &self.spelt[element]
                });
            }
        }
        Verdict { status: if verdict.changed.is_empty() { Status::Verified } else { Status::Corrected }, ..verdict }
    }
}
