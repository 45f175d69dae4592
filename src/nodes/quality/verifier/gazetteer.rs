//! The reference's streets, and how an address stands to them.

use std::ops::RangeInclusive;

use hashbrown::{HashMap, HashSet};

use super::REFERENCE;
use crate::fuzzy::{Index, Measure, Record, Rule, Searcher};
use crate::nodes::prelude::*;
use crate::nodes::support::likeness::different;
use crate::text::lists::{ADDRESS_WORDS, STREET_TYPES};
use crate::text::phrases::Phrases;
use crate::text::postal::Element::{self, *};
use crate::text::postal::{Address, ELEMENTS, key};
use crate::values::format::{grouped, quoted};
use crate::values::groups::Members;

#[derive(Deserialize, JsonSchema)]
pub struct ReferenceColumns {
    /// The reference's streets.
    #[schemars(title = "Street", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named street"))]
    reference_street: Option<ColumnName>,
    /// Its house numbers: such as `12`, `1-99` or `2, 4, 10-20`, or the first of a range. A blank allows any.
    #[schemars(title = "Numbers", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named numbers or number"))]
    reference_numbers: Option<ColumnName>,
    /// The last number of a range, if that has a column of its own.
    #[schemars(title = "Last number", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named last_number"))]
    reference_last_number: Option<ColumnName>,
    /// Its cities.
    #[schemars(title = "City", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named city"))]
    reference_city: Option<ColumnName>,
    /// Its states or counties.
    #[schemars(title = "Region", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named region"))]
    reference_region: Option<ColumnName>,
    /// Its postcodes.
    #[schemars(title = "Postcode", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named postcode"))]
    reference_postcode: Option<ColumnName>,
    /// Its countries.
    #[schemars(title = "Country", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named country"))]
    reference_country: Option<ColumnName>,
}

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

struct Entry {
    /// As the reference spells it, and in standard spelling.
    spelt: Address,
    standard: Address,
    /// With none, any number will do.
    numbers: Vec<Houses>,
}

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

enum Houses {
    Range(RangeInclusive<u64>),
    /// By its key.
    One(String),
}

fn house_number(text: &str) -> Option<u64> {
    text.trim().split(|sign: char| !sign.is_ascii_digit()).next()?.parse().ok()
}

