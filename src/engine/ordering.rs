//! What `after` and `after_any` say, and what follows from them and from loops before any run.

use super::{Plan, Planned};
use crate::diagnostic::Diagnostic;
use crate::nodes::{Occasion, On, Reach, Shape};
use crate::package::ORDERING;
use crate::spelling::suggest;
use crate::values::format::some_quoted;

/// One entry of `after` or `after_any`.
#[derive(Clone)]
pub struct Condition {
    pub node: String,
    pub on: On,
    pub when: Option<String>,
    /// It is enough that one such entry holds.
    pub is_one_of: bool,
    pub property: String,
}

impl Condition {
    pub fn is_plain(&self) -> bool {
        self.on == On::Success && self.when.is_none() && !self.is_one_of
    }

    /// Whether it is about this node, or about one that holds it.
    pub(super) fn covers(&self, node: &str) -> bool {
        node.strip_prefix(&self.node).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl Planned {
    pub(super) fn occasion(&self) -> Option<Occasion> {
        self.step.as_ref()?.occasion()
    }

    /// An entry that fails, unless its conditions are met.
    pub(super) fn unmet<E>(
        &self,
        mut holds: impl FnMut(&Condition) -> Result<bool, E>,
    ) -> Result<Option<&Condition>, E> {
        let (mut first_of_any, mut has_any) = (None, false);
        for condition in &self.conditions {
            match (condition.is_one_of, holds(condition)?) {
                (false, false) => return Ok(Some(condition)),
                (true, held) => (first_of_any, has_any) = (first_of_any.or(Some(condition)), has_any || held),
                _ => {}
            }
        }
        Ok(first_of_any.filter(|_| !has_any))
    }

    /// The nodes without which it cannot run.
    pub(super) fn lifelines(&self) -> impl Iterator<Item = &str> {
        self.live_wires().map(|wire| &*wire.from.node).chain(self.relies_on.iter().map(String::as_str))
    }

    /// Waits for a node, but runs whatever becomes of that.
    pub(super) fn wait_loosely(&mut self, earlier: &str) {
        if earlier != self.name() && self.after.insert(earlier.to_owned()) {
            self.loose.insert(earlier.to_owned());
        }
    }

    pub(super) fn wait(&mut self, earlier: &str) {
        self.loose.remove(earlier);
        self.after.insert(earlier.to_owned());
    }
}

impl Plan {
    pub(super) fn read_conditions(&mut self, at: usize) {
        let (frame, common) = (self.nodes[at].frame.clone(), &self.nodes[at].common);
        let lists = ORDERING.into_iter().zip([common.after.clone(), common.after_any.clone()]);
        for (list, nth, entry) in
            lists.flat_map(|(list, all)| all.into_iter().enumerate().map(move |(nth, entry)| (list, nth, entry)))
        {
            let (node, is_one_of) = (frame.name_of(&entry.node), list != ORDERING[0]);
            let Some(earlier) = self.nodes.get(&node).filter(|_| frame.package.nodes.contains_key(&entry.node)) else {
                let advice = suggest(&entry.node, frame.package.nodes.keys().map(String::as_str));
                let problem = Diagnostic::error(format!("There is no node \"{}\".{advice}", entry.node)).at(list);
                self.problems.extend((!entry.node.is_empty()).then(|| self.nodes[at].node.locate(problem)));
                continue;
            };
            let members: Vec<String> = self.members(earlier).map(|member| member.name().to_owned()).collect();
            let planned = &mut self.nodes[at];
            if is_one_of && node != planned.name() {
                planned.wait_loosely(&node)
            } else {
                planned.wait(&node)
            }
            members.iter().for_each(|member| planned.wait_loosely(member));
            let when = entry.when.map(|when| when.0).filter(|when| !when.trim().is_empty());
            planned.conditions.push(Condition {
                node,
                on: entry.on,
                when,
                is_one_of,
                property: format!("{list}[{nth}]"),
            });
        }
    }

    /// A loop runs as one: after all that a node in it waits for, and before all that waits for a node in it.
    pub(super) fn order_loops(&mut self) {
        let mut links = Vec::new();
        for later in self.nodes.values().filter(|_| self.is_whole) {
            for earlier in later.depends_on().map(|name| &self.nodes[name]) {
                let shared = earlier.loops.iter().zip(&later.loops).take_while(|(a, b)| a == b).count();
                let waiter = later.loops.get(shared).map_or(later.name(), String::as_str);
                let awaited = earlier.loops.get(shared).map_or(earlier, |gate| &self.nodes[gate]);
                if awaited.name() != waiter && (awaited.is_loop() || waiter != later.name()) {
                    links.push((waiter.to_owned(), awaited.name().to_owned()));
                }
            }
        }
        for (waiter, awaited) in indexmap::IndexSet::<_>::from_iter(links) {
            let (own, gate) = (&self.nodes[&waiter], &self.nodes[&awaited]);
            let repeated =
                self.members(gate).filter(|member| member.loops.contains(&awaited) && !own.loops.contains(&awaited));
            let names: Vec<String> = repeated.map(|member| member.name().to_owned()).chain([awaited.clone()]).collect();
            names.iter().for_each(|name| self.nodes[&waiter].wait_loosely(name));
        }
    }

    /// Marks the nodes that may be skipped, and those that only a failure starts.
    pub(super) fn find_branches(&mut self) {
        for at in self.order.clone() {
            let (planned, node) = (&self.nodes[at], |name: &str| &self.nodes[name]);
            let may_hold = |own: &Condition| Ok::<_, ()>(own.on != On::Failure && !node(&own.node).is_for_failure);
            let is_for_failure = planned.occasion() == Some(Occasion::Failed)
                || planned.unmet(may_hold).is_ok_and(|unmet| unmet.is_some())
                || planned.lifelines().any(|name| node(name).is_for_failure);
            let is_conditional = is_for_failure
                || planned.conditions.iter().any(|own| own.when.is_some() || node(&own.node).is_conditional)
                || planned.lifelines().any(|name| node(name).is_conditional);
            (self.nodes[at].is_for_failure, self.nodes[at].is_conditional) = (is_for_failure, is_conditional);
        }
    }

    /// A program cannot be shown what waits for the commit. So one that comes after a target starts after that, if it can.
    pub(super) fn defer_programs(&mut self) {
        let is_program = |planned: &Planned| planned.acts() && planned.reach() == Some(Reach::Program);
        let programs: Vec<usize> = self.order.iter().copied().filter(|at| is_program(&self.nodes[*at])).collect();
        for at in programs {
            let (planned, earlier) = (&self.nodes[at], self.earlier(self.nodes[at].name()));
            let targets =
                self.working().filter(|other| earlier.contains(other.name()) && other.writes() && !other.acts());
            let targets: Vec<String> = targets.map(|target| target.name().to_owned()).collect();
            let is_alone =
                |own: &Planned| own.wires.is_empty() && own.texts(|shape| matches!(shape, Shape::Parameter)).is_empty();
            let can_wait = |own: &Planned| {
                own.occasion().is_some()
                    || own.is_for_failure && !planned.is_for_failure
                    || is_program(own) && is_alone(own)
            };
            let later = self.after(planned.name());
            let is_deferred = (is_alone(planned) || planned.wires.is_empty() && later.is_empty())
                && later.iter().all(|name| can_wait(&self.nodes[*name]));
            if !targets.is_empty() && !is_deferred {
                let message = format!(
                    "The program does not see what {} writes, because later nodes need it to start before the run commits. If it must, make it the last step.",
                    some_quoted(&targets)
                );
                self.problems.push(planned.node.locate(Diagnostic::warning(message)));
            }
            self.nodes[at].is_deferred = is_deferred && !targets.is_empty();
        }
    }

    /// What is remembered from run to run has one value for the whole run.
    pub(super) fn check_loops(&mut self) {
        let committer = self.working().find(|planned| planned.nest().is_some_and(|nest| nest.commits_each_pass));
        let problem = |planned: &Planned| {
            let message = match (planned.loops.last(), committer) {
                (Some(gate), _) => format!(
                    "It keeps one value for the next run, but \"{gate}\" would give it one for each pass. Move it out of the loop."
                ),
                (_, Some(gate)) => format!(
                    "It keeps a value for the next run, which the first commit of \"{}\" would store too early. Turn commit_each_pass off.",
                    gate.name()
                ),
                _ => return None,
            };
            Some(planned.node.locate(Diagnostic::error(message)))
        };
        let mut problems: Vec<Diagnostic> =
            self.working().filter(|planned| self.remembers(planned)).filter_map(problem).collect();
        let stale = "One cache file cannot stand in for rows that differ from pass to pass. Leave it out in a loop.";
        let cached = self.working().filter(|planned| self.caches_what_varies(planned));
        problems.extend(cached.map(|planned| planned.node.locate(Diagnostic::error(stale).at("cache_file"))));
        self.problems.extend(problems);
    }

    fn caches_what_varies(&self, planned: &Planned) -> bool {
        let Some(cache) = planned.cache_use().filter(|_| !planned.loops.is_empty()) else { return false };
        let wires = planned.wires.iter().filter(|wire| wire.input == cache.input).map(|wire| &*wire.from.node);
        let mut sources =
            wires.flat_map(|name| self.before(name).into_iter().chain([name])).map(|name| &self.nodes[name]);
        let varies = |own: &Planned| {
            let reads = own.expressions().iter().any(|(_, text)| own.frame.is_late(text));
            !own.loops.is_empty() && (reads || own.writes() || own.frame.late.iter().any(|name| own.may_read(name)))
        };
        cache.is_dynamic || sources.any(varies)
    }
}
