//! Raw files and XML.

use serde_json::json;

use super::databases::{Wanted, types_of};
use super::errors::source_handling;
use super::piece::{Piece, joined};
use super::wire::{Wire, external, named};
use crate::dtsx::Tried;
use crate::dtsx::connections::FILE;
use crate::dtsx::draft::Given;
use crate::dtsx::expressions::enclosed;
use crate::dtsx::markup::Markup;
use crate::dtsx::parameters::read;
use crate::dtsx::types::Declared;
use crate::formats::xml::Element;

const APPENDS: i64 = 2;
const RAW: &str = "Flumen cannot read or write SSIS's raw format. This is a Parquet file beside it, which only imported packages share.";

/// A source and a destination that name one file share its parameter.
fn path(piece: &mut Piece, stored: &str, variable: &str) -> Tried<String> {
    let given =
        if piece.number("AccessMode") == 1 { Some(piece.variable_in(variable)?) } else { piece.given(stored)? };
    Ok(match given.ok_or("It names no file.")? {
        Given::Computed(path) => path,
        Given::Text(path) => {
            let parameters = &mut piece.converter.parameters;
            let known = parameters.paths.get(&path).cloned();
            let name =
                known.unwrap_or_else(|| parameters.declare_text(&format!("{}_file", piece.name), &path, Some(FILE)));
            parameters.paths.insert(path, name.clone());
            read(&name)
        }
    })
}

fn raw_path(piece: &mut Piece) -> Tried<Given> {
    piece.remark(RAW);
    Ok(Given::Computed(format!("{} + \".parquet\"", enclosed(&path(piece, "FileName", "FileNameVariable")?))))
}

pub fn raw_source(piece: &mut Piece) -> Tried<()> {
    let (output, path) = (piece.output()?, raw_path(piece)?);
    piece.main("read_parquet", json!({})).give("path", path);
    piece.emit_anew(output, Wire::default().at(piece.port("")), named(output));
    Ok(())
}

pub fn raw_destination(piece: &mut Piece) -> Tried<()> {
    if piece.number("WriteOption") == APPENDS {
        return Err("It appends to a raw file. Write a Parquet file for each run, or to a database.".to_owned());
    }
    let (feed, path, mut names) = (piece.feed()?, raw_path(piece)?, Wire::default());
    let pair = |own: &Element| {
        let column = feed.column(own)?;
        let name = external(feed.element, own).map(Markup::title).or(own.setting("name")).unwrap_or(&column.name);
        Ok((column.name.clone(), names.add_own(name, "text")))
    };
    let pairs: Vec<_> = feed.listed().into_iter().map(pair).collect::<Tried<_>>()?;
    let input = piece.select("columns", &feed.wire.port, &pairs);
    piece.main("write_parquet", json!({ "input": input })).give("path", path);
    Ok(())
}

pub fn xml_source(piece: &mut Piece) -> Tried<()> {
    if piece.number("AccessMode") == 2 {
        return Err("Its XML is the value of a variable. Take that apart with a Hierarchy Parser.".to_owned());
    }
    let (path, all) = (path(piece, "XMLData", "XMLDataVariable")?, piece.regular_outputs());
    let is_key = |column: &Element| {
        all.iter().any(|own| column.title() == format!("{}_Id", own.title()))
            || column.title().ends_with("_Id") && Declared::of(column).name.starts_with("DT_NUMERIC,20")
    };
    let wired: Vec<&Element> = all.iter().copied().filter(|own| piece.is_wired(own)).collect();
    for (nth, output) in if wired.is_empty() { vec![piece.output()?] } else { wired }.into_iter().enumerate() {
        let mut columns = named(output);
        columns.retain(|(own, _)| piece.is_read(own));
        let mut ids = [None, None];
        for (own, name) in &mut columns {
            if is_key(own) {
                piece.remark("The ids that tie its outputs together are other numbers than SSIS's.");
                let is_parents = own.title() != format!("{}_Id", output.title());
                if ids[usize::from(is_parents)].replace(name.clone()).is_some() {
                    return Err(format!(
                        "Its element {} has parents of several names. Use a Hierarchy Parser.",
                        output.title()
                    ));
                }
            } else if name == "text" {
                *name = "value".to_owned();
            }
        }
        let [id, parent_id] = ids;
        let wanted: Wanted = columns.iter().map(|(own, name)| (name.clone(), Declared::of(own))).collect();
        let rows = output.property("RowsetID").unwrap_or(output.title().to_owned());
        let rows = rows.rsplit(['}', ':']).next().unwrap_or_default();
        let settings = joined(
            json!({ "rows": rows, "id_column": id, "parent_id_column": parent_id, "types": types_of(&wanted) }),
            source_handling(&columns),
        );
        let node = piece.node((nth > 0).then(|| output.title()), "read_xml", settings);
        node.give("path", Given::Computed(path.clone()));
        let mut wire = Wire::default().at(node.name.clone());
        output.items("externalMetadataColumn").into_iter().for_each(|own| _ = wire.add_own(own.title(), "text"));
        if nth == 0 {
            piece.emit_source_errors(&columns, false);
        }
        piece.emit_anew(output, wire, columns);
    }
    piece.remark("The file is read without its XSD, so a column that no element has is an error.");
    Ok(())
}
