//! What the engine lends to a node while it is lowered.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::support::memory::Memory;
use super::support::trial::Trial;
use crate::database::{Link, Passwords};
use crate::expression::Scope;
use crate::flow::Space;

/// What a node may need to know of the others.
pub trait Neighbours {
    /// Whether a node after this one names the column.
    fn name_column(&self, node: &str, column: &str) -> bool;

    /// Whether the package has this file among its targets.
    fn write(&self, file: &Path) -> bool;

    /// The files and folders that nodes before this one read.
    fn read_before(&self, node: &str) -> Vec<PathBuf>;

    /// Whether a node before this one writes any file.
    fn write_before(&self, node: &str) -> bool;

    fn change_database_before(&self, node: &str) -> bool;

    /// Whether some node keeps a mark under this name.
    fn keep_mark(&self, name: &str) -> bool;
}

/// How a node's cache file stands to the input that fills it.
pub struct CacheState {
    pub definition: String,
    /// The input that is not computed, because the file holds its rows.
    pub stands_in_for: Option<&'static str>,
}

/// How much of its data a source should give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    ColumnsOnly,
    FirstRows { rows: usize, settle_types: bool },
    All,
}

impl Extent {
    /// The rows of each source that a preview reads, and that a check guesses types from.
    pub const SAMPLE_ROWS: usize = 10_000;
}

/// What the engine lends to a node.
#[derive(Clone)]
pub struct Surroundings<'a> {
    /// The node's own name.
    pub name: &'a str,
    pub scope: &'a Scope,
    pub extent: Extent,
    /// For less than all its rows, a source may convert only the start of a large file, and so miss columns.
    pub may_cut: bool,
    pub memory: &'a Memory,
    /// Where to read a path of the package. It may be a file that this run has yet to commit.
    pub locate: &'a dyn Fn(&str) -> PathBuf,
    /// Each file that earlier nodes have written, and where it lies until the run commits.
    pub pending: &'a dyn Fn() -> HashMap<PathBuf, PathBuf>,
    /// The package's file.
    pub home: &'a Path,
    pub neighbours: &'a dyn Neighbours,
    /// It may reach a network path.
    pub is_trusted: bool,
    /// It is to write its files and move its mark: in a run, or for a later node of a preview.
    pub writes: bool,
    /// This is no check and no preview.
    pub is_run: bool,
    pub cache: Option<&'a CacheState>,
    /// The connections by name. There are none where no database may be reached.
    pub links: Option<&'a HashMap<String, Arc<Link>>>,
    /// The connections that its rows go to, in the order in which they commit. They keep its counter or mark.
    pub keepers: &'a [String],
    /// Those that were typed in the designer.
    pub passwords: &'a Passwords,
    pub space: &'a Space,
    pub trial: Option<&'a Trial>,
}
