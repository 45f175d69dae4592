//! Comparisons, `AND`, `OR` and the choices. A fault counts only on the rows that reach it.

use super::{Translator, Value};
use crate::expression::syntax::Comparison;
use crate::spark::Translated;
use crate::spark::faults::{Fault, has_error};
use crate::spark::select::{all, any, bare, case, unless};
use crate::values::Type;
use crate::values::convert::{self, Rules};
use crate::values::decimal::MAX_DIGITS;

impl Translator<'_> {
    pub fn compare(&mut self, comparison: Comparison, values: Vec<Value>) -> Translated<Value> {
        let values = self.comparable(values)?;
        let sign = ["=", "<>", "<", "<=", ">", ">="][comparison as usize];
        let sql = match () {
            _ if values.iter().any(|value| value.kind == Type::Empty) => "CAST(NULL AS BOOLEAN)".to_owned(),
            _ if values[0].kind.is_text() && comparison.needs_order() => {
                let named = self.all_named(values.clone());
                format!("(dictionary_order({}, {}) {sign} 0)", named[0].sql, named[1].sql)
            }
            _ if is_too_wide(&values) => {
                let named = self.all_named(values.clone());
                let (a, b) = (&named[0].sql, &named[1].sql);
                format!("(coalesce(sign(try_subtract({a}, {b})), double({a}) - double({b})) {sign} 0)")
            }
            _ => format!("({} {sign} {})", values[0].sql, values[1].sql),
        };
        Ok(Value::made_of(&values, sql, Type::Boolean))
    }

    /// Beside a date or a time, text is one too.
    fn comparable(&mut self, values: Vec<Value>) -> Translated<Vec<Value>> {
        let Some(moment) = values.iter().map(|value| value.kind).find(|kind| kind.is_temporal()) else {
            return Ok(values);
        };
        let fit = |value: Value| match value.fixed_text().and_then(|text| convert::single(&text, moment).ok()) {
            _ if !value.kind.is_text() => Ok(value),
            Some(fixed) => Value::fixed(fixed),
            None => self.conformed(value, if moment.has_date() { Type::DATETIME } else { moment }),
        };
        values.into_iter().map(fit).collect()
    }

    /// The first value against each of the others. Its own faults are not among theirs.
    fn against_first(&mut self, mut values: Vec<Value>, comparisons: &[Comparison]) -> Translated<(Value, Vec<Value>)> {
        let first = self.named(values.remove(0));
        let plain = Value { faults: Vec::new(), ..first.clone() };
        let each = values.into_iter().zip(comparisons.iter().cycle());
        Ok((first, each.map(|(other, how)| self.compare(*how, vec![plain.clone(), other])).collect::<Translated<_>>()?))
    }

    pub(super) fn within(&mut self, values: Vec<Value>) -> Translated<Value> {
        let values = self.comparable(values)?;
        if !is_too_wide(&values) && values.iter().all(|value| value.kind != Type::Empty) {
            let listed = Vec::from_iter(values[1..].iter().map(|value| bare(&value.sql))).join(", ");
            return Ok(Value::made_of(&values, format!("({} IN ({listed}))", values[0].sql), Type::Boolean));
        }
        let (first, tests) = self.against_first(values, &[Comparison::Equal])?;
        let sql = any(tests.iter().map(|test| test.sql.clone()));
        Ok(Value::made_of(&[vec![first], tests].concat(), sql, Type::Boolean))
    }

    pub(super) fn between(&mut self, values: Vec<Value>) -> Translated<Value> {
        let (first, tests) = self.against_first(values, &[Comparison::AtLeast, Comparison::AtMost])?;
        let sql = all(tests.iter().map(|test| test.sql.clone()));
        Ok(Value::made_of(&[vec![first], tests].concat(), sql, Type::Boolean))
    }

    /// A number is true unless it is 0.
    fn flag(&mut self, value: Value) -> Translated<Value> {
        self.conformed(value, Type::Boolean)
    }

    /// Goes through values in turn, each of which is reached where `goes_on` held for all before it.
    fn in_turn(&mut self, values: Vec<Value>, goes_on: impl Fn(&str) -> String) -> (Vec<String>, Vec<Fault>) {
        let last_faulty = values.iter().rposition(|value| !value.faults.is_empty()).unwrap_or(0);
        let (mut is_reached, mut parts, mut faults) = ("true".to_owned(), Vec::new(), Vec::new());
        for (at, value) in values.into_iter().enumerate() {
            let value = if at < last_faulty { self.named(value) } else { value };
            faults.extend(value.faults.into_iter().map(|fault| fault.only_where(&is_reached)));
            if at < last_faulty {
                is_reached = self.select.name(&all([is_reached, goes_on(&value.sql)]));
            }
            parts.push(value.sql);
        }
        (parts, faults)
    }

    pub(super) fn connect(&mut self, either: bool, values: Vec<Value>) -> Translated<Value> {
        let values = values.into_iter().map(|value| self.flag(value)).collect::<Translated<_>>()?;
        let (parts, faults) =
            self.in_turn(values, |sql| format!("({sql} IS NOT {})", if either { "TRUE" } else { "FALSE" }));
        Ok(Value { faults, ..Value::new(if either { any(parts) } else { all(parts) }, Type::Boolean) })
    }

    /// In the type in which several results meet.
    pub(super) fn unified(&mut self, value: Value, kind: Type) -> Translated<Value> {
        let is_lossless = matches!(value.kind, Type::Integer(_)) && !self.is_ssis();
        self.converted(value, kind, if is_lossless { Rules::LOSSLESS } else { self.level.scope.cast_rules() })
    }

    pub(super) fn coalesce(&mut self, values: Vec<Value>, kind: Type) -> Translated<Value> {
        let values = values.into_iter().map(|value| self.unified(value, kind)).collect::<Translated<_>>()?;
        let (parts, faults) = self.in_turn(values, |sql| format!("({sql} IS NULL)"));
        let parts = Vec::from_iter(parts.iter().map(|part| bare(part)));
        Ok(Value { faults, ..Value::new(format!("coalesce({})", parts.join(", ")), kind) })
    }

    /// Conditions and results in turn, and perhaps one for all other rows.
    pub(super) fn choose(&mut self, mut values: Vec<Value>, null_gives_null: bool, kind: Type) -> Translated<Value> {
        let otherwise = (values.len() % 2 == 1).then(|| values.pop()).flatten();
        let has_faults = values.iter().chain(&otherwise).any(|value| {
            !value.faults.is_empty() || value.kind != kind && value.kind != Type::Boolean && value.constant.is_none()
        });
        let (mut is_open, mut branches, mut faults) = ("true".to_owned(), Vec::new(), Vec::new());
        for pair in values.chunks(2) {
            let (test, result) = (self.flag(pair[0].clone())?, self.unified(pair[1].clone(), kind)?);
            let test = if has_faults || null_gives_null { self.named(test) } else { test };
            faults.extend(test.faults.into_iter().map(|fault| fault.only_where(&is_open)));
            faults.extend(
                result.faults.into_iter().map(|fault| fault.only_where(&all([is_open.clone(), test.sql.clone()]))),
            );
            if has_faults {
                let fails = if null_gives_null { format!("(NOT {})", test.sql) } else { unless(&test.sql) };
                is_open = self.select.name(&all([is_open, fails]));
            }
            branches.extend(null_gives_null.then(|| (format!("{} IS NULL", test.sql), "NULL".to_owned())));
            branches.push((test.sql, result.sql));
        }
        let otherwise = otherwise.map(|value| self.unified(value, kind)).transpose()?;
        faults.extend(otherwise.iter().flat_map(|value| value.faults.clone()).map(|fault| fault.only_where(&is_open)));
        Ok(Value { faults, ..Value::new(case(branches, otherwise.as_ref().map(|value| &*value.sql)), kind) })
    }

    /// As `choose`, after a value that the conditions are compared with.
    pub(super) fn switch(&mut self, mut values: Vec<Value>, null_matches_null: bool, kind: Type) -> Translated<Value> {
        let subject = self.named(values.remove(0));
        let plain = Value { faults: Vec::new(), ..subject.clone() };
        for pair in values.chunks_exact_mut(2) {
            let other = self.named(pair[0].clone());
            let are_null = (null_matches_null && other.fixed_text().is_none())
                .then(|| format!("({} IS NULL AND {} IS NULL)", plain.sql, other.sql));
            let test = self.compare(Comparison::Equal, vec![plain.clone(), other])?;
            pair[0] = Value { sql: any([test.sql].into_iter().chain(are_null)), ..test };
        }
        let mut chosen = self.choose(values, false, kind)?;
        chosen.faults.splice(..0, subject.faults);
        Ok(chosen)
    }

    /// The first value, or the second where the first has an error. An abort is not caught.
    pub(super) fn rescue(&mut self, tried: Value, other: Value, kind: Type) -> Translated<Value> {
        let (tried, other) = (self.unified(tried, kind)?, self.unified(other, kind)?);
        let has_failed = self.select.name(&has_error(&tried.faults));
        let mut faults = Vec::new();
        for (at, fault) in
            tried.faults.iter().enumerate().filter(|(_, fault)| fault.is_abort() || fault.is_truncation())
        {
            let hidden = if fault.is_abort() { has_error(&tried.faults[..at]) } else { has_failed.clone() };
            faults.push(fault.clone().only_where(&unless(&hidden)));
        }
        faults.extend(other.faults.into_iter().map(|fault| fault.only_where(&has_failed)));
        Ok(Value {
            faults,
            ..Value::new(format!("IF({has_failed}, {}, {})", bare(&other.sql), bare(&tried.sql)), kind)
        })
    }

    /// GREATEST or LEAST. Spark's own pass over NULL, and order text by its bytes.
    pub(super) fn extreme(
        &mut self,
        function: &str,
        values: Vec<Value>,
        skips_null: bool,
        kind: Type,
    ) -> Translated<Value> {
        let values = values.into_iter().map(|value| self.unified(value, kind)).collect::<Translated<_>>()?;
        let values = self.all_named(values);
        let each = values.iter().map(|value| match kind.is_text() {
            true => format!("IF({0} IS NULL, NULL, struct(collate({0}, 'UNICODE') AS place, {0} AS text))", value.sql),
            false => value.sql.clone(),
        });
        let best =
            format!("{function}({}){}", Vec::from_iter(each).join(", "), if kind.is_text() { ".text" } else { "" });
        let are_known = all(values.iter().map(Value::is_known));
        Ok(Value::made_of(
            &values,
            if skips_null { best } else { format!("IF({}, {best}, NULL)", bare(&are_known)) },
            kind,
        ))
    }
}

/// Whether Spark would drop places to compare these numbers in one type of 38 digits.
fn is_too_wide(values: &[Value]) -> bool {
    let sizes: Option<Vec<_>> = values.iter().map(|value| Some((value.kind.exact()?, value.kind))).collect();
    let sizes = sizes.unwrap_or_default();
    // Spark takes a BIGINT for 20 digits.
    let whole =
        sizes.iter().map(|(own, kind)| if matches!(kind, Type::Integer(_)) { 20 } else { own.whole_digits() }).max();
    whole.zip(sizes.iter().map(|(own, _)| own.scale).max()).is_some_and(|(whole, scale)| whole + scale > MAX_DIGITS)
}
