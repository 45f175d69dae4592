//! From the text of a query to its tree, and from a place in that tree back to the text.

use std::any::TypeId;
use std::sync::LazyLock;

use regex::Regex;
use sqlparser::ast::{Query, Spanned};
use sqlparser::dialect::{Dialect, GenericDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use crate::diagnostic::Diagnostic;

pub const MOST_BYTES: usize = 200_000;
/// Chains of operators nest as deep as they are long. Lists of values do not count.
const MOST_WORDS: usize = 10_000;
const MOST_NESTING: usize = 100;

#[derive(Debug, PartialEq)]
pub enum Sort {
    Plain,
    /// Other column types could put it right.
    OfTypes,
    /// A subquery reads this column of a query around it, and must be planned again with it.
    Wants(String),
}

#[derive(Debug)]
pub struct Problem {
    pub message: String,
    pub span: Span,
    pub sort: Sort,
}

pub type Planned<T> = Result<T, Problem>;

impl Problem {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, sort: Sort::Plain }
    }

    pub fn of_types(span: Span, message: impl Into<String>) -> Self {
        Self { sort: Sort::OfTypes, ..Self::new(span, message) }
    }

    pub fn unsupported(span: Span, what: impl std::fmt::Display) -> Self {
        Self::new(
            span,
            format!("{} is not supported in a SQL Query.", crate::values::format::one_line(&what.to_string(), 60)),
        )
    }

    /// Some parts of a tree do not know their place.
    pub fn or_at(self, part: &impl Spanned) -> Self {
        if self.span.start.line == 0 { Self { span: part.span(), ..self } } else { self }
    }

    pub fn diagnostic(self, query: &str) -> Diagnostic {
        let query = query.trim_start_matches('\u{feff}');
        let byte = |Location { line, column }: Location| {
            let start: usize = query.split_inclusive('\n').take(line.saturating_sub(1) as usize).map(str::len).sum();
            start + query[start..].chars().take(column.saturating_sub(1) as usize).map(char::len_utf8).sum::<usize>()
        };
        let (start, end) = (byte(self.span.start), byte(self.span.end));
        let message = format!("{} See line {} of the query.", self.message, self.span.start.line.max(1));
        Diagnostic::error(message).at("query").pointing(query, start..end.max(start), None)
    }
}

/// Refuses the first of these that is used.
pub fn refuse<const N: usize>(part: &impl Spanned, uses: [(bool, &str); N]) -> Planned<()> {
    uses.into_iter()
        .find(|(is_used, _)| *is_used)
        .map_or(Ok(()), |(_, what)| Err(Problem::unsupported(part.span(), what)))
}

/// Standard SQL, with the spellings that the common databases add. A name can stand in brackets, as in an expression.
#[derive(Debug)]
struct Spelling;

macro_rules! supported {
    ($($name:ident)*) => {$(
        fn $name(&self) -> bool {
            true
        }
    )*};
}

impl Dialect for Spelling {
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_delimited_identifier_start(&self, sign: char) -> bool {
        "\"`[".contains(sign)
    }

    fn is_identifier_start(&self, sign: char) -> bool {
        sign.is_alphabetic() || sign == '_'
    }

    fn is_identifier_part(&self, sign: char) -> bool {
        sign.is_alphanumeric() || "_$".contains(sign)
    }

    supported! {
        supports_filter_during_aggregation supports_group_by_expr supports_limit_comma supports_comma_separated_trim
        supports_select_wildcard_except supports_select_wildcard_exclude supports_parens_around_table_factor
        supports_window_function_null_treatment_arg supports_window_clause_named_window_reference
        supports_left_associative_joins_without_parens
    }
}

fn unreadable(error: ParserError, end: Span) -> Problem {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)^(.*) at Line: (\d+), Column: (\d+)").expect("the pattern is fixed"));
    let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
        return Problem::new(end, format!("A query can nest at most {MOST_NESTING} levels deep."));
    };
    let (reason, span) = PLACE.captures(&text).map_or((&*text, end), |found| {
        let (_, [reason, line, column]) = found.extract();
        let place = Location::new(line.parse().unwrap_or(0), column.parse().unwrap_or(0));
        (reason, Span::new(place, place))
    });
    let reason = reason
        .replace("Expected:", "expected")
        .replace("found: EOF", "but it ends here")
        .replace("found:", "but found");
    Problem::new(span, format!("The query cannot be read: {reason}."))
}

fn parse(text: &str) -> Planned<Box<Query>> {
    if text.len() > MOST_BYTES {
        return Err(Problem::new(Span::empty(), "A query can be at most 200,000 bytes long."));
    }
    let tokens = Tokenizer::new(&Spelling, text.trim_start_matches('\u{feff}')).tokenize_with_location();
    let mut tokens = tokens.map_err(|error| unreadable(error.into(), Span::empty()))?;
    tokens.retain(|own| !matches!(own.token, Token::Whitespace(_)));
    // The parser takes no brackets in the name of a parameter.
    tokens.dedup_by(|next, own| match (&own.token, &next.token) {
        (Token::AtSign, Token::Word(name)) => {
            *own = TokenWithSpan::new(Token::Placeholder(format!("@{}", name.value)), own.span.union(&next.span));
            true
        }
        _ => false,
    });
    let mut words = tokens
        .iter()
        .filter(|own| !matches!(own.token, Token::Comma | Token::Number(..) | Token::SingleQuotedString(_)));
    if let Some(word) = words.nth(MOST_WORDS) {
        return Err(Problem::new(
            word.span,
            "A query can have at most 10,000 words and signs. Split it into several nodes.",
        ));
    }
    if let Some(TokenWithSpan { token: Token::Word(word), span }) = tokens.first()
        && ![Keyword::SELECT, Keyword::WITH, Keyword::VALUES].contains(&word.keyword)
    {
        return Err(Problem::new(
            *span,
            format!("A query starts with SELECT or WITH, not {word}. To change a database, use an Execute SQL."),
        ));
    }
    let end = tokens.last().map_or(Span::empty(), |last| last.span);
    let mut parser = Parser::new(&Spelling).with_recursion_limit(MOST_NESTING).with_tokens_with_locations(tokens);
    let query = parser.parse_query().map_err(|error| unreadable(error, end))?;
    let has_ended = parser.consume_token(&Token::SemiColon);
    match parser.peek_token() {
        TokenWithSpan { token: Token::EOF, .. } => Ok(query),
        next if has_ended => {
            Err(Problem::new(next.span, "A node answers one query. Put the next in a node of its own."))
        }
        next => Err(Problem::new(
            next.span,
            format!("The query cannot be read from {next} on. A comma or an operator may be missing."),
        )),
    }
}

/// Does work on the tree of a query, with the stack that the deepest one takes.
pub fn with<T>(text: &str, work: impl FnOnce(&Query) -> Planned<T>) -> Planned<T> {
    stacker::grow(256 << 20, || work(&*parse(text)?))
}
