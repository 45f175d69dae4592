//! What a value or a header offers: steps to add, and changes to the view.

use egui::Ui;
use serde_json::json;

use super::actions::{Action, in_place};
use super::grid::Place;
use crate::designer::bidi::visual;
use crate::designer::commands::Command;
use crate::designer::gestures::Step;
use crate::designer::rules::{Rule, Test};
use crate::designer::widgets;
use crate::designer::workspace::Workspace;
use crate::expression::spell_column;
use crate::nodes::Extent;
use crate::nodes::support::settings::SEPARATORS;
use crate::values::format::{Cells, one_line};
use crate::values::{Field, Type};

type Items = Vec<(String, Action)>;

/// Parts of a menu, each with the title of its submenu if it is one.
pub fn actions(workspace: &Workspace, place: Place) -> Vec<(&'static str, Items)> {
    let Some((rows, (field, cells))) = workspace.rows().and_then(|rows| Some((rows, rows.columns.get(place.column)?)))
    else {
        return Vec::new();
    };
    let (name, height) = (field.name.as_str(), rows.shown().table.height());
    let item = |label: &str, action| (label.to_owned(), action);
    let insert = |label: &str, name, kind, settings| item(label, Action::Step(Step::Insert(name, kind, settings)));
    let sort = |label, descending| item(label, Action::Sort { column: name.to_owned(), descending });
    let texts: Vec<String> = (0..height.min(Extent::SAMPLE_ROWS)).filter_map(|row| cells.text(row)).collect();
    let usual = if field.kind.is_text() { Test::Contains } else { Test::AtLeast };
    let count = json!({ "group_by": [name], "columns": [{ "operation": "count_all", "name": "rows" }] });
    let mut parts = place.row.filter(|row| *row < height).map(|row| for_value(field, cells, row)).unwrap_or_default();
    parts.extend([
        (
            "",
            vec![
                item("Rename…", Action::rename(name)),
                insert("Remove the column", "select", "select", json!({ "drop": [name] })),
            ],
        ),
        ("Change type to", conversions(field, &texts)),
        ("Clean:", cleanings(field)),
        ("Split at", if field.kind.is_text() { splits(name, &texts) } else { Vec::new() }),
        ("", vec![item("Group by it", Action::Step(Step::Branch("aggregate", "aggregate", count)))]),
        ("Sum it by", if field.kind.is_number() { sums(field, &rows.columns) } else { Vec::new() }),
        (
            "",
            vec![
                sort("Sort the view ascending", false),
                sort("Sort the view descending", true),
                item("Filter the view…", Action::Filter(Rule::new(name, usual, "").fitted(field.kind))),
                item("Profile", Action::Profile(place.column)),
                item("Show lineage", Action::Lineage(Some(place.column))),
            ],
        ),
    ]);
    parts.retain(|(_, items)| !items.is_empty());
    parts
}

fn for_value(field: &Field, cells: &Cells, row: usize) -> Vec<(&'static str, Items)> {
    let (value, shown) = (cells.text(row), one_line(&cells.describe(row), 28));
    let [is, is_not] = match value {
        Some(_) => [Test::Is, Test::IsNot],
        None if field.kind.is_text() => [Test::IsNull, Test::IsNotNull],
        None => [Test::IsEmpty, Test::IsFilled],
    };
    let rule = |test| Rule::new(&field.name, test, value.as_deref().unwrap_or_default());
    let mut steps = vec![
        (format!("Keep only {shown}"), Action::Step(Step::Keep(rule(is)))),
        (format!("Exclude {shown}"), Action::Step(Step::Keep(rule(is_not)))),
        (format!("Replace {shown} with…"), Action::replace(rule(is), &shown)),
        (format!("View only {shown}"), Action::Filter(rule(is))),
        (format!("Pause on {shown}"), Action::Pause(rule(is))),
    ];
    steps.retain(|_| !matches!(field.kind, Type::Binary { .. }));
    steps.push(("Copy the value".to_owned(), Action::CopyValue(value.unwrap_or_default())));
    vec![("", steps)]
}

fn conversions(field: &Field, texts: &[String]) -> Items {
    // Three digits after a comma are more likely thousands. If they are places, the node says that it rounds.
    let places = |text: &String| {
        let (whole, rest) = text.split_at(text.rfind(['.', ','])?);
        let places = rest[1..].chars().take_while(char::is_ascii_digit).count();
        Some(places).filter(|places| *places != 3 || rest.starts_with('.') || whole.contains('.') || whole == "0")
    };
    let places = texts.iter().filter_map(places).max().unwrap_or(0).clamp(2, 10);
    let decimal = format!("decimal({},{places})", 16 + places);
    let is_possible = |kind: &&str| {
        Type::parse(kind).is_ok_and(|to| to != field.kind && crate::values::convert::allowed(field.kind, to))
    };
    let each =
        ["text", "integer", &decimal, "float", "date", "datetime", "time", "boolean"].into_iter().filter(is_possible);
    let convert = |kind| {
        Step::Insert("convert", "data_conversion", json!({ "columns": [{ "column": field.name, "type": kind }] }))
    };
    each.map(|kind| (kind.to_owned(), Action::Step(convert(kind)))).collect()
}

