//! The components that route, count, pick or order rows.

use serde_json::{Value as Json, json};

use super::errors::{Failing, handling};
use super::piece::{Piece, comparison, joined, short};
use super::wire::Column;
use crate::dtsx::Tried;
use crate::dtsx::draft::legal_name;
use crate::dtsx::markup::Markup;
use crate::formats::xml::Element;
use crate::nodes::ERRORS;
use crate::spelling::free_name;

const DEFAULT: &str = "default";
const COLLATION: &str =
    "It differs only for text beyond English, which is in Unicode's order and not in that of Windows.";

pub fn multicast(piece: &mut Piece) -> Tried<()> {
    let feed = piece.feed()?;
    piece.main("multicast", json!({ "input": feed.wire.port }));
    piece.element.items("output").into_iter().for_each(|output| piece.emit(output, "", &feed.wire));
    Ok(())
}

pub fn conditional_split(piece: &mut Piece) -> Tried<()> {
    let (feed, mut outputs) = (piece.feed()?, piece.regular_outputs());
    outputs.sort_by_key(|own| own.numeric_property("EvaluationOrder"));
    let (defaults, cases): (Vec<_>, Vec<_>) = outputs.into_iter().partition(|own| own.has_property("IsDefaultOut"));
    if cases.is_empty() {
        multicast(piece)?;
        piece.emit_no_errors(&feed.wire, Failing::Rows);
        return Ok(());
    }
    let (mut names, mut entries) = (vec![DEFAULT.to_owned(), ERRORS.to_owned()], Vec::new());
    for output in cases {
        let name = free_name(&legal_name(output.title()), |name| names.iter().any(|own| own == name));
        entries.push(joined(json!({ "name": name, "condition": piece.expression(output, &feed)? }), handling(output)));
        piece.emit(output, &name, &feed.wire);
        names.push(name);
    }
    piece.main("conditional_split", json!({ "input": feed.wire.port, "outputs": entries }));
    defaults.into_iter().for_each(|output| piece.emit(output, DEFAULT, &feed.wire));
    piece.emit_errors(&feed.wire, Failing::Rows);
    Ok(())
}

pub fn row_count(piece: &mut Piece) -> Tried<()> {
    let (feed, variable) = (piece.feed()?, piece.element.property("VariableName").unwrap_or_default());
    let parameter = piece.converter.assigned(&variable)?;
    piece.converter.parameters.settle(&parameter, crate::dtsx::types::Holds::Integer);
    piece.main("row_count", json!({ "input": feed.wire.port, "parameter": parameter }));
    piece.emit(piece.output()?, "", &feed.wire);
    Ok(())
}

/// An entry of `by`. A negative place descends.
pub fn sort_key(piece: &mut Piece, column: &Column, place: i64, flags: i64) -> Json {
    if column.declared.kind.is_text() {
        piece.remark(COLLATION);
    }
    short(
        joined(
            json!({ "column": column.name, "descending": (place < 0).then_some(true), "as_windows": column.declared.kind.is_text().then_some(true) }),
            comparison(column, flags),
        ),
        &["column"],
    )
}

pub fn sort(piece: &mut Piece) -> Tried<()> {
    let (feed, output) = (piece.feed()?, piece.output()?);
    let place = |own: &Element| own.numeric_property("NewSortKeyPosition").unwrap_or(0);
    let mut keys: Vec<&Element> = feed.listed().into_iter().filter(|own| place(own) != 0).collect();
    keys.sort_by_key(|own| place(own).unsigned_abs());
    let key = |own: &Element| {
        Ok(sort_key(piece, &feed.column(own)?, place(own), own.numeric_property("NewComparisonFlags").unwrap_or(0)))
    };
    let by: Vec<Json> = keys.iter().copied().map(key).collect::<Tried<_>>()?;
    let removes = piece.element.has_property("EliminateDuplicates");
    if removes && output.items("outputColumn").len() > by.len() {
        piece.remark("Of rows with the same keys, SSIS does not promise which stays. Up to 10,000 rows it is the one that SSIS was seen to keep, and with more the first.");
    }
    piece
        .main("sort", json!({ "input": feed.wire.port, "by": by, "remove_duplicates": removes, "ties_as_ssis": true }));
    let sources =
        output.items("outputColumn").into_iter().map(|own| Ok((own, feed.referred(own, "SortColumnId")?.name)));
    let wire = super::wire::Wire { is_only_said_sorted: false, ..feed.wire.at(piece.port("")) };
    piece.emit_anew(output, wire, sources.collect::<Tried<_>>()?);
    Ok(())
}

