//! XML. An element that repeats is a row, and its attributes and children are the columns.

mod element;
mod events;
mod outline;
mod read;
mod write;

pub use element::Element;
pub use events::{Event, Tag, walk};
pub use read::{declared_encoding, tape};
pub use write::{Writer, escaped};

/// In nested values, these mark an attribute, and the text of an element that has more than text.
const ATTRIBUTE: char = '@';
const TEXT: &str = "#text";
