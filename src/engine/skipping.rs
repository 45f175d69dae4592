//! What follows from nodes that are switched off.

use super::{Plan, Wire};
use crate::package::Diagnostic;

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
            let inherited = needed.chain(&planned.after).find_map(|name| cause(name));
            let skipped_for = is_off_source.then(|| planned.name().to_owned()).or(inherited);
            let note = match &skipped_for {
                _ if planned.common.disabled => Some("This node is switched off.".to_owned()),
                Some(off) if planned.writes() => Some(format!("It writes nothing, because \"{off}\" is switched off.")),
                _ => None,
            };
            self.problems.extend(note.map(|note| planned.node.locate(Diagnostic::note(note))));
            let is_working = skipped_for.is_none() && !planned.common.disabled;
            for off in planned.after.iter().filter(|name| is_working && self.nodes[*name].common.disabled) {
                let message = format!(
                    "It waits for \"{off}\", which is switched off. So it gets a file as an earlier run left it, and a parameter as it starts."
                );
                self.problems.push(planned.node.locate(Diagnostic::warning(message)));
            }
            let silent = dead.into_iter().cloned().collect();
            (self.nodes[at].skipped_for, self.nodes[at].silent) = (skipped_for, silent);
        }
    }
}
