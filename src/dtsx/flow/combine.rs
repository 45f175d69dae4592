//! The components with several inputs.

use serde_json::{Value as Json, json};

use super::lineage;
use super::piece::{Piece, comparison, joined, short};
use super::rows::sort_key;
use super::wire::{Column, Feed, Wire};
use crate::dtsx::Tried;
use crate::dtsx::draft::table_field;
use crate::dtsx::expressions::column;
use crate::dtsx::markup::Markup;

const FULL: i64 = 0;
const LEFT: i64 = 1;

/// Gives each input the output's names. Returns their ports, and the columns that they make together.
fn aligned(piece: &mut Piece, feeds: &[Feed]) -> Tried<(Vec<String>, Wire)> {
    let (output, mut wire, mut ports) = (piece.output()?, Wire::default(), Vec::new());
    let columns = output.items("outputColumn");
    columns.iter().for_each(|own| _ = wire.add(own));
    let mut unfed = wire.columns.clone();
    for (number, feed) in (1..).zip(feeds) {
        let mut pairs = Vec::new();
        for own in feed.listed() {
            let Some(target) = own.reference("OutputColumnLineageID").and_then(|id| wire.by_id(&id)) else { continue };
            unfed.retain(|own| own.id != target.id);
            pairs.push((feed.column(own)?.name, target.name.clone()));
        }
        if pairs.is_empty() {
            return Err(format!("None of the columns of its input {number} is mapped."));
        }
        pairs.sort_by_key(|(_, name)| wire.columns.iter().position(|own| own.name == *name));
        let fits = pairs.len() == feed.wire.columns.len() && pairs.iter().all(|(old, new)| old == new);
        ports.push(if fits {
            feed.wire.port.clone()
        } else {
            piece.select(&format!("input {number}"), &feed.wire.port, &pairs)
        });
    }
    if !unfed.is_empty() {
        let data = unfed.iter().map(|own| table_field(&own.name)).collect::<Vec<_>>().join(",");
        let types: Json = unfed.iter().map(|own| (own.name.clone(), own.declared.name.clone())).collect();
        ports.push(piece.helper("empty columns", "table", json!({ "data": data, "types": types })).name.clone());
    }
    Ok((ports, wire))
}

pub fn union_all(piece: &mut Piece) -> Tried<()> {
    piece.feed()?;
    let (inputs, wire) = aligned(piece, &piece.feeds())?;
    piece.main("union_all", json!({ "inputs": inputs }));
    piece.emit(piece.output()?, "", &wire);
    Ok(())
}

fn both<'a>(piece: &mut Piece<'_, 'a>) -> Tried<[Feed<'a>; 2]> {
    let feeds: [Feed; 2] = piece.feeds().try_into().map_err(|_| "It needs two inputs. Wire them, or delete it.")?;
    if feeds.iter().any(|feed| feed.wire.is_only_said_sorted) {
        piece.remark(
            "It differs only if a source is not as sorted as it claims. SSIS then misses matches or the order.",
        );
    }
    Ok(feeds)
}

pub fn merge(piece: &mut Piece) -> Tried<()> {
    let feeds = both(piece)?;
    let (inputs, wire) = aligned(piece, &feeds)?;
    let mut by = Vec::new();
    for key in feeds[0].wire.sort_keys() {
        let own = feeds[0].listed().into_iter().find(|own| lineage(own) == key.id);
        let Some(column) = own.and_then(|own| wire.by_id(&own.reference("OutputColumnLineageID")?)) else { break };
        // The inputs need only their first keys in common.
        if by.is_empty() || column.sort_key != 0 {
            by.push(sort_key(piece, column, key.sort_key, key.comparison));
        }
    }
    piece.main("merge", json!({ "inputs": inputs, "by": by }));
    piece.emit(piece.output()?, "", &wire);
    Ok(())
}

/// A Join puts the rows that only the right input has last, and SSIS where their keys belong.
fn in_key_order(piece: &mut Piece, port: &str, keys: &[(&Column, &Column)], suffix: &str) -> String {
    let (mut columns, mut by) = (Vec::new(), Vec::new());
    for (left, right) in keys {
        let either = Column { name: format!("{}{suffix} or left", right.name), ..(*left).clone() };
        let [a, b] = [column(&left.name), column(&format!("{}{suffix}", right.name))];
        columns.push(json!({ "name": either.name, "expression": format!("ISNULL({a}) ? {b} : {a}") }));
        by.push(sort_key(piece, &either, left.sort_key, left.comparison));
    }
    let keyed = piece.helper("keys", "derived_column", json!({ "input": port, "columns": columns })).name.clone();
    piece.helper("order", "sort", json!({ "input": keyed, "by": by })).name.clone()
}

pub fn merge_join(piece: &mut Piece) -> Tried<()> {
    let ([left, right], output) = (both(piece)?, piece.output()?);
    let (count, keys) =
        (piece.number("NumKeyColumns").max(1) as usize, [&left, &right].map(|feed| feed.wire.sort_keys()));
    if keys.iter().any(|own| own.len() < count) {
        return Err("Its inputs are not marked as sorted, so its keys are not known.".to_owned());
    }
    let pair = |(a, b): (&&Column, &&Column)| {
        short(joined(json!({ "left": a.name, "right": b.name }), comparison(a, a.comparison)), &["left", "right"])
    };
    let on: Vec<Json> = keys[0].iter().zip(&keys[1]).take(count).map(pair).collect();
    let is_free = |suffix: &String| left.wire.columns.iter().all(|own| !own.name.ends_with(suffix));
    let suffix = (1..).map(|count| " (right)".repeat(count)).find(is_free).unwrap_or_default();
    let how = match piece.element.numeric_property("JoinType") {
        Some(FULL) => "full",
        Some(LEFT) => "left",
        _ => "inner",
    };
    let nulls_equal = piece.element.has_property("TreatNullsAsEqual");
    let settings = json!({
        "left": left.wire.port,
        "right": right.wire.port,
        "on": on,
        "how": how,
        "nulls_equal": nulls_equal,
        "expect": "many_to_many",
        "right_suffix": suffix,
    });
    piece.main("join", settings);
    let (mut wire, mut pairs) = (Wire::default(), Vec::new());
    for own in output.items("outputColumn") {
        // One column can reach both inputs, so only the input's own id tells the side.
        let id = own.reference("InputColumnID").unwrap_or_default();
        let is_right = right.listed().iter().any(|own| own.key() == id);
        let column = if is_right { &right } else { &left }.referred(own, "InputColumnID")?;
        pairs.push((if is_right { format!("{}{suffix}", column.name) } else { column.name }, wire.add(own)));
    }
    let mut port = piece.port("");
    if how == "full" {
        let keys: Vec<_> = keys[0].iter().copied().zip(keys[1].iter().copied()).take(count).collect();
        port = in_key_order(piece, &port, &keys, &suffix);
    }
    wire.port = piece.select("columns", &port, &pairs);
    piece.outputs.insert(output.key(), wire);
    Ok(())
}
