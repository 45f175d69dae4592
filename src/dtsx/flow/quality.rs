//! The fuzzy and the term components.

use serde_json::{Value as Json, json};

use super::databases::{self, Rowset, Wanted};
use super::errors::Failing;
use super::lookup::reference_columns;
use super::piece::{Piece, joined, short};
use super::wire::{Feed, Wire};
use crate::dtsx::Tried;
use crate::dtsx::markup::Markup;
use crate::dtsx::types::Declared;
use crate::formats::xml::Element;

const EXACT: i64 = 1;
const SCORES: &str = "SSIS does not publish its scores, so these differ. Tune the threshold again.";
const WORDS: &str = "Flumen finds words and plurals by its own rules, so some terms and counts differ.";

fn table(piece: &mut Piece, property: &str, wanted: &Wanted) -> Tried<String> {
    let (manager, table) = (piece.manager()?, piece.given(property)?.ok_or("It names no reference table.")?);
    databases::read(piece, &manager, Rowset::Table(table), wanted, Some("reference"), json!({}))
}

fn threshold(owner: &Element) -> Option<f64> {
    owner
        .property("MinSimilarity")?
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|least| (0.0..=1.0).contains(least) && *least > 0.0)
}

/// White space always parts words here.
fn delimiters(component: &Element) -> Option<String> {
    Some(component.property("Delimiters")?.replace(['\t', '\r', '\n'], ""))
}

/// The input's column that an output's repeats. Without a reference, it goes by its name.
fn carried(feed: &Feed, own: &Element, property: &str) -> Tried<String> {
    let namesake = feed.wire.columns.iter().find(|column| column.name == own.title()).cloned();
    Ok(feed.referred(own, property).or_else(|why| namesake.ok_or(why))?.name)
}

pub fn fuzzy_lookup(piece: &mut Piece) -> Tried<()> {
    let (feed, output) = (piece.feed()?, piece.output()?);
    let (mut on, mut equal, mut compared) = (Vec::new(), Vec::new(), Vec::new());
    for (own, right) in feed.listed().into_iter().filter_map(|own| Some((own, own.property("JoinToReferenceColumn")?)))
    {
        let left = feed.column(own)?;
        let pair = json!({ "left": left.name, "right": right });
        if own.numeric_property("JoinType") == Some(EXACT) || !left.declared.kind.is_text() {
            equal.push(short(pair, &["left", "right"]));
        } else {
            on.push(short(joined(pair, json!({ "min_similarity": threshold(own) })), &["left", "right"]));
            compared.push(left.name);
        }
    }
    let (mut wire, mut columns, mut sources) = (feed.wire.clone(), Vec::new(), Vec::new());
    let [similarity, confidence] = ["_Similarity", "_Confidence"].map(|name| wire.add_own(name, "float"));
    let mut scores = compared
        .iter()
        .map(|name| wire.add_own(&format!("{similarity}_{name}"), "float"))
        .collect::<Vec<_>>()
        .into_iter();
    for own in output.items("outputColumn") {
        let name = match (own.numeric_property("ColumnType").unwrap_or(0), own.property("CopyFromReferenceColumn")) {
            (0, Some(source)) => {
                let name = wire.add_own(own.title(), "text");
                columns.push(short(json!({ "column": source, "name": name }), &["column", "name"]));
                name
            }
            (0, None) => carried(&feed, own, "SourceInputColumnLineageID")?,
            (1, _) => similarity.clone(),
            (2, _) => confidence.clone(),
            _ => {
                let of = feed.referred(own, "SourceInputColumnLineageID").ok().filter(|of| compared.contains(&of.name));
                of.map(|of| format!("{similarity}_{}", of.name))
                    .or(scores.next())
                    .ok_or("It has a score for a column that is not fuzzy.")?
            }
        };
        sources.push((own, name));
    }
    let reference = table(piece, "ReferenceTableName", &reference_columns(piece.element))?;
    let settings = json!({
        "input": feed.wire.port,
        "reference": reference,
        "on": on,
        "equal": equal,
        "columns": columns,
        "min_similarity": threshold(piece.element),
        "max_matches": piece.number("MaxOutputMatchesPerInput").clamp(1, 1000),
        "delimiters": delimiters(piece.element),
        "similarity_column": similarity,
        "confidence_column": confidence,
    });
    piece.main("fuzzy_lookup", settings);
    piece.remark(SCORES);
    piece.emit_anew(output, wire.at(piece.port("")), sources);
    Ok(())
}

