//! The components that compare rows with a table: Lookup, its cache, and Slowly Changing Dimension.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value as Json, json};

use super::databases::{self, Rowset, Wanted, types_of};
use super::errors::{Failing, disposition};
use super::piece::{Piece, joined, short};
use super::wire::{Column, Feed};
use crate::dtsx::Tried;
use crate::dtsx::connections::Manager;
use crate::dtsx::draft::Given;
use crate::dtsx::markup::Markup;
use crate::dtsx::types::Declared;
use crate::formats::listing::base_name;
use crate::formats::xml::Element;
use crate::values::pattern;

const ASKS_EACH_ROW: &str = "SSIS asks the database for each row. Here the table is read once, before this flow writes, and text keys match in any letter case.";
const ROUTES: [&str; 6] = ["unchanged", "new", "fixed", "changing", "historical", "inferred"];

/// The columns of the reference, as the component last saw them.
pub fn reference_columns(component: &Element) -> Wanted {
    let listing = component.property("ReferenceMetadataXml").and_then(|text| Element::parse(text.trim()).ok());
    let columns = listing.iter().flat_map(|all| all.items("referenceColumn"));
    columns.map(|own| (own.title().to_owned(), Declared::of(own))).collect()
}

/// A cache is a file beside the package, which the packages of a project share by its name.
fn cache_file(manager: &Manager) -> String {
    let stored = Some(base_name(manager.text()))
        .filter(|name| !name.is_empty() && manager.settings().is_some_and(|own| own.is("UseFile")));
    let plain = |sign: char| if sign.is_alphanumeric() || " -".contains(sign) { sign } else { '_' };
    format!("{}.cache", stored.unwrap_or(&manager.name).trim_end_matches(".caw").chars().map(plain).collect::<String>())
}

pub fn cache(piece: &mut Piece) -> Tried<()> {
    let (manager, feed) = (piece.manager()?, piece.feed()?);
    let stored = feed.listed().into_iter().filter_map(|own| {
        Some((
            own,
            own.property("CacheColumnName")
                .or_else(|| Some(super::wire::external(feed.element, own)?.title().to_owned()))?,
        ))
    });
    let entry = |(own, name)| Ok(short(json!({ "column": feed.column(own)?.name, "name": name }), &["column", "name"]));
    let columns: Vec<Json> = stored.map(entry).collect::<Tried<_>>()?;
    if manager.settings().is_some_and(|own| own.is("UseFile")) {
        piece.remark(format!("It writes {} beside the package, and no .caw file.", cache_file(&manager)));
    }
    piece.main("cache_transform", json!({ "input": feed.wire.port, "path": cache_file(&manager), "columns": columns }));
    piece.regular_outputs().into_iter().for_each(|output| piece.emit(output, "", &feed.wire));
    Ok(())
}

/// As the database would compare it, if `is_lenient`.
fn key(column: &Column, right: &str, is_lenient: bool) -> Json {
    let lenient = (is_lenient && column.declared.kind.is_text()).then_some(true);
    short(json!({ "left": column.name, "right": right, "ignore_case": lenient, "trim": lenient }), &["left", "right"])
}

/// The input's column, how the reference's compares with it, and that.
type Test = (Column, String, String);

