//! The operators that have all rows in memory at once, whatever the budget.

use std::sync::{Arc, Mutex};

use polars::prelude::*;

use super::operator::batches_of;
use super::rows::Needs;
use super::{Batches, Done, Job, Name, Rows, Space, Store, frames, locked, run};

impl Rows {
    /// As `extended`, for a kernel that needs all rows. Only the columns that it reads are in memory for that.
    pub fn extended_at_once(
        &self,
        reads: Vec<Name>,
        gives: Vec<Field>,
        kernel: impl Fn(&DataFrame) -> Done<Vec<Column>> + Send + Sync + 'static,
    ) -> Self {
        let reads = Vec::from_iter(PlIndexSet::from_iter(reads));
        let needs = Needs::reading(reads.clone(), gives.iter().map(|field| field.name.clone()));
        let (kernel, no_rows) = (Arc::new(kernel), frames::empty(self.layout(), &reads));
        self.holding(Store::for_work, needs, self.layout_with(gives), move |_| {
            let (kernel, no_rows) = (kernel.clone(), no_rows.clone());
            move |rows| {
                let reads = no_rows.get_column_names_owned();
                let read = rows.stretches().map(|stretch| Ok(frames::picked(&stretch.load()?, &reads)?));
                let all = frames::stacked(std::iter::once(Ok(no_rows)).chain(read).collect::<Done<_>>()?)?;
                let (new, mut start) = (DataFrame::new(all.height(), kernel(&all)?)?, 0);
                let beside = move |stretch: super::store::Stretch| {
                    let own = new.slice(start as i64, stretch.rows());
                    start += own.height();
                    Box::new(|| Ok(frames::extended(stretch.load()?, own.into_columns())?)) as Job
                };
                Ok(Box::new(rows.into_stretches().map(beside)) as Batches)
            }
        })
    }

    /// As `reshaped`, for a kernel that needs all rows.
    pub fn reshaped_at_once(
        &self,
        layout: Schema,
        kernel: impl Fn(DataFrame) -> Done<DataFrame> + Send + Sync + 'static,
    ) -> Self {
        let kernel = Arc::new(kernel);
        self.holding(Store::for_work, Needs::all_of(self), layout, move |setup| {
            let kernel = kernel.clone();
            let no_rows = (setup.no_rows)(0);
            move |rows| Ok(batches_of(kernel(rows.whole(&no_rows)?.0)?))
        })
    }

    /// Gives a plan to run, and what then gives all of these rows.
    pub fn gathered(&self) -> (Self, impl FnOnce() -> PolarsResult<DataFrame> + use<>) {
        let all = Arc::new(Mutex::new(vec![DataFrame::empty_with_schema(self.layout())]));
        let so_far = all.clone();
        let end = self.ending_in(move |batch, turn| turn.wait().map(|()| locked(&so_far).push(batch)));
        (end, move || frames::stacked(std::mem::take(&mut locked(&all))))
    }

    /// Computes all rows, here and now.
    pub fn collect(&self, space: &Space) -> Done<DataFrame> {
        let (end, all) = self.gathered();
        run(&[end], space)?;
        Ok(all()?)
    }
}
