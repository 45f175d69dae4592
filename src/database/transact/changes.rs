//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use super::catalogue::{Known, is_same};
use super::queries::clauses;
use super::sort::Sort;
use super::tokens::{Token, Tokens, after, entries, is_at, path};
use super::translator::{Source, Term, Translator, joined};

const TARGET: &str = "flumen_target";

/// Without the hints at its start.
fn unhinted<'t>(tokens: Tokens<'t>) -> Tokens<'t> {
    after(tokens, "with").filter(|rest| rest.first().is_some_and(Token::is_group)).map_or(tokens, |rest| &rest[1..])
}

/// Whether something is named after this and a dot.
fn qualifies(tokens: Tokens, name: &str) -> bool {
    tokens.windows(2).any(|pair| pair[1].is(".") && is_same(&pair[0].content(), name))
        || tokens.iter().any(|token| qualifies(&token.inner, name))
}

impl Translator<'_> {
    pub fn change(&mut self, tokens: Tokens) -> String {
        let (with, own) = self.common_tables(tokens);
        let [verb, rest @ ..] = own else { return with };
        let has_output = rest.windows(2).any(|pair| pair[0].is("output") && pair[1].is("inserted deleted $action"));
        let sql = match &*verb.text.to_lowercase() {
            _ if has_output => self.refuse("OUTPUT").sql,
            _ if is_at(rest, 0, "top") && rest.get(1).is_some_and(Token::is_group) => {
                self.refuse(&format!("{} TOP", verb.text.to_uppercase())).sql
            }
            "insert" => self.insert(after(rest, "into").unwrap_or(rest)),
            "update" => self.update(rest),
            "delete" => self.delete(after(rest, "from").unwrap_or(rest)),
            _ if self.is_sqlite() => self.refuse("MERGE").sql,
            _ => self.merge(after(rest, "into").unwrap_or(rest)),
        };
        joined([with, sql], " ")
    }

    fn insert(&mut self, tokens: Tokens) -> String {
        let (parts, rest) = path(tokens);
        let table = self.table(&parts);
        format!("insert into {} {}", table.sql, self.inserted(&table, unhinted(rest)))
    }

    /// The list of columns, and the rows.
    fn inserted(&mut self, table: &Source, tokens: Tokens) -> String {
        let list = tokens.first().filter(|list| list.is_group() && !is_at(&list.inner, 0, "select with"));
        let names = list.map(|list| entries(&list.inner).into_iter().filter_map(|entry| entry.last()));
        let mut columns: Option<Vec<Term>> =
            names.map(|names| names.map(|name| self.column_of(name, &table.columns)).collect());
        let rest = match &tokens[usize::from(list.is_some())..] {
            [query] if query.is_group() && self.is_sqlite() => &query.inner[..],
            rest => rest,
        };
        let rows = after(rest, "values").filter(|rows| rows.iter().all(|token| token.is_group() || token.is(",")));
        let query = rows.is_none().then(|| self.query(rest));
        let width = query
            .as_ref()
            .map_or_else(|| rows.and_then(<[_]>::first).map_or(0, |row| entries(&row.inner).len()), |own| own.1.len());
        let stored = |own: &Known| Term::new(self.driver.dialect().quote(&own.name), own.sort);
        // Without a list, T-SQL leaves out the identity column.
        let others: Vec<Term> = table.columns.iter().filter(|own| !own.is_identity).map(stored).collect();
        let skips_identity = others.len() == width && width < table.columns.len();
        if columns.is_none()
            && skips_identity
            && (self.is_sqlite() || self.means_t_sql("INSERT without a list of columns"))
        {
            columns = Some(others);
        }
        let sorts: Vec<Sort> = match &columns {
            Some(columns) => columns.iter().map(|own| own.sort).collect(),
            None => table.columns.iter().map(|own| own.sort).collect(),
        };
        let list = columns.map(|columns| format!("({})", joined(columns, ", "))).unwrap_or_default();
        let Some((sql, given)) = query else {
            let mut row = |row: &Token| {
                let sorts = sorts.iter().copied().chain(std::iter::repeat(Sort::Unknown));
                let values = entries(&row.inner).into_iter().zip(sorts).map(|(value, sort)| {
                    let value = self.terms(value);
                    self.stored_as(value, sort)
                });
                format!("({})", joined(values, ", "))
            };
            return format!(
                "{list} values {}",
                joined(rows.into_iter().flatten().filter(|own| own.is_group()).map(&mut row), ", ")
            );
        };
        let plain = || {
            given.iter().enumerate().map(|(at, own)| Term { is_column: true, ..Term::new(format!("c{at}"), own.sort) })
        };
        let fitted: Vec<Term> = plain().zip(&sorts).map(|(term, sort)| self.stored_as(term, *sort)).collect();
        if !self.is_transact || given.len() != sorts.len() || fitted.iter().all(|term| term.is_column) {
            return format!("{list} {sql}");
        }
        format!(
            "{list} with flumen_rows({}) as ({sql}) select {} from flumen_rows",
            joined(plain(), ", "),
            joined(fitted, ", ")
        )
    }

    fn assignments(&mut self, columns: &[Known], tokens: Tokens) -> String {
        let each = |entry: Tokens| {
            let (parts, rest) = path(entry);
            let Some((name, value)) = parts.last().zip(after(rest, "= += -= *= /=")) else {
                return self.terms(entry).sql;
            };
            let (column, mut value) = (self.column_of(name, columns), self.terms(value));
            if !rest[0].is("=") {
                let (old, change) = (self.column(&parts), Term::new(format!("({value})"), value.sort));
                value = self.arithmetic(old, &rest[0].text[..1], change);
            }
            format!("{column} = {}", self.stored_as(value, column.sort))
        };
        joined(entries(tokens).into_iter().map(each), ", ")
    }

    /// Translates a `FROM` after `UPDATE` or `DELETE`. In T-SQL it may hold the table to change: gives its position.
    fn joined_target(&mut self, target: Tokens, from: Option<Tokens>, whole: Tokens) -> (String, Option<usize>) {
        let (outer, (parts, rest)) = (self.sources.len(), path(target));
        let sql = from.map(|from| self.sources_of(from)).unwrap_or_default();
        let Some(name) = parts.last().map(|last| last.content()).filter(|_| unhinted(rest).is_empty()) else {
            return (sql, None);
        };
        let table = self.table(&parts).stored;
        let find = |test: &dyn Fn(&Source) -> bool| {
            self.sources[outer..].iter().position(|own| own.stored.is_some() && test(own))
        };
        let by_table = || find(&|own| own.stored == table && !qualifies(whole, &name));
        let by_name = find(&|own| is_same(&own.called, &name) && (parts.len() == 1 || own.stored == table));
        (sql, by_name.or_else(by_table).map(|at| outer + at))
    }

    /// What tells the rows of a table apart.
    fn row_of(&self, qualifier: &str) -> String {
        self.either(format!("{qualifier}.rowid"), format!("{qualifier}.tableoid, {qualifier}.ctid"))
    }

    fn update(&mut self, tokens: Tokens) -> String {
        let (target, clauses) = clauses(tokens, "set from where option");
        let clause = |word: &str| clauses.iter().find(|own| own.0.is(word)).map(|own| own.1);
        let (from, doubled) = self.joined_target(target, clause("from"), tokens);
        let head = match doubled {
            Some(at) => format!("{} as {TARGET}", self.sources[at].sql),
            None => self.source(target),
        };
        let source = doubled.map_or(self.sources.last(), |at| self.sources.get(at)).cloned().unwrap_or_default();
        self.doubled = doubled;
        let (set, test) = (
            self.assignments(&source.columns, clause("set").unwrap_or_default()),
            clause("where").map(|test| self.terms(test).sql),
        );
        let same_row = doubled.map(|_| format!("({}) = ({})", self.row_of(TARGET), self.row_of(&source.qualifier)));
        let test = match (same_row, test) {
            (Some(same_row), Some(test)) => Some(format!("{same_row} and ({test})")),
            (same_row, test) => same_row.or(test),
        };
        let from = clause("from").map(|_| format!("from {from}"));
        joined(
            [Some(format!("update {head} set {set}")), from, test.map(|test| format!("where {test}"))]
                .into_iter()
                .flatten(),
            " ",
        )
    }

    fn delete(&mut self, tokens: Tokens) -> String {
        let (target, clauses) = clauses(tokens, "from using where option");
        let clause = |word: &str| clauses.iter().find(|own| own.0.is(word)).map(|own| own.1);
        let (from, doubled) = self.joined_target(target, clause("from"), tokens);
        let head = if let Some(at) = doubled { self.sources[at].sql.clone() } else { self.source(target) };
        let using = clause("using").map(|using| format!(" using {}", self.sources_of(using))).unwrap_or_default();
        let test = clause("where").map(|test| format!(" where {}", self.terms(test))).unwrap_or_default();
        match doubled {
            Some(at) => {
                let (own, theirs) = (self.row_of(TARGET), self.row_of(&self.sources[at].qualifier));
                format!("delete from {head} as {TARGET} where ({own}) in (select {theirs} from {from}{test})")
            }
            None if from.is_empty() => format!("delete from {head}{using}{test}"),
            None => format!("delete from {head} where exists (select 1 from {from}{test})"),
        }
    }

    fn merge(&mut self, tokens: Tokens) -> String {
        let (target, clauses) = clauses(tokens, "using when then option");
        let (parts, rest) = path(target);
        let hintless: Vec<Token> = target[..target.len() - rest.len()].iter().chain(unhinted(rest)).cloned().collect();
        let mut sql = vec![format!("merge into {}", self.source(&hintless))];
        let table = self.sources.last().filter(|_| !parts.is_empty()).cloned().unwrap_or_default();
        for (word, body) in clauses.into_iter().filter(|own| !own.0.is("option")) {
            sql.push(word.text.to_owned());
            sql.push(match body {
                _ if word.is("using") => self.sources_of(body),
                [_, _, by, side, rest @ ..] if by.is("by") && side.is("target") => {
                    format!("not matched {}", self.terms(rest))
                }
                [verb, _, rest @ ..] if verb.is("update") => {
                    format!("update set {}", self.assignments(&table.columns, rest))
                }
                [verb, rest @ ..] if verb.is("insert") => format!("insert {}", self.inserted(&table, rest)),
                _ => self.terms(body).sql,
            });
        }
        sql.join(" ")
    }
}
