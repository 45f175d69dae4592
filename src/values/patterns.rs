//! The regular expressions that are written in the code.

use regex::Regex;

/// Never for a user's text, since a pattern that is not valid panics.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
