//! Ids for clusters that stay the same from run to run. The file has each row's id and its cluster's, and one row
//! without an id for the highest that was ever given.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::decisions::Ids;
use crate::nodes::prelude::*;
use crate::nodes::support::caching::Kept;

const KEPT: Kept = Kept { sort: "cluster ids", property: "cluster_file", columns: ["id", "cluster"] };

/// The id of each cluster. An old id goes to the cluster with the most of its rows. Where clusters have merged, the id
/// of the largest goes on, or the lowest of equals. No id is given twice.
pub fn assign(context: &mut Context, path: Option<&str>, clusters: &[u32], ids: &Ids) -> Result<Vec<i64>, Diagnostic> {
    let count = clusters.iter().max().map_or(0, |last| *last as usize + 1);
    let Some(path) = path else { return Ok((1..=count as i64).collect()) };
    let mut known = KEPT.read(context, path)?;
    let mut highest = known.iter().map(|(_, old)| *old).max().unwrap_or(0);
    let mut votes = HashMap::<(i64, u32), usize>::new();
    for (row, old) in known.iter().filter_map(|(id, old)| Some((*ids.rows.get(id.as_ref()?)?, *old))) {
        *votes.entry((old, clusters[row as usize])).or_default() += 1;
    }
    let mut votes: Vec<_> = votes.into_iter().collect();
    votes.sort_unstable_by_key(|(pair, votes)| (Reverse(*votes), *pair));
    let (mut numbers, mut taken) = (vec![None; count], HashSet::new());
    for ((old, cluster), _) in votes {
        if numbers[cluster as usize].is_none() && taken.insert(old) {
            numbers[cluster as usize] = Some(old);
        }
    }
    let mut next = || {
        highest += 1;
        highest
    };
    let numbers: Vec<i64> = numbers.into_iter().map(|number| number.unwrap_or_else(&mut next)).collect();
    // A row that is missing today may be back tomorrow.
    known.retain(|(id, _)| id.as_ref().is_some_and(|id| !ids.rows.contains_key(id)));
    known.extend(ids.rows.iter().map(|(id, row)| (Some(id.clone()), numbers[clusters[*row as usize] as usize])));
    known.push((None, highest));
    known.sort_unstable();
    KEPT.write(context, path, known)?;
    Ok(numbers)
}
