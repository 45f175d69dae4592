//! Totals, of the groups of an Aggregate or of the window of a Derived Column.

use super::{Translator, Value, settled};
use crate::expression::syntax::Syntax;
use crate::expression::totals::Operation;
use crate::expression::window::Frame;
use crate::expression::{functions, sum_type};
use crate::spark::faults::Fault;
use crate::spark::select::{ROW, bare};
use crate::spark::settings::Handling;
use crate::spark::spelling::{sql_type, text};
use crate::spark::{Translated, cannot};
use crate::values::{Scalar, Schema, Type, code};

pub struct Window {
    /// The clause `PARTITION BY …`, or nothing.
    pub partition: String,
    pub order: Vec<String>,
    pub frame: Frame,
    pub is_used: bool,
    /// Those of the arguments so far.
    pub faults: Vec<Fault>,
}

pub struct Groups<'a> {
    pub keys: Schema,
    pub nulls_as_zero: bool,
    /// For what totals take of each row.
    pub rows: Translator<'a>,
    /// The column that is being computed, and what happens to a row that fails in it.
    pub blame: (String, Handling<'a>),
    /// The SQL of each aggregate function. The nth is called `_total_n`, from 1.
    pub totals: Vec<String>,
}

impl Window {
    /// Ties are settled by the order of the input, unless they are to stay.
    fn over(&self, keeps_ties: bool, frame: Option<Frame>) -> String {
        let row = (!keeps_ties || self.order.is_empty()).then(|| ROW.to_owned());
        let order = Vec::from_iter(self.order.iter().cloned().chain(row)).join(", ");
        let limit = |rows: Option<i64>, open: &str| match rows.map(|rows| rows.clamp(-(1 << 30), 1 << 30)) {
            None => format!("UNBOUNDED {open}"),
            Some(0) => "CURRENT ROW".to_owned(),
            Some(rows) => format!("{} {}", rows.abs(), if rows < 0 { "PRECEDING" } else { "FOLLOWING" }),
        };
        let rows = frame
            .map(|own| format!(" ROWS BETWEEN {} AND {}", limit(own.start, "PRECEDING"), limit(own.end, "FOLLOWING")));
        format!("OVER ({}ORDER BY {order}{})", self.partition, rows.unwrap_or_default())
    }
}

