//! What the Advanced editor adds: property expressions, and the columns in and out.

use egui::{CollapsingHeader, RichText, Ui};
use serde_json::{Map, Value as Json};

use super::form::{Form, Place};
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, Offer, cell, choose, icon_button, link_button};
use crate::nodes::{ColumnsOf, Common, Editor, Group, Property, Shape, Usage};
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
                "after" | "after_any" => self.order(ui, &property),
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

    fn stored_expressions(&self) -> Map<String, Json> {
        self.planned.node.properties.get("expressions").and_then(Json::as_object).cloned().unwrap_or_default()
    }

    fn set_expression(&mut self, property: &str, text: Option<String>) {
        self.set(&format!("expressions.{property}"), text.map(Json::from));
    }

    pub fn property_expression(&mut self, ui: &mut Ui, property: &str) {
        let (path, name) = (format!("expressions.{property}"), format!("Expression for {property}"));
        let heading = ui.horizontal(|ui| {
            cell(ui, ui.available_width() - 32.0, |ui| ui.monospace(format!("{property} =")));
            icon_button(ui, icon::X, &format!("Remove {name}")).clicked()
        });
        let mut text = self.stored_expressions()[property].as_str().unwrap_or_default().to_owned();
        if self.expression(ui, &mut text, Place::required(&path, &name), ColumnsOf::Nothing) || heading.inner {
            self.set_expression(property, (!heading.inner).then_some(text));
        }
        self.problems_in(&path).for_each(|problem| widgets::message(ui, problem));
    }

    /// It starts as the value that the property has, so that nothing changes yet.
    fn start_expression(&mut self, property: &str) {
        let kind = self.planned.kind.and_then(|kind| kind.properties().iter().find(|known| known.name == property));
        let value = self.planned.settings.get(property).or(kind.and_then(|known| known.default.as_ref()));
        let start = value.filter(|value| !value.is_array() && !value.is_object()).map(Json::to_string);
        self.set_expression(property, Some(start.unwrap_or_default()));
    }

    /// In a loop, a mapplet or a task, paths and texts mostly come from parameters, so the Basic editor offers that.
    pub fn offer_expression(&mut self, ui: &mut Ui, property: &Property) {
        let is_usual =
            !self.plan.whole_name("").is_empty() || self.planned.kind.is_some_and(|kind| kind.group == Group::Tasks);
        let shape = property.shape.fitting(&Json::Null);
        let fits = matches!(shape, Shape::Path(_) | Shape::Text | Shape::Literal)
            && property.editor.is_none()
            && property.offers.is_empty()
            && property.name != "package"
            || property.editor == Some(Editor::Prose);
        let is_offered = is_usual && fits && !self.advanced && !self.stored_expressions().contains_key(&property.name);
        if is_offered
            && widgets::small_button(ui, icon::FUNCTION, &format!("Set from parameters: {}", property.title)).clicked()
        {
            match self
                .plan
                .scope
                .parameter("file")
                .filter(|_| matches!(shape, Shape::Path(Usage::Read | Usage::ReadMany)))
            {
                Some(_) => self.set_expression(&property.name, Some("@file".to_owned())),
                None => self.start_expression(&property.name),
            }
        }
    }

    fn property_expressions(&mut self, ui: &mut Ui) {
        let stored = self.stored_expressions();
        stored.keys().for_each(|property| self.property_expression(ui, property));
        let properties = self.planned.kind.into_iter().flat_map(|kind| kind.properties());
        let offers = || {
            properties
                .filter(|property| !stored.contains_key(&property.name))
                .map(|property| Offer::new(&property.name, &property.title))
                .collect()
        };
        if let Some(property) = choose(&link_button(ui, icon::PLUS, "Add", "Add a property expression"), true, offers) {
            self.start_expression(&property);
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
