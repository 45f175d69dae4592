//! Flumen: a pipeline designer and the engine that runs its packages. `ARCHITECTURE.md` is the tour.

pub mod cli;
pub mod database;
#[cfg(feature = "gui")]
pub mod designer;
pub mod diagnostic;
pub mod dtsx;
pub mod edi;
pub mod engine;
pub mod examples;
pub mod expression;
pub mod flow;
pub mod formats;
pub mod fuzzy;
pub mod http;
pub mod lineage;
pub mod masking;
pub mod models;
pub mod nodes;
pub mod package;
pub mod paths;
pub mod replacing;
pub mod spark;
pub mod spelling;
pub mod templates;
pub mod text;
pub mod values;
