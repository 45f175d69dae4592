//! Decision trees, forests and boosted trees.

use tract_onnx::tract_hir::internal::*;

use super::scores::{labels, scoring};
use super::{Attributes, Kernel, cells};

enum Node {
    Branch {
        feature: usize,
        test: fn(f64, f64) -> bool,
        value: f64,
        takes_missing: bool,
        next: [usize; 2],
    },
    /// What it adds to which score.
    Leaf(Vec<(usize, f64)>),
}

struct Forest {
    nodes: Vec<Node>,
    roots: Vec<usize>,
}

impl Forest {
    /// The leaves' attributes start with `prefix`. There are `count` scores.
    fn new(attributes: &Attributes, prefix: &str, count: usize) -> TractResult<Self> {
        const DAMAGED: &str = "its trees are damaged";
        let [trees, ids, features, yes, no, missing] =
            ["treeids", "nodeids", "featureids", "truenodeids", "falsenodeids", "missing_value_tracks_true"]
                .map(|name| attributes.wholes(&format!("nodes_{name}")));
        let (modes, values) =
            (cells::<String>(&attributes.needed(&["nodes_modes"])?)?, attributes.numbers("nodes_values")?);
        let are_alike = [trees, ids, features, yes, no].iter().all(|list| list.len() == modes.len());
        ensure!(are_alike && values.len() == modes.len(), DAMAGED);
        let places: HashMap<(i64, i64), usize> = trees.iter().copied().zip(ids.iter().copied()).zip(0..).collect();
        let place = |tree: i64, id: i64| places.get(&(tree, id)).copied().context(DAMAGED);
        let (mut nodes, mut parents) = (Vec::new(), vec![0u32; modes.len()]);
        for (at, mode) in modes.iter().enumerate() {
            let test: fn(f64, f64) -> bool = match &**mode {
                "BRANCH_LEQ" => |own, value| own <= value,
                "BRANCH_LT" => |own, value| own < value,
                "BRANCH_GTE" => |own, value| own >= value,
                "BRANCH_GT" => |own, value| own > value,
                "BRANCH_EQ" => |own, value| own == value,
                "BRANCH_NEQ" => |own, value| own != value,
                "LEAF" => {
                    nodes.push(Node::Leaf(Vec::new()));
                    continue;
                }
                other => bail!("its trees have the unknown test {other}"),
            };
            let next = [place(trees[at], no[at])?, place(trees[at], yes[at])?];
            next.iter().for_each(|child| parents[*child] += 1);
            let (feature, takes_missing) = (features[at] as usize, missing.get(at) == Some(&1));
            nodes.push(Node::Branch { feature, test, value: values[at], takes_missing, next });
        }
        let roots: Vec<usize> = (0..nodes.len()).filter(|at| parents[*at] == 0).collect();
        ensure!(roots.len() == trees.iter().collect::<std::collections::HashSet<_>>().len(), DAMAGED);
        let [trees, ids, targets] =
            ["treeids", "nodeids", "ids"].map(|name| attributes.wholes(&format!("{prefix}_{name}")));
        let weights = attributes.numbers(&format!("{prefix}_weights"))?;
        ensure!([trees, ids, targets].iter().all(|list| list.len() == weights.len()), DAMAGED);
        for (at, weight) in weights.into_iter().enumerate() {
            match &mut nodes[place(trees[at], ids[at])?] {
                Node::Leaf(shares) if (targets[at] as usize) < count => shares.push((targets[at] as usize, weight)),
                _ => bail!(DAMAGED),
            }
        }
        Ok(Self { nodes, roots })
    }

    /// Calls `take` with each share of the leaves that a row ends in.
    fn walk(&self, features: &[f64], mut take: impl FnMut(usize, f64)) -> TractResult<()> {
        for mut at in self.roots.iter().copied() {
            let mut steps = 0;
            while let Node::Branch { feature, test, value, takes_missing, next } = &self.nodes[at] {
                let own = *features.get(*feature).context("its trees ask for a feature that is not there")?;
                (at, steps) = (next[usize::from(test(own, *value) || *takes_missing && own.is_nan())], steps + 1);
                ensure!(steps <= self.nodes.len(), "its trees go round in a circle");
            }
            if let Node::Leaf(shares) = &self.nodes[at] {
                shares.iter().for_each(|(target, weight)| take(*target, *weight));
            }
        }
        Ok(())
    }
}

fn add(scores: &mut [f64], base: &[f64]) {
    scores.iter_mut().zip(base).for_each(|(score, base)| *score += base);
}

pub fn regressor(attributes: &Attributes) -> TractResult<Kernel> {
    let count = attributes.get("n_targets").map_or(1, |own| own.i as usize);
    let (forest, base) = (Forest::new(attributes, "target", count)?, attributes.numbers("base_values")?);
    let (fold, divisor): (fn(f64, f64) -> f64, _) = match attributes.text("aggregate_function").as_deref() {
        None | Some("SUM") => (|sum, own| sum + own, 1),
        Some("AVERAGE") => (|sum, own| sum + own, forest.roots.len()),
        Some("MIN") => (f64::min, 1),
        Some("MAX") => (f64::max, 1),
        Some(other) => bail!("its trees have the unknown total {other}"),
    };
    scoring(attributes, count, None, move |features, scores| {
        scores.fill(f64::NAN);
        forest.walk(features, |at, own| scores[at] = if scores[at].is_nan() { own } else { fold(scores[at], own) })?;
        scores.iter_mut().for_each(|score| *score = if score.is_nan() { 0.0 } else { *score / divisor as f64 });
        add(scores, &base);
        Ok(())
    })
}

pub fn classifier(attributes: &Attributes) -> TractResult<Kernel> {
    let (labels, base, classes) =
        (labels(attributes)?, attributes.numbers("base_values")?, attributes.wholes("class_ids"));
    let forest = Forest::new(attributes, "class", labels.len())?;
    // Of two classes, only the second may be scored: by a chance, or by a margin that either sign can have.
    let has_one_score = labels.len() == 2 && classes.windows(2).all(|pair| pair[0] == pair[1]);
    let is_chance = attributes.text("post_transform").is_none_or(|own| own == "NONE")
        && attributes.numbers("class_weights")?.iter().all(|weight| *weight >= 0.0);
    scoring(attributes, labels.len(), Some(labels), move |features, scores| {
        forest.walk(features, |at, weight| scores[at] += weight)?;
        if has_one_score {
            scores[1] += scores[0] + base.last().unwrap_or(&0.0);
            scores[0] = if is_chance { (1.0 - scores[1]).max(0.0) } else { -scores[1] };
        } else {
            add(scores, &base);
        }
        Ok(())
    })
}
