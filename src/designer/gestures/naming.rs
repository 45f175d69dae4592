//! New names for nodes, parameters and columns, and all that has to follow them.

use serde_json::Value as Json;

use super::wiring::rewire_all;
use super::{Draft, Outcome, Spot, edit_each, rewrite_texts};
use crate::designer::selection::Selection;
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::renames::{self, Change, Followed};
use crate::expression;
use crate::nodes::{ColumnsOf, MAIN, Shape};
use crate::package::{Edit, Node, ORDERING, Package, Port};
use crate::values::format::counted;
use crate::values::{Field, Schema};

impl Draft<'_> {
    pub fn rename_node(&mut self, from: &str, to: &str) -> Outcome {
        let renamed = |port: Port| Some(if port.node == from { Port::new(to, &port.output) } else { port });
        let calls = |text: &str| expression::rename_lookup(text, from, to);
        self.apply(&rewrite_expressions(&self.plan.package, &|body| !body.nodes.contains_key(from), &calls))?;
        let mut edits = rewire_all(&self.plan, renamed, renamed);
        edits.extend(self.keep_stored_names(from));
        edits.extend(self.regroup(|name| Some(if name == from { to } else { name }.to_owned())));
        edits.push(Edit::RenameNode { from: from.to_owned(), to: to.to_owned() });
        let (position, is_placed) = (self.board.cards[from].rect.min, self.plan.package.layout.contains_key(from));
        self.apply(&edits)?;
        self.selection = Selection::of(to);
        match is_placed || self.board.cards[to].rect.min == position {
            true => Ok(()),
            false => self.place([(to.to_owned(), position)].into()),
        }
    }

    /// The edits that let a node go on from what runs have stored under the name that it has now.
    pub(super) fn keep_stored_names(&self, node: &str) -> Vec<Edit> {
        let outer = self.document.inside().iter().rev();
        let stored = Json::from(outer.fold(node.to_owned(), |name, outer| crate::package::inner_name(outer, &name)));
        let has_own_mark =
            self.is_saved && self.plan.nodes[node].step.as_ref().is_some_and(|step| step.mark() == Some(None));
        let pinned = [("counter", self.plan.has_counter_named_for(node)), ("mark_name", has_own_mark)];
        pinned
            .into_iter()
            .filter(|own| own.1)
            .map(|(property, _)| Edit::set(node, property, Some(stored.clone())))
            .collect()
    }

    pub fn rename_parameter(&mut self, from: &str, to: &str) -> Outcome {
        if to.is_empty() || self.plan.scope.parameter(to).is_some() {
            return Err("A parameter needs a name that no other has.".to_owned());
        }
        let sees_it = |body: &Package| body.parameter(from).is_none();
        self.apply(&rewrite_expressions(&self.plan.package, &sees_it, &|text| {
            expression::rename_parameter(text, from, to)
        }))?;
        let named =
            |shape: &Shape, name: &str| (matches!(shape, Shape::Parameter) && name == from).then(|| to.to_owned());
        let mut edits = rewrite_texts(&self.plan.package, &sees_it, &named);
        for connection in self.plan.package.connections.values().filter(|_| self.document.inside().is_empty()) {
            let value = computed_properties(connection, |text| expression::rename_parameter(text, from, to));
            edits.extend(value.is_some().then(|| Edit::SetConnection {
                name: connection.name.clone(),
                property: "expressions".to_owned(),
                value,
            }));
        }
        edits.push(Edit::RenameParameter { from: from.to_owned(), to: to.to_owned() });
        self.apply(&edits)
    }

    /// `None` removes it.
    pub fn rename_connection(&mut self, from: &str, to: Option<String>) -> Outcome {
        let (inside, whole) = (self.document.inside().to_vec(), self.document.entered(&[]));
        let renamed =
            |shape: &Shape, name: &str| to.clone().filter(|_| matches!(shape, Shape::Connection) && name == from);
        self.document = whole.edited(&rewrite_texts(whole.package(), &|_| true, &renamed))?.entered(&inside);
        self.apply(&[Edit::RenameConnection { from: from.to_owned(), to }])
    }

    /// Edits one node's settings. If that gives a column another name, later nodes follow.
    pub fn edit_node(&mut self, name: &str, edits: &[Edit]) -> Outcome {
        let before = self.plan.nodes[name].node.clone();
        self.apply(edits)?;
        let followed = renames::after_edit(&self.plan, &before, &|port| self.worker.columns(port).cloned())?;
        self.take(followed)
    }

    /// Makes later nodes read `new` where they read `old`. `columns` are those at the port under the old name.
    pub fn follow_column(&mut self, port: &Port, columns: Option<Schema>, old: &str, new: &str) -> Outcome {
        let change = Change { old: columns, renames: [(old.to_owned(), new.to_owned())].into() };
        // A source names its own columns too, where it pins their types.
        let source = &self.plan.nodes[&port.node].node;
        let own = renames::with_columns(&self.plan, source, |of, name| {
            (of == ColumnsOf::Output && name == old).then(|| new.to_owned())
        });
        let own = renames::edits_between(source, &own);
        let mut followed =
            renames::follow(&self.plan, [(port.clone(), change)].into(), &|port| self.worker.columns(port).cloned())?;
        followed.edits.extend(own);
        self.take(followed)
    }

    /// For a column that no longer reaches a port: `new` takes its place, from as far back as `new` comes.
    pub fn remap(&mut self, port: &Port, old: &str, new: &str) -> Outcome {
        let has_only_new = |port: &Port| {
            self.worker.columns(port).is_some_and(|schema| schema.get(new).is_some() && schema.get(old).is_none())
        };
        let earlier =
            |port: &Port| self.plan.nodes[&port.node].wires.iter().map(|wire| wire.from.clone()).find(has_only_new);
        let origin = std::iter::successors(Some(port.clone()), earlier)
            .take(self.plan.nodes.len())
            .last()
            .unwrap_or(port.clone());
        let as_before = |field: &Field| if field.name == new { Field::new(old, field.kind) } else { field.clone() };
        let columns = self.worker.columns(&origin).map(|schema| schema.fields().map(as_before).collect());
        self.follow_column(&origin, columns, old, new)
    }

    fn take(&mut self, Followed { edits, changed, added, unsure }: Followed) -> Outcome {
        let unsure: Vec<String> = unsure.into_iter().collect();
        let listed = |names: &[String]| names.iter().map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ");
        let sentences = [
            (&changed, format!("The new name is now used in {}.", counted(changed.len() as u64, "node"))),
            (&added, format!("To keep the results the same, Flumen has added {}.", listed(&added))),
            (
                &unsure,
                format!(
                    "Look at {}: it goes by the names of columns, and may not take the same ones now.",
                    listed(&unsure)
                ),
            ),
        ];
        let said: Vec<String> =
            sentences.into_iter().filter(|(nodes, _)| !nodes.is_empty()).map(|(_, text)| text).collect();
        self.notice = (!said.is_empty()).then(|| {
            Diagnostic::new(if unsure.is_empty() { Severity::Note } else { Severity::Warning }, said.join(" "))
        });
        self.apply(&edits)?;
        added.iter().try_for_each(|name| {
            let from = self.plan.nodes[name].wires.first().map(|wire| wire.from.clone());
            let spot = Spot { from, ..Spot::after(&self.plan, &Port::new(name, MAIN)) };
            self.make_room(name, &spot, &spot.takers)
        })
    }
}