fn sampling(piece: &mut Piece, kind: &'static str, property: &str) -> Tried<()> {
    let feed = piece.feed()?;
    let size = piece.converter.computed("SamplingValue")?.map(crate::dtsx::draft::Given::Computed);
    let settings = json!({ "input": feed.wire.port, property: piece.number("SamplingValue"), "seed": piece.number("SamplingSeed").unsigned_abs() });
    piece.main(kind, settings).give(property, size);
    piece.remark("It picks other rows than SSIS does.");
    for (nth, output) in piece.regular_outputs().into_iter().enumerate() {
        let is_selected = output.property("Selected").map_or(nth == 0, |_| output.has_property("Selected"));
        let (name, own) = (if is_selected { "" } else { "unselected" }, output.items("outputColumn"));
        let sources: Vec<_> = own
            .into_iter()
            .map(|own| Ok((own, feed.referred(own, "InputColumnLineageID")?.name)))
            .collect::<Tried<_>>()?;
        match sources.is_empty() {
            true => piece.emit(output, name, &feed.wire),
            false => piece.emit_anew(output, feed.wire.at(piece.port(name)), sources),
        }
    }
    Ok(())
}

pub fn percentage_sampling(piece: &mut Piece) -> Tried<()> {
    sampling(piece, "percentage_sampling", "percent")
}

pub fn row_sampling(piece: &mut Piece) -> Tried<()> {
    sampling(piece, "row_sampling", "rows")
}

pub fn distributor(piece: &mut Piece) -> Tried<()> {
    let feed = piece.feed()?;
    let wired: Vec<&Element> = piece.regular_outputs().into_iter().filter(|own| piece.is_wired(own)).collect();
    piece.main(
        "balanced_data_distributor",
        json!({ "input": feed.wire.port, "outputs": wired.len().max(1), "rows_per_turn": 10_000 }),
    );
    piece.remark("SSIS deals whole buffers, so a row may take another output here.");
    (1..).zip(wired).for_each(|(number, output)| piece.emit(output, &format!("output_{number}"), &feed.wire));
    Ok(())
}

pub fn cdc_splitter(piece: &mut Piece) -> Tried<()> {
    let feed = piece.feed()?;
    piece.main("cdc_splitter", json!({ "input": feed.wire.port, "on_error": handling(feed.element)["on_error"] }));
    for (nth, output) in piece.regular_outputs().into_iter().enumerate() {
        let sort = output.numeric_property("OutputType").and_then(|own| usize::try_from(own).ok()).unwrap_or(nth);
        let Some(name) = ["inserts", "updates", "deletes"].get(sort) else { continue };
        let own = output.items("outputColumn");
        match own.is_empty() {
            true => piece.emit(output, name, &feed.wire),
            false => piece.emit_anew(
                output,
                feed.wire.at(piece.port(name)),
                own.into_iter().map(|own| (own, own.title().to_owned())).collect(),
            ),
        }
    }
    piece.emit_errors(&feed.wire, Failing::Rows);
    Ok(())
}

/// Adds a main node that keeps the listed columns, and returns their names.
fn keep_listed(piece: &mut Piece) -> Tried<Vec<String>> {
    let feed = piece.feed()?;
    let names: Vec<String> = feed.listed().into_iter().map(|own| Ok(feed.column(own)?.name)).collect::<Tried<_>>()?;
    piece.main("select", json!({ "input": feed.wire.port, "keep": names }));
    Ok(names)
}

pub fn recordset(piece: &mut Piece) -> Tried<()> {
    let (names, variable) =
        (keep_listed(piece)?, piece.element.property("VariableName").ok_or("It names no variable.")?);
    piece.converter.fill_recordset(&variable, &piece.name, Some(names));
    Ok(())
}

pub fn data_reader(piece: &mut Piece) -> Tried<()> {
    piece.remark("No program can fetch its rows by ADO.NET. Add a target, or print them with flumen preview.");
    keep_listed(piece).map(drop)
}
