//! `GROUP BY`, and the totals of each group.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Function, Query, Spanned, Visit, Visitor};
use sqlparser::tokenizer::Span;

use super::calls::Call;
use super::planner::{Planner, parameters_in};
use super::query::sort_key;
use super::reading::{Planned, Problem, refuse};
use super::relation::{Relation, keys, paired, read, renamed};
use crate::expression::totals::Grouping;
use crate::expression::{Formula, Setting};
use crate::flow::Pairing;
use crate::nodes::prelude::*;
use crate::nodes::support::ordering::GroupKey;
use crate::nodes::support::totalling::{Groups, bases_in_groups, partials};

#[derive(Default)]
struct Finder {
    subqueries: usize,
    found: Vec<Function>,
}

impl Visitor for Finder {
    type Break = ();

    fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, tree: &Expr) -> ControlFlow<()> {
        if let Expr::Function(function) = tree
            && self.subqueries == 0
            && function.over.is_none()
            && Call::of(function).is_ok_and(|call| call.is_total())
            && !self.found.contains(function)
        {
            self.found.push(function.clone());
        }
        ControlFlow::Continue(())
    }
}

/// Each once, and without those of subqueries.
pub fn totals_in<'t, T: Visit + 't>(parts: impl IntoIterator<Item = &'t T>) -> Vec<Function> {
    let mut finder = Finder::default();
    parts.into_iter().for_each(|part| _ = part.visit(&mut finder));
    finder.found
}

impl Planner<'_, '_> {
    /// Totals without `GROUP BY` have a row even for an outer row that meets none. So each of those gets a row of NULLs.
    /// Gives the condition that is true for the others.
    fn pad(&mut self, rows: &mut Relation, outer_values: &Stream) -> String {
        let (marker, ids) = (self.number(&mut rows.stream, &[]), rows.outer.ids());
        let (old, copies): (Vec<String>, Vec<String>) =
            (rows.stream.schema.names().map(str::to_owned).collect(), ids.iter().map(|_| self.id("outer")).collect());
        let own = old.iter().filter(|id| !ids.contains(id)).map(|id| (id, id));
        let own = renamed(&rows.stream, own.chain(ids.iter().zip(&copies)));
        let (left, right) = (keys(outer_values, &ids), keys(&own, &copies));
        rows.stream = paired(
            outer_values,
            &own,
            Pairing { left, right, nulls_equal: true, keeps_left: true, ..Pairing::default() },
        );
        format!("({} IS NOT NULL)", read(&marker))
    }

    /// Puts the rows in the order that totals such as `STRING_AGG` ask for.
    fn order_for(&mut self, calls: &[(&Function, Call)], rows: &mut Relation) -> Planned<()> {
        let mut ordered = calls.iter().filter(|(_, call)| !call.order.is_empty());
        let Some((_, Call { order, .. })) = ordered.next() else { return Ok(()) };
        if let Some((other, _)) = ordered.find(|(_, call)| call.order != *order) {
            return Err(Problem::new(
                other.span(),
                "The totals of one SELECT can have only one ORDER BY between them.",
            ));
        }
        let keys = order.iter().map(|key| sort_key(self.value(&key.expr, rows)?, key)).collect::<Planned<Vec<_>>>()?;
        self.sort(&mut rows.stream, &keys);
        Ok(())
    }

    /// A total as the text of an expression.
    fn total(
        &mut self,
        function: &Function,
        call: &Call,
        ids: &[String],
        marker: Option<String>,
        rows: &mut Relation,
    ) -> Planned<String> {
        refuse(function, [(call.is_distinct && call.arguments.is_empty(), "DISTINCT *")])?;
        let mut arguments = self.terms(call.arguments.iter().copied(), rows)?;
        let mut conditions = [Vec::from_iter(marker), self.terms(call.filter, rows)?].concat();
        if call.is_distinct && call.name == "COUNT" {
            return Ok(call.total(arguments, &conditions, function)?.replacen("COUNT", "COUNT_DISTINCT", 1));
        }
        if call.is_distinct {
            let text = conditions
                .drain(..)
                .rev()
                .fold(arguments[0].clone(), |value, test| format!("IF({test}, {value}, NULL)"));
            let value = self.compute(rows, text, function.span())?;
            arguments[0] = read(&value);
            conditions.push(format!("({} = 0)", read(&self.number(&mut rows.stream, &[ids, &[value]].concat()))));
        }
        call.total(arguments, &conditions, function)
    }

