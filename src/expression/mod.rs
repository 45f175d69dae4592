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
pub mod lookups;
pub mod macros;
mod numerals;
mod parser;
mod print;
mod scope;
pub mod syntax;
mod term;
mod tokens;
pub mod totals;
pub mod variables;
pub mod window;

pub use arithmetic::{average_type, sum_type};
pub use compare::order;
pub use error::Error;
pub use formula::Formula;
pub use functions::{Kept, kept_parameters, nests_totals};
pub use logic::is_true;
pub use parser::parse;
pub use print::{print, spell_column};
pub use scope::{Gift, Scope, Setting};
pub use term::ROW;
pub use tokens::parameter_name;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Default,
    Ssis,
}

/// The name of each parameter that the text reads, and where it stands.
pub fn read_parameters(text: &str) -> Vec<(String, std::ops::Range<usize>)> {
    let tokens = text.contains('@').then(|| tokens::tokens(text, Dialect::Default).ok()).flatten();
    let read = |(token, span)| match token {
        tokens::Token::Parameter(written) => Some((tokens::parameter_name(&written).to_owned(), span)),
        _ => None,
    };
    tokens.into_iter().flatten().filter_map(read).collect()
}

/// The expression with every use of one parameter changed to another name.
pub fn rename_parameter(text: &str, from: &str, to: &str) -> String {
    replace(text, read_parameters(text), from, &format!("@{}", spell_column(to)))
}

/// The expression with every call of one lookup changed to another name.
pub fn rename_lookup(text: &str, from: &str, to: &str) -> String {
    replace(text, lookups::called_lookups(text), from, &spell_column(to))
}

/// The expression with each column changed to the name that `renamed` gives it. Text that is no expression stays.
pub fn rename_columns(text: &str, dialect: Dialect, mut renamed: impl FnMut(&str) -> Option<String>) -> String {
    let (Ok(tree), Ok(tokens)) = (parse(text, dialect), tokens::tokens(text, dialect)) else { return text.to_owned() };
    let mut changes = Vec::new();
    for part in tree.walk() {
        let syntax::Form::Column { source, name } = &part.form else { continue };
        let whole = source.as_ref().map_or(name.clone(), |source| format!("{source}.{name}"));
        let new = renamed(&whole).or_else(|| (dialect == Dialect::Ssis && whole != *name).then(|| renamed(name))?);
        // The span of a part takes in the brackets around it.
        let within = tokens[tokens.partition_point(|(_, span)| span.start < part.span.start)..].iter();
        let mut names = within
            .take_while(|(_, span)| span.end <= part.span.end)
            .filter(|(token, _)| matches!(token, tokens::Token::Word(_) | tokens::Token::Bracketed(_)));
        if let Some((new, (_, first))) = new.zip(names.next()) {
            changes.push((first.start..names.last().map_or(first.end, |(_, last)| last.end), spell_column(&new)));
        }
    }
    changes.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    let mut text = text.to_owned();
    changes.into_iter().for_each(|(span, new)| text.replace_range(span, &new));
    text
}

fn replace(text: &str, names: Vec<(String, std::ops::Range<usize>)>, from: &str, with: &str) -> String {
    let mut renamed = text.to_owned();
    names.into_iter().rev().filter(|(name, _)| name == from).for_each(|(_, span)| renamed.replace_range(span, with));
    renamed
}
