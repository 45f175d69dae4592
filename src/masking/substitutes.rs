//! The built-in lists of made-up values.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum List {
    /// About 150 first names.
    FirstNames,
    /// About 150 family names.
    LastNames,
    /// Each first name with each family name.
    FullNames,
    /// About 90 cities.
    Cities,
    /// 50,000 streets with a number.
    Streets,
    /// About 4,500 companies.
    Companies,
}

macro_rules! words {
    ($file:literal) => {
        include_str!(concat!("../../assets/substitutes/", $file, ".txt"))
            .split_whitespace()
            .map(str::to_owned)
            .collect()
    };
}

fn combined(firsts: Vec<String>, seconds: Vec<String>) -> Vec<String> {
    firsts.iter().flat_map(|first| seconds.iter().map(move |second| format!("{first} {second}"))).collect()
}

impl List {
    pub fn values(self) -> Vec<String> {
        match self {
            Self::FirstNames => words!("first-names"),
            Self::LastNames => words!("last-names"),
            Self::FullNames => combined(words!("first-names"), words!("last-names")),
            Self::Cities => words!("cities"),
            Self::Streets => {
                let streets =
                    combined(words!("places"), ["Street", "Road", "Lane", "Avenue", "Close"].map(str::to_owned).into());
                combined((1..=200).map(|number: u32| number.to_string()).collect(), streets)
            }
            Self::Companies => combined(words!("last-names"), words!("trades")),
        }
    }
}
