//! One component while it is converted.

use std::collections::HashMap;

use serde_json::{Map, Value as Json, json};

use super::wire::{Column, Feed, Wire};
use super::{Flow, lineage, ports};
use crate::dtsx::Tried;
use crate::dtsx::connections::Manager;
use crate::dtsx::converter::Converter;
use crate::dtsx::draft::{Given, Level, Node};
use crate::dtsx::markup::Markup;
use crate::expression::read_parameters;
use crate::formats::xml::Element;

/// SSIS's bit for each of a key's flags.
const COMPARISONS: [(i64, &str); 5] = [
    (1, "ignore_case"),
    (2, "ignore_accents"),
    (4, "ignore_symbols"),
    (65536, "ignore_kana"),
    (131072, "ignore_width"),
];

pub struct Piece<'p, 'a> {
    pub converter: &'p mut Converter<'a>,
    pub(super) flow: &'p Flow<'a>,
    level: &'p mut Level,
    pub element: &'a Element,
    pub name: String,
    pub nodes: Vec<Node>,
    pub outputs: HashMap<&'a str, Wire>,
}

/// Both tables in one.
pub fn joined(mut first: Json, second: Json) -> Json {
    if let (Some(first), Json::Object(second)) = (first.as_object_mut(), second) {
        first.extend(second);
    }
    first
}

/// The flags of a key that is text.
pub fn comparison(column: &Column, bits: i64) -> Json {
    let set = COMPARISONS.iter().filter(|(bit, _)| bits & bit != 0 && column.declared.kind.is_text());
    set.map(|(_, name)| (*name, true)).collect()
}

/// The name alone, if an entry says no more than that.
pub fn short(entry: Json, names: &[&str]) -> Json {
    let values = entry.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let is_plain = values.into_iter().all(|(key, value)| names.contains(&key.as_str()) && *value == entry[names[0]]);
    if is_plain { entry[names[0]].clone() } else { entry }
}

impl<'p, 'a> Piece<'p, 'a> {
    pub(super) fn new(
        converter: &'p mut Converter<'a>,
        flow: &'p Flow<'a>,
        level: &'p mut Level,
        element: &'a Element,
        name: &str,
    ) -> Self {
        Self { converter, flow, level, element, name: name.to_owned(), nodes: Vec::new(), outputs: HashMap::new() }
    }

    pub fn remark(&mut self, remark: impl Into<String>) {
        self.converter.remark(remark);
    }

    pub fn number(&self, property: &str) -> i64 {
        self.element.numeric_property(property).unwrap_or(0)
    }

    /// A property of the component, as it is stored or computed.
    pub fn given(&mut self, property: &str) -> Tried<Option<Given>> {
        let stored = self.element.property(property).filter(|text| !text.trim().is_empty());
        self.converter.given(property, stored.map(|text| text.replace("\r\n", "\n")).as_deref())
    }

    /// The value of the variable that a property names.
    pub fn variable_in(&mut self, property: &str) -> Tried<Given> {
        self.converter.variable(&self.element.property(property).unwrap_or_default()).map(Given::Computed)
    }

