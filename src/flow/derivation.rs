//! What one operator of a plan does with its columns. Lineage is read off this.

use super::{Name, Rows};

/// Why some columns decide which rows there are, or in what order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Filter,
    Match,
    Group,
    Order,
}

/// A column that it does not make is that of its name in each input which has one.
pub struct Derivation<'a> {
    pub inputs: &'a [Rows],
    /// Only its kernel knows what becomes of the rows.
    pub is_opaque: bool,
    pub deciding: Option<&'a (Purpose, Vec<Name>)>,
    /// What every column that it makes is computed from.
    pub shared: &'a [Name],
    pub made: Vec<Made<'a>>,
}

pub struct Made<'a> {
    pub name: &'a Name,
    pub reads: &'a [Name],
    pub is_copy: bool,
}

impl Rows {
    /// No other plan has it, and those that this one builds on have smaller ones.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub fn derivation(&self) -> Derivation<'_> {
        let needs = &self.0.needs;
        let made =
            needs.for_each.iter().map(|(name, reads)| Made { name, reads, is_copy: needs.copies.contains(name) });
        Derivation {
            inputs: &self.0.inputs,
            is_opaque: needs.is_opaque || self.0.inputs.is_empty(),
            deciding: needs.deciding.as_ref(),
            shared: if needs.deciding.is_some() { &[] } else { &needs.always },
            made: made.collect(),
        }
    }
}
