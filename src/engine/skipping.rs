//! What follows from nodes that are switched off.

use super::{Plan, Planned, Wire};
use crate::diagnostic::Diagnostic;
use crate::nodes::{Group, Shape};

impl Plan {
    pub(super) fn find_skipped(&mut self) {
        for at in self.order.clone() {
            let planned = &self.nodes[at];
            let cause = |name: &str| self.nodes[name].skipped_for.clone();
            let (dead, live): (Vec<&Wire>, Vec<&Wire>) =
                planned.wires.iter().partition(|wire| cause(&wire.from.node).is_some());
            // A union goes on with the inputs that it has left, and a node that is off needs only its first.
            let is_spare = |wire: &&Wire| {
                live.iter().any(|other| other.input == wire.input)
                    || (planned.common.disabled && planned.wires.first() != Some(wire))
            };
            let is_off_source = planned.common.disabled && planned.wires.is_empty();
            let needed = dead.iter().copied().filter(|wire| !is_spare(wire)).map(|wire| &wire.from.node);
            let awaited = || planned.after.iter().filter(|name| !planned.loose.contains(*name));
            let any: Vec<_> =
                planned.conditions.iter().filter(|own| own.is_one_of).map(|own| cause(&own.node)).collect();
            let of_any = any.into_iter().reduce(Option::and).flatten();
            let inherited = needed.chain(awaited()).find_map(|name| cause(name)).or(of_any);
            let skipped_for = is_off_source.then(|| planned.name().to_owned()).or(inherited);
            let note = match &skipped_for {
                _ if planned.common.disabled => Some("This node is switched off.".to_owned()),
                Some(off) if planned.writes() => Some(format!("It writes nothing, because \"{off}\" is switched off.")),
                _ => None,
            };
            self.problems.extend(note.map(|note| planned.node.locate(Diagnostic::note(note))));
            let is_working = skipped_for.is_none() && !planned.common.disabled;
            for off in awaited().filter(|name| is_working && self.nodes[*name].common.disabled) {
                let message = format!(
                    "It waits for \"{off}\", which is switched off. So it gets a file as an earlier run left it, and a parameter as it starts."
                );
                self.problems.push(planned.node.locate(Diagnostic::warning(message)));
            }
            let idle = planned.loose.iter().map(|name| &self.nodes[name]).filter(|inner| {
                let is_off = inner.common.disabled || inner.skipped_for.is_some();
                let is_awaited =
                    planned.conditions.iter().any(|own| own.node != inner.name() && own.covers(inner.name()));
                is_working && is_off && is_awaited && inner.kind.is_some_and(|kind| kind.group == Group::Targets)
            });
            if let Some(inner) = idle.map(Planned::name).min() {
                let message = format!(
                    "It runs although \"{inner}\", which it waits for, writes nothing while a node is switched off."
                );
                self.problems.push(planned.node.locate(planned.frame.caution(message)));
            }
            let silent = dead.into_iter().cloned().collect();
            (self.nodes[at].skipped_for, self.nodes[at].silent) = (skipped_for, silent);
        }
    }

    /// A source that gives each row only once must not spend its rows on targets that are off.
    pub(super) fn find_unheard(&mut self) {
        let reads_news =
            |planned: &Planned| planned.skipped_for.is_none() && planned.says(|step| step.reads_only_news());
        if !self.nodes.values().any(reads_news) {
            return;
        }
        // For each of its targets, whether that is off.
        let targets = self.downstream(|planned| {
            let is_off = planned.common.disabled || planned.skipped_for.is_some();
            let has_statement =
                planned.kind?.properties().iter().any(|own| own.required && matches!(own.shape, Shape::Sql));
            (planned.kind?.group == Group::Targets || has_statement).then_some(is_off)
        });
        for (planned, targets) in
            self.nodes.values_mut().zip(targets).filter(|(own, targets)| reads_news(own) && targets.contains(&true))
        {
            planned.is_unheard = targets.len() == 1;
            self.problems.push(planned.node.locate(match planned.is_unheard {
                true => Diagnostic::note("Its targets are switched off, so the next run gives the same rows again."),
                false => {
                    Diagnostic::warning("One of its targets is switched off, and may never get the rows of this run.")
                }
            }));
        }
    }
}
