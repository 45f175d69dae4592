//! Rows out of trees and trees out of rows, for the hierarchy kinds and those that call services.

mod harvest;
mod layout;
mod levels;
mod nesting;
mod sample;
mod splitter;
mod splitting;

use schemars::JsonSchema;
use serde::Deserialize;

pub use harvest::Harvest;
pub use layout::{Placed, Slot, Source};
pub use levels::{Level, Levels, Pick, Survey};
pub use nesting::{CHILDREN, INPUTS, Nest, Nesting};
pub use sample::{Sample, Sampler};
pub use splitter::{Reader, Visit};
pub use splitting::Splitting;

use super::settings::TypeName;
use crate::formats::tree::{Document, Path};
use crate::nodes::Context;
use crate::values::{Fault, code};

/// The generated keys: a row's number from 1, that of its parent, and its place in its list from 0.
pub const KEYS: [&str; 3] = ["_id", "_parent_id", "_index"];

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["path"]))]
pub struct PickedColumn {
    /// Where the value is, from the row: `name`, `address.city`, `@id`, `tags[0]`, or `^.no` for the object around it.
    pub path: String,
    /// The column's name. If this is not set, it is the path.
    #[schemars(extend("placeholder" = "As the path"))]
    name: Option<String>,
    /// The type to read it as. A value that does not fit is a row error.
    #[serde(rename = "type")]
    kind: Option<TypeName>,
}

/// One that cannot be read is reported, and stands in as the item itself.
pub fn path(context: &mut Context, text: &str, property: &str) -> Path {
    Path::parse(text).unwrap_or_else(|why| {
        context.refuse(property, why);
        Path::default()
    })
}

/// `what` is its name in a message.
pub fn document(text: &str, what: &str) -> Result<Document, Fault> {
    Document::parse(text).map_err(|why| Fault::new(code::MALFORMED_ROW, format!("{what} cannot be read: {why}")))
}
