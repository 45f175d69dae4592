//! One `SELECT`, clause by clause.

use sqlparser::ast::{Distinct, ExcludeSelectItem, Expr, GroupByExpr, Ident, OrderByExpr, Select, SelectItem};
use sqlparser::ast::{SelectItemQualifiedWildcardKind, Spanned, Value, WildcardAdditionalOptions};

use super::joins::{conjuncts, words};
use super::planner::Planner;
use super::query::sort_key;
use super::reading::{Planned, Problem, refuse};
use super::relation::{Named, Outer, Relation, distinct, find, is_same};
use super::terms::{BY_ID, unnested};
use super::totals::totals_in;
use crate::values::format::counted;

/// A column of the result: its name and its value.
type Item = (String, Expr);

/// The column of the result that a number or a bare name stands for.
pub fn by_place_or_name<'a>(tree: &Expr, names: impl ExactSizeIterator<Item = &'a str>) -> Planned<Option<usize>> {
    match tree {
        Expr::Value(own) if let Value::Number(number, _) = &own.value => {
            let place = number.parse::<usize>().ok().filter(|place| (1..=names.len()).contains(place));
            let message = format!(
                "There is no column number {number}: the result has {}.",
                counted(names.len() as u64, "column")
            );
            place.map(|place| Some(place - 1)).ok_or_else(|| Problem::new(own.span, message))
        }
        Expr::Identifier(name) => {
            let alike = names.enumerate().filter(|(_, own)| is_same(own, &name.value));
            Ok(alike.min_by_key(|(_, own)| *own != name.value).map(|(at, _)| at))
        }
        _ => Ok(None),
    }
}

fn all_columns(
    item: &SelectItem,
    table: Option<&Ident>,
    options: &WildcardAdditionalOptions,
    rows: &Relation,
) -> Planned<Vec<Item>> {
    let changes = options.opt_ilike.is_some()
        || options.opt_replace.is_some()
        || options.opt_rename.is_some()
        || options.opt_alias.is_some();
    refuse(item, [(changes, "Changing the columns of *"), (rows.columns.is_empty(), "* without FROM")])?;
    let excluded = options.opt_exclude.iter().flat_map(|own| match own {
        ExcludeSelectItem::Single(name) => std::slice::from_ref(name),
        ExcludeSelectItem::Multiple(names) => names,
    });
    let excepted =
        options.opt_except.iter().flat_map(|own| std::iter::once(&own.first_element).chain(&own.additional_elements));
    let left_out = excluded.filter_map(|name| words(name).pop()).chain(excepted);
    let left_out = left_out
        .map(|name| find(&rows.columns, table, name)?.map(|own| &own.id).ok_or_else(|| rows.unknown(table, name)));
    let left_out = left_out.collect::<Planned<Vec<_>>>()?;
    let columns: Vec<&Named> = rows.columns.iter().filter(|own| own.is_in(table)).collect();
    if let Some(table) = table.filter(|_| columns.is_empty()) {
        return Err(rows.unknown(Some(table), table));
    }
    let item =
        |own: &Named| (own.name.clone(), Expr::Identifier(Ident::with_quote_and_span(BY_ID, item.span(), &own.id)));
    Ok(columns.into_iter().filter(|own| !left_out.contains(&&own.id)).map(item).collect())
}

/// A plain column keeps its name as its table spells it, and any other value is named by its SQL.
fn name_of(tree: &Expr, rows: &Relation) -> String {
    let (table, name) = match unnested(tree) {
        Expr::Identifier(name) => (None, name),
        Expr::CompoundIdentifier(names) if let [.., table, name] = &names[..] => (Some(table), name),
        other => return other.to_string(),
    };
    find(&rows.columns, table, name).ok().flatten().map_or(&name.value, |own| &own.name).clone()
}

fn items(select: &Select, rows: &mut Relation) -> Planned<Vec<Item>> {
    let mut items = Vec::new();
    for item in &select.projection {
        match item {
            SelectItem::UnnamedExpr(tree) => items.push((name_of(tree, rows), tree.clone())),
            SelectItem::ExprWithAlias { expr, alias } => {
                items.push((alias.value.clone(), expr.clone()));
                rows.aliases.push((alias.value.clone(), expr.clone()));
            }
            SelectItem::Wildcard(options) => items.extend(all_columns(item, None, options, rows)?),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                items.extend(all_columns(item, words(table).pop(), options, rows)?);
            }
            other => return Err(Problem::unsupported(other.span(), other)),
        }
    }
    refuse(select, [(items.is_empty(), "A result without columns")]).map(|()| items)
}

