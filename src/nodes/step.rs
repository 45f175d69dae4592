//! What the engine asks of a node with its settings.

use super::{Context, Nest, Occasion};
use crate::diagnostic::Diagnostic;
use crate::values::Schema;

/// The name of the output that a wire means when it names only the node.
pub const MAIN: &str = "";
pub const ERRORS: &str = "errors";

/// A node with its settings: what the engine asks of every kind.
pub trait Step: Send + Sync {
    /// The settings in a few words, for the canvas.
    fn summary(&self) -> String;

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN)]
    }

    /// The columns of a source whose settings name them all, each with its type.
    fn declared(&self) -> Option<Schema> {
        None
    }

    /// Whether a sample of this input would show rows as unmatched that are not.
    fn needs_all_of(&self, _input: &str) -> bool {
        false
    }

    /// Whether all rows of this input must be there before the node is lowered. [`Context::table`] then gives them.
    fn holds(&self, _input: &str) -> bool {
        false
    }

    /// Whether these settings need no wire at this input.
    fn can_do_without(&self, _input: &str) -> bool {
        false
    }

    /// What is missing from the settings, or contradicts itself, beyond what each property says of itself.
    fn gap(&self) -> Option<Diagnostic> {
        None
    }

    /// Why it cannot run, whatever its inputs are. A check still lowers it, without streams if their columns are not known.
    fn refusal(&self) -> Option<Diagnostic> {
        None
    }

    /// Whether it makes or removes folders, though none of its paths is one to write.
    fn changes_folders(&self) -> bool {
        false
    }

    /// Whether it often clears the way for a later target, and says itself which file it misses.
    fn clears_way(&self) -> bool {
        false
    }

    /// Whether it goes on at the end of what its file holds.
    fn appends(&self) -> bool {
        false
    }

    /// Whether it may mean the value that a parameter had before, where it reads one that it sets.
    fn reads_what_it_sets(&self) -> bool {
        false
    }

    fn cache(&self) -> Option<CacheUse<'_>> {
        None
    }

    fn counter(&self) -> Option<CounterUse<'_>> {
        None
    }

    /// The name under which it remembers how far it has read. `None` inside is the node's name.
    fn mark(&self) -> Option<Option<&str>> {
        None
    }

    /// Whether a run uses up what it reads, so that the next does not give those rows again.
    fn reads_only_news(&self) -> bool {
        self.mark().is_some()
    }

    fn database(&self) -> Option<DatabaseUse<'_>> {
        None
    }

    /// Whether it is there to keep values from being seen. The nodes before it then show none in their messages.
    fn hides_values(&self) -> bool {
        false
    }

    /// The environment variables that hold its secrets.
    fn secrets(&self) -> Vec<&str> {
        Vec::new()
    }

    /// What it starts or calls. The engine lowers it for rows only once the user trusts the package.
    fn reach(&self) -> Option<Reach> {
        None
    }

    /// Whether it changes something that no rollback can take back. It does so only where `is_run` is set.
    fn acts(&self) -> bool {
        false
    }

    /// Whether a template or a query of it may read this parameter. The engine sees for itself what expressions read.
    fn may_read(&self, _parameter: &str) -> bool {
        false
    }

    /// For a node that stands for others.
    fn nest(&self) -> Option<Nest<'_>> {
        None
    }

    /// For a node that tells of the run: when it does. It comes after all that writes files.
    fn occasion(&self) -> Option<Occasion> {
        None
    }

    fn target(&self) -> TargetUse {
        TargetUse::default()
    }

    /// What becomes of the name of a column of its input. A rename must know, since no check can show it.
    fn use_of_name(&self, _column: &str) -> NameUse {
        NameUse::Plain
    }

    /// Checks the settings against the inputs and adds the node to the plan. A check calls this on empty inputs.
    /// A node whose columns depend on the data gives no outputs then.
    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Program,
    Service,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameUse {
    Plain,
    /// It is a value in the result.
    AsValue,
    /// With `_` after it, it starts the names of columns that come from the data.
    AsPrefix,
    /// The node looks for a column of this name, which no setting holds.
    Sought,
}

/// A file that can stand in for one of a node's inputs.
pub struct CacheUse<'a> {
    pub path: &'a str,
    pub input: &'static str,
    /// The input is to be read all the same.
    pub refresh: bool,
    /// The rows that pass change the file.
    pub is_dynamic: bool,
}

/// How a target uses its path, if not for one whole file.
#[derive(Default)]
pub struct TargetUse {
    /// It writes only this sheet. An empty name stands for sheets that the data names.
    pub sheet: Option<String>,
    /// The data names its files. Their paths have these texts before and after the value.
    pub around_value: Option<[String; 2]>,
}

#[derive(Clone, Copy)]
pub struct DatabaseUse<'a> {
    pub connection: &'a str,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    /// A source that clears a log when the run commits.
    Capture,
    /// It reads while other rows pass.
    Reads,
    /// It runs queries, which in a run may call functions that write.
    Calls,
    Writes,
}

/// A number that goes on from run to run.
pub struct CounterUse<'a> {
    /// `None` is the package's own state file.
    pub file: Option<&'a str>,
    /// `None` is the node's name.
    pub name: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub name: String,
    /// The setting that it takes for rows to leave here, while that is not made.
    pub needs: Option<&'static str>,
    /// A sample of any input would send rows here that a run would not.
    pub needs_whole_inputs: bool,
}

impl Output {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), needs: None, needs_whole_inputs: false }
    }

    pub fn only_if(name: &str, in_use: bool, setting: &'static str) -> Self {
        Self { needs: (!in_use).then_some(setting), ..Self::new(name) }
    }

    /// One that takes the rows which found no partner.
    pub fn unmatched(self) -> Self {
        Self { needs_whole_inputs: true, ..self }
    }

    pub fn errors(redirects: bool) -> Self {
        Self::only_if(ERRORS, redirects, "on_error = \"redirect\"")
    }
}
