//! How alike two texts are, and finding the most alike among many without trying them all.
//!
//! A text is cut into words, which a lexicon weighs by their rarity. A score pairs off the words of
//! two texts, and adds how many groups of letters they share. The [`Index`] leads from words, near words and pairs of
//! words to the few records that are worth scoring.

mod alignment;
mod candidates;
pub mod clusters;
mod column;
mod index;
mod lexicon;
mod lists;
mod measure;
mod scorer;
mod search;
mod word;
mod words;

pub use column::{Numerals, Rule};
pub use index::{Evidence, Index, Record};
pub use measure::Measure;
pub use search::{Found, Searcher, confidences};
pub use words::{DELIMITERS, Splitting};
