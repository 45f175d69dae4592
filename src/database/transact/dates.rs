//! The functions of dates and times.

use super::sort::Sort;
use super::tokens::among;
use super::translator::{Term, Translator, joined, text_literal};

/// The names of a part of a date, its code in `strftime`, and its name in `extract`.
const PARTS: [(&str, &str, &str); 12] = [
    ("year yy yyyy", "%Y", "year"),
    ("quarter qq q", "", ""),
    ("month mm m", "%m", "month"),
    ("dayofyear dy y", "%j", "doy"),
    ("day dd d", "%d", "day"),
    ("week wk ww", "", ""),
    ("iso_week isowk isoww", "%V", "week"),
    ("weekday dw w", "%w", "dow"),
    ("hour hh", "%H", "hour"),
    ("minute mi n", "%M", "minute"),
    ("second ss s", "%S", "second"),
    ("millisecond ms", "", ""),
];
const STYLES: [(&str, &str); 12] = [
    ("101", "MM/dd/yyyy"),
    ("102", "yyyy.MM.dd"),
    ("103", "dd/MM/yyyy"),
    ("104", "dd.MM.yyyy"),
    ("105", "dd-MM-yyyy"),
    ("108 8 24", "HH:mm:ss"),
    ("110", "MM-dd-yyyy"),
    ("111", "yyyy/MM/dd"),
    ("112", "yyyyMMdd"),
    ("120 20", "yyyy-MM-dd HH:mm:ss"),
    ("121 21 25", "yyyy-MM-dd HH:mm:ss.fff"),
    ("23", "yyyy-MM-dd"),
];
/// A piece of a format in .NET, in `strftime` and in `to_char`.
const CODES: [[&str; 3]; 7] = [
    ["yyyy", "%Y", "YYYY"],
    ["MM", "%m", "MM"],
    ["dd", "%d", "DD"],
    ["HH", "%H", "HH24"],
    ["mm", "%M", "MI"],
    ["ss.fff", "%f", "SS.MS"],
    ["ss", "%S", "SS"],
];
const MONTHS: &str = "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";

