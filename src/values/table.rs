//! Rows held in memory, with their Flumen types.

use polars::prelude::{DataFrame, PolarsResult};

use super::format::Cells;
use super::{Schema, Values};

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub schema: Schema,
    pub frame: DataFrame,
}

impl Table {
    pub fn height(&self) -> usize {
        self.frame.height()
    }

    /// Each column, ready to be written as text.
    pub fn cells(&self) -> PolarsResult<Vec<Cells>> {
        self.schema.fields().map(|field| Cells::new(&Values::of(&self.frame, field)?)).collect()
    }

    pub fn head(&self, rows: usize) -> Self {
        Self { schema: self.schema.clone(), frame: self.frame.head(Some(rows)) }
    }
}
