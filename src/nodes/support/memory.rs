//! Work that is worth keeping between one check or preview and the next.

use std::any::Any;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use crate::flow::locked;

const BUDGET_BYTES: usize = 512 << 20;
/// What even the smallest entry counts for.
const LEAST_BYTES: usize = 8 << 10;

/// Forgets what was used longest ago.
#[derive(Default)]
pub struct Memory(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_key: HashMap<u64, Entry>,
    bytes: usize,
    clock: u64,
}

struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    last_use: u64,
}

pub fn fingerprint(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

impl Memory {
    pub fn get<T: Send + Sync + 'static>(&self, key: u64) -> Option<Arc<T>> {
        let Entries { by_key, clock, .. } = &mut *locked(&self.0);
        let entry = by_key.get_mut(&key)?;
        (*clock, entry.last_use) = (*clock + 1, *clock);
        entry.value.clone().downcast().ok()
    }

    pub fn put<T: Send + Sync + 'static>(&self, key: u64, value: Arc<T>, bytes: usize) {
        let (Entries { by_key, bytes: total, clock }, bytes) = (&mut *locked(&self.0), bytes.max(LEAST_BYTES));
        let replaced = by_key.insert(key, Entry { value, bytes, last_use: *clock });
        (*clock, *total) = (*clock + 1, *total + bytes - replaced.map_or(0, |old| old.bytes));
        // The largest entry is left out of the budget, so that one large table can stay while it is looked at.
        let largest = |by_key: &HashMap<u64, Entry>| by_key.values().map(|entry| entry.bytes).max().unwrap_or(0);
        while *total > BUDGET_BYTES && *total - largest(by_key) > BUDGET_BYTES {
            let oldest = by_key.iter().min_by_key(|(_, entry)| entry.last_use).map(|(key, _)| *key);
            *total -= oldest.and_then(|key| by_key.remove(&key)).map_or(0, |entry| entry.bytes);
        }
    }
}
