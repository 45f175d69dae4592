//! Frozen nodes: computed once on all rows, and held for previews until their settings change. No run looks here.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use super::fingerprints::scope_print;
use super::{Plan, Planned, Preview};
use crate::diagnostic::Diagnostic;
use crate::flow::locked;
use crate::nodes::fingerprint;
use crate::package::Port;
use crate::values::format::grouped;

pub struct Frozen {
    /// A number for its settings and those of all before it.
    definition: u64,
    pub ports: BTreeMap<Port, Preview>,
}

pub type FrozenRows = HashMap<String, Arc<Frozen>>;

/// Each frozen node, with its rows once they are computed.
#[derive(Clone, Default)]
pub struct Freezer(Arc<Mutex<Nodes>>);

type Nodes = HashMap<String, Option<Arc<Frozen>>>;

impl Freezer {
    fn nodes(&self) -> MutexGuard<'_, Nodes> {
        locked(&self.0)
    }

    pub fn holds(&self, node: &str) -> bool {
        self.nodes().contains_key(node)
    }

    pub fn freeze(&self, node: &str) {
        self.nodes().entry(node.to_owned()).or_default();
    }

    pub fn thaw(&self, is_meant: impl Fn(&str) -> bool) {
        self.nodes().retain(|node, _| !is_meant(node));
    }

    /// The rows of the frozen ones among `nodes`, which are in order. `compute` gives those that are missing.
    /// A preview that only tries a setting out must not, or it would replace the rows that are held.
    pub(super) fn rows(
        &self,
        plan: &Plan,
        nodes: &[&Planned],
        may_compute: bool,
        compute: impl Fn(Port, &FrozenRows) -> Result<Preview, Vec<Diagnostic>>,
    ) -> Result<FrozenRows, Vec<Diagnostic>> {
        let mut all = FrozenRows::new();
        for planned in nodes {
            let Some(held) = self.nodes().get(planned.name()).cloned() else { continue };
            let definition = definition(plan, planned);
            let frozen = match held.filter(|held| held.definition == definition) {
                Some(held) => held,
                None if !may_compute => continue,
                None => {
                    let each = planned.ports().map(|port| Ok((port.clone(), whole(planned, compute(port, &all)?)?)));
                    Arc::new(Frozen { definition, ports: each.collect::<Result<_, Vec<Diagnostic>>>()? })
                }
            };
            self.nodes().entry(planned.name().to_owned()).and_modify(|held| *held = Some(frozen.clone()));
            all.insert(planned.name().to_owned(), frozen);
        }
        Ok(all)
    }
}

fn definition(plan: &Plan, planned: &Planned) -> u64 {
    let earlier = plan.needed_for(planned.name());
    let nodes = plan.in_order().filter(|other| earlier.contains(other.name())).chain([planned]);
    let settings: Vec<_> = nodes
        .map(|node| (node.name(), &node.node.kind, node.settings_print(), scope_print(&node.frame.scope)))
        .collect();
    fingerprint(settings)
}

fn whole(planned: &Planned, mut rows: Preview) -> Result<Preview, Vec<Diagnostic>> {
    if (rows.table.height() as u64) < rows.total_rows {
        let message = format!("Its {} rows are too large to hold in memory. Thaw it.", grouped(rows.total_rows));
        return Err(vec![planned.node.locate(Diagnostic::error(message))]);
    }
    rows.frozen.insert(planned.name().to_owned());
    rows.fingerprint = fingerprint((rows.fingerprint, "frozen"));
    Ok(rows)
}