    pub fn manager(&mut self) -> Tried<Manager<'a>> {
        let connection = self.element.items("connection").into_iter().next();
        let [id, path] =
            ["connectionManagerID", "connectionManagerRefId"].map(|name| connection.and_then(|own| own.get(name)));
        self.converter.manager(id.or(path).unwrap_or_default(), path)
    }

    /// The inputs that rows come to.
    pub fn feeds(&self) -> Vec<Feed<'a>> {
        let wire_to = |input: &Element| self.flow.wires.get(self.flow.feeders.get(input.key())?).cloned();
        self.element
            .items("input")
            .into_iter()
            .filter_map(|element| Some(Feed { element, wire: wire_to(element)? }))
            .collect()
    }

    pub fn feed(&self) -> Tried<Feed<'a>> {
        self.feeds().into_iter().next().ok_or_else(|| "It has no input.".to_owned())
    }

    /// All but that for errors.
    pub fn regular_outputs(&self) -> Vec<&'a Element> {
        ports(self.element, "output").into_iter().filter(|own| !own.is("isErrorOut")).collect()
    }

    pub fn output(&self) -> Tried<&'a Element> {
        self.regular_outputs().into_iter().next().ok_or_else(|| "It has no output.".to_owned())
    }

    pub fn is_wired(&self, output: &Element) -> bool {
        self.flow.wired.contains(output.key())
    }

    pub fn is_read(&self, column: &Element) -> bool {
        self.flow.read.contains(lineage(column))
    }

    /// Adds the node that bears the component's name.
    pub fn main(&mut self, kind: &'static str, settings: Json) -> &mut Node {
        self.nodes.push_mut(Node::new(&self.name, kind, settings))
    }

    /// Adds a node that does a part of the component's work.
    pub fn helper(&mut self, role: &str, kind: &'static str, settings: Json) -> &mut Node {
        let name = self.level.claim(&format!("{} {role}", self.name));
        self.nodes.push_mut(Node::new(&name, kind, settings))
    }

    /// The main node, or with a role, a helper.
    pub fn node(&mut self, role: Option<&str>, kind: &'static str, settings: Json) -> &mut Node {
        match role {
            Some(role) => self.helper(role, kind, settings),
            None => self.main(kind, settings),
        }
    }

    pub fn port(&self, output: &str) -> String {
        if output.is_empty() { self.name.clone() } else { format!("{}.{output}", self.name) }
    }

    /// These columns leave by the main node's output of this name.
    pub fn emit(&mut self, output: &'a Element, name: &str, wire: &Wire) {
        self.outputs.insert(output.key(), wire.at(self.port(name)));
    }

    /// Adds a Select that leaves only these columns, each under its new name.
    pub fn select(&mut self, role: &str, port: &str, pairs: &[(String, String)]) -> String {
        let keep: Vec<&String> = pairs.iter().map(|(old, _)| old).collect();
        let renamed: Map<_, _> =
            pairs.iter().filter(|(old, new)| old != new).map(|(old, new)| (old.clone(), json!(new))).collect();
        self.helper(role, "select", json!({ "input": port, "keep": keep, "rename": renamed })).name.clone()
    }

    /// For an output with columns of its own: each is the column of `wire` that is named with it.
    pub fn emit_anew(&mut self, output: &'a Element, mut wire: Wire, sources: Vec<(&Element, String)>) {
        if sources.iter().all(|(own, name)| own.title() == name) {
            wire.columns.iter_mut().for_each(|column| (column.id, column.sort_key) = (String::new(), 0));
            wire.columns.retain(|column| sources.iter().all(|(_, name)| *name != column.name));
            wire.columns.extend(sources.iter().map(|(own, name)| Column::of(own, name)));
        } else {
            wire.columns.clear();
            let pairs: Vec<_> = sources.into_iter().map(|(own, name)| (name, wire.add(own))).collect();
            wire.port = self.select("columns", &wire.port, &pairs);
        }
        self.outputs.insert(output.key(), wire);
    }

    /// A node that reads a count waits for it here, but not in SSIS.
    pub fn remark_on_counts(&mut self) {
        fn texts(value: &Json) -> Vec<&str> {
            match value {
                Json::Array(entries) => entries.iter().flat_map(texts).collect(),
                Json::Object(entries) => entries.values().flat_map(texts).collect(),
                other => other.as_str().into_iter().collect(),
            }
        }
        let read = self.nodes.iter().flat_map(|node| node.settings.values()).flat_map(texts).flat_map(read_parameters);
        let read: Vec<String> = read.map(|(name, _)| name).collect();
        for variable in &self.flow.counted {
            let known = self.converter.find_variable(variable, usize::MAX);
            if known
                .and_then(|at| self.converter.variables[at].parameter.as_ref())
                .is_some_and(|own| read.contains(own))
            {
                self.remark(format!(
                    "It can see the count in {variable}, which SSIS sets only when the data flow has ended."
                ));
            }
        }
    }

    /// The expression of a column or an output, with the names that the columns have here.
    pub fn expression(&mut self, owner: &Element, feed: &Feed) -> Tried<String> {
        let text = owner.property("Expression").or(owner.property("FriendlyExpression"));
        let text = text.ok_or_else(|| format!("{} has no expression.", owner.title()))?;
        self.converter.row_expression(&text, &|id| feed.find(id).map(|column| column.name), &feed.wire.schema())
    }
}
