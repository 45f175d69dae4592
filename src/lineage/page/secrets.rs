//! A package only names its secrets. These catch one that was typed into it all the same.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::values::pattern;

pub const HIDDEN: &str = "(hidden)";
const WORDS: &str = "password|passwd|passphrase|pwd|secret|token|authorization|cookie|credentials?|signature\
                     |(?:api|access|account|private|subscription)[-_ ]?key";

pub fn names_secret(name: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!("(?i)(?:{WORDS})(?:$|[^a-z])|[-_](?:pass|pw|auth)$")));
    NAME.is_match(name) && !name.ends_with("_env") && !name.ends_with("_url")
}

/// Without the password of a URL, and what follows the name of a secret.
pub fn hidden_in(text: &str) -> Cow<'_, str> {
    static PLACES: LazyLock<Regex> = LazyLock::new(|| {
        let before = format!(
            r#"(?:{WORDS})["']?\s*[=:]\s*(?:bearer\s+|basic\s+)?|--(?:{WORDS})\s+|\bbearer\s+|\bidentified\s+by\s+|[?&](?:key|sig)="#
        );
        pattern(&format!(
            r#"(?i)(://[^/\s:@]*:)[^/\s]*(@)|(\bpassword\s+)'[^']*'|({before})(?:"[^"]*"|'[^']*'|\{{[^}}]*\}}+|[^\s;&"'=][^\s;&"']*)"#
        ))
    });
    PLACES.replace_all(text, format!("${{1}}${{3}}${{4}}{HIDDEN}${{2}}"))
}

/// The value that goes by a name.
pub fn shown<'a>(name: &str, value: &'a str) -> Cow<'a, str> {
    if names_secret(name) && !value.is_empty() { HIDDEN.into() } else { hidden_in(value) }
}
