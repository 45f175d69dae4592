//! The sources, destinations and commands of OLE DB, ODBC and ADO.NET.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value as Json, json};

use super::errors::{Failing, disposition, source_handling};
use super::piece::{Piece, joined, short};
use super::wire::{Column, Wire, named};
use super::workbooks;
use crate::dtsx::Tried;
use crate::dtsx::connections::Manager;
use crate::dtsx::draft::Given;
use crate::dtsx::markup::Markup;
use crate::dtsx::types::Declared;
use crate::formats::xml::Element;
use crate::values::Type;
use crate::values::pattern;

const IS_OUTPUT: i64 = 2;
const FAST_LOAD: &str = "It differs only if the table has triggers, or a default or an identity on a written column. \
                         SSIS's fast load fires no triggers, and can use those in place of the value.";

/// Which rows of a database or a workbook.
pub enum Rowset {
    Table(Given),
    Query(Given),
}

/// The names and types of the columns to read.
pub type Wanted = Vec<(String, Declared)>;

pub fn types_of(wanted: &Wanted) -> Json {
    wanted.iter().map(|(name, declared)| (name.clone(), declared.name.clone())).collect()
}

fn has(piece: &Piece, property: &str) -> bool {
    piece.element.child("properties").is_some_and(|all| {
        all.children.iter().any(|own| own.get("name").is_some_and(|name| name.eq_ignore_ascii_case(property)))
    })
}

fn rowset(piece: &mut Piece) -> Tried<Rowset> {
    let is_odbc = has(piece, "TableName");
    let mode = piece.element.numeric_property("AccessMode").unwrap_or(if has(piece, "SqlCommand") && !is_odbc {
        2
    } else {
        0
    });
    let is_target = !piece.element.items("input").is_empty();
    let found = match mode {
        1 if is_odbc => piece.given("SqlCommand")?.map(Rowset::Query),
        1 | 4 => Some(Rowset::Table(piece.variable_in("OpenRowsetVariable")?)),
        2 => piece.given("SqlCommand")?.map(Rowset::Query),
        3 if !is_target => Some(Rowset::Query(piece.variable_in("SqlCommandVariable")?)),
        _ => {
            let names =
                ["OpenRowset", "TableOrViewName", "TableName", "BulkInsertTableName"].map(|name| piece.given(name));
            names.into_iter().find_map(Result::transpose).transpose()?.map(Rowset::Table)
        }
    };
    // Those of the other modes are left over.
    piece
        .converter
        .computed
        .retain(|name, _| !["sqlcommand", "openrowset", "tableorviewname", "tablename"].contains(&name.as_str()));
    found.ok_or_else(|| "It names no table and no query.".to_owned())
}

/// Adds the nodes that read these columns, and returns the last. It is the component's own if there is no `role`.
pub fn read(
    piece: &mut Piece,
    manager: &Manager,
    rowset: Rowset,
    wanted: &Wanted,
    role: Option<&str>,
    more: Json,
) -> Tried<String> {
    if manager.is_excel() {
        return workbooks::read(piece, manager, rowset, wanted, role, more);
    }
    let names: Vec<&String> = wanted.iter().map(|(name, _)| name).collect();
    let settings = json!({ "connection": piece.converter.database(manager)? });
    let node = piece.node(role, "read_database", settings);
    match rowset {
        Rowset::Table(table) => node.give("table", table),
        Rowset::Query(query) => node.give("query", query),
    }
    node.set(joined(json!({ "columns": (!names.is_empty()).then_some(names), "types": types_of(wanted) }), more));
    Ok(node.name.clone())
}

/// The variable for each `?`, from `"Parameter0:Input",{id};`.
fn parameters(piece: &mut Piece) -> Tried<Vec<String>> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"]*)",([^;]+)"#));
    let mapping = piece.element.property("ParameterMapping").unwrap_or_default();
    let value = |found: regex::Captures| match found[1].ends_with("Output") {
        true => Err("Its query has an output parameter. Run that part in an Execute SQL node.".to_owned()),
        false => piece.converter.variable(&found[2]),
    };
    ENTRY.captures_iter(&mapping).map(value).collect()
}

pub fn source(piece: &mut Piece) -> Tried<()> {
    let (manager, output, rowset) = (piece.manager()?, piece.output()?, rowset(piece)?);
    let mut columns = named(output);
    let is_ordered = matches!(&rowset, Rowset::Query(Given::Text(query)) if query.to_lowercase().contains("order by"));
    let mut values = Vec::new();
    if let (Rowset::Query(query), 2) = (&rowset, piece.number("AccessMode"))
        && piece.converter.has_marks(query)
    {
        values = parameters(piece)?;
    }

    // A sheet's formatted but empty columns are listed too.
    columns.retain(|(own, _)| !manager.is_excel() || piece.is_read(own));
    let wanted: Wanted = columns.iter().map(|(own, name)| (name.clone(), Declared::of(own))).collect();
    let port = read(
        piece,
        &manager,
        rowset,
        &wanted,
        None,
        joined(json!({ "parameters": values }), source_handling(&columns)),
    )?;
    let mut wire = Wire { port, is_only_said_sorted: !is_ordered, ..Wire::default() };
    // A sheet gives all its columns.
    for unread in output.items("externalMetadataColumn").into_iter().filter(|_| manager.is_excel()) {
        wire.add_own(unread.title(), "text");
    }
    piece.emit_source_errors(&columns, false);
    piece.emit_anew(output, wire, columns);
    Ok(())
}

