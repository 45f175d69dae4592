//! The package that is being made, and its text.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value as Json, json};
use toml_edit::Key;

use super::arrange::arrange;
use super::layout::{Annotation, Spot};
use super::{Item, Status};
pub use crate::nodes::UNCONVERTED;
use crate::package::{FORMAT, Port, inner_name, spelt_settings};
use crate::spelling::free_name;

/// The properties that hold wires.
const WIRES: [&str; 7] = ["input", "inputs", "left", "right", "reference", "dimension", "exclusions"];

/// The value of a property.
#[derive(Clone)]
pub enum Given {
    Text(String),
    Computed(String),
}

impl Given {
    pub fn expression(&self) -> String {
        match self {
            Self::Text(text) => super::expressions::literal(text),
            Self::Computed(expression) => expression.clone(),
        }
    }
}

pub struct Node {
    pub name: String,
    pub kind: &'static str,
    pub settings: Map<String, Json>,
    pub inner: Level,
}

/// Leaves out what is NULL at any depth, and an empty list or table at the top. No `columns` would mean all of them.
fn pruned(settings: Json) -> Map<String, Json> {
    fn without_nulls(value: Json) -> Json {
        match value {
            Json::Object(entries) => entries
                .into_iter()
                .filter(|(_, own)| !own.is_null())
                .map(|(key, own)| (key, without_nulls(own)))
                .collect(),
            Json::Array(entries) => entries.into_iter().map(without_nulls).collect(),
            plain => plain,
        }
    }
    let Json::Object(mut settings) = without_nulls(settings) else { return Map::new() };
    settings.retain(|key, value| key == "columns" || *value != json!([]) && *value != json!({}));
    settings
}

impl Node {
    pub fn new(name: &str, kind: &'static str, settings: Json) -> Self {
        Self { name: name.to_owned(), kind, settings: pruned(settings), inner: Level::default() }
    }

    pub fn holding(self, inner: Level) -> Self {
        Self { inner, ..self }
    }

    pub fn set(&mut self, settings: Json) {
        self.settings.extend(pruned(settings));
    }

    pub fn give(&mut self, property: &str, given: impl Into<Option<Given>>) {
        match given.into() {
            Some(Given::Text(text)) => drop(self.settings.insert(property.to_owned(), text.into())),
            Some(Given::Computed(text)) => {
                self.settings.entry("expressions").or_insert(json!({}))[property] = text.into()
            }
            None => {}
        }
    }

    pub fn push(&mut self, list: &str, entry: Json) {
        let entries = self.settings.entry(list).or_insert(json!([])).as_array_mut();
        entries.into_iter().for_each(|entries| entries.push(entry.clone()));
    }

    /// The nodes that it gets rows from.
    pub fn feeders(&self) -> Vec<String> {
        let wires = WIRES.iter().filter_map(|name| self.settings.get(*name));
        let ports = wires.flat_map(|own| own.as_array().map_or(std::slice::from_ref(own), Vec::as_slice));
        ports.filter_map(Json::as_str).map(|port| Port::parse(port).node).collect()
    }
}

/// What one task or component has become.
pub struct Unit {
    /// Most have one. Any others do what SSIS does as a part of the component.
    pub nodes: Vec<Node>,
    /// The one that bears its name.
    pub name: String,
    pub item: Option<Item>,
    pub spot: Option<Spot>,
}

impl Unit {
    pub fn of(node: Node) -> Self {
        Self { name: node.name.clone(), nodes: vec![node], item: None, spot: None }
    }

    pub fn main(&mut self) -> Option<&mut Node> {
        self.nodes.iter_mut().find(|node| node.name == self.name)
    }

    pub fn remark(&mut self, status: Status, note: &str) {
        self.item.iter_mut().for_each(|item| item.remark(status, note));
    }

    pub fn wait(&mut self, list: &str, entry: Json) {
        self.nodes.iter_mut().for_each(|node| node.push(list, entry.clone()));
    }
}

/// One canvas.
#[derive(Default)]
pub struct Level {
    pub units: Vec<Unit>,
    pub annotations: Vec<Annotation>,
    names: HashSet<String>,
}

impl Level {
    /// Takes the name that is nearest to SSIS's for a node of this level.
    pub fn claim(&mut self, wanted: &str) -> String {
        let name = free_name(&legal_name(wanted), |name| self.names.contains(name));
        self.names.insert(name.clone());
        name
    }

    pub fn add(&mut self, wanted: &str, kind: &'static str, settings: Json) -> String {
        let name = self.claim(wanted);
        self.units.push(Unit::of(Node::new(&name, kind, settings)));
        name
    }

    pub fn node(&mut self, name: &str) -> Option<&mut Node> {
        self.units.iter_mut().flat_map(|unit| &mut unit.nodes).find(|node| node.name == name)
    }

