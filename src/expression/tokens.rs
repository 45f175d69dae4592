//! Splits an expression into words, literals and signs.

use std::ops::Range;

use super::syntax::Fold;
use super::{Dialect, Error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Word(String),
    Bracketed(String),
    Parameter(String),
    Number(String),
    Text(String),
    Sign(&'static str),
    /// `%OPR_SUM[` and its kin. The sign `]%` closes it.
    Fold(Fold),
    End,
}

// Longer signs come before their own beginnings.
const SIGNS: [&str; 26] = [
    "==", "!=", "<=", ">=", "&&", "||", "<>", "=", "<", ">", "+", "-", "*", "/", "%", "!", "~", "&", "|", "^", "?",
    ":", "(", ")", ",", "]%",
];

const NO_ZERO: &str = "The character U+0000 is not allowed in an expression.";

pub fn starts_name(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}

pub fn continues_name(character: char) -> bool {
    character.is_alphanumeric() || "_@$#".contains(character)
}

/// A parameter's name without SSIS's namespace.
pub fn parameter_name(written: &str) -> &str {
    ["User::", "$Package::", "$Project::"].iter().find_map(|space| written.strip_prefix(space)).unwrap_or(written)
}

pub fn tokens(text: &str, dialect: Dialect) -> Result<Vec<(Token, Range<usize>)>, Error> {
    scan(text, dialect).map(|(token, span)| Ok((token?, span))).collect()
}

/// Every token up to and with `End`. It goes on past one that is wrong.
pub fn scan(text: &str, dialect: Dialect) -> impl Iterator<Item = (Result<Token, Error>, Range<usize>)> {
    let mut scanner = Scanner { text, at: 0, start: 0, extended: dialect == Dialect::Default, open_folds: 0 };
    let mut ended = false;
    std::iter::from_fn(move || {
        let token = (!ended).then(|| scanner.skip_blanks().and_then(|()| scanner.token()))?;
        ended = token == Ok(Token::End);
        Some((token, scanner.start..scanner.at))
    })
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    start: usize,
    extended: bool,
    open_folds: usize,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|character| self.at += character.len_utf8())
    }

    fn take(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|character| !wanted(character)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(&(self.start..self.at), message)
    }

    fn skip_blanks(&mut self) -> Result<(), Error> {
        loop {
            self.take_while(char::is_whitespace);
            self.start = self.at;
            // Two dashes need a space after them, so that 5--3 is still 8.
            let dashes = self
                .rest()
                .strip_prefix("--")
                .is_some_and(|after| after.chars().next().is_none_or(char::is_whitespace));
            if self.extended && (dashes || self.take("//")) {
                self.take_while(|character| character != '\n');
            } else if self.extended && self.take("/*") {
                let end = self.rest().find("*/");
                self.at += end.map_or(self.rest().len(), |end| end + 2);
                end.ok_or_else(|| self.error("This comment has no closing */."))?;
            } else {
                return Ok(());
            }
        }
    }

    fn token(&mut self) -> Result<Token, Error> {
        if let Some(fold) = self.fold() {
            return Ok(Token::Fold(fold));
        }
        if let Some(sign) = SIGNS.iter().find(|sign| self.take(sign)) {
            if !self.extended && matches!(*sign, "=" | "<>") {
                let error = self.error("The SSIS dialect compares with == and !=.");
                return Err(error.replacing("", if *sign == "=" { "==" } else { "!=" }));
            }
            self.open_folds = self.open_folds.saturating_sub(usize::from(*sign == "]%"));
            return Ok(Token::Sign(sign));
        }
        let Some(first) = self.next() else { return Ok(Token::End) };
        Ok(match first {
            '"' => Token::Text(self.escaped_text()?),
            '\'' if self.extended => Token::Text(self.closed_by('\'')?),
            '\'' => return Err(self.error("The SSIS dialect puts text in double quotes.")),
            '[' => Token::Bracketed(self.closed_by(']')?),
            '@' if self.take("[") => Token::Parameter(self.closed_by(']')?),
            '@' if self.rest().starts_with(starts_name) => Token::Parameter(self.take_while(continues_name).to_owned()),
            '.' if !self.rest().starts_with(|next: char| next.is_ascii_digit()) => Token::Sign("."),
            '0'..='9' | '.' => self.number(),
            '#' if self.take("{") => Token::Bracketed(self.lineage_path()?),
            '#' if !self.take_while(|next| next.is_ascii_digit()).is_empty() => {
                return Err(
                    self.error("Columns have no lineage numbers here. Write the name, as FriendlyExpression has it.")
                );
            }
            '$' if self.take("$") => return Err(self.error("A parameter is written @name.").replacing("", "@")),
            ';' => return Err(self.error("Arguments are separated by commas.").replacing("", ",")),
            _ if starts_name(first) => Token::Word(format!("{first}{}", self.take_while(continues_name))),
            '“' | '”' | '„' | '‘' | '’' => {
                return Err(self.error("This is a curly quote.").replacing("Type a straight one: \"", "\""));
            }
            _ => {
                return Err(self.error(format!("{first} has no meaning here. Put a name that holds it in [brackets].")));
            }
        })
    }

    fn fold(&mut self) -> Option<Fold> {
        let rest = self.rest().strip_prefix('%')?;
        let opens = |fold: &Fold| {
            let parts = rest.split_at_checked(fold.name().len());
            parts.is_some_and(|(name, after)| name.eq_ignore_ascii_case(fold.name()) && after.starts_with('['))
        };
        let fold = Fold::ALL.into_iter().find(opens)?;
        self.at += fold.name().len() + 2;
        self.open_folds += 1;
        Some(fold)
    }

    /// The column in `#{Package\Flow\Source.Outputs[Out].Columns[Age]}`.
    fn lineage_path(&mut self) -> Result<String, Error> {
        let path = self.take_while(|character| character != '}');
        let name = path.rsplit_once("Columns[").and_then(|(_, name)| name.strip_suffix(']')).filter(|_| self.take("}"));
        name.map(str::to_owned).ok_or_else(|| self.error("This path must end in .Columns[name]}."))
    }

    fn number(&mut self) -> Token {
        let part = |character: char| character.is_ascii_alphanumeric() || character == '.';
        self.take_while(part);
        let so_far = self.text[self.start..self.at].to_ascii_lowercase();
        if so_far.ends_with('e') && !so_far.starts_with("0x") && (self.take("-") || self.take("+")) {
            self.take_while(part);
        }
        Token::Number(self.text[self.start..self.at].to_ascii_lowercase())
    }

    /// Reads to the closing mark. In the default dialect a doubled mark stands for itself.
    fn closed_by(&mut self, mark: char) -> Result<String, Error> {
        let mut text = String::new();
        loop {
            match self.next() {
                Some(']') if mark == ']' && self.open_folds > 0 && self.rest().starts_with("]%") => return Ok(text),
                Some(found) if found == mark && !(self.extended && self.take(&mark.to_string())) => return Ok(text),
                Some('\0') => return Err(self.error(NO_ZERO)),
                Some(character) => text.push(character),
                None => return Err(self.error(format!("This has no closing {mark}."))),
            }
        }
    }

    fn escaped_text(&mut self) -> Result<String, Error> {
        let (mut text, mut problem) = (String::new(), None);
        loop {
            let backslash = self.at;
            match self.next() {
                Some('"') => return problem.map_or(Ok(text), Err),
                Some('\\') => match self.escape() {
                    Some(character) => text.push(character),
                    None if problem.is_some() => {}
                    None => {
                        let other_way = if self.extended { ", or put the text in single quotes" } else { "" };
                        let message = format!("This is not an escape. For a backslash itself, write \\\\{other_way}.");
                        let error = Error::new(&(backslash..self.at), message);
                        problem = Some(error.wrapping("", &(backslash..self.at), "\\", ""));
                    }
                },
                Some('\0') => return Err(self.error(NO_ZERO)),
                Some(character) => text.push(character),
                None => return Err(problem.unwrap_or_else(|| self.error("This text has no closing quote."))),
            }
        }
    }

    /// Four hexadecimal digits.
    fn unit(&mut self) -> Option<u16> {
        (0..4).try_fold(0, |unit, _| Some(unit * 16 + self.next()?.to_digit(16)? as u16))
    }

    fn escape(&mut self) -> Option<char> {
        Some(match self.next()? {
            'a' => '\x07',
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            same @ ('"' | '\\') => same,
            'x' => {
                let first = self.unit()?;
                let second = if (0xd800..0xdc00).contains(&first) && self.take("\\x") { self.unit() } else { None };
                char::decode_utf16([first].into_iter().chain(second))
                    .next()?
                    .ok()
                    .filter(|character| *character != '\0')?
            }
            _ => return None,
        })
    }
}
