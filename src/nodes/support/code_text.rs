//! The comments, texts, numbers and words of a script or a query, found without understanding it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::expression::assist::Piece;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rhai,
    Python,
    Java,
    Sql,
}

const IN_QUOTES: &str = r#""(?:\\(?s:.)|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"#;

impl Language {
    /// That in which a kind of node is programmed.
    pub fn of_kind(name: &str) -> Option<Self> {
        let kinds = [("script", Self::Rhai), ("python", Self::Python), ("java", Self::Java), ("sql_query", Self::Sql)];
        kinds.into_iter().find(|(kind, _)| *kind == name).map(|(_, language)| language)
    }

    /// Its groups are a comment, a text, a number and a word. Rhai has marks beside those that take counting.
    fn pattern(self) -> &'static Regex {
        static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            let long = r#"(?s:""".*?(?:"""|$)|'''.*?(?:'''|$))"#;
            [
                ("//.*", IN_QUOTES.to_owned(), r##"|/\*|#+"|[`{}]"##),
                ("#.*", format!("{long}|{IN_QUOTES}"), ""),
                (r"//.*|(?s:/\*.*?(?:\*/|$))", format!("{long}|{IN_QUOTES}"), ""),
                (r"--.*|(?s:/\*.*?(?:\*/|$))", "'[^']*'?".to_owned(), r#"|"[^"\n]*"|\[[^\]\n]*\]"#),
            ]
            .map(|(comment, text, marks)| format!(r"({comment})|({text})|(\d\w*(?:\.\d\w*)?)|(\w+){marks}"))
            .map(|pattern| Regex::new(&pattern).expect("the pattern is fixed"))
        });
        &PATTERNS[self as usize]
    }

    fn is_keyword(self, word: &str) -> bool {
        let keywords = match self {
            Self::Rhai => {
                "let const if else switch while loop for in do until break continue return fn throw try catch true false"
            }
            Self::Python => {
                "import from as def class if elif else while for in is not and or try except finally raise with return break \
                 continue pass lambda global None True False"
            }
            Self::Java => {
                "import static final class record new var void int long double boolean if else switch case while for try catch \
                 finally throw throws return break continue null true false"
            }
            Self::Sql => {
                "select distinct from where group by having qualify order limit offset as on using join inner left right full outer \
                 cross union all intersect except with and or not in is null like between exists case when then else end over \
                 partition asc desc true false"
            }
        };
        keywords.split(' ').any(|keyword| keyword == word || self == Self::Sql && keyword.eq_ignore_ascii_case(word))
    }

    /// In their order. What lies between them is signs and plain names.
    pub fn pieces(self, code: &str) -> Vec<(Piece, Range<usize>)> {
        // For each open brace, whether a template goes on after it.
        let (mut pieces, mut braces, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(found) = self.pattern().captures_at(code, at) {
            let (span, token) = (found.get_match().range(), &found[0]);
            let rest = &code[span.end..];
            let (piece, more) = match (1..=4).find(|group| found.get(*group).is_some()) {
                Some(1) => (Some(Piece::Comment), 0),
                Some(2) => (Some(Piece::Text), 0),
                Some(3) => (Some(Piece::Number), 0),
                Some(_) if self.is_keyword(token) => (Some(Piece::Keyword), 0),
                Some(_) => (rest.starts_with('(').then_some(Piece::Function), 0),
                None if self == Self::Sql => (Some(Piece::Column), 0),
                None if token == "/*" => (Some(Piece::Comment), nested_comment(rest)),
                None if token.starts_with('#') => {
                    let end: String = token.chars().rev().collect();
                    (Some(Piece::Text), rest.find(&end).map_or(rest.len(), |at| at + end.len()))
                }
                None if token == "`" || token == "}" && braces.pop() == Some(true) => {
                    let (length, goes_on) = template(rest);
                    braces.extend(goes_on.then_some(true));
                    (Some(Piece::Text), length)
                }
                None => {
                    braces.extend((token == "{").then_some(false));
                    (None, 0)
                }
            };
            at = span.end + more;
            pieces.extend(piece.map(|piece| (piece, span.start..at)));
        }
        pieces
    }
}

/// The length of the rest of a comment that has been opened.
fn nested_comment(rest: &str) -> usize {
    let (mut depth, mut at) = (1, 0);
    while depth > 0 && at < rest.len() {
        (depth, at) = match rest.as_bytes()[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    at
}

/// The length of a template's text, and whether it ends in `${`.
fn template(rest: &str) -> (usize, bool) {
    let end = rest.match_indices(['`', '$']).find_map(|(at, mark)| match mark {
        "`" => Some((at + 1, false)),
        _ => (rest[at..].starts_with("${") && !rest[..at].ends_with('\\')).then_some((at + 2, true)),
    });
    end.unwrap_or((rest.len(), false))
}

/// Whether the code may name this column. Nothing can rename it there.
pub fn mentions(code: &str, column: &str) -> bool {
    let (code, column) = (code.to_lowercase(), column.to_lowercase());
    let in_word = |sign: char| sign.is_alphanumeric() || sign == '_';
    code.match_indices(&column)
        .any(|(at, name)| !code[..at].ends_with(in_word) && !code[at + name.len()..].starts_with(in_word))
}

/// The bytes of a line, counted from 1, without its indent.
pub fn line_span(code: &str, line: usize) -> Range<usize> {
    let start: usize = code.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let text = code[start..].lines().next().unwrap_or_default().trim_end();
    start + text.len() - text.trim_start().len()..start + text.len()
}

/// The line that a byte is in, counted from 1.
pub fn line_at(code: &str, byte: usize) -> usize {
    1 + code.bytes().take(byte).filter(|byte| *byte == b'\n').count()
}
