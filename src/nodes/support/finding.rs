//! What a step looks for in a text: listed values, a dictionary, a pattern, or a built-in shape.

use std::ops::Range;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::column_set::regular_expression;
use super::dictionaries::Dictionary;
use super::settings::Literal;
use crate::diagnostic::Diagnostic;
use crate::nodes::Context;
use crate::text::phrases::Phrases;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Find {
    /// The words or phrases in `values`.
    #[default]
    #[schemars(title = "Listed values")]
    Values,
    /// The valid values of a dictionary, and their variants.
    Dictionary,
    /// What a regular expression matches.
    Pattern,
    /// The letters or signs in `characters`.
    Characters,
    /// Letters, also with an apostrophe or a hyphen between them.
    Word,
    /// Digits, also with a sign and with marks between them.
    Number,
    /// An e-mail address.
    #[schemars(title = "E-mail")]
    Email,
    /// An address that starts with a scheme or with www.
    #[schemars(title = "URL")]
    Url,
    /// A number that starts with +, has ten digits or more from a 0, or has groups of 3, 3 and 4 digits.
    Phone,
    /// Three numbers in the shape of a date. Whether that day exists is not checked.
    Date,
}

impl Find {
    /// In the order in which they are told apart.
    pub const SHAPES: [(Self, &str); 6] = [
        (Self::Email, r"[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+"),
        (Self::Url, r"(?i:[a-z][a-z0-9+.-]*://|www\.)\S*[\w/=#-]"),
        (Self::Date, r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"),
        (
            Self::Phone,
            r"\+[0-9](?:[ .()-]{0,2}[0-9]){6,14}|\(?\b0[0-9](?:[ .()-]{0,2}[0-9]){8,12}\b|(?:\([0-9]{3}\) ?|\b[0-9]{3}[ .-])[0-9]{3}[ .-][0-9]{4}\b",
        ),
        (Self::Number, r"[+-]?(?:[0-9]+(?:[.,][0-9]+)*|\B\.[0-9]+)"),
        (Self::Word, r"[\p{L}\p{M}]+(?:['’-][\p{L}\p{M}]+)*"),
    ];
}

/// It stands beside a property `find`.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Finding {
    /// The words or phrases to find.
    #[serde(default)]
    #[schemars(extend("when" = ["find", "values"]))]
    values: Vec<Literal>,
    #[serde(flatten)]
    dictionary: Dictionary,
    /// The regular expression to find.
    #[schemars(extend("vendor" = ["Regular Expression"], "own_line" = true, "when" = ["find", "pattern"], "placeholder" = "Such as [A-Z]{2}\\d+"))]
    pattern: Option<String>,
    /// The letters or signs to find, with nothing between them.
    #[schemars(extend("vendor" = ["Character Set"], "own_line" = true, "when" = ["find", "characters"], "placeholder" = "Such as #*!"))]
    characters: Option<String>,
    /// Listed values and dictionaries match only in their own letter case.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Case Sensitive"], "advanced" = true, "when" = ["find", "values", "dictionary"]))]
    match_case: bool,
}

pub enum Finder {
    Phrases(Phrases),
    Pattern { anywhere: Regex, whole: Regex, at_end: Regex },
}

