//! `+ - * / %` and the bit operators, with Flumen's places and its errors.

use super::{Translator, Value, known_and};
use crate::expression::syntax::{Arithmetic, Bitwise, Operator};
use crate::spark::faults::Fault;
use crate::spark::select::bare;
use crate::spark::spelling::sql_type;
use crate::spark::{Translated, cannot};
use crate::values::decimal::{MAX_DIGITS, QUOTIENT_SCALE};
use crate::values::{Places, Type, code};

impl Translator<'_> {
    pub(super) fn arithmetic(&mut self, operation: Arithmetic, values: Vec<Value>, kind: Type) -> Translated<Value> {
        if values.iter().any(|value| value.kind == Type::Empty) {
            return Ok(Value::made_of(&values, format!("CAST(NULL AS {})", sql_type(kind)?), kind));
        }
        if values.iter().any(|value| value.kind.is_temporal()) {
            return self.date_arithmetic(operation, values, kind);
        }
        if kind.is_text() {
            return Ok(Value::made_of(&values, format!("({} || {})", values[0].sql, values[1].sql), kind));
        }
        self.on_numbers(operation, values, kind, self.is_ssis())
    }

    pub(super) fn on_numbers(
        &mut self,
        operation: Arithmetic,
        values: Vec<Value>,
        kind: Type,
        ssis: bool,
    ) -> Translated<Value> {
        let (sign, divides) = (operation.sign(), matches!(operation, Arithmetic::Divide | Arithmetic::Remainder));
        if always_fits(operation, values[0].kind, values[1].kind, kind) {
            let sql = format!("CAST({} {sign} {} AS {})", values[0].sql, values[1].sql, sql_type(kind)?);
            return Ok(Value::made_of(&values, sql, kind));
        }
        let values = self.all_named(values);
        let (a, b) = (&values[0], &values[1]);
        let tried = |a: &str, b: &str| {
            format!("try_{}({a}, {b})", ["add", "subtract", "multiply", "divide", "mod"][operation as usize])
        };
        let natural_scale = match operation {
            Arithmetic::Multiply => a.kind.scale() + b.kind.scale(),
            _ => a.kind.scale().max(b.kind.scale()),
        };
        let result = match kind {
            Type::Float => self.finite(&tried(&format!("double({})", a.sql), &format!("double({})", b.sql))),
            Type::Integer(_) if operation == Arithmetic::Divide => self.whole_quotient(a, b, kind)?,
            Type::INTEGER => self.select.name(&tried(&a.sql, &b.sql)),
            _ if operation == Arithmetic::Divide => self.quotient(a, b, kind, ssis)?,
            _ if natural_scale == kind.scale() => self.fitted(&tried(&a.sql, &b.sql), natural_scale, kind)?,
            _ => {
                let rounds = ssis || kind.exact().is_some_and(|own| own.places == Places::Quotient);
                self.beyond_38_digits(a, sign, b, kind, if rounds { "half_away" } else { "none" })?
            }
        };
        let (shown, mut value) =
            ([self.shown_in(a, kind), self.shown_in(b, kind)], Value::made_of(&values, &result, kind));
        if divides && b.fixed_text().is_none_or(|divisor| divisor.parse() == Ok(0.0)) {
            let when = known_and(&values[..1], format!("{} = 0", b.sql));
            value.faults.push(Fault::new(
                when,
                code::DIVISION_BY_ZERO,
                &format!("division by zero in {{}} {sign} {{}}"),
                &shown,
            ));
        }
        if operation == Arithmetic::Remainder && matches!(kind, Type::Integer(_)) {
            return Ok(value);
        }
        let advice =
            if kind.scale() > 24 { ". An operand has very many places: use ROUND or TO_FLOAT on it" } else { "" };
        let message = format!("the result of {{}} {sign} {{}} does not fit in {kind}{advice}");
        Ok(value.failing(Fault::new(
            known_and(&values, format!("{result} IS NULL")),
            code::OPERATOR_OVERFLOW,
            &message,
            &shown,
        )))
    }

    fn shown_in(&mut self, value: &Value, kind: Type) -> String {
        match kind.is_float() && !value.kind.is_float() {
            true => self.shown(&Value::new(format!("double({})", value.sql), kind)),
            false => self.shown(value),
        }
    }

    /// NULL in place of infinity and NaN.
    pub(super) fn finite(&mut self, float: &str) -> String {
        let float = self.select.name(float);
        self.select.name(&format!("IF(abs({float}) < double('inf'), {float}, NULL)"))
    }

    /// Cut toward zero. The one quotient that does not fit is that of the smallest integer and -1.
    fn whole_quotient(&mut self, a: &Value, b: &Value, kind: Type) -> Translated<String> {
        let (a, b) = (&a.sql, &b.sql);
        self.fitted(&format!("IF({b} = -1, try_multiply({a}, {b}), {a} DIV IF({b} IN (0, -1), NULL, {b}))"), 0, kind)
    }

    /// Of two named numbers, or NULL. Spark gives 18 places where both have 38 digits and the divisor no fewer places.
    pub(super) fn quotient(&mut self, a: &Value, b: &Value, kind: Type, cuts: bool) -> Translated<String> {
        let scale = a.kind.scale().max(b.kind.scale());
        let has_room = b.kind.exact().is_some_and(|own| own.whole_digits() + scale <= MAX_DIGITS);
        if cuts || kind.scale() != QUOTIENT_SCALE || !has_room {
            return self.beyond_38_digits(a, '/', b, kind, if cuts { "cut" } else { "half_away" });
        }
        Ok(self.select.name(&format!("try_divide({}, {})", wide(&a.sql, a.kind.scale()), wide(&b.sql, scale))))
    }

    fn beyond_38_digits(&mut self, a: &Value, sign: char, b: &Value, kind: Type, rounding: &str) -> Translated<String> {
        let sql =
            format!("wide_decimal(string({}), '{sign}', string({}), {}, '{rounding}')", a.sql, b.sql, kind.scale());
        self.fitted(&sql, kind.scale(), kind)
    }

    pub(super) fn on_bits_or_sign(&mut self, operator: Operator, values: Vec<Value>, kind: Type) -> Translated<Value> {
        let values = values.into_iter().map(|value| self.conformed(value, kind)).collect::<Translated<Vec<_>>>()?;
        let first = &values[0].sql;
        let sql = match (operator, kind) {
            (Operator::Bitwise(operation), _) => {
                let sign = match operation {
                    Bitwise::And => '&',
                    Bitwise::Xor => '^',
                    Bitwise::Or => '|',
                };
                format!("({first} {sign} {})", values[1].sql)
            }
            (Operator::Complement, Type::Integer(width)) if width.signed => format!("(~ {first})"),
            (Operator::Complement, _) => return Err(cannot(format!("~ on {kind}"))),
            (_, Type::Float) => format!("(0D - {first})"),
            (_, Type::Decimal(own)) if own.places != Places::Currency => format!("negative({})", bare(first)),
            _ => {
                let zero = Value::fixed(crate::values::convert::single("0", Type::INTEGER).map_err(cannot)?)?;
                return self.on_numbers(Arithmetic::Subtract, [vec![zero], values].concat(), kind, false);
            }
        };
        Ok(Value::made_of(&values, sql, kind))
    }
}

fn wide(sql: &str, scale: u8) -> String {
    format!("CAST({} AS DECIMAL(38,{scale}))", bare(sql))
}

/// Whether the decimal type holds every result exactly.
fn always_fits(operation: Arithmetic, a: Type, b: Type, kind: Type) -> bool {
    let (Some(a), Some(b), Type::Decimal(result)) = (a.exact(), b.exact(), kind) else { return false };
    let (whole, scale) = match operation {
        Arithmetic::Multiply => (a.whole_digits() + b.whole_digits(), a.scale + b.scale),
        Arithmetic::Add | Arithmetic::Subtract => (a.whole_digits().max(b.whole_digits()) + 1, a.scale.max(b.scale)),
        _ => return false,
    };
    whole <= result.whole_digits() && scale <= result.scale && result.places != Places::Currency
}
