//! Joins rows into clusters: first as people have decided, and then by the scores, the best first.

use hashbrown::HashSet;

use super::DECISIONS;
use super::decisions::{Decisions, Ids};
use crate::diagnostic::Diagnostic;
use crate::flow::Space;
use crate::fuzzy::clusters::{Clusters, Link, false_bridges};
use crate::fuzzy::{Evidence, Found};
use crate::nodes::support::likeness::Neighbourhood;
use crate::values::groups::first_rows;

pub struct Linked {
    /// For each row, the number of its cluster, from 0 and as first seen.
    pub clusters: Vec<u32>,
    /// For each row, its best neighbour in the cluster, or else itself.
    pub best_links: Vec<Found>,
    /// Between rows, the best first.
    pub doubtful: Vec<Link>,
}

impl Linked {
    /// The scores are the least of a pair to review, of a link, and of a link that needs no review.
    pub fn new(
        near: &Neighbourhood,
        decisions: &Decisions,
        ids: &Ids,
        [doubtful_from, least, sure_from]: [f32; 3],
        space: &Space,
    ) -> Result<Self, Diagnostic> {
        let mut clusters = decided(near.of_row.len(), decisions, ids)?;
        let (firsts, scored) = (first_rows(&near.of_row), Link::all(&near.neighbours, least.min(doubtful_from)));
        let (close, others) = scored.split_at(scored.partition_point(|link| link.score >= least));
        let bridges = false_bridges(&near.index, &near.records, close, least, &|| space.is_stopped());
        let (refused, close): (Vec<&Link>, Vec<&Link>) = close
            .iter()
            .partition(|link| bridges.contains(&link.ends) || near.index.evidence(link.ends) == Evidence::TooLittle);
        let of_rows = |link: &Link| Link { ends: link.ends.map(|record| firsts[record as usize]), ..*link };
        let copies = (0..).zip(&near.of_row).filter(|(row, record)| {
            firsts[**record as usize] != *row && near.index.evidence([**record; 2]) != Evidence::TooLittle
        });
        let copies = copies.map(|(row, record)| Link::new(firsts[*record as usize], row, 1.0));
        let links =
            decisions.rows(true).map(|[a, b]| Link::new(a, b, 1.0)).chain(copies).chain(close.into_iter().map(of_rows));
        let (mut best_links, mut doubtful) = (vec![None; near.of_row.len()], Vec::new());
        for link @ Link { ends: [a, b], score } in links {
            let is_thin = near.index.evidence(link.ends.map(|row| near.of_row[row as usize])) == Evidence::Thin;
            doubtful.extend((clusters.join(link.ends) && (score < sure_from.min(1.0) || is_thin)).then_some(link));
            for (own, record) in [(a, b), (b, a)].into_iter().filter(|_| clusters.are_one(link.ends)) {
                best_links[own as usize].get_or_insert(Found { record, score });
            }
        }
        // One pair is enough to ask about two clusters.
        let mut asked = HashSet::new();
        for link in refused.into_iter().chain(others).map(of_rows) {
            let [a, b] = link.ends.map(|row| clusters.root(row));
            doubtful.extend(
                (a != b && !clusters.are_barred(link.ends) && asked.insert([a.min(b), a.max(b)])).then_some(link),
            );
        }
        Link::rank(&mut doubtful);
        let (rows, mut roots) = (0..near.of_row.len() as u32, indexmap::IndexSet::new());
        Ok(Self {
            best_links: rows
                .clone()
                .zip(best_links)
                .map(|(record, link)| link.unwrap_or(Found { record, score: 1.0 }))
                .collect(),
            clusters: rows.map(|row| roots.insert_full(clusters.root(row)).0 as u32).collect(),
            doubtful,
        })
    }
}

fn decided(rows: usize, decisions: &Decisions, ids: &Ids) -> Result<Clusters, Diagnostic> {
    let mut clusters = Clusters::new(rows);
    decisions.rows(true).for_each(|pair| _ = clusters.join(pair));
    for pair in decisions.rows(false) {
        if clusters.are_one(pair) {
            let [a, b] = pair.map(|row| ids.describe(row));
            let message =
                format!("One decision says that {a} and {b} never match, but others join them. Change one of these.");
            return Err(Diagnostic::error(message).at(DECISIONS));
        }
        clusters.bar(pair);
    }
    Ok(clusters)
}
