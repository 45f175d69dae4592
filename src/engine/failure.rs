//! The failure branches, which run once a failed run is rolled back and commit on their own.

use std::collections::HashSet;

use super::Planned;
use super::execute::Execution;
use super::fates::Fate;
use crate::diagnostic::Diagnostic;
use crate::nodes::{Occasion, On};

impl<'a> Execution<'a> {
    /// What is to run after these errors, if anything is.
    pub(super) fn failure_branches(&self, errors: &[Diagnostic]) -> Option<Self> {
        let plan = self.plan;
        let mut branches = Self::new(plan, self.session, self.control, true);
        (branches.scopes, branches.fates, branches.columns) =
            (self.scopes.clone(), self.fates.clone(), self.columns.clone());
        let first = errors.first()?;
        branches.scopes.tell_of_failure([first.node.clone().unwrap_or_default(), first.message.clone()]);
        branches.blame(errors);
        branches.choose_nodes();

        (!branches.nodes.is_empty()).then_some(branches)
    }

    /// A node has failed with those that give it rows and those in it. An error of no node is one of every target.
    fn blame(&mut self, errors: &[Diagnostic]) {
        let (plan, is_general) = (self.plan, errors.iter().any(|error| error.node.is_none()));
        let mut failed: HashSet<&str> = HashSet::new();
        for planned in plan.working() {
            let (name, fate) = (planned.name(), self.fates.of.get(planned.name()).copied());
            let is_to_blame = errors.iter().any(|error| error.node.as_deref() == Some(name));
            let is_cut_off =
                is_general && planned.writes() || planned.lifelines().any(|earlier| failed.contains(earlier));
            if is_to_blame || is_cut_off && !planned.is_for_failure && fate != Some(Fate::Skipped) {
                failed.insert(name);
            }
        }
        // What is rolled back has not succeeded, and neither has what came after it.
        let mut undone: HashSet<&str> = HashSet::new();
        for planned in plan.in_order().filter(|own| !self.fates.committed.contains(own.name())) {
            let is_lost = planned.writes() && !self.fates.acted.contains(planned.name());
            undone.extend((is_lost || planned.needs().any(|name| undone.contains(name))).then(|| planned.name()));
        }
        for planned in plan.nodes.values() {
            let (name, before) = (planned.name(), self.fates.of.get(planned.name()).copied());
            let has_failed =
                std::iter::once(planned).chain(plan.members(planned)).any(|own| failed.contains(own.name()));
            let fate = match before {
                // The check has found fault with it, but the run might never have come to it.
                None if planned.is_conditional && has_failed || planned.skipped_for.is_some() => Fate::Skipped,
                _ if has_failed => Fate::Failed,
                Some(Fate::Finished) if undone.contains(name) => Fate::Started,
                other => other.unwrap_or(Fate::Started),
            };
            self.fates.set(name, fate);
            let is_open = planned.inner.is_some() && (before.is_some() || fate == Fate::Failed && !planned.is_loop());
            self.fates.dry.extend((!is_open).then_some(name));
        }
    }

    /// The nodes that the failure starts, all that follows them, and once more what gives them rows.
    fn choose_nodes(&mut self) {
        let (plan, fates) = (self.plan, &self.fates);
        let is_free =
            |planned: &Planned| fates.of[planned.name()] != Fate::Failed && !fates.acted.contains(planned.name());
        let mut chosen: HashSet<&str> = HashSet::new();
        for planned in plan.working().filter(|planned| is_free(planned)) {
            let is_started = planned.occasion().is_some_and(|occasion| occasion != Occasion::Committed)
                || planned.conditions.iter().any(|own| own.on != On::Success && fates.of[&*own.node] == Fate::Failed);
            let mut earlier = planned.lifelines().chain(planned.conditions.iter().map(|own| &*own.node));
            if is_started || earlier.any(|name| chosen.contains(name)) {
                chosen.insert(planned.name());
            }
        }
        // To repeat these would commit a part of the run that has failed.
        let leaves_traces = |planned: &Planned| planned.writes() || plan.remembers(planned) || planned.is_loop();
        for planned in plan.in_order().rev() {
            if chosen.contains(planned.name()) {
                let lacking = planned.lifelines().filter(|name| fates.dry.contains(name)).map(|name| &plan.nodes[name]);
                chosen.extend(lacking.filter(|earlier| is_free(earlier) && !leaves_traces(earlier)).map(Planned::name));
            }
        }
        self.nodes = plan.working().filter(|planned| chosen.contains(planned.name())).collect();
    }
}
