//! The condition of an `IF`, which mostly asks SQL Server's catalogue whether a table exists.

use super::queries::clauses;
use super::sort::Sort;
use super::tokens::{Kind, Token, Tokens, among, flat, is_at, path};
use super::translator::{Term, Translator, joined};

const LISTS_OF_TABLES: &str = "objects tables views sysobjects";

fn texts(tokens: Tokens) -> Vec<String> {
    tokens
        .iter()
        .flat_map(|token| if token.kind == Kind::Text { vec![token.content()] } else { texts(&token.inner) })
        .collect()
}

impl Translator<'_> {
    /// As a query that gives a row if it holds.
    pub fn condition(&mut self, tokens: Tokens) -> String {
        format!("select 1 where {}", self.test(tokens))
    }

    fn test(&mut self, tokens: Tokens) -> String {
        let (first, others) = clauses(tokens, "and or not");
        let pieces = || std::iter::once(first).chain(others.iter().map(|own| own.1));
        let asks = |piece: Tokens| matches!(piece, [.., group] if group.is_group() && (piece.len() == 1 || piece[0].is("exists")));
        if !pieces().any(asks) {
            return self.terms(tokens).sql;
        }
        let words = std::iter::once("").chain(others.iter().map(|own| own.0.text));
        let each = |(word, piece): (&str, Tokens)| match piece {
            [group] if group.is_group() && !is_at(&group.inner, 0, "select") => {
                format!("{word} ({})", self.test(&group.inner))
            }
            [exists, query]
                if exists.is("exists")
                    && let Some(is_there) = self.is_listed(&query.inner) =>
            {
                format!("{word} 1 = {}", u8::from(is_there))
            }
            _ => format!("{word} {}", self.terms(piece)),
        };
        joined(words.zip(pieces()).map(each).collect::<Vec<_>>(), " ")
    }

    /// Answers a query that looks for one table in the catalogue. `None` if it reads no catalogue.
    fn is_listed(&mut self, query: Tokens) -> Option<bool> {
        let clauses = clauses(query, "from where").1;
        let clause = |word: &str| clauses.iter().find(|own| own.0.is(word)).map(|own| own.1);
        let (parts, others) = path(clause("from")?);
        parts.iter().find(|part| part.means("sys information_schema sysobjects"))?;
        let (mut name, mut schema, mut is_understood) =
            (None, None, parts.last()?.means(LISTS_OF_TABLES) && others.len() <= 2);
        for test in clause("where").unwrap_or_default().split(|token| token.is("and")) {
            let (column, value) = path(test);
            let is_about = |names: &str| column.last().is_some_and(|last| last.means(names));
            let is_plain = is_at(value, 0, "=") && value.len() <= 3;
            let text = texts(value).into_iter().next();
            match () {
                _ if is_about("object_id id") && is_plain && text.is_some() => name = text,
                _ if is_about("name table_name") && is_plain => {
                    name = text.map(|name| format!("[{}]", name.replace(']', "]]")))
                }
                _ if is_about("table_schema schema_id") && is_plain && text.is_some() => schema = text,
                _ => {
                    is_understood &=
                        is_about("type xtype table_type objectproperty") && !test.iter().any(|token| token.is("or"))
                }
            }
        }
        let Some(name) = name.filter(|_| is_understood) else {
            self.refuse(&format!("This query of {}", joined(parts.iter().map(|part| part.text), ".")));
            return None;
        };
        Some(self.exists(&schema.map_or(name.clone(), |schema| format!("[{schema}].{name}"))))
    }

    fn exists(&mut self, name: &str) -> bool {
        let tokens = flat(name);
        let parts: Vec<&Token> = path(&tokens).0;
        self.table(&parts).stored.is_some()
    }

    /// Any number will do, since it can only be tested.
    pub fn object_id(&mut self, arguments: Tokens) -> Term {
        match arguments {
            [name, rest @ ..] if name.kind == Kind::Text && (rest.is_empty() || is_at(rest, 0, ",")) => {
                if texts(rest).iter().any(|kind| !among(kind, "u v table")) {
                    return self.refuse("OBJECT_ID of what is no table or view");
                }
                Term::new(if self.exists(&name.content()) { "1" } else { "cast(null as integer)" }, Sort::Integer)
            }
            _ => self.refuse("OBJECT_ID of a name that is not written out"),
        }
    }
}
