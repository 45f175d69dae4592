//! Work that is worth keeping between one check or preview and the next.

use std::any::Any;
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

const BUDGET_BYTES: usize = 512 << 20;
const MOST_ENTRIES: usize = 2000;

type Entry = (u64, usize, Arc<dyn Any + Send + Sync>);

/// Forgets what was used longest ago.
#[derive(Default)]
pub struct Memory(Mutex<VecDeque<Entry>>);

pub fn fingerprint(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

impl Memory {
    pub fn get<T: Send + Sync + 'static>(&self, key: u64) -> Option<Arc<T>> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let at = entries.iter().position(|entry| entry.0 == key)?;
        let entry = entries.remove(at)?;
        entries.push_back(entry.clone());
        entry.2.downcast().ok()
    }

    pub fn put<T: Send + Sync + 'static>(&self, key: u64, value: Arc<T>, bytes: usize) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|entry| entry.0 != key);
        entries.push_back((key, bytes, value));
        // The largest entry is left out of the budget, so that one large table can stay while it is looked at.
        let sizes = |entries: &VecDeque<Entry>| {
            entries.iter().fold((0, 0), |(sum, most), entry| (sum + entry.1, entry.1.max(most)))
        };
        while let (sum, most) = sizes(&entries)
            && (entries.len() > MOST_ENTRIES || sum - most > BUDGET_BYTES)
        {
            entries.pop_front();
        }
    }
}
