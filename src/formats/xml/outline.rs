//! Which elements a document has within which, and so which are its rows.

use indexmap::IndexMap;

use super::{Event, is_literal, walk};
use crate::formats::records::{Stopped, check_stop};
use crate::formats::text::Text;
use crate::formats::{Reason, limits};

/// All elements that one path leads to.
#[derive(Default)]
pub struct Place {
    pub path: String,
    pub children: IndexMap<String, usize>,
    /// For the attributes and the text: whether every value is a number, true or false, as JSON spells them.
    pub are_literals: IndexMap<String, bool>,
    pub has_attributes: bool,
    /// Some parent has several.
    pub repeats: bool,
    count: u64,
    depth: usize,
    /// The count of the parent's place when one was last seen.
    seen_in: u64,
}

impl Place {
    pub fn has_parts(&self) -> bool {
        self.has_attributes || !self.children.is_empty()
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn note_value(&mut self, name: &str, text: &str) {
        match self.are_literals.get_mut(name) {
            Some(known) => *known = *known && is_literal(text),
            None => drop(self.are_literals.insert(name.to_owned(), is_literal(text))),
        }
    }
}

/// The first place is the document, which holds the root.
pub struct Outline(pub Vec<Place>);

impl Outline {
    pub fn of(text: &Text, stopped: Stopped) -> Result<Self, Reason> {
        let (mut places, mut open, mut own_text) = (vec![Place { count: 1, ..Place::default() }], vec![0], None);
        let mut names = 0;
        let walked = walk(text.source.reader(text.start), |event| {
            let (parent, next) = (open[open.len() - 1], places.len());
            match event {
                Event::Open(tag) => {
                    check_stop(stopped)?;
                    let at = *places[parent].children.entry(tag.name.clone()).or_insert(next);
                    if at == next {
                        let path = format!("{}/{}", places[parent].path, tag.name);
                        names += 1 + path.len() / 1000;
                        places.push(Place { path, depth: open.len(), ..Place::default() });
                    }
                    let (parent_count, place) = (places[parent].count, &mut places[at]);
                    place.repeats |= std::mem::replace(&mut place.seen_in, parent_count) == parent_count;
                    place.count += 1;
                    let known = place.are_literals.len();
                    for (name, value) in tag.data() {
                        place.has_attributes = true;
                        place.note_value(name, value);
                    }
                    names += place.are_literals.len() - known;
                    own_text = (!tag.is_nil() && !tag.hints("empty") && !tag.hints("list")).then(String::new);
                    open.push(at);
                }
                Event::Text(text, _) => {
                    own_text.iter_mut().filter(|own| own.len() < 100).for_each(|own| own.push_str(text))
                }
                Event::Close(_) => {
                    own_text.take().into_iter().for_each(|own| places[parent].note_value(super::TEXT, &own));
                    open.pop();
                }
            }
            match names > 5 * limits::MOST_COLUMNS {
                true => Err(format!(
                    "it has more than {} kinds of element and attribute, which is the limit",
                    5 * limits::MOST_COLUMNS
                )),
                false => Ok(false),
            }
        });
        text.as_far_as_it_goes(walked)?;
        if places.len() == 1 { Err("it has no elements".to_owned()) } else { Ok(Self(places)) }
    }

    /// The outermost element that repeats and has parts, and the others as far out. `None` for a root with nothing in it.
    pub fn likeliest(&self) -> Option<(&Place, Vec<&Place>)> {
        let (places, root) = (&self.0, &self.0[1]);
        let only_child = root.children.values().map(|at| &places[*at]).find(|_| root.children.len() == 1);
        // A file of one row is read as it would be with two.
        let is_row = |child: &&Place| {
            let has_own_values = child.has_attributes
                || child.children.values().any(|at| !places[*at].repeats && !places[*at].has_parts());
            let is_singular = root.name().to_lowercase().starts_with(child.name().to_lowercase().trim_end_matches('y'));
            child.repeats || is_singular || has_own_values
        };
        if let Some(child) = only_child.filter(is_row) {
            return Some((child, Vec::new()));
        }
        let repeated = || places.iter().filter(|place| place.repeats && place.has_parts());
        let depth = repeated().map(|place| place.depth).min();
        let mut outermost: Vec<&Place> = repeated().filter(|place| Some(place.depth) == depth).collect();
        outermost.sort_by_key(|place| std::cmp::Reverse(place.count));
        match outermost.split_first() {
            Some((first, others)) => Some((first, others.to_vec())),
            None => only_child
                .filter(|child| child.has_parts())
                .or((!root.children.is_empty()).then_some(root))
                .map(|row| (row, Vec::new())),
        }
    }

    /// The names of the elements and attributes that are neither within these rows nor merely around them.
    pub fn beside(&self, rows: &Place) -> Vec<&str> {
        let around = self.0.iter().filter(|place| rows.path.starts_with(&format!("{}/", place.path)));
        let names = around.flat_map(|place| {
            let is_apart = |at: &&usize| !format!("{}/", rows.path).starts_with(&format!("{}/", self.0[**at].path));
            let attributes = place.are_literals.keys().map(String::as_str).filter(|name| *name != super::TEXT);
            attributes.chain(place.children.values().filter(is_apart).map(|at| self.0[*at].name())).collect::<Vec<_>>()
        });
        names.collect()
    }
}