    /// Compiles a total, and computes what it takes of each row.
    fn prepare(&mut self, text: &str, span: Span, groups: &Groups, stream: &mut Stream) -> Planned<Formula> {
        let (seed, grouping) = (self.id("total"), Some(Grouping { keys: &groups.schema, is_nested: false }));
        let compiled =
            Formula::compile_in(text, Setting { grouping, seed: &seed, ..Setting::new(&stream.schema, &self.scope) });
        let formula = self.accept(compiled, span)?;
        for total in formula.totals().iter().filter(|total| total.is_computed()).cloned() {
            let reads = total.formulas().flat_map(Formula::columns).collect();
            let step = RowStep { reads, gives: vec![total.aggregation.input.clone()], ..RowStep::default() };
            self.apply(stream, step, span, move |batch| total.input(batch));
        }
        Ok(formula)
    }

    /// Leaves one row for each group, with only its keys and totals.
    pub fn group(&mut self, keys: &[&Expr], totals: &[Function], rows: &mut Relation) -> Planned<()> {
        // What is selected must come out as the same text as its key, so none may build on what is about to go.
        rows.by_text.clear();
        rows.by_tree.clear();
        let mut ids = indexmap::IndexSet::<String>::from_iter(rows.outer.ids());
        for key in keys {
            ids.insert(self.value(key, rows)?);
        }
        let (ids, by_text, by_tree) = (Vec::from_iter(ids), rows.by_text.clone(), rows.by_tree.clone());
        let calls = totals.iter().map(|function| Ok((function, Call::of(function)?))).collect::<Planned<Vec<_>>>()?;
        self.order_for(&calls, rows)?;
        let marker = rows.outer.values.clone().filter(|_| keys.is_empty()).map(|values| self.pad(rows, &values));
        let texts = calls.iter().map(|(function, call)| self.total(function, call, &ids, marker.clone(), rows));
        let texts = texts.collect::<Planned<Vec<_>>>()?;

        let named: Vec<GroupKey> =
            ids.iter().map(|id| GroupKey { column: id.clone().into(), flags: KeyFlags::default() }).collect();
        let groups = Groups::new(self.context, &named, &rows.stream.schema, "query");
        let formulas = texts
            .iter()
            .zip(totals)
            .map(|(text, function)| self.prepare(text, function.span(), &groups, &mut rows.stream));
        let formulas = formulas.collect::<Planned<Vec<_>>>()?;
        let parts_of = |formula: &Formula| partials(formula.totals().iter().map(|total| &total.aggregation));
        let all = formulas
            .iter()
            .flat_map(|formula| parts_of(formula).0)
            .chain([crate::values::folds::Partial::rows("#rows")]);
        rows.stream = Stream { frame: groups.gather(&rows.stream.frame, all.collect()), schema: groups.schema.clone() };
        rows.by_text = by_text.into_iter().filter(|(_, id)| ids.contains(id)).collect();
        rows.by_tree = by_tree;
        for ((formula, function), text) in formulas.into_iter().zip(totals).zip(&texts) {
            // The step reads the keys only to show them if it fails.
            let bases = [bases_in_groups(&rows.stream.frame, &formula), parameters_in(text)].concat();
            let step = RowStep { reads: ids.clone(), reads_working: parts_of(&formula).1, ..RowStep::default() };
            let id = self
                .add(&mut rows.stream, (formula.kind(), step), function.span(), move |batch| formula.evaluate(batch));
            self.context.explain(&rows.stream.frame, Making::default().computing([physical_name(&id)], bases));
            rows.by_tree.push((Expr::Function(function.clone()), read(&id)));
        }
        Ok(())
    }
}
