//! The operator for work that goes through the batches in order, and may have more to give at the end.

use std::sync::{Arc, Mutex};

use polars::prelude::{DataFrame, Schema};

use super::operator::Operator;
use super::rows::{Manner, Needs};
use super::{Batches, Done, Rows, Store, Turn, locked};

struct Scanning<F> {
    work: Mutex<F>,
    made: Arc<Mutex<Store>>,
}

impl<F: FnMut(Option<DataFrame>) -> Done<()>> Scanning<F> {
    fn advance(&self, batch: Option<DataFrame>) -> Done<Batches> {
        locked(&self.work)(batch)?;
        Ok(locked(&self.made).take().into_batches())
    }
}

impl<F: FnMut(Option<DataFrame>) -> Done<()> + Send> Operator for Scanning<F> {
    fn take(&self, _: usize, batch: DataFrame, turn: &Turn) -> Done<Option<DataFrame>> {
        turn.wait()?;
        self.advance(Some(batch))?.try_for_each(|job| turn.give(job()?)).map(|()| None)
    }

    fn finish(self: Box<Self>) -> Done<Option<Batches>> {
        self.advance(None).map(Some)
    }
}

impl Rows {
    /// `start` is given a store. What it returns is called with each batch in order and at last with `None`,
    /// and puts any number of rows with the columns of `layout` into that store.
    pub fn scanned<F: FnMut(Option<DataFrame>) -> Done<()> + Send + 'static>(
        &self,
        layout: Schema,
        start: impl Fn(Arc<Mutex<Store>>) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::new(vec![self.clone()], layout, (Manner::Both, Needs::all_of(self)), move |setup| {
            let made = Arc::new(Mutex::new(Store::for_waiting(setup.space)));
            Scanning { work: Mutex::new(start(made.clone())), made }
        })
    }
}
