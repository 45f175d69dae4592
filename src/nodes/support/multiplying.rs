//! Any number of rows for each row, which repeat its columns beside new ones.

use polars::prelude::{IdxCa, IdxSize};

use crate::flow::Done;
use crate::nodes::prelude::*;
use crate::values::{Collector, Scalar};

/// Columns that are filled a row at a time.
pub struct NewRows {
    origins: Vec<IdxSize>,
    columns: Vec<Collector>,
}

impl NewRows {
    pub fn new(kinds: impl IntoIterator<Item = Type>) -> Self {
        Self { origins: Vec::new(), columns: kinds.into_iter().map(|kind| Collector::new(kind, 0)).collect() }
    }

    /// A row that comes of the batch's row `origin`. It is NULL in the columns that `values` does not reach.
    pub fn push<'a>(&mut self, origin: usize, values: impl IntoIterator<Item = Scalar<'a>>) {
        self.origins.push(origin as IdxSize);
        let values = values.into_iter().chain(std::iter::repeat(Scalar::Null));
        self.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(&value));
    }

    pub fn finish(self) -> PolarsResult<Vec<Values>> {
        self.columns.into_iter().map(Collector::finish).collect()
    }
}

/// The rows that `kernel` pushes for the column that it `reads` of each batch. All are named as inside Polars.
pub fn multiplied(
    rows: &Rows,
    reads: PlSmallStr,
    gives: Vec<(PlSmallStr, Type)>,
    kernel: impl Fn(&DataFrame, &mut NewRows) -> Done<()> + Send + Sync + 'static,
) -> Rows {
    let fields = gives.iter().map(|(name, kind)| polars::prelude::Field::new(name.clone(), kind.polars()));
    rows.multiplied(vec![reads], fields.collect(), move |batch| {
        let mut new = NewRows::new(gives.iter().map(|(_, kind)| *kind));
        kernel(&batch, &mut new)?;
        let mut repeated = batch.take(&IdxCa::from_vec(PlSmallStr::EMPTY, std::mem::take(&mut new.origins)))?;
        for (values, (name, _)) in new.finish()?.into_iter().zip(&gives) {
            repeated.with_column(values.into_column(name.clone()))?;
        }
        Ok(repeated)
    })
}

/// Adds these to a schema, and gives their names inside Polars.
pub fn added<'a>(schema: &mut Schema, columns: impl IntoIterator<Item = (&'a str, Type)>) -> Vec<(PlSmallStr, Type)> {
    columns.into_iter().map(|(name, kind)| (physical_name(&schema.add(name, kind)), kind)).collect()
}

/// The columns that are `kept`, and then some others of `rows`, each under a name that is still free.
pub fn beside<'a>(
    rows: &Rows,
    mut kept: Schema,
    others: impl IntoIterator<Item = (PlSmallStr, &'a str, Type)>,
) -> Stream {
    let mut columns = kept.columns();
    columns.extend(
        others.into_iter().map(|(own, name, kind)| plain_column(own).alias(physical_name(&kept.add(name, kind)))),
    );
    Stream { frame: rows.select(columns), schema: kept }
}
