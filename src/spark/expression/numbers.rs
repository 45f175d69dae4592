//! The functions of numbers, and those that make numbers of text.

use super::calls::Call;
use super::casts::{NUMBER, Spelling};
use super::{Translator, Value, known_and};
use crate::expression::syntax::{Arithmetic, Bitwise, Operator};
use crate::spark::Translated;
use crate::spark::faults::Fault;
use crate::spark::select::bare;
use crate::spark::spelling::{sql_type, text};
use crate::values::convert::{Rules, Surplus};
use crate::values::{Places, Type, Width, code};

/// Each function, and its name in Python's `math`.
const REAL: [(&str, &str); 7] =
    [("POWER", "pow"), ("EXP", "exp"), ("LN", "log"), ("LOG", "log10"), ("SIN", "sin"), ("COS", "cos"), ("TAN", "tan")];
const ROUNDING: Rules = Rules { surplus: Surplus::Round, ..Rules::LOSSLESS };

impl Translator<'_> {
    pub(super) fn number_function(&mut self, call: &Call) -> Translated<Option<Value>> {
        let (Some(first), kind) = (call.values.first().cloned(), call.kind) else { return Ok(None) };
        let first = match first.kind {
            Type::Boolean => first.clone().becomes(format!("bigint({})", first.sql), Type::INTEGER),
            Type::Empty => self.conformed(first, Type::INTEGER)?,
            _ => first,
        };
        Ok(Some(match (call.name, call.values.len()) {
            ("ABS", _) if kind.is_float() => call.gives(format!("abs({})", first.sql)),
            ("ABS", _) => self.exact_result(first, kind, |number| format!("abs({number})"))?,
            ("SIGN", _) => call.gives(format!("bigint(sign({}))", first.sql)),
            ("MOD", _) => self.on_numbers(Arithmetic::Remainder, vec![first, call.values[1].clone()], kind, false)?,
            ("BITAND", _) => self.on_bits_or_sign(Operator::Bitwise(Bitwise::And), call.values.clone(), kind)?,
            ("BITXOR", _) => self.on_bits_or_sign(Operator::Bitwise(Bitwise::Xor), call.values.clone(), kind)?,
            ("SQRT", _) => self.real(call, |floats| format!("sqrt({})", floats[0])),
            ("SQUARE", _) => self.real(call, |floats| format!("{0} * {0}", floats[0])),
            ("LOG", 2) => return Err(call.refusal(" with two arguments")),
            ("MROUND" | "CEILING" | "FLOOR", 2) => self.multiple(call, first)?,
            ("SUM" | "AVERAGE" | "AVG", _) => self.across(call)?,
            (name, _) if let Some((_, own)) = REAL.iter().find(|(known, _)| *known == name) => {
                self.real(call, |floats| format!("real('{own}', {})", floats.join(", ")))
            }
            ("ROUND" | "TRUNC" | "ROUNDUP" | "CEILING" | "FLOOR", _) => self.rounded(call, first)?,
            ("TO_INTEGER" | "TO_BIGINT", _) => self.as_integer(call, first)?,
            ("TO_DECIMAL", 1) if !first.kind.is_float() => self.conformed(first, kind)?,
            ("TO_DECIMAL" | "TO_FLOAT", _) => self.converted(first, kind, ROUNDING)?,
            ("VALUE", _) if first.kind.is_number() => first,
            ("VALUE", count) => {
                let decimal_mark = (count > 1).then(|| call.fixed_text(1, "a mark")).transpose()?;
                self.read_as(
                    "convert_text",
                    first,
                    kind,
                    &Spelling { decimal_mark, ..Spelling::default() },
                    Surplus::Refuse,
                )?
            }
            ("IS_NUMBER", _) => call.gives(format!("({} RLIKE {})", self.shown(&call.values[0]), text(NUMBER))),
            _ => return Ok(None),
        }))
    }

    fn real(&mut self, call: &Call, function: impl Fn(&[String]) -> String) -> Value {
        let values = self.all_named(call.values.clone());
        let floats = Vec::from_iter(values.iter().map(|value| format!("double({})", value.sql)));
        let result = self.finite(&format!("{} + 0D", function(&floats)));
        let shown = Vec::from_iter(values.iter().map(|value| self.shown(value)));
        let message =
            format!("{}({}) has no result that a float can hold", call.written, vec!["{}"; shown.len()].join(", "));
        let when = known_and(&values, format!("{result} IS NULL"));
        call.gives(result).failing(Fault::new(when, code::FUNCTION_FAILED, &message, &shown))
    }

    /// A function of an exact number, which is given room to grow in.
    fn exact_result(&mut self, number: Value, kind: Type, function: impl Fn(&str) -> String) -> Translated<Value> {
        let number = self.named(number);
        let roomy = if matches!(number.kind, Type::Integer(_)) {
            format!("CAST({} AS DECIMAL(20,0))", number.sql)
        } else {
            number.sql.clone()
        };
        let (result, shown) = (self.fitted(&function(&roomy), 0, kind)?, self.shown(&number));
        let has_room =
            kind.exact().zip(number.kind.exact()).is_some_and(|(own, old)| own.whole_digits() > old.whole_digits());
        let when = known_and(std::slice::from_ref(&number), format!("{result} IS NULL"));
        let fault =
            Fault::new(when, code::FUNCTION_OVERFLOW, &format!("the result for {{}} does not fit in {kind}"), &[shown]);
        Ok(if has_room { number.becomes(result, kind) } else { number.becomes(result, kind).failing(fault) })
    }

    fn rounded(&mut self, call: &Call, number: Value) -> Translated<Value> {
        let places = call.fixed_whole(1, 0, "a number of places")?;
        if !(-18..=38).contains(&places) || places < 0 && self.is_ssis() {
            return Err(call.refusal(&format!(" to {places} places")));
        }
        if !number.kind.is_float() {
            let places = places.min(number.kind.scale().into());
            return self.exact_result(number, call.kind, |own| match call.name {
                "ROUND" => format!("round({own}, {places})"),
                "CEILING" => format!("ceil({own}, 0)"),
                "FLOOR" => format!("floor({own}, 0)"),
                "TRUNC" => format!("IF({own} < 0, ceil({own}, {places}), floor({own}, {places}))"),
                _ => format!("IF({own} < 0, floor({own}, {places}), ceil({own}, {places}))"),
            });
        }
        let own = self.select.name(&number.sql);
        let cut = format!("{own} - {own} % 1D");
        Ok(number.becomes(
            match (call.name, places) {
                ("ROUND", _) => format!("(round({own}, {places}) + 0D)"),
                ("TRUNC", 0) => format!("({cut})"),
                ("CEILING", _) => format!("({cut} + double({own} % 1D > 0))"),
                ("FLOOR", _) => format!("({cut} - double({own} % 1D < 0))"),
                _ => return Err(call.refusal(" for the places of a float")),
            },
            call.kind,
        ))
    }

    fn multiple(&mut self, call: &Call, number: Value) -> Translated<Value> {
        let values = self.all_named(vec![number, call.values[1].clone()]);
        let [number, step] = [0, 1].map(|at| self.shown(&values[at])).map(|sql| self.select.name(&sql));
        let text = self.select.name(&format!("multiple({number}, {step}, '{}')", call.name));
        let (result, code) = match call.kind.is_float() {
            true => (self.finite(&format!("double({text})")), code::FUNCTION_FAILED),
            false => (self.fitted(&text, call.kind.scale(), call.kind)?, code::FUNCTION_OVERFLOW),
        };
        let [no_step, no_room] = [&text, &result].map(|sql| known_and(&values, format!("{sql} IS NULL")));
        Ok(Value::made_of(&values, result, call.kind)
            .failing(Fault::new(no_step, code::FUNCTION_FAILED, "the step is 0", &[]))
            .failing(Fault::new(
                no_room,
                code,
                &format!("the result for {{}} does not fit in {}", call.kind),
                &[number],
            )))
    }

    /// The total or the mean of the arguments.
    fn across(&mut self, call: &Call) -> Translated<Value> {
        let scale = call.values.iter().map(|value| value.kind.scale()).max().unwrap_or_default();
        let is_too_wide = |value: &Value| value.kind.exact().is_some_and(|own| own.whole_digits() + scale > 36);
        if !call.kind.is_float() && (call.values.len() > 100 || call.values.iter().any(is_too_wide)) {
            return Err(call.refusal(" where it could pass 38 digits on the way. Use +"));
        }
        let wide = if call.kind.is_float() { Type::Float } else { Type::decimal(38 - scale, scale, Places::Fixed) };
        let values =
            call.values.iter().map(|value| self.unified(value.clone(), wide)).collect::<Translated<Vec<_>>>()?;
        let listed = Vec::from_iter(values.iter().map(|value| bare(&value.sql))).join(", ");
        let known = self.select.name(&format!("array_compact(array({listed}))"));
        let count = Value::new(self.select.name(&format!("nullif(bigint(size({known})), 0)")), Type::INTEGER);
        let result = if call.kind.is_float() {
            self.finite(&format!("exact_sum({known}) / {}", if call.name == "SUM" { "1" } else { &count.sql }))
        } else {
            let zero = format!("CAST(0 AS {})", sql_type(wide)?);
            let sum =
                format!("IF({} IS NULL, NULL, reduce({known}, {zero}, (_sum, _each) -> _sum + _each))", count.sql);
            let sum = Value::new(self.select.name(&sum), wide);
            match call.name {
                "SUM" => self.fitted(&sum.sql, scale, call.kind)?,
                _ => self.quotient(&sum, &count, call.kind, false)?,
            }
        };
        let (when, message) =
            (known_and(&[count], format!("{result} IS NULL")), format!("the total does not fit in {}", call.kind));
        Ok(Value::made_of(&values, result, call.kind).failing(Fault::new(when, code::FUNCTION_OVERFLOW, &message, &[])))
    }

    fn as_integer(&mut self, call: &Call, value: Value) -> Translated<Value> {
        if call.fixed_whole(1, 0, "a second argument")? != 0 {
            return Err(call.refusal(" with a second argument. Use TRUNC"));
        }
        let (range, advice) = match call.name {
            "TO_BIGINT" => (Type::INTEGER, ""),
            _ => (Type::Integer(Width::I4), ". TO_BIGINT has more room"),
        };
        let value = self.named(value);
        let (shown, mut faults) = ([self.described(&value)], value.faults.clone());
        let whole = if value.kind.exact().is_some() {
            self.fitted(&value.sql, value.kind.scale(), range)?
        } else {
            let digits = self.as_shown(value.clone());
            let [is_number, whole] = self.number_in(&digits, range)?;
            faults.push(Fault::new(format!("(NOT {is_number})"), code::CANNOT_CONVERT, "{} is not a number", &shown));
            whole
        };
        let (when, message) =
            (known_and(&[value], format!("{whole} IS NULL")), format!("{{}} does not fit in {range}{advice}"));
        Ok(Value { faults, ..Value::new(whole, call.kind) }.failing(Fault::new(
            when,
            code::FUNCTION_OVERFLOW,
            &message,
            &shown,
        )))
    }
}
