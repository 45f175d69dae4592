//! The open connections of one run or preview, from their first use until they commit.

use std::collections::HashMap;
use std::sync::Arc;

use super::execute::Execution;
use super::{Connection, Planned, parameters};
use crate::database::kept::Ledger;
use crate::database::{Access, Address, Link};
use crate::diagnostic::Diagnostic;
use crate::expression::Gift;
use crate::flow::Done;
use crate::formats::state::PARAMETERS;
use crate::nodes::{Finale, Role};
use crate::values::format::some_quoted;

#[derive(Default)]
pub struct Transactions {
    /// Connections to the same database share one.
    pub links: HashMap<String, Arc<Link>>,
    in_commit_order: Vec<Arc<Link>>,
    by_identity: HashMap<String, Arc<Link>>,
    /// Each with its node.
    pub finales: Vec<(String, Finale)>,
    pub clearings: Vec<(String, Arc<Link>, Finale)>,
    /// The connections in which nothing changes but a log. They commit after all targets, so that no change is lost.
    of_logs: Vec<Arc<Link>>,
    /// For each parameter that databases keep, by its frame and name.
    ledgers: HashMap<(usize, String), Ledger>,
}

fn is_among(link: &Arc<Link>, links: &[Arc<Link>]) -> bool {
    links.iter().any(|own| Arc::ptr_eq(own, link))
}

impl Transactions {
    /// Those that commit before the files.
    pub fn pending(&self) -> Vec<Arc<Link>> {
        self.in_commit_order
            .iter()
            .filter(|link| link.is_pending() && !is_among(link, &self.of_logs))
            .cloned()
            .collect()
    }

    /// Once all targets have committed. A failure here only repeats changes, so it is a warning.
    pub fn clear_logs(&mut self) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        for link in &self.in_commit_order {
            let own: Vec<_> = self.clearings.extract_if(.., |(_, own, _)| Arc::ptr_eq(own, link)).collect();
            let cleared = match own.is_empty() {
                true if is_among(link, &self.of_logs) && link.is_pending() => Ok(()),
                true => continue,
                false => link
                    .with("connection", |driver| driver.begin())
                    .and_then(|()| own.into_iter().try_for_each(|(.., work)| work().map(drop))),
            };
            problems.extend(cleared.and_then(|()| link.commit()).err().map(|problem| {
                Diagnostic::warning(format!(
                    "The log in \"{}\" was not cleared, so the next run may give the same changes again. {}",
                    link.name, problem.message
                ))
            }));
        }
        problems
    }

    pub fn start_afresh(&self) {
        self.in_commit_order.iter().filter(|link| link.is_pending()).for_each(|link| link.start_afresh());
    }

    pub fn close(&self) {
        self.in_commit_order.iter().for_each(|link| link.close());
    }
}

