//! Numbers and dates as people write them, rather than as a file of Flumen's own has them.

pub mod amount;
mod conversion;
mod date_format;
mod date_reader;
mod iso;
mod number_format;

pub use conversion::Spelling;
pub use date_format::DateFormat;
pub use date_reader::{any_moment, loosely};
pub use number_format::NumberFormat;
