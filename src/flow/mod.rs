//! Plans of work on rows, and what runs them.
//!
//! A plan is a graph of operators, built through [`Rows`]. To run it, each thread takes the next batch of a source and
//! carries it through all that follows, so no batches pile up. An operator that needs them in order waits for its
//! [`Turn`]. One that needs all rows keeps them in a [`Store`], which goes to disk past the budget of its [`Space`].

mod by_key;
mod derivation;
mod frames;
mod graph;
mod group;
mod join;
mod occurrence;
mod operator;
mod pump;
mod rows;
mod runs;
mod scanning;
mod sort;
mod space;
mod store;
mod streaming;
mod whole;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use polars::prelude::{PlSmallStr, PolarsError};

pub use derivation::{Derivation, Purpose};
pub use graph::run;
pub use join::{Pairing, Several};
pub use operator::{Batches, Job};
pub use pump::Turn;
pub use rows::{Owner, Rows};
pub use sort::SortBy;
pub use space::{DEFAULT_BUDGET, LEAST_BUDGET, Space};
pub use store::Store;

use crate::diagnostic::Diagnostic;

/// A column's name inside Polars.
type Name = PlSmallStr;
pub type Done<T> = Result<T, Diagnostic>;

impl From<PolarsError> for Diagnostic {
    fn from(error: PolarsError) -> Self {
        Self::internal(error)
    }
}

fn number_in(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok().filter(|number| *number > 0)
}

/// Few enough to stay in a core's cache from one operator to the next. Tests make it tiny.
pub fn rows_per_batch() -> usize {
    static ROWS: LazyLock<usize> = LazyLock::new(|| number_in("FLUMEN_BATCH_ROWS").unwrap_or(32_768));
    *ROWS
}

pub fn threads() -> usize {
    static THREADS: LazyLock<usize> = LazyLock::new(|| {
        number_in("POLARS_MAX_THREADS").unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    });
    *THREADS
}

/// A panic has failed the run already, so what it left behind can do no more harm.
pub fn locked<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, and turns a panic in it into a message.
pub fn guarded<T>(work: impl FnOnce() -> Done<T>) -> Done<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Diagnostic::internal(text.unwrap_or("no details")))
    })
}
