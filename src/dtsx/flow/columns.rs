//! The components that add or change columns.

use serde_json::{Value as Json, json};

use super::errors::{Failing, disposition, handling};
use super::piece::{Piece, joined};
use super::wire::{Feed, Wire};
use crate::dtsx::Tried;
use crate::dtsx::connections::FOLDER;
use crate::dtsx::draft::Given;
use crate::dtsx::markup::Markup;
use crate::dtsx::parameters::read;
use crate::dtsx::types::Declared;
use crate::formats::xml::Element;
use crate::values::Type;

const AUDITED: [&str; 9] = [
    "execution_id",
    "package_id",
    "package_name",
    "version_id",
    "start_time",
    "machine_name",
    "user_name",
    "task_name",
    "task_id",
];
/// In the order in which they apply.
const MAPPINGS: [(i64, &str); 10] = [
    (0x1000000, "linguistic_casing"),
    (0x100, "lowercase"),
    (0x200, "uppercase"),
    (0x100000, "hiragana"),
    (0x200000, "katakana"),
    (0x400000, "half_width"),
    (0x800000, "full_width"),
    (0x2000000, "simplified_chinese"),
    (0x4000000, "traditional_chinese"),
    (0x800, "byte_reversal"),
];

fn changed<'a>(feed: &Feed<'a>) -> Vec<&'a Element> {
    feed.listed().into_iter().filter(|own| own.get("usageType") == Some("readWrite")).collect()
}

/// Adds the main node, with an entry for each column that it changes and each that it adds.
fn convert<'p, 'a>(
    piece: &mut Piece<'p, 'a>,
    kind: &'static str,
    more: Json,
    mut entry: impl FnMut(&mut Piece<'p, 'a>, &Feed<'a>, &'a Element, Option<String>) -> Tried<Json>,
) -> Tried<()> {
    let (feed, output) = (piece.feed()?, piece.output()?);
    let (mut wire, mut columns): (Wire, _) = (feed.wire.clone(), Vec::new());
    for own in changed(&feed) {
        columns.push(entry(piece, &feed, own, None)?);
    }
    for own in output.items("outputColumn") {
        columns.push(entry(piece, &feed, own, Some(wire.add(own)))?);
    }
    if columns.is_empty() {
        piece.main("multicast", json!({ "input": feed.wire.port }));
        piece.emit_no_errors(&feed.wire, Failing::Rows);
    } else {
        piece.main(kind, joined(joined(json!({ "input": feed.wire.port }), more), json!({ "columns": columns })));
        piece.emit_errors(&feed.wire, Failing::Columns);
    }
    piece.emit(output, "", &wire);
    Ok(())
}

pub fn derived(piece: &mut Piece) -> Tried<()> {
    convert(piece, "derived_column", json!({}), |piece, feed, own, added| {
        let kind = added.as_ref().map(|_| Declared::of(own).name);
        let name = added.map_or_else(|| feed.column(own).map(|column| column.name), Ok)?;
        Ok(joined(json!({ "name": name, "expression": piece.expression(own, feed)?, "type": kind }), handling(own)))
    })
}

pub fn conversion(piece: &mut Piece) -> Tried<()> {
    convert(piece, "data_conversion", json!({}), |piece, feed, own, name| {
        let (from, to) = (feed.referred(own, "SourceInputColumnLineageID")?, Declared::of(own));
        let (reads, locale) = (from.declared.kind.is_text(), piece.converter.locale);
        let is_fast =
            own.has_property("FastParse") && reads && (matches!(to.kind, Type::Integer(_)) || to.kind.is_temporal());
        let has_mark = !is_fast
            && locale.has_comma()
            && (reads && to.kind.is_number() || to.kind.is_text() && from.declared.has_fraction());
        let entry = json!({
            "column": from.name,
            "name": name,
            "type": to.name,
            "decimal_mark": has_mark.then_some(","),
            "date_order": (!is_fast && reads && to.kind.has_date() && locale.has_day_first()).then_some("dmy"),
            "fast_parse": is_fast.then_some(true),
        });
        Ok(joined(entry, handling(own)))
    })
}

pub fn copy(piece: &mut Piece) -> Tried<()> {
    convert(piece, "copy_column", json!({}), |_, feed, own, name| {
        Ok(json!({ "column": feed.referred(own, "copyColumnId")?.name, "name": name }))
    })
}

