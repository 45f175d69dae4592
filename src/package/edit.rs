//! Every change that can be made to a package.

use serde_json::{Value as Json, json};
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::model::named_in;
use super::sections::{existing, existing_in, item_within, rename, section, within};
use super::test_edit::follow_parameter;
use super::{
    Asking, Flow, Mark, Node, Parameter, ParameterKind, Port, TestEdit, inner_name, merge, name_problem, whole_name,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    AddNode {
        name: String,
        kind: String,
    },
    /// Takes the node, its position and its rows in tests away. [`Edit::rewire`] deals with the nodes that name it.
    RemoveNode {
        name: String,
    },
    /// Renames the node, also in the layout and in tests. [`Edit::rewire`] deals with the nodes that name it.
    RenameNode {
        from: String,
        to: String,
    },
    /// `None` takes the property out of the file.
    SetProperty {
        node: String,
        property: String,
        value: Option<Json>,
    },
    Move {
        node: String,
        position: [f32; 2],
    },
    /// `None` takes the note or group away.
    SetMark {
        key: String,
        mark: Option<Mark>,
    },
    /// Sets `name`, `description` or `dialect`.
    SetHeader {
        key: &'static str,
        value: Option<String>,
    },
    /// Replaces the package's own to-dos.
    SetToDo(Vec<String>),
    SetFlow(Flow),
    SetParameter {
        name: String,
        kind: ParameterKind,
        text: String,
    },
    /// For a parameter that exists, and has this kind.
    SetAsking {
        name: String,
        kind: ParameterKind,
        asking: Asking,
    },
    RenameParameter {
        from: String,
        to: String,
    },
    RemoveParameter {
        name: String,
    },
    /// Makes the connection if it is new. `None` takes the property out of the file.
    SetConnection {
        name: String,
        property: String,
        value: Option<Json>,
    },
    /// `None` removes it.
    RenameConnection {
        from: String,
        to: Option<String>,
    },
    Test(TestEdit),
    /// An edit of the nodes or parameters of this group or loop.
    Inside(String, Box<Edit>),
}

impl Edit {
    pub fn set(node: &str, property: &str, value: Option<Json>) -> Self {
        Self::SetProperty { node: node.to_owned(), property: property.to_owned(), value }
    }

    /// A new node with these properties.
    pub fn add(name: &str, kind: &str, properties: &Json) -> Vec<Self> {
        let each = properties.as_object().into_iter().flatten();
        let each = each.map(|(property, value)| Self::set(name, property, Some(value.clone())));
        std::iter::once(Self::AddNode { name: name.to_owned(), kind: kind.to_owned() }).chain(each).collect()
    }

    /// A new node like this one, with all that it holds.
    pub fn copy(node: &Node) -> Vec<Self> {
        let mut inner = Vec::new();
        if let Some(body) = &node.body {
            inner.extend(body.parameters.iter().flat_map(Self::declare));
            for node in body.nodes.values() {
                inner.extend(Self::copy(node));
                inner.extend(
                    body.layout.get(&node.name).map(|at| Self::Move { node: node.name.clone(), position: *at }),
                );
            }
            inner.extend(
                body.marks.iter().map(|(key, mark)| Self::SetMark { key: key.clone(), mark: Some(mark.clone()) }),
            );
        }
        [Self::add(&node.name, &node.kind, &json!(node.properties)), Self::inside(&node.name, inner)].concat()
    }

    pub fn inside(container: &str, edits: Vec<Self>) -> Vec<Self> {
        edits.into_iter().map(|edit| Self::Inside(container.to_owned(), edit.into())).collect()
    }

    pub fn declare(Parameter { name, kind, text, asking, .. }: &Parameter) -> [Self; 2] {
        [
            Self::SetParameter { name: name.clone(), kind: *kind, text: text.clone() },
            Self::SetAsking { name: name.clone(), kind: *kind, asking: asking.clone() },
        ]
    }

