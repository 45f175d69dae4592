//! Carries a column's new name through every later node.
//!
//! No kind says how it passes names on. Each node is lowered on no rows, once with the old names and once with the
//! new, and the columns that stand in the same place are the same. That finds `sum_amount` and `name_right` too.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::check::{idle, lower};
use super::{Plan, Planned, Session};
use crate::expression;
use crate::nodes::support::column_set::whole_names;
use crate::nodes::{ColumnsOf, Flow, MAIN, Shape, Stream};
use crate::package::{Edit, Node, Port, free_name};
use crate::values::{Field, Schema, Type};

/// Old names, each with its new one.
pub type Renames = HashMap<String, String>;
/// The columns at a port as the last check or preview found them.
pub type Known<'a> = &'a dyn Fn(&Port) -> Option<Schema>;

/// The columns at a port under their old names, if they are known, and what has become of those.
#[derive(Clone, Default)]
pub struct Change {
    pub old: Option<Schema>,
    pub renames: Renames,
}

impl Change {
    fn new_columns(&self) -> Option<Schema> {
        let renamed = |field: &Field| Field {
            name: self.renames.get(&field.name).unwrap_or(&field.name).clone(),
            ..field.clone()
        };
        self.old.as_ref().map(|old| old.fields().map(renamed).collect())
    }

    fn had(&self, name: &str) -> bool {
        self.old.as_ref().is_some_and(|old| old.get(name).is_some())
    }
}

#[derive(Default)]
pub struct Followed {
    pub edits: Vec<Edit>,
    /// The nodes whose settings change.
    pub changed: Vec<String>,
    /// The nodes that are added, to give a second input the same name.
    pub added: Vec<String>,
    /// The nodes that give other columns than before, as one does that chooses them by a pattern.
    pub unsure: Vec<String>,
}

/// What a node gives on no rows.
struct Outline {
    outputs: HashMap<String, Schema>,
    problems: usize,
}

impl Outline {
    /// A node that looks at a file has none here, so that no edit waits for a disk.
    fn of(plan: &Plan, planned: &Planned, node: &Node, inputs: Vec<Option<Schema>>) -> Option<Self> {
        // Its settings must be right for when it is switched on again.
        let mut node = node.clone();
        node.properties.remove("disabled");
        let mut made = Planned::new(&node, &plan.scope, &HashMap::new(), &mut Vec::new());
        made.wires.clone_from(&planned.wires);
        let streams = inputs.into_iter().map(|schema| schema.map(Stream::empty)).collect::<Option<_>>()?;
        let (session, locate) = (Session::default(), |path: &str| plan.folder.join(path));
        let keeps_counter = made.step.as_ref()?.counter().is_some_and(|counter| counter.file.is_some());
        let lowered = (made.files(false).is_empty() && !keeps_counter)
            .then(|| lower(&made, idle(plan, &made, &plan.scope, &session, &locate), streams))?;
        let outputs = lowered.outputs.into_iter().map(|(name, flow)| match flow {
            Flow::Rows(rows) => (name, rows.schema),
            Flow::Counted(schema, _) => (name, schema),
        });
        Some(Self { outputs: outputs.collect(), problems: lowered.problems.len() })
    }

    fn has_places_of(&self, old: &Self) -> bool {
        let width = |schema: &Schema| schema.fields().len();
        old.outputs.iter().all(|(name, old)| self.outputs.get(name).map(width) == Some(width(old)))
    }
}

fn by_place(old: &Schema, new: &Schema) -> Renames {
    let pairs = old.names().zip(new.names()).filter(|(old, new)| old != new);
    pairs.map(|(old, new)| (old.to_owned(), new.to_owned())).collect()
}

/// The node with the columns that it names changed, as `renamed` says for whose they are.
pub fn with_columns(plan: &Plan, node: &Node, mut renamed: impl FnMut(ColumnsOf, &str) -> Option<String>) -> Node {
    rewritten(node, |shape, text| match shape {
        Shape::Column(of) => renamed(*of, text),
        Shape::Expression(of) => Some(expression::rename_columns(text, plan.scope.dialect, |name| renamed(*of, name))),
        _ => None,
    })
}

