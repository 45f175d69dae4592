//! One step of a plan while it runs.

use std::sync::Mutex;

use polars::prelude::DataFrame;

use super::{Done, Name, Space, Store, Turn, frames, locked};

/// Makes one batch, on any thread.
pub type Job = Box<dyn FnOnce() -> Done<DataFrame> + Send>;
/// They are drawn one at a time, and then made side by side.
pub type Batches = Box<dyn Iterator<Item = Job> + Send>;

pub fn batches_of(frame: DataFrame) -> Batches {
    Box::new(frames::batches_of(frame).map(|batch| Box::new(|| Ok(batch)) as Job))
}

/// What an operator is started with.
pub struct Setup<'a> {
    pub space: &'a Space,
    /// For an input, a frame without rows that has the columns which its batches will have.
    pub no_rows: &'a dyn Fn(usize) -> DataFrame,
    /// Those of its own columns that anything reads. It need give no others.
    pub wanted: &'a [Name],
}

/// It is given all rows of one input before any of the next, and never an empty batch.
pub trait Operator: Send + Sync {
    /// Is called on several threads at once. Gives the rows that go on.
    fn take(&self, input: usize, batch: DataFrame, turn: &Turn) -> Done<Option<DataFrame>>;

    fn end_input(&mut self, _input: usize) -> Done<()> {
        Ok(())
    }

    /// Gives the rows that go on after all inputs have ended.
    fn finish(self: Box<Self>) -> Done<Option<Batches>> {
        Ok(None)
    }
}

/// An operator with one input, which keeps no rows.
pub struct Passing<F>(pub F);

impl<F: Fn(DataFrame, &Turn) -> Done<Option<DataFrame>> + Send + Sync> Operator for Passing<F> {
    fn take(&self, _: usize, batch: DataFrame, turn: &Turn) -> Done<Option<DataFrame>> {
        self.0(batch, turn)
    }
}

/// An operator that keeps all its rows, and at the end makes others of them.
pub struct Holding<F>(pub Mutex<Store>, pub F);

impl<F: FnOnce(Store) -> Done<Batches> + Send + Sync> Operator for Holding<F> {
    fn take(&self, _: usize, batch: DataFrame, turn: &Turn) -> Done<Option<DataFrame>> {
        turn.wait()?;
        locked(&self.0).push(&batch).map(|()| None)
    }

    fn finish(self: Box<Self>) -> Done<Option<Batches>> {
        let rows = locked(&self.0).take();
        self.1(rows).map(Some)
    }
}
