//! Rows into a Parquet or an Arrow file.

use std::io::{BufWriter, Write};
use std::sync::Arc;

use polars::io::parquet::write::BatchedWriter;
use polars::prelude::*;
use polars_arrow::io::ipc::write::{FileWriter, WriteOptions};
use polars_parquet::write::{KeyValue, schema_to_metadata_key};

use super::to_arrow::{series, stored_type};
use super::{FORMAT, Footer, KEY};
use crate::flow::{Store, locked, rows_per_batch};
use crate::formats::stored_type::StoredColumn;
use crate::formats::{Encoder, Outlet, Trouble};
use crate::values::{Table, Type, calendar};

enum Writer {
    Parquet(Box<BatchedWriter<BufWriter<Outlet>>>),
    Arrow(Box<FileWriter<BufWriter<Outlet>>>),
}

struct Columns {
    writer: Writer,
    footer: Footer,
    /// Rows wait until they make a row group of a useful size.
    waiting: Store,
    schema: Schema,
    rows: u64,
}

pub fn begin(
    outlet: Outlet,
    columns: &crate::values::Schema,
    is_arrow: bool,
    waiting: Store,
) -> Result<Box<dyn Encoder>, Trouble> {
    let schema: Schema =
        columns.fields().map(|field| Field::new(field.name.as_str().into(), stored_type(field.kind))).collect();
    let out = BufWriter::new(outlet);
    let writer = match is_arrow {
        // The oldest kinds of array are those that every reader knows.
        true => Writer::Arrow(
            FileWriter::try_new(
                out,
                Arc::new(schema.to_arrow(CompatLevel::oldest())),
                None,
                WriteOptions { compression: None },
            )?
            .into(),
        ),
        false => Writer::Parquet(ParquetWriter::new(out).batched(&schema)?.into()),
    };
    let footer =
        Footer { format: FORMAT, columns: columns.fields().map(StoredColumn::of).collect(), ..Footer::default() };
    Ok(Box::new(Columns { writer, footer, waiting, schema, rows: 0 }))
}

impl Columns {
    fn flush(&mut self) -> Result<(), Trouble> {
        let Some(rows) = self.waiting.take_all()? else { return Ok(()) };
        Ok(match &mut self.writer {
            Writer::Parquet(writer) => writer.write_batch(&rows),
            Writer::Arrow(writer) => {
                rows.iter_chunks(CompatLevel::oldest(), false).try_for_each(|batch| writer.write(&batch, None))
            }
        }?)
    }
}

impl Encoder for Columns {
    fn write(&mut self, rows: &Table) -> Result<(), Trouble> {
        let mut columns = Vec::new();
        for field in rows.schema.fields() {
            let values = rows.values(field)?;
            if let Type::DatetimeOffset(_) = field.kind {
                let runs = self.footer.offsets.entry(field.name.clone()).or_default();
                for (packed, end) in values.digits()?.iter().zip(self.rows + 1..) {
                    match (runs.last_mut(), packed.map(|packed| calendar::unpack_offset(packed).1)) {
                        (Some(last), minutes) if minutes.is_none_or(|minutes| minutes == last.1) => last.0 = end,
                        (_, minutes) => runs.push((end, minutes.unwrap_or(0))),
                    }
                }
            }
            columns.push(series(&values)?.with_name(field.name.as_str().into()).into_column());
        }
        self.rows += rows.height() as u64;
        self.waiting.push(&DataFrame::new(rows.height(), columns)?)?;
        if self.waiting.rows() >= 3 * rows_per_batch() {
            self.flush()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<(), Trouble> {
        self.flush()?;
        let entry = serde_json::to_string(&self.footer).map_err(std::io::Error::from)?;
        match self.writer {
            Writer::Parquet(writer) => {
                let mut writer = locked(writer.get_writer());
                let entries = vec![
                    schema_to_metadata_key(&self.schema.to_arrow(CompatLevel::oldest())),
                    KeyValue { key: KEY.to_owned(), value: Some(entry) },
                ];
                // This flushes, too.
                writer.end(Some(entries))?;
            }
            Writer::Arrow(mut writer) => {
                writer.set_custom_metadata(vec![(KEY.to_owned(), entry)]);
                writer.finish()?;
                writer.into_inner().flush()?;
            }
        }
        Ok(())
    }
}
