//! The open connections of one run or preview, from their first use until they commit.

use std::collections::HashMap;
use std::sync::Arc;

use super::execute::Execution;
use super::{Planned, parameters};
use crate::database::{Access, Link, kept};
use crate::expression::Gift;
use crate::flow::Done;
use crate::formats::state::PARAMETERS;
use crate::nodes::{Finale, Role};
use crate::package::Diagnostic;
use crate::values::format::some_quoted;

#[derive(Default)]
pub struct Transactions {
    /// Connections to the same database share one.
    pub links: HashMap<String, Arc<Link>>,
    in_commit_order: Vec<Arc<Link>>,
    /// Each with its node.
    pub finales: Vec<(String, Finale)>,
    /// What the databases held of the parameters that they keep.
    found: HashMap<String, String>,
}

impl Transactions {
    pub fn pending(&self) -> Vec<Arc<Link>> {
        self.in_commit_order.iter().filter(|link| link.is_pending()).cloned().collect()
    }

    pub fn close(&self) {
        self.in_commit_order.iter().for_each(|link| link.close());
    }
}

impl Execution<'_> {
    /// Connects to nothing yet, unless a database keeps a parameter.
    pub(super) fn begin_transactions(&mut self) -> Done<()> {
        let (plan, mut by_identity) = (self.plan, HashMap::new());
        for name in plan.commit_order().into_iter().filter(|_| self.session.trusted) {
            let address = &plan.connections[name].address;
            let link = by_identity.entry(address.identity()).or_insert_with(|| {
                let is_same = |name: &str| {
                    plan.connections.get(name).is_some_and(|own| own.address.identity() == address.identity())
                };
                let roles: Vec<Role> = self
                    .nodes
                    .iter()
                    .filter_map(|planned| planned.database())
                    .filter(|own| is_same(own.connection))
                    .map(|own| own.role)
                    .collect();
                let writes = roles.contains(&Role::Writes);
                let may_write =
                    roles.contains(&Role::Capture) || roles.contains(&Role::Calls) && address.file().is_none();
                let access = match self.for_real {
                    true if writes || may_write => Access::Write,
                    false if writes => Access::for_preview(address),
                    _ => Access::Read,
                };
                let link =
                    Arc::new(Link::new(name, address.clone(), &self.session.passwords, access, self.control.space()));
                self.control.links().extend((access == Access::Write).then(|| link.clone()));
                self.transactions.in_commit_order.push(link.clone());
                link
            });
            self.transactions.links.insert(name.to_owned(), link.clone());
        }
        // Better now than after an hour's work.
        for planned in self.nodes.iter().filter(|_| self.for_real) {
            let link = planned.database().and_then(|own| self.transactions.links.get(own.connection));
            link.map_or(Ok(()), |link| link.check_password()).map_err(|problem| planned.node.locate(problem))?;
        }
        self.recall_parameters()
    }

    fn recall_parameters(&mut self) -> Done<()> {
        let plan = self.plan;
        for (name, keeper) in &plan.state.keepers {
            let (Some(link), Some(parameter)) = (self.transactions.links.get(keeper), plan.package.parameter(name))
            else {
                continue;
            };
            let Some(text) = kept::recall(link, &self.scope.package_name, PARAMETERS)?.remove(name) else { continue };
            if plan.overrides.iter().all(|(set, _)| set != name) {
                let misfit = |why| Diagnostic::error(format!("\"{keeper}\" keeps a value for @{name}, but {why}."));
                self.scope
                    .take(Gift::Parameter(name.clone(), parameters::value(parameter.kind, &text).map_err(misfit)?));
                self.messages.push(Diagnostic::note(format!(
                    "@{name} starts as {text}, which the last run left in \"{keeper}\"."
                )));
            }
            self.transactions.found.insert(name.clone(), text);
        }
        Ok(())
    }

    /// A warning for a node of a preview whose database lacks what earlier nodes would have written.
    pub(super) fn unseen_writes(&self, planned: &Planned) -> Option<Diagnostic> {
        let link_of = |planned: &Planned| self.transactions.links.get(planned.database()?.connection);
        let link = link_of(planned).filter(|link| !link.can_write())?;
        let earlier = self.plan.earlier(planned.name());
        let writers = self.nodes.iter().filter(|other| other.writes_database() && earlier.contains(other.name()));
        let writers: Vec<&str> = writers
            .filter(|other| link_of(other).is_some_and(|own| Arc::ptr_eq(own, link)))
            .map(|own| own.name())
            .collect();
        let message =
            format!("A preview sees the database as it is now, without what {} would change.", some_quoted(&writers));
        (!writers.is_empty()).then(|| planned.node.locate(Diagnostic::warning(message)))
    }

    /// Does all in the databases but commit. Gives what to say once they have.
    pub(super) fn prepare_commit(&mut self) -> Done<Vec<Diagnostic>> {
        let mut notes = Vec::new();
        for (node, work) in std::mem::take(&mut self.transactions.finales) {
            let planned = &self.plan.nodes[&node];
            notes.extend(
                work()
                    .map_err(|problem| planned.node.locate(problem))?
                    .into_iter()
                    .filter_map(|note| planned.say(note)),
            );
        }
        for (name, new) in self.kept.iter().filter_map(|kept| Some((&kept.parameter, kept.text()?))) {
            let Some(link) = self.plan.state.keepers.get(name).and_then(|keeper| self.transactions.links.get(keeper))
            else {
                continue;
            };
            let old = self.transactions.found.get(name).map(String::as_str);
            kept::store(link, [&self.scope.package_name, PARAMETERS, name], old, &new)?;
        }
        for link in self.transactions.pending() {
            link.prepare_commit().map_err(|problem| {
                Diagnostic::error(format!("\"{}\" cannot commit. {}", link.name, problem.message))
            })?;
        }
        Ok(notes)
    }
}
