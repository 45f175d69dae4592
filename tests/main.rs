//! All integration tests are one binary, because each binary takes a while to link.

#![allow(clippy::unwrap_used)]

#[cfg(feature = "gui")]
mod builder;
mod catalogue;
#[cfg(feature = "gui")]
mod code_editor;
mod commands;
mod conversion;
mod databases;
#[cfg(feature = "gui")]
mod designer;
#[cfg(feature = "gui")]
mod designer_drawing;
#[cfg(feature = "gui")]
mod designer_editing;
#[cfg(feature = "gui")]
mod designer_files;
#[cfg(feature = "gui")]
mod designer_imports;
#[cfg(feature = "gui")]
mod designer_safety;
#[cfg(feature = "gui")]
mod designer_seeing;
#[cfg(feature = "gui")]
mod designer_trust;
mod dtsx;
mod edi;
mod editing;
mod engine;
mod expression_laws;
mod expressions;
#[cfg(unix)]
mod failures;
mod file_limits;
mod folders;
mod functions;
mod fuzzy;
mod hierarchies;
#[cfg(feature = "gui")]
mod hierarchy_editors;
mod installing;
mod interpreters;
mod kinds;
mod large_files;
mod later_nodes;
mod layers;
mod layouts;
mod lineage;
mod logs;
mod manual;
mod many_files;
mod masking;
mod models;
mod nested_files;
mod nesting;
#[cfg(feature = "gui")]
mod nesting_editors;
mod office;
mod ordering;
mod other_rows;
mod package_tests;
mod profiles;
#[cfg(unix)]
mod programs;
mod properties;
mod quality;
#[cfg(feature = "gui")]
mod quality_editors;
mod reading;
mod relational;
mod renames;
mod round_trips;
#[cfg(feature = "gui")]
mod row_set_editors;
mod samples;
mod scale;
mod scripts;
mod services;
mod shortcuts;
mod spark;
mod sql_queries;
mod ssis_files;
mod stored;
mod support;
mod switching_off;
mod tasks;
mod templates;
mod unconverted;
mod vendors;
#[cfg(feature = "gui")]
mod window;
mod workbooks;
