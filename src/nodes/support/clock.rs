//! Shares out a run's time among its nodes, which all work at once on a stream of batches.
//!
//! A thread's time up to a batch that leaves a node is that node's. What the thread does after its last such batch
//! is the work of whatever takes the batch in. These sums are then scaled to the time that the stage really took.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Instant;

#[derive(Clone, Default)]
pub struct Clock(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    settled: HashMap<String, f64>,
    stage_started: Option<Instant>,
    shares: HashMap<String, f64>,
    /// When each thread was last heard of, and the node that it went on to.
    threads: HashMap<ThreadId, (Instant, String)>,
}

impl State {
    fn seconds(&self) -> HashMap<String, f64> {
        let (mut seconds, mut shares) = (self.settled.clone(), self.shares.clone());
        // Threads that ran out of batches earlier have been waiting, not working.
        if let Some((since, node)) = self.threads.values().max_by_key(|(since, _)| *since) {
            *shares.entry(node.clone()).or_default() += since.elapsed().as_secs_f64() * self.threads.len() as f64;
        }
        let elapsed = self.stage_started.map_or(0.0, |started| started.elapsed().as_secs_f64());
        let scale = elapsed / shares.values().sum::<f64>().max(f64::EPSILON);
        shares.into_iter().for_each(|(node, share)| *seconds.entry(node).or_default() += share * scale);
        seconds
    }
}

impl Clock {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does work that is all one node's.
    pub fn time<T>(&self, node: &str, work: impl FnOnce() -> T) -> T {
        self.stage(|| {
            self.begins(node);
            work()
        })
    }

    /// Does work whose nodes report through `begins` and `gives`.
    pub fn stage<T>(&self, work: impl FnOnce() -> T) -> T {
        self.state().stage_started = Some(Instant::now());
        let result = work();
        let mut state = self.state();
        *state = State { settled: state.seconds(), ..State::default() };
        result
    }

    /// This thread turns to a new batch of a source.
    pub fn begins(&self, source: &str) {
        self.lap(None, source);
    }

    /// A batch leaves `node` for `taker`.
    pub fn gives(&self, node: &str, taker: &str) {
        self.lap(Some(node), taker);
    }

    fn lap(&self, worked: Option<&str>, next: &str) {
        let (state, now) = (&mut *self.state(), Instant::now());
        let Some(started) = state.stage_started else { return };
        let last = state.threads.insert(thread::current().id(), (now, next.to_owned()));
        let (since, went_to) = last.unwrap_or_else(|| (started, next.to_owned()));
        *state.shares.entry(worked.map_or(went_to, str::to_owned)).or_default() += (now - since).as_secs_f64();
    }

    /// Each node's time so far.
    pub fn seconds(&self) -> HashMap<String, f64> {
        self.state().seconds()
    }
}
