//! The functions of dates, and sums with them.

use super::calls::Call;
use super::{Translator, Value, known_and};
use crate::expression::functions::{Length, Part};
use crate::expression::syntax::Arithmetic;
use crate::spark::faults::Fault;
use crate::spark::select::bare;
use crate::spark::spelling::sql_type;
use crate::spark::{Translated, cannot};
use crate::values::calendar::MICROS_PER_DAY;
use crate::values::{Stamp, Type, code, convert};

const PARTS: [(&str, Part); 9] = [
    ("YEAR", Part::Year),
    ("QUARTER", Part::Quarter),
    ("MONTH", Part::Month),
    ("DAY", Part::Day),
    ("HOUR", Part::Hour),
    ("MINUTE", Part::Minute),
    ("SECOND", Part::Second),
    ("WEEKNUM", Part::Week),
    ("ISOWEEK", Part::IsoWeek),
];

pub(super) fn micros(moment: &str) -> String {
    format!("unix_micros(timestamp({}))", bare(moment))
}

/// How many of the part's boundaries lie before a named moment.
fn boundaries(part: Part, moment: &str) -> String {
    match part.length() {
        Length::Months(months) => format!("(year({moment}) * 12 + month({moment}) - 1) DIV {months}"),
        // The year 1 began on a Monday.
        Length::Micros(length) => {
            let days = 719_162 + i64::from(part == Part::Week);
            format!("({} + {}L) DIV {length}L", micros(moment), days * MICROS_PER_DAY)
        }
    }
}

