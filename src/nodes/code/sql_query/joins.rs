//! `FROM`: tables, and the joins between them.

use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator, Expr, Ident, Join, JoinConstraint, JoinOperator, ObjectName, Spanned};
use sqlparser::ast::{TableAlias, TableFactor, TableWithJoins, visit_expressions};

use super::planner::Planner;
use super::reading::{Planned, Problem, refuse};
use super::relation::{Named, Outer, Relation, field, find, ids_in, is_same, paired, read, renamed};
use super::terms::unnested;
use crate::flow::Pairing;
use crate::nodes::prelude::*;
use crate::nodes::support::matching::{Key, Keys};
use crate::spelling::suggest;

/// The conditions that `AND` joins.
pub fn conjuncts(tree: &Expr) -> Vec<&Expr> {
    let (mut found, mut open) = (Vec::new(), vec![tree]);
    while let Some(tree) = open.pop() {
        match unnested(tree) {
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => open.extend([&**right, &**left]),
            other => found.push(other),
        }
    }
    found
}

/// `None` if their types cannot meet.
pub fn key(left: Field, right: Field) -> Option<Key> {
    Some(Key { common: left.kind.common(right.kind)?, left, right, comparison: Default::default() })
}

fn pairing(keys: Vec<Key>) -> Pairing {
    let Keys { left, right, .. } = Keys::new(keys, false);
    Pairing { left, right, ..Pairing::default() }
}

pub fn words(name: &ObjectName) -> Vec<&Ident> {
    name.0.iter().filter_map(|part| part.as_ident()).collect()
}

