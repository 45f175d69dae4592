//! Follows the columns of one node through the operators that it is lowered to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use polars::prelude::PlSmallStr;

use super::graph::{Lineage, Link, What, copy_of};
use crate::flow::{Derivation, Rows};
use crate::nodes::{Basis, How, Making};

/// What something within the node depends on outside of it.
pub type Links = Rc<[Link]>;

/// Links to all that these have links to, for what depends on them in this way.
pub fn joined<'a>(how: How, all: impl IntoIterator<Item = &'a Links>) -> Links {
    let all: Vec<&Links> = all.into_iter().collect();
    if let ([only], How::Copied) = (&all[..], how) {
        return Rc::clone(only);
    }
    let each = all.iter().flat_map(|links| links.iter());
    let mut links: Vec<Link> = each.map(|link| Link { how: how.after(link.how), ..*link }).collect();
    links.sort_unstable();
    links.dedup();
    links.into()
}

/// The rows after one operator.
#[derive(Clone, Default)]
pub struct State {
    pub columns: HashMap<PlSmallStr, Links>,
    pub deciding: Links,
}

pub struct Follower<'a> {
    pub lineage: &'a mut Lineage,
    pub node: &'a str,
    /// The places of the node's inputs.
    pub inputs: Vec<usize>,
    /// By the ids of their rows. Those of the inputs are there from the start.
    pub states: HashMap<u64, State>,
    pub makings: HashMap<u64, Vec<&'a Making>>,
    /// What each setting reads besides the columns of a row, by its path. The empty path is for code.
    pub settings: BTreeMap<String, Links>,
    /// The paths of those that something has been found to depend on.
    pub used: HashSet<String>,
    /// The parameters that its code reads.
    pub parameters: HashMap<&'a str, Links>,
}

impl Follower<'_> {
    pub fn state(&mut self, rows: &Rows) -> &State {
        let (mut open, mut missing) = (vec![rows], BTreeMap::new());
        while let Some(rows) = open.pop() {
            if self.states.contains_key(&rows.id()) || missing.insert(rows.id(), rows).is_some() {
                continue;
            }
            open.extend(rows.derivation().inputs);
            for making in self.makings.get(&rows.id()).into_iter().flatten().copied() {
                let bases = making.columns.iter().map(|own| &own.2).chain(making.deciding.iter().map(|own| &own.1));
                let read =
                    bases.flatten().filter_map(|own| if let Basis::Column(rows, _) = own { Some(rows) } else { None });
                open.extend(read.chain(making.rows.iter().flatten()));
            }
        }
        // The smaller ids come first, and those are all that a plan builds on.
        for (id, rows) in missing {
            let state = self.after(rows);
            self.states.insert(id, state);
        }
        &self.states[&rows.id()]
    }

    /// For what the node has told of itself as a whole.
    pub fn links(&mut self, how: How, bases: &[Basis]) -> Links {
        for basis in bases {
            if let Basis::Column(rows, _) = basis {
                self.state(rows);
            }
        }
        self.resolved(how, bases, &HashMap::new())
    }

    fn known<'s>(&'s self, all: &'s [Rows]) -> impl Iterator<Item = &'s State> + Clone {
        all.iter().filter_map(|rows| self.states.get(&rows.id()))
    }

    fn after(&mut self, rows: &Rows) -> State {
        let makings = self.makings.get(&rows.id()).cloned().unwrap_or_default();
        let mut state = match makings.iter().rev().find_map(|making| making.rows.as_deref()) {
            Some(stood_for) => State {
                columns: self.known(stood_for).next().map(|first| first.columns.clone()).unwrap_or_default(),
                deciding: joined(How::Copied, self.known(stood_for).map(|own| &own.deciding)),
            },
            None => self.derived(rows),
        };
        makings.into_iter().for_each(|making| self.amend(&mut state, making));
        state
    }

    fn derived(&mut self, rows: &Rows) -> State {
        let Derivation { inputs, is_opaque, deciding, shared, made } = rows.derivation();
        let unknown = (is_opaque && !rows.layout().is_empty()).then(|| self.links(How::May, &[Basis::Everything]));
        let states = self.known(inputs);
        let read = |how: How, names: &[PlSmallStr]| {
            joined(how, names.iter().flat_map(|name| states.clone().filter_map(move |own| own.columns.get(name))))
        };
        let (shared, mut columns) = (read(How::Computed, shared), HashMap::with_capacity(rows.layout().len()));
        for made in made {
            let own = read(if made.is_copy { How::Copied } else { How::Computed }, made.reads);
            columns.insert(made.name.clone(), if made.reads.is_empty() { shared.clone() } else { own });
        }
        for name in rows.layout().iter_names() {
            let passed = || unknown.clone().unwrap_or_else(|| read(How::Copied, std::slice::from_ref(name)));
            columns.entry(name.clone()).or_insert_with(passed);
        }
        let own = deciding.map(|(purpose, names)| read((*purpose).into(), names));
        State { columns, deciding: joined(How::Copied, states.map(|own| &own.deciding).chain(&own).chain(&unknown)) }
    }

    fn amend(&mut self, state: &mut State, making: &Making) {
        let mut made = HashMap::<PlSmallStr, Links>::new();
        // Variables can read each other in a circle.
        let reads_itself = making.columns.iter().flat_map(|own| &own.2).any(|basis| matches!(basis, Basis::Made(_)));
        loop {
            let mut has_grown = false;
            for (names, how, bases) in &making.columns {
                let new = self.resolved(*how, bases, &made);
                for name in names {
                    let all = joined(How::Copied, made.get(name).into_iter().chain([&new]));
                    has_grown |= made.insert(name.clone(), all.clone()).is_none_or(|old| old.len() < all.len());
                }
            }
            if !(has_grown && reads_itself) {
                break;
            }
        }
        for (how, bases) in &making.deciding {
            state.deciding = joined(How::Copied, [&self.resolved(*how, bases, &made), &state.deciding]);
        }
        state.columns.extend(made);
    }

    fn resolved(&mut self, how: How, bases: &[Basis], made: &HashMap<PlSmallStr, Links>) -> Links {
        let mut all = Vec::<Links>::new();
        let copy = |spot| Links::from([copy_of(spot)]);
        for basis in bases {
            match basis {
                Basis::Column(rows, name) => {
                    all.extend(self.states.get(&rows.id()).and_then(|state| state.columns.get(name)).cloned())
                }
                Basis::Made(name) => all.extend(made.get(name).cloned()),
                Basis::Output(name) => all.push(copy(self.lineage.of_node(self.node, What::column(name)))),
                Basis::Setting(path) => all.extend(self.under(path)),
                Basis::Parameter(name) => all.extend(self.parameters.get(&**name).cloned()),
                Basis::Everything => {
                    all.extend(self.under(""));
                    all.extend(self.inputs.iter().map(|place| copy(self.lineage.spot(*place, What::Every))));
                }
            }
        }
        joined(how, &all)
    }

    fn under(&mut self, path: &str) -> Vec<Links> {
        let starting = self.settings.range(path.to_owned()..).map_while(|own| Some((own, own.0.strip_prefix(path)?)));
        let within = starting.filter(|(_, rest)| path.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']));
        let (paths, links): (Vec<_>, _) = within.map(|((path, links), _)| (path.clone(), links.clone())).unzip();
        self.used.extend(paths);
        links
    }
}
