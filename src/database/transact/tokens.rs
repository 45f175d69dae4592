//! T-SQL as tokens, with what stands in parentheses or between CASE and END folded into one.

const DEEPEST: usize = 48;
/// Words that name no column. Most are reserved in T-SQL, and the rest belong to the other databases' grammar.
const KEYWORDS: &str = "add all alter and any as asc between by cascade check collate column constraint create cross \
    current default delete desc distinct drop else end escape except exists fetch following for foreign from full group \
    having if in inner insert intersect into is isnull join key left like limit matched merge natural not notnull nulls \
    of offset on option or order outer over partition preceding primary references returning right rows select set some \
    table then top unbounded union unique update using values when where with";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Bracketed,
    Quoted,
    Text,
    Number,
    /// A `?`, with its position among them.
    Mark(usize),
    Sign,
    /// A line that ends a batch, which then runs so many times.
    Go(u16),
    Group,
    Case,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Where it starts in the script.
    pub at: usize,
    pub inner: Vec<Token<'a>>,
}

pub type Tokens<'a> = &'a [Token<'a>];

/// Whether the word is among those, which have spaces between them.
pub fn among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

impl Token<'_> {
    /// Whether it is one of these words or signs.
    pub fn is(&self, words: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Sign) && among(self.text, words)
    }

    pub fn is_group(&self) -> bool {
        self.kind == Kind::Group
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Bracketed | Kind::Quoted) && !self.is(KEYWORDS)
    }

    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// A name or a text without its quotes.
    pub fn content(&self) -> String {
        let inside = |text: &str, close: &str| {
            text[1..].strip_suffix(close).unwrap_or_default().replace(&close.repeat(2), close)
        };
        match self.kind {
            Kind::Bracketed => inside(self.text, "]"),
            Kind::Quoted => inside(self.text, "\""),
            Kind::Text => inside(self.text.trim_start_matches(['N', 'n']), "'"),
            _ => self.text.to_owned(),
        }
    }

    pub fn means(&self, names: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Bracketed | Kind::Quoted) && among(&self.content(), names)
    }
}

/// Whether the token at this position is one of the words.
pub fn is_at(tokens: Tokens, at: usize, words: &str) -> bool {
    tokens.get(at).is_some_and(|token| token.is(words))
}

/// What follows the first token, if that is one of the words.
pub fn after<'a>(tokens: Tokens<'a>, words: &str) -> Option<Tokens<'a>> {
    is_at(tokens, 0, words).then(|| &tokens[1..])
}

/// As the script has them.
pub fn written<'s>(script: &'s str, tokens: Tokens) -> &'s str {
    tokens.first().zip(tokens.last()).map_or("", |(first, last)| &script[first.at..last.end()])
}

/// The entries between commas.
pub fn entries<'a>(tokens: Tokens<'a>) -> Vec<Tokens<'a>> {
    if tokens.is_empty() { Vec::new() } else { tokens.split(|token| token.is(",")).collect() }
}

/// The parts of a name such as `Db..[T]` at the start, and what follows it.
pub fn path<'a>(tokens: Tokens<'a>) -> (Vec<&'a Token<'a>>, Tokens<'a>) {
    let is_part = |token: &&Token| matches!(token.kind, Kind::Word | Kind::Bracketed | Kind::Quoted);
    let Some(first) = tokens.first().filter(is_part) else { return (Vec::new(), tokens) };
    let (mut parts, mut rest) = (vec![first], &tokens[1..]);
    loop {
        let dots = rest.iter().take_while(|token| token.is(".")).count();
        let Some(part) = rest.get(dots).filter(|part| dots > 0 && (is_part(part) || part.is("*"))) else {
            return (parts, rest);
        };
        // The database before a schema that is left out is no schema.
        parts.truncate(if dots > 1 { 0 } else { parts.len() });
        parts.push(part);
        rest = &rest[dots + 1..];
    }
}

/// The length of a quoted piece, in which a doubled quote stands for one.
fn quoted(rest: &str, start: usize, close: char) -> usize {
    let mut at = start;
    while let Some(found) = rest[at..].find(close) {
        at += found + 1;
        if !rest[at..].starts_with(close) {
            return at;
        }
        at += 1;
    }
    rest.len()
}

fn number(rest: &str) -> usize {
    let digits = |from: usize| {
        rest[from..].find(|sign: char| !sign.is_ascii_digit() && sign != '.').map_or(rest.len(), |at| from + at)
    };
    if rest.starts_with("0x") || rest.starts_with("0X") {
        return 2 + rest[2..].chars().take_while(char::is_ascii_hexdigit).count();
    }
    let end = digits(0);
    let exponent = rest[end..].strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    exponent
        .filter(|own| own.starts_with(|sign: char| sign.is_ascii_digit()))
        .map_or(end, |own| digits(rest.len() - own.len()))
}