fn cleanings(field: &Field) -> Items {
    let name = &field.name;
    let calls = [
        ("remove stray spaces", "CLEAN(#)"),
        ("UPPER CASE", "UPPER(CLEAN(#))"),
        ("lower case", "LOWER(CLEAN(#))"),
        ("Capital Letters", "INITCAP(CLEAN(#))"),
    ];
    let calls = calls
        .into_iter()
        .filter(|_| field.kind.is_text())
        .map(|(label, call)| (label, Action::Step(in_place(name, call.replace('#', &spell_column(name))))));
    let others = [
        ("replace empty values with…", Action::replace(Rule::new(name, Test::IsEmpty, ""), "empty values")),
        (
            "fill empty values from above",
            Action::Step(Step::Insert("fill_down", "fill_down", json!({ "columns": [name], "blanks": true }))),
        ),
        ("remove rows where it is empty", Action::Step(Step::Keep(Rule::new(name, Test::IsFilled, "")))),
        (
            "remove rows that repeat it",
            Action::Step(Step::Insert("distinct", "distinct", json!({ "columns": [name] }))),
        ),
        ("remove identical rows", Action::Step(Step::Insert("distinct", "distinct", json!({})))),
    ];
    calls.chain(others).map(|(label, action)| (label.to_owned(), action)).collect()
}

/// The separators that the values have, the most usual first.
fn splits(column: &str, texts: &[String]) -> Items {
    const MOST_PARTS: usize = 12;
    let known = SEPARATORS.into_iter().chain([
        ["-", "Hyphen"],
        ["/", "Slash"],
        ["_", "Underscore"],
        [":", "Colon"],
        ["@", "At sign"],
    ]);
    let mut found: Vec<_> = known
        .map(|[separator, label]| {
            let parts = texts.iter().map(|text| text.split(&separator.replace("\\t", "\t")).count());
            (
                parts.clone().filter(|parts| *parts > 1).count(),
                parts.max().unwrap_or(0).clamp(2, MOST_PARTS),
                separator,
                label,
            )
        })
        .collect();
    found.sort_by_key(|(rows, ..)| std::cmp::Reverse(*rows));
    let split = |(_, parts, separator, label): (usize, usize, &str, &str)| {
        let names: Vec<String> = (1..=parts).map(|number| format!("{column}_{number}")).collect();
        let mut settings = json!({ "column": column, "separator": separator, "names": names });
        settings
            .as_object_mut()
            .into_iter()
            .for_each(|all| all.retain(|name, value| !(name == "separator" && value == ",")));
        (label.to_lowercase(), Action::Step(Step::Insert("split", "split_column", settings)))
    };
    found
        .into_iter()
        .enumerate()
        .filter(|(at, (rows, ..))| *at == 0 || *rows > 0)
        .map(|(_, each)| split(each))
        .collect()
}

fn sums(field: &Field, columns: &[(Field, Cells)]) -> Items {
    let sum = |(by, _): &(Field, Cells)| {
        let settings = json!({ "group_by": [by.name], "columns": [{ "operation": "sum", "column": field.name }] });
        (by.name.clone(), Action::Step(Step::Branch("aggregate", "aggregate", settings)))
    };
    columns.iter().filter(|(by, _)| by.name != field.name).take(20).map(sum).collect()
}

pub fn menu(ui: &mut Ui, workspace: &Workspace, place: Place, commands: &mut Vec<Command>) {
    let mut list = |ui: &mut Ui, items: Items| {
        ui.spacing_mut().item_spacing.y = 2.0;
        commands.extend(
            items
                .into_iter()
                .filter(|(label, _)| ui.button(visual(label)).clicked())
                .map(|(_, action)| Command::OnRows(action)),
        );
    };
    widgets::start_menu(ui);
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    for (at, (title, items)) in actions(workspace, place).into_iter().enumerate() {
        if title.is_empty() && at > 0 && items.len() > 1 {
            ui.separator();
        }
        if title.is_empty() {
            list(ui, items)
        } else {
            drop(ui.menu_button(title.trim_end_matches(':'), |ui| list(ui, items)))
        }
    }
}
