//! Spells a template's operators as filters, since minijinja has no other way to let a type of ours calculate.
//! It also tells each printed value where it stands. The template is known to be sound, and keeps its lines.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Format;
use crate::values::pattern;

/// What a template names.
#[derive(Default)]
pub struct Uses {
    /// Every name and quoted text in its tags.
    pub words: BTreeSet<String>,
    /// Such as `row` and `net`, for `row.net` or `row['net']`.
    pub fields: BTreeSet<(String, String)>,
    /// Each loop's variable, and the name that it goes through, or nothing if that is more than a name.
    pub loops: Vec<(String, String)>,
    pub filters: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Word,
    /// A literal, or all within a pair of brackets.
    Value,
    Sign,
    /// It parts two expressions.
    Break,
}

struct Token<'a> {
    /// The space before it.
    lead: &'a str,
    text: String,
    sort: Sort,
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 4] = [&["==", "!=", "<", "<=", ">", ">="], &["+", "-"], &["~"], &["*", "/", "//", "%"]];

struct Scanner<'a> {
    rest: &'a str,
    uses: Uses,
}

impl<'a> Scanner<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// The tokens before `end`, and that end with any space and mark before it.
    fn tokens(&mut self, end: &str) -> (Vec<Token<'a>>, String) {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            let number = r"0[xXoObB]\w+|\d[\d_]*(\.\d[\d_]*)?([eE][-+]?\d+)?";
            pattern(&format!(r#"(?s)^("(\\.|[^"\\])*"|'(\\.|[^'\\])*'|{number}|\w+|[=!<>]=|//|\*\*|.)"#))
        });
        let mut tokens = Vec::<Token>::new();
        loop {
            let lead = self.take(self.rest.len() - self.rest.trim_start().len());
            let mark = usize::from(end.len() == 2 && self.rest.starts_with(['-', '+']));
            let Some(found) = TOKEN.find(self.rest).filter(|_| !self.rest[mark..].starts_with(end)) else {
                return (tokens, [lead, self.take(mark + end.len())].concat());
            };
            let back = |steps: usize| tokens.len().checked_sub(steps).map_or("", |at| &*tokens[at].text);
            let (text, before, earlier) = (self.take(found.end()), back(1), back(2));
            let is_name = matches!(before, "." | "|" | "is") || [earlier, before] == ["is", "not"];
            let (text, sort) = match text {
                "(" | "[" | "{" => (self.bracketed(text, before, earlier), Sort::Value),
                "," | ":" | "=" => (text.to_owned(), Sort::Break),
                "and" | "or" | "not" | "if" | "else" | "in" | "recursive" if !is_name => (text.to_owned(), Sort::Break),
                _ if text.starts_with(['"', '\'']) => {
                    self.uses.words.insert(text[1..text.len().max(2) - 1].to_owned());
                    (text.to_owned(), Sort::Value)
                }
                _ if text.starts_with(|first: char| first.is_ascii_digit()) => {
                    let is_fraction = text.contains('.') && before != ".";
                    (
                        if is_fraction { format!("('{}'|number)", text.replace('_', "")) } else { text.to_owned() },
                        Sort::Value,
                    )
                }
                _ if text.starts_with(|first: char| first.is_alphabetic() || first == '_') => {
                    self.uses.words.insert(text.to_owned());
                    self.uses.filters.extend((before == "|").then(|| text.to_owned()));
                    let is_field = before == "." && back(3) != ".";
                    self.uses.fields.extend(is_field.then(|| (earlier.to_owned(), text.to_owned())));
                    (text.to_owned(), Sort::Word)
                }
                _ => (text.to_owned(), Sort::Sign),
            };
            tokens.push(Token { lead, text, sort });
        }
    }

    fn bracketed(&mut self, opening: &str, before: &str, earlier: &str) -> String {
        let pairs = [("(", ")"), ("[", "]")];
        let (inner, end) = self.tokens(pairs.iter().find(|pair| pair.0 == opening).map_or("}", |pair| pair.1));
        if let [Token { text, .. }] = &inner[..]
            && opening == "["
            && earlier != "."
            && text.starts_with(['"', '\''])
            && !text.contains('\\')
        {
            self.uses.fields.insert((before.to_owned(), text[1..text.len() - 1].to_owned()));
        }
        format!("{opening}{}{end}", expressions(&inner, None))
    }

    /// What follows `{%`.
    fn statement(&mut self) -> String {
        let (mut tokens, end) = self.tokens("%}");
        tokens.iter_mut().take(1).for_each(|keyword| keyword.sort = Sort::Break);
        let is_loop = tokens.first().is_some_and(|keyword| keyword.text == "for");
        let place = tokens.iter().position(|token| is_loop && token.text == "in");
        if let Some(at) = place {
            let list: Vec<&str> =
                tokens[at + 1..].iter().take_while(|own| own.sort != Sort::Break).map(|own| &*own.text).collect();
            let is_same_entries = matches!(list[..], [_] | [_, "|", "reverse" | "sort"] | [_, "|", "sort", _]);
            self.uses.loops.push((tokens[at - 1].text.clone(), if is_same_entries { list[0] } else { "" }.to_owned()));
        }
        expressions(&tokens, place) + &*end
    }
}

