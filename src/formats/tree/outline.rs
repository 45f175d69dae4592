//! Which fields some trees have, and of what type.

use indexmap::IndexMap;

use super::{Cell, TEXT, Tree};
use crate::formats::json::Shape;
use crate::values::Type;
use crate::values::format::one_line;
use crate::values::guess::{Class, Evidence, Guess, Habits};
use crate::values::nested::{MOST_FIELDS, Nesting};

/// What the values of one column have shown.
#[derive(Default)]
pub struct Typing {
    plain: Evidence,
    nested: Shape,
    has_plain: bool,
}

impl Typing {
    pub fn observe(&mut self, (text, class): &Cell) {
        self.has_plain |= *class != Class::Nested;
        if *class == Class::Nested { self.nested.observe(text) } else { self.plain.observe(text, *class) }
    }

    pub fn guess(&self) -> Guess {
        match self.nested.kind() {
            Type::Empty => self.plain.verdict(Habits::default()),
            kind => Guess::plain(if self.has_plain { Type::JSON } else { kind }, Habits::default()),
        }
    }
}

/// All values at one place. A list is taken for its entries.
#[derive(Default)]
pub struct Outline {
    pub fields: IndexMap<String, Outline>,
    /// Some of the values were lists.
    pub repeats: bool,
    /// The first plain value that is not blank.
    pub example: Option<String>,
    entries: Typing,
    lists: Shape,
    has_lone: bool,
    has_record: bool,
    /// It has no one shape, or so many names that they must be data. So it is only ever taken whole.
    is_irregular: bool,
}

impl Outline {
    /// What a nested type says, without any values.
    pub fn of_type(kind: Type) -> Self {
        match kind {
            Type::Nested(Nesting::List(Type::Nested(Nesting::List(_)))) => Self { repeats: true, ..Self::default() },
            Type::Nested(Nesting::List(inner)) => Self { repeats: true, ..Self::of_type(*inner) },
            Type::Nested(Nesting::Struct(fields)) => {
                let fields = fields.iter().map(|(name, kind)| (name.clone(), Self::of_type(*kind))).collect();
                Self { fields, ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    /// Takes in an item that is to be a row, even if it is a list itself.
    pub fn observe_row(&mut self, tree: &Tree) {
        self.observe_entry(tree, false);
    }

    pub fn observe(&mut self, tree: &Tree, is_in_list: bool) {
        match tree {
            Tree::Null => {}
            Tree::List(entries) => {
                self.repeats = true;
                // Only the outermost list is ever a column by itself, so each value is looked at twice at most.
                if !is_in_list {
                    self.lists.observe(&tree.json());
                }
                entries.iter().for_each(|entry| self.observe_entry(entry, true));
            }
            lone => {
                self.has_lone = true;
                self.observe_entry(lone, is_in_list);
            }
        }
    }

    fn observe_entry(&mut self, tree: &Tree, is_in_list: bool) {
        self.has_record |= matches!(tree, Tree::Record(_));
        match (tree, tree.fields()) {
            _ if self.is_irregular => {}
            (Tree::List(_), _) => self.is_irregular = true,
            (_, Some(fields)) => {
                for (name, inner) in fields {
                    if name == TEXT && tree.is_xml() {
                        self.observe_entry(inner, is_in_list);
                        continue;
                    }
                    let known = self.fields.get_index_of(name);
                    let at = known.unwrap_or_else(|| self.fields.insert_full(name.clone(), Self::default()).0);
                    self.fields[at].observe(inner, is_in_list);
                }
            }
            (plain, None) => plain.cell().into_iter().for_each(|cell| {
                self.entries.observe(&cell);
                if self.example.is_none() && !cell.0.trim().is_empty() {
                    self.example = Some(one_line(&cell.0, 60));
                }
            }),
        }
        self.is_irregular |= self.fields.len() > MOST_FIELDS || self.has_record && self.entries.has_plain;
        if self.is_irregular {
            self.fields.clear();
        }
    }

    /// It is a value itself, beside any fields that it has.
    pub fn has_value(&self) -> bool {
        self.fields.is_empty() || self.example.is_some()
    }

    /// The type of one entry's own value.
    pub fn guess(&self) -> Guess {
        let is_whole = self.is_irregular || self.has_record;
        if is_whole { Guess::plain(Type::JSON, Habits::default()) } else { self.entries.guess() }
    }

    /// The type of all entries together.
    pub fn list_type(&self) -> Type {
        Some(self.lists.kind()).filter(|kind| kind.is_nested() && !self.has_lone).unwrap_or(Type::JSON)
    }

    /// Each place below it that is not within a further list, with the names that lead there. Parents come first.
    pub fn places(&self) -> Vec<(Vec<&str>, &Self)> {
        let below = self.fields.iter().flat_map(|(name, inner)| {
            let deeper = if inner.repeats { Vec::new() } else { inner.places() };
            let own = std::iter::once((Vec::new(), inner)).chain(deeper);
            own.map(move |(names, place)| ([&[name.as_str()][..], &names[..]].concat(), place))
        });
        below.collect()
    }
}
