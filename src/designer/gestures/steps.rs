//! The nodes that the grid adds.

use serde_json::{Value as Json, json};

use super::{Draft, Outcome, Spot};
use crate::designer::rules::{Rule, Rules, View};
use crate::engine::Planned;
use crate::engine::renames::{edits_between, rewritten};
use crate::nodes::{MAIN, Shape};
use crate::package::{Edit, Port};
use crate::values::Schema;

#[derive(Clone, PartialEq)]
pub enum Step {
    Keep(Rule),
    Rename {
        from: String,
        to: String,
    },
    /// A node in the flow, by its name, kind and settings.
    Insert(&'static str, &'static str, Json),
    /// One that gives other rows altogether, and so goes beside the flow.
    Branch(&'static str, &'static str, Json),
}

impl Draft<'_> {
    /// `columns` are those at the spot.
    pub fn step(&mut self, step: Step, spot: &Spot, columns: &Schema) -> Outcome {
        match step {
            Step::Keep(rule) => self.keep_view(
                &View { filter: Rules { rules: vec![rule], any: false }, order: Vec::new() },
                spot,
                columns,
            ),
            Step::Rename { from, to } => self.rename_column(&from, &to, spot, columns),
            Step::Insert(name, kind, settings) => {
                match self.open_node(spot, kind).and_then(|node| extended(node, &settings)) {
                    Some(edits) => self.apply(&edits),
                    None => self.add(name, kind, &settings, spot).map(drop),
                }
            }
            Step::Branch(name, kind, settings) => {
                self.add(name, kind, &settings, &Spot { from: spot.from.clone(), ..Spot::default() }).map(drop)
            }
        }
    }

    pub fn add_table(&mut self, connection: &str, table: &str) -> Outcome {
        let name = table.replace('"', "").replace('.', "_");
        self.add(&name, "read_database", &json!({ "connection": connection, "table": table }), &Spot::default())
            .map(drop)
    }

    /// Adds the nodes that do what the view does. The last of them ends up selected.
    pub fn keep_view(&mut self, view: &View, spot: &Spot, columns: &Schema) -> Outcome {
        let mut spot = spot.clone();
        if !view.filter.rules.is_empty() {
            let condition = view.filter.text(columns, self.plan.scope.dialect)?;
            spot.from =
                Some(Port::new(&self.add("filter", "filter", &json!({ "condition": condition }), &spot)?, MAIN));
        }
        if !view.order.is_empty() {
            let key = |(column, descending): &(String, bool)| match descending {
                true => json!({ "column": column, "descending": true }),
                false => json!(column),
            };
            self.add("sort", "sort", &json!({ "by": view.order.iter().map(key).collect::<Json>() }), &spot)?;
        }
        Ok(())
    }

    /// The selected node, if a step at the spot can as well be one more of its settings.
    fn open_node(&self, spot: &Spot, kind: &str) -> Option<&Planned> {
        let planned = &self.plan.nodes[self.selection.node()?];
        let is_plain =
            ["disabled", "expressions", "rules"].iter().all(|name| !planned.node.properties.contains_key(*name));
        (is_plain && planned.node.kind == kind && spot.from == Some(Port::new(planned.name(), MAIN))).then_some(planned)
    }

    fn rename_column(&mut self, from: &str, to: &str, spot: &Spot, columns: &Schema) -> Outcome {
        if to.is_empty() || columns.get(to).is_some() {
            return Err("A column needs a name that no other has.".to_owned());
        }
        let port = spot.from.clone().ok_or("No rows come here.")?;
        if let Some(edits) = self.renamed_where_made(&port, from, to) {
            return self.edit_node(&port.node, &edits);
        }
        let name = self.add("rename", "select", &json!({ "rename": { from: to } }), spot)?;
        self.follow_column(&Port::new(&name, MAIN), Some(columns.clone()), from, to)
    }

    /// The edits that change a name in the selected node, if that is what gives the column its name.
    fn renamed_where_made(&self, port: &Port, from: &str, to: &str) -> Option<Vec<Edit>> {
        let planned =
            self.plan.nodes.get(self.selection.node().filter(|name| *name == port.node && port.output == MAIN)?)?;
        let comes_in = |name| {
            planned
                .wires
                .iter()
                .any(|wire| self.worker.columns(&wire.from).is_none_or(|schema| schema.get(name).is_some()))
        };
        if let Some(select) = self.open_node(&Spot { from: Some(port.clone()), ..Spot::default() }, "select") {
            let mut renames = select.settings["rename"].as_object().cloned().unwrap_or_default();
            let source = renames.iter().find(|(_, new)| *new == from).map_or(from.to_owned(), |(old, _)| old.clone());
            if source == to {
                drop(renames.shift_remove(&source))
            } else {
                drop(renames.insert(source, to.into()))
            }
            return Some(vec![Edit::set(select.name(), "rename", (!renames.is_empty()).then(|| renames.into()))]);
        }
        // Only a text that is called a name is sure to be one. A separator may happen to be spelt the same.
        let names = planned.texts(|shape| matches!(shape, Shape::Text)).into_iter().filter(|(_, text)| *text == from);
        let is_named_once = matches!(&names.collect::<Vec<_>>()[..], [(path, _)] if path.contains("name"));
        let renamed = rewritten(&planned.node, |shape, text| {
            (matches!(shape, Shape::Text) && text == from).then(|| to.to_owned())
        });
        (is_named_once && !comes_in(from) && !comes_in(to)).then(|| edits_between(&planned.node, &renamed))
    }
}

/// The edits that add the entries of `settings` to a node's lists, if it does not speak of their columns yet.
fn extended(planned: &Planned, settings: &Json) -> Option<Vec<Edit>> {
    let (property, entry) = settings.as_object()?.iter().next().map(|(property, list)| (property, &list[0]))?;
    let column = entry.as_str().or(entry["column"].as_str()).or(entry["name"].as_str())?;
    let is_named = planned
        .node
        .properties
        .iter()
        .filter(|(name, _)| *name != "input")
        .any(|(_, value)| value.to_string().contains(json!(column).to_string().trim_matches('"')));
    let is_a_list_of_steps = matches!(planned.node.kind.as_str(), "select" | "data_conversion" | "derived_column");
    let mut entries =
        planned.node.properties.get(property).map_or(Some(Vec::new()), |list| list.as_array().cloned())?;
    entries.push(entry.clone());
    (is_a_list_of_steps && !is_named).then(|| vec![Edit::set(planned.name(), property, Some(entries.into()))])
}
