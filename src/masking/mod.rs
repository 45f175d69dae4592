//! Makes values that look like others and tell nothing of them.
//!
//! What a secret makes of a value must never change, or tables that were masked by different releases no longer join.
//! So nothing here depends on a library's random numbers or on the version of Unicode, the lists under
//! `assets/substitutes` are frozen, and `tests/masking.rs` pins a result of each technique.

pub mod amounts;
mod chance;
pub mod characters;
mod cipher;
pub mod formats;
pub mod keys;
pub mod substitutes;

pub use chance::{Chance, Draws, Key};

/// Why a value cannot be masked. It never holds any of the value.
pub type Unfit = &'static str;
