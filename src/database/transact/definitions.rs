//! `CREATE`, `ALTER`, `DROP` and `TRUNCATE`.

use super::casts::Written;
use super::catalogue::Known;
use super::sort::Sort;
use super::tokens::{Kind, Token, Tokens, after, are_alike, entries, is_at, path};
use super::translator::{Source, Translator, joined, text_literal};
use crate::database::Tried;

const CONSTRAINTS: &str = "constraint primary unique foreign check";
/// These say only how SQL Server stores something.
const STORAGE: &str = "clustered nonclustered rowguidcol sparse";

/// Without what says how and where SQL Server stores it.
fn unstored<'t>(mut tokens: Tokens<'t>) -> Vec<Token<'t>> {
    let mut kept = Vec::new();
    while let [first, rest @ ..] = tokens {
        let is_place = |next: &Token| {
            next.means("primary default")
                || next.kind == Kind::Bracketed && !rest.get(1).is_some_and(|own| own.is(".") || own.is_group())
        };
        tokens = match rest {
            [next, rest @ ..]
                if first.is("with") && next.is_group() || first.is("on textimage_on") && is_place(next) =>
            {
                rest
            }
            [_, last, rest @ ..] if first.is("not") && last.is("replication") => rest,
            _ if first.is(STORAGE) => rest,
            _ => {
                kept.push(first.clone());
                rest
            }
        };
    }
    kept
}

/// The words `IF EXISTS` or `IF NOT EXISTS`, and what follows them.
fn conditional<'t>(tokens: Tokens<'t>) -> (Tokens<'t>, Tokens<'t>) {
    tokens.split_at(tokens.iter().take_while(|token| token.is("if not exists")).count())
}

