//! A value in SQL, as the text of one of Flumen's expressions.

use sqlparser::ast::{BinaryOperator, CastKind, CeilFloorKind, DataType, Expr, Ident, InTarget, Interval, Spanned};
use sqlparser::ast::{TrimWhereField, UnaryOperator, Value};

use super::planner::Planner;
use super::reading::{MOST_BYTES, Planned, Problem};
use super::relation::{Relation, is_same, read};
use crate::expression::Formula;
use crate::values::{Type, column};

/// As its quote, it makes an identifier the id of a column. In a query, that would be text.
pub const BY_ID: char = '\'';

pub fn in_quotes(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn unnested(mut tree: &Expr) -> &Expr {
    while let Expr::Nested(inner) = tree {
        tree = inner;
    }
    tree
}

pub fn text_of(tree: &Expr) -> Option<&str> {
    if let Expr::Value(own) = tree
        && let Value::SingleQuotedString(text) = &own.value
    {
        Some(text)
    } else {
        None
    }
}

fn negated(is_negated: bool, text: String) -> String {
    if is_negated { format!("(NOT {text})") } else { text }
}

fn literal(value: &Value) -> Option<String> {
    Some(match value {
        Value::Number(number, _) => number.clone(),
        Value::SingleQuotedString(text) | Value::NationalStringLiteral(text) => in_quotes(text),
        Value::Boolean(_) | Value::Null => value.to_string(),
        Value::Placeholder(name) => format!("@{}", read(name.strip_prefix('@')?)),
        _ => return None,
    })
}

fn type_of(written: &DataType) -> Result<Type, String> {
    let written = written.to_string().to_uppercase();
    let (name, size) = written.split_at(written.find('(').unwrap_or(written.len()));
    Type::parse(&match (name, size) {
        ("SMALLINT", _) => "DT_I2".to_owned(),
        ("REAL" | "DOUBLE PRECISION" | "FLOAT", _) => "float".to_owned(),
        ("BOOL" | "BIT", "") => "boolean".to_owned(),
        ("DATETIME2" | "TIMESTAMP WITHOUT TIME ZONE", "") => "datetime".to_owned(),
        ("TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" | "DATETIMEOFFSET", "") => "datetime_offset".to_owned(),
        ("CHAR" | "VARCHAR" | "NVARCHAR", "" | "(MAX)") => "text".to_owned(),
        ("CHAR" | "CHARACTER VARYING" | "VARCHAR2", _) => format!("text{size}"),
        ("DECIMAL" | "NUMERIC", _) if !size.contains(',') => written.replace(')', ",0)"),
        _ => written.clone(),
    })
}

/// The regular expression that matches what a pattern of `LIKE` with an `ESCAPE` does.
fn escaped_pattern(pattern: &str, escape: &str) -> Option<String> {
    let (escape, mut signs, mut regex) = (escape.parse::<char>().ok()?, pattern.chars(), "(?s)".to_owned());
    while let Some(sign) = signs.next() {
        regex += &match sign {
            _ if sign == escape => regex::escape(&signs.next()?.to_string()),
            '%' => ".*".to_owned(),
            '_' => ".".to_owned(),
            _ => regex::escape(&sign.to_string()),
        };
    }
    Some(regex)
}

/// Its unit and its count, from `INTERVAL '3' DAY` or `INTERVAL '3 days'`.
fn span_of_time(interval: &Interval) -> Option<(String, i64)> {
    let count = text_of(&interval.value).map_or_else(|| interval.value.to_string(), str::to_owned);
    let written = interval.leading_field.iter().fold(count, |count, unit| format!("{count} {unit}")).to_lowercase();
    let (count, unit) = written.trim().split_once(' ').filter(|_| interval.last_field.is_none())?;
    Some((unit.trim().trim_end_matches('s').to_owned(), count.parse().ok()?))
}

impl Planner<'_, '_> {
    /// Totals, windows and subqueries in it become columns of the relation.
    pub fn term(&mut self, tree: &Expr, rows: &mut Relation) -> Planned<String> {
        let text = self.translated(tree, rows).map_err(|problem| problem.or_at(tree))?;
        if text.len() > MOST_BYTES {
            return Err(Problem::new(tree.span(), "With its aliases written out, this is too long. Use a subquery."));
        }
        // A constant stays one, since some functions need that.
        let computed = rows.by_text.get(&text).filter(|_| text.contains('[') && !matches!(tree, Expr::Value(_)));
        Ok(computed.map_or(text, |id| read(id)))
    }

    pub fn terms<'t>(
        &mut self,
        trees: impl IntoIterator<Item = &'t Expr>,
        rows: &mut Relation,
    ) -> Planned<Vec<String>> {
        trees.into_iter().map(|tree| self.term(tree, rows)).collect()
    }

    /// The id of a column with its values.
    pub fn value(&mut self, tree: &Expr, rows: &mut Relation) -> Planned<String> {
        let text = self.term(tree, rows)?;
        self.compute(rows, text, tree.span())
    }

    /// Keeps the rows for which all of these are true.
    pub fn filter(&mut self, conditions: &[&Expr], rows: &mut Relation) -> Planned<()> {
        let Some(span) = conditions.iter().map(|own| own.span()).reduce(|a, b| a.union(&b)) else { return Ok(()) };
        let text = self.terms(conditions.iter().copied(), rows)?.join(" AND ") + " AND TRUE";
        let id = self.compute(rows, text, span)?;
        rows.keep(column(&id));
        Ok(())
    }

    fn name(&mut self, table: Option<&Ident>, name: &Ident, rows: &mut Relation) -> Planned<String> {
        if table.is_none() && name.quote_style == Some(BY_ID) {
            return Ok(read(&name.value));
        }
        if let Some(id) = rows.find(table, name)? {
            return Ok(read(&id));
        }
        let at = rows.aliases.iter().position(|(alias, _)| table.is_none() && is_same(alias, &name.value));
        let at = at.ok_or_else(|| rows.unknown(table, name))?;
        // An alias sees only those before it, and so never itself.
        let later = rows.aliases.split_off(at);
        let text = self.term(&later[0].1, rows);
        rows.aliases.extend(later);
        text
    }

    fn call(&mut self, name: &str, arguments: &[Option<&Expr>], rows: &mut Relation) -> Planned<String> {
        Ok(format!("{name}({})", self.terms(arguments.iter().copied().flatten(), rows)?.join(", ")))
    }

    fn binary(
        &mut self,
        tree: &Expr,
        [left, right]: [&Expr; 2],
        operator: &BinaryOperator,
        rows: &mut Relation,
    ) -> Planned<String> {
        use BinaryOperator::*;
        if let (Expr::Interval(interval), Plus | Minus) = (right, operator) {
            let (unit, count) = span_of_time(interval).ok_or_else(|| Problem::unsupported(tree.span(), interval))?;
            let sign = if *operator == Minus { "-" } else { "" };
            return Ok(format!("DATEADD({}, {sign}({count}), {})", in_quotes(&unit), self.term(left, rows)?));
        }
        let (first, second) = (self.term(left, rows)?, self.term(right, rows)?);
        // A chain needs no brackets, of which an expression may nest only few.
        let is_chain = matches!(left, Expr::BinaryOp { op, .. } if op == operator || [op, operator].iter().all(|own| [Plus, Minus].contains(own)));
        let chained = first.strip_prefix('(').and_then(|first| first.strip_suffix(')')).filter(|_| is_chain);
        Ok(match operator {
            Plus | Minus | Multiply | Divide | Modulo | And | Or => {
                format!("({} {operator} {second})", chained.unwrap_or(&first))
            }
            Gt | Lt | GtEq | LtEq | Eq | NotEq => format!("({first} {operator} {second})"),
            // CONCAT makes text of one value, and + gives NULL for NULL.
            StringConcat => {
                format!("({} + CONCAT({second}))", chained.map_or(format!("CONCAT({first})"), str::to_owned))
            }
            _ => return Err(Problem::unsupported(tree.span(), format!("The operator {operator}"))),
        })
    }

    fn cast(&mut self, tree: &Expr, inner: &Expr, to: &DataType, rows: &mut Relation) -> Planned<String> {
        let (mut text, to) = (self.term(inner, rows)?, type_of(to).map_err(|why| Problem::new(tree.span(), why))?);
        // A cast in an expression makes -1 of TRUE, as in SSIS.
        if to.is_number()
            && Formula::compile(&text, &rows.stream.schema, &self.scope).is_ok_and(|own| own.kind() == Type::Boolean)
        {
            text = format!("DECODE({text}, TRUE, 1, FALSE, 0)");
        }
        Ok(format!("CAST({text} AS {to})"))
    }

    fn like(
        &mut self,
        [value, pattern]: [&Expr; 2],
        escape: Option<&Expr>,
        minds_case: bool,
        rows: &mut Relation,
    ) -> Planned<String> {
        let value = self.term(value, rows)?;
        let Some(escape) = escape else {
            return Ok(format!(
                "({value} {} {})",
                if minds_case { "LIKE" } else { "ILIKE" },
                self.term(pattern, rows)?
            ));
        };
        let regex =
            text_of(pattern).zip(text_of(escape)).and_then(|(pattern, escape)| escaped_pattern(pattern, escape));
        let message =
            "With ESCAPE, write the pattern and one character in quotes. The pattern cannot end in that character.";
        let regex = regex.ok_or_else(|| Problem::new(pattern.span(), message))?;
        Ok(format!("REG_MATCH({value}, {})", in_quotes(&if minds_case { regex } else { format!("(?i){regex}") })))
    }

    fn translated(&mut self, tree: &Expr, rows: &mut Relation) -> Planned<String> {
        use Expr::*;
        let unsupported = || Problem::unsupported(tree.span(), tree);
        let may_be_known =
            matches!(tree, Function(_) | Subquery(_) | Exists { .. } | In { target: InTarget::Subquery(_), .. });
        if let Some((_, text)) = rows.by_tree.iter().filter(|_| may_be_known).find(|(known, _)| known == tree) {
            return Ok(text.clone());
        }
        Ok(match tree {
            Identifier(name) => self.name(None, name, rows)?,
            CompoundIdentifier(names) if let [.., table, name] = &names[..] => self.name(Some(table), name, rows)?,
            Value(own) => literal(&own.value).ok_or_else(unsupported)?,
            TypedString(own) => self.cast(tree, &Value(own.value.clone()), &own.data_type, rows)?,
            Nested(inner) | UnaryOp { op: UnaryOperator::Plus, expr: inner } => self.term(inner, rows)?,
            UnaryOp { op: UnaryOperator::Minus, expr } => format!("(-{})", self.term(expr, rows)?),
            UnaryOp { op: UnaryOperator::Not, expr } => negated(true, self.term(expr, rows)?),
            BinaryOp { left, op, right } => self.binary(tree, [left, right], op, rows)?,
            IsNull(inner) | IsUnknown(inner) => format!("({} IS NULL)", self.term(inner, rows)?),
            IsNotNull(inner) | IsNotUnknown(inner) => format!("({} IS NOT NULL)", self.term(inner, rows)?),
            IsTrue(inner) | IsNotTrue(inner) => {
                negated(matches!(tree, IsNotTrue(_)), format!("COALESCE({}, FALSE)", self.term(inner, rows)?))
            }
            IsFalse(inner) | IsNotFalse(inner) => {
                negated(matches!(tree, IsFalse(_)), format!("COALESCE({}, TRUE)", self.term(inner, rows)?))
            }
            IsDistinctFrom(a, b) | IsNotDistinctFrom(a, b) => negated(
                matches!(tree, IsDistinctFrom(..)),
                format!("DECODE({}, TRUE, FALSE)", self.terms([&**a, b], rows)?.join(", ")),
            ),
            In { expr, target: InTarget::List(list), negated: not, .. } => {
                negated(*not, format!("({} IN ({}))", self.term(expr, rows)?, self.terms(list, rows)?.join(", ")))
            }
            Between { expr, negated: not, low, high } => negated(
                *not,
                format!("({} BETWEEN {})", self.term(expr, rows)?, self.terms([&**low, high], rows)?.join(" AND ")),
            ),
            Like { negated: not, any: false, expr, pattern, escape_char }
            | ILike { negated: not, any: false, expr, pattern, escape_char } => {
                negated(*not, self.like([expr, pattern], escape_char.as_deref(), matches!(tree, Like { .. }), rows)?)
            }
            Case { operand, conditions, else_result, .. } => {
                let mut text = format!("(CASE {}", self.terms(operand.as_deref(), rows)?.concat());
                for case in conditions {
                    text += &format!(" WHEN {}", self.terms([&case.condition, &case.result], rows)?.join(" THEN "));
                }
                format!(
                    "{text} ELSE {} END)",
                    self.terms(else_result.as_deref(), rows)?.pop().unwrap_or("NULL".to_owned())
                )
            }
            Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, format: None } => {
                self.cast(tree, expr, data_type, rows)?
            }
            Cast { expr, data_type, format: None, .. } => format!("TRY_{}", self.cast(tree, expr, data_type, rows)?),
            Extract { field, expr, .. } => {
                format!("DATEPART({}, {})", in_quotes(&field.to_string().to_lowercase()), self.term(expr, rows)?)
            }
            Ceil { expr, field: CeilFloorKind::DateTimeField(sqlparser::ast::DateTimeField::NoDateTime) } => {
                self.call("CEILING", &[Some(expr)], rows)?
            }
            Floor { expr, field: CeilFloorKind::DateTimeField(sqlparser::ast::DateTimeField::NoDateTime) } => {
                self.call("FLOOR", &[Some(expr)], rows)?
            }
            Position { expr, r#in } => self.call("INSTR", &[Some(r#in), Some(expr)], rows)?,
            Substring { expr, substring_from: Some(from), substring_for, .. } => {
                self.call("SUBSTR", &[Some(expr), Some(from), substring_for.as_deref()], rows)?
            }
            Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "LTRIM",
                    Some(TrimWhereField::Trailing) => "RTRIM",
                    _ => "TRIM",
                };
                let listed = trim_characters.iter().flatten().map(Some);
                self.call(
                    name,
                    &[Some(&**expr), trim_what.as_deref()].into_iter().chain(listed).collect::<Vec<_>>(),
                    rows,
                )?
            }
            Function(function) => self.function(tree, function, rows)?,
            Subquery(_) | Exists { .. } | In { target: InTarget::Subquery(_), .. } => self.subquery(tree, rows)?,
            _ => return Err(unsupported()),
        })
    }
}
