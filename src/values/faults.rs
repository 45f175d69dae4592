//! What went wrong with one value. A fault belongs to its row and never stops a kernel.

use polars::prelude::{PolarsError, PolarsResult};

use super::Values;

/// The numbers in `ErrorCode`. They are SSIS's, where it has one for the same failure.
pub mod code {
    pub const CANNOT_CONVERT: i32 = -1071607681;
    pub const TRUNCATED: i32 = -1071607680;
    pub const CONVERSION_OVERFLOW: i32 = -1071607678;
    pub const DIVISION_BY_ZERO: i32 = -1073442768;
    pub const OPERATOR_OVERFLOW: i32 = -1073442765;
    pub const FUNCTION_OVERFLOW: i32 = -1073442764;
    pub const FUNCTION_FAILED: i32 = -1073442713;
    pub const NULL_CONDITION: i32 = -1071607764;
    pub const NO_MATCH: i32 = -1071607778;
    pub const UNKNOWN_PIVOT_KEY: i32 = -1071636293;
    pub const REPEATED_PIVOT_KEY: i32 = -1071636272;
    pub const FILE_EXISTS: i32 = -1071607641;
    pub const CANNOT_EXPORT_THERE: i32 = -1071607647;
    pub const FILE_NOT_FOUND: i32 = -1071607620;
    pub const CANNOT_IMPORT_FROM_THERE: i32 = -1071607618;
    pub const FILE_UNREADABLE: i32 = -1071607614;
    pub const NO_BYTE_ORDER_MARK: i32 = -1071607612;
    pub const UNKNOWN_CHANGE: i32 = 1;
    pub const MATCHES_DISAGREE: i32 = 2;
    pub const MALFORMED_ROW: i32 = 3;
    /// An expression called `ERROR`.
    pub const RAISED: i32 = 4;
    /// An expression called `ABORT`, which fails the run whatever `on_error` says.
    pub const ABORTED: i32 = 5;
    pub const ASSERTION_FAILED: i32 = 6;
    pub const NULL_KEY: i32 = 7;
    pub const FIXED_ATTRIBUTE_CHANGED: i32 = 8;
    pub const SEQUENCE_ENDED: i32 = 9;
    /// A database or a service would not take the row.
    pub const REJECTED: i32 = 12;
    pub const REPEATED_KEY: i32 = 10;
    pub const OUT_OF_ORDER: i32 = 11;
    pub const CANNOT_MASK: i32 = 13;
    /// A service gave no whole answer, so it may or may not have acted.
    pub const NO_ANSWER: i32 = 20;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub code: i32,
    pub message: String,
}

impl Fault {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// A truncation still has a usable value; an error has none.
    pub fn is_truncation(&self) -> bool {
        self.code == code::TRUNCATED
    }

    pub fn is_abort(&self) -> bool {
        self.code == code::ABORTED
    }
}

/// A fault, with the cut value if it is a truncation.
#[derive(Debug)]
pub struct Miss<T> {
    pub fault: Fault,
    pub kept: Option<T>,
}

impl<T> Miss<T> {
    pub fn cut(kept: T, message: String) -> Self {
        Self { fault: Fault::new(code::TRUNCATED, message), kept: Some(kept) }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Miss<U> {
        Miss { fault: self.fault, kept: self.kept.map(change) }
    }
}

impl<T> From<Fault> for Miss<T> {
    fn from(fault: Fault) -> Self {
        Self { fault, kept: None }
    }
}

/// For a kernel of one value that has to go through a column.
impl<T> From<PolarsError> for Miss<T> {
    fn from(error: PolarsError) -> Self {
        Fault::new(code::ABORTED, format!("this is a fault in Flumen. Please report it: {error}")).into()
    }
}

pub type Outcome<T> = Result<T, Miss<T>>;

/// A column of results, and the faults of the rows that have any.
#[derive(Clone, Debug)]
pub struct Computed {
    pub values: Values,
    /// Within a row, in the order in which they arose.
    pub faults: Vec<(usize, Fault)>,
}

impl From<Values> for Computed {
    fn from(values: Values) -> Self {
        Self { values, faults: Vec::new() }
    }
}

impl Computed {
    /// Puts faults that arose earlier ahead of this step's own.
    pub fn after(mut self, mut earlier: Vec<(usize, Fault)>) -> Self {
        earlier.append(&mut self.faults);
        Self { values: self.values, faults: earlier }
    }

    pub fn then(self, next: impl FnOnce(&Values) -> PolarsResult<Self>) -> PolarsResult<Self> {
        Ok(next(&self.values)?.after(self.faults))
    }

    /// Orders the faults by row, ends each row at its first error, and makes such rows NULL.
    pub fn settled(mut self) -> PolarsResult<Self> {
        if self.faults.is_empty() {
            return Ok(self);
        }
        self.faults.sort_by_key(|(row, _)| *row);
        let mut sound = vec![true; self.values.len()];
        self.faults.retain(|(row, fault)| {
            let first = sound[*row];
            sound[*row] &= fault.is_truncation();
            first
        });
        Ok(Self { values: self.values.only_where(&sound)?, faults: self.faults })
    }
}
