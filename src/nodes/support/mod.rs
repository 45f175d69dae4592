//! Parts that several kinds share.

pub mod aggregation;
pub mod conditions;
pub mod delimited;
pub mod matching;
pub mod memory;
pub mod rows;
pub mod settings;
pub mod watch;
