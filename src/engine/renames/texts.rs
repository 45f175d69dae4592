//! Finds and changes the names in a node's stored settings.

use serde_json::{Value as Json, json};

use crate::engine::Plan;
use crate::expression;
use crate::nodes::{ColumnsOf, Shape};
use crate::package::{Edit, Node};

/// The node with the columns that it names changed, as `renamed` says for whose they are.
pub fn with_columns(plan: &Plan, node: &Node, mut renamed: impl FnMut(ColumnsOf, &str) -> Option<String>) -> Node {
    let dialect = plan.nodes.get(&node.name).map_or(&plan.scope, |planned| &planned.frame.scope).dialect;
    rewritten(node, |shape, text| match shape {
        Shape::Column(of) => renamed(*of, text),
        Shape::Expression(of) => Some(expression::rename_columns(text, dialect, |name| renamed(*of, name))),
        _ => None,
    })
}

/// The columns that a node's settings and expressions name.
pub fn columns_named(plan: &Plan, node: &Node) -> Vec<(ColumnsOf, String)> {
    let mut named = Vec::new();
    with_columns(plan, node, |of, name| {
        named.push((of, name.to_owned()));
        None
    });
    named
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
