//! An expression as it was written.

use std::ops::Range;

use crate::values::Type;

#[derive(Clone, Debug)]
pub struct Syntax {
    pub form: Form,
    pub span: Range<usize>,
    /// The height of this tree.
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub enum Form {
    Number(String),
    Text(String),
    Boolean(bool),
    Null(Type),
    /// A name, and what stood before its dot.
    Column {
        source: Option<String>,
        name: String,
    },
    Parameter(String),
    Apply(Operator, Vec<Syntax>),
    Call(String, Vec<Syntax>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Negate,
    Not,
    Complement,
    Cast(Type),
    Arithmetic(Arithmetic),
    Bitwise(Bitwise),
    Compare(Comparison),
    And,
    Or,
    /// The value, then the list.
    In,
    Between,
    Like,
    /// Conditions and results in turn, then the result for all other rows.
    Choose,
    /// As `Choose`, after a value that the conditions are compared with.
    Switch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bitwise {
    And,
    Xor,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}
