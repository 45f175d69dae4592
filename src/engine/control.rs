//! Watches and stops a run or a preview from another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;

use super::drafts::Drafts;
use crate::nodes::Counter;
use crate::nodes::support::clock::Clock;
use crate::package::Port;

#[derive(Clone, Default)]
pub struct Control(Arc<Shared>);

#[derive(Default)]
struct Shared {
    stopped: AtomicBool,
    counters: Mutex<IndexMap<Port, Counter>>,
    drafts: Mutex<Drafts>,
    clock: Clock,
}

impl Control {
    /// Ends the work at its next batch, and removes what it has written so far. After this the process
    /// may exit at once. Returns false if it came too late, because the run has committed.
    pub fn stop(&self) -> bool {
        let mut drafts = self.drafts();
        self.0.stopped.store(true, Ordering::Relaxed);
        drafts.abandon()
    }

    pub fn is_stopped(&self) -> bool {
        self.0.stopped.load(Ordering::Relaxed)
    }

    /// The rows that have left each port so far.
    pub fn counts(&self) -> IndexMap<Port, u64> {
        self.counters().iter().map(|(port, counter)| (port.clone(), counter.get())).collect()
    }

    pub(super) fn clock(&self) -> &Clock {
        &self.0.clock
    }

    pub(super) fn counters(&self) -> MutexGuard<'_, IndexMap<Port, Counter>> {
        self.0.counters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn drafts(&self) -> MutexGuard<'_, Drafts> {
        self.0.drafts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
