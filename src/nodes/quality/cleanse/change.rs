//! What one step does to one text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::nodes::prelude::*;
use crate::nodes::support::finding::Finder;
use crate::text::casing;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Removes spaces at both ends, and makes one space of each run of white space.
    #[schemars(title = "Tidy spaces")]
    Spaces,
    /// Removes spaces at both ends.
    Trim,
    /// Removes spaces at the start.
    TrimStart,
    /// Removes spaces at the end.
    TrimEnd,
    /// CAPITALS.
    #[schemars(title = "UPPER CASE")]
    Upper,
    /// small letters.
    #[schemars(title = "lower case")]
    Lower,
    /// A Capital For Each Word.
    #[schemars(title = "Title Case")]
    Title,
    /// A capital for each sentence.
    #[schemars(title = "Sentence case")]
    Sentence,
    /// Capitals become small letters, and small letters capitals.
    #[schemars(title = "Toggle case")]
    Toggle,
    /// Removes what it finds. If nothing is left, the value is NULL.
    Remove,
    /// Replaces what it finds.
    Replace,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Every match counts.
    #[default]
    Anywhere,
    /// Only a match at the start.
    #[schemars(title = "At the start")]
    Start,
    /// Only a match at the end.
    #[schemars(title = "At the end")]
    End,
    /// Only a match that is the whole value.
    #[schemars(title = "The whole value")]
    Whole,
}

static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(\$|[0-9])").expect("the pattern is valid"));

/// A step, ready to run.
pub struct Change {
    pub action: Action,
    pub finder: Option<Finder>,
    pub with: Option<String>,
    pub scope: Scope,
    pub keep_capitals: bool,
}

impl Change {
    pub fn apply(&self, text: &str) -> Option<String> {
        let recased = match self.action {
            Action::Spaces => return Some(casing::squeezed(text)),
            Action::Trim => return Some(text.trim().to_owned()),
            Action::TrimStart => return Some(text.trim_start().to_owned()),
            Action::TrimEnd => return Some(text.trim_end().to_owned()),
            Action::Remove | Action::Replace => return self.replaced(self.finder.as_ref()?, text),
            Action::Upper => text.to_uppercase(),
            Action::Lower => text.to_lowercase(),
            Action::Title => casing::title(text),
            Action::Sentence => casing::sentence(text),
            Action::Toggle => casing::toggled(text),
        };
        let words = text.split_inclusive(char::is_whitespace).zip(recased.split_inclusive(char::is_whitespace));
        Some(
            words.map(|(old, new)| if self.keep_capitals && casing::is_in_capitals(old) { old } else { new }).collect(),
        )
    }

    fn matches<'a>(&self, finder: &'a Finder, text: &'a str) -> Vec<(Range<usize>, &'a str)> {
        let inner = text.len() - text.trim_start().len()..text.trim_end().len();
        let mut all = match (self.scope, finder) {
            (Scope::Whole, _) => {
                return finder
                    .whole(text.trim())
                    .filter(|_| !inner.is_empty())
                    .map(|valid| (inner, valid))
                    .into_iter()
                    .collect();
            }
            (Scope::End, Finder::Phrases(phrases)) => phrases.each(text).collect(),
            (Scope::End, Finder::Pattern { at_end, .. }) => {
                let found = at_end.find(text).or_else(|| at_end.find(text.trim_end()));
                found.map(|found| (found.range(), found.as_str())).into_iter().collect()
            }
            _ => finder.each(text),
        };
        all.retain(|(span, _)| match self.scope {
            Scope::Start => span.start <= inner.start,
            Scope::End => span.end >= inner.end,
            _ => true,
        });
        all.truncate(if self.scope == Scope::Anywhere { usize::MAX } else { 1 });
        all
    }

    fn replaced(&self, finder: &Finder, text: &str) -> Option<String> {
        let (matches, mut result, mut end) = (self.matches(finder, text), String::new(), 0);
        for (span, valid) in &matches {
            result += &text[end.min(span.start)..span.start];
            end = span.end;
            match (self.action, &self.with, finder) {
                // A word takes one of its spaces with it.
                (Action::Remove, ..)
                    if text[end..].starts_with(' ') && (result.is_empty() || result.ends_with(' ')) =>
                {
                    end += 1
                }
                (Action::Remove, ..) if end == text.len() && result.ends_with(' ') => drop(result.pop()),
                (Action::Remove, ..) => {}
                (_, Some(with), Finder::Pattern { anywhere, whole, .. })
                    if anywhere.captures_len() > 1 || with.contains("$0") =>
                {
                    let found =
                        anywhere.captures_at(text, span.start).filter(|found| found.get_match().range() == *span);
                    let found = found.or_else(|| whole.captures(valid))?;
                    let group = |own: &Captures| {
                        own[1].parse().map_or("$", |group| found.get(group).map_or("", |group| group.as_str()))
                    };
                    result += &GROUP.replace_all(with, group);
                }
                (_, with, _) => result += with.as_deref().unwrap_or(valid),
            }
        }
        result += &text[end..];
        Some(result).filter(|result| matches.is_empty() || self.action == Action::Replace || !result.trim().is_empty())
    }
}