/// The reference and the tests of a query that is sent for each row.
fn take_apart(query: &str, piece: &Piece, feed: &Feed) -> Tried<(String, Vec<Test>)> {
    const NAME: &str = r"(?:\[?\w+\]?\.)?(\[[^\]]+\]|\w+)";
    static PARTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?is)^\s*select\s+\*\s+from\s*\(([^?]*)\)\s*(?:as\s+)?\[?\w+\]?\s+where\s(.*)$"));
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        let forms =
            format!(r"{NAME}\s*([<>]?=|<|>)\s*\?|\?\s*([<>]?=|<|>)\s*{NAME}|\?\s*between\s+{NAME}\s+and\s+{NAME}");
        pattern(&format!(r"(?i)^[\s(]*(?:{forms})[\s);]*(?:and\b|$)"))
    });
    let unclear =
        "Its custom query is more than comparisons with ?. Put it into a SQL Command, or set ranges in a Lookup.";
    let ids = piece.element.property("ParameterMap").unwrap_or_default();
    let mut ids = ids.split(';').map(|id| id.trim().trim_start_matches(['#', '{']).trim_end_matches('}'));
    let (_, [reference, mut rest]) = PARTS.captures(query).ok_or(unclear)?.extract();
    let mut tests = Vec::new();
    while !rest.trim().is_empty() {
        let (found, column) = (TEST.captures(rest).ok_or(unclear)?, feed.find(ids.next().ok_or(unclear)?)?);
        let part = |at| found.get(at).map(|own| own.as_str().trim_matches(['[', ']']).to_owned());
        let each = [part(2).zip(part(1)), part(3).as_deref().map(turned).zip(part(4))].into_iter();
        let each = each.chain([("<=", 5), (">=", 6)].map(|(sign, at)| Some((sign.to_owned(), part(at)?))));
        tests.extend(each.flatten().map(|(sign, right)| (column.clone(), sign, right)));
        rest = &rest[found[0].len()..];
    }
    Ok((reference.to_owned(), tests))
}

/// The same comparison, from the other side.
fn turned(sign: &str) -> String {
    if sign.starts_with('<') { sign.replace('<', ">") } else { sign.replace('>', "<") }
}

pub fn lookup(piece: &mut Piece) -> Tried<()> {
    let (manager, feed, outputs, matches) = (piece.manager()?, piece.feed()?, piece.regular_outputs(), piece.output()?);
    let asks_each_row = piece.number("CacheType") != 0;
    let joined_to = feed.listed().into_iter().filter_map(|own| Some((own, own.property("JoinToReferenceColumn")?)));
    let mut tests: Vec<_> =
        joined_to.map(|(own, right)| Ok((feed.column(own)?, "=".to_owned(), right))).collect::<Tried<_>>()?;
    let mut own_reference = None;
    if let Some(query) = piece.element.property("SqlCommandParam").filter(|_| asks_each_row) {
        let reference;
        (reference, tests) = take_apart(&query, piece, &feed)?;
        own_reference = Some(Given::Text(reference.replace("\r\n", "\n")));
    }
    if asks_each_row {
        piece.remark(ASKS_EACH_ROW);
    }
    let (equal, unequal): (Vec<_>, Vec<_>) = tests.iter().partition(|(_, sign, _)| sign == "=");
    let on: Vec<Json> = equal.iter().map(|(column, _, right)| key(column, right, asks_each_row)).collect();
    let ranges: Vec<Json> = unequal
        .iter()
        .map(|(column, sign, right)| json!({ "left": column.name, "is": turned(sign), "right": right }))
        .collect();
    let (mut wanted, mut wire, mut columns) = (reference_columns(piece.element), feed.wire.clone(), Vec::new());
    let mut used: Vec<String> = tests.iter().map(|(.., right)| right.clone()).collect();
    for own in feed.listed().into_iter().chain(matches.items("outputColumn")) {
        let Some(source) = own.property("CopyFromReferenceColumn") else { continue };
        columns.push(match own.local() {
            "inputColumn" => json!({ "column": source, "name": feed.column(own)?.name, "replace": true }),
            _ => short(json!({ "column": source, "name": wire.add(own) }), &["column", "name"]),
        });
        used.push(source);
    }
    wanted.retain(|(name, _)| used.contains(name));
    let on_miss = disposition(matches, "errorRowDisposition");
    let no_match = match (piece.number("NoMatchBehavior"), on_miss) {
        (1, _) => "redirect",
        (_, Some("ignore")) => "keep",
        _ => "error",
    };
    let settings = json!({
        "on": on,
        "ranges": ranges,
        "columns": columns,
        "no_match": no_match,
        "multiple_matches": if piece.element.has_property("TreatDuplicateKeysAsError") { "refuse" } else { "first" },
        "nulls_equal": !asks_each_row,
        "on_error": on_miss.filter(|own| *own == "redirect"),
    });
    let (reference, query) = match piece
        .converter
        .computed("SqlCommand")?
        .map(Given::Computed)
        .or(own_reference)
        .or(piece.given("SqlCommand")?)
    {
        _ if manager.sort() == "CACHE" || piece.number("ConnectionType") == 1 => {
            (json!({ "cache_file": cache_file(&manager) }), None)
        }
        None => return Err("It has no query.".to_owned()),
        Some(query) if manager.is_excel() => (
            json!({ "reference": databases::read(piece, &manager, Rowset::Query(query), &wanted, Some("reference"), json!({}))? }),
            None,
        ),
        query => (json!({ "connection": piece.converter.database(&manager)?, "types": types_of(&wanted) }), query),
    };
    piece.converter.computed.retain(|name, _| asks_each_row || name != "sqlcommandparam");
    let node = piece.main("lookup", joined(json!({ "input": feed.wire.port }), reference));
    node.give("query", query);
    node.set(settings);
    piece.emit(matches, "", &wire);
    outputs.into_iter().skip(1).for_each(|output| piece.emit(output, "no_match", &feed.wire));
    piece.emit_errors(&feed.wire, Failing::LookupMiss);
    Ok(())
}

