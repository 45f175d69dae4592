//! Calls of functions.

use super::sort::Sort;
use super::tokens::{Token, Tokens, among, entries, is_at};
use super::translator::{Term, Translator, joined};

/// These give a value of their first argument's sort, and those a whole number or a text.
const KEEPING: &str = "sum min max abs nullif lag lead first_value last_value";
const COUNTING: &str = "count row_number rank dense_rank ntile sign ascii unicode length";
const WORDING: &str = "upper lower trim ltrim rtrim replace substring substr reverse string_agg concat_ws";

impl Translator<'_> {
    /// Takes the arguments from the rest, and any window after them.
    pub fn call(&mut self, parts: &[&Token], rest: &mut Tokens) -> Term {
        let (inner, written) = (&rest[0].inner[..], joined(parts.iter().map(|part| part.text), "."));
        *rest = &rest[1..];
        let mut window = String::new();
        while let Some(at) =
            [(1, "over filter"), (2, "within")].iter().find(|own| is_at(rest, 0, own.1)).map(|own| own.0)
            && let Some(group) = rest.get(at).filter(|group| group.is_group())
        {
            window += &format!(" {} ({})", self.written(&rest[..at]), self.query(&group.inner).0);
            *rest = &rest[at + 1..];
        }
        let (name, arguments) = (written.to_lowercase(), entries(inner));
        let term = match (&*name, &arguments[..]) {
            _ if parts.len() > 1 && self.is_transact => self.refuse(&format!("The function {written}")),
            ("cast" | "try_cast", _) if let Some(at) = inner.iter().rposition(|token| token.is("as")) => {
                let value = self.terms(&inner[..at]);
                self.cast(value, &inner[at + 1..], None, name != "cast")
            }
            ("convert" | "try_convert", [kind, value, style @ ..])
                if self.is_transact || Sort::declared(self.written(kind)) != Sort::Unknown =>
            {
                // No other database has this form.
                let (value, was_transact) = (self.terms(value), std::mem::replace(&mut self.is_transact, true));
                let term = self.cast(value, kind, style.first().map(|style| self.written(style)), name != "convert");
                self.is_transact = was_transact;
                term
            }
            ("dateadd" | "datediff" | "datediff_big" | "datepart" | "datename", [[part], others @ ..]) => {
                let values: Vec<Term> = others.iter().map(|own| self.terms(own)).collect();
                self.with_date_part(&name, &part.content(), &values)
            }
            ("object_id", _) => self.object_id(inner),
            _ => {
                let mut values: Vec<Term> = arguments.iter().map(|own| self.terms(own)).collect();
                match self.function(&name, &mut values, &mut window) {
                    Some(term) => term,
                    None => Term::new(format!("{written}({})", joined(&values, ", ")), sort_of(&name, &values)),
                }
            }
        };
        self.bounded(Term { sql: term.sql + &*window, ..term })
    }

    pub fn last_identity(&self) -> Term {
        Term::new(self.either("last_insert_rowid()", "lastval()"), Sort::Integer)
    }

    /// `None` if the database's function of that name does the same.
    fn function(&mut self, name: &str, values: &mut [Term], window: &mut String) -> Option<Term> {
        let (text, whole) = (|sql: String| Term::new(sql, Sort::Text), |sql: String| Term::new(sql, Sort::Integer));
        let (is_sqlite, is_transact) = (self.is_sqlite(), self.is_transact);
        let takes_text = among(name, "len left right substring ltrim rtrim upper lower replace stuff");
        if let Some(first) = values.first_mut().filter(|_| takes_text && is_transact) {
            *first = self.text_of(first.clone());
        }
        Some(match (name, &mut *values) {
            ("isnull" | "coalesce", all) => {
                let sort = self.united(&mut Vec::from_iter(all.iter_mut()));
                Term::new(format!("coalesce({})", joined(&*all, ", ")), sort)
            }
            ("iif", [test, yes, no]) => {
                let sort = self.united(&mut [&mut *yes, &mut *no]);
                Term::new(
                    self.either(
                        format!("iif({test}, {yes}, {no})"),
                        format!("case when {test} then {yes} else {no} end"),
                    ),
                    sort,
                )
            }
            ("concat", all) if is_transact => {
                text(format!("concat({})", joined(all.iter().map(|own| self.text_of(own.clone())), ", ")))
            }
            ("concat", all) => text(format!("concat({})", joined(&*all, ", "))),
            ("len", [value]) => whole(format!("length(rtrim({value}))")),
            ("charindex", [sought, value, start @ ..]) => {
                let find = self.either("instr", "strpos");
                let found = match start {
                    [] => format!("{find}({value}, {sought})"),
                    [start, ..] => {
                        let start = format!("{}({start}, 1)", self.either("max", "greatest"));
                        let found = format!("{find}(substr({value}, {start}), {sought})");
                        format!("({found} + sign({found}) * ({start} - 1))")
                    }
                };
                // An empty text is found nowhere.
                whole(format!("cast({found} * sign(length({sought})) as integer)"))
            }
            ("left", [value, count]) if is_sqlite => text(format!("substr({value}, 1, {count})")),
            ("right", [value, count]) if is_sqlite => {
                text(format!("substr({value}, max(length({value}) - ({count}) + 1, 1))"))
            }
            ("left" | "right", _) => text(format!("{name}({})", joined(&*values, ", "))),
            ("stuff", [value, start, count, new]) => text(format!(
                "case when {start} between 1 and length({value}) and {count} >= 0 then \
                 substr({value}, 1, {start} - 1) || coalesce({new}, '') || substr({value}, {start} + ({count})) end"
            )),
            ("replicate", [value, count]) => self.repeated(&value.sql, count),
            ("space", [count]) => self.repeated("' '", count),
            ("char" | "nchar", [code]) => text(format!("{}({code})", self.either("char", "chr"))),
            ("count_big", [value]) => whole(format!("count({value})")),
            ("avg", [value]) if value.sort == Sort::Integer && self.means_t_sql("AVG of whole numbers") => {
                let mean = format!("avg({value}){}", std::mem::take(window));
                whole(self.either(format!("cast({mean} as integer)"), format!("cast(trunc({mean}) as bigint)")))
            }
            ("floor" | "ceiling", [value]) if is_sqlite => {
                let (cut, step) = (format!("cast({value} as integer)"), if name == "floor" { "- (" } else { "+ (" });
                let beyond = if name == "floor" { "<" } else { ">" };
                Term::new(
                    format!("({cut} {step}{value} {beyond} {cut}))"),
                    if value.sort.has_fraction() { Sort::Decimal(Some(0)) } else { value.sort },
                )
            }
            ("round", [_, _, _]) => self.refuse("ROUND with three arguments"),
            ("round", [_, places]) if is_sqlite && places.sql.starts_with('-') && self.means_t_sql("ROUND") => {
                self.refuse("ROUND to tens or more")
            }
            ("round", [value, places]) if is_transact => {
                let number = self.either(value.sql.clone(), format!("cast({value} as numeric)"));
                let rounded = format!("round({number}, {places})");
                if value.sort == Sort::Integer {
                    whole(format!("cast({rounded} as bigint)"))
                } else {
                    Term::new(rounded, value.sort)
                }
            }
            ("log", [value]) if !is_sqlite && self.means_t_sql("LOG") => Term::new(format!("ln({value})"), Sort::Float),
            ("log", [_, _]) | ("power", [Term { sort: Sort::Integer, .. }, _]) if is_transact => {
                self.refuse(&name.to_uppercase())
            }
            ("scope_identity", []) => self.last_identity(),
            ("newid" | "newsequentialid", []) => {
                let hex = |bytes: u8| format!("hex(randomblob({bytes}))");
                let parts = [4, 2, 2, 2, 6].map(hex).join(" || '-' || ");
                Term::new(
                    self.either(format!("('{{' || {parts} || '}}')"), "gen_random_uuid()".to_owned()),
                    Sort::Unknown,
                )
            }
            _ => return self.date_function(name, values),
        })
    }

    fn repeated(&self, text: &str, count: &Term) -> Term {
        let repeated =
            self.either(format!("replace(hex(zeroblob({count})), '00', {text})"), format!("repeat({text}, {count})"));
        Term::new(format!("case when {count} >= 0 then {repeated} end"), Sort::Text)
    }
}

fn sort_of(name: &str, values: &[Term]) -> Sort {
    let first = values.first().map(|first| first.sort).unwrap_or_default();
    match name {
        "avg" | "round" if first.is_number() => Sort::Float,
        "sum" if !first.has_fraction() && first != Sort::Integer => Sort::Unknown,
        _ if among(name, KEEPING) => first,
        _ if among(name, COUNTING) => Sort::Integer,
        _ if among(name, WORDING) => Sort::Text,
        _ => Sort::Unknown,
    }
}
