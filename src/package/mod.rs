//! The package file: its text, what it says, and every edit to it.

mod document;
mod edit;
mod json;
mod marks;
mod merge;
mod model;
mod parameter;
mod read;
mod sections;
mod test;
mod test_edit;

pub use document::Document;
pub use edit::Edit;
pub use json::{parse_table, parse_value};
pub use marks::{Flow, Mark};
pub use merge::{spelt_key, spelt_settings};
pub use model::{NESTING, Node, ORDERING, Package, Port, inner_name, name_problem, whole_name};
pub use parameter::{Asking, Parameter, ParameterKind, Pick};
pub use read::MOST_NODES;
pub use test::{Expected, Given, Test};
pub use test_edit::TestEdit;

/// The version of the package format that this build reads and writes.
pub const FORMAT: i64 = 1;
