//! Workbooks, which SSIS reads and writes as if they were databases.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::{Captures, Regex};
use serde_json::{Value as Json, json};

use super::databases::{Rowset, Wanted, types_of};
use super::errors::Failing;
use super::piece::{Piece, joined, short};
use super::wire::{Column, Feed};
use crate::database::ole_db::Pairs;
use crate::dtsx::Tried;
use crate::dtsx::connections::{FILE, Manager, NEW_FILE};
use crate::dtsx::draft::Given;
use crate::dtsx::expressions::enclosed;
use crate::dtsx::markup::Markup;
use crate::formats::excel::{field_number, sheet_and_range};
use crate::formats::xml::Element;
use crate::values::pattern;

fn has_header(manager: &Manager) -> bool {
    !manager.text().to_uppercase().replace(' ', "").contains("HDR=NO")
}

fn is_respelt(name: &str) -> bool {
    field_number(name).is_some() || name.contains('#')
}

/// A query on one sheet, in Flumen's SQL.
struct Query {
    text: String,
    /// The columns whose names only the driver makes, such as `F2` or `No#`.
    driver_names: IndexSet<String>,
}

impl Query {
    fn of(query: &str, table: &str) -> Self {
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"\[[^\]]*\]|`[^`]*`|'(?:[^']|'')*'|"(?:[^"]|"")*"|[\w$]+"#));
        let (mut driver_names, mut aliases, mut follows_as) = (IndexSet::new(), Vec::new(), false);
        let text = TOKEN.replace_all(query, |found: &Captures| {
            let (token, name) = (&found[0], found[0].trim_matches(['[', ']', '`']));
            if std::mem::replace(&mut follows_as, token.eq_ignore_ascii_case("as")) {
                aliases.push(name.to_uppercase());
            } else if token == table {
                return "sheet".to_owned();
            } else if token.starts_with('"') {
                return format!("'{}'", token[1..token.len() - 1].replace("\"\"", "\"").replace('\'', "''"));
            } else if let Some(number) = field_number(name) {
                driver_names.insert(format!("F{number}"));
            } else if name != token && name.contains('#') && !name.contains('$') {
                driver_names.insert(name.to_owned());
            }
            token.to_owned()
        });
        let text = text.into_owned();
        driver_names.retain(|name| field_number(name).is_none() || !aliases.contains(name));
        Self { text, driver_names }
    }
}

/// As [`databases::read`](super::databases::read).
pub fn read(
    piece: &mut Piece,
    manager: &Manager,
    rowset: Rowset,
    wanted: &Wanted,
    role: Option<&str>,
    more: Json,
) -> Tried<String> {
    static QUERY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?is)^\s*select\s+(.*?)\s+from\s+(\[[^\]]+\]|`[^`]+`|[\w$]+)(.*?)[\s;]*$"));
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(?:\*|\[[^\]]+\]|`[^`]+`|\w+)\s*(?:,\s*|$))+$"));
    let (table, query) = match rowset {
        Rowset::Table(table) => (table, None),
        Rowset::Query(Given::Text(ref query)) if let Some(found) = QUERY.captures(query) => {
            let is_plain = found[3].is_empty() && PLAIN.is_match(&found[1]);
            let query = (!is_plain).then(|| {
                let mut query = Query::of(&format!("SELECT {} FROM {}{}", &found[1], &found[2], &found[3]), &found[2]);
                let all = wanted.iter().map(|(name, _)| name.clone());
                query.driver_names.extend(all.filter(|name| found[1].ends_with('*') && is_respelt(name)));
                query
            });
            (Given::Text(found[2].to_owned()), query)
        }
        Rowset::Query(_) => {
            return Err("Its query on a workbook is known only in a run. Use Read Excel and SQL Query.".to_owned());
        }
    };
    let (path, locale) = (piece.converter.path(manager, FILE)?, piece.converter.locale.settings());
    let mut settings = joined(
        json!({ "header": has_header(manager), "skip_lines": 0, "keep_all_rows": true, "fill_merged": false }),
        locale,
    );
    let named = query.iter().flat_map(|query| &query.driver_names);
    if has_header(manager) {
        settings["header_rows"] = 1.into();
        // Naming a column is what makes the node look for it as the driver spells it.
        let handling = |name: &String| (name.clone(), json!({ "on_error": "ignore" }));
        settings["column_errors"] = named.map(handling).collect();
    } else {
        let last = wanted.iter().map(|(name, _)| name).chain(named).filter_map(|name| field_number(name)).max();
        settings["columns"] = (1..=last.unwrap_or(1)).map(|at| format!("F{at}")).collect();
    }
    if query.is_none() {
        // The driver gives NULL for a cell of another type than its column, whatever the disposition says.
        settings = [json!({ "types": types_of(wanted) }), more, json!({ "on_error": "ignore" })]
            .into_iter()
            .fold(settings, joined);
    }
    piece.remark(
        "SSIS's driver gives NULL for a number among texts, and cuts or drops some other cells. Flumen keeps them.",
    );
    let node = piece.node(role, "read_excel", json!({}));
    node.give("path", Given::Computed(path));
    match table {
        Given::Text(table) => {
            let (sheet, range) = sheet_and_range(&table);
            node.set(json!({ "sheet": sheet, "range": range }));
        }
        computed => node.give("range", computed),
    }
    node.set(settings);
    let sheet = node.name.clone();
    let Some(query) = query else { return Ok(sheet) };
    piece.remark(
        "Its query runs in Flumen's own SQL, which compares text exactly and lacks some of the driver's functions.",
    );
    let settings = json!({ "inputs": [sheet], "names": [{ "input": sheet, "name": "sheet" }], "query": query.text });
    let answer = piece.helper("query", "sql_query", settings).name.clone();
    let columns: Vec<Json> =
        wanted.iter().map(|(name, declared)| json!({ "column": name, "type": declared.name })).collect();
    Ok(piece.helper("types", "data_conversion", json!({ "input": answer, "columns": columns })).name.clone())
}

