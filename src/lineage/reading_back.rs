//! Links what a node reads to what an earlier one has written. Their columns meet by name.

use indexmap::IndexMap;

use super::graph::{Id, Lineage, Link, What, copy_of};
use crate::nodes::{How, mentions};

impl Lineage {
    /// A column without a namesake may be any, since a file need not hold the names.
    pub(super) fn read_from_file(&mut self, place: usize, written: usize) {
        let rows = self.spot(place, What::Rows);
        for id in self.places[place].columns.clone().into_iter().chain([rows]) {
            let what = self.spots[id].what.clone();
            let namesake = self.find(written, what.clone()).filter(|_| what != What::Others).map(copy_of);
            let link = namesake.unwrap_or_else(|| Link { spot: self.spot(written, What::Every), how: How::May });
            self.bases[id].push(link);
        }
    }

    /// A table has rows and columns besides those that were `written` to it. A query can make anything of those it names.
    pub(super) fn read_from_table(&mut self, place: usize, written: usize, query: Option<&str>) {
        let [rows, earlier_rows] = [place, written].map(|own| self.spot(own, What::Rows));
        self.bases[rows].push(copy_of(earlier_rows));
        self.places[place].has_own_values = true;
        let [own, stored] = [place, written].map(|at| {
            let named = |&id: &Id| (self.name(id).to_lowercase(), id);
            self.places[at].columns.iter().map(named).collect::<IndexMap<_, _>>()
        });
        for (name, &id) in &own {
            let is_open = |id: Id| self.spots[id].what == What::Others;
            let may_be_read = |(other, spot): &(&String, &Id)| match query {
                _ if is_open(**spot) => true,
                Some(query) => query.contains('*') || mentions(query, other),
                None => is_open(id) && !own.contains_key(*other),
            };
            let links: Vec<Link> = match stored.get(name).filter(|_| query.is_none() && !is_open(id)) {
                Some(&namesake) => vec![copy_of(namesake)],
                None => stored.iter().filter(may_be_read).map(|(_, &spot)| Link { spot, how: How::May }).collect(),
            };
            self.bases[id].extend(links);
        }
    }
}
