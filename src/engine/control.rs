//! Watches and stops a run or a preview from another thread.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexMap;

use super::commit::{Drafts, Written};
use crate::database::Link;
use crate::flow::{Owner, Space, locked};
use crate::nodes::Counter;
use crate::package::Port;

#[derive(Clone, Default)]
pub struct Control(Arc<Shared>);

#[derive(Default)]
struct Shared {
    space: Space,
    counters: Mutex<IndexMap<Port, Counter>>,
    owners: Mutex<HashMap<String, Arc<Owner>>>,
    passes: Mutex<HashMap<String, u64>>,
    /// The files that have been put in place.
    written: Mutex<Vec<Written>>,
    drafts: Mutex<Drafts>,
    /// The connections that it may change.
    links: Mutex<Vec<Arc<Link>>>,
}

impl Control {
    /// For work that may hold so many bytes of rows in memory.
    pub fn with_budget(bytes: usize) -> Self {
        Self(Arc::new(Shared { space: Space::new(bytes), ..Shared::default() }))
    }

    /// Ends the work at its next batch, and removes what it has written so far. After this the process
    /// may exit at once. Returns false if it came too late, because the run has committed.
    pub fn stop(&self) -> bool {
        self.0.space.stop();
        self.drafts().abandon()
    }

    pub fn is_stopped(&self) -> bool {
        self.0.space.is_stopped()
    }

    /// The rows that have left each port so far.
    pub fn counts(&self) -> IndexMap<Port, u64> {
        self.counters().iter().map(|(port, counter)| (port.clone(), counter.get())).collect()
    }

    pub(super) fn space(&self) -> &Space {
        &self.0.space
    }

    /// What counts a node's time.
    pub(super) fn owner(&self, node: &str) -> Arc<Owner> {
        locked(&self.0.owners).entry(node.to_owned()).or_insert_with(|| Owner::new(node)).clone()
    }

    /// For nodes that start again, as in a second preview.
    pub(super) fn forget_counts(&self, nodes: &HashSet<&str>) {
        self.counters().retain(|port, _| !nodes.contains(&*port.node));
        self.passes().retain(|node, _| !nodes.contains(&**node));
    }

    /// How many each loop has finished.
    pub(super) fn passes(&self) -> MutexGuard<'_, HashMap<String, u64>> {
        locked(&self.0.passes)
    }

    pub(super) fn written(&self) -> MutexGuard<'_, Vec<Written>> {
        locked(&self.0.written)
    }

    /// Each node's time so far.
    pub(super) fn seconds(&self) -> HashMap<String, f64> {
        locked(&self.0.owners).values().map(|owner| (owner.name.clone(), owner.time().as_secs_f64())).collect()
    }

    pub(super) fn counters(&self) -> MutexGuard<'_, IndexMap<Port, Counter>> {
        locked(&self.0.counters)
    }

    pub(super) fn links(&self) -> MutexGuard<'_, Vec<Arc<Link>>> {
        locked(&self.0.links)
    }

    pub(super) fn drafts(&self) -> MutexGuard<'_, Drafts> {
        locked(&self.0.drafts)
    }
}
