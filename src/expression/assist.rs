//! Help while an expression is typed: what each piece of it is, what could come next, and which call is open.

use std::ops::Range;

use super::functions::{self, Function, Sight};
use super::syntax::Fold;
use super::tokens::{self, Token};
use super::{Dialect, Scope, spell_column};
use crate::values::{Schema, Type};

const KEYWORDS: [&str; 16] = [
    "AND", "OR", "NOT", "IN", "IS", "LIKE", "BETWEEN", "CASE", "WHEN", "THEN", "ELSE", "END", "AS", "NULL", "TRUE",
    "FALSE",
];
/// The SSIS dialect has only the last of the keywords.
const SSIS_KEYWORDS: usize = 3;
const SSIS_TYPES: &str = "DT_WSTR,50 DT_STR,50,1252 DT_I4 DT_I8 DT_NUMERIC,18,2 DT_CY DT_R8 DT_BOOL DT_DBDATE DT_DBTIME DT_DBTIMESTAMP DT_GUID";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Column,
    Parameter,
    Function,
    Keyword,
    Number,
    Text,
    Comment,
    Sign,
}

fn keywords(dialect: Dialect) -> &'static [&'static str] {
    if dialect == Dialect::Ssis { &KEYWORDS[KEYWORDS.len() - SSIS_KEYWORDS..] } else { &KEYWORDS }
}

/// The pieces of any text, in order, even if it is no expression yet.
pub fn pieces(text: &str, dialect: Dialect) -> Vec<(Piece, Range<usize>)> {
    let (mut pieces, mut end) = (Vec::<(Piece, Range<usize>)>::new(), 0);
    for (token, span) in tokens::scan(text, dialect) {
        pieces.extend((!text[end..span.start].trim().is_empty()).then_some((Piece::Comment, end..span.start)));
        let (before, after) = (&text[..span.start], &text[span.end..]);
        let follows_as = || pieces.last().is_some_and(|(_, last)| text[last.clone()].eq_ignore_ascii_case("AS"));
        let piece = match token {
            Ok(Token::End) => break,
            Ok(Token::Word(word)) if keywords(dialect).iter().any(|known| known.eq_ignore_ascii_case(&word)) => {
                Piece::Keyword
            }
            Ok(Token::Word(word)) if word.starts_with("DT_") || follows_as() => Piece::Keyword,
            Ok(Token::Word(_)) if after.trim_start().starts_with('(') => Piece::Function,
            Ok(Token::Word(_)) if before.ends_with('%') && after.starts_with('%') => Piece::Parameter,
            Ok(Token::Word(word)) if before.ends_with(':') && super::lookups::sort_of_call(&word).is_some() => {
                Piece::Keyword
            }
            Ok(Token::Word(_)) => Piece::Column,
            Ok(Token::Fold(_) | Token::Sign("]%")) => Piece::Function,
            Ok(Token::Number(_)) => Piece::Number,
            _ => match text[span.clone()].as_bytes() {
                [b'"' | b'\'', ..] => Piece::Text,
                [b'[' | b'#', ..] => Piece::Column,
                [b'@', ..] => Piece::Parameter,
                [b'/', b'*', ..] => Piece::Comment,
                _ => Piece::Sign,
            },
        };
        end = span.end;
        pieces.push((piece, span));
    }
    pieces
}

/// The name of the innermost call that is open at the cursor, and the position of the argument that the cursor is in.
pub fn open_call(text: &str, cursor: usize, dialect: Dialect) -> Option<(&str, usize)> {
    let (mut open, mut last) = (Vec::<(Option<&str>, usize)>::new(), None);
    for (piece, span) in pieces(text, dialect).into_iter().take_while(|(_, span)| span.end <= cursor) {
        match (piece, &text[span.clone()], open.last_mut()) {
            (Piece::Sign, "(", _) => open.push((last, 0)),
            (Piece::Sign, ")", _) => drop(open.pop()),
            (Piece::Sign, ",", Some((_, argument))) => *argument += 1,
            _ => {}
        }
        last = (piece == Piece::Function).then(|| &text[span]);
    }
    open.into_iter().rev().find_map(|(name, argument)| Some((name?, argument)))
}

