//! Watches and stops a run or a preview from another thread.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexMap;

use super::commit::Drafts;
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
    owners: Mutex<Vec<Arc<Owner>>>,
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

    /// Starts to count a node's time.
    pub(super) fn owner(&self, node: &str) -> Arc<Owner> {
        let owner = Owner::new(node);
        locked(&self.0.owners).push(owner.clone());
        owner
    }

    /// Each node's time so far.
    pub(super) fn seconds(&self) -> HashMap<String, f64> {
        locked(&self.0.owners).iter().map(|owner| (owner.name.clone(), owner.time().as_secs_f64())).collect()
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
