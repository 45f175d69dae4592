//! XML. An element that repeats is a row, and its attributes and children are the columns.

mod element;
mod events;
mod namesakes;
mod outline;
mod read;
mod tree;
mod write;

pub use element::Element;
pub use events::{Event, Tag, walk};
pub use read::{Wanted, declared_encoding, encoding_in, tape, unescaped};
pub use tree::{document, without_prefix, written};
pub use write::{Writer, cannot_hold, escaped};

/// In nested values, these mark an attribute, and the text of an element that has more than text.
const ATTRIBUTE: char = '@';
pub const TEXT: &str = "#text";

/// An attribute of Flumen's own, for what elements alone cannot say of a nested value. It holds some of these words:
/// `entry` for the only entry of a list, `empty` for a list with none, `list` for an entry that is a list itself,
/// `struct` for one with no fields, and `text` for what looks like a number.
const HINT: &str = "flumen:is";

/// Whether JSON would take the text for a number, true or false.
fn is_literal(text: &str) -> bool {
    let is_number = text.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        && !text.contains(['e', 'E', ' ', '\n', '\r', '\t']);
    matches!(text, "true" | "false")
        || is_number && text.len() < 60 && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}
