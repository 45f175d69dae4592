//! Rows of two inputs side by side.

use super::keys::{Pair, are_equal};
use super::rows::test;
use crate::nodes::MAIN;
use crate::spark::Translated;
use crate::spark::expression::{Translator, Value};
use crate::spark::node::{Columns, Node, Outlet, Rows};
use crate::spark::select::{ROW, Select, aliased, all, bare};
use crate::spark::settings::{Handling, Settings};
use crate::spark::spelling::{column, python, python_sql, text};
use crate::values::Schema;

/// Later than any row of the left input.
const AFTER_ALL: &str = "array(9223372036854775807L)";

/// The columns of paired rows, under their names in the result. Each side's own are found among them.
struct Layout {
    schema: Schema,
    items: Vec<String>,
    sides: [Columns; 2],
}

impl Layout {
    fn new(settings: &Settings, inputs: [&Rows; 2], pairs: &[Pair]) -> Self {
        let affixes = [["left_prefix", "left_suffix"], ["right_prefix", "right_suffix"]]
            .map(|own| own.map(|name| settings.text(name)));
        let is_merged = |name: &str| {
            affixes == [[""; 2]; 2] && pairs.iter().any(|pair| pair.fields.iter().all(|own| own.name == name))
        };
        let mut layout = Self { schema: Schema::default(), items: Vec::new(), sides: Default::default() };
        for (at, (input, [prefix, suffix])) in inputs.into_iter().zip(affixes).enumerate() {
            let taken = layout.schema.clone();
            for field in input.schema.fields() {
                let name = format!("{prefix}{}{suffix}", field.name);
                let alias = match at == 1 && is_merged(&field.name) {
                    true => format!("_key_{}", layout.items.len()),
                    false => column(
                        &layout
                            .schema
                            .add(&if taken.get(&name).is_some() { name + "_right" } else { name }, field.kind),
                    ),
                };
                let own = format!("{}.{}", ["l", "r"][at], column(&field.name));
                layout.items.push(if own[2..] == alias { own } else { aliased(&own, &alias) });
                layout.sides[at].set(&field.name, field.kind, alias);
            }
        }
        layout.items.extend([format!("l.{ROW} AS _left"), format!("r.{ROW} AS _right")]);
        layout.items.push(format!("concat(nvl(l.{ROW}, {AFTER_ALL}), nvl(r.{ROW}, array())) AS {ROW}"));
        layout
    }

    fn joined<'n>(&self, node: &Node<'n, '_>, from: String) -> Translator<'n> {
        let mut select = Select::from(from);
        select.pass(&self.items, "");
        Translator::new(node.level, select, &self.schema)
    }
}

pub fn cross_join(node: &mut Node) -> Translated<()> {
    let (left, right) = (node.input("left")?, node.input("right")?);
    let layout = Layout::new(&node.settings, [&left, &right], &[]);
    let translator = layout.joined(node, format!("{} AS l CROSS JOIN {} AS r", left.view, right.view));
    node.finish(translator, Columns::default(), vec![Outlet::new(MAIN, Columns::of(&layout.schema))])
}

fn refuse_repeats(node: &mut Node, side: usize, input: &Rows, pairs: &[Pair]) {
    let keys = Vec::from_iter(pairs.iter().map(|pair| pair.keys[side].clone()));
    let can_match =
        all(keys.iter().filter(|_| !node.settings.flag("nulls_equal")).map(|key| format!("{key} IS NOT NULL")));
    let values = Vec::from_iter(pairs.iter().map(|pair| format!("string(min({}))", column(&pair.fields[side].name))));
    let problem = text(&format!("The {} input has a key more than once, which breaks expect", ["left", "right"][side]));
    let items = [
        format!("min({ROW}) AS {ROW}"),
        format!("concat_ws(': ', {problem}, concat_ws(', ', {})) AS _failure", values.join(", ")),
    ];
    let clause = format!("WHERE {}\nGROUP BY {}\nHAVING count(*) > 1", bare(&can_match), keys.join(", "));
    let sql = Select::from(format!("{} AS {}", input.view, ["l", "r"][side])).finish(&items, &clause);
    node.export.script.call("job.require", [python(&node.view), python_sql(&sql)]);
}

pub fn join(node: &mut Node) -> Translated<()> {
    let (left, right, settings) = (node.input("left")?, node.input("right")?, node.settings.clone());
    let pairs = Pair::all(&settings, [&left.schema, &right.schema])?;
    let layout = Layout::new(&settings, [&left, &right], &pairs);
    for (side, (input, one_sided)) in [(&left, "one_to_many"), (&right, "many_to_one")].into_iter().enumerate() {
        if ["one_to_one", one_sided].contains(&settings.text("expect")) {
            refuse_repeats(node, side, input, &pairs);
        }
    }
    node.is_costly = true;
    let keeps = [["left", "full"], ["right", "full"]].map(|how| how.contains(&settings.text("how")));
    let needs = [keeps[0] || node.is_wired("left_only"), keeps[1] || node.is_wired("right_only")];
    let how = |needs: [bool; 2]| ["INNER", "RIGHT", "LEFT", "FULL"][usize::from(needs[0]) * 2 + usize::from(needs[1])];
    let on = are_equal(pairs.iter().map(|pair| pair.keys.clone()), settings.flag("nulls_equal"));
    let by_keys = |how: &str| format!("{} AS l\n{how} JOIN {} AS r ON {}", left.view, right.view, bare(&on));
    let mut columns = Columns::of(&layout.schema);
    let from = if settings.maybe("condition").is_some() {
        // A pair can fail in the condition, so the pairs are judged in a step of their own.
        let mut translator = layout.joined(node, by_keys("INNER"));
        let is_match = test(&mut translator, &settings, "condition", settings.on_error())?;
        let numbers = Outlet::new(MAIN, Columns::default()).when(is_match).with_working(["_left", "_right"]);
        let matches = node.prepare("pairs", translator, Some(columns.clone()), numbers, Vec::new())?.view;
        let (first, second) = (how([needs[0], false]), how(needs));
        format!(
            "{} AS l\n{first} JOIN {matches} AS p ON l.{ROW} = p._left\n{second} JOIN {} AS r ON p._right = r.{ROW}",
            left.view, right.view
        )
    } else {
        by_keys(how(needs))
    };
    let mut translator = layout.joined(node, from);
    for pair in pairs.iter().filter(|pair| keeps[1] && layout.sides[1].value(&pair.fields[1].name).starts_with("_key_"))
    {
        let sides =
            [0, 1].map(|side| Value::new(layout.sides[side].value(&pair.fields[side].name), pair.fields[side].kind));
        let [own, other] = sides.map(|value| {
            translator
                .conformed(value, pair.common)
                .map(|value| translator.judged(value, Some(&pair.fields[0].name), Handling::FAIL))
        });
        columns.set(&pair.fields[0].name, pair.common, format!("coalesce({}, {})", own?.sql, other?.sql));
    }
    let has_partner = [(0, "_right IS NOT NULL"), (1, "_left IS NOT NULL")]
        .into_iter()
        .filter(|(side, _)| needs[*side] && !keeps[*side]);
    let alone = |side: usize, is_alone: &str| {
        let outlet = Outlet::new(["left_only", "right_only"][side], layout.sides[side].clone());
        outlet.when(if keeps[side] { "false" } else { is_alone })
    };
    let main = Outlet::new(MAIN, columns).when(all(has_partner.map(|(_, test)| test.to_owned())));
    node.finish(
        translator,
        Columns::of(&layout.schema),
        vec![main, alone(0, "_right IS NULL"), alone(1, "_left IS NULL")],
    )
}
