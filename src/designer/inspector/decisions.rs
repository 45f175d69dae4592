//! Decision tables as grids: a row for each rule, and a column for each that the rules test.

use egui::{Id, RichText, ScrollArea, Ui, vec2};
use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::fields::{literal, shown};
use super::form::{Form, Place};
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, Offer, cell, choose, hinted_draft_field, icon_button, link_button, small_button};
use crate::nodes::{ColumnsOf, Shape};
use crate::spelling::free_name;

const NARROWEST: f32 = 76.0;
const BUTTONS: f32 = 52.0;
/// What keeps a column in a table whose rules do not test it yet.
const ANY: &str = "-";

/// Sets a record's entry, or takes it out for empty text.
fn put(record: &mut Json, name: &str, value: Json) {
    match record.as_object_mut() {
        Some(record) if value == "" => drop(record.shift_remove(name)),
        Some(record) => drop(record.insert(name.to_owned(), value)),
        None => *record = json!({ name: value }),
    }
}

/// One table's rules while they are edited.
struct Grid {
    id: Id,
    name: String,
    rules: Vec<Json>,
    columns: IndexSet<String>,
    has_conditions: bool,
    width: f32,
}

impl Grid {
    fn field(&self, ui: &mut Ui, name: String, text: &str, hint: &str) -> Option<String> {
        cell(ui, self.width, |ui| {
            hinted_draft_field(ui, self.id.with(&name), &format!("{}: {name}", self.name), text, hint)
        })
    }

    fn headings(&mut self, ui: &mut Ui, result: &str) {
        let heading = |ui: &mut Ui, text: &str| {
            drop(ui.add(egui::Label::new(RichText::new(text).font(theme::bold(12.0))).truncate()))
        };
        self.columns.retain(|column| {
            let with_button = |ui: &mut Ui| {
                let is_kept =
                    !small_button(ui, icon::X, &format!("{}: remove the column {column}", self.name)).clicked();
                heading(ui, column);
                is_kept
            };
            cell(ui, self.width, |ui| ui.horizontal(with_button).inner)
        });
        let last = [(self.has_conditions, "and".to_owned()), (true, format!("{} {result}", icon::ARROW_RIGHT))];
        last.iter()
            .filter(|own| own.0)
            .for_each(|(_, text)| cell(ui, self.width, |ui| drop(ui.horizontal(|ui| heading(ui, text)))));
    }

    fn rule(&mut self, ui: &mut Ui, at: usize) {
        let mut rule = self.rules[at].clone();
        for column in &self.columns {
            let text = Some(shown(&rule["when"][column])).filter(|text| text != ANY).unwrap_or_default();
            if let Some(typed) = self.field(ui, format!("rule {}, {column}", at + 1), &text, "Any") {
                let mut when = rule["when"].clone();
                put(&mut when, column, literal(if typed.trim().is_empty() { ANY.to_owned() } else { typed }));
                put(&mut rule, "when", when);
            }
        }
        if self.has_conditions
            && let Some(typed) = self.field(ui, format!("rule {}, condition", at + 1), &shown(&rule["condition"]), "")
        {
            put(&mut rule, "condition", typed.into());
        }
        let result = rule["formula"].as_str().map_or_else(|| shown(&rule["then"]), |formula| format!("={formula}"));
        if let Some(typed) = self.field(ui, format!("rule {}, result", at + 1), &result, "NULL") {
            let formula = typed.trim().strip_prefix('=').map(str::trim);
            put(&mut rule, "then", if formula.is_some() { "".into() } else { literal(typed.clone()) });
            put(&mut rule, "formula", formula.unwrap_or_default().into());
        }
        self.rules[at] = rule;
    }

    fn show(&mut self, ui: &mut Ui, table: &mut Json) {
        let (mut raised, mut removed) = (None, None);
        ui.spacing_mut().item_spacing = vec2(2.0, 2.0);
        ui.horizontal_top(|ui| self.headings(ui, &shown(&table["name"])));
        for at in 0..self.rules.len() {
            ui.horizontal_top(|ui| {
                self.rule(ui, at);
                ui.spacing_mut().item_spacing.x = 0.0;
                let raise = ui.add_enabled_ui(at > 0, |ui| {
                    icon_button(ui, icon::ARROW_UP, &format!("{}: move up rule {}", self.name, at + 1))
                });
                raised = raised.or(raise.inner.clicked().then_some(at));
                removed = removed.or(icon_button(ui, icon::X, &format!("{}: remove rule {}", self.name, at + 1))
                    .clicked()
                    .then_some(at));
            });
        }
        ui.horizontal(|ui| {
            let tests = self.columns.len() + usize::from(self.has_conditions);
            (tests > 0).then(|| {
                cell(ui, tests as f32 * (self.width + 2.0) - 2.0, |ui| ui.horizontal(|ui| ui.weak("Otherwise")))
            });
            self.field(ui, "otherwise".to_owned(), &shown(&table["otherwise"]), "NULL")
                .into_iter()
                .for_each(|typed| put(table, "otherwise", literal(typed)));
        });
        raised.into_iter().for_each(|at| self.rules.swap(at - 1, at));
        removed.into_iter().for_each(|at| _ = self.rules.remove(at));
    }

