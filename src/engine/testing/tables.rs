//! The rows that a test holds as text, to tables and back.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use crate::diagnostic::Diagnostic;
use crate::engine::{Control, Plan, PreviewRequest, Session, check, preview};
use crate::flow::Done;
use crate::formats::csv::Writer;
use crate::nodes::{MAIN, TABLE};
use crate::package::{Given, Node, Package, Port};
use crate::spelling::suggest;
use crate::values::convert::{self, Rules};
use crate::values::nested::Nesting;
use crate::values::parse::DateOrder;
use crate::values::{Computed, Decimal, Field, Places, Schema, Table, Type, Values};

/// After a decimal's name, for one that shows no trailing zeros.
const PLACES: [(&str, Places); 2] = [(" trimmed", Places::Trimmed), (" quotient", Places::Quotient)];

/// The rows of a Table node with these settings.
fn typed_in(settings: Json) -> Done<Table> {
    let (mut node, mut package) = (Node::default(), Package::default());
    (node.name, node.kind) = (TABLE.to_owned(), TABLE.to_owned());
    node.properties = settings.as_object().cloned().unwrap_or_default();
    package.nodes.insert(node.name.clone(), node);
    let (plan, session) = (Plan::new(Arc::new(package), Default::default(), &[]), Session::default());
    let request = PreviewRequest { port: Port::new(TABLE, MAIN), sample: None, most_rows: usize::MAX, remember: false };
    let rows = preview(&plan, &check(&plan, &session), &request, &session, &Control::default());
    rows.map(|rows| rows.table).map_err(|errors| {
        Diagnostic::error(errors.into_iter().find(Diagnostic::is_error).map(|error| error.message).unwrap_or_default())
    })
}

/// The rows with their guessed types, and the same with each cell as the text that it is.
pub fn read(data: &str, date_order: Option<DateOrder>) -> Done<[Table; 2]> {
    if data.trim().is_empty() {
        return Err(Diagnostic::error("The rows need a first line with the names of the columns."));
    }
    let mut settings = json!({ "data": data });
    date_order.into_iter().for_each(|order| settings["date_order"] = json!(order));
    let guessed = typed_in(settings)?;
    let as_text: Json = guessed.schema.names().map(|name| (name, "text")).collect();
    Ok([guessed, typed_in(json!({ "data": data, "types": as_text }))?])
}

pub fn given(given: &Given, pinned: &HashMap<String, Type>, date_order: Option<DateOrder>) -> Done<Table> {
    let [guessed, texts] = read(&given.data, date_order)?;
    let (stated, mut fields, mut columns) = (types(&given.types, &texts.schema)?, Vec::new(), Vec::new());
    for (guess, text) in guessed.schema.fields().zip(texts.schema.fields()) {
        let Some(kind) = stated.get(&guess.name).or(pinned.get(&guess.name)).copied() else {
            fields.push(guess.clone());
            columns.push(guessed.values(guess)?);
            continue;
        };
        let rules = Rules { date_order, ..Rules::LOSSLESS };
        let Computed { values, faults } = convert::from_text(texts.values(text)?.texts()?.iter(), kind, rules)?;
        if let Some((row, fault)) = faults.first() {
            let (name, row) = (&guess.name, row + 1);
            return Err(Diagnostic::error(format!("\"{name}\" has type {kind}, but in row {row}, {}.", fault.message)));
        }
        fields.push(Field::new(&guess.name, kind));
        columns.push(values);
    }
    Ok(Table::of_columns(fields.into_iter().collect(), columns)?)
}

/// The `types` of a test's rows, which have these columns.
pub fn types(stated: &Map<String, Json>, columns: &Schema) -> Done<HashMap<String, Type>> {
    let read = |(name, kind): (&String, &Json)| match columns.get(name) {
        Some(_) => Ok((name.clone(), type_from(kind)?)),
        None => Err(format!("The rows have no column \"{name}\" to give a type.{}", suggest(name, columns.names()))),
    };
    stated.iter().map(read).collect::<Result<_, String>>().map_err(Diagnostic::error)
}

/// Beside the names that a node takes, there is a spelling for each type that only arises from data.
fn type_from(spelling: &Json) -> Result<Type, String> {
    match spelling {
        Json::String(name) if name == "empty" => Ok(Type::Empty),
        Json::String(name) => {
            let suffixed = PLACES.iter().find_map(|(suffix, places)| Some((name.strip_suffix(suffix)?, *places)));
            Ok(match (Type::parse(suffixed.map_or(name, |(name, _)| name))?, suffixed) {
                (Type::Decimal(decimal), Some((_, places))) => Type::Decimal(Decimal { places, ..decimal }),
                (kind, _) => kind,
            })
        }
        Json::Array(entry) if entry.len() == 1 => Ok(Nesting::List(type_from(&entry[0])?).kind()),
        Json::Object(fields) => {
            let fields = fields.iter().map(|(name, kind)| Ok((name.clone(), type_from(kind)?)));
            Ok(Nesting::Struct(fields.collect::<Result<_, String>>()?).kind())
        }
        _ => {
            Err("A type is a name in quotes, a list such as [\"text\"], or a struct such as { id = \"integer\" }."
                .into())
        }
    }
}

pub fn type_spelling(kind: Type) -> Json {
    match kind {
        Type::Nested(Nesting::List(entry)) => json!([type_spelling(*entry)]),
        Type::Nested(Nesting::Struct(fields)) => {
            fields.iter().map(|(name, kind)| (name, type_spelling(*kind))).collect()
        }
        Type::Decimal(decimal) => {
            let suffix = PLACES.iter().find(|(_, places)| *places == decimal.places).map_or("", |(suffix, _)| suffix);
            format!("{kind}{suffix}").into()
        }
        _ => kind.to_string().into(),
    }
}

/// The text of each cell, row by row.
pub fn cells<'a>(rows: &Table, names: impl Iterator<Item = &'a str>) -> Done<Vec<Vec<Option<String>>>> {
    let all = rows.cells()?;
    let columns: Vec<_> = names.filter_map(|name| rows.schema.position(name)).map(|at| &all[at]).collect();
    Ok((0..rows.height()).map(|row| columns.iter().map(|cells| cells.text(row)).collect()).collect())
}

/// These columns as a test holds them.
pub fn text_of(rows: &Table, names: &[&str]) -> Done<String> {
    let (writer, cells) = (Writer::default(), cells(rows, names.iter().copied())?);
    let lines = cells.iter().map(|row| writer.line(row.iter().map(Option::as_deref)));
    Ok(std::iter::once(writer.line(names.iter().copied().map(Some))).chain(lines).collect())
}

/// The rows of several passes, with their columns met by name after those of `schema`.
pub fn stacked(mut schema: Schema, passes: Vec<Table>) -> Done<Table> {
    for field in passes.iter().flat_map(|pass| pass.schema.fields()) {
        let known = schema.get(&field.name).map_or(field.kind, |known| known.kind);
        schema.set(Field::new(&field.name, known.common(field.kind).unwrap_or(Type::TEXT)));
    }
    let column = |field: &Field| {
        let part = |pass: &Table| match pass.schema.get(&field.name) {
            Some(own) => Ok(convert::convert(&pass.values(own)?, field.kind, Rules::LOSSLESS)?.values),
            None => Ok(Values::nulls(field.kind, pass.height())),
        };
        Values::stacked(field.kind, passes.iter().map(part))
    };
    let columns: Vec<Values> = schema.fields().map(column).collect::<Result<_, _>>()?;
    Ok(if columns.is_empty() { Table::default() } else { Table::of_columns(schema, columns)? })
}
