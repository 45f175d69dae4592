//! File formats, one module each.

pub mod csv;
mod source;

pub use source::{Source, Stamp, rows_per_batch};
