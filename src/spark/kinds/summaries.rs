//! One row for each group: the Aggregate and the Pivot.

use super::keys::{group_keys, partition};
use super::lookup::filler;
use crate::diagnostic::Diagnostic;
use crate::expression::nests_totals;
use crate::expression::totals::Operation;
use crate::nodes::{ERRORS, MAIN};
use crate::spark::Translated;
use crate::spark::expression::{Groups, Translator, Value};
use crate::spark::faults::Fault;
use crate::spark::node::{Columns, Node, Outlet, Rows};
use crate::spark::select::{ROW, Select, aliased, all, any, case, item, unless};
use crate::spark::settings::{Handling, Settings};
use crate::spark::spelling::{column, sql_type, text_of};
use crate::values::{Field, Schema, Type, code};

const GROUPS: &str = "_groups";

/// The groups of one output, while their totals are gathered.
struct Summary<'n> {
    translator: Translator<'n>,
    keys: Vec<(Field, String)>,
    columns: Columns,
}

impl<'n> Summary<'n> {
    fn new(node: &Node<'n, '_>, input: &Rows, keys: Vec<(&Field, String)>, rows: Translator<'n>) -> Self {
        let schema: Schema = keys.iter().map(|(field, _)| (*field).clone()).collect();
        let mut translator = Translator::new(node.level, Select::from(GROUPS), &input.schema);
        let (nulls_as_zero, blame) = (node.settings.flag("nulls_as_zero"), (String::new(), node.settings.on_error()));
        translator.groups =
            Some(Box::new(Groups { keys: schema.clone(), nulls_as_zero, rows, blame, totals: Vec::new() }));
        Self {
            translator,
            keys: keys.into_iter().map(|(field, key)| (field.clone(), key)).collect(),
            columns: Columns::of(&schema),
        }
    }

    /// Adds the column that `compute` gives.
    fn add(
        &mut self,
        name: &str,
        handling: Handling,
        compute: impl FnOnce(&mut Translator<'n>) -> Translated<Value>,
    ) -> Translated<()> {
        self.translator.groups.iter_mut().for_each(|groups| groups.blame.0 = name.to_owned());
        let value = compute(&mut self.translator)?;
        let name = self.columns.add(name, value.kind, String::new());
        let value = self.translator.judged(value, Some(&name), handling);
        self.columns.set(&name, value.kind, value.sql);
        Ok(())
    }

    /// Gives back what translates the rows, and leaves the SQL of the totals.
    fn close(&mut self) -> Option<(Translator<'n>, Vec<String>)> {
        self.translator.groups.take().map(|groups| (groups.rows, groups.totals))
    }

    fn finish(
        mut self,
        node: &mut Node,
        output: &str,
        rows: &str,
        totals: Vec<String>,
        shown: &Schema,
    ) -> Translated<()> {
        // A group shows the first spelling of its key.
        let spelt = |(field, key): &(Field, String)| match column(&field.name) {
            own if own == *key => own,
            own => item(&format!("min_by({own}, {ROW})"), &field.name),
        };
        let mut items = Vec::from_iter(self.keys.iter().map(spelt).collect::<indexmap::IndexSet<_>>());
        items.extend(totals.iter().enumerate().map(|(at, total)| aliased(total, &format!("_total_{}", at + 1))));
        let keys = Vec::from_iter(self.keys.iter().map(|(_, key)| key.clone())).join(", ");
        items.push(aliased(&if keys.is_empty() { "array(0L)".to_owned() } else { format!("min({ROW})") }, ROW));
        let clause = if keys.is_empty() { String::new() } else { format!("GROUP BY {keys}") };
        self.translator.select.start_with(GROUPS, &Select::from(rows).finish(&items, &clause));
        // In `errors`, a group is one row with its keys.
        let mut errors = Columns::default();
        for Field { name, kind, .. } in shown.fields() {
            let is_key = self.keys.iter().any(|(field, _)| field.name == *name);
            errors.set(name, *kind, if is_key { column(name) } else { format!("CAST(NULL AS {})", sql_type(*kind)?) });
        }
        node.is_costly = true;
        node.finish_one(output, self.translator, errors, self.columns)
    }
}

fn operation(own: &Settings) -> Option<Operation> {
    serde_json::from_value(own.get("operation")?.clone()).ok()
}

fn rows_of<'t, 'n>(translator: &'t mut Translator<'n>) -> Translated<&'t mut Translator<'n>> {
    translator.groups.as_mut().map(|groups| &mut groups.rows).ok_or_else(|| Diagnostic::internal("there are no groups"))
}

fn summarise<'n>(node: &Node<'n, '_>, own: &Settings, input: &Rows, rows: Translator<'n>) -> Translated<Summary<'n>> {
    let (mut summary, handling) =
        (Summary::new(node, input, group_keys(own, "group_by", &input.schema)?, rows), node.settings.on_error());
    for each in own.records("columns") {
        let operation =
            operation(each.only("operation column name separator condition")?).unwrap_or(Operation::CountAll);
        let field = (operation != Operation::CountAll).then(|| each.column("column", &input.schema)).transpose()?;
        let usual = field.map_or("count".to_owned(), |field| format!("{}_{}", operation.name(), field.name));
        let compute = |translator: &mut Translator| {
            let condition = each.maybe("condition").map(|text| rows_of(translator)?.condition(text)).transpose();
            let condition = condition.map_err(|refusal| refusal.at(each.path("condition")))?;
            let total =
                translator.total_where(operation, field.map(Value::of_column), condition, each.text("separator"));
            total.map_err(|refusal| refusal.at(each.path("operation")))
        };
        summary.add(each.maybe("name").unwrap_or(&usual), handling, compute)?;
    }
    for each in own.records("formulas") {
        if nests_totals(each.text("expression"), node.level.scope.dialect) {
            return Err(each.refusal("expression", "a total of totals"));
        }
        let compute = |translator: &mut Translator| translator.expression(each.text("expression"));
        summary.add(each.text("name"), handling, compute).map_err(|refusal| refusal.at(each.path("expression")))?;
    }
    Ok(summary)
}

