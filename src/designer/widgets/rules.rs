//! Rows of column, test and value.

use egui::{Id, Ui};

use super::{Offer, cell, choose, drop_down, hinted_draft_field, icon_button, link_button};
use crate::designer::rules::{Rule, Rules, Test};
use crate::designer::theme::icon;
use crate::values::{Schema, Type};

pub fn value_id(id: Id, at: usize) -> Id {
    id.with((at, "value"))
}

/// `name` starts the names of its widgets. Returns whether the rules changed.
pub fn edit(ui: &mut Ui, id: Id, name: &str, rules: &mut Rules, schema: &Schema, can_add: bool) -> bool {
    let (before, mut at) = (rules.clone(), 0);
    let kind_of = |column: &str| schema.get(column).map_or(Type::Empty, |field| field.kind);
    let columns = || schema.fields().map(Offer::column).collect();
    ui.spacing_mut().item_spacing.x = 4.0;
    rules.rules.retain_mut(|rule| {
        let (name, value, width) = (format!("{name} {}", at + 1), value_id(id, at), ui.available_width() - 40.0);
        at += 1;
        let row = |ui: &mut Ui| {
            let field = cell(ui, width * 0.34, |ui| drop_down(ui, &format!("{name}: Column"), Some(&rule.column), ""));
            if let Some(column) = choose(&field, false, columns) {
                *rule = Rule { column: column.clone(), ..rule.clone() }.fitted(kind_of(&column));
            }
            let tests = || Test::all_for(kind_of(&rule.column));
            let field =
                cell(ui, width * 0.33, |ui| drop_down(ui, &format!("{name}: Test"), Some(rule.test.name()), ""));
            let chosen = choose(&field, false, || tests().map(|test| Offer::new(test.name(), "")).collect());
            if let Some(test) = tests().find(|test| Some(test.name()) == chosen.as_deref()) {
                *rule = Rule { test, ..rule.clone() }.fitted(kind_of(&rule.column));
                if test.takes_value() {
                    super::focus_soon(ui.ctx(), value);
                }
            }
            let typed = |ui: &mut Ui| {
                rule.test
                    .takes_value()
                    .then(|| hinted_draft_field(ui, value, &format!("{name}: Value"), &rule.value, "Value"))?
            };
            cell(ui, width * 0.33, typed).into_iter().for_each(|text| rule.value = text);
            !icon_button(ui, icon::X, &format!("Remove {name}")).clicked()
        };
        ui.horizontal_top(row).inner
    });
    if can_add || rules.rules.len() > 1 {
        ui.horizontal(|ui| {
            let opener = link_button(ui, icon::PLUS, "Add a rule", &format!("Add a {}", name.to_lowercase()));
            if let Some(column) = choose(&opener, false, columns) {
                rules.rules.push(Rule::new(&column, Test::IsFilled, ""));
            }
            if rules.rules.len() > 1 {
                ui.selectable_value(&mut rules.any, false, "All must hold");
                ui.selectable_value(&mut rules.any, true, "One is enough");
            }
        });
    }
    *rules != before
}
