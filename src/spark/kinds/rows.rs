//! The kinds that choose, order and count rows.

use super::keys::{Order, group_keys, key, partition};
use crate::diagnostic::Diagnostic;
use crate::nodes::MAIN;
use crate::spark::Translated;
use crate::spark::expression::{Translator, Value};
use crate::spark::faults::Fault;
use crate::spark::node::{Columns, Node, Outlet, Rows};
use crate::spark::select::{ROW, Select, all, enclosed, unless};
use crate::spark::settings::{Handling, Settings};
use crate::spark::spelling::{column, python};
use crate::values::{Type, code};

/// The SQL of a setting that holds a condition, whose faults go to the step.
pub fn test(translator: &mut Translator, settings: &Settings, name: &str, handling: Handling) -> Translated<String> {
    let value = translator.condition(settings.text(name)).map_err(|refusal| refusal.at(settings.path(name)))?;
    Ok(translator.judged(value, None, handling).sql)
}

pub fn filter(node: &mut Node) -> Translated<()> {
    let input = node.input("input")?;
    let (mut translator, columns) = (node.translator(&input), Columns::of(&input.schema));
    let test = test(&mut translator, &node.settings, "condition", node.settings.handling(Handling::FAIL))?;
    let outlets = vec![
        Outlet::new(MAIN, columns.clone()).when(&test),
        Outlet::new("rejected", columns.clone()).when(unless(&test)),
    ];
    node.finish(translator, columns, outlets)
}

pub fn split(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let (mut translator, columns, mut outlets) = (node.translator(&input), Columns::of(&input.schema), Vec::new());
    let mut is_unmatched = "true".to_owned();
    for own in settings.records("outputs") {
        let test = translator
            .condition(own.text("condition"))
            .map_err(|refusal: Diagnostic| refusal.at(own.path("condition")))?;
        let (mut test, is_asked) =
            (translator.named(test), if settings.flag("all_matches") { "true" } else { &is_unmatched });
        if translator.is_ssis() {
            test.faults.push(Fault::new(
                format!("({} IS NULL)", test.sql),
                code::NULL_CONDITION,
                "the condition is NULL",
                &[],
            ));
        }
        test.faults = test.faults.into_iter().map(|fault| fault.only_where(is_asked)).collect();
        let test = translator.judged(test, Some(own.text("name")), own.handling(settings.handling(Handling::FAIL))).sql;
        outlets.push(Outlet::new(own.text("name"), columns.clone()).when(all([is_asked.to_owned(), test.clone()])));
        is_unmatched = translator.select.name(&all([is_unmatched, unless(&test)]));
    }
    outlets.push(Outlet::new("default", columns.clone()).when(is_unmatched));
    node.finish(translator, columns, outlets)
}

pub fn count(node: &mut Node) -> Translated<()> {
    let input = node.input("input")?;
    let marker = node.level.markers.get(node.settings.text("parameter"));
    let marker =
        marker.ok_or_else(|| node.settings.refusal("parameter", "a count into a parameter of a mapplet or group"))?;
    node.export.script.call("job.count_into", [python(marker), python(&input.view)]);
    super::pass_on(node)
}

/// True for the first row of each key, or for the last.
fn is_kept(translator: &mut Translator, keys: Vec<String>, keeps_last: bool) -> String {
    let direction = if keeps_last { " DESC" } else { "" };
    translator.select.name(&format!("row_number() OVER ({}ORDER BY {ROW}{direction}) = 1", partition(keys)))
}

/// Numbers the rows anew, in this order.
pub fn ordered(node: &mut Node, input: &Rows, order: &Order, same: Vec<String>) -> Translated<()> {
    (node.is_sorted, node.is_costly) = (true, true);
    let (columns, by) = (Columns::of(&input.schema), [order.clauses(), vec![ROW.to_owned()]].concat().join(", "));
    let mut translator = node.translator(input);
    let is_kept = (!same.is_empty()).then(|| is_kept(&mut translator, same, false));
    let sorted = translator.select.finish(&["*".to_owned()], &format!("ORDER BY {by}"));
    translator.select = Select::from(enclosed(&sorted));
    let mut outlets = vec![Outlet::new(MAIN, columns.clone()).ordered_by("array(monotonically_increasing_id())")];
    if let Some(is_kept) = is_kept {
        translator.select.pass(&["*".to_owned(), "array(monotonically_increasing_id()) AS _place".to_owned()], "");
        outlets = vec![
            outlets.remove(0).ordered_by("_place").when(&is_kept),
            Outlet::new("duplicates", columns.clone()).when(unless(&is_kept)),
        ];
    } else if node.is_wired("duplicates") {
        return Err(node.settings.refusal("remove_duplicates", "a wire from duplicates without remove_duplicates"));
    }
    node.finish(translator, columns, outlets)
}

pub fn sort(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let order = Order::new(&settings, "by", &input.schema, false)?;
    let named = Vec::from_iter(settings.records("by").iter().map(|own| own.text("column")));
    let others = input.schema.names().filter(|name| !named.contains(name)).map(column);
    let same = match (settings.flag("remove_duplicates"), settings.flag("distinct")) {
        (true, _) => order.sameness.clone(),
        (_, true) => order.sameness.iter().cloned().chain(others).collect(),
        _ => Vec::new(),
    };
    ordered(node, &input, &order, same)
}

pub fn distinct(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let (mut translator, columns) = (node.translator(&input), Columns::of(&input.schema));
    let mut fields = settings.columns("columns", &input.schema)?;
    if fields.is_empty() {
        fields.extend(input.schema.fields());
    }
    let keys = fields.into_iter().map(|field| key(&settings, Value::of_column(field))).collect();
    let is_kept = is_kept(&mut translator, keys, settings.text("keep") == "last");
    node.is_costly = true;
    let outlets = vec![
        Outlet::new(MAIN, columns.clone()).when(&is_kept),
        Outlet::new("duplicates", columns.clone()).when(unless(&is_kept)),
    ];
    node.finish(translator, columns, outlets)
}

pub fn rank(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let (mut translator, mut columns) = (node.translator(&input), Columns::of(&input.schema));
    let groups = partition(group_keys(&settings, "group_by", &input.schema)?.into_iter().map(|(_, key)| key));
    let by = Order::new(&settings, "by", &input.schema, true)?.clauses().join(", ");
    let mut over = |function: &str| {
        let ties = if function == "row_number" { format!(", {ROW}") } else { String::new() };
        translator.select.name(&format!("bigint({function}() OVER ({groups}ORDER BY {by}{ties}))"))
    };
    let rank = over(match settings.text("method") {
        "dense" => "dense_rank",
        "row_number" => "row_number",
        _ => "rank",
    });
    let (position, counted) =
        (over("row_number"), over(if settings.flag("keep_ties") { "rank" } else { "row_number" }));
    let first_seen = translator.select.name(&format!("min({ROW}) OVER ({})", groups.trim_end()));
    columns.add(settings.text("name"), Type::INTEGER, rank);
    let is_kept = settings.number("top").map_or("true".to_owned(), |top| format!("({counted} <= {top})"));
    let outlet = |name: &str, condition: &str| {
        Outlet::new(name, columns.clone())
            .when(condition)
            .ordered_by(format!("concat({first_seen}, array({position}))"))
    };
    (node.is_sorted, node.is_costly) = (true, true);
    node.finish(translator, Columns::default(), vec![outlet(MAIN, &is_kept), outlet("rest", &unless(&is_kept))])
}
