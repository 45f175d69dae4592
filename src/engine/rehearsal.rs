//! Runs nodes for the rows at one port, and changes nothing. Previews, tests and breakpoints all come through here.

use std::collections::HashSet;

use super::execute::Execution;
use super::{Checked, Plan, Planned, Session};
use crate::diagnostic::Diagnostic;
use crate::nodes::Reach;
use crate::package::Port;
use crate::paths;

/// The named nodes in order, if nothing is wrong with them or with the port that they are for.
pub fn nodes_for<'a>(
    plan: &'a Plan,
    checked: &Checked,
    port: &Port,
    names: &HashSet<&str>,
    session: &Session,
) -> Result<Vec<&'a Planned>, Vec<Diagnostic>> {
    if let Some(off) = plan.nodes.get(&port.node).and_then(|planned| planned.skipped_for.as_ref()) {
        let message = format!("No rows reach {port}, because \"{off}\" is switched off.");
        return Err(vec![Diagnostic { node: Some(off.clone()), ..Diagnostic::error(message) }]);
    }
    let in_the_way =
        |problem: &&Diagnostic| problem.is_error() && problem.node.as_deref().is_none_or(|node| names.contains(node));
    let mut errors: Vec<Diagnostic> = checked.problems.iter().filter(in_the_way).cloned().collect();
    if errors.is_empty()
        && !plan.nodes.get(&port.node).is_some_and(|planned| planned.ports().any(|known| known == *port))
    {
        errors.extend(plan.port_problem(port).map(Diagnostic::error));
    }
    let nodes: Vec<&Planned> = plan.in_order().filter(|planned| names.contains(planned.name())).collect();
    for planned in nodes.iter().filter(|_| !session.trusted) {
        for (property, path) in planned.files(false).into_iter().filter(|(_, path)| paths::is_network(path)) {
            let message = format!("{path} is on the network. It is read once you trust this package.");
            errors.push(planned.node.locate(Diagnostic::error(message).at(property)));
        }
        let waiting = match planned.reach() {
            Some(Reach::Program) => Some("The program is started"),
            Some(Reach::Service) => Some("The service is called"),
            None => planned.database().filter(|_| !plan.is_sealed()).map(|_| "The database is reached"),
        };
        let message = waiting.map(|what| Diagnostic::error(format!("{what} once you trust this package.")));
        errors.extend(message.map(|message| planned.node.locate(message)));
    }
    if errors.is_empty() { Ok(nodes) } else { Err(errors) }
}

impl Execution<'_> {
    /// Runs its nodes for the rows at a port, and takes back what they wrote. Fails as a preview does.
    pub(super) fn rehearse(&mut self, wanted: &Port) -> Result<(), Vec<Diagnostic>> {
        let own = &self.plan.nodes[&wanted.node];
        self.fates.supposes_failure = own.is_for_failure;
        let succeeded = self.run();
        self.transactions.close();
        self.control.drafts().discard();
        if !succeeded {
            // A warning about the node that failed often names the cause.
            let failed = self.messages.iter().find(|message| message.is_error()).map(|error| error.node.clone());
            return Err(self.messages.extract_if(.., |message| Some(&message.node) == failed.as_ref()).collect());
        }
        // In a loop, it may have been skipped in only some of the passes.
        match self.excuses.get(own.name()).filter(|_| !self.control.counters().contains_key(wanted)) {
            Some(excuse) => {
                Err(vec![own.node.locate(Diagnostic::error(format!("No rows reach {wanted}, because {excuse}.")))])
            }
            None => Ok(()),
        }
    }
}
