//! Rows held in memory, with their Flumen types.

use polars::prelude::{DataFrame, PolarsResult};

use super::format::Cells;
use super::{Field, Schema, Values, physical_name};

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

    pub fn values(&self, field: &Field) -> PolarsResult<Values> {
        Values::of(&self.frame, field)
    }

    /// `columns` are in the order of the schema, and there is at least one.
    pub fn of_columns(schema: Schema, columns: Vec<Values>) -> PolarsResult<Self> {
        let named = schema.names().zip(columns).map(|(name, values)| values.into_column(physical_name(name)));
        Ok(Self { frame: DataFrame::new_infer_height(named.collect())?, schema })
    }

    /// Adds a column, as `name_2` if the name is taken.
    pub fn add(&mut self, name: &str, values: Values) -> PolarsResult<()> {
        let name = self.schema.add(name, values.kind);
        self.frame.with_column(values.into_column(physical_name(&name))).map(drop)
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        Self { schema: self.schema.clone(), frame: self.frame.slice(start as i64, rows) }
    }

    pub fn head(&self, rows: usize) -> Self {
        Self { schema: self.schema.clone(), frame: self.frame.head(Some(rows)) }
    }
}
