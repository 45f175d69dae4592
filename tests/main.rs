//! All integration tests are one binary, because each binary takes a while to link.

#![allow(clippy::unwrap_used)]

mod catalogue;
mod commands;
#[cfg(feature = "gui")]
mod designer;
mod editing;
mod engine;
mod expressions;
mod kinds;
mod large_files;
mod reading;
mod relational;
mod support;
