//! The expression language: text is parsed, type-checked, and compiled to checked column kernels.

mod arithmetic;
mod compare;
mod compile;
pub mod functions;
mod logic;
mod parser;
mod syntax;
mod term;
mod tokens;

use std::ops::Range;

use polars::prelude::{DataFrame, PolarsResult};

use crate::values::convert::{Rules, Surplus};
use crate::values::parse::DateOrder;
use crate::values::{Computed, Schema, Type, Values, calendar};
pub use arithmetic::quotient_type;
pub use logic::is_true;
use term::Term;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Default,
    Ssis,
}

/// What an expression can see besides columns.
#[derive(Clone, Debug)]
pub struct Scope {
    pub dialect: Dialect,
    /// Each holds one value.
    pub parameters: Vec<(String, Values)>,
    /// The clock is read once, so that every row of a run agrees.
    now: chrono::DateTime<chrono::Local>,
}

impl Scope {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, parameters: Vec::new(), now: chrono::Local::now() }
    }

    pub fn is_ssis(&self) -> bool {
        self.dialect == Dialect::Ssis
    }

    fn cast_rules(&self) -> Rules {
        let now = calendar::to_micros(self.now.naive_local());
        match self.dialect {
            Dialect::Default => Rules { surplus: Surplus::Round, date_order: None, now },
            Dialect::Ssis => Rules { surplus: Surplus::Ssis, date_order: Some(DateOrder::Mdy), now },
        }
    }
}

/// Why an expression cannot be compiled, and the bytes of it that are at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub span: Range<usize>,
    /// Other column types could make it right.
    pub about_types: bool,
}

impl Error {
    fn new(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: span.clone(), about_types: false }
    }

    fn of_types(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { about_types: true, ..Self::new(span, message) }
    }
}

/// A checked expression, ready to run on batches.
#[derive(Clone)]
pub struct Formula {
    term: Term,
    columns: Vec<String>,
}

impl Formula {
    pub fn compile(text: &str, schema: &Schema, scope: &Scope) -> Result<Self, Error> {
        let syntax = parser::parse(text, scope.dialect)?;
        let mut compiler = compile::Compiler { schema, scope, columns: Vec::new() };
        let term = compiler.term(&syntax)?;
        Ok(Self { term, columns: compiler.columns })
    }

    /// Finds what is wrong with an expression whatever its columns are.
    pub fn check_syntax(text: &str, dialect: Dialect) -> Result<(), Error> {
        parser::parse(text, dialect).map(drop)
    }

    /// Stands in for an expression that did not compile, so that checking can go on.
    pub fn null() -> Self {
        Self { term: Term::null(Type::Empty, 0..0), columns: Vec::new() }
    }

    pub fn kind(&self) -> Type {
        self.term.kind
    }

    /// The columns that it reads.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The same expression inside a cast.
    pub fn cast(self, to: Type, scope: &Scope) -> Result<Self, Error> {
        let span = self.term.span.clone();
        Ok(Self { term: self.term.cast(to, scope.cast_rules(), &span)?, columns: self.columns })
    }

    /// The same expression, if it is true or false.
    pub fn condition(self) -> Result<Self, Error> {
        Ok(Self { term: logic::condition(self.term)?, columns: self.columns })
    }

    /// A value for every row of the batch; NULL where the row has an error.
    pub fn evaluate(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        self.term.run(batch)?.settled()
    }

    /// The one value of an expression that reads no column.
    pub fn value(&self) -> PolarsResult<Computed> {
        self.evaluate(&term::one_row()?)
    }
}

/// The expression with every use of one parameter changed to another name.
pub fn rename_parameter(text: &str, from: &str, to: &str) -> String {
    let mut renamed = text.to_owned();
    for (token, span) in tokens::tokens(text, Dialect::Default).unwrap_or_default().into_iter().rev() {
        if matches!(&token, tokens::Token::Parameter(written) if tokens::parameter_name(written) == from) {
            renamed.replace_range(span, &format!("@{}", spell_column(to)));
        }
    }
    renamed
}

/// A column's name as an expression must spell it.
pub fn spell_column(name: &str) -> String {
    let plain = name.starts_with(tokens::starts_name) && name.chars().all(tokens::continues_name);
    let reserved = ["true", "false", "null", "not", "case"].iter().any(|word| word.eq_ignore_ascii_case(name));
    if plain && !reserved { name.to_owned() } else { format!("[{}]", name.replace(']', "]]")) }
}
