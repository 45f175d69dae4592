//! What is selected on the canvas.

use indexmap::IndexSet;

use crate::engine::{Plan, Wire};
use crate::nodes::MAIN;
use crate::package::{Mark, Port};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub nodes: IndexSet<String>,
    /// The keys of notes and groups. A group's nodes are selected with it.
    pub marks: IndexSet<String>,
    /// A wire, and the node that it leads to.
    pub wire: Option<(Wire, String)>,
    /// The output of the selected node to preview, if not its first.
    pub output: Option<String>,
}

impl Selection {
    pub fn of(node: &str) -> Self {
        Self { nodes: [node.to_owned()].into(), ..Self::default() }
    }

    pub fn of_port(port: &Port) -> Self {
        Self { output: Some(port.output.clone()), ..Self::of(&port.node) }
    }

    pub fn of_mark(key: &str, mark: &Mark) -> Self {
        Self { nodes: mark.members().iter().cloned().collect(), marks: [key.to_owned()].into(), ..Self::default() }
    }

    pub fn of_wire(wire: (Wire, String)) -> Self {
        Self { wire: Some(wire), ..Self::default() }
    }

    /// The node, if it is all that is selected.
    pub fn node(&self) -> Option<&str> {
        self.nodes.first().filter(|_| self.nodes.len() == 1 && self.marks.is_empty()).map(String::as_str)
    }

    pub fn has_things(&self) -> bool {
        !(self.nodes.is_empty() && self.marks.is_empty())
    }

    /// The port whose rows the grid should show.
    pub fn port(&self, plan: &Plan) -> Option<Port> {
        let Some(planned) = self.node().and_then(|name| plan.nodes.get(name)) else {
            return self.wire.as_ref().map(|(wire, _)| wire.from.clone());
        };
        let output = self.output.as_deref().and_then(|name| planned.output(name)).or(planned.outputs.first());
        Some(Port::new(planned.name(), output.map_or(MAIN, |output| &output.name)))
    }

    pub fn add(&mut self, more: Self) {
        self.nodes.extend(more.nodes);
        self.marks.extend(more.marks);
        (self.wire, self.output) = (None, None);
    }

    /// Leaves out what the package does not have.
    pub fn keep_to(&mut self, plan: &Plan) {
        self.nodes.retain(|name| plan.nodes.contains_key(name));
        self.marks.retain(|key| plan.package.marks.contains_key(key));
        self.wire.take_if(|(wire, to)| plan.nodes.get(to).is_none_or(|planned| !planned.wires.contains(wire)));
    }
}
