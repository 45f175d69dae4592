//! One SELECT with the passes that lead up to it, and the working values that it names on the way.

use super::spelling::{column, indented};

/// The column that orders the rows as Flumen would have them. It is a list of numbers.
pub const ROW: &str = "_row";

#[derive(Clone)]
pub struct Select {
    passes: Vec<String>,
    from: String,
    /// The SQL and the name of each working value of this pass.
    named: Vec<(String, String)>,
    count: usize,
}

impl Select {
    pub fn from(view: impl Into<String>) -> Self {
        Self { passes: Vec::new(), from: view.into(), named: Vec::new(), count: 0 }
    }

    pub fn has_named(&self) -> bool {
        self.count > 0
    }

    /// A name for a value, so that it is written and computed once.
    pub fn name(&mut self, sql: &str) -> String {
        if !sql.contains('(') && !sql.contains(' ') || sql.starts_with(['\'', '`']) && closes_at_end(sql) {
            return sql.to_owned();
        }
        self.name_always(sql)
    }

    /// As `name`, even for a column or a literal.
    pub fn name_always(&mut self, sql: &str) -> String {
        if let Some((_, name)) = self.named.iter().find(|(known, _)| known == bare(sql)) {
            return name.clone();
        }
        self.count += 1;
        self.named.push((bare(sql).to_owned(), format!("_{}", self.count)));
        format!("_{}", self.count)
    }

    /// As `name`, for a window function, which cannot share a pass with the values that it reads.
    pub fn name_window(&mut self, sql: &str) -> String {
        self.settle();
        let name = self.name(sql);
        self.settle();
        name
    }

    fn settle(&mut self) {
        if !self.named.is_empty() {
            self.pass(&["*".to_owned()], "");
        }
    }

    /// Ends a pass with these items, and goes on from its result.
    pub fn pass(&mut self, items: &[String], clause: &str) {
        let sql = self.last_pass(items, clause);
        self.named.clear();
        self.from = format!("_pass_{}", self.passes.len() + 1);
        self.passes.push(format!("{} AS {}", self.from, enclosed(&sql)));
    }

    /// Puts a query before all passes, which can read it under this name.
    pub fn start_with(&mut self, name: &str, sql: &str) {
        self.passes.insert(0, format!("{name} AS {}", enclosed(sql)));
    }

    /// Goes on with a join, or the like, of what it reads now.
    pub fn read_from(&mut self, change: impl FnOnce(&str) -> String) {
        self.from = change(&self.from);
    }

    fn last_pass(&self, items: &[String], clause: &str) -> String {
        let (all, others) = items.split_at(items.first().is_some_and(|first| first == "*").into());
        let named = self.named.iter().map(|(sql, name)| format!("{sql} AS {name}"));
        let items = listed(all.iter().cloned().chain(named).chain(others.iter().cloned()));
        let clauses = [format!("FROM {}", self.from), clause.to_owned()];
        let clauses = Vec::from_iter(clauses.into_iter().filter(|clause| !clause.is_empty()));
        let line = format!("SELECT {items} {}", clauses.join(" "));
        match line.len() < 90 && !line.contains('\n') {
            true => line,
            false => format!("SELECT\n{}\n{}", indented(&items), clauses.join("\n")),
        }
    }

    pub fn finish(&self, items: &[String], clause: &str) -> String {
        let with = if self.passes.is_empty() { String::new() } else { format!("WITH {}\n", self.passes.join(",\n")) };
        with + &*self.last_pass(items, clause)
    }
}

pub fn enclosed(lines: &str) -> String {
    format!("(\n{}\n)", indented(lines))
}

/// Short items share a line.
fn listed(items: impl Iterator<Item = String>) -> String {
    let mut lines = Vec::<String>::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if !(line.clone() + &*item).contains('(') && line.len() + item.len() < 90 => {
                *line += &format!(", {item}")
            }
            _ => lines.push(item),
        }
    }
    lines.join(",\n")
}

/// The item that gives a value a column's name.
pub fn item(sql: &str, name: &str) -> String {
    aliased(sql, &column(name))
}

pub fn aliased(sql: &str, alias: &str) -> String {
    if sql == alias { alias.to_owned() } else { format!("{} AS {alias}", bare(sql)) }
}

/// Without the brackets around all of it.
pub fn bare(sql: &str) -> &str {
    if sql.starts_with('(') && closes_at_end(sql) { &sql[1..sql.len() - 1] } else { sql }
}

/// Whether the bracket or quote that it starts with closes only at its end.
fn closes_at_end(sql: &str) -> bool {
    let (mut depth, mut quote, mut signs) = (0, None, sql.chars());
    while let Some(sign) = signs.next() {
        match (quote, sign) {
            (Some('\''), '\\') => drop(signs.next()),
            (Some(open), _) => quote = quote.filter(|_| sign != open),
            (None, '\'' | '`') => quote = Some(sign),
            (None, _) => depth += i32::from(sign == '(') - i32::from(sign == ')'),
        }
        if depth == 0 && quote.is_none() {
            break;
        }
    }
    signs.as_str().is_empty()
}

/// The first result whose condition holds.
pub fn case(branches: impl IntoIterator<Item = (String, String)>, otherwise: Option<&str>) -> String {
    let branches = branches.into_iter().map(|(when, then)| format!("WHEN {} THEN {}", bare(&when), bare(&then)));
    let lines = Vec::from_iter(branches.chain(otherwise.map(|otherwise| format!("ELSE {}", bare(otherwise)))));
    let line = format!("CASE {} END", lines.join(" "));
    if line.len() < 90 { line } else { format!("CASE\n{}\nEND", indented(&lines.join("\n"))) }
}

pub fn all(conditions: impl IntoIterator<Item = String>) -> String {
    joined(conditions, " AND ", "true")
}

pub fn any(conditions: impl IntoIterator<Item = String>) -> String {
    joined(conditions, " OR ", "false")
}

fn joined(conditions: impl IntoIterator<Item = String>, word: &str, neutral: &str) -> String {
    match &Vec::from_iter(conditions.into_iter().filter(|condition| condition != neutral))[..] {
        [] => neutral.to_owned(),
        [only] => only.clone(),
        several => format!("({})", several.join(word)),
    }
}

/// True where the condition is false or NULL.
pub fn unless(condition: &str) -> String {
    if condition == "false" { "true".to_owned() } else { format!("({condition} IS NOT TRUE)") }
}
