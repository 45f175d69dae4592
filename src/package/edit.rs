//! Every change that can be made to a package.

use serde_json::{Value as Json, json};
use toml_edit::{DocumentMut, InlineTable, Item, Key, Table, TableLike, Value};

use super::{Asking, Mark, Node, ParameterKind, Port, merge, name_problem};

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    AddNode {
        name: String,
        kind: String,
    },
    /// Takes the node and its position away. [`Edit::rewire`] deals with what names it.
    RemoveNode {
        name: String,
    },
    /// Renames the node and its position. [`Edit::rewire`] deals with what names it.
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

    /// The edit that changes each port named in a node's property; `None` from `change` cuts that wire.
    pub fn rewire(node: &Node, property: &str, change: impl Fn(Port) -> Option<Port>) -> Option<Self> {
        let old = node.properties.get(property)?;
        let entry = |entry: &Json| match entry.as_str() {
            Some(name) => change(Port::parse(name)).map(|port| Json::from(port.to_string())),
            None => Some(entry.clone()),
        };
        let new = match old {
            Json::Array(entries) => {
                Some(entries.iter().filter_map(entry).collect()).filter(|new| new != &json!([]) || new == old)
            }
            single => entry(single),
        };
        (new.as_ref() != Some(old)).then(|| Self::set(&node.name, property, new))
    }

    pub(super) fn apply(&self, toml: &mut DocumentMut) -> Result<(), String> {
        match self {
            Self::AddNode { name, kind } => {
                let mut node = Table::new();
                node.insert("kind", toml_edit::value(kind));
                let inline = toml.get("nodes").is_some_and(Item::is_value);
                let nodes = free_name(section(toml, "nodes")?, name)?;
                nodes.insert(name, if inline { toml_edit::value(node.into_inline_table()) } else { Item::Table(node) });
            }
            Self::RemoveNode { name } => {
                section(toml, "nodes")?.remove(name);
                existing(toml, "layout").and_then(|layout| layout.remove(name));
            }
            Self::RenameNode { from, to } => {
                rename(free_name(section(toml, "nodes")?, to)?, from, to);
                if let Some(layout) = existing(toml, "layout") {
                    layout.remove(to);
                    rename(layout, from, to);
                }
            }
            Self::SetProperty { node, property, value } => {
                let table = section(toml, "nodes")?.get_mut(node).and_then(Item::as_table_like_mut);
                merge::set(table.ok_or_else(|| format!("There is no node \"{node}\"."))?, property, value.as_ref());
            }
            Self::Move { node, position } => {
                merge::set(section(toml, "layout")?, node, Some(&json!(position.map(|along| along.round() as i64))));
            }
            Self::SetHeader { key, value } => {
                merge::set(toml.as_table_mut(), key, value.as_deref().map(Json::from).as_ref())
            }
            Self::SetMark { key, mark } => {
                merge::set(section(toml, "layout")?, key, mark.as_ref().map(|mark| json!(mark)).as_ref())
            }
            Self::SetParameter { name, kind, text } => {
                let (value, parameters) = (typed(name, *kind, text)?, section(toml, "parameters")?);
                match existing_in(parameters, name) {
                    Some(table) => merge::replace(table, "default", value),
                    None => merge::replace(parameters, name, value),
                }
            }
            Self::SetAsking { name, kind, asking } => set_asking(section(toml, "parameters")?, name, *kind, asking)?,
            Self::RenameParameter { from, to } => rename(section(toml, "parameters")?, from, to),
            Self::RemoveParameter { name } => merge::set(section(toml, "parameters")?, name, None),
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

fn existing<'a>(toml: &'a mut DocumentMut, name: &str) -> Option<&'a mut dyn TableLike> {
    existing_in(toml.as_table_mut(), name)
}

fn existing_in<'a>(table: &'a mut dyn TableLike, name: &str) -> Option<&'a mut dyn TableLike> {
    table.get_mut(name)?.as_table_like_mut()
}

/// A top-level section, made in its proper place if it is missing.
fn section<'a>(toml: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn TableLike, String> {
    if !toml.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        toml.insert(name, Item::Table(table));
        // A new table is printed after the one before it in this order. Tables that were read keep their places.
        let order = ["parameters", "connections", "nodes", "layout"];
        let rank = |key: &Key, item: &Item| order.iter().position(|name| *name == key.get() && !item.is_value());
        toml.sort_values_by(|a, a_item, b, b_item| rank(a, a_item).cmp(&rank(b, b_item)));
    }
    existing(toml, name).ok_or_else(|| format!("\"{name}\" is not a section in this file."))
}

fn free_name<'a>(nodes: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike, String> {
    match name_problem(name) {
        Some(problem) => Err(problem.to_owned()),
        None if nodes.contains_key(name) => Err(format!("Another node is called \"{name}\".")),
        None => Ok(nodes),
    }
}

/// Renames a key where it stands.
fn rename(table: &mut dyn TableLike, from: &str, to: &str) {
    let keys: Vec<Key> = table.iter().filter_map(|(name, _)| table.key(name).cloned()).collect();
    let items: Vec<Item> = table.iter_mut().map(|(_, item)| std::mem::take(item)).collect();
    table.clear();
    for (key, item) in keys.into_iter().zip(items) {
        let key = if key.get() == from { Key::new(to).with_leaf_decor(key.leaf_decor().clone()) } else { key };
        table.entry_format(&key).or_insert(item);
    }
}