pub fn write(
    piece: &mut Piece,
    manager: &Manager,
    table: Given,
    feed: &Feed,
    mapped: &[(Column, &Element)],
) -> Tried<()> {
    let field = |own: &Element| match mapped.iter().find(|(_, target)| target.key() == own.key()) {
        Some((column, _)) => short(json!({ "column": column.name, "name": own.title() }), &["column", "name"]),
        None => json!({ "name": own.title() }),
    };
    let fields: Vec<Json> = feed.element.items("externalMetadataColumn").into_iter().map(field).collect();
    let mut path = piece.converter.path(manager, NEW_FILE)?;
    if Pairs::of(manager.text()).get(&["data source"]).is_some_and(|file| file.to_lowercase().ends_with(".xls")) {
        path = format!(r#"REPLACE({} + "|", ".xls|", ".xlsx|")"#, enclosed(&path));
        path = format!(r#"REPLACE({path}, "|", "")"#);
        piece.remark("Flumen writes no .xls, so this writes an .xlsx file of the same name.");
    }
    let is_dropped = |(book, sheet): &(String, String)| {
        *book == manager.name
            && matches!(&table, Given::Text(own) if own.trim_matches(['`', '[', ']', '$', '\'']) == sheet)
    };
    let appends = piece.converter.connections.dropped.extract_if(.., |own| is_dropped(own)).count() == 0;
    piece.remark("Cells get the types of their columns, where SSIS's driver often writes text.");
    let node = piece.main(
        "write_excel",
        json!({ "input": feed.wire.port, "append": appends, "header": has_header(manager), "fields": fields }),
    );
    node.give("path", Given::Computed(path));
    match table {
        Given::Text(table) => {
            let (sheet, range) = sheet_and_range(&table);
            let has_both = sheet.is_some() && range.is_some();
            // CREATE TABLE makes a sheet and a range of one name.
            node.set(json!({ "sheet": sheet.or(range) }));
            if has_both {
                piece.remark("It writes to the sheet as a whole, where SSIS keeps to a range of it.");
            }
        }
        Given::Computed(table) => {
            node.give("sheet", Given::Computed(format!(r#"TOKEN({}, "$'[]", 1)"#, enclosed(&table))))
        }
    }
    piece.emit_no_errors(&feed.wire, Failing::Rows);
    Ok(())
}
