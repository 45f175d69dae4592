//! The columns and parameters of a package, and what each depends on directly.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::nodes::{How, MAIN, OTHERS};
use crate::package::Port;
use crate::values::Type;

/// What a target stores, where that is not its main output.
pub const WRITTEN: &str = "written";
/// A second input that lies in a file or a database.
pub const REFERENCE: &str = "reference";

/// The position of a [`Spot`].
pub type Id = usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link {
    pub spot: Id,
    pub how: How,
}

pub fn copy_of(spot: Id) -> Link {
    Link { spot, how: How::Copied }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum What {
    Column(Arc<str>),
    /// The columns that only a run can name.
    Others,
    /// All columns as one, so that what may depend on each of them takes one link.
    Every,
    /// Which rows there are, and in what order. It is copied from the rows of its inputs, and decided by columns.
    Rows,
    /// The value that the node gives it, or that it starts with inside the node.
    Parameter(String),
}

impl What {
    pub fn column(name: &str) -> Self {
        if name.contains(OTHERS) { Self::Others } else { Self::Column(name.into()) }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Spot {
    pub place: usize,
    pub what: What,
}

/// What is known of a port.
#[derive(Default)]
pub struct Place {
    /// That of its node's kind.
    pub title: &'static str,
    /// The file or the table that its node names.
    pub store: Option<String>,
    pub columns: Vec<Id>,
    /// Its columns come from outside the package.
    pub is_source: bool,
    /// What it reads may hold more than earlier nodes have written there.
    pub has_own_values: bool,
    pub is_target: bool,
    /// It is an output that leads nowhere, beside one that does.
    pub is_idle: bool,
}

#[derive(Default)]
pub struct Lineage {
    /// In the order in which the nodes run.
    pub(super) places: IndexMap<Port, Place>,
    pub(super) spots: IndexSet<Spot>,
    // These have an entry for each spot.
    pub(super) types: Vec<Option<Type>>,
    pub(super) bases: Vec<Vec<Link>>,
    pub(super) users: Vec<Vec<Link>>,
}

impl Lineage {
    pub(super) fn place(&mut self, port: &Port) -> usize {
        self.places.get_index_of(port).unwrap_or_else(|| self.places.insert_full(port.clone(), Place::default()).0)
    }

    pub(super) fn spot(&mut self, place: usize, what: What) -> Id {
        let (id, is_new) = self.spots.insert_full(Spot { place, what });
        if is_new {
            self.types.push(None);
            self.bases.push(Vec::new());
            if self.spots[id].what == What::Every {
                self.bases[id].extend(self.places[place].columns.iter().copied().map(copy_of));
            }
        }
        id
    }

    pub(super) fn of_node(&mut self, node: &str, what: What) -> Id {
        let place = self.place(&Port::new(node, MAIN));
        self.spot(place, what)
    }

    /// Leaves each value one link to each of its bases, the strongest, and notes every link at its other end too.
    pub(super) fn finish(&mut self) {
        self.users = vec![Vec::new(); self.spots.len()];
        for (id, bases) in self.bases.iter_mut().enumerate() {
            let is_rows = self.spots[id].what == What::Rows;
            bases.sort_unstable_by_key(|link| (link.spot, std::cmp::Reverse(link.how)));
            bases.dedup_by(|next, kept| next.spot == kept.spot && (!is_rows || next.how == kept.how));
            bases.iter().for_each(|link| self.users[link.spot].push(Link { spot: id, how: link.how }));
        }
    }

    pub(super) fn find(&self, place: usize, what: What) -> Option<Id> {
        self.spots.get_index_of(&Spot { place, what })
    }

    /// Where what a target stores is listed.
    pub(super) fn stored(&self, node: &str) -> Option<usize> {
        [WRITTEN, MAIN].iter().find_map(|output| self.places.get_index_of(&Port::new(node, output)))
    }

    pub(super) fn port(&self, place: usize) -> &Port {
        self.places.get_index(place).expect("places are never removed").0
    }

    pub(super) fn port_of(&self, id: Id) -> &Port {
        self.port(self.spots[id].place)
    }

    pub(super) fn place_of(&self, id: Id) -> &Place {
        &self.places[self.spots[id].place]
    }

    pub(super) fn is_rows(&self, id: Id) -> bool {
        self.spots[id].what == What::Rows
    }

    pub(super) fn is_column(&self, id: Id) -> bool {
        matches!(self.spots[id].what, What::Column(_) | What::Others)
    }

    /// Within its port.
    pub(super) fn name(&self, id: Id) -> String {
        match &self.spots[id].what {
            What::Column(name) => name.to_string(),
            What::Others => "*".to_owned(),
            What::Every => "every column".to_owned(),
            What::Rows => "the rows".to_owned(),
            What::Parameter(name) => format!("@{name}"),
        }
    }

    pub(super) fn label(&self, id: Id) -> String {
        let (port, name) = (self.port_of(id), self.name(id));
        match self.spots[id].what {
            What::Every | What::Rows => format!("{name} of {port}"),
            _ if port.node.is_empty() => name,
            _ => format!("{port}.{name}"),
        }
    }
}