impl Translator<'_> {
    pub fn create(&mut self, whole: Tokens) -> String {
        let tokens = if self.is_transact { unstored(whole) } else { whole.to_vec() };
        let kind = tokens.iter().position(|token| !token.is("create unique temp temporary")).unwrap_or(0);
        let (head, rest) = tokens.split_at((kind + 1).min(tokens.len()));
        let (condition, rest) = conditional(rest);
        let (words, (parts, rest)) = (joined(head.iter().chain(condition).map(|token| token.text), " "), path(rest));
        let sql = match (&*tokens.get(kind).map(|own| own.text.to_lowercase()).unwrap_or_default(), rest) {
            ("table", [list, rest @ ..]) if list.is_group() => {
                let (table, is_temporary) =
                    (self.table(&parts), parts.last().is_some_and(|last| last.content().starts_with('#')));
                let words = if is_temporary { "create temp table" } else { &words };
                format!(
                    "{words} {} ({}) {}",
                    table.sql,
                    self.table_entries(&list.inner),
                    joined(rest.iter().map(|own| own.text), " ")
                )
            }
            ("table" | "view", [word, query @ ..]) if word.is("as") => {
                format!("{words} {} as {}", self.table(&parts).sql, self.query(query).0)
            }
            ("index", [on, rest @ ..]) if on.is("on") && self.is_transact => {
                let (name, (parts, rest)) = (self.column(&parts), path(rest));
                let table = self.table(&parts);
                let (sql, is_sqlite) = (table.sql.clone(), self.is_sqlite());
                self.sources.push(table);
                let rest: Vec<Token> = match rest {
                    [keys, include, _, rest @ ..] if include.is("include") && is_sqlite => {
                        [keys].into_iter().chain(rest).cloned().collect()
                    }
                    _ => rest.to_vec(),
                };
                format!("{words} {name} on {sql} {}", self.terms(&rest))
            }
            ("schema", _) if self.is_sqlite() => String::new(),
            ("schema", _) if self.is_transact => format!("{words} {}", self.column(&parts)),
            _ if self.is_transact => self.refuse(&words.to_uppercase()).sql,
            _ => self.written(whole).to_owned(),
        };
        self.storable(sql, whole)
    }

    /// Other programs that open the file lack Flumen's functions.
    fn storable(&mut self, sql: String, whole: Tokens) -> String {
        let is_filled_once = is_at(whole, 1, "table") && whole.iter().any(|token| token.is("as"));
        match sql.contains("flumen_") && !self.written(whole).contains("flumen_") && !is_filled_once {
            true if self.is_transact => self.refuse("This expression, in the definition of a table or a view,").sql,
            true => self.written(whole).to_owned(),
            false => sql,
        }
    }

    fn table_entries(&mut self, list: Tokens) -> String {
        let entries: Vec<Vec<Token>> =
            entries(list).into_iter().map(|own| if self.is_transact { unstored(own) } else { own.to_vec() }).collect();
        let columns = || entries.iter().filter(|entry| !entry.is_empty() && !is_at(entry, 0, CONSTRAINTS));
        let known =
            |entry: &Vec<Token>| Known { name: self.new_name(&entry[0]), sort: Sort::Unknown, is_identity: false };
        let known: Vec<Known> = columns().map(known).collect();
        self.sources.push(Source { columns: known, ..Source::default() });
        // In SQLite only the primary key counts by itself, so any other becomes a unique key.
        let has_identity =
            self.is_sqlite() && columns().any(|entry| entry[1..].iter().any(|token| token.is("identity")));
        joined(entries.iter().map(|entry| self.definition(entry, has_identity)).collect::<Vec<_>>(), ", ")
    }

    /// A column or a constraint.
    fn definition(&mut self, entry: Tokens, has_identity: bool) -> String {
        let (mut parts, mut sort, mut rest) = (Vec::new(), Sort::Unknown, entry);
        let is_identity = has_identity && entry.iter().skip(1).any(|token| token.is("identity"));
        if let [name, others @ ..] = entry
            && !name.is(CONSTRAINTS)
        {
            let length = others
                .iter()
                .take(2)
                .enumerate()
                .take_while(|(at, own)| if *at == 0 { own.is_name() } else { own.is_group() })
                .count();
            if self.is_transact && is_at(others, 0, "as timestamp") {
                self.refuse(if others[0].is("as") { "A computed column" } else { "The type timestamp" });
            }
            let written = Written::of(&others[..length]);
            sort = written.as_ref().map(|own| own.sort).unwrap_or_default();
            parts.push(self.spelt(name, &self.new_name(name)));
            parts.extend(written.map(|own| {
                if is_identity { "integer primary key autoincrement".to_owned() } else { self.type_name(&own) }
            }));
            rest = &others[length..];
        }
        while let [first, others @ ..] = rest {
            let next = others.first();
            let (sql, taken) = match &*first.text.to_lowercase() {
                "identity" if self.is_transact || !entry.iter().any(|token| token.is("generated")) => {
                    let numbers = next.filter(|own| own.is_group()).map(|own| entries(&own.inner));
                    let number =
                        |at: usize| numbers.as_ref().and_then(|own| own.get(at)).map_or("1", |own| self.written(own));
                    let (start, step) = (number(0), number(1));
                    if self.is_sqlite() && (start, step) != ("1", "1") {
                        self.refuse("An IDENTITY other than (1,1)");
                    }
                    let least =
                        if start.starts_with(['-', '0']) { format!(" minvalue {start}") } else { String::new() };
                    let postgres =
                        format!("generated by default as identity (start with {start} increment by {step}{least})");
                    (self.either(String::new(), postgres), usize::from(numbers.is_some()))
                }
                "primary" if has_identity => ("unique".to_owned(), 1),
                "foreign" if is_at(others, 1, "references") => (String::new(), 1),
                "collate" if self.is_transact => (String::new(), 1),
                "references" => {
                    let (name, list) = path(others);
                    let (table, list) = (self.table(&name), list.first().filter(|list| list.is_group()));
                    let names = list.map(|list| self.key(list, &table.columns)).unwrap_or_default();
                    (
                        format!("references {}{names}", table.sql),
                        others.len() - path(others).1.len() + usize::from(list.is_some()),
                    )
                }
                "key" | "unique" if let Some(list) = next.filter(|list| list.is_group() && self.is_transact) => {
                    let columns = self.sources.last().map(|own| own.columns.clone()).unwrap_or_default();
                    (format!("{} {}", first.text, self.key(list, &columns)), 1)
                }
                "default" if !others.is_empty() && !is_at(others, 0, "as on not null") => {
                    let length = 1 + usize::from(
                        is_at(others, 0, "- +") && others.len() > 1
                            || others[0].is_name() && others.get(1).is_some_and(Token::is_group),
                    );
                    let value = self.terms(&others[..length]);
                    let value = if self.is_sqlite() { value } else { self.stored_as(value, sort) };
                    (
                        if are_alike(&value.sql, self.written(&others[..length])) {
                            format!("default {value}")
                        } else {
                            format!("default ({value})")
                        },
                        length,
                    )
                }
                _ if first.is_group() || first.kind == Kind::Bracketed => {
                    (self.terms(std::slice::from_ref(first)).sql, 0)
                }
                _ => (first.text.to_owned(), 0),
            };
            parts.push(sql);
            rest = others.get(taken..).unwrap_or_default();
            if first.is("primary")
                && has_identity
                && let [list, others @ ..] = rest
                && list.is_group()
            {
                parts.push(self.key(list, &[]));
                rest = others;
            }
        }
        joined(parts, " ")
    }

    /// The columns of a key, without the order of its index.
    fn key(&self, list: &Token, columns: &[Known]) -> String {
        format!(
            "({})",
            joined(entries(&list.inner).iter().filter_map(|entry| Some(self.column_of(entry.first()?, columns))), ", ")
        )
    }

    pub fn alter(&mut self, whole: Tokens) -> Vec<String> {
        let Some(rest) = after(&whole[1..], "table").filter(|_| self.is_transact) else {
            return match self.is_transact {
                true if is_at(whole, 1, "index") && whole.iter().any(|token| token.is("rebuild reorganize")) => {
                    Vec::new()
                }
                true => vec![self.refuse(&self.written(&whole[..whole.len().min(2)]).to_uppercase()).sql],
                false => vec![self.written(whole).to_owned()],
            };
        };
        let (parts, rest) = path(rest);
        let table = self.table(&parts);
        let (head, rest) = (
            format!("alter table {}", table.sql),
            after(rest, "with").and_then(|rest| after(rest, "check")).unwrap_or(rest),
        );
        self.sources.push(table);
        let is_sqlite = self.is_sqlite();
        match rest {
            [verb, ..] if verb.is("check") => Vec::new(),
            [verb, list @ ..] if verb.is("add") && !(is_sqlite && is_at(list, 0, CONSTRAINTS)) => {
                let each = |entry: Tokens| {
                    let sql = format!("{head} add {}", self.definition(&unstored(entry), false));
                    self.storable(sql, whole)
                };
                entries(list).into_iter().map(each).collect()
            }
            [verb, kind, name] if verb.is("drop") && (kind.is("column") || !is_sqlite) => {
                vec![format!("{head} drop {} {}", kind.text, self.column(&[name]))]
            }
            _ => vec![
                self.refuse(&format!(
                    "ALTER TABLE … {}",
                    joined(rest.iter().take(2).map(|own| own.text), " ").to_uppercase()
                ))
                .sql,
            ],
        }
    }

    pub fn drop(&mut self, whole: Tokens) -> Vec<String> {
        let (condition, list) = conditional(whole.get(2..).unwrap_or_default());
        let words = joined(whole.iter().take(2).chain(condition).map(|token| token.text), " ");
        let names: Vec<String> = match () {
            _ if is_at(whole, 1, "table view") => {
                entries(list).into_iter().map(|entry| self.with_rest(entry)).collect()
            }
            _ if !self.is_transact => return vec![self.written(whole).to_owned()],
            _ if is_at(whole, 1, "index") => {
                path(list).0.last().map(|name| self.column(&[name]).sql).into_iter().collect()
            }
            _ => vec![self.refuse(&words.to_uppercase()).sql],
        };
        self.either(names.clone(), vec![names.join(", ")]).iter().map(|name| format!("{words} {name}")).collect()
    }

    /// A table, and the words after it.
    fn with_rest(&mut self, entry: Tokens) -> String {
        let (parts, rest) = path(entry);
        format!("{} {}", self.table(&parts).sql, self.written(rest))
    }

    /// SQL Server then counts an identity from its start again.
    pub fn truncate(&mut self, whole: Tokens) -> Tried<Vec<String>> {
        let (parts, rest) = path(after(&whole[1..], "table").unwrap_or(&whole[1..]));
        let table = self.table(&parts);
        let counts = table.columns.iter().any(|own| own.is_identity);
        if !rest.is_empty() {
            return Ok(vec![if self.is_transact {
                self.refuse("TRUNCATE of some partitions").sql
            } else {
                self.written(whole).to_owned()
            }]);
        }
        if !self.is_sqlite() {
            let restart = if counts && self.means_t_sql("TRUNCATE of a table with an identity") {
                " restart identity"
            } else {
                ""
            };
            return Ok(vec![format!(
                "{} {}{restart}",
                self.written(&whole[..if is_at(whole, 1, "table") { 2 } else { 1 }]),
                table.sql
            )]);
        }
        let has_counters =
            counts && !self.driver.texts("select 1 from sqlite_schema where name = 'sqlite_sequence'", &[])?.is_empty();
        let counter = table
            .stored
            .filter(|_| has_counters)
            .map(|own| format!("delete from sqlite_sequence where name = {}", text_literal(&own.name)));
        Ok([format!("delete from {}", table.sql)].into_iter().chain(counter).collect())
    }
}
