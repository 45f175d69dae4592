//! What has become of each node of a run so far, and so which of the next are skipped.

use std::collections::{HashMap, HashSet};

use super::execute::Execution;
use super::ordering::Condition;
use super::{Plan, Planned};
use crate::diagnostic::Diagnostic;
use crate::flow::Done;
use crate::nodes::{INPUT, Occasion, On, is_true};
use crate::values::format::some_quoted;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Started,
    Finished,
    Skipped,
    Failed,
}

/// A preview takes some nodes from memory. Those have no fate, and count as finished.
#[derive(Clone, Default)]
pub struct Fates<'a> {
    pub of: HashMap<&'a str, Fate>,
    /// The nodes that give no rows, no lookup, or no way in to their own nodes.
    pub dry: HashSet<&'a str>,
    /// Those that have done what cannot be taken back.
    pub acted: HashSet<&'a str>,
    /// Those that had finished at the last commit, and have not started again.
    pub committed: HashSet<&'a str>,
    /// It is a preview of a failure branch.
    pub supposes_failure: bool,
}

impl<'a> Fates<'a> {
    pub fn set(&mut self, node: &'a str, fate: Fate) {
        self.of.insert(node, fate);
        self.committed.remove(node);
        if fate == Fate::Skipped {
            self.dry.insert(node)
        } else {
            self.dry.remove(node)
        };
    }

    /// A node that holds others has finished when they have.
    pub fn get(&self, plan: &Plan, node: &str) -> Fate {
        let own = |name: &str| self.of.get(name).copied().unwrap_or(Fate::Finished);
        let of_member = |member: &Planned| match own(member.name()) {
            Fate::Skipped if member.node.kind == INPUT && member.frame.container() == Some(node) => Some(Fate::Skipped),
            Fate::Started => Some(Fate::Started),
            _ => None,
        };
        let unfinished = plan.members(&plan.nodes[node]).filter(|_| own(node) == Fate::Finished).find_map(of_member);
        unfinished.unwrap_or(own(node))
    }
}

impl<'a> Execution<'a> {
    fn holds(&self, planned: &Planned, condition: &Condition) -> Done<bool> {
        let has_ended_so = match (condition.on, self.fates.get(self.plan, &condition.node)) {
            (On::Failure, fate) => fate == Fate::Failed || self.fates.supposes_failure,
            (on, fate) => fate == Fate::Finished || on == On::Completion && fate == Fate::Failed,
        };
        let test = |text: &String| is_true(text, self.scopes.get(&planned.frame));
        let locate = |problem: Diagnostic| planned.node.locate(problem.at(format!("{}.when", condition.property)));
        Ok(has_ended_so && condition.when.as_ref().map_or(Ok(true), test).map_err(locate)?)
    }

    /// Why a node does not run, as words that follow "because".
    fn excuse(&self, planned: &Planned) -> Done<Option<String>> {
        let has_failed = self.fates.supposes_failure || self.scopes.get(&planned.frame).failure.is_some();
        if planned.occasion() == Some(Occasion::Failed) && !has_failed {
            return Ok(Some("the run has not failed".to_owned()));
        }
        let gathers = |name: &str| {
            planned.wires.iter().find(|wire| {
                wire.from.node == name
                    && self.gathered.contains_key(&wire.from)
                    && self.plan.nodes[name].loops.len() > planned.loops.len()
            })
        };
        let is_dry = |name: &&str| {
            gathers(name).map_or(self.fates.dry.contains(name), |wire| {
                self.gathered[&wire.from].is_empty() && !self.columns.contains_key(&wire.from)
            })
        };
        if let Some(name) = planned.lifelines().find(is_dry) {
            return Ok(Some(format!("\"{name}\" did not run")));
        }
        Ok(planned.unmet(|condition| self.holds(planned, condition))?.map(
            |Condition { node, on, when, is_one_of, .. }| match (self.fates.get(self.plan, node), when) {
                _ if *is_one_of => "no entry of after_any holds".to_owned(),
                (Fate::Skipped, _) => format!("\"{node}\" did not run"),
                (Fate::Finished, _) if *on == On::Failure && !self.fates.supposes_failure => {
                    format!("\"{node}\" has not failed")
                }
                (_, Some(when)) => format!("{when} is not true"),
                _ => format!("\"{node}\" has not succeeded"),
            },
        ))
    }

    /// A node that gives each row only once must not spend its rows on targets that are all skipped.
    pub(super) fn check_heard(&mut self) -> Done<()> {
        let (plan, counts) = (self.plan, self.control.counts());
        let has_rows = |planned: &&&Planned| counts.iter().any(|(port, rows)| port.node == planned.name() && *rows > 0);
        for source in
            self.nodes.iter().filter(|planned| plan.remembers(planned) && !self.excuses.is_empty()).filter(has_rows)
        {
            let fed = plan.fed_by(source.name());
            let is_fed =
                |own: &&Planned| own.name() != source.name() && fed.contains(own.name()) && !own.is_for_failure;
            let targets = plan.working().filter(is_fed).filter(|own| own.writes());
            let (skipped, served): (Vec<&str>, Vec<&str>) =
                targets.map(Planned::name).partition(|name| self.excuses.contains_key(name));
            if !skipped.is_empty() {
                let message = format!(
                    "The next run goes on after these rows, but a condition has kept them from {}.",
                    some_quoted(&skipped)
                );
                if served.is_empty() {
                    return Err(source.node.locate(Diagnostic::error(message + " Put the condition on the source.")));
                }
                self.messages.push(source.node.locate(Diagnostic::warning(message)));
            }
        }
        Ok(())
    }

    /// Decides whether a node runs now. A skipped one says why, unless that goes without saying.
    pub(super) fn admit(&mut self, planned: &'a Planned) -> Done<bool> {
        let excuse = if self.is_afterwards { None } else { self.excuse(planned)? };
        self.fates.set(planned.name(), if excuse.is_some() { Fate::Skipped } else { Fate::Started });
        let Some(excuse) = excuse else { return Ok(true) };
        let follows = planned.lifelines().any(|name| self.fates.dry.contains(name));
        let is_routine = planned.is_for_failure && self.scopes.get(&planned.frame).failure.is_none();
        if !self.for_real || !is_routine && (!follows || planned.writes()) {
            self.messages.extend(planned.say(Diagnostic::note(format!("It is skipped, because {excuse}."))));
        }
        self.excuses.insert(planned.name(), excuse);
        Ok(false)
    }
}
