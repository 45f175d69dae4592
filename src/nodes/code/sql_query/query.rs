//! A whole query: `WITH`, `UNION` and its kin, `VALUES`, `ORDER BY` and `LIMIT`.

use polars::prelude::{BooleanChunked, DataType, IntoColumn};
use sqlparser::ast::{Expr, LimitClause, OrderByExpr, OrderByKind, OrderBySort, Query, SetExpr, SetOperator};
use sqlparser::ast::{SetQuantifier, Spanned, TopQuantity};
use sqlparser::tokenizer::Span;

use super::planner::Planner;
use super::reading::{Planned, Problem, refuse};
use super::relation::{Named, Outer, Relation, distinct, field, keys, paired, renamed};
use super::select::by_place_or_name;
use crate::flow::Pairing;
use crate::nodes::prelude::*;
use crate::nodes::support::ordering::{Nulls, Order, SortKey};
use crate::nodes::support::uniting::{conform, conformed};
use crate::values::Table;

const MOST_EFFORT: usize = 2_000;

pub fn sort_key(id: String, key: &OrderByExpr) -> Planned<SortKey> {
    refuse(
        key,
        [
            (key.with_fill.is_some(), "WITH FILL"),
            (matches!(key.options.sort, Some(OrderBySort::Using(_))), "ORDER BY with USING"),
        ],
    )?;
    Ok(SortKey {
        as_windows: false,
        column: id.into(),
        descending: matches!(key.options.sort, Some(OrderBySort::Desc)),
        ordinal: false,
        nulls: key.options.nulls_first.map(|first| if first { Nulls::First } else { Nulls::Last }),
        language: None,
        flags: KeyFlags::default(),
    })
}

/// The type that holds the values of a column from two places.
fn common(name: &str, [a, b]: [Type; 2], span: Span) -> Planned<Type> {
    a.common(b).ok_or_else(|| {
        Problem::of_types(span, format!("\"{name}\" is {a} in one part and {b} in another. CAST one of them."))
    })
}

fn check_widths(widths: [usize; 2], span: Span) -> Planned<()> {
    let [first, other] = widths.map(|count| counted(count as u64, "column"));
    if first == other {
        Ok(())
    } else {
        Err(Problem::new(span, format!("This has {other}, but what comes before it has {first}.")))
    }
}

impl Planner<'_, '_> {
    pub fn spend(&mut self, part: &impl Spanned) -> Planned<()> {
        self.effort += 1;
        match self.effort {
            ..MOST_EFFORT => Ok(()),
            _ => Err(Problem::new(
                part.span(),
                "The query has too many tables and subqueries. Split it into several nodes.",
            )),
        }
    }

    pub fn query(&mut self, query: &Query, outer: &Outer) -> Planned<Relation> {
        let known = self.tables.len();
        let rows = self.with_its_tables(query, outer);
        self.tables.truncate(known);
        rows.map_err(|problem| problem.or_at(query))
    }

