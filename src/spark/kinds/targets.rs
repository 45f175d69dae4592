//! Files to write.

use crate::formats::csv::Writer;
use crate::formats::listing::extension_of;
use crate::formats::text::unescaped;
use crate::spark::expression::Value;
use crate::spark::node::{Columns, Node};
use crate::spark::select::{ROW, Select, item};
use crate::spark::spelling::{python, python_list, python_sql, text};
use crate::spark::{Translated, cannot};
use crate::values::Type;

fn path(node: &Node, unwritable: &[&str]) -> Translated<String> {
    let path = node.settings.text("path");
    match unwritable
        .iter()
        .find(|own| extension_of(path) == **own)
        .or(path.to_lowercase().ends_with(".gz").then_some(&"gz"))
    {
        Some(extension) => Err(node.settings.refusal("path", format!("a .{extension} file"))),
        None => Ok(format!("path={}", node.computed("path")?)),
    }
}

fn order(node: &Node) -> Option<String> {
    node.is_sorted.then(|| "is_sorted=True".to_owned())
}

pub fn write_csv(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let (mut translator, mut items) = (node.translator(&input), Vec::new());
    for field in input.schema.fields() {
        let value = Value::of_column(field);
        let shown = translator.shown(&value);
        let spelt = match settings.text("booleans").split_once('/') {
            Some((yes, no)) if field.kind == Type::Boolean && (yes, no) != ("true", "false") => {
                format!("CASE {} WHEN true THEN {} WHEN false THEN {} END", value.sql, text(yes), text(no))
            }
            _ if field.kind.is_number() && settings.text("decimal_mark") == "," => {
                format!("replace({shown}, '.', ',')")
            }
            _ => shown,
        };
        items.push(item(&spelt, &field.name));
    }
    items.push(ROW.to_owned());
    let (delimiter, null) = (unescaped(settings.text("delimiter")), settings.text("null_value"));
    let line_end = if settings.text("line_end") == "crlf" { "\r\n" } else { "\n" };
    let writer = Writer {
        delimiter: delimiter.clone(),
        line_end: line_end.to_owned(),
        null: null.to_owned(),
        ..Writer::default()
    };
    let mark = if settings.flag("byte_order_mark") { "\u{feff}" } else { "" };
    let header =
        format!("{mark}{}", if settings.flag("header") { writer.header(&input.schema) } else { String::new() });
    let unusual = [("delimiter", &*delimiter, ","), ("line_end", line_end, "\n"), ("null", null, "")];
    let unusual = unusual
        .into_iter()
        .filter(|(_, own, usual)| own != usual)
        .map(|(name, own, _)| format!("{name}={}", python(own)));
    let arguments = [
        python_sql(&translator.select.finish(&items, "")),
        path(node, &["zip"])?,
        format!("header={}", python(&header)),
    ];
    node.call("write_csv", arguments.into_iter().chain(unusual).chain(order(node)));
    Ok(())
}

pub fn write_parquet(node: &mut Node) -> Translated<()> {
    let input = node.input("input")?;
    if let Some(field) = input.schema.fields().find(|field| matches!(field.kind, Type::Time(_))) {
        return Err(cannot(format!("the type time in Parquet, which \"{}\" has", field.name)));
    }
    let items = [Columns::of(&input.schema).items(), vec![ROW.to_owned()]].concat();
    let arguments = [
        python_sql(&Select::from(&input.view).finish(&items, "")),
        path(node, &["arrow", "feather", "ipc"])?,
        format!("names={}", python_list(input.schema.names().map(python))),
    ];
    node.call("write_parquet", arguments.into_iter().chain(order(node)));
    Ok(())
}