fn has_subquery(tree: &Expr) -> bool {
    let is_one = |part: &Expr| {
        matches!(
            part,
            Expr::Subquery(_) | Expr::Exists { .. } | Expr::In { target: sqlparser::ast::InTarget::Subquery(_), .. }
        )
    };
    visit_expressions(tree, |part| if is_one(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}

/// Without keys, every row meets every row.
fn crossed(left: &Relation, right: &Relation, outer: &Outer, pairing: Pairing) -> Relation {
    Relation::new(
        paired(&left.stream, &right.stream, pairing),
        [&left.columns[..], &right.columns].concat(),
        outer.clone(),
    )
}

impl Planner<'_, '_> {
    /// The same columns under new ids, so that a table can meet itself.
    pub fn copy(&mut self, rows: &Relation, table: Option<&str>) -> Relation {
        let columns = rows.columns.iter().map(|Named { name, .. }| {
            let id = self.id(&table.map_or(name.clone(), |table| format!("{table}.{name}")));
            Named { table: table.map(str::to_owned), name: name.clone(), id, is_hidden: false }
        });
        let (columns, carried): (Vec<Named>, _) = (columns.collect(), rows.outer.ids());
        let pairs = rows.columns.iter().zip(&columns).map(|(old, new)| (&old.id, &new.id));
        Relation::new(renamed(&rows.stream, pairs.chain(carried.iter().zip(&carried))), columns, rows.outer.clone())
    }

    pub fn aliased(
        &mut self,
        mut rows: Relation,
        alias: Option<&TableAlias>,
        own_name: Option<&str>,
    ) -> Planned<Relation> {
        if let Some(TableAlias { name, columns, .. }) = alias.filter(|alias| !alias.columns.is_empty()) {
            if columns.len() != rows.columns.len() {
                let [named, given] = [columns.len(), rows.columns.len()].map(|count| counted(count as u64, "column"));
                return Err(Problem::new(name.span, format!("{name} names {named}, but has {given}.")));
            }
            rows.columns.iter_mut().zip(columns).for_each(|(own, new)| own.name.clone_from(&new.name.value));
        }
        Ok(self.copy(&rows, alias.map(|alias| &*alias.name.value).or(own_name)))
    }

    fn table(&self, name: &ObjectName) -> Planned<Relation> {
        let whole = words(name).iter().map(|word| &*word.value).collect::<Vec<_>>().join(".");
        if let Some((_, rows)) = self.tables.iter().rev().find(|(own, _)| is_same(own, &whole)) {
            return Ok(rows.clone());
        }
        let alike: Vec<_> = self.inputs.iter().filter(|(own, _)| is_same(own, &whole)).collect();
        let Some((_, rows)) = alike.iter().find(|(own, _)| *own == whole || alike.len() == 1) else {
            let known = self.inputs.iter().map(|own| &*own.0).chain(self.tables.iter().map(|own| &*own.0));
            let message = format!(
                "There is no table \"{whole}\". Each input has the name of its node.{}",
                suggest(&whole, known)
            );
            return Err(Problem::new(name.span(), message));
        };
        let columns = rows.schema.names().map(|name| Named {
            table: None,
            name: name.to_owned(),
            id: name.to_owned(),
            is_hidden: false,
        });
        Ok(Relation::new(rows.clone(), columns.collect(), Outer::default()))
    }

    fn factor(&mut self, factor: &TableFactor, outer: &Outer) -> Planned<Relation> {
        self.spend(factor)?;
        match factor {
            TableFactor::Table { name, alias, args, with_hints, version, partitions, sample, .. } => {
                let has_hints = !with_hints.is_empty() || !partitions.is_empty() || version.is_some();
                refuse(
                    name,
                    [
                        (args.is_some(), "A function in FROM"),
                        (sample.is_some(), "TABLESAMPLE"),
                        (has_hints, "A hint for a table"),
                    ],
                )?;
                self.aliased(self.table(name)?, alias.as_ref(), words(name).last().map(|word| &*word.value))
            }
            TableFactor::Derived { lateral, subquery, alias, sample } => {
                refuse(factor, [(*lateral, "LATERAL"), (sample.is_some(), "TABLESAMPLE")])?;
                let rows = self.query(subquery, outer)?;
                self.aliased(rows, alias.as_ref(), None)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => self.chain(table_with_joins, outer),
            TableFactor::Pivot { .. } => Err(Problem::unsupported(factor.span(), "PIVOT")),
            TableFactor::Unpivot { .. } => Err(Problem::unsupported(factor.span(), "UNPIVOT")),
            other => Err(Problem::unsupported(other.span(), other)),
        }
    }

    fn chain(&mut self, tables: &TableWithJoins, outer: &Outer) -> Planned<Relation> {
        let first = self.factor(&tables.relation, outer)?;
        tables.joins.iter().try_fold(first, |left, join| self.join(left, join, outer))
    }

    /// The rows of `FROM`, with those of the outer query beside them. `conditions` are those of `WHERE`, which is
    /// still to be applied. They only keep it from pairing rows in vain.
    pub fn from(&mut self, tables: &[TableWithJoins], conditions: &[&Expr], outer: &Outer) -> Planned<Relation> {
        let (closed, mut all) = (outer.closed(), None);
        for own in tables {
            let rows = self.chain(own, &closed)?;
            all = Some(match all {
                Some(left) => self.narrowly_crossed(left, rows, conditions, &closed),
                None => rows,
            });
        }
        let all = all.unwrap_or_else(|| {
            let id = self.id("row");
            let frame = Rows::of(polars::prelude::Column::new(physical_name(&id), [true]).into_frame());
            self.context.explain(&frame, Making::of(&[]));
            Relation::new(
                Stream { frame, schema: Schema::from_iter([Field::new(id, Type::Boolean)]) },
                Vec::new(),
                closed,
            )
        });
        Ok(match outer.values.clone() {
            Some(values) => {
                self.narrowly_crossed(Relation::new(values, Vec::new(), outer.clone()), all, conditions, outer)
            }
            None => Relation::new(all.stream, all.columns, outer.clone()),
        })
    }

    fn narrowly_crossed(
        &mut self,
        mut left: Relation,
        mut right: Relation,
        conditions: &[&Expr],
        outer: &Outer,
    ) -> Relation {
        let keys =
            conditions.iter().filter_map(|condition| self.key_in(condition, [&mut left, &mut right], outer)).collect();
        crossed(&left, &right, outer, pairing(keys))
    }

    /// The key that a condition is, if it says that a value of one side equals one of the other.
    /// Any mistake in it is found when it is taken as a plain condition instead.
    fn key_in(&mut self, condition: &Expr, [left, right]: [&mut Relation; 2], outer: &Outer) -> Option<Key> {
        let Expr::BinaryOp { left: first, op: BinaryOperator::Eq, right: second } = condition else { return None };
        let both = &mut crossed(left, right, outer, Pairing::default());
        let mut texts = self.terms((!has_subquery(condition)).then_some([&**first, second])?, both).ok()?;
        let is_of = |text: &str, side: &Relation| {
            let ids = ids_in(text);
            !ids.is_empty() && ids.iter().all(|id| side.stream.schema.get(id).is_some())
        };
        if is_of(&texts[0], left) {
            texts.reverse();
        }
        let (of_left, of_right) =
            texts.pop().filter(|text| is_of(text, left)).zip(texts.pop().filter(|text| is_of(text, right)))?;
        let (of_left, of_right) = (
            self.compute(left, of_left, condition.span()).ok()?,
            self.compute(right, of_right, condition.span()).ok()?,
        );
        key(field(&left.stream, &of_left), field(&right.stream, &of_right))
    }

    fn join(&mut self, mut left: Relation, join: &Join, outer: &Outer) -> Planned<Relation> {
        use JoinOperator::*;
        let (constraint, keeps) = match &join.join_operator {
            Join(own) | Inner(own) | CrossJoin(own) => (own, [false, false]),
            Left(own) | LeftOuter(own) => (own, [true, false]),
            Right(own) | RightOuter(own) => (own, [false, true]),
            FullOuter(own) => (own, [true, true]),
            _ => return Err(Problem::unsupported(join.relation.span(), join.to_string().trim())),
        };
        let mut right = self.factor(&join.relation, outer)?;
        let names: Vec<Ident> = match constraint {
            JoinConstraint::On(condition) => {
                let (mut keys, mut others) = (Vec::new(), Vec::new());
                for condition in conjuncts(condition) {
                    self.key_in(condition, [&mut left, &mut right], outer)
                        .map_or_else(|| others.push(condition), |key| keys.push(key));
                }
                return self.matched([left, right], keys, &others, keeps, outer);
            }
            JoinConstraint::Using(names) => names.iter().filter_map(|name| words(name).pop().cloned()).collect(),
            JoinConstraint::Natural => {
                let has = |name: &str| right.columns.iter().any(|own| !own.is_hidden && is_same(&own.name, name));
                let shared = left.columns.iter().filter(|own| !own.is_hidden && has(&own.name));
                shared.map(|own| Ident::with_span(join.relation.span(), &own.name)).collect()
            }
            JoinConstraint::None if matches!(join.join_operator, CrossJoin(_)) => Vec::new(),
            _ => {
                return Err(Problem::new(
                    join.relation.span(),
                    "A JOIN needs ON or USING. To pair every row with every row, write CROSS JOIN.",
                ));
            }
        };
        self.using([left, right], &names, keeps, outer)
    }

    /// Each name becomes one column, and these come first.
    fn using(&mut self, sides: [Relation; 2], names: &[Ident], keeps: [bool; 2], outer: &Outer) -> Planned<Relation> {
        let (mut keys, mut merged) = (Vec::new(), Vec::new());
        for name in names {
            let of =
                |side: &Relation| find(&side.columns, None, name)?.cloned().ok_or_else(|| side.unknown(None, name));
            let (left, right) = (of(&sides[0])?, of(&sides[1])?);
            let (a, b) = (field(&sides[0].stream, &left.id), field(&sides[1].stream, &right.id));
            let message = format!(
                "{name} is {} on the left and {} on the right, so they cannot match. Use ON with a CAST.",
                a.kind, b.kind
            );
            keys.push(key(a, b).ok_or_else(|| Problem::of_types(name.span, message))?);
            merged.push((left, right.id, name.span));
        }
        let mut rows = self.matched(sides, keys, &[], keeps, outer)?;
        for (at, (left, right, span)) in merged.into_iter().enumerate() {
            rows.columns
                .iter_mut()
                .filter(|own| own.id == left.id || own.id == right)
                .for_each(|own| own.is_hidden = true);
            let id = match keeps {
                [_, false] => left.id,
                [false, true] => right,
                [true, true] => {
                    self.compute(&mut rows, format!("COALESCE({}, {})", read(&left.id), read(&right)), span)?
                }
            };
            rows.columns.insert(at, Named { table: None, name: left.name, id, is_hidden: false });
        }
        Ok(rows)
    }

    fn matched(
        &mut self,
        [mut left, mut right]: [Relation; 2],
        keys: Vec<Key>,
        conditions: &[&Expr],
        [keeps_left, keeps_right]: [bool; 2],
        outer: &Outer,
    ) -> Planned<Relation> {
        let pairing = pairing(keys);
        if conditions.is_empty() || !keeps_left && !keeps_right {
            let mut rows = crossed(&left, &right, outer, Pairing { keeps_left, keeps_right, ..pairing });
            return self.filter(conditions, &mut rows).map(|()| rows);
        }
        // A row that stays without a partner is known only once all its pairs have been tested.
        let numbers = [self.number(&mut left.stream, &[]), self.number(&mut right.stream, &[])];
        let mut rows = crossed(&left, &right, outer, pairing);
        self.filter(conditions, &mut rows)?;
        let partners = [self.id("left"), self.id("right")];
        let pairs = renamed(&rows.stream, numbers.iter().zip(&partners));
        let on = |left: &str, right: &str| Pairing {
            left: vec![column(left)],
            right: vec![column(right)],
            keeps_left,
            ..Pairing::default()
        };
        left.stream = paired(&left.stream, &pairs, on(&numbers[0], &partners[0]));
        Ok(crossed(&left, &right, outer, Pairing { keeps_right, ..on(&partners[1], &numbers[1]) }))
    }
}
