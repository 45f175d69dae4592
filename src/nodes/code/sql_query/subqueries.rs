//! A subquery within a value. It is answered once for all the different values that it reads of the outer rows,
//! and the answers are joined to those rows.

use sqlparser::ast::{Expr, InTarget, Query, Spanned};
use sqlparser::tokenizer::Span;

use super::joins::key;
use super::planner::Planner;
use super::reading::{Planned, Problem, Sort};
use super::relation::{Outer, Relation, distinct, field, read, renamed};
use crate::flow::Pairing;
use crate::nodes::prelude::*;
use crate::nodes::support::matching::{Key, Keys};
use crate::values::folds::{Fold, Partial};

impl Planner<'_, '_> {
    /// Plans it again each time that it turns out to read a further outer column.
    fn answers(&mut self, query: &Query, rows: &Relation) -> Planned<Relation> {
        let levels = [&rows.outer.levels[..], std::slice::from_ref(&rows.columns)].concat();
        let mut ids = Vec::<String>::new();
        loop {
            let values = (!ids.is_empty()).then(|| distinct(&renamed(&rows.stream, ids.iter().zip(&ids)), &ids));
            match self.query(query, &Outer { levels: levels.clone(), values, closed: rows.outer.closed }) {
                Err(Problem { sort: Sort::Wants(id), .. }) if rows.stream.schema.get(&id).is_some() => ids.push(id),
                Err(Problem { sort: Sort::Wants(id), span, .. }) if rows.ids().contains(&id) => {
                    return Err(rows.ungrouped(&id, span));
                }
                other => return other,
            }
        }
    }

    /// Gives each outer row the number of its answers, and with `first` the first of those. `equal` is a further key.
    /// Returns the expressions for the two.
    fn summarise(
        &mut self,
        answers: &Relation,
        equal: Option<Key>,
        first: Option<&str>,
        rows: &mut Relation,
    ) -> [String; 2] {
        let same =
            answers.outer.ids().into_iter().filter_map(|id| key(field(&rows.stream, &id), field(&answers.stream, &id)));
        let keys = Keys::new(same.chain(equal).collect(), true);
        let (count, value) = (self.id("count"), self.id("answer"));
        let (mut partials, mut schema) =
            (vec![Partial::rows(physical_name(&count))], Schema::from_iter([Field::new(&count, Type::INTEGER)]));
        if let Some(first) = first {
            partials.push(Fold::FirstRow.of(column(first).alias(physical_name(&value))));
            schema.set(Field { name: value.clone(), ..field(&answers.stream, first) });
        }
        let summary = answers.stream.frame.grouped(keys.right.clone(), partials);
        let pairing = Pairing { keeps_left: true, ..keys.pairing() };
        schema.fields().for_each(|own| rows.stream.schema.set(own.clone()));
        rows.stream = Stream::new(rows.stream.frame.joined(&summary, pairing), rows.stream.schema.clone());
        [format!("COALESCE({}, 0)", read(&count)), read(&value)]
    }

    /// As SQL has it: NULL where no answer is equal, but one might be.
    fn is_among(&mut self, value: &Expr, query: &Query, rows: &mut Relation) -> Planned<String> {
        let (id, mut answers) = (self.value(value, rows)?, self.answers(query, rows)?);
        let answer = only_column(&answers, query.span())?;
        let (own, other) = (field(&rows.stream, &id), field(&answers.stream, &answer));
        let message = format!("A value of type {} cannot be compared with {}. CAST one of them.", own.kind, other.kind);
        let equal = key(own, other).ok_or_else(|| Problem::of_types(value.span(), message))?;
        let [equal, _] = self.summarise(&answers, Some(equal), None, rows);
        let [all, _] = self.summarise(&answers, None, None, rows);
        answers.keep(column(&answer).is_null());
        let [nulls, _] = self.summarise(&answers, None, None, rows);
        Ok(format!(
            "(CASE WHEN {all} = 0 THEN FALSE WHEN {} IS NULL THEN NULL WHEN {equal} > 0 THEN TRUE WHEN {nulls} = 0 THEN FALSE END)",
            read(&id)
        ))
    }

    pub fn subquery(&mut self, tree: &Expr, rows: &mut Relation) -> Planned<String> {
        let not = |negated: &bool| if *negated { "NOT " } else { "" };
        let text = match tree {
            Expr::Exists { subquery, negated } => {
                let answers = self.answers(subquery, rows)?;
                format!("({}{} > 0)", not(negated), self.summarise(&answers, None, None, rows)[0])
            }
            Expr::In { expr, target: InTarget::Subquery(query), negated, .. } => {
                format!("({}{})", not(negated), self.is_among(expr, query, rows)?)
            }
            Expr::Subquery(query) => {
                let answers = self.answers(query, rows)?;
                let [count, first] = self.summarise(&answers, None, Some(&only_column(&answers, query.span())?), rows);
                // It stays an expression, so that only a row which needs the value can fail on it.
                format!("IF({count} > 1, ERROR('a subquery that stands for one value gives several rows'), {first})")
            }
            other => return Err(Problem::unsupported(other.span(), other)),
        };
        rows.by_tree.push((tree.clone(), text.clone()));
        Ok(text)
    }
}

fn only_column(answers: &Relation, span: Span) -> Planned<String> {
    match &answers.columns[..] {
        [only] => Ok(only.id.clone()),
        all => Err(Problem::new(span, format!("This subquery must give one column, not {}.", all.len()))),
    }
}
