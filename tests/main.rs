//! All integration tests are one binary, because each binary takes a while to link.

#![allow(clippy::unwrap_used)]

#[cfg(feature = "gui")]
mod builder;
mod catalogue;
mod commands;
mod conversion;
#[cfg(feature = "gui")]
mod designer;
mod editing;
mod engine;
mod expression_laws;
mod expressions;
mod functions;
mod kinds;
mod large_files;
mod other_rows;
mod reading;
mod relational;
mod support;
#[cfg(feature = "gui")]
mod window;