pub fn dimension(piece: &mut Piece) -> Tried<()> {
    let (manager, feed) = (piece.manager()?, piece.feed()?);
    let all = piece.element.property("SqlCommand").ok_or("It has no query.")?;
    let query = match piece.element.property("CurrentRowWhere") {
        Some(current) => format!("SELECT * FROM ({}) AS members WHERE {current}", all.trim().trim_end_matches(';')),
        None => all,
    };
    let (mut lists, mut wanted): ([Vec<Json>; 4], Wanted) = Default::default();
    for own in feed.listed() {
        let sort = own.numeric_property("ColumnType").filter(|sort| (1..=4).contains(sort));
        let Some((sort, stored)) = sort.zip(super::wire::external(feed.element, own)) else { continue };
        lists[sort as usize - 1].push(key(&feed.column(own)?, stored.title(), sort == 1));
        wanted.push((stored.title().to_owned(), Declared::of(stored)));
    }
    let infers = piece.element.has_property("EnableInferredMember");
    let flag = piece.element.property("InferredMemberIndicator").filter(|_| infers);
    wanted.extend(flag.clone().map(|flag| (flag, Declared::named("DT_BOOL"))));
    let stored =
        databases::read(piece, &manager, Rowset::Query(Given::Text(query)), &wanted, Some("members"), json!({}))?;
    let [keys, changing, historical, fixed] = lists;
    piece.remark(ASKS_EACH_ROW);
    if changing.is_empty() && historical.is_empty() && fixed.is_empty() {
        let settings =
            json!({ "input": feed.wire.port, "reference": stored, "on": keys, "columns": [], "no_match": "redirect" });
        piece.main("lookup", settings);
        piece
            .regular_outputs()
            .into_iter()
            .zip(["", "no_match"])
            .for_each(|(output, name)| piece.emit(output, name, &feed.wire));
        return Ok(());
    }
    let settings = json!({
        "input": feed.wire.port,
        "dimension": stored,
        "key": keys,
        "changing": changing,
        "historical": historical,
        "fixed": fixed,
        "inferred": infers.then_some(if flag.is_some() { "flag" } else { "all_null" }),
        "inferred_flag": flag,
        "update_history": piece.element.has_property("UpdateChangingAttributeHistory"),
        "fail_on_fixed": piece.element.has_property("FailOnFixedAttributeChange"),
        "fail_on_new": piece.element.has_property("FailOnLookupFailure"),
        "all_new": piece.element.numeric_property("IncomingRowChangeType") == Some(0),
    });
    piece.main("slowly_changing_dimension", settings);
    piece.regular_outputs().into_iter().zip(ROUTES).for_each(|(output, name)| piece.emit(output, name, &feed.wire));
    Ok(())
}
