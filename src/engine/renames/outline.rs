//! The columns that a node would give, found without rows or files.

use std::collections::HashMap;

use super::Renames;
use crate::engine::frame::Scopes;
use crate::engine::lowering::{idle, lower};
use crate::engine::{Plan, Planned, Session};
use crate::nodes::Stream;
use crate::package::Node;
use crate::values::Schema;

/// What a node gives on no rows.
pub struct Outline {
    pub outputs: HashMap<String, Schema>,
    pub problems: usize,
}

impl Outline {
    /// A node that looks at a file has none here, so that no edit waits for a disk.
    pub fn of(plan: &Plan, planned: &Planned, node: &Node, inputs: Vec<Option<Schema>>) -> Option<Self> {
        // Its settings must be right for when it is switched on again.
        let mut node = node.clone();
        node.properties.remove("disabled");
        let mut made = Planned::build(&node, &planned.frame, Some(&plan.scope), &mut Vec::new());
        made.wires.clone_from(&planned.wires);
        let streams = inputs.into_iter().map(|schema| schema.map(Stream::empty)).collect::<Option<_>>()?;
        let (session, locate) = (Session::default(), |path: &str| plan.folder.join(path));
        let keeps_counter = made.step.as_ref()?.counter().is_some_and(|counter| counter.file.is_some());
        let lowered = (made.files(false).is_empty() && !keeps_counter)
            .then(|| lower(&made, idle(plan, &made, &Scopes::of(plan), &session, &locate), streams))?;
        let outputs = lowered.outputs.into_iter().map(|(name, rows)| (name, rows.schema));
        Some(Self { outputs: outputs.collect(), problems: lowered.problems.len() })
    }

    pub fn has_places_of(&self, old: &Self) -> bool {
        let width = |schema: &Schema| schema.fields().len();
        old.outputs.iter().all(|(name, old)| self.outputs.get(name).map(width) == Some(width(old)))
    }
}

pub fn by_place(old: &Schema, new: &Schema) -> Renames {
    let pairs = old.names().zip(new.names()).filter(|(old, new)| old != new);
    pairs.map(|(old, new)| (old.to_owned(), new.to_owned())).collect()
}
