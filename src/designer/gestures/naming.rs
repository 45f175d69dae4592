//! New names for nodes, parameters and columns, and all that has to follow them.

use serde_json::Value as Json;

use super::wiring::rewire_all;
use super::{Draft, Outcome, Spot, rewrite_texts};
use crate::designer::selection::Selection;
use crate::engine::renames::{self, Change, Followed};
use crate::expression;
use crate::nodes::{ColumnsOf, MAIN, Shape};
use crate::package::{Diagnostic, Edit, Node, Port, Severity};
use crate::values::format::counted;
use crate::values::{Field, Schema};

impl Draft<'_> {
    pub fn rename_node(&mut self, from: &str, to: &str) -> Outcome {
        let renamed = |port: Port| Some(if port.node == from { Port::new(to, &port.output) } else { port });
        let mut edits = rewire_all(&self.plan, renamed, renamed);
        edits.extend(self.rewrite_expressions(|text| expression::rename_lookup(text, from, to)));
        edits.extend(self.plan.has_counter_named_for(from).then(|| Edit::set(from, "counter", Some(from.into()))));
        let has_own_mark = self.is_saved && self.plan.nodes[from].mark() == Some(from);
        edits.extend(has_own_mark.then(|| Edit::set(from, "mark_name", Some(from.into()))));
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

    pub fn rename_parameter(&mut self, from: &str, to: &str) -> Outcome {
        if to.is_empty() || self.plan.package.parameter(to).is_some() {
            return Err("A parameter needs a name that no other has.".to_owned());
        }
        self.apply(&self.rewrite_expressions(|text| expression::rename_parameter(text, from, to)))?;
        let mut edits = rewrite_texts(self.plan.package.nodes.values(), |shape, name| {
            (matches!(shape, Shape::Parameter) && name == from).then(|| to.to_owned())
        });
        for connection in self.plan.package.connections.values() {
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
        let mut edits = rewrite_texts(self.plan.package.nodes.values(), |shape, name| {
            to.clone().filter(|_| matches!(shape, Shape::Connection) && name == from)
        });
        edits.push(Edit::RenameConnection { from: from.to_owned(), to });
        self.apply(&edits)
    }

    fn rewrite_expressions(&self, renamed: impl Fn(&str) -> String) -> Vec<Edit> {
        rewrite_expressions(self.plan.package.nodes.values(), renamed)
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

/// Changes every expression of the nodes, those that set properties too.
pub(super) fn rewrite_expressions<'a>(
    nodes: impl Iterator<Item = &'a Node> + Clone,
    renamed: impl Fn(&str) -> String,
) -> Vec<Edit> {
    let mut edits =
        rewrite_texts(nodes.clone(), |shape, text| matches!(shape, Shape::Expression { .. }).then(|| renamed(text)));
    edits.extend(
        nodes.filter_map(|node| Some(Edit::set(&node.name, "expressions", Some(computed_properties(node, &renamed)?)))),
    );
    edits
}

fn computed_properties(node: &Node, renamed: impl Fn(&str) -> String) -> Option<Json> {
    let each = node.properties.get("expressions")?.as_object()?.iter();
    Some(
        each.map(|(property, text)| (property, text.as_str().map_or(text.clone(), |text| renamed(text).into())))
            .collect(),
    )
}
