//! A dimension as it is stored: the columns that tell its versions apart, and each member's current row.

use std::collections::HashMap;

use super::load::Purpose;
use super::settings::WriteDimension;
use crate::database::{Column, Dialect, Driver, Failure, Tried, first_value};
use crate::flow::Done;
use crate::nodes::prelude::*;
use crate::nodes::support::database::filling::{Slot, Target, joined};
use crate::nodes::support::database::reading::select;
use crate::values::Scalar;
use crate::values::format::Cells;

/// A column and one value, as that holds it.
#[derive(Clone)]
pub struct Constant(pub Column, Values);

impl Constant {
    fn new(column: &Column, value: Values, dialect: Dialect, property: &str) -> Done<Self> {
        let fitted = column.fit(&value, dialect)?;
        match fitted.faults.first() {
            Some((_, fault)) => {
                Err(Diagnostic::error(format!("\"{}\" cannot hold its value: {}.", column.name, fault.message))
                    .at(property))
            }
            None => Ok(Self(column.clone(), fitted.cells.scalar(0).column(fitted.cells.kind())?)),
        }
    }

    pub fn repeated(&self, rows: usize) -> PolarsResult<(&str, Cells)> {
        Ok((&self.0.name, Cells::new(&self.1.repeated(rows))?))
    }
}

pub struct Versions {
    pub surrogate: Option<Column>,
    pub valid_from: Option<Column>,
    pub valid_to: Option<Column>,
    /// What a current version holds, and a closed one. The first of the former is what finds it.
    pub current: Vec<Constant>,
    pub expired: Option<Constant>,
    /// For a real member, and for an inferred one.
    pub inferred: Option<[Constant; 2]>,
}

impl Versions {
    pub fn new(node: &WriteDimension, target: &Target) -> Done<Self> {
        let find = |name: &Option<TableColumn>, property| {
            name.as_deref().map(|name| target.column(name, property)).transpose()
        };
        let constant = |column: &Column, text: &Option<Literal>, usual: bool, property| {
            let value = text.as_ref().map_or_else(
                || Scalar::from(usual).column(Type::Boolean),
                |text| Scalar::from(&**text).column(Type::TEXT),
            );
            Constant::new(column, value?, target.dialect, property)
        };
        let (valid_to, flag) = (find(&node.valid_to, "valid_to")?, find(&node.current_flag, "current_flag")?);
        let end = valid_to
            .as_ref()
            .filter(|_| node.open_end.is_some())
            .map(|column| constant(column, &node.open_end, false, "open_end"));
        let current = flag.iter().map(|column| constant(column, &node.current_value, true, "current_value")).chain(end);
        let inferred = |column: Column| {
            Done::Ok([
                constant(&column, &None, false, "inferred_flag")?,
                constant(&column, &None, true, "inferred_flag")?,
            ])
        };
        Ok(Self {
            surrogate: find(&node.surrogate_key, "surrogate_key")?,
            valid_from: find(&node.valid_from, "valid_from")?,
            current: current.collect::<Done<_>>()?,
            expired: flag.map(|column| constant(&column, &node.expired_value, false, "expired_value")).transpose()?,
            inferred: find(&node.inferred_flag, "inferred_flag")?.map(inferred).transpose()?,
            valid_to,
        })
    }

    pub fn has(&self, column: &Column) -> bool {
        let flags = self.expired.iter().chain(self.inferred.iter().flatten()).map(|own| &own.0);
        [&self.surrogate, &self.valid_from, &self.valid_to].into_iter().flatten().chain(flags).any(|own| own == column)
    }

    /// With other values than those that are set, every member would seem to be new.
    fn check_flags(&self, driver: &mut dyn Driver, table: &str) -> Tried<()> {
        let Some((current, expired)) = self.current.first().zip(self.expired.as_ref()) else { return Ok(()) };
        let (name, values) =
            (driver.dialect().quote(&current.0.name), [current.repeated(1)?.1, expired.repeated(1)?.1]);
        let described = driver.describe(
            &format!("select distinct {name} from {table} where {name} not in (?, ?)"),
            &first_value(&values),
        )?;
        let (_, others) = driver.fetch_table(&described, &first_value(&values), 1)?;
        let Some(cells) = others.cells()?.pop().filter(|_| others.height() > 0) else { return Ok(()) };
        Err(Failure::new(format!(
            "The flag \"{}\" holds {}. Set current_value and expired_value",
            current.0.name,
            cells.describe(0)
        )))
    }

    /// The column that is NULL in a current version, if nothing else finds that.
    pub fn unset(&self) -> Option<&str> {
        self.valid_to.as_ref().filter(|_| self.current.is_empty()).map(|column| column.name.as_str())
    }
}

pub struct Member {
    /// Its row in [`Dimension::columns`]. `None` if this run has made it.
    pub row: Option<usize>,
    pub surrogate: Option<i64>,
    /// How many current versions it has.
    pub versions: usize,
    pub has_arrived: bool,
}

#[derive(Default)]
pub struct Dimension {
    /// By the canonical text of their keys.
    pub members: HashMap<String, Member>,
    /// The current versions, a column for each slot that is compared.
    pub columns: Vec<Cells>,
    pub surrogates: Option<Cells>,
    pub starts: Option<Cells>,
    pub is_inferred: Vec<bool>,
    pub highest: i64,
    /// The members that have only closed versions: the last surrogate key of each, and its row in `ends`.
    pub gone: HashMap<String, (Option<i64>, usize)>,
    pub ends: Option<Cells>,
}