/// Offers every text in a node's stored settings to `rewrite`.
pub fn rewritten(node: &Node, mut rewrite: impl FnMut(&Shape, &str) -> Option<String>) -> Node {
    let mut node = node.clone();
    let new = crate::nodes::kind(&node.kind).map(|kind| kind.shape.rewritten(&json!(node.properties), &mut rewrite));
    if let Some(Json::Object(new)) = new {
        node.properties = new;
    }
    node
}

/// The edits that make one node's properties those of the other.
pub fn edits_between(old: &Node, new: &Node) -> Vec<Edit> {
    let changed = new.properties.iter().filter(|(name, value)| old.properties.get(*name) != Some(value));
    changed.map(|(name, value)| Edit::set(&new.name, name, Some(value.clone()))).collect()
}

/// Follows the names that an edit of one node has changed, as from `name = "net"` to `name = "gross"`.
/// `plan` is the package after the edit, and `before` the node as it was.
pub fn after_edit(plan: &Plan, before: &Node, known: Known) -> Result<Followed, String> {
    let Some(planned) = plan.nodes.get(&before.name) else { return Ok(Followed::default()) };
    // Another column in the same place is not the old one under a new name.
    let chosen = |node: &Node| {
        let mut texts = Vec::new();
        rewritten(node, |shape, text| {
            texts.extend(
                matches!(shape, Shape::Column(_) | Shape::Lines | Shape::Expression(_)).then(|| text.to_owned()),
            );
            None
        });
        let wires: Vec<_> = planned.inputs.iter().map(|input| node.properties.get(input.name).cloned()).collect();
        (texts, wires, node.properties.get("disabled").cloned())
    };
    let without_renames = |node: &Node| {
        let mut node = node.clone();
        node.properties.remove("rename");
        node
    };
    if chosen(&without_renames(before)) != chosen(&without_renames(&planned.node)) {
        return Ok(Followed::default());
    }
    let inputs: Vec<Change> =
        planned.wires.iter().map(|wire| Change { old: known(&wire.from), ..Change::default() }).collect();
    let outline = |node| Outline::of(plan, planned, node, inputs.iter().map(|input| input.old.clone()).collect());
    let Some((old, new)) = outline(before).zip(outline(&planned.node)).filter(|(old, new)| new.has_places_of(old))
    else {
        return Ok(Followed::default());
    };
    let mut walk = Walk { plan, known, changes: HashMap::new(), followed: Followed::default() };
    for (output, old) in old.outputs {
        let new = &new.outputs[&output];
        let mut renames = by_place(&old, new);
        // Columns that only change places keep their names.
        renames.retain(|from, to| new.get(from).is_none() && old.get(to).is_none());
        walk.changes.insert(Port::new(planned.name(), &output), Change { old: Some(old), renames });
    }
    walk.finish(planned, planned.node.clone(), &inputs);
    walk.run()
}

/// Follows what has happened to the columns at these ports.
pub fn follow(plan: &Plan, changes: HashMap<Port, Change>, known: Known) -> Result<Followed, String> {
    Walk { plan, known, changes, followed: Followed::default() }.run()
}

struct Walk<'a> {
    plan: &'a Plan,
    known: Known<'a>,
    changes: HashMap<Port, Change>,
    followed: Followed,
}

