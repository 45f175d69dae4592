//! The Lookup, with a wired reference.

use super::keys::{Order, Pair, are_equal, partition};
use super::rows::test;
use crate::expression::syntax::Comparison;
use crate::nodes::MAIN;
use crate::spark::Translated;
use crate::spark::expression::{Translator, Value};
use crate::spark::faults::Fault;
use crate::spark::node::{Columns, Node, Outlet, Rows};
use crate::spark::select::{ROW, Select, aliased, all, any, bare};
use crate::spark::settings::{Handling, Settings};
use crate::spark::spelling::column;
use crate::values::{Field, Schema, Type, code, convert};

struct Added<'s> {
    field: &'s Field,
    name: String,
    replaces: bool,
    default: Option<Value>,
}

/// The value of a setting, in the type of the column that it stands in.
pub fn filler(settings: &Settings, name: &str, kind: Type) -> Translated<Option<Value>> {
    let misfit = |_| settings.refusal(name, format!("a value that does not fit {kind} here"));
    settings.literal(name).map(|text| Value::fixed(convert::single(&text, kind).map_err(misfit)?)).transpose()
}

fn added<'s>(settings: &Settings, reference: &'s Schema, pairs: &[Pair]) -> Translated<Vec<Added<'s>>> {
    let plain = |field: &'s Field| Added {
        field,
        name: format!("{}{}", settings.text("prefix"), field.name),
        replaces: false,
        default: None,
    };
    if settings.get("columns").is_none() {
        return Ok(reference
            .fields()
            .filter(|field| pairs.iter().all(|pair| pair.fields[1] != *field))
            .map(plain)
            .collect());
    }
    let each = |own: Settings| {
        let added = plain(own.only("column name replace default")?.column("column", reference)?);
        let default = filler(&own, "default", added.field.kind)?;
        Ok(Added {
            name: own.maybe("name").map_or(added.name, str::to_owned),
            replaces: own.flag("replace"),
            default,
            ..added
        })
    };
    settings.records("columns").into_iter().map(each).collect()
}

fn narrowed(node: &mut Node) -> Translated<Rows> {
    let (reference, settings) = (node.input("reference")?, node.settings.clone());
    if settings.maybe("reference_filter").is_none() {
        return Ok(reference);
    }
    let mut translator = node.translator(&reference);
    let is_wanted = test(&mut translator, &settings, "reference_filter", Handling::FAIL)?;
    node.prepare(
        "reference",
        translator,
        None,
        Outlet::new(MAIN, Columns::of(&reference.schema)).when(is_wanted),
        Vec::new(),
    )
}

/// The conditions of `ranges`, and the reference's columns that they read as `_limit_n`.
fn ranges(node: &Node, schemas: [&Schema; 2]) -> Translated<(Vec<String>, Vec<String>)> {
    let mut translator = Translator::new(node.level, Select::from(""), &Schema::default());
    let each = |(at, own): (usize, Settings)| {
        let (left, right, limit) =
            (own.column("left", schemas[0])?, own.column("right", schemas[1])?, format!("_limit_{}", at + 1));
        let signs = ["!=", "<", "<=", ">", ">="].iter().position(|sign| *sign == own.text("is"));
        let how = [Comparison::Unequal, Comparison::Less, Comparison::AtMost, Comparison::Greater, Comparison::AtLeast]
            [signs.unwrap_or(0)];
        let sides =
            [Value::new(format!("l.{}", column(&left.name)), left.kind), Value::new(format!("r.{limit}"), right.kind)];
        let is_open =
            own.flag("open_ended").then(|| format!("({} IS NULL AND {} IS NOT NULL)", sides[1].sql, sides[0].sql));
        let holds = translator.compare(how, sides.into())?.sql;
        match translator.select.has_named() {
            true => Err(own.refusal("left", "a range over this column")),
            false => Ok((any([holds].into_iter().chain(is_open)), aliased(&column(&right.name), &limit))),
        }
    };
    node.settings.records("ranges").into_iter().enumerate().map(each).collect()
}

/// Counts the matches of each key or row in `_matches`, and leaves those that count.
fn choose(select: &mut Select, several: &str, by: Vec<String>, order: &[String], values: &[String]) {
    let by = partition(by);
    let (all_rows, in_order) =
        (format!("OVER ({})", by.trim_end()), format!("OVER ({by}ORDER BY {})", order.join(", ")));
    let matches = match several {
        "error" if !values.is_empty() => format!("size(collect_set(struct({})) {all_rows})", values.join(", ")),
        "error" => "1".to_owned(),
        _ => format!("count(*) {all_rows}"),
    };
    select.pass(
        &["*".to_owned(), format!("{matches} AS _matches"), format!("bigint(row_number() {in_order}) AS _match")],
        "",
    );
    if several != "all" {
        select.pass(&["*".to_owned()], if several == "last" { "WHERE _match = _matches" } else { "WHERE _match = 1" });
    }
}

