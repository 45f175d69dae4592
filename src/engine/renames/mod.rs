//! Carries a column's new name through every later node.
//!
//! No kind says how it passes names on. Each node is lowered on no rows, once with the old names and once with the
//! new, and the columns that stand in the same place are the same. That finds `sum_amount` and `name_right` too.

mod outline;
mod texts;
mod walk;

use std::collections::HashMap;

use indexmap::IndexSet;

use super::Plan;
use crate::nodes::Shape;
use crate::package::{Edit, Node, Port};
use crate::values::{Field, Schema};
use outline::{Outline, by_place};
pub use texts::{columns_named, edits_between, rewritten, with_columns};
use walk::Walk;

/// Old names, each with its new one.
pub type Renames = HashMap<String, String>;
/// The columns at a port as the last check or preview found them.
pub type Known<'a> = &'a dyn Fn(&Port) -> Option<Schema>;

/// The columns at a port under their old names, if they are known, and what has become of those.
#[derive(Clone, Default)]
pub struct Change {
    pub old: Option<Schema>,
    pub renames: Renames,
}

impl Change {
    fn new_columns(&self) -> Option<Schema> {
        let renamed = |field: &Field| Field {
            name: self.renames.get(&field.name).unwrap_or(&field.name).clone(),
            ..field.clone()
        };
        self.old.as_ref().map(|old| old.fields().map(renamed).collect())
    }

    fn had(&self, name: &str) -> bool {
        self.old.as_ref().is_some_and(|old| old.get(name).is_some())
    }
}

#[derive(Default)]
pub struct Followed {
    pub edits: Vec<Edit>,
    /// The nodes whose settings change.
    pub changed: Vec<String>,
    /// The nodes that are added, to give a second input the same name, or to give back one that becomes a value.
    pub added: Vec<String>,
    /// The nodes that give other columns than before, as one does that chooses them by a pattern.
    pub unsure: IndexSet<String>,
}

/// Follows the names that an edit of one node has changed, as from `name = "net"` to `name = "gross"`.
/// `plan` is the package after the edit, and `before` the node as it was.
pub fn after_edit(plan: &Plan, before: &Node, known: Known) -> Result<Followed, String> {
    let Some(planned) = plan.nodes.get(&before.name) else { return Ok(Followed::default()) };
    // Another column in the same place is not the old one under a new name.
    let chosen = |node: &Node| {
        let mut texts = Vec::new();
        rewritten(node, |shape, text| {
            texts.extend(
                matches!(shape, Shape::Column(_) | Shape::Lines | Shape::Expression(_)).then(|| text.to_owned()),
            );
            None
        });
        let wires: Vec<_> = planned.inputs.iter().map(|input| node.properties.get(input.name).cloned()).collect();
        (texts, wires, node.properties.get("disabled").cloned())
    };
    let without_renames = |node: &Node| {
        let mut node = node.clone();
        node.properties.remove("rename");
        node
    };
    if chosen(&without_renames(before)) != chosen(&without_renames(&planned.node)) {
        return Ok(Followed::default());
    }
    let inputs: Vec<Change> =
        planned.wires.iter().map(|wire| Change { old: known(&wire.from), ..Change::default() }).collect();
    let outline = |node| Outline::of(plan, planned, node, inputs.iter().map(|input| input.old.clone()).collect());
    let Some((old, new)) = outline(before).zip(outline(&planned.node)).filter(|(old, new)| new.has_places_of(old))
    else {
        return Ok(Followed::default());
    };
    let mut walk = Walk { plan, known, changes: HashMap::new(), followed: Followed::default() };
    for (output, old) in old.outputs {
        let new = &new.outputs[&output];
        let mut renames = by_place(&old, new);
        // Columns that only change places keep their names.
        renames.retain(|from, to| new.get(from).is_none() && old.get(to).is_none());
        walk.changes.insert(Port::new(planned.name(), &output), Change { old: Some(old), renames });
    }
    walk.finish(planned, planned.node.clone(), &inputs);
    walk.run()
}

/// Follows what has happened to the columns at these ports.
pub fn follow(plan: &Plan, changes: HashMap<Port, Change>, known: Known) -> Result<Followed, String> {
    Walk { plan, known, changes, followed: Followed::default() }.run()
}