impl Walk<'_> {
    fn run(mut self) -> Result<Followed, String> {
        for planned in self.plan.in_order() {
            let change = |port| self.changes.get(port).filter(|change| !change.renames.is_empty());
            // A cache file brings the columns of the node that fills it, as a second input would.
            let cache = planned.cache_use().filter(|cache| !planned.is_wired_at(cache.input));
            let filler = planned
                .after
                .iter()
                .find(|name| cache.as_ref().is_some_and(|cache| self.plan.nodes[*name].fills(cache.path)));
            let filler = filler.map(|name| Port::new(name, MAIN));
            let ports = || planned.wires.iter().map(|wire| &wire.from).chain(&filler);
            if ports().any(|port| change(port).is_some()) {
                let unchanged = |port| Change { old: (self.known)(port), ..Change::default() };
                self.node(
                    planned,
                    ports().map(|port| change(port).cloned().unwrap_or_else(|| unchanged(port))).collect(),
                )?;
            }
        }
        Ok(self.followed)
    }

    fn node(&mut self, planned: &Planned, given: Vec<Change>) -> Result<(), String> {
        let (plan, any) = (self.plan, given.iter().rev().flat_map(|input| input.renames.clone()).collect::<Renames>());
        let mut inputs: Vec<Change> = given.iter().map(|input| with_some_columns(plan, planned, input)).collect();
        let old = Outline::of(plan, planned, &planned.node, inputs.iter().map(|input| input.old.clone()).collect());
        let outline = |node: &Node, inputs: &[Change]| {
            Outline::of(plan, planned, node, inputs.iter().map(Change::new_columns).collect())
        };
        let fitting = |node: &Node, inputs: &[Change]| {
            let old = old.as_ref()?;
            outline(node, inputs).filter(|new| new.has_places_of(old) && new.problems <= old.problems)
        };
        let mut node = reading(plan, planned, &inputs);
        let mut new = fitting(&node, &inputs);
        if new.is_none() {
            // A column that is computed in place is named once more, as the result.
            let in_place =
                rewritten(&node, |shape, text| any.get(text).filter(|_| matches!(shape, Shape::Text)).cloned());
            (node, new) = fitting(&in_place, &inputs).map_or((node, None), |new| (in_place, Some(new)));
        }
        if new.is_none() && inputs.len() > 1 {
            // Columns of several inputs that meet by name go on meeting only if all get the new one.
            let alike = |input: &Change| {
                let more = any.iter().filter(|(old, new)| input.had(old) && !input.had(new));
                let more = more.map(|(old, new)| (old.clone(), new.clone()));
                Change { old: input.old.clone(), renames: more.chain(input.renames.clone()).collect() }
            };
            let all: Vec<Change> = inputs.iter().map(alike).collect();
            let both = reading(plan, planned, &all);
            if let Some(fits) = fitting(&both, &all) {
                (node, new) = (self.rename_other_inputs(planned, both, &inputs, &all), Some(fits));
                inputs = all;
            }
        }
        let has_blind_side = given.iter().any(|input| input.old.is_none() && input.renames.is_empty());
        let is_unsure = (new.is_none() && old.as_ref().is_some_and(|old| !old.outputs.is_empty()))
            || has_blind_side
            || any.iter().any(|(old, new)| chooses_otherwise(planned, old, new));
        let new = new
            .or_else(|| outline(&node, &inputs).filter(|new| old.as_ref().is_some_and(|old| new.has_places_of(old))));
        for output in planned.outputs.iter().map(|output| output.name.as_str()).chain([MAIN]) {
            let port = Port::new(planned.name(), output);
            let of = |outline: &Option<Outline>| outline.as_ref()?.outputs.get(output).cloned();
            let old = of(&old).or_else(|| (self.known)(&port));
            let mut renames = match old.as_ref().zip(of(&new)) {
                Some((old, new)) => by_place(old, &new),
                None => inherited(planned, old.as_ref(), &inputs, &any)?,
            };
            if planned.common.disabled {
                renames = any.clone().into_iter().chain(renames).collect();
            }
            let is_whole = given.iter().all(|input| input.old.is_some());
            self.changes.insert(port, Change { old: old.filter(|_| is_whole), renames });
        }
        self.followed.unsure.extend(is_unsure.then(|| planned.name().to_owned()));
        self.finish(planned, node, &inputs);
        Ok(())
    }

    /// Puts a node that renames into each wire whose columns are `wanted` under other names than they are `given`.
    fn rename_other_inputs(&mut self, planned: &Planned, mut node: Node, given: &[Change], wanted: &[Change]) -> Node {
        for ((wire, given), wanted) in planned.wires.iter().zip(given).zip(wanted) {
            let mut missing: Vec<_> =
                wanted.renames.iter().filter(|(old, _)| !given.renames.contains_key(*old)).collect();
            missing.sort();
            if missing.is_empty() {
                continue;
            }
            let added = &mut self.followed.added;
            let name =
                free_name("rename", |name| self.plan.nodes.contains_key(name) || added.iter().any(|own| own == name));
            let rename: Json = missing.into_iter().map(|(old, new)| (old, new.as_str())).collect();
            self.followed.edits.extend(Edit::add(
                &name,
                "select",
                &json!({ "input": wire.from.to_string(), "rename": rename }),
            ));
            let rewired = Edit::rewire(&node, wire.input, |port| {
                Some(if port == wire.from { Port::new(&name, MAIN) } else { port })
            });
            if let Some(Edit::SetProperty { property, value: Some(value), .. }) = rewired {
                node.properties.insert(property, value);
            }
            added.push(name);
        }
        node
    }

    /// Makes the edits, with the names that the node gives and reads itself: a formula may use an earlier one.
    fn finish(&mut self, planned: &Planned, node: Node, inputs: &[Change]) {
        let own = self.changes.get(&Port::new(planned.name(), MAIN)).map(|change| &change.renames);
        let comes_in =
            |name: &str| inputs.iter().any(|input| input.had(name) || input.renames.values().any(|new| new == name));
        let node = with_columns(self.plan, &node, |of, name| {
            own?.get(name)
                .filter(|_| of == ColumnsOf::Output || (of == ColumnsOf::FirstInput && !comes_in(name)))
                .cloned()
        });
        let edits = edits_between(&planned.node, &node);
        self.followed.changed.extend((!edits.is_empty()).then(|| node.name.clone()));
        self.followed.edits.extend(edits);
    }
}