pub fn look_up(node: &mut Node) -> Translated<()> {
    let (input, reference, settings) = (node.input("input")?, narrowed(node)?, node.settings.clone());
    let schemas = [&input.schema, &reference.schema];
    let (pairs, (within, limits), several) =
        (Pair::all(&settings, schemas)?, ranges(node, schemas)?, settings.text("multiple_matches"));
    let (added, order) =
        (added(&settings, &reference.schema, &pairs)?, Order::new(&settings, "order_by", &reference.schema, false)?);

    let mut items = limits;
    let mut working = |sort: &str, all: Vec<String>| {
        let names = Vec::from_iter((1..=all.len()).map(|at| format!("_{sort}_{at}")));
        items.extend(all.iter().zip(&names).map(|(sql, name)| aliased(sql, name)));
        names
    };
    let keys = working("key", pairs.iter().map(|pair| pair.keys[1].clone()).collect());
    let values = working("value", added.iter().map(|own| column(&own.field.name)).collect());
    let terms = working("order", order.terms.iter().map(|(term, _)| term.clone()).collect());
    items.push(format!("{ROW} AS _found"));
    let order = terms.iter().zip(&order.terms).map(|(name, (_, direction))| format!("{name}{direction}"));
    let (order, mut select) =
        (Vec::from_iter(order.chain(["_found".to_owned()])), Select::from(format!("{} AS r", reference.view)));
    select.pass(&items, "");
    // With plain keys, the choice among matches is made before the join, where there are fewer rows.
    if within.is_empty() {
        choose(&mut select, several, keys.clone(), &order, &values);
    }
    let are_equal = are_equal(
        pairs.iter().zip(&keys).map(|(pair, key)| [pair.keys[0].clone(), format!("r.{key}")]),
        settings.flag("nulls_equal"),
    );
    let on = all([are_equal].into_iter().chain(within.clone()));
    select.read_from(|chosen| format!("{} AS l\nLEFT JOIN {chosen} AS r ON {}", input.view, bare(&on)));
    if !within.is_empty() {
        choose(&mut select, several, vec![ROW.to_owned()], &order, &values);
    }

    let (mut translator, mut faults) = (Translator::new(node.level, select, &input.schema), Vec::new());
    if settings.text("no_match") == "error" {
        faults.push(Fault::new("(_found IS NULL)".to_owned(), code::NO_MATCH, "no reference row matches", &[]));
    }
    let disagree = "{} reference rows match and disagree (multiple_matches can choose one)";
    let ambiguity =
        [("error", disagree), ("refuse", "{} reference rows match")].into_iter().find(|(own, _)| *own == several);
    let count = ["string(_matches)".to_owned()];
    faults.extend(
        ambiguity.map(|(_, message)| Fault::new("(_matches > 1)".to_owned(), code::MATCHES_DISAGREE, message, &count)),
    );
    translator.verdict.add(&faults, None, settings.on_error());
    let mut columns = Columns::of(&input.schema);
    for (own, value) in added.iter().zip(values) {
        let value = if ambiguity.is_some() && settings.text("on_error") == "ignore" {
            format!("IF(_matches > 1, NULL, {value})")
        } else {
            value
        };
        let value = own
            .default
            .as_ref()
            .map_or(value.clone(), |default| format!("IF(_found IS NULL, {}, {value})", default.sql));
        if own.replaces {
            columns.set(&own.name, own.field.kind, value)
        } else {
            drop(columns.add(&own.name, own.field.kind, value))
        }
    }
    let redirects = settings.text("no_match") == "redirect";
    let main = Outlet::new(MAIN, columns).when(if redirects { "_found IS NOT NULL" } else { "true" });
    let main = if several == "all" { main.ordered_by(format!("concat({ROW}, array(nvl(_match, 0L)))")) } else { main };
    let misses =
        Outlet::new("no_match", Columns::of(&input.schema)).when(if redirects { "_found IS NULL" } else { "false" });
    node.is_costly = true;
    node.finish(translator, Columns::of(&input.schema), vec![main, misses])
}
