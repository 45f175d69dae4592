//! Which nodes share one Polars plan.

use std::collections::HashMap;

use super::Planned;

/// Polars walks a plan as a tree, so each fork that joins again doubles its planning time.
/// A stage ends before that tree passes this many nodes.
const LARGEST_TREE: usize = 48;

/// The nodes, which are in order, as a sequence of stages. What is not among them has finished already.
pub fn stages<'a>(nodes: &[&'a Planned]) -> Vec<Vec<&'a Planned>> {
    let mut placed: HashMap<&str, (usize, usize)> = HashMap::new();
    let mut stages: Vec<Vec<&Planned>> = Vec::new();
    for planned in nodes {
        let inputs = || planned.wires.iter().filter_map(|wire| placed.get(wire.from.node.as_str()));
        let after = planned.after.iter().filter_map(|name| placed.get(name.as_str())).map(|(stage, _)| stage + 1);
        let stage = inputs().map(|(stage, _)| *stage).chain(after).max().unwrap_or(0);
        let copies = 1 + usize::from(planned.step.as_ref().is_some_and(|step| step.forks_and_rejoins()));
        let tree = 1 + copies * inputs().filter(|(other, _)| *other == stage).map(|(_, tree)| tree).sum::<usize>();
        let (stage, tree) = if tree > LARGEST_TREE { (stage + 1, 1) } else { (stage, tree) };
        placed.insert(planned.name(), (stage, tree));
        stages.resize_with(stages.len().max(stage + 1), Vec::new);
        stages[stage].push(planned);
    }
    stages
}