impl Translator<'_> {
    /// A date, or a date and time. A time of day is one in 1970, and fixed text is read.
    pub(super) fn moment(&mut self, value: Value) -> Translated<Value> {
        let read =
            |text: String| [Type::Date, Type::DATETIME].into_iter().find_map(|kind| convert::single(&text, kind).ok());
        match value.kind {
            Type::Date | Type::Datetime(_) => Ok(value),
            Type::Empty => self.conformed(value, Type::Date),
            Type::Time(_) => Ok(value
                .clone()
                .becomes(format!("CAST('1970-01-01 ' || {} AS TIMESTAMP_NTZ)", value.sql), Type::DATETIME)),
            _ => Value::fixed(
                value.fixed_text().and_then(read).ok_or_else(|| cannot("text that stands for a date here. Cast it"))?,
            ),
        }
    }

    pub(super) fn date_arithmetic(
        &mut self,
        operation: Arithmetic,
        mut values: Vec<Value>,
        kind: Type,
    ) -> Translated<Value> {
        values.sort_by_key(|value| value.kind.is_number());
        let (first, second) = (self.moment(values.remove(0))?, values.remove(0));
        if second.kind.is_number() {
            if second.kind.exact().is_none_or(|own| own.scale > 0) {
                return Err(cannot("a sum of a date and a fraction of days. Use DATEADD"));
            }
            let days = self.whole(second)?;
            return self.moved(first, days, Part::Day, if operation == Arithmetic::Add { 1 } else { -1 }, kind);
        }
        let values = [first, self.moment(second)?];
        let (a, b) = (&values[0].sql, &values[1].sql);
        let sql = match kind {
            Type::INTEGER => format!("bigint(datediff({a}, {b}))"),
            Type::DATETIME => format!("CAST(timestamp_micros({} + {}) AS TIMESTAMP_NTZ)", micros(a), micros(b)),
            _ => {
                let length = Value::new(self.select.name(&format!("{} - {}", micros(a), micros(b))), Type::INTEGER);
                self.quotient(&length, &Value::new(format!("{MICROS_PER_DAY}L"), Type::INTEGER), kind, false)?
            }
        };
        Ok(Value::made_of(&values, sql, kind))
    }

    fn moved(&mut self, moment: Value, count: Value, part: Part, sign: i64, kind: Type) -> Translated<Value> {
        let values = self.all_named(vec![moment, count]);
        let (moment, count) = (&values[0].sql, &values[1].sql);
        // Anything further off than 10,000 years is NULL here, before Spark can overflow.
        let near = |most: i64| format!("IF({count} BETWEEN -{most}L AND {most}L, {count}, NULL)");
        let moved = match part.length() {
            Length::Months(months) => {
                format!(
                    "timestampadd(MONTH, int({} * {}), CAST({moment} AS TIMESTAMP_NTZ))",
                    near(120_000 / months),
                    sign * months
                )
            }
            Length::Micros(length) => {
                format!(
                    "timestamp_micros({} + {} * {}L)",
                    micros(moment),
                    near(3_660_000 * MICROS_PER_DAY / length),
                    sign * length
                )
            }
        };
        self.within_years(&values, &moved, kind)
    }

    pub(super) fn within_years(&mut self, arguments: &[Value], moment: &str, kind: Type) -> Translated<Value> {
        let first_year = if let Type::Datetime(stamp) = kind { stamp.first_year() } else { 1 };
        let moment = self.select.name(&format!("CAST({moment} AS {})", sql_type(kind)?));
        let is_outside = known_and(arguments, format!("nvl(year({moment}), 0) NOT BETWEEN {first_year} AND 9999"));
        let fault = Fault::new(
            is_outside,
            code::FUNCTION_OVERFLOW,
            &format!("the result leaves the years {first_year} to 9999"),
            &[],
        );
        Ok(Value::made_of(arguments, moment, kind).failing(fault))
    }

    pub(super) fn date_function(&mut self, call: &Call) -> Translated<Option<Value>> {
        let (kind, count, value) = (call.kind, call.values.len(), |at: usize| call.values[at].clone());
        let part = |at: usize, informatica: bool| {
            let named = (at < count).then(|| call.fixed_text(at, "a part")).transpose()?;
            let part = named.map_or(Some(Part::Day), |name| Part::named(&name, informatica));
            part.filter(|part| *part != Part::Nanosecond).ok_or_else(|| call.refusal(" for nanoseconds"))
        };
        Ok(Some(match call.name {
            "TODAY" => Value::new("CAST(left(:_now, 10) AS DATE)", kind),
            "GETDATE" => Value::new("CAST(:_now AS TIMESTAMP_NTZ)", kind),
            "GETUTCDATE" => Value::new("CAST(:_utc_now AS TIMESTAMP_NTZ)", kind),
            name if let Some((_, part)) = PARTS.iter().find(|(own, _)| *own == name) => {
                self.part_of(value(0), *part, kind)?
            }
            "DATEPART" => self.part_of(value(1), part(0, false)?, kind)?,
            "GET_DATE_PART" => self.part_of(value(0), part(1, true)?, kind)?,
            "ISOYEAR" => call.gives(format!("bigint(extract(YEAROFWEEK FROM {}))", self.moment(value(0))?.sql)),
            "WEEKDAY" => match (call.fixed_whole(1, 1, "a numbering")?, self.moment(value(0))?.sql) {
                (1, day) => call.gives(format!("bigint(dayofweek({day}))")),
                (numbering, day) => call.gives(format!("bigint(weekday({day}) + {})", 3 - numbering)),
            },
            "DATEADD" => {
                let (start, count) = (self.moment(value(2))?, self.whole(value(1))?);
                let start = if self.is_ssis() { self.cast(start, Type::Datetime(Stamp::Milliseconds))? } else { start };
                self.moved(start, count, part(0, false)?, 1, kind)?
            }
            "ADD_TO_DATE" | "EDATE" | "EOMONTH" => {
                let steps = if count == 1 { Value::new("0L", Type::INTEGER) } else { self.whole(value(count - 1))? };
                let (start, part) = (self.moment(value(0))?, if count == 3 { part(1, true)? } else { Part::Month });
                let moved = self.moved(start, steps, part, 1, kind)?;
                if call.name == "EOMONTH" { Value { sql: format!("last_day({})", moved.sql), ..moved } } else { moved }
            }
            "LAST_DAY" if kind == Type::Date => call.gives(format!("last_day({})", self.moment(value(0))?.sql)),
            "DATE_TRUNC" => self.start_of(value(1), part(0, false)?, kind)?,
            "TRUNC" if kind.has_date() => self.start_of(value(0), part(1, true)?, kind)?,
            "ROUND" if kind.has_date() => return Err(call.refusal(" for a date")),
            "DATEDIFF" => self.boundaries_between(value(1), value(2), part(0, false)?, kind)?,
            "DAYS" => self.boundaries_between(value(1), value(0), Part::Day, kind)?,
            "DATE" => self.assembled(call)?,
            "MAKE_DATE_TIME" if count < 7 => self.assembled(call)?,
            "DATE_COMPARE" => {
                let [first, second] = self.moments(call)?.map(|own| micros(&own.sql));
                call.gives(format!("bigint(sign({first} - {second}))"))
            }
            "DATE_DIFF" => self.difference(call, part(2, true)?)?,
            "DATEDIF" => self.completed(call)?,
            "NETWORKDAYS" | "WORKDAY" => self.in_working_days(call)?,
            _ => return Ok(None),
        }))
    }

    fn part_of(&mut self, value: Value, part: Part, kind: Type) -> Translated<Value> {
        let value = self.moment(value)?;
        let function = match part {
            Part::Year => "year",
            Part::Quarter => "quarter",
            Part::Month => "month",
            Part::IsoWeek => "weekofyear",
            Part::DayOfYear => "dayofyear",
            Part::Weekday => "dayofweek",
            Part::Day => "day",
            Part::Hour => "hour",
            Part::Minute => "minute",
            Part::Second => "second",
            Part::Week => {
                let day = self.select.name(&value.sql);
                return Ok(value.becomes(format!("((dayofyear({day}) + 6 - dayofweek({day})) DIV 7 + 1)"), kind));
            }
            _ => {
                let sql = format!(
                    "(pmod({}, 1000000) DIV {})",
                    micros(&value.sql),
                    if part == Part::Millisecond { 1000 } else { 1 }
                );
                return Ok(value.becomes(sql, kind));
            }
        };
        let sql = format!("bigint({function}({}))", bare(&value.sql));
        Ok(value.becomes(sql, kind))
    }

    fn start_of(&mut self, value: Value, part: Part, kind: Type) -> Translated<Value> {
        let value = self.moment(value)?;
        let value = self.named(value);
        let own = &value.sql;
        let start = match part.length() {
            Length::Months(months) => format!(
                "trunc({own}, '{}')",
                [(1, "MONTH"), (3, "QUARTER")].iter().find(|(own, _)| *own == months).map_or("YEAR", |unit| unit.1)
            ),
            _ if part == Part::Week => format!("date_sub(date({own}), dayofweek({own}) - 1)"),
            _ if part == Part::IsoWeek => format!("date_sub(date({own}), weekday({own}))"),
            Length::Micros(length) => format!("timestamp_micros({0} - pmod({0}, {length}L))", micros(own)),
        };
        self.within_years(&[value], &start, kind)
    }

    fn boundaries_between(&mut self, start: Value, end: Value, part: Part, kind: Type) -> Translated<Value> {
        let values = vec![self.moment(start)?, self.moment(end)?];
        if part == Part::Day {
            return Ok(Value::made_of(
                &values,
                format!("bigint(datediff({}, {}))", values[1].sql, values[0].sql),
                kind,
            ));
        }
        let values = self.all_named(values);
        let count =
            self.select.name(&format!("{} - {}", boundaries(part, &values[1].sql), boundaries(part, &values[0].sql)));
        let message = format!("the difference {{}} does not fit in {kind}");
        let fault = Fault::new(
            format!("({count} NOT BETWEEN {} AND {})", i32::MIN, i32::MAX),
            code::FUNCTION_OVERFLOW,
            &message,
            &[format!("string({count})")],
        );
        let value = Value::made_of(&values, count, kind);
        Ok(if kind == Type::INTEGER { value } else { value.failing(fault) })
    }

    fn assembled(&mut self, call: &Call) -> Translated<Value> {
        let parts = call.values.iter().map(|value| self.whole(value.clone())).collect::<Translated<_>>()?;
        let parts = self.all_named(parts);
        let small = (0..6).map(|at| {
            let [least, most] = [[1, 9999], [1, 12], [1, 31], [0, 23], [0, 59], [0, 59]][at];
            parts
                .get(at)
                .map_or("0".to_owned(), |part| format!("int(IF({0} BETWEEN {least} AND {most}, {0}, NULL))", part.sql))
        });
        let moment = format!("try_make_timestamp_ntz({})", Vec::from_iter(small).join(", "));
        let date = self.select.name(&format!("CAST({moment} AS {})", sql_type(call.kind)?));
        let shown = Vec::from_iter(parts.iter().map(|part| self.shown(part)));
        let when = known_and(&parts, format!("{date} IS NULL"));
        let message = format!("the parts {} make no valid date or time", vec!["{}"; shown.len()].join(", "));
        let fault = Fault::new(when, code::FUNCTION_FAILED, &message, &shown);
        Ok(Value::made_of(&parts, date, call.kind).failing(fault))
    }
}
