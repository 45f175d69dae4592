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

impl Syntax {
    /// Itself, and then every part within it.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || open.pop().inspect(|syntax| open.extend(syntax.form.parts())))
    }

    /// Whether its form alone makes it true or false.
    pub fn is_surely_condition(&self) -> bool {
        use Operator::*;
        matches!(self.form, Form::Apply(Compare(_) | And | Or | Not | In | Between | Like | IsNull, _))
    }
}

/// Where a part stood makes no difference to it.
impl PartialEq for Syntax {
    fn eq(&self, other: &Self) -> bool {
        self.form == other.form
    }
}

#[derive(Clone, Debug, PartialEq)]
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
    /// The function's name is in capitals.
    Call(String, Vec<Syntax>),
    /// `:LKP.name(…)` or `:SP.name(…)`.
    Lookup(&'static str, String, Vec<Syntax>),
    Macro(String),
    Fold(Fold, Vec<Syntax>),
}

impl Form {
    pub fn parts(&self) -> &[Syntax] {
        match self {
            Self::Apply(_, parts) | Self::Call(_, parts) | Self::Lookup(_, _, parts) | Self::Fold(_, parts) => parts,
            _ => &[],
        }
    }
}

/// How the members of a macro make one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Concat,
    ConcatDelimited,
    /// A condition and a result for each member, then the result for all other rows.
    Choose,
}

impl Fold {
    pub const ALL: [Self; 4] = [Self::Sum, Self::Concat, Self::ConcatDelimited, Self::Choose];

    pub fn name(self) -> &'static str {
        ["OPR_SUM", "OPR_CONCAT", "OPR_CONCATDELIM", "OPR_IIF"][self as usize]
    }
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
    IsNull,
    /// `?:`. Conditions and results in turn, then the result for all other rows.
    Choose,
    /// As `Choose`, in words.
    Case,
    /// As `Case`, after a value that the conditions are compared with.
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
