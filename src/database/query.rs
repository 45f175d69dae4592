//! Fetching the rows of a query.

use polars::prelude::{DataFrame, PolarsResult};

use super::{Column, Dialect, Driver, Failure, Gatherer, Shape, Tried, Value, faults_in, sql};
use crate::flow::rows_per_batch;
use crate::values::format::Cells;
use crate::values::{Field, Scalar, Table, Type, Values, physical_name};

#[derive(Clone)]
pub struct Described {
    /// What to run, so that the driver can read every column.
    pub sql: String,
    pub columns: Vec<Column>,
}

impl Described {
    /// For PostgreSQL, with some of the columns cast to text.
    pub(super) fn casting(sql: &str, columns: Vec<Column>, is_cast: impl Fn(usize) -> bool) -> Self {
        if !(0..columns.len()).any(&is_cast) {
            return Self { sql: sql.to_owned(), columns };
        }
        let list = |each: &dyn Fn(usize) -> String| (0..columns.len()).map(each).collect::<Vec<_>>().join(", ");
        let names = list(&|at| format!("c{at}"));
        let cast = list(&|at| match columns[at].kind() {
            _ if !is_cast(at) => format!("c{at}"),
            None if columns[at].declared == "money" => format!("c{at}::numeric"),
            Some(Type::DatetimeOffset(_)) => format!("(c{at} at time zone 'UTC')::text || '+00:00'"),
            _ => format!("c{at}::text"),
        });
        Self { sql: format!("with flumen_query({names}) as (\n{sql}\n) select {cast} from flumen_query"), columns }
    }
}

pub fn text_value(text: &str) -> PolarsResult<Cells> {
    Cells::new(&Scalar::from(text).column(Type::TEXT)?)
}

/// Each column's first row.
pub fn first_value(columns: &[Cells]) -> Vec<Value<'_>> {
    columns.iter().map(|cells| (cells, 0)).collect()
}

impl dyn Driver + '_ {
    /// Gives the number of rows that it changed. The server is asked for no more rows than the gatherer wants.
    pub fn fetch(&mut self, sql: &str, values: &[Value], rows: &mut Gatherer) -> Tried<u64> {
        let dialect = self.dialect();
        let needs_cursor = dialect == Dialect::Postgres && (rows.most < usize::MAX || self.buffers_results());
        if !needs_cursor || !sql::is_query(sql, dialect) {
            let changed = self.run(sql, values, Some(rows))?;
            return rows.flush().map(|()| changed);
        }
        self.run(&format!("declare flumen_rows no scroll cursor for {sql}"), values, None)?;
        let mut asked = 0;
        while rows.rows == asked && asked < rows.most {
            let count = rows_per_batch().min(rows.most - asked);
            self.run(&format!("fetch {count} from flumen_rows"), &[], Some(rows))?;
            asked += count;
        }
        self.execute("close flumen_rows")?;
        rows.flush().map(|()| 0)
    }

    /// Runs any statement, and gives the rows that it changed and at most so many of its own.
    pub fn fetch_table(&mut self, described: &Described, values: &[Value], most: usize) -> Tried<(u64, Table)> {
        self.fetch_as(described, Shape::new(&described.columns, |_| None), values, most)
    }

    pub fn fetch_as(
        &mut self,
        described: &Described,
        mut shape: Shape,
        values: &[Value],
        most: usize,
    ) -> Tried<(u64, Table)> {
        let mut frame = DataFrame::empty_with_schema(&shape.layout());
        let mut take = |batch: DataFrame| Ok(frame.vstack_mut_owned(batch).map(drop)?);
        let mut gatherer = Gatherer::new(&mut shape, &mut take);
        gatherer.most = most;
        let changed = self.fetch(&described.sql, values, &mut gatherer)?;
        if let Some((_, at, fault)) = faults_in(&frame)?.first() {
            return Err(Failure::of_row(format!(
                "In the column \"{}\", {}",
                described.columns[*at].name, fault.message
            )));
        }
        let mut schema = shape.schema.clone();
        for (name, kind) in shape.verdicts().filter_map(|(name, kind)| Some((name, kind?))) {
            let texts = Values::new(frame.column(&physical_name(name))?, Type::TEXT);
            frame.with_column(Shape::settled(&texts, kind)?.into_column(physical_name(name)))?;
            schema.set(Field::new(name, kind));
        }
        let mut frame = frame.select(schema.names().map(physical_name))?;
        frame.rechunk_mut();
        Ok((changed, Table { frame, schema }))
    }

    /// All rows of one of Flumen's own queries, as text. NULL is empty.
    pub fn texts(&mut self, sql: &str, values: &[&str]) -> Tried<Vec<Vec<String>>> {
        let cells: Vec<Cells> = values.iter().map(|text| text_value(text)).collect::<PolarsResult<_>>()?;
        let described = self.describe(sql, &first_value(&cells))?;
        let (_, table) = self.fetch_table(&described, &first_value(&cells), usize::MAX)?;
        let columns = table.cells()?;
        let row = |row| columns.iter().map(|cells| cells.text(row).unwrap_or_default()).collect();
        Ok((0..table.height()).map(row).collect())
    }
}
