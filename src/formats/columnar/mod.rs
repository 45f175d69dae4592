//! Parquet and Arrow files. An entry in the footer holds what their own types cannot say.

mod from_arrow;
mod pages;
mod read;
mod store;
mod to_arrow;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::stored_type::StoredColumn;
pub use read::Columnar;
pub use write::begin;

pub const ARROW_EXTENSIONS: [&str; 3] = ["arrow", "feather", "ipc"];
pub const EXTENSIONS: [&str; 6] = ["parquet", "pq", "arrow", "feather", "ipc", "arrows"];
const KEY: &str = "flumen.columns";
const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Footer {
    format: u32,
    columns: Vec<StoredColumn>,
    /// A moment with an offset is stored in UTC. For each such column, these are runs of rows with one offset:
    /// the row after the run, and the minutes.
    offsets: BTreeMap<String, Vec<(u64, i32)>>,
}