    /// The edit that changes each port named in a node's property; `None` from `change` cuts that wire.
    pub fn rewire(node: &Node, property: &str, change: impl Fn(Port) -> Option<Port>) -> Option<Self> {
        let old = node.property(property)?;
        let entry = |entry: &Json| {
            let (mut new, Some(name)) = (entry.clone(), named_in(entry)) else { return Some(entry.clone()) };
            *(if entry.is_object() { &mut new["node"] } else { &mut new }) =
                change(Port::parse(name))?.to_string().into();
            Some(new)
        };
        let new = match old {
            Json::Array(entries) => {
                Some(entries.iter().filter_map(entry).collect()).filter(|new| new != &json!([]) || new == old)
            }
            single => entry(single),
        };
        (new.as_ref() != Some(old)).then(|| Self::set(&node.name, property, new))
    }

    pub(super) fn apply(&self, toml: &mut DocumentMut, inside: &[String]) -> Result<(), String> {
        let drawn = |name: &str| whole_name(inside, name);
        match self {
            Self::Inside(container, edit) => edit.apply(toml, &[inside, std::slice::from_ref(container)].concat())?,
            Self::Test(edit) => edit.apply(toml, inside)?,
            Self::AddNode { name, kind } => {
                let mut node = Table::new();
                node.insert("kind", toml_edit::value(kind));
                let nodes = item_within(toml, inside, "nodes")?;
                let node =
                    if nodes.is_value() { toml_edit::value(node.into_inline_table()) } else { Item::Table(node) };
                free_name(within(toml, inside, "nodes")?, name)?.insert(name, node);
            }
            Self::RemoveNode { name } => {
                let holds_nodes =
                    within(toml, inside, "nodes")?.remove(name).is_some_and(|node| node.get("nodes").is_some());
                if let Some(layout) = existing(toml, "layout") {
                    drawn_keys(layout, &drawn(name), holds_nodes).iter().for_each(|key| drop(layout.remove(key)));
                }
                TestEdit::Follow { from: Port::new(name, ""), to: None }.apply(toml, inside)?;
            }
            Self::RenameNode { from, to } => {
                let nodes = free_name(within(toml, inside, "nodes")?, to)?;
                let holds_nodes = nodes.get(from).is_some_and(|node| node.get("nodes").is_some());
                rename(nodes, from, to);
                if let Some(layout) = existing(toml, "layout") {
                    for old in drawn_keys(layout, &drawn(from), holds_nodes) {
                        let new = drawn(to) + &old[drawn(from).len()..];
                        layout.remove(&new);
                        rename(layout, &old, &new);
                    }
                }
                TestEdit::Follow { from: Port::new(from, ""), to: Some(Port::new(to, "")) }.apply(toml, inside)?;
            }
            Self::SetProperty { node, property, value } => {
                let table = existing_in(within(toml, inside, "nodes")?, node);
                let table = table.ok_or_else(|| format!("There is no node \"{node}\"."))?;
                match property.split_once('.') {
                    Some((property, entry)) => merge::set_entry(table, property, entry, value.as_ref()),
                    None => merge::set(table, property, value.as_ref()),
                }
            }
            Self::Move { node, position } => {
                let position = json!(position.map(|along| along.round() as i64));
                merge::set(section(toml, "layout")?, &drawn(node), Some(&position));
            }
            Self::SetHeader { key, value } => {
                merge::set(toml.as_table_mut(), key, value.as_deref().map(Json::from).as_ref())
            }
            Self::SetToDo(entries) => {
                merge::set(toml.as_table_mut(), "to_do", (!entries.is_empty()).then(|| json!(entries)).as_ref())
            }
            Self::SetFlow(flow) => {
                let stored = (*flow != Flow::default()).then(|| json!(flow));
                merge::set(section(toml, "layout")?, Flow::KEY, stored.as_ref())
            }
            Self::SetMark { key, mark } => {
                merge::set(section(toml, "layout")?, &drawn(key), mark.as_ref().map(|mark| json!(mark)).as_ref())
            }
            Self::SetParameter { name, kind, text } => {
                let (value, parameters) = (typed(name, *kind, text)?, within(toml, inside, "parameters")?);
                match existing_in(parameters, name) {
                    Some(table) => merge::replace(table, "default", value),
                    None => merge::replace(parameters, name, value),
                }
            }
            Self::SetAsking { name, kind, asking } => {
                set_asking(within(toml, inside, "parameters")?, name, *kind, asking)?
            }
            Self::RenameParameter { from, to } => {
                rename(within(toml, inside, "parameters")?, from, to);
                if inside.is_empty() {
                    follow_parameter(toml, from, Some(to));
                }
            }
            Self::RemoveParameter { name } => {
                merge::set(within(toml, inside, "parameters")?, name, None);
                if inside.is_empty() {
                    follow_parameter(toml, name, None);
                }
            }
            Self::SetConnection { name, property, value } => {
                let inline = toml.get("connections").is_some_and(Item::is_value);
                let new = if inline { toml_edit::value(InlineTable::new()) } else { toml_edit::table() };
                let table = section(toml, "connections")?.entry(name).or_insert(new).as_table_like_mut();
                merge::set(
                    table.ok_or_else(|| format!("The connection \"{name}\" is not a section."))?,
                    property,
                    value.as_ref(),
                );
            }
            Self::RenameConnection { from, to } => match (section(toml, "connections")?, to) {
                (connections, None) => drop(connections.remove(from)),
                (_, Some(to)) if to.is_empty() => return Err("A name cannot be empty.".to_owned()),
                (connections, Some(to)) if connections.contains_key(to) => {
                    return Err(format!("Another connection is called \"{to}\"."));
                }
                (connections, Some(to)) => rename(connections, from, to),
            },
        }
        Ok(())
    }
}