/// Changes every expression of the nodes, also those that set properties and the conditions in `after`.
pub(super) fn rewrite_expressions(
    package: &Package,
    enters: &dyn Fn(&Package) -> bool,
    renamed: &dyn Fn(&str) -> String,
) -> Vec<Edit> {
    edit_each(package, enters, &|node| renames::edits_between(node, &with_expressions(node, renamed)))
}

pub(super) fn with_expressions(node: &Node, mut renamed: impl FnMut(&str) -> String) -> Node {
    let mut new =
        renames::rewritten(node, |shape, text| matches!(shape, Shape::Expression { .. }).then(|| renamed(text)));
    let lists = new.properties.iter_mut().filter(|(name, _)| ORDERING.contains(&name.as_str()));
    for when in lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter_map(|entry| entry.get_mut("when")) {
        *when = when.as_str().map_or(when.clone(), |text| renamed(text).into());
    }
    new.properties.extend(computed_properties(node, renamed).map(|all| ("expressions".to_owned(), all)));
    new
}

fn computed_properties(node: &Node, mut renamed: impl FnMut(&str) -> String) -> Option<Json> {
    let each = node.properties.get("expressions")?.as_object()?.iter();
    Some(
        each.map(|(property, text)| (property, text.as_str().map_or(text.clone(), |text| renamed(text).into())))
            .collect(),
    )
}