/// Where columns are not known before a run, as after a pivot, the renamed ones and those that the node names will do.
fn with_some_columns(plan: &Plan, planned: &Planned, input: &Change) -> Change {
    let mut names: Vec<String> = input.renames.keys().cloned().collect();
    with_columns(plan, &planned.node, |_, name| {
        names.push(name.to_owned());
        None
    });
    let some = || names.into_iter().map(|name| Field::new(name, Type::Empty)).collect();
    Change { old: Some(input.old.clone().unwrap_or_else(some)), renames: input.renames.clone() }
}

/// The node as it must be to read the new names.
fn reading(plan: &Plan, planned: &Planned, inputs: &[Change]) -> Node {
    let at = |position: usize, name: &str| {
        let input = planned.inputs.get(position)?.name;
        let sockets = planned.wires.iter().map(|wire| wire.input).chain(planned.cache_use().map(|cache| cache.input));
        let mut own = sockets.zip(inputs).filter(|(socket, _)| *socket == input);
        own.find_map(|(_, change)| change.renames.get(name).cloned())
    };
    let has_first = planned.inputs.first().is_some_and(|first| planned.is_wired_at(first.name));
    with_columns(plan, &planned.node, |of, name| match of {
        ColumnsOf::FirstInput => at(usize::from(!has_first), name),
        ColumnsOf::SecondInput => at(1, name),
        ColumnsOf::Output | ColumnsOf::Nothing => None,
    })
}

/// Where places say nothing, a column that has its input's name is taken to be that column.
fn inherited(planned: &Planned, old: Option<&Schema>, inputs: &[Change], any: &Renames) -> Result<Renames, String> {
    let has = |name: &str| old.map(|old| old.get(name).is_some());
    let is_from_first = |name: &str| inputs[0].renames.contains_key(name) || !inputs[0].had(name);
    let renames: Renames =
        any.clone().into_iter().filter(|(from, _)| has(from) != Some(false) && is_from_first(from)).collect();
    match renames.values().find(|to| has(to) == Some(true) && !renames.contains_key(*to)) {
        Some(taken) => Err(format!("\"{}\" has a column \"{taken}\" already. Choose another name.", planned.name())),
        None => Ok(renames),
    }
}

/// Whether a rule or a macro finds the column by only one of its names. The same columns may come out all the same.
fn chooses_otherwise(planned: &Planned, old: &str, new: &str) -> bool {
    let mut texts = Vec::new();
    planned.kind.iter().for_each(|kind| {
        kind.shape.each_text(&planned.settings, "", &mut |path, _, text| texts.push((path.to_owned(), text)))
    });
    texts.into_iter().any(|(path, text)| {
        let finds = |name: &str| match path.rsplit_once("].") {
            Some((_, "prefix")) => name.starts_with(text),
            Some((_, "suffix")) => name.ends_with(text),
            Some((_, "pattern")) => whole_names(text).is_ok_and(|pattern| pattern.is_match(name)),
            _ => true,
        };
        finds(old) != finds(new)
    })
}