    /// Visits its units at any depth, each with what the names of its nodes start with.
    pub fn each_unit(&mut self, prefix: &str, visit: &mut impl FnMut(&str, &mut Unit)) {
        for unit in &mut self.units {
            visit(prefix, unit);
            for node in &mut unit.nodes {
                node.inner.each_unit(&inner_name(&format!("{prefix}{}", node.name), ""), visit);
            }
        }
    }

    fn write_nodes(&self, table: &str, text: &mut String) {
        for (unit, node) in self.units.iter().flat_map(|unit| unit.nodes.iter().map(move |node| (unit, node))) {
            let (table, mut settings) = (format!("{table}nodes.{}", key(&node.name)), node.settings.clone());
            let properties = crate::nodes::kind(node.kind).map_or(&[][..], |kind| kind.whole_shape.properties());
            settings.retain(|name, value| {
                !properties.iter().any(|own| own.name == *name && own.default.as_ref() == Some(value))
            });
            // One that is not converted says why, and is on the list for that.
            let is_listed =
                |item: &Item| item.status == Status::Manual && unit.nodes.iter().any(|own| own.kind == UNCONVERTED);
            let takes_note = node.name == unit.name && !unit.item.as_ref().is_some_and(is_listed);
            let item = unit.item.as_ref().filter(|item| item.status != Status::Exact && takes_note);
            settings.extend(item.map(|item| ("to_do".to_owned(), item.note.clone().into())));
            let mut lines = Map::from_iter([("kind".to_owned(), node.kind.into())]);
            lines.extend(settings);
            text.push_str(&format!("\n[{table}]\n{}\n", spelt_settings(&lines)));
            node.inner.write_nodes(&format!("{table}."), text);
        }
    }

    fn write_layout(&self, prefix: &str, lines: &mut Vec<String>) {
        let (positions, notes) = arrange(self);
        lines
            .extend(positions.iter().map(|(name, [x, y])| format!("{} = [{x}, {y}]", key(&format!("{prefix}{name}")))));
        for (number, note) in (1..).zip(notes) {
            lines.push(line(&format!("{prefix}note.{number}"), json!(note)));
        }
        for node in self.units.iter().flat_map(|unit| &unit.nodes) {
            node.inner.write_layout(&inner_name(&format!("{prefix}{}", node.name), ""), lines);
        }
    }
}

/// A dot parts a node from its output, and a slash from the nodes in it.
pub fn legal_name(wanted: &str) -> String {
    Some(wanted.trim().replace(['.', '/'], "_")).filter(|name| !name.is_empty()).unwrap_or("unnamed".to_owned())
}

/// A field in the `data` of a Table.
pub fn table_field(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn key(name: &str) -> String {
    Key::new(name).to_string()
}

pub fn line(name: &str, value: Json) -> String {
    spelt_settings(&Map::from_iter([(key(name), value)]))
}

pub struct Draft {
    pub name: String,
    pub description: Option<String>,
    pub to_do: Vec<String>,
    /// As they are written.
    pub parameters: Vec<String>,
    pub connections: IndexMap<String, Node>,
    pub level: Level,
}

impl Draft {
    pub fn text(&self) -> String {
        let Self { name, description, to_do, .. } = self;
        let head =
            json!({ "format": FORMAT, "name": name, "description": description, "dialect": "ssis", "to_do": to_do });
        let mut text = spelt_settings(&pruned(head)) + "\n";
        if !self.parameters.is_empty() {
            text.push_str(&format!("\n[parameters]\n{}\n", self.parameters.join("\n")));
        }
        for (name, connection) in &self.connections {
            text.push_str(&format!("\n[connections.{}]\n{}\n", key(name), spelt_settings(&connection.settings)));
        }
        self.level.write_nodes("", &mut text);
        let mut layout = vec![line("canvas.flow", "down".into())];
        self.level.write_layout("", &mut layout);
        format!("{text}\n[layout]\n{}\n", layout.join("\n"))
    }
}

/// The keys, each after all that it needs. Those in a cycle come last.
pub fn in_order(count: usize, links: &[(usize, usize)]) -> Vec<usize> {
    let (mut waiting, mut feeds) = (vec![0; count], vec![Vec::new(); count]);
    for &(from, to) in links {
        waiting[to] += 1;
        feeds[from].push(to);
    }
    let mut free: std::collections::BTreeSet<usize> = (0..count).filter(|at| waiting[*at] == 0).collect();
    let mut order = Vec::new();
    while let Some(at) = free.pop_first() {
        order.push(at);
        for &next in &feeds[at] {
            waiting[next] -= 1;
            free.extend((waiting[next] == 0).then_some(next));
        }
    }
    order.extend((0..count).filter(|at| waiting[*at] > 0));
    order
}