pub fn character_map(piece: &mut Piece) -> Tried<()> {
    convert(piece, "character_map", json!({}), |piece, feed, own, name| {
        let column = if name.is_some() { feed.referred(own, "InputColumnLineageID") } else { feed.column(own) }?;
        let flags = own.numeric_property("MapFlags").unwrap_or(0);
        let operations: Vec<&str> =
            MAPPINGS.iter().filter(|(bit, _)| flags & bit != 0).map(|(_, name)| *name).collect();
        if flags & 0x7000000 != 0 {
            piece.remark("Chinese is mapped by other dictionaries than those of Windows, and linguistic casing needs a language.");
        }
        Ok(joined(json!({ "column": column.name, "name": name, "operations": operations }), handling(own)))
    })
}

pub fn audit(piece: &mut Piece) -> Tried<()> {
    convert(piece, "audit", json!({}), |piece, _, own, name| {
        let item = own.numeric_property("LineageItemSelected").and_then(|at| AUDITED.get(usize::try_from(at).ok()?));
        let item = item.ok_or_else(|| format!("Its column {} holds nothing that Flumen knows.", own.title()))?;
        if ["package_id", "version_id", "task_id", "task_name", "user_name"].contains(item) {
            piece.remark("The ids and the task's name are Flumen's own, and the user's name has no domain.");
        }
        Ok(json!({ "item": item, "name": name }))
    })
}

/// The main node gets a folder to stay in.
fn confine(piece: &mut Piece) {
    let folder = piece.converter.parameters.declare_text(&format!("{}_folder", piece.name), ".", Some(FOLDER));
    piece.remark(format!(
        "The files must lie in one folder. Set @{folder}, and see that the paths in the rows lead there."
    ));
    let name = piece.name.clone();
    piece
        .nodes
        .iter_mut()
        .filter(|node| node.name == name)
        .for_each(|node| node.give("folder", Given::Computed(read(&folder))));
}

pub fn import(piece: &mut Piece) -> Tried<()> {
    let on_error = piece.feed()?.listed().into_iter().find_map(|own| disposition(own, "errorRowDisposition"));
    convert(piece, "import_column", json!({ "on_error": on_error }), |_, feed, own, name| {
        let is_its = |path: &&Element| {
            path.reference("FileDataColumnID").is_some_and(|id| id == own.key() || id == super::lineage(own))
        };
        let path = feed
            .listed()
            .into_iter()
            .find(is_its)
            .ok_or_else(|| format!("No column has the path for {}.", own.title()))?;
        let kind = Declared::of(own).kind;
        let encoding = kind.is_text().then(|| kind.encoding().map_or("utf-16le", |own| own.name()).to_lowercase());
        let expects_mark = (kind.is_text() && own.has_property("ExpectBOM")).then_some(true);
        Ok(json!({
            "path": feed.column(path)?.name,
            "name": name,
            "binary": (!kind.is_text()).then_some(true),
            "encoding": encoding,
            "expect_byte_order_mark": expects_mark,
        }))
    })?;
    confine(piece);
    Ok(())
}

pub fn export(piece: &mut Piece) -> Tried<()> {
    let feed = piece.feed()?;
    let paths: Vec<&Element> =
        feed.listed().into_iter().filter(|own| own.reference("FileDataColumnID").is_some()).collect();
    let entry = |own: &&Element| {
        let if_exists = [("AllowAppend", "append"), ("ForceTruncate", "replace")]
            .into_iter()
            .find(|(flag, _)| own.has_property(flag));
        Ok(json!({
            "data": feed.referred(own, "FileDataColumnID")?.name,
            "path": feed.column(own)?.name,
            "if_exists": if_exists.map(|(_, choice)| choice),
            "byte_order_mark": own.has_property("WriteBOM").then_some(true),
        }))
    };
    let columns: Vec<Json> = paths.iter().map(entry).collect::<Tried<_>>()?;
    let on_error = paths.iter().find_map(|own| disposition(own, "errorRowDisposition"));
    piece.main("export_column", json!({ "input": feed.wire.port, "columns": columns, "on_error": on_error }));
    confine(piece);
    piece.emit(piece.output()?, "", &feed.wire);
    piece.emit_errors(&feed.wire, Failing::Columns);
    Ok(())
}
