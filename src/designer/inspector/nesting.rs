//! What the editor of a mapplet, a group or a loop has beyond its settings.

use egui::Ui;
use serde_json::{Value as Json, json};

use super::fields::shown;
use super::form::{Form, Place};
use crate::designer::commands::Command;
use crate::designer::theme::icon;
use crate::designer::widgets;
use crate::nodes::ColumnsOf;
use crate::values::format::counted;

impl Form<'_> {
    pub fn way_in(&mut self, ui: &mut Ui) {
        let Some(body) = self.planned.body.as_ref().filter(|_| self.planned.nest().is_some()) else { return };
        ui.horizontal(|ui| {
            let is_clicked = widgets::primary_button(ui, icon::ARROW_SQUARE_IN, Command::StepIn.label()).clicked();
            self.commands.extend(is_clicked.then_some(Command::StepIn));
            widgets::hint(ui, &counted(body.nodes.len() as u64, "node"));
        });
    }

    /// A field for each parameter of the package that the node uses. Returns whether one changed.
    pub fn arguments(&mut self, ui: &mut Ui, value: &mut Json, place: Place) -> bool {
        let parameters = self.planned.body.iter().flat_map(|body| &body.parameters);
        let mut all: indexmap::IndexMap<String, String> =
            parameters.map(|own| (own.name.clone(), format!("Its default: {}", own.text))).collect();
        for name in value.as_object().into_iter().flat_map(|given| given.keys()) {
            all.entry(name.clone()).or_default();
        }
        all.is_empty().then(|| widgets::hint(ui, "It has none."));
        let mut changed = false;
        for (name, hint) in &all {
            let (path, label) = (format!("{}.{name}", place.path), format!("Value for {name}"));
            let mut text = value.get(name).map(shown).unwrap_or_default();
            ui.monospace(format!("@{name} ="));
            if self.expression(
                ui,
                &mut text,
                Place { placeholder: Some(hint), ..Place::required(&path, &label) },
                ColumnsOf::Nothing,
            ) {
                let mut given = value.as_object().cloned().unwrap_or_default();
                if text.is_empty() {
                    given.shift_remove(name)
                } else {
                    given.insert(name.clone(), text.into())
                };
                (*value, changed) = (json!(given), true);
            }
        }
        changed
    }
}
