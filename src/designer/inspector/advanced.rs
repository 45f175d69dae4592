//! What only the Advanced editor shows: order, property expressions, and the columns in and out.

use egui::{CollapsingHeader, RichText, Ui};
use serde_json::Value as Json;

use super::form::{Form, Place};
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, Offer, cell, choose, icon_button, link_button};
use crate::nodes::{ColumnsOf, Common, Property};
use crate::package::Port;
use crate::values::format::counted;

/// What the file and the vendors call a property, and the same with help for each field of its entries.
pub fn names(ui: &mut Ui, property: &Property) {
    own_names(ui, property);
    if !property.shape.properties().is_empty() {
        let header = CollapsingHeader::new(RichText::new(format!("About the fields of {}", property.title)).small());
        header.show(ui, |ui| fields(ui, property));
    }
}

fn own_names(ui: &mut Ui, property: &Property) {
    let vendors = match property.vendor_names.join(", ") {
        none if none.is_empty() => none,
        names => format!("  ·  SSIS, Informatica: {names}"),
    };
    widgets::hint(ui, &format!("In the file: {}{vendors}", property.name));
}

fn fields(ui: &mut Ui, property: &Property) {
    for field in property.shape.properties() {
        ui.label(RichText::new(&field.title).font(theme::bold(11.5)));
        widgets::hint(ui, &field.help);
        own_names(ui, field);
        (!field.shape.properties().is_empty()).then(|| ui.indent(&field.name, |ui| fields(ui, field)));
    }
}

impl Form<'_> {
    pub fn advanced_sections(&mut self, ui: &mut Ui) {
        for property in Common::properties() {
            match property.name.as_str() {
                "after" => {
                    self.title(ui, "Runs after", &property.help);
                    self.after(ui);
                }
                "expressions" => {
                    self.title(
                        ui,
                        "Property expressions",
                        "Computes a property from parameters, in place of its stored value.",
                    );
                    self.property_expressions(ui);
                }
                _ => self.property(ui, &property),
            }
        }
        let planned = self.planned;
        if !planned.wires.is_empty() {
            widgets::section(ui, "Input columns");
        }
        planned.wires.iter().enumerate().for_each(|(at, wire)| self.column_list(ui, at, &wire.from));
        if !planned.outputs.is_empty() {
            widgets::section(ui, "Output columns");
        }
        for output in planned.outputs.iter().filter(|output| output.needs.is_none()) {
            self.column_list(ui, usize::MAX, &Port::new(planned.name(), &output.name));
        }
    }

    fn property_expressions(&mut self, ui: &mut Ui) {
        let stored =
            self.planned.node.properties.get("expressions").and_then(Json::as_object).cloned().unwrap_or_default();
        let mut expressions = stored.clone();
        expressions.retain(|property, expression| {
            let (path, name) = (format!("expressions.{property}"), format!("Expression for {property}"));
            let heading = ui.horizontal(|ui| {
                cell(ui, ui.available_width() - 32.0, |ui| ui.monospace(format!("{property} =")));
                icon_button(ui, icon::X, &format!("Remove {name}")).clicked()
            });
            let mut text = expression.as_str().unwrap_or_default().to_owned();
            if self.expression(ui, &mut text, Place::required(&path, &name), ColumnsOf::Nothing) {
                *expression = text.into();
            }
            self.problems_in(&path).for_each(|problem| widgets::message(ui, problem));
            !heading.inner
        });
        let properties = self.planned.kind.into_iter().flat_map(|kind| kind.properties());
        let offers = || {
            properties
                .filter(|property| !stored.contains_key(&property.name))
                .map(|property| Offer::new(&property.name, &property.title))
                .collect()
        };
        if let Some(property) = choose(&link_button(ui, icon::PLUS, "Add", "Add a property expression"), true, offers) {
            // It starts as the value that the property has, so that nothing changes yet.
            let kind = self.planned.kind.and_then(|kind| kind.properties().iter().find(|known| known.name == property));
            let value = self.planned.settings.get(&property).or(kind.and_then(|known| known.default.as_ref()));
            let start =
                value.filter(|value| !value.is_array() && !value.is_object()).map(Json::to_string).unwrap_or_default();
            expressions.insert(property, start.into());
        }
        if expressions != stored {
            self.set("expressions", (!expressions.is_empty()).then(|| expressions.into()));
        }
    }

    fn column_list(&self, ui: &mut Ui, number: usize, port: &Port) {
        let Some(schema) = self.worker.columns(port) else {
            return widgets::hint(ui, &format!("{port}: not known yet"));
        };
        let fields = schema.fields();
        let title = format!("{port}: {}", counted(fields.len() as u64, "column"));
        CollapsingHeader::new(title).id_salt((number, port)).default_open(fields.len() <= 12).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            ui.spacing_mut().interact_size.y = 0.0;
            if self.worker.checked.columns.get(port).is_some_and(|columns| columns.provisional) {
                widgets::hint(ui, "Some types are guessed from the first rows. A run settles them on the whole file.");
            }
            for field in fields {
                ui.horizontal(|ui| {
                    cell(ui, ui.available_width() * 0.58, |ui| ui.add(egui::Label::new(&field.name).truncate()));
                    ui.label(RichText::new(field.kind.to_string()).small().weak());
                });
            }
        });
    }
}
