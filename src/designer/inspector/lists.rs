//! Tables of rules: lists, the records in them, and values per column.

use egui::{Frame, RichText, Ui};
use serde_json::{Map, Value as Json, json};

use super::form::{Form, Place};
use crate::designer::gestures;
use crate::designer::theme::{Colors, RADIUS, ROW_HEIGHT, icon};
use crate::designer::widgets::{self, cell, choose, icon_button, link_button};
use crate::nodes::{ColumnsOf, Property, Shape};
use crate::package::Port;

const BUTTON: f32 = ROW_HEIGHT - 2.0;
const FLAG: f32 = 100.0;

/// A record's small, everyday properties stand side by side. The others each get a line below.
fn is_inline(property: &Property) -> bool {
    !property.advanced
        && !property.own_line
        && !matches!(property.shape, Shape::Expression { .. } | Shape::Lines | Shape::List(_) | Shape::PerColumn(..))
}

/// Each inline property with its share of `width`.
fn shares<'a>(ui: &Ui, shape: &'a Shape, width: f32) -> Vec<(&'a Property, f32)> {
    let inline: Vec<&Property> = shape.properties().iter().filter(|property| is_inline(property)).collect();
    let flags = inline.iter().filter(|property| matches!(property.shape, Shape::Flag)).count();
    let gaps = inline.len().saturating_sub(1) as f32 * ui.spacing().item_spacing.x;
    let share = (width - gaps - flags as f32 * FLAG) / (inline.len() - flags).max(1) as f32;
    inline
        .into_iter()
        .map(|property| (property, if matches!(property.shape, Shape::Flag) { FLAG } else { share }))
        .collect()
}

/// Whose columns an entry of this shape starts from, if it starts with a column.
fn named_by_column(shape: &Shape) -> Option<ColumnsOf> {
    match shape {
        Shape::Column(of) => Some(*of),
        Shape::Record { properties, .. } => named_by_column(&properties.first().filter(|first| first.required)?.shape),
        _ => None,
    }
}

