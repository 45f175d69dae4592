//! Finds the first failure in input order, though batches arrive in any order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use polars::prelude::{PolarsError, PolarsResult};

use crate::package::Diagnostic;

#[derive(Default)]
pub struct Watch(Mutex<State>);

#[derive(Default)]
struct State {
    /// Everything before this position has been seen.
    seen: u64,
    /// Batches that were seen early, as start and end.
    ahead: BTreeMap<u64, u64>,
    first: Option<(u64, Diagnostic)>,
}

/// Ends a Polars query. The reason is kept elsewhere, in words of our own.
pub fn halt() -> PolarsError {
    PolarsError::ComputeError("halted".into())
}

impl Watch {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records a batch. Halts once there is a failure that no batch still to come can precede.
    pub fn saw(&self, batch: Range<u64>, failure: Option<Diagnostic>) -> PolarsResult<()> {
        let state = &mut *self.state();
        if let Some(failure) = failure.filter(|_| state.first.as_ref().is_none_or(|(at, _)| batch.start < *at)) {
            state.first = Some((batch.start, failure));
        }
        if !batch.is_empty() {
            state.ahead.insert(batch.start, batch.end);
        }
        while let Some(end) = state.ahead.remove(&state.seen) {
            state.seen = end;
        }
        if state.first.as_ref().is_some_and(|(at, _)| *at <= state.seen) { Err(halt()) } else { Ok(()) }
    }

    /// A failure that is not about a row, and so waits for nothing.
    pub fn fail(&self, failure: Diagnostic) -> PolarsError {
        self.state().first = Some((0, failure));
        halt()
    }

    /// The failure, if it is known to be the first.
    pub fn failure(&self) -> Option<Diagnostic> {
        let state = self.state();
        state.first.as_ref().filter(|(at, _)| *at <= state.seen).map(|(_, failure)| failure.clone())
    }
}
