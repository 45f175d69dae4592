//! A lookup's reference, kept in a Parquet file. An entry in its footer holds what Parquet cannot say.

use std::fs::File;
use std::path::Path;

use polars::prelude::*;
use serde::{Deserialize, Serialize};

use super::Stamp;
use super::stored_type::StoredColumn;
use crate::paths::explain;
use crate::values::{Field, Schema, Table, physical_name};

const FORMAT: u32 = 1;
const KEY: &str = "flumen.cache";

#[derive(Serialize, Deserialize)]
pub struct Footer {
    format: u32,
    /// A digest of the nodes that made the rows, if a lookup wrote them for itself.
    pub definition: Option<String>,
    pub written: String,
    columns: Vec<StoredColumn>,
}

pub fn write(table: &Table, definition: Option<String>, file: &File) -> std::io::Result<()> {
    let written = chrono::Local::now().format("%Y-%m-%d %H:%M").to_string();
    let footer =
        Footer { format: FORMAT, definition, written, columns: table.schema.fields().map(StoredColumn::of).collect() };
    let entry = KeyValueMetadata::from_static(vec![(KEY.to_owned(), serde_json::to_string(&footer)?)]);
    let columns = table.schema.fields().map(|field| Ok(table.values(field)?.into_column(field.name.as_str().into())));
    let written = columns.collect::<PolarsResult<_>>().and_then(|columns| {
        let mut rows = DataFrame::new(table.height(), columns)?;
        ParquetWriter::new(file).with_key_value_metadata(Some(entry)).finish(&mut rows)
    });
    written.map_err(|error| super::encoder::system_error(&error).unwrap_or_else(|| std::io::Error::other(error)))?;
    file.sync_all()
}

pub struct Cache {
    pub footer: Footer,
    reader: ParquetReader<File>,
}

const NO_CACHE: &str = "it is not a cache that Flumen wrote";

impl Cache {
    /// Reads only the footer. The error is a reason.
    pub fn open(path: &Path) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let file = Stamp::of(path).and_then(|_| File::open(path)).map_err(|error| explain(&error))?;
        let mut reader = ParquetReader::new(file);
        let entries = reader.get_metadata().map_err(|_| NO_CACHE)?.key_value_metadata();
        let entry = entries.iter().flatten().find(|entry| entry.key == KEY).and_then(|entry| entry.value.clone());
        let entry = entry.ok_or(NO_CACHE)?;
        match serde_json::from_str::<Version>(&entry).map_err(|_| NO_CACHE)?.format {
            FORMAT => Ok(Self { footer: serde_json::from_str(&entry).map_err(|_| NO_CACHE)?, reader }),
            other => Err(format!("it has cache format {other}, from a newer Flumen")),
        }
    }

    pub fn schema(&self) -> Result<Schema, String> {
        self.footer.columns.iter().map(StoredColumn::field).collect()
    }

    pub fn rows(self) -> Result<Table, String> {
        const DAMAGED: &str = "it is damaged. Delete it, and run the package that writes it";
        let (schema, stored) = (self.schema()?, self.reader.finish().map_err(|_| DAMAGED)?);
        let column = |field: &Field| {
            let column = stored.column(&field.name).ok().filter(|column| *column.dtype() == field.kind.polars())?;
            Some(column.clone().with_name(physical_name(&field.name)))
        };
        let columns = schema.fields().map(column).collect::<Option<_>>().ok_or(DAMAGED)?;
        Ok(Table { frame: DataFrame::new(stored.height(), columns).map_err(|_| DAMAGED)?, schema })
    }
}
