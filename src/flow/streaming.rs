//! The operators that work on one batch at a time.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use polars::prelude::*;

use super::operator::{Passing, Setup};
use super::rows::{Manner, Needs};
use super::{Done, Name, Purpose, Rows, Space, Turn, frames, run};
use crate::diagnostic::Diagnostic;
use crate::values::Calc;
use crate::values::format::grouped;

impl Rows {
    fn passing<F: Fn(DataFrame, &Turn) -> Done<Option<DataFrame>> + Send + Sync + 'static>(
        &self,
        layout: impl Into<SchemaRef>,
        needs: Needs,
        start: impl Fn(Setup) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::new(vec![self.clone()], layout, (Manner::Streams, needs), move |setup| Passing(start(setup)))
    }

    /// Only those that are wanted are computed.
    fn computing(&self, layout: Schema, calcs: Vec<Calc>) -> Self {
        let made = calcs.into_iter().filter(|calc| !calc.is_itself());
        let made: PlHashMap<Name, Calc> = made.map(|calc| (calc.name.clone(), calc)).collect();
        let for_each = made.values().map(|calc| (calc.name.clone(), calc.reads())).collect();
        let copies = made.values().filter(|calc| calc.is_column()).map(|calc| calc.name.clone()).collect();
        let made = Arc::new(made);
        self.passing(layout, Needs { for_each, copies, ..Needs::default() }, move |setup| {
            let (made, wanted) = (made.clone(), setup.wanted.to_vec());
            move |batch, _| {
                let each = |name: &Name| {
                    made.get(name).map_or_else(|| batch.column(name).cloned(), |own| own.evaluate(&batch))
                };
                Ok(Some(DataFrame::new(batch.height(), wanted.iter().map(each).collect::<PolarsResult<_>>()?)?))
            }
        })
    }

    pub fn select(&self, calcs: impl IntoIterator<Item = Calc>) -> Self {
        let calcs: Vec<Calc> = calcs.into_iter().collect();
        match calcs.iter().map(|calc| calc.is_itself().then_some(&calc.name)).eq(self.layout().iter_names().map(Some)) {
            true => self.clone(),
            false => self.computing(calcs.iter().map(|calc| calc.field(self.layout())).collect(), calcs),
        }
    }

    /// Each takes the place of any column with its name.
    pub fn with(&self, calcs: impl IntoIterator<Item = Calc>) -> Self {
        let calcs: Vec<Calc> = calcs.into_iter().collect();
        match calcs.is_empty() {
            true => self.clone(),
            false => self.computing(self.layout_with(calcs.iter().map(|calc| calc.field(self.layout()))), calcs),
        }
    }

    /// NULL counts as false.
    pub fn filter(&self, test: Calc) -> Self {
        self.passing(self.layout().clone(), Needs::deciding(Purpose::Filter, test.reads()), move |setup| {
            let (test, wanted) = (test.clone(), setup.wanted.to_vec());
            move |batch, _| {
                Ok(Some(frames::filtered(&frames::picked(&batch, &wanted)?, test.evaluate(&batch)?.bool()?)?))
            }
        })
    }

    /// With a column that counts the rows from 0.
    pub fn numbered(&self, name: impl Into<Name>) -> Self {
        let name = name.into();
        let layout = self.layout_with([Field::new(name.clone(), IDX_DTYPE)]);
        self.passing(layout, Needs::reading(Vec::new(), [name.clone()]), move |_| {
            let (name, next) = (name.clone(), AtomicU64::new(0));
            move |batch, turn| {
                turn.wait()?;
                let first = next.fetch_add(batch.height() as u64, Ordering::Relaxed);
                let end = IdxSize::try_from(first + batch.height() as u64).map_err(|_| {
                    Diagnostic::error(format!(
                        "It has more than {} rows, which is the limit.",
                        grouped(IdxSize::MAX.into())
                    ))
                })?;
                let numbers = IdxCa::from_vec(name.clone(), (first as IdxSize..end).collect());
                Ok(Some(frames::extended(batch, vec![numbers.into_column()])?))
            }
        })
    }

    /// With the columns that `kernel` makes of those that it `reads`. It runs even if none of them is wanted.
    pub fn extended(
        &self,
        reads: Vec<Name>,
        gives: Vec<Field>,
        kernel: impl Fn(&DataFrame, &Turn) -> Done<Vec<Column>> + Send + Sync + 'static,
    ) -> Self {
        let (kernel, needs) = (Arc::new(kernel), Needs::reading(reads, gives.iter().map(|field| field.name.clone())));
        self.passing(
            if gives.is_empty() { self.layout().clone() } else { self.layout_with(gives).into() },
            needs,
            move |_| {
                let kernel = kernel.clone();
                move |batch, turn| {
                    let new = kernel(&batch, turn)?;
                    Ok(Some(if new.is_empty() { batch } else { frames::extended(batch, new)? }))
                }
            },
        )
    }

    /// The same rows. `look` is shown some columns of each batch.
    pub fn observed(
        &self,
        calcs: Vec<Calc>,
        look: impl Fn(DataFrame, &Turn) -> Done<()> + Send + Sync + 'static,
    ) -> Self {
        self.extended(calcs.iter().flat_map(Calc::reads).collect(), Vec::new(), move |batch, turn| {
            look(DataFrame::new(batch.height(), Calc::evaluate_all(&calcs, batch)?)?, turn).map(|()| Vec::new())
        })
    }

    /// Any number of rows for each batch, with the columns of `layout`.
    pub fn reshaped(
        &self,
        layout: Schema,
        kernel: impl Fn(DataFrame) -> PolarsResult<DataFrame> + Send + Sync + 'static,
    ) -> Self {
        self.reshaped_or_failing(layout, move |batch| Ok(kernel(batch)?))
    }

    /// As `reshaped`, for a kernel that has messages of its own.
    pub fn reshaped_or_failing(
        &self,
        layout: Schema,
        kernel: impl Fn(DataFrame) -> Done<DataFrame> + Send + Sync + 'static,
    ) -> Self {
        self.remade(layout, Needs::all_of(self), kernel)
    }

    /// As `reshaped_or_failing`, for a kernel that repeats each row any number of times, as the columns that it `reads`
    /// decide, and sets those that it `gives` beside them.
    pub fn multiplied(
        &self,
        reads: Vec<Name>,
        gives: Vec<Field>,
        kernel: impl Fn(DataFrame) -> Done<DataFrame> + Send + Sync + 'static,
    ) -> Self {
        let for_each = gives.iter().map(|field| (field.name.clone(), reads.clone())).collect();
        let needs = Needs { always: self.names(), for_each, ..Needs::deciding(Purpose::Filter, reads) };
        self.remade(self.layout_with(gives), needs, kernel)
    }

    fn remade(
        &self,
        layout: Schema,
        needs: Needs,
        kernel: impl Fn(DataFrame) -> Done<DataFrame> + Send + Sync + 'static,
    ) -> Self {
        let kernel = Arc::new(kernel);
        self.passing(layout, needs, move |_| {
            let kernel = kernel.clone();
            move |batch, _| Ok(Some(kernel(batch)?))
        })
    }

    /// Hands every batch to `take`, with all its columns. No rows go on.
    pub fn ending_in(&self, take: impl Fn(DataFrame, &Turn) -> Done<()> + Send + Sync + 'static) -> Self {
        let take = Arc::new(take);
        self.passing(Schema::default(), Needs::reading(self.names(), []), move |_| {
            let take = take.clone();
            move |batch, turn| take(batch, turn).map(|()| None)
        })
    }

    /// Computes all rows here and now, and gives each batch in order to `take`, on this thread.
    pub fn for_each_batch(&self, space: &Space, take: impl FnMut(DataFrame) -> Done<()>) -> Done<()> {
        let (batches, inbox) = mpsc::sync_channel(1);
        let end = self.ending_in(move |batch, turn| {
            turn.wait().and_then(|()| batches.send(batch).map_err(|_| Diagnostic::error("An earlier row has failed.")))
        });
        std::thread::scope(|scope| {
            let flow = scope.spawn(move || run(&[end], space));
            inbox.into_iter().try_for_each(take)?;
            flow.join().unwrap_or_else(|_| Err(Diagnostic::internal("a thread has failed")))
        })
    }
}
