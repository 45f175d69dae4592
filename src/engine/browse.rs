//! What a database holds, for the editors. Changes nothing.

use super::{Control, Session};
use crate::database::{Access, Address, Column, Driver, Failure, Link, Tried, first_value, sql};
use crate::diagnostic::Diagnostic;
use crate::values::format::Cells;
use crate::values::{Type, Values};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Tables,
    Table(String),
    Query(String),
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub tables: Vec<String>,
    pub columns: Vec<Column>,
    /// It is a file that no run has made yet.
    pub is_absent: bool,
}

pub fn browse(
    name: &str,
    address: &Address,
    subject: &Subject,
    session: &Session,
    control: &Control,
) -> Result<Listing, Diagnostic> {
    if !session.trusted {
        return Err(Diagnostic::error("The database is reached once you trust this package."));
    }
    let link = Link::new(name, address.clone(), &session.passwords, Access::Read, control.space());
    if link.is_absent() {
        Ok(Listing { is_absent: true, ..Listing::default() })
    } else {
        link.with("connection", |driver| list(driver, subject))
    }
}

fn list(driver: &mut dyn Driver, subject: &Subject) -> Tried<Listing> {
    let (dialect, mut listing) = (driver.dialect(), Listing::default());
    match subject {
        Subject::Tables => listing.tables = driver.tables()?.iter().map(|table| table.spelt(dialect)).collect(),
        Subject::Table(name) => {
            listing.columns = driver.existing_table(name).and_then(|table| driver.columns(&table))?
        }
        Subject::Query(text) => {
            let statement = sql::one_statement(text, dialect).map_err(Failure::new)?;
            let nulls = (0..sql::count_marks(statement, dialect)).map(|_| Cells::new(&Values::nulls(Type::Empty, 1)));
            listing.columns = driver.describe(statement, &first_value(&nulls.collect::<Result<Vec<_>, _>>()?))?.columns;
        }
    }
    Ok(listing)
}
