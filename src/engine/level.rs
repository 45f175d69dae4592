//! A sketch shows one level of a package: its own nodes, or those inside one of them. Checks, previews and runs are
//! of the whole, so their names are translated on the way there and back.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::library::Library;
use super::testing::Seal;
use super::{Checked, Control, Plan, Planned, Preview, PreviewRequest, Session};
use crate::diagnostic::Diagnostic;
use crate::nodes::MAIN;
use crate::package::{Document, Package, Port, inner_name};

/// What the whole plan is made from.
#[derive(Clone)]
pub(super) struct Origin {
    pub package: Arc<Package>,
    pub file: PathBuf,
    pub overrides: Vec<(String, String)>,
    /// The mapplets that are being edited.
    pub unsaved: Vec<(PathBuf, Arc<Package>)>,
    /// What the names of the level's nodes start with there.
    pub prefix: String,
    /// For a test, what keeps the plan from all that is outside it.
    pub seal: Option<Arc<Seal>>,
}

impl Origin {
    pub fn of(package: Arc<Package>, file: PathBuf, overrides: &[(String, String)]) -> Self {
        Self { package, file, overrides: overrides.to_vec(), unsaved: Vec::new(), prefix: String::new(), seal: None }
    }

    pub fn library(&self, is_trusted: bool) -> Library {
        Library::new(&self.unsaved, is_trusted)
    }
}

/// The node through which a mapplet's file is seen.
#[derive(Clone)]
pub struct Caller {
    pub plan: Arc<Plan>,
    pub node: String,
}

impl Plan {
    /// The sketch of the level that a document is seen from.
    pub fn of_level(
        document: &Document,
        file: PathBuf,
        overrides: &[(String, String)],
        caller: Option<&Caller>,
    ) -> Self {
        let whole = document.whole().clone();
        let mut plan = match caller {
            Some(Caller { plan, node }) => plan.entered(node, whole, file),
            None => Self::sketch(whole, file, overrides),
        };
        for (depth, node) in document.inside().iter().enumerate() {
            plan =
                plan.entered(node, document.entered(&document.inside()[..=depth]).package().clone(), plan.file.clone());
        }
        plan.caller = caller.cloned();
        plan
    }

    fn entered(&self, node: &str, package: Arc<Package>, file: PathBuf) -> Self {
        let (container, mut origin) = (&self.nodes[node], self.origin.clone());
        origin.prefix = self.whole_name(&inner_name(node, ""));
        origin.unsaved.extend(container.node.body.is_none().then(|| (file.clone(), package.clone())));
        let mut frame = container.frame.inside(container, &container.nest().unwrap_or_default(), package);
        frame.root = crate::paths::folder_of(&file);
        frame.owners.values_mut().for_each(|owner| *owner = 0);
        (frame.prefix, frame.file, frame.loops, frame.rename, frame.keeping.outer) = Default::default();
        frame.sees = vec![String::new()];
        Self::of_frame(origin, file, frame, Some(container), false)
    }

    /// What the whole plan calls one of its nodes.
    pub fn whole_name(&self, node: &str) -> String {
        format!("{}{node}", self.origin.prefix)
    }

    pub(super) fn whole_port(&self, port: &Port) -> Port {
        Port::new(&self.whole_name(&port.node), &port.output)
    }

    /// Its own name for a node of the whole plan, if that is on this level.
    pub fn own_name<'a>(&self, node: &'a str) -> Option<&'a str> {
        node.strip_prefix(&self.origin.prefix).filter(|name| self.nodes.contains_key(*name))
    }

    /// A message about a node further in stands at the node that holds it, and one about a node outside at none.
    pub fn own_message(&self, message: Diagnostic) -> Diagnostic {
        let Some(name) = message.node.clone() else { return message };
        if let Some(own) = self.own_name(&name) {
            return Diagnostic { node: Some(own.to_owned()), ..message };
        }
        let holder = name.match_indices('/').find_map(|(at, _)| Some((self.own_name(&name[..at])?, &name[at + 1..])));
        let (node, text) = match holder {
            Some((holder, inner)) => (Some(holder.to_owned()), format!("In \"{inner}\": {}", message.message)),
            None if inner_name(&name, "") == self.origin.prefix => (None, message.message.clone()),
            None => (None, format!("Outside, in \"{name}\": {}", message.message)),
        };
        Diagnostic { node, message: text, property: None, row: None, ..message }
    }

    /// As [`preview`](super::preview), for a port of this level. `checked` is of the whole plan.
    pub fn own_preview(
        &self,
        checked: &Checked,
        request: &PreviewRequest,
        session: &Session,
        control: &Control,
    ) -> Result<Preview, Vec<Diagnostic>> {
        let request = PreviewRequest { port: self.whole_port(&request.port), ..request.clone() };
        let own = |messages: Vec<Diagnostic>| messages.into_iter().map(|message| self.own_message(message)).collect();
        let preview =
            super::preview(self.informed(session.trusted), checked, &request, session, control).map_err(own)?;
        Ok(Preview { messages: own(preview.messages), ..preview })
    }

    /// What a check of the `whole` plan says about this level.
    pub fn own_check(&self, whole: &Self, checked: &Checked) -> Checked {
        fn own<T: Clone>(plan: &Plan, all: &HashMap<String, T>) -> HashMap<String, T> {
            all.iter().filter_map(|(name, value)| Some((plan.own_name(name)?.to_owned(), value.clone()))).collect()
        }
        let ports = |planned: &Planned| -> Vec<Port> {
            planned
                .outputs
                .iter()
                .map(|output| &*output.name)
                .chain([MAIN])
                .map(|name| Port::new(planned.name(), name))
                .collect()
        };
        let columns = |port: Port| Some((checked.columns.get(&whole.resolved(&self.whole_port(&port)))?.clone(), port));
        let named = |name: &String| self.own_name(name).map(str::to_owned);
        Checked {
            problems: checked.problems.iter().map(|problem| self.own_message(problem.clone())).collect(),
            columns: self
                .nodes
                .values()
                .flat_map(ports)
                .filter_map(columns)
                .map(|(columns, port)| (port, columns))
                .collect(),
            in_doubt: checked.in_doubt.iter().filter_map(named).collect(),
            unsettled: checked.unsettled.iter().filter_map(named).collect(),
            second_columns: own(self, &checked.second_columns),
            inspections: own(self, &checked.inspections),
            waits: own(self, &checked.waits),
            ..checked.clone()
        }
    }
}
