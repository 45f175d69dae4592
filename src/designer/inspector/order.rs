//! A node's `after` lists, with their conditions.

use egui::Ui;
use serde_json::{Value as Json, json};

use super::form::{Form, Place};
use crate::designer::theme::icon;
use crate::designer::widgets::{self, Offer, cell, choose, drop_down, icon_button, link_button};
use crate::nodes::{ColumnsOf, Common, Group, Property};
use crate::package::ORDERING;

const ENDINGS: [[&str; 2]; 3] = [["success", "succeeds"], ["failure", "fails"], ["completion", "ends either way"]];

impl Form<'_> {
    /// The Basic editor has the lists that are set, and `after` where the order is half of the work.
    pub fn basic_order(&mut self, ui: &mut Ui) {
        let is_step = self.planned.database().is_some()
            || self.planned.nest().is_some()
            || self.planned.reach().is_some() && self.planned.wires.is_empty()
            || self.planned.kind.is_some_and(|kind| kind.group == Group::Tasks);
        for list in Common::properties().iter().filter(|property| ORDERING.contains(&&*property.name)) {
            if self.planned.node.properties.contains_key(&list.name) || is_step && list.name == ORDERING[0] {
                self.order(ui, list);
            }
        }
    }

    pub fn order(&mut self, ui: &mut Ui, list: &Property) {
        let title = if list.name == ORDERING[0] { "After" } else { "After any" };
        let stored = self.planned.node.properties.get(&list.name).and_then(Json::as_array).cloned().unwrap_or_default();
        self.title(ui, &list.title, &list.help);
        let frame = widgets::box_frame(ui);
        let each = stored.iter().enumerate().map(|(at, entry)| {
            frame.show(ui, |ui| self.precedence(ui, entry, &format!("{}[{at}]", list.name), title)).inner
        });
        let mut entries: Vec<Json> = each.flatten().collect();
        let names = self.planned.node.names_in(&list.name);
        let offers = || {
            self.possible_sources()
                .filter(|other| !names.contains(&other.name()))
                .map(|other| Offer::new(other.name(), &other.node.kind))
                .collect()
        };
        entries.extend(
            choose(&link_button(ui, icon::PLUS, "Add", &format!("Add to {title}")), false, offers).map(Json::from),
        );
        if entries != stored {
            self.set(&list.name, (!entries.is_empty()).then(|| entries.into()));
        }
        let loose = self.problems_in(&list.name).filter(|problem| problem.property.as_ref() == Some(&list.name));
        loose.for_each(|problem| widgets::message(ui, problem));
    }

    /// Returns the entry as it is to be, unless it is removed.
    fn precedence(&mut self, ui: &mut Ui, stored: &Json, path: &str, title: &str) -> Option<Json> {
        let old = if stored.is_object() { stored.clone() } else { json!({ "node": stored }) };
        let (mut new, name) = (old.as_object()?.clone(), old["node"].as_str().unwrap_or_default());
        let width = ui.available_width() - 70.0;
        let is_removed = ui.horizontal(|ui| {
            cell(ui, width * 0.5, |ui| {
                ui.add_space(4.0);
                ui.add(egui::Label::new(name).truncate())
            });
            let current = ENDINGS.iter().find(|[on, _]| old["on"] == *on).unwrap_or(&ENDINGS[0])[1];
            let field = cell(ui, width * 0.5, |ui| drop_down(ui, &format!("How {name} must end"), Some(current), ""));
            match choose(&field, false, || ENDINGS.map(|[on, words]| Offer::of(on.to_owned(), words, "")).into()) {
                Some(on) if on == ENDINGS[0][0] => drop(new.shift_remove("on")),
                Some(on) => drop(new.insert("on".to_owned(), on.into())),
                None => {}
            }
            if widgets::icon_switch(ui, icon::FUNCTION, &format!("A condition after {name}"), old.get("when").is_some())
                .clicked()
                && new.shift_remove("when").is_none()
            {
                new.insert("when".to_owned(), "".into());
            }
            icon_button(ui, icon::X, &format!("Remove {name} from {title}")).clicked()
        });
        if let Some(Json::String(text)) = new.get_mut("when") {
            let (path, name) = (format!("{path}.when"), format!("Condition after {name}"));
            let place = Place { placeholder: Some("Only if, such as @rows > 0"), ..Place::required(&path, &name) };
            self.expression(ui, text, place, ColumnsOf::Nothing);
        }
        self.problems_in(path).for_each(|problem| widgets::message(ui, problem));
        (!is_removed.inner).then(|| match Json::from(new) {
            new if new == old => stored.clone(),
            Json::Object(new) if new.len() == 1 => name.into(),
            new => new,
        })
    }
}