fn spelt(tokens: &[Token]) -> String {
    tokens.iter().flat_map(|token| [token.lead, &token.text]).collect()
}

/// `loop_at` is the place of a loop's `in`.
fn expressions(tokens: &[Token], loop_at: Option<usize>) -> String {
    let is_break =
        |at: usize, word: &str| tokens.get(at).is_some_and(|own| own.sort == Sort::Break && own.text == word);
    let is_test = |at: usize| is_break(at, "in") && Some(at) != loop_at;
    let (mut out, mut start) = (String::new(), 0);
    for run in tokens.chunk_by(|a, b| (a.sort == Sort::Break) == (b.sort == Sort::Break)) {
        let (before, end) = (start.max(1) - 1, start + run.len());
        out += &match () {
            _ if run[0].sort == Sort::Break => spelt(run),
            _ if Some(before) == loop_at => format!(" ({})|_each ", operation(run, 0)),
            _ if is_test(before) || is_test(end) || is_break(end, "not") => {
                format!(" ({})|_native ", operation(run, 0))
            }
            _ => operation(run, 0),
        };
        start = end;
    }
    out
}

/// An expression with no operator that is looser than those at `level`.
fn operation(tokens: &[Token], level: usize) -> String {
    let Some(signs) = OPERATORS.get(level) else { return operand(tokens) };
    let is_operator = |at: &usize| signs.contains(&&*tokens[*at].text) && tokens[at - 1].sort != Sort::Sign;
    let places: Vec<usize> = (1..tokens.len()).filter(is_operator).chain([tokens.len()]).collect();
    let mut left = operation(&tokens[..places[0]], level + 1);
    if places.len() == 1 {
        return left;
    }
    let mut out =
        if level == 0 { String::new() } else { format!("({left}){}", if level == 2 { "|string" } else { "" }) };
    for pair in places.windows(2) {
        let (Token { lead, text: sign, .. }, right) =
            (&tokens[pair[0]], operation(&tokens[pair[0] + 1..pair[1]], level + 1));
        out += &match level {
            0 => format!("{}({left}){lead}|_compare('{sign}', {right})", if out.is_empty() { "" } else { " and " }),
            2 => format!("{lead}~({right})|string"),
            _ => format!("{lead}|_calculate('{sign}', {right})"),
        };
        left = right;
    }
    format!(" ({out}) ")
}

fn operand(tokens: &[Token]) -> String {
    let [first, rest @ ..] = tokens else { return String::new() };
    let (negated, after) =
        rest.split_at(rest.iter().position(|own| matches!(&*own.text, "|" | "is")).unwrap_or(rest.len()));
    match first.text == "-" && !rest.is_empty() {
        true => format!("{}(0|_calculate('-', {})){}", first.lead, spelt(negated), spelt(after)),
        false => spelt(tokens),
    }
}

/// Where the template's own text has got to.
#[derive(Default)]
struct Place {
    is_in_quotes: bool,
    is_escaped: bool,
    is_past_path: bool,
}

impl Place {
    fn pass<'a>(&mut self, text: &'a str) -> &'a str {
        for character in text.chars() {
            self.is_in_quotes ^= character == '"' && !self.is_escaped;
            self.is_escaped = character == '\\' && !self.is_escaped;
            self.is_past_path |= character == '?';
        }
        text
    }
}

pub fn rewritten(source: &str, format: Format) -> (String, Uses) {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?s)\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}|\{#.*?#\}|\{[{%][-+]?")
    });
    let (mut scanner, mut out, mut place) =
        (Scanner { rest: source, uses: Uses::default() }, String::new(), Place::default());
    while let Some(found) = OPENING.find(scanner.rest) {
        out += place.pass(scanner.take(found.start()));
        let opening = scanner.take(found.len());
        out += if opening.starts_with("{#") { opening } else { place.pass(opening) };
        if opening.starts_with("{{") {
            let (tokens, end) = scanner.tokens("}}");
            out += &match format {
                Format::Json if place.is_in_quotes => format!(" ({})|_in_quotes ", expressions(&tokens, None)),
                Format::Address if !place.is_past_path => format!(" ({})|_in_path ", expressions(&tokens, None)),
                _ => expressions(&tokens, None),
            };
            out += &end;
        } else if !opening.ends_with('}') {
            out += &scanner.statement();
        }
    }
    (out + scanner.rest, scanner.uses)
}
