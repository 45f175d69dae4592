//! Many short lists in one piece of memory.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Lists<T> {
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { bounds: vec![0], items: Vec::new() }
    }
}

impl<T> Lists<T> {
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.bounds.push(self.items.len() as u32);
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub fn get(&self, list: u32) -> &[T] {
        &self.items[self.bounds[list as usize] as usize..self.bounds[list as usize + 1] as usize]
    }
}

impl Lists<u32> {
    /// Deals each item into the list that stands before it. A list keeps their order.
    pub fn dealt(count: usize, entries: &[(u32, u32)]) -> Self {
        let (mut bounds, mut items) = (vec![0; count + 1], vec![0; entries.len()]);
        entries.iter().for_each(|(list, _)| bounds[*list as usize] += 1);
        (1..=count).for_each(|list| bounds[list] += bounds[list - 1]);
        for (list, item) in entries.iter().rev() {
            bounds[*list as usize] -= 1;
            items[bounds[*list as usize] as usize] = *item;
        }
        Self { bounds, items }
    }

    /// As `dealt`, by hashes. A list may then hold a few items of other hashes.
    pub fn hashed(mut entries: Vec<(u32, u32)>) -> Self {
        let count = (2 * entries.len()).next_power_of_two();
        entries.iter_mut().for_each(|(hash, _)| *hash &= count as u32 - 1);
        Self::dealt(count, &entries)
    }

    pub fn of_hash(&self, hash: u32) -> &[u32] {
        self.get(hash & (self.count() as u32 - 1))
    }
}

/// A stored index holds these, so they are the same in every run.
pub fn hash(parts: impl IntoIterator<Item = u32>) -> u32 {
    let mix = |bits: u64, part: u32| (bits.rotate_left(23) ^ u64::from(part)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(parts.into_iter().fold(1, mix), 0) >> 32) as u32
}

/// The part of a budget that each of some lists gets: a short one all that it needs, and the long ones the same.
pub fn fair_share(lengths: impl Iterator<Item = usize>, mut budget: usize) -> usize {
    let mut lengths: Vec<usize> = lengths.collect();
    lengths.sort_unstable();
    for (at, length) in lengths.iter().enumerate() {
        let share = budget / (lengths.len() - at);
        if *length > share {
            return share;
        }
        budget -= length;
    }
    usize::MAX
}
