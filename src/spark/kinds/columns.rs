//! The kinds that choose, copy, compute and convert columns.

use super::keys::{Order, group_keys, partition};
use super::macros::{Macros, Written};
use crate::diagnostic::Diagnostic;
use crate::expression::functions;
use crate::expression::syntax::Form;
use crate::expression::window::Frame;
use crate::nodes::MAIN;
use crate::spark::Translated;
use crate::spark::expression::{Spelling, Value, Window, date_pattern};
use crate::spark::node::{Columns, Node, Outlet};
use crate::spark::settings::{Handling, Settings};
use crate::spark::spelling::column;
use crate::values::Type;

pub fn select(node: &mut Node) -> Translated<()> {
    let (input, settings, mut columns) = (node.input("input")?, &node.settings, Columns::default());
    let (mut kept, dropped) = (settings.columns("keep", &input.schema)?, settings.columns("drop", &input.schema)?);
    if kept.is_empty() {
        kept.extend(input.schema.fields());
    }
    for field in kept.into_iter().filter(|field| !dropped.contains(field)) {
        columns.set(settings.entry("rename", &field.name).unwrap_or(&field.name), field.kind, column(&field.name));
    }
    node.finish(node.translator(&input), Columns::default(), vec![Outlet::new(MAIN, columns)])
}

pub fn copy(node: &mut Node) -> Translated<()> {
    let input = node.input("input")?;
    let mut columns = Columns::of(&input.schema);
    for own in node.settings.records("columns") {
        let field = own.column("column", &input.schema)?;
        columns.add(own.maybe("name").unwrap_or(&format!("Copy of {}", field.name)), field.kind, column(&field.name));
    }
    node.finish(node.translator(&input), Columns::default(), vec![Outlet::new(MAIN, columns)])
}

fn named_type(own: &Settings) -> Translated<Option<Type>> {
    own.maybe("type").map(Type::parse).transpose().map_err(|why| Diagnostic::error(why).at(own.path("type")))
}

pub fn derive(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let (mut translator, mut columns, entries) =
        (node.translator(&input), Columns::of(&input.schema), settings.records("columns"));
    let macros = Macros::of(node, &input.schema)?;
    let written = entries.iter().map(|own| macros.written_out(node, own)).collect::<Translated<Vec<_>>>()?;
    let forms_from =
        |at: usize| written[at..].iter().flatten().flat_map(|own| own.syntax.walk()).map(|part| &part.form);
    let looks_around = |name: &str| {
        let groups = functions::GROUPS.iter().filter(|group| group.sight == functions::Sight::OtherRows);
        groups.flat_map(functions::Group::functions).any(|function| function.names().any(|own| own == name))
    };
    node.is_costly = forms_from(0).any(|form| matches!(form, Form::Call(name, _) if looks_around(name)));
    translator.window = Some(Window {
        partition: partition(group_keys(&settings, "partition_by", &input.schema)?.into_iter().map(|(_, key)| key)),
        order: Order::new(&settings, "order_by", &input.schema, false)?.clauses(),
        frame: Frame { start: settings.number("frame_start"), end: settings.number("frame_end") },
        is_used: node.is_costly,
        faults: Vec::new(),
    });
    for (at, own) in entries.iter().enumerate() {
        let (located, mut values) = (|refusal: Diagnostic| refusal.at(own.path("expression")), Vec::new());
        for Written { name, expression, .. } in &written[at] {
            let replaced =
                input.schema.get(name).map(|old| old.kind).filter(|old| translator.is_ssis() && *old != Type::Empty);
            let mut value = translator.expression(expression).map_err(located)?;
            if let Some(kind) = named_type(own)?.or(replaced) {
                value = translator.cast(value, kind).map_err(located)?;
            }
            values.push((name, translator.judged(value, Some(name), own.handling(settings.handling(Handling::FAIL)))));
        }
        // The columns of one entry do not see each other.
        for (name, value) in values {
            let is_read = forms_from(at + 1)
                .any(|form| matches!(form, Form::Column { name: read, source } if read == name || source.is_some()));
            let sql = if is_read && !translator.is_ssis() { translator.define(name, &value) } else { value.sql };
            columns.set(name, value.kind, sql);
        }
    }
    node.finish(translator, Columns::of(&input.schema), vec![Outlet::new(MAIN, columns)])
}

pub fn convert(node: &mut Node) -> Translated<()> {
    let (input, settings) = (node.input("input")?, node.settings.clone());
    let (mut translator, mut columns) = (node.translator(&input), Columns::of(&input.schema));
    for own in settings.records("columns") {
        let field = own
            .only("column type name format decimal_mark date_order exact on_error on_truncation")?
            .column("column", &input.schema)?;
        let (kind, located) =
            (named_type(&own)?.unwrap_or(field.kind), |refusal: Diagnostic| refusal.at(own.path("type")));
        let setting = |name: &str, in_ssis: &str| {
            own.maybe(name).or(settings.maybe(name)).or(translator.is_ssis().then_some(in_ssis)).map(str::to_owned)
        };
        let format = own.maybe("format").map(|written| match field.kind.is_temporal() || kind.is_temporal() {
            true => Ok([
                date_pattern(written, written.contains(|sign: char| sign.is_ascii_lowercase()))?,
                written.to_owned(),
            ]),
            false => Err(own.refusal("format", "a format for a number")),
        });
        let format = format.transpose().map_err(|refusal| refusal.at(own.path("format")))?;
        let spelling =
            Spelling { date_order: setting("date_order", "mdy"), decimal_mark: setting("decimal_mark", "."), format };
        let value = translator
            .conversion(Value::of_column(field), kind, &spelling, own.flag("exact"), &field.name)
            .map_err(located)?;
        let name = match own.maybe("name").filter(|name| !name.is_empty() && *name != field.name) {
            Some(name) => columns.add(name, kind, String::new()),
            None => field.name.clone(),
        };
        let value = translator.judged(value, Some(&name), own.handling(settings.handling(Handling::FAIL)));
        columns.set(&name, kind, value.sql);
    }
    node.finish(translator, Columns::of(&input.schema), vec![Outlet::new(MAIN, columns)])
}
