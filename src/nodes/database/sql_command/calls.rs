//! Runs the statement for each row of a batch, and sets its results beside the rows.

use polars::prelude::{IdxCa, IdxSize};

use super::SqlCommand;
use crate::database::sql::{self, Part};
use crate::database::{
    Cause, Described, Dialect, Driver, FAULT, Failure, Gatherer, Shape, Tried, Value, faults_in, with_savepoint,
};
use crate::nodes::prelude::*;
use crate::values::Table;
use crate::values::format::Cells;

pub const REASON: &str = "#reason";
pub const CHANGED: &str = "#changed";

/// The name of a result's column while it stands beside the input's.
pub fn beside(name: &str) -> String {
    format!("\0{name}")
}

/// A statement's parts, with the position of each column that they read.
pub struct Template {
    pub parts: Vec<(Part, Option<usize>)>,
    pub dialect: Dialect,
}

impl Template {
    fn values<'a>(&self, columns: &'a [Cells], row: usize) -> Vec<Value<'a>> {
        self.parts
            .iter()
            .filter(|(part, _)| matches!(part, Part::Value(_)))
            .filter_map(|(_, at)| Some((&columns[(*at)?], row)))
            .collect()
    }

    fn sql(&self, columns: &[Cells], row: usize) -> Tried<String> {
        let text = |(part, at): &(Part, Option<usize>)| match part {
            Part::Sql(text) => Ok(text.clone()),
            Part::Value(_) => Ok(" ? ".to_owned()),
            Part::Name(name) => {
                match at.and_then(|at| columns[at].text(row)).filter(|text| !text.is_empty() && !text.contains('\0')) {
                    Some(text) => Ok(self.dialect.quote(&text)),
                    None => Err(Failure::of_row(format!("\"{name}\" holds no name"))),
                }
            }
        };
        self.parts.iter().map(text).collect()
    }

    pub fn has_names(&self) -> bool {
        self.parts.iter().any(|(part, _)| matches!(part, Part::Name(_)))
    }
}

/// The work on the rows of one node.
pub struct Calls<'a> {
    pub node: &'a SqlCommand,
    pub template: Template,
    /// `false` in a preview that would have to write.
    pub runs: bool,
    /// The last statement that was described, and what came of that.
    pub last: Option<(String, Described)>,
    pub shape: Shape,
    pub has_failed: bool,
}

impl Calls<'_> {
    pub fn described(&mut self, driver: &mut dyn Driver, columns: &[Cells], row: usize) -> Tried<&Described> {
        let sql = self.template.sql(columns, row)?;
        let known = self.last.take().filter(|(known, _)| *known == sql);
        let known = known
            .map_or_else(|| driver.describe(&sql, &self.template.values(columns, row)).map(|own| (sql, own)), Ok)?;
        Ok(&self.last.insert(known).1)
    }

    /// A name that the data gives can be wrong in one row, as a value can.
    pub fn blaming_row<T>(&self, result: Tried<T>) -> Tried<T> {
        result.map_err(|failure| match failure.cause {
            Cause::Statement if self.template.has_names() => Failure::of_row(failure.message),
            _ => failure,
        })
    }

    fn call(&mut self, driver: &mut dyn Driver, columns: &[Cells], row: usize, out: &mut Gatherer) -> Tried<u64> {
        let (before, values, most) =
            (out.rows, self.template.values(columns, row), self.node.most_rows.filter(|most| *most > 0));
        out.most = most.map_or(usize::MAX, |most| before + most as usize + 1);
        let described = self.described(driver, columns, row)?;
        if described.columns.len() != out.width() {
            return Err(Failure::of_row("the statement gives other columns than for the first row"));
        }
        let changed = driver.run(&described.sql, &values, Some(out).filter(|out| out.width() > 0))?;
        let is_query = sql::is_query(&described.sql, driver.dialect());
        Ok(if is_query && changed > 0 { 0 } else { changed })
    }

    /// The batch with each row as often as it has results, those, and the working columns.
    pub fn batch(&mut self, driver: &mut dyn Driver, can_write: bool, input: Table) -> Tried<DataFrame> {
        let (columns, stops, mut shape) = (input.cells()?, self.node.on_error == Disposition::Fail, self.shape.clone());
        let mut results = DataFrame::empty_with_schema(&shape.layout());
        let unread = std::cell::Cell::new(None);
        let mut take = |batch: DataFrame| {
            unread.set(faults_in(&batch)?.into_iter().next().map(|(_, _, fault)| fault.message));
            Ok(results.vstack_mut_owned(batch).map(drop)?)
        };
        let (mut out, mut pairs) =
            (Gatherer::new(&mut shape, &mut take), Vec::<(usize, Option<usize>, Result<u64, String>)>::new());
        for row in 0..input.height() {
            let (before, runs) = (out.rows, self.runs && !self.has_failed);
            let mut call = |driver: &mut dyn Driver| {
                let changed = self.call(driver, &columns, row, &mut out);
                let changed = self.blaming_row(changed)?;
                // What it did must be undone if its result cannot be read.
                if !stops && can_write && out.rows > before {
                    out.flush()?;
                }
                let too_many =
                    (out.rows >= out.most).then(|| "the statement gives more rows than most_rows".to_owned());
                unread
                    .take()
                    .filter(|_| !stops && can_write)
                    .or(too_many)
                    .map_or(Ok(changed), |why| Err(Failure::of_row(why)))
            };
            let outcome = match (runs, stops && can_write) {
                (false, _) => Ok(Ok(0)),
                (true, false) => with_savepoint(driver, call),
                (true, true) => call(driver).map(Ok).or_else(|failure| {
                    if failure.cause == Cause::Row { Ok(Err(failure.message)) } else { Err(failure) }
                }),
            };
            let outcome = match outcome {
                Err(failure) if failure.cause == Cause::ReadOnly && !can_write => {
                    self.runs = false;
                    Ok(0)
                }
                other => other?,
            };
            self.has_failed |= stops && outcome.is_err();
            let own = if outcome.is_ok() { before..out.rows } else { 0..0 };
            pairs.extend(
                own.clone()
                    .map(Some)
                    .chain(own.is_empty().then_some(None))
                    .map(|result| (row, result, outcome.clone())),
            );
        }
        out.flush()?;
        self.shape = shape;
        let numbers = |pick: &dyn Fn(usize) -> Option<usize>| {
            (0..pairs.len()).map(|at| Some(pick(at)? as IdxSize)).collect::<IdxCa>()
        };
        let (mut batch, results) =
            (input.frame.take(&numbers(&|at| Some(pairs[at].0)))?, results.take(&numbers(&|at| pairs[at].1))?);
        let names = self.shape.schema.names().map(|name| physical_name(&beside(name))).chain([FAULT.into()]);
        let reasons = Values::from_cells(Type::TEXT, pairs.iter().map(|own| own.2.as_ref().err().map(String::as_str)))?;
        let changed = Values::from_cells(
            Type::INTEGER,
            pairs.iter().map(|own| own.2.as_ref().ok().filter(|_| self.runs).map(|count| *count as i64)),
        )?;
        let added = results.into_columns().into_iter().zip(names).map(|(column, name)| column.with_name(name));
        for column in added.chain([reasons.into_column(REASON.into()), changed.into_column(CHANGED.into())]) {
            batch.with_column(column)?;
        }
        Ok(batch)
    }
}
