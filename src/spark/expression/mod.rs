//! Expressions as Spark SQL. Flumen's own checker gives the type of every part, and computes the parts that are fixed.

mod arithmetic;
mod calls;
mod casts;
mod dates;
mod formats;
mod logic;
mod numbers;
mod patterns;
mod spans;
mod texts;
mod totals;

use std::collections::HashMap;

use super::faults::{Fault, Verdict, has_error};
use super::level::Level;
use super::select::{Select, all, bare};
use super::settings::Handling;
use super::spelling::{column, literal, sql_type, text_of};
use super::{Translated, cannot};
use crate::diagnostic::Severity;
use crate::expression::syntax::{Form, Operator, Syntax};
use crate::expression::totals::Grouping;
use crate::expression::{self, Formula, Setting};
use crate::values::{Field, Schema, Type, Values};
pub use casts::{Spelling, date_order};
pub use formats::date_pattern;
pub use totals::{Groups, Window};

/// SQL that can stand as an operand, and that gives any value at all where it has an error.
#[derive(Clone)]
pub struct Value {
    pub sql: String,
    pub kind: Type,
    /// In the order in which they arise.
    pub faults: Vec<Fault>,
    pub constant: Option<Values>,
}

impl Value {
    pub fn new(sql: impl Into<String>, kind: Type) -> Self {
        Self { sql: sql.into(), kind, faults: Vec::new(), constant: None }
    }

    pub fn of_column(field: &Field) -> Self {
        Self::new(column(&field.name), field.kind)
    }

    pub fn fixed(value: Values) -> Translated<Self> {
        Ok(Self { sql: literal(&value)?, kind: value.kind, faults: Vec::new(), constant: Some(value) })
    }

    /// One that is computed from all of these, and so has all their faults.
    fn made_of(arguments: &[Self], sql: impl Into<String>, kind: Type) -> Self {
        Self { faults: arguments.iter().flat_map(|argument| argument.faults.clone()).collect(), ..Self::new(sql, kind) }
    }

    fn becomes(self, sql: impl Into<String>, kind: Type) -> Self {
        Self { faults: self.faults, ..Self::new(sql, kind) }
    }

    fn failing(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        self
    }

    fn fixed_text(&self) -> Option<String> {
        text_of(self.constant.as_ref()?)
    }

    fn fixed_whole(&self) -> Option<i64> {
        self.fixed_text()?.parse().ok()
    }

    fn is_known(&self) -> String {
        if self.fixed_text().is_some() { "true".to_owned() } else { format!("{} IS NOT NULL", self.sql) }
    }
}

/// True where none of them is NULL, and the condition holds.
fn known_and(arguments: &[Value], condition: String) -> String {
    all(arguments.iter().map(Value::is_known).chain([condition]))
}

/// Translates the expressions of one step.
pub struct Translator<'a> {
    pub select: Select,
    pub verdict: Verdict,
    level: &'a Level,
    schema: Schema,
    /// The SQL of the columns that the step has computed.
    computed: HashMap<String, String>,
    pub window: Option<Window>,
    pub groups: Option<Box<Groups<'a>>>,
}

impl<'a> Translator<'a> {
    pub fn new(level: &'a Level, select: Select, schema: &Schema) -> Self {
        let (verdict, computed) = Default::default();
        Self { select, verdict, level, schema: schema.clone(), computed, window: None, groups: None }
    }

    pub fn is_ssis(&self) -> bool {
        self.level.scope.is_ssis()
    }

    /// Lets later expressions read a value as a column.
    pub fn define(&mut self, name: &str, value: &Value) -> String {
        let sql = self.select.name(&value.sql);
        self.schema.set(Field::new(name, value.kind));
        self.computed.insert(name.to_owned(), sql.clone());
        sql
    }

    pub fn expression(&mut self, text: &str) -> Translated<Value> {
        let compiled = Formula::compile_in(text, self.setting());
        let syntax = compiled.and_then(|_| expression::parse(text, self.level.scope.dialect));
        let syntax = syntax.map_err(|error| error.diagnostic(Severity::Error, text))?;
        let mut value = self.part(&syntax)?;
        // Other rows read a window's argument, so its fault counts whichever branch its own row takes.
        value.faults.splice(..0, self.window.iter_mut().flat_map(|window| window.faults.drain(..)));
        Ok(value)
    }

    pub fn condition(&mut self, text: &str) -> Translated<Value> {
        let value = self.expression(text)?;
        self.conformed(value, Type::Boolean)
    }

    /// Hands the faults to the step. What is left is NULL where an error is passed over.
    pub fn judged(&mut self, value: Value, column: Option<&str>, handling: Handling) -> Value {
        self.verdict.add(&value.faults, column, handling);
        let is_seen = handling.on_error == "ignore" || self.window.as_ref().is_some_and(|window| window.is_used);
        if is_seen { settled(value) } else { Value { faults: Vec::new(), ..value } }
    }

