//! Where a column comes from, and what it feeds.
