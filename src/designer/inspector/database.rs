//! The widgets for a node's connection, table and SQL.

use egui::{CollapsingHeader, Id, TextEdit, Ui, WidgetType};
use serde_json::Value as Json;

use super::connections::{self, Wish};
use super::fields::none;
use super::form::{Form, Place};
use crate::designer::widgets::{Offer, choose, drop_down, named};

/// No connection can be called so.
const NEW: &str = "\0new";

fn picker(ui: &mut Ui, current: &str, place: Place, hint: &str) -> egui::Response {
    drop_down(ui, place.name, Some(current).filter(|current| !current.is_empty()), place.placeholder.unwrap_or(hint))
}

impl Form<'_> {
    /// A choice among the package's, with the chosen one's settings below.
    pub(super) fn connection(&mut self, ui: &mut Ui, current: &str, place: Place) -> Option<Json> {
        let (plan, field) = (self.plan, picker(ui, current, place, "Choose or add one…"));
        let known = plan
            .connections
            .iter()
            .map(|(name, own)| Offer::new(name, own.settings["kind"].as_str().unwrap_or("sqlite")));
        let new = Offer { value: NEW.to_owned(), ..Offer::new("New connection", "") };
        let chosen = choose(&field, false, || known.chain([new]).chain(none(place, "None")).collect());
        let opens = Id::new("new connection");
        if chosen.as_deref() == Some(NEW) {
            ui.data_mut(|data| data.insert_temp(opens, true));
            self.wishes.push((connections::new_name(plan), Wish::Add(Some(self.planned.name().to_owned()))));
            return None;
        }
        if let Some(own) = plan.connections.get(current) {
            let is_new = ui.data_mut(|data| data.remove_temp::<bool>(opens));
            let header = CollapsingHeader::new("Its settings and tables")
                .id_salt("connection")
                .default_open(!own.problems.is_empty());
            let shown = header
                .open(is_new)
                .show_unindented(ui, |ui| connections::card(ui, plan, &self.worker.browser, current));
            self.wishes.extend(shown.body_returned.into_iter().flatten().map(|wish| (current.to_owned(), wish)));
        }
        chosen.map(Json::from)
    }

    pub(super) fn table(&self, ui: &mut Ui, current: &str, place: Place) -> Option<Json> {
        let tables = self.worker.browser.tables(self.plan, self.planned).iter().map(|name| Offer::new(name, ""));
        let field = picker(ui, current, place, "Choose one, or type a new name…");
        choose(&field, true, || tables.chain(none(place, "None")).collect()).map(Json::from)
    }

    pub(super) fn table_column(&self, ui: &mut Ui, current: &str, place: Place) -> Option<Json> {
        let own = self.worker.browser.columns(self.plan, self.planned);
        let columns = own.into_iter().flat_map(|schema| schema.fields()).map(Offer::column);
        choose(&picker(ui, current, place, "Choose or type…"), true, || columns.chain(none(place, "None")).collect())
            .map(Json::from)
    }

    /// Returns whether the text changed.
    pub(super) fn sql(&mut self, ui: &mut Ui, id: Id, text: &mut String, place: Place) -> bool {
        let field = TextEdit::multiline(text).id(id).code_editor().lock_focus(false).desired_width(f32::INFINITY);
        let field =
            field.desired_rows(if place.optional { 2 } else { 5 }).hint_text(place.placeholder.unwrap_or_default());
        self.typed(&named(ui.add(field.margin(6)), WidgetType::TextEdit, place.name))
    }
}