pub fn fuzzy_grouping(piece: &mut Piece) -> Tried<()> {
    let (feed, output) = (piece.feed()?, piece.output()?);
    let (mut columns, mut equal, mut wire) = (Vec::new(), Vec::new(), feed.wire.clone());
    let keys = ["_key_in", "_key_out", "_score"].map(|name| wire.add_own(name, "float"));
    for own in feed.listed().into_iter().filter(|own| own.has_property("ToBeCleaned")) {
        let column = feed.column(own)?;
        let numerals = own
            .numeric_property("LeadingTrailingNumeralsSignificant")
            .and_then(|at| [None, Some("leading"), Some("trailing"), Some("both")].get(at as usize).copied()?);
        if own.numeric_property("ExactFuzzy") == Some(EXACT) || !column.declared.kind.is_text() {
            equal.push(column.name);
        } else {
            columns.push(short(
                json!({ "column": column.name, "min_similarity": threshold(own), "numerals": numerals }),
                &["column"],
            ));
            [format!("{}_clean", column.name), format!("_Similarity_{}", column.name)]
                .iter()
                .for_each(|name| _ = wire.add_own(name, "text"));
        }
    }
    let (mut sources, mut copies) = (Vec::new(), Vec::<Json>::new());
    for own in output.items("outputColumn") {
        let name = match own.numeric_property("ColumnType").unwrap_or(5) {
            sort @ 1..=3 => keys[sort as usize - 1].clone(),
            sort => match (sort, carried(&feed, own, "InputId")?) {
                // The group's value of an exact column is the row's own.
                (4 | 6, name) if equal.contains(&name) => {
                    let expression = if sort == 4 { "1.0".to_owned() } else { crate::dtsx::expressions::column(&name) };
                    let name = wire.add_own(own.title(), "text");
                    copies.push(json!({ "name": name, "expression": expression }));
                    name
                }
                (4, name) => format!("_Similarity_{name}"),
                (6, name) => format!("{name}_clean"),
                (_, name) => name,
            },
        };
        sources.push((own, name));
    }
    let [key_in, key_out, score] = keys;
    let settings = json!({
        "input": feed.wire.port,
        "columns": columns,
        "equal": equal,
        "min_similarity": threshold(piece.element),
        "delimiters": delimiters(piece.element),
        "key_in_column": key_in,
        "key_out_column": key_out,
        "score_column": score,
    });
    wire.port = piece.main("fuzzy_grouping", settings).name.clone();
    if !copies.is_empty() {
        wire.port = piece
            .helper("exact columns", "derived_column", json!({ "input": wire.port, "columns": copies }))
            .name
            .clone();
    }
    piece.remark(SCORES);
    piece.emit_anew(output, wire, sources);
    Ok(())
}

fn terms_in(piece: &mut Piece, table_property: &str, column_property: &str) -> Tried<(String, String)> {
    let column = piece.element.property(column_property).ok_or("It names no column of terms.")?;
    let column = column.trim_matches(['[', ']']).to_owned();
    Ok((table(piece, table_property, &vec![(column.clone(), Declared::named("text"))])?, column))
}

pub fn term_extraction(piece: &mut Piece) -> Tried<()> {
    let (feed, output) = (piece.feed()?, piece.output()?);
    let column = feed.column(feed.listed().first().ok_or("It has no column of text.")?)?;
    let excludes = piece.element.has_property("NeedReferenceData") || piece.element.has_property("NeedRefenceData");
    let (exclusions, exclusion_column) =
        excludes.then(|| terms_in(piece, "OutTermTable", "OutTermColumn")).transpose()?.unzip();
    let terms = ["nouns", "phrases", "both"][piece.number("WordOrPhrase").clamp(0, 2) as usize];
    let settings = json!({
        "input": feed.wire.port,
        "exclusions": exclusions,
        "exclusion_column": exclusion_column,
        "column": column.name,
        "terms": terms,
        "score": (piece.number("ScoreType") == 1).then_some("tfidf"),
        "min_frequency": piece.element.numeric_property("FrequencyThreshold"),
        "max_words": piece.element.numeric_property("MaxLengthOfTerm").filter(|_| terms != "nouns"),
        "match_case": piece.element.has_property("IsCaseSensitive"),
    });
    piece.main("term_extraction", settings);
    piece.remark(WORDS);
    let sources = output.items("outputColumn").into_iter().zip(["Term", "Score"].map(str::to_owned)).collect();
    piece.emit_anew(output, Wire::default().at(piece.port("")), sources);
    piece.emit_no_errors(&feed.wire, Failing::Rows);
    Ok(())
}

pub fn term_lookup(piece: &mut Piece) -> Tried<()> {
    let (feed, output) = (piece.feed()?, piece.output()?);
    let searched =
        feed.listed().into_iter().find(|own| own.numeric_property("InputColumnType").is_some_and(|sort| sort > 0));
    let column = feed.column(searched.ok_or("It has no column of text.")?)?;
    let (reference, term_column) = terms_in(piece, "RefTermTable", "RefTermColumn")?;
    let mut wire = feed.wire.at(piece.port(""));
    let [term, frequency] = ["Term", "Frequency"].map(|name| wire.add_own(name, "text"));
    let source = |own| match feed.referred(own, "CustomLineageID") {
        Ok(column) => (own, column.name),
        Err(_) => (own, if Declared::of(own).kind.is_text() { term.clone() } else { frequency.clone() }),
    };
    let settings = json!({
        "input": feed.wire.port,
        "reference": reference,
        "column": column.name,
        "term_column": term_column,
        "match_case": piece.element.has_property("IsCaseSensitive"),
    });
    piece.main("term_lookup", settings);
    piece.remark(WORDS);
    piece.emit_anew(output, wire, output.items("outputColumn").into_iter().map(source).collect());
    piece.emit_no_errors(&feed.wire, Failing::Rows);
    Ok(())
}
