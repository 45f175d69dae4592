//! The tests that a package carries, and pausing on a row.
