//! The rows for one sheet. They are gone through twice, since the widths of its columns come before its cells.

use polars::prelude::DataFrame;

use crate::flow::{Done, Store};
use crate::values::{Schema, Table};

pub struct Content {
    pub schema: Schema,
    store: Store,
    pub height: usize,
    pub bytes: usize,
}

impl Content {
    pub fn new(schema: Schema, store: Store) -> Self {
        Self { schema, store, height: 0, bytes: 0 }
    }

    /// An empty one with the same columns.
    pub fn sibling(&self) -> Self {
        Self::new(self.schema.clone(), self.store.sibling())
    }

    pub fn push(&mut self, rows: &Table) -> Done<()> {
        (self.height, self.bytes) = (self.height + rows.height(), self.bytes + rows.frame.estimated_size());
        self.store.push(&rows.frame)
    }

    pub(super) fn no_rows(&self) -> Table {
        Table { frame: DataFrame::empty_with_schema(&self.schema.polars()), schema: self.schema.clone() }
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = Done<Table>> {
        self.store.batches().map(|load| Ok(Table { frame: load()?, schema: self.schema.clone() }))
    }
}
