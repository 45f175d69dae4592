//! Finds the reference's rows that an address may mean.

use hashbrown::{HashMap, HashSet};

use super::entry::{Entry, Status, Verdict, place_key};
use super::reference::ReferenceColumns;
use crate::fuzzy::{Index, Measure, Record, Rule, Searcher};
use crate::nodes::prelude::*;
use crate::nodes::support::likeness::different;
use crate::text::phrases::Phrases;
use crate::text::postal::Address;
use crate::text::postal::Element::{self, *};
use crate::text::streets::spelt_alike;
use crate::values::groups::Members;

/// The different streets of each postcode, or of each city.
struct Directory {
    element: Element,
    places: HashMap<String, u32>,
    streets: Index,
    entries: Members,
}

pub struct Gazetteer {
    entries: Vec<Entry>,
    directories: [Directory; 2],
    /// The keys of the cities, to find a misspelt one.
    cities: (Vec<String>, Index),
    countries: HashSet<String>,
    home: String,
    least: f64,
}

impl Directory {
    fn new(element: Element, entries: &[Entry]) -> Self {
        let mut places = HashMap::new();
        let each = entries.iter().map(|entry| {
            let next = places.len() as u32;
            Record {
                block: *places.entry(place_key(element, &entry.standard[element])).or_insert(next),
                texts: vec![Some(&entry.standard[Street])],
            }
        });
        let (streets, of_entry) = different(each.collect(), |_| false);
        places.remove("");
        Self {
            element,
            places,
            entries: Members::new(&of_entry, streets.len()),
            streets: Index::new(&[Rule::new(Measure::Address, 1.0)], &streets),
        }
    }
}

impl Gazetteer {
    pub fn new(
        context: &mut Context,
        columns: &ReferenceColumns,
        own: &Phrases,
        home: String,
        least: f32,
    ) -> Result<Self, Diagnostic> {
        let entries = columns.entries(context, own, &home)?;
        let directories = [Postcode, City].map(|element| Directory::new(element, &entries));
        let mut cities: Vec<String> = directories[1].places.keys().cloned().collect();
        cities.sort_unstable();
        let records: Vec<Record> = cities.iter().map(|city| Record { block: 0, texts: vec![Some(city)] }).collect();
        let index = Index::new(&[Rule::new(Measure::Fuzzy, 1.0)], &records);
        let countries = entries.iter().map(|entry| entry.standard[Country].clone()).collect();
        Ok(Self {
            entries,
            directories,
            cities: (cities, index),
            countries,
            home,
            least: (f64::from(least) * 1e4).round() / 1e4,
        })
    }

    /// Judges one standardised address after another, and corrects those that it is sure of.
    pub fn judge(&self) -> impl FnMut(&mut Address) -> Verdict {
        const LEVEL: f64 = 0.02;
        let mut searchers = self.directories.each_ref().map(|directory| Searcher::new(&directory.streets, false));
        let mut cities = Searcher::new(&self.cities.1, false);
        move |address| {
            // What seemed a city and its region may be a district and its city.
            let is_city = |name: &str| self.directories[1].places.contains_key(&place_key(City, name));
            if is_city(&address[Region]) && !is_city(&address[City]) {
                address.take_city_as_district();
            }
            let mut asked = address.clone();
            asked[Country].is_empty().then(|| asked[Country].clone_from(&self.home));
            let is_covered =
                asked[Country].is_empty() || self.countries.contains(&asked[Country]) || self.countries.contains("");
            if self.entries.is_empty() || !is_covered || address.formatted().is_empty() {
                return Verdict::default();
            }
            let mut scored = Vec::<(f64, &Entry)>::new();
            for (directory, searcher) in self.directories.iter().zip(&mut searchers) {
                let mut places = vec![place_key(directory.element, &asked[directory.element])];
                if directory.element == City && !directory.places.contains_key(&places[0]) {
                    let near = cities.ask(&Record { block: 0, texts: vec![Some(&places[0])] }).best(3);
                    let near = near.iter().map(|found| &self.cities.0[found.record as usize]);
                    places = near.filter(|city| spelt_alike(city, &places[0]) > 0.0).cloned().collect();
                }
                for block in places.iter().filter_map(|place| directory.places.get(place)) {
                    let streets = searcher.ask(&Record { block: *block, texts: vec![Some(&asked[Street])] }).best(1);
                    let entries = streets.iter().flat_map(|found| directory.entries.of(found.record as usize));
                    scored.extend(
                        entries.map(|entry| &self.entries[*entry as usize]).map(|entry| (entry.score(&asked), entry)),
                    );
                }
                if scored.iter().any(|(score, _)| *score == 1.0) {
                    break;
                }
            }
            scored.retain(|(score, _)| *score > 0.0);
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            let Some(&(score, best)) = scored.first().filter(|(score, _)| *score >= self.least) else {
                return Verdict {
                    status: Status::NotFound,
                    score: Some(scored.first().map_or(0.0, |best| best.0)),
                    ..Verdict::default()
                };
            };
            match scored
                .iter()
                .take_while(|(own, _)| own + LEVEL >= score)
                .any(|(_, rival)| rival.place() != best.place())
            {
                true => Verdict { status: Status::Ambiguous, score: Some(score), ..Verdict::default() },
                false => {
                    if !best.spelt[Country].is_empty() {
                        address[Country].clone_from(&asked[Country]);
                    }
                    best.correct(address, score)
                }
            }
        }
    }
}
