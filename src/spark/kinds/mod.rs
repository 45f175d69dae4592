//! The kinds that have a translation, each with the settings that it knows.

mod columns;
mod databases;
mod joins;
mod keys;
mod lookup;
mod macros;
mod nesting;
mod rows;
mod sources;
mod summaries;
mod targets;
mod unions;

use super::node::{Columns, Node, Outlet};
use super::settings::Settings;
use super::{Translated, cannot};
use crate::diagnostic::Diagnostic;
use crate::engine::Planned;
use crate::nodes::{MAIN, On};

type Translate = fn(&mut Node) -> Translated<()>;

#[rustfmt::skip]
const KINDS: &[(&str, Translate, &str)] = &[
    ("read_csv", sources::read_csv, "path format delimiter quote escape trim header header_rows skip_lines skip_footer keep_empty_rows keep_all_rows types date_order decimal_mark null_values on_error on_truncation column_errors"),
    ("read_parquet", sources::read_parquet, "path"),
    ("read_database", databases::read, "connection table query columns where parameters types"),
    ("table", sources::table, "data types date_order decimal_mark"),
    ("write_csv", targets::write_csv, "path header delimiter line_end null_value booleans decimal_mark byte_order_mark"),
    ("write_parquet", targets::write_parquet, "path"),
    ("write_database", databases::write, "connection table mode columns"),
    ("select", columns::select, "keep drop rename"),
    ("copy_column", columns::copy, "columns"),
    ("derived_column", columns::derive, "columns macros on_error on_truncation partition_by order_by frame_start frame_end"),
    ("data_conversion", columns::convert, "columns decimal_mark date_order on_error on_truncation"),
    ("filter", rows::filter, "condition on_error on_truncation"),
    ("conditional_split", rows::split, "outputs all_matches on_error on_truncation"),
    ("multicast", pass_on, ""),
    ("row_count", rows::count, "parameter"),
    ("sort", rows::sort, "by remove_duplicates distinct"),
    ("distinct", rows::distinct, "columns keep ignore_case trim"),
    ("rank", rows::rank, "by group_by top keep_ties method name"),
    ("join", joins::join, "on how expect condition on_error nulls_equal left_prefix left_suffix right_prefix right_suffix"),
    ("cross_join", joins::cross_join, "left_prefix left_suffix right_prefix right_suffix"),
    ("lookup", lookup::look_up, "on ranges columns no_match multiple_matches order_by nulls_equal on_error reference_filter prefix"),
    ("union_all", unions::stack, "rename"),
    ("merge", unions::merge, "by rename"),
    ("unpivot", unions::unpivot, "columns except key_name value_name keep_nulls position_name"),
    ("aggregate", summaries::aggregate, "group_by columns formulas outputs nulls_as_zero on_error"),
    ("pivot", summaries::pivot, "set_key pivot_key value operation separator empty values skip_others pass_through on_error"),
    ("mapplet", nesting::enter, "package inputs parameters rename"),
    ("group", nesting::enter, "inputs rename"),
    ("input", nesting::input, "columns types rename sample"),
    ("output", pass_on, ""),
];

fn translation(planned: &Planned) -> Translated<Translate> {
    if planned.common.disabled {
        return Ok(switched_off);
    }
    if planned.is_for_failure || planned.conditions.iter().any(|own| own.when.is_some() || own.on == On::Failure) {
        return Err(cannot("a node that runs only on a condition or a failure").at("after"));
    }
    let found = KINDS.iter().find(|(name, ..)| *name == planned.node.kind).zip(planned.kind);
    let ((_, translate, known), kind) =
        found.ok_or_else(|| cannot(format!("the kind {}", planned.node.kind)).at("kind"))?;
    Settings::new(&planned.settings, kind.properties()).only(known)?;
    Ok(*translate)
}

/// What is refused before any source is looked at. A kind that does not exist is left to the check.
pub fn refusal(planned: &Planned) -> Option<Diagnostic> {
    planned.kind.and(translation(planned).err())
}

pub fn translate(node: &mut Node) -> Translated<()> {
    let is_path = |name: &str| name == "path" && !node.planned.node.kind.contains("database");
    if let Some((name, _)) =
        node.planned.common.expressions.iter().find(|(name, text)| !is_path(name) && node.varies(text))
    {
        return Err(cannot(format!("a parameter in the setting {name}. Only paths and expressions can have one"))
            .at(format!("expressions.{name}")));
    }
    translation(node.planned)?(node)
}

fn pass_on(node: &mut Node) -> Translated<()> {
    pass_on_as(node, MAIN)
}

fn pass_on_as(node: &mut Node, output: &str) -> Translated<()> {
    let Some((_, input)) = node.inputs.first().cloned() else { return Ok(()) };
    let columns = Columns::of(&input.schema);
    node.finish(node.translator(&input), columns.clone(), vec![Outlet::new(output, columns)])
}

fn switched_off(node: &mut Node) -> Translated<()> {
    let outputs = &node.planned.outputs;
    match outputs.iter().skip(1).find(|output| node.is_wired(&output.name)) {
        Some(output) => {
            Err(cannot(format!("the output {} of a node that is switched off", output.name)).at("disabled"))
        }
        None => pass_on_as(node, outputs.first().map_or(MAIN, |first| &first.name)),
    }
}