/// OLE DB drops the digits or the time that a column has no room for, where Flumen would refuse the row.
fn is_narrowed(from: &Declared, to: &Declared) -> bool {
    let has_fewer_places = to.kind.exact().is_some()
        && from.has_fraction()
        && (from.kind.is_float() || from.kind.scale() > to.kind.scale());
    has_fewer_places
        || to.kind == Type::Date && from.kind.has_date() && from.kind != Type::Date
        || from.kind == Type::Float && to.kind == Type::Single
}

pub fn destination(piece: &mut Piece) -> Tried<()> {
    static WHOLE_TABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?is)^\s*select\s.+?\sfrom\s+((?:\[[^\]]+\]|[\w.$#])+)(?:\s+where\s.*)?[\s;]*$"));
    let (manager, feed) = (piece.manager()?, piece.feed()?);
    let table = match rowset(piece)? {
        Rowset::Table(table) => table,
        Rowset::Query(Given::Text(ref query)) if let Some(found) = WHOLE_TABLE.captures(query) => {
            Given::Text(found[1].to_owned())
        }
        Rowset::Query(_) => return Err("It writes through a query. Name the table in a Write Database.".to_owned()),
    };
    let mut mapped = feed.mapped()?;
    if mapped.is_empty() {
        return Err("None of its columns is mapped.".to_owned());
    }
    if manager.is_excel() {
        return workbooks::write(piece, &manager, table, &feed, &mapped);
    }
    let (mut wire, mut fitted) = (feed.wire.clone(), Vec::new());
    for (column, target) in &mut mapped {
        let to = Declared::of(target);
        if is_narrowed(&column.declared, &to) {
            let name = wire.add_own(&format!("{} fitted", column.name), &to.name);
            fitted.push(json!({ "column": std::mem::replace(&mut column.name, name.clone()), "type": to.name, "name": name, "on_truncation": "ignore" }));
        }
    }
    if !fitted.is_empty() {
        wire.port =
            piece.helper("fitting", "data_conversion", json!({ "input": wire.port, "columns": fitted })).name.clone();
        piece.remark("Some values have more digits than their columns, and are cut before they are sent. SSIS's provider may round them.");
    }
    if piece.number("AccessMode") >= 3
        && !(piece.element.has_property("FastLoadKeepNulls") && piece.element.has_property("FastLoadKeepIdentity"))
        || has(piece, "BulkInsertTableName")
    {
        piece.remark(FAST_LOAD);
    }
    let on_error = disposition(feed.element, "errorRowDisposition");
    let entry = |(column, target): &(Column, &Element)| {
        short(json!({ "column": column.name, "to": target.title() }), &["column", "to"])
    };
    let settings = json!({ "input": wire.port, "connection": piece.converter.database(&manager)? });
    let node = piece.main("write_database", settings);
    node.give("table", table);
    // The database refuses a value that is too long, so no cut value is ever written.
    node.set(json!({ "columns": mapped.iter().map(entry).collect::<Vec<_>>(), "on_error": on_error, "on_truncation": on_error.map(|_| "redirect") }));
    piece.emit_errors(&wire, Failing::Rows);
    Ok(())
}

pub fn command(piece: &mut Piece) -> Tried<()> {
    let (manager, feed) = (piece.manager()?, piece.feed()?);
    let (mut marks, mapped) = (feed.element.items("externalMetadataColumn"), feed.mapped()?);
    marks.sort_by_key(|own| own.title().strip_prefix("Param_").and_then(|number| number.parse::<u32>().ok()));
    let statement = piece.given("SqlCommand")?.ok_or("It has no statement.")?;
    let mut values = Vec::new();
    for mark in marks {
        let gives = mark.numeric_property("DBParamInfoFlags").is_some_and(|flags| flags & IS_OUTPUT != 0);
        match mapped.iter().find(|(_, own)| own.key() == mark.key()) {
            // A procedure has this one, whether or not the statement takes it.
            None if mark.title().ends_with("RETURN_VALUE") => {}
            Some((column, _)) if !gives => values.push(column.name.clone()),
            Some(_) => return Err(format!("It takes a value back by {}. Select that in a SQL Command.", mark.title())),
            None => return Err(format!("No column is mapped to its parameter {}.", mark.title())),
        }
    }
    let settings = json!({ "input": feed.wire.port, "connection": piece.converter.database(&manager)? });
    let node = piece.main("sql_command", settings);
    node.give("statement", statement);
    node.set(json!({ "parameters": values, "on_error": disposition(feed.element, "errorRowDisposition") }));
    piece.emit(piece.output()?, "", &feed.wire);
    piece.emit_errors(&feed.wire, Failing::Rows);
    Ok(())
}