pub fn aggregate(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let main = node.planned.output(MAIN).map(|_| (MAIN, settings.clone()));
    let (mut rows, mut summaries) = (node.translator(&input), Vec::new());
    for (name, own) in
        main.into_iter().chain(settings.records("outputs").into_iter().map(|own| (own.text("name"), own)))
    {
        let mut summary = summarise(node, &own, &input, rows)?;
        let (given_back, totals) = summary.close().ok_or_else(|| Diagnostic::internal("there are no groups"))?;
        rows = given_back;
        summaries.push((name, summary, totals));
    }
    let is_plain = rows.verdict.is_empty() && !rows.select.has_named() && !node.is_wired(ERRORS);
    let view = if is_plain {
        input.view.clone()
    } else {
        node.prepare("rows", rows, Some(Columns::of(&input.schema)), Outlet::whole(), Vec::new())?.view
    };
    summaries
        .into_iter()
        .try_for_each(|(name, summary, totals)| summary.finish(node, name, &view, totals, &input.schema))?;
    node.unite_errors()
}

/// The good rows, each with the number of its cell's column in `_cell`. That is NULL for a row whose error is ignored.
fn placed(node: &mut Node, input: &Rows, key: &Field, sets: Vec<String>, values: &[Option<Value>]) -> Translated<Rows> {
    let (mut translator, settings, own) = (node.translator(input), node.settings.clone(), column(&key.name));
    let is = |value: &Option<Value>| {
        value.as_ref().map_or(format!("{own} IS NULL"), |value| format!("{own} = {}", value.sql))
    };
    let cell = translator.select.name(&case(values.iter().map(is).zip((1..).map(|at: usize| at.to_string())), None));
    let (is_other, skips, mut faults) = (format!("({cell} IS NULL)"), settings.flag("skip_others"), Vec::new());
    let unknown = "values has no column for this value (skip_others passes over such rows)";
    faults.extend((!skips).then(|| Fault::new(is_other.clone(), code::UNKNOWN_PIVOT_KEY, unknown, &[])));
    if settings.get("operation").is_none() {
        let place = translator.select.name_window(&format!(
            "row_number() OVER ({}ORDER BY {ROW})",
            partition(sets.into_iter().chain([cell.clone()]))
        ));
        let message = "an earlier row fills this cell already (an operation such as \"sum\" combines them)";
        faults.push(Fault::new(
            all([unless(&is_other), format!("{place} > 1")]),
            code::REPEATED_PIVOT_KEY,
            message,
            &[],
        ));
    }
    let is_bad = any(faults.iter().map(|fault| fault.when.clone()));
    translator.verdict.add(&faults, Some(&key.name), settings.on_error());
    let columns = Columns::of(&input.schema);
    let good = Outlet::new(MAIN, columns.clone()).when(if skips { unless(&is_other) } else { "true".to_owned() });
    let good = good.with_working([&*format!("IF({is_bad}, NULL, {cell}) AS _cell")]);
    let skipped = Outlet::new("skipped", columns.clone()).when(if skips { &is_other } else { "false" });
    node.prepare("rows", translator, Some(columns), good, vec![skipped])
}