fn typed(name: &str, kind: ParameterKind, text: &str) -> Result<Value, String> {
    let (kind_name, example) = kind.name_and_example();
    kind.write(text).ok_or_else(|| {
        format!("The parameter \"{name}\" has type {kind_name}, so it takes a value like {example}, not \"{text}\".")
    })
}

/// A parameter is a table only while it has more than its default.
fn set_asking(parameters: &mut dyn TableLike, name: &str, kind: ParameterKind, asking: &Asking) -> Result<(), String> {
    if let Some(default) = parameters.get(name).filter(|item| !item.is_table_like()).and_then(Item::as_value) {
        let table = InlineTable::from_iter([("default", default.clone())]);
        merge::replace(parameters, name, table.into());
    }
    let table = existing_in(parameters, name).ok_or_else(|| format!("There is no parameter \"{name}\"."))?;
    merge::set(table, "description", asking.description.as_ref().map(|text| json!(text)).as_ref());
    merge::set(table, "pick", asking.pick.map(|pick| json!(pick)).as_ref());
    match asking.choices.iter().map(|text| typed(name, kind, text)).collect::<Result<toml_edit::Array, _>>()? {
        none if none.is_empty() => merge::set(table, "choices", None),
        choices => merge::replace(table, "choices", choices.into()),
    }
    match table.get("default").and_then(Item::as_value).filter(|_| table.len() == 1).cloned() {
        Some(alone) => merge::replace(parameters, name, alone),
        None => parameters.get_mut(name).and_then(Item::as_inline_table_mut).into_iter().for_each(InlineTable::fmt),
    }
    Ok(())
}

/// A node's key in the layout, and those of what it holds.
fn drawn_keys(layout: &dyn TableLike, node: &str, holds_nodes: bool) -> Vec<String> {
    let is_its = |key: &&str| *key == node || holds_nodes && key.starts_with(&inner_name(node, ""));
    layout.iter().map(|(key, _)| key).filter(is_its).map(str::to_owned).collect()
}

fn free_name<'a>(nodes: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike, String> {
    match name_problem(name) {
        Some(problem) => Err(problem.to_owned()),
        None if nodes.contains_key(name) => Err(format!("Another node is called \"{name}\".")),
        None => Ok(nodes),
    }
}
