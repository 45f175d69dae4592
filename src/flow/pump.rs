//! Carries the batches of one source through the operators after it, each batch on one thread.
//!
//! A batch visits the operators in the order of their numbers, so one number says how far it has come.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use polars::prelude::DataFrame;

use super::graph::{Entry, Step};
use super::{Batches, Done, Job, Space, guarded, locked, threads};
use crate::diagnostic::Diagnostic;

const STACK_BYTES: usize = 64 << 20;

struct Pump<'a> {
    steps: &'a [Step],
    source: usize,
    entries: &'a [Entry],
    space: &'a Space,
    threads: u32,
    /// With the number of the next.
    batches: Mutex<(u64, Batches)>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// For each batch under way, the first operator that it has yet to leave.
    progress: BTreeMap<u64, usize>,
    /// That of the earliest batch. The batches before it go on, since one of them could fail too.
    failure: Option<(u64, Diagnostic)>,
    waiting: usize,
}

impl State {
    fn is_pointless(&self, batch: u64) -> bool {
        self.failure.as_ref().is_some_and(|(failed, _)| *failed < batch)
    }
}

/// One batch at one operator.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pump: &'a Pump<'a>,
    batch: u64,
    step: usize,
    /// The first operator that has yet to give more rows of this batch.
    floor: usize,
    last_lap: &'a Cell<Instant>,
}

impl Turn<'_> {
    /// Returns once all earlier batches have left this operator.
    pub fn wait(&self) -> Done<()> {
        let mut state = locked(&self.pump.state);
        while state.progress.range(..self.batch).any(|(_, step)| *step <= self.step) {
            state.waiting += 1;
            state = self.pump.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
        if state.is_pointless(self.batch) { Err(Diagnostic::error("An earlier row has failed.")) } else { Ok(()) }
    }

    /// Sends rows on at once, for an operator that makes too many of one batch to return them together.
    pub(super) fn give(&self, rows: DataFrame) -> Done<()> {
        self.lap();
        let turn = Self { floor: self.floor.min(self.step), ..*self };
        stacker::maybe_grow(1 << 20, 8 << 20, || turn.carry(&self.pump.steps[self.step].takers, rows))
    }

    fn lap(&self) {
        let now = Instant::now();
        self.pump.steps[self.step].add_time((now - self.last_lap.replace(now)) / self.pump.threads);
    }

    fn work<T>(&self, work: impl FnOnce() -> Done<T>) -> Done<T> {
        let result = guarded(work);
        self.lap();
        result.map_err(|problem| self.pump.steps[self.step].blame(problem))
    }

    fn carry(&self, entries: &[Entry], rows: DataFrame) -> Done<()> {
        let mut open = BTreeMap::new();
        let mut next = Some((entries, rows));
        loop {
            if let Some((entries, rows)) = next.filter(|(_, rows)| rows.height() > 0) {
                open.extend(entries.iter().map(|entry| (*entry, rows.clone())));
            }
            let Some(((step, input), rows)) = open.pop_first() else { return Ok(()) };
            self.pump.space.check_stop()?;
            self.pump.change(|state| state.progress.insert(self.batch, step.min(self.floor)));
            let (turn, own) = (Self { step, ..*self }, &self.pump.steps[step]);
            let given = turn.work(|| own.take(input, &rows, &turn))?;
            next = given.map(|rows| (&own.takers[..], rows));
        }
    }
}

impl Pump<'_> {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) {
        let mut state = locked(&self.state);
        change(&mut state);
        if state.waiting > 0 {
            self.changed.notify_all();
        }
    }

    fn next(&self) -> Option<(u64, Job)> {
        let (next, batches) = &mut *locked(&self.batches);
        if locked(&self.state).failure.is_some() {
            return None;
        }
        let job = guarded(|| self.space.check_stop().map(|()| batches.next()))
            .unwrap_or_else(|problem| Some(Box::new(|| Err(problem))))?;
        locked(&self.state).progress.insert(*next, 0);
        Some((std::mem::replace(next, *next + 1), job))
    }

    fn work(&self) {
        let last_lap = Cell::new(Instant::now());
        while let Some((batch, job)) = self.next() {
            let turn = Turn { pump: self, batch, step: self.source, floor: usize::MAX, last_lap: &last_lap };
            let result = turn.work(job).and_then(|rows| turn.carry(self.entries, rows));
            self.change(|state| {
                state.progress.remove(&batch);
                if let Some(problem) = result.err().filter(|_| !state.is_pointless(batch)) {
                    state.failure = Some((batch, problem));
                }
            });
        }
    }
}

/// Fails with the failure that comes first in the order of the rows.
pub fn pump(steps: &[Step], source: usize, entries: &[Entry], mut batches: Batches, space: &Space) -> Done<()> {
    let first: Vec<Job> = batches.by_ref().take(threads()).collect();
    let (threads, batches) = (first.len().max(1) as u32, Box::new(first.into_iter().chain(batches)));
    let (state, changed) = Default::default();
    let pump = Pump { steps, source, entries, space, threads, batches: Mutex::new((0, batches)), state, changed };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // If the system has no thread to spare, the others do its share.
            drop(std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || pump.work()));
        }
        pump.work();
    });
    locked(&pump.state).failure.take().map_or(Ok(()), |(_, problem)| Err(problem))
}
