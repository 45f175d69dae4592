//! Column types, and how their values are converted, compared and written.

mod calc;
pub mod calendar;
pub mod convert;
pub mod decimal;
mod dictionary;
mod faults;
pub mod folds;
pub mod format;
pub mod groups;
pub mod guess;
mod kernel;
pub mod keys;
pub mod letters;
pub mod nested;
pub mod parse;
mod patterns;
pub mod profile;
pub mod quick;
pub mod random;
mod scalar;
mod schema;
mod table;
mod type_names;
mod types;
mod wording;
pub mod written;

pub use calc::{Calc, plain_column};
pub use faults::{Computed, Fault, Miss, Outcome, code};
pub use kernel::{Values, compute, in_one_piece, mapped_values, places_of, zip};
pub use patterns::pattern;
pub use scalar::{Collector, Scalar};
pub use schema::{Field, Schema, column, physical_name};
pub use table::Table;
pub use types::{Decimal, Places, Stamp, Type, Width, encoding_of};
