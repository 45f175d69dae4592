//! Inputs one after the other, and columns one below the other.

use super::keys::Order;
use super::rows::ordered;
use crate::nodes::MAIN;
use crate::spark::Translated;
use crate::spark::expression::{Translator, Value};
use crate::spark::node::{Columns, Node, Outlet, Rows};
use crate::spark::select::{ROW, aliased, enclosed};
use crate::spark::settings::Handling;
use crate::spark::spelling::{sql_type, text};
use crate::values::{Field, Schema, Type};

/// The type that holds the values of all. Where no one type of number or date does, it is text.
fn united<'s>(fields: impl IntoIterator<Item = &'s Field>) -> Type {
    fields.into_iter().try_fold(Type::Empty, |kind, field| kind.common(field.kind)).unwrap_or(Type::TEXT)
}

fn conformed(translator: &mut Translator, field: &Field, kind: Type) -> Translated<String> {
    let value = translator.conformed(Value::of_column(field), kind)?;
    Ok(translator.judged(value, Some(&field.name), Handling::FAIL).sql)
}

/// All inputs as one query, with its columns.
fn stacked(node: &mut Node) -> Translated<Rows> {
    let (inputs, settings) = (Vec::from_iter(node.inputs.iter().map(|(_, rows)| rows.clone())), node.settings.clone());
    let renamed = |field: &Field| settings.entry("rename", &field.name).unwrap_or(&field.name).to_owned();
    let all_fields = || inputs.iter().flat_map(|input| input.schema.fields());
    let kind_of = |name: &str| united(all_fields().filter(|field| renamed(field) == name));
    let schema: Schema = all_fields().map(|field| Field::new(renamed(field), kind_of(&renamed(field)))).collect();
    let mut queries = Vec::new();
    for (at, input) in inputs.iter().enumerate() {
        let (mut translator, mut columns) = (node.translator(input), Columns::default());
        for Field { name, kind, .. } in schema.fields() {
            let sql = match input.schema.fields().find(|own| renamed(own) == *name) {
                Some(own) => conformed(&mut translator, own, *kind)?,
                None => format!("CAST(NULL AS {})", sql_type(*kind)?),
            };
            columns.set(name, *kind, sql);
        }
        let row = format!("concat(array({at}L), {ROW})");
        queries.push(if translator.select.has_named() {
            let own = node.prepare(
                &(at + 1).to_string(),
                translator,
                None,
                Outlet::new(MAIN, columns).ordered_by(row),
                Vec::new(),
            )?;
            format!("SELECT * FROM {}", own.view)
        } else {
            translator.select.finish(&[columns.items(), vec![aliased(&row, ROW)]].concat(), "")
        });
    }
    Ok(Rows { view: enclosed(&queries.join("\nUNION ALL\n")), schema, is_sorted: node.is_sorted })
}

pub fn stack(node: &mut Node) -> Translated<()> {
    let rows = stacked(node)?;
    node.finish(node.translator(&rows), Columns::default(), vec![Outlet::new(MAIN, Columns::of(&rows.schema))])
}

pub fn merge(node: &mut Node) -> Translated<()> {
    let rows = stacked(node)?;
    ordered(node, &rows, &Order::new(&node.settings, "by", &rows.schema, false)?, Vec::new())
}

pub fn unpivot(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let listed = settings.records("columns").into_iter().map(|own| {
        let field = own.only("column label")?.column("column", &input.schema)?;
        Ok((field, own.maybe("label").unwrap_or(&field.name)))
    });
    let (mut turned, kept) = (listed.collect::<Translated<Vec<_>>>()?, settings.columns("except", &input.schema)?);
    if turned.is_empty() {
        turned.extend(input.schema.fields().filter(|field| !kept.contains(field)).map(|field| (field, &*field.name)));
    }
    let (kind, mut translator, mut cells) =
        (united(turned.iter().map(|(field, _)| *field)), node.translator(&input), Vec::new());
    for (at, (field, label)) in turned.iter().enumerate() {
        cells.push(format!(
            "struct({}L AS place, {} AS label, {} AS content)",
            at + 1,
            text(label),
            conformed(&mut translator, field, kind)?
        ));
    }
    let cells = format!("array{}", enclosed(&cells.join(",\n")));
    let cells = if settings.flag("keep_nulls") {
        cells
    } else {
        format!("filter({cells}, _cell -> _cell.content IS NOT NULL)")
    };
    let others: Schema =
        input.schema.fields().filter(|field| turned.iter().all(|(own, _)| own != field)).cloned().collect();
    translator.select.pass(&["*".to_owned(), aliased(&cells, "_cells")], "");
    translator.select.read_from(|rows| format!("{rows} LATERAL VIEW OUTER explode(_cells) AS _cell"));
    let mut columns = Columns::of(&others);
    columns.add(settings.text("key_name"), Type::TEXT, "_cell.label".to_owned());
    columns.add(settings.text("value_name"), kind, "_cell.content".to_owned());
    settings
        .maybe("position_name")
        .into_iter()
        .for_each(|name| drop(columns.add(name, Type::INTEGER, "_cell.place".to_owned())));
    let outlet = Outlet::new(MAIN, columns).ordered_by(format!("concat({ROW}, array(nvl(_cell.place, 0L)))"));
    node.finish(translator, Columns::default(), vec![outlet])
}