impl Translator<'_> {
    /// To the millisecond, which is all that SSIS's usual type holds.
    pub fn now(&self, in_utc: bool) -> Term {
        let (local, zone) = if in_utc { ("", " at time zone 'UTC'") } else { (", 'localtime'", "") };
        let sqlite = format!("replace(strftime('%Y-%m-%d %H:%M:%f', 'now'{local}), '.000', '')");
        Term::new(
            self.either(
                sqlite,
                format!("cast(date_trunc('milliseconds', statement_timestamp(){zone}) as timestamp(3))"),
            ),
            Sort::Moment,
        )
    }

    /// A number counts days from the start of 1900.
    pub fn moment(&self, value: &Term) -> String {
        match value.sort {
            _ if self.is_sqlite() => format!("flumen_cast({value}, 'datetime')"),
            Sort::Time => format!("(date '1900-01-01' + {value})"),
            sort if sort.is_number() => format!("(timestamp '1900-01-01' + ({value}) * interval '1 day')"),
            _ => format!("cast({value} as timestamp)"),
        }
    }

    fn field(&self, part: &str, moment: &str) -> String {
        let stored = |part: &str| {
            let (_, code, name) = PARTS.iter().find(|own| among(part, own.0)).unwrap_or(&PARTS[0]);
            self.either(
                format!("cast(strftime('{code}', {moment}) as integer)"),
                format!("cast(floor(extract({name} from {moment})) as integer)"),
            )
        };
        match part {
            "quarter" => format!("(({} + 2) / 3)", stored("month")),
            "weekday" => format!("({} + 1)", stored(part)),
            // A week starts on Sunday, and the first has January 1.
            "week" => format!("(({} - {} + 12) / 7)", stored("dayofyear"), stored("weekday")),
            "millisecond" => self.either(
                format!("cast(substr({moment} || '.000', 21, 3) as integer)"),
                format!("(cast(floor(extract(milliseconds from {moment})) as integer) % 1000)"),
            ),
            _ => stored(part),
        }
    }

    /// The number of that year, month or other part, counted from long ago.
    fn ordinal(&self, part: &str, moment: &str) -> String {
        let within = |outer: &str, count: u16| {
            format!("({} * {count} + {})", self.ordinal(outer, moment), self.field(part, moment))
        };
        match part {
            "year" => self.field(part, moment),
            "quarter" => within("year", 4),
            "month" => within("year", 12),
            // The year 1 began on a Monday.
            "week" => format!("(({} + 1) / 7)", self.ordinal("day", moment)),
            "hour" => within("day", 24),
            "minute" => within("hour", 60),
            "second" => within("minute", 60),
            "millisecond" => within("second", 1000),
            _ => self.either(
                format!("(unixepoch(substr({moment}, 1, 10)) / 86400 + 719162)"),
                format!("cast(cast({moment} as date) - date '0001-01-01' as bigint)"),
            ),
        }
    }

    fn moved(&self, part: &str, count: &str, value: &Term) -> Term {
        let (size, unit) = match part {
            "year" => (12, "month"),
            "quarter" => (3, "month"),
            "week" => (7, "day"),
            "dayofyear" | "weekday" => (1, "day"),
            _ => (1, part),
        };
        let (moment, count) = (
            self.moment(value),
            format!(
                "{size} * {}",
                self.either(format!("cast({count} as integer)"), format!("trunc(cast({count} as numeric))"))
            ),
        );
        let moved = self.either(
            format!("flumen_moved({moment}, {count}, '{unit}')"),
            format!("({moment} + {count} * interval '1 {unit}')"),
        );
        match value.sort {
            Sort::Date => self.date_of(&moved),
            Sort::Time => Term::new(
                self.either(format!("flumen_cast({moved}, 'time')"), format!("cast({moved} as time)")),
                Sort::Time,
            ),
            _ => Term::new(moved, Sort::Moment),
        }
    }

    fn date_of(&self, moment: &str) -> Term {
        Term::new(self.either(format!("flumen_cast({moment}, 'date')"), format!("cast({moment} as date)")), Sort::Date)
    }

    pub fn with_date_part(&mut self, name: &str, written: &str, values: &[Term]) -> Term {
        let part = PARTS.iter().find(|own| among(written, own.0)).and_then(|own| own.0.split(' ').next());
        match (name, part, values) {
            ("datepart", Some(part), [value]) => Term::new(self.field(part, &self.moment(value)), Sort::Integer),
            ("datename", Some(part), [value]) => {
                let (number, names) =
                    (self.field(part, &self.moment(value)), if part == "month" { MONTHS } else { WEEKDAYS });
                let names = joined(names.split(' ').zip(1..).map(|(name, at)| format!("when {at} then '{name}'")), " ");
                Term::new(
                    if among(part, "month weekday") {
                        format!("case {number} {names} end")
                    } else {
                        format!("cast({number} as text)")
                    },
                    Sort::Text,
                )
            }
            ("dateadd", Some(part), [count, value]) if part != "iso_week" => self.moved(part, &count.sql, value),
            ("datediff" | "datediff_big", Some(part), [start, end]) if part != "iso_week" => {
                let [start, end] = [start, end].map(|value| self.ordinal(part, &self.moment(value)));
                Term::new(format!("({end} - {start})"), Sort::Integer)
            }
            _ => self.refuse(&format!("{} of {written}", name.to_uppercase())),
        }
    }

    pub fn date_function(&mut self, name: &str, values: &[Term]) -> Option<Term> {
        Some(match (name, values) {
            ("getdate" | "sysdatetime", []) => self.now(false),
            ("getutcdate" | "sysutcdatetime", []) => self.now(true),
            ("year" | "month" | "day", [_]) => self.with_date_part("datepart", name, values),
            ("datefromparts", [year, month, day]) => self.date_of(&self.either(
                format!("(({year}) || '-' || ({month}) || '-' || ({day}))"),
                format!("make_date({year}, {month}, {day})"),
            )),
            ("eomonth", [value, months @ ..]) => {
                let (moment, months) = (self.moment(value), months.first().map_or("0", |months| &months.sql));
                let first = Term::new(
                    self.either(format!("date({moment}, 'start of month')"), format!("date_trunc('month', {moment})")),
                    Sort::Date,
                );
                self.moved("day", "-1", &self.moved("month", &format!("({months}) + 1"), &first))
            }
            ("format", [value, pattern]) if value.sort.has_date() || self.is_transact => match pattern.literal() {
                Some(pattern) if !value.sort.is_number() => self.formatted(value, pattern),
                _ => self.refuse("FORMAT of a number, or with a format that is not written out,"),
            },
            ("format", _) if self.is_transact => self.refuse("FORMAT with a culture"),
            _ => return None,
        })
    }

    pub fn styled(&mut self, value: &Term, style: &str) -> Term {
        match STYLES.iter().find(|own| among(style, own.0)) {
            Some((_, pattern)) if value.sort == Sort::Date => {
                self.formatted(value, pattern.split(' ').next().unwrap_or(pattern))
            }
            Some((_, pattern)) => self.formatted(value, pattern),
            None if style == "126" => {
                let plain = self.styled(value, "121");
                Term::new(format!("replace(replace({plain}, ' ', 'T'), '.000', '')"), Sort::Text)
            }
            None => self.refuse(&format!("CONVERT with the style {style}")),
        }
    }

    fn formatted(&mut self, value: &Term, pattern: &str) -> Term {
        let (mut codes, mut rest) = (String::new(), pattern);
        while let Some(first) = rest.chars().next() {
            let code =
                CODES.iter().find(|code| rest.strip_prefix(code[0]).is_some_and(|after| !after.starts_with(first)));
            let (piece, length) = match code {
                Some([own, sqlite, postgres]) => (self.either(*sqlite, postgres), own.len()),
                None if "-/.: _".contains(first) => (&rest[..1], 1),
                None => return self.refuse(&format!("The format '{pattern}'")),
            };
            codes += piece;
            rest = &rest[length..];
        }
        let (moment, codes) = (self.moment(value), text_literal(&codes));
        Term::new(
            self.either(format!("strftime({codes}, {moment})"), format!("to_char({moment}, {codes})")),
            Sort::Text,
        )
    }
}