impl Form<'_> {
    pub fn list(&mut self, ui: &mut Ui, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let mut entries = value.as_array().cloned().unwrap_or_default();
        let (mut changed, mut raised, mut removed) = (false, None, None);
        let is_tall =
            shape.properties().iter().any(|property| !is_inline(property) && (self.advanced || !property.advanced));
        let frame = if is_tall {
            Frame::new().fill(Colors::of(ui).stripe).corner_radius(RADIUS).inner_margin(6)
        } else {
            Frame::new()
        };
        ui.spacing_mut().item_spacing.x = 4.0;
        let width = ui.available_width() - frame.total_margin().sum().x - 2.0 * BUTTON - 2.0;
        let headings = shares(ui, shape, width);
        if !entries.is_empty()
            && headings.iter().filter(|(property, _)| !matches!(property.shape, Shape::Flag)).count() > 1
        {
            ui.horizontal(|ui| {
                ui.add_space(frame.total_margin().left);
                headings.iter().for_each(|(property, width)| cell(ui, *width, |ui| widgets::hint(ui, &property.title)));
            });
        }
        for (at, entry) in entries.iter_mut().enumerate() {
            let (path, name) = (format!("{}[{at}]", place.path), format!("{} {}", place.name, at + 1));
            frame.show(ui, |ui| {
                ui.horizontal_top(|ui| {
                    changed |= cell(ui, width, |ui| self.value(ui, shape, entry, Place::required(&path, &name)));
                    ui.spacing_mut().item_spacing.x = 0.0;
                    ui.add_space(-2.0);
                    let raise =
                        ui.add_enabled_ui(at > 0, |ui| icon_button(ui, icon::ARROW_UP, &format!("Move up {name}")));
                    raised = raised.or(raise.inner.clicked().then_some(at));
                    removed = removed.or(icon_button(ui, icon::X, &format!("Remove {name}")).clicked().then_some(at));
                });
                self.problems_in(&path).for_each(|problem| widgets::message(ui, problem));
            });
        }
        let added = self.new_entry(ui, shape, &entries, place);
        changed |= raised.is_some() || removed.is_some() || added.is_some();
        raised.into_iter().for_each(|at| entries.swap(at - 1, at));
        if let Some(at) = removed {
            entries.remove(at);
            // The wires name the output as it is stored, even if it was being renamed.
            shape.each_text(&value[at], "", &mut |_, shape, name| {
                if matches!(shape, Shape::OutputName) && !name.is_empty() {
                    self.edits.extend(gestures::follow_output(self.plan, &Port::new(self.planned.name(), name), None));
                }
            });
        }
        let first = shape.properties().first().filter(|first| matches!(first.shape, Shape::Text));
        if let Some(first) = first.filter(|_| added.is_some()) {
            let path = format!("{}[{}].{}", place.path, entries.len(), first.name);
            ui.memory_mut(|memory| memory.request_focus(egui::Id::new((self.planned.name(), &*path))));
        }
        entries.extend(added);
        *value = entries.into();
        changed
    }

    fn new_entry(&self, ui: &mut Ui, shape: &Shape, entries: &[Json], place: Place) -> Option<Json> {
        let name = format!("Add to {}", place.name);
        let Some(of) = named_by_column(shape) else {
            let start = |property: &Property| match &property.shape {
                Shape::Choice(_) if property.required => Some((property.name.clone(), property.shape.blank())),
                Shape::OutputName => {
                    let free =
                        (1..).map(|number| format!("output_{number}")).find(|name| self.planned.output(name).is_none());
                    Some((property.name.clone(), free.into()))
                }
                _ => None,
            };
            let entry = || {
                if shape.properties().is_empty() {
                    shape.blank()
                } else {
                    shape.properties().iter().filter_map(start).collect()
                }
            };
            return link_button(ui, icon::PLUS, "Add", &name).clicked().then(entry);
        };
        let chosen: Vec<&str> = entries.iter().filter_map(Json::as_str).collect();
        let column =
            choose(&link_button(ui, icon::PLUS, "Add column", &name), true, || self.column_offers(of, &chosen))?;
        // A key that the other input lacks is left open on that side.
        let exists = |property: &&Property| match property.shape {
            Shape::Column(other) if other != of => {
                self.columns(other).is_none_or(|schema| schema.get(&column).is_some())
            }
            _ => true,
        };
        Some(match shape.spelt_out(&json!(column)) {
            Json::Object(mut record) => {
                record.retain(|key, _| shape.properties().iter().filter(exists).any(|property| property.name == *key));
                shape.shortened(record.into())
            }
            name => shape.properties().first().map_or(name.clone(), |first| json!({ &first.name: name })),
        })
    }

    pub fn record(&mut self, ui: &mut Ui, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let mut record = shape.spelt_out(value).as_object().cloned().unwrap_or_default();
        let (mut changed, inline) = (false, shares(ui, shape, ui.available_width()));
        if !inline.is_empty() {
            ui.horizontal_top(|ui| {
                for (property, width) in inline {
                    changed |= cell(ui, width, |ui| self.field(ui, property, &mut record, place));
                }
            });
        }
        for property in shape.properties().iter().filter(|property| !is_inline(property)) {
            if !(property.advanced || property.own_line)
                || (matches!(property.shape, Shape::Flag) && (self.advanced || record.contains_key(&property.name)))
            {
                changed |= self.field(ui, property, &mut record, place);
            } else if self.advanced || property.own_line || record.contains_key(&property.name) {
                ui.horizontal_top(|ui| {
                    cell(ui, 78.0, |ui| {
                        ui.add_space(4.0);
                        ui.label(RichText::new(&property.title).size(12.0).weak())
                            .on_hover_text(property.help.replace('`', ""));
                    });
                    changed |= cell(ui, ui.available_width(), |ui| self.field(ui, property, &mut record, place));
                });
            }
        }
        if changed {
            *value = shape.shortened(record.into());
        }
        changed
    }

    fn field(&mut self, ui: &mut Ui, property: &Property, record: &mut Map<String, Json>, outer: Place) -> bool {
        let mut value = record.get(&property.name).or(property.default.as_ref()).cloned().unwrap_or_default();
        let path = format!("{}.{}", outer.path, property.name);
        let name = if matches!(property.shape, Shape::Flag) {
            property.title.clone()
        } else {
            format!("{}: {}", outer.name, property.title)
        };
        let place = Place::of(property, &path, &name);
        let changed = self.value(ui, &property.shape, &mut value, place);
        match changed {
            true if property.is_default(&value) => drop(record.shift_remove(&property.name)),
            true => drop(record.insert(property.name.clone(), value)),
            false => {}
        }
        changed
    }

    pub fn per_column(&mut self, ui: &mut Ui, of: ColumnsOf, shape: &Shape, value: &mut Json, place: Place) -> bool {
        let mut entries = value.as_object().cloned().unwrap_or_default();
        let mut changed = false;
        ui.spacing_mut().item_spacing.x = 4.0;
        let width = ui.available_width() - BUTTON - 8.0;
        entries.retain(|column, entry| {
            let (path, name) = (format!("{}.{column}", place.path), format!("{}: {column}", place.name));
            let row = ui.horizontal_top(|ui| {
                cell(ui, width * 0.36, |ui| {
                    ui.add_space(4.0);
                    ui.add(egui::Label::new(column.as_str()).truncate());
                });
                changed |= cell(ui, width * 0.64, |ui| self.value(ui, shape, entry, Place::required(&path, &name)));
                icon_button(ui, icon::X, &format!("Remove {name}")).clicked()
            });
            changed |= row.inner;
            !row.inner
        });
        let chosen: Vec<&str> = entries.keys().map(String::as_str).collect();
        let button = link_button(ui, icon::PLUS, "Add column", &format!("Add to {}", place.name));
        if let Some(column) = choose(&button, true, || self.column_offers(of, &chosen)) {
            let kind = self.columns(of).and_then(|schema| schema.get(&column)).map(|field| field.kind);
            let start = match (shape, kind.filter(|kind| *kind != crate::values::Type::Empty)) {
                (Shape::Type, Some(kind)) => kind.to_string().into(),
                (Shape::Text, _) => column.clone().into(),
                _ => shape.blank(),
            };
            entries.entry(column).or_insert(start);
            changed = true;
        }
        *value = entries.into();
        changed
    }
}
