//! The time between two dates, in fractions, in completed units and in working days.

use super::calls::Call;
use super::dates::micros;
use super::{Translator, Value, known_and};
use crate::expression::functions::{Length, Part};
use crate::spark::Translated;
use crate::spark::faults::Fault;
use crate::values::calendar::MICROS_PER_DAY;
use crate::values::{Type, code};

fn months_between(start: &str, end: &str) -> String {
    format!("(year({end}) - year({start})) * 12 + month({end}) - month({start})")
}

impl Translator<'_> {
    /// The first two arguments, named.
    pub(super) fn moments(&mut self, call: &Call) -> Translated<[Value; 2]> {
        Ok([self.moment(call.values[0].clone())?, self.moment(call.values[1].clone())?].map(|own| self.named(own)))
    }

    pub(super) fn difference(&mut self, call: &Call, part: Part) -> Translated<Value> {
        let [end, start] = self.moments(call)?.map(|own| format!("CAST({} AS TIMESTAMP_NTZ)", own.sql));
        let length = self.select.name(&format!("{} - {}", micros(&end), micros(&start)));
        let (length, unit) = match part.length() {
            Length::Micros(unit) => (length, unit),
            Length::Months(unit) => {
                let month = 31 * MICROS_PER_DAY;
                let [from, to] = ["least", "greatest"].map(|own| self.select.name(&format!("{own}({start}, {end})")));
                let rest = |months: &str| {
                    format!("({} - {})", micros(&to), micros(&format!("timestampadd(MONTH, {months}, {from})")))
                };
                let most = self.select.name(&months_between(&from, &to));
                let months = self.select.name(&format!("{most} - int({} < 0)", rest(&most)));
                let whole = format!("({months} * {month}L + {}) * bigint(sign({length}))", rest(&months));
                (self.select.name(&whole), unit * month)
            }
        };
        let [length, unit] = [length, format!("{unit}L")].map(|sql| Value::new(sql, Type::INTEGER));
        Ok(call.gives(self.quotient(&length, &unit, call.kind, false)?))
    }

    pub(super) fn completed(&mut self, call: &Call) -> Translated<Value> {
        let values = self.moments(call)?;
        let [start, end] = [0, 1].map(|at| format!("date({})", values[at].sql));
        let months = self.select.name(&format!("{} - int(day({end}) < day({start}))", months_between(&start, &end)));
        let count = match &*call.fixed_text(2, "a unit")?.to_uppercase() {
            "Y" => format!("{months} DIV 12"),
            "M" => months,
            "YM" => format!("{months} % 12"),
            "MD" => format!("datediff({end}, add_months({start}, {months}))"),
            _ => format!("datediff({end}, {start})"),
        };
        let shown = [0, 1].map(|at| self.described(&values[at]));
        let is_reversed = known_and(&values, format!("{end} < {start}"));
        let fault = Fault::new(is_reversed, code::FUNCTION_FAILED, "the start {} is after the end {}", &shown);
        Ok(call.gives(format!("bigint({count})")).failing(fault))
    }

    pub(super) fn in_working_days(&mut self, call: &Call) -> Translated<Value> {
        let mut numbers = Vec::new();
        for (at, value) in call.values.iter().cloned().enumerate() {
            let number = match (call.name, at) {
                ("WORKDAY", 1) => self.whole(value)?,
                _ => self
                    .moment(value)
                    .map(|day| day.clone().becomes(format!("unix_date(date({}))", day.sql), Type::INTEGER))?,
            };
            numbers.push(self.named(number));
        }
        let listed = Vec::from_iter(numbers.iter().map(|number| &*number.sql)).join(", ");
        if call.name == "NETWORKDAYS" {
            return Ok(Value::made_of(&numbers, self.select.name(&format!("working_days({listed})")), call.kind));
        }
        let day = self.select.name(&format!("working_day({listed})"));
        let mut result = self.within_years(&numbers[..2], &format!("date_from_unix_date(int({day}))"), call.kind)?;
        result.faults.splice(..0, numbers[2..].iter().flat_map(|holiday| holiday.faults.clone()));
        Ok(result)
    }
}
