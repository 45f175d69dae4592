//! A Structure Parser's model: the button that proposes one from the lines of the preview, and its patterns.

use egui::{Align, Id, Layout, TextEdit, Ui, WidgetType};
use serde_json::Value as Json;

use super::form::{Form, Place};
use crate::designer::theme::icon;
use crate::designer::widgets;
use crate::nodes::Shape;
use crate::nodes::support::structure::{Model, SAMPLE_LINES, propose};

impl Form<'_> {
    /// With no model, the last column of the preview has the lines as they are.
    fn proposal(&self) -> Option<serde_json::Map<String, Json>> {
        let table = self.preview?.table.head(SAMPLE_LINES);
        let lines = table.values(table.schema.fields().last()?).ok()?;
        propose(lines.texts().ok()?.iter().flatten())
    }

    fn replace_model(&mut self, settings: &serde_json::Map<String, Json>) {
        for property in Shape::of_settings::<Model>().properties() {
            self.set(&property.name, settings.get(&property.name).cloned());
        }
    }

    pub fn pattern(&mut self, ui: &mut Ui, id: Id, mut text: String, place: Place) -> Option<Json> {
        let field = TextEdit::multiline(&mut text).id(id).code_editor().lock_focus(false).return_key(None);
        let response =
            ui.add(field.desired_rows(2).desired_width(ui.available_width()).hint_text("%{IP:ip} %{INT:ms}"));
        self.typed(&widgets::named(response, WidgetType::TextEdit, place.name)).then(|| text.into())
    }

    pub fn detect(&mut self, ui: &mut Ui, has_model: bool) {
        if has_model {
            // Away from where Detect was, which a double click would hit.
            let link =
                |ui: &mut Ui| widgets::link_button(ui, icon::ARROW_COUNTER_CLOCKWISE, "Start again", "Start again");
            let button = ui.with_layout(Layout::right_to_left(Align::Min), link).inner;
            if button.on_hover_text("Removes the model, and shows the lines as they are.").clicked() {
                self.replace_model(&serde_json::Map::new());
            }
            return;
        }
        let has_lines = !self.worker.is_behind && self.preview.is_some_and(|preview| preview.table.height() > 0);
        let button = ui.add_enabled_ui(has_lines, |ui| widgets::primary_button(ui, icon::MAGIC_WAND, "Detect")).inner;
        widgets::hint(ui, "Proposes a model from the first lines of the preview. You can then edit it.");
        if let Some(settings) = button.clicked().then(|| self.proposal()).flatten() {
            self.replace_model(&settings);
        }
    }
}
