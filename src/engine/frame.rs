//! What the nodes of one package, mapplet, group or loop have in common: parameters, paths and connections.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::Plan;
use super::library::Library;
use crate::diagnostic::Diagnostic;
use crate::expression::lookups::called_lookups;
use crate::expression::{Gift, Scope, read_parameters};
use crate::nodes::{INPUT, Keeping, Kind, Shape};
use crate::package::{Node, Package, Port};

#[derive(Clone)]
pub struct Frame {
    /// Its position among the plan's frames.
    pub(super) index: usize,
    /// What the names of its nodes start with.
    pub(super) prefix: String,
    pub(super) package: Arc<Package>,
    /// The file that it is written in, as the outermost package would name it, unless it is that one.
    pub(super) file: Option<Box<str>>,
    /// That file and those that lead to it, with links followed.
    pub(super) callers: Vec<PathBuf>,
    /// The folder of the outermost package, and of its own file.
    pub(super) root: PathBuf,
    pub(super) folder: PathBuf,
    /// With the values that parameters have before a run.
    pub(super) scope: Scope,
    /// For each parameter, the frame that declares it.
    pub(super) owners: HashMap<String, usize>,
    /// The parameters that get their values during a run.
    pub(super) late: HashSet<String>,
    /// The prefixes of the frames whose lookups it can call, its own first.
    pub(super) sees: Vec<String>,
    /// For each connection, its name in the plan.
    pub(super) connections: HashMap<String, String>,
    pub(super) keeping: Keeping,
    /// The loops that it is in, the outermost first.
    pub(super) loops: Vec<String>,
    /// New names for the columns that come in.
    pub(super) rename: Json,
    pub(super) library: Arc<Library>,
}

impl Frame {
    /// The node that holds it.
    pub(super) fn container(&self) -> Option<&str> {
        self.prefix.strip_suffix('/')
    }

    pub(super) fn name_of(&self, node: &str) -> String {
        format!("{}{node}", self.prefix)
    }

    pub(super) fn port_of(&self, text: &str) -> Port {
        Port::parse(&self.name_of(text))
    }

    /// One of its nodes as the plan has it.
    pub(super) fn place(&self, node: &Node) -> Node {
        let mut node = node.clone();
        (node.name, node.file) = (self.name_of(&node.name), self.file.clone());
        for (old, new) in self.rename.as_object().into_iter().flatten().filter(|_| node.kind == INPUT) {
            let own = node.properties.entry("rename").or_insert(json!({})).as_object_mut();
            own.map(|own| own.insert(old.clone(), new.clone()));
        }
        node
    }

    /// A message about its package as the plan has it.
    pub(super) fn adopt(&self, problem: Diagnostic) -> Diagnostic {
        let node = problem.node.as_deref().map(|node| self.name_of(node)).or(self.container().map(str::to_owned));
        Diagnostic { node, file: self.file.clone(), ..problem }
    }

    /// A warning of what is usual in SSIS, and so only a note in its dialect.
    pub(super) fn caution(&self, message: String) -> Diagnostic {
        if self.scope.is_ssis() { Diagnostic::note(message) } else { Diagnostic::warning(message) }
    }

    /// Whether an expression has its value only during a run.
    pub(super) fn is_late(&self, text: &str) -> bool {
        read_parameters(text).iter().any(|(name, _)| self.late.contains(name) || Scope::tells_of_failure(name))
            || !called_lookups(text).is_empty()
    }

    /// Makes the paths and connections in accepted settings those of the outermost package.
    pub(super) fn anchor(&self, kind: &Kind, settings: &mut Json) {
        let Some(file) = &self.file else { return };
        for property in kind.properties().iter().filter(|property| matches!(property.shape, Shape::Path(_))) {
            if let Some(default) = property.default.as_ref().filter(|_| settings.get(&property.name).is_none()) {
                settings[&property.name] = default.clone();
            }
        }
        *settings = kind.shape.rewritten(settings, &mut |shape, text| match shape {
            Shape::Path(_) if !text.is_empty() && !crate::paths::is_network(text) => {
                Some(Path::new(&**file).with_file_name("").join(text).to_string_lossy().into_owned())
            }
            Shape::Connection => self.connections.get(text).cloned(),
            _ => None,
        });
        // A record that was shortened on the way is spelt out again.
        *settings = kind.whole_shape.accept(settings, "", &mut Vec::new());
    }
}

/// The scope of each frame, with the gifts so far.
#[derive(Clone)]
pub struct Scopes(Vec<(Arc<Frame>, Scope)>);

impl Scopes {
    pub fn of(plan: &Plan) -> Self {
        Self(plan.frames.iter().map(|frame| (frame.clone(), frame.scope.clone())).collect())
    }

    pub fn get(&self, frame: &Frame) -> &Scope {
        &self.0[frame.index].1
    }

    /// Hands the gift of a node in this frame to all that can see it.
    pub fn take(&mut self, from: &Frame, gift: Gift) {
        let gift = match gift {
            Gift::Lookup(name, lookup) => Gift::Lookup(name[from.prefix.len()..].to_owned(), lookup),
            parameter => parameter,
        };
        let hides = |frame: &Frame| matches!(&gift, Gift::Lookup(name, _) if frame.package.nodes.contains_key(name));
        let nearer = self
            .0
            .iter()
            .map(|(frame, _)| frame)
            .filter(|frame| frame.sees[1..].contains(&from.prefix) && hides(frame));
        let nearer: Vec<String> = nearer.map(|frame| frame.prefix.clone()).collect();
        let sees = |frame: &Frame| match &gift {
            Gift::Parameter(name, _) => frame.owners.get(name) == from.owners.get(name),
            Gift::Lookup(..) => frame.sees.contains(&from.prefix) && !nearer.iter().any(|own| frame.sees.contains(own)),
        };
        self.0.iter_mut().filter(|(frame, _)| sees(frame)).for_each(|(_, scope)| scope.take(gift.clone()));
    }

    pub fn tell_of_failure(&mut self, failure: [String; 2]) {
        self.0.iter_mut().for_each(|(_, scope)| scope.failure = Some(failure.clone()));
    }
}
