//! The expression language: text is parsed, type-checked, and compiled to checked column kernels.

mod arithmetic;
pub mod assist;
mod by_row;
mod compare;
mod compile;
mod date_arithmetic;
mod error;
mod formula;
pub mod functions;
mod logic;
pub mod macros;
mod numerals;
mod parser;
mod print;
mod scope;
pub mod syntax;
mod term;
mod tokens;
pub mod variables;
pub mod window;

pub use arithmetic::{average_type, sum_type};
pub use error::Error;
pub use formula::Formula;
pub use functions::{Kept, kept_parameters};
pub use logic::is_true;
pub use parser::parse;
pub use print::{print, spell_column};
pub use scope::{Scope, Setting};
pub use term::ROW;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Default,
    Ssis,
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