/// Where `:LKP.name` or `:SP.name` begins, if the text ends in a part of that.
fn start_of_lookup_call(text: &str) -> Option<usize> {
    let start = text.rfind(':')?;
    let typed = text[start..].to_uppercase();
    let is_name = |name: &str| name.chars().all(tokens::continues_name);
    let (sort, name) = typed[1..].split_once('.').unwrap_or((&typed[1..], ""));
    (super::lookups::sort_of_call(sort).is_some() && is_name(name)).then_some(start)
}

/// The names that an expression can use.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub scope: &'a Scope,
    pub schema: &'a Schema,
    pub macros: &'a [String],
    pub sight: Sight,
    /// The calls that it can make, such as `:LKP.rates`, each with its arguments in brackets.
    pub lookups: &'a [(String, String)],
}

#[derive(Clone)]
pub struct Suggestion {
    pub piece: Piece,
    /// What to look for, and to show.
    pub name: String,
    /// What to put in. After a call, the cursor goes between the brackets.
    pub text: String,
    /// A type, or the arguments.
    pub aside: String,
    pub function: Option<&'static Function>,
}

impl Suggestion {
    fn new(piece: Piece, name: &str, text: String, aside: impl ToString) -> Self {
        Self { piece, name: name.to_owned(), text, aside: aside.to_string(), function: None }
    }

    pub fn call(name: &str, function: &'static Function) -> Self {
        Self {
            function: Some(function),
            ..Self::new(Piece::Function, name, format!("{name}()"), function.signature(""))
        }
    }

    /// How many characters from its end the cursor goes.
    pub fn inside(&self) -> usize {
        match self.text.as_bytes() {
            [.., b'(', b')'] => usize::from(self.function.is_none_or(|function| function.arity().1 > 0)),
            [.., b'[', b']', b'%'] => 2,
            _ => 0,
        }
    }
}