/// In `GROUP BY`, a column of the input outranks an alias.
fn group_keys<'t>(select: &'t Select, items: &'t [Item]) -> Planned<Vec<&'t Expr>> {
    match &select.group_by {
        GroupByExpr::All(more) if more.is_empty() => {
            Ok(items.iter().map(|own| &own.1).filter(|tree| totals_in([*tree]).is_empty()).collect())
        }
        GroupByExpr::Expressions(keys, more) if more.is_empty() => {
            let by_place = |key: &'t Expr| {
                let place = matches!(key, Expr::Value(_))
                    .then(|| by_place_or_name(key, items.iter().map(|own| &*own.0)))
                    .transpose()?;
                Ok(place.flatten().map_or(key, |at| &items[at].1))
            };
            keys.iter().map(by_place).collect()
        }
        other => Err(Problem::unsupported(select.span(), other)),
    }
}

fn refuse_rare_clauses(select: &Select) -> Planned<()> {
    let is_spread = !select.cluster_by.is_empty() || !select.distribute_by.is_empty() || !select.sort_by.is_empty();
    refuse(
        select,
        [
            (select.into.is_some(), "SELECT INTO"),
            (select.exclude.is_some(), "EXCLUDE after a list of columns"),
            (!select.lateral_views.is_empty(), "LATERAL VIEW"),
            (select.prewhere.is_some(), "PREWHERE"),
            (!select.connect_by.is_empty(), "CONNECT BY"),
            (is_spread, "CLUSTER BY, DISTRIBUTE BY or SORT BY"),
            (select.value_table_mode.is_some(), "SELECT AS"),
        ],
    )
}

impl Planner<'_, '_> {
    /// The id for an entry of `ORDER BY` or `DISTINCT ON`, where a name of the result outranks one of the input.
    fn result_or_value(&mut self, tree: &Expr, columns: &[Named], rows: &mut Relation) -> Planned<String> {
        let Some(at) = by_place_or_name(tree, columns.iter().map(|own| &*own.name))? else {
            return self.value(tree, rows);
        };
        if let Expr::Identifier(name) = tree {
            find(columns, None, name)?;
        }
        Ok(columns[at].id.clone())
    }

    pub fn select(&mut self, select: &Select, order: &[OrderByExpr], outer: &Outer) -> Planned<Relation> {
        refuse_rare_clauses(select)?;
        let conditions = select.selection.as_ref().map(conjuncts).unwrap_or_default();
        let rows = &mut self.from(&select.from, &conditions, outer)?;
        let items = items(select, rows)?;
        self.filter(&conditions, rows)?;

        let later = items
            .iter()
            .map(|own| &own.1)
            .chain(&select.having)
            .chain(&select.qualify)
            .chain(order.iter().map(|key| &key.expr));
        let mut totals = totals_in(later);
        totals.extend(totals_in([&select.named_window]));
        let keys = group_keys(select, &items)?;
        if !keys.is_empty() || !totals.is_empty() || select.having.is_some() {
            self.group(&keys, &totals, rows)?;
        }
        self.filter(&Vec::from_iter(&select.having), rows)?;

        rows.windows = Some(select.named_window.clone());
        let columns = items.iter().map(|(name, tree)| {
            Ok(Named { table: None, name: name.clone(), id: self.value(tree, rows)?, is_hidden: false })
        });
        let columns = columns.collect::<Planned<Vec<_>>>()?;
        let sort_keys = order.iter().map(|key| sort_key(self.result_or_value(&key.expr, &columns, rows)?, key));
        let sort_keys = sort_keys.collect::<Planned<Vec<_>>>()?;
        self.filter(&Vec::from_iter(&select.qualify), rows)?;

        let mut same = outer.ids();
        if let Some(Distinct::Distinct) = &select.distinct {
            same.extend(columns.iter().map(|own| own.id.clone()));
            if let Some((_, key)) = sort_keys.iter().zip(order).find(|(key, _)| !same.contains(&key.column.0)) {
                return Err(Problem::new(key.span(), "With DISTINCT, ORDER BY can use only what is selected."));
            }
            rows.stream = distinct(&rows.stream, &same);
        }
        self.sort(&mut rows.stream, &sort_keys);
        if let Some(Distinct::On(keys)) = &select.distinct {
            same.extend(keys.iter().map(|key| self.result_or_value(key, &columns, rows)).collect::<Planned<Vec<_>>>()?);
            rows.stream = distinct(&rows.stream, &same);
        }
        Ok(Relation::new(rows.stream.clone(), columns, outer.clone()))
    }
}
