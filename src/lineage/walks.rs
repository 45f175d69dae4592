//! What can be reached from a spot. No walk visits anything twice, however many ways lead there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexSet;

use super::graph::{Id, Lineage, Link, What, copy_of};
use crate::nodes::How;

/// `starts`, and then all that `next` leads to.
fn reached<I: Iterator<Item = Id>>(starts: impl IntoIterator<Item = Id>, next: impl Fn(Id) -> I) -> Vec<Id> {
    let (mut found, mut at) = (IndexSet::<Id>::from_iter(starts), 0);
    while let Some(&id) = found.get_index(at) {
        found.extend(next(id));
        at += 1;
    }
    found.into_iter().collect()
}

impl Lineage {
    /// What a value is made of directly. A count ends at the rows that it counts.
    pub(super) fn parts(&self, id: Id) -> &[Link] {
        if self.is_rows(id) { &[] } else { &self.bases[id] }
    }

    /// Whether some of its values are made of no other.
    pub(super) fn starts(&self, id: Id) -> bool {
        self.parts(id).is_empty() || self.place_of(id).has_own_values && self.is_column(id)
    }

    /// Itself, and then all that its value is made of, from the last to the first. It goes on only where `goes_on`.
    pub(super) fn upstream(&self, id: Id, goes_on: impl Fn(Id) -> bool) -> Vec<Id> {
        let parts = |own: Id| if goes_on(own) { self.parts(own) } else { &[] };
        let mut all = reached([id], |own| parts(own).iter().map(|link| link.spot));
        all[1..].sort_by_key(|own| std::cmp::Reverse(self.spots[*own].place));
        all
    }

    /// Itself, and then every value that is made of it, in the order of the run.
    pub(super) fn downstream(&self, id: Id, goes_on: impl Fn(Id) -> bool) -> Vec<Id> {
        let is_listed = |own: &Id| !self.is_rows(*own) && !self.place_of(*own).is_idle;
        let users = |own: Id| if goes_on(own) { &self.users[own][..] } else { &[] };
        let mut all = reached([id], |own| users(own).iter().map(|link| link.spot).filter(is_listed));
        all[1..].sort_by_key(|own| (self.spots[*own].place, *own));
        all
    }

    /// What decides about the rows of a place, there or earlier, each with the rows that it decides about.
    pub(super) fn deciding(&self, place: usize) -> Vec<(Id, Link)> {
        let earlier = |rows: Id| self.bases[rows].iter().filter(|link| link.how == How::Copied).map(|link| link.spot);
        let all = reached(self.find(place, What::Rows), earlier);
        let own =
            |rows: Id| self.bases[rows].iter().filter(|link| link.how != How::Copied).map(move |link| (rows, *link));
        self.once_for_each_node(all.into_iter().flat_map(own))
    }

    /// The rows that these values decide about directly, as in `deciding`.
    pub(super) fn decided(&self, values: &[Id]) -> Vec<(Id, Link)> {
        let each = values
            .iter()
            .flat_map(|&spot| self.users[spot].iter().map(move |user| (user.spot, Link { spot, ..*user })));
        self.once_for_each_node(each.filter(|(rows, _)| self.is_rows(*rows) && !self.place_of(*rows).is_idle))
    }

    /// The outputs of a node mostly share what decides about them.
    fn once_for_each_node(&self, decisions: impl Iterator<Item = (Id, Link)>) -> Vec<(Id, Link)> {
        let mut seen = HashSet::new();
        let mut all: Vec<_> =
            decisions.filter(|(rows, link)| seen.insert((&self.port_of(*rows).node, *link))).collect();
        all.sort_by_key(|(rows, link)| (self.spots[*rows].place, link.how, link.spot));
        all
    }

    /// The places of the targets, or of the ends of a package that has none.
    pub(super) fn ends(&self) -> Vec<usize> {
        let (places, has_targets) = (0..self.places.len(), self.places.values().any(|place| place.is_target));
        let leads_on = |place: usize| self.find(place, What::Rows).is_some_and(|rows| !self.users[rows].is_empty());
        let is_end = |at: &usize| match &self.places[*at] {
            place if has_targets => place.is_target,
            place => !place.is_idle && !place.columns.is_empty() && !leads_on(*at),
        };
        places.filter(is_end).collect()
    }
}

/// Finds where values start, and remembers that for all that are mere copies of each other.
pub struct Origins<'a> {
    lineage: &'a Lineage,
    /// For each spot, the earliest that it is nothing but a copy of.
    firsts: Vec<Id>,
    known: HashMap<&'a [Link], Rc<[Link]>>,
}

impl<'a> Origins<'a> {
    pub fn new(lineage: &'a Lineage) -> Self {
        let mut firsts = Vec::<Id>::with_capacity(lineage.spots.len());
        for id in 0..lineage.spots.len() {
            let first = |link: &Link| firsts.get(link.spot).copied().filter(|_| link.how == How::Copied);
            let mut each = lineage.parts(id).iter().map(first);
            let shared = each.next().flatten().filter(|own| each.all(|other| other == Some(*own)));
            firsts.push(shared.filter(|_| !lineage.starts(id)).unwrap_or(id));
        }
        Self { lineage, firsts, known: HashMap::new() }
    }

    /// Each is linked in the strongest of the ways that lead to it.
    pub fn of(&mut self, id: Id) -> Rc<[Link]> {
        let (first, Self { lineage, firsts, known }) = (self.firsts[id], self);
        let walk = |mut open: Vec<Link>| {
            let (mut seen, mut found) = (HashSet::new(), BTreeMap::<Id, How>::new());
            while let Some(Link { spot, how }) = open.pop() {
                let spot = firsts[spot];
                if lineage.starts(spot) {
                    found.entry(spot).and_modify(|known| *known = how.max(*known)).or_insert(how);
                }
                if seen.insert((spot, how)) {
                    open.extend(lineage.parts(spot).iter().map(|link| Link { how: how.after(link.how), ..*link }));
                }
            }
            let is_made = |id: Id| !lineage.place_of(id).is_source && lineage.is_column(id);
            let link =
                |(spot, how)| Link { spot, how: if how == How::Copied && is_made(spot) { How::Made } else { how } };
            found.into_iter().map(link).collect()
        };
        match lineage.parts(first) {
            _ if lineage.starts(first) => walk(vec![copy_of(first)]),
            parts => known.entry(parts).or_insert_with(|| walk(parts.to_vec())).clone(),
        }
    }

    /// The origins of all that decides about the rows of a place.
    pub fn of_rows(&mut self, place: usize) -> Vec<Link> {
        let mut all = IndexSet::new();
        for (_, link) in self.lineage.deciding(place) {
            all.extend(self.of(link.spot).iter().map(|origin| Link { how: link.how.after(origin.how), ..*origin }));
        }
        all.into_iter().collect()
    }
}
