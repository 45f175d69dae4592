//! What every writer of a file has in common.

use std::io;
use std::sync::Arc;

use polars::prelude::PolarsError;

use crate::diagnostic::Diagnostic;
use crate::values::Table;

pub type Encoded = Result<Vec<u8>, Trouble>;
pub type Encode = dyn Fn(&Table) -> Encoded + Send + Sync;

/// Makes one file of batches of rows.
pub trait Encoder: Send {
    fn write(&mut self, rows: &Table) -> Result<(), Trouble>;

    /// What encodes batches on any thread, if the format allows that. `write_encoded` is then given its results.
    fn ahead(&self) -> Option<Arc<Encode>> {
        None
    }

    fn write_encoded(&mut self, rows: &Table, _: Encoded) -> Result<(), Trouble> {
        self.write(rows)
    }

    fn finish(self: Box<Self>) -> Result<(), Trouble>;
}

pub enum Trouble {
    /// In words that complete "Cannot write X: ".
    File(String),
    /// The row counts from the start of the batch.
    Value {
        row: usize,
        column: String,
        reason: String,
    },
    Refused(Box<Diagnostic>),
}

impl From<Diagnostic> for Trouble {
    fn from(refusal: Diagnostic) -> Self {
        Self::Refused(refusal.into())
    }
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::File(crate::paths::explain(&error))
    }
}

/// The Parquet writer keeps only the text of one.
pub(super) fn system_error(error: &PolarsError) -> Option<io::Error> {
    if let PolarsError::IO { error, .. } = error {
        return Some(io::Error::new(error.kind(), error.to_string()));
    }
    let code = error.to_string().split_once("(os error ")?.1.split_once(')')?.0.parse().ok();
    code.map(io::Error::from_raw_os_error)
}

impl From<PolarsError> for Trouble {
    fn from(error: PolarsError) -> Self {
        let fault = || Self::File(format!("this is a fault in Flumen. Please report it: {error}"));
        system_error(&error).map_or_else(fault, Self::from)
    }
}

impl From<String> for Trouble {
    fn from(reason: String) -> Self {
        Self::File(reason)
    }
}

impl Trouble {
    pub fn value(row: usize, column: &str, reason: impl Into<String>) -> Self {
        Self::Value { row, column: column.to_owned(), reason: reason.into() }
    }

    /// With its row counted in another way.
    pub fn renumbered(self, number: impl FnOnce(usize) -> usize) -> Self {
        match self {
            Self::Value { row, column, reason } => Self::Value { row: number(row), column, reason },
            other => other,
        }
    }
}
