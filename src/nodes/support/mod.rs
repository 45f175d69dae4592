//! Parts that several kinds share.

pub mod aggregation;
pub mod column_set;
pub mod conditions;
pub mod declared;
pub mod delimited;
pub mod matching;
pub mod memory;
pub mod ordering;
pub mod rows;
pub mod settings;
pub mod trial;
pub mod watch;