impl Execution<'_> {
    pub(super) fn may_connect(&self) -> bool {
        self.session.trusted && !self.plan.is_sealed()
    }

    /// Connects to nothing yet, unless a database keeps a parameter.
    pub(super) fn begin_transactions(&mut self) -> Done<()> {
        if !self.may_connect() {
            return Ok(());
        }
        for (name, own) in &self.plan.connections {
            self.point(name, own.address.clone());
        }
        // Better now than after an hour's work.
        for planned in self.nodes.iter().filter(|_| self.for_real) {
            let link = planned.database().and_then(|own| self.transactions.links.get(own.connection));
            link.map_or(Ok(()), |link| link.check_password()).map_err(|problem| planned.node.locate(problem))?;
        }
        self.recall_parameters()
    }

    /// Points a connection whose parameters the run sets to where they lead now.
    pub(super) fn settle_connection(&mut self, planned: &Planned) -> Done<()> {
        let own = planned.database().and_then(|own| self.plan.connections.get(own.connection));
        let Some(own) = own.filter(|own| !own.late.is_empty() && self.may_connect()) else { return Ok(()) };
        let frame = &self.plan.frames[own.frame];
        let settled = Connection::in_scope(own.stored.clone(), frame, self.scopes.get(frame));
        if let Some(problem) = settled.problems.iter().find(|problem| problem.is_error()) {
            return Err(planned.node.locate(own.blame(problem).at("connection")));
        }
        self.point(&own.stored.name, settled.address);
        Ok(())
    }

    fn point(&mut self, name: &str, address: Address) {
        let identity = address.identity();
        let link = self.transactions.by_identity.get(&identity).cloned().unwrap_or_else(|| self.link(name, address));
        self.transactions.by_identity.insert(identity, link.clone());
        self.transactions.links.insert(name.to_owned(), link);
    }

    fn link(&mut self, name: &str, mut address: Address) -> Arc<Link> {
        let (plan, identity) = (self.plan, address.identity());
        let uses = self.nodes.iter().filter_map(|planned| planned.database());
        let uses = uses.filter_map(|own| Some((plan.connections.get(own.connection)?, own.role)));
        // One that the run points may come to be this one.
        let (own, others): (Vec<_>, Vec<_>) =
            uses.partition(|(used, _)| !used.late.is_empty() || used.address.identity() == identity);
        let has = |role: Role| own.iter().any(|(_, used)| *used == role);
        let changes_tables = has(Role::Writes) || has(Role::Calls) && address.file().is_none();
        let access = match self.for_real {
            true if changes_tables || has(Role::Capture) => Access::Write,
            false if has(Role::Writes) => Access::for_preview(&address),
            _ => Access::Read,
        };
        address.may_block_itself = others.iter().any(|(other, _)| address.may_be(&other.address))
            || own.iter().any(|(used, _)| !used.late.is_empty());
        let link = Arc::new(Link::new(name, address, &self.session.passwords, access, self.control.space()));
        self.control.links().extend((access == Access::Write).then(|| link.clone()));
        self.transactions.of_logs.extend((!changes_tables).then(|| link.clone()));
        self.transactions.in_commit_order.push(link.clone());
        link
    }

    fn recall_parameters(&mut self) -> Done<()> {
        let plan = self.plan;
        let kept =
            plan.frames.iter().zip(&plan.states).flat_map(|own| own.1.keepers.iter().map(move |kept| (own, kept)));
        for ((frame, state), (name, keepers)) in kept {
            let links = keepers.iter().filter_map(|keeper| self.transactions.links.get(keeper)).cloned().collect();
            let ledger = Ledger::recall(links, &frame.scope.package_name, PARAMETERS)?;
            let parameter = frame.package.parameter(name).filter(|_| !state.given.contains(name));
            if let Some((parameter, (keeper, text))) = parameter.zip(ledger.values(&state.stored_name(name)).last()) {
                let misfit = |why| Diagnostic::error(format!("\"{keeper}\" keeps a value for @{name}, but {why}."));
                self.scopes.take(
                    frame,
                    Gift::Parameter(name.clone(), parameters::value(parameter.kind, text).map_err(misfit)?),
                );
                self.messages.push(Diagnostic::note(format!(
                    "@{name} starts as {text}, which the last run left in \"{keeper}\"."
                )));
            }
            self.transactions.ledgers.insert((frame.index, name.clone()), ledger);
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
        let (mut notes, pending, has_files) =
            (Vec::new(), self.transactions.pending(), !self.control.drafts().is_empty());
        let Transactions { finales, clearings, of_logs, .. } = &mut self.transactions;
        // A log in the run's only target is cleared in the same transaction, and so each change arrives exactly once.
        let is_due = |link: &Arc<Link>| is_among(link, of_logs) || pending.len() == 1 && !has_files;
        finales.extend(clearings.extract_if(.., |(_, link, _)| is_due(link)).map(|(node, _, work)| (node, work)));
        for (node, work) in std::mem::take(finales) {
            let planned = &self.plan.nodes[&node];
            notes.extend(
                work()
                    .map_err(|problem| planned.node.locate(problem))?
                    .into_iter()
                    .filter_map(|note| planned.say(note)),
            );
        }
        for (owner, name, new) in
            self.kept.iter().filter_map(|(owner, kept)| Some((*owner, &kept.parameter, kept.text()?)))
        {
            let ledger = self.transactions.ledgers.get(&(owner, name.clone()));
            ledger.map_or(Ok(()), |ledger| ledger.store(&self.plan.states[owner].stored_name(name), &new))?;
        }
        for link in pending {
            link.prepare_commit().map_err(|problem| {
                Diagnostic::error(format!("\"{}\" cannot commit. {}", link.name, problem.message))
            })?;
        }
        Ok(notes)
    }
}
