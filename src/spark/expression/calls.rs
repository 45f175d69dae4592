//! Finds the translation of a function, and has those that choose a value or raise an error.

use super::{Translator, Value};
use crate::expression::functions;
use crate::expression::syntax::{Comparison, Form, Syntax};
use crate::spark::faults::Fault;
use crate::spark::select::bare;
use crate::spark::spelling::{sql_type, text};
use crate::spark::{Translated, cannot};
use crate::values::{Scalar, Type, code};

/// A call whose arguments are translated.
pub(super) struct Call<'a> {
    /// The function's usual name, and the one that it was called by.
    pub name: &'a str,
    pub written: &'a str,
    pub values: Vec<Value>,
    pub kind: Type,
}

impl Call<'_> {
    pub fn refusal(&self, detail: &str) -> crate::diagnostic::Diagnostic {
        cannot(format!("the function {}{detail}", self.written))
    }

    pub fn fixed_text(&self, at: usize, what: &str) -> Translated<String> {
        self.values[at].fixed_text().ok_or_else(|| self.refusal(&format!(" with {what} that is not fixed")))
    }

    /// `absent` is for an argument that is left out.
    pub fn fixed_whole(&self, at: usize, absent: i64, what: &str) -> Translated<i64> {
        let fixed = self.values.get(at).map_or(Some(absent), |value| match &*value.fixed_text()? {
            "true" => Some(1),
            "false" => Some(0),
            _ => value.fixed_whole(),
        });
        fixed.ok_or_else(|| self.refusal(&format!(" with {what} that is not fixed")))
    }

    pub fn gives(&self, sql: String) -> Value {
        Value::made_of(&self.values, sql, self.kind)
    }
}

impl Translator<'_> {
    pub(super) fn call(&mut self, written: &str, parts: &[Syntax], kind: Type) -> Translated<Value> {
        if let Some(total) = self.over_rows(written, parts, kind)? {
            return Ok(total);
        }
        let name = functions::named(written).next().map_or(written, |function| function.name());
        let takes_part = ["DATEADD", "DATEDIFF", "DATEPART", "DATE_TRUNC"].contains(&name) && !self.is_ssis();
        let values = parts.iter().enumerate().map(|(at, part)| match &part.form {
            Form::Column { source: None, name } if takes_part && at == 0 => {
                Value::fixed(Scalar::from(&**name).column(Type::TEXT)?)
            }
            _ => self.part(part),
        });
        let call = Call { name, written, values: values.collect::<Translated<_>>()?, kind };
        let families = [
            Self::choice,
            Self::date_function,
            Self::formatted,
            Self::text_function,
            Self::pattern_function,
            Self::number_function,
        ];
        families.into_iter().find_map(|family| family(self, &call).transpose()).unwrap_or_else(|| Err(call.refusal("")))
    }

    fn choice(&mut self, call: &Call) -> Translated<Option<Value>> {
        let (mut values, kind) = (call.values.clone(), call.kind);
        Ok(Some(match call.name {
            "IIF" if values.len() == 2 && !kind.is_temporal() => {
                values.push(Value::fixed(Scalar::zero(kind).column(kind)?)?);
                self.choose(values, false, kind)?
            }
            "IF" | "IIF" | "IFS" => self.choose(values, false, kind)?,
            "DECODE" => self.switch(values, true, kind)?,
            "CHOOSE" => {
                let position = self.conformed(values.remove(0), Type::INTEGER)?;
                let mut pairs = vec![position];
                for (value, at) in values.into_iter().zip(1_i64..) {
                    pairs.extend([Value::fixed(Scalar::from(at).column(Type::INTEGER)?)?, value]);
                }
                self.switch(pairs, false, kind)?
            }
            "IN" if values.iter().any(|value| value.kind.is_text())
                && values.iter().any(|value| value.kind.is_number()) =>
            {
                return Err(call.refusal(" with a last argument for letter case"));
            }
            "IN" => self.within(values)?,
            "AND" | "OR" => self.connect(call.name == "OR", values)?,
            "GREATEST" | "LEAST" => self.extreme(&call.name.to_lowercase(), values, false, kind)?,
            "MAX" | "MIN" => self.extreme(if call.name == "MAX" { "greatest" } else { "least" }, values, true, kind)?,
            "INDEXOF" => {
                let values = self.all_named(values);
                let plain = |value: &Value| Value { faults: Vec::new(), ..value.clone() };
                let (mut sql, mut faults) = (format!("CASE WHEN {} IS NULL THEN NULL", values[0].sql), Vec::new());
                for (at, other) in values.iter().enumerate().skip(1) {
                    let is_same = self.compare(Comparison::Equal, vec![plain(&values[0]), plain(other)])?;
                    sql += &format!(" WHEN {} THEN {at}L", is_same.sql);
                    faults.extend(is_same.faults);
                }
                faults.into_iter().fold(call.gives(sql + " ELSE 0L END"), Value::failing)
            }
            "ISNULL" => call.gives(format!("({} IS NULL)", values[0].sql)),
            "REPLACENULL" if self.is_ssis() && !values[0].kind.is_text() && values[0].kind != Type::Empty => {
                let replacement = self.cast(values.remove(1), values[0].kind)?;
                self.coalesce(vec![values.remove(0), replacement], kind)?
            }
            "COALESCE" | "REPLACENULL" => self.coalesce(values, kind)?,
            "NULLIF" if values[0].kind == kind => {
                let first = self.named(values.remove(0));
                let is_same = self.compare(Comparison::Equal, vec![first.clone(), values.remove(0)])?;
                let sql = format!("IF({}, NULL, {})", bare(&is_same.sql), first.sql);
                is_same.becomes(sql, kind)
            }
            "IFERROR" => self.rescue(values.remove(0), values.remove(0), kind)?,
            "ISERROR" => self.rescue(call.gives("false".to_owned()), Value::new("true", kind), kind)?,
            "ERROR" | "ABORT" => {
                let (message, unexplained) =
                    (self.shown(&values[0]), text(&format!("the expression called {}", call.written)));
                let message = format!("coalesce(nullif({}, ''), {unexplained})", bare(&message));
                let code = if call.name == "ERROR" { code::RAISED } else { code::ABORTED };
                call.gives(format!("CAST(NULL AS {})", sql_type(kind)?)).failing(Fault::new(
                    "true".to_owned(),
                    code,
                    "{}",
                    &[message],
                ))
            }
            _ => return Ok(None),
        }))
    }
}
