//! What the engine lends to a node while it is lowered.

use std::collections::{BTreeMap, HashMap};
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

    /// Whether they read any, also by a path that only a run gives them.
    fn read_any_before(&self, node: &str) -> bool;

    /// Whether a node before this one may make a file.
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

/// Where a node's counters and marks are stored, and under which names.
#[derive(Clone, Default)]
pub struct Keeping {
    pub state_file: PathBuf,
    /// The start of the nodes' names that leads to the package of that file.
    pub outer: String,
    /// What sets the names that a mapplet gives apart from those of its other uses.
    pub usage: String,
}

impl Keeping {
    pub fn name(&self, node: &str, given: Option<&str>) -> String {
        given.map_or_else(|| node[self.outer.len()..].to_owned(), |given| format!("{}{given}", self.usage))
    }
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
    /// The node's own name, after those of the nodes that it is in.
    pub name: &'a str,
    pub scope: &'a Scope,
    /// What the nodes in it see. Without any, it is `scope`.
    pub inner_scope: &'a Scope,
    pub extent: Extent,
    /// For less than all its rows, a source may convert only the start of a large file, and so miss columns.
    pub may_cut: bool,
    pub memory: &'a Memory,
    /// Where to read a path of the package. It may be a file that this run has yet to commit.
    pub locate: &'a dyn Fn(&str) -> PathBuf,
    /// Each file that earlier nodes have written, and where it lies until the run commits.
    pub pending: &'a dyn Fn() -> HashMap<PathBuf, PathBuf>,
    /// Each folder that the run has made or removed so far, with whether it is to be there.
    pub folders: &'a dyn Fn() -> BTreeMap<PathBuf, bool>,
    /// The file of the package that runs. The paths in the settings start from its folder.
    pub home: &'a Path,
    /// The folder of the file that the node is written in.
    pub folder: &'a Path,
    pub keeping: &'a Keeping,
    /// What earlier passes have made of counters, each with its node.
    pub changes: &'a [(String, crate::formats::state::Change)],
    pub neighbours: &'a dyn Neighbours,
    /// It may reach a network path.
    pub is_trusted: bool,
    /// It is to write its files and move its mark: in a run, or for a later node of a preview.
    pub writes: bool,
    /// This is no check and no preview.
    pub is_run: bool,
    /// This is a check for lineage.
    pub explains: bool,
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
