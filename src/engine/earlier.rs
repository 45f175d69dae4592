//! Which nodes come before which. It is worked out once for all, since a walk back from each would take time that grows
//! with the square of their number.

use std::collections::HashMap;
use std::sync::Arc;

use polars_arrow::bitmap::{Bitmap, MutableBitmap};

use super::Plan;

/// The nodes before one node.
#[derive(Clone, Default)]
pub struct Earlier {
    places: Arc<HashMap<String, usize>>,
    /// One bit for each place.
    bits: Bitmap,
}

impl Earlier {
    pub fn contains(&self, node: &str) -> bool {
        self.places.get(node).is_some_and(|at| self.bits.get_bit(*at))
    }
}

impl Plan {
    pub fn comes_before(&self, earlier: &str, later: &str) -> bool {
        self.earlier(later).contains(earlier)
    }

    /// As [`before`](Self::before), but there are none for a node in or after a cycle.
    pub(super) fn earlier(&self, node: &str) -> Earlier {
        let all = self.earlier.get_or_init(|| {
            let places = Arc::new(self.nodes.keys().cloned().zip(0..).collect::<HashMap<_, _>>());
            let mut all = vec![Earlier::default(); places.len()];
            for &at in &self.order {
                let mut bits = MutableBitmap::from_len_zeroed(places.len());
                for need in self.nodes[at].depends_on().map(|name| places[name]) {
                    bits = bits | &all[need].bits;
                    bits.set(need, true);
                }
                all[at] = Earlier { places: places.clone(), bits: bits.freeze() };
            }
            all
        });
        self.nodes.get_index_of(node).map(|at| all[at].clone()).unwrap_or_default()
    }
}
