//! Why a database did not do as it was told, and what follows from that.

use polars::prelude::PolarsError;

use crate::diagnostic::Diagnostic;

pub type Tried<T> = Result<T, Failure>;

pub const ONLY_READS: &str = "Previews and sources only read";
pub const STOPPED: &str = "It was stopped";
pub const OTHER_MARKS: &str = "Write each value as ?, and list it in parameters";

#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Other values could have passed.
    Row,
    Statement,
    /// It would write, in a transaction that only reads.
    ReadOnly,
    /// No answer came, so nobody knows whether the statement took effect.
    Silence,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { cause: Cause::Statement, message: message.into() }
    }

    pub fn of_row(message: impl Into<String>) -> Self {
        Self { cause: Cause::Row, ..Self::new(message) }
    }

    /// By the first two characters of its SQLSTATE.
    pub(super) fn with_state(state: &str, message: String) -> Self {
        const NOT_OF_ROWS: &str = "07 0A 24 25 26 28 2D 34 3B 3D 3F 40 42 53 55 58 F0 HY IM S1 XX";
        let cause = match state.get(..2).unwrap_or("XX") {
            _ if state == "25006" => Cause::ReadOnly,
            "08" | "57" => Cause::Silence,
            class if NOT_OF_ROWS.contains(class) => Cause::Statement,
            _ => Cause::Row,
        };
        Self { cause, message: if cause == Cause::ReadOnly { format!("{message}. {ONLY_READS}") } else { message } }
    }
}

impl From<PolarsError> for Failure {
    fn from(error: PolarsError) -> Self {
        Diagnostic::from(error).into()
    }
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::new(problem.message)
    }
}