impl Names<'_> {
    pub fn columns(self) -> impl Iterator<Item = Suggestion> {
        self.schema
            .fields()
            .map(|field| Suggestion::new(Piece::Column, &field.name, spell_column(&field.name), field.kind))
    }

    /// The package's parameters and lookups, the node's macros and their folds, then the system's variables.
    pub fn parameters(self) -> impl Iterator<Item = Suggestion> {
        let spelt = |name: &str, aside: String| {
            Suggestion::new(Piece::Parameter, &format!("@{name}"), format!("@{}", spell_column(name)), aside)
        };
        let own = self.scope.parameters.iter().map(move |(name, value)| spelt(name, value.kind.to_string()));
        let macros = self
            .macros
            .iter()
            .map(|name| Suggestion::new(Piece::Parameter, &format!("%{name}%"), format!("%{name}%"), "macro"));
        let folds = Fold::ALL.into_iter().filter(move |_| !self.macros.is_empty()).map(|fold| {
            Suggestion::new(
                Piece::Parameter,
                &format!("%{}", fold.name()),
                format!("%{}[]%", fold.name()),
                "over a macro",
            )
        });
        let system = Scope::SYSTEM.into_iter().map(move |name| spelt(&format!("System::{name}"), String::new()));
        let lookups = self
            .lookups
            .iter()
            .map(|(name, arguments)| Suggestion::new(Piece::Function, name, format!("{name}()"), arguments));
        own.chain(lookups).chain(macros).chain(folds).chain(system)
    }

    pub fn groups(self) -> impl Iterator<Item = &'static functions::Group> {
        functions::GROUPS.iter().filter(move |group| [Sight::OneRow, self.sight].contains(&group.sight))
    }

    fn words(self) -> impl Iterator<Item = Suggestion> {
        let calls = self.groups().flat_map(functions::Group::functions);
        let calls = calls.flat_map(|function| function.names().map(move |name| Suggestion::call(name, function)));
        let cast = (!self.scope.is_ssis())
            .then(|| Suggestion::new(Piece::Function, "CAST", "CAST()".to_owned(), "(value AS type)"));
        let keyword = |word: &str| Suggestion::new(Piece::Keyword, word, word.to_owned(), "");
        let keywords = keywords(self.scope.dialect).iter().copied().map(keyword);
        keywords.chain(calls).chain(cast).chain(SSIS_TYPES.split(' ').map(keyword))
    }

    /// The columns that start with several words, typed without brackets.
    fn spaced_columns(self, text: &str, span: Range<usize>) -> Option<(Range<usize>, Vec<Suggestion>)> {
        let typed = text[span.clone()].to_lowercase();
        let found: Vec<Suggestion> =
            self.columns().filter(|column| column.name.to_lowercase().starts_with(&typed)).collect();
        (!found.is_empty()).then_some((span, found))
    }

    /// What could stand for the name that is being typed at the cursor, the likeliest first, and the bytes that it
    /// replaces.
    /// If it is `asked` for, there need be no name yet.
    pub fn complete(self, text: &str, cursor: usize, asked: bool) -> (Range<usize>, Vec<Suggestion>) {
        let pieces = pieces(text, self.scope.dialect);
        let at = pieces.iter().position(|(_, span)| span.start < cursor && cursor <= span.end);
        let (piece, mut span) = at.map_or((Piece::Sign, cursor..cursor), |at| pieces[at].clone());
        let before =
            |back: usize| at.and_then(|at| pieces.get(at.checked_sub(back)?)).map(|(_, span)| &text[span.clone()]);
        let is_macro = |back| !self.macros.is_empty() && before(back) == Some("%");
        let earlier = pieces[..at.unwrap_or(0)].iter().rev().take(6).filter(|(piece, _)| *piece != Piece::Sign);
        if let Some(found) = earlier.filter_map(|(_, first)| self.spaced_columns(text, first.start..cursor)).next_back()
        {
            return found;
        }
        match piece {
            Piece::Text | Piece::Comment | Piece::Number => return (span, Vec::new()),
            _ if let Some(start) = start_of_lookup_call(&text[..cursor]) => span = start..cursor,
            _ if is_macro(1) && text[..span.start].ends_with('%') && piece != Piece::Sign => span.start -= 1,
            // After a value it is the remainder.
            Piece::Sign
                if is_macro(0) && before(1).is_none_or(|last| last.ends_with(|end| "(,[+-*/<>=&|?:".contains(end))) => {
            }
            Piece::Sign if asked => span = cursor..cursor,
            Piece::Sign => return (span, Vec::new()),
            // An open bracket runs to the end of the text, but only what is typed so far is the name.
            _ if text[span.clone()].contains('[') && !text[span.clone()].ends_with(']') => span.end = cursor,
            _ if text[span.clone()].contains('[')
                && text[span.start + 1..span.end].matches('[').count() > usize::from(piece == Piece::Parameter) =>
            {
                span.end = cursor
            }
            _ if cursor == span.end && text[..cursor].ends_with(']') => return (span, Vec::new()),
            _ if !text[span.clone()].ends_with(']') => span.end = cursor,
            _ => {}
        }
        let typed = &text[span.start..cursor];
        let candidates: Vec<Suggestion> = match typed.chars().next() {
            _ if before(1).is_some_and(|word| word.eq_ignore_ascii_case("AS")) => {
                Type::EVERYDAY.map(|name| Suggestion::new(Piece::Keyword, name, name.to_owned(), "")).into()
            }
            Some('[') => self.columns().collect(),
            Some(mark @ ('@' | '%' | ':')) => self.parameters().filter(|each| each.name.starts_with(mark)).collect(),
            _ => self
                .columns()
                .chain(self.parameters().filter(|each| !each.aside.is_empty()))
                .chain(self.words())
                .collect(),
        };
        let wanted = typed.trim_start_matches(['[', '@', '%']).to_lowercase();
        let rank = |each: &Suggestion| {
            let name = each.name.trim_start_matches(['@', '%']).to_lowercase();
            let found = name.find(&wanted).filter(|at| *at == 0 || wanted.len() > 1 || each.piece == Piece::Column)?;
            Some((
                name != wanted,
                found > 0,
                if each.piece == Piece::Function && !wanted.is_empty() { name.len() } else { 0 },
            ))
        };
        let mut ranked: Vec<_> = candidates.into_iter().filter_map(|each| Some((rank(&each)?, each))).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut seen = std::collections::HashSet::new();
        (span, ranked.into_iter().map(|(_, each)| each).filter(|each| seen.insert(each.text.clone())).collect())
    }
}
