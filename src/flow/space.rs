//! What a run may use: memory for the rows that it holds, and time until it is stopped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::Done;
use crate::diagnostic::Diagnostic;

pub const DEFAULT_BUDGET: usize = 1 << 30;
pub const LEAST_BUDGET: usize = 16 << 20;

/// Half of the budget is for rows that wait. The other half is for the one operator at a time that works on all of its.
#[derive(Clone)]
pub struct Space(Arc<Shared>);

struct Shared {
    budget: usize,
    held: AtomicUsize,
    spilled: AtomicUsize,
    stopped: AtomicBool,
}

impl Default for Space {
    fn default() -> Self {
        Self::new(DEFAULT_BUDGET)
    }
}

impl Space {
    pub fn new(budget: usize) -> Self {
        let (held, spilled, stopped) = Default::default();
        Self(Arc::new(Shared { budget, held, spilled, stopped }))
    }

    pub fn stop(&self) {
        self.0.stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.0.stopped.load(Ordering::Relaxed)
    }

    pub fn check_stop(&self) -> Done<()> {
        if self.is_stopped() { Err(Diagnostic::error("It was stopped.")) } else { Ok(()) }
    }

    /// How much has gone to temporary files so far.
    pub fn bytes_spilled(&self) -> usize {
        self.0.spilled.load(Ordering::Relaxed)
    }

    pub(super) fn note_spill(&self, bytes: usize) {
        self.0.spilled.fetch_add(bytes, Ordering::Relaxed);
    }

    /// How much to load at once of what did not fit. Two are worked on at a time, and each then takes twice as much.
    pub(super) fn portion(&self) -> usize {
        (self.0.budget / 8).max(1)
    }

    pub(super) fn claim(&self) -> Claim {
        self.claim_up_to(usize::MAX)
    }

    pub(super) fn claim_up_to(&self, most: usize) -> Claim {
        Claim { space: self.clone(), bytes: 0, together: Arc::default(), most }
    }
}

/// A part of the budget, until it is dropped.
pub struct Claim {
    space: Space,
    bytes: usize,
    /// What it and its siblings have, and may have.
    together: Arc<AtomicUsize>,
    most: usize,
}

impl Claim {
    /// An empty one that shares its limit.
    pub fn sibling(&self) -> Self {
        Self { space: self.space.clone(), bytes: 0, together: self.together.clone(), most: self.most }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Returns whether there was room. If not, it stays as it was.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let Shared { budget, held, .. } = &*self.space.0;
        let grown = |held: usize| Some(held + bytes).filter(|held| *held <= budget / 2 || bytes == 0);
        let has_room = self.together.load(Ordering::Relaxed) + bytes <= self.most
            && held.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown).is_ok();
        if has_room {
            self.together.fetch_add(bytes, Ordering::Relaxed);
            self.bytes += bytes;
        }
        has_room
    }

    pub fn shrink(&mut self, bytes: usize) {
        self.space.0.held.fetch_sub(bytes, Ordering::Relaxed);
        self.together.fetch_sub(bytes, Ordering::Relaxed);
        self.bytes -= bytes;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shrink(self.bytes);
    }
}
