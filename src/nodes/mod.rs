//! The kinds of node. To add one, write its file and name it in the catalogue below.

mod context;
mod data_file;
mod kind;
mod properties;
pub mod support;

pub use context::{Context, Counter, Extent, FileWrite, Flow, Lowered, Stream, Surroundings, Tally};
pub use data_file::package_for_data;
pub use kind::{
    Common, Declaration, ERRORS, Example, Group, Input, Kind, MAIN, Output, Settings, Step, catalogue, kind,
};
pub use properties::{Choice, ColumnsOf, Property, Shape};

// The catalogue: one line for each kind.

mod sources {
    mod read_csv;
    mod table;
}

mod columns {
    mod data_conversion;
    mod derived_column;
    mod select;
}

mod rows {
    mod conditional_split;
    mod filter;
    mod multicast;
    mod sort;
}

mod combine {
    mod join;
    mod lookup;
    mod union_all;
}

mod summarise {
    mod aggregate;
}

mod targets {
    mod write_csv;
}

/// What nearly every kind's file needs.
mod prelude {
    pub use indexmap::IndexMap;
    pub use polars::prelude::LazyFrame;
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub use super::support::rows::{Blame, RowFault, RowStep};
    pub use super::support::settings::*;
    pub use super::{Context, Declaration, Example, Group, Input, MAIN, Output, Settings, Step, Stream};
    pub use crate::package::Diagnostic;
    pub use crate::values::format::counted;
    pub use crate::values::{Field, Schema, Type, Values, column, physical_name, plain_column};
}
