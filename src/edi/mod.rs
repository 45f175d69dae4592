//! X12, EDIFACT and HL7 v2: their syntax and envelopes. What a segment means is left to the user.

mod acknowledge;
mod envelope;
mod path;
mod read;
mod syntax;
mod write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use acknowledge::acknowledgments;
pub use envelope::{Document, Message};
pub use path::{Loop, Path, Selector};
pub use syntax::Delimiters;
pub use write::{Heading, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standard {
    /// ASC X12, with HIPAA's transactions.
    #[schemars(title = "X12")]
    X12,
    /// UN/EDIFACT.
    #[schemars(title = "EDIFACT")]
    Edifact,
    /// HL7 version 2.
    #[schemars(title = "HL7 v2")]
    Hl7,
}

const INTERCHANGE: usize = 0;
const GROUP: usize = 1;
const MESSAGE: usize = 2;

/// The segments around an interchange, a group or a message.
struct Level {
    header: &'static str,
    trailer: &'static str,
    /// The element of the header that numbers it.
    control: u32,
}

impl Standard {
    pub fn name(self) -> &'static str {
        match self {
            Self::X12 => "X12",
            Self::Edifact => "EDIFACT",
            Self::Hl7 => "HL7",
        }
    }

    fn levels(self) -> [Level; 3] {
        let levels = match self {
            Self::X12 => [("ISA", "IEA", 13), ("GS", "GE", 6), ("ST", "SE", 2)],
            Self::Edifact => [("UNB", "UNZ", 5), ("UNG", "UNE", 5), ("UNH", "UNT", 1)],
            Self::Hl7 => [("FHS", "FTS", 11), ("BHS", "BTS", 11), ("MSH", "", 10)],
        };
        levels.map(|(header, trailer, control)| Level { header, trailer, control })
    }

    pub fn opens(self, tag: &str) -> Option<usize> {
        self.levels().iter().position(|level| level.header == tag)
    }

    fn closes(self, tag: &str) -> Option<usize> {
        self.levels().iter().position(|level| level.trailer == tag && !tag.is_empty())
    }

    /// Whether such a segment stands outside any message.
    pub fn is_envelope(self, tag: &str) -> bool {
        self.opens(tag).or(self.closes(tag)).is_some_and(|level| level < MESSAGE) || self == Self::X12 && tag == "TA1"
    }

    /// Whether this element only says what the delimiters are.
    fn declares(self, tag: &str, element: u32) -> bool {
        match self {
            Self::X12 => tag == "ISA" && matches!(element, 11 | 16),
            Self::Edifact => false,
            Self::Hl7 => self.opens(tag).is_some() && element <= 2,
        }
    }
}

pub fn is_tag(tag: &str) -> bool {
    (2..=3).contains(&tag.len()) && tag.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

/// The element, repetition, component and subcomponent, each from 1.
pub type Place = [u32; 4];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub tag: String,
    /// In the order of their places. An empty text is HL7's explicit null.
    pub values: Vec<(Place, String)>,
}

impl Segment {
    /// With these as its elements.
    fn new(tag: &str, elements: &[&str]) -> Self {
        let values = elements.iter().zip(1..).filter(|(text, _)| !text.is_empty());
        Self { tag: tag.to_owned(), values: values.map(|(text, at)| ([at, 1, 1, 1], (*text).to_owned())).collect() }
    }

    fn find(&self, place: Place) -> Result<usize, usize> {
        self.values.binary_search_by_key(&place, |(own, _)| *own)
    }

    fn at(&self, place: Place) -> Option<&str> {
        self.find(place).ok().map(|at| &*self.values[at].1)
    }

    /// Empty if there is none.
    fn part(&self, element: u32, component: u32) -> &str {
        self.at([element, 1, component, 1]).unwrap_or_default()
    }

    fn get(&self, element: u32) -> &str {
        self.part(element, 1)
    }

    fn set(&mut self, element: u32, component: u32, text: &str) {
        let place = [element, 1, component, 1];
        self.values.retain(|(own, _)| *own != place);
        let at = self.values.partition_point(|(own, _)| *own < place);
        self.values.splice(at..at, (!text.is_empty()).then(|| (place, text.to_owned())));
    }

    /// With whole elements of another segment, each from one number to another.
    fn taking(mut self, other: &Self, moves: &[(u32, u32)]) -> Self {
        for (from, to) in moves {
            let values = other.values.iter().filter(|(place, _)| place[0] == *from);
            self.values.extend(
                values.map(|([_, repetition, part, least], text)| ([*to, *repetition, *part, *least], text.clone())),
            );
        }
        self.values.sort();
        self
    }
}
