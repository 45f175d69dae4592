//! JSON and JSON lines. Numbers stay the text that they are in the file, so no digit is lost.

mod objects;
mod read;
mod shape;
mod walk;
mod write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use objects::{Members, Objects};
pub use read::{Wanted, complaint, tape};
pub use shape::Shape;
pub use write::{file, objects, push_value};

pub const EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// One document, usually an array of objects.
    Document,
    /// One object on each line.
    #[schemars(title = "JSON lines")]
    Lines,
}

impl Layout {
    pub fn by_name(path: &str) -> Option<Self> {
        ["jsonl", "ndjson"].contains(&&*super::listing::extension_of(path)).then_some(Self::Lines)
    }
}
