//! What a package says, with no knowledge of what its kinds mean.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{Flow, Mark, Parameter, Test};
use crate::diagnostic::Diagnostic;
use crate::spelling::free_name;

#[derive(Clone, Debug, Default)]
pub struct Package {
    pub name: Option<String>,
    pub description: Option<String>,
    /// What is left to do about the package as a whole.
    pub to_do: Vec<String>,
    pub ssis_dialect: bool,
    pub parameters: Vec<Parameter>,
    /// Each is written as a node is. Its kind stays among its properties.
    pub connections: IndexMap<String, Node>,
    pub nodes: IndexMap<String, Node>,
    /// Those of the whole file, from whichever level it is seen.
    pub tests: Arc<IndexMap<String, Test>>,
    pub layout: HashMap<String, [f32; 2]>,
    pub flow: Flow,
    pub marks: IndexMap<String, Mark>,
    /// What is wrong outside any one node's properties.
    pub problems: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    pub kind: String,
    /// Everything but `kind`, as written.
    pub properties: Map<String, Value>,
    /// The nodes and parameters of a group or a loop. They are not among its properties.
    pub body: Option<Arc<Package>>,
    /// The file that it is written in, if that is not the package's own.
    pub file: Option<Box<str>>,
    /// The line of each property path; the node's own is under "".
    pub(super) lines: HashMap<String, usize>,
}

/// The kinds whose nodes hold further nodes.
pub const NESTING: [&str; 4] = ["group", "for_each_row", "for_each_file", "while_loop"];
/// The properties that order nodes which no rows connect.
pub const ORDERING: [&str; 2] = ["after", "after_any"];

/// The name that a node has among all nodes of a run.
pub fn inner_name(container: &str, node: &str) -> String {
    format!("{container}/{node}")
}

/// The same for a node within these groups and loops, the outermost first.
pub fn whole_name(containers: &[String], node: &str) -> String {
    containers.iter().rev().fold(node.to_owned(), |name, outer| inner_name(outer, &name))
}

/// The node that an entry of a wire or of `after` names.
pub(super) fn named_in(entry: &Value) -> Option<&str> {
    entry.get("node").unwrap_or(entry).as_str()
}

impl Node {
    /// A property, or with a name such as `inputs.lines` one entry of it.
    pub fn property(&self, name: &str) -> Option<&Value> {
        match name.split_once('.') {
            Some((table, entry)) => self.properties.get(table)?.get(entry),
            None => self.properties.get(name),
        }
    }

    /// The names in a property that holds one or a list of them.
    pub fn names_in(&self, property: &str) -> Vec<&str> {
        match self.property(property) {
            Some(Value::Array(entries)) => entries.iter().filter_map(named_in).collect(),
            other => other.and_then(Value::as_str).into_iter().collect(),
        }
    }

    /// Makes a message about this node, on the line of its property or of what encloses that.
    pub fn locate(&self, diagnostic: Diagnostic) -> Diagnostic {
        let mut path = diagnostic.property.as_deref().unwrap_or_default();
        while !path.is_empty() && !self.lines.contains_key(path) {
            path = &path[..path.rfind(['.', '[']).unwrap_or(0)];
        }
        let line = self.lines.get(path).copied();
        Diagnostic { node: Some(self.name.clone()), line, file: self.file.clone(), ..diagnostic }
    }
}

impl Package {
    /// Whether the two differ only in what is drawn or said about them.
    pub fn computes_as(&self, other: &Self) -> bool {
        let same_node = |(a, b): (&Node, &Node)| {
            (&a.name, &a.kind, &a.properties) == (&b.name, &b.kind, &b.properties)
                && a.body.iter().zip(&b.body).all(|(a, b)| a.computes_as(b))
        };
        (self.ssis_dialect, &self.parameters, self.nodes.len())
            == (other.ssis_dialect, &other.parameters, other.nodes.len())
            && self.nodes.values().zip(other.nodes.values()).all(same_node)
            && self.connects_as(other)
    }

    pub fn connects_as(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|package| package.connections.values().map(|own| (&own.name, &own.properties)));
        own.eq(others)
    }

    /// Its nodes, and those of its groups and loops at any depth.
    pub fn all_nodes(&self) -> Vec<&Node> {
        let inner = |node| std::iter::once(node).chain(Self::nodes_in(node));
        self.nodes.values().flat_map(inner).collect()
    }

    fn nodes_in(node: &Node) -> Vec<&Node> {
        node.body.as_deref().map(Self::all_nodes).unwrap_or_default()
    }

    /// `base`, or `base_2` and so on if that is taken.
    pub fn free_name(&self, base: &str) -> String {
        free_name(base, |name| self.nodes.contains_key(name))
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// The keys that no mark of this family has yet.
    pub fn free_keys(&self, family: &'static str) -> impl Iterator<Item = String> {
        (1..).map(move |number| format!("{family}.{number}")).filter(|key| !self.marks.contains_key(key))
    }
}

/// Why a node or an output cannot have this name.
pub fn name_problem(name: &str) -> Option<&'static str> {
    match name {
        _ if name.trim().is_empty() => Some("A name cannot be empty."),
        _ if name.contains('.') => Some("A name cannot hold a dot, which parts a node from its output."),
        _ => None,
    }
}

/// One output of one node. The main output has the empty name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Port {
    pub node: String,
    pub output: String,
}

impl Port {
    pub fn new(node: &str, output: &str) -> Self {
        Self { node: node.to_owned(), output: output.to_owned() }
    }

    /// Reads `node` or `node.output`.
    pub fn parse(text: &str) -> Self {
        let (node, output) = text.split_once('.').unwrap_or((text, ""));
        Self::new(node, output)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.output.is_empty() { write!(f, "{}", self.node) } else { write!(f, "{}.{}", self.node, self.output) }
    }
}