impl Translator<'_> {
    /// A call that looks at other rows, if it is one.
    pub(super) fn over_rows(&mut self, written: &str, parts: &[Syntax], kind: Type) -> Translated<Option<Value>> {
        let name = functions::named(written).next().map_or(written, |function| function.name());
        let total = functions::total_named(written, parts.len()).or((name == "CUME").then_some(Operation::Sum));
        let is_across =
            parts.len() == 2 && total.is_some_and(Operation::is_arithmetic) && !self.is_condition(&parts[1]);
        match (total.filter(|_| !is_across), &self.window) {
            (Some(operation), _) if self.groups.is_some() || self.window.is_some() => {
                self.called_total(operation, name, parts).map(Some)
            }
            (None, Some(window)) if ["ROW_NUMBER", "RANK", "DENSE_RANK"].contains(&name) => {
                let sql = format!("bigint({}() {})", name.to_lowercase(), window.over(name != "ROW_NUMBER", None));
                Ok(Some(Value::new(self.select.name_window(&sql), kind)))
            }
            (None, Some(_)) if ["MOVINGSUM", "MOVINGAVG"].contains(&name) => self.moving(name, parts).map(Some),
            (None, Some(window)) if ["LAG", "LEAD"].contains(&name) => {
                let (over, values) = (window.over(false, None), self.parts(parts)?);
                let rows = values
                    .get(1)
                    .map_or(Some(1), Value::fixed_whole)
                    .ok_or_else(|| cannot(format!("{name} by a number of rows that is not fixed")))?;
                let mut arguments = vec![self.of_other_rows(values[0].clone(), kind)?, rows.min(1 << 30).to_string()];
                arguments.extend(values.get(2).map(|default| self.of_other_rows(default.clone(), kind)).transpose()?);
                let sql = format!("{}({}) {over}", name.to_lowercase(), arguments.join(", "));
                Ok(Some(Value::new(self.select.name_window(&sql), kind)))
            }
            _ => Ok(None),
        }
    }

    fn moving(&mut self, name: &str, parts: &[Syntax]) -> Translated<Value> {
        let values = self.parts(parts)?;
        let rows = values[1].fixed_whole().ok_or_else(|| cannot(format!("{name} over rows that are not fixed")))?;
        let last_rows = Frame { start: Some(1 - rows), end: Some(0) };
        let frame = self.window.as_mut().map(|window| std::mem::replace(&mut window.frame, last_rows));
        let operation = if name == "MOVINGSUM" { Operation::Sum } else { Operation::Average };
        let total = self.total_where(operation, Some(values[0].clone()), values.get(2).cloned(), "")?;
        let is_full = format!("({} >= {rows}L)", self.gathered("count(*)".to_owned()));
        self.window.iter_mut().zip(frame).for_each(|(window, frame)| window.frame = frame);
        let faults = total.faults.into_iter().map(|fault| fault.only_where(&is_full)).collect();
        Ok(Value { faults, ..Value::new(format!("IF({is_full}, {}, NULL)", total.sql), total.kind) })
    }

    fn is_condition(&self, syntax: &Syntax) -> bool {
        let setting = crate::expression::Setting { grouping: None, ..self.setting() };
        crate::expression::Formula::of_syntax(syntax, setting).is_ok_and(|formula| formula.kind() == Type::Boolean)
    }

    fn of_other_rows(&mut self, value: Value, kind: Type) -> Translated<String> {
        let value = self.unified(value, kind)?;
        self.window.iter_mut().for_each(|window| window.faults.extend(value.faults.clone()));
        Ok(settled(value).sql)
    }

    fn called_total(&mut self, operation: Operation, name: &str, parts: &[Syntax]) -> Translated<Value> {
        let mut values = match &mut self.groups {
            Some(groups) => groups.rows.parts(parts)?,
            None => self.parts(parts)?,
        };
        let has_setting = matches!(operation, Operation::JoinText | Operation::Percentile);
        let separator = has_setting.then(|| {
            values
                .remove(1)
                .fixed_text()
                .ok_or_else(|| cannot(format!("{name} with a second argument that is not fixed")))
        });
        let (condition, value) = (values.get(1).cloned(), values.into_iter().next());
        let frame = self.window.as_ref().map(|window| window.frame);
        if let Some(window) = self.window.as_mut().filter(|_| name == "CUME") {
            window.frame = Frame { start: None, end: Some(0) };
        }
        let total = self.total_where(operation, value, condition, &separator.transpose()?.unwrap_or_default());
        self.window.iter_mut().zip(frame).for_each(|(window, frame)| window.frame = frame);
        total
    }

    /// Without a value, the rows are counted. A row that fails the condition cannot fail in the value.
    pub fn total_where(
        &mut self,
        operation: Operation,
        value: Option<Value>,
        condition: Option<Value>,
        separator: &str,
    ) -> Translated<Value> {
        let operation = if value.is_none() || operation == Operation::CountAll { Operation::Count } else { operation };
        let mut value = value.unwrap_or(Value::new("1L", Type::INTEGER));
        let as_zero = self.groups.as_ref().is_some_and(|groups| groups.nulls_as_zero) && operation.is_arithmetic();
        let rows = match &mut self.groups {
            Some(groups) => &mut groups.rows,
            None => self,
        };
        if as_zero && (value.kind.is_number() || value.kind == Type::Empty) {
            let kind = if value.kind == Type::Empty { Type::INTEGER } else { value.kind };
            value = rows.coalesce(vec![value, Value::fixed(Scalar::zero(kind).column(kind)?)?], kind)?;
        }
        if let Some(condition) = condition {
            let kind = value.kind;
            value = rows.choose(vec![condition, value], false, kind)?;
        }
        let value = match &mut self.groups {
            Some(groups) => groups.rows.judged(value, Some(&groups.blame.0), groups.blame.1),
            None => Value::new(self.of_other_rows(value.clone(), value.kind)?, value.kind),
        };
        self.total(operation, value, separator)
    }

    /// The name of what an aggregate function gives.
    pub fn gathered(&mut self, function: String) -> String {
        if let Some(groups) = &mut self.groups {
            groups.totals.extend((!groups.totals.contains(&function)).then(|| function.clone()));
            return format!("_total_{}", groups.totals.iter().take_while(|known| **known != function).count() + 1);
        }
        let over = self.window.as_ref().map(|window| window.over(false, Some(window.frame)));
        self.select.name_window(&format!("{function} {}", over.unwrap_or_default()))
    }

    pub(super) fn total(&mut self, operation: Operation, value: Value, separator: &str) -> Translated<Value> {
        use Operation::*;
        let (from, own, is_window) = (value.kind, bare(&value.sql).to_owned(), self.groups.is_none());
        let refusal =
            || cannot(format!("the {} of {from}{}", operation.name(), if is_window { " in a window" } else { "" }));
        let kind = operation.result(from).ok_or_else(refusal)?;
        let if_known = |sql: &str| format!("IF({} IS NULL, NULL, {sql})", value.sql);
        let pick = if matches!(operation, Minimum | First) { "min" } else { "max" };
        let sql = match operation {
            Count => self.gathered(format!("count({own})")),
            CountDistinct if !is_window => self.gathered(format!("count(DISTINCT {own})")),
            _ if from == Type::Empty => format!("CAST(NULL AS {})", sql_type(kind)?),
            Minimum | Maximum if from.is_text() => self.gathered(format!(
                "{pick}_by({own}, {})",
                if_known(&format!("struct(collate({own}, 'UNICODE'), {own})"))
            )),
            Minimum | Maximum => self.gathered(format!("{pick}({own})")),
            First | Last if is_window => self.gathered(format!("{}({own}, true)", operation.name())),
            First | Last => self.gathered(format!("{pick}_by({own}, {})", if_known(ROW))),
            LastRow => self.gathered(format!("max_by({own}, {ROW})")),
            Sum | Average if !(is_window && from.is_float()) => return self.sum(operation, &value, kind),
            Median if from.exact().is_some() => return self.median(&value, kind),
            Variance | StandardDeviation if !is_window => {
                let numbers = format!("collect_list({})", if_known(&format!("struct({ROW}, string({own}) AS text)")));
                let (numbers, scale) = (self.gathered(numbers), from.exact().map(|own| own.scale.to_string()));
                let variance =
                    self.finite(&format!("spread(sort_array({numbers}).text, {})", scale.as_deref().unwrap_or("NULL")));
                let when = format!("(size({numbers}) > 1 AND {variance} IS NULL)");
                let fault = Fault::new(
                    when,
                    code::OPERATOR_OVERFLOW,
                    &format!("the {} does not fit in {kind}", operation.name()),
                    &[],
                );
                return Ok(Value::new(
                    if operation == Variance { variance } else { format!("sqrt({variance})") },
                    kind,
                )
                .failing(fault));
            }
            JoinText if let Some(groups) = &mut self.groups => {
                let shown = groups.rows.shown(&value);
                let texts =
                    self.gathered(format!("collect_list({})", if_known(&format!("struct({ROW}, {shown} AS text)"))));
                format!("IF(size({texts}) = 0, NULL, array_join(sort_array({texts}).text, {}))", text(separator))
            }
            _ => return Err(refusal()),
        };
        Ok(Value::new(sql, kind))
    }

    fn sum(&mut self, operation: Operation, value: &Value, kind: Type) -> Translated<Value> {
        let (own, sum_kind) = (bare(&value.sql), sum_type(value.kind).unwrap_or(kind));
        let wide = format!("CAST({own} AS {})", sql_type(sum_kind)?);
        // It would take 10,000,000,000 rows for such a sum to overflow, and Spark would then stop.
        if operation == Operation::Sum && value.kind.exact().is_some_and(|exact| exact.precision <= 28) {
            return Ok(Value::new(self.gathered(format!("sum({wide})")), kind));
        }
        let count = self.gathered(format!("count({own})"));
        let result = if kind.is_float() {
            let all = self.gathered(format!("collect_list({own})"));
            let divisor = if operation == Operation::Sum { String::new() } else { format!(" / nullif({count}, 0)") };
            self.finite(&format!("exact_sum({all}){divisor}"))
        } else {
            let sum = Value::new(self.gathered(format!("try_sum({wide})")), sum_kind);
            if operation == Operation::Sum {
                sum.sql
            } else {
                self.quotient(&sum, &Value::new(&count, Type::INTEGER), kind, false)?
            }
        };
        let (code, what) = match self.groups {
            Some(_) => (code::OPERATOR_OVERFLOW, operation.name()),
            None => (code::FUNCTION_OVERFLOW, "total".to_owned()),
        };
        let fault = Fault::new(
            format!("({count} > 0 AND {result} IS NULL)"),
            code,
            &format!("the {what} does not fit in {kind}"),
            &[],
        );
        Ok(Value::new(result, kind).failing(fault))
    }

    fn median(&mut self, value: &Value, kind: Type) -> Translated<Value> {
        let (all, wide) =
            (self.gathered(format!("collect_list({})", bare(&value.sql))), sum_type(value.kind).unwrap_or(kind));
        let (sorted, target) = (self.select.name(&format!("sort_array({all})")), sql_type(wide)?);
        let middle = |shift: u8| format!("CAST(get({sorted}, int((size({sorted}) - {shift}) DIV 2)) AS {target})");
        let both = Value::new(self.select.name(&format!("try_add({}, {})", middle(1), middle(0))), wide);
        let result = self.quotient(&both, &Value::new("2L", Type::INTEGER), kind, false)?;
        let when = format!("(size({sorted}) > 0 AND {result} IS NULL)");
        Ok(Value::new(result, kind).failing(Fault::new(
            when,
            code::OPERATOR_OVERFLOW,
            &format!("the median does not fit in {kind}"),
            &[],
        )))
    }
}
