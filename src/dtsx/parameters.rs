//! The parameters of the package that is being made, and which of them its caller gives.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::draft::line;
use super::secrets::Secrets;
use super::types::Holds;
use crate::expression::{Dialect, Gift, Scope, spell_column};
use crate::spelling::free_name;
use crate::values::Values;

/// Each loop has these, and they would hide a variable of the same name.
const OF_LOOPS: [&str; 4] = ["pass", "file", "file_name", "file_stem"];

/// Where a parameter gets its value from when another package runs this one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// One of the package's own parameters, by its name in SSIS.
    Argument(String),
    /// A project's parameter, or the variable that a configuration names, as the caller knows it.
    Shared(String),
    /// A variable that it reads or sets without declaring it, and whether it sets it.
    Undeclared(String, bool),
    /// A file connection of the project, by its name.
    Path(String),
}

pub type Interface = IndexMap<Origin, String>;

pub struct Parameters {
    /// The lines of `[parameters]`.
    pub lines: Vec<String>,
    /// What expressions are checked against.
    pub scope: Scope,
    pub interface: Interface,
    names: HashSet<String>,
    /// The parameter of each path that an expression or a component spells out.
    pub paths: IndexMap<String, String>,
    /// Those that nothing declares and no use has given a type yet, each with its line.
    pub untyped: IndexMap<String, usize>,
}

impl Default for Parameters {
    fn default() -> Self {
        let (lines, interface, paths, untyped) = Default::default();
        Self {
            lines,
            scope: Scope::new(Dialect::Ssis),
            interface,
            names: OF_LOOPS.map(str::to_owned).into(),
            paths,
            untyped,
        }
    }
}

pub fn read(parameter: &str) -> String {
    format!("@{}", spell_column(parameter))
}

impl Parameters {
    /// `default` is as the file has it. `asking` holds further keys.
    pub fn declare(&mut self, wanted: &str, holds: Holds, default: &str, asking: &[(&str, Option<&str>)]) -> String {
        let plain = |sign: char| if sign.is_alphanumeric() { sign } else { '_' };
        let wanted: String = wanted.trim().chars().map(plain).collect();
        let name = free_name(if wanted.is_empty() { "unnamed" } else { &wanted }, |name| self.names.contains(name));
        let keys = asking.iter().filter_map(|(key, text)| Some(format!(", {}", line(key, (*text)?.into()))));
        let keys: String = keys.collect();
        let value = if keys.is_empty() { default.to_owned() } else { format!("{{ default = {default}{keys} }}") };
        self.lines.push(format!("{} = {value}", toml_edit::Key::new(&name)));
        self.names.insert(name.clone());
        self.scope.parameters.push((name.clone(), Values::nulls(holds.declared().kind, 1)));
        name
    }

    /// Gives a type to a parameter that nothing declares.
    pub fn settle(&mut self, name: &str, holds: Holds) {
        if let Some(at) = self.untyped.shift_remove(name) {
            self.lines[at] = format!("{} = {}", toml_edit::Key::new(name), holds.spell("").unwrap_or_default());
            self.scope.take(Gift::Parameter(name.to_owned(), Values::nulls(holds.declared().kind, 1)));
        }
    }

    /// A name for a loop's own parameter. No variable gets it later.
    pub fn unused_name(&mut self, wanted: &str) -> String {
        let name = free_name(wanted, |name| self.scope.parameter(name).is_some());
        self.names.insert(name.clone());
        name
    }

    pub fn declare_text(&mut self, wanted: &str, default: &str, pick: Option<&str>) -> String {
        let default = Holds::Text.spell(&Secrets::hide_assigned(default)).unwrap_or_default();
        self.declare(wanted, Holds::Text, &default, &[("pick", pick)])
    }
}
