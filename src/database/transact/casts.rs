//! `CAST` and `CONVERT`, and SQL Server's types.

use super::sort::Sort;
use super::tokens::{Tokens, among, entries};
use super::translator::{Term, Translator};

/// The types of T-SQL that are spelt otherwise here: their names, and what they are in SQLite and in PostgreSQL.
const TYPES: [(&str, &str, &str); 12] = [
    ("bit", "boolean", "boolean"),
    ("tinyint", "tinyint", "smallint"),
    ("money", "decimal(19,4)", "numeric(19,4)"),
    ("smallmoney", "decimal(10,4)", "numeric(10,4)"),
    ("datetime", "datetime", "timestamp(3)"),
    ("datetime2 smalldatetime", "datetime", "timestamp"),
    ("datetimeoffset", "datetime_offset", "timestamptz"),
    ("time", "time", "time"),
    ("uniqueidentifier", "text", "uuid"),
    ("ntext xml sysname", "text", "text"),
    ("binary varbinary image", "blob", "bytea"),
    ("float", "float", "double precision"),
];
const DAY_FIRST_STYLES: &str = "103 104 105";

/// A type as it is written, such as `[nvarchar](50)`.
pub struct Written {
    pub base: String,
    pub sizes: Vec<String>,
    pub sort: Sort,
}

impl Written {
    pub fn of(tokens: Tokens) -> Option<Self> {
        let sizes = match tokens {
            [name] if name.is_name() => Vec::new(),
            [name, sizes] if name.is_name() && sizes.is_group() => entries(&sizes.inner)
                .iter()
                .map(|size| size.iter().map(|token| token.text.to_lowercase()).collect())
                .collect(),
            _ => return None,
        };
        let base = tokens[0].content().to_lowercase();
        Some(Self { sort: Sort::declared(&format!("{base}({})", sizes.join(","))), base, sizes })
    }

    fn size(&self, at: usize) -> Option<u32> {
        self.sizes.get(at)?.parse().ok()
    }
}

