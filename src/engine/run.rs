//! A whole run: its check, its nodes, its commit, and what comes after that or after a failure.

use std::time::Instant;

use super::commit::{draft_state, take_turn};
use super::execute::{Execution, Later};
use super::{Control, Plan, Report, Session, Status, check};
use crate::diagnostic::Diagnostic;
use crate::flow::Done;
use crate::nodes::Shape;

/// Checks the package, runs all of it, and commits its databases and files if all went well.
pub fn run(plan: &Plan, control: &Control) -> Report {
    run_in(plan, &Session::trusted(), control)
}

/// As `run`, with the passwords of a session.
pub fn run_in(plan: &Plan, session: &Session, control: &Control) -> Report {
    let (started, mut checked) = (Instant::now(), check(plan, session));
    if plan.state_file().is_some() && !plan.file.exists() {
        checked
            .problems
            .push(Diagnostic::error("Save the package first. It keeps values for the next run beside its file."));
    }
    let discreet = |mut messages: Vec<Diagnostic>| {
        super::discretion::withhold(plan, &checked, plan.working(), &mut messages);
        messages
    };
    let mut execution = Execution::new(plan, session, control, true);
    execution.know_columns(&checked);
    execution.nodes = plan.working().filter(|planned| !planned.is_resting).collect();
    // Each stage checks its nodes again on settled types, and says what still holds.
    execution.messages.clone_from(if checked.has_errors() { &checked.problems } else { &plan.problems });
    let status = match !checked.has_errors() && execution.run_and_commit() {
        true => Status::Succeeded,
        false if control.is_stopped() => Status::Stopped,
        false => Status::Failed,
    };
    let mut messages = discreet(std::mem::take(&mut execution.messages));
    let errors: Vec<Diagnostic> = messages.iter().filter(|message| message.is_error()).cloned().collect();
    // No branch can be trusted in a package that is wrong outside its nodes, or not all converted.
    let is_sound = checked.problems.iter().all(|problem| !problem.is_error() || problem.node.is_some())
        && plan.working().all(|planned| planned.refusal().is_none());
    let mut is_partial = execution.is_partial;
    if let Some(mut branches) = execution.failure_branches(&errors).filter(|_| status == Status::Failed && is_sound) {
        branches.run_and_commit();
        is_partial |= branches.is_partial;
        messages.extend(discreet(branches.messages));
    }
    Report { messages, is_partial, ..Report::so_far(plan, control, started, status) }
}

impl Execution<'_> {
    /// Returns whether all went well. If not, and it was not stopped, `messages` holds an error.
    fn run_and_commit(&mut self) -> bool {
        self.control.drafts().mean_to_commit(&self.plan.folder);
        let succeeded = self.run() && {
            let committed = self.check_heard().and_then(|()| self.commit());
            self.succeeded(committed)
        };
        self.control.drafts().discard();
        self.transactions.close();
        succeeded
    }

    pub(super) fn commit_and_go_on(&mut self) -> Done<()> {
        let committed = self.commit();
        self.control.drafts().mean_to_commit(&self.plan.folder);
        self.transactions.start_afresh();
        (self.read, self.builds_on) = Default::default();
        committed
    }

    fn commit(&mut self) -> Done<()> {
        let (plan, control, notes) = (self.plan, self.control, self.prepare_commit()?);
        if !control.drafts().is_empty() || !self.kept.is_empty() || !self.changes.is_empty() {
            self.messages.extend(take_turn(&plan.folder, control));
        }
        self.messages.extract_if(.., |message| message.is_error()).next().map_or(Ok(()), Err)?;
        let drafted = draft_state(self);
        let drafted = control.space().check_stop().and(drafted)?;
        let committed = control.drafts().commit(&self.transactions.pending(), &mut self.messages);
        // A folder that was made for nothing can go only when it is empty.
        control.drafts().discard();
        let committed = committed.map_err(|refusal| {
            self.is_partial = refusal.is_partial;
            let problem = Diagnostic::error(&refusal.message);
            refusal.node.map_or(problem.clone(), |node| {
                let planned = &plan.nodes[&node];
                let property =
                    planned.texts(|shape| matches!(shape, Shape::Path(_))).into_iter().next().map(|own| own.0);
                planned.node.locate(Diagnostic { property, ..problem })
            })
        })?;
        let Some(written) = committed else { return control.space().check_stop() };
        control.written().extend(written);
        let waits = |name: &str| self.afterwards.iter().any(|(planned, _)| planned.name() == name);
        self.fates.committed = self.fates.of.keys().copied().filter(|name| !waits(name)).collect();
        self.messages.extend(drafted.release().into_iter().chain(notes));
        self.messages.extend(self.transactions.clear_logs());
        self.do_what_waited()
    }

    fn do_what_waited(&mut self) -> Done<()> {
        for (planned, later) in std::mem::take(&mut self.afterwards) {
            self.fates.acted.insert(planned.name());
            let said = match later {
                Later::Work(work) => work().map_err(|problem| planned.node.locate(problem))?,
                Later::Node(scopes) => {
                    let mut own = Self::new(self.plan, self.session, self.control, true);
                    (own.scopes, own.is_afterwards) = (scopes, true);
                    let done = own.run_stages(&super::schedule::Schedule::of(&[planned]));
                    self.messages.append(&mut own.messages);
                    // A branch is to know the pass that has failed, not the last.
                    done.is_err().then(|| self.scopes = own.scopes);
                    done.map(|()| Vec::new())?
                }
            };
            self.messages.extend(said.into_iter().filter_map(|message| planned.say(message)));
        }
        Ok(())
    }
}