    /// The same value under a name, for one that is used more than once.
    pub fn named(&mut self, value: Value) -> Value {
        if value.constant.is_some() { value } else { Value { sql: self.select.name(&value.sql), ..value } }
    }

    fn all_named(&mut self, values: Vec<Value>) -> Vec<Value> {
        values.into_iter().map(|value| self.named(value)).collect()
    }

    fn setting(&self) -> Setting<'_> {
        Setting {
            frame: self.window.as_ref().map(|window| window.frame),
            grouping: self.groups.as_ref().map(|groups| Grouping { keys: &groups.keys, is_nested: false }),
            nulls_as_zero: self.groups.as_ref().is_some_and(|groups| groups.nulls_as_zero),
            ..Setting::new(&self.schema, &self.level.scope)
        }
    }

    fn parts(&mut self, parts: &[Syntax]) -> Translated<Vec<Value>> {
        parts.iter().map(|part| self.part(part)).collect()
    }

    fn part(&mut self, syntax: &Syntax) -> Translated<Value> {
        let formula = Formula::of_syntax(syntax, self.setting()).map_err(|error| cannot(error.message))?;
        if let Some(value) = formula.fixed().filter(|_| !self.level.varies(syntax)) {
            return Value::fixed(value.clone());
        }
        let kind = formula.kind();
        sql_type(kind)?;
        let value = stacker::maybe_grow(256 << 10, 4 << 20, || match &syntax.form {
            Form::Column { source, name } => self.column(source.as_deref(), name, kind),
            Form::Parameter(written) => self.parameter(written, kind),
            Form::Call(name, parts) => self.call(name, parts, kind),
            Form::Apply(operator, parts) => self.parts(parts).and_then(|values| self.apply(*operator, values, kind)),
            Form::Lookup(sort, name, _) => Err(cannot(format!("the call :{sort}.{name}"))),
            _ => Err(cannot("macros")),
        })?;
        // Spark's parser gives up on deep brackets long before Flumen's does.
        Ok(Value { kind, ..if value.sql.len() > 400 { self.named(value) } else { value } })
    }

    fn column(&mut self, source: Option<&str>, name: &str, kind: Type) -> Translated<Value> {
        let whole = source.map_or(name.to_owned(), |source| format!("{source}.{name}"));
        let Some(field) = self.schema.get(&whole).or(self.schema.get(name)).cloned() else {
            return self.call(&name.to_uppercase(), &[], kind);
        };
        if self.groups.as_ref().is_some_and(|groups| groups.keys.get(&field.name).is_none()) {
            return self.total(expression::totals::Operation::LastRow, Value::of_column(&field), "");
        }
        Ok(self.computed.get(&field.name).map_or(Value::of_column(&field), |sql| Value::new(sql, field.kind)))
    }

    fn parameter(&self, written: &str, kind: Type) -> Translated<Value> {
        let marker = match self.level.markers.get(expression::parameter_name(written)) {
            Some(marker) => marker,
            None if written.ends_with("StartTime") => "_now",
            None => return Err(cannot(format!("the variable {written}"))),
        };
        Ok(Value::new(
            if kind.is_text() { format!(":{marker}") } else { format!("CAST(:{marker} AS {})", sql_type(kind)?) },
            kind,
        ))
    }

    fn apply(&mut self, operator: Operator, mut values: Vec<Value>, kind: Type) -> Translated<Value> {
        match operator {
            Operator::Cast(to) => self.cast(values.remove(0), to),
            Operator::Bitwise(_) if kind.is_text() => Ok(self.concat(values)),
            Operator::Arithmetic(operation) => self.arithmetic(operation, values, kind),
            Operator::Negate | Operator::Complement | Operator::Bitwise(_) => {
                self.on_bits_or_sign(operator, values, kind)
            }
            Operator::Compare(comparison) => self.compare(comparison, values),
            Operator::In => self.within(values),
            Operator::Between => self.between(values),
            Operator::Like => self.like(values),
            Operator::IsNull => Ok(Value::made_of(&values, format!("({} IS NULL)", values[0].sql), kind)),
            Operator::Not => {
                self.conformed(values.remove(0), kind).map(|own| Value { sql: format!("(NOT {})", own.sql), ..own })
            }
            Operator::And | Operator::Or => self.connect(operator == Operator::Or, values),
            Operator::Choose | Operator::Case => {
                self.choose(values, operator == Operator::Choose && self.is_ssis(), kind)
            }
            Operator::Switch => self.switch(values, false, kind),
        }
    }
}

/// NULL where it has an error, and without its faults.
fn settled(value: Value) -> Value {
    match has_error(&value.faults) {
        never if never == "false" => Value { faults: Vec::new(), ..value },
        has_error => Value::new(format!("IF({}, NULL, {})", bare(&has_error), bare(&value.sql)), value.kind),
    }
}
