//! What a node says of when it runs, and of the nodes that it stands for.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::support::settings::Expression;
use crate::diagnostic::Diagnostic;
use crate::expression::Scope;
use crate::values::Type;

/// The kinds by which rows come into a mapplet, a group or a loop, and leave it.
pub const INPUT: &str = "input";
pub const OUTPUT: &str = "output";
/// The parameter that counts the passes of a loop, from 1.
pub const PASS: &str = "pass";

/// One entry of `after` or `after_any`.
#[derive(Clone, Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["node"]))]
pub struct Precedence {
    /// The node to wait for.
    pub node: String,
    /// How it must have ended.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Value"]))]
    pub on: On,
    /// A condition on parameters, which must be true by then.
    #[schemars(extend("vendor" = ["EvalOp"], "of" = "nothing"))]
    pub when: Option<Expression>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum On {
    /// It has run, and not failed.
    #[default]
    Success,
    /// It has failed, or a node in it has, or one that gives it rows. The run is rolled back first.
    Failure,
    /// Either of these. A node that is skipped has not completed.
    Completion,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    /// Once the run has committed. In a failure branch, once that has.
    #[default]
    #[schemars(title = "When the run has committed")]
    Committed,
    /// Only if the run fails, whichever node that is in.
    #[schemars(title = "If the run fails")]
    Failed,
    /// Whether the run commits or fails.
    #[schemars(title = "In either case")]
    Always,
}

/// Where the nodes of a mapplet, a group or a loop come from, and how they run.
#[derive(Default)]
pub struct Nest<'a> {
    /// With none, they are written in the node itself, and see the parameters around it.
    pub file: Option<&'a str>,
    /// The file keeps its own counters and marks, as if it ran by itself.
    pub keeps_own_state: bool,
    /// Values for the file's parameters.
    pub arguments: Option<&'a IndexMap<String, Expression>>,
    /// New names for the columns that go in.
    pub rename: Option<&'a IndexMap<String, String>>,
    pub repeats: bool,
    pub commits_each_pass: bool,
    /// The parameters that it makes for its nodes, and sets for each pass.
    pub gives: Vec<(&'a str, Type)>,
}

/// Sets the parameters for a pass, which is counted from 1, and says what that is for. `None` ends the loop.
pub type Passes = Box<dyn FnMut(usize, &mut Scope) -> Result<Option<String>, Diagnostic>>;
