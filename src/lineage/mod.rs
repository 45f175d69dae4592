//! Where a column comes from, and what it feeds.
//!
//! Each node is lowered on no rows, and the plan that it would run is read operator by operator. A kind adds only what
//! that plan cannot show, through [`Making`](crate::nodes::Making).

mod building;
mod graph;
mod highlight;
mod operators;
mod page;
mod reading_back;
mod report;
mod supposing;
mod walks;

pub use graph::Lineage;
pub use highlight::{Highlight, Side, Stop};
pub use page::page;
pub use report::{Answer, Decision, Mention, Origin, Step, Summary, Trace, Traced, words_for};

pub use crate::nodes::How;