impl Finding {
    /// `property` is the path of its record. See [`Dictionary::phrases`] for `replaces`.
    pub fn finder(
        &self,
        context: &mut Context,
        find: Find,
        replaces: bool,
        property: &str,
    ) -> Result<Finder, Diagnostic> {
        let mut phrases = Phrases::new(self.match_case);
        let (name, pattern) = match find {
            Find::Dictionary => {
                return self
                    .dictionary
                    .phrases(context, self.match_case, replaces, &format!("{property}.dictionary"))
                    .map(Finder::Phrases);
            }
            Find::Values if self.values.iter().filter(|value| phrases.add(value, value).is_some()).count() > 0 => {
                return Ok(Finder::Phrases(phrases));
            }
            Find::Values => ("values", None),
            Find::Pattern => ("pattern", self.pattern.clone()),
            Find::Characters => {
                let escaped = |set: &String| {
                    format!("[{}]+", set.chars().map(|sign| format!("\\x{{{:x}}}", sign as u32)).collect::<String>())
                };
                ("characters", self.characters.as_ref().filter(|set| !set.is_empty()).map(escaped))
            }
            shape => ("find", Find::SHAPES.iter().find(|known| known.0 == shape).map(|known| known.1.to_owned())),
        };
        let property = format!("{property}.{name}");
        let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else {
            context.refuse(&property, format!("Fill in the {name} to find, or choose something else in \"find\"."));
            return Ok(Finder::Phrases(phrases));
        };
        let anywhere = regular_expression(context, &pattern, &property);
        let mut anchored = |start: &str| {
            anywhere.as_ref().and_then(|_| regular_expression(context, &format!(r"{start}(?:{pattern})\z"), &property))
        };
        let all = anchored(r"\A").zip(anchored("")).zip(anywhere);
        Ok(all.map_or(Finder::Phrases(phrases), |((whole, at_end), anywhere)| Finder::Pattern {
            anywhere,
            whole,
            at_end,
        }))
    }
}

/// The most tokens that one match of a pattern spans.
const MOST_TOKENS: usize = 8;
const OUTER_SIGNS: [char; 12] = ['.', ',', ';', ':', '!', '?', '(', ')', '"', '\'', '[', ']'];

/// Where the words of a text lie. White space parts them, unless the delimiters have no space.
pub fn tokens(text: &str, delimiters: &str) -> Vec<Range<usize>> {
    let has_space = delimiters.contains(' ');
    let parts = text.split(|sign: char| delimiters.contains(sign) || has_space && sign.is_whitespace());
    let places = parts
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .map(|part| (part.as_ptr().addr() - text.as_ptr().addr(), part.len()));
    places.map(|(start, length)| start..start + length).collect()
}

/// Some tokens that a finder has matched, and where the match lies. Punctuation around them is not part of it.
pub struct Run {
    pub tokens: Range<usize>,
    pub span: Range<usize>,
}

impl Finder {
    /// What all of this text stands for, if it is a match.
    pub fn whole<'a>(&'a self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Phrases(phrases) => phrases.whole(text),
            Self::Pattern { whole, .. } => whole.is_match(text).then_some(text),
        }
    }

    /// The matches, from the left and without overlap, each with what it stands for.
    pub fn each<'a>(&'a self, text: &'a str) -> Vec<(Range<usize>, &'a str)> {
        match self {
            Self::Phrases(phrases) => {
                let mut end = 0;
                phrases.each(text).filter(|(span, _)| (span.start >= end).then(|| end = span.end).is_some()).collect()
            }
            Self::Pattern { anywhere, .. } => {
                anywhere.find_iter(text).map(|found| (found.range(), found.as_str())).collect()
            }
        }
    }

    /// The matches among the tokens that `are_free`, the longest first from the left. Those are then no longer free.
    pub fn take_runs(&self, text: &str, tokens: &[Range<usize>], are_free: &mut [bool]) -> Vec<Run> {
        let most = if let Self::Phrases(phrases) = self { phrases.longest.div_ceil(2) } else { MOST_TOKENS };
        let mut runs = Vec::new();
        for first in 0..tokens.len() {
            let free = are_free[first..].iter().take(most).take_while(|is_free| **is_free).count();
            let found = (first + 1..=first + free).rev().find_map(|end| {
                let all = tokens[first].start..tokens[end - 1].end;
                let short = all.start..all.start + text[all.clone()].trim_end_matches(OUTER_SIGNS).len();
                let bare = short.end - text[short.clone()].trim_start_matches(OUTER_SIGNS).len()..short.end;
                let span = [all, short, bare]
                    .into_iter()
                    .find(|span| !span.is_empty() && self.whole(&text[span.clone()]).is_some())?;
                Some(Run { tokens: first..end, span })
            });
            found.iter().for_each(|run| are_free[run.tokens.clone()].fill(false));
            runs.extend(found);
        }
        runs
    }
}