impl Dimension {
    pub fn read(
        driver: &mut dyn Driver,
        target: &Target,
        slots: &[(Slot, Purpose)],
        versions: &Versions,
        will_write: bool,
    ) -> Tried<Self> {
        let (dialect, table) = (target.dialect, target.name.sql(target.dialect));
        if target.is_new {
            return Ok(Self::default());
        }
        // Otherwise two runs at once could give a member two current versions. Readers are not held up.
        if will_write && dialect == Dialect::Postgres {
            driver.execute(&format!("lock table {table} in share row exclusive mode"))?;
        }
        let compared = slots.iter().filter(|(_, purpose)| *purpose != Purpose::Other).map(|(slot, _)| &slot.column);
        let own = [
            versions.surrogate.as_ref(),
            versions.valid_from.as_ref(),
            versions.inferred.as_ref().map(|own| &own[0].0),
        ];
        let wanted: Vec<&Column> = compared.chain(own.into_iter().flatten()).collect();
        let finder = versions.current.first().map(|own| own.repeated(1)).transpose()?;
        let filter = finder.as_ref().map(|(name, _)| format!("{} = ?", dialect.quote(name)));
        let filter = filter.or(versions.unset().map(|name| format!("{} is null", dialect.quote(name))));
        let sql =
            select(driver, &table, &wanted.iter().map(|column| &*column.name).collect::<Vec<_>>(), filter.as_deref());
        let values = Vec::from_iter(finder.map(|(_, cells)| cells));
        let (height, mut columns) = fetch(driver, &sql, &values, &wanted)?;
        let [flags, starts, surrogates] = [2, 1, 0].map(|at| own[at].and_then(|_| columns.pop()));
        let is_true = |cells: &Cells, row| {
            cells.text(row).is_some_and(|text| ["true", "1", "y"].contains(&&*text.to_lowercase()))
        };
        let is_inferred = (0..height).map(|row| flags.as_ref().is_some_and(|cells| is_true(cells, row))).collect();
        let (keys, mut members) =
            (slots.iter().filter(|(_, purpose)| *purpose == Purpose::Key).count(), HashMap::new());
        for row in 0..height {
            let surrogate = surrogates.as_ref().and_then(|cells| cells.text(row)?.parse().ok());
            members
                .entry(joined(&columns[..keys], row))
                .or_insert(Member { row: Some(row), surrogate, versions: 0, has_arrived: false })
                .versions += 1;
        }
        let mut highest = 0;
        if let Some(column) = &versions.surrogate {
            let text = driver
                .texts(&format!("select coalesce(max({}), 0) from {table}", dialect.quote(&column.name)), &[])?
                .concat()
                .concat();
            highest = text
                .parse::<i64>()
                .map_err(|_| {
                    Failure::new(format!("The surrogate key must be a whole number, but the highest is {text}"))
                })?
                .max(0);
        }
        let mut dimension = Self { members, columns, surrogates, starts, is_inferred, highest, ..Self::default() };
        if let Some(filter) = filter {
            versions.check_flags(driver, &table)?;
            dimension.read_gone(driver, &table, &wanted[..keys], versions, (&filter, &values))?;
        }
        Ok(dimension)
    }

    fn read_gone(
        &mut self,
        driver: &mut dyn Driver,
        table: &str,
        key: &[&Column],
        versions: &Versions,
        (is_current, values): (&str, &[Cells]),
    ) -> Tried<()> {
        let (dialect, own) = (driver.dialect(), [versions.surrogate.as_ref(), versions.valid_to.as_ref()]);
        let names = dialect.quote_all(key.iter().map(|column| &*column.name));
        let latest: String =
            own.iter().flatten().map(|column| format!(", max({})", dialect.quote(&column.name))).collect();
        let sql = format!(
            "select {names}{latest} from {table} group by {names} having count(case when {is_current} then 1 end) = 0"
        );
        let (height, mut columns) =
            fetch(driver, &sql, values, &Vec::from_iter(key.iter().copied().chain(own.into_iter().flatten())))?;
        let [ends, surrogates] = [1, 0].map(|at| own[at].and_then(|_| columns.pop()));
        let member =
            |row| (joined(&columns, row), (surrogates.as_ref().and_then(|cells| cells.text(row)?.parse().ok()), row));
        (self.gone, self.ends) = ((0..height).map(member).collect(), ends);
        Ok(())
    }
}

/// The rows pass through what the input passes through, so that equal values look the same.
fn fetch(driver: &mut dyn Driver, sql: &str, values: &[Cells], columns: &[&Column]) -> Tried<(usize, Vec<Cells>)> {
    let described = driver.describe(sql, &first_value(values))?;
    let (_, rows) = driver.fetch_table(&described, &first_value(values), usize::MAX)?;
    let fitted = rows
        .schema
        .fields()
        .zip(columns)
        .map(|(field, column)| Ok(column.fit(&rows.values(field)?, driver.dialect())?.cells));
    Ok((rows.height(), fitted.collect::<PolarsResult<_>>()?))
}