pub fn pivot(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let (key, listed) = (settings.column("pivot_key", &input.schema)?, settings.records("values"));
    if listed.is_empty() {
        return Err(settings.refusal("values", "columns that come from the data. List them in values"));
    }
    let values = listed.iter().map(|own| filler(own, "value", key.kind)).collect::<Translated<Vec<_>>>()?;
    let sets = group_keys(&settings, "set_key", &input.schema)?;
    let rows = placed(node, &input, key, sets.iter().map(|(_, key)| key.clone()).collect(), &values)?;
    let mut summary = Summary::new(node, &input, sets, node.translator(&rows));
    for field in settings.columns("pass_through", &input.schema)? {
        let first = |translator: &mut Translator| {
            Ok(Value::new(translator.gathered(format!("min_by({}, {ROW})", column(&field.name))), field.kind))
        };
        summary.add(&field.name, Handling::FAIL, first)?;
    }
    let measures = Vec::from_iter(settings.columns("value", &input.schema)?.into_iter().map(Some));
    for field in if measures.is_empty() { &[None] } else { &measures[..] } {
        for (at, (own, value)) in listed.iter().zip(&values).enumerate() {
            let shown = value.as_ref().and_then(|value| text_of(value.constant.as_ref()?));
            let heading = own.maybe("name").map(str::to_owned).or(shown).unwrap_or_else(|| "NULL".to_owned());
            let name = field
                .filter(|_| measures.len() > 1)
                .map_or(heading.clone(), |field| format!("{}_{heading}", field.name));
            let compute = |translator: &mut Translator| {
                let is_here = Value::new(format!("(_cell = {})", at + 1), Type::Boolean);
                // Without an operation, a cell has one row.
                let operation = operation(&settings).unwrap_or(Operation::Last);
                if operation == Operation::LastRow {
                    return Err(settings.refusal("operation", "last_row in a pivot"));
                }
                let is_filled = translator.gathered(format!("bool_or{}", is_here.sql));
                let total = translator.total_where(
                    operation,
                    field.map(Value::of_column),
                    Some(is_here),
                    settings.text("separator"),
                )?;
                let sql = if total.kind == Type::INTEGER {
                    format!("IF({is_filled}, {}, NULL)", total.sql)
                } else {
                    total.sql.clone()
                };
                let empty = filler(&settings, "empty", total.kind)?;
                Ok(Value { sql: empty.map_or(sql.clone(), |empty| format!("coalesce({sql}, {})", empty.sql)), ..total })
            };
            summary.add(&name, Handling::FAIL, compute)?;
        }
    }
    let totals = summary.close().map(|(_, totals)| totals).unwrap_or_default();
    summary.finish(node, MAIN, &rows.view, totals, &input.schema)?;
    node.unite_errors()
}
