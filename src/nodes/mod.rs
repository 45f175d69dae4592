//! The kinds of node. To add one, write its file and name it in the catalogue below.

mod common;
mod context;
mod data_file;
mod differences;
mod explaining;
mod kind;
mod lowered;
mod order;
mod properties;
mod step;
pub mod support;
mod surroundings;
mod switched_off;
mod vendors;

pub use common::{Common, Tracing};
pub use context::{Context, Stream};
pub use data_file::{package_for_data, reader_of};
pub use differences::DIFFERENCES_EVERYWHERE;
pub use explaining::{Basis, Explanations, How, Making, OTHERS, columns_of, working_of};
pub use kind::{Declaration, Example, Group, Input, Kind, SELECT, Settings, TABLE, UNCONVERTED, catalogue, kind};
pub use lowered::{Counter, Drafting, Figure, Finale, Inspection, Lowered, Outcome, Sink, Tally, Writing};
pub use order::{INPUT, Nest, OUTPUT, Occasion, On, PASS, Passes, Precedence};
pub use properties::{Choice, ColumnsOf, Editor, Property, Record, Shape, Usage, When};
pub use step::{CacheUse, CounterUse, DatabaseUse, ERRORS, MAIN, NameUse, Output, Reach, Role, Step, TargetUse};
pub use support::assigning::{condition, constant, is_true};
pub use support::code_text::mentions;
pub use support::column_set::whole_names;
pub use support::database::ConnectionSettings;
pub use support::memory::{Memory, fingerprint};
pub use support::scores::Scoreboard;
pub use support::trial::{Findings, Trial};
pub use surroundings::{CacheState, Extent, Keeping, Neighbours, Surroundings};
pub use switched_off::SwitchedOff;
pub use vendors::{NOT_NEEDED_ANYWHERE, Preset};

// The catalogue: one line for each kind.

mod sources {
    mod calendar;
    mod number_range;
    mod read_csv;
    mod read_database;
    mod read_documents;
    mod read_excel;
    mod read_http;
    mod read_json;
    mod read_parquet;
    mod read_xml;
    mod table;
    mod table_cdc;
}

mod columns {
    mod audit;
    mod character_map;
    mod copy_column;
    mod data_conversion;
    mod derived_column;
    mod fill_down;
    mod import_column;
    mod select;
    mod sequence;
}

mod rows {
    mod balanced_data_distributor;
    mod cdc_splitter;
    mod conditional_split;
    mod distinct;
    mod filter;
    mod multicast;
    mod percentage_sampling;
    mod rank;
    mod row_sampling;
    mod sort;
}

mod combine {
    mod asof_join;
    mod cross_join;
    mod join;
    mod lookup;
    mod merge;
    mod slowly_changing_dimension;
    mod tolerance_match;
    mod union_all;
}

mod summarise {
    mod aggregate;
    mod pivot;
}

mod reshape {
    mod promote_header;
    mod split_column;
    mod transpose;
    mod unpivot;
}

mod check {
    mod assert;
    mod compare;
    mod row_count;
}

mod database {
    mod execute_sql;
    mod sql_command;
    mod stored_procedure;
    mod transaction_control;
}

mod quality {
    mod cleanse;
    mod consolidation;
    mod deduplicate;
    mod fuzzy_grouping;
    mod fuzzy_lookup;
    mod labeler;
    mod parse;
    mod rule_specification;
    mod term_extraction;
    mod term_lookup;
    mod verifier;
}

mod code {
    mod child;
    mod command_line;
    mod java;
    mod log;
    mod program;
    mod python;
    mod read_program;
    mod run_program;
    mod script;
    mod scripting;
    mod sql_query;
}

mod privacy {
    mod access_policy;
    mod data_masking;
}

mod documents {
    mod edi_parse;
    mod edi_write;
    mod hierarchy_builder;
    mod hierarchy_parser;
    mod hierarchy_processor;
    mod structure_parser;
    mod template;
}

mod services {
    mod http_request;
}

mod reuse {
    mod for_each_file;
    mod for_each_row;
    mod group;
    mod input;
    mod mapplet;
    mod output;
    mod run_package;
    mod while_loop;
}

mod tasks {
    mod file_task;
    mod send_mail;
    mod set_parameter;
    mod unconverted;
}

mod models {
    mod chunking;
    mod predict;
    mod vector_embedding;
}

mod targets {
    mod cache_transform;
    mod export_column;
    mod write_csv;
    mod write_database;
    mod write_dimension;
    mod write_excel;
    mod write_http;
    mod write_json;
    mod write_parquet;
    mod write_xml;
}

/// What nearly every kind's file needs.
mod prelude {
    pub use indexmap::IndexMap;
    pub use polars::prelude::{DataFrame, PlSmallStr, PolarsResult};
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub use super::support::faults::{Blame, RowFault};
    pub use super::support::row_step::{Pace, RowStep};
    pub use super::support::settings::*;
    pub use super::{Basis, How, Making, OTHERS, columns_of, working_of};
    pub use super::{
        Context, Declaration, Example, Group, Input, MAIN, NameUse, Output, Preset, Settings, Step, Stream, TargetUse,
    };
    pub use crate::diagnostic::Diagnostic;
    pub use crate::flow::Rows;
    pub use crate::values::format::counted;
    pub use crate::values::{Calc, Fault, Field, Schema, Type, Values, code, column, physical_name, plain_column};
}