    fn with_its_tables(&mut self, query: &Query, outer: &Outer) -> Planned<Relation> {
        let (with, fetch) = (query.with.as_ref(), query.fetch.as_ref());
        let has_more = query.settings.is_some() || query.format_clause.is_some() || !query.pipe_operators.is_empty();
        refuse(
            query,
            [
                (with.is_some_and(|with| with.recursive), "WITH RECURSIVE"),
                (fetch.is_some_and(|fetch| fetch.with_ties || fetch.percent), "FETCH with PERCENT or WITH TIES"),
                (!query.locks.is_empty() || query.for_clause.is_some(), "FOR"),
                (has_more, "SETTINGS or FORMAT"),
            ],
        )?;
        for table in with.iter().flat_map(|with| &with.cte_tables) {
            let rows = self.query(&table.query, &outer.closed())?;
            let rows = self.aliased(rows, Some(&table.alias), None)?;
            self.tables.push((table.alias.name.value.clone(), rows));
        }
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => &keys[..],
            Some(OrderByKind::All(_)) => return Err(Problem::unsupported(query.span(), "ORDER BY ALL")),
            None => &[],
        };
        let mut rows = self.body(&query.body, order, outer)?;
        let (limit, offset) = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse(query, [(!limit_by.is_empty(), "LIMIT BY")])?;
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            None => (None, None),
        };
        let fetched =
            fetch.map(|fetch| fetch.quantity.as_ref().map_or(Ok(1), |count| self.count(count))).transpose()?;
        let (limit, offset) =
            (limit.map(|count| self.count(count)).transpose()?, offset.map(|count| self.count(count)).transpose()?);
        self.limit(&mut rows, offset.unwrap_or(0), limit.into_iter().chain(fetched).min());
        Ok(rows)
    }

    fn constant(&mut self, tree: &Expr) -> Planned<Values> {
        let nothing = &mut Relation::new(Stream::empty(Schema::default()), Vec::new(), Outer::default());
        let text = self.term(tree, nothing)?;
        let formula = self.compile(&text, tree.span(), &nothing.stream.schema, |setting| setting)?.constant();
        self.context.decided_by(How::Setting, std::mem::take(&mut self.parameters));
        let value = self.accept(formula, tree.span())?.value();
        value.map(|value| value.values).map_err(|error| Problem::new(tree.span(), Diagnostic::internal(error).message))
    }

    pub fn count(&mut self, tree: &Expr) -> Planned<i64> {
        let value = self.constant(tree)?;
        let count = value.first().ok().filter(|count| matches!(value.kind, Type::Integer(_)) && !count.is_null());
        let count = count.and_then(|count| i64::try_from(count.digits()).ok()).filter(|count| *count >= 0);
        count.ok_or_else(|| Problem::new(tree.span(), "This must be a whole number, 0 or more."))
    }

    /// In a subquery, it counts for each outer row.
    fn limit(&mut self, rows: &mut Relation, offset: i64, limit: Option<i64>) {
        if offset > 0 || limit.is_some() {
            let (id, kept) = (
                self.number(&mut rows.stream, &rows.outer.ids()),
                offset..offset.saturating_add(limit.unwrap_or(i64::MAX)),
            );
            rows.keep(column(&id).map(DataType::Boolean, move |numbers| {
                Ok(numbers
                    .i64()?
                    .iter()
                    .map(|number| number.map(|number| kept.contains(&number)))
                    .collect::<BooleanChunked>()
                    .into_column())
            }));
        }
    }

    pub fn sort(&mut self, stream: &mut Stream, keys: &[SortKey]) {
        stream.frame = Order::new(self.context, keys, &stream.schema, "query").sort(stream.frame.clone());
    }

    fn body(&mut self, body: &SetExpr, order: &[OrderByExpr], outer: &Outer) -> Planned<Relation> {
        self.spend(body)?;
        let mut rows = match body {
            SetExpr::Select(select) => {
                let mut rows = self.select(select, order, outer)?;
                refuse(
                    body,
                    [(
                        select.top.as_ref().is_some_and(|top| top.with_ties || top.percent),
                        "TOP with PERCENT or WITH TIES",
                    )],
                )?;
                let top = select.top.as_ref().and_then(|top| top.quantity.as_ref()).map(|count| match count {
                    TopQuantity::Expr(count) => self.count(count),
                    TopQuantity::Constant(count) => Ok(i64::try_from(*count).unwrap_or(i64::MAX)),
                });
                self.limit(&mut rows, 0, top.transpose()?);
                return Ok(rows);
            }
            SetExpr::Query(query) => self.query(query, outer)?,
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let is_all = *set_quantifier == SetQuantifier::All;
                refuse(
                    &**right,
                    [(!is_all && ![SetQuantifier::None, SetQuantifier::Distinct].contains(set_quantifier), "BY NAME")],
                )?;
                let sides = [self.body(left, &[], outer)?, self.body(right, &[], outer)?];
                self.combine(sides, *op, is_all, right.span())?
            }
            SetExpr::Values(values) => {
                self.values(&values.rows.iter().map(|row| &row.content[..]).collect::<Vec<_>>(), body.span(), outer)?
            }
            other => return Err(Problem::unsupported(other.span(), other)),
        };
        let mut keys = Vec::new();
        for key in order {
            let chosen = by_place_or_name(&key.expr, rows.columns.iter().map(|own| &*own.name))?
                .map(|at| rows.columns[at].id.clone());
            keys.push(sort_key(chosen.map_or_else(|| self.value(&key.expr, &mut rows), Ok)?, key)?);
        }
        self.sort(&mut rows.stream, &keys);
        Ok(rows)
    }

    fn values(&mut self, rows: &[&[Expr]], span: Span, outer: &Outer) -> Planned<Relation> {
        let width = rows.first().map_or(0, |row| row.len());
        rows.iter().try_for_each(|row| check_widths([width, row.len()], row.first().map_or(span, Spanned::span)))?;
        let (mut columns, mut all) = (Vec::new(), Vec::new());
        for at in 0..width {
            let name = format!("column_{}", at + 1);
            let cells = rows.iter().map(|row| self.constant(&row[at])).collect::<Planned<Vec<_>>>()?;
            let kind = cells.iter().try_fold(Type::Empty, |kind, cell| common(&name, [kind, cell.kind], span))?;
            let fitted = cells
                .into_iter()
                .map(|cell| conformed(cell, kind).ok().filter(|own| own.faults.is_empty()).map(|own| Ok(own.values)));
            let stacked =
                fitted.collect::<Option<Vec<_>>>().and_then(|cells| Values::stacked(kind, cells.into_iter()).ok());
            all.push(
                stacked.ok_or_else(|| Problem::new(span, format!("Not all values of \"{name}\" fit in {kind}.")))?,
            );
            columns.push(Named { table: None, id: self.id(&name), name, is_hidden: false });
        }
        let schema = columns.iter().zip(&all).map(|(own, values)| Field::new(&own.id, values.kind)).collect();
        let stream = Stream::of(
            Table::of_columns(schema, all).map_err(|error| Problem::new(span, Diagnostic::internal(error).message))?,
        );
        self.context.explain(&stream.frame, Making::of(&[]));
        let stream = outer.values.iter().fold(stream, |own, values| paired(values, &own, Pairing::default()));
        Ok(Relation::new(stream, columns, outer.clone()))
    }

    /// Columns meet by their places, and have the names of the first side.
    fn combine(
        &mut self,
        [left, right]: [Relation; 2],
        operator: SetOperator,
        is_all: bool,
        span: Span,
    ) -> Planned<Relation> {
        check_widths([left.columns.len(), right.columns.len()], span)?;
        let mut rows = self.copy(&left, None);
        let [ids, right_ids] = [&rows, &right].map(|side| [side.ids(), side.outer.ids()].concat());
        let (other, mut schema) = (renamed(&right.stream, right_ids.iter().zip(&ids)), rows.stream.schema.clone());
        for Named { name, id, .. } in &rows.columns {
            let (own, other) = (field(&rows.stream, id), field(&other, id));
            schema.set(own.merged_with(&other, common(name, [own.kind, other.kind], span)?));
        }
        let [mut own, mut other] = [&rows.stream, &other]
            .map(|side| Stream::new(conform(self.context, side, &schema, "query"), schema.clone()));
        if operator == SetOperator::Union {
            own.frame = Rows::concat(vec![own.frame, other.frame]);
            rows.stream = if is_all { own } else { distinct(&own, &ids) };
            return Ok(rows);
        }
        // The nth of some equal rows meets the nth on the other side.
        let (own_turn, other_turn) = (self.number(&mut own, &ids), self.number(&mut other, &ids));
        let copies: Vec<String> = ids.iter().map(|_| self.id("other")).collect();
        let other = renamed(&other, ids.iter().zip(&copies).chain([(&other_turn, &other_turn)]));
        let sides = [(&own, &ids, &own_turn), (&other, &copies, &other_turn)];
        let [left, right] = sides.map(|(side, ids, turn)| [keys(side, ids), vec![column(turn)]].concat());
        rows.stream =
            paired(&own, &other, Pairing { left, right, nulls_equal: true, keeps_left: true, ..Pairing::default() });
        rows.keep(if operator == SetOperator::Intersect {
            column(&other_turn).is_not_null()
        } else {
            column(&other_turn).is_null()
        });
        if !is_all {
            rows.keep(column(&own_turn).equals(0));
        }
        Ok(rows)
    }
}
