//! Takes the new names from node to node.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::json;

use super::outline::{Outline, by_place};
use super::{Change, Followed, Known, Renames, columns_named, edits_between, rewritten, with_columns};
use crate::engine::{Plan, Planned, Wire};
use crate::nodes::{ColumnsOf, ERRORS, Input, MAIN, NameUse, SELECT, Shape, whole_names};
use crate::package::{Edit, Node, Port, TestEdit};
use crate::spelling::free_name;
use crate::values::{Field, Schema, Type};

pub struct Walk<'a> {
    pub plan: &'a Plan,
    pub known: Known<'a>,
    pub changes: HashMap<Port, Change>,
    pub followed: Followed,
}

impl Walk<'_> {
    pub fn run(mut self) -> Result<Followed, String> {
        self.find_names_as_text();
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
        let tested = self.changes.into_iter().filter(|(_, change)| !change.renames.is_empty());
        let in_tests = tested.map(|(port, Change { renames, .. })| TestEdit::FollowColumns { port, renames });
        self.followed.edits.extend(in_tests.filter(|_| !self.plan.package.tests.is_empty()).map(Edit::Test));
        Ok(self.followed)
    }

    /// A comparison's differences and a node's errors name columns in their values, which a later node may test.
    fn find_names_as_text(&mut self) {
        let names_columns = |wire: &Wire| [ERRORS, "changed", "differences"].contains(&&*wire.from.output);
        for (port, old) in
            self.changes.iter().flat_map(|(port, change)| change.renames.keys().map(move |old| (port, old)))
        {
            let (later, spellings) = (self.plan.after(&port.node), [format!("\"{old}\""), format!("'{old}'")]);
            let readers = self
                .plan
                .in_order()
                .filter(|planned| later.contains(planned.name()) && planned.wires.iter().any(names_columns));
            let reached: HashSet<&str> =
                readers.flat_map(|reader| self.plan.after(reader.name()).into_iter().chain([reader.name()])).collect();
            let tests_it = |planned: &&Planned| {
                planned.expressions().iter().any(|(_, text)| spellings.iter().any(|spelt| text.contains(spelt)))
            };
            let found = self.plan.in_order().filter(|planned| reached.contains(planned.name())).filter(tests_it);
            self.followed.unsure.extend(found.map(|planned| planned.name().to_owned()));
        }
    }

    fn node(&mut self, planned: &Planned, mut given: Vec<Change>) -> Result<(), String> {
        // A name that becomes a value is given back first, because a rename changes no value.
        let mut kept: Renames =
            given[0].renames.extract_if(|old, _| use_of_name(planned, old) == NameUse::AsValue).collect();
        // So is one that has taken such a name meanwhile, as `name_right` does once `name` is free.
        while let Some(also) = given[0].renames.extract_if(|_, new| kept.contains_key(new)).next() {
            kept.extend([also]);
        }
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
                node = both;
                for ((wire, given), wanted) in planned.wires.iter().zip(&inputs).zip(&all) {
                    let missing = wanted.renames.iter().filter(|(old, _)| !given.renames.contains_key(*old));
                    node = self.rename_in_wire(node, wire, missing.collect());
                }
                (inputs, new) = (all, Some(fits));
            }
        }
        let has_blind_side =
            given.len() > 1 && given.iter().any(|input| input.old.is_none() && input.renames.is_empty());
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
            renames.extend(self.prefixed(planned, &any, &inputs));
            if planned.common.disabled {
                renames = any.clone().into_iter().chain(renames).collect();
            }
            let is_whole = given.iter().all(|input| input.old.is_some());
            self.changes.insert(port, Change { old: old.filter(|_| is_whole), renames });
        }
        self.followed.unsure.extend(is_unsure.then(|| planned.name().to_owned()));
        if let Some(wire) = planned.wires.first() {
            node = self.rename_in_wire(node, wire, kept.iter().map(|(old, new)| (new, old)).collect());
        }
        self.finish(planned, node, &inputs);
        Ok(())
    }

    /// Puts a node that renames into a wire. Returns the node that the wire leads to, rewired.
    fn rename_in_wire(&mut self, mut node: Node, wire: &Wire, renames: BTreeMap<&String, &String>) -> Node {
        if renames.is_empty() {
            return node;
        }
        let added = &mut self.followed.added;
        let name =
            free_name("rename", |name| self.plan.nodes.contains_key(name) || added.iter().any(|own| own == name));
        let settings = json!({ (Input::ONE[0].name): wire.from.to_string(), "rename": renames });
        self.followed.edits.extend(Edit::add(&name, SELECT, &settings));
        let rewired =
            Edit::rewire(&node, wire.input, |port| Some(if port == wire.from { Port::new(&name, MAIN) } else { port }));
        if let Some(Edit::SetProperty { property, value: Some(value), .. }) = rewired {
            match property.split_once('.') {
                Some((table, entry)) => node.properties[table][entry] = value,
                None => drop(node.properties.insert(property, value)),
            }
        }
        added.push(name);
        node
    }

    /// The new names of the columns that a pivot makes of a renamed one, as far as later nodes use them.
    fn prefixed(&self, planned: &Planned, any: &Renames, inputs: &[Change]) -> Renames {
        if any.keys().all(|old| use_of_name(planned, old) != NameUse::AsPrefix) {
            return Renames::new();
        }
        let (mut used, mut made) = (Vec::new(), Vec::new());
        for later in self.plan.after(planned.name()).into_iter().map(|name| &self.plan.nodes[name]) {
            used.extend(columns_named(self.plan, &later.node).into_iter().map(|(_, name)| name));
            made.extend(later.texts(|shape| matches!(shape, Shape::Text)).into_iter().map(|(_, text)| text));
        }
        match (self.known)(&Port::new(planned.name(), MAIN)) {
            Some(columns) => used = columns.names().map(str::to_owned).collect(),
            None => used.retain(|name| !made.contains(&&**name)),
        }
        let each = used.into_iter().filter(|name| !inputs[0].had(name)).filter_map(|name| {
            let starts =
                |(old, new): (&String, &String)| Some(format!("{new}_{}", name.strip_prefix(old)?.strip_prefix('_')?));
            let new = any.iter().filter(|(old, _)| use_of_name(planned, old) == NameUse::AsPrefix).find_map(starts)?;
            Some((name, new))
        });
        each.collect()
    }

    /// Makes the edits, with the names that the node gives and reads itself: a formula may use an earlier one.
    pub fn finish(&mut self, planned: &Planned, node: Node, inputs: &[Change]) {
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
    let named = columns_named(plan, &planned.node).into_iter().map(|(_, name)| name);
    let some = || input.renames.keys().cloned().chain(named).map(|name| Field::new(name, Type::Empty)).collect();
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
    [old, new].iter().any(|name| use_of_name(planned, name) == NameUse::Sought)
        || texts.into_iter().any(|(path, text)| {
            let finds = |name: &str| match path.rsplit_once("].") {
                Some((_, "prefix")) => name.starts_with(text),
                Some((_, "suffix")) => name.ends_with(text),
                Some((_, "pattern")) => whole_names(text).is_ok_and(|pattern| pattern.is_match(name)),
                _ => true,
            };
            finds(old) != finds(new)
        })
}

fn use_of_name(planned: &Planned, column: &str) -> NameUse {
    match planned.step.as_ref().map_or(NameUse::Plain, |step| step.use_of_name(column)) {
        // The nodes in it may go by the name.
        NameUse::Plain if planned.inputs.iter().any(|input| input.label() != input.name) => NameUse::Sought,
        own => own,
    }
}
