//! From the scores between records to groups of them.

use hashbrown::HashSet;

use super::{Found, Index, Record};

/// Two different things, the lower number first.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub ends: [u32; 2],
    pub score: f32,
}

impl Link {
    pub fn new(a: u32, b: u32, score: f32) -> Self {
        Self { ends: [a.min(b), a.max(b)], score }
    }

    /// Puts the best first, and keeps each pair once.
    pub fn rank(links: &mut Vec<Self>) {
        links.sort_unstable_by(|a, b| a.ends.cmp(&b.ends).then(b.score.total_cmp(&a.score)));
        links.dedup_by_key(|link| link.ends);
        links.sort_by(|a, b| b.score.total_cmp(&a.score));
    }

    /// Each record's neighbours, as ranked links.
    pub fn all(neighbours: &[Vec<Found>], least: f32) -> Vec<Self> {
        let each = neighbours
            .iter()
            .zip(0..)
            .flat_map(|(found, own)| found.iter().map(move |other| Self::new(own, other.record, other.score)));
        let mut links = each.filter(|link| link.score >= least).collect();
        Self::rank(&mut links);
        links
    }
}

/// The links at each of `count` things, in the order that they have here.
fn by_end(count: usize, links: &[Link]) -> Vec<Vec<Found>> {
    let mut each = vec![Vec::new(); count];
    for &Link { ends: [a, b], score } in links {
        each[a as usize].push(Found { record: b, score });
        each[b as usize].push(Found { record: a, score });
    }
    each
}

/// For each record, the one that stands for its group. The most frequent records lead, and the earliest of equals.
/// Every other joins the leader that it is most like, so that no group grows by a chain. The links are ranked.
pub fn leaders(frequencies: &[u32], links: &[Link]) -> Vec<u32> {
    let (links, mut leads) = (by_end(frequencies.len(), links), vec![false; frequencies.len()]);
    let mut order: Vec<usize> = (0..frequencies.len()).collect();
    order.sort_by_key(|record| std::cmp::Reverse(frequencies[*record]));
    let leader = |leads: &[bool], record: usize| {
        links[record].iter().map(|other| other.record).find(|other| leads[*other as usize])
    };
    order.into_iter().for_each(|record| leads[record] = leader(&leads, record).is_none());
    (0..leads.len()).map(|record| leader(&leads, record).unwrap_or(record as u32)).collect()
}

/// The links by which a record with blanks or initials would join records that are unlike each other. It keeps its best link, unless
/// such a rival is level with that. The links are ranked, and all score at least `least`.
pub fn false_bridges(
    index: &Index,
    records: &[Record],
    links: &[Link],
    least: f32,
    is_stopped: &(dyn Fn() -> bool + Sync),
) -> HashSet<[u32; 2]> {
    const LEVEL: f32 = 0.02;
    let mut fuller = by_end(records.len(), links);
    fuller.iter_mut().zip(0..).for_each(|(others, own)| others.retain(|other| index.says_more([other.record, own])));
    let torn: Vec<(&Vec<Found>, u32)> = fuller.iter().zip(0..).filter(|(others, _)| others.len() > 1).collect();
    let favourites: Vec<Record> = torn.iter().map(|(others, _)| records[others[0].record as usize].clone()).collect();
    let refused = index.ask_each(&favourites, (false, is_stopped), |favourite, at| {
        let (others, own) = torn[at];
        let rivals: Vec<Found> =
            others[1..].iter().copied().filter(|other| favourite.passing_score(other.record) < least).collect();
        let is_level = rivals.first().is_some_and(|rival| rival.score + LEVEL >= others[0].score);
        if is_level { others } else { &rivals }
            .iter()
            .map(|other| Link::new(own, other.record, 0.0).ends)
            .collect::<Vec<_>>()
    });
    refused.into_iter().flatten().collect()
}

/// Things that links have joined, some of which must stay apart.
pub struct Clusters {
    parents: Vec<u32>,
    /// For each root, the things that its members must never be joined with.
    barred: hashbrown::HashMap<u32, Vec<u32>>,
}

impl Clusters {
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect(), barred: Default::default() }
    }

    pub fn root(&mut self, mut thing: u32) -> u32 {
        while self.parents[thing as usize] != thing {
            self.parents[thing as usize] = self.parents[self.parents[thing as usize] as usize];
            thing = self.parents[thing as usize];
        }
        thing
    }

    pub fn are_one(&mut self, [a, b]: [u32; 2]) -> bool {
        self.root(a) == self.root(b)
    }

    /// They must not be one yet.
    pub fn bar(&mut self, [a, b]: [u32; 2]) {
        for (own, other) in [(self.root(a), b), (self.root(b), a)] {
            self.barred.entry(own).or_default().push(other);
        }
    }

    /// The two roots, the one with fewer bars first.
    fn roots(&mut self, ends: [u32; 2]) -> [u32; 2] {
        let mut roots = ends.map(|end| self.root(end));
        roots.sort_by_key(|root| (self.barred.get(root).map_or(0, Vec::len), std::cmp::Reverse(*root)));
        roots
    }

    pub fn are_barred(&mut self, ends: [u32; 2]) -> bool {
        let [few, many] = self.roots(ends);
        self.barred.get(&few).cloned().into_iter().flatten().any(|barred| self.root(barred) == many)
    }

    /// Returns whether that made one cluster of two.
    pub fn join(&mut self, ends: [u32; 2]) -> bool {
        let [few, many] = self.roots(ends);
        let joins = few != many && !self.are_barred(ends);
        if joins {
            self.parents[few as usize] = many;
            self.barred.remove(&few).into_iter().for_each(|barred| self.barred.entry(many).or_default().extend(barred));
        }
        joins
    }
}