    /// Each rule gets the columns in their order, so that moving a rule moves no column.
    fn aligned(&self) -> Json {
        let align = |rule: &Json| {
            let cell = |column: &String| (column.clone(), rule["when"].get(column).cloned().unwrap_or(ANY.into()));
            let mut own = if self.columns.is_empty() {
                json!({})
            } else {
                json!({ "when": Json::from_iter(self.columns.iter().map(cell)) })
            };
            rule.as_object()
                .into_iter()
                .flatten()
                .filter(|(name, _)| *name != "when")
                .for_each(|(name, value)| own[name] = value.clone());
            own
        };
        self.rules.iter().map(align).collect()
    }
}

impl Form<'_> {
    /// `earlier` are the results of the tables before it.
    fn decision_grid(&self, ui: &mut Ui, table: &mut Json, earlier: &[String], place: Place) {
        let rules = table["rules"].as_array().cloned().unwrap_or_default();
        let columns: IndexSet<String> =
            rules.iter().filter_map(|rule| rule["when"].as_object()).flat_map(|when| when.keys().cloned()).collect();
        let has_conditions = rules.iter().any(|rule| rule.get("condition").is_some());
        let width = ((ui.available_width() - BUTTONS) / (columns.len() + 1 + usize::from(has_conditions)) as f32 - 2.0)
            .max(NARROWEST);
        let id = Id::new((self.planned.name(), place.path));
        let mut grid = Grid {
            id,
            name: place.name.to_owned(),
            rules: rules.clone(),
            columns: columns.clone(),
            has_conditions,
            width,
        };
        ScrollArea::horizontal().id_salt(id).show(ui, |ui| grid.show(ui, table));
        ui.horizontal(|ui| {
            let offers = || {
                let taken: Vec<&str> = columns.iter().map(String::as_str).collect();
                let results = earlier
                    .iter()
                    .filter(|name| !columns.contains(*name))
                    .map(|name| Offer::new(name, "a result above"));
                self.column_offers(ColumnsOf::FirstInput, &taken).into_iter().chain(results).collect()
            };
            grid.columns.extend(choose(
                &link_button(ui, icon::PLUS, "Column to test", &format!("{}: add a column", place.name)),
                false,
                offers,
            ));
            if link_button(ui, icon::PLUS, "Rule", &format!("{}: add a rule", place.name)).clicked()
                || grid.rules.is_empty() && grid.columns.len() > columns.len()
            {
                grid.rules.push(json!({}));
                grid.columns.first().into_iter().for_each(|column| {
                    widgets::focus_soon(ui.ctx(), id.with(format!("rule {}, {column}", grid.rules.len())))
                });
            }
        });
        if grid.rules != rules || grid.columns != columns {
            put(table, "rules", grid.aligned());
        }
    }

    /// Returns whether they changed.
    pub fn decision_tables(&mut self, ui: &mut Ui, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let (old, mut earlier) = (value.as_array().cloned().unwrap_or_default(), Vec::new());
        let others = shape.properties().iter().filter(|property| !["rules", "otherwise"].contains(&&*property.name));
        let (others, mut tables) =
            (Shape::Record { properties: others.cloned().collect(), shorthand: Vec::new() }, Vec::new());
        for (at, mut table) in old.iter().cloned().enumerate() {
            let (path, name) = (format!("{}[{at}]", place.path), format!("Table {}", at + 1));
            widgets::box_frame(ui).show(ui, |ui| {
                let heading = ui.horizontal_top(|ui| {
                    cell(ui, ui.available_width() - 32.0, |ui| {
                        self.record(ui, &others, &mut table, Place::required(&path, &name))
                    });
                    icon_button(ui, icon::TRASH, &format!("Remove {name}")).clicked()
                });
                self.decision_grid(ui, &mut table, &earlier, Place::required(&path, &name));
                self.problems_in(&path).for_each(|problem| widgets::message(ui, problem));
                earlier.push(shown(&table["name"]));
                tables.extend((!heading.inner).then_some(table));
            });
        }
        if link_button(ui, icon::PLUS, "Table", "Add a decision table").clicked() {
            tables.push(json!({ "name": free_name("result", |name| earlier.iter().any(|own| own == name)) }));
        }
        widgets::hint(
            ui,
            "A test is a value, `a, b`, `> 100`, `10..20`, `SW*`, `blank`, `not a` or `in [dictionary column]`. A result that starts with `=` is a formula.",
        );
        *value = tables.into();
        value.as_array() != Some(&old)
    }
}
