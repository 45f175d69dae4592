//! Which nodes run together.

use std::collections::{HashMap, HashSet};

use super::Planned;
use crate::package::Port;

/// The stages of a run, or of one pass of a loop.
#[derive(Default)]
pub struct Schedule<'a> {
    pub stages: Vec<Vec<&'a Planned>>,
    /// Those of the loops among them.
    pub loops: HashMap<&'a str, Self>,
    /// For each of its ports, the last stage that reads it, and whether a loop that starts in that stage does.
    pub last_read: HashMap<&'a Port, (usize, bool)>,
    /// Its ports that lead out of the loop.
    pub gathered: Vec<&'a Port>,
}

impl<'a> Schedule<'a> {
    /// The nodes are in order. One whose loop is not among them runs once.
    pub fn of(nodes: &[&'a Planned]) -> Self {
        let names: HashSet<&str> = nodes.iter().map(|planned| planned.name()).collect();
        let loops = |planned: &'a Planned| {
            planned.loops.iter().map(String::as_str).filter(|gate| names.contains(gate)).collect()
        };
        Self::within(&nodes.iter().map(|planned| (*planned, loops(planned))).collect::<Vec<_>>(), 0)
    }

    fn within(nodes: &[(&'a Planned, Vec<&'a str>)], depth: usize) -> Self {
        let own: Vec<&Planned> =
            nodes.iter().filter(|(_, loops)| loops.len() == depth).map(|(planned, _)| *planned).collect();
        let (mut schedule, mut bodies) =
            (Self { stages: stages(&own), ..Self::default() }, HashMap::<_, Vec<_>>::new());
        nodes
            .iter()
            .filter(|node| node.1.len() > depth)
            .for_each(|node| bodies.entry(node.1[depth]).or_default().push(node.clone()));
        schedule.loops = bodies.iter().map(|(gate, body)| (*gate, Self::within(body, depth + 1))).collect();
        let numbered = schedule.stages.iter().enumerate();
        let stage_of: HashMap<&str, usize> =
            numbered.flat_map(|(at, stage)| stage.iter().map(move |own| (own.name(), at))).collect();
        for (planned, loops) in nodes {
            let reading = (stage_of[loops.get(depth).copied().unwrap_or(planned.name())], loops.len() > depth);
            for port in planned.live_wires().map(|wire| &wire.from) {
                if stage_of.contains_key(&*port.node) {
                    schedule.last_read.entry(port).and_modify(|last| *last = reading.max(*last)).or_insert(reading);
                } else if let Some(body) = planned.frame.container().and_then(|gate| schedule.loops.get_mut(gate)) {
                    body.gathered.extend((loops.len() == depth).then_some(port));
                }
            }
        }
        schedule
    }
}

/// For each node, those that must be done with a database before it takes its turn.
fn turns<'a>(nodes: &[&'a Planned]) -> HashMap<&'a str, Vec<&'a str>> {
    // For each database, the last node that had it alone, and the sources since.
    let (mut users, mut waits) = (HashMap::<&str, (Option<&str>, Vec<&str>)>::new(), HashMap::<_, Vec<_>>::new());
    for (planned, (database, shares)) in nodes.iter().flat_map(|own| own.turns.iter().map(move |turn| (own, turn))) {
        let ((last, sources), earlier) = (users.entry(database).or_default(), waits.entry(planned.name()).or_default());
        earlier.extend(*last);
        if *shares {
            sources.push(planned.name());
        } else {
            earlier.append(sources);
            *last = Some(planned.name());
        }
        earlier.retain(|name| *name != planned.name());
    }
    waits
}

/// The nodes, which are in order, as a sequence of stages. What is not among them has finished already.
fn stages<'a>(nodes: &[&'a Planned]) -> Vec<Vec<&'a Planned>> {
    let turns = turns(nodes);
    // Each node that it needs, and how many stages earlier that one must run.
    let gaps = |planned: &'a Planned| {
        let is_held = |input| planned.says(|step| step.holds(input));
        let wired = planned.live_wires().map(move |wire| (wire.from.node.as_str(), usize::from(is_held(wire.input))));
        let awaited =
            planned.after.iter().map(String::as_str).chain(turns.get(planned.name()).into_iter().flatten().copied());
        wired.chain(awaited.map(|name| (name, 1)))
    };
    // A source starts as late as it can, because rows that wait for a later stage have to be kept.
    let mut following: HashMap<&str, usize> = nodes.iter().map(|planned| (planned.name(), 0)).collect();
    for planned in nodes.iter().rev() {
        let own = following[planned.name()];
        for (name, gap) in gaps(planned) {
            following.entry(name).and_modify(|known| *known = (own + gap).max(*known));
        }
    }
    let last = following.values().copied().max().unwrap_or(0);
    let (mut placed, mut stages) = (HashMap::<&str, usize>::new(), Vec::<Vec<&Planned>>::new());
    for planned in nodes {
        let is_fed = gaps(planned).any(|(name, gap)| gap == 0 && placed.contains_key(name));
        let least = if is_fed { 0 } else { last - following[planned.name()] };
        let stage = gaps(planned).filter_map(|(name, gap)| Some(placed.get(name)? + gap)).fold(least, usize::max);
        placed.insert(planned.name(), stage);
        stages.resize_with(stages.len().max(stage + 1), Vec::new);
        stages[stage].push(planned);
    }
    stages.retain(|stage| !stage.is_empty());
    stages
}
