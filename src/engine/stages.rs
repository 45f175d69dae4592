//! Which nodes run together.

use std::collections::HashMap;

use super::Planned;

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
pub fn stages<'a>(nodes: &[&'a Planned]) -> Vec<Vec<&'a Planned>> {
    let turns = turns(nodes);
    // Each node that it needs, and how many stages earlier that one must run.
    let gaps = |planned: &'a Planned| {
        let is_held = |input| planned.step.as_ref().is_some_and(|step| step.holds(input));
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
