//! What a source has found in its files, and pinning that as settings.

use egui::{CollapsingHeader, RichText, Ui};
use serde_json::Value as Json;

use super::fields::shown;
use super::form::Form;
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, link_button};
use crate::diagnostic::Severity;
use crate::nodes::{Inspection, Property, Shape};
use crate::values::format::{counted, one_line};

const MOST_OPEN_NOTES: usize = 2;
const KEEP_ALL: &str = "keep_all_rows";

/// A value as its editor would name it.
pub fn described(property: &Property, value: &Json) -> String {
    let text = shown(value);
    let title = match &property.shape {
        Shape::Choice(choices) => choices.iter().find(|choice| choice.value == text).map(|choice| choice.title.clone()),
        Shape::Flag => Some(if *value == true { "Yes" } else { "No" }.to_owned()),
        Shape::Count => None,
        _ => property.offers.iter().find(|[own, _]| *own == text).map(|[_, name]| name.clone()),
    };
    title.unwrap_or_else(|| one_line(&text, 40))
}

impl<'a> Form<'a> {
    pub fn inspection(&self) -> Option<&'a Inspection> {
        self.worker.checked.inspections.get(self.planned.name()).map(|found| &**found)
    }

    /// What the files show for a property that is left open. The types are open until every column has one.
    pub fn detected(&self, property: &Property) -> Option<Json> {
        let (name, node) = (&property.name, &self.planned.node);
        let (_, value) = self.inspection()?.detected.iter().find(|(setting, _)| setting == name)?;
        match (value, node.properties.get(name)) {
            _ if self.planned.common.expressions.contains_key(name) || !property.counts(self.root(), self.root()) => {
                None
            }
            (Json::Object(all), Some(Json::Object(pinned))) => {
                Some(all.clone().into_iter().chain(pinned.clone()).collect())
                    .filter(|_| all.keys().any(|name| !pinned.contains_key(name)))
            }
            (_, stored) => stored.is_none().then(|| value.clone()),
        }
    }

    /// The layout in a few words, what was set aside, and one click to hold the files to that layout.
    pub fn found(&mut self, ui: &mut Ui) {
        let Some(inspection) = self.inspection() else { return };
        let properties = self.planned.kind.into_iter().flat_map(|kind| kind.properties());
        // Types are pinned by themselves, since next month's numbers may well be longer.
        let open = properties
            .filter(|property| property.name != "types")
            .filter_map(|property| Some((property, self.detected(property)?)));
        let open: Vec<(&Property, Json)> = open.collect();
        let notes = self
            .worker
            .checked
            .problems
            .iter()
            .filter(|note| note.severity == Severity::Note && note.node.as_deref() == Some(self.planned.name()));
        let notes: Vec<_> = notes.collect();
        if open.is_empty() && notes.is_empty() && inspection.files.len() < 2 {
            return;
        }
        ui.add_space(4.0);
        widgets::box_frame(ui).inner_margin(8).show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.spacing_mut().item_spacing.y = 3.0;
            ui.horizontal(|ui| {
                let place = if inspection.files.len() > 1 {
                    counted(inspection.files.len() as u64, "file")
                } else {
                    "the file".to_owned()
                };
                let names = inspection.files.iter().take(30).cloned().collect::<Vec<_>>().join("\n");
                ui.label(RichText::new(format!("Found in {place}")).font(theme::bold(12.5))).on_hover_text(names);
                // With a pinned footer, a later file that has none would lose a row of data.
                let lasting = open.iter().filter(|(property, _)| property.name != "skip_footer");
                let pin = |ui: &mut Ui| link_button(ui, icon::PUSH_PIN, "Pin all", "Pin all that was found");
                if lasting.clone().next().is_some()
                    && pin(ui)
                        .on_hover_text("Writes these into the package, so that every file is read alike.")
                        .clicked()
                {
                    lasting.for_each(|(property, value)| self.set(&property.name, Some(value.clone())));
                }
            });
            let is_usual = |value: &Json| {
                [Json::from(0), "none".into(), "\"".into(), "delimited".into(), "document".into()].contains(value)
            };
            let is_telling = |(property, value): &&(&Property, Json)| match &*property.name {
                "header" => *value == false,
                "header_rows" => *value != 1,
                _ => !is_usual(value) && *value != false && !value.is_array(),
            };
            for (property, value) in open.iter().filter(is_telling) {
                ui.horizontal_wrapped(|ui| {
                    ui.weak(&property.title);
                    ui.label(described(property, value));
                });
            }
            let show = |ui: &mut Ui| notes.iter().for_each(|note| widgets::hint(ui, &note.message));
            if notes.len() > MOST_OPEN_NOTES {
                CollapsingHeader::new(counted(notes.len() as u64, "note")).id_salt("notes").show_unindented(ui, show);
            } else {
                show(ui);
            }
            let can_keep = notes.iter().any(|note| note.message.contains(KEEP_ALL));
            if can_keep && link_button(ui, icon::ROWS, "Keep every row", "Keep every row").clicked() {
                self.set(KEEP_ALL, Some(true.into()));
            }
        });
    }
}