impl Houses {
    fn read(text: &str) -> Option<Self> {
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
fn place_key(element: Element, text: &str) -> String {
    let short = text.split_once('-').filter(|(first, rest)| element == Postcode && first.len() == 5 && rest.len() == 4);
    // D-80331 has its country before it.
    let text = text
        .split_once('-')
        .filter(|(land, _)| element == Postcode && land.len() <= 2 && !land.contains(char::is_numeric))
        .map_or(text, |(_, code)| code);
    key(short.map_or(text, |(first, _)| first)).trim_start_matches('0').to_owned()
}

impl ReferenceColumns {
    fn entries(&self, context: &mut Context, own: &Phrases, home: &str) -> Result<Vec<Entry>, Diagnostic> {
        let Some(table) = context.inputs.contains_key(REFERENCE).then(|| context.table(REFERENCE)).transpose()? else {
            return Ok(Vec::new());
        };
        let wanted = [
            (&self.reference_street, "street"),
            (&self.reference_city, "city"),
            (&self.reference_region, "region"),
            (&self.reference_postcode, "postcode"),
            (&self.reference_country, "country"),
            (&self.reference_numbers, "numbers"),
            (&self.reference_last_number, "last_number"),
        ];
        let fields = wanted.map(|(name, usual)| match name {
            Some(name) => Some(context.column(&table.schema, name, &format!("reference_{usual}"))),
            None => table
                .schema
                .fields()
                .find(|field| key(&field.name).trim_end_matches('s') == key(usual).trim_end_matches('s'))
                .cloned(),
        });
        fields[0].is_none().then(|| context.refuse("reference_street", "Choose the reference's column of streets."));
        (fields[1].is_none() && fields[3].is_none())
            .then(|| context.refuse("reference_postcode", "Choose the reference's column of postcodes, or of cities."));
        if context.has_errors() {
            return Ok(Vec::new());
        }
        let text = |field: &Option<Field>| {
            field.as_ref().map_or(Ok(Values::nulls(Type::TEXT, table.height())), |field| table.values(field)?.shown())
        };
        let columns = fields.iter().map(text).collect::<PolarsResult<Vec<_>>>()?;
        let entry = |row: usize| {
            let cell = |at: usize| columns[at].texts().ok().and_then(|texts| texts.get(row)).unwrap_or_default().trim();
            let mut spelt = Address::default();
            [Street, City, Region, Postcode, Country]
                .into_iter()
                .enumerate()
                .for_each(|(at, element)| spelt[element] = cell(at).to_owned());
            let mut standard = spelt.clone();
            standard.standardise(own);
            standard[Country].is_empty().then(|| home.clone_into(&mut standard[Country]));
            let listed = if cell(6).is_empty() { cell(5).to_owned() } else { format!("{}-{}", cell(5), cell(6)) };
            let Some(numbers) =
                listed.split([',', ';']).filter(|own| !own.trim().is_empty()).map(Houses::read).collect()
            else {
                let message = format!(
                    "Row {} of the reference: {} is no house number, and no range such as 1-99.",
                    grouped(row as u64 + 1),
                    quoted(&listed)
                );
                return Err(Diagnostic::error(message).at("reference_numbers"));
            };
            Ok(Entry { spelt, standard, numbers })
        };
        (0..table.height()).map(entry).collect()
    }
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

/// The share of letters that need no edit, if at least seven in ten do not.
fn spelt_alike(a: &str, b: &str) -> f64 {
    let length = a.chars().count().max(b.chars().count());
    let share = if a == b {
        1.0
    } else if length > 100 {
        0.0
    } else {
        1.0 - strsim::osa_distance(a, b) as f64 / length as f64
    };
    if share >= 0.7 { share } else { 0.0 }
}

/// Another number, direction or sort of street is another street, however alike the two look.
fn streets_likeness(a: &str, b: &str) -> f64 {
    const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";
    let parts = |street: &str| {
        let (mut parts, count) = (<[String; 4]>::default(), street.split(' ').count());
        for (at, word) in street.split(' ').enumerate() {
            let ordinal =
                ORDINALS.split(' ').position(|own| own.eq_ignore_ascii_case(word)).map(|at| (at + 1).to_string());
            let word = ordinal.as_deref().unwrap_or(word);
            let sorts = [
                word.starts_with(|first: char| first.is_ascii_digit()),
                count > 2 && ADDRESS_WORDS.standard(word).is_some(),
                at > 0 && STREET_TYPES.standard(word).is_some(),
                true,
            ];
            let sort = sorts.iter().position(|is_it| *is_it).unwrap_or_default();
            parts[sort] += &if sort == 0 { word.chars().filter(char::is_ascii_digit).collect() } else { key(word) };
        }
        parts
    };
    let ([number, direction, sort, name], other) = (parts(a), parts(b));
    let agree = |a: &str, b: &str| if a == b { 1.0 } else { 0.92 * f64::from(a.is_empty() || b.is_empty()) };
    // Mill is not Hill, and North Main is not Main.
    let is_other = name.chars().next() != other[3].chars().next() || !direction.is_empty() && direction != other[1];
    let name = if is_other { 0.0 } else { spelt_alike(&name, &other[3]) };
    let by_parts = f64::from(number == other[0] && name > 0.0)
        * agree(&direction, &other[1])
        * agree(&sort, &other[2])
        * (1.0 + name)
        / 2.0;
    // "Main Stret" has no sort of street that is known.
    let is_slip = || {
        number == other[0]
            && direction == other[1]
            && sort.is_empty()
            && a.len() < 100
            && strsim::osa_distance(&key(a), &key(b)) == 1
    };
    if key(a) == key(b) {
        1.0
    } else if by_parts == 0.0 && is_slip() {
        0.9
    } else {
        by_parts
    }
}

impl Entry {
    fn score(&self, address: &Address) -> f64 {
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

    fn place(&self) -> [String; 5] {
        [Street, City, Region, Postcode, Country].map(|element| key(&self.standard[element]))
    }

    fn correct(&self, address: &mut Address, score: f64) -> Verdict {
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
