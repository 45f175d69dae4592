//! Patterns for lines of no known layout, from the sorts of token that they have in common.

use std::sync::LazyLock;

use regex::Regex;

use crate::nodes::prelude::*;
use crate::spelling::free_name;

const MOST_PATTERNS: usize = 4;
const MOST_TOKENS: usize = 40;

/// How a token is told, the grok pattern for it with `@` for its name, and that name.
const SORTS: [[&str; 3]; 11] = [
    [r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?", "%{TIMESTAMP_ISO8601:@}", "time"],
    [r"\[\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?\]", r"\[%{TIMESTAMP_ISO8601:@}\]", "time"],
    [r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d\d? \d\d:\d\d:\d\d", "%{SYSLOGTIMESTAMP:@}", "time"],
    [r"TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|SEVERE|CRITICAL", "%{LOGLEVEL:@}", "level"],
    [r"\d{1,3}(\.\d{1,3}){3}", "%{IP:@}", "ip"],
    [r"-?\d+", "%{INT:@}", "number"],
    [r"-?\d+\.\d+", "%{NUMBER:@}", "number"],
    [r"\[[^\]]*\]", r"\[(?<@>[^\]]*)\]", "label"],
    [r#""[^"]*""#, r#""(?<@>[^"]*)""#, "text"],
    [r"[A-Za-z_]\w*=\S+", "%{NOTSPACE:@}", "word"],
    [r"\S+", "%{NOTSPACE:@}", "word"],
];
const TIMES: usize = 3;
const LEVEL: usize = 3;
const WHOLE: usize = 5;
const NUMBER: usize = 6;
const PAIR: usize = 9;
const WORD: usize = 10;

/// Each with its sort.
fn tokens(line: &str) -> Vec<(usize, &str)> {
    static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        SORTS.iter().filter_map(|[form, ..]| Regex::new(&format!(r"^({form})(\s+|$)")).ok()).collect()
    });
    let (mut tokens, mut rest) = (Vec::new(), line.trim());
    while let Some((sort, found)) = FORMS.iter().enumerate().find_map(|(sort, form)| Some((sort, form.find(rest)?))) {
        tokens.push((sort, found.as_str().trim_end()));
        rest = if tokens.len() > MOST_TOKENS { "" } else { &rest[found.end()..] };
    }
    tokens
}

/// The pattern of the time that a line starts with.
pub fn starts_with_time(line: &str) -> Option<String> {
    let sort =
        tokens(line).first().map(|(sort, _)| *sort).filter(|sort| *sort < TIMES && !line.starts_with([' ', '\t']))?;
    Some(SORTS[sort][1].replace(":@", ""))
}

pub fn has_level_second(line: &str) -> bool {
    tokens(line).get(1).is_some_and(|(sort, _)| *sort == LEVEL)
}

/// The pattern for the tokens at one place of all lines, the name of its column, and whether it is more than any word.
fn part(tokens: &[(usize, &str)]) -> Option<(String, String, bool)> {
    let ((first, text), all) =
        (tokens[0], |test: &dyn Fn(usize, &str) -> bool| tokens.iter().all(|(sort, own)| test(*sort, own)));
    let key = text.split('=').next().unwrap_or_default();
    let sort = match first {
        _ if all(&|_, own| own == text) && !text.contains(char::is_alphanumeric) => {
            return Some((regex::escape(text).replace(r"\-", "-"), String::new(), true));
        }
        PAIR if all(&|sort, own| sort == PAIR && own.split('=').next() == Some(key)) => {
            return Some((format!("{key}={}", SORTS[PAIR][1]), key.to_owned(), true));
        }
        _ if all(&|sort, _| sort == first) => first,
        _ if all(&|sort, _| matches!(sort, WHOLE | NUMBER)) => NUMBER,
        _ if all(&|_, own| !own.contains(char::is_whitespace)) => WORD,
        _ => return None,
    };
    Some((SORTS[sort][1].to_owned(), SORTS[sort][2].to_owned(), sort < PAIR))
}

/// Words after the last telling token are a message, unless every line has the same few.
fn pattern(lines: &[Vec<(usize, &str)>], goes_on: bool, is_indented: bool) -> String {
    let place = |at: usize| part(&lines.iter().map(|line| line.get(at).copied()).collect::<Option<Vec<_>>>()?);
    let mut parts: Vec<_> = (0..MOST_TOKENS).map_while(place).collect();
    let telling = parts.iter().rposition(|(.., is_telling)| *is_telling).map_or(0, |at| at + 1);
    let is_whole = !goes_on
        && lines.iter().all(|line| line.len() == parts.len())
        && (parts.len() <= telling + 1 || telling == 0 && lines.len() > 2);
    if !is_whole {
        // A number in a sentence is a part of it.
        let prose = parts.windows(3).position(|three| three.iter().all(|(.., is_telling)| !is_telling));
        parts.truncate(prose.unwrap_or(telling).min(telling));
    }
    let mut names = vec!["message".to_owned()];
    let named = parts.iter().map(|(pattern, name, _)| match name.is_empty() {
        true => pattern.clone(),
        false => {
            let name = free_name(name, |own| names.iter().any(|known| known == own));
            names.push(name.clone());
            pattern.replace('@', &name)
        }
    });
    let start = if is_indented { r"\s*" } else { "" }.to_owned() + &*named.collect::<Vec<_>>().join(r"\s+");
    match (is_whole, parts.is_empty()) {
        (true, _) => start,
        (false, true) => "%{GREEDYDATA:message}".to_owned(),
        (false, false) => start + r"\s*%{GREEDYDATA:message}",
    }
}

/// One for each sort of token that many lines start with. With `goes_on`, a record may have further lines.
pub fn patterns(lines: &[&str], goes_on: bool) -> Vec<String> {
    let mut groups = IndexMap::<usize, Vec<_>>::new();
    for tokens in lines.iter().map(|line| tokens(line)).filter(|tokens| !tokens.is_empty()) {
        groups.entry(tokens[0].0).or_default().push(tokens);
    }
    groups.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    let is_indented = lines.iter().any(|line| line.starts_with(char::is_whitespace));
    let largest = groups.first().map_or(0, |(_, own)| own.len());
    let mut patterns: Vec<_> = groups
        .values()
        .filter(|own| own.len() * 5 >= largest)
        .take(MOST_PATTERNS)
        .map(|own| pattern(own, goes_on, is_indented))
        .collect();
    // One that fits anything would hide the lines that are odd.
    patterns.sort_by_key(|own| own.starts_with("%{GREEDY"));
    let telling = patterns.iter().filter(|own| !own.starts_with("%{GREEDY")).count();
    patterns.truncate(telling.max(1));
    patterns
}
