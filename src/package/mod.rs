//! The package file: its text, what it says, every edit to it, and what can be wrong with it.

mod diagnostic;
mod document;
mod edit;
mod merge;
mod model;
mod parameter;
mod read;

pub use diagnostic::{Diagnostic, Excerpt, Fix, Severity};
pub use document::Document;
pub use edit::Edit;
pub use model::{Node, Package, Port, name_problem};
pub use parameter::{Parameter, ParameterKind};
pub use read::parse_value;

/// The version of the package format that this build reads and writes.
pub const FORMAT: i64 = 1;