impl Translator<'_> {
    pub fn type_name(&mut self, written: &Written) -> String {
        let Written { base, sizes, .. } = written;
        let sized =
            |base: &str| if sizes.is_empty() { base.to_owned() } else { format!("{base}({})", sizes.join(",")) };
        let is_own = self.is_sqlite() || among(base, "money xml time float decimal numeric");
        match &**base {
            _ if is_own && !self.is_transact => sized(base),
            _ if let Some((_, sqlite, postgres)) = TYPES.iter().find(|own| among(base, own.0)) => {
                self.either(*sqlite, postgres).to_owned()
            }
            _ if sizes.iter().any(|size| size == "max") => "text".to_owned(),
            "nvarchar" | "nchar" => sized(&base[1..]),
            "decimal" | "numeric" | "dec" if sizes.is_empty() => "numeric(18,0)".to_owned(),
            "geography" | "geometry" | "hierarchyid" | "sql_variant" | "rowversion" if self.is_transact => {
                self.refuse(&format!("The type {base}")).sql
            }
            _ => sized(base),
        }
    }

    /// As SQL Server writes a value that is used as text.
    pub fn text_of(&mut self, value: Term) -> Term {
        let sql = match value.sort {
            Sort::Text => return value,
            Sort::Unknown if value.is_mark() || value.sql.eq_ignore_ascii_case("null") => return value,
            Sort::Moment if self.means_t_sql("A date and time as text") => {
                return self.refuse("Text of a date and time, without a style such as 120 in CONVERT,");
            }
            Sort::Float | Sort::Decimal(None) if self.means_t_sql("A number as text") => {
                return self.refuse("Text of a number whose decimal places are not known");
            }
            Sort::Decimal(Some(places)) if self.is_sqlite() && self.is_transact => {
                format!("case when {value} is not null then printf('%.{places}f', {value}) end")
            }
            Sort::Flag if !self.is_sqlite() && self.is_transact => format!("cast(cast({value} as integer) as text)"),
            _ => format!("cast({value} as text)"),
        };
        Term::new(sql, Sort::Text)
    }

    /// With `tries`, what cannot be converted is NULL.
    pub fn cast(&mut self, value: Term, kind: Tokens, style: Option<&str>, tries: bool) -> Term {
        let as_written = format!("cast({value} as {})", self.written(kind));
        let Some(written) = Written::of(kind) else { return Term::new(as_written, Sort::declared(self.written(kind))) };
        let (sort, base) = (written.sort, &*written.base);
        let is_bare_number = matches!(sort, Sort::Decimal(None)) && written.sizes.is_empty();
        let sort = if is_bare_number && self.means_t_sql("A cast to decimal") { Sort::Decimal(Some(0)) } else { sort };
        if style.is_some_and(|style| !style.bytes().all(|digit| digit.is_ascii_digit()) || sort == Sort::Binary) {
            return self.refuse("This style of CONVERT");
        }
        let sql = match sort {
            Sort::Text if base != "text" || self.is_transact => return self.cast_to_text(value, &written, style),
            Sort::Binary if base != "blob" && base != "bytea" && value.sort != sort => {
                return self.refuse("A cast to binary");
            }
            _ if !self.is_sqlite() => return self.cast_in_postgres(value, &written, sort, style, tries),
            Sort::Integer | Sort::Float if value.sort.is_number() && !tries => as_written,
            Sort::Binary => format!("cast({value} as blob)"),
            Sort::Unknown if base == "uniqueidentifier" => format!("flumen_cast({value}, 'guid', {})", u8::from(tries)),
            Sort::Unknown if self.is_transact => return self.refuse(&format!("A cast to {base}")),
            Sort::Unknown | Sort::Text | Sort::Decimal(None) => as_written,
            _ => {
                let family = match sort {
                    Sort::Decimal(Some(places)) => places.to_string(),
                    Sort::Flag => "bit".to_owned(),
                    Sort::Integer if among(base, "tinyint smallint int") => base.to_owned(),
                    Sort::Integer => "bigint".to_owned(),
                    Sort::Float => "float".to_owned(),
                    Sort::Date => "date".to_owned(),
                    Sort::Time => "time".to_owned(),
                    _ if base == "smalldatetime" || written.size(0).is_some_and(|digits| digits < 3) => {
                        return self.refuse("A cast that rounds a time");
                    }
                    _ => "datetime".to_owned(),
                };
                let is_day_first = style.is_some_and(|style| among(style, DAY_FIRST_STYLES));
                format!("flumen_cast({value}, '{family}', {}, {})", u8::from(tries), u8::from(is_day_first))
            }
        };
        Term::new(sql, sort)
    }

    fn cast_in_postgres(
        &mut self,
        value: Term,
        written: &Written,
        sort: Sort,
        style: Option<&str>,
        tries: bool,
    ) -> Term {
        let name = self.type_name(written);
        let source = match (value.sort, sort) {
            (Sort::Text, Sort::Integer) if tries => {
                let (bits, number) = (
                    match &*name {
                        "smallint" => 15,
                        "bigint" => 63,
                        _ => 31,
                    },
                    format!("cast({value} as numeric)"),
                );
                let fits = if written.base == "tinyint" {
                    "0 and 255".to_owned()
                } else {
                    format!("-{0} and {0} - 1", 1_u64 << bits)
                };
                format!(
                    "case when trim({value}) = '' then 0 when {value} ~ '^ *[-+]{{0,1}}[0-9]+ *$' \
                     then case when {number} between {fits} then {number} end end"
                )
            }
            (from, _) if tries && from != sort => {
                return self.refuse(&format!("TRY_CAST or TRY_CONVERT to {}", written.base));
            }
            _ if written.base == "smalldatetime" => return self.refuse("A cast that rounds a time"),
            (Sort::Decimal(_) | Sort::Float, Sort::Integer) if self.means_t_sql("A cast to a whole number") => {
                format!("trunc({value})")
            }
            (Sort::Unknown, Sort::Integer) if self.is_transact => format!("trunc(cast({value} as numeric))"),
            (Sort::Integer | Sort::Decimal(_) | Sort::Float, Sort::Flag) => {
                return Term::new(format!("({value} <> 0)"), sort);
            }
            (Sort::Flag, Sort::Integer | Sort::Decimal(_) | Sort::Float) if self.is_transact => {
                format!("cast({value} as integer)")
            }
            (Sort::Text, Sort::Date | Sort::Moment) if style.is_some_and(|style| among(style, DAY_FIRST_STYLES)) => {
                format!("to_timestamp({value}, 'DD/MM/YYYY HH24:MI:SS.US')")
            }
            (Sort::Integer, Sort::Moment) => self.moment(&value),
            _ => value.sql,
        };
        let digits = written
            .size(0)
            .filter(|digits| *digits < 6 && among(&written.base, "datetime2 time") && !name.contains('('));
        Term::new(
            format!("cast({source} as {name}{})", digits.map(|digits| format!("({digits})")).unwrap_or_default()),
            sort,
        )
    }

    fn cast_to_text(&mut self, value: Term, written: &Written, style: Option<&str>) -> Term {
        let text = match style.filter(|style| *style != "0") {
            Some(_) if value.sort.is_number() => return self.refuse("CONVERT of a number with a style"),
            // A text stays as it is, but SQLite has its dates in columns of text too.
            Some(style) if value.sort != Sort::Text || self.is_sqlite() && value.is_column => {
                self.styled(&value, style)
            }
            _ => self.text_of(value),
        };
        let is_unsized = written.sizes.is_empty() && written.base.ends_with("char") && self.is_transact;
        let sql = match written.size(0).or(is_unsized.then_some(30)) {
            Some(length) if among(&written.base, "char nchar") && self.is_transact => {
                let spaces = self.either(format!("printf('%{length}s', '')"), format!("repeat(' ', {length})"));
                format!("substr({text} || {spaces}, 1, {length})")
            }
            _ if !self.is_sqlite() && !self.is_transact => format!("cast({text} as {})", self.type_name(written)),
            Some(length) => format!("substr({text}, 1, {length})"),
            None => text.sql,
        };
        Term::new(sql, Sort::Text)
    }
}
