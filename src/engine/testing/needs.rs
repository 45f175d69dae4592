//! Which nodes a test runs for the rows at a port, and what it lacks for that.

use std::collections::HashSet;

use super::seal::{SCRIPT, is_target};
use super::{Absence, Bench};
use crate::engine::tap::Cast;
use crate::engine::{Plan, Planned, links};
use crate::expression::read_parameters;
use crate::nodes::MAIN;
use crate::package::{Port, spelt_key};

/// What would come from outside, and so must come from the test.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Need {
    Rows(Port),
    Parameter {
        node: String,
        name: String,
    },
    /// A lookup that expressions call.
    Calls(String),
}

const OR_START_IT: &str = " Or let it start, with run_scripts = true.";

/// Why a test can expect no rows of a node.
pub fn nothing_to_expect(absence: &Absence) -> String {
    let advice = "so nothing would be tested. Expect rows at another node.";
    match absence {
        Absence::Replaced(_) => format!("The test replaces this node, {advice}"),
        Absence::Outside(SCRIPT) => format!("This node {SCRIPT}, {advice}{OR_START_IT}"),
        Absence::Outside(deed) => format!("This node {deed}, which no test does, {advice}"),
    }
}

impl Need {
    pub fn explain(&self, plan: &Plan, test: &str) -> String {
        let (Self::Rows(Port { node, .. }) | Self::Parameter { node, .. } | Self::Calls(node)) = self;
        let (test, absence) = (spelt_key(test), &plan.nodes[node].absence);
        let (reason, or_else) = match absence {
            Some(Absence::Outside(SCRIPT)) => (SCRIPT.to_owned(), OR_START_IT),
            Some(Absence::Outside(deed)) => (format!("{deed}, which no test does"), ""),
            Some(Absence::Replaced(_)) => ("is replaced".to_owned(), ""),
            None => ("gets columns from its database, which no test reaches".to_owned(), ""),
        };
        let advice = match self {
            Self::Rows(port) => {
                format!(
                    "Give its rows under [tests.{test}.given], as {} = \"\"\"…\"\"\".",
                    spelt_key(&port.to_string())
                )
            }
            Self::Parameter { name, .. } => {
                format!(
                    "It would set @{name}, so give that under [tests.{test}], as parameters = {{ {} = … }}.",
                    spelt_key(name)
                )
            }
            Self::Calls(_) => format!("Under [tests.{test}.given], give the rows of the nodes that call it."),
        };
        format!("\"{node}\" {reason}. {advice}{or_else}")
    }
}

impl Bench<'_> {
    /// The nodes that give the port rows, lookups or parameters. One that it only comes after counts as done, unless a
    /// condition could skip it.
    pub(super) fn cast(&self, port: &Port) -> Cast<'_> {
        let (plan, all) = (&self.plan, Cast::of(&self.plan, &port.node).working);
        let mut cast = Cast::default();
        let mut open: Vec<&Planned> = plan.nodes.get(&port.node).into_iter().collect();
        while !open.is_empty() {
            while let Some(planned) = open.pop() {
                if cast.working.insert(planned.name()) {
                    open.extend(planned.lifelines().map(|name| &plan.nodes[name]));
                }
            }
            let others = all.difference(&cast.working).map(|name| &plan.nodes[*name]);
            cast.idle = others.clone().filter(|other| other.is_conditional).map(Planned::name).collect();
            open.extend(others.filter(|other| other.absence.is_none() && !self.gifts_read(other, &cast).is_empty()));
        }
        cast
    }

    /// The parameters that a node sets and the cast reads.
    fn gifts_read(&self, giver: &Planned, cast: &Cast) -> Vec<String> {
        let reads = |text: &str, name: &str| read_parameters(text).iter().any(|(own, _)| own == name);
        let is_read = |name: &String| {
            let mut working = cast.working.iter().map(|node| &self.plan.nodes[*node]);
            let mut conditions = cast.idle.iter().flat_map(|node| &self.plan.nodes[*node].conditions);
            working.any(|own| own.may_read(name) || own.expressions().iter().any(|(_, text)| reads(text, name)))
                || conditions.any(|own| own.when.as_ref().is_some_and(|text| reads(text, name)))
        };
        links::set_by(&giver.node).filter(is_read).collect()
    }

    pub(super) fn needs(&self, port: &Port) -> Vec<Need> {
        let (plan, cast, mut needs) = (&self.plan, self.cast(port), Vec::new());
        let is_given = |port: &Port| match &plan.nodes[&port.node].absence {
            Some(Absence::Replaced(outputs)) => outputs.contains(&port.output),
            Some(Absence::Outside(_)) => false,
            None => !self.gets_columns_from_database(port),
        };
        let is_outside = |port: &Port| plan.nodes.get(&port.node).is_some_and(|own| own.absence.is_some());
        needs.extend((is_outside(port) && !is_given(port)).then(|| Need::Rows(port.clone())));
        for planned in plan.in_order().filter(|planned| cast.working.contains(planned.name())) {
            let wires = planned.live_wires().map(|wire| wire.from.clone());
            let gate = planned.frame.container().map(|gate| Port::new(gate, MAIN));
            needs.extend(wires.chain(gate).filter(|port| !is_given(port)).map(Need::Rows));
            needs.extend(planned.called().filter(|name| plan.nodes[*name].absence.is_some()).cloned().map(Need::Calls));
        }
        let (all, set): (_, HashSet<&String>) =
            (Cast::of(plan, &port.node).working, self.test.parameters.iter().map(|(name, _)| name).collect());
        for giver in plan.in_order().filter(|own| own.absence.is_some() && all.contains(own.name())) {
            let can_be_set = |name: &String| giver.frame.owners.get(name) == Some(&0) && !set.contains(name);
            let lacking = self.gifts_read(giver, &cast).into_iter().filter(can_be_set);
            needs.extend(lacking.map(|name| Need::Parameter { node: giver.name().to_owned(), name }));
        }
        needs
    }

    /// As a target does that passes its rows on with their keys.
    fn gets_columns_from_database(&self, port: &Port) -> bool {
        let (planned, columns) = (&self.plan.nodes[&port.node], |port| self.checked.columns.get(port));
        let input = planned.wires.first().and_then(|wire| columns(&wire.from));
        is_target(planned)
            && planned.database().is_some()
            && port.output == MAIN
            && columns(port).zip(input).is_some_and(|(own, input)| own.schema != input.schema)
    }
}