/// The count and the length of a GO that has its line to itself.
fn go(before: &str, rest: &str) -> Option<(u16, usize)> {
    let starts_line = || {
        before
            .chars()
            .rev()
            .find(|sign| matches!(sign, '\n' | '\r') || !sign.is_whitespace())
            .is_none_or(char::is_whitespace)
    };
    rest.get(..2).filter(|word| word.eq_ignore_ascii_case("go") && starts_line())?;
    let line = rest[2..].split(['\n', '\r']).next()?.split("--").next()?;
    let count = line.trim().trim_end_matches(';');
    let times =
        if count.is_empty() { 1 } else { count.parse().ok().filter(|_| line.starts_with(char::is_whitespace))? };
    Some((times, 2 + line.len()))
}

/// Without spaces and comments.
pub fn flat(script: &str) -> Vec<Token<'_>> {
    let (mut found, mut at, mut marks) = (Vec::new(), 0, 0..);
    let is_letter = |sign: char| sign.is_alphanumeric() || matches!(sign, '_' | '@' | '#' | '$');
    while let Some(first) = script[at..].chars().next() {
        let rest = &script[at..];
        let second = rest[first.len_utf8()..].chars().next().unwrap_or(' ');
        let (kind, length) = match (first, second) {
            _ if first.is_whitespace() => (None, first.len_utf8()),
            ('-', '-') => (None, rest.find('\n').unwrap_or(rest.len())),
            ('/', '*') => (None, crate::database::sql::comment(rest, true)),
            ('\'', _) => (Some(Kind::Text), quoted(rest, 1, '\'')),
            ('N' | 'n', '\'') => (Some(Kind::Text), quoted(rest, 2, '\'')),
            ('"', _) => (Some(Kind::Quoted), quoted(rest, 1, '"')),
            ('[', _) => (Some(Kind::Bracketed), quoted(rest, 1, ']')),
            ('?', _) => (marks.next().map(Kind::Mark), 1),
            ('0'..='9', _) | ('.', '0'..='9') => (Some(Kind::Number), number(rest)),
            _ if let Some((times, length)) = go(&script[..at], rest) => (Some(Kind::Go(times)), length),
            _ if is_letter(first) => (Some(Kind::Word), rest.find(|sign| !is_letter(sign)).unwrap_or(rest.len())),
            ('<' | '>' | '!' | '+' | '-' | '*' | '/', '=')
            | ('<' | '-' | '>', '>')
            | ('<', '<')
            | ('|', '|')
            | (':', ':') => (Some(Kind::Sign), 2),
            _ => (Some(Kind::Sign), first.len_utf8()),
        };
        found.extend(kind.map(|kind| Token { kind, text: &rest[..length], at, inner: Vec::new() }));
        at += length;
    }
    found
}

pub fn folded(script: &str) -> Result<Vec<Token<'_>>, String> {
    let (mut open, mut level) = (Vec::<(Token, Vec<Token>)>::new(), Vec::new());
    for token in flat(script) {
        let is_in = |word: &str| open.last().is_some_and(|(start, _)| start.is(word));
        if token.is("( case") {
            open.push((token, std::mem::take(&mut level)));
        } else if (token.is(")") && is_in("(") || token.is("end") && is_in("case"))
            && let Some((start, outer)) = open.pop()
        {
            let (kind, inner) =
                (if token.is(")") { Kind::Group } else { Kind::Case }, std::mem::replace(&mut level, outer));
            level.push(Token { kind, text: &script[start.at..token.end()], at: start.at, inner });
        } else {
            level.push(token);
        }
        if open.len() > DEEPEST {
            return Err(format!("The SQL has more than {DEEPEST} levels of parentheses"));
        }
    }
    match open.last() {
        Some((start, _)) => Err(format!("The SQL has a {} that is not closed", start.text.to_uppercase())),
        None => Ok(level),
    }
}

/// Whether two texts differ only in spaces, comments and the letter case of words.
pub fn are_alike(a: &str, b: &str) -> bool {
    let (a, b) = (flat(a), flat(b));
    a.len() == b.len()
        && a.iter()
            .zip(&b)
            .all(|(a, b)| a.text == b.text || a.kind == Kind::Word && a.text.eq_ignore_ascii_case(b.text))
}
