//! File formats, one module each, and what their readers and writers share.

pub mod cache;
pub mod columnar;
pub mod csv;
pub mod documents;
mod encoder;
pub mod excel;
mod flusher;
pub mod json;
pub mod limits;
pub mod listing;
mod meter;
mod outlet;
pub mod packed;
mod part;
pub mod records;
mod source;
mod spool;
pub mod state;
mod stored_type;
pub mod text;
mod text_file;
pub mod tree;
pub mod xml;

pub use encoder::{Encode, Encoded, Encoder, Trouble};
pub use flusher::Flusher;
pub use outlet::Outlet;
pub use part::{Batch, Column, Content, Findings, Part, Remark};
pub use source::{Source, Stamp};
pub use spool::Spool;
pub use text_file::TextFile;

/// Why a file cannot be read, in words that complete "Cannot read X: ".
pub type Reason = String;

fn io_problem(error: std::io::Error) -> Reason {
    crate::paths::explain(&error)
}

/// Runs another library's reader, which may panic on a damaged file.
fn shielded<T>(read: impl FnOnce() -> Result<T, Reason>) -> Result<T, Reason> {
    // Some follow a file's nesting by recursion.
    let read = || stacker::grow(256 << 20, read);
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(read)).unwrap_or_else(|_| Err("it is damaged".to_owned()))
}
