//! Values in other types, and as text. The common ways are SQL, and the others go through the job's Python.

use super::{Translator, Value};
use crate::spark::faults::Fault;
use crate::spark::select::{all, any, bare, unless};
use crate::spark::spelling::{sql_type, text};
use crate::spark::{Translated, cannot};
use crate::values::convert::{self, Rules, Surplus};
use crate::values::parse::DateOrder;
use crate::values::{Places, Stamp, Type, code};

pub(super) const NUMBER: &str = r"\A[ \t]*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,4})?[ \t]*\z";

/// How people have written the text that is read.
#[derive(Clone, Default)]
pub struct Spelling {
    pub date_order: Option<String>,
    pub decimal_mark: Option<String>,
    /// A date's format as the job reads it, and as it was written.
    pub format: Option<[String; 2]>,
}

impl Translator<'_> {
    /// As a file or a preview shows it.
    pub fn shown(&mut self, value: &Value) -> String {
        let sql = bare(&value.sql);
        match value.kind {
            _ if let Some(own) = value.fixed_text() => text(&own),
            Type::Text { .. } | Type::Time(_) | Type::Empty => value.sql.clone(),
            Type::Float => self.select.name(&format!("float_text({sql})")),
            Type::Decimal(own) if own.scale > 0 && matches!(own.places, Places::Trimmed | Places::Quotient) => {
                format!(r"regexp_replace(string({sql}), '\\.?0+$', '')")
            }
            Type::Datetime(_) => {
                format!(r"regexp_replace(date_format({sql}, 'yyyy-MM-dd HH:mm:ss.SSSSSS'), '(\\.000)?000$', '')")
            }
            _ => format!("string({sql})"),
        }
    }

    pub(super) fn as_shown(&mut self, value: Value) -> Value {
        let sql = self.shown(&value);
        let constant = value.constant.as_ref().and_then(|own| own.shown().ok());
        Value { constant, ..value.becomes(sql, Type::TEXT) }
    }

    /// As a message shows it. The value must have a name.
    pub(super) fn described(&mut self, value: &Value) -> String {
        if value.kind.is_text() { format!("quoted({})", value.sql) } else { self.shown(value) }
    }

    pub fn cast(&mut self, value: Value, to: Type) -> Translated<Value> {
        self.converted(value, to, self.level.scope.cast_rules())
    }

    /// Nothing may be lost.
    pub fn conformed(&mut self, value: Value, to: Type) -> Translated<Value> {
        match to {
            Type::TEXT => Ok(self.as_shown(value)),
            _ => self.converted(value, to, Rules::LOSSLESS),
        }
    }

    pub(super) fn converted(&mut self, value: Value, to: Type, rules: Rules) -> Translated<Value> {
        use Type::*;
        let (from, target, sql) = (value.kind, sql_type(to)?, value.sql.clone());
        let folded = value
            .constant
            .as_ref()
            .filter(|_| convert::allowed(from, to))
            .and_then(|own| convert::convert(own, to, rules).ok());
        if let Some(folded) = folded.filter(|folded| folded.faults.is_empty()) {
            return Value::fixed(folded.values);
        }
        let cast = format!("CAST({} AS {target})", bare(&sql));
        let keeps_places = from.scale() <= to.scale() || rules.surplus == Surplus::Round;
        Ok(match (from, to) {
            _ if from == to => value,
            (Empty, _) => value.becomes(format!("CAST(NULL AS {target})"), to),
            (Text { .. }, Type::TEXT | Type::NTEXT) | (Datetime(_), Type::DATETIME) => value.becomes(sql, to),
            (Text { length: Some(own), code_page: None }, Text { length: Some(most), code_page: None })
                if own <= most =>
            {
                value.becomes(sql, to)
            }
            (Text { .. }, Integer(_) | Decimal(_)) if rules.surplus == Surplus::Round => self.read_number(value, to)?,
            (Text { .. }, Binary { .. }) => return Err(cannot("a cast to binary")),
            (Text { .. }, _) => self.in_python("cast_text", value, to, rules, &[])?,
            (_, Text { .. }) => self.cast_to_text(value, to, rules)?,
            (Boolean, _) => {
                self.converted(value.becomes(format!("(-bigint({}))", bare(&sql)), Type::INTEGER), to, rules)?
            }
            (_, Boolean) => value.becomes(format!("({sql} <> 0)"), to),
            (Integer(_) | Decimal(_), Integer(_) | Decimal(_)) if keeps_places => self.resized(value, to)?,
            (Integer(_) | Decimal(_), Float) if rules.surplus != Surplus::Refuse => value.becomes(cast, to),
            (Date, Datetime(Stamp::Plain | Stamp::Scaled(_))) => value.becomes(cast, to),
            (Datetime(_), Date) if rules.surplus != Surplus::Refuse => value.becomes(cast, to),
            _ if from.is_number() == to.is_number() => {
                let value = self.as_shown(value);
                self.in_python("cast_text", value, to, rules, &[("was", "value")])?
            }
            _ => return Err(cannot(format!("a cast from {from} to {to}"))),
        })
    }

    /// An exact number in the type, rounded half away from zero, or NULL if it is out of range.
    pub(super) fn fitted(&mut self, sql: &str, from_scale: u8, to: Type) -> Translated<String> {
        let rounded = if from_scale > 0 && matches!(to, Type::Integer(_)) {
            format!("round({})", bare(sql))
        } else {
            sql.to_owned()
        };
        let fitted = self.select.name(&format!("try_cast({} AS {})", bare(&rounded), sql_type(to)?));
        let [least, most] = match to {
            Type::Integer(width) if width.bytes < 8 => {
                let count = 1_i64 << (width.bytes * 8);
                if width.signed { [-count / 2, count / 2 - 1] } else { [0, count - 1] }.map(|limit| format!("{limit}L"))
            }
            Type::Decimal(own) if own.places == Places::Currency => {
                ["-922337203685477.5808BD", "922337203685477.5807BD"].map(str::to_owned)
            }
            _ => return Ok(fitted),
        };
        Ok(self.select.name(&format!("IF({fitted} BETWEEN {least} AND {most}, {fitted}, NULL)")))
    }

    fn resized(&mut self, value: Value, to: Type) -> Translated<Value> {
        let has_room = match (value.kind, to) {
            (Type::Integer(own), Type::Integer(other)) => own.common(other) == Some(other),
            (from, Type::Decimal(other)) if other.places != Places::Currency => from
                .exact()
                .is_some_and(|own| own.whole_digits() + u8::from(own.scale > other.scale) <= other.whole_digits()),
            _ => false,
        };
        if has_room {
            let sql = format!("CAST({} AS {})", bare(&value.sql), sql_type(to)?);
            return Ok(value.becomes(sql, to));
        }
        let value = self.named(value);
        let (fitted, shown) = (self.fitted(&value.sql, value.kind.scale(), to)?, self.shown(&value));
        let when = all([value.is_known(), format!("{fitted} IS NULL")]);
        let fault = Fault::new(when, code::CONVERSION_OVERFLOW, &format!("{{}} is out of range for {to}"), &[shown]);
        Ok(value.becomes(fitted, to).failing(fault))
    }

    /// Whether named text is a number, and that number in the type or NULL.
    pub(super) fn number_in(&mut self, value: &Value, to: Type) -> Translated<[String; 2]> {
        let is_number = self.select.name(&format!("{} RLIKE {}", value.sql, text(NUMBER)));
        let number = format!("try_cast(IF({is_number}, {}, NULL) AS DECIMAL(38,{}))", value.sql, to.scale());
        Ok([is_number, self.fitted(&number, to.scale(), to)?])
    }

    fn read_number(&mut self, value: Value, to: Type) -> Translated<Value> {
        let value = self.named(value);
        let ([is_number, number], shown) = (self.number_in(&value, to)?, [self.described(&value)]);
        let misfit = if matches!(to, Type::Integer(_)) { "{} is not a whole number" } else { "{} is not a number" };
        let (is_too_large, too_large) =
            (format!("({is_number} AND {number} IS NULL)"), format!("{{}} is out of range for {to}"));
        Ok(value
            .becomes(number, to)
            .failing(Fault::new(format!("(NOT {is_number})"), code::CANNOT_CONVERT, misfit, &shown))
            .failing(Fault::new(is_too_large, code::CONVERSION_OVERFLOW, &too_large, &shown)))
    }

    /// A cast spells some types as SSIS does.
    fn cast_to_text(&mut self, value: Value, to: Type, rules: Rules) -> Translated<Value> {
        let (from, value) = (value.kind, if value.kind.is_number() { value } else { self.named(value) });
        let with_digits = |digits: u8| {
            let fraction = if digits == 0 { String::new() } else { format!(".{}", "S".repeat(digits.into())) };
            format!("date_format({}, 'yyyy-MM-dd HH:mm:ss{fraction}')", value.sql)
        };
        let sql = match from {
            Type::Boolean => format!("initcap(string({}))", value.sql),
            Type::Float if rules.surplus == Surplus::Ssis => {
                self.select.name(&format!("short_float_text({})", bare(&value.sql)))
            }
            Type::Datetime(Stamp::Scaled(digits)) => with_digits(digits),
            Type::Datetime(Stamp::Milliseconds) => format!(r"regexp_replace({}, '\\.0+$', '')", with_digits(9)),
            _ => self.shown(&value),
        };
        let longest = from.exact().map(|own| u32::from(own.precision) + 3).or((from == Type::Date).then_some(10));
        match to.length().is_none_or(|most| longest.is_some_and(|longest| longest <= most)) {
            true => Ok(value.becomes(sql, to)),
            false => {
                let was = if from.is_number() { "number" } else { "value" };
                self.in_python("cast_text", value.becomes(sql, Type::TEXT), to, rules, &[("was", was)])
            }
        }
    }

    /// Text as the Python function of this name reads it.
    pub(super) fn in_python(
        &mut self,
        function: &str,
        value: Value,
        to: Type,
        rules: Rules,
        more: &[(&str, &str)],
    ) -> Translated<Value> {
        let surplus = match rules.surplus {
            Surplus::Refuse => "refuse",
            Surplus::Round => "round",
            Surplus::Ssis => "ssis",
        };
        let order = rules.date_order.filter(|_| to.is_temporal()).map(|order| ("date_order", date_order(order)));
        let named: String = order.iter().chain(more).map(|(name, own)| format!(", {name} => {}", text(own))).collect();
        let read = self.select.name(&format!("{function}({}, '{to}', '{surplus}'{named})", bare(&value.sql)));
        let (code, message) = (format!("{read}.code"), format!("{read}.message"));
        let error =
            Fault { when: format!("({code} <> {})", code::TRUNCATED), code: code.clone(), message: message.clone() };
        let cut = Fault { when: format!("({code} = {})", code::TRUNCATED), code: code::TRUNCATED.to_string(), message };
        Ok(value.becomes(format!("CAST({read}.value AS {})", sql_type(to)?), to).failing(error).failing(cut))
    }

    pub(super) fn read_as(
        &mut self,
        function: &str,
        value: Value,
        to: Type,
        spelling: &Spelling,
        surplus: Surplus,
    ) -> Translated<Value> {
        let order = spelling.date_order.as_deref().filter(|_| to.is_temporal()).map(|own| ("date_order", own));
        let mark = spelling.decimal_mark.as_deref().filter(|_| to.is_number()).map(|own| ("decimal_mark", own));
        let format =
            spelling.format.iter().flat_map(|[pattern, written]| [("pattern", &**pattern), ("written", written)]);
        let more = Vec::from_iter(order.into_iter().chain(mark).chain(format));
        self.in_python(function, value, to, Rules { surplus, ..Rules::LOSSLESS }, &more)
    }

    /// As a Data Conversion does. Unless it is `exact`, the rows that lose something are counted.
    pub fn conversion(
        &mut self,
        value: Value,
        to: Type,
        spelling: &Spelling,
        exact: bool,
        name: &str,
    ) -> Translated<Value> {
        let (from, casts) = (value.kind, self.level.scope.cast_rules());
        let mut convert = |surplus: Surplus| match &spelling.format {
            _ if from.is_text() && !to.is_text() => self.read_as("convert_text", value.clone(), to, spelling, surplus),
            Some(_) if from.is_number() && to.has_date() => {
                let digits = self.as_shown(value.clone());
                self.read_as("convert_text", digits, to, spelling, surplus)
            }
            Some([pattern, _]) if from.has_date() && !to.is_temporal() => {
                let written = self.written_date(value.clone(), pattern);
                self.converted(written, to, Rules { surplus, ..casts })
            }
            _ if from.is_number() && to.is_text() && spelling.decimal_mark.as_deref() == Some(",") => {
                let written = self.converted(value.clone(), to, Rules { surplus, ..casts })?;
                Ok(Value { sql: format!("replace({}, '.', ',')", written.sql), ..written })
            }
            _ => self.converted(value.clone(), to, Rules { surplus, ..casts }),
        };
        if to.is_text() || exact {
            return convert(if to.is_text() { casts.surplus } else { Surplus::Refuse });
        }
        let (lossless, cast) = (convert(Surplus::Refuse)?, convert(casts.surplus)?);
        let is_faulty = |value: &Value| any(value.faults.iter().map(|fault| fault.when.clone()));
        if !lossless.faults.is_empty() {
            let is_changed = all([is_faulty(&lossless), unless(&is_faulty(&cast))]);
            self.verdict.note(format!("had \"{name}\" rounded or shortened to fit {to}"), is_changed);
        }
        Ok(cast)
    }
}

pub fn date_order(order: DateOrder) -> &'static str {
    if order == DateOrder::Dmy { "dmy" } else { "mdy" }
}
