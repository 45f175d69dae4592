//! File formats, one module each.

pub mod cache;
pub mod csv;
mod source;
pub mod state;

pub use source::{Source, Stamp, rows_per_batch};
